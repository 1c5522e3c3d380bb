"""Teaches Numba the rows of `views.py`. This is where we lean on its internals.

A row is the directory's address and a number. Each load and store tells LLVM which field it
touches, so that loops over rows are vectorized with no checks for overlap.
"""

import ctypes
import functools
import operator
from collections.abc import Callable, Iterator
from dataclasses import replace
from types import ModuleType
from typing import Any, TypeVar

import numba
import numpy as np
from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.core.typing import templates
from numba.extending import NativeValue, lower_builtin, models, register_model, unbox
from numba.np import arrayobj

from mesa_learners.jit import views
from mesa_learners.jit.storage import SLACK, SMALL_STRIDE
from mesa_learners.jit.views import View

Number = TypeVar("Number")
_WORD = ir.IntType(64)
_GENERATOR_FIELDS = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")


class _OfView(types.Type):
    """Holds only a view's key, so that it can be pickled with cached code."""

    def __init__(self, view: View, detail: str = "") -> None:
        self.view_key = view.key
        super().__init__(f"{view.key}{detail}")

    @property
    def view(self) -> View:
        return View.by_key[self.view_key]


class RowType(_OfView):
    """One row."""


class RowsType(_OfView):
    """A table."""

    def __init__(self, view: View) -> None:
        super().__init__(view, " table")


class SquareType(_OfView):
    """A row's attribute that is a `views.Square`."""

    def __init__(self, view: View, attribute: str) -> None:
        self.attribute = attribute
        super().__init__(view, f".{attribute}")


class NeighborsType(_OfView, types.IterableType):
    """A sequence of rows. A `count` above 0 is its length."""

    def __init__(self, view: View, count: int) -> None:
        self.count = count
        super().__init__(view, f" sequence of {count or 'any length'}")

    @property
    def iterator_type(self) -> Any:
        """The type of an iterator over the rows."""
        return _NeighborIterator(self)


class _NeighborIterator(types.SimpleIteratorType):
    def __init__(self, neighbors: NeighborsType) -> None:
        self.neighbors = neighbors
        super().__init__(f"iterator over {neighbors}", RowType(neighbors.view))


class _Span(types.SimpleIteratorType):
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


def _struct(kind: type, members: Callable[[Any], dict[str, Any]]) -> None:
    class Model(models.StructModel):
        def __init__(self, manager: Any, of: Any) -> None:
            super().__init__(manager, of, list(members(of).items()))

        def from_argument(self, builder: Any, parts: Any) -> Any:
            if isinstance(self.fe_type, _OfView):
                # Lets LLVM read the directory ahead of any branch, and so once for a whole loop.
                parts[0].attributes.dereferenceable = 8 * self.fe_type.view.schema.size
                parts[0].attributes.align = 8
                if "is_small" in self.fe_type.view.members:
                    _Emitter(None, builder).assume_small(self.fe_type.view, parts[0])
            return super().from_argument(builder, parts)

    register_model(kind)(Model)


_DIRECTORY, _MEMBERS = types.CPointer(types.int64), types.CPointer(types.uint32)
for _kind in (RowType, SquareType, RowsType):
    _struct(_kind, lambda _: {"directory": _DIRECTORY, "index": types.int64, "mask": types.int64})
_struct(NeighborsType, lambda _: {"directory": _DIRECTORY, "data": _MEMBERS, "size": types.int64})
_struct(VectorType, lambda of: {"data": types.CPointer(of.dtype), "size": types.int64})
_struct(_Span, lambda _: {"place": types.EphemeralPointer(types.int64), "stop": types.int64})
_struct(
    _NeighborIterator,
    lambda of: {"neighbors": of.neighbors, "place": types.EphemeralPointer(types.int64)},
)


def _numba_type(kind: str) -> Any:
    return numba.from_dtype(np.dtype(kind))


class _Emitter:
    """Writes the instructions that all lowerings share."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def parts(self, kind: Any, value: Any) -> Any:
        return self.context.make_helper(self.builder, kind, value)

    def make(self, kind: Any, **parts: Any) -> Any:
        struct = self.context.make_helper(self.builder, kind)
        for name, value in parts.items():
            setattr(struct, name, value)
        return struct._getvalue()

    def integer(self, value: Any, kind: Any) -> Any:
        return self.context.cast(self.builder, value, kind, types.int64)

    def size(self, kind: Any, value: Any) -> Any:
        known = kind.count if isinstance(kind, NeighborsType) else kind.length
        return _WORD(known) if known else self.parts(kind, value).size

    def annotate(self, instruction: Any, name: str, *values: Any) -> Any:
        instruction.set_metadata(name, self.builder.module.add_metadata(list(values)))
        return instruction

    def tagged(self, instruction: Any, tag: str) -> Any:
        if not tag:
            return instruction
        add = self.builder.module.add_metadata
        kind = add([tag, add(["mesa_learners"]), _WORD(0)])
        return self.annotate(instruction, "tbaa", kind, kind, _WORD(0))

    def slot(self, directory: Any, slot: Any, kind: Any = _WORD) -> Any:
        """Load from the directory, in a way that LLVM may move out of any loop or branch."""
        builder = self.builder
        step = _WORD(slot) if isinstance(slot, int) else slot
        place = builder.gep(directory, [step], inbounds=True)
        loaded = builder.load(builder.bitcast(place, kind.as_pointer()))
        return self.annotate(loaded, "invariant.load")

    def assume_small(self, view: View, directory: Any) -> None:
        for table in view.schema.tables.keys() - view.schema.singles:
            stride = self.slot(directory, view.schema.slots[table] + 2)
            self.builder.assume(self.builder.icmp_signed("==", stride, _WORD(SMALL_STRIDE)))

    def check(self, index: Any, size: Any, always: bool = False) -> None:
        if always or numba.config.BOUNDSCHECK:  # type: ignore[attr-defined]
            with cgutils.if_unlikely(self.builder, self.builder.icmp_unsigned(">=", index, size)):
                message = ("index is out of bounds",)
                self.context.call_conv.return_user_exc(self.builder, IndexError, message)

    def check_part(self, start: Any, length: Any, size: Any) -> None:
        for place in (start, self.builder.add(start, length)):
            self.check(place, self.builder.add(size, _WORD(1)))

    def read(self, view: View, row: Any, number: views.Column | views.Constant) -> Any:
        is_known = isinstance(number, views.Constant)
        return _WORD(number.value) if is_known else self.load(view, row, number)  # type: ignore[union-attr, arg-type]

    def cell(self, view: View, row: Any, column: views.Column, index: Any = None) -> Any:
        if index is None:
            index = _WORD(0) if column.is_shared else row.index
        self.check(index, self.slot(row.directory, view.schema.slots[column.table] + 1))
        kind = _numba_type(column.kind)
        data = self.field(view, row.directory, column.table, _WORD(column.number), kind)
        return self.builder.gep(data, [index], inbounds=True)

    def field(self, view: View, directory: Any, table: str, number: Any, kind: Any) -> Any:
        slot, pointer = view.schema.slots[table], self.context.get_value_type(kind).as_pointer()
        stride = _WORD(1) if table in view.schema.singles else self.slot(directory, slot + 2)
        start = self.builder.mul(number, stride, flags=["nsw"])
        return self.builder.gep(self.slot(directory, slot, pointer), [start], inbounds=True)

    def load(self, view: View, row: Any, column: views.Column, index: Any = None) -> Any:
        loaded = self.builder.load(self.cell(view, row, column, index))
        if column.limit:
            self.annotate(loaded, "range", _WORD(0), _WORD(column.limit))
        return self.tagged(loaded, f"{column.table} {column.number}")

    def store(self, view: View, row: Any, column: views.Column, value: Any) -> None:
        builder, old = self.builder, self.load(view, row, column)
        if column.kind == "f8":
            value = builder.select(builder.icmp_signed("!=", row.mask, _WORD(0)), old, value)
        else:
            value = builder.xor(value, builder.and_(builder.xor(value, old), row.mask))
        stored = self.builder.store(value, self.cell(view, row, column))
        self.tagged(stored, f"{column.table} {column.number}")

    def vector(self, view: View, row: Any, name: str) -> tuple[Any, Any]:
        slot, kind = view.schema.slots[name], _numba_type(view.schema.vectors[name])
        pointer = self.context.get_value_type(kind).as_pointer()
        return self.slot(row.directory, slot, pointer), self.slot(row.directory, slot + 1)

    def array(self, kind: Any, data: Any, shape: list[Any]) -> Any:
        strides = [_WORD(self.context.get_abi_sizeof(self.context.get_data_type(kind.dtype)))]
        for size in reversed(shape[1:]):
            strides.insert(0, self.builder.mul(strides[0], size))
        array = arrayobj.make_array(kind)(self.context, self.builder)
        arrayobj.populate_array(array, data, shape, strides, strides[-1], None)
        return array._getvalue()

    def neighbor(self, kind: NeighborsType, value: Any, place: Any) -> Any:
        parts = self.parts(kind, value)
        # As an atomic load it keeps LLVM from vectorizing with gathers, which are slower.
        address = self.builder.gep(parts.data, [place], inbounds=True)
        member = self.builder.load_atomic(address, "unordered", 4)
        index = self.builder.zext(self.tagged(member, "members"), _WORD)
        return self.make(RowType(kind.view), directory=parts.directory, index=index)

    def call(self, code: views.Code, signature: Any, arguments: Any) -> Any:
        function = self.context.get_function(types.Dispatcher(code.dispatcher), signature)
        self.context.add_linking_libs(getattr(function, "libs", ()))
        return function(self.builder, arguments)


def type_of(row: RowType, name: str, typing: Any = None) -> Any:
    """Return the type of a row's attribute, or `None` if it has none of that name."""
    match member := row.view.members.get(name):
        case views.Column():
            return _numba_type(member.kind)
        case views.Constant(value=ModuleType() as module):
            return types.Module(module)
        case views.Constant(value=str()):
            return types.literal(member.value)
        case views.Constant():
            return numba.typeof(member.value)
        case views.Vector():
            return VectorType(
                _numba_type(row.view.schema.vectors[member.name]),
                member.name,
                member.width,
                step=member.step,
            )
        case views.Matrix():
            return types.Array(types.float64, 2, "C")
        case views.Square():
            return SquareType(row.view, name)
        case views.Share():
            return types.Array(
                _numba_type(row.view.schema.vectors[member.vector]), 1, "C", readonly=True
            )
        case views.RowNumber():
            return types.int64
        case views.Rows():
            return RowsType(member.view)
        case views.Link():
            return RowType(member.view)
        case views.Neighbors():
            return NeighborsType(member.view, getattr(member.count, "value", 0))
        case views.Array():
            return types.Array(_numba_type(member.dtype), member.ndim, "C", readonly=True)
        case views.Generator():
            return numba.typeof(np.random.default_rng(0))
        case views.Computed():
            return _signature(typing, member.code, (row,), {}).return_type
        case views.Method():
            return types.BoundFunction(_method_template(row, name), row)
    return None


def _signature(typing: Any, code: views.Code, arguments: Any, options: Any) -> Any:
    arguments = tuple(map(types.unliteral, arguments))
    return types.Dispatcher(code.dispatcher).get_call_type(typing, arguments, options)


@functools.cache
def _method_template(row: RowType, name: str) -> Any:
    code = row.view.members[name].code

    class Template(templates.AbstractTemplate):
        key = (RowType, row.view_key, name)

        def generic(self, arguments: Any, options: Any) -> Any:
            return _signature(self.context, code, (row, *arguments), options).as_method()

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _Emitter(context, builder).call(code, signature, arguments)

    # Straight into the context, which takes up no new lowerings in the middle of a compilation.
    target = code.dispatcher.targetctx
    target.insert_func_defn([(lower, Template.key, (row, types.VarArg(types.Any)))])
    return Template


@templates.infer_getattr
class _Attributes(templates.AttributeTemplate):
    key = RowType

    def generic_resolve(self, row: RowType, name: str) -> Any:
        return type_of(row, name, self.context)


@imputils.lower_getattr_generic(RowType)
def _get(context: Any, builder: Any, kind: RowType, value: Any, name: str) -> Any:
    emit, view = _Emitter(context, builder), kind.view
    row, result = emit.parts(kind, value), type_of(kind, name, context.typing_context)
    match member := view.members[name]:
        case views.Column():
            return emit.load(view, row, member)
        case views.Constant(value=ModuleType() | None | str()):
            return context.get_dummy_value()
        case views.Constant():
            return context.get_constant_generic(builder, result, member.value)
        case views.Vector():
            data, size = emit.vector(view, row, member.name)
            return emit.make(result, data=data, size=size)
        case views.Matrix():
            data, size = emit.vector(view, row, member.vector)
            height, width = (emit.read(view, row, n) for n in (member.n_rows, member.n_columns))
            skipped = builder.mul(height, _WORD(member.number))
            start = builder.mul(builder.add(emit.load(view, row, member.first), skipped), width)
            emit.check_part(start, builder.mul(height, width), size)
            return emit.array(result, builder.gep(data, [start], inbounds=True), [height, width])
        case views.Share():
            data, size = emit.vector(view, row, member.vector)
            start = builder.mul(row.index, length := emit.read(view, row, member.length))
            emit.check_part(start, length, size)
            return emit.array(result, builder.gep(data, [start], inbounds=True), [length])
        case views.RowNumber():
            return row.index
        case views.Rows() | views.Square() | views.Link(by=None):
            return emit.make(result, directory=row.directory, index=row.index, mask=row.mask)
        case views.Link(by=views.Column() as by):
            return emit.make(result, directory=row.directory, index=emit.load(view, row, by))
        case views.Neighbors():
            data, size = emit.vector(view, row, member.members)
            first, count = (emit.read(view, row, n) for n in (member.first, member.count))
            emit.check_part(first, count, size)
            data = builder.gep(data, [first], inbounds=True)
            return emit.make(result, directory=row.directory, data=data, size=count)
        case views.Array():
            address, *shape = (
                emit.load(view, row, _after(member.address, step))
                for step in range(member.ndim + 1)
            )
            data = builder.inttoptr(address, context.get_data_type(result.dtype).as_pointer())
            return emit.array(result, data, shape)
        case views.Generator():
            index = member.by and emit.load(view, row, member.by)
            fields = {
                field: emit.load(view, row, _after(member.state, step), index)
                for step, field in enumerate(_GENERATOR_FIELDS)
            }
            bits = emit.make(types.NumPyRandomBitGeneratorType("bit_generator"), **fields)
            return emit.make(result, bit_generator=bits)
    return emit.call(member.code, result(kind), [value])


def _after(column: views.Column, step: int) -> views.Column:
    return replace(column, number=column.number + step)


def generator_fields(generator: np.random.Generator) -> list[int]:
    """Return the addresses by which compiled code draws from a NumPy generator."""
    bits = generator.bit_generator.ctypes
    functions = (bits.next_uint64, bits.next_uint32, bits.next_double)
    return [bits.state_address, *(ctypes.cast(f, ctypes.c_void_p).value or 0 for f in functions)]


@imputils.lower_setattr_generic(RowType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    emit, (kind, given) = _Emitter(context, builder), signature.args
    column = kind.view.members[name]
    if not (isinstance(column, views.Column) and column.is_writable):
        raise numba.core.errors.TypingError(f"A compiled method can read {name}, but not set it.")
    value = context.cast(builder, arguments[1], given, _numba_type(column.kind))
    emit.store(kind.view, emit.parts(kind, arguments[0]), column, value)


@unbox(RowType)
@unbox(RowsType)
def _from_address(kind: Any, address: Any, converter: Any) -> Any:
    emit = _Emitter(converter.context, converter.builder)
    number = converter.pyapi.long_as_longlong(address)
    directory = converter.builder.inttoptr(number, _WORD.as_pointer())
    return NativeValue(emit.make(kind, directory=directory, index=_WORD(0)))


def _builtin(function: Any, *kinds: Any, result: Callable[..., Any]) -> Callable[[Any], Any]:
    """Return a decorator that lowers `function` for arguments of these classes of type."""

    class Template(templates.AbstractTemplate):
        key = function

        def generic(self, arguments: Any, options: Any) -> Any:
            if len(arguments) == len(kinds) and all(map(isinstance, arguments, kinds)):
                return result(*arguments)(*map(types.unliteral, arguments))
            return None

    def register(lower: Any) -> Any:
        def implementation(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            emit = _Emitter(context, builder)
            values = [
                emit.integer(value, given) if kind is types.Integer else value
                for value, given, kind in zip(arguments, signature.args, kinds, strict=True)
            ]
            return lower(emit, signature, *values) or context.get_dummy_value()

        templates.infer_global(function)(Template)
        lower_builtin(function, *kinds)(implementation)
        return lower

    return register


_INDEX = types.Integer


@_builtin(operator.getitem, RowsType, _INDEX, result=lambda rows, _: RowType(rows.view))
def _row(emit: _Emitter, signature: Any, rows: Any, index: Any) -> Any:
    directory = emit.parts(signature.args[0], rows).directory
    return emit.make(signature.return_type, directory=directory, index=index)


def masked(row: views.Row, is_masked: bool) -> views.Row:
    """Return a row whose fields keep their values, whatever is written to them, if `is_masked`.

    LLVM forgets which fields are distinct inside an `if`, and then will not vectorize a loop.
    """
    raise NotImplementedError("Only compiled code can mask a row.")


@_builtin(masked, RowType, types.Boolean, result=lambda row, _: row)
def _masked(emit: _Emitter, signature: Any, row: Any, is_masked: Any) -> Any:
    parts = emit.parts(signature.args[0], row)
    # A zero that LLVM cannot see through, or it would make branches of the masked stores again.
    zero = emit.slot(parts.directory, 0)
    parts.mask = emit.builder.xor(emit.builder.sext(is_masked, _WORD), zero)
    return parts._getvalue()


def select(condition: Any, if_so: Number, otherwise: Number) -> Number:
    """Return one of two numbers of one type. Unlike `if`, it never becomes a branch."""
    return if_so if condition else otherwise


@_builtin(
    select,
    types.Boolean,
    types.Number,
    types.Number,
    result=lambda _, kind, __: types.unliteral(kind),
)
def _select(emit: _Emitter, signature: Any, condition: Any, *values: Any) -> Any:
    pairs = zip(values, signature.args[1:], strict=True)
    both = [emit.context.cast(emit.builder, *pair, signature.return_type) for pair in pairs]
    return emit.builder.select(condition, *both)


def prefetch(vector: Any, index: int) -> None:
    """Start to bring an item of a vector into the cache. Any index is safe."""


@_builtin(prefetch, VectorType, _INDEX, result=lambda *_: types.none)
def _prefetch(emit: _Emitter, signature: Any, vector: Any, index: Any) -> None:
    builder, number = emit.builder, ir.IntType(32)
    item = builder.gep(emit.parts(signature.args[0], vector).data, [index])
    kind = ir.FunctionType(ir.VoidType(), (cgutils.voidptr_t, number, number, number))
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, (builder.bitcast(item, cgutils.voidptr_t), *map(number, (0, 3, 1))))


def _item(emit: _Emitter, kind: VectorType, vector: Any, index: Any) -> Any:
    emit.check(index, emit.size(kind, vector))
    place = emit.builder.mul(index, _WORD(kind.step), flags=["nsw"])
    return emit.builder.gep(emit.parts(kind, vector).data, [place], inbounds=True)


@_builtin(operator.getitem, VectorType, _INDEX, result=lambda vector, _: vector.dtype)
def _get_item(emit: _Emitter, signature: Any, vector: Any, index: Any) -> Any:
    kind = signature.args[0]
    return emit.tagged(emit.builder.load(_item(emit, kind, vector, index)), kind.tag)


@_builtin(operator.setitem, VectorType, _INDEX, types.Number, result=lambda *_: types.none)
def _set_item(emit: _Emitter, signature: Any, vector: Any, index: Any, value: Any) -> None:
    kind, _, given = signature.args
    value = emit.context.cast(emit.builder, value, given, kind.dtype)
    emit.tagged(emit.builder.store(value, _item(emit, kind, vector, index)), kind.tag)


def _square(emit: _Emitter, signature: Any, square: Any, place: Any) -> Any:
    """Return a square's row, the column of each item, and which row and column `place` names."""
    kind, indices = signature.args[:2]
    member = kind.view.members[kind.attribute]
    sides = range(member.side)
    columns = [[_after(member.first, member.side * i + j) for j in sides] for i in sides]
    numbers = map(emit.integer, cgutils.unpack_tuple(emit.builder, place), indices)
    is_named = [[emit.builder.icmp_signed("==", n, _WORD(i)) for i in sides] for n in numbers]
    return emit.parts(kind, square), columns, is_named


@_builtin(operator.getitem, SquareType, types.BaseTuple, result=lambda *_: types.float64)
def _get_cell(emit: _Emitter, signature: Any, square: Any, place: Any) -> Any:
    row, columns, (in_row, in_column) = _square(emit, signature, square, place)

    def pick(conditions: list[Any], values: list[Any]) -> Any:
        pairs = zip(conditions[1:], values[1:], strict=True)
        return functools.reduce(
            lambda last, pair: emit.builder.select(*pair, last), pairs, values[0]
        )

    loaded = [[emit.load(signature.args[0].view, row, each) for each in line] for line in columns]
    return pick(in_column, [pick(in_row, list(values)) for values in zip(*loaded, strict=True)])


@_builtin(operator.setitem, SquareType, types.BaseTuple, types.Float, result=lambda *_: types.none)
def _set_cell(emit: _Emitter, signature: Any, square: Any, place: Any, value: Any) -> None:
    row, columns, (in_row, in_column) = _square(emit, signature, square, place)
    view, builder = signature.args[0].view, emit.builder
    for line, is_row in zip(columns, in_row, strict=True):
        for column, is_column in zip(line, in_column, strict=True):
            old = emit.load(view, row, column)
            emit.store(
                view, row, column, builder.select(builder.and_(is_row, is_column), value, old)
            )


def _length(emit: _Emitter, signature: Any, sequence: Any) -> Any:
    return emit.size(signature.args[0], sequence)


_builtin(len, VectorType, result=lambda _: types.int64)(_length)
_builtin(len, NeighborsType, result=lambda _: types.int64)(_length)


@_builtin(bool, NeighborsType, result=lambda _: types.boolean)
def _has_any(emit: _Emitter, signature: Any, neighbors: Any) -> Any:
    return emit.builder.icmp_signed(">", _length(emit, signature, neighbors), _WORD(0))


@_builtin(operator.getitem, NeighborsType, _INDEX, result=lambda rows, _: RowType(rows.view))
def _neighbor(emit: _Emitter, signature: Any, neighbors: Any, place: Any) -> Any:
    builder, size = emit.builder, _length(emit, signature, neighbors)
    is_negative = builder.icmp_signed("<", place, _WORD(0))
    place = builder.select(is_negative, builder.add(place, size), place)
    emit.check(place, size, always=True)
    return emit.neighbor(signature.args[0], neighbors, place)


@lower_builtin("getiter", NeighborsType)
def _iterate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    place = cgutils.alloca_once_value(builder, _WORD(0))
    emit = _Emitter(context, builder)
    return emit.make(signature.return_type, neighbors=arguments[0], place=place)


@lower_builtin("iternext", _NeighborIterator)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    emit, kind = _Emitter(context, builder), signature.args[0]
    iterator = emit.parts(kind, arguments[0])
    place = builder.load(iterator.place)
    is_valid = builder.icmp_signed("<", place, emit.size(kind.neighbors, iterator.neighbors))
    result.set_valid(is_valid)
    with builder.if_then(is_valid):
        result.yield_(emit.neighbor(kind.neighbors, iterator.neighbors, place))
        builder.store(cgutils.increment_index(builder, place), iterator.place)


@_builtin(views.span, _INDEX, _INDEX, result=lambda *_: _Span())
def _span(emit: _Emitter, signature: Any, start: Any, stop: Any) -> Any:
    place = cgutils.alloca_once_value(emit.builder, start)
    return emit.make(signature.return_type, place=place, stop=stop)


def wide_span(start: int, stop: int) -> Iterator[int]:
    """Count on to a whole number of vectors, in a loop that is to take `SLACK` rows at a time.

    A tail of single rows would take longer than the spare lanes, which the loop must leave alone.
    """
    return views.span(start, stop)


@_builtin(wide_span, _INDEX, _INDEX, result=lambda *_: _Span(is_wide=True))
def _wide_span(emit: _Emitter, signature: Any, start: Any, stop: Any) -> Any:
    builder = emit.builder
    if not numba.config.BOUNDSCHECK:  # type: ignore[attr-defined]
        count = builder.add(builder.sub(stop, start), _WORD(SLACK - 1), flags=["nsw"])
        stop = builder.add(start, builder.and_(count, _WORD(-SLACK)), flags=["nsw"])
    return _span(emit, signature, start, stop)


@lower_builtin("iternext", _Span)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _count_on(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    span = _Emitter(context, builder).parts(signature.args[0], arguments[0])
    place = builder.load(span.place)
    builder.block.vector_width = SLACK * signature.args[0].is_wide
    result.set_valid(builder.icmp_signed("<", place, span.stop))
    result.yield_(place)
    builder.store(cgutils.increment_index(builder, place), span.place)


def _window_of(vector: VectorType, *_: Any) -> VectorType:
    return VectorType(vector.dtype, vector.tag, length=vector.width, step=vector.step)


@_builtin(views.window, VectorType, _INDEX, _INDEX, result=_window_of)
def _window(emit: _Emitter, signature: Any, vector: Any, start: Any, length: Any) -> Any:
    parts = emit.parts(signature.args[0], vector)
    last = emit.builder.mul(emit.builder.sub(length, _WORD(1)), _WORD(signature.args[0].step))
    emit.check_part(start, emit.builder.add(last, _WORD(1)), parts.size)
    data = emit.builder.gep(parts.data, [start], inbounds=True)
    return emit.make(signature.return_type, data=data, size=length)


def _field(emit: _Emitter, signature: Any, rows: Any, number: Any) -> Any:
    view, kind = signature.args[0].view, signature.return_type
    directory = emit.parts(signature.args[0], rows).directory
    data = emit.field(view, directory, view.table, number, kind.dtype)
    return emit.make(kind, data=data, size=emit.slot(directory, view.schema.slots[view.table] + 1))


_builtin(views.bits_of, RowsType, _INDEX, result=lambda *_: VectorType(types.int64, ""))(_field)
_builtin(views.floats_of, RowsType, _INDEX, result=lambda *_: VectorType(types.float64, ""))(_field)


@_builtin(views.call, _INDEX, RowType, _INDEX, _INDEX, result=lambda *_: types.none)
def _call(emit: _Emitter, signature: Any, address: Any, *arguments: Any) -> None:
    # Numba's own calling convention, which carries a phase's exceptions to the user.
    builder, convention = emit.builder, emit.context.call_conv
    kinds = (signature.args[1], types.int64, types.int64)
    pointer = convention.get_function_type(types.none, kinds).as_pointer()
    function = builder.inttoptr(address, pointer)
    status, _ = convention.call_function(builder, function, types.none, kinds, arguments)
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
