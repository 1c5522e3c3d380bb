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

Function = TypeVar("Function", bound=Callable[..., Any])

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
    return _compile(function, forceinline=True)


def part(function: Function) -> Function:
    """Compile a `rule` that Python never calls. Without a way in from Python it compiles faster."""
    return _compile(function, forceinline=True, no_cpython_wrapper=True)


def loop(function: Function) -> Function:
    """Compile a long-running function that allocates nothing."""
    return _compile(function, nogil=True)


def _compile(function: Function, **options: bool) -> Function:
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        return function
    # Numba watches only the file that defines a function, and names its cache after the
    # function. A hash of the packages in that name makes it watch the callees too.
    packages = (__name__.partition(".")[0], function.__module__.partition(".")[0])
    function.__qualname__ += "_" + "".join(source_digest(name)[:8] for name in packages)
    # Reference counting (`_nrt`) would cost an atomic operation for each array that is passed.
    # Without it, whoever keeps a paused generator must keep its arrays too.
    options |= {"_nrt": False, "no_cfunc_wrapper": True}
    jit = functools.partial(numba.njit, error_model="numpy", **options)
    cache_on_disk(dispatcher := jit()(function))
    return cast(Function, dispatcher)
