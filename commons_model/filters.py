"""Reward filters that weigh an agent's reward against its neighbors'."""

from collections.abc import Sequence
from typing import Any

from numba.extending import register_jitable


@register_jitable(_nrt=False)
def mean_reward(others: Sequence[Any], if_alone: float) -> float:
    """Return the mean raw reward of `others`. It works in compiled and in plain methods."""
    total = 0.0
    for other in others:
        total += other.reward
    return total / len(others) if len(others) else if_alone
