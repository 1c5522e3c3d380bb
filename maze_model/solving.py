"""Exact action values by value iteration, which a learner's table is scored against."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_learners.jit.compiling import loop, part
from mesa_learners.parameters import ParameterError

_TOLERANCE = 1e-13
_TERMS_PER_CALL = 10**7


def solve(
    successors: NDArray[Any],
    chances: NDArray[Any],
    rewards: NDArray[Any],
    discount: float,
    order: NDArray[Any],
) -> NDArray[np.float64]:
    """Return Q*(s, a) = r(s, a) + discount × Σ P(s′) max Q*(s′, ·).

    Args:
        successors: `[state, action, n]`: the states that may follow.
        chances: `[state, action, n]`: the chance of going on in each. An ending has none.
        rewards: `[state, action]`: the expected reward.
        discount: The weight of the next state's value.
        order: The states, in the order in which to sweep them.
    """
    q, values = np.zeros(rewards.shape), np.zeros(len(rewards))
    tolerance = _TOLERANCE * np.abs(rewards).max() / (1 - discount)
    # The sweeps return now and then, so that Ctrl-C can stop a long solution.
    sweeps = 1 + _TERMS_PER_CALL // chances.size
    while not _converges(
        successors, chances, rewards, discount, order, q, values, sweeps, tolerance
    ):
        pass
    return q


@loop
def _converges(
    successors: Any,
    chances: Any,
    rewards: Any,
    discount: float,
    order: Any,
    q: Any,
    values: Any,
    sweeps: int,
    tolerance: float,
) -> bool:
    for _ in range(sweeps):
        if not _sweep(successors, chances, rewards, discount, order, q, values) > tolerance:
            return True
    return False


@part
def _sweep(
    successors: Any, chances: Any, rewards: Any, discount: float, order: Any, q: Any, values: Any
) -> float:
    change = 0.0
    for place in range(len(order)):
        state = np.uint64(order[place])
        best = -np.inf
        for action in range(q.shape[1]):
            future = 0.0
            if chances.shape[2] == 4:  # The ways of a grid: a known count is unrolled.
                for n in range(4):
                    future += chances[state, action, n] * values[successors[state, action, n]]
            else:
                for n in range(chances.shape[2]):
                    future += chances[state, action, n] * values[successors[state, action, n]]
            q[state, action] = rewards[state, action] + discount * future
            best = max(best, q[state, action])
        change = max(change, abs(best - values[state]))
        values[state] = best
    return change


def optimal_q(
    transitions: Mapping[int, Mapping[int, Sequence[tuple[float, int, float, bool]]]],
    discount: float,
) -> NDArray[np.float64]:
    """Return the exact action values, `[state, action]`, of a Gymnasium toy-text environment.

    Args:
        transitions: `env.unwrapped.P`, where `P[state][action]` lists (probability, next
            state, reward, terminated).
        discount: The weight of the next state's value, from 0 to below 1.
    """
    if not 0 <= discount < 1:
        raise ParameterError({"discount": f"should be at least 0 and below 1; got {discount!r}"})
    width = max(len(outcomes) for row in transitions.values() for outcomes in row.values())
    shape = (len(transitions), len(transitions[0]), width)
    successors, chances, rewards = np.zeros(shape, np.uint32), np.zeros(shape), np.zeros(shape[:2])
    for state, action in np.ndindex(rewards.shape):
        for n, (chance, successor, reward, ends) in enumerate(transitions[state][action]):
            if successor not in transitions or not 0 <= chance <= 1:
                raise ValueError(f"P[{state}][{action}] leads to {successor} with chance {chance}")
            successors[state, action, n] = successor
            chances[state, action, n] = 0 if ends else chance
            rewards[state, action] += chance * reward
    return solve(successors, chances, rewards, float(discount), np.arange(len(rewards)))
