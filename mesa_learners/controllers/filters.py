"""Controllers: they shape what a learner learns from, and are evaluated by it in turn."""

from typing import Self

import numpy as np
import pydantic
from pydantic import Field

from mesa_learners.controllers import filtering
from mesa_learners.controllers.base import Controller
from mesa_learners.controllers.filtering import FILTER, KEEP
from mesa_learners.jit.rows import Cell, Rows, RowView, finite
from mesa_learners.jit.streams import split_bits
from mesa_learners.learners.policies import ChoiceRule
from mesa_learners.learners.tabular import QLearner
from mesa_learners.overrides import stock
from mesa_learners.parameters import ParameterError, Parameters


class RewardFilter(Controller, RowView):
    """The general filter, with slope `alpha` below the neighborhood mean and `beta` above it.

    Attributes:
        alpha_move: How far the last move took `alpha`.
        beta_move: How far the last move took `beta`.
        tuners: The learners that move `alpha` and `beta`; none in a fixed filter.
    """

    alpha = Cell[float](FILTER, "alpha", finite)
    beta = Cell[float](FILTER, "beta", finite)
    alpha_move = Cell[float](FILTER, "alpha_move")
    beta_move = Cell[float](FILTER, "beta_move")
    tuners: tuple[QLearner, ...] = ()

    def __init__(self, alpha: float = 1.0, beta: float = 1.0) -> None:
        self._rows, self._index = Rows(np.zeros(1, FILTER)), 0
        self.alpha, self.beta = alpha, beta

    def over(self, rows: Rows, index: int, tuners: tuple[QLearner, ...]) -> Self:
        """Return a filter like this one whose state lives in a model's arrays."""
        view = object.__new__(type(self))
        vars(view).update(vars(self), _rows=rows, _index=index, tuners=tuners)
        return view

    @stock
    def shape(self, reward: float, neighborhood_mean: float) -> float:
        """Return r′ = M + α(r − M) if r < M, and M + β(r − M) otherwise."""
        return filtering.general_filter(
            float(reward), float(neighborhood_mean), self.alpha, self.beta
        )


class _Tuning(Parameters):
    alpha: float
    beta: float
    low: float
    high: float
    move_size: float = Field(ge=0)
    period: int = Field(ge=1, le=10**9)

    @pydantic.model_validator(mode="after")
    def _start_within_bounds(self) -> Self:
        for name in ("alpha", "beta"):
            if not self.low <= (slope := getattr(self, name)) <= self.high:
                raise ParameterError(
                    {name: f"should be from {self.low:g} to {self.high:g}; got {slope:g}"}
                )
        return self


class SelfTuningFilter(RewardFilter):
    """A general filter whose slopes are moved by two Q-learners (Moriyama and Numao §3.3).

    A tuner's actions are decrease, keep and increase, its state is its last move, and its
    reward is the evaluation signal summed since that move.

    Args:
        alpha: The first slope below the neighborhood mean.
        beta: The first slope above it.
        low: The least that a slope can be.
        high: The most that a slope can be.
        move_size: The size of a move is uniform between 0 and this.
        period: The number of steps between moves.
        learning_rate: The tuners' learning rate.
        discount: The tuners' discount.
        policy: The tuners' choice rule.
    """

    age = Cell[int](FILTER, "age")
    score = Cell[float](FILTER, "score", finite)

    def __init__(
        self,
        alpha: float = 1.0,
        beta: float = 1.0,
        *,
        low: float = 0.0,
        high: float = 2.0,
        move_size: float = 0.1,
        period: int = 1,
        learning_rate: float = 0.5,
        discount: float = 0.5,
        policy: ChoiceRule | None = None,
    ) -> None:
        given = {"alpha": alpha, "beta": beta, "low": low, "high": high}
        settings = _Tuning.check(given | {"move_size": move_size, "period": period})
        super().__init__()
        for name, value in settings:
            self._row[name] = value
        self.tuners = tuple(
            QLearner(3, 3, learning_rate=learning_rate, discount=discount, policy=policy)
            for _ in ("alpha", "beta")
        )
        for tuner in self.tuners:
            tuner.remember(KEEP, KEEP)

    def seed(self, run_seed: int, agent: int = 0) -> None:
        """Key the tuners' random streams."""
        for tuner, purpose in zip(self.tuners, ("alpha", "beta"), strict=True):
            tuner.seed(run_seed, agent, purpose)

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this filter's and its tuners' methods."""
        return super().is_stock() and all(tuner.is_stock() for tuner in self.tuners)

    @stock
    def adjust(self) -> None:
        """Move α and β, if a period is starting."""
        if self.age == 0:
            for tuner in self.tuners:
                tuner.remember(tuner.action, tuner.choose(tuner.action))
            moves = tuple(tuner.action for tuner in self.tuners)
            # The sizes come from the halves of the tuners' draws that their choices left unused.
            bits = tuple(split_bits(tuner._row["stream"])[1] for tuner in self.tuners)
            filtering.move_slopes(self._rows.records, self._index, moves, bits)  # type: ignore[arg-type]

    @stock
    def receive(self, evaluation: float) -> None:
        """Add an evaluation signal to the period's score."""
        self.score += evaluation

    @stock
    def adapt(self) -> None:
        """Have the tuners learn from the score, if the period is over."""
        is_over, score = filtering.close_cycle(self._rows.records, self._index)
        if is_over:
            for tuner in self.tuners:
                tuner.update(score, tuner.action)
