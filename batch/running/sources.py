"""Finds the user's source files behind a module, by reading its import statements."""

import ast
import contextlib
import importlib.util
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

PRODUCT = ("mesa_learners", "commons_model", "maze_model")
# Known by their version, wherever they are installed.
_LIBRARIES = (*PRODUCT, "batch", "mesa")
_STANDARD_LIBRARY = Path(sysconfig.get_path("stdlib")).resolve()


def file_of(module: ModuleType) -> Path | None:
    """Return the file that a module was loaded from."""
    file = getattr(module, "__dict__", {}).get("__file__")
    return Path(file).resolve() if isinstance(file, str) else None


def is_installed(path: Path) -> bool:
    """Say whether a path is among the installed packages, or in the standard library."""
    in_site = bool({"site-packages", "dist-packages"} & set(path.parts))
    return in_site or path.is_relative_to(_STANDARD_LIBRARY)


def files_behind(module: ModuleType, own_package: str) -> set[Path]:
    """Return a module's file and all that it imports, if they are the user's or `own_package`'s.

    An import counts whether or not it has run, so the answer does not depend on what has.
    """
    file, top = file_of(module), module.__name__.partition(".")[0]
    if file is None or top in _LIBRARIES or (is_installed(file) and top != own_package):
        return set()
    package = module.__package__ or ""
    home = file.parents[package.count(".") + 1 if package else 0]
    folders = [folder for path in sys.path if not is_installed(folder := Path(path).resolve())]
    found, pending = {file}, [(file, package)]
    while pending:
        for name in _imports(*pending.pop()):
            parts = name.split(".")
            roots = [home, *folders] if parts[0] == top else folders
            for root in roots if parts[0] not in _LIBRARIES else ():
                base = root.joinpath(*parts)
                forms = {base / "__init__.py": parts, base.with_suffix(".py"): parts[:-1]}
                if match := next((path for path in forms if path.is_file()), None):
                    if match not in found:
                        found.add(match)
                        pending.append((match, ".".join(forms[match])))
                    break
    return found


def _imports(file: Path, package: str) -> Iterator[str]:
    """Yield every name in a file that may be a module's, with the packages above it."""
    names: list[str] = []
    # A compiled extension has no source to read.
    with contextlib.suppress(SyntaxError, ValueError):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                names += [alias.name for alias in node.names]
            elif isinstance(node, ast.ImportFrom) and node.level <= len(package.split(".")) * bool(
                package
            ):
                base = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
                names += [f"{base}.{alias.name}" for alias in node.names]
    for name in names:
        parts = name.removesuffix(".*").split(".")
        yield from (".".join(parts[: end + 1]) for end in range(len(parts)))
