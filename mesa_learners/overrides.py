"""How a model learns that a method which it runs as compiled code has been replaced."""

import abc
from collections.abc import Callable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


class Watched(abc.ABCMeta):
    """A metaclass that counts changes to its classes and to their instances' methods.

    A model plans what to run in Python again whenever `Watched.edits` has moved.
    """

    edits = 0

    def __setattr__(cls, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        Watched.edits += 1

    def __delattr__(cls, name: str) -> None:
        super().__delattr__(name)
        Watched.edits += 1


class WatchedMethod:
    """A method that reports it when an instance replaces it."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, function.__name__
        self.__doc__, self.__wrapped__ = function.__doc__, function

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, instance: object, owner: type | None = None) -> Any:
        if instance is None:
            return self
        replacement = instance.__dict__.get(self.name)
        # Through `super()`, the instance's replacement is not what is asked for.
        if replacement is not None and getattr(type(instance), self.name) is self:
            return replacement
        return self.function.__get__(instance)

    def __set__(self, instance: object, replacement: Any) -> None:
        instance.__dict__[self.name] = replacement
        Watched.edits += 1

    def __delete__(self, instance: object) -> None:
        del instance.__dict__[self.name]
        Watched.edits += 1

    def __call__(self, *arguments: Any, **options: Any) -> Any:
        """Call the method through its class, as in `QLearner.update(self, ...)`."""
        return self.function(*arguments, **options)


class StockMethod(WatchedMethod):
    """A method whose work a compiled loop does too, by calling the same rules."""


class CompiledMethod(WatchedMethod):
    """A user's method that a model compiles."""


def stock(method: Method) -> Method:
    """Mark a method that compiled loops may stand in for, until it is overridden."""
    return cast(Method, StockMethod(method))


def compiled(method: Method) -> Method:
    """Have the commons model compile an agent's `choose`, `filter` or `evaluate` method.

    The method may use numbers, `math`, NumPy, the agent's signals, its class's numeric
    attributes, and the `action`, `reward` and `filtered` of each of `others`. Without this
    decorator, and in other models, the same code runs as Python.
    """
    return cast(Method, CompiledMethod(method))


def method_of(owner: object, name: str) -> Any:
    """Return the unbound method that a class or an instance would run."""
    if isinstance(owner, type):
        return getattr(owner, name)
    return vars(owner).get(name) or getattr(type(owner), name)


def is_stock(owner: object, *names: str) -> bool:
    """Say whether a class or an instance still has the stock form of all these methods."""
    return all(type(method_of(owner, name)) is StockMethod for name in names)
