"""The maze model's parameters."""

import math
import os
from typing import Any, Literal, Self

import pydantic
from pydantic import Field

from maze_model.agents import MethodSettings
from maze_model.maze import ACTIONS, Maze, find_maze
from mesa_learners.learners.dyna.settings import check_size
from mesa_learners.model import ModelParameters
from mesa_learners.parameters import ParameterError, Parameters

MAX_VISITS = 10**7


class PopulationParameters(Parameters):
    """The maze, and how its users differ."""

    maze: str = Field(
        "sutton",
        description='"sutton", the path of a maze file, or a drawing of several lines.',
        json_schema_extra={"path": True},
    )
    start: str = Field("", description='The start as "row,column", from 0, in place of the drawn.')
    goal: str = Field("", description='The goal as "row,column", from 0, in place of the drawn.')
    stochastic_cells: int = Field(
        25, ge=0, description="The number of cells in which a move can fail."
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

    @pydantic.field_validator("maze", "start", "goal", mode="before")
    @classmethod
    def _as_text(cls, value: Any) -> Any:
        if isinstance(value, tuple | list):
            return ",".join(map(str, value))
        if isinstance(value, os.PathLike):
            return os.fspath(value)
        return str(value) if isinstance(value, Maze) else "" if value is None else value

    @pydantic.model_validator(mode="after")
    def _fits_the_maze(self) -> Self:
        maze = self.layout()
        free = maze.n_states - len(maze.goals) - len(maze.holes)
        if self.stochastic_cells > free:
            problem = f"should be at most {free}, the number of this maze's free cells"
            raise ParameterError({"stochastic_cells": f"{problem}; got {self.stochastic_cells}"})
        return self

    def layout(self) -> Maze:
        """Return the maze that `maze`, `start` and `goal` stand for."""
        return find_maze(self.maze, self.start, self.goal)


class _Meetings(Parameters):
    n_users: int = Field(10, ge=1, le=100_000, description="The number of users.")
    steps_per_user: int = Field(
        2000, ge=1, le=10**9, description="The real steps with each user, over all visits."
    )
    visits: int = Field(1, ge=1, description="The visits over which a user's steps are spread.")
    user_order: Literal["in-turn", "random"] = Field(
        "in-turn", description="The order in which users visit."
    )
    drift_period: int = Field(
        0, ge=0, description="A user's goal moves one cell after each so many steps; 0 is never."
    )
    steps_per_record: int = Field(
        20, ge=1, le=10**9, description="The real steps in one Mesa step, and so in one row."
    )


class MazeParameters(ModelParameters, _Meetings, PopulationParameters, MethodSettings):
    """The parameters of `MazeModel`."""

    @pydantic.model_validator(mode="after")
    def _within_limits(self) -> Self:
        if self.visits > (most := min(self.steps_per_user, MAX_VISITS // self.n_users)):
            reason = f"each needs a step, and all users' visits are limited to {MAX_VISITS:,}"
            raise ParameterError(
                {"visits": f"should be at most {most:,} ({reason}); got {self.visits}"}
            )
        check_size(self.n_users, self.layout().n_states * len(ACTIONS))
        return self

    def most_records(self) -> int:
        """Return the number of rows in a whole run; an upper bound where goals drift."""
        length, longer = divmod(self.steps_per_user, self.visits)
        records = (self.visits - longer) * math.ceil(length / self.steps_per_record)
        records += longer * math.ceil((length + 1) / self.steps_per_record)
        if self.drift_period:
            records += (self.steps_per_user - 1) // self.drift_period
        return self.n_users * min(records, self.steps_per_user)
