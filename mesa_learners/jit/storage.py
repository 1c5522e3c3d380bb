"""State that compiled code and Python objects share: tables with one array for each field.

Compiled code is handed a single pointer, to a directory of all the arrays' addresses.
"""

import sys
from collections.abc import Collection, Mapping
from typing import Any, Generic, NamedTuple, Self, TypeVar, overload

import numpy as np
from numpy.typing import NDArray

Number = TypeVar("Number", int, float)
Fields = Mapping[str, str]
"""Each field's kind: "f8", "i8" or "u8"."""

SLACK = 16
"""The unused rows that follow a table, for loops that work on whole vectors."""
SMALL_STRIDE = 56
"""The stride of every small table. Code that can count on it needs no register for each field."""
_ROOM = 16  # The spare fields and rows of a large table.
_LINE = 8  # The cells in a cache line.


class Schema:
    """The tables and vectors of a storage, and their slots in its directory.

    Each has slots for its address and its length, and a table one for its stride. Past its named
    fields a table can have spare ones, for the numbers that a class declares. The tables in
    `singles` never have more than one row.
    """

    def __init__(
        self, name: str, tables: Mapping[str, Fields], vectors: Fields, singles: Collection[str]
    ) -> None:
        self.name, self.tables, self.vectors, self.singles = name, tables, vectors, singles
        self.numbers = {
            table: {field: number for number, field in enumerate(fields)}
            for table, fields in tables.items()
        }
        self.slots, self.size = {}, 1  # The first slot is always 0.
        for table in tables:
            self.slots[table] = self.size
            self.size += 3
        for vector in vectors:
            self.slots[vector] = self.size
            self.size += 2


class Table:
    """Rows of 8-byte fields, stored field by field.

    Attributes:
        cells: Every field's bits, `[field, row]`.
        floats: The same as a flat view, which Python reads many times faster.
        ints: Likewise.
    """

    cells: NDArray[Any]
    stride: int
    _most_fields: int

    def __init__(self, fields: Fields, numbers: Mapping[str, int], is_single: bool) -> None:
        self.kinds, self.numbers, self.is_single = fields, numbers, is_single
        self._allocate(len(fields), 0)

    def __getitem__(self, field: str) -> NDArray[Any]:
        column: NDArray[Any] = self.cells[self.numbers[field]]
        return column.view(self.kinds[field])

    def __setitem__(self, field: str, values: Any) -> None:
        self[field][:] = values

    def __len__(self) -> int:
        return int(self.cells.shape[1])

    def __getstate__(self) -> tuple[Any, ...]:
        return self.kinds, self.numbers, self.is_single, self.cells

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.kinds, self.numbers, self.is_single, cells = state
        self._allocate(*cells.shape)
        self.cells[:] = cells

    def column(self, number: int, kind: str = "f8") -> NDArray[Any]:
        """Return a field by its number."""
        column: NDArray[Any] = self.cells[number]
        return column.view(kind)

    def read(self, field: str, row: int = 0) -> Any:
        """Return one value."""
        cells = self.floats if self.kinds[field] == "f8" else self.ints
        return cells[self.numbers[field] * self.stride + row]

    def write(self, field: str, value: Any, row: int = 0) -> None:
        """Set one value."""
        cells = self.floats if self.kinds[field] == "f8" else self.ints
        cells[self.numbers[field] * self.stride + row] = value

    def grow(self, n_fields: int, n_rows: int) -> None:
        """Add fields and rows of zeros, up to these numbers."""
        old = self.cells
        shape = max(n_fields, len(old)), max(n_rows, old.shape[1])
        if old.size and shape[0] <= self._most_fields and shape[1] + SLACK <= self.stride:
            self._shape_cells(*shape)
        else:
            self._allocate(*shape)
            self.cells[: len(old), : old.shape[1]] = old

    def _allocate(self, n_fields: int, n_rows: int) -> None:
        # A large table has some room to grow, which costs nothing until it is touched.
        room = _ROOM if n_rows > SMALL_STRIDE else 0
        # Each field starts a cache line, and an odd number of lines keeps them in different sets.
        stride = max(SMALL_STRIDE, (-(-(n_rows + room + SLACK) // _LINE) | 1) * _LINE)
        self.stride, self._most_fields = 1 if self.is_single else stride, n_fields + room
        memory = np.zeros((self._most_fields * self.stride if n_rows else 0) + _LINE, np.int64)
        address = address_of(memory)
        skipped = -address // 8 % _LINE
        self.address, self._memory = address + 8 * skipped, memory[skipped:]
        self.ints: Any = self._memory.data.cast("B").cast("q")
        self.floats: Any = self.ints.cast("B").cast("d")
        self._shape_cells(n_fields, n_rows)

    def _shape_cells(self, *shape: int) -> None:
        self.cells = np.ndarray(shape, np.int64, self._memory, 0, (8 * self.stride, 8))


class Storage:
    """The arrays of a schema. Each table is an attribute, and each vector an item.

    Attributes:
        address: Where the directory is.
        kept: Objects that fields point to, and that must stay alive. A copy starts without them.
    """

    def __init__(self, schema: Schema) -> None:
        tables = {
            name: Table(fields, schema.numbers[name], name in schema.singles)
            for name, fields in schema.tables.items()
        }
        vectors = {name: np.zeros(0, kind) for name, kind in schema.vectors.items()}
        self.__setstate__((schema, tables, vectors))

    def __getattr__(self, table: str) -> Table:
        raise AttributeError(table)  # Only tells type checkers that tables are attributes.

    def __getitem__(self, vector: str) -> NDArray[Any]:
        return self._vectors[vector]

    def __setitem__(self, vector: str, values: NDArray[Any]) -> None:
        values = np.ascontiguousarray(values, self.schema.vectors[vector]).reshape(-1)
        self._vectors[vector], slot = values, self.schema.slots[vector]
        self._slots[slot], self._slots[slot + 1] = address_of(values), len(values)

    def __getstate__(self) -> tuple[Any, ...]:
        return self.schema, {name: vars(self)[name] for name in self.schema.tables}, self._vectors

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.schema: Schema = state[0]
        self._vectors: dict[str, NDArray[Any]] = dict(state[2])
        self.kept: dict[tuple[str, int], Any] = {}
        self._directory = np.zeros(self.schema.size, np.int64)
        self._slots = self._directory.data
        self.address = address_of(self._directory)
        vars(self).update(state[1])
        for table in self.schema.tables:
            self._list(table)
        for vector, values in self._vectors.items():
            if len(values):
                self[vector] = values

    def copy(self) -> Self:
        """Return a storage with the same contents."""
        schema, tables, vectors = self.__getstate__()
        for name, table in tables.items():
            tables[name] = object.__new__(Table)
            tables[name].__setstate__(table.__getstate__())
        twin = object.__new__(type(self))
        twin.__setstate__((schema, tables, {name: each.copy() for name, each in vectors.items()}))
        return twin

    def is_small(self) -> bool:
        """Say whether all tables have the `SMALL_STRIDE`, as far as they have several rows."""
        return all(vars(self)[table].stride <= SMALL_STRIDE for table in self.schema.tables)

    def grow(self, table: str, n_rows: int = 0, n_spare: int = 0) -> None:
        """Give a table at least so many rows and spare fields."""
        rows: Table = vars(self)[table]
        n_fields = len(rows.kinds) + n_spare
        if n_fields > len(rows.cells) or n_rows > len(rows):
            rows.grow(n_fields, n_rows)
            self._list(table)

    def _list(self, table: str) -> None:
        rows, slot = vars(self)[table], self.schema.slots[table]
        slots = self._slots
        slots[slot], slots[slot + 1], slots[slot + 2] = rows.address, len(rows), rows.stride


def address_of(array: NDArray[Any]) -> int:
    """Return where an array's data starts."""
    return array.ctypes.data


class Range(NamedTuple):
    """The numbers that an attribute accepts."""

    low: float
    high: float
    words: str

    def check(self, name: str, value: Any) -> Any:
        """Return a value, or raise a `ValueError` that names the attribute."""
        is_number = isinstance(value, float | int | np.floating | np.integer | np.bool_)
        if not (is_number and self.low <= value <= self.high):
            raise ValueError(f"{name}: should be {self.words}; got {value!r}")
        return value


FINITE = Range(-sys.float_info.max, sys.float_info.max, "a finite number")
FRACTION = Range(0.0, 1.0, "a number from 0 to 1")
NOT_NEGATIVE = Range(0.0, sys.float_info.max, "a finite number, at least 0")


class InTable:
    """An object whose `Cell` attributes are one row of a table."""

    _rows: Table
    _index: int


class Cell(Generic[Number]):
    """An attribute that is one field of its owner's row. It is read-only without `accepts`."""

    def __init__(self, field: str, accepts: Range | None = None) -> None:
        self.field, self.accepts = field, accepts

    @overload
    def __get__(self, owner: None, _: type) -> Self: ...
    @overload
    def __get__(self, owner: InTable, _: type) -> Number: ...
    def __get__(self, owner: InTable | None, _: type) -> Any:
        if owner is None:
            return self
        rows, field = owner._rows, self.field
        cells = rows.floats if rows.kinds[field] == "f8" else rows.ints
        return cells[rows.numbers[field] * rows.stride + owner._index]

    def __set__(self, owner: InTable, value: Number) -> None:
        if self.accepts is None:
            raise AttributeError(f"{self.field} is set by the model, and can only be read.")
        owner._rows.write(self.field, self.accepts.check(self.field, value), owner._index)
