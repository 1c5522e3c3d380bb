"""A run's measures, kept so that drawing them takes no longer as the run grows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class History:
    """Rows of measures, stored as running sums: the mean of any stretch is one subtraction.

    A measure may have gaps, as the reward of a type that has died out does. Means skip them.
    """

    def __init__(self) -> None:
        self._sums: dict[str, Floats] = {}
        self._gaps: dict[str, Floats] = {}
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def append(self, columns: Mapping[str, Any]) -> None:
        """Add rows, given as an array for each measure."""
        start = self._length
        for name, values in columns.items():
            is_gap = ~np.isfinite(values)
            if name in self._gaps or is_gap.any():
                self._gaps[name] = _extended(self._gaps.get(name), start, is_gap)
            self._sums[name] = _extended(self._sums.get(name), start, np.where(is_gap, 0, values))
            self._length = start + len(values)

    def truncate(self, length: int) -> None:
        """Forget the rows after the first `length`."""
        self._length = min(length, self._length)

    def means(self, name: str, width: int) -> Floats:
        """Return the mean of each `width` rows. The last stretch ends at the latest row."""
        if not self._length:
            return np.empty(0)
        ends = np.append(np.arange(width, self._length, width), self._length)
        starts = np.maximum(ends - width, 0)
        sums, counts = self._sums[name], (ends - starts).astype(float)
        if (gaps := self._gaps.get(name)) is not None:
            counts -= gaps[ends] - gaps[starts]
        return np.asarray((sums[ends] - sums[starts]) / np.where(counts, counts, np.nan))


def _extended(sums: Floats | None, start: int, values: NDArray[Any]) -> Floats:
    sums, end = np.zeros(start + 1) if sums is None else sums, start + len(values)
    if end >= len(sums):
        sums = np.concatenate([sums, np.empty(max(len(sums), len(values)))])
    sums[start + 1 : end + 1] = sums[start] + np.cumsum(values)
    return sums
