"""The linear public goods game."""

from collections.abc import Sequence
from typing import Any

from pydantic import Field

from mesa_learners.games.bundled.seating import degree_bounds
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.model import GameModel
from mesa_learners.model import register_model
from mesa_learners.overrides import compiled

COOPERATE = 1


@register_model("public-goods")
class PublicGoods(GameModel):
    """Cooperators pay into a pot, which is multiplied and shared by all.

    An agent whose neighborhood of n, itself included, has k cooperators earns
    cost × (multiplier × k / n − 1) if it cooperates, and cost × multiplier × k / n if not.
    That is a dilemma where 1 < multiplier < n. An agent with no neighbors is a group of one.
    """

    actions = ("defect", "cooperate")
    graph, n_agents = "complete", 4

    class Parameters(GameParameters):
        """The parameters of every game, and the pot's."""

        multiplier: float = Field(1.6, ge=0, le=1e6, description="What the pot is multiplied by.")
        cost: float = Field(1.0, gt=0, le=1e9, description="What a cooperator pays in.")

    @compiled
    def payoff(self, me: Any, others: Sequence[Any]) -> float:
        """Return the share of the neighborhood's pot, less what was paid in."""
        size, cooperators = len(others) + 1, me.action
        if size == self.n_agents:  # So that a complete graph does not take n² steps.
            cooperators = self.counts[COOPERATE]
        else:
            for other in others:
                cooperators += other.action
        given = self.parameters
        return float(given.cost * (given.multiplier * cooperators / size - me.action))

    def reward_range(self) -> tuple[float, float]:
        """Return the least and the most that the largest group can pay a member."""
        given, size = self.parameters, degree_bounds(self.parameters)[1] + 1
        alone, free_ride = given.multiplier / size - 1, given.multiplier * (size - 1) / size
        return given.cost * min(alone, 0), given.cost * max(free_ride, given.multiplier - 1)
