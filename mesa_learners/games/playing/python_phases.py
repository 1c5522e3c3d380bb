"""The phases of a cycle, for the games and agents that are written in plain Python."""

import contextlib
import numbers
import operator
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from mesa_learners.engine import agent_phases, game_phases
from mesa_learners.engine import world as causes
from mesa_learners.engine.world import MAX_SIGNAL, world_view
from mesa_learners.games.playing.faults import fault
from mesa_learners.games.playing.routes import InPython
from mesa_learners.games.playing.scope import seen_view
from mesa_learners.jit.code import handle_of, kernel
from mesa_learners.jit.views import PythonRow
from mesa_learners.learners.rules import FORBIDDEN

_MOST_NEIGHBORS_KEPT = 100
_PLAIN_NUMBERS = {int, float, bool, np.int64, np.float64, np.bool_}


class Seen(NamedTuple):
    """An agent, as a game's methods see it."""

    index: int  # type: ignore[assignment]
    action: int
    state: int
    reward: float


class PythonPhases:
    """Does Python's part of a cycle. Each phase takes the range that the compiled loop gives.

    Attributes:
        controlled: The players whose controllers are called from Python.
        is_in_game: Whether one of the game's own methods is running.
    """

    def __init__(self, model: Any) -> None:
        self.model, self.players, self.population = model, model._players, model._population
        self.storage, self.agents = self.population.storage, self.population.storage.agents
        self.controlled: list[int] = []
        self.is_in_game = False
        self._pickers: list[Callable[[Any], Any]] | None = None

    def run(self, phase: int, start: int, stop: int) -> None:
        """Run one call of a phase."""
        _PHASES[phase](self, range(start, stop))

    # The game

    def _neighborhoods(self) -> Iterator[tuple[Seen, tuple[Seen, ...]]]:
        population = self.population
        fields = (population.players(name).tolist() for name in ("action", "state", "reward"))
        rows = zip(range(population.size), *fields, strict=True)
        seen = tuple(map(tuple.__new__, [Seen] * population.size, rows))
        pickers: Any = self._pickers
        if pickers is None:
            pickers = map(_picker, map(population.neighbors, range(population.size)))
            if population.players("degree").mean() <= _MOST_NEIGHBORS_KEPT:
                pickers = self._pickers = list(pickers)
        return ((me, pick(seen)) for me, pick in zip(seen, pickers, strict=True))

    def _for_each_agent(self, name: str, cause: int) -> Any:
        method, self.is_in_game = getattr(self.model, name), True
        try:
            values = [method(me, others) for me, others in self._neighborhoods()]
        finally:
            self.is_in_game = False
        if set(map(type, values)) <= _PLAIN_NUMBERS:
            with contextlib.suppress(OverflowError):
                return np.array(values, float)
        return np.array([self._checked(index, cause, each) for index, each in enumerate(values)])

    def _update_world(self, _: range) -> None:
        self.is_in_game = True
        try:
            self.model.update_world()
        finally:
            self.is_in_game = False

    def _pay(self, _: range) -> None:
        self.population.players("earned")[:] = self._for_each_agent("payoff", causes.PAYOFF)

    def observe(self, _: range = range(0)) -> None:
        """Have each agent see the state that the game's `observe` gives."""
        states = self._for_each_agent("observe", causes.OBSERVE)
        n_states = self.population.rules.own_states
        fits = (states >= 0) & (states < n_states) & (states == np.floor(states))
        if not fits.all():
            raise fault(self.model, causes.OBSERVE, int(fits.argmin()), states.item(fits.argmin()))
        self.population.players("next_state")[:] = states

    def _imagine(self, agents: range) -> None:
        world = PythonRow(world_view(seen=seen_view(0, 0)), self.storage)
        vars(world)["games"] = [self.model]
        attributes, self.is_in_game = dict(vars(self.model)), True
        try:
            game_phases.imagine(world, agents.start, agents.stop)
        finally:
            vars(self.model).update(attributes)
            self.is_in_game = False

    def _force(self, _: range) -> None:
        forced = self.model._forced
        for index, action in forced.items():
            self.agents.write("choice", action, index)
        forced.clear()
        self.model._driver.is_stale = True

    # The agents

    def _choose(self, indices: range) -> None:
        players, agents, rules = self.players, self.agents, self.population.rules
        for index in indices:
            agents.write("state", state := agents.read("next_state", index), index)
            agent, choice = players.agent(index), self._served(index)
            action = given = agent.act(agent.state, agent.others)
            if isinstance(action, str) and action in rules.actions:
                action = rules.actions.index(action)
            is_number = isinstance(action, numbers.Real | np.bool_)
            if not (is_number and 0 <= action < len(rules.actions) and action == int(action)):
                raise fault(self.model, causes.CHOOSE, index, given)
            if len(rules.first_values) > 1 and rules.first_values[state, int(action)] == FORBIDDEN:
                raise fault(self.model, causes.CHOOSE, index, given)
            agents.write("choice", int(action), index)
            choice.is_credited = True  # Whichever phase learns will name the action carried out.

    def _served(self, index: int) -> Any:
        """Turn a player's learner to it, in case others share that, and return its choice."""
        choice, learner = self.players.choice(index), self.players.learner(index)
        if learner._choice is not choice:
            learner.serve(choice)
        choice.is_frozen = not self.agents.read("learning", index)
        return choice

    def _credit(self, index: int) -> tuple[Any, Any]:
        """Have a player's learner credit the action that was carried out. Return the two."""
        agent, learner = self.players.agent(index), self.players.learner(index)
        choice, n_actions = self._served(index), self.population.n_actions
        learner.remember(agent.state, learner._actions[agent.action])
        if len(payoffs := self.storage["payoffs"]):
            choice.payoffs = payoffs[index * n_actions :][:n_actions].copy()
        return agent, learner

    def _watched(self, index: int, learn: Callable[[], None]) -> None:
        """Learn, and note it if the player's greedy policy changes."""
        world, learner = self.storage.world, self.players.learner(index)
        if not (world.read("stable_for") and self.players.agent(index).follows_learner):
            return learn()
        before = learner._table().argmax(axis=1)
        learn()
        if not np.array_equal(before, learner._table().argmax(axis=1)):
            self.storage.runs.write("last_change", world.read("cycle") + 1)
        return None

    def _controllers(self) -> list[Any]:
        learning = (index for index in self.controlled if self.agents.read("learning", index))
        return list({id(each): each for each in map(self.players.controller, learning)}.values())

    def _adjust(self, _: range) -> None:
        for controller in self._controllers():
            controller.adjust()
        for index in self.controlled:
            self.players.mirror_slopes(index)

    def _filter(self, indices: range, own_learn: bool = False) -> None:
        handle, players = handle_of(self.storage), self.players
        find_mean = kernel(agent_phases.find_mean, world_view(), "i8").run
        publish = kernel(agent_phases.publish, world_view(), "i8 f8").run
        for index in indices:
            find_mean(handle, index)
            agent = players.agent(index)
            filtered = self._own_learn(index) if own_learn else agent.filter(players.others(index))
            if type(filtered) is not float:
                filtered = self._checked(index, causes.FILTER, filtered)
            publish(handle, index, filtered)

    def _own_learn(self, index: int) -> float:
        agent, _ = self._credit(index)
        self._watched(index, lambda: agent.learn(agent.reward, agent.next_state, agent.others))
        self.players.mirror_slopes(index)
        return agent.filtered  # type: ignore[no-any-return]

    def _learn(self, indices: range) -> None:
        for index in indices:
            agent, learner = self._credit(index)
            self._watched(index, lambda: learner.update(agent.filtered, agent.next_state, False))  # noqa: B023

    def _evaluate(self, indices: range) -> None:
        for index in indices:
            agent = self.players.agent(index)
            signal = self._checked(index, causes.EVALUATE, agent.evaluate(agent.others))
            self.agents.write("evaluation", signal, index)
            if self.agents.read("learning", index):
                agent.controller.receive(signal)

    def _adapt(self, _: range) -> None:
        for controller in self._controllers():
            controller.adapt()

    def _checked(self, index: int, cause: int, value: Any) -> float:
        is_number: bool = isinstance(value, numbers.Real | np.bool_)
        if not (is_number and abs(value) < MAX_SIGNAL):
            raise fault(self.model, cause, index, value)
        return float(value)


def _picker(places: list[int]) -> Callable[[Any], Any]:
    """Return a function that picks a tuple of items."""
    if len(places) > 1:
        return operator.itemgetter(*places)
    return operator.itemgetter(slice(places[0], places[0] + 1) if places else slice(0))


_PHASES: dict[int, Callable[[PythonPhases, range], None]] = {
    InPython.CHOOSE: PythonPhases._choose,
    InPython.FORCE: PythonPhases._force,
    InPython.IMAGINE: PythonPhases._imagine,
    InPython.UPDATE_WORLD: PythonPhases._update_world,
    InPython.PAY: PythonPhases._pay,
    InPython.OBSERVE: PythonPhases.observe,
    InPython.ADJUST: PythonPhases._adjust,
    InPython.FILTER: PythonPhases._filter,
    InPython.OWN_LEARN: lambda phases, indices: phases._filter(indices, own_learn=True),
    InPython.LEARN: PythonPhases._learn,
    InPython.EVALUATE: PythonPhases._evaluate,
    InPython.ADAPT: PythonPhases._adapt,
}
