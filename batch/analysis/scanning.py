"""One pass over a condition's files, which yields its curves and its means in windows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from batch.analysis.statistics import RunningCurve
from batch.models.players import join
from batch.storing.store import StoredPart
from mesa_learners.model import Columns

Array = NDArray[Any]
# From the run (counted from 0 in its file) and the time of each row, the rows in each window.
Windows = Callable[[Array, Array], dict[str, Array]]


def time_windows(windows: Mapping[str, range]) -> Windows:
    """Return windows that are ranges of the time column."""
    return lambda _, times: {
        name: np.flatnonzero((times >= span.start) & (times < span.stop))
        for name, span in windows.items()
    }


def final_window(share: float) -> Windows:
    """Return the window `final`: the last `share` of each run's own rows, and at least one."""

    def rows(runs: Array, _: Array) -> dict[str, Array]:
        counts = np.bincount(runs)
        starts = counts.cumsum() - np.maximum(np.round(counts * share), 1).astype(int)
        return {"final": np.flatnonzero(np.arange(len(runs)) >= starts[runs])}

    return rows


def scan(
    parts: Sequence[StoredPart],
    time_column: str,
    measures: Sequence[str],
    windows: Windows,
    smooth: int | None,
) -> tuple[dict[str, Columns], dict[str, Columns]]:
    """Return, by measure, each run's means in the windows, and the curve across runs.

    A point of a curve is the mean of `smooth` rows of each run, at the time of the first.
    With None, no curves are made. Values that are missing or not finite are left out.
    """
    means: dict[str, list[Columns]] = {measure: [] for measure in measures}
    curves = {measure: RunningCurve() for measure in measures if smooth}
    for part in parts:
        with part.open() as file:
            table = file.read(["run", time_column, *measures], use_threads=False)
        runs, times = table["run"].to_numpy() - part.runs.start, table[time_column].to_numpy()
        inside = windows(runs, times)
        if smooth:
            counts = np.bincount(runs)
            is_first = (np.arange(len(runs)) - (counts.cumsum() - counts)[runs]) % smooth == 0
            points = is_first.cumsum() - 1
            places, distinct = pd.factorize(times[is_first], sort=True)
        for measure in measures:
            values = np.full(len(table), np.nan)
            if measure in table.column_names:
                values = table[measure].cast(pa.float64(), safe=False).to_numpy()
            found = {
                name: _means(runs[rows], values[rows], len(part.runs))
                for name, rows in inside.items()
            }
            means[measure].append({"run": np.array(part.runs)} | found)
            if smooth:
                smoothed = values if smooth == 1 else _means(points, values, len(places))
                curves[measure].add(distinct, places, smoothed)
    return (
        {measure: join(blocks) for measure, blocks in means.items()},
        {measure: curve.columns(time_column) for measure, curve in curves.items()},
    )


def _means(groups: Array, values: Array, count: int) -> Array:
    """Return the mean of the finite values in each of `count` groups, or NaN."""
    if not (finite := np.isfinite(values)).all():
        groups, values = groups[finite], values[finite]
    sizes = np.bincount(groups, minlength=count)
    return np.bincount(groups, values, count) / np.where(sizes, sizes, np.nan)
