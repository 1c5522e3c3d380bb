"""Moriyama and Numao's general reward filter, fixed or self-tuning."""

from typing import Any, Self

import pydantic
from pydantic import Field

from mesa_learners.controllers.base import Controller
from mesa_learners.jit.compiling import rule
from mesa_learners.jit.storage import NOT_NEGATIVE, Range
from mesa_learners.jit.streams import SPLIT_BITS
from mesa_learners.jit.traits import Trait
from mesa_learners.learners.policies import ChoiceRule
from mesa_learners.learners.temporal_difference import QLearner
from mesa_learners.overrides import compiled
from mesa_learners.parameters import ParameterError, Parameters

DECREASE, KEEP, INCREASE = range(3)
TUNED = ("alpha", "beta")


@rule
def general_filter(reward: float, mean: float, alpha: float, beta: float) -> float:
    """Return r′ = M + α(r − M) if r < M, and M + β(r − M) otherwise (§3.2)."""
    gap = reward - mean
    return mean + (alpha * (gap if gap < 0 else 0.0) + beta * (gap if gap > 0 else 0.0))


@rule
def moved(slope: float, move: int, bits: Any, size: float, low: float, high: float) -> float:
    """Return a slope that is decreased, kept or increased by a random part of `size` (§4.1)."""
    slope += (move - KEEP) * bits * (size * 2.0**-SPLIT_BITS)
    slope = slope if slope > low else low
    return slope if slope < high else high


class RewardFilter(Controller):
    """The general filter, with slope `alpha` below the neighborhood mean and `beta` above it.

    Attributes:
        alpha_move: How far the last move took `alpha`.
        beta_move: How far the last move took `beta`.
        tuners: The learners that move `alpha` and `beta`; none in a fixed filter.
    """

    alpha: Any = Trait(1.0)
    beta: Any = Trait(1.0)
    alpha_move: Any = 0.0
    beta_move: Any = 0.0
    tuners: Any = ()

    def __init__(
        self, alpha: float | None = None, beta: float | None = None, **settings: float
    ) -> None:
        slopes = {"alpha": alpha, "beta": beta}
        super().__init__(**settings, **{n: each for n, each in slopes.items() if each is not None})

    @compiled
    def shape(self, reward: float, neighborhood_mean: float) -> float:
        """Return r′ = M + α(r − M) if r < M, and M + β(r − M) otherwise."""
        return general_filter(float(reward), float(neighborhood_mean), self.alpha, self.beta)


class _Tuning(Parameters):
    alpha: float
    beta: float
    low: float
    high: float
    period: int = Field(ge=1, le=10**9)

    @pydantic.model_validator(mode="after")
    def _start_within_bounds(self) -> Self:
        for name in TUNED:
            if not self.low <= (slope := getattr(self, name)) <= self.high:
                raise ParameterError(
                    {name: f"should be from {self.low:g} to {self.high:g}; got {slope:g}"}
                )
        return self


class SelfTuningFilter(RewardFilter):
    """A general filter whose slopes are moved by two Q-learners (§3.3).

    A tuner's actions are decrease, keep and increase, its state is its last move, and its
    reward is the evaluation signal summed since that move.

    Args:
        alpha: The first slope below the neighborhood mean.
        beta: The first slope above it.
        learning_rate: The tuners' learning rate.
        discount: The tuners' discount.
        policy: The tuners' choice rule.
        **settings: Any of the attributes.

    Attributes:
        low: The least that a slope can be.
        high: The most that a slope can be.
        move_size: The size of a move is uniform between 0 and this.
        period: The number of steps between moves.
    """

    low: Any = Trait(0.0)
    high: Any = Trait(2.0)
    move_size: Any = Trait(0.1, NOT_NEGATIVE)
    period: Any = Trait(1, Range(1, 10**9, "a whole number, at least 1"), "i8")
    alpha_move = Trait(0.0)
    beta_move = Trait(0.0)
    age: Any = Trait(0, NOT_NEGATIVE, "i8")
    score: Any = Trait(0.0)

    def __init__(
        self,
        alpha: float | None = None,
        beta: float | None = None,
        *,
        learning_rate: float = 0.5,
        discount: float = 0.5,
        policy: ChoiceRule | None = None,
        **settings: float,
    ) -> None:
        super().__init__(alpha, beta, **settings)
        _Tuning.check({name: getattr(self, name) for name in _Tuning.model_fields})
        self.tuners = tuple(
            QLearner(3, 3, learning_rate=learning_rate, discount=discount, policy=policy)
            for _ in TUNED
        )
        for tuner in self.tuners:
            tuner.remember(KEEP, KEEP)

    def seed(self, run_seed: int, agent: int = 0) -> None:
        """Key the tuners' random streams."""
        for tuner, purpose in zip(self.tuners, TUNED, strict=True):
            tuner.seed(run_seed, agent, purpose)

    @compiled
    def adjust(self) -> None:
        """Move α and β, if a period is starting."""
        if self.age == 0:
            self.move_slopes()

    @compiled
    def move_slopes(self) -> None:
        """Move α and β as their tuners choose."""
        alpha, beta = self.tune(self.tuners[0], self.alpha), self.tune(self.tuners[1], self.beta)
        self.alpha_move, self.beta_move = alpha - self.alpha, beta - self.beta
        self.alpha, self.beta = alpha, beta

    @compiled
    def tune(self, tuner: Any, slope: float) -> float:
        """Return a slope after the move that its tuner chooses."""
        last = tuner.action
        move = tuner.choose(last)
        tuner.remember(last, move)
        return moved(slope, move, tuner.spare_bits, self.move_size, self.low, self.high)

    @compiled
    def receive(self, evaluation: float) -> None:
        """Add an evaluation signal to the period's score."""
        self.score += evaluation

    @compiled
    def adapt(self) -> None:
        """Have the tuners learn from the score, if the period is over."""
        if self.ends_period():
            self.learn_from_period()

    @compiled
    def ends_period(self) -> bool:
        """Count a step, and say whether it is the period's last."""
        self.age += 1
        return self.age >= self.period  # type: ignore[no-any-return]

    @compiled
    def learn_from_period(self) -> None:
        """Have the tuners learn from the score, and start a new period."""
        self.tuners[0].update(self.score, self.tuners[0].action)
        self.tuners[1].update(self.score, self.tuners[1].action)
        self.age, self.score = 0, 0.0
