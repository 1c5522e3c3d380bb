"""Whether selection finds the sign of gf-int's evaluation signal (Moriyama and Numao, §6).

The signal is filtered_weight × r′ + reward_weight × r + total_weight × the total, and the paper
sets the weights to (−1, 0, 0). Here they start at random, and pass on with mutation from those
that earn more: from agent to agent in a ring, or from ring to ring.

Usage: python examples/evolving_evaluation.py [POPULATIONS] [FIGURE.png]
"""

import sys
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy import special, stats

from commons_model import CommonsModel

WEIGHTS = ("filtered_weight", "reward_weight", "total_weight")
TRAITS = {"one weight": WEIGHTS[:1], "three weights": WEIGHTS}
PERIOD, SELECTION, MUTATION, N_RINGS = 200, 2.0, 0.05, 10
LATE = 10  # The generations that the table averages.
Generations = Iterator[dict[str, float]]


def between_agents(traits: Sequence[str], seed: int) -> Generations:
    """Yield the mean weights and the total reward of a ring whose agents imitate each other."""
    model = CommonsModel(
        agent_type="gf-int",
        imitation="fermi",
        imitation_period=PERIOD,
        selection=SELECTION,
        inherited_traits=traits,
        trait_mutation=MUTATION,
        run_seed=seed,
        **dict.fromkeys(traits, "-1..1"),
    )
    while True:
        total = model.run(PERIOD).total_reward.mean()
        yield {"total_reward": total} | {name: np.mean(model.agents.get(name)) for name in traits}


def between_rings(traits: Sequence[str], seed: int) -> Generations:
    """Yield the same for rings that imitate each other. A ring's agents share their weights."""
    rng = np.random.default_rng(seed)
    rings = [CommonsModel(run_seed=seed * N_RINGS + ring) for ring in range(N_RINGS)]
    weights = rng.uniform(-1, 1, (N_RINGS, len(traits)))
    while True:
        for ring, values in zip(rings, weights, strict=True):
            for name, value in zip(traits, values, strict=True):
                ring.agents.set(name, value)
        totals = np.array([ring.run(PERIOD).total_reward.mean() for ring in rings])
        yield {"total_reward": totals.mean(), **dict(zip(traits, weights.mean(0), strict=True))}
        others = (np.arange(N_RINGS) + rng.integers(1, N_RINGS, N_RINGS)) % N_RINGS
        gains = (totals[others] - totals) / rings[0].n_agents
        copies = rng.random(N_RINGS) < special.expit(SELECTION * gains)
        weights[copies] = rng.normal(weights[others[copies]], MUTATION)


LEVELS = {"agents": between_agents, "rings": between_rings}


def study(populations: int, generations: int = 100) -> pd.DataFrame:
    """Return a row for each generation of each population, under each kind of selection."""
    return pd.DataFrame(
        {"level": level, "traits": label, "seed": seed, "generation": generation, **row}
        for level, evolve in LEVELS.items()
        for label, traits in TRAITS.items()
        for seed in range(populations)
        for generation, row in zip(range(generations), evolve(traits, seed), strict=False)
    )


def without_selection(weight: float, populations: int, generations: int = 100) -> pd.Series:
    """Return the late total reward of rings that are given their `filtered_weight`."""
    models = (CommonsModel(filtered_weight=weight, run_seed=seed) for seed in range(populations))
    frames = (model.run(generations * PERIOD).tail(LATE * PERIOD) for model in models)
    return pd.Series([frame.total_reward.mean() for frame in frames])


def margin(values: pd.Series) -> float:
    """Return half the width of a mean's 95% interval."""
    return values.sem() * stats.t.ppf(0.975, len(values) - 1)


def summary(history: pd.DataFrame) -> str:
    """Return a Markdown table of the populations' means over their last generations."""
    late = history[history.generation > history.generation.max() - LATE]
    names = " | ".join(f"`{name}`" for name in WEIGHTS)
    lines = [f"| Selection between | Inherited | {names} | Negated | Total reward |"]
    lines.append("|---|---|--:|--:|--:|--:|--:|")
    for (level, label), rows in late.groupby(["level", "traits"]):
        ends = rows.groupby("seed").mean(numeric_only=True)
        cells = [
            f"{ends[name].mean():.2f} ± {margin(ends[name]):.2f}" if name in TRAITS[label] else "0"
            for name in WEIGHTS
        ]
        cells.append(f"{(ends.filtered_weight < 0).sum()} of {len(ends)}")
        cells.append(f"{ends.total_reward.mean():.1f} ± {margin(ends.total_reward):.1f}")
        lines.append(f"| {level} | {label} | {' | '.join(cells)} |")
    return "\n".join(lines)


def draw(history: pd.DataFrame) -> Figure:
    """Return the means by generation, with their 95% intervals."""
    figure = Figure(figsize=(11, 3), layout="constrained")
    columns = (*WEIGHTS, "total_reward")
    panels = figure.subplots(1, len(columns))
    for panel, name in zip(panels, columns, strict=True):
        panel.axhline(0, color="0.6", linewidth=0.8)
        panel.set(title=name, xlabel="generation")
        panel.spines[["top", "right"]].set_visible(False)
        for (level, label), rows in history.groupby(["level", "traits"]):
            mean, half = (rows.groupby("generation")[name].agg(how) for how in ("mean", margin))
            color = "#D55E00" if level == "agents" else "#0072B2"
            style = "-" if label == "three weights" else "--"
            panel.plot(mean, style, color=color, label=f"between {level}, {label}")
            panel.fill_between(mean.index, mean - half, mean + half, color=color, alpha=0.15, lw=0)
    for panel in panels[1 : len(WEIGHTS)]:
        panel.sharey(panels[0])
    panels[0].autoscale()
    figure.legend(handles=panels[0].lines[1:], loc="outside lower center", ncols=4, frameon=False)
    return figure


if __name__ == "__main__":
    count = int(sys.argv[1]) if len(sys.argv) > 1 else 40
    results = study(count)
    print(summary(results), end="\n\n")
    for given in (-1, -0.5, 0, 0.5, 1):
        earned = without_selection(given, count)
        print(f"Given filtered_weight = {given}: {earned.mean():.1f} ± {margin(earned):.1f}")
    if len(sys.argv) > 2:
        draw(results).savefig(sys.argv[2], dpi=110)
