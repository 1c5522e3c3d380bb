"""Dyna-Q with a table and a model for each user (Katagami, Nitta and Miyazaki §4)."""

import secrets
from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_learners.jit.rows import Cell, Rows, RowView, fraction
from mesa_learners.jit.streams import stream_for
from mesa_learners.learners.dyna import rules
from mesa_learners.learners.dyna.memory import Memory, enlarged, is_full
from mesa_learners.learners.dyna.rules import DYNA
from mesa_learners.learners.dyna.settings import (
    DynaSettings,
    FirstTable,
    PoolingSettings,
    TableSettings,
    check_size,
    checked_reward,
)
from mesa_learners.learners.dyna.similarity import FIT, MEASURES, add_all_scores, fill_similarities
from mesa_learners.learners.labels import Labels
from mesa_learners.overrides import Watched, WatchedType, is_stock, stock

Values = NDArray[np.float64]


class Outcome(NamedTuple):
    """One thing that an action has led to, in a user's model."""

    next_state: Any
    chance: float
    reward: float
    chance_of_ending: float


class DynaLearner(RowView, Watched, metaclass=WatchedType):
    """Dyna-Q: after each real step, more Q updates on steps drawn from a learned model.

    Call `meet` when the user changes. A learner that never does has the one user `None`.

    Args:
        actions: The actions, or their number.
        n_states: The number of states, if they are 0, 1, 2 and so on. Without it a state is
            any hashable value.
        first_table: A new user's table is the "mean" of the others' (equation 6), is "zero",
            or is one table "shared" by all.
        seed: For a learner with no agent. A `LearningAgent` seeds its learner from its model.
        **settings: The fields of `DynaSettings`.

    Attributes:
        users: The users met, in order.
        states: The states, in the order of a table's rows.
        actions: The actions, in the order of a table's columns.
        memory: Every user's model, as arrays.
        fits: The sums behind the current user's `similarities`.
    """

    learning_rate = Cell[float](DYNA, "learning_rate", fraction)
    epsilon = Cell[float](DYNA, "epsilon", fraction)
    forgetting = Cell[float](DYNA, "forgetting", fraction)
    discount = Cell[float](DYNA, "discount")
    planning_steps = Cell[int](DYNA, "planning_steps")
    _user = Cell[int](DYNA, "user")
    _state = Cell[int](DYNA, "state")
    _action = Cell[int](DYNA, "action")
    _measure = Cell[int](DYNA, "measure")
    _compares = Cell[int](DYNA, "compares")

    def __init__(
        self,
        actions: int | Sequence[Hashable],
        n_states: int | None = None,
        *,
        first_table: FirstTable = "mean",
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        self.first_table = TableSettings.check({"first_table": first_table}).first_table
        self.actions, self.states = Labels("action", actions), Labels("state", n_states)
        self.users = Labels("user", None)
        checked = dict(DynaSettings.check(settings))
        checked["measure"] = MEASURES.index(checked.pop("similarity"))
        self._rows, self._index = Rows(np.zeros(1, DYNA)), 0
        for name, value in (checked | {"user": -1, "action": -1}).items():
            self._rows.records[name] = value
        self.memory, self.fits = Memory.empty(), np.zeros(0, FIT)
        self.tables: Values = np.zeros((0, 0, len(self.actions)))
        self.reserve(1, len(self.states) or 1, 64)
        self._has_own_seed = False
        self.seed(secrets.randbits(63) if seed is None else seed)
        self._has_own_seed = seed is not None

    @property
    def records(self) -> Any:
        """The learner's one row of `DYNA`, for compiled code."""
        return self._rows.records

    def seed(self, run_seed: int, agent: int = 0) -> None:
        """Key the learner's random streams, unless it was given a `seed` of its own."""
        if not self._has_own_seed:
            self._row["choice_stream"] = stream_for(run_seed, agent, "choice")
            self._row["planning_stream"] = stream_for(run_seed, agent, "planning")

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this learner's methods."""
        methods = ("values", "choose", "remember", "update", "plan", "rehearse", "similarities")
        return is_stock(self, *methods)

    def reserve(self, users: int = 0, states: int = 0, outcomes: int = 0) -> None:
        """Make room ahead of need. A view of a table that was taken earlier goes stale."""
        users, outcomes = map(max, (users, outcomes), self.memory.tallies.shape)
        states, actions = max(states, self.tables.shape[1]), len(self.actions)
        check_size(users, states * actions, outcomes)
        tables = 1 if self.first_table == "shared" else users
        self.tables = enlarged(self.tables, tables, states, actions)
        self.memory = self.memory.with_room(users, states, actions, outcomes)

    def make_room(self) -> None:
        """Make sure that one more observation fits in the memory."""
        while is_full(self.memory.usage, capacity := len(self.memory.successors)):
            self.reserve(outcomes=2 * capacity)

    def meet(self, user: Hashable) -> None:
        """Turn to a user. A new one gets an empty model, and a table as `first_table` says."""
        if user not in self.users:
            earlier = len(self.users)
            if earlier == len(self.memory.n_tried):
                self.reserve(users=earlier + earlier // 2 + 1)
            if earlier and self.first_table == "mean":
                self.tables[earlier] = self.tables[:earlier].mean(axis=0)
            self.users.add(user)
        if (number := self.users.index(user)) != self._user:
            DynaLearner._user.write(self, number)
            DynaLearner._action.write(self, -1)
            DynaLearner._compares.write(self, 0)
            self.fits = self._blank_fits(number)

    @property
    def user(self) -> Any:
        """The current user."""
        return self.users[self._current()]

    @property
    def others(self) -> list[Any]:
        """The other users who have a model, in the order of `similarities`."""
        return [self.users[number] for number in self.fits["user"].tolist()]

    @property
    def state(self) -> Any:
        """The state of the last choice."""
        return None if self._action < 0 else self.states[self._state]

    @property
    def action(self) -> Any:
        """The last action for the current user."""
        return None if self._action < 0 else self.actions[self._action]

    @property
    def q(self) -> Values:
        """The current user's live action values, `[state, action]`."""
        return self._table(self._current())

    @q.setter
    def q(self, values: Any) -> None:
        self.q[:] = values

    def q_of(self, user: Hashable) -> Values:
        """Return any user's live action values, `[state, action]`."""
        return self._table(self.users.index(user))

    def outcomes(self, user: Hashable, state: Hashable, action: Hashable) -> list[Outcome]:
        """Return what an action has led to for a user; nothing if it is untried."""
        number, memory = self.users.index(user), self.memory
        if state not in self.states:
            return []
        pair = self.states.index(state) * len(self.actions) + self.actions.index(action)
        first, total = memory.pairs["first"].item(pair), memory.totals.item(number, pair)
        span = slice(first, first + memory.pairs["width"].item(pair))
        tallies = memory.tallies[number, span].tolist()
        return [
            Outcome(self.states[successor], count / total, reward, 1 - goes_on)
            for successor, (count, reward, goes_on) in zip(
                memory.successors[span].tolist(), tallies, strict=True
            )
            if count
        ]

    @stock
    def values(self, state: Hashable) -> Values:
        """Return the current user's live action values in one state."""
        row = self._state_number(state)
        return self.q[row]  # type: ignore[no-any-return]

    @stock
    def choose(self, state: Hashable) -> Any:
        """Pick an action ε-greedily by `values`, and remember it for `update`."""
        values = np.ascontiguousarray(self.values(state), float)
        if values.shape != (len(self.actions),):
            raise ValueError(f"values should return {len(self.actions)} numbers; got {values}")
        index = rules.choose_action(self._row, values)
        DynaLearner._state.write(self, self._state_number(state))
        DynaLearner._action.write(self, index)
        return self.actions[index]

    @stock
    def remember(self, state: Hashable, action: Hashable) -> None:
        """Have the next `update` credit an action that was picked some other way."""
        self._current()
        index, row = self.actions.index(action), self._state_number(state)
        DynaLearner._state.write(self, row)
        DynaLearner._action.write(self, index)

    @stock
    def update(self, reward: float, next_state: Hashable, done: bool = False) -> None:
        """Learn from what followed the last action, add it to the user's model, and `plan`."""
        if self._action < 0:
            raise RuntimeError("There is no action to learn from yet; choose one first.")
        reward = checked_reward(reward)
        # An episode may end in no state at all.
        row = self._state if done and next_state is None else self._state_number(next_state)
        self.make_room()
        rules.observe(self._row, self.memory, self.fits, self.q, reward, row, bool(done))
        self.plan()

    @stock
    def plan(self) -> None:
        """Make `planning_steps` updates from the current user's own model."""
        rules.plan(self._row, self.memory, self.q)

    @stock
    def rehearse(self, user: Hashable) -> None:
        """Make `planning_steps` updates to the current table from another user's model."""
        number = self.users.index(user)
        rules.replay(self._row, self.memory, self.q, number, self.planning_steps)

    @stock
    def similarities(self) -> Values:
        """Return how well the model of each of `others` fits the current user's, from 0 to 1."""
        if not self._compares:
            add_all_scores(self.memory, self._current(), self._measure, self.fits)
            DynaLearner._compares.write(self, 1)
        return self._similarities(self.fits)

    def similarity_matrix(self) -> Values:
        """Return `[i, j]`: how well user j's model fits user i's, in the order of `users`."""
        matrix = np.ones((len(self.users), len(self.users)))
        for number, row in enumerate(matrix):
            fits = self._blank_fits(number)
            add_all_scores(self.memory, number, self._measure, fits)
            row[fits["user"]] = self._similarities(fits)
        return matrix

    def _similarities(self, fits: Any) -> Values:
        similarities = np.empty(len(fits))
        fill_similarities(fits, self._measure, similarities)
        return similarities

    def _blank_fits(self, user: int) -> Any:
        others = self.memory.n_tried.nonzero()[0]
        others = others[others != user]
        fits = np.zeros(len(others), FIT)
        fits["user"] = others
        return fits

    def _current(self) -> int:
        if self._user < 0:
            self.meet(None)
        return self._user

    def _table(self, user: int) -> Values:
        return self.tables[0 if self.first_table == "shared" else user, : len(self.states)]

    def _state_number(self, state: Hashable) -> int:
        if self.states.is_open and state not in self.states:
            if (known := len(self.states)) == self.tables.shape[1]:
                self.reserve(states=known + known // 2 + 1)
            self.states.add(state)
        return self.states.index(state)


class PooledLearner(DynaLearner):
    """Plans by expected backups on the user's own counts, with all others' counts as a prior.

    Args:
        prior_weight: How many observations the other users' counts of one action are worth.
        enough_visits: An action is valued optimistically until all users together have tried
            it this often.
    """

    def __init__(
        self, *arguments: Any, prior_weight: float = 8, enough_visits: float = 2, **settings: Any
    ) -> None:
        super().__init__(*arguments, **settings)
        pooling = PoolingSettings.check(
            {"prior_weight": prior_weight, "enough_visits": enough_visits}
        )
        for name, value in (dict(pooling) | {"pools": 1}).items():
            self._rows.records[name] = value
