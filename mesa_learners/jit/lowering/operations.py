"""Indexing, iterating and the other functions that compiled code has for a storage."""

import itertools
import operator
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

import numba
from llvmlite import ir
from numba.core import cgutils, imputils, types
from numba.core.typing import templates
from numba.extending import lower_builtin

from mesa_learners.jit import views
from mesa_learners.jit.lowering.emitter import WORD, Emitter, field_after
from mesa_learners.jit.lowering.kinds import (
    NeighborIterator,
    NeighborsType,
    RowsType,
    RowType,
    SpanType,
    SquareType,
    VectorType,
)
from mesa_learners.jit.storage import SLACK

Number = TypeVar("Number")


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
            emit = Emitter(context, builder)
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
def _row(emit: Emitter, signature: Any, rows: Any, index: Any) -> Any:
    directory = emit.parts(signature.args[0], rows).directory
    return emit.make(signature.return_type, directory=directory, index=index)


def masked(row: views.Row, is_masked: bool) -> views.Row:
    """Return a row whose fields keep their values, whatever is written to them, if `is_masked`.

    LLVM forgets which fields are distinct inside an `if`, and then will not vectorize a loop.
    """
    raise NotImplementedError("Only compiled code can mask a row.")


@_builtin(masked, RowType, types.Boolean, result=lambda row, _: row)
def _masked(emit: Emitter, signature: Any, row: Any, is_masked: Any) -> Any:
    parts = emit.parts(signature.args[0], row)
    # A zero that LLVM cannot see through, or it would make branches of the masked stores again.
    zero = emit.slot(parts.directory, 0)
    parts.mask = emit.builder.xor(emit.builder.sext(is_masked, WORD), zero)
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
def _select(emit: Emitter, signature: Any, condition: Any, *values: Any) -> Any:
    pairs = zip(values, signature.args[1:], strict=True)
    both = [emit.context.cast(emit.builder, *pair, signature.return_type) for pair in pairs]
    return emit.builder.select(condition, *both)


def prefetch(vector: Any, index: int) -> None:
    """Start to bring an item of a vector into the cache. Any index is safe."""


@_builtin(prefetch, VectorType, _INDEX, result=lambda *_: types.none)
def _prefetch(emit: Emitter, signature: Any, vector: Any, index: Any) -> None:
    builder, number = emit.builder, ir.IntType(32)
    item = builder.gep(emit.parts(signature.args[0], vector).data, [index])
    kind = ir.FunctionType(ir.VoidType(), (cgutils.voidptr_t, number, number, number))
    function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
    builder.call(function, (builder.bitcast(item, cgutils.voidptr_t), *map(number, (0, 3, 1))))


def _item(emit: Emitter, kind: VectorType, vector: Any, index: Any) -> Any:
    emit.check(index, emit.size(kind, vector))
    place = emit.builder.mul(index, WORD(kind.step), flags=["nsw"])
    return emit.builder.gep(emit.parts(kind, vector).data, [place], inbounds=True)


@_builtin(operator.getitem, VectorType, _INDEX, result=lambda vector, _: vector.dtype)
def _get_item(emit: Emitter, signature: Any, vector: Any, index: Any) -> Any:
    kind = signature.args[0]
    return emit.tagged(emit.builder.load(_item(emit, kind, vector, index)), kind.tag)


@_builtin(operator.setitem, VectorType, _INDEX, types.Number, result=lambda *_: types.none)
def _set_item(emit: Emitter, signature: Any, vector: Any, index: Any, value: Any) -> None:
    kind, _, given = signature.args
    value = emit.context.cast(emit.builder, value, given, kind.dtype)
    emit.tagged(emit.builder.store(value, _item(emit, kind, vector, index)), kind.tag)


def _cell_of(emit: Emitter, signature: Any, square: Any, place: Any) -> Any:
    """Return where an item of a square is. An index out of range gives the last item."""
    kind, builder = signature.args[0], emit.builder
    member, row = kind.view.members[kind.attribute], emit.parts(kind, square)
    i, j = map(emit.integer, cgutils.unpack_tuple(builder, place), signature.args[1])
    item, last = builder.add(builder.mul(i, WORD(member.side)), j), WORD(member.side**2 - 1)
    item = builder.select(builder.icmp_unsigned("<", item, last), item, last)
    number = builder.add(item, WORD(member.first.number))
    data = emit.field(kind.view, row.directory, member.first.table, number, types.float64)
    return builder.gep(data, [row.index], inbounds=True)


@_builtin(operator.getitem, SquareType, types.BaseTuple, result=lambda *_: types.float64)
def _get_cell(emit: Emitter, signature: Any, square: Any, place: Any) -> Any:
    kind, builder = signature.args[0], emit.builder
    member, row = kind.view.members[kind.attribute], emit.parts(kind, square)
    if not member.is_vectorized:
        return builder.load(_cell_of(emit, signature, square, place))

    def pick(index: Any, values: list[Any]) -> Any:
        picked = values[0]
        for number, value in enumerate(values[1:], 1):
            picked = builder.select(builder.icmp_signed("==", index, WORD(number)), value, picked)
        return picked

    i, j = map(emit.integer, cgutils.unpack_tuple(builder, place), signature.args[1])
    items = [emit.load(kind.view, row, field_after(member.first, n)) for n in range(member.side**2)]
    return pick(j, [pick(i, items[column :: member.side]) for column in range(member.side)])


@_builtin(operator.setitem, SquareType, types.BaseTuple, types.Float, result=lambda *_: types.none)
def _set_cell(emit: Emitter, signature: Any, square: Any, place: Any, value: Any) -> None:
    value = emit.context.cast(emit.builder, value, signature.args[2], types.float64)
    kind, builder = signature.args[0], emit.builder
    member, row = kind.view.members[kind.attribute], emit.parts(kind, square)
    if not member.is_vectorized:
        builder.store(value, _cell_of(emit, signature, square, place))
        return
    indices = map(emit.integer, cgutils.unpack_tuple(builder, place), signature.args[1])
    sides = range(member.side)
    in_row, in_column = ([builder.icmp_signed("==", i, WORD(n)) for n in sides] for i in indices)
    for item, (is_row, is_column) in enumerate(itertools.product(in_row, in_column)):
        column = field_after(member.first, item)
        old = emit.load(kind.view, row, column)
        emit.store(
            kind.view, row, column, builder.select(builder.and_(is_row, is_column), value, old)
        )


def _length(emit: Emitter, signature: Any, sequence: Any) -> Any:
    return emit.size(signature.args[0], sequence)


_builtin(len, VectorType, result=lambda _: types.int64)(_length)
_builtin(len, NeighborsType, result=lambda _: types.int64)(_length)


@_builtin(bool, NeighborsType, result=lambda _: types.boolean)
def _has_any(emit: Emitter, signature: Any, neighbors: Any) -> Any:
    return emit.builder.icmp_signed(">", _length(emit, signature, neighbors), WORD(0))


@_builtin(operator.getitem, NeighborsType, _INDEX, result=lambda rows, _: RowType(rows.view))
def _neighbor(emit: Emitter, signature: Any, neighbors: Any, place: Any) -> Any:
    builder, size = emit.builder, _length(emit, signature, neighbors)
    is_negative = builder.icmp_signed("<", place, WORD(0))
    place = builder.select(is_negative, builder.add(place, size), place)
    emit.check(place, size, always=True)
    return emit.neighbor(signature.args[0], neighbors, place)


@lower_builtin("getiter", NeighborsType)
def _iterate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    place = cgutils.alloca_once_value(builder, WORD(0))
    emit = Emitter(context, builder)
    return emit.make(signature.return_type, neighbors=arguments[0], place=place)


@lower_builtin("iternext", NeighborIterator)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _next(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    emit, kind = Emitter(context, builder), signature.args[0]
    iterator = emit.parts(kind, arguments[0])
    place = builder.load(iterator.place)
    is_valid = builder.icmp_signed("<", place, emit.size(kind.neighbors, iterator.neighbors))
    result.set_valid(is_valid)
    with builder.if_then(is_valid):
        result.yield_(emit.neighbor(kind.neighbors, iterator.neighbors, place))
        builder.store(cgutils.increment_index(builder, place), iterator.place)


@_builtin(views.span, _INDEX, _INDEX, result=lambda *_: SpanType())
def _span(emit: Emitter, signature: Any, start: Any, stop: Any) -> Any:
    place = cgutils.alloca_once_value(emit.builder, start)
    return emit.make(signature.return_type, place=place, stop=stop)


def wide_span(start: int, stop: int) -> Iterator[int]:
    """Count on to a whole number of vectors, in a loop that is to take `SLACK` rows at a time.

    A tail of single rows would take longer than the spare lanes, which the loop must leave alone.
    """
    return views.span(start, stop)


@_builtin(wide_span, _INDEX, _INDEX, result=lambda *_: SpanType(is_wide=True))
def _wide_span(emit: Emitter, signature: Any, start: Any, stop: Any) -> Any:
    builder = emit.builder
    if not numba.config.BOUNDSCHECK:  # type: ignore[attr-defined]
        count = builder.add(builder.sub(stop, start), WORD(SLACK - 1), flags=["nsw"])
        stop = builder.add(start, builder.and_(count, WORD(-SLACK)), flags=["nsw"])
    return _span(emit, signature, start, stop)


@lower_builtin("iternext", SpanType)
@imputils.iternext_impl(imputils.RefType.UNTRACKED)
def _count_on(context: Any, builder: Any, signature: Any, arguments: Any, result: Any) -> None:
    span = Emitter(context, builder).parts(signature.args[0], arguments[0])
    place = builder.load(span.place)
    builder.block.vector_width = SLACK * signature.args[0].is_wide
    result.set_valid(builder.icmp_signed("<", place, span.stop))
    result.yield_(place)
    builder.store(cgutils.increment_index(builder, place), span.place)


def _window_of(vector: VectorType, *_: Any) -> VectorType:
    return VectorType(vector.dtype, vector.tag, length=vector.width, step=vector.step)


@_builtin(views.window, VectorType, _INDEX, _INDEX, result=_window_of)
def _window(emit: Emitter, signature: Any, vector: Any, start: Any, length: Any) -> Any:
    parts = emit.parts(signature.args[0], vector)
    last = emit.builder.mul(emit.builder.sub(length, WORD(1)), WORD(signature.args[0].step))
    emit.check_part(start, emit.builder.add(last, WORD(1)), parts.size)
    data = emit.builder.gep(parts.data, [start], inbounds=True)
    return emit.make(signature.return_type, data=data, size=length)


def _field(emit: Emitter, signature: Any, rows: Any, number: Any) -> Any:
    view, kind = signature.args[0].view, signature.return_type
    directory = emit.parts(signature.args[0], rows).directory
    data = emit.field(view, directory, view.table, number, kind.dtype)
    return emit.make(kind, data=data, size=emit.slot(directory, view.schema.slots[view.table] + 1))


_builtin(views.bits_of, RowsType, _INDEX, result=lambda *_: VectorType(types.int64, ""))(_field)
_builtin(views.floats_of, RowsType, _INDEX, result=lambda *_: VectorType(types.float64, ""))(_field)


@_builtin(views.call, _INDEX, RowType, _INDEX, _INDEX, result=lambda *_: types.none)
def _call(emit: Emitter, signature: Any, address: Any, *arguments: Any) -> None:
    # Numba's own calling convention, which carries a phase's exceptions to the user.
    builder, convention = emit.builder, emit.context.call_conv
    kinds = (signature.args[1], types.int64, types.int64)
    pointer = convention.get_function_type(types.none, kinds).as_pointer()
    function = builder.inttoptr(address, pointer)
    status, _ = convention.call_function(builder, function, types.none, kinds, arguments)
    with builder.if_then(status.is_error, likely=False):
        convention.return_status_propagate(builder, status)
