"""What compiled code sees of a storage: rows, whose attributes a `View` lists.

Code reads `agent.reward` as if a row were a record, while each field is an array of its own.
`lowering.py` compiles that. The `get` methods here do the same in Python, for a debugger.
"""

import hashlib
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, ClassVar

from mesa_learners.jit.storage import Schema, Storage

Row = Any
"""A row in compiled code, or a `PythonRow`."""


class View:
    """The attributes of one kind of row. Equal views share their compiled code.

    Attributes:
        key: The same in every process for the same attributes and the same code.
        is_cacheable: Whether code that uses it may be cached on disk.
    """

    by_key: ClassVar[dict[str, "View"]] = {}

    def __init__(self, name: str, schema: Schema, table: str, members: Mapping[str, Any]) -> None:
        self.name, self.schema, self.table, self.members = name, schema, table, dict(members)
        text = f"{schema.name} {table} {sorted(self.members.items())}"
        self.key = f"{name}_{hashlib.sha256(text.encode()).hexdigest()[:12]}"
        parts = [part for member in members.values() for part in vars(member).values()]
        self.is_cacheable: bool = all(getattr(part, "is_cacheable", True) for part in parts)
        View.by_key.setdefault(self.key, self)

    def __repr__(self) -> str:
        return self.key

    def __eq__(self, other: object) -> bool:
        return isinstance(other, View) and other.key == self.key

    def __hash__(self) -> int:
        return hash(self.key)


@dataclass(frozen=True)
class Code:
    """A function that rows have as a method, with a `key` that changes when its results may."""

    key: str
    function: Callable[..., Any] = field(repr=False, compare=False)
    dispatcher: Any = field(default=None, repr=False, compare=False)
    is_cacheable: bool = False


class PythonRow:
    """A row, for code that is not compiled."""

    def __init__(self, view: View, storage: Storage, index: int = 0) -> None:
        vars(self).update(_view=view, _storage=storage, _index=index)

    def __getattr__(self, name: str) -> Any:
        if name not in self._view.members:
            raise AttributeError(f"{self._view.name} has no {name!r}")
        return self._view.members[name].get(self)

    def __setattr__(self, name: str, value: Any) -> None:
        column = self._view.members.get(name)
        if not (isinstance(column, Column) and column.is_writable):
            raise AttributeError(f"{name} of {self._view.name} cannot be set")
        column.values(self._storage)[0 if column.is_shared else self._index] = value


class PythonRows:
    """A table, for code that is not compiled."""

    def __init__(self, view: View, storage: Storage) -> None:
        self.view, self.storage = view, storage

    def __getitem__(self, index: int) -> PythonRow:
        return PythonRow(self.view, self.storage, index)


@dataclass(frozen=True)
class Column:
    """A field of the row or, if it `is_shared`, of the one row of another table.

    An integer field with a `limit` always holds a number from 0 to below that.
    """

    table: str
    number: int
    kind: str
    is_writable: bool = True
    is_shared: bool = False
    limit: int = 0

    def values(self, storage: Storage) -> Any:
        """Return the whole field."""
        return getattr(storage, self.table).column(self.number, self.kind)

    def get(self, row: PythonRow) -> Any:
        """Return the row's value."""
        value = self.values(row._storage)[0 if self.is_shared else row._index]
        return value if self.kind == "u8" else value.item()


@dataclass(frozen=True)
class Constant:
    """A value that is known when the code is compiled."""

    value: Any

    def get(self, _: PythonRow) -> Any:
        """Return the value."""
        return self.value


@dataclass(frozen=True)
class Vector:
    """One of the storage's vectors.

    With a `width`, every `window` on it is that long. A window's items are `step` apart.
    """

    name: str
    width: int = 0
    step: int = 1

    def get(self, row: PythonRow) -> Any:
        """Return the vector."""
        vector = row._storage[self.name]
        return vector if self.step == 1 else (vector, self.step)


@dataclass(frozen=True)
class Matrix:
    """One of some equal NumPy matrices that follow each other in a vector, from row `first` on."""

    vector: str
    first: Column
    n_rows: Column
    n_columns: Column | Constant
    number: int

    def get(self, row: PythonRow) -> Any:
        """Return the matrix."""
        n_rows = self.n_rows.get(row)
        rows = row._storage[self.vector].reshape(-1, self.n_columns.get(row))
        return rows[self.first.get(row) + self.number * n_rows :][:n_rows]


@dataclass(frozen=True)
class Square:
    """A small square matrix in the row's own fields, from `first` on, indexed by `[i, j]`.

    If it `is_vectorized`, an item is picked from all by selects, and not by its address.
    """

    first: Column
    side: int
    is_vectorized: bool = False

    def get(self, row: PythonRow) -> Any:
        """Return the matrix."""
        return self.of(row._storage, row._index)

    def of(self, storage: Storage, index: int) -> Any:
        """Return one row's matrix."""
        cells = getattr(storage, self.first.table).cells[self.first.number :][: self.side**2]
        return cells.view("f8")[:, index].reshape(self.side, self.side)


@dataclass(frozen=True)
class Share:
    """The row's own part of a vector that has `length` items for each row, as a read-only array."""

    vector: str
    length: Column | Constant

    def get(self, row: PythonRow) -> Any:
        """Return the array."""
        return row._storage[self.vector].reshape(-1, self.length.get(row))[row._index]


@dataclass(frozen=True)
class RowNumber:
    """The row's own number."""

    def get(self, row: PythonRow) -> int:
        """Return the number."""
        return int(row._index)


@dataclass(frozen=True)
class Rows:
    """A table, whose items are rows."""

    view: View

    def get(self, row: PythonRow) -> PythonRows:
        """Return the table."""
        return PythonRows(self.view, row._storage)


@dataclass(frozen=True)
class Link:
    """Another row: the one whose number is in the column `by`, or else has this one's number."""

    view: View
    by: Column | None = None

    def get(self, row: PythonRow) -> PythonRow:
        """Return the other row."""
        return PythonRow(self.view, row._storage, self.by.get(row) if self.by else row._index)


@dataclass(frozen=True)
class Neighbors:
    """The rows whose numbers are `count` items of the vector `members`, from `first` on."""

    view: View
    members: str
    first: Column
    count: Column | Constant

    def get(self, row: PythonRow) -> tuple[PythonRow, ...]:
        """Return the rows."""
        numbers = row._storage[self.members][self.first.get(row) :][: self.count.get(row)]
        return tuple(PythonRow(self.view, row._storage, number) for number in numbers.tolist())


@dataclass(frozen=True)
class Array:
    """A read-only NumPy array, whose address and shape are in fields from `address` on."""

    address: Column
    dtype: str
    ndim: int

    def get(self, row: PythonRow) -> Any:
        """Return the array."""
        return row._storage.kept[self.address.table, self.address.number]


@dataclass(frozen=True)
class Generator:
    """A NumPy generator, whose `generator_fields` are in the fields from `state` on."""

    state: Column
    by: Column | None = None

    def get(self, row: PythonRow) -> Any:
        """Return the generator."""
        index = self.by.get(row) if self.by else row._index
        return row._storage.kept["generator", index]


@dataclass(frozen=True)
class Method:
    """A function of the row and further arguments."""

    code: Code

    def get(self, row: PythonRow) -> Any:
        """Return the bound method."""
        return self.code.function.__get__(row)


@dataclass(frozen=True)
class Computed:
    """A function of the row alone, read as an attribute."""

    code: Code

    def get(self, row: PythonRow) -> Any:
        """Return its value."""
        return self.code.function(row)


def columns(schema: Schema, table: str, *names: str, **options: Any) -> dict[str, Column]:
    """Return some named fields of a table; by default all."""
    kinds, numbers = schema.tables[table], schema.numbers[table]
    return {name: Column(table, numbers[name], kinds[name], **options) for name in names or kinds}


# Compiled code can call these too.


def span(start: int, stop: int) -> Iterator[int]:
    """Count as `range` does, once. With one counter, all fields of a row share one register."""
    return iter(range(start, stop))


def window(vector: Any, start: int, length: int) -> Any:
    """Return part of a vector."""
    vector, step = vector if isinstance(vector, tuple) else (vector, 1)
    return vector[start::step][:length]


def bits_of(rows: Any, number: int) -> Any:
    """Return a table's field by its number, as integers."""
    return getattr(rows.storage, rows.view.table).column(number, "i8")


def floats_of(rows: Any, number: int) -> Any:
    """Return a table's field by its number, as floats."""
    return getattr(rows.storage, rows.view.table).column(number, "f8")


def call(address: int, world: Row, start: int, stop: int) -> None:
    """Run a phase that was compiled apart, and for another view of the world."""
    function, view = uncompiled[address - 1]
    function(PythonRow(view, world._storage), start, stop)


uncompiled: list[tuple[Callable[..., Any], View]] = []
"""What addresses stand for while Numba is switched off."""
