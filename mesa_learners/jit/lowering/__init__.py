"""Teaches Numba the rows of `views.py`. With `pipelines.py` and `cache.py`, it uses its internals.

A row is the directory's address and a number. Each load and store tells LLVM which field it
touches, so that loops over rows are vectorized with no checks for overlap.
"""

from mesa_learners.jit.lowering.attributes import generator_fields, type_of
from mesa_learners.jit.lowering.kinds import RowsType, RowType
from mesa_learners.jit.lowering.operations import masked, prefetch, select, wide_span

__all__ = [
    "RowType",
    "RowsType",
    "generator_fields",
    "masked",
    "prefetch",
    "select",
    "type_of",
    "wide_span",
]
