"""Lays out line charts. The browser only draws the paths, which is what keeps frames quick."""

import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from matplotlib.ticker import MaxNLocator

from server.shared.history import Floats
from server.shared.widgets import Scene
from server.shared.wording import number

POINTS = 150
# Paths are drawn in a square of this side, which the browser stretches.
SIDE = 1000


@dataclass(frozen=True)
class Curve:
    """One thing to draw in a chart.

    Attributes:
        label: Its name in the legend or, for a level, at its right-hand end.
        color: Any CSS color.
        style: A `live` line ends in a dot and has its latest value in the legend; a `plain` one
            has neither. A `level` is dashed, an `earlier` run is faint, an `area` has no line,
            and a `dot` is one point.
        band: The lower and upper edges of a shaded band.
        dashes: A line style by its Matplotlib name.
    """

    label: str
    x: Floats
    y: Floats
    color: str
    style: Literal["live", "plain", "level", "earlier", "area", "dot"] = "live"
    band: tuple[Floats, Floats] | None = None
    dashes: str = "solid"


def stretch_for(length: int) -> int:
    """Return how many rows each point stands for, in a run of `length` rows."""
    return max(1, -(-length // POINTS))


def chart(
    title: str,
    curves: Sequence[Curve],
    x_range: tuple[float, float],
    *,
    x_label: str,
    y_covers: Sequence[float] = (),
    digits: int | None = None,
    note: str = "",
    marks: Sequence[tuple[float, str]] = (),
) -> Scene:
    """Return a chart whose vertical axis covers the curves and `y_covers`.

    Args:
        title: The heading.
        curves: What to draw, from back to front.
        x_range: The ends of the horizontal axis.
        x_label: Its name.
        y_covers: Values to make room for, which hold the axis still as a run goes on.
        digits: The decimals of the latest values, in the legend; by default to suit the axis.
        note: A remark after the heading.
        marks: Places along the horizontal axis to rule and name.
    """
    edges = [edge for curve in curves for edge in (curve.y, *(curve.band or ()))]
    values = np.concatenate([np.asarray(y_covers, float), *edges])
    values = values[np.isfinite(values)]
    y_range = _padded(values.min(), values.max()) if len(values) else (0.0, 1.0)
    across, up = _Axis(x_range[0], x_range[1] + (x_range[0] == x_range[1])), _Axis(*y_range[::-1])
    if digits is None:
        digits = max(1, 2 - math.floor(math.log10(y_range[1] - y_range[0])))
    drawn = [curve for curve in curves if len(curve.x)]
    ends = [(curve, float(up.percent(curve.y[-1]))) for curve in drawn if np.isfinite(curve.y[-1])]
    return {
        "title": title,
        "note": note,
        "x_label": x_label,
        "x_ticks": _ticks(across, whole=True),
        "y_ticks": _ticks(up, whole=False),
        "marks": [{"at": float(across.percent(x)), "label": label} for x, label in marks],
        "paths": [path for curve in drawn for path in _paths(curve, across, up)],
        "heads": [
            {"x": float(across.percent(curve.x[-1])), "y": y, "color": curve.color}
            for curve, y in ends
            if curve.style in ("live", "dot")
        ],
        "levels": _stacked([(y, curve.label) for curve, y in ends if curve.style == "level"]),
        "legend": [
            {
                "label": curve.label,
                "color": curve.color,
                "style": curve.style,
                "dashes": curve.dashes,
                "value": _latest(curve, digits),
            }
            for curve in curves
            if curve.label and curve.style != "level"
        ],
    }


@dataclass(frozen=True)
class _Axis:
    start: float
    end: float

    def percent(self, values: Floats | float) -> Floats:
        return np.asarray(100 * (values - self.start) / (self.end - self.start))


def _latest(curve: Curve, digits: int) -> str:
    return number(curve.y[-1], digits) if len(curve.y) and curve.style != "plain" else ""


def _padded(low: float, high: float) -> tuple[float, float]:
    margin = 0.04 * (high - low) if high - low > 1e-9 * abs(high) else max(0.5, abs(high) / 10)
    return float(low - margin), float(high + margin)


@functools.lru_cache(64)
def _ticks(axis: _Axis, whole: bool) -> list[Scene]:
    low, high = sorted((axis.start, axis.end))
    values = MaxNLocator(5 if whole else 6, steps=[1, 2, 2.5, 5, 10], integer=whole).tick_values(
        low, high
    )
    return [
        {"at": float(axis.percent(value)), "label": f"{value:z,.7g}".replace("-", "−")}
        for value in np.round(values, 12).tolist()
        if low <= value <= high
    ]


def _paths(curve: Curve, across: _Axis, up: _Axis) -> list[Scene]:
    def points(x: Floats, y: Floats) -> str:
        pairs = np.column_stack([across.percent(x), up.percent(y)]) * (SIDE / 100)
        pairs = pairs[np.isfinite(pairs).all(axis=1)]
        return " ".join(map(str, np.rint(pairs).astype(int).ravel().tolist()))

    x, y, band = curve.x, curve.y, curve.band
    if len(x) == 1 and curve.style != "dot":
        # A lone point has no extent, so it stands for the stretch that leads up to it.
        x, y = np.array([across.start, x[0] if x[0] > across.start else across.end]), y.repeat(2)
        band = band and (band[0].repeat(2), band[1].repeat(2))
    shapes = {}
    if band:
        outline = points(np.r_[x, x[::-1]], np.r_[band[0], band[1][::-1]])
        shapes["area" if curve.style == "area" else "band"] = outline
    if curve.style != "area":
        shapes[curve.style] = points(x, y)
    return [
        {"points": drawn, "kind": kind, "color": curve.color, "dashes": curve.dashes}
        for kind, drawn in shapes.items()
    ]


def _stacked(labels: list[tuple[float, str]], gap: float = 7.0) -> list[Scene]:
    """Return the labels of levels, with those that would overlap stacked as one."""
    stacks: list[Scene] = []
    for at, label in sorted(labels):
        if stacks and at - stacks[-1]["at"] < gap:
            stacks[-1] = {
                "at": (stacks[-1]["at"] + at) / 2,
                "label": f"{stacks[-1]['label']}\n{label}",
            }
        else:
            stacks.append({"at": at, "label": label})
    return stacks
