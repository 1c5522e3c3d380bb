"""What a Dyna learner accepts: its settings, its rewards and its size."""

import math
import numbers
from typing import Any, Literal

import numpy as np
from pydantic import Field

from mesa_learners.learners.dyna.memory import TALLY
from mesa_learners.learners.dyna.similarity import Measure
from mesa_learners.parameters import ParameterError, Parameters

MAX_BYTES = 4 * 2**30
FirstTable = Literal["mean", "zero", "shared"]


class DynaSettings(Parameters):
    """The settings of a `DynaLearner`."""

    planning_steps: int = Field(
        10, ge=0, le=100_000, description="X: the updates in each round of planning."
    )
    learning_rate: float = Field(
        0.1, ge=0, le=1, description="The share of the error that one Q update removes."
    )
    discount: float = Field(
        0.95, ge=0, le=0.9999, description="The weight of the next state's value."
    )
    epsilon: float = Field(0.1, ge=0, le=1, description="The chance of a random action.")
    forgetting: float = Field(
        0.0,
        ge=0,
        le=1,
        description="The share of an action's counts that a model drops each time it is tried.",
    )
    similarity: Measure = Field(
        "total-variation", description="How two users' models are compared."
    )


class TableSettings(Parameters):
    """How a new user's table starts."""

    first_table: FirstTable


class PoolingSettings(Parameters):
    """The further settings of a `PooledLearner`."""

    prior_weight: float = Field(gt=0)
    enough_visits: float = Field(ge=0)


def checked_reward(reward: Any) -> float:
    """Return a reward as a float, or refuse one that would spoil the tables."""
    if isinstance(reward, float | numbers.Real | np.bool_) and math.isfinite(reward):
        return float(reward)
    raise ValueError(f"reward: should be a finite number; got {reward!r}")


def check_size(users: int, pairs: int, outcomes: int = 0) -> None:
    """Refuse a learner that would take more than `MAX_BYTES`."""
    # For each pair a user has a value, a total and a place in `tried`.
    if (size := users * (20 * pairs + TALLY.itemsize * outcomes)) > MAX_BYTES:
        problem = (
            f"{users:,} users with {pairs:,} pairs of a state and an action would take "
            f"{size / 2**30:,.1f} GiB; the limit is {MAX_BYTES >> 30} GiB"
        )
        raise ParameterError({"n_users": problem})
