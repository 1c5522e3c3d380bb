"""State that compiled code and Python objects share: a row of a NumPy array for each object."""

import math
from collections.abc import Callable
from typing import Any, Generic, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

Number = TypeVar("Number", int, float)

# In compiled code a row is a pointer; in Python it is a `numpy.record`.
Row = Any
Records = NDArray[np.record]


def row_type(**fields: str) -> Any:
    """Return the dtype of a row. Each field is "f8", "i8" or, to index an array, "u8"."""
    return np.dtype((np.record, list(fields.items())), align=True)


class Rows:
    """An array of rows, with flat views that Python reads many times faster than a record."""

    def __init__(self, records: Records) -> None:
        self.records = records
        cells = records.view(np.uint8).data
        self.floats, self.ints = cells.cast("d"), cells.cast("q")
        self.width = records.itemsize // 8

    def __reduce__(self) -> tuple[type[Self], tuple[Records]]:
        return type(self), (self.records,)


def repeat_rows(rows: Records, which: NDArray[np.intp]) -> Records:
    """Return `rows[which]`. NumPy would copy it field by field."""
    cells = rows.view(np.uint64).reshape(len(rows), rows.itemsize // 8)
    return cells.take(which, axis=0).reshape(-1).view(rows.dtype)


class RowView:
    """An object whose `Cell` attributes live in one row."""

    _rows: Rows
    _index: int

    @property
    def _row(self) -> Row:
        return self._rows.records[self._index]


def finite(value: float) -> bool:
    """Accept any finite number."""
    return math.isfinite(value)


def fraction(value: float) -> bool:
    """Accept a number from 0 to 1."""
    return 0 <= value <= 1


_ALLOWED: dict[Callable[[float], bool], str] = {
    finite: "a finite number",
    fraction: "a number from 0 to 1",
}


class Cell(Generic[Number]):
    """An attribute that is one field of its owner's row. It is read-only without `accepts`."""

    def __init__(
        self, dtype: np.dtype[Any], field: str, accepts: Callable[[float], bool] | None = None
    ) -> None:
        kind, offset = dtype.fields[field][:2]  # type: ignore[index]
        self.name, self.accepts = field, accepts
        self.column, self.is_float = offset // 8, kind == np.float64

    @overload
    def __get__(self, owner: None, _: type) -> Self: ...
    @overload
    def __get__(self, owner: RowView, _: type) -> Number: ...
    def __get__(self, owner: RowView | None, _: type) -> Any:
        if owner is None:
            return self
        rows = owner._rows
        cells = rows.floats if self.is_float else rows.ints
        return cells[owner._index * rows.width + self.column]

    def __set__(self, owner: RowView, value: Number) -> None:
        if self.accepts is None:
            raise AttributeError(f"{self.name} is set by the model, and can only be read.")
        if not self.accepts(value):
            raise ValueError(f"{self.name}: should be {_ALLOWED[self.accepts]}; got {value!r}")
        self.write(owner, value)

    def write(self, owner: RowView, value: Number) -> None:
        """Set the field, with no check."""
        rows = owner._rows
        cells: Any = rows.floats if self.is_float else rows.ints
        cells[owner._index * rows.width + self.column] = value
