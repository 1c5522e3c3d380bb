"""Print the tables of docs/maze.md: each method's error and reward over users 2 to 10.

Run it with `python examples/maze_results.py [RUNS]`.
"""

import sys
import time
from typing import Any

import numpy as np
from scipy.stats import sem

from maze_model import MazeModel, methods

# The settings of mula-pooled and mula-kindred were chosen on seeds 0 to 39.
FIRST_SEED = 1000

PAPER = {
    "5 cells": {"stochastic_cells": 5},
    "25 cells": {"stochastic_cells": 25},
    "40 cells": {"stochastic_cells": 40},
    "40 cells, 3 kinds": {"stochastic_cells": 40, "user_kinds": 3},
}
HARDER = {
    "3 goals": {"user_kinds": 3, "user_goals": "by-kind"},
    "A goal each": {"user_goals": "by-user"},
    "Drift": {"drift_period": 500},
    "Returning": {"visits": 10, "user_order": "random"},
    "Brief": {"n_users": 50, "steps_per_user": 100},
    "Brief, 3 goals": {
        "n_users": 30,
        "steps_per_user": 100,
        "user_kinds": 3,
        "user_goals": "by-kind",
    },
}


def print_table(rows: dict[str, Any], populations: dict[str, Any], runs: int) -> None:
    """Print RMSE ± its standard error, reward in hundreds, and CPU time over mula-random's."""
    lines, seconds = {}, {}
    for name, method in rows.items():
        cells, start = [], time.process_time()
        for population in populations.values():
            scores = []
            for seed in range(FIRST_SEED, FIRST_SEED + runs):
                model = MazeModel(run_seed=seed, **method, **population)
                records = model.run_steps(model.max_steps)
                later = records["user"] > 0
                scores.append((records["rmse"][later].mean(), records["reward"][later].sum() / 100))
            (rmse, reward), error = np.mean(scores, axis=0), sem(scores)[0]
            cells.append(f"{rmse:.1f} ± {error:.1f} ({reward:.0f})")
        lines[name], seconds[name] = " | ".join(cells), time.process_time() - start
    print("\n| Method |", " | ".join(populations), "| CPU time |")
    print("|---" * (len(populations) + 2) + "|")
    for name, line in lines.items():
        print(f"| `{name}` | {line} | {seconds[name] / seconds['mula-random']:.1f} |")


if __name__ == "__main__":
    runs = int(sys.argv[1]) if len(sys.argv) > 1 else 100
    for name in methods:
        MazeModel(method=name).run()  # Compiling is left out of the times.
    named = {name: {"method": name} for name in methods if name != "dyna-plus"}
    greedy = {"mula-pooled, ε = 0": {"method": "mula-pooled", "epsilon": 0}}
    more_planning = {"mula-random, X = 100": {"method": "mula-random", "planning_steps": 100}}
    print_table(named | greedy | more_planning, PAPER, runs)
    few = (
        "dyna",
        "dyna-continue-2x",
        "mula-random",
        "mula-roulette",
        "mula-pooled",
        "mula-kindred",
    )
    print_table({name: named[name] for name in few} | greedy, HARDER, runs)
