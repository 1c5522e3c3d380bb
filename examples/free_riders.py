"""How each agent type fares alone, and with free riders in its ring. Prints Markdown tables."""

import sys
from typing import Any

import pandas as pd

from commons_model import CommonsModel, agent_types


def late_means(runs: int, **parameters: Any) -> pd.Series:
    """Return each measure's mean over the last 200 of 3000 cycles, for seeds 0, 1, 2 and so on."""
    frames = (CommonsModel(run_seed=seed, **parameters).run(3000) for seed in range(runs))
    return pd.concat(frame.tail(200) for frame in frames).mean()


def main(runs: int) -> None:
    """Print the comparison of all types, and the steward's share of the best total."""
    print("| Type | Static | Dynamic | With 1 free rider | With 3 free riders |")
    print("|---|--:|--:|--:|--:|")
    for name in agent_types:
        cells = [
            f"{late_means(runs, agent_type=name, environment=environment).total_reward:.1f}"
            for environment in ("static", "dynamic")
        ]
        for riders in (1, 3):
            late = late_means(runs, agent_type=f"{name}:{10 - riders},always-selfish:{riders}")
            cells.append(f"{late[f'reward_{name}']:.1f} / {late['reward_always-selfish']:.1f}")
        print(f"| `{name}` | {' | '.join(cells)} |")

    rings = range(10, 17)
    print(f"\n| Ring | {' | '.join(map(str, rings))} |\n|---|{'--:|' * len(rings)}")
    for environment, final_delta in (("static", 1), ("dynamic", 0)):
        shares = (
            late_means(runs, agent_type="steward", n_agents=n, environment=environment).total_reward
            / CommonsModel(n_agents=n).reward_levels(final_delta)["best"]
            for n in rings
        )
        print(f"| {environment.capitalize()} | {' | '.join(f'{share:.0%}' for share in shares)} |")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
