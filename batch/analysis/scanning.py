"""One pass over a condition's files, which yields its curves and its means in windows."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from batch.analysis.statistics import RunningCurve
from batch.models.columns import join
from batch.storing.parts import StoredPart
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

    A point of a curve is the mean of `smooth` records of each run, at the time of the first.
    With None, no curves are made. Values that are missing or not finite are left out.
    """
    means: dict[str, list[Columns]] = {measure: [] for measure in measures}
    curves = {measure: RunningCurve() for measure in measures if smooth}
    passed: Array = np.empty(0, np.int64)
    for part in parts:
        with part.open() as file:
            table = file.read(["run", time_column, *measures], use_threads=False)
        runs, times = table["run"].to_numpy() - part.runs.start, table[time_column].to_numpy()
        inside = windows(runs, times)
        if smooth:
            is_first = _starts_of_points(runs, times, smooth)
            points = is_first.cumsum() - 1
            places, distinct = pd.factorize(times[is_first], sort=True)
            goes_on = np.append(runs[is_first][1:] == runs[is_first][:-1], False)
            passed = np.union1d(passed, distinct[np.bincount(places, goes_on) > 0])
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
                smoothed = values if is_first.all() else _means(points, values, len(places))
                curves[measure].add(distinct, places, smoothed)
    return (
        {measure: join(blocks) for measure, blocks in means.items()},
        {measure: _shared(curve, time_column, passed) for measure, curve in curves.items()},
    )


def _starts_of_points(runs: Array, times: Array, smooth: int) -> Array:
    """Mark the first row of each point. A run's rows at one time are one record."""
    starts_run = np.append(True, runs[1:] != runs[:-1])
    starts_record = starts_run | np.append(True, times[1:] != times[:-1])
    if smooth == 1:
        return np.asarray(starts_record)
    records = starts_record.cumsum()
    within_run = records - np.maximum.accumulate(records * starts_run)
    return np.asarray(starts_record & (within_run % smooth == 0))


def _shared(curve: RunningCurve, time_column: str, passed: Array) -> Columns:
    """Return a curve without the times at which one run ended while longer ones went unrecorded."""
    columns = curve.columns(time_column)
    times = columns[time_column]
    is_passed = np.isin(times, passed)
    # A measure may have a value only in each run's last row.
    if not is_passed.any():
        return columns
    kept = is_passed | (times == times[-1])
    return {name: column[kept] for name, column in columns.items()}


def _means(groups: Array, values: Array, count: int) -> Array:
    """Return the mean of the finite values in each of `count` groups, or NaN."""
    if not (finite := np.isfinite(values)).all():
        groups, values = groups[finite], values[finite]
    sizes = np.bincount(groups, minlength=count)
    return np.bincount(groups, values, count) / np.where(sizes, sizes, np.nan)
