"""A run's measures, kept so that drawing them takes no longer as the run grows."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


class History:
    """Rows of measures, stored as running sums: the mean of any stretch is one subtraction."""

    def __init__(self) -> None:
        self._sums: dict[str, Floats] = {}
        self._length = 0

    def __len__(self) -> int:
        return self._length

    def append(self, columns: Mapping[str, Any]) -> None:
        """Add rows, given as an array for each measure."""
        start = end = self._length
        for name, values in columns.items():
            sums, end = self._sums.get(name, np.zeros(1)), start + len(values)
            if end >= len(sums):
                sums = np.concatenate([sums, np.empty(max(len(sums), len(values)))])
            sums[start + 1 : end + 1] = sums[start] + np.cumsum(values)
            self._sums[name] = sums
        self._length = end

    def truncate(self, length: int) -> None:
        """Forget the rows after the first `length`."""
        self._length = min(length, self._length)

    def means(self, name: str, width: int) -> Floats:
        """Return the mean of each `width` rows. The last stretch ends at the latest row."""
        if not self._length:
            return np.empty(0)
        ends = np.append(np.arange(width, self._length, width), self._length)
        starts = np.maximum(ends - width, 0)
        sums = self._sums[name]
        return np.asarray((sums[ends] - sums[starts]) / (ends - starts))
