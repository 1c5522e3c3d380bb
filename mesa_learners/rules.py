"""The rules of choice and learning that every learner shares.

`values` holds one state's action values, as an array or a tuple. With a tuple the compiler
unrolls the loops, and can then make many learners' choices in one vector instruction.
"""

from typing import Any

import numpy as np

from mesa_learners.compiling import rule

GREEDY = float(np.finfo(np.float64).max)
"""The sharpness (1 / temperature) at which only the best actions have any weight."""

_NO_WEIGHT = np.float32(-87.0)


@rule
def largest(values: Any) -> float:
    """Return max_a Q(s, a)."""
    best = values[0]
    for action in range(1, len(values)):
        best = values[action] if values[action] > best else best
    return best  # type: ignore[no-any-return]


@rule
def q_update(value: float, reward: float, future: float, rate: float, discount: float) -> float:
    """Return Q + rate × (r + discount × future − Q).

    Watkins's rule where `future` is max_a Q(s′, a): Moriyama and Numao §4.1, and equation 1
    of Katagami, Nitta and Miyazaki.
    """
    return value + rate * (reward + discount * future - value)


@rule
def decay_weight(exponent: np.float32) -> np.float32:
    """Return e^x for x ≤ 0 in single precision, and exactly 0 below −87.

    A call to the library's `exp` would keep a loop from being vectorized.
    """
    x = exponent if exponent > _NO_WEIGHT else _NO_WEIGHT
    halvings = np.int32(np.float32(0.5) - x * np.float32(1.4426950408889634))
    rest = x + np.float32(halvings) * np.float32(0.6931471805599453)
    series = np.float32(1 / 120) + rest * np.float32(1 / 720)
    series = np.float32(1 / 24) + rest * series
    series = np.float32(1 / 6) + rest * series
    series = np.float32(1 / 2) + rest * series
    series = np.float32(1) + rest * (np.float32(1) + rest * series)
    power_of_two = np.int32((127 - halvings) << 23).view(np.float32)
    return series * power_of_two if x > _NO_WEIGHT else np.float32(0)


@rule
def boltzmann_weight(value: float, best: float, sharpness: float) -> np.float32:
    """Return exp((Q − max Q) / T), which is finite at any size of reward."""
    return decay_weight(np.float32((value - best) * sharpness))


@rule
def total_weight(values: Any, best: float, sharpness: float) -> np.float32:
    """Return the sum of all actions' Boltzmann weights."""
    total = boltzmann_weight(values[0], best, sharpness)
    for action in range(1, len(values)):
        total += boltzmann_weight(values[action], best, sharpness)
    return total


@rule
def choice_weight(
    values: Any, action: int, best: float, total: np.float32, sharpness: float, epsilon: float
) -> np.float32:
    """Return P(a) × total, where P(a) = ε / n + (1 − ε) × exp(Q(a) / T) / Σ exp(Q / T).

    With ε = 0 this is Boltzmann choice (Moriyama and Numao §4.1). With `GREEDY` sharpness it
    is ε-greedy choice with ties broken at random.
    """
    explored = np.float32(epsilon) * total * np.float32(1 / len(values))
    exploited = np.float32(1) - np.float32(epsilon)
    return explored + exploited * boltzmann_weight(values[action], best, sharpness)


@rule
def choose(values: Any, sharpness: float, epsilon: float, draw: np.float32) -> int:
    """Return the action that a uniform `draw` picks under `choice_weight`."""
    best = largest(values)
    total = total_weight(values, best, sharpness)
    passed, choice = np.float32(0), 0
    for action in range(len(values) - 1):
        passed += choice_weight(values, action, best, total, sharpness, epsilon)
        choice += passed <= draw * total  # type: ignore[assignment]
    return choice


@rule
def expected_value(values: Any, sharpness: float, epsilon: float) -> float:
    """Return Σ_a P(a) × Q(a) under `choice_weight`."""
    best = largest(values)
    total = total_weight(values, best, sharpness)
    shortfall = 0.0
    for action in range(len(values)):
        weight = choice_weight(values, action, best, total, sharpness, epsilon)
        shortfall += np.float64(weight) * (best - values[action])
    return best - shortfall / np.float64(total)


@rule
def fill_probabilities(values: Any, sharpness: float, epsilon: float, chances: Any) -> None:
    """Write each action's P(a) under `choice_weight` into `chances`."""
    best = largest(values)
    total = total_weight(values, best, sharpness)
    for action in range(len(values)):
        chances[action] = choice_weight(values, action, best, total, sharpness, epsilon) / total
