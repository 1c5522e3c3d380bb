"""The tragedy of the commons, played by learning agents on a ring."""

import functools
import struct
from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from pandas.api.internals import create_dataframe_from_blocks  # type: ignore[import-not-found]

from commons_model.agents import CommonsAgent
from commons_model.driver import Driver, Loop, checked_delta
from commons_model.game import reward_levels
from commons_model.layout import schedule_of
from commons_model.parameters import CommonsParameters, agent_types
from commons_model.population import Population
from commons_model.world import GAME, HELD, MEASURES, TYPE_MEASURES
from mesa_learners import LearningModel, ParameterError, register_model
from mesa_learners.collector import RowCollector
from mesa_learners.jit.rows import Cell, RowView
from mesa_learners.model import Columns

MAX_RESULT_BYTES = 8 * 2**30


def _formats(measures: np.dtype[Any]) -> dict[str, str]:
    return {name: "d" if measures[name].kind == "f" else "q" for name in measures.names or ()}


_FORMATS, _TYPE_FORMATS = _formats(MEASURES), _formats(TYPE_MEASURES)


@functools.lru_cache(maxsize=64)
def _labels(columns: tuple[str, ...]) -> "pd.Index[str]":
    return pd.Index(columns)


def _latest(name: str) -> Any:
    column = list(_FORMATS).index(name)
    return property(lambda model: model.latest_row()[column], doc=f"The last cycle's {name}.")


@register_model("commons")
class CommonsModel(LearningModel, RowView):
    """Moriyama and Numao's game. The model owns the neighborhoods and the shared cost.

    It takes the fields of `CommonsParameters` as keywords, and `run_seed` or `rng`.

    Attributes:
        cycle: The number of cycles played, which is also the number of the next one.
    """

    Parameters = CommonsParameters
    types = agent_types
    type_parameter = "agent_type"
    time_column = "cycle"
    main_measure = "total_reward"
    agent_columns = ("type_name", "action", "reward", "filtered", "evaluation", "alpha", "beta")

    parameters: CommonsParameters
    cycle = Cell[int](GAME, "cycle")
    _delta = Cell[float](GAME, "delta")
    _is_mid_cycle = Cell[int](GAME, "is_mid_cycle")
    total_reward, shared_cost = _latest("total_reward"), _latest("shared_cost")
    selfish, cooperative = _latest("selfish"), _latest("cooperative")
    altruistic, alpha, beta = _latest("altruistic"), _latest("alpha"), _latest("beta")

    # Mesa 3.3's SolaraViz takes keywords under any other name for a required parameter.
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        self.population = Population(self.parameters, self.run_seed)
        self._rows, self._index = self.population.game, 0
        layout, formats = self.population.layout, dict(_FORMATS)
        if len(self.population.cells) > len(formats):
            for name in layout.names:
                formats |= {f"{measure}_{name}": code for measure, code in _TYPE_FORMATS.items()}
        self.columns, self._row_format = tuple(formats), "".join(formats.values())
        self._players: list[CommonsAgent] = []
        self._lost_a_player = False
        self._driver: Driver | None = None
        self._step_loop: Loop | None = None
        for kind in layout.kind_of.tolist():
            layout.kinds[kind].agent_type(self)
        self.datacollector = RowCollector(self)
        self._ready()  # A method that cannot be compiled is reported now, not at the first step.

    @property
    def delta(self) -> float:
        """Δ in the last cycle. Assign a number to hold Δ there, or `None` to release it."""
        return self._delta

    @delta.setter
    def delta(self, value: float | None) -> None:
        if value is not None:
            self._row.delta = checked_delta(value, "delta")
        self._row.schedule = schedule_of(self.parameters) if value is None else HELD

    def reward_levels(self, delta: float | None = None) -> dict[str, float]:
        """Return the total reward of `selfish`, `random` and `best` play, by default at `delta`."""
        delta = self.delta if delta is None else float(delta)
        return reward_levels(self.parameters.n_agents, self.parameters.payoffs, delta)

    def step(self) -> None:
        """Play `cycles_per_step` cycles, and collect the last one's measures."""
        driver = self._ready()
        loop, self._step_loop = self._step_loop, None  # An interrupted loop is not resumed.
        if loop is None:
            rows = np.empty((len(self.columns), 1), np.int64)
            loop = driver.start(rows, self.parameters.cycles_per_step)
        driver.finish(loop)
        self._step_loop = loop
        self.datacollector.collect(self)

    def run(self, cycles: int = 3000) -> pd.DataFrame:
        """Play `cycles` more cycles, and return a row for each. The data collector is left out."""
        columns = self._play("cycles", cycles, 1).values()
        # The usual constructor would take a sixth as long as the paper's whole run.
        blocks = [(values[None], np.array([index])) for index, values in enumerate(columns)]
        labels = _labels(self.columns).view()
        frame: pd.DataFrame = create_dataframe_from_blocks(blocks, pd.RangeIndex(cycles), labels)
        return frame

    def run_steps(self, steps: int) -> Columns:
        """Play `steps` Mesa steps, and return what `step()` would have collected."""
        return self._play("steps", steps, self.parameters.cycles_per_step)

    def latest_row(self) -> Sequence[Any]:
        """Return the last cycle's value of each of `columns`."""
        return struct.unpack(self._row_format, self.population.cells.tobytes())

    def register_agent(self, agent: Any) -> None:
        """Add an agent. The players are fixed when the model is made."""
        if isinstance(agent, CommonsAgent) and len(self._players) == self.parameters.n_agents:
            raise ValueError("Every place is taken. Set n_agents or agent_type to add players.")
        super().register_agent(agent)

    def deregister_agent(self, agent: Any) -> None:
        """Remove an agent. Removing a player ends the run."""
        super().deregister_agent(agent)
        if isinstance(agent, CommonsAgent):
            self._lost_a_player = True

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_driver": None, "_step_loop": None}

    def _ready(self) -> Driver:
        if self._is_mid_cycle or self._lost_a_player:
            reason = "an error cut a cycle short" if self._is_mid_cycle else "a player was removed"
            raise RuntimeError(f"This run cannot go on, as {reason}. Make a new model.")
        if self._driver is None:
            self._driver = Driver(self.population, self._players)
        return self._driver

    def _play(self, name: str, n_rows: int, cycles_per_row: int) -> Columns:
        most = MAX_RESULT_BYTES // (8 * len(self.columns))
        if not isinstance(n_rows, int | np.integer) or not 0 <= n_rows <= most:
            raise ParameterError({name: f"should be a whole number, 0 to {most:,}; got {n_rows!r}"})
        rows = np.empty((len(self.columns), n_rows), np.int64)
        if type(self).step is not CommonsModel.step:
            self._play_by_steps(rows, cycles_per_row)
        elif n_rows:
            driver = self._ready()
            driver.finish(driver.start(rows, cycles_per_row))
        floats = rows.view(np.float64)
        return {
            column: (floats if code == "d" else rows)[index]
            for index, (column, code) in enumerate(zip(self.columns, self._row_format, strict=True))
        }

    def _play_by_steps(self, rows: Any, cycles_per_row: int) -> None:
        if cycles_per_row != self.parameters.cycles_per_step:
            raise ValueError(
                f"{type(self).__name__} overrides step(), so run() needs cycles_per_step=1. "
                "Use run_steps() for a row each step."
            )
        for row in range(rows.shape[1]):
            self.step()
            rows[:, row] = self.population.cells
