"""Turns functions and `@compiled` methods into code that rows can have, and compiles phases."""

import dis
import functools
import hashlib
import inspect
import random
import re
import sys
import types
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numba
import numpy as np
from numba.core import errors

from mesa_learners.jit import lowering, views
from mesa_learners.jit.cache import cache_on_disk
from mesa_learners.jit.compiling import IS_COMPILING, OPTIONS, package_digest, with_digest
from mesa_learners.jit.pipelines import AlsoInlined, OnlyInlined
from mesa_learners.jit.storage import Storage
from mesa_learners.jit.views import Code, View
from mesa_learners.overrides import Watched, is_compiled

Function = Callable[..., Any]


class CompileError(ValueError):
    """A `@compiled` method is not code that Numba can compile."""


@functools.lru_cache(maxsize=4096)
def names_in(function: Function) -> frozenset[str]:
    """Return the attributes and globals that a function names."""

    def walk(code: types.CodeType) -> Iterator[str]:
        yield from code.co_names
        for inner in code.co_consts:
            if isinstance(inner, types.CodeType):
                yield from walk(inner)

    return frozenset(walk(function.__code__))


def methods_used(cls: type, *starts: str) -> dict[str, Function]:
    """Return some methods of a class, and the `@compiled` ones that they call."""
    return _methods_used(cls, starts, Watched.edits)


@functools.lru_cache(maxsize=1024)
def _methods_used(cls: type, starts: tuple[str, ...], _edits: int) -> dict[str, Function]:
    found: dict[str, Function] = {}
    waiting = list(starts)
    while waiting:
        name = waiting.pop()
        method = inspect.getattr_static(cls, name, None)
        if name not in found and (name in starts or is_compiled(method)):
            found[name] = method
            waiting += sorted(names_used(method))
    return found


def names_used(*functions: Any) -> frozenset[str]:
    """Return what some functions name, and what the `@compiled` functions that they call do."""
    return frozenset().union(
        *(
            _our_names(each) if is_ours(each) else _names_with_helpers(each)
            for each in functions
            if isinstance(each, types.FunctionType)
        )
    )


def _names_with_helpers(function: Function, callers: tuple[Function, ...] = ()) -> frozenset[str]:
    callers += (function,)
    helpers = (each for each in _outer_values(function).values() if is_compiled(each))
    return names_in(function).union(
        *(_names_with_helpers(each, callers) for each in helpers if each not in callers)
    )


_our_names = functools.cache(_names_with_helpers)


def _outer_values(function: Any) -> dict[str, Any]:
    """Return the globals and the closure's variables that a function reads."""
    known = function.__globals__
    cells = zip(function.__code__.co_freevars, function.__closure__ or (), strict=True)
    return {name: known[name] for name in sorted(names_in(function)) if name in known} | {
        name: cell.cell_contents for name, cell in cells
    }


def _fingerprint(value: Any, names: frozenset[str], depth: int = 0) -> str:
    """Return text that changes when a value that Numba would freeze into code does."""
    if isinstance(value, np.ndarray):
        return f"{value.dtype}{value.shape}{hashlib.sha256(value.tobytes()).hexdigest()}"
    if isinstance(value, tuple):
        return str([_fingerprint(item, names, depth) for item in value])
    if isinstance(value, int | float | complex | str | np.generic):
        return repr(value)
    if isinstance(value, types.ModuleType | type) and depth < 3:
        named = sorted(names & vars(value).keys())
        return f"{id(value)}{[_fingerprint(vars(value)[name], names, depth + 1) for name in named]}"
    if is_compiled(value) and depth < 3:
        outer = (*_outer_values(value).values(), value.__defaults__)
        return f"{id(value)}{_fingerprint(outer, names_in(value), depth + 1)}"
    return str(id(value))


def is_ours(function: Any) -> bool:
    """Say whether the package of a function or a class vouches for what it reads."""
    package = sys.modules.get((function.__module__ or "").partition(".")[0])
    return getattr(package, "CACHES_COMPILED_METHODS", False) and "<" not in function.__qualname__


def code_of(function: Function, checks_bounds: bool = False) -> Code:
    """Return a function as rows can have it. A user's is compiled again if its globals change."""
    if is_ours(function):
        return _our_code(function, checks_bounds)
    return _users_code(function, _fingerprint(function, frozenset()))


@functools.cache
def _our_code(function: Function, checks_bounds: bool) -> Code:
    key = f"{function.__module__}.{function.__qualname__} {package_digest(function)}"
    options = OPTIONS | {"boundscheck": checks_bounds, "pipeline_class": OnlyInlined}
    return Code(f"{key} {checks_bounds}", function, _inlined(function, options), True)


@functools.cache
def _users_code(function: Function, fingerprint: str) -> Code:
    options = OPTIONS | {"boundscheck": True, "_nrt": True, "pipeline_class": AlsoInlined}
    return Code(f"{id(function)} {fingerprint}", function, _inlined(function, options))


def _inlined(function: Any, options: dict[str, Any]) -> Any:
    if not IS_COMPILING:
        return None
    # A copy, with the globals as they are now, and with `@compiled` helpers compiled too.
    outer = {
        name: code_of(value).dispatcher if is_compiled(value) and value is not function else value
        for name, value in _outer_values(function).items()
    }
    cells = tuple(types.CellType(outer.pop(name)) for name in function.__code__.co_freevars)
    copy = types.FunctionType(
        function.__code__, function.__globals__ | outer, None, function.__defaults__, cells
    )
    copy.__qualname__ = function.__qualname__
    inlining: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
    return numba.njit(copy, **options, **inlining)


def method(function: Function, checks_bounds: bool = False) -> views.Method:
    """Return a function as a method of rows."""
    return views.Method(code_of(function, checks_bounds))


def computed(function: Function) -> views.Computed:
    """Return a function as an attribute of rows."""
    return views.Computed(code_of(function))


class Kernel(NamedTuple):
    """A function, compiled for a view.

    Attributes:
        address: What `views.call` takes.
        run: Calls it from Python, with `handle_of` a storage in place of the row.
        global_generators: Of "numpy" and "random", those whose global state it draws from.
    """

    address: int
    run: Function
    global_generators: frozenset[str] = frozenset()


def handle_of(storage: Storage) -> Any:
    """Return what stands for a storage in a call to a `Kernel`."""
    return storage.address if IS_COMPILING else storage


@functools.cache
def kernel(
    function: Function,
    view: View,
    arguments: str = "i8 i8",
    is_table: bool = False,
    is_long: bool = False,
) -> Kernel:
    """Compile a function of a row and some numbers.

    Args:
        function: What to compile.
        view: The row's.
        arguments: The kinds of the numbers.
        is_table: Whether it takes the whole table in place of a row.
        is_long: Whether other threads should go on meanwhile.
    """
    if not IS_COMPILING:
        views.uncompiled.append((function, view))
        wrap = views.PythonRows if is_table else views.PythonRow
        return Kernel(
            len(views.uncompiled), lambda storage, *rest: function(wrap(view, storage), *rest)
        )
    first = (lowering.RowsType if is_table else lowering.RowType)(view)
    signature = (first, *(numba.from_dtype(np.dtype(kind)) for kind in arguments.split()))
    dispatcher = numba.njit(
        with_digest(function), nogil=is_long, pipeline_class=AlsoInlined, **OPTIONS
    )
    if view.is_cacheable:
        cache_on_disk(dispatcher)
    dispatcher.compile(signature)
    result = dispatcher.overloads[signature]
    _kept.append(dispatcher)
    text = "" if view.is_cacheable else result.library.get_llvm_str()
    symbols = {"numpy": "numba_get_np_random_state", "random": "numba_get_py_random_state"}
    return Kernel(
        int(result.library.get_pointer_to_function(result.fndesc.llvm_func_name)),
        result.entry_point,
        frozenset(name for name, symbol in symbols.items() if symbol in text),
    )


_kept: list[Any] = []  # Compiled code lives only as long as its dispatcher.
RANDOM_MODULE = views.Constant(random)


def check_method(view: View, name: str, *arguments: Any, gives_number: bool = True) -> None:
    """Compile a user's method by itself, so that an error can point at their line.

    Args:
        view: What the method has as `self`.
        name: The method.
        *arguments: For each further argument, its kind, or a view and one of its attributes.
        gives_number: Whether it must return a number.
    """
    code = view.members[name].code
    if code.is_cacheable or not IS_COMPILING:
        return
    kinds = [
        numba.from_dtype(np.dtype(each))
        if isinstance(each, str)
        else lowering.type_of(lowering.RowType(each[0]), each[1])
        for each in arguments
    ]
    function = code.function
    line, cause = function.__code__.co_firstlineno, ""
    for step in dis.get_instructions(function):
        is_writable = getattr(view.members.get(step.argval), "is_writable", False)
        if step.opname == "STORE_ATTR" and step.argval in view.members and not is_writable:
            line = (step.positions and step.positions.lineno) or line
            cause = f"It can read {step.argval}, but not set it."
    try:
        if not cause:
            inspect.signature(function).bind(view, *kinds)
            code.dispatcher.compile(signature := (lowering.RowType(view), *kinds))
            result = code.dispatcher.overloads[signature].signature.return_type
            if not gives_number or isinstance(result, numba.types.Number | numba.types.Boolean):
                return
            cause = f"It must always return a number, and returns {result}."
    except (errors.NumbaError, errors.UnsupportedBytecodeError, TypeError) as error:
        line, cause = _line_of(error, function) or line, _cause_of(error)
    public = sorted(each for each in view.members if not each.startswith("_"))
    raise CompileError(
        f'File "{function.__code__.co_filename}", line {line}: {function.__qualname__} cannot be '
        f"compiled. {cause}\nOf self it can use {', '.join(public)}. "
        "Remove @compiled to run it as Python."
    )


def _line_of(error: Exception, function: Function) -> int | None:
    file = re.escape(re.split(r"[\\/]", function.__code__.co_filename)[-1])
    found = re.search(rf'{file}(?:", line | \()(\d+)', str(error))
    return int(found[1]) if found else None


def _cause_of(error: Exception) -> str:
    text = re.sub(r"\x1b\[\d+m|Failed in nopython mode pipeline.*\n", "", str(error))
    return re.sub(r"\b(\w+)_[0-9a-f]{12}\b", r"\1", text).split("\n\nFile ")[0].strip()
