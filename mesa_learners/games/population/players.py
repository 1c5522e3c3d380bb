"""The Python objects over a population's rows, each made when it is first needed."""

import copy
import numbers
from typing import Any

import numpy as np
from mesa.agent import AgentSet  # type: ignore[attr-defined]
from numpy.typing import NDArray

from mesa_learners.controllers.base import Controller
from mesa_learners.controllers.filters import TUNED
from mesa_learners.engine.world import LATEST, TUNER_HOMES, learner_home
from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.kinds import Kind, check_learner
from mesa_learners.games.population.newborns import (
    add_kind,
    make_own_controllers,
    set_learners,
    takes_first_values,
)
from mesa_learners.games.population.state import Population
from mesa_learners.jit.storage import Table
from mesa_learners.jit.traits import traits_of
from mesa_learners.learners.base import Choice, Learner
from mesa_learners.learners.labels import Labels
from mesa_learners.learners.rules import FORBIDDEN
from mesa_learners.learners.settings import EXPLORATION
from mesa_learners.overrides import Watched
from mesa_learners.parameters import ParameterError

_MESAS_OWN = ("model", "unique_id", "pos", "_mesa_cell")


class _RowChoice(Choice):
    """A choice that compiled code makes too, and so keeps in a row."""

    def __init__(self, rows: Table, index: int) -> None:
        self.rows, self.index = rows, index
        self.is_frozen, self.kept, self.payoffs, self.forbidden = False, None, None, ()

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)

    def __setstate__(self, state: dict[str, Any]) -> None:
        _RowChoice.__init__(self, state["rows"], state["index"])
        vars(self).update(state)


def _in_row(field: str) -> Any:
    return property(
        lambda choice: choice.rows.read(field, choice.index),
        lambda choice, value: choice.rows.write(field, value, choice.index),
    )


class _TunerChoice(_RowChoice):
    state, action = _in_row("state"), _in_row("action")
    is_credited: Any = property(lambda _: False, lambda *_: None)  # Its controller keeps track.


def _until_credited(name: str, field: str) -> Any:
    def read(choice: Any) -> Any:
        if not choice.is_credited:
            return vars(choice)[name]
        mask = choice.rows.read("state_mask", choice.index) if name == "state" else -1
        return choice.rows.read(field, choice.index) & mask

    return property(read, lambda choice, value: vars(choice).update({name: value}))


class _AgentChoice(_RowChoice):
    """What Python chooses stays out of the row, so a trial of a learner moves no agent."""

    state, action = _until_credited("state", "next_state"), _until_credited("action", "action")
    is_credited: Any = True


class _Retired:
    """Takes the place of a part's rows once its agent has become another type."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        raise RuntimeError("This agent has changed type. Ask it for its new learner or controller.")

    __getitem__ = __getattr__


def _set_on_learner(learner: Any, settings: dict[str, float]) -> bool:
    """Give a learner those of some settings that it has, and say whether it has any."""
    # A temperature of 0 stands for a policy that has none.
    own = [
        name
        for name in settings
        if getattr(learner, name, None) is not None
        and (name != "temperature" or learner.temperature)
    ]
    for name in own:
        setattr(learner, name, settings[name])
    return bool(own)


def _set_on_parts(kind: Kind, learner: Any, controller: Any, settings: dict[str, float]) -> bool:
    """Give a model's parameters to a learner and its tuners, as they would take them at birth."""
    by_design = () if kind.agent_type.follows_learner else EXPLORATION
    is_taken = _set_on_learner(learner, {n: v for n, v in settings.items() if n not in by_design})
    for tuner in getattr(controller, "tuners", ()):
        is_taken |= _set_on_learner(tuner, {n: v for n, v in settings.items() if n != "epsilon"})
    return is_taken


class Players:
    """The agents, learners and controllers of one model.

    A stock learner or controller is a view of its rows. One with code of its own is an ordinary
    object, which the model calls from Python.

    Attributes:
        agents: The agents made so far, by place.
        learners: Likewise.
        assigned: The controllers that are ordinary objects or were assigned, by place.
        controllers: The views of controllers, by row.
        are_registered: Whether Mesa knows the agents. A large model is spared that until asked.
    """

    def __init__(self, model: Any, population: Population) -> None:
        self.model, self.population = model, population
        self.agents: dict[int, GameAgent] = {}
        self.learners: dict[int, Learner] = {}
        self.assigned: dict[int, Controller] = {}
        self.controllers: dict[int, Controller] = {}
        self.are_registered = False
        self.seating: int | None = None
        self._choices: dict[int, Choice] = {}
        self._shared: dict[int, Controller] = {}
        self._others: dict[int, tuple[GameAgent, ...]] = {}
        self._generations: NDArray[Any] | None = None
        self._written: dict[str, float] = {}

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_others": {}}

    def kind(self, index: int) -> Kind:
        """Return a player's kind."""
        number: int = self.population.storage.agents.read("kind", index)
        return self.population.kinds[number]

    def add_kind(self, name: str, agent_type: Any) -> None:
        """Make ready for players of a new type, with the parameters as they now are."""
        number = add_kind(self.population, name, agent_type)
        for setting, value in self._written.items():
            set_learners(self.population, setting, value, number)

    def set_learners(self, name: str, value: Any) -> None:
        """Give a setting to all learners and tuners, and to those that are yet to be born."""
        if not isinstance(value, float):
            raise ValueError(
                f"{name}: only a number can be set once a model is made; got {value!r}"
            )
        population = self.population
        is_taken = set_learners(population, name, value)
        has_objects = any(None in (k.learner, k.controller) for k in population.kinds)
        for index in range(population.size) if has_objects else {*self.learners, *self.assigned}:
            parts = self.learner(index), self.controller(index)
            is_taken |= _set_on_parts(self.kind(index), *parts, {name: value})
        if not is_taken:
            raise AttributeError(f"No learner in this model has a {name}. Assign each a policy.")
        self._written[name] = value

    def agent(self, index: int) -> GameAgent:
        """Return a player's agent."""
        if index not in self.agents:
            self._watch_births()
            self._initialize(object.__new__(self.kind(index).agent_type), index)
        return self.agents[index]

    def register_all(self) -> None:
        """Make every agent, and add it to Mesa's sets."""
        self.are_registered = True
        for index in range(self.population.size):
            self.model._register_with_mesa(self.agent(index))

    def seat(self, agent: GameAgent) -> None:
        """Give its row to an agent whose `__init__` is under way."""
        if self.seating is None or self.agents[self.seating] is not agent:
            raise ValueError("Every place is taken. Set n_agents or agent_type to add players.")

    def _initialize(self, agent: GameAgent, index: int) -> None:
        kind, outer = self.kind(index), self.seating
        rows = self.population.storage.agents
        vars(agent).update(_rows=rows, _index=index, _trait_fields=kind.fields["agent"])
        self.agents[index], self.seating = agent, index
        attributes = self._plain_attributes(kind, index) if kind.settings else {}
        vars(agent).update(attributes)
        try:
            kind.agent_type.__init__(agent, self.model)
        finally:
            self.seating = outer

    def _plain_attributes(self, kind: Kind, index: int) -> dict[str, Any]:
        values = {}
        for name in kind.plain_attributes():
            value = self._varied(index).get(name, kind.settings[name])
            is_whole = isinstance(getattr(kind.agent_type, name), int) and value == int(value)
            values[name] = int(value) if is_whole else value
        return values

    def _varied(self, index: int) -> dict[str, float]:
        varied = self.population.varied[self.population.storage.agents.read("kind", index)]
        return {name: values.item(index) for name, values in varied.items()}

    def others(self, index: int) -> tuple[GameAgent, ...]:
        """Return a player's neighbors."""
        if index not in self._others:
            others = tuple(map(self.agent, self.population.neighbors(index)))
            if len(others) > 100:  # Keeping these would cost a complete graph n² memory.
                return others
            self._others[index] = others
        return self._others[index]

    def choice(self, index: int) -> Choice:
        """Return a player's last choice."""
        if index not in self._choices:
            learner: Any = self.learner(index)
            self._choices.setdefault(index, Choice())
            learner.serve(self._choices[index])
        return self._choices[index]

    def learner(self, index: int) -> Learner:
        """Return a player's learner."""
        if index not in self.learners:
            self._watch_births()
            kind, population = self.kind(index), self.population
            if kind.learner is None:
                self._take_learner(index, self._new_learner(kind, index))
            else:
                choice = self._choices[index] = _AgentChoice(population.storage.agents, index)
                home = learner_home(population.n_actions)
                self.learners[index] = kind.learner.view(
                    population.storage, home, index, choice, population
                )
        return self.learners[index]

    def _new_learner(self, kind: Kind, index: int) -> Learner:
        learner = kind.new_learner(self.population.storage.agents.read("n_states", index))
        _set_on_learner(learner, self._varied(index))
        _set_on_parts(kind, learner, None, self._written)
        if takes_first_values(self.population, kind, learner):
            learner.q = self.population.rules.first_values[: len(learner.q)]
        return learner

    def assign_learner(self, index: int, learner: Learner) -> None:
        """Give a player another learner."""
        if learner is not self.learners.get(index):
            if self.is_in_arrays(learner):
                check_learner(learner, self.population.rules.actions, self.n_states(index))
                self._move_learner_out(learner)
            self._take_learner(index, learner)
            Watched.edits += 1

    def _move_learner_out(self, learner: Any) -> None:
        """Make a view an ordinary object, as its rows change size and type with their player."""
        owner = learner._index
        if self.learners.get(owner) is learner:
            self._choices.pop(owner, None)
        state = vars(copy.copy(learner))
        vars(learner).clear()
        vars(learner).update(state)

    def _take_learner(self, index: int, learner: Learner) -> None:
        rules, n_states = self.population.rules, self.n_states(index)
        check_learner(learner, rules.actions, n_states)
        for state in np.flatnonzero((rules.first_values[:n_states] == FORBIDDEN).any(axis=1)):
            allowed = np.flatnonzero(rules.first_values[state] > FORBIDDEN).tolist()
            learner.allow(int(state), [learner.actions[action] for action in allowed])
        learner.seed(self._seed(index), index + 1)
        self.learners[index] = learner
        self._choices.pop(index, None)

    def n_states(self, index: int) -> int:
        """Return the number of states that a player's learner tells apart."""
        return self.population.storage.agents.read("n_states", index)  # type: ignore[no-any-return]

    def is_in_arrays(self, part: Any) -> bool:
        """Say whether a learner or a controller is a view of this population's rows."""
        return getattr(part, "_keeper", None) is self.population

    def _seed(self, index: int) -> int:
        """Return the seed of a player's own objects. Each rebirth has another."""
        births = self.population.storage.agents.read("generation", index) - 1
        return (self.population.seeds[0] + births * 0x9E3779B97F4A7C15) % 2**63  # type: ignore[no-any-return]

    def controller(self, index: int) -> Controller:
        """Return a player's controller."""
        if index in self.assigned:
            return self.assigned[index]
        self._watch_births()
        kind, agents = self.kind(index), self.population.storage.agents
        if kind.controller is None:
            self.assigned[index] = self._new_controller(kind, index)
            return self.assigned[index]
        row = agents.read("controller", index)
        if not kind.fields["controller"] and not kind.agent_type.shares_controller:
            row = -1 - index  # It has no state, and so no row; but each can be given a method.
        if row not in self.controllers:
            self.controllers[row] = self._view_of_controller(kind, row)
        return self.controllers[row]

    def _new_controller(self, kind: Kind, index: int) -> Controller:
        number = self.population.storage.agents.read("kind", index)
        if kind.agent_type.shares_controller and number in self._shared:
            return self._shared[number]
        controller = kind.new_controller()
        for name, value in self._varied(index).items():
            if isinstance(getattr(type(controller), name, None), numbers.Real):
                setattr(controller, name, value)
        _set_on_parts(kind, None, controller, self._written)
        if kind.agent_type.shares_controller:
            index = int(np.argmax(self.population.players("kind") == number))
            self._shared[number] = controller
        controller.seed(self._seed(index), index + 1)
        return controller

    def _view_of_controller(self, kind: Kind, row: int) -> Controller:
        storage, fields = self.population.storage, kind.fields["controller"]
        view = object.__new__(type(kind.controller))
        vars(view).update({n: v for n, v in vars(kind.controller).items() if n not in fields})
        vars(view).update(
            _rows=storage.controllers, _index=row, _trait_fields=fields, _keeper=self.population
        )
        if kind.tuners:
            vars(view)["tuners"] = tuple(
                tuner.view(
                    storage,
                    home,
                    row,
                    _TunerChoice(getattr(storage, home.table), row),
                    self.population,
                )
                for tuner, home in zip(kind.tuners, TUNER_HOMES, strict=True)
            )
        return view  # type: ignore[return-value]

    def assign_controller(self, index: int, controller: Controller) -> None:
        """Give a player another controller. Players may share one."""
        if not isinstance(controller, Controller):
            raise ParameterError({"controller": f"should be a Controller; got {controller!r}"})
        if controller is self.controller(index):
            return
        if not self.is_in_arrays(controller):
            controller.seed(self._seed(index), index + 1)
        make_own_controllers(self.population)
        agents = self.population.storage.agents
        if self.is_in_arrays(controller):  # Its row would be lost if its owner changed type.
            row = vars(controller)["_index"]
            for owner in np.flatnonzero(self.population.players("own_controller") == row).tolist():
                self._move_out(self.controllers.pop(row))
                self.assigned[owner] = controller
        own = agents.read("own_controller", index)
        # The player's own row will only mirror the slopes, so its old controller moves out.
        if own in self.controllers:
            self._move_out(self.controllers.pop(own))
        agents.write("controller", own, index)
        self.assigned[index] = controller
        self.mirror_slopes(index)
        Watched.edits += 1

    def _move_out(self, controller: Any) -> None:
        values = {name: getattr(controller, name) for name in traits_of(type(controller))}
        if tuners := getattr(controller, "tuners", ()):
            values["tuners"] = tuple(map(copy.copy, tuners))
            for old, new in zip(tuners, values["tuners"], strict=True):
                new.remember(old.state, old.action)
        vars(controller).update(values, _trait_fields={}, _keeper=None, _rows=None)

    def mirror_slopes(self, index: int) -> None:
        """Copy the slopes of a controller that is not in the player's row, for the measures."""
        if index in self.assigned or self.kind(index).controller is None:
            controller, storage = self.controller(index), self.population.storage
            row = storage.agents.read("controller", index)
            for slope in TUNED:
                storage.controllers.write(slope, float(getattr(controller, slope, 1.0)), row)

    def show(self, index: int) -> None:
        """Let the neighbors see a filtered reward that was written between cycles."""
        storage = self.population.storage
        if not storage.world.read("position") and storage.world.read("reading") == LATEST:
            storage.agents.write("shown", storage.agents.read("filtered", index), index)

    def skips(self, signal: str, index: int) -> bool:
        """Say whether a player's cycle leaves a signal out, as nothing in it needs that."""
        route = self.population.storage.agents.read("route", index)
        driver = self.model._driver
        return (
            driver is not None
            and route < len(driver.routes)
            and signal in driver.routes[route].skips
        )

    def reseed(self) -> None:
        """Key the streams of the parts that are ordinary objects."""
        groups: tuple[dict[int, Any], ...] = self.learners, self.assigned
        for parts in groups:
            for index, part in sorted(parts.items(), reverse=True):
                if not self.is_in_arrays(part):
                    part.seed(self._seed(index), index + 1)

    def rewired(self, index: int, is_resized: bool) -> None:
        """Follow a change of a player's neighbors."""
        self._others.pop(index, None)
        if is_resized and self.is_in_arrays(learner := self.learners.get(index)):
            vars(learner)["_states"] = Labels("state", self.n_states(index))
            self._choices[index].is_credited = True  # Its state may no longer exist.

    # Changes of type

    def _watch_births(self) -> None:
        if self._generations is None:
            self._generations = self.population.players("generation").copy()

    def follow_births(self) -> bool:
        """Turn the objects of players that have changed type into that type's. Say if any has."""
        if self._generations is None:
            return False
        generations = self.population.players("generation")
        born = np.flatnonzero(generations != self._generations).tolist()
        self._generations[:] = generations
        legacies = {index: self._legacy(index) for index in born}
        for index in born:
            self._forget_parts(index)
        for index, (learner, controller) in legacies.items():
            if index in self.agents:
                self._change_class(self.agents[index], index)
            if learner is not None and len(learner.states) == self.n_states(index):
                self._take_learner(index, learner)
            if controller is not None:
                controller.seed(self._seed(index), index + 1)
                self.assigned[index] = controller
        return bool(born)

    def _legacy(self, index: int) -> tuple[Any, Any]:
        """Return copies of the ordinary objects that a convert inherits from its role model."""
        storage, kind = self.population.storage, self.kind(index)
        model = storage.agents.read("role_model", index)
        if not storage.world.read("first_snapshot") or model < 0:
            return None, None
        is_shared = kind.agent_type.shares_controller
        parts = self.learners.get(model), None if is_shared else self.assigned.get(model)
        kept = {id(self.model): self.model}
        return tuple(  # type: ignore[return-value]
            None if self.is_in_arrays(part) else copy.deepcopy(part, dict(kept)) for part in parts
        )

    def _forget_parts(self, index: int) -> None:
        own = self.population.storage.agents.read("own_controller", index)
        has_own = self.population.first_own_controller >= 0
        controller = self.controllers.pop(own, None) if has_own else None
        learner = self.learners.pop(index, None)
        for part in (learner, controller, *getattr(controller, "tuners", ())):
            if self.is_in_arrays(part) and part._index == (index if part is learner else own):  # type: ignore[union-attr]
                vars(part).update(_rows=_Retired(), _storage=_Retired(), _edits=-1)
        for kept in (self.assigned, self._choices):
            kept.pop(index, None)
        self.controllers.pop(-1 - index, None)

    def _change_class(self, agent: GameAgent, index: int) -> None:
        old, new = type(agent), self.kind(index).agent_type
        kept = {name: vars(agent)[name] for name in vars(agent).keys() & _MESAS_OWN}
        vars(agent).clear()
        vars(agent).update(kept)  # An `__init__` that moves it must find where it stood.
        object.__setattr__(agent, "__class__", new)
        self._initialize(agent, index)
        vars(agent).update({name: kept[name] for name in kept.keys() - {"_mesa_cell"}})
        if self.are_registered and new is not old:
            by_type = self.model.agents_by_type
            by_type[old].remove(agent)
            if not by_type[old]:
                del by_type[old]
            if new not in by_type:
                by_type[new] = AgentSet([], random=self.model.random)
            by_type[new].add(agent)
