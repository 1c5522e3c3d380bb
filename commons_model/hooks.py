"""Agents' `@compiled` methods: compiling one, and calling it from the cycle by its address.

The cycle is compiled once and cached, so it cannot name a user's function.
"""

import dis
import functools
import numbers
from collections.abc import Callable, Container
from typing import Any

import numba
import numpy as np
from numba.core import errors, types
from numba.extending import intrinsic

from commons_model.world import HOOKS, MAX_TRAITS, NEIGHBOR, PLAYER, SIGNALS
from mesa_learners.jit.compiling import loop
from mesa_learners.jit.rows import Cell, finite
from mesa_learners.overrides import is_compiled


class CompileError(ValueError):
    """An agent's `@compiled` method is not code that Numba can compile."""


class Trait(Cell[float]):
    """A numeric class attribute that a compiled method uses. Each agent has its own copy."""

    def __init__(self, slot: int, name: str, default: float) -> None:
        super().__init__(PLAYER, f"trait_{slot}", finite)
        self.name, self.default = name, default

    def __get__(self, owner: Any, kind: type) -> Any:
        return self.default if owner is None else super().__get__(owner, kind)


def bind_traits(agent_type: type) -> dict[str, float]:
    """Give a slot in the agent's row to each number that its compiled methods name."""
    methods = [vars(base).get(hook) for base in agent_type.__mro__ for hook in HOOKS]
    names = [
        name
        for method in reversed(methods)
        if is_compiled(method)
        for name in method.__code__.co_names
        if isinstance(getattr(agent_type, name, None), numbers.Real)
    ]
    traits = {name: float(getattr(agent_type, name)) for name in names}
    if len(traits) > MAX_TRAITS:
        raise CompileError(
            f"{agent_type.__name__}'s compiled methods use {len(traits)} numeric attributes, and "
            f"the limit is {MAX_TRAITS}. Make the constant ones globals of the module."
        )
    for slot, (name, default) in enumerate(traits.items()):
        type.__setattr__(agent_type, name, Trait(slot, name, default))
    return traits


def _place(
    function: Callable[..., Any], operation: str | tuple[str, ...] = "", names: Container[str] = ()
) -> str:
    """Return where a function first does this to one of the attributes, or else its start."""
    lines = (
        instruction.positions.lineno
        for instruction in dis.get_instructions(function)
        if instruction.opname.startswith(operation) and instruction.argval in names
        if instruction.positions
    )
    code = function.__code__
    return f'File "{code.co_filename}", line {next(lines, code.co_firstlineno)}'


@functools.cache
def _compile(function: Callable[..., Any], traits: tuple[str, ...]) -> Any:
    for instruction in dis.get_instructions(function):
        if instruction.opname == "STORE_ATTR" and instruction.argval in SIGNALS.keys() - traits:
            raise CompileError(
                f"{_place(function, 'STORE_ATTR', [instruction.argval])}: a compiled method can "
                f"read {instruction.argval}, but not set it."
            )
    # The agent's row, as the method sees it: only its signals and traits, under their names.
    slots = {name: name for name in SIGNALS} | {name: f"trait_{i}" for i, name in enumerate(traits)}
    all_fields: Any = PLAYER.fields
    agent = np.dtype({name: all_fields[slot] for name, slot in slots.items()})  # type: ignore[call-overload]
    others = types.Array(numba.from_dtype(NEIGHBOR), 1, "C", readonly=True)
    # A user's method may read anything, so no cache of it could be trusted.
    is_ours = function.__module__.startswith(f"{__package__}.")
    jit: Any = loop if is_ours else numba.njit(boundscheck=True, error_model="numpy")
    try:
        return jit(function).get_compile_result(types.float64(numba.from_dtype(agent), others))
    except KeyError as error:  # How Numba reports an attribute that a row does not have.
        place = _place(function, ("LOAD_", "STORE_"), error.args)
        cause = f"There is no {error} in compiled code."
    except (errors.NumbaError, errors.UnsupportedBytecodeError, TypeError) as error:
        place, cause = _place(function), str(error)
    raise CompileError(
        f"{place}: {function.__code__.co_qualname}(self, others) cannot be compiled. {cause}\n"
        f"It must return a number. Of self it can use {', '.join(slots)} and any number set on "
        f"the class; of each of others, {', '.join(NEIGHBOR.names or ())}. "
        "Remove @compiled to run it as Python."
    )


def reads_others(method: Any) -> bool:
    """Say whether a method uses its second argument. If not, neighbors need not be gathered."""
    others = method.__code__.co_varnames[1]
    return any(
        others == used or (isinstance(used, tuple) and others in used)
        for used in (instruction.argval for instruction in dis.get_instructions(method))
    )


def address_of(method: Any, traits: tuple[str, ...]) -> int:
    """Compile a method for an agent with these traits, and return where its code is."""
    result = _compile(method, traits)
    return int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name))


@intrinsic
def _call_compiled(_: Any, address: Any, player: Any, others: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # Numba's own calling convention, which carries the method's exceptions to the user.
        convention, kinds = context.call_conv, signature.args[1:]
        function_type = convention.get_function_type(types.float64, kinds)
        function = builder.inttoptr(arguments[0], function_type.as_pointer())
        status, value = convention.call_function(
            builder, function, types.float64, kinds, arguments[1:]
        )
        with builder.if_then(status.is_error, likely=False):
            convention.return_status_propagate(builder, status)
        return value

    return types.float64(address, player, others), generate


call_compiled: Callable[[int, Any, Any], float] = _call_compiled  # type: ignore[assignment]
