"""Choice rules: how a learner turns action values into the chances of each action."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mesa_learners.learners.schedules import value_at
from mesa_learners.parameters import ParameterError, Parameters


class Policy:
    """A choice rule written in Python. Subclass it and define `probabilities`."""

    def probabilities(self, values: NDArray[np.float64]) -> Sequence[float] | NDArray[np.float64]:
        """Return the chance of each action, given one state's action values."""
        raise NotImplementedError(f"{type(self).__name__} must define probabilities(values).")


class _Limits(Parameters):
    temperature: float = Field(1.0, gt=0)
    epsilon: float = Field(0.0, ge=0, le=1)
    decay: float = Field(1.0, gt=0, le=1)
    min_temperature: float = Field(0.0, ge=0)
    min_epsilon: float = Field(0.0, ge=0, le=1)


class BuiltInPolicy:
    """A choice rule that runs compiled. Its `temperature` and `epsilon` can be schedules."""

    def __post_init__(self) -> None:
        _Limits.check(self.first_values())

    def schedules(self) -> dict[str, str]:
        """Return the settings that follow a formula."""
        given = vars(self)
        return {n: given[n] for n in ("temperature", "epsilon") if isinstance(given.get(n), str)}

    def first_values(self) -> dict[str, float]:
        """Return each setting's value in the first step."""
        return vars(self) | {n: first_value(n, text) for n, text in self.schedules().items()}


@dataclass(frozen=True)
class Boltzmann(BuiltInPolicy):
    """P(a) ∝ exp(Q(a) / temperature), except for a share `epsilon` of random choices.

    After each update, `temperature` and `epsilon` are multiplied by `decay`, down to their
    minimums.
    """

    temperature: float | str = 1.0
    epsilon: float | str = 0.0
    decay: float = 1.0
    min_temperature: float = 0.0
    min_epsilon: float = 0.0


@dataclass(frozen=True)
class EpsilonGreedy(BuiltInPolicy):
    """A random action with chance `epsilon`, and otherwise a best one, ties broken at random.

    After each update, `epsilon` is multiplied by `decay`, down to `min_epsilon`.
    """

    epsilon: float | str = 0.1
    decay: float = 1.0
    min_epsilon: float = 0.0


@dataclass(frozen=True)
class Proportional(BuiltInPolicy):
    """P(a) ∝ max(Q(a), 0), or equal if no value is positive; but `epsilon` of choices are random.

    After each update, `epsilon` is multiplied by `decay`, down to `min_epsilon`.
    """

    epsilon: float | str = 0.0
    decay: float = 1.0
    min_epsilon: float = 0.0


ChoiceRule = Boltzmann | EpsilonGreedy | Proportional | Policy


def first_value(name: str, schedule: str) -> float:
    """Return where a schedule starts, or raise a `ParameterError` that blames `name`."""
    try:
        return value_at(schedule)
    except ValueError as error:
        raise ParameterError({name: str(error)}) from None
