"""Fixation chances and long-run shares, as logarithms: strong selection takes them below 1e-308."""

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def log_fixation(advantages: Floats, selection: float) -> Floats:
    """Return the log of the chance that one mutant takes over, under the Fermi rule.

    With dₖ what a mutant earns above a resident when k of N are mutants, and s the selection,
    the chance is 1 / (1 + Σⱼ exp(−s (d₁ + … + dⱼ))), for j from 1 to N − 1 (Traulsen, Nowak
    and Pacheco 2006).

    Args:
        advantages: d₁ to d_(N − 1), along the last axis.
        selection: s.
    """
    terms = -selection * advantages.cumsum(-1)
    largest = terms.max(-1, initial=0)
    total = np.exp(-largest) + np.exp(terms - largest[..., None]).sum(-1)
    return np.asarray(-largest - np.log(total))


def long_run_shares(log_chances: Floats) -> Floats:
    """Return the share of the time that each type fills the population, when mutation is rare.

    The population moves from one type to another with the second's fixation chance, and the
    shares are that chain's stationary distribution (Fudenberg and Imhof 2006). Grassmann, Taksar
    and Heyman's elimination subtracts nothing, so it keeps the digits of the smallest chances.

    Args:
        log_chances: `[..., resident, mutant]`. The diagonal is not read.
    """
    rates, count = log_chances.copy(), log_chances.shape[-1]
    for last in range(count - 1, 0, -1):
        leaving = rates[..., last, None, :last]
        rates[..., :last, last] -= np.logaddexp.reduce(leaving, -1)
        by_way_of_last = rates[..., :last, last, None] + leaving
        rates[..., :last, :last] = np.logaddexp(rates[..., :last, :last], by_way_of_last)
    weights = np.zeros(rates.shape[:-1])
    for state in range(1, count):
        entering = weights[..., :state] + rates[..., :state, state]
        weights[..., state] = np.logaddexp.reduce(entering, -1)
    return np.asarray(np.exp(weights - np.logaddexp.reduce(weights, -1, keepdims=True)))
