"""The Numba types of rows, tables, neighbors and vectors."""

from typing import Any

import numba
import numpy as np
from numba.core import types

from mesa_learners.jit.views import View


class OfView(types.Type):
    """Holds only a view's key, so that it can be pickled with cached code."""

    def __init__(self, view: View, detail: str = "") -> None:
        self.view_key = view.key
        super().__init__(f"{view.key}{detail}")

    @property
    def view(self) -> View:
        """The view."""
        return View.by_key[self.view_key]


class RowType(OfView):
    """One row."""


class RowsType(OfView):
    """A table."""

    def __init__(self, view: View) -> None:
        super().__init__(view, " table")


class SquareType(OfView):
    """A row's attribute that is a `views.Square`."""

    def __init__(self, view: View, attribute: str) -> None:
        self.attribute = attribute
        super().__init__(view, f".{attribute}")


class NeighborsType(OfView, types.IterableType):
    """A sequence of rows. A `count` above 0 is its length."""

    def __init__(self, view: View, count: int) -> None:
        self.count = count
        super().__init__(view, f" sequence of {count or 'any length'}")

    @property
    def iterator_type(self) -> Any:
        """The type of an iterator over the rows."""
        return NeighborIterator(self)


class NeighborIterator(types.SimpleIteratorType):
    """An iterator over neighbors."""

    def __init__(self, neighbors: NeighborsType) -> None:
        self.neighbors = neighbors
        super().__init__(f"iterator over {neighbors}", RowType(neighbors.view))


class SpanType(types.SimpleIteratorType):
    """A `span` or a `wide_span`."""

    def __init__(self, is_wide: bool = False) -> None:
        self.is_wide = is_wide
        super().__init__("wide span" if is_wide else "span", types.int64)


class VectorType(types.Type):
    """Numbers in a row, with no negative indices. Vectors of different `tag`s never overlap."""

    def __init__(
        self, dtype: Any, tag: str, width: int = 0, length: int = 0, step: int = 1
    ) -> None:
        self.dtype, self.tag, self.width, self.length, self.step = dtype, tag, width, length, step
        super().__init__(f"vector({dtype}, {tag}, {width}, {length}, {step})")


def numba_type(kind: str) -> Any:
    """Return the Numba type for a kind such as "f8"."""
    return numba.from_dtype(np.dtype(kind))
