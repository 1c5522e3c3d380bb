"""The mean response to a forced action, over the runs that `forced_response` returns."""

import pandas as pd
from matplotlib.figure import Figure

from batch.analysis.statistics import describe
from batch.reporting.canvas import Canvas, GivenAxes
from batch.reporting.colors import PALETTE
from mesa_learners.parameters import suggest

_KEYS = ("run", "cycle", "who")
_STYLES = {
    "forced": {"color": PALETTE[1], "marker": "o"},
    "neighbors": {"color": PALETTE[0], "marker": "s"},
}


def mean_response(responses: pd.DataFrame, measure: str = "reward") -> pd.DataFrame:
    """Return the `runs`, `mean`, `sd`, and 95% `low` and `high` of each `who` and `cycle`."""
    if measure not in (measures := [name for name in responses.columns if name not in _KEYS]):
        raise ValueError(f"unknown measure {measure!r}. {suggest(measure, measures)}")
    return pd.DataFrame(
        {"who": who, "cycle": cycle, **describe(rows[measure])}
        for (who, cycle), rows in responses.groupby(["who", "cycle"])
    )


def response_figure(
    responses: pd.DataFrame,
    measure: str = "reward",
    *,
    ax: GivenAxes = None,
    width: float | None = None,
) -> Figure:
    """Draw the mean of the forced agent and of its neighbors in each cycle, with 95% bands."""
    means, canvas = mean_response(responses, measure), Canvas(1, ax, width)
    (axis,), styles = canvas.axes, {who: _STYLES[who] for who in means["who"].unique()}
    for who, style in styles.items():
        rows = means[means["who"] == who]
        cycles, color = rows["cycle"], style["color"]
        axis.fill_between(cycles, rows["low"], rows["high"], color=color, alpha=0.2, lw=0)
        axis.plot(cycles, rows["mean"], color=color, marker=style["marker"], ms=3, lw=1, label=who)
    axis.locator_params("x", integer=True)
    canvas.label(axis, {}, "cycles since the forced action", measure.replace("_", " "))
    canvas.legend("", styles)
    return canvas.figure
