"""What a person waits for, in seconds."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from benchmarks.harness import Result

FIRST_RUNS = {
    "commons": "from commons_model import CommonsModel; CommonsModel().run(3000)",
    "maze": "from maze_model import MazeModel; MazeModel().run()",
}


def seconds(cache: str, *arguments: str) -> float:
    """Return how long Python takes with these arguments, keeping compiled code in `cache`."""
    environment = os.environ | {"NUMBA_CACHE_DIR": cache}
    start = time.perf_counter()
    subprocess.run([sys.executable, *arguments], env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def measure(quick: bool) -> list[Result]:
    """Time starts with nothing compiled, and then with the cache that they leave."""
    turns, results = range(1 if quick else 5), []
    with tempfile.TemporaryDirectory() as folder:
        cache = f"{folder}/cache"
        wait = statistics.median(seconds(cache, "-m", "batch", "--help") for _ in turns)
        results.append(Result("--help", wait, "s", at_most=0.3))
        for name, code in FIRST_RUNS.items():
            wait = seconds(f"{cache}-{name}", "-c", code)
            results.append(Result(f"first {name} run, nothing compiled", wait, "s", at_most=30))
            wait = statistics.median(
                seconds(f"{cache}-{name}", "-c", code) - seconds(cache, "-c", "import mesa")
                for _ in turns
            )
            results.append(Result(f"a later {name} run", wait, "s after `import mesa`", at_most=1))
        for state in ("nothing compiled", "later"):
            wait = seconds(cache, "-m", "batch", "reproduce", "--out", f"{folder}/{state}")
            results.append(Result(f"reproduce, both papers, {state}", wait, "s", at_most=60))
    return results
