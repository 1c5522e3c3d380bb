"""Speed and memory, measured side by side with baselines. Run `python -m benchmarks`."""
