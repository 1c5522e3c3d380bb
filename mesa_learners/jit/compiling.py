"""Numba decorators whose disk cache cannot outlive a change to a rule."""

import functools
import hashlib
import sys
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba

from mesa_learners.jit.cache import cache_on_disk
from mesa_learners.jit.pipelines import AlsoInlined, OnlyInlined

Function = TypeVar("Function", bound=Callable[..., Any])

IS_COMPILING = not numba.config.DISABLE_JIT  # type: ignore[attr-defined]
# Reference counting (`_nrt`) would cost an atomic operation for each array that is passed.
OPTIONS: dict[str, Any] = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

# Streams wrap around, and the exponent of a hopeless action overflows to −∞. Both are meant, but
# NumPy warns of them when NUMBA_DISABLE_JIT is set.
warnings.filterwarnings("ignore", "overflow", RuntimeWarning, r"mesa_learners.*\.(streams|rules)$")


@functools.cache
def source_digest(package: str) -> str:
    """Return a hash of an imported package's Python source."""
    folder = Path(next(iter(sys.modules[package].__path__)))
    digest = hashlib.sha256()
    for path in sorted(folder.rglob("*.py")):
        digest.update(path.read_bytes())
    return digest.hexdigest()


def rule(function: Function) -> Function:
    """Compile a small function that allocates nothing, and inline it into its callers."""
    return _compile(function, forceinline=True, pipeline_class=AlsoInlined)


def part(function: Function) -> Function:
    """Compile a `rule` that Python never calls. Without a way in from Python it compiles faster."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True, pipeline_class=OnlyInlined)


def subroutine(function: Function) -> Function:
    """Compile a `part` that is too long to copy into each of its callers."""
    return _compile(function, no_cpython_wrapper=True, pipeline_class=OnlyInlined)


def loop(function: Function) -> Function:
    """Compile a long-running function that allocates nothing."""
    return _compile(function, nogil=True)


def package_digest(function: Callable[..., Any]) -> str:
    """Return a short hash of the source of the core, and of a function's own package."""
    packages = (__name__.partition(".")[0], function.__module__.partition(".")[0])
    return "".join(source_digest(name)[:8] for name in packages)


def with_digest(function: Function) -> Function:
    """Give a function a name that changes with any source that it might call.

    Numba watches only the file that defines a function, and names its cache after the function.
    """
    checks = "_checked" if numba.config.BOUNDSCHECK else ""  # type: ignore[attr-defined]
    function.__qualname__ = f"{function.__name__}_{package_digest(function)}{checks}"
    return function


def _compile(function: Function, **options: Any) -> Function:
    if not IS_COMPILING:
        return function
    dispatcher = numba.njit(with_digest(function), **OPTIONS, **options)
    # A part is cached inside its callers, and may be compiled for a user's own code.
    if "no_cpython_wrapper" not in options:
        cache_on_disk(dispatcher)
    return cast(Function, dispatcher)
