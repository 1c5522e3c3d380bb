"""Arthur's El Farol bar problem."""

from collections.abc import Sequence
from typing import Any, ClassVar

from pydantic import Field

from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.model import GameModel
from mesa_learners.model import register_model
from mesa_learners.overrides import compiled

STAY, GO = range(2)


@register_model("el-farol")
class ElFarol(GameModel):
    """Each goes to the bar or stays home, and the bar is fun unless it is crowded (Arthur 1994).

    Staying pays 0. Going pays 1 if go / n_agents ≤ capacity, and −1 if not. A state's binary
    digits say which of the last `memory` nights were crowded, with the latest night last.
    """

    actions = ("stay", "go")
    variables: ClassVar = {"crowded": 0.0}
    crowded: float
    graph, n_agents = "complete", 100

    class Parameters(GameParameters):
        """The parameters of every game, and the bar's."""

        capacity: float = Field(
            0.6, ge=0, le=1, description="The share of all agents that the bar holds in comfort."
        )
        memory: int = Field(2, ge=0, le=16, description="The nights that an agent remembers.")

    @property
    def n_states(self) -> int:
        """The number of histories."""
        return 1 << int(self.parameters.memory)

    @compiled
    def update_world(self) -> None:
        """See whether the bar is crowded."""
        self.crowded = 1.0 if self.counts[GO] / self.n_agents > self.parameters.capacity else 0.0

    @compiled
    def payoff(self, me: Any, others: Sequence[Any]) -> float:
        """Return what the night was worth."""
        return 1 - 2 * self.crowded if me.action == GO else 0.0

    @compiled
    def observe(self, me: Any, others: Sequence[Any]) -> int:  # type: ignore[override]
        """Add this night to the history, and forget the oldest."""
        return int(2 * me.state + self.crowded) & (self.n_states - 1)

    def reward_range(self) -> tuple[float, float]:
        """Return the worst night and the best."""
        return -1.0, 1.0
