"""The instructions that reach a storage, and how its types lie in registers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import models, register_model
from numba.np import arrayobj

from mesa_learners.jit import views
from mesa_learners.jit.lowering.kinds import (
    NeighborIterator,
    NeighborsType,
    OfView,
    RowsType,
    RowType,
    SpanType,
    SquareType,
    VectorType,
    numba_type,
)
from mesa_learners.jit.storage import SMALL_STRIDE
from mesa_learners.jit.views import View

WORD = ir.IntType(64)


class Emitter:
    """Writes the instructions that all lowerings share."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def parts(self, kind: Any, value: Any) -> Any:
        """Return the members of a value of one of our types."""
        return self.context.make_helper(self.builder, kind, value)

    def make(self, kind: Any, **parts: Any) -> Any:
        """Return a value of one of our types. Members that are not given are 0."""
        struct = self.context.make_helper(self.builder, kind)
        for name, value in parts.items():
            setattr(struct, name, value)
        return struct._getvalue()

    def integer(self, value: Any, kind: Any) -> Any:
        """Return a number as a 64-bit integer."""
        return self.context.cast(self.builder, value, kind, types.int64)

    def size(self, kind: Any, value: Any) -> Any:
        """Return a sequence's length."""
        known = kind.count if isinstance(kind, NeighborsType) else kind.length
        return WORD(known) if known else self.parts(kind, value).size

    def annotate(self, instruction: Any, name: str, *values: Any) -> Any:
        """Give an instruction metadata, and return it."""
        instruction.set_metadata(name, self.builder.module.add_metadata(list(values)))
        return instruction

    def tagged(self, instruction: Any, tag: str) -> Any:
        """Say that a load or a store touches only what others of its tag do."""
        if not tag:
            return instruction
        add = self.builder.module.add_metadata
        kind = add([tag, add(["mesa_learners"]), WORD(0)])
        return self.annotate(instruction, "tbaa", kind, kind, WORD(0))

    def slot(self, directory: Any, slot: Any, kind: Any = WORD) -> Any:
        """Load from the directory, in a way that LLVM may move out of any loop or branch."""
        builder = self.builder
        step = WORD(slot) if isinstance(slot, int) else slot
        place = builder.gep(directory, [step], inbounds=True)
        loaded = builder.load(builder.bitcast(place, kind.as_pointer()))
        return self.annotate(loaded, "invariant.load")

    def assume_small(self, view: View, directory: Any) -> None:
        """Tell LLVM that every table has the one small stride."""
        for table in view.schema.tables.keys() - view.schema.singles:
            stride = self.slot(directory, view.schema.slots[table] + 2)
            self.builder.assume(self.builder.icmp_signed("==", stride, WORD(SMALL_STRIDE)))

    def check(self, index: Any, size: Any, always: bool = False) -> None:
        """Raise `IndexError` for an index out of bounds, if Numba checks bounds or `always`."""
        if always or numba.config.BOUNDSCHECK:  # type: ignore[attr-defined]
            with cgutils.if_unlikely(self.builder, self.builder.icmp_unsigned(">=", index, size)):
                message = ("index is out of bounds",)
                self.context.call_conv.return_user_exc(self.builder, IndexError, message)

    def check_part(self, start: Any, length: Any, size: Any) -> None:
        """Likewise for a part of a vector."""
        for place in (start, self.builder.add(start, length)):
            self.check(place, self.builder.add(size, WORD(1)))

    def read(self, view: View, row: Any, number: views.Column | views.Constant) -> Any:
        """Return a number that is in a column or is constant."""
        is_known = isinstance(number, views.Constant)
        return WORD(number.value) if is_known else self.load(view, row, number)  # type: ignore[union-attr, arg-type]

    def cell(self, view: View, row: Any, column: views.Column, index: Any = None) -> Any:
        """Return where a row's value of a column is."""
        if index is None:
            index = WORD(0) if column.is_shared else row.index
        self.check(index, self.slot(row.directory, view.schema.slots[column.table] + 1))
        kind = numba_type(column.kind)
        data = self.field(view, row.directory, column.table, WORD(column.number), kind)
        return self.builder.gep(data, [index], inbounds=True)

    def field(self, view: View, directory: Any, table: str, number: Any, kind: Any) -> Any:
        """Return where a table's field starts."""
        slot, pointer = view.schema.slots[table], self.context.get_value_type(kind).as_pointer()
        stride = WORD(1) if table in view.schema.singles else self.slot(directory, slot + 2)
        start = self.builder.mul(number, stride, flags=["nsw"])
        return self.builder.gep(self.slot(directory, slot, pointer), [start], inbounds=True)

    def load(self, view: View, row: Any, column: views.Column, index: Any = None) -> Any:
        """Return a row's value of a column."""
        loaded = self.builder.load(self.cell(view, row, column, index))
        if column.limit:
            self.annotate(loaded, "range", WORD(0), WORD(column.limit))
        return self.tagged(loaded, f"{column.table} {column.number}")

    def store(self, view: View, row: Any, column: views.Column, value: Any) -> None:
        """Set a row's value of a column, unless the row is masked."""
        builder, old = self.builder, self.load(view, row, column)
        if column.kind == "f8":
            value = builder.select(builder.icmp_signed("!=", row.mask, WORD(0)), old, value)
        else:
            value = builder.xor(value, builder.and_(builder.xor(value, old), row.mask))
        stored = self.builder.store(value, self.cell(view, row, column))
        self.tagged(stored, f"{column.table} {column.number}")

    def vector(self, view: View, row: Any, name: str) -> tuple[Any, Any]:
        """Return a vector's data and length."""
        slot, kind = view.schema.slots[name], numba_type(view.schema.vectors[name])
        pointer = self.context.get_value_type(kind).as_pointer()
        return self.slot(row.directory, slot, pointer), self.slot(row.directory, slot + 1)

    def array(self, kind: Any, data: Any, shape: list[Any]) -> Any:
        """Return a NumPy array over some data, which it does not own."""
        strides = [WORD(self.context.get_abi_sizeof(self.context.get_data_type(kind.dtype)))]
        for size in reversed(shape[1:]):
            strides.insert(0, self.builder.mul(strides[0], size))
        array = arrayobj.make_array(kind)(self.context, self.builder)
        arrayobj.populate_array(array, data, shape, strides, strides[-1], None)
        return array._getvalue()

    def neighbor(self, kind: NeighborsType, value: Any, place: Any) -> Any:
        """Return one of some neighbors."""
        parts = self.parts(kind, value)
        # As an atomic load it keeps LLVM from vectorizing with gathers, which are slower.
        address = self.builder.gep(parts.data, [place], inbounds=True)
        member = self.builder.load_atomic(address, "unordered", 4)
        index = self.builder.zext(self.tagged(member, "members"), WORD)
        return self.make(RowType(kind.view), directory=parts.directory, index=index)

    def call(self, code: views.Code, signature: Any, arguments: Any) -> Any:
        """Call a method."""
        function = self.context.get_function(types.Dispatcher(code.dispatcher), signature)
        self.context.add_linking_libs(getattr(function, "libs", ()))
        return function(self.builder, arguments)


def field_after(column: views.Column, step: int) -> views.Column:
    """Return the column so many fields further on."""
    return replace(column, number=column.number + step)


def _struct(kind: type, members: Callable[[Any], dict[str, Any]]) -> None:
    class Model(models.StructModel):
        def __init__(self, manager: Any, of: Any) -> None:
            super().__init__(manager, of, list(members(of).items()))

        def from_argument(self, builder: Any, parts: Any) -> Any:
            if isinstance(self.fe_type, OfView):
                # Lets LLVM read the directory ahead of any branch, and so once for a whole loop.
                parts[0].attributes.dereferenceable = 8 * self.fe_type.view.schema.size
                parts[0].attributes.align = 8
                if "is_small" in self.fe_type.view.members:
                    Emitter(None, builder).assume_small(self.fe_type.view, parts[0])
            return super().from_argument(builder, parts)

    register_model(kind)(Model)


_DIRECTORY, _MEMBERS = types.CPointer(types.int64), types.CPointer(types.uint32)
for _kind in (RowType, SquareType, RowsType):
    _struct(_kind, lambda _: {"directory": _DIRECTORY, "index": types.int64, "mask": types.int64})
_struct(NeighborsType, lambda _: {"directory": _DIRECTORY, "data": _MEMBERS, "size": types.int64})
_struct(VectorType, lambda of: {"data": types.CPointer(of.dtype), "size": types.int64})
_struct(SpanType, lambda _: {"place": types.EphemeralPointer(types.int64), "stop": types.int64})
_struct(
    NeighborIterator,
    lambda of: {"neighbors": of.neighbors, "place": types.EphemeralPointer(types.int64)},
)
