"""The arrays of one or more runs: who stands where, of what kind, and in what state."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mesa_learners.controllers.base import STEPS, Controller
from mesa_learners.controllers.filters import KEEP, TUNED
from mesa_learners.engine import births, game_phases
from mesa_learners.engine.imitation import IMITATIONS
from mesa_learners.engine.measures import n_sums
from mesa_learners.engine.world import (
    FIRST_VARIABLE,
    READINGS,
    TUNER_HOMES,
    TUNER_TABLES,
    WORLD,
    world_view,
)
from mesa_learners.games import mixes
from mesa_learners.games.kinds import Kind, heritable, make_kind, sort_settings, varied_settings
from mesa_learners.games.networks import Network
from mesa_learners.games.parameters import GameParameters
from mesa_learners.games.rules import Rules
from mesa_learners.games.settings import values_by_agent
from mesa_learners.jit.code import handle_of, kernel
from mesa_learners.jit.compiling import loop
from mesa_learners.jit.global_random import new_state
from mesa_learners.jit.storage import FRACTION, Storage, Table
from mesa_learners.jit.streams import keyed_stream, purpose_key
from mesa_learners.jit.traits import traits_of
from mesa_learners.learners.base import MAX_TABLE_BYTES
from mesa_learners.learners.policies import Boltzmann
from mesa_learners.learners.row import LANES, MOST_ACTIONS_WITHOUT_NOTES, SETTING_FIELDS
from mesa_learners.learners.settings import EXPLORATION
from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.overrides import Watched, is_stock
from mesa_learners.parameters import ParameterError, suggest

Numbers = NDArray[np.int64]
_TUNER_ROWS = 3
LIVE_SETTINGS = ("error_rate", "imitation_rate", "selection", "trait_mutation")
"""The parameters that are a field of the world, and nothing more."""


@loop
def _key_streams(streams: Any, seeds: Any, runs: Any, places: Any, purpose: int) -> None:
    for row in range(len(streams)):
        streams[row] = keyed_stream(seeds[runs[row]], places[row] + 1, purpose)


class Population:
    """The state of some runs of a game.

    The table of agents has the players first. After them come rows that are only copied from:
    each kind's newborn, and snapshots of role models.

    Args:
        rules: The game's.
        parameters: The model's.
        find: Returns an agent type by name.
        networks: Each run's.
        seeds: Each run's.

    Attributes:
        size: The number of players in all runs.
        varied: By kind and name, each player's value of a setting that differs between agents.
    """

    def __init__(
        self,
        rules: Rules,
        parameters: GameParameters,
        find: Callable[[str], Any],
        networks: Sequence[Network],
        seeds: Sequence[int],
    ) -> None:
        self.rules, self.parameters, self.seeds = rules, parameters, list(seeds)
        self.network, self.n_actions = networks[0], len(rules.actions)
        self.size = len(seeds) * parameters.n_agents
        self.storage = storage = Storage(WORLD)
        self.kinds: list[Kind] = []
        self.varied: list[dict[str, NDArray[np.float64]]] = []
        self._edits, self._n_rows, self._random_state = Watched.edits, 0, None
        self._own_neighbors: dict[int, int] = {}
        self._owners: list[tuple[int, Numbers, Numbers]] = []
        storage.grow("world", 1)
        storage.grow("agents", self.size * (2 if self._takes_snapshots else 1))
        self._start_world()
        self._connect(networks)
        mix = parameters.whole_mix
        names = list(dict.fromkeys(name for name, n in mix if n or parameters.evolves))
        types = {name: find(name) for name in names}
        self._given = sort_settings(parameters, types, find)
        kind_of = np.concatenate([mixes.placed(mix, names, parameters.placement, s) for s in seeds])
        self.players("next_kind")[:] = kind_of
        for name, agent_type in types.items():
            self.add_kind(name, agent_type)
        storage.world.write("n_mixed_kinds", len(names))
        self._make_room_for_tables(kind_of)
        self._list_inherited()
        self.give_births(0, self.size)

    def copy(self) -> Self:
        """Return a population in the same state, with arrays of its own."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), storage=self.storage.copy(), _own_neighbors={})
        for name in ("kinds", "varied", "_owners"):
            vars(twin)[name] = list(vars(self)[name])
        return twin

    def players(self, field: str) -> NDArray[Any]:
        """Return a field of all players."""
        return self.storage.agents[field][: self.size]

    def neighbors(self, index: int) -> list[int]:
        """Return the numbers of a player's neighbors."""
        first, degree = (
            self.storage.agents.read(name, index) for name in ("first_other", "degree")
        )
        return self.storage["members"][first : first + degree].tolist()  # type: ignore[no-any-return]

    def current_network(self) -> Network:
        """Return the first run's network, as rewiring has left it."""
        if not self._own_neighbors:
            return self.network
        first, degree = self.players("first_other").copy(), self.players("degree").copy()
        return Network("graph", first, degree, self.storage["members"].copy(), self.network.nodes)

    @property
    def random_state(self) -> Any:
        """What `np.random` draws from in the methods of the game and its agents."""
        if self._random_state is None:
            self._random_state = new_state(self.seeds[0])
        return self._random_state

    def seed(self, seeds: Sequence[int]) -> None:
        """Key every random stream."""
        self.seeds, self._random_state = list(seeds), None
        keys, runs, places = np.array(seeds), self.players("run"), self.players("place")
        for field, purpose in (
            ("stream", "choice"),
            ("error_stream", "errors"),
            ("imitation_stream", "imitation"),
        ):
            _key_streams(self.players(field), keys, runs, places, purpose_key(purpose))
        for owners in self._owners:
            self._seed_tuners(*owners)

    def _seed_tuners(self, first: int, runs: Numbers, places: Numbers) -> None:
        for table, purpose in zip(TUNER_TABLES, TUNED, strict=True):
            streams = getattr(self.storage, table)["stream"][first : first + len(runs)]
            _key_streams(streams, np.array(self.seeds), runs, places, purpose_key(purpose))

    def give_births(self, start: int, stop: int) -> None:
        """Make some players newborns of their `next_kind`."""
        storage, world = self.storage, self.storage.world
        for name, table in (("agent", "agents"), ("controller", "controllers")):
            world.write(f"n_{name}_fields", len(getattr(storage, table).cells))
        world.write("n_tuner_fields", len(storage.alpha_tuners.cells))
        kernel(births.give_births, world_view()).run(handle_of(storage), start, stop)
        world.write("is_planned", 0)

    def replace(self, index: int, kind: int) -> None:
        """Make a player a newborn of a kind."""
        agents = self.storage.agents
        n_states = 1 if self.kinds[kind].is_stateless else agents.read("game_states", index)
        self._ensure_room(index, n_states * self.storage.kinds.read("n_tables", kind))
        agents.write("next_kind", kind, index)
        self.give_births(index, index + 1)

    def rewire(self, index: int, others: list[int]) -> bool:
        """Give a player other neighbors. Return whether its number of states has changed."""
        storage, agents = self.storage, self.storage.agents
        n_states = self.rules.n_states(np.array([len(others)]))[0]
        is_resized = bool(n_states != agents.read("game_states", index))
        if is_resized:
            self._resize_tables(index, n_states)
        if len(others) > self._own_neighbors.get(index, -1):
            first = self._reserve("members", "_n_members", 2 * len(others))
            self._own_neighbors[index] = 2 * len(others)
            agents.write("first_other", first, index)
        storage["members"][agents.read("first_other", index) :][: len(others)] = others
        agents.write("degree", len(others), index)
        storage.world.write("is_complete", 0)
        return is_resized

    def observe_one(self, index: int) -> None:
        """Have a player see the state that its neighborhood's last actions make."""
        if phase := game_phases.OBSERVERS.get(self.rules.encoding):
            kernel(phase, world_view(self.n_actions)).run(handle_of(self.storage), index, index + 1)

    def catch_up(self) -> None:
        """Give the agents the defaults that have been changed on their classes."""
        if self._edits == Watched.edits:
            return
        self._edits = Watched.edits
        for number, kind in enumerate(self.kinds):
            for part, defaults in kind.defaults.items():
                traits = traits_of(kind.classes[part])
                changed = {
                    n: traits[n].default for n in defaults if traits[n].default != defaults[n]
                }
                for name, value in changed.items():
                    table, rows = self.rows_of(number, part)
                    column = table.column(kind.fields[part][name], traits[name].kind)
                    column[rows[column[rows] == defaults[name]]] = value
                if changed:
                    kind = self.kinds[number] = Kind(**vars(kind))
                    kind.defaults = kind.defaults | {part: defaults | changed}

    def rows_of(self, kind: int, part: str) -> tuple[Table, Numbers]:
        """Return the table of a part of a kind's agents, and its rows, the newborns' too."""
        storage, players = self.storage, np.flatnonzero(self.players("kind") == kind)
        newborns = np.arange(self.size if storage.kinds.read("newborn_step", kind) else 1)
        if part != "controller":
            return storage.agents, np.append(
                players, storage.kinds.read("newborn", kind) + newborns
            )
        newborns += storage.kinds.read("newborn_controller", kind)
        return storage.controllers, np.union1d(self.players("controller")[players], newborns)

    def set_learners(self, name: str, value: float, first_kind: int = 0) -> bool:
        """Give the learners and tuners in the arrays a setting. Say whether any has it."""
        is_taken = False
        for number, kind in enumerate(self.kinds[first_kind:], first_kind):
            is_by_design = name in EXPLORATION and not kind.agent_type.follows_learner
            if kind.learner is not None and not is_by_design:
                table, rows = self.rows_of(number, "learner")
                fields = kind.fields["learner"]
                is_taken |= _write_setting(table, rows, kind.learner, fields, name, value, True)
            for tuner, home in zip(kind.tuners * (name != "epsilon"), TUNER_HOMES, strict=False):
                table, rows = (
                    getattr(self.storage, home.table),
                    self.rows_of(number, "controller")[1],
                )
                fields = home.trait_fields(type(tuner))
                is_taken |= _write_setting(table, rows, tuner, fields, name, value, True)
        return is_taken

    # Laying out

    @property
    def _takes_snapshots(self) -> bool:
        return self.parameters.inherit_learner and self.parameters.evolves

    def _start_world(self) -> None:
        storage, parameters, rules = self.storage, self.parameters, self.rules
        n_runs, first_values = len(self.seeds), rules.first_values
        for name, value in {
            "n_agents": parameters.n_agents,
            "n_runs": n_runs,
            "n_actions": self.n_actions,
            "cooperative_action": rules.cooperative_action,
            "reading": READINGS.index(parameters.neighborhood_mean),
            "is_complete": int(self.network.kind == "complete"),
            "n_variables": len(rules.variables),
            "first_values_step": self.n_actions
            * (len(first_values) > 1 or np.isinf(first_values).any()),
            "imitation": IMITATIONS.index(parameters.imitation),
            "imitation_period": parameters.imitation_period,
            "next_imitation": parameters.imitation_period if parameters.evolves else -1,
            "mutation": parameters.mutation,
            "first_snapshot": self.size * self._takes_snapshots,
            **{name: getattr(parameters, name) for name in LIVE_SETTINGS},
        }.items():
            storage.world.write(name, int(value) if isinstance(value, np.integer) else value)
        storage.grow("runs", n_runs, len(rules.variables))
        storage.runs["is_running"] = 1
        for field, value in enumerate(rules.variables.values(), FIRST_VARIABLE):
            storage.runs.column(field)[:] = value
        storage["first_values"] = first_values
        storage["lanes"] = np.zeros(LANES * self.n_actions)
        storage["counts"] = np.zeros(n_runs * self.n_actions, np.int64)
        storage["scores"], storage["saved"] = (
            np.zeros(self.n_actions),
            np.zeros(len(rules.variables)),
        )

    def _connect(self, networks: Sequence[Network]) -> None:
        n_agents, agents = self.parameters.n_agents, self.storage.agents
        self.players("run")[:], self.players("place")[:] = np.divmod(np.arange(self.size), n_agents)
        starts = np.cumsum([0, *(len(network.members) for network in networks)])
        self.storage["members"] = np.concatenate(
            [network.members + np.uint32(run * n_agents) for run, network in enumerate(networks)]
        )
        self._n_members = int(starts[-1])
        firsts = [network.first + start for network, start in zip(networks, starts, strict=False)]
        self.players("first_other")[:] = np.concatenate(firsts)
        self.players("degree")[:] = np.concatenate([network.degree for network in networks])
        self._n_states = self.rules.n_states(self.players("degree"))
        self._check_size(self._n_states.min())
        self.players("learning")[:] = 1
        for field in ("action", "choice"):
            self.players(field)[:] = self.rules.cooperative_action
        agents["n_actions"] = self.n_actions

    def _check_size(self, n_rows: float) -> None:
        if (size := n_rows * self.n_actions * 8) <= MAX_TABLE_BYTES:
            return
        encoding, largest = self.rules.encoding, self.players("degree").max() + 1
        remedy = {
            "own": "fewer states",
            "actions": 'smaller neighborhoods, or state_encoding="counts"',
        }.get(encoding, 'smaller neighborhoods, or state_encoding="none"')
        problem = (
            f"{self.size:,} agents with neighborhoods of up to {largest:,} need "
            f"{size / 2**30:.3g} GiB of tables, and the limit is {MAX_TABLE_BYTES >> 30} GiB. "
            f"Use fewer agents (n_agents) or {remedy}"
        )
        blamed = "neighborhood_size" if self.network.kind == "ring" else "graph"
        raise ParameterError({"n_agents" if encoding == "own" else blamed: problem})

    def add_kind(self, name: str, agent_type: Any) -> int:
        """Lay out the rows that a type's newborns are copied from, and return its number."""
        storage, number, n_agents = self.storage, len(self.kinds), self.parameters.n_agents
        is_of_kind = (self.players("next_kind") == number).reshape(-1, n_agents)
        in_pairs = bool((self.players("degree") == 1).all())
        if problem := getattr(agent_type, "misfit", lambda *_: "")(self.n_actions, in_pairs):
            raise ParameterError({"agent_type": f"{name} {problem}"})
        n_states, size = int(self._n_states.min()), int(is_of_kind[0].sum())
        kind = make_kind(name, agent_type, self.parameters, self._given, self.rules, n_states, size)
        varied = {}
        for setting in varied_settings(kind):
            try:
                values = values_by_agent(setting, kind.settings[setting], is_of_kind, self.seeds)
            except ValueError as error:
                raise ParameterError({setting: str(error)}) from None
            varied[setting] = values.reshape(-1)
        n_newborns = self.size if varied else 1
        row = {"newborn_step": int(bool(varied)), "is_stateless": int(kind.is_stateless)}
        row |= self._add_newborns(kind, n_newborns, varied)
        row |= self._add_controllers(kind, n_newborns, varied, is_of_kind.argmax(axis=1))
        storage.grow("kinds", number + 1)
        for field, value in row.items():
            storage.kinds.write(field, value, number)
        self.kinds.append(kind)
        self.varied.append(varied)
        storage["sums"] = np.zeros(len(self.kinds) * n_sums(self.n_actions))
        if number >= storage.world.read("n_mixed_kinds") > 0:
            self._list_inherited()
        return number

    def _add_newborns(self, kind: Kind, count: int, varied: dict[str, Any]) -> dict[str, int]:
        storage, agents, learner = self.storage, self.storage.agents, kind.learner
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
            "takes_first_values": int(self.takes_first_values(kind, learner)),
        }

    def takes_first_values(self, kind: Kind, learner: Any) -> bool:
        """Say whether a learner starts from the values that the game gives."""
        is_its_own = "initial_value" in kind.settings or "initial_value" in (
            kind.agent_type.learner_settings
        )
        return self.rules.gives_values and hasattr(learner, "discount") and not is_its_own

    def _add_controllers(
        self, kind: Kind, count: int, varied: dict[str, Any], first_places: Numbers
    ) -> dict[str, int]:
        controller, n_runs = kind.controller, len(self.seeds)
        is_shared = controller is not None and kind.agent_type.shares_controller
        # One that passes rewards through has no state, so all can point to the newborn's.
        is_plain = type(controller) is Controller and is_stock(controller, *STEPS)
        n_spare = len(kind.fields.get("controller", {}).keys() - set(TUNED))
        self.storage.grow("controllers", n_spare=n_spare)
        if not (is_shared or is_plain):
            self.make_own_controllers()
        first = self._add_controller_rows(count + n_runs * is_shared, bool(kind.tuners))
        rows, table = slice(first, None), self.storage.controllers
        for name, field in kind.fields.get("controller", {}).items():
            trait = traits_of(type(controller))[name]
            column = table.column(field, trait.kind)
            column[rows] = getattr(controller, name)
            if name in varied:
                if is_shared:
                    raise ParameterError({name: f"cannot vary, as {kind.name} has one controller"})
                column[rows] = _checked(name, varied[name], trait.accepts)
        for tuner, home in zip(kind.tuners, TUNER_HOMES, strict=False):
            tuners, fields = getattr(self.storage, home.table), home.trait_fields(type(tuner))
            self.storage.grow(home.table, n_spare=len(fields) - 1)
            _copy_learner(tuner, tuners, rows, fields)
            tuners["state"][rows] = tuners["action"][rows] = KEEP
            for cell, value in enumerate(tuner.q.flat):
                tuners[f"q_{cell}"][rows] = value
            for name in (
                varied.keys() & {"learning_rate", "discount", "temperature"}
                if not is_shared
                else ()
            ):
                _write_setting(tuners, rows, tuner, fields, name, varied[name])
        if is_shared and kind.tuners:
            self._owners.append((first + count, np.arange(n_runs), first_places))
            self._seed_tuners(*self._owners[-1])
        return {
            "newborn_controller": first,
            "controller": first + count * is_shared,
            "controller_step": int(is_shared),
            "has_own_controller": int(not (is_shared or is_plain)),
            "has_tuners": int(bool(kind.tuners)),
        }

    _own_controllers = -1

    def make_own_controllers(self) -> None:
        """Give every player a row for a controller, unless they have them."""
        if self._own_controllers < 0:
            count = self.size * (2 if self._takes_snapshots else 1)
            self._own_controllers = first = self._add_controller_rows(count, False)
            self.storage.agents["own_controller"][:count] = np.arange(first, first + count)

    def _add_controller_rows(self, count: int, needs_tuners: bool) -> int:
        storage, first = self.storage, len(self.storage.controllers)
        storage.grow("controllers", first + count)
        for slope in TUNED:
            storage.controllers[slope][first:] = 1
        if needs_tuners or len(storage.alpha_tuners):
            self._add_tuner_rows()
        return first

    def _add_tuner_rows(self) -> None:
        storage, count = self.storage, len(self.storage.controllers)
        for table in TUNER_TABLES:
            storage.grow(table, count)
            tuners = getattr(storage, table)
            tuners["n_states"] = tuners["n_actions"] = _TUNER_ROWS
        first = self._own_controllers
        if first >= 0 and all(owners[0] != first for owners in self._owners):
            self._owners.append((first, self.players("run").copy(), self.players("place").copy()))
            self._seed_tuners(*self._owners[-1])

    def _rows_needed(self, n_states: NDArray[Any], kinds: Any) -> NDArray[Any]:
        table = self.storage.kinds
        return table["n_tables"][kinds] * np.where(table["is_stateless"][kinds], 1, n_states)  # type: ignore[no-any-return]

    def _make_room_for_tables(self, kind_of: Numbers) -> None:
        kinds = range(len(self.kinds)) if self.parameters.evolves else [kind_of]
        room = functools.reduce(np.maximum, (self._rows_needed(self._n_states, k) for k in kinds))
        room = np.tile(room, 2 if self._takes_snapshots else 1)
        self._check_size(max(room.sum(), self._n_states.max()))
        self.room, agents = room.astype(np.int64), self.storage.agents
        agents["game_states"][: len(room)] = np.resize(self._n_states, len(room))
        agents["first_row"][: len(room)] = self.room.cumsum() - self.room
        self._n_rows, self._n_states = (
            int(self.room.sum()),
            self._n_states[[self._n_states.argmin()]],
        )
        self.storage["cells"] = np.zeros(self._n_rows * self.n_actions)
        self._make_notes()

    def _make_notes(self) -> None:
        if self.n_actions > MOST_ACTIONS_WITHOUT_NOTES:
            self.storage["notes"] = np.zeros(
                2 * len(self.storage["cells"]) // self.n_actions, np.int64
            )

    def _reserve(self, vector: str, counter: str, count: int, width: int = 1) -> int:
        """Return the first of `count` more items of a vector, which grows by half when full."""
        first: int = getattr(self, counter)
        setattr(self, counter, first + count)
        if (first + count) * width > len(self.storage[vector]):
            length = (first + count) * 3 // 2 * width
            self.storage[vector] = _extended(self.storage[vector], length)
        return first

    def _ensure_room(self, index: int, n_rows: int) -> None:
        if n_rows > self.room[index]:
            self._check_size(self._n_rows + n_rows)
            self.room = self.room.copy()  # A cached population may have the same array.
            self.room[index] = n_rows
            first = self._reserve("cells", "_n_rows", n_rows, self.n_actions)
            self.storage.agents.write("first_row", first, index)
            self._make_notes()
            if self._takes_snapshots and index < self.size:
                self._ensure_room(self.size + index, n_rows)

    def _resize_tables(self, index: int, n_states: float) -> None:
        storage, agents = self.storage, self.storage.agents
        if len(self.rules.first_values) > 1 and n_states > len(self.rules.first_values):
            raise ValueError("others: the game gives no first values for so many neighbors")
        self._check_size(n_states)
        number = agents.read("kind", index)
        kind, n_tables = self.kinds[number], storage.kinds.read("n_tables", number)
        first, old = agents.read("first_row", index), agents.read("n_states", index)
        rows = storage["cells"].reshape(-1, self.n_actions)[first : first + n_tables * old]
        learned = rows.reshape(n_tables, old, self.n_actions).copy()
        kinds = np.arange(len(self.kinds)) if self.parameters.evolves else np.array([number])
        self._ensure_room(index, int(self._rows_needed(np.array(n_states), kinds).max()))
        new = 1 if kind.is_stateless else int(n_states)
        for row in (index, self.size + index)[: 1 + self._takes_snapshots]:
            agents.write("game_states", int(n_states), row)
        for field, value in (("n_states", new), ("state", 0), ("next_state", 0)):
            agents.write(field, value, index)
        kernel(births.fill_tables_of, world_view(), "i8").run(handle_of(storage), index)
        # A state of counts means the same in a larger neighborhood; one of actions does not.
        if self.rules.encoding == "counts" or kind.is_stateless:
            first, kept = agents.read("first_row", index), min(old, new)
            rows = storage["cells"].reshape(-1, self.n_actions)[first : first + n_tables * new]
            rows.reshape(n_tables, new, self.n_actions)[:, :kept] = learned[:, :kept]
        for name in getattr(kind.learner, "_per_agent", ()):
            trait = traits_of(type(kind.learner))[name]
            agents.column(kind.fields["learner"][name], trait.kind)[index] = trait.default

    def _list_inherited(self) -> None:
        names = [
            name.strip() for name in self.parameters.inherited_traits.split(",") if name.strip()
        ]
        epsilon = {"epsilon": (WORLD.numbers["agents"]["epsilon"], FRACTION)}
        known = [heritable(kind) | (epsilon if kind.learner else {}) for kind in self.kinds]
        for name in names:
            if not any(name in each for each in known):
                choices = suggest(name, dict.fromkeys(n for each in known for n in each))
                problem = f"no type has a trait {name!r} that compiled code uses. {choices}"
                raise ParameterError({"inherited_traits": problem})
        entries = [each.get(name, (-1, FRACTION)) for each in known for name in names]
        self.storage.world.write("n_inherited", len(names))
        self.storage["inherited"] = np.array([field for field, _ in entries])
        self.storage["trait_limits"] = np.array([accepts[:2] for _, accepts in entries])
        self.storage["legacies"] = np.zeros(self.size * len(names))


def _extended(vector: NDArray[Any], length: int) -> NDArray[Any]:
    longer = np.zeros(length, vector.dtype)
    longer[: len(vector)] = vector
    return longer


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
