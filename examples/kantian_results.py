"""Where the kantian and the steward hold, and where they fail. Prints a table and figures.

Usage: python examples/kantian_results.py [RUNS]
"""

import sys
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from commons_model import CommonsModel
from mesa_learners import GameModel
from mesa_learners.games import MatrixGame, PublicGoods

OURS = ("kantian", "steward")
Setting = tuple[type[GameModel], dict[str, Any]]
SETTINGS: dict[str, Setting] = {
    "Commons, ring of 10": (CommonsModel, {}),
    "Δ = 0.5": (CommonsModel, {"delta": 0.5}),
    "Δ = 0.2": (CommonsModel, {"delta": 0.2}),
    "Dynamic": (CommonsModel, {"environment": "dynamic"}),
    "Ring of 4": (CommonsModel, {"n_agents": 4}),
    "Ring of 30": (CommonsModel, {"n_agents": 30}),
    "Ring of 100": (CommonsModel, {"n_agents": 100}),
    "Ring of 200, Δ = 0.05": (CommonsModel, {"n_agents": 200, "delta": 0.05}),
    "Ring of 84, Δ = 0.05": (CommonsModel, {"n_agents": 84, "delta": 0.05}),
    "Public goods, 4 agents": (PublicGoods, {}),
    "Prisoner's dilemma, a pair": (MatrixGame, {}),
    "Prisoner's dilemma, lattice of 100": (MatrixGame, {"graph": "lattice"}),
    "Prisoner's dilemma, ring of 200": (MatrixGame, {"graph": "ring", "n_agents": 200}),
    "Stag hunt, a pair": (MatrixGame, {"preset": "stag-hunt"}),
}


def late(setting: Setting, column: str, seeds: Sequence[int], **changes: Any) -> float:
    """Return a column's mean over the last 1000 of 3000 cycles."""
    game, parameters = setting
    runs = game.run_together(parameters | changes, seeds, 3000, 1)
    return float(np.mean([run[column][-1000:] for run in runs]))


def best_totals(setting: Setting, cycles: int = 3000) -> np.ndarray:
    """Return the most that all can earn in each cycle by taking the same action."""
    game, parameters = setting
    fixed = (f"always-{action}" for action in game(**parameters).actions)
    return np.max([game(agent_type=n, **parameters).run(cycles).total_reward for n in fixed], 0)


def share(setting: Setting, name: str, seeds: Sequence[int], **changes: Any) -> float:
    """Return a type's share of the best total."""
    best = best_totals(setting)[-1000:].mean()
    return late(setting, "total_reward", seeds, agent_type=name, **changes) / best


def rival_gains(setting: Setting, host: str, seeds: Sequence[int]) -> pd.Series:
    """Return how much more each type earns alone among hosts than a host does among its own."""
    game, parameters = setting
    model = game(**parameters)
    own = late(setting, "total_reward", seeds, agent_type=host) / model.n_agents
    mixes = {name: f"{host}:{model.n_agents - 1},{name}:1" for name in model.types if name != host}
    earned = {n: late(setting, f"reward_{n}", seeds, agent_type=mix) for n, mix in mixes.items()}
    return pd.Series(earned) / own - 1


def recovery(setting: Setting, seed: int, riders: int = 1, apart: int = 0) -> float:
    """Return the cycles from the last free rider's replacement until 100 in a row average 90%.

    The riders stand side by side, and the first is replaced at a random cycle. With `apart`, up
    to so many cycles pass between births. The result is infinite if 3000 cycles are too few.
    """
    game, parameters = setting
    model = game(agent_type="kantian", run_seed=seed, **parameters)
    rng = np.random.default_rng(seed)
    for place in range(riders):
        model.replace(place, f"always-{model.actions[0]}")
    model.run(int(rng.integers(1, 1500)))
    for place in range(riders):
        model.run(int(rng.integers(apart + 1)))
        model.replace(place, "kantian")
    totals, best = model.run(3000).total_reward, best_totals(setting, model.cycle)[-3000:]
    is_back = (totals - 0.9 * best).rolling(100).mean() >= 0
    return float(is_back.argmax() + 1) if is_back.any() else np.inf


def takeovers(name: str, first: int, seeds: Iterable[int]) -> list[float]:
    """Return the late total of each ring in which a type has displaced `nf` in 100 revisions."""
    evolution = {"imitation": "fermi", "imitation_period": 200}
    mix = f"{name}:{first},nf:{10 - first}"
    frames = (CommonsModel(agent_type=mix, run_seed=s, **evolution).run(20_000) for s in seeds)
    ends = (frame.tail(1000) for frame in frames)
    return [end.total_reward.mean() for end in ends if end[f"count_{name}"].iloc[-1] == 10]


def as_text(count: float) -> str:
    """Return a recovery time for a table."""
    return f"{count:.0f}" if np.isfinite(count) else "over 3000"


def main(runs: int) -> None:
    """Print the results. The kantian was tuned on other seeds, from 9000."""
    seeds = range(runs)
    print("| Setting | Steward | Kantian | With errors | Best lone rival | Recovery |")
    print("|---|--:|--:|--:|---|--:|")
    for label, setting in SETTINGS.items():
        shares = [share(setting, name, seeds) for name in reversed(OURS)]
        shares.append(share(setting, "kantian", seeds, error_rate=0.01))
        gains = rival_gains(setting, "kantian", seeds[: max(runs // 10, 1)])
        slowest = as_text(max(recovery(setting, seed) for seed in seeds))
        cells = " | ".join(f"{each:.0%}" for each in shares)
        print(f"| {label} | {cells} | {gains.max():+.0%} `{gains.idxmax()}` | {slowest} |")

    ring = SETTINGS["Commons, ring of 10"]
    gains = rival_gains(ring, "steward", seeds[: max(runs // 10, 1)])
    print(f"\nOn the ring of 10, {gains.idxmax()} gains {gains.max():.0%} among stewards")
    for rate in (0.02, 0.03, 0.05):
        print(f"At error_rate {rate}: {share(ring, 'kantian', seeds, error_rate=rate):.0%}")
    for period in (100, 500):
        setting = (CommonsModel, {"environment": "periodic", "delta_cycles": period})
        earned = late(setting, "total_reward", seeds, agent_type="kantian")
        print(f"If Δ switches between 1 and 0 every {period} cycles: {earned:.0f} of 50")
    for riders, apart in ((3, 0), (5, 0), (10, 200)):
        times = np.array([recovery(ring, seed, riders, apart) for seed in seeds])
        print(
            f"{riders} newborns, up to {apart} cycles apart: back within 500 cycles in "
            f"{(times <= 500).sum()} of {runs} rings, and within 3000 in {np.isfinite(times).sum()}"
        )
    for name in OURS:
        for first in (1, 5, 9):
            totals = np.array(takeovers(name, first, seeds))
            print(
                f"{first} {name} among nf: takes over {len(totals)} of {runs} rings, "
                f"of which {(totals >= 0.9 * 70).sum()} earn 90% of the best"
            )


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 100)
