"""Choice rules: how a learner turns action values into the chances of each action."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mesa_learners.parameters import Parameters


class Policy:
    """A choice rule written in Python. Subclass it and define `probabilities`."""

    def probabilities(self, values: NDArray[np.float64]) -> Sequence[float] | NDArray[np.float64]:
        """Return the chance of each action, given one state's action values."""
        raise NotImplementedError(f"{type(self).__name__} must define probabilities(values).")


class _Exploration(Parameters):
    temperature: float = Field(1.0, gt=0)
    epsilon: float = Field(0.0, ge=0, le=1)
    decay: float = Field(1.0, gt=0, le=1)
    min_temperature: float = Field(0.0, ge=0)
    min_epsilon: float = Field(0.0, ge=0, le=1)


@dataclass(frozen=True)
class Boltzmann:
    """P(a) ∝ exp(Q(a) / temperature), except for a share `epsilon` of random choices.

    After each update, `temperature` and `epsilon` are multiplied by `decay`, down to their
    minimums.
    """

    temperature: float = 1.0
    epsilon: float = 0.0
    decay: float = 1.0
    min_temperature: float = 0.0
    min_epsilon: float = 0.0

    def __post_init__(self) -> None:
        _Exploration.check(vars(self))


@dataclass(frozen=True)
class EpsilonGreedy:
    """A random action with chance `epsilon`, and otherwise a best one, ties broken at random.

    After each update, `epsilon` is multiplied by `decay`, down to `min_epsilon`.
    """

    epsilon: float = 0.1
    decay: float = 1.0
    min_epsilon: float = 0.0

    def __post_init__(self) -> None:
        _Exploration.check(vars(self))


ChoiceRule = Boltzmann | EpsilonGreedy | Policy
