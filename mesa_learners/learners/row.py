"""A tabular learner as compiled code has it: a row, and what is done with one.

A learner that stands alone and one in a game are both such rows, so they run the same code.
"""

import functools
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from mesa_learners.jit import views
from mesa_learners.jit.code import code_of, computed, method, methods_used, names_used
from mesa_learners.jit.compiling import part, subroutine
from mesa_learners.jit.lowering import select
from mesa_learners.jit.storage import Schema
from mesa_learners.jit.streams import advance, remixed_bits, split_bits, uniform_pair
from mesa_learners.jit.traits import traits_of
from mesa_learners.jit.views import Code, Row, View, window
from mesa_learners.learners import rules
from mesa_learners.learners.policies import Boltzmann, EpsilonGreedy, Proportional
from mesa_learners.overrides import Watched, is_compiled, is_stock

PLACE_FIELDS = {"stream": "u8", "first_row": "i8", "n_actions": "i8", "n_states": "i8"}
"""Where a learner's draws and tables are. Each table has `n_states` rows of `n_actions` cells."""
SETTING_FIELDS = {
    "initial_value": "f8",
    "inverse_temperature": "f8",
    "epsilon": "f8",
    "decay": "f8",
    "max_inverse_temperature": "f8",
    "min_epsilon": "f8",
    "age": "i8",
    "unscheduled": "i8",  # A bit for each setting whose schedule a write has ended.
}
"""The rest of a learner's row, but for its traits."""

ALONE = Schema(
    "learner",
    {"learners": PLACE_FIELDS | SETTING_FIELDS},
    {"cells": "f8", "payoffs": "f8", "scores": "f8"},
    singles=("learners",),
)
# With few actions, finding the best one costs less than keeping a note of it.
MOST_ACTIONS_WITHOUT_NOTES = 4
_HOOKS = ("learn", "score")
LANES = 128
"""How many learners' scores are laid side by side, for vector instructions to choose among."""
ANY_COUNT = 2**48


@dataclass(frozen=True)
class Home:
    """Where a kind of learner's rows and tables are.

    Attributes:
        n_actions: 0 if each row says.
        epoch: A number that changes whenever the storage's `notes` go out of date, if it has any.
        square: For tuners, whose one table is in their row, and who keep their last choice.
        is_epsilon_zero: Whether the code is only for learners whose ε is 0.
    """

    schema: Schema
    table: str = "learners"
    n_actions: int = 0
    epoch: views.Column | None = None
    square: views.Square | None = None
    is_epsilon_zero: bool = False

    def trait_fields(self, rule: type) -> dict[str, int]:
        """Return the field that holds each trait of a class of learner."""
        named = self.schema.numbers[self.table]
        others = [name for name in traits_of(rule) if name != "initial_value"]
        spare = {name: field for field, name in enumerate(others, len(named))}
        return spare | {"initial_value": named["initial_value"]}


@dataclass(frozen=True)
class Form:
    """All that decides a learner's compiled code.

    Attributes:
        rule: Its class.
        policy: The class of its choice rule.
        tables: The names of its tables, `q` first.
        schedules: The name and the formula of each setting that has one.
    """

    rule: Any
    policy: type
    tables: tuple[str, ...]
    schedules: tuple[tuple[str, str], ...] = ()

    def uses(self, name: str) -> bool:
        """Say whether the learning rule names an attribute."""
        return name in _names_of_rule(self.rule, Watched.edits)


@functools.lru_cache(maxsize=256)
def _names_of_rule(rule: type, _edits: int) -> frozenset[str]:
    """Return what a rule's hooks name, and the methods that they call, compiled or not."""
    names = names_used(*(getattr(rule, hook) for hook in _HOOKS))
    while True:
        # A call may go to a base class, as by `super()`.
        called = (vars(base).get(name) for base in rule.__mro__ for name in names)
        if (more := names_used(*called)) <= names:
            return names
        names |= more


# Choosing


def values_in(learner: Row, state: int) -> Any:
    """Return a state's action values."""
    if learner._checks_states and not 0 <= state < learner._n_states:
        raise IndexError("The learner has no such state.")
    return window(
        learner._cells, (learner._first_row + state) * learner.n_actions, learner.n_actions
    )


def own_scores(learner: Row, state: int) -> Any:
    """Return what the learner's `score` makes of each allowed action."""
    values, scores = learner._values(state), window(learner._scratch, 0, learner.n_actions)
    for action in range(len(values)):
        is_allowed = values[action] > rules.FORBIDDEN
        scores[action] = learner.score(state, action) if is_allowed else rules.FORBIDDEN
    return scores


def given_scores(learner: Row, _state: int) -> Any:
    """Return the scores that Python has worked out."""
    return window(learner._scratch, 0, learner.n_actions)


def draw(learner: Row) -> Any:
    """Return the next number of a learner's stream."""
    learner._stream = advance(learner._stream)
    return uniform_pair(learner._stream)[0]


def pick_by_weight(learner: Row, scores: Any, stream: Any) -> int:
    """Return the choice under `Boltzmann` or `Proportional` at a position of a stream."""
    number = uniform_pair(stream)[0]
    return rules.choose(scores, learner._choice_temperature, learner._choice_epsilon, number)


def pick_greedily(learner: Row, scores: Any, stream: Any) -> int:
    """Return the choice under `EpsilonGreedy` at a position of a stream."""
    explores = uniform_pair(stream)[0] < learner.epsilon
    return rules.choose_greedily(scores, explores, remixed_bits(stream))


def pick(learner: Row, state: int) -> int:
    """Return a learner's choice."""
    learner._stream = advance(learner._stream)
    return learner._pick_among(learner._scores(state), learner._stream)  # type: ignore[no-any-return]


# Learning


def best_value(learner: Row, state: int) -> float:
    """Return max_a Q(s, a)."""
    return rules.best_future(learner._values(state))


def expected_value(learner: Row, state: int) -> float:
    """Return Σ_a P(a) × Q(s, a)."""
    return rules.expected_future(
        learner._values(state), learner._choice_temperature, learner.epsilon
    )


def best_action(learner: Row, state: int) -> int:
    """Return the first action with the largest value."""
    return rules.first_best(learner._values(state))


def count_step(learner: Row, state: int, action: int) -> None:
    """Count a step, as far as anything reads the counts."""
    if learner._counts_age:
        learner.age += 1
    if learner._counts_visits:
        learner._visits[state, action] += 1


def decay_exploration(learner: Row) -> None:
    """Multiply the temperature and ε by the decay, down to their minimums."""
    if learner._decay < 1:
        if learner.epsilon > learner._min_epsilon:
            learner.epsilon = max(learner.epsilon * learner._decay, learner._min_epsilon)
        if learner._inverse_temperature < learner._max_inverse_temperature:
            learner._inverse_temperature = min(
                learner._inverse_temperature / learner._decay, learner._max_inverse_temperature
            )


def take_step(
    learner: Row, state: int, action: int, reward: float, next_state: int, done: bool
) -> None:
    """Learn from one step."""
    learner._count_step(state, action)
    learner._update(state, action, reward, next_state, done)
    if learner._decays_at_once:  # A game does that for all its learners in a phase of its own.
        learner._decay_exploration()


# A note holds a state's best action and a ceiling on the others' values, so that a learner with
# many actions seldom scans them all.

_ACTION = 2**17 - 1
_IRREGULAR = 2**17  # The best actions tie, or some action is forbidden.
_EPOCH_SHIFT = 18


@subroutine
def _take_note(learner: Row, state: int) -> int:
    values, place = learner._values(state), 2 * (learner._first_row + state)
    best, runner_up, least, note = rules.FORBIDDEN, rules.FORBIDDEN, np.inf, 0
    for action in range(len(values)):
        runner_up, least = max(runner_up, min(best, values[action])), min(least, values[action])
        best = max(best, values[action])
    if runner_up < best and least > rules.FORBIDDEN:
        for action in range(len(values)):  # A sum, as branches here could not be predicted.
            note += action * (values[action] == best)
    else:
        note = rules.first_best(values) | _IRREGULAR
    note |= learner._epoch << _EPOCH_SHIFT
    learner._notes[place], learner._notes[place + 1] = note, np.float64(runner_up).view(np.int64)
    return int(note)


@part
def _note(learner: Row, state: int) -> int:
    note: int = learner._notes[2 * (learner._first_row + state)]
    return note if note >> _EPOCH_SHIFT == learner._epoch else _take_note(learner, state)


def _noted_action(learner: Row, state: int) -> int:
    return _note(learner, state) & _ACTION


def _noted_value(learner: Row, state: int) -> float:
    best: float = learner._values(state)[_note(learner, state) & _ACTION]
    return best if best > rules.FORBIDDEN else 0.0


def _pick_by_note(learner: Row, state: int) -> int:
    note = _note(learner, state)
    if note & _IRREGULAR:
        return learner._pick_by_scan(state)  # type: ignore[no-any-return]
    explores = learner._draw() < learner.epsilon
    at_random = rules.one_of(learner.n_actions, remixed_bits(learner._stream))
    return select(explores, at_random, note & _ACTION)


def _update_with_note(
    learner: Row, state: int, action: int, reward: float, next_state: int, done: bool
) -> None:
    note, values = _note(learner, state), learner._values(state)
    learner.learn(state, action, reward, next_state, done)
    place = 2 * (learner._first_row + state) + 1
    ceiling: Any = np.int64(learner._notes[place]).view(np.float64)
    ceiling = max(ceiling, select(action == note & _ACTION, rules.FORBIDDEN, values[action]))
    learner._notes[place] = np.float64(ceiling).view(np.int64)
    if (values[note & _ACTION] <= ceiling) | (note & _IRREGULAR != 0):
        _take_note(learner, state)


# A tuner is driven by its controller, and keeps its own last choice.


def _remember(tuner: Row, state: int, action: int) -> None:
    tuner._state, tuner._action = state, action


def _choose(tuner: Row, state: int) -> int:
    action: int = tuner._pick(state)
    tuner.remember(state, action)
    return action


def _tuner_values(tuner: Row, state: int) -> tuple[float, float, float]:
    return tuner.q[state, 0], tuner.q[state, 1], tuner.q[state, 2]


def _update(tuner: Row, reward: float, next_state: int) -> None:
    tuner._take_step(tuner._state, tuner._action, reward, next_state, False)
    tuner.remember(next_state, tuner._action)


def _spare_bits(tuner: Row) -> np.int32:
    return split_bits(tuner._stream)[1]


def learner_view(form: Form, home: Home, names: Iterable[str], checks: bool = False) -> View:
    """Return a learner's row, with those of its class's methods and traits that `names` need.

    Args:
        form: The learner.
        home: Where it is.
        names: "learn" to learn with it, "score" to choose, and any others that code uses.
        checks: Whether users' code may hand it a state that it does not have.
    """
    starts = [name for name in names if is_compiled(getattr(form.rule, name, None))]
    if "learn" in starts:
        starts.append("state_to_update")
    if "score" in starts and is_stock(form.rule, "score"):
        starts.remove("score")  # So that all such learners share their code for choosing.
    methods = methods_used(form.rule, *starts)
    checks = checks or not all(code_of(function).is_cacheable for function in methods.values())
    codes = tuple((name, code_of(function, checks)) for name, function in methods.items())
    named = names_used(*methods.values()).union(names)
    fields, traits = home.trait_fields(form.rule), traits_of(form.rule)
    used = tuple((name, fields[name], traits[name].kind) for name in traits if name in named)
    is_noted = (
        home.epoch is not None
        and home.n_actions > MOST_ACTIONS_WITHOUT_NOTES
        and getattr(form.rule.learn, "changes_one_value", None) is form.rule.learn
        and is_stock(form.rule, "score")
        and not checks
    )
    counts_age = "learn" in methods and (
        bool(form.schedules) or form.uses("age") or not home.n_actions
    )
    tables = form.tables if methods or checks else ("q",)
    return _learner_view(
        home, form.policy, tables, codes, used, checks, is_noted, False, counts_age
    )


@functools.cache
def _learner_view(
    home: Home,
    policy: type,
    tables: tuple[str, ...],
    codes: tuple[tuple[str, Code], ...],
    traits: tuple[tuple[str, int, str], ...],
    checks: bool,
    is_noted: bool,
    has_python_score: bool,
    counts_age: bool,
) -> View:
    row = views.columns(home.schema, home.table, *SETTING_FIELDS, "stream")
    place = views.columns(
        home.schema, home.table, *PLACE_FIELDS, is_writable=False, limit=ANY_COUNT
    )
    n_actions = views.Constant(home.n_actions) if home.n_actions else place["n_actions"]
    matrices = {
        name: views.Matrix("cells", place["first_row"], place["n_states"], n_actions, number)
        for number, name in enumerate(tables)
    }
    has_score = "score" in dict(codes)
    members: dict[str, Any] = {f"_{name}": column for name, column in (place | row).items()}
    members |= matrices | {
        "n_actions": n_actions,
        "epsilon": row["epsilon"],
        "age": row["age"],
        "payoffs": views.Share("payoffs", n_actions),
        "best_value": method(best_value),
        "expected_value": method(expected_value),
        "best_action": method(best_action),
        "choose": method(pick),
        "_pick_among": method(pick_greedily if policy is EpsilonGreedy else pick_by_weight),
        "_lanes": views.Vector("lanes", home.n_actions, LANES),
        "_choice_temperature": {
            Proportional: views.Constant(None),
            Boltzmann: row["inverse_temperature"],
        }.get(policy, views.Constant(rules.GREEDY)),
        "_choice_epsilon": views.Constant(None) if home.is_epsilon_zero else row["epsilon"],
        "_cells": views.Vector("cells", home.n_actions),
        "_scratch": views.Vector("scores", home.n_actions),
        "_visits": matrices.get("visits", matrices["q"]),
        "_checks_states": views.Constant(checks),
        "_decays_at_once": views.Constant(not home.n_actions),
        "_counts_age": views.Constant(counts_age),
        "_counts_visits": views.Constant("visits" in tables),
        "_values": method(values_in),
        "_scores": method(
            given_scores if has_python_score else own_scores if has_score else values_in
        ),
        "_draw": method(draw),
        "_count_step": method(count_step),
        "_decay_exploration": method(decay_exploration),
        "_take_step": method(take_step),
    }
    members |= {name: views.Column(home.table, field, kind) for name, field, kind in traits}
    members |= {name: views.Method(code) for name, code in codes}
    if "learn" in members:
        members["_update"] = members["learn"]
    if is_noted:
        members |= {
            "_epoch": home.epoch,
            "_notes": views.Vector("notes"),
            "_update": method(_update_with_note),
            "best_value": method(_noted_value),
            "best_action": method(_noted_action),
        }
        if policy is EpsilonGreedy:
            members |= {"_pick_by_scan": members["choose"], "choose": method(_pick_by_note)}
    members["_pick"] = members["choose"]
    if home.square:
        last = views.columns(home.schema, home.table, "state", "action")
        members |= {f"_{name}": column for name, column in last.items()} | {
            "action": views.columns(home.schema, home.table, is_writable=False)["action"],
            "spare_bits": computed(_spare_bits),
            "choose": method(_choose),
            "q": home.square,
            "_values": method(_tuner_values),
            "_scores": method(given_scores if has_python_score else _tuner_values),
            "remember": method(_remember),
            "update": method(_update),
        }
    return View("learner", home.schema, home.table, members)


def plain_view(home: Home, policy: type) -> View:
    """Return the row of a learner whose rule runs in Python, and whose scores it is given."""
    return _learner_view(home, policy, ("q",), (), (), False, False, True, False)


def changes_one_value(learn: Any) -> Any:
    """Mark a `learn` that changes only Q(state, action), so that best actions can be noted."""
    learn.changes_one_value = learn
    return learn


# What Python calls, with a table of learners.


def call_pick(learners: Any, index: int, state: int) -> int:
    """Return a learner's choice, or −1 if the state allows no action."""
    learner = learners[index]
    action: int = learner._pick(state)
    return action if learner._values(state)[action] > rules.FORBIDDEN else -1


def call_draw(learners: Any, index: int) -> Any:
    """Return the next number of a learner's stream."""
    return learners[index]._draw()


def call_take_step(
    learners: Any, index: int, state: int, action: int, reward: float, next_state: int, done: bool
) -> None:
    """Have a learner learn from one step."""
    learners[index]._take_step(state, action, reward, next_state, done)


def call_decay(learners: Any, index: int) -> None:
    """Decay a learner's exploration."""
    learners[index]._decay_exploration()
