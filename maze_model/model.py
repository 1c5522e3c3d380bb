"""The maze model: one agent meets many users, each a variant of the same maze."""

import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from mesa.discrete_space import OrthogonalVonNeumannGrid
from numpy.typing import NDArray

from maze_model import walking
from maze_model.agents import methods
from maze_model.maze import ACTIONS, Maze, Place
from maze_model.parameters import MazeParameters
from maze_model.users import Population, User, visiting_order
from maze_model.walking import COLUMNS, WALKER
from mesa_learners.collector import RowCollector
from mesa_learners.jit.rows import Cell, Rows, RowView
from mesa_learners.jit.streams import stream_for
from mesa_learners.learners.dyna.learner import Values
from mesa_learners.model import Columns, LearningModel, checked_count, register_model
from mesa_learners.overrides import Watched, is_stock, method_of, stock
from mesa_learners.parameters import ParameterError

_KINDS = (int, int, float, float, int, int)
_LABELS = {
    "step": "real steps",
    "rmse": "error of the action values (RMSE)",
    "reward": "reward earned",
    "episodes": "episodes finished",
    "episode_steps": "steps in finished episodes",
}
NO_EPISODE = (
    "No episode finished: the agent never reached a goal, so its error (RMSE) says nothing of "
    "how well it learns. Raise steps_per_user, or use mula-pooled or mula-kindred, which search "
    "for the goal."
)
_NO_LIMIT = sys.maxsize // 2
# The compiled loop returns after about this many updates, so that Ctrl-C can stop a long run.
_UPDATES_PER_CALL = 10**7


@dataclass
class _Progress:
    """How far the agent has got with one user."""

    user: User
    optimal: Values
    state: int
    episode_age: int = 0
    steps: int = 0
    visits: int = 0


@register_model("maze")
class MazeModel(LearningModel, RowView):
    """Katagami, Nitta and Miyazaki's experiment. The arguments are the fields of `Parameters`.

    One Mesa step is one record: `steps_per_record` real steps, or fewer where the user changes.

    Attributes:
        population: The users, and the states in which their moves can fail.
        agent: The one agent.
        user: The current user's number, from 0.
        state: The state that the agent is in.
        real_steps: The real steps taken so far.
        total_steps: The real steps of the whole run.
        max_steps: The Mesa steps of the whole run, or a few more where goals drift.
    """

    Parameters = MazeParameters
    parameters: MazeParameters
    types = methods
    type_parameter, time_column, main_measure = "method", "step", "rmse"
    columns = COLUMNS
    summed_columns = ("reward", "episodes", "episode_steps")
    higher_is_better = False
    agent_columns = ("state", "action", "rehearsed")

    user = Cell[int](WALKER, "user")
    state = Cell[int](WALKER, "state")
    real_steps = Cell[int](WALKER, "step")
    _last_reward = Cell[float](WALKER, "last_reward")
    _record_ends = Cell[int](WALKER, "record_ends")
    _stretch_ends = Cell[int](WALKER, "stretch_ends")

    # Mesa 3.3's SolaraViz takes keywords under any other name for a required parameter.
    def __init__(self, **kwargs: Any) -> None:
        super().__init__(**kwargs)
        given = self.parameters
        self.population = Population(given, self.run_seed)
        self.total_steps = given.n_users * given.steps_per_user
        self.max_steps = given.most_records()
        self.agent = methods[given.method](self, given, len(ACTIONS), self.maze.n_states)
        self.agent.learner.reserve(users=given.n_users, outcomes=1024)
        at_random = given.user_order == "random"
        self._order = visiting_order(given.n_users, given.visits, at_random, self.run_seed)
        self._visits, self._visit_ends = 0, 0
        self._progress: list[_Progress] = []
        self._rows, self._index = Rows(np.zeros(1, WALKER)), 0
        walker = self._row
        walker["stream"] = stream_for(self.run_seed, 0, "moves")
        walker["start"], walker["steps_per_record"] = self.maze.start, given.steps_per_record
        self._grid: Any = None
        self._checked: Any = None
        self._begin_stretch()
        self._latest = np.array([0, 0, self.rmse, 0, 0, 0])
        self.datacollector = RowCollector(self)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_grid": None, "_checked": None}

    @classmethod
    def describe_measure(cls, column: str) -> str:
        """Return a column's label for a figure."""
        return _LABELS.get(column) or super().describe_measure(column)

    @classmethod
    def warnings_for(cls, columns: Mapping[str, Any]) -> list[str]:
        """Return what a reader of one finished run's rows should be told."""
        episodes = np.asarray(columns.get("episodes", ()))
        return [NO_EPISODE] if episodes.size and not episodes.any() else []

    @stock
    def step(self) -> None:
        """Finish the current record, and collect it."""
        if self.running:
            self._advance(_NO_LIMIT, 1)
            self.datacollector.collect(self)

    def run(self, steps: int | None = None) -> pd.DataFrame:
        """Run to the end, or for so many Mesa steps, and return a row for each record."""
        return pd.DataFrame(self.run_steps(_NO_LIMIT if steps is None else steps), copy=False)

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
        return walking.move(self._row, self._world, self.agent.learner.actions.index(action))

    @property
    def maze(self) -> Maze:
        """The layout."""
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
        optimal = self._progress[self.user].optimal
        return walking.rmse(self.agent.learner.q, optimal, self._world.ends)

    @property
    def grid(self) -> Any:
        """The maze as a Mesa grid of (row, column), with the agent in it and a `wall` layer."""
        if self._grid is None:
            # Built only when asked for: on a large map its cells outweigh the rest of the model.
            self._grid = OrthogonalVonNeumannGrid(self.maze.walls.shape, random=self.random)
            self._grid.create_property_layer("wall", False, bool).data[:] = self.maze.walls
            self._cell = self._grid[self.position]
            self._cell.add_agent(self.agent)
        return self._grid

    def user_maze(self, user: int | None = None) -> User:
        """Return a user's goals and chances as they are now. The default is the current user."""
        user = self.user if user is None else user
        if not (isinstance(user, int | np.integer) and 0 <= user < self.parameters.n_users):
            last = self.parameters.n_users - 1
            raise ParameterError({"user": f"should be from 0 to {last}; got {user!r}"})
        is_met = user < len(self._progress)
        return self._progress[user].user if is_met else self.population.user(int(user))

    def optimal_q(self, user: int | None = None) -> Values:
        """Return a user's exact action values, `[state, action]`."""
        variant = self.user_maze(user)
        if variant.number < len(self._progress):
            return self._progress[variant.number].optimal.copy()
        return variant.optimal_q(self.parameters.discount)

    def _begin_stretch(self) -> None:
        given, walker, now = self.parameters, self._row, self.real_steps
        if self._progress:
            left = self._progress[self.user]
            left.state, left.episode_age = self.state, int(walker["episode_age"])
        is_new_visit = now == self._visit_ends
        number = int(self._order[self._visits]) if is_new_visit else self.user
        if number == len(self._progress):
            user = self.population.user(number)
            optimal = user.optimal_q(given.discount)
            self._progress.append(_Progress(user, optimal, self.maze.start))
        progress = self._progress[number]
        if is_new_visit:
            self._visits += 1
            progress.visits += 1
            due = given.steps_per_user * progress.visits // given.visits
            self._visit_ends = now + due - progress.steps
            self.agent.meet(number)
        length = self._visit_ends - now
        user = progress.user
        if period := given.drift_period:
            length = min(length, period - progress.steps % period)
            if progress.steps // period > user.drifts:
                user = self.population.drifted(user)
        if progress.steps < given.change_step:
            length = min(length, given.change_step - progress.steps)
        elif progress.steps == given.change_step > 0:
            user = self.population.with_changed_walls(user)
        if user is not progress.user:
            progress.user, progress.optimal = user, user.optimal_q(given.discount)
            if user.ends[progress.state]:
                progress.state, progress.episode_age = self.maze.start, 0
        progress.steps += length
        self._world = progress.user.world
        walker["user"], walker["state"] = number, progress.state
        walker["episode_age"], walker["stretch_ends"] = progress.episode_age, now + length
        walker["record_ends"] = now + min(length, given.steps_per_record)

    def _advance(self, real_steps: int, records: int) -> list[NDArray[np.float64]]:
        given, blocks = self.parameters, []
        stop, period = min(self.real_steps + real_steps, self.total_steps), given.steps_per_record
        while records and (now := self.real_steps) < stop:
            if now == self._stretch_ends:
                self._begin_stretch()
            if now >= self._record_ends:
                raise RuntimeError("The run cannot go on: model.move was called outside a step.")
            until = min(
                stop,
                self._stretch_ends,
                self._record_ends + (records - 1) * period,
                now + _UPDATES_PER_CALL // (given.planning_steps + 10),
            )
            rows = np.empty(((until - now) // period + 2, len(COLUMNS)))
            walk = self._walk_compiled if self._is_stock() else self._walk_in_python
            if written := walk(until, rows):
                blocks.append(rows[:written])
                records -= written
                self._latest = rows[written - 1]
        if self.real_steps == self.total_steps:
            self.running = False
        if self._grid is not None:
            self._cell.remove_agent(self.agent)
            self._cell = self._grid[self.position]
            self._cell.add_agent(self.agent)
        return blocks

    def _is_stock(self) -> bool:
        agent = self.agent
        parts = (Watched.edits, agent, agent.learner, agent.controller, method_of(self, "move"))
        if parts != self._checked:
            self._checked, self._was_stock = parts, agent.is_stock() and is_stock(self, "move")
        return self._was_stock

    def _walk_compiled(self, until: int, rows: NDArray[np.float64]) -> int:
        agent, learner, controller = self.agent, self.agent.learner, self.agent.controller
        learner.make_room()
        controller.similarities = agent.evaluate(())
        written = walking.walk(
            self._rows.records,
            self._world,
            self._progress[self.user].optimal,
            learner.records,
            learner.memory,
            learner.fits,
            learner.q,
            controller.records,
            controller.similarities,
            until,
            rows,
        )
        agent.state, agent.action = learner.state, learner.action
        agent.reward = agent.filtered = self._last_reward
        agent.evaluation = controller.similarities.copy()
        return written

    def _walk_in_python(self, until: int, rows: NDArray[np.float64]) -> int:
        before = self.real_steps
        try:
            self.agent.step()
        finally:  # A run that is interrupted here can then go on.
            if is_due := self.real_steps == self._record_ends > before:
                walking.close_record(self._row, self.rmse, rows[0])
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
