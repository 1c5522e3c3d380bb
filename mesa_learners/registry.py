"""Agent types by name."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, Generic, TypeVar

from mesa_learners.parameters import suggest
from mesa_learners.plugins import announce, load_announced, load_entry_points, source_of

Entry = TypeVar("Entry")
Added = TypeVar("Added")


class Registry(Mapping[str, Entry], Generic[Entry]):
    """Classes or functions by name, in the order in which they were registered."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self._entries: dict[str, Any] = {}
        self._origins: dict[str, str] = {}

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
            origin = f"{entry.__qualname__} in {source_of(entry.__module__)}"
            if name in self._entries and self._origins[name] != origin:
                raise ValueError(
                    f"The {self.kind} {name!r} is already defined by {self._origins[name]}. "
                    "Choose another name."
                )
            self._entries[name], self._origins[name] = entry, origin
            announce(entry.__module__)
            return entry

        return add

    def unregister(self, name: str) -> None:
        """Remove a name, if it is there."""
        self._entries.pop(name, None)

    def find(self, name: str) -> Entry:
        """Return an entry, or raise a `ValueError` that lists the names there are."""
        try:
            return self[name]
        except KeyError:
            raise ValueError(f"unknown {self.kind} {name!r}. {suggest(name, self)}") from None

    def __getitem__(self, name: str) -> Entry:
        for load in (load_entry_points, load_announced):
            if name not in self._entries:
                load()
        return self._entries[name]  # type: ignore[no-any-return]

    def __iter__(self) -> Iterator[str]:
        load_entry_points()
        return iter(list(self._entries))

    def __len__(self) -> int:
        load_entry_points()
        return len(self._entries)
