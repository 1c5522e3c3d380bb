"""A reward filter's row, and the compiled rules that act on it (Moriyama and Numao)."""

import numpy as np

from mesa_learners.compiling import rule
from mesa_learners.rows import Row, row_type
from mesa_learners.streams import uniform_pair

DECREASE, KEEP, INCREASE = range(3)

FILTER = row_type(
    alpha="f8",
    beta="f8",
    alpha_move="f8",
    beta_move="f8",
    score="f8",
    age="i8",
    period="i8",
    move_size="f8",
    low="f8",
    high="f8",
)


@rule
def general_filter(reward: float, mean: float, alpha: float, beta: float) -> float:
    """Return r′ = M + α(r − M) if r < M, and M + β(r − M) otherwise (§3.2)."""
    return mean + (alpha if reward < mean else beta) * (reward - mean)


@rule
def moved(slope: float, move: int, size: float, low: float, high: float) -> float:
    """Return a slope after it is decreased, kept or increased by `size`, within bounds (§4.1)."""
    slope += (move - KEEP) * size
    slope = slope if slope > low else low
    return slope if slope < high else high


@rule
def _tuned(controller: Row, slope: float, tuner: Row) -> float:
    # The size is the half of the tuner's last draw that its choice left unused.
    size = controller.move_size * np.float64(uniform_pair(tuner.stream)[1])
    return moved(slope, int(np.int64(tuner.action)), size, controller.low, controller.high)


@rule
def move_slopes(controller: Row, alpha_tuner: Row, beta_tuner: Row) -> None:
    """Move α and β as their tuners have just chosen, each by its own random size."""
    alpha = _tuned(controller, controller.alpha, alpha_tuner)
    beta = _tuned(controller, controller.beta, beta_tuner)
    controller.alpha_move, controller.beta_move = alpha - controller.alpha, beta - controller.beta
    controller.alpha, controller.beta = alpha, beta


@rule
def close_cycle(controller: Row) -> tuple[bool, float]:
    """Count a cycle. Return whether it ends the period, and the period's summed evaluation."""
    score = controller.score
    controller.age += 1
    if controller.age < controller.period:
        return False, score
    controller.age, controller.score = 0, 0.0
    return True, score
