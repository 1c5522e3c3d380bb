"""Firms that set prices under logit demand: their equilibria and expected profits."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class LogitMarket:
    """Like firms, of which firm i sells wᵢ / (1 + Σ w), with w = exp((advantage − p) / μ).

    Attributes:
        advantage: The quality of a firm's product, less that of the outside good.
        differentiation: μ.
    """

    n_firms: int
    advantage: float
    cost: float
    differentiation: float

    def appeal(self, price: float | Numbers) -> Numbers:
        """Return w."""
        return np.asarray(np.exp((self.advantage - price) / self.differentiation))

    def sales(self, price: float) -> float:
        """Return what each firm sells if all charge one price."""
        appeal = float(self.appeal(price))
        return appeal / (1 + self.n_firms * appeal)

    def common_profit(self, price: float) -> float:
        """Return what each firm earns if all charge one price."""
        return (price - self.cost) * self.sales(price)

    def profits(self, prices: Numbers, rivals_appeal: float | Numbers) -> Numbers:
        """Return what each price earns against rivals whose w add up to `rivals_appeal`."""
        appeal = self.appeal(prices)
        return (prices - self.cost) * appeal / (1 + appeal + rivals_appeal)

    def equilibrium_price(self, cartel_size: int) -> float:
        """Return the p at which (p − cost) × (1 − cartel_size × sales) = μ.

        That is the Nash price for a cartel of 1, and the monopoly price for one of all firms.
        """
        mu = self.differentiation
        highest = max(self.advantage, self.cost) + mu * (3 + math.log(self.n_firms))

        def excess(price: float) -> float:
            return (price - self.cost) * (1 - cartel_size * self.sales(price)) - mu

        return float(brentq(excess, self.cost, highest))

    def profits_against_chance(self, prices: Numbers) -> Numbers:
        """Return each price's mean profit, if every rival draws one of `prices` at random."""
        # E[1 / (1 + Σ w)] = ∫ E[exp(−t (1 + Σ w))] dt, which is a product over the firms. So the
        # rivals' prices need not be listed. In log t, even steps are exact to rounding.
        appeal, step = self.appeal(prices), 0.25
        times = np.exp(np.arange(-40 - math.log1p(self.n_firms * appeal.max()), 4, step))
        each = np.exp(-np.outer(appeal, times))
        weights = step * times * np.exp(-times) * each.mean(axis=0) ** (self.n_firms - 1)
        return (prices - self.cost) * appeal * (each @ weights)
