"""Means across runs with Student's t intervals, and paired differences."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from mesa_learners.statistics import CONFIDENCE, margin

_RESAMPLES = 1000
DIFFERENCE_COLUMNS = ("runs", "difference", "low", "high", "p_value", "differs")


def describe(values: ArrayLike) -> dict[str, Any]:
    """Return the count, mean, standard deviation and interval of the finite values."""
    finite = np.asarray(values, float)
    finite = finite[np.isfinite(finite)]
    mean = finite.mean() if len(finite) else np.nan
    deviation = finite.std(ddof=1) if len(finite) > 1 else np.nan
    half = float(margin(deviation, len(finite)))
    return {
        "runs": len(finite),
        "mean": mean,
        "sd": deviation,
        "low": mean - half,
        "high": mean + half,
    }


def paired_difference(first: ArrayLike, second: ArrayLike) -> dict[str, Any]:
    """Return the mean of `first − second` over pairs, its interval, and the paired t test."""
    found = describe(np.asarray(first, float) - np.asarray(second, float))
    with np.errstate(divide="ignore", invalid="ignore"):
        statistic = np.abs(found["mean"]) * np.sqrt(found["runs"]) / np.float64(found["sd"])
    p_value = float(2 * special.stdtr(found["runs"] - 1, -statistic))
    differs = bool(found["low"] > 0 or found["high"] < 0)
    values = (found["runs"], found["mean"], found["low"], found["high"], p_value, differs)
    return dict(zip(DIFFERENCE_COLUMNS, values, strict=True))


def resampling_weights(runs: int) -> NDArray[np.float64]:
    """Return `[resample, run]` weights that turn the runs' deviations into a shift of their mean.

    The first row shifts nothing, and one run has no other. The rest are a bootstrap, widened to
    Student's t: plain percentiles are too narrow for few runs.
    """
    if runs < 2:
        return np.zeros((1, runs))
    drawn = np.random.default_rng(0).multinomial(runs, np.full(runs, 1 / runs), _RESAMPLES)
    widening = margin(runs / np.sqrt(runs - 1), runs) / special.ndtri((1 + CONFIDENCE) / 2)
    return np.vstack([np.zeros(runs), widening * drawn / runs])


def percentile_interval(values: NDArray[np.float64]) -> dict[str, Any]:
    """Return the `mean`, `low` and `high` of what was computed with `resampling_weights`."""
    if len(values) < 2:
        return {"mean": values[0], "low": values[0] * np.nan, "high": values[0] * np.nan}
    low, high = np.quantile(values[1:], [(1 - CONFIDENCE) / 2, (1 + CONFIDENCE) / 2], axis=0)
    # A share is bounded, so the estimate itself may be more extreme than its resamples.
    return {
        "mean": values[0],
        "low": np.minimum(low, values[0]),
        "high": np.maximum(high, values[0]),
    }


class RunningCurve:
    """The mean and spread at each time, over runs that arrive in batches.

    Batches are merged by the formula of Chan, Golub and LeVeque, which loses no precision
    when the spread is small beside the mean.
    """

    def __init__(self) -> None:
        self.times: NDArray[Any] = np.empty(0, np.int64)
        self._count, self._mean, self._squares = np.empty((3, 0))

    def add(self, times: NDArray[Any], places: NDArray[np.intp], values: NDArray[Any]) -> None:
        """Add values, each of which was measured at `times[place]`. Skip those not finite."""
        if not (finite := np.isfinite(values)).all():
            places, values = places[finite], values[finite]
        merged = np.union1d(self.times, times)
        old, new = np.zeros((2, 3, len(merged)))
        old[:, np.searchsorted(merged, self.times)] = self._count, self._mean, self._squares
        count = np.bincount(places, minlength=len(times))
        mean = np.bincount(places, values, len(times)) / np.maximum(count, 1)
        squares = np.bincount(places, (values - mean[places]) ** 2, len(times))
        new[:, np.searchsorted(merged, times)] = count, mean, squares
        self.times, self._count = merged, old[0] + new[0]
        shift, share = new[1] - old[1], new[0] / np.maximum(self._count, 1)
        self._mean = old[1] + shift * share
        self._squares = old[2] + new[2] + shift**2 * old[0] * share

    def columns(self, time_column: str) -> dict[str, NDArray[Any]]:
        """Return the times that have values, with the count, mean and interval at each."""
        half = margin(np.sqrt(self._squares / np.maximum(self._count - 1, 1)), self._count)
        columns = {
            time_column: self.times,
            "runs": self._count.astype(np.int64),
            "mean": self._mean,
            "low": self._mean - half,
            "high": self._mean + half,
        }
        return {name: column[self._count > 0] for name, column in columns.items()}
