"""Reading and writing a row's attributes, and calling its methods."""

import ctypes
import functools
from types import ModuleType
from typing import Any

import numba
import numpy as np
from numba.core import imputils, types
from numba.core.typing import templates
from numba.extending import NativeValue, unbox

from mesa_learners.jit import views
from mesa_learners.jit.lowering.emitter import WORD, Emitter, field_after
from mesa_learners.jit.lowering.kinds import (
    NeighborsType,
    RowsType,
    RowType,
    SquareType,
    VectorType,
    numba_type,
)

_GENERATOR_FIELDS = ("state", "fnptr_next_uint64", "fnptr_next_uint32", "fnptr_next_double")


def type_of(row: RowType, name: str, typing: Any = None) -> Any:
    """Return the type of a row's attribute, or `None` if it has none of that name."""
    match member := row.view.members.get(name):
        case views.Column():
            return numba_type(member.kind)
        case views.Constant(value=ModuleType() as module):
            return types.Module(module)
        case views.Constant(value=str()):
            return types.literal(member.value)
        case views.Constant():
            return numba.typeof(member.value)
        case views.Vector():
            return VectorType(
                numba_type(row.view.schema.vectors[member.name]),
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
                numba_type(row.view.schema.vectors[member.vector]), 1, "C", readonly=True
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
            return types.Array(numba_type(member.dtype), member.ndim, "C", readonly=True)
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
        return Emitter(context, builder).call(code, signature, arguments)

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
    emit, view = Emitter(context, builder), kind.view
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
            skipped = builder.mul(height, WORD(member.number))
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
                emit.load(view, row, field_after(member.address, step))
                for step in range(member.ndim + 1)
            )
            data = builder.inttoptr(address, context.get_data_type(result.dtype).as_pointer())
            return emit.array(result, data, shape)
        case views.Generator():
            index = member.by and emit.load(view, row, member.by)
            fields = {
                field: emit.load(view, row, field_after(member.state, step), index)
                for step, field in enumerate(_GENERATOR_FIELDS)
            }
            bits = emit.make(types.NumPyRandomBitGeneratorType("bit_generator"), **fields)
            return emit.make(result, bit_generator=bits)
    return emit.call(member.code, result(kind), [value])


def generator_fields(generator: np.random.Generator) -> list[int]:
    """Return the addresses by which compiled code draws from a NumPy generator."""
    bits = generator.bit_generator.ctypes
    functions = (bits.next_uint64, bits.next_uint32, bits.next_double)
    return [bits.state_address, *(ctypes.cast(f, ctypes.c_void_p).value or 0 for f in functions)]


@imputils.lower_setattr_generic(RowType)
def _set(context: Any, builder: Any, signature: Any, arguments: Any, name: str) -> None:
    emit, (kind, given) = Emitter(context, builder), signature.args
    column = kind.view.members[name]
    if not (isinstance(column, views.Column) and column.is_writable):
        raise numba.core.errors.TypingError(f"A compiled method can read {name}, but not set it.")
    value = context.cast(builder, arguments[1], given, numba_type(column.kind))
    emit.store(kind.view, emit.parts(kind, arguments[0]), column, value)


@unbox(RowType)
@unbox(RowsType)
def _from_address(kind: Any, address: Any, converter: Any) -> Any:
    emit = Emitter(converter.context, converter.builder)
    number = converter.pyapi.long_as_longlong(address)
    directory = converter.builder.inttoptr(number, WORD.as_pointer())
    return NativeValue(emit.make(kind, directory=directory, index=WORD(0)))
