"""The attributes that users' code keeps on an object, as JSON and back. No code is ever stored."""

import collections
from collections.abc import Container, Mapping
from typing import Any

import numpy as np

_COLLECTIONS = {kind.__name__: kind for kind in (list, tuple, set, frozenset)}
_FACTORIES = {kind.__name__: kind for kind in (int, float, list, dict, set)}


class Attributes:
    """Turns plain data into JSON and back: numbers, strings, arrays and collections of these."""

    def of(self, owner: Any, reserved: Container[str] = ()) -> dict[str, Any]:
        """Return an object's attributes, less the reserved ones, or refuse to."""
        saved = {}
        for name, value in vars(owner).items():
            try:
                if name not in reserved:
                    saved[name] = self.encoded(value)
            except (TypeError, RecursionError) as error:
                raise ValueError(
                    f"Cannot save {type(owner).__name__}.{name}: a file holds numbers, strings, "
                    f"arrays and collections of these, and not this ({error})."
                ) from None
        return saved

    def restored(self, saved: Mapping[str, Any], reserved: Container[str] = ()) -> dict[str, Any]:
        """Return the attributes that `of` was given."""
        if taken := [name for name in saved if name in reserved or name.startswith("__")]:
            raise ValueError(f"it would overwrite {taken[0]}, so it is damaged")
        return {name: self.decoded(value) for name, value in saved.items()}

    def encoded(self, value: Any) -> Any:
        """Return a value as JSON: itself, or a list of a tag and its parts."""
        kind = type(value)
        if value is None or kind in (bool, int, float, str):
            return value
        if isinstance(value, np.ndarray | np.generic) and value.dtype.kind in "biufU":
            return ["array", value.dtype.str, value.shape, value.ravel().tolist()]
        if kind in _COLLECTIONS.values():
            return [kind.__name__, [self.encoded(item) for item in value]]
        if kind is collections.deque:
            return ["deque", self.encoded(list(value)), value.maxlen]
        if kind in (dict, collections.Counter):
            return [kind.__name__, self.encoded(list(value.items()))]
        if kind is collections.defaultdict and value.default_factory in _FACTORIES.values():
            return ["defaultdict", self.encoded(dict(value)), value.default_factory.__name__]
        raise TypeError(f"a {kind.__name__}")

    def decoded(self, saved: Any) -> Any:
        """Return the value that `encoded` was given."""
        match saved:
            case None | bool() | int() | float() | str():
                return saved
            case ["array", str(kind), shape, items] if np.dtype(kind).kind in "biufU":
                return np.array(items, kind).reshape(shape)[()]
            case [str(tag), list(items)] if tag in _COLLECTIONS:
                return _COLLECTIONS[tag](map(self.decoded, items))
            case ["deque", items, most]:
                return collections.deque(self.decoded(items), most)
            case ["dict", items]:
                return dict(self.decoded(items))
            case ["Counter", items]:
                return collections.Counter(dict(self.decoded(items)))
            case ["defaultdict", items, factory]:
                return collections.defaultdict(_FACTORIES[factory], self.decoded(items))
        raise ValueError("an attribute is damaged")
