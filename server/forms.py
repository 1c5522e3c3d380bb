"""Forms, made from the models' parameter definitions and registries."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any, get_args

from batch.models.catalog import choices_of, summary
from mesa_learners import LearningModel, ParameterError, Parameters

Scene = dict[str, Any]
"""What a widget draws, as JSON."""

# Parameters about collecting data, which each page settles for itself.
_NOT_ASKED = ("record_agents", "cycles_per_step")


def fields_of(*definitions: type[Parameters]) -> list[Scene]:
    """Return a field for each parameter whose value can be typed or picked."""
    fields = []
    for name, field in (item for each in definitions for item in each.model_fields.items()):
        kinds = (field.annotation, *get_args(field.annotation))
        choices = choices_of(field.annotation)
        if field.annotation is bool:
            choices = ["false", "true"]
        if name not in _NOT_ASKED and (choices or {int, float, str}.intersection(kinds)):
            fields.append(
                {
                    "name": name,
                    "help": field.description,
                    "default": as_text(field.default),
                    "choices": [{"value": str(word), "help": ""} for word in choices],
                }
            )
    return fields


def model_fields(model: type[LearningModel]) -> list[Scene]:
    """Return a model's fields, with its registered types as the choices of one of them."""
    fields = fields_of(model.Parameters)
    for field in fields:
        if field["name"] == model.type_parameter:
            field["choices"] = [
                {"value": name, "help": summary(entry)} for name, entry in model.types.items()
            ]
    return fields


def as_text(value: Any) -> str:
    """Return a parameter's value as it is shown in a field."""
    if isinstance(value, bool):
        return str(value).lower()
    return "" if value is None else str(value).removesuffix(".0")


def refuse_above(parameters: Parameters, limits: Mapping[str, int]) -> None:
    """Raise `ParameterError` for values that the model would take, but a page does not."""
    problems = {
        name: f"this page takes at most {limit:,}; got {value:,}"
        for name, limit in limits.items()
        if (value := getattr(parameters, name) or 0) > limit
    }
    if problems:
        raise ParameterError(problems)


class Form:
    """Fields, what has been typed into them, and what is wrong with it.

    Args:
        fields: The fields, as from `fields_of`.
        first: The names of those in plain view. The rest are folded away.

    Attributes:
        typed: The text of each field that has been filled in.
        problems: A message for each bad field, and under "" for the form as a whole.
    """

    def __init__(self, fields: list[Scene], first: Sequence[str]) -> None:
        self.fields, self._first = fields, first
        self.typed: dict[str, str] = {}
        self.problems: dict[str, str] = {}

    def field(self, name: str) -> Scene:
        """Return the field with this name."""
        return next(field for field in self.fields if field["name"] == name)

    def fill(self, name: str, text: str) -> None:
        """Take a field's text. A field that is emptied, or set to its default, is left unset."""
        self.typed[name] = text.strip()
        if self.typed[name] in ("", self.field(name)["default"]):
            del self.typed[name]

    def fill_all(self, texts: Mapping[str, str]) -> None:
        """Fill in these fields, and unset the rest."""
        self.typed = {}
        for name, text in texts.items():
            self.fill(name, text)

    def values(self) -> dict[str, Any]:
        """Return the parameters that are set, unchecked."""
        return dict(self.typed)

    def submit(self, use: Callable[[dict[str, Any]], object]) -> bool:
        """Hand the typed values to `use`, keep its objections, and say whether it had none."""
        self.problems = {}
        try:
            use(self.values())
        except ParameterError as error:
            names = {field["name"] for field in self.fields}
            for name, problem in error.problems.items():
                self.problems |= {name: problem} if name in names else {"": f"{name}: {problem}"}
        except Exception as error:  # A plugin's code can raise anything.
            self.problems[""] = explain(error)
        return not self.problems

    def scene(self, **implied: Any) -> Scene:
        """Return the form to draw. `implied` has values for unset fields, in place of defaults."""
        fields = {}
        for field in self.fields:
            name = field["name"]
            text = self.typed.get(name, as_text(implied.get(name, field["default"])))
            fields[name] = field | {"text": text, "problem": self.problems.get(name, "")}
        first = [fields.pop(name) for name in self._first]
        return {"fields": first, "more": [*fields.values()], "problem": self.problems.get("", "")}


def take(values: dict[str, Any], definitions: type[Parameters]) -> Any:
    """Remove from `values` those that `definitions` defines, and return them checked."""
    return definitions.check({n: values.pop(n) for n in definitions.model_fields if n in values})


def explain(error: Exception) -> str:
    """Return an error as a message for the page."""
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
