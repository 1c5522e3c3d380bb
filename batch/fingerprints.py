"""Hashes of the code that results come from, to tell when it has changed."""

import dis
import hashlib
import inspect
import sys
import sysconfig
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

PRODUCT = ("mesa_learners", "commons_model", "maze_model")
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib"))
# What Python, `abc`, `copyreg` and Mesa note in a class as it is defined and used.
_BOOKKEEPING = {"_abc_impl", "__slotnames__", "__firstlineno__", "__doc__", "__dict__", "_ids"}


def package_of(code: Any) -> str:
    """Return the top-level package or module in which a class or function is defined."""
    return str(code.__module__).partition(".")[0]


def is_users_module(module: ModuleType) -> bool:
    """Say whether a module is a file of the user's, and not an installed library."""
    file = getattr(module, "__file__", None)
    return (
        isinstance(file, str)
        and module.__name__.partition(".")[0] not in (*PRODUCT, "batch")
        and not {"site-packages", "dist-packages"} & set(Path(file).parts)
        and not Path(file).is_relative_to(_STANDARD_LIBRARY)
    )


def modules_behind(code: Any) -> list[ModuleType]:
    """Return the user's modules that a class or function draws on."""
    walk = _Walk(code)
    return [module for module in walk.modules if is_users_module(module)]


def fingerprint(code: Any) -> str:
    """Return a hash of a class or function, and of the user's code that it draws on.

    Code in a module counts by its whole file. Code in a script or notebook counts by its own
    definition and the values that it reads, since the same script also sets `runs`.
    """
    return _Walk(code).digest.hexdigest()


class _Walk:
    """Follows references from a class or function, as far as the installed libraries."""

    def __init__(self, root: Any) -> None:
        self.digest = hashlib.sha256()
        self.modules: list[ModuleType] = []
        self._package = package_of(root)
        self._seen: dict[int, Any] = {}
        pending = [root]
        while pending:
            pending += reversed(list(self._visit(pending.pop())))

    def _visit(self, value: Any) -> Iterator[Any]:
        """Add what is particular to a value to the digest, and yield what it refers to."""
        if isinstance(
            value, str | bytes | int | float | complex | np.generic | range | Path | None
        ):
            self.digest.update(repr(value).encode() + b"\0")
        elif isinstance(value, tuple):
            yield from (len(value), *value)
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            yield from self._parts(value)

    def _parts(self, value: Any) -> Iterator[Any]:
        if isinstance(value, ModuleType):
            yield from self._module_parts(value)
        elif isinstance(value, type | FunctionType):
            module = sys.modules.get(value.__module__)
            if value.__module__ == "__main__" or module is None:
                yield from _definition(value)
            else:
                yield from (value.__qualname__, module)
        elif isinstance(value, CodeType):
            yield from (value.co_code, value.co_names, value.co_consts)
        elif isinstance(value, np.ndarray):
            yield tuple(value.flat) if value.dtype == object else (value.shape, value.tobytes())
        elif isinstance(value, dict):
            yield from value.items()
        elif isinstance(value, list):
            yield tuple(value)
        elif isinstance(value, set | frozenset):
            yield tuple(sorted(value, key=repr))
        elif wrapped := _wrapped(value):
            yield wrapped
        else:
            yield type(value)
            # Registries and other mappings grow as unrelated code runs.
            if not isinstance(value, Mapping):
                yield getattr(value, "__dict__", None)

    def _module_parts(self, module: ModuleType) -> Iterator[Any]:
        name, file = module.__name__, getattr(module, "__file__", None)
        own = name.partition(".")[0] == self._package or is_users_module(module)
        if name == "__main__" or not own:
            return
        self.modules.append(module)
        if file:
            yield Path(file).read_bytes().replace(b"\r\n", b"\n")
        for value in list(vars(module).values()):
            home = getattr(value, "__module__", None) if callable(value) else None
            if isinstance(value, ModuleType) or (value := sys.modules.get(str(home))):
                yield value
        # `from constants import RATE` leaves no trace of its module among the values.
        if file and file.endswith(".py") and is_users_module(module):
            code = compile(Path(file).read_bytes(), file, "exec", dont_inherit=True)
            for imported in _operands(code, "IMPORT_NAME"):
                for known in (imported, f"{module.__package__}.{imported}"):
                    if known in sys.modules:
                        yield sys.modules[known]


def _wrapped(value: Any) -> tuple[Any, ...]:
    """Return the functions and arguments inside a property, a partial or a decorated function."""
    names = ("__wrapped__", "__func__", "fget", "func", "args", "keywords")
    present = [name for name in names if inspect.getattr_static(value, name, None) is not None]
    return tuple(getattr(value, name, None) for name in present)


def _definition(code: type | FunctionType) -> Iterator[Any]:
    if isinstance(code, type):
        yield code.__bases__
        yield from (item for item in vars(code).items() if item[0] not in _BOOKKEEPING)
        return
    yield from (code.__code__, code.__defaults__, code.__kwdefaults__)
    yield from (cell.cell_contents for cell in code.__closure__ or ())
    yield from map(code.__globals__.get, _operands(code.__code__, "LOAD_GLOBAL"))


def _operands(code: CodeType, operation: str) -> Iterator[str]:
    """Yield the names to which some code, or code nested in it, applies an operation."""
    for instruction in dis.get_instructions(code):
        if instruction.opname == operation:
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _operands(instruction.argval, operation)
