"""Where each player's tables and neighbors lie, and more room when its type or those change."""

import functools
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_learners.engine import births
from mesa_learners.engine.world import (
    world_view,
)
from mesa_learners.games.population.state import Numbers, Population
from mesa_learners.jit.code import handle_of, kernel
from mesa_learners.jit.traits import traits_of
from mesa_learners.learners.base import MAX_TABLE_BYTES
from mesa_learners.learners.row import MOST_ACTIONS_WITHOUT_NOTES
from mesa_learners.parameters import ParameterError


def check_size(population: Population, n_rows: float) -> None:
    """Refuse tables of so many rows in all, if they would pass the limit."""
    if (size := n_rows * population.n_actions * 8) <= MAX_TABLE_BYTES:
        return
    encoding, largest = population.rules.encoding, population.players("degree").max() + 1
    remedy = {
        "own": "fewer states",
        "actions": 'smaller neighborhoods, or state_encoding="counts"',
    }.get(encoding, 'smaller neighborhoods, or state_encoding="none"')
    problem = (
        f"{population.size:,} agents with neighborhoods of up to {largest:,} need "
        f"{size / 2**30:.3g} GiB of tables, and the limit is {MAX_TABLE_BYTES >> 30} GiB. "
        f"Use fewer agents (n_agents) or {remedy}"
    )
    blamed = "neighborhood_size" if population.network.kind == "ring" else "graph"
    raise ParameterError({"n_agents" if encoding == "own" else blamed: problem})


def make_room(population: Population, kind_of: Numbers) -> None:
    """Lay out every player's tables, with room for any kind that it may become."""
    kinds = range(len(population.kinds)) if population.parameters.evolves else [kind_of]
    room = functools.reduce(
        np.maximum, (_rows_needed(population, population.n_states, k) for k in kinds)
    )
    room = np.tile(room, 2 if population.takes_snapshots else 1)
    check_size(population, max(room.sum(), population.n_states.max()))
    n_states = population.n_states
    population.storage.agents["game_states"][: len(room)] = np.resize(n_states, len(room))
    population.n_states = n_states[[n_states.argmin()]]
    lay_out(population, room.astype(np.int64))


def lay_out(population: Population, room: Numbers) -> None:
    """Give each player so many rows of new, empty tables."""
    population.room, population.n_table_rows = room, int(room.sum())
    population.storage.agents["first_row"][: len(room)] = room.cumsum() - room
    population.storage["cells"] = np.zeros(population.n_table_rows * population.n_actions)
    _make_notes(population)


def _rows_needed(population: Population, n_states: NDArray[Any], kinds: Any) -> NDArray[Any]:
    table = population.storage.kinds
    return table["n_tables"][kinds] * np.where(table["is_stateless"][kinds], 1, n_states)  # type: ignore[no-any-return]


def _make_notes(population: Population) -> None:
    if population.n_actions > MOST_ACTIONS_WITHOUT_NOTES:
        population.storage["notes"] = np.zeros(
            2 * len(population.storage["cells"]) // population.n_actions, np.int64
        )


def _reserve(population: Population, vector: str, counter: str, count: int, width: int = 1) -> int:
    """Return the first of `count` more items of a vector, which grows by half when full."""
    first: int = getattr(population, counter)
    setattr(population, counter, first + count)
    if (first + count) * width > len(population.storage[vector]):
        length = (first + count) * 3 // 2 * width
        population.storage[vector] = _extended(population.storage[vector], length)
    return first


def _ensure_room(population: Population, index: int, n_rows: int) -> None:
    if n_rows > population.room[index]:
        check_size(population, population.n_table_rows + n_rows)
        population.room = population.room.copy()  # A cached population may have the same array.
        population.room[index] = n_rows
        first = _reserve(population, "cells", "n_table_rows", n_rows, population.n_actions)
        population.storage.agents.write("first_row", first, index)
        _make_notes(population)
        if population.takes_snapshots and index < population.size:
            _ensure_room(population, population.size + index, n_rows)


def replace_player(population: Population, index: int, kind: int) -> None:
    """Make a player a newborn of a kind."""
    agents = population.storage.agents
    n_states = 1 if population.kinds[kind].is_stateless else agents.read("game_states", index)
    _ensure_room(population, index, n_states * population.storage.kinds.read("n_tables", kind))
    agents.write("next_kind", kind, index)
    population.give_births(index, index + 1)


def rewire(population: Population, index: int, others: list[int]) -> bool:
    """Give a player other neighbors. Return whether its number of states has changed."""
    storage, agents = population.storage, population.storage.agents
    n_states = population.rules.n_states(np.array([len(others)]))[0]
    is_resized = bool(n_states != agents.read("game_states", index))
    if is_resized:
        _resize_tables(population, index, n_states)
    if len(others) > population.own_neighbors.get(index, -1):
        first = _reserve(population, "members", "n_members", 2 * len(others))
        population.own_neighbors[index] = 2 * len(others)
        agents.write("first_other", first, index)
    storage["members"][agents.read("first_other", index) :][: len(others)] = others
    agents.write("degree", len(others), index)
    storage.world.write("is_complete", 0)
    return is_resized


def _resize_tables(population: Population, index: int, n_states: float) -> None:
    storage, agents = population.storage, population.storage.agents
    if len(population.rules.first_values) > 1 and n_states > len(population.rules.first_values):
        raise ValueError("others: the game gives no first values for so many neighbors")
    check_size(population, n_states)
    number = agents.read("kind", index)
    kind, n_tables = population.kinds[number], storage.kinds.read("n_tables", number)
    first, old = agents.read("first_row", index), agents.read("n_states", index)
    rows = storage["cells"].reshape(-1, population.n_actions)[first : first + n_tables * old]
    learned = rows.reshape(n_tables, old, population.n_actions).copy()
    kinds = (
        np.arange(len(population.kinds)) if population.parameters.evolves else np.array([number])
    )
    _ensure_room(population, index, int(_rows_needed(population, np.array(n_states), kinds).max()))
    new = 1 if kind.is_stateless else int(n_states)
    for row in (index, population.size + index)[: 1 + population.takes_snapshots]:
        agents.write("game_states", int(n_states), row)
    for field, value in (("n_states", new), ("state", 0), ("next_state", 0)):
        agents.write(field, value, index)
    kernel(births.fill_tables_of, world_view(), "i8").run(handle_of(storage), index)
    # A state of counts means the same in a larger neighborhood; one of actions does not.
    if population.rules.encoding == "counts" or kind.is_stateless:
        first, kept = agents.read("first_row", index), min(old, new)
        rows = storage["cells"].reshape(-1, population.n_actions)[first : first + n_tables * new]
        rows.reshape(n_tables, new, population.n_actions)[:, :kept] = learned[:, :kept]
    for name in getattr(kind.learner, "_per_agent", ()):
        trait = traits_of(type(kind.learner))[name]
        agents.column(kind.fields["learner"][name], trait.kind)[index] = trait.default


def _extended(vector: NDArray[Any], length: int) -> NDArray[Any]:
    longer = np.zeros(length, vector.dtype)
    longer[: len(vector)] = vector
    return longer
