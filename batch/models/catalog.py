"""A model's types and parameters in words, for `mesa-learners list`, the docs and the forms."""

import inspect
import json
import textwrap
import typing
from typing import Any, Literal

from batch.models.finding import find_model
from mesa_learners import LearningModel, Parameters


def describe_model(name: str, width: int) -> str:
    """Return a bundled model's types and parameters, in lines of at most `width`."""
    model: type[LearningModel] = find_model(name)
    types = {type_name: summary(entry) for type_name, entry in model.types.items()}
    parameters = {
        parameter: _describe_parameter(model.Parameters, parameter)
        for parameter in sorted(
            model.Parameters.model_fields, key=lambda each: each != model.type_parameter
        )
    }
    return "\n\n".join(
        [
            f'Model "{name}": values of {model.type_parameter}\n{_columns(types, width)}',
            f'Model "{name}": parameters\n{_columns(parameters, width)}',
        ]
    )


def allowed_values(parameters: type[Parameters], name: str) -> str:
    """Return a parameter's range or choices in words, or "" if it has neither."""
    choices = choices_of(parameters.model_fields[name].annotation)
    return parameters.allowed(name) or ", ".join(map(str, choices))


def default_of(parameters: type[Parameters], name: str) -> str:
    """Return a parameter's default as an experiment file would have it."""
    default = parameters.model_fields[name].default
    return "none" if default is None else json.dumps(default, default=str)


def _describe_parameter(parameters: type[Parameters], name: str) -> str:
    text = f"{parameters.model_fields[name].description} Default: {default_of(parameters, name)}."
    return f"{text} Allowed: {allowed}." if (allowed := allowed_values(parameters, name)) else text


def summary(entry: Any) -> str:
    """Return the first line of a registered type's own docstring."""
    return inspect.cleandoc(entry.__doc__ or "").partition("\n")[0]


def choices_of(annotation: Any) -> list[Any]:
    """Return the fixed values that a parameter's annotation lists."""
    if typing.get_origin(annotation) is Literal:
        return list(typing.get_args(annotation))
    return [choice for part in typing.get_args(annotation) for choice in choices_of(part)]


def _columns(rows: dict[str, str], width: int) -> str:
    indent = max(map(len, rows)) + 4
    return "\n".join(
        textwrap.fill(
            text,
            max(width, indent + 30),
            initial_indent=f"  {name}".ljust(indent),
            subsequent_indent=" " * indent,
            break_on_hyphens=False,
        )
        or f"  {name}"
        for name, text in rows.items()
    )
