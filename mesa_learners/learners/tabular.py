"""Tabular learners, for any model with hashable states and a few actions."""

import math
import numbers
import secrets
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mesa_learners.jit.rows import Cell, Rows, RowView, fraction
from mesa_learners.jit.streams import stream_for
from mesa_learners.learners import learning, rules
from mesa_learners.learners.learning import LEARNER, Table
from mesa_learners.learners.policies import Boltzmann, ChoiceRule, EpsilonGreedy, Policy
from mesa_learners.overrides import Watched, WatchedType, is_stock, stock
from mesa_learners.parameters import ParameterError, Parameters

MAX_TABLE_BYTES = 4 * 2**30


class _Settings(Parameters):
    n_actions: int = Field(ge=1, le=100_000)
    n_states: int = Field(ge=1)
    learning_rate: float = Field(ge=0, le=1)
    discount: float = Field(ge=0, le=1)
    initial_value: float


class QLearner(RowView, Watched, metaclass=WatchedType):
    """Q-learning: Q(s, a) moves toward r + discount × max Q(s′, ·).

    Args:
        actions: The actions, or their number.
        n_states: The number of states, if they are 0, 1, 2 and so on. Without it a state is
            any hashable value, and the table grows as states are met.
        learning_rate: The share of the error that one update removes.
        discount: The weight of the next state's value.
        policy: The choice rule. The default is `Boltzmann()`.
        initial_value: The value of an action that has not been tried.
        seed: For a learner with no agent. A `LearningAgent` seeds its learner from its model.
    """

    method: ClassVar[int] = learning.Q_LEARNING

    learning_rate = Cell[float](LEARNER, "learning_rate", fraction)
    discount = Cell[float](LEARNER, "discount", fraction)
    epsilon = Cell[float](LEARNER, "epsilon", fraction)
    _sharpness = Cell[float](LEARNER, "sharpness")
    _first_row = Cell[int](LEARNER, "first_row")
    _state_row = Cell[int](LEARNER, "row")
    _action = Cell[int](LEARNER, "action")

    def __init__(
        self,
        actions: int | Sequence[Hashable],
        n_states: int | None = None,
        *,
        learning_rate: float = 0.5,
        discount: float = 0.5,
        policy: ChoiceRule | None = None,
        initial_value: float = 0.0,
        seed: int | None = None,
    ) -> None:
        self.actions: Sequence[Any] = (
            range(actions) if isinstance(actions, int | np.integer) else tuple(actions)
        )
        settings = _Settings.check(
            {
                "n_actions": len(self.actions),
                "n_states": 1 if n_states is None else n_states,
                "learning_rate": learning_rate,
                "discount": discount,
                "initial_value": initial_value,
            }
        )
        if len(set(self.actions)) < len(self.actions):
            raise ParameterError({"actions": f"should all differ; got {actions!r}"})
        self.initial_value = settings.initial_value
        self._numbers: dict[Hashable, int] | None = {} if n_states is None else None
        self._labels: list[Hashable] = []
        self._n_states = 0 if n_states is None else settings.n_states
        self._table = self._new_table(settings.n_states)
        self._rows, self._index = Rows(np.zeros(1, LEARNER)), 0
        self.learning_rate, self.discount = settings.learning_rate, settings.discount
        self.policy = policy or Boltzmann()
        self._has_chosen, self._has_own_seed = False, False
        self.seed(secrets.randbits(63) if seed is None else seed)
        self._has_own_seed = seed is not None

    def seed(self, run_seed: int, agent: int = 0, purpose: str = "choice") -> None:
        """Key the learner's random stream, unless it was given a `seed` of its own."""
        if not self._has_own_seed:
            self._row["stream"] = stream_for(run_seed, agent, purpose)

    def over(self, rows: Rows, index: int, table: Table, n_states: int) -> Self:
        """Return a learner like this one whose state lives in a model's arrays."""
        view = object.__new__(type(self))
        vars(view).update(
            vars(self), _rows=rows, _index=index, _table=table, _n_states=n_states, _has_chosen=True
        )
        return view

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this learner's methods."""
        methods = ("choose", "update", "probabilities", "remember", "values", "state_number")
        return is_stock(self, *methods) and not isinstance(self.policy, Policy)

    @property
    def q(self) -> Table:
        """The live action values, `[state, action]`, in the order of `states` and `actions`."""
        return self._table[self._first_row : self._first_row + self._n_states]

    @q.setter
    def q(self, values: Any) -> None:
        self.q[:] = values

    @property
    def states(self) -> Sequence[Any]:
        """The states that have a row in `q`."""
        return range(self._n_states) if self._numbers is None else list(self._numbers)

    @property
    def state(self) -> Any:
        """The state of the last choice or, after an update, the state that it led to."""
        number = self._state_row - self._first_row
        return number if self._numbers is None else self._labels[number]

    @property
    def action(self) -> Any:
        """The last action."""
        return self.actions[self._action]

    @property
    def temperature(self) -> float:
        """The current temperature of Boltzmann choice; 0 under `EpsilonGreedy`."""
        return 0.0 if self._sharpness == rules.GREEDY else 1 / self._sharpness

    @temperature.setter
    def temperature(self, value: float) -> None:
        self._row["sharpness"] = _sharpness(Boltzmann(value).temperature)

    @property
    def policy(self) -> ChoiceRule:
        """The choice rule. Assigning one restarts any decay of exploration."""
        return self._policy

    @policy.setter
    def policy(self, policy: ChoiceRule) -> None:
        if not isinstance(policy, ChoiceRule):
            raise ParameterError(
                {"policy": f"should be Boltzmann(), EpsilonGreedy() or a Policy; got {policy!r}"}
            )
        if "_policy" in vars(self):
            Watched.edits += 1
        self._policy, row = policy, self._row
        row["method"], row["sharpness"], row["max_sharpness"] = (
            self.method,
            rules.GREEDY,
            rules.GREEDY,
        )
        if isinstance(policy, Boltzmann):
            row["sharpness"] = _sharpness(policy.temperature)
            row["max_sharpness"] = _sharpness(policy.min_temperature)
        if isinstance(policy, Boltzmann | EpsilonGreedy):
            row["epsilon"], row["min_epsilon"] = policy.epsilon, policy.min_epsilon
            row["decay"] = policy.decay
            row["method"] += learning.DECAYING if policy.decay < 1 else 0

    @stock
    def state_number(self, state: Hashable) -> int:
        """Return a state's row in `q`, adding one for a new state."""
        if self._numbers is None:
            if not isinstance(state, (int, np.integer)) or not 0 <= state < self._n_states:
                raise ValueError(f"state: should be from 0 to {self._n_states - 1}; got {state!r}")
            return int(state)
        if state not in self._numbers:
            if self._n_states == len(self._table):
                old, self._table = self._table, self._new_table(2 * self._n_states)
                self._table[: len(old)] = old
            self._numbers[state] = self._n_states
            self._labels.append(state)
            self._n_states += 1
        return self._numbers[state]

    @stock
    def values(self, state: Hashable) -> NDArray[np.float64]:
        """Return the live action values of one state."""
        row = self._first_row + self.state_number(state)
        return self._table[row]  # type: ignore[no-any-return]

    @stock
    def probabilities(self, state: Hashable) -> NDArray[np.float64]:
        """Return the chance of each action in a state."""
        values = self.values(state)
        if not isinstance(self._policy, Policy):
            chances = np.empty(len(values))
            rules.fill_probabilities(values, self._sharpness, self.epsilon, chances)
            return chances
        chances = np.asarray(self._policy.probabilities(values.copy()), dtype=float)
        if chances.shape != values.shape or chances.min() < 0 or not abs(chances.sum() - 1) < 1e-6:
            raise ValueError(
                f"{type(self._policy).__name__}.probabilities should return {len(values)} "
                f"chances that add up to 1; got {chances}"
            )
        return chances

    @stock
    def choose(self, state: Hashable) -> Any:
        """Pick an action in `state`, and remember both for `update`."""
        QLearner._state_row.write(self, self._first_row + self.state_number(state))
        if self._has_own_chances():
            passed = np.cumsum(self.probabilities(state))
            draw = learning.next_draw(self._rows.records, self._index)
            index = int(passed.searchsorted(draw * passed[-1], "right"))
        else:
            index = learning.choose_action(self._rows.records, self._index, self._table)
        QLearner._action.write(self, index)
        self._has_chosen = True
        return self.actions[index]

    @stock
    def remember(self, state: Hashable, action: Hashable) -> None:
        """Have the next `update` credit an action that was picked some other way."""
        if action not in self.actions:
            raise ValueError(f"action: should be one of {list(self.actions)}; got {action!r}")
        QLearner._state_row.write(self, self._first_row + self.state_number(state))
        QLearner._action.write(self, self.actions.index(action))
        self._has_chosen = True

    @stock
    def update(self, reward: float, next_state: Hashable, done: bool = False) -> None:
        """Learn from what followed the last action. If `done`, the next state is worth 0."""
        if not self._has_chosen:
            raise RuntimeError("There is no action to learn from yet; choose one first.")
        if not isinstance(reward, (float, numbers.Real)) or not math.isfinite(reward):
            raise ValueError(f"reward: should be a finite number; got {reward!r}")
        row = self._state_row if done else self._first_row + self.state_number(next_state)
        ahead = self._table[row]
        if self.method == learning.EXPECTED_SARSA and not done and self._has_own_chances():
            ahead = np.array([self.probabilities(next_state) @ ahead])
        learning.learn(
            self._rows.records, self._index, self._table, float(reward), row, ahead, bool(done)
        )

    def _has_own_chances(self) -> bool:
        return isinstance(self._policy, Policy) or not is_stock(self, "probabilities")

    def _new_table(self, n_states: int) -> Table:
        if (size := n_states * len(self.actions) * 8) > MAX_TABLE_BYTES:
            limit = f"the limit is {MAX_TABLE_BYTES >> 30} GiB"
            raise ParameterError({"n_states": f"the table would take {size >> 30:,} GiB; {limit}"})
        return np.full((n_states, len(self.actions)), self.initial_value)


class SarsaLearner(QLearner):
    """SARSA: Q(s, a) moves toward r + discount × Q(s′, a′), for the action a′ really taken.

    So each update is applied one step later, once a′ is known.
    """

    method = learning.SARSA


class ExpectedSarsaLearner(QLearner):
    """Expected SARSA: Q(s, a) moves toward r + discount × Σ P(a′) Q(s′, a′)."""

    method = learning.EXPECTED_SARSA


class HystereticLearner(QLearner):
    """Hysteretic Q-learning: bad news is learned at `loss_rate`, and good at `learning_rate`.

    A low `loss_rate` keeps a learner from blaming its action for others' exploration.
    """

    method = learning.HYSTERETIC
    loss_rate = Cell[float](LEARNER, "loss_rate", fraction)

    def __init__(self, *arguments: Any, loss_rate: float = 0.05, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.loss_rate = loss_rate


def _sharpness(temperature: float) -> float:
    return min(1 / temperature, rules.GREEDY) if temperature else rules.GREEDY
