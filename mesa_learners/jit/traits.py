"""Numbers that a class declares, of which each object has its own copy in a table."""

import copy
import functools
import inspect
import numbers
from collections.abc import Mapping
from typing import Any, ClassVar, Self

from mesa_learners.jit.code import names_used
from mesa_learners.jit.storage import FINITE, InTable, Range
from mesa_learners.overrides import Watched, is_compiled


class Trait:
    """A numeric attribute that compiled methods can use.

    A plain number on a class becomes one when a `@compiled` method names it.

    Args:
        default: The class's value.
        accepts: What may be written to it.
        kind: "f8" or "i8".
    """

    name: str

    def __init__(self, default: float, accepts: Range = FINITE, kind: str = "f8") -> None:
        self.default, self.accepts, self.kind = default, accepts, kind

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, owner: "HasTraits | None", _: type) -> Any:
        if owner is None:
            return self.default
        if (field := owner._trait_fields.get(self.name)) is None:
            return vars(owner).get(self.name, self.default)
        owner._catch_up()
        rows = owner._rows
        return (rows.floats if self.kind == "f8" else rows.ints)[field * rows.stride + owner._index]

    def __set__(self, owner: "HasTraits", value: Any) -> None:
        self.accepts.check(self.name, value)
        if (field := owner._trait_fields.get(self.name)) is None:
            vars(owner)[self.name] = value
            return
        owner._catch_up()
        rows = owner._rows
        place = field * rows.stride + owner._index
        if self.kind == "f8":
            rows.floats[place] = float(value)
        else:
            rows.ints[place] = int(value)
        owner._was_written(self.name)

    def redefine(self, default: Any) -> Self:
        """Return this trait with another default, which was assigned to a class."""
        trait = copy.copy(self)
        trait.default = self.accepts.check(self.name, default)
        return trait


class HasTraits(InTable):
    """An object whose traits are in its row, if it has one, and else in its `__dict__`."""

    _trait_fields: ClassVar[Mapping[str, int]] = {}

    def _catch_up(self) -> None:
        """Take up the defaults that have been changed on the class."""

    def _was_written(self, name: str) -> None:
        """Note that a trait was set from outside."""


def traits_of(cls: type) -> dict[str, Trait]:
    """Return a class's traits, those of its bases first."""
    return _traits_of(cls, Watched.edits)


@functools.lru_cache(maxsize=256)
def _traits_of(cls: type, _edits: int) -> dict[str, Trait]:
    attributes = [(base, *item) for base in reversed(cls.__mro__) for item in vars(base).items()]
    named = names_used(*(value for *_, value in attributes if is_compiled(value)))
    traits: dict[str, Trait] = {}
    for base, name, value in attributes:
        if isinstance(value, numbers.Real) and (name in traits or name in named):
            if not isinstance(inspect.getattr_static(cls, name), numbers.Real | Trait):
                continue
            value = traits[name].redefine(value) if name in traits else Trait(value)  # type: ignore[arg-type]
            value.name = name
            type.__setattr__(base, name, value)
        if isinstance(value, Trait):
            traits[name] = value
    return {
        name: each for name, each in traits.items() if inspect.getattr_static(cls, name) is each
    }


def defaults_of(cls: type) -> dict[str, float]:
    """Return the class's value of each of its traits."""
    return {name: trait.default for name, trait in traits_of(cls).items()}
