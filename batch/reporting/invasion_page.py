"""What the report of an invasion analysis holds."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from batch.analysis.invasion import Invasion
from batch.analysis.wording import listed
from batch.reporting import invasion_figures as figures
from batch.reporting.colors import pair_colors

# The plotting area of a small diagram, in the page's pixels.
_WIDTH, _HEIGHT = 240, 130


@dataclass(frozen=True)
class Diagram:
    """A pair's Schelling diagram, for the page to draw. Matplotlib is too slow for hundreds.

    Attributes:
        lines: Each type's `name` and `color`, and the points of its `mean` and of its `band`.
        across: The place and label of each tick on the horizontal axis.
        up: Likewise on the vertical axis.
        invasions: The pair's two rows of `Invasion.pairs`.
    """

    lines: list[dict[str, str]]
    across: list[tuple[float, str]]
    up: list[tuple[float, str]]
    invasions: list[dict[Any, Any]]


def pictures(invasion: Invasion) -> Iterator[tuple[str, str, Figure]]:
    """Yield the name, caption and figure of each picture."""
    is_small = len(invasion.types) <= figures.MAX_TYPES_IN_A_CIRCLE
    caption = (
        "An arrow leads from a resident type to a type whose lone mutant earns more than the "
        "residents beside it; if one ties, a few decide. Bold marks a type that none invades. "
        "Percentages are long-run shares."
    )
    if not is_small:
        caption += " An upward arrow is left out where a chain of others leads the same way."
    yield "invasions", caption, figures.invasion_figure(invasion)
    caption = "The chance that one mutant takes over: blue above drift's, and red below."
    yield "fixation", caption, figures.fixation_figure(invasion)
    caption = "The share of the time that each type fills the population, with its 95% interval."
    yield "shares", caption, figures.shares_figure(invasion)
    if is_small:
        yield "schelling", "", figures.schelling_figure(invasion)


def diagrams(invasion: Invasion) -> Iterator[Diagram]:
    """Yield each pair's diagram."""
    rows = {(row["resident"], row["mutant"]): row for row in invasion.pairs.to_dict("records")}
    last = invasion.n_agents - 1
    across = [
        (round(_WIDTH * count / last, 1), f"{count:,}") for count in sorted({0, last // 2, last})
    ]
    for pair in itertools.combinations(invasion.types, 2):
        table = invasion.schelling(*pair)
        values = table[["mean", "low", "high"]].to_numpy()
        ticks = _ticks(values[np.isfinite(values)])
        heights = _HEIGHT * (ticks[-1] - values) / (ticks[-1] - ticks[0])
        places = _WIDTH * table["others"].to_numpy() / last
        lines = []
        for name, color in zip(pair, pair_colors(*pair), strict=True):
            is_own = table["type"].to_numpy() == name
            mean, low, high = (_points(places[is_own], each) for each in heights[is_own].T)
            band = " ".join([*low, *reversed(high)])
            lines.append({"name": name, "color": color, "mean": " ".join(mean), "band": band})
        levels = np.linspace(_HEIGHT, 0, len(ticks)).round(1).tolist()
        up = [(level, f"{tick:.6g}") for level, tick in zip(levels, ticks, strict=True)]
        yield Diagram(lines, across, up, [rows[pair[::-1]], rows[pair]])


def coexisting(invasion: Invasion) -> str:
    """Return the pairs in which each type invades the other, in words, or ""."""
    pairs = [f"{one} with {other}" for one, other in invasion.coexisting if one < other]
    return f"{len(pairs)} pairs do" if pairs[3:] else f"does {listed(pairs)}" if pairs else ""


def tables(invasion: Invasion) -> dict[str, pd.DataFrame]:
    """Return the tables that are written beside the page."""
    return {"invasions": invasion.pairs, "shares": invasion.shares, "payoffs": invasion.payoffs}


def _ticks(values: Any) -> Any:
    low, high = (values.min(), values.max()) if len(values) else (0, 1)
    if math.isclose(low, high, abs_tol=1e-12):
        low, high = low - 1 - abs(low) / 10, high + 1 + abs(high) / 10
    return MaxNLocator(4, steps=[1, 2, 5, 10]).tick_values(low, high)


def _points(places: Any, heights: Any) -> list[str]:
    return [f"{x:.1f},{y:.1f}" for x, y in zip(places, heights, strict=True) if math.isfinite(y)]
