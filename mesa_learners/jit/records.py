"""State that compiled code and one Python object share: a NumPy array of one record."""

from typing import Any, Generic, Self, TypeVar, overload

import numpy as np

Number = TypeVar("Number", int, float)

# In compiled code a record is a pointer; in Python it is a `numpy.record`.
Record = Any


def record_type(**fields: str) -> Any:
    """Return the dtype of a record whose fields have these NumPy types."""
    return np.dtype((np.record, list(fields.items())), align=True)


class RecordStore:
    """An array of one record, with flat views that Python reads many times faster."""

    def __init__(self, array: Any) -> None:
        self.array = array
        raw = array.view(np.uint8).data
        self.floats, self.ints = raw.cast("d"), raw.cast("q")

    def __reduce__(self) -> tuple[type[Self], tuple[Any]]:
        return type(self), (self.array,)


class HasRecord:
    """An object whose `RecordField` attributes live in one record."""

    _store: RecordStore

    @property
    def _record(self) -> Record:
        return self._store.array[0]


class RecordField(Generic[Number]):
    """An attribute that reads an "f8" or "i8" field of its owner's record."""

    def __init__(self, dtype: np.dtype[Any], field: str) -> None:
        kind, offset = dtype.fields[field][:2]  # type: ignore[index]
        self.name, self.place, self.is_float = field, offset // 8, kind == np.float64

    @overload
    def __get__(self, owner: None, _: type) -> Self: ...
    @overload
    def __get__(self, owner: HasRecord, _: type) -> Number: ...
    def __get__(self, owner: HasRecord | None, _: type) -> Any:
        if owner is None:
            return self
        return (owner._store.floats if self.is_float else owner._store.ints)[self.place]

    def __set__(self, owner: HasRecord, value: Number) -> None:
        raise AttributeError(f"{self.name} is set by the model, and can only be read.")

    def write(self, owner: HasRecord, value: Number) -> None:
        """Set the field, with no check."""
        fields: Any = owner._store.floats if self.is_float else owner._store.ints
        fields[self.place] = value
