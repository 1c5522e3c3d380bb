"""What every learner does alike: labels, checks, seeding, and whose choice is to be credited."""

import abc
import math
import numbers
import secrets
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from mesa_learners.learners.labels import Labels
from mesa_learners.learners.live import Values, live
from mesa_learners.overrides import Watched, WatchedType, stock
from mesa_learners.parameters import ParameterError

MAX_ACTIONS = 100_000
MAX_TABLE_BYTES = 4 * 2**30
# The plain types come first, as a test for an abstract one is slow.
_REAL = (float, int, np.bool_, numbers.Real)
Payoffs = Sequence[float] | Mapping[Any, float]
"""What each action would have earned: in the order of the actions, or by action."""


class Choice:
    """One agent's last choice. Agents that share a learner each have their own.

    Attributes:
        state: The number of its state or, once it is credited, of the state that it led to.
        action: The number of its action; −1 before the first.
        is_credited: Whether the learner has learned from it.
        is_frozen: Whether the agent has stopped learning, and so has no use for new experience.
        kept: Whatever else the learner keeps for this agent while it serves another.
        payoffs: What each action would have earned, if the agent was told.
        forbidden: The numbers of the actions that `allow` had ruled out when it was made.
    """

    __slots__ = ("action", "forbidden", "is_credited", "is_frozen", "kept", "payoffs", "state")

    def __init__(self) -> None:
        self.state, self.action, self.is_credited = -1, -1, True
        self.is_frozen = False
        self.kept: Any = None
        self.payoffs: Any = None
        self.forbidden: Collection[int] = ()


class Learner(Watched, metaclass=WatchedType):
    """The protocol of all learners: `choose` an action, and `update` from what follows.

    A subclass works on the numbers of states and actions, in the abstract methods.

    Args:
        actions: The actions, or their number.
        n_states: The number of states, if they are 0, 1, 2 and so on. Without it a state is
            any hashable value, and the table grows as states are met.
    """

    def __init__(self, actions: int | Sequence[Hashable], n_states: int | None = None) -> None:
        if actions is None:
            raise ParameterError({"actions": "should be a whole number or a list; got None"})
        if n_states is not None and not (isinstance(n_states, int | np.integer) and n_states > 0):
            raise ParameterError({"n_states": f"should be a whole number; got {n_states!r}"})
        self._actions, self._states = Labels("action", actions), Labels("state", n_states)
        if len(self._actions) > MAX_ACTIONS:
            raise ParameterError({"actions": f"there should be at most {MAX_ACTIONS:,}"})
        self._choice, self._has_own_seed = Choice(), False
        self._forbidden_values: dict[Any, float] = {}

    @property
    def actions(self) -> Sequence[Any]:
        """The actions, in the order of the columns of `q`."""
        return self._actions.values if type(self._actions.values) is range else (*self._actions,)

    @property
    def states(self) -> Sequence[Any]:
        """The states, in the order of the rows of `q`."""
        return self._states.copy()

    @property
    def state(self) -> Any:
        """The state of the last choice or, after an update, the state that it led to."""
        return None if self._choice.action < 0 else self._states[self._choice.state]

    @property
    def action(self) -> Any:
        """The last action."""
        return None if self._choice.action < 0 else self._actions[self._choice.action]

    @property
    def q(self) -> Values:
        """The live action values, `[state, action]`. An action at −∞ is forbidden."""
        return live(lambda _: self._table())

    @q.setter
    def q(self, values: Any) -> None:
        self._table()[:] = values

    def seed(self, run_seed: int, agent: int = 0, purpose: str = "choice") -> None:
        """Key the learner's random streams, unless it was given a `seed` of its own."""
        if not self._has_own_seed:
            self._key_streams(run_seed, agent, purpose)

    def serve(self, choice: Choice) -> None:
        """Turn to one of the agents that share this learner."""
        self._choice = choice

    @stock
    def values(self, state: Hashable) -> Values:
        """Return the live action values of one state. Reading them adds no state."""
        if self._states.find(state) < 0:
            self._states.check_new(state)

        def locate(to_write: bool) -> Values:
            number = self.state_number(state) if to_write else self._states.find(state)
            if number >= 0:
                return self._table()[number]  # type: ignore[no-any-return]
            return np.broadcast_to(self._first_values(), len(self._actions))

        return live(locate)

    def greedy_policy(self) -> pd.DataFrame:
        """Return a row for each state: its best `action`, and each action's value.

        The first of several equal actions is named, and `is_tied` says so.
        """
        q = np.array(self._table())
        states = pd.Index(self.states, name="state", tupleize_cols=False)
        columns = [f"q_{action}" for action in self._actions]
        frame = pd.DataFrame(q, states, columns)
        frame.insert(0, "action", [self._actions[number] for number in q.argmax(axis=1)])
        frame.insert(1, "is_tied", (q == q.max(axis=1, keepdims=True)).sum(axis=1) > 1)
        return frame

    def allow(self, state: Hashable, actions: Iterable[Hashable]) -> None:
        """Forbid all other actions in a state, in choice and in backups, until it is called again.

        A forbidden action's value reads −∞, and comes back when the action is allowed again.
        """
        if isinstance(actions, str) or not isinstance(actions, Iterable):
            raise ValueError(f"allowed: should be a list of actions; got {actions!r}")
        actions = list(actions)
        if any(isinstance(action, bool | np.bool_) for action in actions) and not any(
            isinstance(action, bool | np.bool_) for action in self._actions
        ):
            raise ValueError("allowed: should list the actions themselves, and not be a mask")
        allowed = {self._actions.index(action) for action in actions}
        if not allowed:
            raise ValueError(f"allowed: state {state!r} needs at least one action")
        self._allow(self.state_number(state), allowed)

    @stock
    def state_number(self, state: Hashable) -> int:
        """Return a state's row in `q`, adding one for a new state."""
        try:
            states = self._states
            return states.numbers[state] if states.is_open else states.index(state)
        except (KeyError, TypeError):
            self._states.find(state)  # Refuses what cannot be hashed.
        self._states.check_new(state)
        self._make_room(len(self._states) + 1)
        return self._states.add(state)

    @stock
    def choose(self, state: Hashable) -> Any:
        """Pick an action in `state`, and remember both for `update`."""
        number = self.state_number(state)
        action, choice = self._pick(number), self._choice
        choice.state, choice.action, choice.is_credited = number, action, False
        if self._has_forbidden:
            choice.forbidden = self._forbidden_in(number)
        return self._actions.values[action]

    @stock
    def remember(self, state: Hashable, action: Hashable) -> None:
        """Have the next `update` credit an action that was picked some other way."""
        choice = self._choice
        choice.action, choice.state = self._actions.index(action), self.state_number(state)
        choice.is_credited = False
        if self._has_forbidden:
            choice.forbidden = self._forbidden_in(choice.state)

    @stock
    def update(
        self,
        reward: float,
        next_state: Hashable,
        done: bool = False,
        payoffs: Payoffs | None = None,
    ) -> None:
        """Learn from what followed the last action. If `done`, the next state is worth 0.

        Some rules also need `payoffs`: what each action would have earned.
        """
        choice = self._choice
        if choice.is_credited:
            raise nothing_to_credit(choice.action >= 0)
        if type(reward) is not float or not -math.inf < reward < math.inf:
            reward = checked_reward(reward)
        if self._needs_payoffs:
            self._take_payoffs(payoffs)
        # An episode may end in no state at all.
        is_nowhere = done and (next_state is None or not self._keeps_final_states)
        following = choice.state if is_nowhere else self.state_number(next_state)
        state, choice.state, choice.is_credited = choice.state, following, True
        self._learn(state, choice.action, reward, following, bool(done))

    _keeps_final_states = _needs_payoffs = _has_forbidden = _has_an_agent = False

    def _take_payoffs(self, payoffs: Payoffs | None) -> None:
        """Check the payoffs of the last choice, and keep a copy with it."""
        choice = self._choice
        given: Any = choice.payoffs if payoffs is None else payoffs
        if isinstance(given, pd.Series) and all(action in given.index for action in self._actions):
            given = given.to_dict()
        if isinstance(given, Mapping):
            given = [given.get(action, math.nan) for action in self._actions]
        is_list = isinstance(given, Sequence | np.ndarray) and len(given) == len(self._actions)
        values = list(given) if is_list else [math.nan] * len(self._actions)
        for action, value in enumerate(values):
            if not (isinstance(value, _REAL) and math.isfinite(value)):
                if not is_list or self._was_allowed(action):
                    raise ValueError(
                        f"payoffs: {type(self).__name__} learns from what each action would have "
                        f"earned, so give a finite number for each of {list(self._actions)}; "
                        f"got {payoffs!r}"
                    )
                values[action] = 0.0
        choice.payoffs = values

    def _was_allowed(self, action: int) -> bool:
        """Say whether the last choice could have been an action."""
        choice = self._choice
        if action in choice.forbidden:
            return False
        is_ruled_out_since = action in self._forbidden_in(choice.state)
        return is_ruled_out_since or self._table()[choice.state, action] > -math.inf

    def _forbidden_in(self, state: int) -> Collection[int]:
        """Return the actions that `allow` has ruled out, if updates need to know them."""
        return ()

    def _is_given(self, setting: str) -> bool:
        """Say whether a setting has a value from the user, which wins over an agent class's."""
        return False

    def _seed_at_first(self, seed: int | None) -> None:
        """Key the streams from the constructor's `seed`, or at random until an agent does."""
        if seed is not None and not (isinstance(seed, int | np.integer) and 0 <= seed < 2**63):
            raise ParameterError({"seed": f"should be from 0 to 2**63 - 1; got {seed!r}"})
        self.seed(secrets.randbits(63) if seed is None else int(seed))
        self._has_own_seed = seed is not None

    def _allow(self, state: int, allowed: set[int]) -> None:
        values, kept = self._table()[state], self._forbidden_values
        for action, value in enumerate(values.tolist()):
            if action not in allowed and value > -math.inf:
                kept[state, action], values[action] = value, -math.inf
            elif action in allowed and value == -math.inf:
                values[action] = kept.pop((state, action), self._first_values()[action])

    @abc.abstractmethod
    def _table(self) -> Values:
        """Return the action values of the states met so far, where they are now."""

    @abc.abstractmethod
    def _first_values(self) -> Values:
        """Return the action values of a state that has not been met."""

    @abc.abstractmethod
    def _make_room(self, n_states: int) -> None:
        """Make sure that the table can hold so many states."""

    @abc.abstractmethod
    def _key_streams(self, run_seed: int, agent: int, purpose: str) -> None:
        """Start the learner's random streams."""

    @abc.abstractmethod
    def _pick(self, state: int) -> int:
        """Return the action that the learner chooses."""

    @abc.abstractmethod
    def _learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Learn from one step."""


def nothing_to_credit(has_chosen: bool) -> RuntimeError:
    """Return the error of a reward that follows no new action."""
    if has_chosen:
        return RuntimeError(
            "The last action has had its reward. Add its rewards up and learn once, or act again."
        )
    return RuntimeError("There is no action to learn from yet; choose one first.")


def checked_reward(reward: Any) -> float:
    """Return a reward as a float, or refuse one that would spoil the tables."""
    if isinstance(reward, _REAL) and math.isfinite(reward):
        return float(reward)
    raise ValueError(f"reward: should be a finite number; got {reward!r}")
