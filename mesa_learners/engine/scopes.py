"""What a `@compiled` method of an agent type or of a controller has as `self`."""

import functools
from dataclasses import replace
from typing import Any

from mesa_learners.engine.world import (
    SHARED,
    TUNER_HOMES,
    WEIGHTS,
    WORLD,
    agent_columns,
    others_as,
)
from mesa_learners.jit import views
from mesa_learners.jit.code import RANDOM_MODULE, code_of, computed, methods_used, names_used
from mesa_learners.jit.traits import traits_of
from mesa_learners.jit.views import Row, View
from mesa_learners.learners.row import Form, learner_view
from mesa_learners.overrides import is_compiled

SIGNALS = ("action", "reward", "neighborhood_mean", "filtered", "evaluation", "learning")


def read_only(columns: dict[str, views.Column], *names: str) -> dict[str, Any]:
    """Return some columns, for code that must not write them."""
    return {name: replace(columns[name], is_writable=False) for name in names}


def generator_of(run: views.Column | None) -> dict[str, Any]:
    """Return the random numbers of the run that a column names, or else of a run's own row."""
    state = views.columns(WORLD, "runs")["generator"]
    return {"rng": views.Generator(state, run), "random": RANDOM_MODULE}


def controller_fields(cls: type) -> dict[str, int]:
    """Return the field that holds each trait of a class of controller."""
    named = WORLD.numbers["controllers"]
    others = [name for name in traits_of(cls) if name not in ("alpha", "beta")]
    slopes = {name: named[name] for name in ("alpha", "beta") if name in traits_of(cls)}
    return slopes | {name: field for field, name in enumerate(others, len(named))}


def agent_fields(cls: type, n_learner_traits: int) -> dict[str, int]:
    """Return the field that holds each trait of an agent type. They follow its learner's."""
    named = WORLD.numbers["agents"]
    others = [name for name in traits_of(cls) if name not in WEIGHTS]
    first = len(named) + n_learner_traits
    return {name: named[name] for name in WEIGHTS} | {
        name: field for field, name in enumerate(others, first)
    }


def _own_members(
    cls: type, table: str, fields: dict[str, int], methods: dict[str, Any], names: frozenset[str]
) -> dict[str, Any]:
    """Return a class's compiled methods, and those of its traits that are named."""
    traits = traits_of(cls)
    return {name: views.Method(code_of(each, True)) for name, each in methods.items()} | {
        name: views.Column(table, field, traits[name].kind)
        for name, field in fields.items()
        if name in names
    }


def _tuners(controller: Row) -> tuple[Row, Row]:
    return controller._alpha_tuner, controller._beta_tuner


def controller_view(
    cls: type, tuner: Form | None, names: frozenset[str], side_by_side: bool = False
) -> View:
    """Return a controller's row, with the methods and traits that `names` need.

    A row for working `side_by_side` has tuners that suit vector instructions, and whose ε is 0.
    """
    methods = methods_used(cls, *sorted(n for n in names if is_compiled(getattr(cls, n, None))))
    names |= names_used(*methods.values())
    members = _own_members(cls, "controllers", controller_fields(cls), methods, names)
    if tuner and "tuners" in names:
        for name, home in zip(("_alpha_tuner", "_beta_tuner"), TUNER_HOMES, strict=True):
            square = home.square and replace(home.square, is_vectorized=side_by_side)
            home = replace(home, square=square, is_epsilon_zero=side_by_side)
            members[name] = views.Link(learner_view(tuner, home, ("learn", "score")))
        members["tuners"] = computed(_tuners)
    return View("controller", WORLD, "controllers", members)


def _state(player: Row) -> int:
    return player._state & player._state_mask  # type: ignore[no-any-return]


def _next_state(player: Row) -> int:
    return player._next_state & player._state_mask  # type: ignore[no-any-return]


def _alpha(player: Row) -> float:
    return player._slopes.alpha  # type: ignore[no-any-return]


def _beta(player: Row) -> float:
    return player._slopes.beta  # type: ignore[no-any-return]


def _total_reward(player: Row) -> float:
    return player._run.total_reward  # type: ignore[no-any-return]


@functools.cache
def _signals(degree: int) -> dict[str, Any]:
    columns = agent_columns(is_writable=False)
    seen = {name: columns[name] for name in ("action", "reward", "filtered")}
    neighbor = View("neighbor", WORLD, "agents", seen | {"index": columns["place"]})
    slopes = View("slopes", WORLD, "controllers", views.columns(WORLD, "controllers"))
    run = View("run", WORLD, "runs", views.columns(WORLD, "runs", "total_reward"))
    return {
        **{name: columns[name] for name in SIGNALS},
        **{f"_{name}": columns[name] for name in ("state", "next_state", "state_mask")},
        **read_only(SHARED, "cycle", "n_actions", "cooperative_action"),
        **generator_of(columns["run"]),
        "index": columns["place"],
        "others": others_as(neighbor, degree),
        "_slopes": views.Link(slopes, columns["controller"]),
        "_run": views.Link(run, columns["run"]),
        **{
            function.__name__.lstrip("_"): computed(function)
            for function in (_state, _next_state, _alpha, _beta, _total_reward)
        },
    }


def player_view(
    cls: type,
    fields: dict[str, int],
    methods: dict[str, Any],
    degree: int,
    learner: View | None,
    controller: View | None,
) -> View:
    """Return an agent's row, as its own compiled methods have it."""
    members = _signals(degree) | _own_members(
        cls, "agents", fields, methods, names_used(*methods.values())
    )
    if learner:
        members["learner"] = views.Link(learner)
    if controller:
        members["controller"] = views.Link(controller, agent_columns()["controller"])
    return View("agent", WORLD, "agents", members)
