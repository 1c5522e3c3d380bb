"""A model's types and parameters in words, for `mesa-learners list`, the docs and the forms."""

import inspect
import json
import textwrap
import typing
from collections.abc import Sequence
from typing import Any, Literal

from batch.models.finding import find_model
from mesa_learners import GameAgent, GameModel, LearningModel, Parameters
from mesa_learners.games.population.fixed_actions import FixedAction
from mesa_learners.games.population.kinds import settings_of


def describe_models(names: Sequence[str], width: int) -> str:
    """Return some models' types and parameters, in lines of at most `width`.

    Games have most of these in common, so each is described at its first mention only.
    """
    sections: list[str] = []
    described: dict[tuple[str, str, str], str] = {}
    for name in names:
        model = find_model(name)
        sections.append(textwrap.fill(f'Model "{name}": {summary(model)}', width))
        for heading, rows in _tables(model).items():
            first = {key: described.setdefault((heading, key, rows[key]), name) for key in rows}
            own = {key: text for key, text in rows.items() if first[key] == name}
            for other in dict.fromkeys(home for home in first.values() if home != name):
                own[f'As for "{other}"'] = ", ".join(key for key in rows if first[key] == other)
            if own:
                sections.append(f'Model "{name}": {heading}\n{_columns(own, width)}')
    return "\n\n".join(sections)


def _tables(model: type[Any]) -> dict[str, dict[str, str]]:
    if not issubclass(model, LearningModel):
        return {}
    type_parameter = getattr(model, "type_parameter", None)
    names = sorted(model.Parameters.model_fields, key=lambda each: each != type_parameter)
    types = getattr(model, "types", {})
    tables = {
        f"values of {type_parameter}": {name: summary(entry) for name, entry in types.items()},
        "parameters": {name: _describe_parameter(model.Parameters, name) for name in names},
    }
    if issubclass(model, GameModel):
        tables["types' own settings, written SETTING or TYPE.SETTING"] = _type_settings(model)
    return tables


def _type_settings(game: type[GameModel]) -> dict[str, str]:
    """Return the settings that are no parameters: the plain agent's once, and then each type's."""
    usual = [name for name in settings_of(GameAgent) if name not in game.Parameters.model_fields]
    rows = {"most types": ", ".join(usual)}
    for name, agent_type in game.types.items():
        known = (*usual, *game.Parameters.model_fields)
        own = [each for each in settings_of(agent_type) if each not in known]
        if own and not issubclass(agent_type, FixedAction):
            rows[name] = ", ".join(own)
    return rows


def allowed_values(parameters: type[Parameters], name: str) -> str:
    """Return a parameter's range or choices in words, or "" if it has neither."""
    choices = choices_of(parameters.model_fields[name].annotation)
    return parameters.allowed(name) or ", ".join(map(str, choices))


def default_of(parameters: type[Parameters], name: str) -> str:
    """Return a parameter's default as an experiment file would have it."""
    default = parameters.model_fields[name].get_default(call_default_factory=True)
    if parameters.model_fields[name].is_required():
        return "none; it must be given"
    return "none" if default is None else json.dumps(default, default=str)


def _describe_parameter(parameters: type[Parameters], name: str) -> str:
    description = parameters.model_fields[name].description or ""
    text = f"{description} Default: {default_of(parameters, name)}.".lstrip()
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
