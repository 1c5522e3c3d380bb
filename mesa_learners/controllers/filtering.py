"""A reward filter's row, and the compiled rules that act on it (Moriyama and Numao)."""

from mesa_learners.jit.compiling import rule
from mesa_learners.jit.rows import Records, row_type
from mesa_learners.jit.streams import SPLIT_BITS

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
    gap = reward - mean
    return mean + (alpha * (gap if gap < 0 else 0.0) + beta * (gap if gap > 0 else 0.0))


@rule
def moved(slope: float, move: int, bits: int, size: float, low: float, high: float) -> float:
    """Return a slope that is decreased, kept or increased by a random part of `size` (§4.1)."""
    slope += (move - KEEP) * bits * (size * 2.0**-SPLIT_BITS)
    slope = slope if slope > low else low
    return slope if slope < high else high


@rule
def move_slopes(
    controllers: Records, index: int, moves: tuple[int, int], bits: tuple[int, int]
) -> None:
    """Move α and β as their tuners have chosen, each by a size that its random bits set."""
    controller = controllers[index]
    size, low, high = controller.move_size, controller.low, controller.high
    alpha = moved(controller.alpha, moves[0], bits[0], size, low, high)
    beta = moved(controller.beta, moves[1], bits[1], size, low, high)
    controller.alpha_move, controller.beta_move = alpha - controller.alpha, beta - controller.beta
    controller.alpha, controller.beta = alpha, beta


@rule
def close_cycle(controllers: Records, index: int) -> tuple[bool, float]:
    """Count a cycle. Return whether it ends the period, and the period's summed evaluation."""
    controller = controllers[index]
    score = controller.score
    controller.age += 1
    if controller.age < controller.period:
        return False, score
    controller.age, controller.score = 0, 0.0
    return True, score
