"""Which parts of each agent run as compiled code, and which are called from Python."""

import functools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numba
import numpy as np

from commons_model.agents import CommonsAgent
from commons_model.hooks import address_of, reads_others
from commons_model.layout import Kind
from commons_model.population import Population
from commons_model.world import HOOKS, IN_PYTHON, PLAYER, ROUTES, STOCK
from mesa_learners.overrides import Watched, is_compiled, is_stock, method_of

_METHODS = frozenset((*HOOKS, "act", "learn", "step"))
_FIRST_ROUTE = (PLAYER.names or ()).index(ROUTES[0])


class Route(NamedTuple):
    """How each part of an agent is run: `STOCK`, `IN_PYTHON`, or at an address."""

    choose_by: int
    filter_by: int
    evaluate_by: int
    learn_by: int
    control_by: int
    reads_others: bool
    has_own_learn: bool
    has_own_step: bool


def _route(agent: Any, kind: Kind, learner_is_stock: bool, controller_is_stock: bool) -> Route:
    """Return the route of an agent, or of all unaltered agents of a class."""
    compiled: list[Any] = []

    def hook(name: str, stock_route: int = STOCK) -> int:
        method = method_of(agent, name)
        if is_stock(agent, name):
            return stock_route
        if is_compiled(method) and not numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
            compiled.append(method)
            return address_of(method, tuple(kind.traits))
        return IN_PYTHON

    has_own_learn, has_own_step = not is_stock(agent, "learn"), not is_stock(agent, "step")
    if has_own_learn and kind.agent_type.shares_controller:
        raise ValueError(
            f"{kind.agent_type.__name__} shares its controller, so it cannot override learn(), "
            "which would move the controller once for each agent. Override filter() or evaluate()."
        )
    learn_by = STOCK if learner_is_stock and not has_own_learn else IN_PYTHON
    control_by = STOCK if controller_is_stock and not has_own_learn else IN_PYTHON
    return Route(
        hook("choose", learn_by) if is_stock(agent, "act") else IN_PYTHON,
        IN_PYTHON if has_own_learn else hook("filter", control_by),
        IN_PYTHON if has_own_learn else hook("evaluate"),
        learn_by,
        control_by,
        any(map(reads_others, compiled)),
        has_own_learn,
        has_own_step,
    )


@functools.lru_cache(maxsize=64)
def _route_of_type(kind: Kind, _edits: int) -> Route:
    return _route(kind.agent_type, kind, _is_stock(kind.learner), _is_stock(kind.controller))


def plan_routes(
    population: Population, agents: Sequence[CommonsAgent]
) -> list[tuple[CommonsAgent, Route]]:
    """Write each agent's route into its row. Return the agents that Python has a part in."""
    layout = population.layout
    routes = [_route_of_type(kind, Watched.edits) for kind in layout.kinds]
    route_of = layout.kind_of
    if altered := _altered_routes(population, agents):
        route_of = route_of.copy()
        route_of[list(altered)] = range(len(routes), len(routes) + len(altered))
        routes += altered.values()
    cells = population.players.records.view(np.int64).reshape(len(agents), -1)
    table = np.array([route[: len(ROUTES)] for route in routes])
    cells[:, _FIRST_ROUTE : _FIRST_ROUTE + len(ROUTES)] = table[route_of]
    needs_python = [IN_PYTHON in route or route.has_own_step for route in routes]
    if not any(needs_python):
        return []
    return [
        (agent, routes[number])
        for agent, number in zip(agents, route_of.tolist(), strict=True)
        if needs_python[number]
    ]


def _is_stock(part: Any) -> bool:
    return part is not None and bool(part.is_stock())


def _altered_routes(population: Population, agents: Sequence[CommonsAgent]) -> dict[int, Route]:
    """Return the routes of agents whose own methods, learner or controller were replaced."""
    layout = population.layout
    # A part that one agent calls from Python must be left alone by the compiled code of all.
    loose = {id(controller) for controller in population.replaced_controllers.values()}
    loose |= {id(part) for part in population.controller_objects.values() if not part.is_stock()}
    loose |= {
        id(learner)
        for index, learner in population.learner_objects.items()
        if learner._rows is not population.learners
        or learner._index != index
        or not learner.is_stock()
    }
    altered = {}
    for index, agent in enumerate(agents):
        own_learner = bool(loose) and id(agent.learner) in loose
        own_controller = bool(loose) and id(agent.controller) in loose
        if own_learner or own_controller or not _METHODS.isdisjoint(vars(agent)):
            kind = layout.kinds[layout.kind_of[index]]
            learner_is_stock = _is_stock(kind.learner) and not own_learner
            controller_is_stock = _is_stock(kind.controller) and not own_controller
            altered[index] = _route(agent, kind, learner_is_stock, controller_is_stock)
    return altered
