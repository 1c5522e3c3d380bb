"""The base of learning rules that keep tables of states and actions, and run compiled."""

import copy
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np

from mesa_learners.jit.code import check_method, handle_of, kernel, methods_used
from mesa_learners.jit.storage import Storage
from mesa_learners.learners import row, rules, saving
from mesa_learners.learners.base import Choice
from mesa_learners.learners.live import Values
from mesa_learners.learners.policies import (
    Boltzmann,
    ChoiceRule,
    EpsilonGreedy,
    Policy,
    Proportional,
)
from mesa_learners.learners.row import Form
from mesa_learners.learners.schedules import counts_visits
from mesa_learners.learners.settings import Settings
from mesa_learners.learners.tables import ALONE
from mesa_learners.overrides import Watched, compiled, is_compiled, is_stock, stock

_PROTOCOL = ("choose", "update", "probabilities", "remember", "values", "state_number")
_HELPERS = ("best_value", "expected_value", "best_action")


class TabularLearner(Settings):
    """A learning rule. Subclass it, and define `learn` on the numbers of states and actions.

    Numbers on the class are its settings, and each learner has its own copy. With `@compiled`,
    `learn` and `score` run compiled, in any model.

    Args:
        actions: The actions, or their number.
        n_states: The number of states, if they are 0, 1, 2 and so on. Without it a state is
            any hashable value, and the table grows as states are met.
        policy: The choice rule. The default is the class's `default_policy`.
        seed: For a learner with no agent. A `LearningAgent` seeds its learner from its model.
        **settings: A number or a schedule for any of the class's settings.

    Attributes:
        tables: The names of any tables that the rule keeps besides `q`, each `[state, action]`.
            One named `visits` is counted for it.
        initial_value: What `q` starts at.
        age: The number of steps that the learner has learned from.
    """

    _per_agent: ClassVar[tuple[str, ...]] = ()
    _indices: ClassVar[Mapping[str, str]] = {}  # The traits that number a "state" or an "action".
    _handle: Any
    _pick_kernel: Any
    _step_kernel: Any

    def __init__(
        self,
        actions: int | Sequence[Hashable],
        n_states: int | None = None,
        *,
        policy: ChoiceRule | None = None,
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(actions, n_states)
        self.n_actions = len(self._actions)
        self._move_in(Storage(row.ALONE), ALONE, 0)
        self._storage.grow("learners", 1, len(self._trait_fields))
        for vector in ("payoffs", "scores"):
            self._storage[vector] = np.zeros(self.n_actions)
        self._rows.write("n_actions", self.n_actions)
        self._schedules, self._defaults = {}, {}
        self._take_settings(settings)
        if "q" in self.first_values() and "initial_value" not in settings:
            self.initial_value = self.first_values()["q"]
        self.check_settings()
        self.policy = policy or self.default_policy
        wants_visits = any(map(counts_visits, self._schedules.values()))
        self._tables = tuple(dict.fromkeys(("q", *self.tables, *["visits"] * wants_visits)))
        self._resize(1 if n_states is None else len(self._states))
        self._seed_at_first(seed)
        self._needs_payoffs, self._is_made = self.form.uses("payoffs"), True

    @classmethod
    def _plain(cls, *arguments: Any, **options: Any) -> Self:
        """Return a learner that its class's own `__init__` has not seen."""
        learner = object.__new__(cls)
        TabularLearner.__init__(learner, *arguments, **options)
        return learner

    def __getstate__(self) -> dict[str, Any]:
        unplanned = {"_edits": -1, "_handle": None, "_pick_kernel": None, "_step_kernel": None}
        return vars(self) | unplanned

    def __copy__(self) -> Self:
        # A shallow copy would share its row with the original.
        return copy.deepcopy(self) if self._home is ALONE else saving.detached(self)

    # What a rule defines.

    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Change the tables after one step. If `done`, the episode has ended."""
        raise NotImplementedError(f"{type(self).__name__} must define learn().")

    @stock
    @compiled
    def score(self, state: int, action: int) -> float:
        """Return what the policy is to weigh for an action."""
        return self.q[state, action]  # type: ignore[no-any-return]

    @compiled
    def state_to_update(self, state: int) -> int:
        """Return the state whose values `learn` will change, after a step from `state`."""
        return state

    # What a rule can use.

    def best_value(self, state: int) -> float:
        """Return max_a Q(s, a) over the allowed actions."""
        return rules.best_future(self._table()[state])

    def best_action(self, state: int) -> int:
        """Return the number of the first action with the largest value."""
        return rules.first_best(self._table()[state])

    def expected_value(self, state: int) -> float:
        """Return Σ_a P(a) × Q(s, a) under the policy."""
        values = self._table()[state]
        if self._has_own_chances():
            chances = self.probabilities(self._states[state])
            return float(chances[chances > 0] @ values[chances > 0])
        return rules.expected_future(values, self._choice_temperature, self.epsilon)

    @compiled
    def visits_of_state(self, state: int) -> float:
        """Return how often the learner has chosen in a state, this time too."""
        visits = 1.0
        for action in range(self.n_actions):
            visits += self.visits[state, action]
        return visits

    @compiled
    def visits_of_update(self, state: int, action: int) -> float:
        """Return how often the value that `learn` will change has been visited, this time too."""
        return self.visits[state, action] + 1  # type: ignore[no-any-return]

    # What its user calls.

    @stock
    def probabilities(self, state: Hashable) -> Values:
        """Return the chance of each action in a state."""
        values, number = self.values(state).copy(), self._states.find(state)
        if number >= 0 and not is_stock(self, "score"):
            values = self._scores(number)
        if not isinstance(self._policy, Policy):
            chances = np.empty(len(values))
            rules.fill_probabilities(values, self._choice_temperature, self.epsilon, chances)
            return chances
        is_allowed = values > rules.FORBIDDEN
        given = np.asarray(self._policy.probabilities(values[is_allowed]), dtype=float)
        if given.shape != (is_allowed.sum(),) or given.min() < 0 or not abs(given.sum() - 1) < 1e-6:
            raise ValueError(
                f"{type(self._policy).__name__}.probabilities should return {is_allowed.sum()} "
                f"chances that add up to 1; got {given}"
            )
        chances = np.zeros(len(values))
        chances[is_allowed] = given
        return chances

    def serve(self, choice: Choice) -> None:
        """Turn to one of the agents that share this learner."""
        if self._per_agent:
            self._choice.kept = [getattr(self, name) for name in self._per_agent]
            fresh = (getattr(type(self), name) for name in self._per_agent)
            for name, value in zip(self._per_agent, choice.kept or fresh, strict=True):
                setattr(self, name, value)
        vars(self)["_choice"] = choice

    def save(self, path: str | PathLike[str]) -> None:
        """Write this learner alone to a file: its tables, labels, settings and random stream."""
        saving.save(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Return the learner of this class that `save` wrote."""
        return saving.load(cls, path)  # type: ignore[no-any-return]

    # Which code runs: compiled, or the rule's own in Python.

    @property
    def form(self) -> Form:
        """All that decides this learner's compiled code."""
        policy = next(
            (kind for kind in (EpsilonGreedy, Proportional) if isinstance(self._policy, kind)),
            Boltzmann,
        )
        return Form(type(self), policy, self._tables, tuple(sorted(self._schedules.items())))

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this learner's methods."""
        return (
            is_stock(self, *_PROTOCOL)
            and not isinstance(self._policy, Policy)
            and self._compiles("learn")
            and self._compiles("score")
        )

    def _compiles(self, name: str) -> bool:
        """Say whether a method and all that it calls are compiled, and not replaced."""
        has_own_helper = any(
            getattr(type(self), helper) is not getattr(TabularLearner, helper)
            and not is_compiled(getattr(type(self), helper))
            for helper in _HELPERS
        )
        used = methods_used(type(self), name)
        return (
            is_compiled(used[name])
            and not has_own_helper
            and vars(self).keys().isdisjoint((*used, *_HELPERS))
        )

    def _plan(self) -> None:
        """Find the compiled code for this learner, as far as it has none of its own in Python."""
        self._catch_up()
        form, home = self.form, replace(self._home, n_actions=0, epoch=None)
        picks = steps = None
        if self._compiles("score") and not self._has_own_chances():
            view = row.learner_view(form, home, ["score"])
            if "score" in view.members:
                check_method(view, "score", "i8", "i8")
            picks = kernel(row.call_pick, view, "i8 i8", True).run
        needs_python = self._has_own_chances() and form.uses("expected_value")
        if self._compiles("learn") and not needs_python:
            view = row.learner_view(form, home, ["learn"])
            check_method(view, "learn", "i8", "i8", "f8", "i8", "?", gives_number=False)
            steps = kernel(row.call_take_step, view, "i8 i8 i8 f8 i8 ?", True).run
        vars(self).update(
            _edits=Watched.edits,
            _handle=handle_of(self._storage),
            _pick_kernel=picks,
            _step_kernel=steps,
            _needs_payoffs=form.uses("payoffs"),
        )

    def _call(self, function: Any, kinds: str, *arguments: Any) -> Any:
        home = replace(self._home, n_actions=0, epoch=None)
        view = row.plain_view(home, self.form.policy)
        return kernel(function, view, kinds, True).run(self._handle, self._index, *arguments)

    def _pick(self, state: int) -> int:
        if self._edits != Watched.edits:
            self._plan()
        if self._schedules:
            visits = self.visits_of_state(state) if "visits" in self._tables else 1
            self._follow_schedules(visits, exploring=True)
        action: int
        if self._pick_kernel is not None:
            action = self._pick_kernel(self._handle, self._index, state)
        elif self._has_own_chances():
            passed = np.cumsum(self.probabilities(self._states[state]))
            draw = self._call(row.call_draw, "i8")
            action = int(passed.searchsorted(draw * passed[-1], "right"))
            action = action if action < self.n_actions else -1
        else:
            self._storage["scores"][: self.n_actions] = self._scores(state)
            action = self._call(row.call_pick, "i8 i8", state)
        if action < 0:
            raise ValueError(f"State {self._states[state]!r} allows no action.")
        return action

    def _learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        if self._edits != Watched.edits:
            self._plan()
        if self._has_forbidden and self._forbidden_in(state) != self._choice.forbidden:
            self._learn_as_chosen(state, action, reward, next_state, done)
        else:
            self._take_step(state, action, reward, next_state, done)

    def _take_step(
        self, state: int, action: int, reward: float, next_state: int, done: bool
    ) -> None:
        if self._needs_payoffs:
            self.payoffs[:], self._choice.payoffs = self._choice.payoffs, None
            self.payoffs[action] = reward
        if self._schedules:
            visits = self.visits_of_update(state, action) if "visits" in self._tables else 1
            self._follow_schedules(visits, exploring=False)
        if self._step_kernel is not None:
            self._step_kernel(self._handle, self._index, state, action, reward, next_state, done)
            return
        self._rows.write("age", self.age + 1, self._index)
        if "visits" in self._tables:
            self.visits[state, action] += 1
        self.learn(state, action, reward, next_state, done)
        self._call(row.call_decay, "i8")

    def _learn_as_chosen(
        self, state: int, action: int, reward: float, next_state: int, done: bool
    ) -> None:
        """Learn among the actions that there were to choose from, which are no longer those."""
        is_allowed = self._table()[state] > rules.FORBIDDEN
        # Only compiled code can be handed a row that belongs to no state.
        if next_state == state and not done and self._step_kernel is not None:
            next_state = self._stand_in_for(state)
        self._forbid_only(state, self._choice.forbidden)
        try:
            self._take_step(state, action, reward, next_state, done)
        finally:
            self._allow(state, set(np.flatnonzero(is_allowed).tolist()))

    def _has_own_chances(self) -> bool:
        return isinstance(self._policy, Policy) or not is_stock(self, "probabilities", "values")

    def _scores(self, state: int) -> Values:
        return np.array(
            [
                self.score(state, action) if value > rules.FORBIDDEN else value
                for action, value in enumerate(self._table()[state].tolist())
            ],
            float,
        )
