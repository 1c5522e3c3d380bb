"""The rules of choice and learning that every learner shares.

`values` holds one state's action values, as any sequence. If the compiler knows its length, it
unrolls the loops, and can then make many learners' choices in one vector instruction.
"""

import math
from typing import Any

import numpy as np

from mesa_learners.jit.compiling import rule
from mesa_learners.jit.lowering import select

GREEDY = float(np.finfo(np.float64).max)
"""The inverse temperature at which only the best actions have any weight."""

FORBIDDEN = -math.inf
"""The value of an action that is never chosen, not even to explore."""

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
    return select(value > FORBIDDEN, value + rate * (reward + discount * future - value), value)


@rule
def exponential(exponent: np.float32) -> np.float32:
    """Return e^x for x ≤ 0 in single precision, and exactly 0 below −80.

    A call to the library's `exp` would keep a loop from being vectorized.
    """
    # e^x = 2^whole × 2^rest. Adding `_ROUNDER` leaves `whole` in the lowest bits of the sum.
    power = select(exponent > _NO_WEIGHT, exponent, _NO_WEIGHT) * np.float32(1.4426950408889634)
    rounded = np.float32(power + _ROUNDER)
    rest = power - (rounded - _ROUNDER)
    # A least-squares fit of 2^rest on [−½, ½], grouped so that its terms are worked out at once.
    square = rest * rest
    low = np.float32(1) + rest * np.float32(0.693146856)
    middle = np.float32(0.240222379) + rest * np.float32(0.0555089306)
    high = np.float32(0.00967170722) + rest * np.float32(0.00132186773)
    whole = np.int32(rounded.view(np.int32) << 23).view(np.float32)
    weight = (low + square * (middle + square * high)) * whole
    return select(exponent > _NO_WEIGHT, weight, np.float32(0))


@rule
def weight_of(value: float, best: float, inverse_temperature: float | None) -> np.float32:
    """Return exp((Q − max Q) / T), which is finite at any size of reward.

    With no temperature, return Q / max Q: choice in proportion to the positive values, or at
    random if there are none.
    """
    if inverse_temperature is None:
        return np.float32(max(value, 0.0) / best if best > 0 else value > FORBIDDEN)
    return exponential(np.float32((value - best) * inverse_temperature))


@rule
def totals_of(values: Any, inverse_temperature: float | None) -> tuple[float, Any, Any]:
    """Return the best value, the sum of the weights, and the number of allowed actions."""
    best, total, n_allowed = largest(values), np.float32(0), np.float32(0)
    for action in range(len(values)):
        total += weight_of(values[action], best, inverse_temperature)
        n_allowed += np.float32(1) if values[action] > FORBIDDEN else np.float32(0)
    return best, total, n_allowed


@rule
def share_of(
    value: float, totals: Any, inverse_temperature: float | None, epsilon: float | None
) -> np.float32:
    """Return P(a) × the sum of the weights, where P(a) = ε / n + (1 − ε) × weight / that sum.

    With ε = 0 this is Boltzmann choice (Moriyama and Numao §4.1). At the `GREEDY` inverse
    temperature it is ε-greedy choice with ties broken at random.
    """
    best, total, n_allowed = totals
    if epsilon is None:  # The same as 0, for less work.
        return weight_of(value, best, inverse_temperature)
    explored = np.float32(epsilon) * total * (np.float32(1) / n_allowed)
    exploited = np.float32(1) - np.float32(epsilon)
    share = explored + exploited * weight_of(value, best, inverse_temperature)
    return select(value > FORBIDDEN, share, np.float32(0))


@rule
def choose(
    values: Any, inverse_temperature: float | None, epsilon: float | None, draw: np.float32
) -> int:
    """Return the action that a uniform `draw` picks under `share_of`."""
    totals = totals_of(values, inverse_temperature)
    passed, choice = np.float32(0), 0
    for action in range(1, len(values)):
        passed += share_of(values[action - 1], totals, inverse_temperature, epsilon)
        # With ε, rounding can leave a last action that is forbidden a sliver of the draws.
        is_allowed = True if epsilon is None else values[action] > FORBIDDEN
        choice = select((passed <= draw * totals[1]) & is_allowed, action, choice)
    return choice


@rule
def choose_greedily(values: Any, explores: bool, bits: np.uint64) -> int:
    """Return a best action or, if the learner `explores`, any allowed one. 32 bits pick which."""
    least = -GREEDY if explores else largest(values)
    count = 0
    for action in range(len(values)):
        count += values[action] >= least
    left, choice = one_of(count, bits), 0
    for action in range(len(values)):
        choice = select((values[action] >= least) & (left >= 0), action, choice)
        left -= values[action] >= least
    return choice


@rule
def one_of(count: int, bits: np.uint64) -> int:
    """Return the number below `count` that 32 random bits pick."""
    return np.int64(bits * np.uint64(count) >> np.uint64(32))  # type: ignore[return-value]


@rule
def first_best(values: Any) -> int:
    """Return the first action that has the largest value."""
    best, choice = values[0], 0
    for action in range(1, len(values)):
        choice = select(values[action] > best, action, choice)
        best = select(values[action] > best, values[action], best)
    return choice


@rule
def best_future(values: Any) -> float:
    """Return max_a Q(s, a), or 0 in a state that allows no action."""
    best = largest(values)
    return best if best > FORBIDDEN else 0.0


@rule
def expected_future(values: Any, inverse_temperature: float | None, epsilon: float) -> float:
    """Return Σ_a P(a) × Q(s, a) under `share_of`, or 0 in a state that allows no action."""
    totals = totals_of(values, inverse_temperature)
    best, total, n_allowed = totals
    shortfall = 0.0
    for action in range(len(values)):
        share = share_of(values[action], totals, inverse_temperature, epsilon)
        shortfall += np.float64(share) * (best - values[action]) if share > 0 else 0.0
    return best - shortfall / np.float64(total) if n_allowed else 0.0


@rule
def fill_probabilities(
    values: Any, inverse_temperature: float | None, epsilon: float, chances: Any
) -> None:
    """Write each action's P(a) under `share_of` into `chances`."""
    totals = totals_of(values, inverse_temperature)
    for action in range(len(values)):
        chances[action] = share_of(values[action], totals, inverse_temperature, epsilon) / totals[1]
