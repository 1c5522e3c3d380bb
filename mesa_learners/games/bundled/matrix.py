"""Any two-player game, played with each neighbor."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_learners.games.bundled.matrix_parameters import MatrixParameters
from mesa_learners.games.bundled.seating import degree_bounds, two_sides
from mesa_learners.games.model import GameModel
from mesa_learners.model import register_model
from mesa_learners.overrides import compiled


@register_model("matrix")
class MatrixGame(GameModel):
    """A two-player game with each neighbor: a preset, T, R, P and S, or any payoff matrix.

    An agent earns the mean, or the sum, of table[its role, its action, the partner's action] over
    its partners, and 0 if it has none. Where the roles differ, its partners are its neighbors of
    the other role. An action named "cooperate" is the `cooperative_action`; or else the first.
    """

    Parameters = MatrixParameters
    graph, n_agents = "pairs", 2

    @property
    def actions(self) -> tuple[str, ...]:
        """The actions' names."""
        return self._names

    @cached_property
    def _names(self) -> tuple[str, ...]:
        return self.parameters.names  # type: ignore[no-any-return]

    @cached_property
    def table(self) -> NDArray[np.float64]:
        """The payoffs, as `[role, own action, partner's action]`."""
        given: MatrixParameters = self.parameters
        return given.tables(T=given.T, R=given.R, P=given.P, S=given.S)

    @cached_property
    def roles(self) -> NDArray[np.int64]:
        """0 for each row player and 1 for each column player. Empty if the roles do not differ."""
        return two_sides(self.parameters) if self.parameters.has_roles else np.zeros(0, np.int64)

    @cached_property
    def is_summed(self) -> bool:
        """Whether a reward is the sum over the partners."""
        return bool(self.parameters.combine == "sum")

    @compiled
    def payoff(self, me: Any, others: Sequence[Any]) -> float:
        """Return the mean or the sum of the games with all partners."""
        total, games = 0.0, len(others)
        if len(self.roles):
            role, games = self.roles[me.index], 0
            for other in others:
                if self.roles[other.index] != role:
                    total += self.table[role, me.action, other.action]
                    games += 1
        elif games > self.n_actions and games == self.n_agents - 1:  # Not n² steps, if complete.
            for action in range(self.n_actions):
                count = self.counts[action] - (action == me.action)
                total += count * self.table[0, me.action, action]
        elif self.n_actions == 2:  # Counting is faster than looking each up.
            count = 0
            for other in others:
                count += other.action
            total = (games - count) * self.table[0, me.action, 0]
            total += count * self.table[0, me.action, 1]
        else:
            for other in others:
                total += self.table[0, me.action, other.action]
        if self.parameters.self_play:
            total += self.table[0, me.action, me.action]
            games += 1
        return total if self.is_summed else total / max(games, 1)

    def reward_range(self) -> tuple[float, float]:
        """Return bounds on what an agent with the fewest or the most partners can earn."""
        given = self.parameters
        games = np.array(degree_bounds(given)) + given.self_play
        if given.has_roles and games[1] > 1:
            games[0] = 0
        weights = games if self.is_summed else np.minimum(games, 1)
        rewards = np.outer(weights, (self.table.min(), self.table.max()))
        return float(rewards.min()), float(rewards.max())
