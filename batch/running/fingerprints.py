"""Hashes of the code that results come from, to tell when it has changed."""

import dis
import hashlib
import inspect
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from batch.running.sources import files_behind

# What Python, `abc`, `copyreg` and Mesa note in a class as it is defined and used.
_BOOKKEEPING = {"_abc_impl", "__slotnames__", "__firstlineno__", "__doc__", "__dict__", "_ids"}


def package_of(code: Any) -> str:
    """Return the top-level package or module in which a class or function is defined."""
    return str(code.__module__).partition(".")[0]


def source_files(code: Any) -> set[Path]:
    """Return the user's files that a class or function draws on."""
    return _Walk(code).files


def fingerprint(code: Any) -> str:
    """Return a hash of a class or function, and of the user's code that it draws on.

    Code in a module counts by its whole file. Code in a script or notebook counts by its own
    definition and the values that it reads, since the same script also sets `runs`.
    """
    walk = _Walk(code)
    for contents in sorted(file.read_bytes().replace(b"\r\n", b"\n") for file in walk.files):
        walk.digest.update(hashlib.sha256(contents).digest())
    return walk.digest.hexdigest()


class _Walk:
    """Follows references from a class or function, as far as the installed libraries."""

    def __init__(self, root: Any) -> None:
        self.digest = hashlib.sha256()
        self.files: set[Path] = set()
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
            if value.__name__ != "__main__":
                self.files |= files_behind(value, self._package)
        elif isinstance(value, type | FunctionType):
            module = sys.modules.get(value.__module__)
            if value.__module__ == "__main__" or module is None:
                yield from _definition(value)
            else:
                yield from (value.__qualname__, module, getattr(value, "__bases__", ()))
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
    yield from map(code.__globals__.get, _globals_read(code.__code__))


def _globals_read(code: CodeType) -> Iterator[str]:
    for instruction in dis.get_instructions(code):
        if instruction.opname == "LOAD_GLOBAL":
            yield instruction.argval
        elif isinstance(instruction.argval, CodeType):
            yield from _globals_read(instruction.argval)
