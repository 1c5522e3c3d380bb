"""The arrays that hold a game, and the rows that the phases see of them.

Several runs of one game can share a world. Run r has the `n_agents` agents from r × `n_agents` on.
"""

import functools
from typing import Any

from mesa_learners.jit import views
from mesa_learners.jit.compiling import part
from mesa_learners.jit.storage import Schema
from mesa_learners.jit.views import Row, View
from mesa_learners.learners.row import ANY_COUNT, PLACE_FIELDS, SETTING_FIELDS, Home

READINGS = ("latest", "previous", "raw")
LATEST, PREVIOUS, RAW = range(3)
# Far above any honest signal, and low enough that sums of them stay finite.
MAX_SIGNAL = 1e200
WEIGHTS = ("filtered_weight", "reward_weight", "total_weight")
TUNER_TABLES = ("alpha_tuners", "beta_tuners")


def _fields(kind: str, names: str) -> dict[str, str]:
    return dict.fromkeys(names.split(), kind)


_WORLD = (
    _fields("i8", "cycle n_agents n_runs n_actions cooperative_action reading is_complete")
    | _fields(
        "i8", "outgrows_cache epoch n_variables first_values_step stable_for next_stability_check"
    )
    | _fields("f8", "error_rate")
    # The plan of a cycle, and how far it has come.
    | _fields("i8", "plan is_planned n_calls position n_route_columns pauses_each_cycle")
    # What is to be recorded, and where.
    | _fields("i8", "measure last_cycle next_record record_every row n_rows")
    | _fields("i8", "records_slopes records_counts n_recorded_kinds")
    | _fields("i8", "fault_index fault_cause")
    | _fields("f8", "fault_value")
    | _fields("i8", "imitate imitation next_imitation imitation_period n_mixed_kinds")
    | _fields("i8", "n_inherited first_snapshot n_births pauses_for_births")
    | _fields("f8", "imitation_rate selection mutation trait_mutation")
    | _fields("i8", "n_agent_fields n_controller_fields n_tuner_fields")
)

_RUN = (
    _fields("f8", "total_reward shown_total")
    | _fields("i8", "is_running last_change")
    | _fields("i8", "generator generator_1 generator_2 generator_3")
)

_AGENT = (
    PLACE_FIELDS
    | _fields("i8", "run place first_other degree game_states own_controller learning")
    | _fields("u8", "error_stream imitation_stream")
    | _fields("i8", "kind route controller generation role_model next_kind")
    # `choice` is hidden from the others until all have chosen, and `earned` until all are paid.
    | _fields("i8", "state next_state choice action")
    | _fields("f8", "earned reward earnings neighborhood_mean filtered evaluation")
    | _fields("f8", "shown")  # The agent's term in its neighborhood's means.
    # From here on, and with the traits, an agent is born with a copy of its type's.
    | _fields("i8", "state_mask")
    | dict.fromkeys(WEIGHTS, "f8")
    | SETTING_FIELDS
)
_TUNER = (
    PLACE_FIELDS
    | _fields("i8", "state action")
    | {f"q_{cell}": "f8" for cell in range(9)}
    | SETTING_FIELDS
)

_KIND = _fields(
    "i8",
    "newborn newborn_controller newborn_step controller controller_step has_own_controller "
    "has_tuners is_stateless n_tables first_start takes_first_values",
)

WORLD = Schema(
    "world",
    {
        "world": _WORLD,
        "constants": {},  # A game's parameters and attributes.
        "runs": _RUN,  # Its spare fields are the game's variables.
        "kinds": _KIND,
        "agents": _AGENT,
        "controllers": {"route": "i8", "alpha": "f8", "beta": "f8"},
        **dict.fromkeys(TUNER_TABLES, _TUNER),
    },
    _fields("f8", "cells first_values starts payoffs scores lanes sums saved float_rows")
    | _fields("f8", "legacies trait_limits")
    | _fields("i8", "notes counts tallies routes order calls int_rows inherited")
    | {"members": "u4"},
    singles=("world", "constants"),
)
FIRST_INBORN = WORLD.numbers["agents"]["state_mask"]
FIRST_TUNER_SETTING = WORLD.numbers["alpha_tuners"]["state"]
FIRST_VARIABLE = len(_RUN)

SHARED = views.columns(WORLD, "world", is_shared=True)
TUNER_HOMES = tuple(
    Home(WORLD, table, 3, square=views.Square(views.columns(WORLD, table)["q_0"], 3))
    for table in TUNER_TABLES
)


@functools.cache
def learner_home(n_actions: int) -> Home:
    """Return where the agents' learners are."""
    return Home(WORLD, "agents", n_actions, SHARED["epoch"])


def agent_columns(n_actions: int = 0, **options: Any) -> dict[str, views.Column]:
    """Return an agent's fields, with what the compiler may assume of their values."""
    counts = ("run", "place", "first_other", "degree", "state", "next_state", "choice", "action")
    return (
        views.columns(WORLD, "agents", **options)
        | views.columns(WORLD, "agents", *counts, limit=ANY_COUNT, **options)
        | views.columns(WORLD, "agents", "action", limit=n_actions or ANY_COUNT, **options)
    )


def others_as(view: View, degree: int = 0) -> views.Neighbors:
    """Return an agent's neighbors as rows of a view. Give the `degree` if all have that many."""
    columns = agent_columns()
    count = views.Constant(degree) if degree else columns["degree"]
    return views.Neighbors(view, "members", columns["first_other"], count)


def _plain(name: str, table: str) -> View:
    return View(name, WORLD, table, views.columns(WORLD, table))


_PEER = View("peer", WORLD, "agents", agent_columns())
_RUN_VIEW = _plain("run", "runs")
_SETTINGS = View("settings", WORLD, "world", SHARED)
_TABLES = {
    table: views.Rows(_plain(table, table)) for table in ("kinds", "controllers", *TUNER_TABLES)
}


@functools.cache
def _agent_view(degree: int) -> View:
    members: dict[str, Any] = agent_columns()
    members |= {
        "index": views.RowNumber(),
        "others": others_as(_PEER, degree),
        "its_run": views.Link(_RUN_VIEW, members["run"]),
        "world": views.Link(_SETTINGS),
    }
    return View("agent", WORLD, "agents", members)


@functools.cache
def world_view(n_actions: int = 0, degree: int = 0, **extras: Any) -> View:
    """Return the world as a phase has it.

    Args:
        n_actions: The number of actions, if the phase is to be compiled for it.
        degree: Likewise the number of every agent's neighbors.
        **extras: Views, each of which becomes a table, and constants.
    """
    members: dict[str, Any] = SHARED | _TABLES
    members |= {name: views.Vector(name) for name in WORLD.vectors}
    members |= {"agents": views.Rows(_agent_view(degree)), "runs": views.Rows(_RUN_VIEW)}
    if n_actions:
        members["n_actions"] = views.Constant(n_actions)
    for name, extra in extras.items():
        members[name] = views.Rows(extra) if isinstance(extra, View) else views.Constant(extra)
    return View("world", WORLD, "world", members)


class FaultError(Exception):
    """A method gave a value that cannot be used. The world's `fault_` fields say which."""


CAUSES = ("choose", "filter", "evaluate", "learn", "schedule", "payoff", "observe", "update_world")
CHOOSE, FILTER, EVALUATE, LEARN, SCHEDULE, PAYOFF, OBSERVE, UPDATE_WORLD = range(len(CAUSES))


@part
def fail(agent: Row, cause: int, value: float) -> None:
    """Stop the cycle, and leave word of the agent and the value."""
    world = agent.world
    world.fault_index, world.fault_cause, world.fault_value = agent.index, cause, value
    raise FaultError
