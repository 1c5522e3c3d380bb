"""The rules of choice and learning that every learner shares.

`values` holds one state's action values, as an array or a tuple. With a tuple the compiler
unrolls the loops, and can then make many learners' choices in one vector instruction.
"""

from typing import Any

import numpy as np

from mesa_learners.jit.compiling import rule

GREEDY = float(np.finfo(np.float64).max)
"""The sharpness (1 / temperature) at which only the best actions have any weight."""

_NO_WEIGHT = np.float32(-80.0)
_ROUNDER = np.float32(1.5 * 2**23 + 127)  # 127 is the bias of a float's exponent.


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
    """Return e^x for x ≤ 0 in single precision, and exactly 0 below −80.

    A call to the library's `exp` would keep a loop from being vectorized.
    """
    # e^x = 2^whole × 2^rest. Adding `_ROUNDER` leaves `whole` in the lowest bits of the sum.
    power = (exponent if exponent > _NO_WEIGHT else _NO_WEIGHT) * np.float32(1.4426950408889634)
    rounded = np.float32(power + _ROUNDER)
    rest = power - (rounded - _ROUNDER)
    # A least-squares fit of 2^rest on [−½, ½], grouped so that its terms are worked out at once.
    square = rest * rest
    low = np.float32(1) + rest * np.float32(0.693146856)
    middle = np.float32(0.240222379) + rest * np.float32(0.0555089306)
    high = np.float32(0.00967170722) + rest * np.float32(0.00132186773)
    whole = np.int32(rounded.view(np.int32) << 23).view(np.float32)
    weight = (low + square * (middle + square * high)) * whole
    return weight if exponent > _NO_WEIGHT else np.float32(0)


@rule
def exponent_of(value: float, best: float, sharpness: float) -> np.float32:
    """Return (Q − max Q) / T."""
    return np.float32((value - best) * sharpness)


@rule
def boltzmann_weight(value: Any, best: float, sharpness: float | None) -> np.float32:
    """Return exp((Q − max Q) / T), which is finite at any size of reward.

    Here and below, no `sharpness` means that the values have already been made weights.
    """
    if sharpness is None:
        return np.float32(value)
    return decay_weight(exponent_of(value, best, sharpness))


@rule
def total_weight(values: Any, best: float, sharpness: float | None) -> np.float32:
    """Return the sum of all actions' Boltzmann weights."""
    total = boltzmann_weight(values[0], best, sharpness)
    for action in range(1, len(values)):
        total += boltzmann_weight(values[action], best, sharpness)
    return total


@rule
def choice_weight(
    values: Any,
    action: int,
    best: float,
    total: np.float32,
    sharpness: float | None,
    epsilon: float,
) -> np.float32:
    """Return P(a) × total, where P(a) = ε / n + (1 − ε) × exp(Q(a) / T) / Σ exp(Q / T).

    With ε = 0 this is Boltzmann choice (Moriyama and Numao §4.1). With `GREEDY` sharpness it
    is ε-greedy choice with ties broken at random.
    """
    explored = np.float32(epsilon) * total * np.float32(1 / len(values))
    exploited = np.float32(1) - np.float32(epsilon)
    return explored + exploited * boltzmann_weight(values[action], best, sharpness)


@rule
def choose(values: Any, sharpness: float | None, epsilon: float, draw: np.float32) -> int:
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
