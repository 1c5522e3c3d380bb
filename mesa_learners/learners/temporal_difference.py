"""Q-learning and its close relatives: Q(s, a) moves toward r + discount × a future value."""

from typing import Any, ClassVar

from mesa_learners.jit.storage import FRACTION
from mesa_learners.jit.traits import Trait
from mesa_learners.learners.row import changes_one_value
from mesa_learners.learners.rules import FORBIDDEN, q_update
from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.overrides import compiled

_NONE = -1
_USUAL_LOSS_RATE = 0.05


class QLearner(TabularLearner):
    """Q-learning (Watkins): the future value is max Q(s′, ·).

    Attributes:
        learning_rate: The share of the error that one update removes.
        discount: The weight of the next state's value.
    """

    learning_rate: Any = Trait(0.5, FRACTION)
    discount: Any = Trait(0.5, FRACTION)

    @changes_one_value
    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Move Q(s, a) toward its target."""
        future = 0.0 if done else self.best_value(next_state)
        self.move(state, action, reward, future, self.learning_rate)

    @compiled
    def move(self, state: int, action: int, reward: float, future: float, rate: float) -> None:
        """Move Q(s, a) toward reward + discount × future."""
        self.q[state, action] = q_update(self.q[state, action], reward, future, rate, self.discount)


class SarsaLearner(QLearner):
    """SARSA: the future value is Q(s′, a′), for the action a′ really taken.

    So each update is applied one step later, once a′ is known. If the agent never acts in s′,
    as when an episode is cut short, the value that it could expect there is used.
    """

    _per_agent = ("_held_state", "_held_action", "_held_reward", "_held_next_state")
    _indices: ClassVar = {
        "_held_state": "state",
        "_held_action": "action",
        "_held_next_state": "state",
    }
    _held_state: Any = Trait(_NONE, kind="i8")
    _held_action: Any = Trait(0, kind="i8")
    _held_reward: Any = Trait(0.0)
    _held_next_state: Any = Trait(0, kind="i8")

    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Finish the update of the step before, and hold this one."""
        if self._held_state != _NONE:
            if state == self._held_next_state and self.q[state, action] > FORBIDDEN:
                future = self.q[state, action]
            else:
                future = self.expected_value(self._held_next_state)
            self.move(
                self._held_state, self._held_action, self._held_reward, future, self.learning_rate
            )
        self._held_state, self._held_action = _NONE if done else state, action
        self._held_reward, self._held_next_state = reward, next_state
        if done:
            self.move(state, action, reward, 0.0, self.learning_rate)

    @compiled
    def state_to_update(self, state: int) -> int:
        """Return the state of the step that is held."""
        return state if self._held_state == _NONE else self._held_state

    @compiled
    def visits_of_update(self, state: int, action: int) -> float:
        """Return the visits of the step that is held."""
        if self._held_state == _NONE:
            return self.visits[state, action] + 1  # type: ignore[no-any-return]
        return self.visits[self._held_state, self._held_action]  # type: ignore[no-any-return]

    def _take_step(
        self, state: int, action: int, reward: float, next_state: int, done: bool
    ) -> None:
        # The action that is held was allowed when it was taken, and is owed its update.
        held = (self._held_state, self._held_action) if self._has_forbidden else None
        if held not in self._forbidden_values or self.q[held] > FORBIDDEN:
            super()._take_step(state, action, reward, next_state, done)
            return
        self.q[held] = self._forbidden_values[held]
        try:
            super()._take_step(state, action, reward, next_state, done)
        finally:
            self._forbidden_values[held], self.q[held] = float(self.q[held]), FORBIDDEN

    def _stand_in_for(self, state: int) -> int:
        return state  # Its future value is that of an action taken, which was allowed.


class ExpectedSarsaLearner(QLearner):
    """Expected SARSA: the future value is Σ P(a′) Q(s′, a′)."""

    @changes_one_value
    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Move Q(s, a) toward its target."""
        future = 0.0 if done else self.expected_value(next_state)
        self.move(state, action, reward, future, self.learning_rate)


class _LossRate(Trait):
    def __get__(self, owner: Any, kind: type) -> Any:
        rate = super().__get__(owner, kind)
        is_unset = owner is not None and rate == _NONE
        return min(_USUAL_LOSS_RATE, owner.learning_rate) if is_unset else rate


class HystereticLearner(QLearner):
    """Hysteretic Q-learning: bad news is learned at `loss_rate`, and good at `learning_rate`.

    A low `loss_rate` keeps a learner from blaming its action for others' exploration. Unless it
    is given, it is 0.05, or the `learning_rate` if that is lower.
    """

    loss_rate: Any = _LossRate(_NONE, FRACTION)

    @changes_one_value
    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Move Q(s, a) toward its target, slowly if that is below it."""
        future, rate = 0.0 if done else self.best_value(next_state), self.learning_rate
        if reward + self.discount * future < self.q[state, action]:
            rate = min(_USUAL_LOSS_RATE, rate) if self.loss_rate == _NONE else self.loss_rate
        self.move(state, action, reward, future, rate)
