"""Where a tabular learner keeps its numbers: a row, and tables that grow with its states."""

from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from mesa_learners.jit.storage import Cell, Storage
from mesa_learners.jit.streams import split_bits, stream_for
from mesa_learners.jit.traits import HasTraits, Trait
from mesa_learners.learners import row, rules
from mesa_learners.learners.base import MAX_TABLE_BYTES, Choice, Learner
from mesa_learners.learners.live import Values, live
from mesa_learners.learners.row import Home
from mesa_learners.parameters import ParameterError

ALONE = Home(row.ALONE)


class _InitialValue(Trait):
    def __set__(self, owner: Any, value: Any) -> None:
        if owner._is_made and not owner._states.is_open:
            raise AttributeError(f"The table is already filled. Write learner.q = {value!r}.")
        super().__set__(owner, value)


class _Table:
    """One of a learner's further tables, as its attribute."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, learner: "Tables | None", _: type) -> Any:
        if learner is None:
            return self
        number = self._number(learner)
        return live(lambda _: learner._table(number))

    def __set__(self, learner: "Tables", values: Any) -> None:
        learner._table(self._number(learner))[:] = values

    def _number(self, learner: "Tables") -> int:
        if self.name not in learner._tables:
            raise AttributeError(f"This {type(learner).__name__} keeps no table of {self.name}.")
        return learner._tables.index(self.name)


class Tables(Learner, HasTraits):
    """A learner's row and tables, in a storage of its own or in a game's."""

    tables: ClassVar[tuple[str, ...]] = ()
    initial_value: Any = _InitialValue(0.0)
    age = Cell[int]("age")
    visits = _Table("visits")

    n_actions: int
    _tables: tuple[str, ...]
    _storage: Storage
    _home: Home
    _keeper: Any
    _edits: int
    _is_made = False

    def __init_subclass__(cls, **options: Any) -> None:
        """Make each of the tables an attribute."""
        super().__init_subclass__(**options)
        if isinstance(cls.tables, str):
            raise TypeError(f"{cls.__name__}.tables should be a tuple, as in ({cls.tables!r},).")
        for name in cls.tables:
            if not hasattr(cls, name):
                type.__setattr__(cls, name, _Table(name))
            elif name != "q" and not isinstance(getattr(cls, name), _Table):
                raise TypeError(f"{cls.__name__} already has a {name}. Rename the table.")

    if TYPE_CHECKING:

        def __getattr__(self, table: str) -> Values: ...

    def first_values(self) -> Mapping[str, float]:
        """Return what `q` and each of `tables` start at, where that is not 0."""
        return {}

    @property
    def payoffs(self) -> Values:
        """What each action would have earned in the last step."""
        return self._storage["payoffs"][self._index * self.n_actions :][: self.n_actions]

    @property
    def spare_bits(self) -> np.int32:
        """The 24 random bits that the last choice drew and left unused."""
        return split_bits(self._rows["stream"][self._index])[1]

    def view(self, storage: Storage, home: Home, index: int, choice: Choice, keeper: Any) -> Self:
        """Return a learner like this one whose state is one row of a game's storage."""
        view = object.__new__(type(self))
        vars(view).update(vars(self), _choice=choice, _forbidden_values={}, _defaults={})
        view._move_in(storage, home, index, keeper)
        vars(view)["_states"] = type(self._states)("state", view._rows.read("n_states", index))
        return view

    def _move_in(self, storage: Storage, home: Home, index: int, keeper: Any = None) -> None:
        vars(self).update(
            _storage=storage,
            _home=home,
            _rows=getattr(storage, home.table),
            _index=index,
            _keeper=keeper,
            _trait_fields=home.trait_fields(type(self)),
            _edits=-1,
        )

    def _all_tables(self) -> Values:
        """Return `[table, state, action]`, with any room for states that are yet to be met."""
        if self._home.square:
            return self._home.square.of(self._storage, self._index)[None]  # type: ignore[no-any-return]
        first, size = (self._rows.read(name, self._index) for name in ("first_row", "n_states"))
        rows = self._storage["cells"].reshape(-1, self.n_actions)
        return rows[first : first + size * len(self._tables)].reshape(-1, size, self.n_actions)

    def _table(self, number: int = 0) -> Values:
        return self._all_tables()[number, : len(self._states)]

    def _first_values(self) -> Values:
        return np.full(self.n_actions, self.initial_value)

    def _first_cells(self) -> list[float]:
        """Return what each table starts at."""
        given = self.first_values()
        return [self.initial_value, *(given.get(name, 0.0) for name in self._tables[1:])]

    def _make_room(self, n_states: int) -> None:
        if n_states > self._rows.read("n_states"):
            self._resize(2 * n_states)
        self._all_tables()[:, n_states - 1] = np.reshape(self._first_cells(), (-1, 1))

    def _resize(self, n_states: int) -> None:
        if (size := len(self._tables) * n_states * self.n_actions * 8) > MAX_TABLE_BYTES:
            limit = f"the limit is {MAX_TABLE_BYTES >> 30} GiB"
            raise ParameterError({"n_states": f"the table would take {size >> 30:,} GiB; {limit}"})
        tables = np.zeros((len(self._tables), n_states, self.n_actions))
        for table, value in zip(tables, self._first_cells(), strict=True):
            if value:
                table[:] = value
        if self._rows.read("n_states"):
            old = self._all_tables()
            tables[:, : old.shape[1]] = old
        self._storage["cells"] = tables
        self._rows.write("n_states", n_states)

    def _allow(self, state: int, allowed: set[int]) -> None:
        super()._allow(state, allowed)
        for action in allowed:  # One may have been allowed by a write to the table.
            self._forbidden_values.pop((state, action), None)
        if self._forbidden_values:
            vars(self)["_has_forbidden"] = True

    def _forbidden_in(self, state: int) -> tuple[int, ...]:
        kept = self._forbidden_values
        return tuple([action for action in range(self.n_actions) if (state, action) in kept])

    def _forbid_only(self, state: int, actions: Collection[int]) -> None:
        """Have `allow` rule out just these. A −∞ that was written into the table stays."""
        allowed = np.flatnonzero(self._table()[state] > rules.FORBIDDEN).tolist()
        self._allow(state, {*allowed, *self._forbidden_in(state)}.difference(actions))

    def _stand_in_for(self, state: int) -> int:
        """Return a spare row that holds a copy of a state's, if the tables can have one."""
        if self._home is not ALONE:
            return state
        spare = len(self._states)
        if spare == self._rows.read("n_states"):
            self._resize(spare + 1)
        self._all_tables()[:, spare] = self._all_tables()[:, state]
        return spare

    def _key_streams(self, run_seed: int, agent: int, purpose: str) -> None:
        self._rows["stream"][self._index] = stream_for(run_seed, agent, purpose)
