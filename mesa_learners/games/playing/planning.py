"""Works out the order of a model's phases, and each player's route through them."""

import functools
import types
from dataclasses import dataclass
from typing import Any

import numpy as np

from mesa_learners.engine import agent_phases, cycle, game_phases, imitation, measures
from mesa_learners.engine.cycle import AGENTS, CONTROLLERS, LEARNING_AGENTS, RUNS
from mesa_learners.engine.world import LATEST, learner_home, world_view
from mesa_learners.games.playing.routes import InPython, Route, Setup, plan_route, route_of_kind
from mesa_learners.games.playing.scope import HOOKS, GameScope, seen_view
from mesa_learners.games.population.kinds import needs_payoffs, runs_compiled
from mesa_learners.games.population.state import Population
from mesa_learners.jit.code import kernel, names_in
from mesa_learners.learners.policies import Boltzmann
from mesa_learners.learners.row import plain_view
from mesa_learners.overrides import Watched, is_stock, method_of

# Loops over this many neighbors are unrolled. Any other number shares one slower code.
_UNROLLED_DEGREES = (1, 3, 4, 8)
_CACHE_BYTES = 2**24


@dataclass
class Plan:
    """What a driver needs to know of the plan that is in a population's arrays.

    Attributes:
        observe: The address of the phase that gives the states, or an `InPython`, or 0.
        has_python: Whether a cycle ever stops for Python.
        generators: Which of "rng", "numpy" and "random" compiled code draws from, and "python"
            if Python code draws from `np.random`.
    """

    scope: GameScope
    routes: list[Route]
    observe: int
    has_python: bool
    generators: set[str]


def make_plan(model: Any, population: Population, players: Any) -> Plan:
    """Compile what a model needs, and write the order of its phases into its arrays."""
    storage, world = population.storage, population.storage.world
    population.catch_up()
    for kind in population.kinds:
        kind.check_structure()
    degrees = population.players("degree")
    is_unrolled = int(degrees[0]) in _UNROLLED_DEGREES and bool((degrees == degrees[0]).all())
    setup = Setup(
        population.n_actions,
        int(degrees[0]) * is_unrolled,
        bool(world.read("is_complete")),
        model.parameters.stop_when_stable is not None,
        storage.is_small(),
    )
    routes = [route_of_kind(kind, setup, Watched.edits) for kind in population.kinds]
    population.players("route")[:] = population.players("kind")
    if players is not None:
        _add_altered_routes(routes, players, setup)
    planner = _Planner(model, population, setup, routes)
    order = planner.order()
    columns = [key for scope, key in order if scope != RUNS]
    storage["routes"] = np.array(
        [[planner.address(route, key) for key in columns] for route in routes]
    )
    storage["order"] = np.array(
        [(scope, key if scope == RUNS else columns.index(key)) for scope, key in order]
    )
    is_uniform = len(routes) == 1 and population.players("learning").all()
    most_calls = len(order) * (len(population.seeds) if is_uniform else population.size)
    storage["calls"] = np.zeros(3 * (most_calls + 1), np.int64)
    world.write("n_route_columns", len(columns))
    world.write("plan", kernel(cycle.plan, world_view()).address)
    world.write("is_planned", 0)
    world.write("outgrows_cache", int(storage["cells"].nbytes > _CACHE_BYTES))
    world.write("measure", planner.compile(measures.measure, has_counts=planner.needs_counts))
    if model.parameters.evolves:
        world.write("imitate", kernel(imitation.imitate, world_view()).address)
    if world.read("reading") == LATEST and planner.needs_means:
        population.players("shown")[:] = population.players("filtered")
    has_python = min(storage["order"].min(), storage["routes"].min()) < 0
    return Plan(planner.scope, routes, planner.observe, bool(has_python), planner.generators())


def _add_altered_routes(routes: list[Route], players: Any, setup: Setup) -> None:
    """Give routes of their own to the players whose methods or parts have been replaced."""
    population, agents = players.population, players.population.storage.agents
    methods = {"act", "learn", "step", "choose", "filter", "evaluate"}
    # A part that one player calls from Python must be left alone by the compiled code of all.
    loose = {id(each) for each in players.assigned.values()}
    loose |= {
        id(controller)
        for controller in players.controllers.values()
        if not runs_compiled(controller) or _has_new_tuners(controller, population)
    }
    loose |= {
        id(learner)
        for index, learner in players.learners.items()
        if not (players.is_in_arrays(learner) and learner._index == index and learner.is_stock())
    }
    touched = set(players.learners) | {
        index
        for index, agent in players.agents.items()
        if any(map(callable, vars(agent).values())) or not methods.isdisjoint(vars(agent))
    }
    is_loose = [
        id(each) in loose for each in (*players.controllers.values(), *players.assigned.values())
    ]
    known: dict[Any, int] = {}
    for index in range(population.size) if any(is_loose) else sorted(touched):
        kind, learner = players.kind(index), players.learners.get(index)
        agent = players.agents.get(index, kind.agent_type)
        form = kind.learner.form if kind.learner is not None and kind.learner.is_stock() else None
        payoffs = kind.needs_payoffs
        if learner is not None:
            form, payoffs = None if id(learner) in loose else learner.form, needs_payoffs(learner)
        has_controller = kind.controller is not None and runs_compiled(kind.controller)
        if any(is_loose) and kind.controller is not None:
            has_controller = has_controller and id(players.controller(index)) not in loose
        own = () if agent is kind.agent_type else [n for n, v in vars(agent).items() if callable(v)]
        number: int = agents.read("kind", index)
        key = (number, form, has_controller, payoffs, *sorted(own))
        if key not in known:
            route = plan_route(agent, kind, setup, form, has_controller, payoffs)
            known[key] = number if route == routes[number] else len(routes)
            routes += [route] * (known[key] == len(routes))
        agents.write("route", known[key], index)


def _has_new_tuners(controller: Any, population: Population) -> bool:
    """Say whether a controller's tuners are no longer those that its kind's code was made for."""
    forms = [
        kind.tuners[0].form
        for kind in population.kinds
        if type(kind.controller) is type(controller) and kind.tuners
    ]
    return any(
        tuner._keeper is not population or any(tuner.form != form for form in forms)
        for tuner in getattr(controller, "tuners", ())
    )


class _Planner:
    def __init__(
        self, model: Any, population: Population, setup: Setup, routes: list[Route]
    ) -> None:
        self.model, self.population, self.setup, self.routes = model, population, setup, routes
        self.scope = GameScope(model, population.storage)
        self.seen = seen_view(setup.n_actions, setup.degree)
        if not self.scope.view.is_cacheable:
            self.scope.check(self.seen)
        self.drawn = set().union(*(route.global_generators for route in routes))
        self.in_python = [hook for hook in HOOKS if hook not in self.scope.compiled]
        self.needs_means = any("mean" not in route.skips for route in routes)
        self.needs_counts = (
            "counts" in self.scope.names
            or bool(self.in_python)
            or (setup.is_complete and population.rules.encoding == "counts")
            or any(route.needs_payoffs for route in routes)
        )
        self.observe = self._observe()

    def compile(self, phase: Any, degree: int = 0, **extras: Any) -> int:
        compiled = self.setup.compile(phase, self.setup.n_actions, degree, **extras)
        self.drawn |= compiled.global_generators
        return compiled.address

    def _of_game(self, phase: Any, *hooks: str) -> int:
        """Return the address of a phase that calls the game's hooks, or 0 if one is Python."""
        if any(hook in self.in_python for hook in hooks):
            return 0
        return self.compile(phase, games=self.scope.view, seen=self.seen)

    def _observe(self) -> int:
        encoding = self.population.rules.encoding
        if encoding == "own":
            return self._of_game(game_phases.observe, "observe") or InPython.OBSERVE
        if encoding == "none":
            return 0
        return self.compile(game_phases.OBSERVERS[encoding], self.setup.degree)

    def address(self, route: Route, phase: str) -> int:
        """Return the address of one of the phases that differ between agents."""
        if phase == "filter" and "mean" in route.skips:
            return self.setup.compile(
                agent_phases.pass_rewards_on, is_watched=self.needs_means
            ).address
        if phase == "decay" and route.phases.get("learn", 0) > 0:
            learners = plain_view(learner_home(0), Boltzmann)
            return self.setup.compile(agent_phases.decay, learners=learners).address
        if phase == "observe":
            return self.observe
        if phase == "imagine" and route.needs_payoffs:
            return self._of_game(game_phases.imagine, "update_world", "payoff") or InPython.IMAGINE
        if phase == "check_payoffs" and route.needs_payoffs:
            return kernel(game_phases.check_payoffs, world_view()).address
        return route.phases.get(phase, 0)

    def order(self) -> list[tuple[int, Any]]:
        """Return each phase's scope, and its address or the name under which routes have it."""
        model, population, routes = self.model, self.population, self.routes
        world, known = population.storage.world, sorted({key for r in routes for key in r.phases})
        has_python_controller = any(route.has_python_controller for route in routes)
        order: list[tuple[int, Any]] = [(AGENTS, key) for key in known if key.startswith("explore")]
        order.append((AGENTS, "choose"))
        if world.read("error_rate"):
            order.append((RUNS, kernel(game_phases.tremble, world_view()).address))
        order += [(RUNS, InPython.FORCE)] * bool(model._forced)
        order.append((RUNS, self.compile(game_phases.carry_out, needs_counts=self.needs_counts)))
        if any(route.needs_payoffs for route in routes):
            if not len(population.storage["payoffs"]):
                population.storage["payoffs"] = np.zeros(population.size * population.n_actions)
            order += [(LEARNING_AGENTS, "imagine"), (LEARNING_AGENTS, "check_payoffs")]
        if not is_stock(model, "update_world"):
            address = self._of_game(game_phases.update_world, "update_world")
            order.append((RUNS, address or InPython.UPDATE_WORLD))
        if address := self._of_game(game_phases.pay, "payoff"):
            order.append((RUNS, address))
        else:
            order += [
                (RUNS, InPython.PAY),
                (RUNS, kernel(game_phases.settle, world_view()).address),
            ]
        if self.observe:
            order.append(
                (RUNS, self.observe) if population.rules.encoding == "own" else (AGENTS, "observe")
            )
        order += [(CONTROLLERS, "adjust")] * ("adjust" in known)
        order += [(RUNS, InPython.ADJUST)] * has_python_controller
        if self.needs_means and (world.read("reading") != LATEST or self.setup.is_complete):
            order.append((RUNS, kernel(agent_phases.show, world_view()).address))
        order.append((AGENTS, "filter"))
        learning = ["credit", *(key for key in known if key.startswith("rate")), "learn"]
        order += [(LEARNING_AGENTS, key) for key in learning if key in known]
        decays = population.storage.agents["decay"]
        order += [(LEARNING_AGENTS, "decay")] * bool(((decays > 0) & (decays < 1)).any())
        order += [(AGENTS, "evaluate")] * ("evaluate" in known)
        order += [(CONTROLLERS, "adapt")] * ("adapt" in known)
        order += [(RUNS, InPython.ADAPT)] * has_python_controller
        if model.parameters.evolves:
            order.append((RUNS, kernel(imitation.tally, world_view()).address))
        return order

    def generators(self) -> set[str]:
        """Return the sources of random numbers that methods draw from."""
        names = self.scope.names.union(*(route.names for route in self.routes))
        python = [each for route in self.routes for each in route.python_methods]
        if self.in_python:
            python += [method_of(self.model, hook) for hook in self.in_python]
            python += [each for base in type(self.model).__mro__ for each in vars(base).values()]
        draws = any(map(_draws_from_numpy, filter(_is_function, python)))
        return self.drawn | ({"rng"} & names) | ({"python"} if draws else set())


def _is_function(value: Any) -> bool:
    return isinstance(value, types.FunctionType)


@functools.lru_cache(maxsize=4096)
def _draws_from_numpy(function: Any, depth: int = 4) -> bool:
    """Say whether a user's function, or one that it calls, draws from NumPy's global generator."""
    if (function.__module__ or "").partition(".")[0] in ("mesa", "mesa_learners"):
        return False
    names = names_in(function)
    values = [function.__globals__[name] for name in names & function.__globals__.keys()]
    return any(
        value is np.random
        or (value is np and "random" in names)
        or isinstance(getattr(value, "__self__", None), np.random.RandomState)
        or (depth > 0 and _is_function(value) and _draws_from_numpy(value, depth - 1))
        for value in values
    )
