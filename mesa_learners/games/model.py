"""The base of every game. A subclass says what one agent earns and sees."""

import functools
import operator
import struct
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import Any, ClassVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray

from mesa_learners.collector import RowCollector
from mesa_learners.engine.measures import measure_names
from mesa_learners.engine.world import FIRST_VARIABLE
from mesa_learners.games import attributes
from mesa_learners.games.defining.networks import Network
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.defining.rules import check_names
from mesa_learners.games.playing import together
from mesa_learners.games.playing.driver import FOREVER, MAX_RESULT_BYTES, Driver, Rows
from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.kinds import check_learner
from mesa_learners.games.population.layouts import population_for
from mesa_learners.games.population.players import Players
from mesa_learners.games.population.room import replace_player, rewire
from mesa_learners.games.roster import RosterModel
from mesa_learners.games.saving import file as saving
from mesa_learners.games.writes import Writes
from mesa_learners.model import Columns, checked_count
from mesa_learners.overrides import Watched, compiled, stock
from mesa_learners.parameters import ParameterError, suggest

_USUAL_CYCLES = 3000


@functools.lru_cache(maxsize=64)
def _labels(columns: tuple[str, ...]) -> "pd.Index[str]":
    return pd.Index(columns)


class GameModel(RosterModel):
    """A repeated game on a network. Subclass it, and give it `actions` and a `payoff`.

    In a cycle all agents choose at once, `update_world` runs, each gets its `payoff` and its next
    state from `observe`, and all learn. With `@compiled` these methods run at compiled speed.
    There `self` has the numeric parameters and attributes, the variables, `cycle`, `n_agents`,
    `counts` and `rng`; `me` and each of `others` have `index`, `action`, `state` and `reward`.

    It takes the fields of its `Parameters` as keywords, and `run_seed` or `rng`.

    Attributes:
        actions: The actions' names. Methods know an action by its number.
        n_states: The number of states, if the game defines `observe`.
        variables: Shared numbers and their first values. Each is an attribute and a column. A
            parameter of the same name gives the first value instead.
        cooperative_action: The action that all are taken to have played before the first cycle,
            and that reciprocators start with. By default one named "cooperate", or the first.
        records_slopes: Whether the filters' mean `alpha` and `beta` are columns.
    """

    Parameters: ClassVar[type[GameParameters]] = GameParameters
    types: ClassVar[Any] = attributes.Types()
    type_parameter = "agent_type"
    time_column = "cycle"
    main_measure = "total_reward"
    agent_columns = ("type_name", "action", "reward", "filtered", "evaluation", "alpha", "beta")

    actions: Any = None
    n_states: Any = None
    variables: ClassVar[dict[str, float]] = {}
    cooperative_action: Any = None
    records_slopes: ClassVar[bool] = False

    parameters: Any
    _driver: Driver | None = None
    _has_observed = False

    # Mesa 3.3's SolaraViz takes keywords under any other name for a required parameter.
    @stock
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self._population = population_for(self, [self.run_seed])
        self._players = Players(self, self._population)
        self._forced: dict[int, int] = {}
        self._has_stabilized = False
        self._writes = Writes(self, GameModel)
        self._name_columns()
        self.datacollector = RowCollector(self)
        if any(
            kind.agent_type.__init__ is not GameAgent.__init__ for kind in self._population.kinds
        ):
            self._players.register_all()

    def __init_subclass__(cls, **options: Any) -> None:
        """Make the variables and the counts of actions attributes."""
        attributes.add_variables(cls, GameModel)
        super().__init_subclass__(**options)
        attributes.add_counts(cls)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_driver": None}

    # What a game defines.

    @stock
    def payoff(self, me: Any, others: Sequence[Any]) -> float:
        """Return what `me` earns in this cycle. Rewards here are still the last cycle's."""
        raise NotImplementedError

    @stock
    @compiled
    def observe(self, me: Any, others: Sequence[Any]) -> int:  # type: ignore[override]
        """Return the state in which `me` chooses next. Without it, see `state_encoding`."""
        return 0

    @stock
    @compiled
    def update_world(self) -> None:
        """Change the variables, after all have chosen and before anyone is paid."""

    @stock
    def allowed(self, state: int) -> Iterable[str | int]:
        """Return the actions that a state allows. It is asked once for each, at the start."""
        return self.actions  # type: ignore[no-any-return]

    @stock
    def initial_values(self) -> ArrayLike | None:
        """Return the first Q-values: a number, one for each action, or `[state, action]`."""
        return None

    @stock
    def reward_range(self) -> tuple[float, float] | None:
        """Return the least and the largest reward, if they are known. Some rules scale by them."""
        return None

    # The state of the run

    @property
    def cycle(self) -> int:
        """The number of cycles played, which is also the number of the next one."""
        return self._population.storage.world.read("cycle")  # type: ignore[no-any-return]

    @property
    def elapsed(self) -> int:
        """The same as `cycle`."""
        return self.cycle

    @property
    def n_actions(self) -> int:
        """The number of actions."""
        return len(self.actions)

    @property
    def counts(self) -> NDArray[np.int64]:
        """How many agents took each action."""
        if self._driver is not None and self._driver.is_in_game:
            counts = self._population.storage["counts"].view()
        else:
            counts = np.bincount(self._population.players("action"), minlength=self.n_actions)
        counts.flags.writeable = False
        return counts

    @property
    def total_reward(self) -> float:
        """The sum of the last cycle's raw rewards."""
        return self._population.storage.runs.read("total_reward")  # type: ignore[no-any-return]

    @property
    def encoding(self) -> str:
        """What a state is: the game's "own", "actions", "counts" or "none"."""
        return self._population.rules.encoding

    @property
    def network(self) -> Network:
        """Who sees whom. To rewire it, assign to an agent's `others`."""
        return self._population.current_network()

    @property
    def type_names(self) -> tuple[str, ...]:
        """The population's types, in the order in which `snapshot` numbers them."""
        return tuple(kind.name for kind in self._population.kinds)

    def snapshot(self) -> dict[str, NDArray[Any]]:
        """Return each agent's `action`, `type`, `reward` and `state`, with no object for any."""
        fields = {"action": "action", "type": "kind", "reward": "reward", "state": "next_state"}
        return {name: self._population.players(field).copy() for name, field in fields.items()}

    def agent_at(self, index: int) -> GameAgent:
        """Return one player, by its place from 0, without making the objects of all others."""
        return self._players.agent(self._place_of(index))

    @property
    def learning(self) -> bool:
        """Whether any agent learns. Set it to freeze, or thaw, all learners and controllers."""
        return bool(self._population.players("learning").any())

    @learning.setter
    def learning(self, is_learning: bool) -> None:
        self._set_learning(is_learning, slice(None))

    @property
    def ends_by_itself(self) -> bool:
        """Whether a run ends without a number of steps."""
        return self.parameters.stop_when_stable is not None

    # Playing

    @stock
    def step(self) -> None:
        """Play `cycles_per_step` cycles, and collect the last one's measures."""
        if self._ready().step(self.parameters.cycles_per_step):
            self._end_as_stable()
        self.datacollector.collect(self)

    def run(self, cycles: int | None = None, every: int = 1) -> pd.DataFrame:
        """Play more cycles, and return their rows. Mesa's collector is left out if it can be.

        Args:
            cycles: The most to play. By default 3000, or to the end under `stop_when_stable`.
            every: Keep the first row, every so many after it, and the last.
        """
        if cycles is None:
            cycles = FOREVER if self.ends_by_itself and self.learning else _USUAL_CYCLES
        if not checked_count("every", every):
            raise ParameterError({"every": "should be at least 1; got 0"})
        cycles = checked_count("cycles", cycles)
        if self.can_skip_mesa():
            columns = self._record("cycles", cycles, 1, int(every))
            # Making an index of the names would take as long as a short run.
            frame = pd.DataFrame(dict(enumerate(columns.values())), copy=False)
            frame.columns = _labels(tuple(columns)).view()
            return frame
        if self.parameters.cycles_per_step != 1:
            raise ValueError(
                f"{type(self).__name__} must step through Mesa, so run() needs cycles_per_step=1. "
                "Use run_steps() for a row each step."
            )
        frame = pd.DataFrame(self._run_by_mesa(cycles))
        is_kept = (frame.index % every == 0) | (frame.index == len(frame) - 1)
        return frame[is_kept].reset_index(drop=True)

    def _run_compiled(self, steps: int) -> Columns:
        size = self.parameters.cycles_per_step
        return self._record("steps", min(steps * size, FOREVER), size, size)

    @classmethod
    def run_together(
        cls,
        parameters: Mapping[str, Any],
        seeds: Sequence[int],
        steps: int | None,
        every: int,
        should_stop: Callable[[], bool] | None = None,
    ) -> list[Columns] | None:
        """Play a run for each seed as one population. See `LearningModel.run_together`."""
        return together.play(cls, parameters, seeds, steps, every, should_stop)

    @stock
    def latest_row(self) -> Sequence[Any]:
        """Return the last cycle's value of each of `columns`."""
        return struct.unpack(self._row_format, self._latest)

    def force(self, agent: GameAgent | int, action: str | int) -> None:
        """Have an agent, or the one at a place, take an action in the next cycle, and that only."""
        names = self._population.rules.actions
        if action not in (*names, *range(len(names))):
            raise ParameterError({"action": f"unknown action {action!r}. {suggest(action, names)}"})
        number = names.index(action) if isinstance(action, str) else int(action)
        self._forced[self._place_of(agent)] = number
        self._replan()

    def replace(self, agent: GameAgent | int, type_name: str) -> GameAgent:
        """Turn an agent, or the one at a place, into a newborn of a type, and return it."""
        index, population = self._place_of(agent), self._population
        self._check_between_cycles("An agent can be replaced")
        type_name = type_name.strip().lower()
        if type_name not in self.type_names:
            try:
                agent_type = self.types.find(type_name)
            except ValueError as error:
                raise ParameterError({"type_name": str(error)}) from None
            self._players.add_kind(type_name, agent_type)
        population.storage.agents.write("role_model", -1, index)
        replace_player(population, index, self.type_names.index(type_name))
        population.storage.runs.write("last_change", self.cycle)
        self._players.follow_births()
        self._replan()
        return self.agent_at(index)

    def save_agents(self, path: str | PathLike[str]) -> None:
        """Write the agents to a file: their types, states, traits and what they have learned."""
        saving.save_agents(self, path)

    def load_agents(self, path: str | PathLike[str]) -> None:
        """Replace the agents with saved ones, or say what differs and change nothing.

        A setting that this model was given wins, unless the model that saved had it too.
        """
        saving.load_agents(self, path)

    # The rest is the model's own.

    def _before_cycle(self) -> Callable[[], None] | None:
        """Return what Python must do before each cycle, if anything."""
        return None

    def _finish_making(self) -> None:
        self._ready()  # A method that cannot be compiled is reported now, not at the first step.

    def _ready(self) -> Driver:
        driver, population = self._driver, self._population
        if self._lost_a_player or population.storage.world.read("position"):
            reason = "a player was removed" if self._lost_a_player else "an error cut a cycle short"
            raise RuntimeError(f"This run cannot go on, as {reason}. Make a new model.")
        if driver is not None and driver.is_playing:
            raise RuntimeError("The model is already playing. A step cannot start inside one.")
        if self._writes.last_seen != (len(vars(self)), Watched.edits):
            self._writes.notice()
        if driver is None or len(population.kinds) != self._n_kinds:
            if len(population.kinds) != self._n_kinds:
                self._name_columns()
            driver = self._driver = Driver(self, population, self._latest)
        if not self._has_observed:
            driver.observe()
            population.players("state")[:] = population.players("next_state")
            self._has_observed = True
        return driver

    def _replan(self) -> None:
        if self._driver is not None:
            self._driver.is_stale = True

    def _name_columns(self) -> None:
        population, world = self._population, self._population.storage.world
        rules, evolves = population.rules, self.parameters.evolves
        types = self.type_names if ":" in self.parameters.agent_type or evolves else ()
        measures = measure_names(
            rules.actions, tuple(rules.variables), types, self.records_slopes, evolves
        )
        names = [name for name, _ in measures]
        if len(set(names)) < len(names):
            check_names(self, "column", names[2:], set())
        is_first = "_latest" not in vars(self)
        own = () if is_first else self.columns[len(self._latest) :]
        self.columns, self._n_kinds = (*names, *own), len(population.kinds)
        self._row_format = "".join("q" if is_whole else "d" for _, is_whole in measures)
        latest = np.zeros(len(names), np.int64)
        if not is_first:
            latest[: len(self._latest)] = self._latest
            if isinstance(self.datacollector, RowCollector):
                self.datacollector.add_columns(self)
        self._latest: NDArray[np.int64] = latest
        for field, value in (
            ("n_recorded_kinds", len(types)),
            ("records_slopes", self.records_slopes),
            ("records_counts", evolves),
        ):
            world.write(field, int(value))

    def _record(self, unit: str, cycles: int, until_record: int, every: int) -> Columns:
        driver, most = self._ready(), MAX_RESULT_BYTES // (8 * len(self._latest))
        if cycles // every > most and not (self.ends_by_itself and self.learning):
            given = cycles // until_record
            raise ParameterError({unit: f"should be a whole number, 0 to {most:,}; got {given!r}"})
        if not (cycles and self.running):
            return self._as_columns(np.empty((len(self._latest), 0), np.int64))
        (rows,) = driver.record(cycles, until_record, every)
        if driver.is_stable():
            self._end_as_stable()
        return self._as_columns(rows)

    def _end_as_stable(self) -> None:
        self.running, self._has_stabilized = False, True

    def _as_columns(self, rows: Rows) -> Columns:
        floats = rows.view(np.float64)
        return {
            column: (floats if code == "d" else rows)[index]
            for index, (column, code) in enumerate(
                zip(self.columns, self._row_format, strict=False)
            )
        }

    def _variable(self, name: str) -> NDArray[np.float64]:
        number = list(self._population.rules.variables).index(name)
        return self._population.storage.runs.column(FIRST_VARIABLE + number)

    def _mean_slope(self, name: str) -> float:
        slopes = self._population.storage.controllers[name]
        return float(slopes[self._population.players("controller")].mean())

    def _place_of(self, agent: Any) -> int:
        if isinstance(agent, GameAgent) and agent.model is self:
            return agent._index
        size = self._population.size
        if isinstance(agent, int | np.integer) and 0 <= operator.index(agent) < size:
            return int(agent)
        problem = f"should be a player of this model, or a place from 0 to {size - 1}"
        raise ParameterError({"agent": f"{problem}; got {agent!r}"})

    def _check_between_cycles(self, action: str) -> None:
        if self._population.storage.world.read("position"):
            raise RuntimeError(f"{action} only between cycles, as in an agent's step().")

    def _set_learning(self, is_learning: Any, which: int | slice) -> None:
        if is_learning not in (True, False):
            raise ValueError(f"learning: should be True or False; got {is_learning!r}")
        self._population.players("learning")[which] = is_learning
        self._population.storage.runs.write("last_change", self.cycle)
        if self._has_stabilized:
            self.running, self._has_stabilized = True, False
        self._replan()

    def _rewire(self, agent: GameAgent, others: Iterable[GameAgent]) -> None:
        self._check_between_cycles("The network can be rewired")
        index, population = agent._index, self._population
        places = [self._place_of(other) for other in others]
        if index in places or len(set(places)) < len(places):
            raise ValueError("others: should name each neighbor once, and not the agent itself")
        if not self._players.is_in_arrays(learner := agent.learner) and not agent.stateless:
            n_states = population.rules.n_states(np.array([len(places)]))[0]
            check_learner(learner, population.rules.actions, int(n_states))
        self._players.rewired(index, rewire(population, index, places))
        self._replan()
        population.observe_one(index)

    def _reseed(self, seed: int) -> None:
        self._population.seed([seed])
        self._players.reseed()

    def _set_parameter(self, name: str, value: Any) -> None:
        if not self._writes.take(name, value):
            super()._set_parameter(name, value)
