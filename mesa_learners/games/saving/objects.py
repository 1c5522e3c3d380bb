"""What agents keep outside the arrays: attributes, and learners and controllers in Python."""

import math
from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from mesa_learners.controllers.base import Controller
from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.kinds import Kind, check_learner
from mesa_learners.games.population.players import Players
from mesa_learners.games.saving.rows import fields_of, merged_policy, merged_schedules
from mesa_learners.jit.traits import traits_of
from mesa_learners.learners import saving
from mesa_learners.learners.attributes import Attributes
from mesa_learners.learners.files import Arrays
from mesa_learners.learners.policies import Policy
from mesa_learners.learners.tabular import TabularLearner

_OF_A_VIEW = frozenset(("_rows", "_index", "_trait_fields", "_keeper"))
_OF_A_CONTROLLER = _OF_A_VIEW | {"_has_an_agent", "tuners"}
_OF_AN_AGENT = _OF_A_VIEW | {"model", "unique_id", "pos", "current_action"}
_OF_AN_AGENT |= {name for name in dir(GameAgent) if not callable(getattr(GameAgent, name, None))}


class _InModel(Attributes):
    """Plain data, and references to the model and to its players."""

    def __init__(self, players: Players) -> None:
        self.players = players

    def encoded(self, value: Any) -> Any:
        if isinstance(value, GameAgent) and value.model is self.players.model:
            return ["agent", value._index]
        return ["model"] if value is self.players.model else super().encoded(value)

    def decoded(self, saved: Any) -> Any:
        match saved:
            case ["agent", int(index)]:
                return self.players.model.agent_at(index)
            case ["model"]:
                return self.players.model
        return super().decoded(saved)


def _loose_learners(players: Players) -> dict[int, Any]:
    """Return the learners that the arrays do not hold whole, by place."""
    loose = {
        id(learner)
        for index, learner in players.learners.items()
        if not (players.is_in_arrays(learner) and learner._index == index)  # type: ignore[attr-defined]
        or saving.is_altered(learner, players.kind(index).learner)
    }
    return {index: each for index, each in players.learners.items() if id(each) in loose}


def _altered_controllers(players: Players) -> set[int]:
    """Return the keys of the views of controllers that have anything that is not in their rows."""
    stock = {
        id(kind.fields["controller"]): kind.controller
        for kind in players.population.kinds
        if kind.controller is not None
    }

    def is_altered(view: Any) -> bool:
        original = stock[id(view._trait_fields)]
        tuners = getattr(view, "tuners", ()), getattr(original, "tuners", ())
        return (
            bool(vars(view).keys() - _OF_A_CONTROLLER)
            or len(tuners[0]) != len(tuners[1])
            or not all(map(players.is_in_arrays, tuners[0]))
            or any(map(saving.is_altered, *tuners))
        )

    return {key for key, view in players.controllers.items() if is_altered(view)}


def _by_object(parts: Mapping[int, Any]) -> Iterable[tuple[Any, list[int]]]:
    holders: dict[int, tuple[Any, list[int]]] = {}
    for index, part in sorted(parts.items()):
        holders.setdefault(id(part), (part, []))[1].append(index)
    return holders.values()


def objects_of(players: Players) -> tuple[dict[str, Any], Arrays, Any]:
    """Return the header's entry, its arrays, and whether each player's controller is in it."""
    population, attributes, cells = players.population, _InModel(players), [np.zeros(0)]

    def learner_entry(learner: Any) -> dict[str, Any]:
        if not isinstance(learner, TabularLearner):
            raise ValueError(f"Cannot save a {type(learner).__name__}: it is no TabularLearner.")
        entry, tables = saving.contents(learner, attributes)
        cells.extend(table.ravel() for table in tables.values())
        return entry | {"tables": list(tables), "shape": tables["q"].shape}

    def controller_entry(controller: Any) -> dict[str, Any]:
        traits = traits_of(type(controller))
        return {
            "class": type(controller).__name__,
            "traits": {name: getattr(controller, name) for name in traits},
            "attributes": attributes.of(controller, _OF_A_CONTROLLER | traits.keys()),
            "tuners": [
                learner_entry(tuner) | {"last": [tuner.state, tuner.action]}
                for tuner in getattr(controller, "tuners", ())
            ],
        }

    is_controlled, altered = np.zeros(population.size, bool), list(_altered_controllers(players))
    is_controlled[list(players.assigned)] = True
    is_controlled |= np.isin(population.players("controller"), altered)
    is_controlled[[-1 - key for key in altered if key < 0]] = True
    for number, kind in enumerate(population.kinds):
        places = np.flatnonzero(population.players("kind") == number)
        is_controlled[places] |= kind.controller is None
        for index in places.tolist() if kind.learner is None else ():
            players.learner(index)
    controllers = {n: players.controller(n) for n in np.flatnonzero(is_controlled).tolist()}
    own = ((index, attributes.of(agent, _OF_AN_AGENT)) for index, agent in players.agents.items())
    entry = {
        "agents": [[index, each] for index, each in own if each],
        "learners": [
            [at, learner_entry(each)] for each, at in _by_object(_loose_learners(players))
        ],
        "controllers": [[at, controller_entry(each)] for each, at in _by_object(controllers)],
    }
    return entry, {"objects": np.concatenate(cells)}, is_controlled


def _subclasses(base: Any) -> list[type]:
    """Return a class and all that derive from it, those defined later first."""
    return [base, *(each for cls in base.__subclasses__()[::-1] for each in _subclasses(cls))]


def _class_named(name: str, base: type, likely: Any) -> Any:
    found = (cls for cls in _subclasses(base) if cls.__name__ == name)
    cls = type(likely) if type(likely).__name__ == name else next(found, None)
    if cls is None:
        raise ValueError(f"it holds a {name}, and no such class has been defined here")
    return cls


class SavedObjects:
    """The objects in a file, checked and made.

    Args:
        players: The model's.
        entry: The header's.
        arrays: The file's.
        kinds: The model's, as they will be.
        kind_of: Each player's, as it will be.
        kept: For each type, the settings in which the model is to keep its own values.

    Attributes:
        is_controlled: For each player, whether its controller is one of them.
    """

    def __init__(
        self,
        players: Players,
        entry: Mapping[str, Any],
        arrays: Arrays,
        kinds: list[Kind],
        kind_of: Any,
        kept: Mapping[str, set[str]],
    ) -> None:
        self.players, self.attributes, self._cells = players, _InModel(players), arrays["objects"]
        self._kinds, self._kind_of, self._kept = kinds, kind_of, kept
        self.agents = {
            self._place(index): self._agent_attributes(index, saved)
            for index, saved in entry["agents"]
        }
        self.learners = self._by_place(entry["learners"], self._learner)
        self.controllers = self._by_place(entry["controllers"], self._controller)
        for index, learner in self.learners.items():
            check_learner(learner, players.population.rules.actions, self._n_states(index))
        self.is_controlled = np.zeros(players.population.size, bool)
        self.is_controlled[list(self.controllers)] = True

    def clear(self) -> None:
        """Drop the objects that the model has, which the file's or views of rows will replace."""
        players = self.players
        for index in _loose_learners(players):
            del players.learners[index]
            players._choices.pop(index, None)
        for key in _altered_controllers(players):
            del players.controllers[key]
        players.assigned.clear()
        players._shared.clear()

    def write(self) -> None:
        """Hand the objects to their agents."""
        players = self.players
        for index, attributes in self.agents.items():
            vars(players.agent(index)).update(attributes)
        # Backward, so that what agents share is seeded as the first one's.
        for index, learner in sorted(self.learners.items(), reverse=True):
            players.assign_learner(index, learner)
            if not learner._has_an_agent:  # It goes on with any step that the learner holds.
                players._choices[index], learner._has_an_agent = learner._choice, True
        for index, controller in sorted(self.controllers.items(), reverse=True):
            players.assign_controller(index, controller)
            if self._kind(index).agent_type.shares_controller:
                players._shared[int(self._kind_of[index])] = controller

    def _place(self, index: Any) -> int:
        if type(index) is not int or not 0 <= index < self.players.population.size:
            raise ValueError("an agent's place is damaged")
        return index

    def _kind(self, index: int) -> Kind:
        return self._kinds[self._kind_of[index]]  # type: ignore[no-any-return]

    def _n_states(self, index: int) -> int:
        n_states = self.players.population.players("game_states").item(index)
        return 1 if self._kind(index).is_stateless else n_states

    def _by_place(self, entries: Any, make: Callable[[Any, int], Any]) -> dict[int, Any]:
        made = ((places, make(saved, self._place(places[0]))) for places, saved in entries)
        return {self._place(index): part for places, part in made for index in places}

    def _agent_attributes(self, index: int, saved: Any) -> dict[str, Any]:
        kind = self._kind(self._place(index))
        own = self.attributes.restored(saved, _OF_AN_AGENT)
        return {name: value for name, value in own.items() if name not in self._kept[kind.name]}

    def _learner(self, entry: Any, index: int) -> Any:
        kind = self._kind(index)
        return self._restored(entry, kind.new_learner(self._n_states(index)), index)

    def _restored(self, entry: Any, fresh: Any, index: int) -> Any:
        """Return a saved learner. A `fresh` one has the settings that the model is to keep."""
        tables, size = {}, math.prod(map(int, entry["shape"]))
        for name in entry["tables"]:
            tables[name], self._cells = (
                self._cells[:size].reshape(entry["shape"]),
                self._cells[size:],
            )
        rule = _class_named(entry["rule"], TabularLearner, fresh)
        own = [type(getattr(fresh, "policy", None)), *_subclasses(Policy)]
        policy = saving.policy_from(entry["policy"], own, self.attributes)
        kept = self._kept[self._kind(index).name] if type(fresh) is rule else set()
        if kept:
            given, _ = saving.contents(fresh, None)
            policy = merged_policy(policy, fresh.policy, kept)
            entry["schedules"] = merged_schedules(entry["schedules"], fresh, kept)
            for part in ("fields", "traits"):
                entry[part] |= {
                    name: given[part][name] for name in fields_of(kept) & given[part].keys()
                }
        learner = saving.restored(rule, entry, tables, policy, self.attributes)
        for name, value in self._varied(index, kept).items():
            if hasattr(learner, name) and (name != "temperature" or learner.temperature):
                setattr(learner, name, value)
        return learner

    def _varied(self, index: int, kept: set[str]) -> dict[str, float]:
        varied, number = self.players.population.varied, self._kind_of[index]
        own = varied[number] if number < len(varied) else {}
        return {name: own[name].item(index) for name in own.keys() & kept}

    def _controller(self, entry: Any, index: int) -> Any:
        kind = self._kind(index)
        fresh, kept = kind.new_controller(), self._kept[kind.name]
        cls = _class_named(entry["class"], Controller, fresh)
        controller, traits = object.__new__(cls), traits_of(cls)
        if extra := entry["traits"].keys() ^ traits.keys():
            raise ValueError(f"the controllers of {kind.name} differ in {sorted(extra)}")
        saving.check_traits(cls, {n: np.array(v, float) for n, v in entry["traits"].items()}, 0, 0)
        own = entry["traits"] | self.attributes.restored(entry["attributes"], _OF_A_CONTROLLER)
        if type(fresh) is cls:
            own |= {name: getattr(fresh, name) for name in fields_of(kept) & own.keys()}
            own |= {n: value for n, value in self._varied(index, kept).items() if n in own}
        tuners, like = [], getattr(fresh, "tuners", ())
        for number, saved in enumerate(entry["tuners"]):
            tuners.append(
                self._restored(saved, like[number] if number < len(like) else None, index)
            )
            tuners[-1].remember(*saved["last"])
        vars(controller).update(own, **({"tuners": tuple(tuners)} if tuners else {}))
        return controller
