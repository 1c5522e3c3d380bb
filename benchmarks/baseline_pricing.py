"""Two Q-learning firms, in Numba written for that one game, with each state's best price kept."""

from typing import Any

import numba
import numpy as np

RATE, DISCOUNT, DECAY, PATIENCE = 0.15, 0.95, np.exp(-4e-6), 100_000


@numba.njit(inline="always")
def _learn(q: Any, best: Any, state: int, price: int, target: float) -> bool:
    """Update one value, and say whether the state's best price has changed."""
    leader, before = best[state], q[state, price]
    after = q[state, price] = before + RATE * (target - before)
    if price != leader:
        if after > q[state, leader]:
            best[state] = price
    elif after < before:
        best[state] = np.argmax(q[state])
    return best[state] != leader


@numba.njit
def periods_until_stable(profits: Any, seed: int) -> int:
    """Play one run, given `profits[own price, rival's price]`, and return its length."""
    np.random.seed(seed)
    n_prices = len(profits)
    q = np.zeros((2, n_prices**2, n_prices)) + profits.sum(axis=1) / n_prices / (1 - DISCOUNT)
    best = np.full((2, n_prices**2), np.argmax(q[0, 0]))
    state, epsilon, period, last_change = 0, 1.0, 0, 0
    while period - last_change < PATIENCE:
        first = np.random.randint(n_prices) if np.random.random() < epsilon else best[0, state]
        second = np.random.randint(n_prices) if np.random.random() < epsilon else best[1, state]
        following, period = first * n_prices + second, period + 1
        for firm, own, rival in ((0, first, second), (1, second, first)):
            target = profits[own, rival] + DISCOUNT * q[firm, following, best[firm, following]]
            if _learn(q[firm], best[firm], state, own, target):
                last_change = period
        state, epsilon = following, epsilon * DECAY
    return period
