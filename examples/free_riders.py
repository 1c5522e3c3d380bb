"""How agent types fare alone, and with free riders in their ring. Prints a Markdown table.

Usage: python examples/free_riders.py [RUNS [TYPE...]]
"""

import sys
from collections.abc import Sequence
from typing import Any

import pandas as pd

from commons_model import CommonsModel

TYPES = (
    *("nf", "gf-int", "always-altruistic", "conditional-cooperator", "prosocial"),
    *("inequity-averse", "bush-mosteller", "steward", "kantian"),
)


def late_means(runs: int, **parameters: Any) -> pd.Series:
    """Return each measure's mean over the last 200 of 3000 cycles, for seeds 0, 1, 2 and so on."""
    frames = (CommonsModel(run_seed=seed, **parameters).run(3000) for seed in range(runs))
    return pd.concat(frame.tail(200) for frame in frames).mean()


def main(runs: int, types: Sequence[str] = TYPES) -> None:
    """Print a row for each type."""
    print("| Type | Static | Dynamic | With 1 free rider | With 3 free riders |")
    print("|---|--:|--:|--:|--:|")
    for name in types:
        cells = [
            f"{late_means(runs, agent_type=name, environment=environment).total_reward:.1f}"
            for environment in ("static", "dynamic")
        ]
        for riders in (1, 3):
            late = late_means(runs, agent_type=f"{name}:{10 - riders},always-selfish:{riders}")
            cells.append(f"{late[f'reward_{name}']:.1f} / {late['reward_always-selfish']:.1f}")
        print(f"| `{name}` | {' | '.join(cells)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100, sys.argv[2:] or TYPES)
