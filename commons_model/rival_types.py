"""Agent types that researchers compare against. `r` is the agent's own raw reward."""

import math
from collections.abc import Sequence
from typing import Any, ClassVar

from commons_model.agents import CommonsAgent
from commons_model.filters import mean_reward
from commons_model.game import ALTRUISTIC, COOPERATIVE, SELFISH
from commons_model.parameters import CommonsParameters, register
from mesa_learners import (
    Controller,
    EpsilonGreedy,
    ExpectedSarsaLearner,
    HystereticLearner,
    RewardFilter,
    SarsaLearner,
    compiled,
)


class FixedAction(CommonsAgent):
    """Plays `fixed_action`, whatever happens."""

    stateless = True
    fixed_action = COOPERATIVE

    @compiled
    def choose(self, others: Sequence[Any]) -> float:
        """Return the one action."""
        return self.fixed_action


@register("always-selfish")
class AlwaysSelfish(FixedAction):
    """Always acts selfishly: a free rider."""

    fixed_action = SELFISH


@register("always-cooperative")
class AlwaysCooperative(FixedAction):
    """Always cooperates."""


@register("always-altruistic")
class AlwaysAltruistic(FixedAction):
    """Always acts altruistically."""

    fixed_action = ALTRUISTIC


@register("random")
class RandomChoice(CommonsAgent):
    """Takes each action with chance 1/3."""

    stateless = True
    policy = EpsilonGreedy(epsilon=1.0)


@register("conditional-cooperator")
class ConditionalCooperator(CommonsAgent):
    """Copies the commonest of its neighbors' last actions, and cooperates on a tie."""

    stateless = True

    @compiled
    def choose(self, others: Sequence[Any]) -> int:
        """Return the action that more of `others` took than any other."""
        selfish = altruistic = 0
        for other in others:
            selfish += other.action == SELFISH
            altruistic += other.action == ALTRUISTIC
        cooperative = len(others) - selfish - altruistic
        if selfish > max(cooperative, altruistic):
            return SELFISH
        return ALTRUISTIC if altruistic > max(cooperative, selfish) else COOPERATIVE


@register("average-below")
class AverageBelow(CommonsAgent):
    """Mikami's averaging filter below the mean: r′ = max(r, M)."""

    controller_settings: ClassVar = {"alpha": 0.0}


@register("average-above")
class AverageAbove(CommonsAgent):
    """Mikami's averaging filter above the mean: r′ = min(r, M)."""

    controller_settings: ClassVar = {"beta": 0.0}


@register("emphasize-below")
class EmphasizeBelow(CommonsAgent):
    """Mikami's emphasis filter: r′ = r − emphasis × max(M − r, 0)."""

    @classmethod
    def make_controller(cls, parameters: CommonsParameters) -> Controller:
        """Return a filter that is steeper below the mean."""
        return RewardFilter(alpha=1 + parameters.emphasis)


@register("emphasize-above")
class EmphasizeAbove(CommonsAgent):
    """The mirror of Mikami's emphasis filter: r′ = r + emphasis × max(r − M, 0)."""

    @classmethod
    def make_controller(cls, parameters: CommonsParameters) -> Controller:
        """Return a filter that is steeper above the mean."""
        return RewardFilter(beta=1 + parameters.emphasis)


@register("prosocial")
class Prosocial(CommonsAgent):
    """Prosocial mixing: r′ = (1 − weight) × r + weight × the neighbors' mean reward."""

    weight = 0.5

    @compiled
    def filter(self, others: Sequence[Any]) -> float:
        """Return the mixed reward."""
        return (1 - self.weight) * self.reward + self.weight * mean_reward(others, self.reward)


@register("inequity-averse")
class InequityAverse(CommonsAgent):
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
class SocialValueOrientation(CommonsAgent):
    """Social value orientation: r′ = cos(angle) × r + sin(angle) × the neighbors' mean reward.

    The angle is in degrees: −45 is competitive, 0 selfish, 45 prosocial and 90 altruistic.
    """

    angle = 45.0

    @compiled
    def filter(self, others: Sequence[Any]) -> float:
        """Return the projection of both rewards on the agent's orientation."""
        angle = math.radians(self.angle)
        return math.cos(angle) * self.reward + math.sin(angle) * mean_reward(others, self.reward)


@register("sarsa")
class Sarsa(CommonsAgent):
    """No filter, and SARSA: learns toward r + discount × Q(s′, a′)."""

    learner_type = SarsaLearner


@register("expected-sarsa")
class ExpectedSarsa(CommonsAgent):
    """No filter, and Expected SARSA: learns toward r + discount × Σ P(a′) Q(s′, a′)."""

    learner_type = ExpectedSarsaLearner


@register("hysteretic")
class Hysteretic(CommonsAgent):
    """No filter, and hysteretic Q-learning: learns bad news at a rate of only 0.05."""

    learner_type = HystereticLearner
