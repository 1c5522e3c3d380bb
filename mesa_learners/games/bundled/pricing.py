"""Algorithmic pricing (Calvano, Calzolari, Denicolò and Pastorello 2020)."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
import pydantic
from pydantic import Field

from mesa_learners.games.bundled.logit_market import LogitMarket, Numbers
from mesa_learners.games.bundled.seating import degree_bounds
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.defining.rules import MAX_ACTIONS
from mesa_learners.games.defining.settings import one_value
from mesa_learners.games.model import GameModel
from mesa_learners.games.probing import limit_cycle
from mesa_learners.learners.schedules import value_at
from mesa_learners.model import register_model
from mesa_learners.overrides import compiled
from mesa_learners.parameters import ParameterError


class PricingParameters(GameParameters):
    """The parameters of every game, and the market's. `n_agents` is the number of firms."""

    n_prices: int = Field(15, ge=2, le=MAX_ACTIONS, description="The prices to choose from, m.")
    price_margin: float = Field(
        0.1,
        ge=0,
        le=1,
        description="How far they reach past the Nash and monopoly prices, as a share of the "
        "gap between the two, ξ.",
    )
    cost: float = Field(1.0, ge=0, le=1e6, description="The cost of a unit, c.")
    quality: float = Field(2.0, description="The quality of each firm's product, a.")
    outside_quality: float = Field(0.0, description="The quality of the outside good, a₀.")
    differentiation: float = Field(
        0.25, ge=1e-3, le=1e6, description="How far the products differ, μ."
    )

    @pydantic.model_validator(mode="after")
    def _one_market(self) -> Self:
        if self.n_agents < 2:
            raise ParameterError({"n_agents": "a market needs at least 2 firms; got 1"})
        if degree_bounds(self)[0] < self.n_agents - 1:
            raise ParameterError({"graph": 'all firms are in one market, so it must be "complete"'})
        # Below, a monopoly cannot be told from competition. Above, the exponentials overflow.
        surplus = (self.quality - self.outside_quality - self.cost) / self.differentiation
        if not -5 <= surplus <= 200:
            problem = "(quality − outside_quality − cost) / differentiation should be -5 to 200"
            raise ParameterError({"quality": f"{problem}; got {surplus:g}"})
        return self


@register_model("pricing")
class Pricing(GameModel):
    """Firms that learn to set prices, with the defaults of Calvano and others (2020).

    Firm i earns (pᵢ − c) × exp((a − pᵢ) / μ) / (Σⱼ exp((a − pⱼ) / μ) + exp(a₀ / μ)), and its
    state is all firms' last prices. It explores with chance exp(−4×10⁻⁶ t). The run ends once no
    greedy policy has changed for 100,000 cycles.
    """

    Parameters = PricingParameters
    variables: ClassVar = {"mean_price": 0.0}
    mean_price: float
    graph, n_agents, state_encoding = "complete", 2, "actions"
    policy, epsilon, exploration_decay = "epsilon-greedy", 1.0, math.exp(-4e-6)
    learning_rate, discount, stop_when_stable = 0.15, 0.95, 100_000

    @property
    def actions(self) -> tuple[str, ...]:
        """`price_0` for the lowest of `prices`, and so on."""
        return tuple(f"price_{number}" for number in range(self.parameters.n_prices))

    @property
    def cooperative_action(self) -> int:
        """The price that is nearest to the monopoly price."""
        return int(abs(self.prices - self.monopoly_price).argmin())

    @cached_property
    def market(self) -> LogitMarket:
        """The demand that the firms face."""
        given = self.parameters
        advantage = given.quality - given.outside_quality
        return LogitMarket(given.n_agents, advantage, given.cost, given.differentiation)

    @cached_property
    def nash_price(self) -> float:
        """The price in the one-shot game's equilibrium."""
        return self.market.equilibrium_price(1)

    @cached_property
    def monopoly_price(self) -> float:
        """The price that gives the largest joint profit."""
        return self.market.equilibrium_price(self.market.n_firms)

    @cached_property
    def prices(self) -> Numbers:
        """Each action's price."""
        low, high, given = self.nash_price, self.monopoly_price, self.parameters
        margin = given.price_margin * (high - low)
        return np.linspace(low - margin, high + margin, given.n_prices)

    @cached_property
    def appeal(self) -> Numbers:
        """Each price's term in the demand, where the outside good's is 1."""
        return self.market.appeal(self.prices)

    @compiled
    def payoff(self, me: Any, others: Sequence[Any]) -> float:
        """Return the firm's profit. As every firm sees all prices, it also notes their mean."""
        price, appeal = self.prices[me.action], self.appeal[me.action]
        all_prices, all_appeal = price, appeal
        for other in others:
            all_prices += self.prices[other.action]
            all_appeal += self.appeal[other.action]
        self.mean_price = all_prices / (len(others) + 1)
        return float((price - self.parameters.cost) * appeal / (1 + all_appeal))

    def initial_values(self) -> Numbers:
        """Return the worth of keeping to each price forever, against rivals that draw theirs."""
        discount = value_at(str(one_value(self.parameters.discount)))
        return self.market.profits_against_chance(self.prices) / (1 - discount)

    def reward_range(self) -> tuple[float, float]:
        """Return the least and the largest profit."""
        rivals = (self.market.n_firms - 1) * self.appeal[[0, -1], None]
        profits = self.market.profits(self.prices, rivals)
        return float(profits.min()), float(profits.max())

    def best_reply(self, firm: int) -> int:
        """Return the action that would have earned a firm most in the last cycle."""
        rivals = self.appeal[np.delete(self.snapshot()["action"], firm)].sum()
        return int(self.market.profits(self.prices, rivals).argmax())

    @property
    def profit_gain(self) -> float:
        """(π − π_Nash) / (π_monopoly − π_Nash), in the cycle that greedy play now settles into."""
        return self.final_measures()["profit_gain"]

    def final_measures(self) -> dict[str, float]:
        """Return `profit_gain`, and `cycle_length`, which is 0 if play does not repeat itself."""
        length, profit = limit_cycle(self)
        nash, monopoly = map(self.market.common_profit, (self.nash_price, self.monopoly_price))
        return {"profit_gain": (profit - nash) / (monopoly - nash), "cycle_length": length}
