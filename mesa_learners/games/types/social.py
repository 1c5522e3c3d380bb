"""Types that weigh their reward against their neighbors'. `r` is the agent's own raw reward."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from mesa_learners.controllers.base import Controller
from mesa_learners.controllers.filters import RewardFilter
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.registry import register
from mesa_learners.overrides import compiled


@compiled
def mean_reward(others: Sequence[Any], if_alone: float) -> float:
    """Return the mean raw reward of `others`. It works in compiled and in plain methods."""
    total = 0.0
    for other in others:
        total += other.reward
    return total / len(others) if len(others) else if_alone


@register("average-below")
class AverageBelow(GameAgent):
    """Mikami's averaging filter below the mean: r′ = max(r, M)."""

    controller_settings: ClassVar = {"alpha": 0.0}


@register("average-above")
class AverageAbove(GameAgent):
    """Mikami's averaging filter above the mean: r′ = min(r, M)."""

    controller_settings: ClassVar = {"beta": 0.0}


@register("emphasize-below")
class EmphasizeBelow(GameAgent):
    """Mikami's emphasis filter: r′ = r − emphasis × max(M − r, 0)."""

    @classmethod
    def make_controller(cls, parameters: GameParameters) -> Controller:
        """Return a filter that is steeper below the mean."""
        return RewardFilter(alpha=1 + parameters.emphasis)


@register("emphasize-above")
class EmphasizeAbove(GameAgent):
    """The mirror of Mikami's emphasis filter: r′ = r + emphasis × max(r − M, 0)."""

    @classmethod
    def make_controller(cls, parameters: GameParameters) -> Controller:
        """Return a filter that is steeper above the mean."""
        return RewardFilter(beta=1 + parameters.emphasis)


@register("prosocial")
class Prosocial(GameAgent):
    """Prosocial mixing: r′ = (1 − weight) × r + weight × the neighbors' mean reward."""

    weight = 0.5

    @compiled
    def filter(self, others: Sequence[Any]) -> float:
        """Return the mixed reward."""
        return (1 - self.weight) * self.reward + self.weight * mean_reward(others, self.reward)


@register("inequity-averse")
class InequityAverse(GameAgent):
    """Fehr and Schmidt: r′ = r − envy × mean max(rⱼ − r, 0) − guilt × mean max(r − rⱼ, 0)."""

    envy = 1.0
    guilt = 0.6

    @compiled
    def filter(self, others: Sequence[Any]) -> float:
        """Return the reward, less the discomfort of being behind or ahead."""
        behind = ahead = 0.0
        for other in others:
            behind += max(other.reward - self.reward, 0.0)
            ahead += max(self.reward - other.reward, 0.0)
        return self.reward - (self.envy * behind + self.guilt * ahead) / max(len(others), 1)


@register("svo")
class SocialValueOrientation(GameAgent):
    """Social value orientation: r′ = cos(angle) × r + sin(angle) × the neighbors' mean reward.

    The angle is in degrees: −45 is competitive, 0 selfish, 45 prosocial and 90 altruistic.
    """

    angle = 45.0

    @compiled
    def filter(self, others: Sequence[Any]) -> float:
        """Return the projection of both rewards on the agent's orientation."""
        angle = math.radians(self.angle)
        return math.cos(angle) * self.reward + math.sin(angle) * mean_reward(others, self.reward)
