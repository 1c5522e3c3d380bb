"""The maze model: one agent meets many users, each a variant of the same maze."""

import sys
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from maze_model import walking
from maze_model.agents import MazeAgent, methods, misfit
from maze_model.grid import MazeGrid
from maze_model.maze import ACTIONS, Maze, Place
from maze_model.parameters import MazeParameters
from maze_model.schedule import Progress, Schedule
from maze_model.users import Population, User
from maze_model.walking import COLUMNS, WALKER
from mesa_learners.collector import RowCollector
from mesa_learners.jit.records import HasRecord, RecordField, RecordStore
from mesa_learners.jit.streams import stream_for
from mesa_learners.learners.live import Values
from mesa_learners.model import Columns, LearningModel, checked_count, register_model
from mesa_learners.overrides import is_stock, stock
from mesa_learners.parameters import ParameterError

_KINDS = (int, int, float, float, int, int)
_LABELS = {
    "step": "real steps",
    "rmse": "error of the action values (RMSE)",
    "reward": "reward earned",
    "episodes": "episodes finished",
    "episode_steps": "steps in finished episodes",
}
_NO_GOAL = (
    "The agent never reached a goal, so its error (RMSE) says nothing of how well it learns. "
    "Raise steps_per_user, or use mula-pooled or mula-kindred, which search for the goal."
)
_REWARD = COLUMNS.index("reward")
_NO_LIMIT = sys.maxsize // 2
# The compiled loop returns after about this many updates, so that Ctrl-C can stop a long run.
_UPDATES_PER_CALL = 10**7


@register_model("maze")
class MazeModel(LearningModel, HasRecord):
    """Katagami, Nitta and Miyazaki's experiment. The arguments are the fields of `Parameters`.

    One Mesa step is one record: `steps_per_record` real steps, or fewer where the user changes.

    Attributes:
        user: The current user's number, from 0.
        state: The state that the agent is in.
        real_steps: The real steps taken so far.
        max_steps: The Mesa steps of the whole run, or a few more where the maze changes.
    """

    Parameters = MazeParameters
    parameters: MazeParameters
    types = methods
    type_parameter, time_column, main_measure = "method", "step", "rmse"
    columns = COLUMNS
    summed_columns = ("reward", "episodes", "episode_steps")
    higher_is_better = False
    agent_columns = ("state", "action", "rehearsed")

    user = RecordField[int](WALKER, "user")
    state = RecordField[int](WALKER, "state")
    real_steps = RecordField[int](WALKER, "step")
    _last_reward = RecordField[float](WALKER, "last_reward")
    _last_reached = RecordField[int](WALKER, "last_reached")
    _record_ends = RecordField[int](WALKER, "record_ends")
    _stretch_ends = RecordField[int](WALKER, "stretch_ends")

    _learning = True
    _progress: Progress

    # Mesa 3.3's SolaraViz takes keywords under any other name for a required parameter.
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        given = self.parameters
        self._population = Population(given, self.run_seed)
        self._schedule = Schedule(given, self._population, self.run_seed)
        self.max_steps = given.most_records()
        self._agent = methods[given.method](self, given, len(ACTIONS), self.maze.n_states)
        self._agent.learner.reserve(users=given.n_users, outcomes=1024)
        self._store = RecordStore(np.zeros(1, WALKER))
        walker = self._record
        walker["stream"] = stream_for(self.run_seed, 0, "moves")
        walker["start"], walker["steps_per_record"] = self.maze.start, given.steps_per_record
        self._grid: MazeGrid | None = None
        self._has_agent, self._was_paid = True, False
        self._begin_stretch()
        self._latest = np.array([0, 0, self.rmse, 0, 0, 0])
        self.datacollector = RowCollector(self)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_grid": None}

    @classmethod
    def describe_measure(cls, column: str) -> str:
        """Return a column's label for a figure."""
        return _LABELS.get(column) or super().describe_measure(column)

    @classmethod
    def warnings_for(cls, columns: Mapping[str, Any]) -> list[str]:
        """Return what a reader of one finished run's rows should be told."""
        episodes, reward = (np.asarray(columns.get(name, ())) for name in ("episodes", "reward"))
        if episodes.size and not episodes.any():
            return [f"No episode finished. {_NO_GOAL}"]
        return (
            [f"Every episode ended in a hole. {_NO_GOAL}"]
            if reward.size and not reward.any()
            else []
        )

    @stock
    def step(self) -> None:
        """Finish the current record, and collect it."""
        if self.running:
            self._advance(_NO_LIMIT, 1)
            self.datacollector.collect(self)

    def run(self, steps: int | None = None) -> pd.DataFrame:
        """Run to the end, or for so many Mesa steps, and return a row for each record."""
        columns = self.run_steps(_NO_LIMIT if steps is None else steps)
        if self.real_steps == self.total_steps and not self._was_paid:
            for warning in self.warnings_for(columns):
                warnings.warn(warning, stacklevel=2)
        return pd.DataFrame(columns, copy=False)

    def _run_compiled(self, steps: int) -> Columns:
        return _columns(self._advance(_NO_LIMIT, steps))

    def advance(self, real_steps: int) -> Columns:
        """Advance by some real steps, or to the end, and return the records that they finish."""
        return _columns(self._advance(checked_count("real_steps", real_steps), _NO_LIMIT))

    @stock
    def latest_row(self) -> Sequence[Any]:
        """Return the last finished record."""
        return [kind(value) for kind, value in zip(_KINDS, self._latest.tolist(), strict=True)]

    @stock
    def move(self, action: int) -> tuple[float, int, bool]:
        """Move the agent. Return the reward, the state reached and whether the episode ended."""
        return walking.move(self._record, self._world, self._agent.learner._actions.index(action))

    def deregister_agent(self, agent: Any) -> None:
        """Remove an agent. Without the maze's own, the run stops until another is assigned."""
        super().deregister_agent(agent)
        if agent is self._agent:
            self._has_agent = self.running = False
            self._update_grid()

    @property
    def agent(self) -> MazeAgent:
        """The agent that walks the maze. One that is assigned takes its place."""
        return self._agent

    @agent.setter
    def agent(self, agent: MazeAgent) -> None:
        if not isinstance(agent, MazeAgent) or agent not in self.agents:
            raise ParameterError({"agent": f"should be a MazeAgent of this model; got {agent!r}"})
        if problem := misfit(agent.learner, self._agent.learner):
            raise ParameterError({"agent": f"its learner {problem}"})
        if agent is not self._agent:
            self._agent.remove()
            self._agent, self._has_agent = agent, True
            self.running = self.real_steps < self.total_steps
            agent.meet(self.user)
            self._update_grid()

    @property
    def learning(self) -> bool:
        """While it is false, the agent acts on what it knows, and learns nothing."""
        return self._learning

    @learning.setter
    def learning(self, is_learning: bool) -> None:
        self._learning = bool(is_learning)

    @property
    def population(self) -> Population:
        """The users, and the states in which their moves can fail."""
        return self._population

    @property
    def total_steps(self) -> int:
        """The real steps of the whole run."""
        return self.parameters.n_users * self.parameters.steps_per_user

    @property
    def maze(self) -> Maze:
        """The layout as it is at first. `user_maze().maze` has the walls as they are now."""
        return self.population.maze

    @property
    def elapsed(self) -> int:
        """The real steps taken so far."""
        return self.real_steps

    @property
    def position(self) -> Place:
        """The agent's row and column."""
        return self.maze.cell(self.state)

    @property
    def stochastic_cells(self) -> list[Place]:
        """The rows and columns of the cells in which a move can fail."""
        return [self.maze.cell(state) for state in self.population.stochastic_states]

    @property
    def rmse(self) -> float:
        """The error of the current user's table now (§5.3)."""
        q = self._agent._served_learner()._table()
        return walking.rmse(q, self._progress.optimal, self._world.ends)

    @property
    def grid(self) -> Any:
        """The maze as a Mesa grid of (row, column), with the agent in it and a `wall` layer."""
        if self._grid is None:
            # Built only when asked for: on a large map its cells outweigh the rest of the model.
            self._grid = MazeGrid(self.maze.walls.shape, self.random)
            self._update_grid()
        return self._grid.grid

    def user_maze(self, user: int | None = None) -> User:
        """Return a user's goals and chances as they are now. The default is the current user."""
        user = self.user if user is None else user
        if not (isinstance(user, int | np.integer) and 0 <= user < self.parameters.n_users):
            last = self.parameters.n_users - 1
            raise ParameterError({"user": f"should be from 0 to {last}; got {user!r}"})
        met = self._schedule.progress
        return met[user].user if user < len(met) else self.population.user(int(user))

    def optimal_q(self, user: int | None = None) -> Values:
        """Return a user's exact action values, `[state, action]`."""
        variant, met = self.user_maze(user), self._schedule.progress
        if variant.number < len(met):
            return met[variant.number].optimal.copy()
        return variant.optimal_q(self.parameters.discount)

    def _set_parameter(self, name: str, value: Any) -> None:
        if name not in ("learning_rate", "epsilon", "forgetting"):
            super()._set_parameter(name, value)
        setattr(self._agent.learner, name, value)
        checked = getattr(self._agent.learner, name)
        self.parameters = self.parameters.model_copy(update={name: checked})

    def _reseed(self, seed: int) -> None:
        self._record["stream"] = stream_for(seed, 0, "moves")
        self._agent.follow_new_rng()

    def _update_grid(self) -> None:
        if self._grid is not None:
            agent = self._agent if self._has_agent else None
            self._grid.show(self._progress.user.maze, agent, self.position)

    def _begin_stretch(self) -> None:
        walker, now = self._record, self.real_steps
        if now:
            left = self._progress
            left.state, left.episode_age = self.state, int(walker["episode_age"])
        self._progress, length, is_new_visit = self._schedule.next_stretch()
        user = self._progress.user
        self._world = user.world()
        walker["user"], walker["state"] = user.number, self._progress.state
        walker["episode_age"], walker["stretch_ends"] = self._progress.episode_age, now + length
        walker["record_ends"] = now + min(length, self.parameters.steps_per_record)
        if is_new_visit:
            self._agent.meet(user.number)

    def _advance(self, real_steps: int, records: int) -> list[NDArray[np.float64]]:
        given, blocks = self.parameters, []
        stop, period = min(self.real_steps + real_steps, self.total_steps), given.steps_per_record
        while records and self.running and self._has_agent and (now := self.real_steps) < stop:
            if now == self._stretch_ends:
                self._begin_stretch()
            if now >= self._record_ends:
                raise RuntimeError("The run cannot go on: model.move was called outside a step.")
            until = min(
                stop,
                self._stretch_ends,
                self._record_ends + (records - 1) * period,
                now + 1 + _UPDATES_PER_CALL // (self._agent.learner.planning_steps + 10),
            )
            rows = np.empty(((until - now) // period + 2, len(COLUMNS)))
            is_compiled = self._agent._runs_compiled() and is_stock(self, "move")
            walk = self._walk_compiled if is_compiled else self._walk_in_python
            if written := walk(until, rows):
                blocks.append(rows[:written])
                records -= written
                self._latest = rows[written - 1]
                self._was_paid = self._was_paid or bool(rows[:written, _REWARD].any())
        if self.real_steps == self.total_steps:
            self.running = False
        self._update_grid()
        return blocks

    def _walk_compiled(self, until: int, rows: NDArray[np.float64]) -> int:
        agent = self._agent
        learner, controller = agent._served_learner(), agent.controller
        similarities, is_learning = agent._stock_evaluation(), agent._is_learning()
        written = walking.walk(
            self._store.array,
            self._world,
            self._progress.optimal,
            *learner._arrays_for(0, 0),
            controller._store.array,
            similarities,
            is_learning,
            until,
            rows,
        )
        # What the agent's own methods would have left behind.
        choice, action = agent._choice, learner._action
        choice.state, choice.action, choice.is_credited = self._last_reached, action, True
        vars(agent).update(
            state=learner._state,
            action=learner._actions[action],
            reward=self._last_reward,
            filtered=self._last_reward,
            evaluation=similarities.copy(),
            rehearsed=None,
        )
        if is_learning:
            controller.similarities = similarities
            agent._note_rehearsed()
        return written

    def _walk_in_python(self, until: int, rows: NDArray[np.float64]) -> int:
        before = self.real_steps
        try:
            self.agent.step()
        finally:  # A run that is interrupted here can then go on.
            if is_due := self.real_steps == self._record_ends > before:
                walking.close_record(self._record, self.rmse, rows[0])
        if (moves := self.real_steps - before) != 1:
            name = type(self.agent).__name__
            raise RuntimeError(f"{name}.step should call model.move once; it did {moves} times.")
        return int(is_due)


def _columns(blocks: list[NDArray[np.float64]]) -> Columns:
    rows = np.concatenate([np.empty((0, len(COLUMNS))), *blocks])
    return {
        name: values.astype(kind)
        for name, kind, values in zip(COLUMNS, _KINDS, rows.T, strict=True)
    }
