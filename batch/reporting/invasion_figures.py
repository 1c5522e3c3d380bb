"""Figures of an invasion analysis. Each takes `ax` and `width`, as a study's figures do."""

import itertools
from collections.abc import Sequence
from typing import Any

import networkx as nx
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TwoSlopeNorm
from matplotlib.figure import Figure
from matplotlib.patches import Arc, FancyArrowPatch

from batch.analysis.invasion import INVADES, NEUTRAL, UNDECIDED, Invasion
from batch.reporting.canvas import Canvas, GivenAxes, plain
from batch.reporting.colors import pair_colors, type_color
from batch.reporting.figures import MAX_PANELS

# With more types, the arrows across a circle cannot be followed.
MAX_TYPES_IN_A_CIRCLE = 7
_POINTS = 8.5
_INCHES_IN_A_ROW = 0.2
_INK, _FAINT, _AGAINST = "#333333", "#999999", "#D55E00"
_LINES: dict[str, dict[str, Any]] = {
    INVADES: {"color": _INK, "linestyle": "solid"},
    UNDECIDED: {"color": _FAINT, "linestyle": "dashed"},
    NEUTRAL: {"color": _FAINT, "linestyle": "dotted"},
}
_MARKS = {INVADES: "●", UNDECIDED: "?", NEUTRAL: "="}


def invasion_figure(
    invasion: Invasion, *, ax: GivenAxes = None, width: float | None = None
) -> Figure:
    """Draw an arrow from each resident type to each type that invades it.

    More than seven types stand in a ranked column, without the arrows that a chain leads past.
    """
    canvas = Canvas(1, ax, width)
    draw = _draw_circle if len(invasion.types) <= MAX_TYPES_IN_A_CIRCLE else _draw_column
    draw(invasion, canvas)
    canvas.axes[0].set_axis_off()
    return canvas.figure


def _draw_circle(invasion: Invasion, canvas: Canvas) -> None:
    axis, names = canvas.axes[0], _ranked(invasion)
    turns = np.pi / 2 - 2 * np.pi * np.arange(len(names)) / len(names)
    points = np.column_stack([np.cos(turns), np.sin(turns)] if names[2:] else [[1, -1], [0, 0]])
    places = dict(zip(names, points, strict=True))
    for (name, (x, y)), label in zip(places.items(), _labels(invasion, names, "\n"), strict=True):
        axis.plot(x, y, "o", color=type_color(name), markersize=16)
        is_above = y > 0.01 or not names[2:]
        side = int(np.sign(x)) if abs(y) < 0.7 and names[2:] else 0
        axis.annotate(
            xy=(x, y),
            xytext=(12 * side, 0 if side else 11 if is_above else -11),
            textcoords="offset points",
            ha=("center", "left", "right")[side],
            va="center" if side else "bottom" if is_above else "top",
            **label,
        )
    rows = invasion.pairs[invasion.pairs["outcome"].isin(_LINES)]
    edges = dict(
        zip(zip(rows["resident"], rows["mutant"], strict=True), rows["outcome"], strict=True)
    )
    for (resident, mutant), outcome in edges.items():
        axis.add_patch(
            FancyArrowPatch(
                places[resident],
                places[mutant],
                arrowstyle="-|>",
                connectionstyle=f"arc3,rad={0.1 * ((mutant, resident) in edges)}",
                mutation_scale=12,
                shrinkA=11,
                shrinkB=11,
                **_LINES[outcome],
            )
        )
    axis.set(xlim=(-1.5, 1.5), ylim=(min(points[:, 1]) - 0.3, max(points[:, 1]) + 0.3))
    canvas.set_height(4.0 if names[2:] else 1.0)
    if edges:
        shown = {outcome: style for outcome, style in _LINES.items() if outcome in edges.values()}
        canvas.legend("resident → mutant", shown)


def _draw_column(invasion: Invasion, canvas: Canvas) -> None:
    axis, names = canvas.axes[0], _ranked(invasion)
    for row, (name, label) in enumerate(zip(names, _labels(invasion, names, "  "), strict=True)):
        axis.text(0, row, ha="center", va="center", **label | {"s": label.pop("text")})
        axis.plot([-1, 1], [row, row], "o", color=type_color(name), markersize=5)
    edges = [
        (names.index(resident), names.index(mutant)) for resident, mutant in invasion.graph().edges
    ]
    upward = nx.transitive_reduction(nx.DiGraph([edge for edge in edges if edge[0] > edge[1]]))
    arrows = [*upward.edges, *(edge for edge in edges if edge[0] < edge[1])]
    longest = max((abs(start - end) for start, end in arrows), default=1)
    for start, end in arrows:
        side, color = (1, _INK) if start > end else (-1, _AGAINST)
        span, (first, last) = abs(start - end), (-90 * side, 90 * side)
        reach = 2.4 * (span / longest) ** 0.7
        middle = (1.14 * side, (start + end) / 2)
        axis.add_patch(Arc(middle, reach, span, theta1=first, theta2=last, color=color, lw=0.7))
        axis.plot(middle[0], end, "<" if side > 0 else ">", color=color, markersize=4)
    axis.set(xlim=(-2.4, 2.4), ylim=(len(names) - 0.5, -0.5))
    canvas.set_height(_INCHES_IN_A_ROW * len(names) + 0.2)
    key = {"a type below": {"color": _AGAINST}, "a type above": {"color": _INK}}
    canvas.legend("is invaded by", key)


def _ranked(invasion: Invasion) -> list[str]:
    """Return the types in an order in which few are invaded by a later one."""
    graph = invasion.graph()
    left, names = list(invasion.shares["type"]), []
    while left:
        best = min(left, key=lambda name: (graph.out_degree(name), -graph.in_degree(name)))
        names.append(best)
        left.remove(best)
        graph.remove_node(best)
    return names


def _labels(invasion: Invasion, names: Sequence[str], gap: str) -> list[dict[str, Any]]:
    shares, safe = invasion.shares.set_index("type")["share"], invasion.uninvadable
    return [
        {
            "text": _short(name) + (f"{gap}{shares[name]:.0%}" if shares[name] >= 0.005 else ""),
            "size": _POINTS,
            "weight": "bold" if name in safe else "normal",
        }
        for name in names
    ]


def _short(name: str) -> str:
    return plain(name if len(name) <= 26 else f"{name[:16]}…{name[-9:]}")


def fixation_figure(
    invasion: Invasion, *, ax: GivenAxes = None, width: float | None = None
) -> Figure:
    """Draw each mutant's fixation chance among each resident, and mark the lone one's outcome."""
    names, neutral = _ranked(invasion), 1 / invasion.n_agents
    inches = max(4.5, 2.6 + _INCHES_IN_A_ROW * len(names))
    canvas = Canvas(1, ax, min(inches, 100) if ax is None and width is None else width)
    axis, chances = canvas.axes[0], invasion.fixation.loc[names, names].to_numpy()
    scale = TwoSlopeNorm(neutral, 0, 1)
    image = axis.imshow(chances, cmap="RdBu", norm=scale, aspect="auto")
    for row in invasion.pairs[invasion.pairs["outcome"].isin(_MARKS)].to_dict("records"):
        color = "white" if abs(scale(row["fixation"]) - 0.5) > 0.3 else "black"
        x, y = names.index(row["mutant"]), names.index(row["resident"])
        axis.text(
            x,
            y,
            _MARKS[row["outcome"]],
            ha="center",
            va="center",
            color=color,
            size=7,
            in_layout=False,
        )
    labels = [_short(name) for name in names]
    axis.set_xticks(range(len(names)), labels, rotation=45, ha="right", rotation_mode="anchor")
    axis.set_yticks(range(len(names)), labels)
    axis.set_facecolor("#cccccc")
    axis.grid(False)
    canvas.set_height(0.85 * canvas.figure.get_figwidth())
    canvas.label(axis, {}, "mutant (● invades, = neutral, ? undecided)", "resident")
    canvas.color_bar(image, "fixation chance")
    ticks = {0: "0", neutral: f"{neutral:.2g}, drift", 1: "1"}
    image.colorbar.set_ticks(list(ticks), labels=list(ticks.values()))  # type: ignore[union-attr]
    return canvas.figure


def shares_figure(
    invasion: Invasion, *, ax: GivenAxes = None, width: float | None = None
) -> Figure:
    """Draw each type's long-run share under rare mutation, with its 95% interval."""
    canvas, shares = Canvas(1, ax, width), invasion.shares
    axis, rows = canvas.axes[0], range(len(shares))
    axis.barh(rows, shares["share"], color=[type_color(name) for name in shares["type"]])
    axis.hlines(rows, shares["low"], shares["high"], color=_INK, lw=1)
    axis.set_yticks(rows, [_short(name) for name in shares["type"]])
    axis.set(xlim=(0, None), ylim=(len(shares) - 0.5, -0.5))
    canvas.set_height(_INCHES_IN_A_ROW * len(shares) + 0.7)
    canvas.label(axis, {}, "long-run share of the time", "")
    return canvas.figure


def schelling_figure(
    invasion: Invasion, *types: str, ax: GivenAxes = None, width: float | None = None
) -> Figure:
    """Draw the Schelling diagram of each pair among some types, by default among all."""
    pairs = list(itertools.combinations(types or invasion.types, 2))
    if not 1 <= len(pairs) <= MAX_PANELS:
        raise ValueError(f"Name from two to seven types: a figure holds {MAX_PANELS} panels.")
    canvas = Canvas(len(pairs), ax, width)
    for axis, pair in zip(canvas.axes, pairs, strict=True):
        _draw_schelling(axis, invasion, pair)
        canvas.label(axis, {}, f"others that are {pair[0]}", "payoff per cycle")
    return canvas.figure


def _draw_schelling(axis: Axes, invasion: Invasion, pair: tuple[str, str]) -> None:
    table, lines = invasion.schelling(*pair), []
    for name, color, style in zip(pair, pair_colors(*pair), ("o-", "s--"), strict=True):
        rows = table[table["type"] == name]
        axis.fill_between(rows["others"], rows["low"], rows["high"], color=color, alpha=0.2, lw=0)
        lines += axis.plot(rows["others"], rows["mean"], style, color=color, lw=1, markersize=3)
    axis.locator_params("x", nbins=5, integer=True)
    legend = axis.legend(lines, ["", ""], frameon=False, fontsize=_POINTS, labelspacing=0.2)
    # Set afterwards, since Matplotlib hides a label that starts with an underscore.
    for text, name in zip(legend.get_texts(), pair, strict=True):
        text.set_text(_short(name))
