"""The steward: a learner that gets near the best total reward, with or without a shared cost."""

from collections.abc import Sequence
from typing import Any, ClassVar

from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.registry import register
from mesa_learners.games.types.social import mean_reward
from mesa_learners.learners.policies import Boltzmann
from mesa_learners.overrides import compiled


@register("steward")
class Steward(GameAgent):
    """Learns, without states, how much each action lifts its neighborhood above the usual.

    An agent's action reaches its neighbors through the shared cost alone, and reaches all other
    agents alike. So the neighbors' mean reward stands for everyone's, and a mix with a small
    `own_weight` ranks actions as the total does. Less a running baseline, that mix stays near
    0 as the game changes, so the values of actions that are seldom tried do not go stale.
    """

    stateless = True
    learner_settings: ClassVar = {"learning_rate": 0.025, "discount": 0.0}
    policy = Boltzmann(temperature=0.07, epsilon=0.01)
    own_weight = 0.15
    baseline_rate = 0.3
    baseline = 0.0

    @compiled
    def filter(self, others: Sequence[Any]) -> float:
        """Return w × r + (1 − w) × the neighbors' mean reward − baseline."""
        theirs = mean_reward(others, self.reward)
        surprise = self.own_weight * self.reward + (1 - self.own_weight) * theirs - self.baseline
        if self.learning:
            self.baseline += self.baseline_rate * surprise
        return surprise
