"""Recorded rows, held as an array for each column."""

from collections.abc import Collection, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_learners.model import Columns


def as_column(values: Sequence[Any]) -> NDArray[Any]:
    """Return an array of the values, in which none is rounded or converted."""
    kinds = set(map(type, values))
    if len(kinds) == 1 and issubclass(kinds.pop(), float | bool | np.integer | np.floating):
        return np.array(values)
    return np.fromiter(values, object, len(values))


def count_rows(columns: Columns) -> int:
    """Return the length of the columns."""
    return len(next(iter(columns.values()), ()))


def join(blocks: Sequence[Columns]) -> Columns:
    """Return the rows of several blocks. A column that a block lacks is empty in its rows."""
    if len(blocks) <= 1:
        return blocks[0] if blocks else {}
    joined = {}
    for name in dict.fromkeys(name for block in blocks for name in block):
        arrays = [
            block[name] if name in block else np.full(count_rows(block), None) for block in blocks
        ]
        # NumPy would round whole numbers, or turn numbers into text, to find a common type.
        is_mixed = len({array.dtype for array in arrays}) > 1
        joined[name] = np.concatenate(arrays, dtype=object if is_mixed else None)
    return joined


def thin(columns: Columns, kept: NDArray[np.intp], summed: Collection[str]) -> Columns:
    """Return the `kept` rows, which include the last. Each takes in the sums dropped before it."""
    if len(kept) == count_rows(columns):
        return columns
    starts = np.concatenate([[0], kept[:-1] + 1])
    return {
        name: np.add.reduceat(column, starts) if name in summed else column[kept]
        for name, column in columns.items()
    }
