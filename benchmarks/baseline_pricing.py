"""Two Q-learning firms, in Numba written for that one game, with each state's best price kept."""

from typing import Any

import numba
import numpy as np

RATE, DISCOUNT, DECAY, PATIENCE = 0.15, 0.95, np.exp(-4e-6), 100_000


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
        for firm in range(2):
            own, rival = (second, first) if firm else (first, second)
            leader, before = best[firm, state], q[firm, state, own]
            target = profits[own, rival] + DISCOUNT * q[firm, following, best[firm, following]]
            after = q[firm, state, own] = before + RATE * (target - before)
            if own == leader and after < before:
                best[firm, state] = np.argmax(q[firm, state])
            elif after > q[firm, state, leader]:
                best[firm, state] = own
            if best[firm, state] != leader:
                last_change = period
        state, epsilon = following, epsilon * DECAY
    return period
