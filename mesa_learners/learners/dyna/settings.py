"""What a Dyna learner accepts: its settings and its size."""

from typing import Any, Literal

from pydantic import Field

from mesa_learners.jit.records import HasRecord, RecordField
from mesa_learners.learners.base import MAX_TABLE_BYTES
from mesa_learners.learners.dyna.memory import TALLY
from mesa_learners.learners.dyna.replay import DYNA
from mesa_learners.learners.dyna.similarity import Measure
from mesa_learners.parameters import ParameterError, Parameters

MAX_DISCOUNT = 0.9999
FirstTable = Literal["mean", "zero", "shared"]


class AdaptiveDefaults(Parameters):
    """Parameters whose defaults can follow the other values."""

    def _suggest(self, name: str, value: Any) -> None:
        """Replace a default by `value`, unless the user or a subclass has set it."""
        field = type(self).model_fields[name]
        first = next(
            base.model_fields[name]
            for base in reversed(type(self).__mro__)
            if issubclass(base, Parameters) and name in base.model_fields
        )
        # `with_defaults` marks a subclass's own default for validation.
        is_own_default = field.validate_default or field.default != first.default
        if name not in self.model_fields_set and not is_own_default:
            vars(self)[name] = value


class DynaSettings(Parameters):
    """The settings of a `DynaLearner`."""

    planning_steps: int = Field(
        10, ge=0, le=100_000, description="X: the updates in each round of planning."
    )
    learning_rate: float = Field(
        0.1, ge=0, le=1, description="The share of the error that one Q update removes."
    )
    discount: float = Field(
        0.95,
        ge=0,
        le=MAX_DISCOUNT,
        description="The weight of the next state's value. Unset, higher in a long maze.",
    )
    epsilon: float = Field(
        0.1, ge=0, le=1, description="The chance of a random action. Unset, 0 in mula-kindred."
    )
    forgetting: float = Field(
        0.0,
        ge=0,
        le=1,
        description="The share of an action's counts that a model drops each time it is tried. "
        "Unset, 1 in dyna-plus.",
    )
    similarity: Measure = Field(
        "total-variation", description="How two users' models are compared."
    )


class TableSettings(Parameters):
    """How a new user's table starts."""

    first_table: FirstTable


class LearnerSettings(DynaSettings):
    """The settings as a learner takes them: a method may plan for several rounds at once."""

    planning_steps: int = Field(10, ge=0, le=10**7)


class PoolingSettings(Parameters):
    """The further settings of a `PooledLearner`."""

    prior_weight: float = Field(gt=0)
    enough_visits: float = Field(ge=0)


class BonusSettings(Parameters):
    """The further setting of a `DynaPlusLearner`."""

    recency_bonus: float = Field(ge=0)


class Setting:
    """A learner's setting that can be changed at any time, within its definition's range."""

    def __init__(self, definitions: type[Parameters]) -> None:
        self._definitions = definitions

    def __set_name__(self, _: type, name: str) -> None:
        self._name, self._field = name, RecordField[Any](DYNA, name)

    def __get__(self, learner: HasRecord | None, kind: type) -> Any:
        return self if learner is None else self._field.__get__(learner, kind)

    def __set__(self, learner: HasRecord, value: Any) -> None:
        self._field.write(
            learner, getattr(self._definitions.check({self._name: value}), self._name)
        )


def check_size(users: int, pairs: int, outcomes: int = 0) -> None:
    """Refuse a learner that would take more than `MAX_TABLE_BYTES`."""
    # For each pair a user has a value, a total and a place in `tried`.
    if (size := users * (20 * pairs + TALLY.itemsize * outcomes)) > MAX_TABLE_BYTES:
        problem = (
            f"{users:,} users with {pairs:,} pairs of a state and an action would take "
            f"{size / 2**30:,.1f} GiB; the limit is {MAX_TABLE_BYTES >> 30} GiB"
        )
        raise ParameterError({"n_users": problem})
