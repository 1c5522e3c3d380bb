"""Named agent types, and the plugins that add to them."""

import functools
import hashlib
import importlib.metadata
import importlib.util
import sys
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any, Generic, TypeVar

from mesa_learners.parameters import suggest

ENTRY_POINT_GROUP = "mesa_learners.plugins"

Entry = TypeVar("Entry")
Added = TypeVar("Added")


class Registry(Mapping[str, Entry], Generic[Entry]):
    """Classes or functions by name, in the order in which they were registered."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._entries: dict[str, Any] = {}

    def register(self, name: str) -> Callable[[Added], Added]:
        """Return a decorator that registers a class or function under `name`.

        Running a definition again, as in a notebook, replaces it. A different definition
        cannot take a name that is in use.
        """
        if not isinstance(name, str) or not name.strip():
            raise ValueError(f'Give the {self.kind} a name, as in @register("my-type").')
        if name != name.strip().lower() or any(mark in name for mark in ",:"):
            raise ValueError(
                f"The name {name!r} must be in lower case, with no comma, colon or outer space."
            )

        def add(entry: Any) -> Any:
            old = self._entries.get(name, entry)
            if _origin(old) != _origin(entry):
                raise ValueError(
                    f"The {self.kind} {name!r} is already defined by {_origin(old)}. "
                    "Choose another name."
                )
            self._entries[name] = entry
            return entry

        return add

    def find(self, name: str) -> Entry:
        """Return an entry, or raise a `ValueError` that lists the names there are."""
        try:
            return self[name]
        except KeyError:
            raise ValueError(f"unknown {self.kind} {name!r}. {suggest(name, self)}") from None

    def __getitem__(self, name: str) -> Entry:
        if name not in self._entries:
            load_entry_points()
        return self._entries[name]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[str]:
        load_entry_points()
        return iter(list(self._entries))

    def __len__(self) -> int:
        load_entry_points()
        return len(self._entries)


def _origin(entry: Any) -> str:
    return f"{entry.__module__}.{entry.__qualname__}"


@functools.cache
def load_entry_points() -> None:
    """Import the plugins that installed packages declare."""
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        entry_point.load()


def load_plugin(path: str | PathLike[str]) -> None:
    """Run a Python file once, so that it registers its types."""
    file = Path(path).resolve()
    if not file.is_file():
        raise ValueError(f"The plugin file {path} does not exist.")
    imported = getattr(sys.modules.get(file.stem), "__file__", None)
    # A name of its own, so that a user's batch.py or random.py hides no other module.
    name = f"mesa_learners_plugin_{hashlib.sha256(file.read_bytes()).hexdigest()[:12]}"
    if name in sys.modules or (imported and Path(imported).resolve() == file):
        return
    spec = importlib.util.spec_from_file_location(name, file)
    if spec is None or spec.loader is None:
        raise ValueError(f"The plugin {path} is not a Python file; its name must end in .py.")
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        spec.loader.exec_module(module)
    except BaseException:
        del sys.modules[name]
        raise
