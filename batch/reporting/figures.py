"""Figures of a study. They use no pyplot state, so any thread can draw them.

Each takes a study, a measure (the main one by default), and:
    where: Values of swept parameters, to draw only their rows.
    ax: Matplotlib axes to draw in, one for each panel.
    width: The width of a new figure in inches, such as 3.4 for a journal's column.
"""

import collections
import itertools
import math
from collections.abc import Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.colors import Normalize, to_hex
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator

from batch.analysis.results import Results, groups
from batch.analysis.wording import shown
from batch.reporting.canvas import Canvas, GivenAxes, plain
from batch.reporting.colors import PALETTE, type_color
from mesa_learners.parameters import suggest

MAX_PANELS = 24
MAX_LINES = 24
_MAX_POINTS = 600
# Dashes alone do not show on a noisy curve.
_MARKERS = {"solid": "", "dashed": "s", "dotted": "^", "dashdot": "D"}

Where = Mapping[str, Any] | None
# The values that a panel's rows share, and the compared value and rows of each of its lines.
Panel = tuple[dict[str, Any], list[tuple[Any, pd.DataFrame]]]


def curves_fit(results: Results, rows: pd.DataFrame | None = None) -> bool:
    """Say whether one figure can hold a curve for every condition, or for those in `rows`."""
    rows = results.conditions if rows is None else rows
    others = [name for name in results.swept if name != results.compared]
    lines = rows[results.compared].nunique() if results.compared else 1
    panels = len(rows[others].drop_duplicates()) if others else 1
    return lines <= MAX_LINES and panels <= MAX_PANELS


def curve_panels(results: Results, curves: pd.DataFrame) -> list[Panel]:
    """Sort rows of `results.curves()` into panels and lines, of at most 600 points each.

    There is a line for each compared value, and a panel for each combination of the rest.
    If they do not fit in one figure, there are none.
    """
    if not curves_fit(results, curves):
        return []
    others = [name for name in results.swept if name != results.compared]
    return [
        (shared, [(value, _thinned(rows)) for value, rows in _lines(results, panel)])
        for shared, panel in groups(curves, others)
    ]


def curves_figure(
    results: Results,
    measure: str | None = None,
    *,
    curves: pd.DataFrame | None = None,
    where: Where = None,
    ax: GivenAxes = None,
    width: float | None = None,
) -> Figure:
    """Draw mean curves with 95% bands. `curves` may hold some rows of `results.curves(measure)`."""
    measure = results.check_measure(measure)
    curves = _chosen(results, results.curves(measure) if curves is None else curves, where)
    if not curves_fit(results, curves):
        raise ValueError(
            f"A figure holds at most {MAX_PANELS} panels of {MAX_LINES} curves. "
            "Pick some with where={parameter: value}."
        )
    panels, styles = curve_panels(results, curves), line_styles(results)
    # A row of panels runs through the last parameter, so that the columns line up.
    last = {tuple(shared.values())[-1:] for shared, _ in panels}
    canvas = Canvas(len(panels), ax, width, len(last) * (len(last) < len(panels)), sharey=True)
    for axis, (shared, lines) in zip(canvas.axes, panels, strict=False):
        for value, rows in lines:
            style, times = styles[value], rows[results.time_column]
            axis.fill_between(
                times, rows["low"], rows["high"], color=style["color"], alpha=0.2, lw=0
            )
            marks = {"marker": "o"} if len(rows) == 1 else {"markevery": len(rows) // 12 + 1}
            axis.plot(times, rows["mean"], lw=1, label=shown(value), **_marked(style) | marks)
        axis.margins(x=0)
        axis.locator_params("x", nbins=5, steps=[1, 2, 5, 10], integer=True)
        canvas.label(axis, shared, results.label(results.time_column), results.label(measure))
    if results.compared and panels:
        drawn = {value: _marked(styles[value]) for _, lines in panels for value, _ in lines}
        canvas.legend(results.compared, drawn)
    return canvas.figure


def numeric_axes(results: Results) -> list[str]:
    """Return the swept parameters that are numbers."""
    return list(results.conditions[results.swept].select_dtypes("number").columns)[:MAX_PANELS]


def phase_axes(results: Results) -> list[str]:
    """Return the two longest swept lists of numbers, or nothing if they make no phase diagram."""
    lengths = results.conditions[numeric_axes(results)].nunique()
    longest = lengths.nlargest(2)
    if len(longest) < 2 or results.sampled:
        return []
    fits = len(results.conditions) <= MAX_PANELS * math.prod(longest)
    return [name for name in lengths.index if fits and name in longest]


def phase_diagram(
    results: Results,
    measure: str | None = None,
    *,
    x: str | None = None,
    y: str | None = None,
    where: Where = None,
    ax: GivenAxes = None,
    width: float | None = None,
) -> Figure:
    """Draw the final mean as a heat map over two swept lists, with a panel for the other values.

    `x` and `y` name the two. By default they are the longest lists of numbers.
    """
    measure = results.check_measure(measure)
    spare = (name for name in phase_axes(results) if name not in (x, y))
    across, up = x or next(spare, ""), y or next(spare, "")
    if across == up or not {across, up} <= set(results.swept) - set(results.sampled):
        swept = ", ".join(name for name in results.swept if name not in results.sampled)
        raise ValueError(
            "A phase diagram needs two swept lists, which x= and y= can name. "
            f"This study has {swept or 'none'}."
        )
    summary = _chosen(results, results.summary(measure), where)
    panels = list(groups(summary, [name for name in results.swept if name not in (across, up)]))
    if len(panels) > MAX_PANELS:
        raise ValueError(f"A figure holds at most {MAX_PANELS} panels. Pick some with where=.")
    canvas = Canvas(len(panels), ax, width)
    scale = Normalize(summary["mean"].min(), summary["mean"].max())
    columns, rows = (sorted(results.conditions[name].unique()) for name in (across, up))
    for axis, (shared, panel) in zip(canvas.axes, panels, strict=True):
        table = panel.pivot(index=up, columns=across, values="mean")
        cells = table.reindex(index=rows, columns=columns).to_numpy()
        image = axis.imshow(cells, origin="lower", aspect="auto", cmap="viridis", norm=scale)
        for ticks, values in ((axis.xaxis, columns), (axis.yaxis, rows)):
            places = range(0, len(values), math.ceil(len(values) / 6))
            ticks.set_ticks(places, [plain(shown(values[place], 4), 14) for place in places])
        if max(cells.shape) <= 6:
            for row, column in np.argwhere(np.isfinite(cells)):
                color = "black" if scale(cells[row, column]) > 0.6 else "white"
                text = f"{cells[row, column]:.3g}"
                axis.text(column, row, text, ha="center", va="center", color=color, size=7)
        axis.grid(False)
        canvas.label(axis, shared, across, up)
    canvas.color_bar(image, f"final {results.label(measure)}")
    return canvas.figure


def scatter_figure(
    results: Results,
    measure: str | None = None,
    *,
    where: Where = None,
    ax: GivenAxes = None,
    width: float | None = None,
) -> Figure:
    """Draw each condition's final mean, with a panel for each swept number."""
    measure = results.check_measure(measure)
    summary = _chosen(results, results.summary(measure), where)
    if not (names := [name for name in numeric_axes(results) if name not in (where or ())]):
        raise ValueError("A scatter figure needs a swept parameter that is a number.")
    canvas, styles = Canvas(len(names), ax, width, sharey=True), line_styles(results)
    lines = _lines(results, summary)
    for axis, name in zip(canvas.axes, names, strict=True):
        for value, rows in lines:
            color = styles[value]["color"]
            axis.vlines(rows[name], rows["low"], rows["high"], color=color, alpha=0.3, lw=1)
            axis.plot(rows[name], rows["mean"], "o", color=color, markersize=3)
        if results.sampled.get(name, {}).get("log"):
            axis.set_xscale("log")
            decades = math.log10(summary[name].max() / summary[name].min())
            axis.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if decades < 2.5 else (1,)))
            axis.xaxis.set_major_formatter("{x:g}")
            axis.minorticks_off()
        canvas.label(axis, {}, name, f"final {results.label(measure)}")
    if results.compared and len(lines) <= MAX_LINES:
        dots = {"linestyle": "", "marker": "o"}
        canvas.legend(results.compared, {value: styles[value] | dots for value, _ in lines})
    return canvas.figure


def sensitivity_figure(
    results: Results,
    measure: str | None = None,
    *,
    where: Where = None,
    ax: GivenAxes = None,
    width: float | None = None,
) -> Figure:
    """Draw each sampled parameter's Sobol indices with their 95% intervals, largest first."""
    indices = _chosen(results, results.sensitivity(measure), where)
    if indices.empty:
        raise ValueError("Sobol indices need a final mean at every point of the design.")
    panels = list(groups(indices, [name for name in results.swept if name not in results.sampled]))
    canvas, names = Canvas(len(panels), ax, width, sharey=True), indices["parameter"].unique()
    styles = {"total": (PALETTE[0], "o", -0.15), "first_order": (PALETTE[3], "s", 0.15)}
    for axis, (shared, panel) in zip(canvas.axes, panels, strict=True):
        rows = panel.set_index("parameter").loc[names]
        for index, (color, marker, shift) in styles.items():
            places = np.arange(len(names)) + shift
            axis.hlines(places, rows[f"{index}_low"], rows[f"{index}_high"], color=color, lw=1.5)
            axis.plot(rows[index], places, marker, color=color, markersize=5)
        axis.axvline(0, color="#888888", lw=0.8)
        axis.set_yticks(range(len(names)), [plain(name, 20) for name in names])
        axis.set_ylim(len(names) - 0.5, -0.5)
        canvas.label(axis, shared, f"share of the variance of final {results.label(measure)}", "")
    key = {
        index.replace("_", " "): {"color": color, "marker": marker}
        for index, (color, marker, _) in styles.items()
    }
    canvas.legend("Sobol index", key)
    return canvas.figure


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


def _lines(results: Results, rows: pd.DataFrame) -> list[tuple[Any, pd.DataFrame]]:
    lines = groups(rows, [results.compared] if results.compared else [])
    return [(next(iter(line.values()), None), own) for line, own in lines]


def _thinned(rows: pd.DataFrame) -> pd.DataFrame:
    return rows.iloc[np.linspace(0, len(rows) - 1, min(len(rows), _MAX_POINTS)).round().astype(int)]


def _chosen(results: Results, rows: pd.DataFrame, where: Where) -> pd.DataFrame:
    for name, wanted in (where or {}).items():
        if name not in (swept := [each for each in results.swept if each in rows]):
            raise ValueError(f"where: {name!r} is not swept. {suggest(name, swept)}")
        values = list(wanted) if isinstance(wanted, list | tuple) else [wanted]
        known = list(results.conditions[name].unique())
        if unknown := [value for value in values if value not in known]:
            choices = suggest(unknown[0], map(shown, known))
            raise ValueError(f"where: {name} is never {unknown[0]!r}. {choices}")
        rows = rows[rows[name].isin(values)]
    return rows
