"""Figures of a study. They use no pyplot state, so any thread can draw them."""

import collections
import itertools
import math
import textwrap
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import LogLocator

from batch.analysis.results import Results, groups
from batch.reporting.colors import PALETTE, type_color

MAX_PANELS = 24
MAX_LINES = 24
_MAX_POINTS = 600
# Dashes alone do not show on a noisy curve.
_MARKERS = {"solid": "", "dashed": "s", "dotted": "^", "dashdot": "D"}


def curves_fit(results: Results) -> bool:
    """Say whether one figure can hold a curve for every condition."""
    lines = len(line_styles(results))
    return lines <= MAX_LINES and len(results.conditions) <= lines * MAX_PANELS


def curves_figure(
    results: Results, measure: str | None = None, *, curves: pd.DataFrame | None = None
) -> Figure:
    """Draw mean curves with 95% bands: a line for each compared value, a panel for the rest.

    Args:
        results: The study.
        measure: What to draw; the main measure by default.
        curves: The rows of `results.curves(measure)` to draw; all of them by default.
    """
    measure = results.check_measure(measure)
    curves = results.curves(measure) if curves is None else curves
    compared = [results.compared] if results.compared else []
    panels = list(groups(curves, [name for name in results.swept if name not in compared]))
    styles = line_styles(results)
    if len(panels) > MAX_PANELS or len(styles) > MAX_LINES:
        raise ValueError(f"A figure holds at most {MAX_PANELS} panels of {MAX_LINES} curves.")
    # A row of panels runs through the last parameter, so that the columns line up.
    last = {tuple(shared.values())[-1:] for shared, _ in panels}
    figure, axes = _panels(len(panels), len(last) if len(last) < len(panels) else 0, sharey=True)
    for axis, (shared, panel) in zip(axes, panels, strict=False):
        for line, rows in groups(panel, compared):
            rows = rows.iloc[:: max(1, math.ceil(len(rows) / _MAX_POINTS))]
            style, times = styles[next(iter(line.values()), None)], rows[results.time_column]
            axis.fill_between(
                times, rows["low"], rows["high"], color=style["color"], alpha=0.2, lw=0
            )
            marks = {"marker": "o"} if len(rows) == 1 else {"markevery": len(rows) // 12 + 1}
            axis.plot(times, rows["mean"], lw=1, **_marked(style) | marks)
        axis.margins(x=0)
        axis.locator_params("x", nbins=6, steps=[1, 2, 5, 10], integer=True)
        _label(axis, _title(shared), results.time_column, measure)
    _legend(figure, results, styles)
    return figure


def scatter_axes(results: Results) -> list[str]:
    """Return the swept parameters that are numbers."""
    return list(results.conditions[results.swept].select_dtypes("number").columns)[:MAX_PANELS]


def heat_map_axes(results: Results) -> list[str]:
    """Return the two longest swept lists of numbers, or nothing if they make no heat map."""
    lengths = results.conditions[scatter_axes(results)].nunique()
    longest = lengths.nlargest(2)
    if len(longest) < 2 or results.sampled:
        return []
    fits = len(results.conditions) <= MAX_PANELS * math.prod(longest)
    return [name for name in lengths.index if fits and name in longest]


def heat_map_figure(results: Results, measure: str | None = None) -> Figure:
    """Draw the final mean over two swept numbers, with a panel for the other swept values."""
    measure = results.check_measure(measure)
    summary, (across, up) = results.summary(measure), heat_map_axes(results)
    panels = list(groups(summary, [name for name in results.swept if name not in (across, up)]))
    figure, axes = _panels(len(panels))
    scale = Normalize(summary["mean"].min(), summary["mean"].max())
    columns, rows = (sorted(results.conditions[name].unique()) for name in (across, up))
    for axis, (shared, panel) in zip(axes, panels, strict=True):
        table = panel.pivot(index=up, columns=across, values="mean")
        cells = table.reindex(index=rows, columns=columns).to_numpy()
        image = axis.imshow(cells, origin="lower", aspect="auto", cmap="viridis", norm=scale)
        for ticks, values in ((axis.xaxis, columns), (axis.yaxis, rows)):
            places = range(0, len(values), math.ceil(len(values) / 8))
            ticks.set_ticks(places, [f"{values[place]:.4g}" for place in places])
        if max(cells.shape) <= 8:
            for row, column in np.argwhere(np.isfinite(cells)):
                color = "black" if scale(cells[row, column]) > 0.6 else "white"
                text = f"{cells[row, column]:.3g}"
                axis.text(column, row, text, ha="center", va="center", color=color, size=8)
        axis.grid(False)
        _label(axis, _title(shared), across, up)
    figure.colorbar(image, ax=axes).set_label(_text(f"final {measure}"))
    return figure


def scatter_figure(results: Results, measure: str | None = None) -> Figure:
    """Draw each condition's final mean against each swept number."""
    measure = results.check_measure(measure)
    summary, names = results.summary(measure), scatter_axes(results)
    figure, axes = _panels(len(names), sharey=True)
    styles = line_styles(results)
    for axis, name in zip(axes, names, strict=True):
        for line, rows in groups(summary, [results.compared] if results.compared else []):
            color = styles[next(iter(line.values()), None)]["color"]
            axis.vlines(rows[name], rows["low"], rows["high"], color=color, alpha=0.3, lw=1)
            axis.plot(rows[name], rows["mean"], "o", color=color, markersize=3.5)
        if results.sampled.get(name, {}).get("log"):
            axis.set_xscale("log")
            decades = math.log10(summary[name].max() / summary[name].min())
            axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,)))
            axis.xaxis.set_major_formatter("{x:g}")
            axis.minorticks_off()
        _label(axis, "", name, f"final {measure}")
    _legend(figure, results, styles, linestyle="", marker="o")
    return figure


def line_styles(results: Results) -> dict[Any, dict[str, Any]]:
    """Return the `color` and `linestyle` of each compared value, or of None if none is compared.

    Values that share a color differ in their dashes.
    """
    if results.compared is None:
        kind = results.conditions.iloc[0].get(results.manifest.type_parameter)
        return {None: {"color": type_color(kind) if kind else PALETTE[0], "linestyle": "solid"}}
    column = results.conditions[results.compared]
    values = list(column.unique())
    colors: Sequence[Any] = list(itertools.islice(itertools.cycle(PALETTE), len(values)))
    if results.compared == results.manifest.type_parameter:
        # A mix is no type, so it takes a color that no type in this study has.
        own = {value: type_color(value) for value in values if ":" not in value}
        spare = itertools.cycle([each for each in PALETTE if each not in own.values()] or PALETTE)
        colors = [own.get(value) or next(spare) for value in values]
    elif column.dtype.kind in "if":
        shades = mpl.colormaps["viridis"](np.linspace(0, 0.85, len(values)))
        colors = [to_hex(shades[rank]) for rank in np.argsort(np.argsort(values))]
    dashes: dict[Any, Any] = collections.defaultdict(lambda: itertools.cycle(_MARKERS))
    return {
        value: {"color": color, "linestyle": next(dashes[color])}
        for value, color in zip(values, colors, strict=True)
    }


def _marked(style: dict[str, Any]) -> dict[str, Any]:
    marker = _MARKERS[style["linestyle"]]
    return style | {
        "marker": marker,
        "markersize": 4,
        "markerfacecolor": "white" if marker else None,
    }


def _panels(count: int, columns: int = 0, sharey: bool = False) -> tuple[Figure, list[Axes]]:
    count = max(count, 1)
    if not 2 <= columns <= 6:
        columns = 2 if count == 4 else min(count, 3 if count <= 9 else 4)
    rows = math.ceil(count / columns)
    size = (6, 4) if count == 1 else (3.8 * columns + 0.5, 3.4 * rows)
    figure = Figure(size, layout="constrained")
    axes = list(figure.subplots(rows, columns, sharey=sharey, squeeze=False).flat)
    for axis in axes[count:]:
        axis.remove()
    for axis in axes[:count]:
        axis.spines[["top", "right"]].set_visible(False)
        axis.grid(color="#e6e6e6", linewidth=0.6)
        axis.set_axisbelow(True)
    return figure, axes[:count]


def _label(axis: Axes, title: str, across: str, up: str) -> None:
    axis.set_title(title, size=10)
    axis.set_xlabel(_text(across))
    if (place := axis.get_subplotspec()) and place.is_first_col():
        axis.set_ylabel(_text(up))


def _legend(
    figure: Figure, results: Results, styles: Mapping[Any, dict[str, Any]], **extra: Any
) -> None:
    if results.compared and len(styles) <= MAX_LINES:
        legend = figure.legend(
            [Line2D([], [], lw=2, **_marked(style) | extra) for style in styles.values()],
            [""] * len(styles),
            title=_text(results.compared),
            loc="outside right center",
            frameon=False,
            ncols=math.ceil(len(styles) / 12),
        )
        # Set afterwards, since Matplotlib hides a label that starts with an underscore.
        for label, value in zip(legend.get_texts(), styles, strict=True):
            label.set_text(_text(shown(value)))
        figure.set_figwidth(figure.get_figwidth() + legend.get_window_extent().width / figure.dpi)


def shown(value: Any) -> str:
    """Return a parameter's value as a label, without the last digits of a sampled number."""
    return f"{value:.6g}" if isinstance(value, float) else str(value)


def _title(values: Mapping[str, Any]) -> str:
    return "\n".join(_text(f"{name} = {shown(value)}") for name, value in values.items())


def _text(value: Any, width: int = 44) -> str:
    """Return a label that fits, and in which Matplotlib finds no formula."""
    return textwrap.fill(str(value), width, max_lines=3, placeholder="…").replace("$", r"\$")
