"""The rows that each kind's newborns are copied from, with the settings that the user gave."""

from typing import Any

import numpy as np

from mesa_learners.controllers.base import STEPS, Controller
from mesa_learners.controllers.filters import KEEP, TUNED
from mesa_learners.engine.measures import N_SUMS
from mesa_learners.engine.world import (
    TUNER_HOMES,
    TUNER_TABLES,
    WORLD,
)
from mesa_learners.games.defining.settings import values_by_agent
from mesa_learners.games.population.kinds import Kind, heritable, make_kind, varied_settings
from mesa_learners.games.population.state import Numbers, Population
from mesa_learners.jit.storage import FRACTION, Table
from mesa_learners.jit.traits import traits_of
from mesa_learners.learners.policies import Boltzmann
from mesa_learners.learners.row import SETTING_FIELDS
from mesa_learners.learners.settings import EXPLORATION
from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.overrides import is_stock
from mesa_learners.parameters import ParameterError, suggest

_TUNER_ROWS = 3


def add_kind(population: Population, name: str, agent_type: Any) -> int:
    """Lay out the rows that a type's newborns are copied from, and return its number."""
    storage, number, n_agents = (
        population.storage,
        len(population.kinds),
        population.parameters.n_agents,
    )
    is_of_kind = (population.players("next_kind") == number).reshape(-1, n_agents)
    in_pairs = bool((population.players("degree") == 1).all())
    if problem := getattr(agent_type, "misfit", lambda *_: "")(population.n_actions, in_pairs):
        raise ParameterError({"agent_type": f"{name} {problem}"})
    n_states, size = int(population.n_states.min()), int(is_of_kind[0].sum())
    kind = make_kind(
        name, agent_type, population.parameters, population.given, population.rules, n_states, size
    )
    varied = {}
    for setting in varied_settings(kind):
        try:
            values = values_by_agent(setting, kind.settings[setting], is_of_kind, population.seeds)
        except ValueError as error:
            raise ParameterError({setting: str(error)}) from None
        varied[setting] = values.reshape(-1)
    n_newborns = population.size if varied else 1
    row = {"newborn_step": int(bool(varied)), "is_stateless": int(kind.is_stateless)}
    row |= _add_newborns(population, kind, n_newborns, varied)
    row |= _add_controllers(population, kind, n_newborns, varied, is_of_kind.argmax(axis=1))
    storage.grow("kinds", number + 1)
    for field, value in row.items():
        storage.kinds.write(field, value, number)
    population.kinds.append(kind)
    population.varied.append(varied)
    storage["sums"] = np.zeros(len(population.kinds) * N_SUMS)
    storage["tallies"] = np.zeros(len(population.kinds) * population.n_actions, np.int64)
    if number >= storage.world.read("n_mixed_kinds") > 0:
        list_inherited(population)
    return number


def _add_newborns(
    population: Population, kind: Kind, count: int, varied: dict[str, Any]
) -> dict[str, int]:
    storage, agents, learner = population.storage, population.storage.agents, kind.learner
    first = len(agents)
    fields = [*kind.fields["agent"].values(), *kind.fields.get("learner", {}).values()]
    storage.grow("agents", first + count, max(fields) + 1 - len(agents.kinds))
    rows = slice(first, first + count)
    agents["state_mask"][rows] = 0 if kind.is_stateless else -1
    given = kind.weights | kind.parameters.type_settings | varied
    for name, trait in traits_of(kind.agent_type).items():
        value = _checked(name, given[name], trait.accepts) if name in given else trait.default
        agents.column(kind.fields["agent"][name], trait.kind)[rows] = value
    if learner is None:
        return {"newborn": first}
    _copy_learner(learner, agents, rows, kind.fields["learner"])
    for name, values in varied.items():
        _write_setting(agents, rows, learner, kind.fields["learner"], name, values)
    first_start = len(storage["starts"])
    storage["starts"] = np.append(storage["starts"], learner._first_cells())
    return {
        "newborn": first,
        "n_tables": len(learner._tables),
        "first_start": first_start,
        "takes_first_values": int(takes_first_values(population, kind, learner)),
    }


def takes_first_values(population: Population, kind: Kind, learner: Any) -> bool:
    """Say whether a learner starts from the values that the game gives."""
    is_its_own = "initial_value" in kind.settings or "initial_value" in (
        kind.agent_type.learner_settings
    )
    return population.rules.gives_values and hasattr(learner, "discount") and not is_its_own


def _add_controllers(
    population: Population, kind: Kind, count: int, varied: dict[str, Any], first_places: Numbers
) -> dict[str, int]:
    controller, n_runs = kind.controller, len(population.seeds)
    is_shared = controller is not None and kind.agent_type.shares_controller
    # One that passes rewards through has no state, so all can point to the newborn's.
    is_plain = type(controller) is Controller and is_stock(controller, *STEPS)
    n_spare = len(kind.fields.get("controller", {}).keys() - set(TUNED))
    population.storage.grow("controllers", n_spare=n_spare)
    if not (is_shared or is_plain):
        make_own_controllers(population)
    first = _add_controller_rows(population, count + n_runs * is_shared, bool(kind.tuners))
    rows, table = slice(first, None), population.storage.controllers
    for name, field in kind.fields.get("controller", {}).items():
        trait = traits_of(type(controller))[name]
        column = table.column(field, trait.kind)
        column[rows] = getattr(controller, name)
        if name in varied:
            if is_shared:
                raise ParameterError({name: f"cannot vary, as {kind.name} has one controller"})
            column[rows] = _checked(name, varied[name], trait.accepts)
    for tuner, home in zip(kind.tuners, TUNER_HOMES, strict=False):
        tuners, fields = getattr(population.storage, home.table), home.trait_fields(type(tuner))
        population.storage.grow(home.table, n_spare=len(fields) - 1)
        _copy_learner(tuner, tuners, rows, fields)
        tuners["state"][rows] = tuners["action"][rows] = KEEP
        for cell, value in enumerate(tuner.q.flat):
            tuners[f"q_{cell}"][rows] = value
        for name in (
            varied.keys() & {"learning_rate", "discount", "temperature"} if not is_shared else ()
        ):
            _write_setting(tuners, rows, tuner, fields, name, varied[name])
    if is_shared and kind.tuners:
        population.tuner_owners.append((first + count, np.arange(n_runs), first_places))
        population.seed_tuners(*population.tuner_owners[-1])
    return {
        "newborn_controller": first,
        "controller": first + count * is_shared,
        "controller_step": int(is_shared),
        "has_own_controller": int(not (is_shared or is_plain)),
        "has_tuners": int(bool(kind.tuners)),
    }


def make_own_controllers(population: Population) -> None:
    """Give every player a row for a controller, unless they have them."""
    if population.first_own_controller < 0:
        count = population.size * (2 if population.takes_snapshots else 1)
        population.first_own_controller = first = _add_controller_rows(population, count, False)
        population.storage.agents["own_controller"][:count] = np.arange(first, first + count)


def _add_controller_rows(population: Population, count: int, needs_tuners: bool) -> int:
    storage, first = population.storage, len(population.storage.controllers)
    storage.grow("controllers", first + count)
    for slope in TUNED:
        storage.controllers[slope][first:] = 1
    if needs_tuners or len(storage.alpha_tuners):
        _add_tuner_rows(population)
    return first


def _add_tuner_rows(population: Population) -> None:
    storage, count = population.storage, len(population.storage.controllers)
    for table in TUNER_TABLES:
        storage.grow(table, count)
        tuners = getattr(storage, table)
        tuners["n_states"] = tuners["n_actions"] = _TUNER_ROWS
    first = population.first_own_controller
    if first >= 0 and all(owners[0] != first for owners in population.tuner_owners):
        population.tuner_owners.append(
            (first, population.players("run").copy(), population.players("place").copy())
        )
        population.seed_tuners(*population.tuner_owners[-1])


def list_inherited(population: Population) -> None:
    """Tell compiled code where each kind keeps the traits that are inherited."""
    names = [
        name.strip() for name in population.parameters.inherited_traits.split(",") if name.strip()
    ]
    epsilon = {"epsilon": (WORLD.numbers["agents"]["epsilon"], FRACTION)}
    known = [heritable(kind) | (epsilon if kind.learner else {}) for kind in population.kinds]
    for name in names:
        if not any(name in each for each in known):
            choices = suggest(name, dict.fromkeys(n for each in known for n in each))
            problem = f"no type has a trait {name!r} that compiled code uses. {choices}"
            raise ParameterError({"inherited_traits": problem})
    entries = [each.get(name, (-1, FRACTION)) for each in known for name in names]
    population.storage.world.write("n_inherited", len(names))
    population.storage["inherited"] = np.array([field for field, _ in entries])
    population.storage["trait_limits"] = np.array([accepts[:2] for _, accepts in entries])
    population.storage["legacies"] = np.zeros(population.size * len(names))


def set_learners(population: Population, name: str, value: float, first_kind: int = 0) -> bool:
    """Give the learners and tuners in the arrays a setting. Say whether any has it."""
    is_taken = False
    for number, kind in enumerate(population.kinds[first_kind:], first_kind):
        is_by_design = name in EXPLORATION and not kind.agent_type.follows_learner
        if kind.learner is not None and not is_by_design:
            table, rows = population.rows_of(number, "learner")
            fields = kind.fields["learner"]
            is_taken |= _write_setting(table, rows, kind.learner, fields, name, value, True)
        for tuner, home in zip(kind.tuners * (name != "epsilon"), TUNER_HOMES, strict=False):
            table, rows = (
                getattr(population.storage, home.table),
                population.rows_of(number, "controller")[1],
            )
            fields = home.trait_fields(type(tuner))
            is_taken |= _write_setting(table, rows, tuner, fields, name, value, True)
    return is_taken


def _checked(name: str, values: Any, accepts: Any) -> Any:
    try:
        for value in (np.min(values), np.max(values)):
            accepts.check(name, value.item())
    except ValueError as error:
        raise ParameterError({name: str(error).removeprefix(f"{name}: ")}) from None
    return values


def _copy_learner(
    learner: TabularLearner, table: Table, rows: slice, fields: dict[str, int]
) -> None:
    """Write a lone learner's settings and traits into some rows."""
    own, cells = learner._rows, learner._rows.cells[:, 0].tolist()
    sources = [
        *(own.numbers[n] for n in SETTING_FIELDS),
        *(learner._trait_fields[n] for n in fields),
    ]
    targets = [*(table.numbers[name] for name in SETTING_FIELDS), *fields.values()]
    table.cells[targets, rows] = np.array([cells[source] for source in sources])[:, None]


def _write_setting(
    table: Table,
    rows: Any,
    learner: TabularLearner,
    fields: dict[str, int],
    name: str,
    values: Any,
    ends_schedule: bool = False,
) -> bool:
    """Write a setting into the rows of learners like this one. Say whether they have it."""
    if name == "temperature" and isinstance(learner.policy, Boltzmann):
        table["inverse_temperature"][rows] = np.minimum(1 / values, np.finfo(float).max)
    elif name == "epsilon":
        table["epsilon"][rows] = values
    elif name in learner.settings():
        trait = learner.settings()[name]
        table.column(fields[name], trait.kind)[rows] = _checked(name, values, trait.accepts)
    else:
        return False
    if ends_schedule:
        table["unscheduled"][rows] |= learner.schedule_bit(name)
    return True
