"""What a parameter's type annotation says about its values."""

import types
import typing
from typing import Any


def _members(annotation: Any) -> list[Any]:
    origin, arguments = typing.get_origin(annotation), typing.get_args(annotation)
    if origin is typing.Annotated:
        return _members(arguments[0])
    if origin in (typing.Union, types.UnionType):
        return [member for argument in arguments for member in _members(argument)]
    return [annotation]


def outer_types(annotation: Any) -> set[Any]:
    """Return the types that an annotation allows: `{tuple, int}` for `tuple[str] | int`."""
    return {typing.get_origin(member) or member for member in _members(annotation)}


def list_depth(annotation: Any) -> int:
    """Return how deeply lists may nest in a value: 2 for `list[list[float]] | str`."""
    depths = [
        1 + max(map(list_depth, typing.get_args(member)), default=0)
        for member in _members(annotation)
        if (typing.get_origin(member) or member) in (list, tuple)
    ]
    return max(depths, default=0)


def depth_of(value: Any) -> int:
    """Return how deeply lists nest in a value: 0 for a number, and 2 for a matrix."""
    return 1 + max(map(depth_of, value), default=0) if isinstance(value, list | tuple) else 0
