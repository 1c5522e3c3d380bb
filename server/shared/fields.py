"""A form's fields, made from a model's parameter definitions, and the pages' limits on them."""

import functools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, get_args, get_origin

import pydantic

from batch.models.catalog import choices_of, summary
from mesa_learners import LearningModel, ParameterError, Parameters
from server.shared.wording import as_text

# Parameters about collecting data, which each page settles for itself.
_NOT_ASKED = ("record_agents", "cycles_per_step")
_GROUPED_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d*)?")


@dataclass
class Field:
    """One parameter in a form.

    Attributes:
        choices: The values to pick from, each with its help.
        other: The name of a last choice, which opens a box to type in.
        placeholder: What an empty box stands for.
        file_kind: What the field's files are called, if it takes one.
        overridden_by: The fields that amend this one's value, and so end with that value.
    """

    name: str
    help: str
    default: str
    kinds: frozenset[Any]
    choices: dict[str, str] = field(default_factory=dict)
    other: str = ""
    placeholder: str = ""
    file_kind: str = ""
    overridden_by: tuple[str, ...] = ()

    def parse(self, text: str) -> Any:
        """Return typed text in the form in which the parameter's definition takes it."""
        if self.kinds & {list, tuple, dict} and text.startswith(("[", "{")):
            try:
                return json.loads(text)
            except ValueError:
                problem = f"should be written like [[1, 0], [0, 1]]; got {text!r}"
                raise ParameterError({self.name: problem}) from None
        if self.kinds & {int, float}:
            text = text.replace("−", "-")
            return text.replace(",", "") if _GROUPED_NUMBER.fullmatch(text) else text
        return text


def fields_of(*definitions: type[Parameters]) -> dict[str, Field]:
    """Return a field for each parameter, by name."""
    fields = {}
    for name, info in (item for each in definitions for item in each.model_fields.items()):
        kinds = frozenset(_kinds(info.annotation))
        words = [False, True] if kinds == {bool} else choices_of(info.annotation)
        choices = dict.fromkeys(map(as_text, words), "")
        default = "" if info.is_required() else as_text(info.get_default(call_default_factory=True))
        fields[name] = Field(name, info.description or "", default, kinds, choices)
        if choices and kinds & {int, float, list, tuple}:
            fields[name].other = "other…"
    return {name: each for name, each in fields.items() if name not in _NOT_ASKED}


def model_fields(model: type[LearningModel]) -> dict[str, Field]:
    """Return a model's fields, with its registered types as the choices of one of them."""
    fields = fields_of(model.Parameters)
    fields[model.type_parameter].choices = type_choices(model.types)
    return fields


def type_choices(types: Mapping[str, Any]) -> dict[str, str]:
    """Return each type's name, with a line about it."""
    return {name: summary(entry) for name, entry in types.items()}


def take(values: dict[str, Any], definitions: type[Parameters]) -> Any:
    """Remove from `values` those that `definitions` defines, and return them checked."""
    return definitions.check({n: values.pop(n) for n in definitions.model_fields if n in values})


def check_within(
    definitions: type[Parameters], values: Mapping[str, Any], limits: Mapping[str, int]
) -> Any:
    """Return the checked values, if no count is above its limit. Errors quote these limits."""
    narrowed = _narrowed(definitions, tuple(limits.items()))
    narrowed.check({name: values[name] for name in limits if name in values})
    parameters = definitions.check(values)
    # One value may imply another, as a mix does the number of agents.
    implied = {name: getattr(parameters, name) for name in limits}
    narrowed.check({name: value for name, value in implied.items() if value is not None})
    return parameters


@functools.cache
def _narrowed(definitions: type[Parameters], limits: tuple[tuple[str, int], ...]) -> Any:
    fields: dict[str, Any] = {}
    for name, most in limits:
        bounds = definitions.model_fields[name].metadata
        least = max((bound.ge for bound in bounds if hasattr(bound, "ge")), default=0)
        most = min([most, *(bound.le for bound in bounds if hasattr(bound, "le"))])
        fields[name] = int, pydantic.Field(least, ge=least, le=most)
    return pydantic.create_model("Limits", __base__=Parameters, **fields)


def _kinds(annotation: Any) -> Iterator[Any]:
    yield get_origin(annotation) or annotation
    for part in get_args(annotation):
        if isinstance(part, type) or get_origin(part):
            yield from _kinds(part)
