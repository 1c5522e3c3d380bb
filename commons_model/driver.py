"""Resumes the compiled cycle, and does Python's part of each phase when it pauses."""

import numbers
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple, NoReturn

import numpy as np
from numpy.typing import NDArray

from commons_model import cycle, phases
from commons_model.agents import CommonsAgent
from commons_model.game import ACTIONS
from commons_model.parameters import MAX_AMOUNT
from commons_model.population import Population
from commons_model.routes import plan_routes
from commons_model.world import (
    BATCH,
    HOOKS,
    IN_PYTHON,
    LANES,
    MEASURES,
    NEIGHBOR,
    PLAYER,
    STOCK,
    TYPE_MEASURES,
    World,
)
from mesa_learners.jit.rows import Cell
from mesa_learners.overrides import Watched

_ALPHA, _BETA = Cell[float](PLAYER, "alpha"), Cell[float](PLAYER, "beta")
_FILTERED = Cell[float](PLAYER, "filtered")


def checked_delta(value: Any, name: str) -> float:
    """Return a value of Δ, or raise a `ValueError` that blames `name`."""
    if not isinstance(value, numbers.Real) or not abs(float(value)) <= MAX_AMOUNT:
        raise ValueError(f"{name}: Δ should be a number within ±{MAX_AMOUNT:g}; got {value!r}")
    return float(value)


class Loop(NamedTuple):
    """A paused cycle, and its arrays: it counts no references, so they are kept alive here."""

    pauses: Iterator[int]
    world: World
    rows: NDArray[np.int64]


class Driver:
    """Runs a population's cycles. It holds no state of the run, and is remade after a pickle."""

    def __init__(self, population: Population, agents: Sequence[CommonsAgent]) -> None:
        self.population, self.agents = population, agents
        self.world = _world(population)
        self._plan()

    def _plan(self) -> None:
        routed = plan_routes(self.population, self.agents)
        self._edits = Watched.edits
        self._own_learn = {agent._index for agent, route in routed if route.has_own_learn}
        split = [(agent, route) for agent, route in routed if not route.has_own_learn]
        self._choosers = [agent for agent, route in routed if route.choose_by == IN_PYTHON]
        self._steppers = [agent for agent, route in routed if route.has_own_step]
        self._learners = [agent for agent, route in split if route.learn_by != STOCK]
        self._controlled = [agent for agent, route in split if route.control_by != STOCK]
        self._controllers = [*{id(a.controller): a.controller for a in self._controlled}.values()]
        self._evaluators = [
            (agent, route.evaluate_by == IN_PYTHON)
            for agent, route in split
            if IN_PYTHON in (route.evaluate_by, route.control_by)
        ]
        busy = {
            cycle.ACT: self._choosers,
            cycle.CONTROL: self._controllers,
            cycle.LEARN: self._learners or self._evaluators,
            cycle.STEP: self._steppers,
        }
        self.world.game["python_phases"] = sum(-phase for phase, work in busy.items() if work)
        self.world.game["n_choosing"] = len(self.world.learners)
        self.world.tuned[:] = True
        if routed:
            rows = self.population.layout.controller_of[self.world.players["control_by"] == STOCK]
            self.world.tuned[:] = np.isin(np.arange(len(self.world.tuned)), rows)

    def start(self, rows: NDArray[np.int64], cycles_per_row: int) -> Loop:
        """Return a loop that `finish` can drive, any number of times, to fill `rows`."""
        return Loop(cycle.cycles(self.world, rows, cycles_per_row), self.world, rows)

    def finish(self, loop: Loop) -> None:
        """Run a loop until it has filled its rows."""
        if self._edits != Watched.edits:
            self._plan()
        while (pause := next(loop.pauses)) != cycle.DONE:
            if pause >= 0:
                self._filter(self.agents[pause])
            else:
                _PHASES[pause](self)

    def _schedule(self) -> None:
        game, environment = self.world.game[0], self.population.parameters.environment
        assert callable(environment)
        game.delta = checked_delta(environment(int(game.cycle)), "environment")

    def _act(self) -> None:
        for agent in self._choosers:
            action: Any = agent.act(agent.state, agent.others)
            if not isinstance(action, numbers.Real) or action not in (0, 1, 2):
                self._refuse(agent, phases.CHOOSE, action)
            self.world.choices[agent._index] = number = int(float(action))
            agent.learner.remember(agent.state, number)

    def _control(self) -> None:
        for controller in self._controllers:
            controller.adjust()
        for agent in self._controlled:
            self._note_slopes(agent)

    def _note_slopes(self, agent: CommonsAgent) -> None:
        _ALPHA.write(agent, self._checked(agent, phases.FILTER, agent.alpha))
        _BETA.write(agent, self._checked(agent, phases.FILTER, agent.beta))

    def _filter(self, agent: CommonsAgent) -> None:
        if agent._index in self._own_learn:
            agent.learner.remember(agent.state, agent.action)
            agent.learn(agent.reward, agent.next_state, agent.others)
            self._note_slopes(agent)
        else:
            _FILTERED.write(agent, self._checked(agent, phases.FILTER, agent.filter(agent.others)))

    def _learn(self) -> None:
        for agent in self._learners:
            agent.learner.remember(agent.state, agent.action)
            agent.learner.update(agent.filtered, agent.next_state, False)
        for agent, in_python in self._evaluators:
            if in_python:
                signal = agent.evaluate(agent.others)
                agent.evaluation = self._checked(agent, phases.EVALUATE, signal)
            agent.controller.receive(agent.evaluation)
        for controller in self._controllers:
            controller.adapt()

    def _step(self) -> None:
        for agent in self._steppers:
            agent.step()

    def _between_cycles(self) -> None:
        if self._edits != Watched.edits:
            self._plan()

    def _fault(self) -> None:
        game = self.world.game[0]
        self._refuse(self.agents[game.faulty_agent - 1], game.faulty_hook, float(game.faulty_value))

    def _checked(self, agent: CommonsAgent, hook: int, value: Any) -> float:
        if not (isinstance(value, (float, numbers.Real)) and abs(float(value)) < phases.MAX_SIGNAL):
            self._refuse(agent, hook, value)
        return float(value)

    def _refuse(self, agent: CommonsAgent, hook: int, value: Any) -> NoReturn:
        wanted = "a finite number. If it grew step by step, the filter diverges"
        if hook == phases.CHOOSE:
            wanted = ", ".join(f"{number} for {name}" for number, name in enumerate(ACTIONS))
        raise ValueError(
            f"agent_type: {HOOKS[hook]}() of {agent.type_name!r} gave {value!r} for agent "
            f"{agent.unique_id} in cycle {self.world.game[0].cycle}. It should return {wanted}."
        )


_PHASES: dict[int, Callable[[Driver], None]] = {
    cycle.SCHEDULE: Driver._schedule,
    cycle.ACT: Driver._act,
    cycle.CONTROL: Driver._control,
    cycle.LEARN: Driver._learn,
    cycle.STEP: Driver._step,
    cycle.BREATH: Driver._between_cycles,
    cycle.FAULT: Driver._fault,
}


def _world(population: Population) -> World:
    layout, learners, cells = population.layout, population.learners.records, population.cells
    return World(
        game=population.game.records,
        players=population.players.records,
        members=layout.neighborhoods.members,
        learners=learners,
        q=population.q,
        controllers=population.controllers.records,
        tuned=np.empty(layout.n_tuned, np.bool_),
        choices=np.zeros(len(learners) + LANES, np.int32),
        spare_bits=np.zeros(len(learners), np.int32),
        batch=np.zeros(1, BATCH),
        others=np.zeros(layout.largest_neighborhood, NEIGHBOR),
        measures=cells[: len(MEASURES)].view(MEASURES),
        type_measures=cells[len(MEASURES) :].view(TYPE_MEASURES),
        cells=cells,
        type_sizes=layout.sizes,
    )
