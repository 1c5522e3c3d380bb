"""A model's first population. One that no seed and no user's code can change is built only once."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any

import numpy as np

from mesa_learners.games.defining import mixes, networks
from mesa_learners.games.defining.rules import read_rules
from mesa_learners.games.defining.settings import bounds_of
from mesa_learners.games.population.kinds import sort_settings
from mesa_learners.games.population.newborns import add_kind, list_inherited
from mesa_learners.games.population.room import check_size, make_room
from mesa_learners.games.population.state import Population
from mesa_learners.jit.code import is_ours
from mesa_learners.overrides import Watched
from mesa_learners.parameters import ParameterError

_MOST_AGENTS_KEPT, _MOST_KEPT = 2000, 32
_kept: dict[Hashable, Population] = {}


def population_for(model: Any, seeds: Sequence[int]) -> Population:
    """Return a population of newborns, for a run of a model's game with each seed."""
    key = _key(model, len(seeds))
    if key is None:
        return _build(model, seeds)
    if (first := _kept.get(key)) is None:
        if len(_kept) >= _MOST_KEPT:
            _kept.clear()
        first = _kept[key] = _build(model, seeds)
    population = first.copy()
    population.seed(seeds)
    return population


def _find(model: Any, name: str) -> Any:
    try:
        return model.types.find(name)
    except ValueError as error:
        raise ParameterError({"agent_type": str(error)}) from None


def _build(model: Any, seeds: Sequence[int]) -> Population:
    parameters = model.parameters
    graph, sizes = parameters.network_source, (parameters.n_agents, parameters.neighborhood_size)
    is_random = isinstance(graph, str) and graph in networks.RANDOM_GRAPHS
    made = [
        networks.make_network(graph, *sizes, seed) for seed in seeds[: None if is_random else 1]
    ]
    rules = read_rules(model, made[0].degree)
    if any(read_rules(model, each.degree).encoding != rules.encoding for each in made[1:]):
        raise NotTogetherError
    for name, _ in parameters.whole_mix:
        _find(model, name)
    population = Population(rules, parameters, made * (len(seeds) // len(made)), seeds)
    check_size(population, population.n_states.min())
    _fill(population, model.types.find)
    population.seed(seeds)
    return population


def _fill(population: Population, find: Callable[[str], Any]) -> None:
    """Give every place a newborn of the type that the mix has there."""
    parameters, seeds = population.parameters, population.seeds
    mix = parameters.whole_mix
    names = list(dict.fromkeys(name for name, n in mix if n or parameters.evolves))
    types = {name: find(name) for name in names}
    population.given = sort_settings(parameters, types, find)
    kind_of = np.concatenate([mixes.placed(mix, names, parameters.placement, s) for s in seeds])
    population.players("next_kind")[:] = kind_of
    for name, agent_type in types.items():
        add_kind(population, name, agent_type)
    population.storage.world.write("n_mixed_kinds", len(names))
    make_room(population, kind_of)
    list_inherited(population)
    population.give_births(0, population.size)


class NotTogetherError(Exception):
    """Runs differ so much that they cannot be one population."""


def _key(model: Any, n_runs: int) -> Hashable:
    parameters = model.parameters
    given = parameters.given()
    is_plain = all(
        isinstance(value, int | float | str | None) and not bounds_of(value)
        for value in given.values()
    )
    if not (
        is_plain and is_ours(type(model)) and parameters.n_agents * n_runs <= _MOST_AGENTS_KEPT
    ):
        return None
    is_fixed = (
        parameters.graph in networks.GRAPHS and parameters.graph not in networks.RANDOM_GRAPHS
    )
    types = tuple(_find(model, name) for name, _ in parameters.whole_mix)
    is_shuffled = parameters.placement == "random" and len(types) > 1
    if is_shuffled or not is_fixed or not all(map(is_ours, types)):
        return None
    return type(model), n_runs, types, Watched.edits, *sorted(given.items())
