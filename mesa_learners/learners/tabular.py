"""The base of learning rules that keep tables of states and actions, and run compiled."""

import math
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np

from mesa_learners.jit.code import check_method, handle_of, kernel, methods_used
from mesa_learners.jit.storage import FRACTION, NOT_NEGATIVE, Cell, Storage
from mesa_learners.jit.streams import split_bits, stream_for
from mesa_learners.jit.traits import HasTraits, Trait, defaults_of, traits_of
from mesa_learners.learners import row, rules, saving
from mesa_learners.learners.base import MAX_TABLE_BYTES, Choice, Learner
from mesa_learners.learners.live import Values, live
from mesa_learners.learners.policies import (
    Boltzmann,
    BuiltInPolicy,
    ChoiceRule,
    EpsilonGreedy,
    Policy,
    Proportional,
    first_value,
)
from mesa_learners.learners.row import Form, Home
from mesa_learners.learners.schedules import counts_visits, value_at
from mesa_learners.overrides import Watched, compiled, is_compiled, is_stock, stock
from mesa_learners.parameters import ParameterError, suggest

EXPLORATION = ("temperature", "epsilon")
_ALONE = Home(row.ALONE)
_PROTOCOL = ("choose", "update", "probabilities", "remember", "values", "state_number")
_HELPERS = ("best_value", "expected_value", "best_action")


class _InitialValue(Trait):
    def __set__(self, owner: Any, value: Any) -> None:
        if owner._is_made and not owner._states.is_open:
            raise AttributeError(f"The table is already filled. Write learner.q = {value!r}.")
        super().__set__(owner, value)


class TabularLearner(Learner, HasTraits):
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

    tables: ClassVar[tuple[str, ...]] = ()
    default_policy: ClassVar[ChoiceRule] = Boltzmann()
    _per_agent: ClassVar[tuple[str, ...]] = ()

    initial_value: Any = _InitialValue(0.0)
    age = Cell[int]("age")
    _is_made = False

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
        self._move_in(Storage(row.ALONE), _ALONE, 0)
        self._storage.grow("learners", 1, len(self._trait_fields))
        for vector in ("payoffs", "scores"):
            self._storage[vector] = np.zeros(self.n_actions)
        self._rows.write("n_actions", self.n_actions)
        self._schedules: Mapping[str, str] = {}
        self._defaults: dict[str, float] = {}
        self._take_settings(settings)
        if "q" in self.first_values() and "initial_value" not in settings:
            self.initial_value = self.first_values()["q"]
        self.check_settings()
        self.policy = policy or self.default_policy
        wants_visits = any(map(counts_visits, self._schedules.values()))
        self._tables = tuple(dict.fromkeys(("q", *self.tables, *["visits"] * wants_visits)))
        self._resize(1 if n_states is None else len(self._states))
        self._seed_at_first(seed)
        self._is_made = True

    def __init_subclass__(cls, **options: Any) -> None:
        """Refuse class attributes that would not do what they seem to."""
        super().__init_subclass__(**options)
        if isinstance(cls.tables, str):
            raise TypeError(f"{cls.__name__}.tables should be a tuple, as in ({cls.tables!r},).")
        for name in ("policy", *EXPLORATION):
            if isinstance(vars(cls).get(name), int | float | ChoiceRule):
                raise TypeError(
                    f"{cls.__name__}.{name} would have no effect. Write it as in "
                    "default_policy = Boltzmann(temperature=2, epsilon=0.1)."
                )

    def __getattr__(self, name: str) -> Values:
        if name not in vars(self).get("_tables", ()):
            raise AttributeError(f"{type(self).__name__} has no attribute {name!r}")
        return live(lambda _: self._table(self._tables.index(name)))

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self).get("_tables", ()):
            self._table(self._tables.index(name))[:] = value
        else:
            super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        unplanned = {"_edits": -1, "_handle": None, "_pick_kernel": None, "_step_kernel": None}
        return vars(self) | unplanned

    def __copy__(self) -> Self:
        # A shallow copy would share its row with the original.
        return saving.restored(type(self), *saving.contents(self))

    # What a rule defines.

    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Change the tables after one step. If `done`, the episode has ended."""
        raise NotImplementedError(f"{type(self).__name__} must define learn().")

    @stock
    @compiled
    def score(self, state: int, action: int) -> float:
        """Return what the policy is to weigh for an action."""
        return self.q[state, action]  # type: ignore[no-any-return]

    def first_values(self) -> Mapping[str, float]:
        """Return what `q` and each of `tables` start at, where that is not 0."""
        return {}

    def check_settings(self) -> None:
        """Refuse settings that are each in range, but do not go together."""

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

    @property
    def payoffs(self) -> Values:
        """What each action would have earned in the last step."""
        return self._storage["payoffs"][self._index * self.n_actions :][: self.n_actions]

    # Settings

    @classmethod
    def settings(cls) -> dict[str, Trait]:
        """Return the numbers that can be given to the constructor."""
        return {name: each for name, each in traits_of(cls).items() if not name.startswith("_")}

    @property
    def epsilon(self) -> float:
        """The current share of choices that are wholly random."""
        return self._rows.read("epsilon", self._index)  # type: ignore[no-any-return]

    @epsilon.setter
    def epsilon(self, value: float) -> None:
        self._needs_built_in_policy("epsilon")
        self._rows.write("epsilon", float(FRACTION.check("epsilon", value)), self._index)
        self._was_written("epsilon")

    @property
    def temperature(self) -> float:
        """The current temperature of Boltzmann choice; 0 under any other policy."""
        inverse = self._rows.read("inverse_temperature", self._index)
        return 0.0 if inverse == rules.GREEDY else 1 / inverse  # type: ignore[no-any-return]

    @temperature.setter
    def temperature(self, value: float) -> None:
        self._needs_built_in_policy("temperature")
        policy = Boltzmann(NOT_NEGATIVE.check("temperature", value), self.epsilon)
        if not isinstance(self._policy, Boltzmann):
            self.policy = policy
        self._rows.write("inverse_temperature", inverse_of(value), self._index)
        self._was_written("temperature")

    @property
    def policy(self) -> ChoiceRule:
        """The choice rule. Assigning one restarts any decay of exploration."""
        return self._policy

    @policy.setter
    def policy(self, policy: ChoiceRule) -> None:
        if not isinstance(policy, ChoiceRule):
            problem = f"should be Boltzmann(), EpsilonGreedy() or a Policy; got {policy!r}"
            raise ParameterError({"policy": problem})
        is_built_in = isinstance(policy, BuiltInPolicy)
        schedules = policy.schedules() if isinstance(policy, BuiltInPolicy) else {}
        if self._is_made and "visits" not in self._tables:
            if any(map(counts_visits, schedules.values())):
                problem = "a schedule in visits must be given when the learner is made"
                raise ParameterError({"policy": problem})
        first = policy.first_values() if is_built_in else {}  # type: ignore[union-attr]
        kept = {name: text for name, text in self._schedules.items() if name not in EXPLORATION}
        self._policy, self._schedules, self._edits = policy, kept | schedules, -1
        for field, value in {
            "inverse_temperature": inverse_of(first.get("temperature", 0)),
            "max_inverse_temperature": inverse_of(first.get("min_temperature", 0)),
            "epsilon": first.get("epsilon", 0),
            "min_epsilon": first.get("min_epsilon", 0),
            "decay": first.get("decay", 1),
        }.items():
            self._rows.write(field, float(value), self._index)
        unscheduled = self._rows.read("unscheduled", self._index)
        self._rows.write("unscheduled", unscheduled >> 2 << 2, self._index)
        if self._home is not _ALONE:
            Watched.edits += 1

    @classmethod
    def schedule_bit(cls, name: str) -> int:
        """Return the bit of the field `unscheduled` that stands for a setting."""
        return 1 << min([*EXPLORATION, *traits_of(cls)].index(name), 62)

    # Choosing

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

    @property
    def spare_bits(self) -> np.int32:
        """The 24 random bits that the last choice drew and left unused."""
        return split_bits(self._rows["stream"][self._index])[1]

    def serve(self, choice: Choice) -> None:
        """Turn to one of the agents that share this learner."""
        if self._per_agent:
            self._choice.kept = [getattr(self, name) for name in self._per_agent]
            fresh = (getattr(type(self), name) for name in self._per_agent)
            for name, value in zip(self._per_agent, choice.kept or fresh, strict=True):
                setattr(self, name, value)
        vars(self)["_choice"] = choice

    # Files

    def save(self, path: str | PathLike[str]) -> None:
        """Write this learner alone to a file: its tables, labels, settings and random stream."""
        saving.save(self, path)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> Self:
        """Return the learner of this class that `save` wrote."""
        return saving.load(cls, path)

    # For games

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

    _storage: Storage
    _home: Home
    _keeper: Any
    _edits: int
    _handle: Any
    _pick_kernel: Any
    _step_kernel: Any
    _needs_payoffs: bool

    def _take_settings(self, settings: dict[str, Any]) -> None:
        for name, trait in traits_of(type(self)).items():
            self._rows.column(self._trait_fields[name], trait.kind)[0] = trait.default
        for name, value in settings.items():
            if name not in self.settings():
                raise ParameterError({name: f"unknown setting. {suggest(name, self.settings())}"})
            try:
                setattr(self, name, first_value(name, value) if isinstance(value, str) else value)
            except ValueError as error:
                raise ParameterError({name: str(error).removeprefix(f"{name}: ")}) from None
        self._schedules = {name: text for name, text in settings.items() if isinstance(text, str)}
        if "initial_value" in self._schedules:
            raise ParameterError({"initial_value": "should be a number, and not a schedule"})
        self._defaults = {
            name: value for name, value in defaults_of(type(self)).items() if name not in settings
        }

    def _needs_built_in_policy(self, name: str) -> None:
        if isinstance(self._policy, Policy):
            raise AttributeError(f"{type(self._policy).__name__} has no {name}. Assign a policy.")

    def _was_written(self, name: str) -> None:
        if name in self._schedules:
            ended = self._rows.read("unscheduled", self._index) | self.schedule_bit(name)
            self._rows.write("unscheduled", ended, self._index)

    def _catch_up(self) -> None:
        if self._keeper is not None:
            self._keeper.catch_up()
        elif self._edits != Watched.edits:
            for name, old in self._defaults.items():
                trait = traits_of(type(self))[name]
                values = self._rows.column(self._trait_fields[name], trait.kind)
                if trait.default != old and values[0] == old:
                    values[0] = self._defaults[name] = trait.default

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
        if self._needs_payoffs:
            self._take_payoffs(action, reward)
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

    def _take_payoffs(self, action: int, reward: float) -> None:
        given, self._choice.payoffs = self._choice.payoffs, None
        if isinstance(given, Mapping):
            given = [given.get(each, math.nan) for each in self._actions]
        if given is None or np.shape(given) != (self.n_actions,) or not np.isfinite(given).all():
            self._choice.is_credited = False
            raise ValueError(
                f"{type(self).__name__} learns from what each action would have earned. Give "
                f"agent.learn() payoffs=, a finite number for each of {list(self._actions)}; "
                f"got {given!r}"
            )
        self.payoffs[:] = given
        self.payoffs[action] = reward

    def _follow_schedules(self, visits: float, exploring: bool) -> None:
        unscheduled = self._rows.read("unscheduled", self._index)
        for name, text in self._schedules.items():
            if (name in EXPLORATION) == exploring and not unscheduled & self.schedule_bit(name):
                value = value_at(text, self.age + 1, visits)
                field, accepts = scheduled_field(type(self), self._home, name)
                accepts.check(f"{name} = {text} at t = {self.age + 1}", value)
                value = inverse_of(value) if name == "temperature" else value
                self._rows.column(field)[self._index] = value

    @property
    def _choice_temperature(self) -> float | None:
        inverse = self._rows.read("inverse_temperature", self._index)
        return None if isinstance(self._policy, Proportional) else inverse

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

    def _key_streams(self, run_seed: int, agent: int, purpose: str) -> None:
        self._rows["stream"][self._index] = stream_for(run_seed, agent, purpose)


def inverse_of(temperature: float) -> float:
    """Return 1 / temperature, or `GREEDY` for 0."""
    return min(1 / temperature, rules.GREEDY) if temperature else rules.GREEDY


def scheduled_field(rule: type, home: Home, name: str) -> tuple[int, Any]:
    """Return the field that a setting's schedule writes, and the range that it must keep to."""
    numbers = home.schema.numbers[home.table]
    if name == "temperature":
        return numbers["inverse_temperature"], NOT_NEGATIVE
    if name == "epsilon":
        return numbers["epsilon"], FRACTION
    return home.trait_fields(rule)[name], traits_of(rule)[name].accepts
