"""Where runs were made: the packages of a process, and the user's files that it may have read."""

import contextlib
import functools
import importlib.metadata
import os
import platform
import sys
import sysconfig
from collections.abc import Iterable
from dataclasses import dataclass
from types import ModuleType
from typing import Self

from batch.models.adapter import OUR_PACKAGES
from mesa_learners.jit.compiling import source_digest

_PACKAGES = ("mesa", "networkx", "numba", "numpy", "pandas", "pyarrow", "scipy", "mesa-learners")
_STANDARD_LIBRARY = tuple({sysconfig.get_path("stdlib"), os.path.dirname(os.__file__)})


@dataclass(frozen=True)
class Origin:
    """Two processes with the same origin give the same numbers. Others are put to the test.

    Attributes:
        versions: The version of Python and of each package.
        edits: When each watched file was last changed, in seconds since 1970.
    """

    versions: dict[str, str]
    edits: dict[str, float]

    @classmethod
    def here(cls, watched: Iterable[str]) -> Self:
        """Return the origin of this process, now."""
        edits = {}
        for path in watched:
            with contextlib.suppress(OSError):
                edits[path] = os.stat(path).st_mtime
        return cls(_versions(), edits)


@functools.cache
def _versions() -> dict[str, str]:
    versions = {"python": platform.python_version()}
    versions |= {name: importlib.metadata.version(name) for name in _PACKAGES}
    # Many commits share a version number.
    versions["mesa-learners"] += "+" + "".join(source_digest(name)[:3] for name in OUR_PACKAGES)
    return versions


def changed_versions(old: dict[str, str], new: dict[str, str]) -> str:
    """Return, say, "mesa 3.5.1 in place of 3.3.1", or "" if no version differs."""
    names = [name for name in new if old.get(name, new[name]) != new[name]]
    return ", ".join(f"{name} {new[name]} in place of {old[name]}" for name in names)


def users_modules() -> dict[ModuleType, str]:
    """Return the loaded modules that are neither ours nor installed, with their files."""
    files = {
        module: file
        for name, module in sys.modules.copy().items()
        if isinstance(module, ModuleType) and vars(module).get("__name__") == name
        if name.partition(".")[0]
        not in ("__main__", "__mp_main__", "mesa", "server", *OUR_PACKAGES)
        if isinstance(file := vars(module).get("__file__"), str) and file.endswith(".py")
    }
    return {module: file for module, file in files.items() if not _is_installed(file)}


def _is_installed(file: str) -> bool:
    return "site-packages" in file or "dist-packages" in file or file.startswith(_STANDARD_LIBRARY)
