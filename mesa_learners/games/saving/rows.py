"""What a kind's agents have in the population's arrays, by name, and so in any layout."""

import copy
import dataclasses
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from mesa_learners.engine.world import MAX_SIGNAL, TUNER_HOMES, WEIGHTS, WORLD
from mesa_learners.games.population.kinds import Kind
from mesa_learners.games.population.players import Players
from mesa_learners.games.population.state import Numbers, Population
from mesa_learners.jit.traits import traits_of
from mesa_learners.learners import saving
from mesa_learners.learners.files import Arrays
from mesa_learners.learners.policies import first_value
from mesa_learners.learners.row import PLACE_FIELDS, SETTING_FIELDS
from mesa_learners.learners.rules import FORBIDDEN
from mesa_learners.learners.schedules import counts_visits
from mesa_learners.learners.settings import EXPLORATION

_STATES, _ACTIONS = ("state", "next_state"), ("action", "choice")
_SIGNALS = ("reward", "neighborhood_mean", "filtered", "evaluation", "shown")
_OF_POLICY = ("inverse_temperature", "max_inverse_temperature", "epsilon", "min_epsilon", "decay")
# Where a parameter goes, if that is not to a trait of its own name.
_FIELDS_OF = {
    "policy": _OF_POLICY,
    "temperature": ("inverse_temperature",),
    "exploration_decay": ("decay",),
    "evaluation_signal": WEIGHTS,
    "min_slope": ("low",),
    "max_slope": ("high",),
    "period_move_size": ("move_size",),
    "evaluation_period": ("period",),
}


class _Part(NamedTuple):
    """Some fields of one table: the number and the kind of each. Traits have their `owner`."""

    table: str
    fields: dict[str, tuple[int, str]]
    owner: Any = None


def _named(table: str, names: Any) -> _Part:
    return _Part(table, {n: (WORLD.numbers[table][n], WORLD.tables[table][n]) for n in names})


def _traits(table: str, owner: type, fields: Mapping[str, int]) -> _Part:
    return _Part(table, {n: (fields[n], t.kind) for n, t in traits_of(owner).items()}, owner)


def _parts(kind: Kind) -> dict[str, _Part]:
    parts = {
        "play": _named("agents", (*_STATES, *_ACTIONS, *_SIGNALS)),
        "agent": _traits("agents", kind.agent_type, kind.fields["agent"]),
    }
    if kind.learner is not None:
        parts["learner"] = _traits("agents", type(kind.learner), kind.fields["learner"])
        parts["learner_row"] = _named("agents", SETTING_FIELDS)
    if kind.controller is not None:
        owner = type(kind.controller)
        parts["controller"] = _traits("controllers", owner, kind.fields["controller"])
    for tuner, home in zip(kind.tuners, TUNER_HOMES, strict=False):
        own = [name for name in WORLD.tables[home.table] if name not in PLACE_FIELDS]
        parts[home.table] = _traits(home.table, type(tuner), home.trait_fields(type(tuner)))
        parts[f"{home.table}_row"] = _named(home.table, own)
    return parts


def _classes(kind: Kind) -> dict[str, str]:
    parts = {"learner": kind.learner, "controller": kind.controller}
    return {n: "Python" if part is None else type(part).__name__ for n, part in parts.items()}


def _rows_in(table: str, population: Population, places: Numbers, is_controlled: Any) -> Numbers:
    if table == "agents":
        return places
    return population.players("controller")[places[~is_controlled[places]]]  # type: ignore[no-any-return]


def _table_rows(population: Population, places: Numbers, table: int) -> Numbers:
    """Return the rows of cells that hold one of each agent's tables."""
    sizes = population.players("n_states")[places]
    firsts = population.players("first_row")[places] + table * sizes
    return np.repeat(firsts - (sizes.cumsum() - sizes), sizes) + np.arange(sizes.sum())  # type: ignore[no-any-return]


def array_in(arrays: Arrays, name: str, kind: str, *shape: int) -> NDArray[Any]:
    """Return one of a file's arrays, if it is of this kind and shape."""
    if arrays[name].dtype != np.dtype(kind) or arrays[name].shape != shape:
        raise ValueError(f"its array {name!r} is damaged")
    return arrays[name]


def rows_of(population: Population, number: int, is_controlled: Any) -> tuple[Any, Arrays]:
    """Return a kind's entry in the header, and its arrays.

    Args:
        population: Where it is.
        number: The kind's.
        is_controlled: For each player, whether its controller is saved as an object.
    """
    kind, places = population.kinds[number], np.flatnonzero(population.players("kind") == number)
    parts, arrays = _parts(kind), {}
    for label, part in parts.items():
        rows = _rows_in(part.table, population, places, is_controlled)
        for name, field in part.fields.items():
            arrays[f"{label} {name}"] = getattr(population.storage, part.table).column(*field)[rows]
    entry: dict[str, Any] = {
        "classes": _classes(kind),
        "traits": {label: sorted(part.fields) for label, part in parts.items() if part.owner},
    }
    if (learner := kind.learner) is not None:
        entry |= {"policy": saving.policy_as_data(learner.policy), "schedules": learner._schedules}
        cells = population.storage["cells"].reshape(-1, population.n_actions)
        for table, name in enumerate(learner._tables):
            arrays[f"table {name}"] = cells.take(_table_rows(population, places, table), axis=0)
            if np.isnan(arrays[f"table {name}"]).any():
                raise ValueError(f"Cannot save {kind.name}, as a learner's {name} holds NaN.")
    return entry, arrays


def fields_of(settings: set[str]) -> set[str]:
    """Return the fields and traits that some parameters set."""
    return {field for name in settings for field in _FIELDS_OF.get(name, (name,))}


def merged_policy(saved: Any, own: Any, kept: set[str]) -> Any:
    """Return a saved policy, with the model's own settings where those are `kept`."""
    if "policy" in kept:
        return own
    if not (dataclasses.is_dataclass(saved) and dataclasses.is_dataclass(own)):
        return saved
    names = {name.removeprefix("exploration_") for name in kept} & vars(own).keys()
    return dataclasses.replace(saved, **{n: getattr(own, n) for n in names & vars(saved).keys()})  # type: ignore[type-var]


def merged_schedules(saved: Mapping[str, str], own: Any, kept: set[str]) -> dict[str, str]:
    """Return the schedules of a learner's traits: the saved ones, but for those `kept`."""
    schedules = {name: text for name, text in saved.items() if name not in kept}
    schedules |= {name: text for name, text in own._schedules.items() if name in kept}
    return {name: text for name, text in schedules.items() if name not in EXPLORATION}


class SavedRows:
    """The rows of one kind in a file, checked. Compiled code trusts them, and checks no bounds.

    Args:
        population: The model's.
        kind: Its kind of that name.
        places: Of the file's agents of the type.
        is_controlled: For each player, whether its controller is saved as an object.
        entry: The type's, in the header.
        arrays: The type's.
        kept: The settings in which the model is to keep its own values.
    """

    def __init__(
        self,
        population: Population,
        kind: Kind,
        places: Numbers,
        is_controlled: Any,
        entry: Mapping[str, Any],
        arrays: Arrays,
        kept: set[str],
    ) -> None:
        self.population, self.kind, self.places, self.kept = population, kind, places, kept
        self.is_controlled, self.parts = is_controlled, _parts(kind)
        for label, name in _classes(kind).items():
            if (saved := entry["classes"][label]) != name:
                raise ValueError(f"{kind.name} has a {saved} {label} in it, and a {name} one here")
        n_states = population.players("game_states")[places]
        self.n_states = np.ones_like(n_states) if kind.is_stateless else n_states
        self.values = {label: self._read(label, entry, arrays) for label in self.parts}
        self.tables: Arrays = {}
        if kind.learner is not None:
            self.learner: Any = self._learner_like(entry)
            shape = (int(self.n_states.sum()), population.n_actions)
            for name in kind.learner._tables:
                if f"table {name}" in arrays or name in ("q", *kind.learner.tables):
                    self.tables[name] = array_in(arrays, f"table {name}", "f8", *shape)
                    if np.isnan(self.tables[name]).any():
                        raise ValueError(f"its table {name} is damaged")

    def _read(self, label: str, entry: Mapping[str, Any], arrays: Arrays) -> Arrays:
        part, n_actions = self.parts[label], self.population.n_actions
        if part.owner and (extra := set(entry["traits"][label]) ^ part.fields.keys()):
            raise ValueError(f"the {label}s of {self.kind.name} differ in {sorted(extra)}")
        is_agent = part.table == "agents"
        size = len(self.places) if is_agent else int((~self.is_controlled[self.places]).sum())
        values = {
            name: array_in(arrays, f"{label} {name}", kind, size)
            for name, (_, kind) in part.fields.items()
        }
        if part.owner:
            saving.check_traits(part.owner, values, self.n_states if is_agent else 3, n_actions)
            return values
        saving.check_fields(values)
        n_states = self.population.players("game_states")[self.places] if is_agent else 3
        for name, each in values.items():
            if name in _STATES and is_agent and self.kind.is_stateless:
                values[name] = each.clip(0, n_states - 1)  # It may come from another network.
            elif name in (*_STATES, *_ACTIONS):
                count = n_actions if is_agent and name in _ACTIONS else n_states
                if not ((each >= 0) & (each < count)).all():
                    raise ValueError(f"a {name} is out of range")
            elif (
                name not in SETTING_FIELDS
                and not ((abs(each) < MAX_SIGNAL) | (each == FORBIDDEN)).all()
            ):
                raise ValueError(f"a {name} is not a finite number")
        return values

    def _learner_like(self, entry: Mapping[str, Any]) -> Any:
        """Return the kind's learner, with the policy and schedules that it was trained under."""
        own: Any = self.kind.learner
        learner: Any = copy.deepcopy(own)
        policy = merged_policy(saving.policy_from(entry["policy"]), own.policy, self.kept)
        schedules = merged_schedules(entry["schedules"], own, self.kept)
        for name, text in (schedules | policy.schedules()).items():
            first_value(name, text)
            is_known = name in (*own.settings(), *EXPLORATION) and name != "initial_value"
            if not is_known or (counts_visits(text) and "visits" not in own._tables):
                raise ValueError(f"it was trained with {name}={text!r}. Give the model that too")
        learner._schedules = schedules
        learner.policy = policy
        return learner

    def write(self, players: Players) -> None:
        """Write the rows over those of newborns."""
        population, kept = self.population, fields_of(self.kept)
        if "emphasis" in kept and not self.kind.tuners:
            kept |= {"alpha", "beta"}
        agents, places = population.storage.agents, self.places
        own_unscheduled = agents["unscheduled"][places]
        for label, part in self.parts.items():
            rows = _rows_in(part.table, population, places, self.is_controlled)
            for name, field in part.fields.items():
                if name not in kept or label == "play":
                    getattr(population.storage, part.table).column(*field)[rows] = self.values[
                        label
                    ][name]
        if self.kind.learner is None:
            return
        names = self.kept & {*EXPLORATION, *self.learner.settings()}
        bits = sum({self.learner.schedule_bit(name) for name in names})
        agents["unscheduled"][places] = (
            agents["unscheduled"][places] & ~bits | own_unscheduled & bits
        )
        cells = population.storage["cells"].reshape(-1, population.n_actions)
        for name, values in self.tables.items():
            cells[_table_rows(population, places, self.learner._tables.index(name))] = values
        self._adopt_learner(players, kept)

    def _adopt_learner(self, players: Players, kept: set[str]) -> None:
        learner = self.learner
        own: Any = self.kind.learner
        population = self.population
        if (learner.policy, learner._schedules) == (own.policy, own._schedules):
            return
        number = population.storage.agents.read("kind", self.places[0])
        population.kinds[number] = dataclasses.replace(population.kinds[number], learner=learner)
        if type(learner.policy) is not type(own.policy):  # Newborns will choose by it too.
            table, rows = population.rows_of(number, "learner")
            for field in set(_OF_POLICY) - kept:
                table[field][rows[rows >= population.size]] = learner._rows.read(field)
        adopted = {"_policy": learner.policy, "_schedules": learner._schedules, "_edits": -1}
        for index, view in players.learners.items():
            if players.kind(index).learner is learner:
                vars(view).update(adopted)
