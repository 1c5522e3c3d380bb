"""The pictures that only the commons has."""

import numpy as np

from commons_model import CommonsModel
from server.game.charts import Trace
from server.shared.charts import Curve
from server.shared.widgets import Scene

_LEVELS = {"best": "best possible", "random": "random play", "selfish": "all selfish"}


def level_curves(trace: Trace, model: CommonsModel) -> list[Curve]:
    """Return what all-selfish, random and the best play earn: so far, and at Δ as it is now."""
    past = trace.means("delta")
    now = trace.cycles[-1] if len(past) else 0
    cycles = np.r_[0, trace.cycles, now, trace.span]
    deltas = np.r_[past[0] if len(past) else model.delta, past, model.delta, model.delta].round(9)
    levels = {delta: model.reward_levels(delta) for delta in set(deltas)}
    return [
        Curve(label, cycles, np.array([levels[d][name] for d in deltas]), "var(--ml-dim)", "level")
        for name, label in _LEVELS.items()
    ]


def with_water(population: Scene, model: CommonsModel, total_reward: float) -> Scene:
    """Fill the pool in the ring, from empty at the worst total reward to full at the best."""
    if "pool" in population and model.cycle:
        levels = model.reward_levels()
        worst = min(levels.values())
        fullness = (total_reward - worst) / ((levels["best"] - worst) or 1)
        population["pool"]["fullness"] = round(float(np.clip(fullness, 0, 1)), 3)
    return population


def delta_chart(trace: Trace, model: CommonsModel) -> Scene:
    """Return Δ, the cost to everyone of one selfish act."""
    curves = [trace.curve("Δ", "delta", "var(--ml-ink)")]
    return trace.chart("Cost to each of a selfish act", curves, (0, model.parameters.delta), 2)
