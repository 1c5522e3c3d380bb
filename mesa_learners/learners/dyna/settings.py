"""What a Dyna learner accepts: its settings, its rewards and its size."""

import math
import numbers
from collections.abc import Callable
from typing import Any, Literal

import numpy as np
from pydantic import Field

from mesa_learners.learners.dyna.memory import TALLY
from mesa_learners.learners.dyna.similarity import Measure
from mesa_learners.parameters import ParameterError, Parameters

MAX_BYTES = 4 * 2**30
MAX_DISCOUNT = 0.9999
FirstTable = Literal["mean", "zero", "shared"]


class AdaptiveDefaults(Parameters):
    """Parameters whose defaults can follow the other values."""

    def _suggest(self, name: str, adapt: Callable[[Any], Any]) -> None:
        """Replace a value by `adapt(default)`, unless the user or a subclass has set it."""
        field = type(self).model_fields[name]
        first = next(
            base.model_fields[name]
            for base in reversed(type(self).__mro__)
            if issubclass(base, Parameters) and name in base.model_fields
        )
        # `with_defaults` marks a subclass's own default for validation.
        is_own_default = field.validate_default or field.default != first.default
        if name not in self.model_fields_set and not is_own_default:
            vars(self)[name] = adapt(field.default)


class DynaSettings(Parameters):
    """The settings of a `DynaLearner`."""

    planning_steps: int = Field(
        10, ge=0, le=100_000, description="X: the updates in each round of planning."
    )
    learning_rate: float = Field(
        0.1, ge=0, le=1, description="The share of the error that one Q update removes."
    )
    discount: float = Field(
        0.95, ge=0, le=MAX_DISCOUNT, description="The weight of the next state's value."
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
