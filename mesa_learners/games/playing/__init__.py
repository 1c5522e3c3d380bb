"""How cycles are planned and played, compiled or from Python, alone or side by side."""
