"""How a model learns that a method which it runs as compiled code has been replaced."""

import functools
import inspect
import numbers
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Protocol, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


if TYPE_CHECKING:
    from abc import ABCMeta as _ProtocolType
else:
    # Mesa's `CellAgent` derives from a protocol, and a class of both needs one metaclass.
    _ProtocolType = type(Protocol)


class WatchedType(_ProtocolType):
    """A metaclass that counts changes to its classes in `Watched.edits`."""

    __instancecheck__ = type.__instancecheck__
    __subclasscheck__ = type.__subclasscheck__

    def __setattr__(cls, name: str, value: Any) -> None:
        # A number must not wipe out the descriptor through which it takes effect.
        if isinstance(value, numbers.Real):
            old = inspect.getattr_static(cls, name, None)
            if hasattr(old, "redefine"):
                value = old.redefine(value)
            elif hasattr(old, "__set__"):
                raise AttributeError(
                    f"{name} belongs to each {cls.__name__}, and not to the class. Set it on "
                    f"one, or on many as in model.agents.set({name!r}, {value!r})."
                )
        super().__setattr__(name, value)
        Watched.edits += 1

    def __delattr__(cls, name: str) -> None:
        super().__delattr__(name)
        Watched.edits += 1


class Watched:
    """An object that counts it in `edits` when one of its methods is replaced.

    A model plans what to run in Python again whenever `Watched.edits` has moved.
    """

    edits = 0

    def __setattr__(self, name: str, value: Any) -> None:
        super().__setattr__(name, value)
        if callable(value):
            Watched.edits += 1

    def __delattr__(self, name: str) -> None:
        super().__delattr__(name)
        Watched.edits += 1


# A mark is the function itself, so that the copy which `functools.wraps` makes does not count.


def stock(method: Method) -> Method:
    """Mark a method that compiled loops may stand in for, until it is overridden."""
    method.__stock__ = method  # type: ignore[attr-defined]
    return method


def compiled(method: Method) -> Method:
    """Have a `GameModel` compile a method of a game, of an agent type or of a learning rule.

    Without this decorator, and in other models, the same code runs as Python.
    """
    if not isinstance(method, types.FunctionType):
        raise TypeError(f"@compiled goes right above a def, and {method!r} is not a function.")
    # A copy, since another class may run the same function as Python.
    marked = types.FunctionType(
        method.__code__, method.__globals__, None, method.__defaults__, method.__closure__
    )
    marked.__kwdefaults__ = method.__kwdefaults__
    for name in functools.WRAPPER_ASSIGNMENTS:
        setattr(marked, name, getattr(method, name))
    marks = {name: marked if mark is method else mark for name, mark in vars(method).items()}
    vars(marked).update(marks, __compiled__=marked)
    return cast(Method, marked)


def method_of(owner: object, name: str) -> Any:
    """Return the unbound method that a class or an instance would run."""
    if isinstance(owner, type):
        return getattr(owner, name)
    return vars(owner).get(name) or getattr(type(owner), name)


def is_stock(owner: object, *names: str) -> bool:
    """Say whether a class or an instance still has the stock form of all these methods."""
    methods = (method_of(owner, name) for name in names)
    return all(getattr(method, "__stock__", False) is method for method in methods)


def is_compiled(method: object) -> bool:
    """Say whether a function is marked `@compiled`."""
    return callable(method) and getattr(method, "__compiled__", None) is method
