"""A game's fields, and the pages' limits on them."""

import re
import tempfile
from pathlib import Path
from typing import Any

import networkx as nx
import numpy as np
import pydantic

from mesa_learners import GameModel, GameParameters, ParameterError, Parameters
from mesa_learners.agent import LEARNER_SETTINGS
from mesa_learners.games.defining.network_files import read_network
from mesa_learners.games.defining.networks import GRAPHS
from server.shared.fields import Field, check_within, fields_of, model_fields
from server.shared.forms import Upload

MAX_CYCLES = 10_000_000
MAX_TABLE_BYTES = 2**28
LIMITS = {"n_agents": 250_000}
_MOST_IN_PLAIN_VIEW = 5


class _Length(Parameters):
    cycles: int = pydantic.Field(3000, ge=1, le=MAX_CYCLES, description="The length of the run.")


class _LongLength(Parameters):
    cycles: int = pydantic.Field(
        2_000_000,
        ge=1,
        le=MAX_CYCLES,
        description="The most cycles, if the run does not end first.",
    )


class _TypeSettings(Parameters):
    type_settings: str = pydantic.Field(
        "", description="Settings of agent types, such as: envy=2, steward.learning_rate=0.1"
    )


def length_of(game: type[GameModel]) -> type[Parameters]:
    """Return the definition of a run's `cycles`: many, if the game by default ends by itself."""
    return _LongLength if game.Parameters.model_fields["stop_when_stable"].default else _Length


def game_fields(game: type[GameModel]) -> dict[str, Field]:
    """Return the fields. A network is a named one or a loaded file, and never a path."""
    fields = model_fields(game) | fields_of(_TypeSettings, length_of(game))
    fields["agent_type"].other = "a mix…"
    graph = fields["graph"]
    graph.choices, graph.file_kind = dict.fromkeys([*GRAPHS, graph.default], ""), "network"
    graph.help = "A named network, or an edge list, a CSV edge table or a GraphML file."
    for name in LEARNER_SETTINGS:
        fields[name].placeholder = "each type's own"
        fields[name].help += f" Unless a type has its own, it is {fields[name].default}."
        fields[name].kinds |= {list}
    return fields


def main_parameters(game: type[GameModel]) -> list[str]:
    """Return the names of the first few parameters that this game adds to those of every game."""
    return [
        name for name in game.Parameters.model_fields if name not in GameParameters.model_fields
    ][:_MOST_IN_PLAIN_VIEW]


def make_game(game: type[GameModel], values: dict[str, Any], run_seed: int) -> GameModel:
    """Return a model with a form's values, if it is within the pages' limits."""
    values = dict(values)
    values |= parse_type_settings(values.pop("type_settings", ""), game)
    if isinstance(values.get("graph"), Upload):
        values["graph"] = _network_in(values["graph"])
    check_within(game.Parameters, values, LIMITS)
    model = game(run_seed=run_seed, **values)
    degrees = model.network.degree
    typical = model.agent_at(int(np.argsort(degrees)[len(degrees) // 2]))
    if (size := len(degrees) * np.size(getattr(typical.learner, "q", ())) * 8) > MAX_TABLE_BYTES:
        raise ParameterError(
            {
                "n_agents": f"their tables would take {size >> 20:,} MiB, and this page keeps at "
                f"most {MAX_TABLE_BYTES >> 20}. Take fewer, or another state_encoding"
            }
        )
    return model


def settled_values(model: GameModel, values: dict[str, Any]) -> dict[str, Any]:
    """Return the value of each of a game's fields in a model that was made with `values`.

    A learner's setting that was not given is `None`, since each type may have its own.
    """
    own = {"type_settings": values.get("type_settings", "")}
    own["graph"] = values.get("graph", model.parameters.graph)
    return dict(model.parameters) | own | dict.fromkeys(set(LEARNER_SETTINGS) - set(values))


def shared_settings(model: GameModel) -> dict[str, float]:
    """Return the learners' settings on which the first and last agents of all types agree."""
    types = model.snapshot()["type"]
    ends = [np.flatnonzero(types == each)[[0, -1]] for each in np.unique(types)]
    learners = [model.agent_at(place).learner for place in np.concatenate(ends)]
    shared = {}
    for name in LEARNER_SETTINGS:
        value, *others = {getattr(learner, name, None) for learner in learners}
        if value is not None and not others:
            shared[name] = value
    if shared.get("temperature") == 0:  # Greedy choice has no use for the parameter.
        shared["temperature"] = model.parameters.temperature
    return shared


def parse_type_settings(text: str, game: type[GameModel]) -> dict[str, Any]:
    """Return the keywords in a text such as "envy=2, steward.learning_rate=0.1"."""
    settings: dict[str, Any] = {}
    for part in filter(str.strip, re.split("[,;]", text)):
        name, _, value = map(str.strip, part.partition("="))
        if not value:
            raise ParameterError({"type_settings": f"should be like envy=2; got {part.strip()!r}"})
        if name in (*game.Parameters.model_fields, "run_seed", "rng"):
            raise ParameterError({"type_settings": f"{name} is not a type's own setting"})
        try:
            settings[name] = float(value)
        except ValueError:  # A range or a schedule.
            settings[name] = value
    return settings


def _network_in(file: Upload) -> "nx.Graph[Any]":
    with tempfile.TemporaryDirectory() as folder:
        path = file.save_in(Path(folder))
        try:
            return read_network(path)
        except ValueError as error:
            raise ParameterError({"graph": str(error).replace(str(path), file.name)}) from None
