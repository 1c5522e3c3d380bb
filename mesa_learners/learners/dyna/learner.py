"""Dyna-Q with a table and a model for each user (Katagami, Nitta and Miyazaki §4)."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, NamedTuple

import numpy as np

from mesa_learners.jit.records import HasRecord, RecordField, RecordStore
from mesa_learners.jit.streams import stream_for
from mesa_learners.learners.base import Choice, Learner
from mesa_learners.learners.dyna import steps
from mesa_learners.learners.dyna.memory import Memory, enlarged, is_full
from mesa_learners.learners.dyna.pool import FIRST_GROUP, Pool
from mesa_learners.learners.dyna.replay import DYNA, Recency, replay
from mesa_learners.learners.dyna.settings import (
    BonusSettings,
    FirstTable,
    LearnerSettings,
    Setting,
    TableSettings,
    check_size,
)
from mesa_learners.learners.dyna.similarity import FIT, MEASURES, add_all_scores, fill_similarities
from mesa_learners.learners.labels import Labels
from mesa_learners.learners.live import Values, live
from mesa_learners.overrides import is_stock, stock

_NO_FITS = np.zeros(0, FIT)


class Outcome(NamedTuple):
    """One thing that an action has led to, in a user's model."""

    next_state: Any
    chance: float
    reward: float
    chance_of_ending: float


class DynaLearner(Learner, HasRecord):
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
        defaults: The settings for which this type has defaults of its own.
    """

    defaults: ClassVar[dict[str, float]] = {}

    learning_rate = Setting(LearnerSettings)
    epsilon = Setting(LearnerSettings)
    forgetting = Setting(LearnerSettings)
    discount = Setting(LearnerSettings)
    planning_steps = Setting(LearnerSettings)
    _user = RecordField[int](DYNA, "user")
    _state = RecordField[int](DYNA, "state")
    _action = RecordField[int](DYNA, "action")
    _measure = RecordField[int](DYNA, "measure")
    _compares = RecordField[int](DYNA, "compares")

    _keeps_final_states = True
    _pool: Pool | None = None
    _recency: Recency | None = None
    _most_groups = 1
    # A new table is the mean of these earlier ones.
    _averaged = slice(None)

    def __init__(
        self,
        actions: int | Sequence[Hashable],
        n_states: int | None = None,
        *,
        first_table: FirstTable = "mean",
        seed: int | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(actions, n_states)
        self._first_table = TableSettings.check({"first_table": first_table}).first_table
        checked = dict(LearnerSettings.check(self.defaults | settings))
        checked["measure"] = MEASURES.index(checked.pop("similarity"))
        self._store = RecordStore(np.zeros(1, DYNA))
        for name, value in (checked | {"user": -1}).items():
            self._store.array[name] = value
        self._users, self._memory, self._fits = Labels("user", None), Memory.empty(), _NO_FITS
        self._tables: Values = np.zeros((0, 0, len(self._actions)))
        self._forbidden_by_table: dict[int, dict[Any, float]] = {}
        self.reserve(1, len(self._states) or 1, 64)
        self._seed_at_first(seed)

    @property
    def first_table(self) -> FirstTable:
        """How a new user's table starts."""
        return self._first_table

    @property
    def similarity(self) -> str:
        """How two users' models are compared."""
        return str(MEASURES[self._measure])

    @property
    def users(self) -> Sequence[Any]:
        """The users met, in order."""
        return self._users.copy()

    @property
    def user(self) -> Any:
        """The current user."""
        return self._users[self._current()]

    @property
    def others(self) -> list[Any]:
        """The other users who have a model, in the order of `similarities`."""
        return [self._users[number] for number in self._current_fits()["user"].tolist()]

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this learner's methods."""
        methods = ("values", "choose", "remember", "update", "plan", "rehearse", "similarities")
        return is_stock(self, "meet", "state_number", *methods)

    def reserve(self, users: int = 0, states: int = 0, outcomes: int = 0) -> None:
        """Make room ahead of need."""
        users, outcomes = map(max, (users, outcomes), self._memory.tallies.shape)
        states, actions = max(states, self._tables.shape[1]), len(self._actions)
        groups = min(users + FIRST_GROUP, self._most_groups)
        check_size(users, states * actions, outcomes)
        tables = 1 if self._first_table == "shared" else users
        self._tables = enlarged(self._tables, tables, states, actions)
        self._memory = self._memory.with_room(users, states, actions, outcomes, groups)
        self._reserve_more(users, states, outcomes)

    def serve(self, choice: Choice) -> None:
        """Turn to one of the agents that share this learner, and to that agent's user."""
        self._choice.kept = self._user
        super().serve(choice)
        if isinstance(choice.kept, int) and 0 <= choice.kept < len(self._users):
            self._turn_to(choice.kept)

    @stock
    def meet(self, user: Hashable) -> None:
        """Turn to a user. A new one gets an empty model, and a table as `first_table` says."""
        if (number := self._users.find(user)) < 0:
            number = self._add_user(user)
        if number != self._user:
            self._choice.action, self._choice.is_credited = -1, True
            self._turn_to(number)

    def q_of(self, user: Hashable) -> Values:
        """Return any user's live action values, `[state, action]`."""
        number = self._users.index(user)
        return live(lambda _: self._table_of(number))

    def values_of(self, user: Hashable, state: Hashable) -> Values:
        """Return a copy of any user's action values in a state; zeros in a new state."""
        table = self._table_of(self._users.index(user))
        if (number := self._states.find(state)) >= 0:
            return np.array(table[number])
        self._states.check_new(state)
        return self._first_values()

    def best_action(self, user: Hashable, state: Hashable) -> Any:
        """Return the first allowed action of the highest value, among any that were learned."""
        values = self.values_of(user, state)
        if (number := self._states.find(state)) >= 0:
            pairs = slice(number * len(values), (number + 1) * len(values))
            is_learned = self._is_learned(self._users.index(user), pairs, values)
            if (values[is_learned] > -np.inf).any():
                values[~is_learned] = -np.inf
        return self._actions[int(values.argmax())]

    def outcomes(self, user: Hashable, state: Hashable, action: Hashable) -> list[Outcome]:
        """Return what an action has led to for a user; nothing if it is untried."""
        number, memory = self._users.index(user), self._memory
        if state not in self._states:
            return []
        pair = self._states.index(state) * len(self._actions) + self._actions.index(action)
        first, total = memory.pairs["first"].item(pair), memory.totals.item(number, pair)
        span = slice(first, first + memory.pairs["width"].item(pair))
        tallies = memory.tallies[number, span].tolist()
        return [
            Outcome(self._states[successor], count / total, reward, 1 - continuation)
            for successor, (count, reward, continuation) in zip(
                memory.successors[span].tolist(), tallies, strict=True
            )
            if count
        ]

    @stock
    def plan(self) -> None:
        """Make `planning_steps` updates from the current user's own model."""
        q = self._table()
        steps.plan(self._store.array, self._memory, self._pool, self._recency, q)

    @stock
    def rehearse(self, user: Hashable) -> None:
        """Make `planning_steps` updates to the current table from another user's model."""
        number, q = self._users.index(user), self._table()
        replay(self._record, self._memory, q, number, self.planning_steps)

    @stock
    def similarities(self) -> Values:
        """Return how well the model of each of `others` fits the current user's, from 0 to 1."""
        fits = self._current_fits()
        if not self._compares:
            add_all_scores(self._memory, self._user, self._measure, fits)
            DynaLearner._compares.write(self, 1)
        return self._similarities(fits)

    def similarity_matrix(self) -> Values:
        """Return `[i, j]`: how well user j's model fits user i's, in the order of `users`."""
        matrix = np.ones((len(self._users), len(self._users)))
        for number, row in enumerate(matrix):
            fits = self._blank_fits(number)
            add_all_scores(self._memory, number, self._measure, fits)
            row[fits["user"]] = self._similarities(fits)
        return matrix

    def _key_streams(self, run_seed: int, agent: int, purpose: str) -> None:
        self._record["choice_stream"] = stream_for(run_seed, agent, purpose)
        self._record["planning_stream"] = stream_for(run_seed, agent, "planning")

    def _table(self) -> Values:
        user = self._user
        return self._table_of(user if user >= 0 else self._current())

    def _first_values(self) -> Values:
        return np.zeros(len(self._actions))

    def _make_room(self, n_states: int) -> None:
        if n_states > self._tables.shape[1]:
            self.reserve(states=n_states + n_states // 2)

    def _allow(self, state: int, allowed: set[int]) -> None:
        table = 0 if self._first_table == "shared" else self._current()
        self._forbidden_values = self._forbidden_by_table.setdefault(table, {})
        super()._allow(state, allowed)

    def _pick(self, state: int) -> int:
        explores = not self._choice.is_frozen
        if is_stock(self, "values"):
            return self._pick_by(state, None, explores)
        values = np.array(self.values(self._states[state]), float)
        if values.shape != (len(self._actions),):
            raise ValueError(f"values should return {len(self._actions)} numbers; got {values}")
        return self._pick_by(state, values, explores)

    def _pick_by(self, state: int, values: Values | None, explores: bool) -> int:
        q, records = self._table(), self._store.array
        values = q[state] if values is None else values
        return steps.choose_action(records, self._memory, self._pool, q, state, values, explores)

    def _learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        n_states = len(self._states)
        if not (0 <= state < n_states > next_state >= 0 and 0 <= action < len(self._actions)):
            raise ValueError("The last choice was made with another learner.")
        steps.observe(*self._arrays_for(state, action), reward, next_state, done)
        self.plan()

    def _arrays_for(self, state: int, action: int) -> tuple[Any, Memory, Any, Any, Any, Values]:
        """Return what `steps.observe` needs to credit an action, with room for its outcome."""
        q = self._table()
        DynaLearner._state.write(self, state)
        DynaLearner._action.write(self, action)
        if not vars(self).pop("_has_room", False):  # Set by a step that has seen it so.
            self._make_room_for_an_outcome()
        return self._store.array, self._memory, self._pool, self._recency, self._fits, q

    def _make_room_for_an_outcome(self) -> None:
        while is_full(self._memory.usage, capacity := len(self._memory.successors)):
            self.reserve(outcomes=2 * capacity)

    def _reserve_more(self, users: int, states: int, outcomes: int) -> None:
        """Make room in the arrays that a subclass adds."""

    def _is_learned(self, user: int, pairs: slice, values: Values) -> Any:
        """Say which values come from experience: the user's own, or rehearsed or inherited."""
        return (self._memory.totals[user, pairs] > 0) | (values != 0)

    def _add_user(self, user: Hashable) -> int:
        self._users.check_new(user)
        if (earlier := len(self._users)) == len(self._memory.n_tried):
            self.reserve(users=earlier + earlier // 2 + 1)
        if earlier and self._first_table == "mean":
            tables = self._tables[:earlier][self._averaged]
            mean = tables.mean(axis=0)
            if mean.min() == -np.inf:  # What others may not do is not forbidden to this user.
                is_allowed = tables > -np.inf
                mean = tables.sum(axis=0, where=is_allowed) / is_allowed.sum(axis=0).clip(1)
            self._tables[earlier] = mean
        return self._users.add(user)

    def _turn_to(self, user: int) -> None:
        if user != self._user:
            DynaLearner._user.write(self, user)
            if self._fits is not _NO_FITS:
                DynaLearner._compares.write(self, 0)
                self._fits = _NO_FITS

    def _current(self) -> int:
        if (user := self._user) < 0:
            self._turn_to(user := self._add_user(None))
        return user

    def _table_of(self, user: int) -> Values:
        n_states = len(self._states.values)
        return self._tables[0 if self._first_table == "shared" else user, :n_states]

    def _current_fits(self) -> Any:
        # Made only when asked for, so that a change of user costs the same among any number.
        if not len(self._fits):
            self._fits = self._blank_fits(self._current())
        return self._fits

    def _blank_fits(self, user: int) -> Any:
        others = self._memory.n_tried.nonzero()[0]
        others = others[others != user]
        fits = np.zeros(len(others), FIT)
        fits["user"] = others
        return fits

    def _similarities(self, fits: Any) -> Values:
        similarities = np.empty(len(fits))
        fill_similarities(fits, self._measure, similarities)
        return similarities


class DynaPlusLearner(DynaLearner):
    """Dyna-Q+ (Sutton and Barto §8.3): in planning, an action gains the longer it goes untried.

    As in the book, its model keeps only each action's last outcome, unless `forgetting` is
    given, and its values include the bonus.

    Args:
        recency_bonus: κ. A planned reward is r + κ√τ after τ steps without the action.
    """

    defaults: ClassVar[dict[str, float]] = {"forgetting": 1.0}
    recency_bonus = Setting(BonusSettings)

    def __init__(self, *arguments: Any, recency_bonus: float = 0.1, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self.recency_bonus = recency_bonus

    def _reserve_more(self, users: int, states: int, outcomes: int) -> None:
        steps, last_tried = self._recency or (np.zeros(0, np.int64), np.zeros((0, 0), np.int64))
        self._recency = Recency(
            enlarged(steps, users), enlarged(last_tried, users, states * len(self._actions))
        )
