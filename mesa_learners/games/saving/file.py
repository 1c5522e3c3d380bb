"""Writes and reads the file. All of it is checked before anything in the model changes.

The model keeps its own cycle, variables, network, random streams and `learning`.
"""

import hashlib
import json
from collections.abc import Mapping
from os import PathLike
from typing import Any

import numpy as np

from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.population.kinds import Kind
from mesa_learners.games.population.newborns import add_kind
from mesa_learners.games.population.room import check_size, lay_out
from mesa_learners.games.population.state import Population
from mesa_learners.games.saving.objects import SavedObjects, objects_of
from mesa_learners.games.saving.rows import SavedRows, array_in, rows_of
from mesa_learners.learners.files import Arrays, read_archive, write_archive
from mesa_learners.learners.rules import FORBIDDEN
from mesa_learners.overrides import Watched

FORMAT, VERSION = "mesa-learners game agents", 1


def save_agents(model: Any, path: str | PathLike[str]) -> None:
    """Write a model's agents to a file."""
    model._check_between_cycles("Agents can be saved")
    model._ready()
    population = model._population
    population.catch_up()
    objects, arrays, is_controlled = objects_of(model._players)
    kind_of, types = population.players("kind"), []
    for number, kind in enumerate(population.kinds):
        described, rows = rows_of(population, number, is_controlled)
        arrays |= {f"{number} {name}": values for name, values in rows.items()}
        is_mixed = number < population.storage.world.read("n_mixed_kinds")
        given = _given(model.parameters, kind.name)
        types.append({"name": kind.name, "is_mixed": is_mixed, "given": given, **described})
    arrays |= {"type": kind_of, "game_states": population.players("game_states")}
    header = {"shape": _shape(population), "types": types, "objects": objects}
    write_archive(path, FORMAT, VERSION, header, arrays)


def load_agents(model: Any, path: str | PathLike[str]) -> None:
    """Put the agents in a file in the place of a model's."""
    model._check_between_cycles("Agents can be loaded")
    model._ready()
    population, players = model._population, model._players
    population.catch_up()
    with read_archive(path, FORMAT, VERSION, "set of agents") as (header, arrays):
        _check_shape(header["shape"], _shape(population), "actions", "agents")
        saved_kinds = array_in(arrays, "type", "i8", population.size)
        if not ((saved_kinds >= 0) & (saved_kinds < len(header["types"]))).all():
            raise ValueError("its types are damaged")
        types = {int(number): header["types"][number] for number in np.unique(saved_kinds)}
        kinds = _kinds_for(model, types)
        names = [kind.name for kind in kinds]
        kind_of = np.zeros(population.size, np.int64)
        for number, saved in types.items():
            kind_of[saved_kinds == number] = names.index(saved["name"])
        is_stateless = np.array([kind.is_stateless for kind in kinds])[kind_of]
        has_same_states = _check_states(header["shape"], arrays, population, is_stateless)
        kept = {saved["name"]: _overridden(model.parameters, saved) for saved in types.values()}
        objects = SavedObjects(players, header["objects"], arrays, kinds, kind_of, kept)
        rows = [
            SavedRows(
                population,
                kinds[names.index(saved["name"])],
                np.flatnonzero(saved_kinds == number),
                objects.is_controlled,
                saved,
                _with_prefix(arrays, f"{number} "),
                kept[saved["name"]],
            )
            for number, saved in types.items()
        ]
        room = _room(population, kinds, kind_of)
    for kind in kinds[len(population.kinds) :]:
        players.add_kind(kind.name, kind.agent_type)
    objects.clear()
    _give_births(population, kind_of, room)
    for each in rows:
        each.write(players)
    players.follow_births()
    objects.write()
    _resume(model, has_same_states)


def _with_prefix(arrays: Arrays, prefix: str) -> Arrays:
    return {n.removeprefix(prefix): each for n, each in arrays.items() if n.startswith(prefix)}


def _shape(population: Population) -> dict[str, Any]:
    rules = population.rules
    forbidden = np.argwhere(rules.first_values == FORBIDDEN).astype("<i8")
    return {
        "actions": list(rules.actions),
        "agents": population.size,
        "state encoding": rules.encoding,
        "forbidden": hashlib.sha256(forbidden.tobytes()).hexdigest(),
    }


def _check_shape(saved: Mapping[str, Any], own: Mapping[str, Any], *names: str) -> None:
    for name in names:
        if saved[name] != own[name]:
            raise ValueError(f"they differ in {name}: it has {saved[name]}, the model {own[name]}")


def _check_states(
    saved: Mapping[str, Any], arrays: Arrays, population: Population, is_stateless: Any
) -> bool:
    """Refuse learners of other states. Say whether those who ignore theirs have the same too."""
    own, n_states = _shape(population), population.players("game_states")
    if not is_stateless.all():
        _check_shape(saved, own, "state encoding")
    if saved["forbidden"] != own["forbidden"]:
        raise ValueError("its game allows other actions, in some state, than the model's does")
    theirs = array_in(arrays, "game_states", "i8", population.size)
    for index in np.flatnonzero((theirs != n_states) & ~is_stateless)[:1]:
        raise ValueError(
            f"agent {index} has {theirs[index]:,} states in it, and {n_states[index]:,} in the "
            "model. Is the neighborhood the same?"
        )
    return saved["state encoding"] == own["state encoding"] and np.array_equal(theirs, n_states)


def _kinds_for(model: Any, types: Mapping[int, Any]) -> list[Kind]:
    """Return the model's kinds, and after them any that `replace` had brought in."""
    names = [saved["name"] for saved in types.values()]
    if len(set(names)) < len(names):
        raise ValueError("its types are damaged")
    missing = [saved for saved in types.values() if saved["name"] not in model.type_names]
    trial = model._population.copy() if missing else model._population
    for saved in missing:
        if saved["is_mixed"]:
            raise ValueError(
                f"it has agents of the type {saved['name']}, and the model's agent_type has "
                f"only {', '.join(model.type_names)}"
            )
        add_kind(trial, saved["name"], model.types.find(saved["name"]))
    return list(trial.kinds)


def _given(parameters: GameParameters, type_name: str) -> dict[str, Any]:
    """Return what the user has given that may bear on a type, as a file holds it."""
    given = {
        key.removeprefix(f"{type_name}."): value
        for key, value in sorted(parameters.given().items(), key=lambda item: "." in item[0])
        if key in parameters.type_settings
        or (key in GameParameters.model_fields and key != "graph")
    }
    return json.loads(json.dumps(given))  # type: ignore[no-any-return]


def _overridden(parameters: GameParameters, saved: Mapping[str, Any]) -> set[str]:
    """Return the settings that this model was given, and the one that saved was not."""
    given = _given(parameters, saved["name"])
    return {name for name, value in given.items() if saved["given"].get(name) != value}


def _room(population: Population, kinds: list[Kind], kind_of: Any) -> Any:
    """Return the rows that each agent's tables are to have, and each snapshot's."""
    n_tables = np.array([len(kind.learner._tables) if kind.learner else 0 for kind in kinds])
    is_stateless = np.array([kind.is_stateless for kind in kinds])[kind_of]
    needed = n_tables[kind_of] * np.where(is_stateless, 1, population.players("game_states"))
    room = np.maximum(population.room, np.resize(needed, len(population.room)))
    check_size(population, room.sum())
    return room


def _give_births(population: Population, kind_of: Any, room: Any) -> None:
    """Make every player a newborn. One whose type stays the same keeps its objects."""
    if (room > population.room).any():
        lay_out(population, room)
    stays = population.players("kind") == kind_of
    population.players("next_kind")[:], population.players("role_model")[:] = kind_of, -1
    population.give_births(0, population.size)
    population.players("generation")[stays] -= 1
    population.players("earnings")[:] = 0


def _resume(model: Any, has_same_states: bool) -> None:
    population, world = model._population, model._population.storage.world
    population.storage.runs.write("total_reward", sum(population.players("reward").tolist()))
    world.write("epoch", world.read("epoch") + 1)
    model._set_learning(True, slice(0))  # Stability is counted afresh.
    Watched.edits += 1
    model._has_observed = has_same_states
    if not has_same_states:
        population.players("state")[:] = population.players("next_state")[:] = 0
    driver = model._ready()
    if population.rules.encoding != "own":  # The neighbors may be others.
        driver.observe()
