"""Parameter definitions: each default, range and help text, written once."""

import copy
import difflib
from collections.abc import Iterable, Mapping
from typing import Any, Self

import pydantic
from pydantic_core import ErrorDetails


class ParameterError(ValueError):
    """One or more bad parameter values.

    Attributes:
        problems: What is wrong with each parameter, by name.
    """

    def __init__(self, problems: Mapping[str, str]) -> None:
        super().__init__(dict(problems))
        self.problems = dict(problems)

    def __str__(self) -> str:
        return "\n".join(f"{name}: {problem}" for name, problem in self.problems.items())


def suggest(name: object, choices: Iterable[str]) -> str:
    """Return a sentence that lists the choices, and points to the one most like `name`."""
    known = list(choices)
    close = difflib.get_close_matches(str(name).lower(), known, n=1)
    return (f"Did you mean {close[0]!r}? " if close else "") + f"Choose from: {', '.join(known)}."


class Parameters(pydantic.BaseModel):
    """A frozen set of checked values. Each field is a `pydantic.Field` with a description.

    A check across fields raises `ParameterError`, so that it too names its parameter.
    """

    model_config = pydantic.ConfigDict(
        extra="forbid",
        frozen=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    @classmethod
    def check(cls, values: Mapping[str, Any]) -> Self:
        """Return the checked values, with defaults for the rest, or raise `ParameterError`."""
        try:
            return cls.model_validate(values)
        except pydantic.ValidationError as error:
            problems: dict[str, str] = {}
            for detail in error.errors():
                problems = cls._explain(detail) | problems
            raise ParameterError(problems) from None

    @classmethod
    def with_defaults(cls, defaults: Mapping[str, Any], owner: type) -> type[Self]:
        """Return these definitions with other defaults, as the `Parameters` of a class."""
        fields: dict[str, Any] = {}
        for name, default in defaults.items():
            field = copy.copy(cls.model_fields[name])
            field.default, field.validate_default = default, True
            fields[name] = (field.annotation, field)
        derived = pydantic.create_model(
            cls.__name__, __base__=cls, __module__=owner.__module__, __doc__=cls.__doc__, **fields
        )
        derived.__qualname__ = f"{owner.__qualname__}.Parameters"
        return derived

    @classmethod
    def allowed(cls, name: str) -> str:
        """Return a parameter's range in words, or "" if it has none."""
        words = {"gt": "above", "ge": "at least", "lt": "below", "le": "at most"}
        return " and ".join(
            f"{word} {getattr(bound, kind):,.10g}"
            for kind, word in words.items()
            for bound in cls.model_fields[name].metadata
            if hasattr(bound, kind)
        )

    @classmethod
    def _explain(cls, detail: ErrorDetails) -> dict[str, str]:
        cause = detail.get("ctx", {}).get("error")
        if isinstance(cause, ParameterError):
            return cause.problems
        name = str(detail["loc"][0]) if detail["loc"] else cls.__name__
        if cause is not None:
            return {name: str(cause)}
        if name not in cls.model_fields:
            return {name: f"unknown parameter. {suggest(name, cls.model_fields)}"}
        problem = detail["msg"].removeprefix("Input ")
        if allowed := cls.allowed(name):
            kind = "whole number" if cls.model_fields[name].annotation is int else "number"
            problem = f"should be a {kind}, {allowed}"
        return {name: f"{problem}; got {detail['input']!r}"}
