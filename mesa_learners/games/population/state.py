"""The arrays of one or more runs: who stands where, of what kind, and in what state."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from mesa_learners.controllers.filters import TUNED
from mesa_learners.engine import births, game_phases
from mesa_learners.engine.imitation import IMITATIONS
from mesa_learners.engine.world import (
    FIRST_VARIABLE,
    READINGS,
    TUNER_TABLES,
    WORLD,
    world_view,
)
from mesa_learners.games.defining.networks import Network
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.defining.rules import Rules
from mesa_learners.games.population.kinds import Kind
from mesa_learners.jit.code import handle_of, kernel
from mesa_learners.jit.compiling import loop
from mesa_learners.jit.global_random import new_state
from mesa_learners.jit.storage import Storage, Table
from mesa_learners.jit.streams import keyed_stream, purpose_key
from mesa_learners.jit.traits import traits_of
from mesa_learners.learners.row import LANES
from mesa_learners.overrides import Watched

Numbers = NDArray[np.int64]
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
        networks: Each run's.
        seeds: Each run's.

    Attributes:
        size: The number of players in all runs.
        varied: By kind and name, each player's value of a setting that differs between agents.
        given: What the user gave for each type by name, and under "" for all.
        room: The rows of tables that each player has. With `n_table_rows`, `room.py` keeps it.
        n_states: Each player's number of states while it is laid out, and then only the least.
        own_neighbors: For each player that has been rewired, how many neighbors it has room for.
        tuner_owners: For each block of controllers, its first row, and whose streams they have.
    """

    def __init__(
        self,
        rules: Rules,
        parameters: GameParameters,
        networks: Sequence[Network],
        seeds: Sequence[int],
    ) -> None:
        self.rules, self.parameters, self.seeds = rules, parameters, list(seeds)
        self.network, self.n_actions = networks[0], len(rules.actions)
        self.size = len(seeds) * parameters.n_agents
        self.storage = storage = Storage(WORLD)
        self.kinds: list[Kind] = []
        self.varied: list[dict[str, NDArray[np.float64]]] = []
        self._edits, self.n_table_rows, self._random_state = Watched.edits, 0, None
        self.given: dict[str, dict[str, Any]] = {}
        self.room: Numbers = np.zeros(0, np.int64)
        self.first_own_controller = -1
        self.own_neighbors: dict[int, int] = {}
        self.tuner_owners: list[tuple[int, Numbers, Numbers]] = []
        storage.grow("world", 1)
        storage.grow("agents", self.size * (2 if self.takes_snapshots else 1))
        self._start_world()
        self._connect(networks)

    def copy(self) -> Self:
        """Return a population in the same state, with arrays of its own."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), storage=self.storage.copy(), own_neighbors={})
        for name in ("kinds", "varied", "tuner_owners"):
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
        if not self.own_neighbors:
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
        for owners in self.tuner_owners:
            self.seed_tuners(*owners)

    def seed_tuners(self, first: int, runs: Numbers, places: Numbers) -> None:
        """Key the streams of a block of controllers' tuners."""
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

    @property
    def takes_snapshots(self) -> bool:
        """Whether converts copy what their role models have learned."""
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
            "first_snapshot": self.size * self.takes_snapshots,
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
        self.n_members = int(starts[-1])
        firsts = [network.first + start for network, start in zip(networks, starts, strict=False)]
        self.players("first_other")[:] = np.concatenate(firsts)
        self.players("degree")[:] = np.concatenate([network.degree for network in networks])
        self.n_states = self.rules.n_states(self.players("degree"))
        self.players("learning")[:] = 1
        for field in ("action", "choice"):
            self.players(field)[:] = self.rules.cooperative_action
        agents["n_actions"] = self.n_actions
