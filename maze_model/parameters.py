"""The maze model's parameters."""

import math
import os
from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from maze_model.agents import MethodSettings, methods
from maze_model.maze import ACTIONS, Maze, find_maze, on_shared_states
from mesa_learners.learners.dyna.settings import MAX_DISCOUNT, AdaptiveDefaults, check_size
from mesa_learners.model import ModelParameters
from mesa_learners.parameters import ParameterError, Parameters

MAX_VISITS = 10**7
# The defaults are set for Sutton's maze, and follow another maze in proportion to these.
SUTTON_FREE_CELLS, SUTTON_PATH = 46, 14
_MOST_STEPS_FOR_A_RANDOM_WALK = 400_000


class PopulationParameters(AdaptiveDefaults):
    """The maze, and how its users differ."""

    maze: str = Field(
        "sutton",
        description='"sutton", the path of a maze file, or a drawing of several lines.',
        json_schema_extra={"path": True},
    )
    start: str = Field("", description='The start as "row,column", from 0, in place of the drawn.')
    goal: str = Field("", description='The goal as "row,column", from 0, in place of the drawn.')
    stochastic_cells: int = Field(
        25,
        ge=0,
        description="The number of cells in which a move can fail. Unset, fewer in a small maze.",
    )
    user_kinds: int = Field(
        1, ge=1, le=100_000, description="The kinds of user, each with its own mean chances."
    )
    user_goals: Literal["shared", "by-kind", "by-user"] = Field(
        "shared",
        description="Whether all users share the maze's goal, or each kind or user has one.",
    )
    reward_spread: float = Field(
        0.0, ge=0, le=1, description="A user's goal pays 100 × (1 ± up to this much)."
    )

    @pydantic.field_validator(
        "maze", "changed_maze", "start", "goal", mode="before", check_fields=False
    )
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        if isinstance(value, tuple | list):
            return ",".join(map(str, value))
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return str(value) if isinstance(value, Maze) else "" if value is None else value

    @pydantic.model_validator(mode="after")
    def _fits_the_maze(self) -> Self:
        free = self.layouts()[0].n_free
        cells = self.stochastic_cells
        self._suggest("stochastic_cells", min(cells, cells * free // SUTTON_FREE_CELLS))
        if self.stochastic_cells > free:
            problem = f"should be at most {free}, the number of this maze's free cells"
            raise ParameterError({"stochastic_cells": f"{problem}; got {self.stochastic_cells}"})
        return self

    def layouts(self) -> tuple[Maze, Maze]:
        """Return the maze that these parameters stand for, before and after its walls change."""
        maze = find_maze(self.maze, self.start, self.goal)
        return maze, maze


class _Meetings(Parameters):
    n_users: int = Field(10, ge=1, le=100_000, description="The number of users.")
    steps_per_user: int = Field(
        2000,
        ge=1,
        le=10**9,
        description="The real steps with each user, over all visits. Unset, more in a large maze.",
    )
    visits: int = Field(1, ge=1, description="The visits over which a user's steps are spread.")
    user_order: Literal["in-turn", "random"] = Field(
        "in-turn", description="The order in which users visit."
    )
    drift_period: int = Field(
        0, ge=0, description="A user's goal moves one cell after each so many steps; 0 is never."
    )
    changed_maze: str = Field(
        "",
        description="The maze with other walls, given as `maze` is. It needs `change_step`.",
        json_schema_extra={"path": True},
    )
    change_step: int = Field(
        0, ge=0, description="A user's walls become those of `changed_maze` after so many steps."
    )
    steps_per_record: int = Field(
        20,
        ge=1,
        le=10**9,
        description="The real steps in a Mesa step, and so in a row. Unset, more in a large maze.",
    )


class MazeParameters(ModelParameters, _Meetings, PopulationParameters, MethodSettings):
    """The parameters of `MazeModel`."""

    @pydantic.model_validator(mode="after")
    def _follow_the_maze(self) -> Self:
        layouts = self.layouts()
        size = max(layouts[0].n_free / SUTTON_FREE_CELLS, 1)
        path = max(SUTTON_PATH, *(maze.shortest_path for maze in layouts))
        # The paper's methods find the goal by a random walk, which takes 2 d² steps in a corridor.
        walk = min(2 * path**2, _MOST_STEPS_FOR_A_RANDOM_WALK)
        suited = 100 * math.ceil(max(20 * size, walk / 100))
        self._suggest("steps_per_user", suited)
        per_record = min(suited, self.steps_per_user) // 100
        self._suggest("steps_per_record", max(self.steps_per_record, per_record))
        # The start is then worth the same share of the reward as in Sutton's maze.
        if path > SUTTON_PATH and "discount" not in methods[self.method].own_learner_settings():
            discount = round(self.discount ** (SUTTON_PATH / path), 6)
            self._suggest("discount", min(discount, MAX_DISCOUNT))
        return self

    @pydantic.model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.change_step and not self.changed_maze:
            raise ParameterError({"changed_maze": "give the walls that hold from change_step on"})
        if self.changed_maze and not 0 < self.change_step < self.steps_per_user:
            problem = f"should be from 1 to {self.steps_per_user - 1:,}, for the walls to change"
            raise ParameterError({"change_step": f"{problem}; got {self.change_step}"})
        if self.visits > (most := min(self.steps_per_user, MAX_VISITS // self.n_users)):
            reason = f"each needs a step, and all users' visits are limited to {MAX_VISITS:,}"
            raise ParameterError(
                {"visits": f"should be at most {most:,} ({reason}); got {self.visits}"}
            )
        check_size(self.n_users, self.layouts()[0].n_states * len(ACTIONS))
        return self

    def layouts(self) -> tuple[Maze, Maze]:
        """Return the maze that these parameters stand for, before and after its walls change."""
        maze, _ = super().layouts()
        if not self.changed_maze:
            return maze, maze
        try:
            changed = find_maze(self.changed_maze, self.start, self.goal)
        except ParameterError as error:
            raise ParameterError({"changed_maze": "; ".join(error.problems.values())}) from None
        first, second = (
            (
                each.walls.shape,
                [each.cell(s) for s in (each.start, *each.goals)],
                each.cells[list(each.holes)].tolist(),
            )
            for each in (maze, changed)
        )
        if first != second:
            problem = (
                "should differ from maze in its walls alone, not in size, start, goals or holes"
            )
            raise ParameterError({"changed_maze": problem})
        return on_shared_states(maze, changed)

    def most_records(self) -> int:
        """Return the number of rows in a whole run; an upper bound where the maze changes."""
        length, longer = divmod(self.steps_per_user, self.visits)
        records = (self.visits - longer) * math.ceil(length / self.steps_per_record)
        records += longer * math.ceil((length + 1) / self.steps_per_record)
        records += bool(self.change_step)
        if self.drift_period:
            records += (self.steps_per_user - 1) // self.drift_period
        return self.n_users * min(records, self.steps_per_user)
