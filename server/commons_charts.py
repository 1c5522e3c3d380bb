"""The charts of a commons run. Each takes the model, its history and the cycles to span."""

import numpy as np

from commons_model import ACTIONS, CommonsModel
from mesa_learners.model import Columns
from server.charts import Curve, chart, stretch_for
from server.forms import Scene
from server.history import Floats, History

_MEASURES = ("cycle", "total_reward", *ACTIONS, "alpha", "beta")
_LEVELS = {"best": "best possible", "random": "random play", "selfish": "all selfish"}


def with_delta(model: CommonsModel, columns: Columns) -> Columns:
    """Return the measures that are charted, and each cycle's Δ.

    Δ is the shared cost over (selfish − altruistic). Where those cancel it had no effect, and
    is read off the line between its neighbors.
    """
    excess = columns["selfish"] - columns["altruistic"]
    known = np.flatnonzero(excess[:-1])
    deltas = np.append(columns["shared_cost"][known] / excess[known], model.delta)
    delta = np.interp(np.arange(len(excess)), np.append(known, len(excess) - 1), deltas)
    return {name: columns[name] for name in _MEASURES} | {"delta": delta}


def stretch(model: CommonsModel, span: int) -> int:
    """Return the number of rows that each point of a chart averages."""
    return stretch_for(span // model.parameters.cycles_per_step)


def reward_curve(model: CommonsModel, history: History, span: int) -> Curve:
    """Return the total reward so far."""
    cycles, totals = _means(model, history, span, "total_reward")
    return Curve(model.parameters.agent_type, cycles, totals, "var(--ml-accent)")


def reward_chart(
    model: CommonsModel, history: History, span: int, earlier: Curve | None = None
) -> Scene:
    """Return the total reward, against what all-selfish, random and the best play would earn."""
    cycles, deltas = _means(model, history, span, "delta")
    cycles = np.r_[0, cycles, span]
    deltas = np.r_[deltas[0] if len(deltas) else model.delta, deltas, model.delta].round(9)
    levels = {delta: model.reward_levels(delta) for delta in set(deltas)}
    curves = [
        Curve(label, cycles, np.array([levels[d][name] for d in deltas]), "var(--ml-dim)", "level")
        for name, label in _LEVELS.items()
    ]
    curves += [earlier] if earlier else []
    curves.append(reward_curve(model, history, span))
    width = stretch(model, span)
    note = f"each point is a mean of {width:,}" if width > 1 else ""
    return chart("Total reward", curves, (0, span), x_label="cycle", note=note)


def actions_chart(model: CommonsModel, history: History, span: int) -> Scene:
    """Return the share of agents that take each action, stacked."""
    cycles, *counts = _means(model, history, span, *ACTIONS)
    shares = 100 * np.array(counts) / model.parameters.n_agents
    curves = [
        Curve(action, cycles, share, f"var(--ml-{action})", "area", (top - share, top))
        for action, share, top in zip(ACTIONS, shares, shares.cumsum(axis=0), strict=True)
    ]
    return chart("Actions, %", curves, (0, span), x_label="cycle", y_covers=(0, 100), digits=0)


def slopes_chart(model: CommonsModel, history: History, span: int) -> Scene:
    """Return the agents' mean α and β."""
    cycles, alpha, beta = _means(model, history, span, "alpha", "beta")
    curves = [
        Curve("α, below the mean", cycles, alpha, "var(--ml-alpha)"),
        Curve("β, above", cycles, beta, "var(--ml-beta)"),
    ]
    bounds = model.parameters.min_slope, model.parameters.max_slope
    return chart("Filter slopes", curves, (0, span), x_label="cycle", y_covers=bounds, digits=2)


def delta_chart(model: CommonsModel, history: History, span: int) -> Scene:
    """Return Δ, the cost to everyone of one selfish act."""
    cycles, deltas = _means(model, history, span, "delta")
    curves = [Curve("Δ", cycles, deltas, "var(--ml-ink)")]
    covers = 0, model.parameters.delta
    title = "Cost to each of a selfish act"
    return chart(title, curves, (0, span), x_label="cycle", y_covers=covers, digits=2)


def _means(model: CommonsModel, history: History, span: int, *names: str) -> list[Floats]:
    return [history.means(name, stretch(model, span)) for name in ("cycle", *names)]
