"""Types that learn from their own reward, each by another rule."""

from typing import Any

from mesa_learners.controllers.base import Controller
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.registry import register
from mesa_learners.learners.behavioral import (
    BushMostellerLearner,
    EWALearner,
    FictitiousPlayLearner,
    RegretMatchingLearner,
    RothErevLearner,
    UCBLearner,
    WolfPhcLearner,
)
from mesa_learners.learners.scaled import UNSET
from mesa_learners.learners.temporal_difference import (
    ExpectedSarsaLearner,
    HystereticLearner,
    SarsaLearner,
)


@register("q-learning")
class QLearning(GameAgent):
    """Plain Q-learning on the agent's own reward."""

    controller_type = Controller


@register("sarsa")
class Sarsa(GameAgent):
    """No filter, and SARSA: learns toward r + discount × Q(s′, a′)."""

    learner_type = SarsaLearner


@register("expected-sarsa")
class ExpectedSarsa(GameAgent):
    """No filter, and Expected SARSA: learns toward r + discount × Σ P(a′) Q(s′, a′)."""

    learner_type = ExpectedSarsaLearner


@register("hysteretic")
class Hysteretic(GameAgent):
    """No filter, and hysteretic Q-learning: learns bad news at a rate of at most 0.05."""

    learner_type = HystereticLearner


class _Stateless(QLearning):
    stateless = True


class _Scaled(_Stateless):
    @classmethod
    def make_learner(cls, parameters: GameParameters, n_states: int) -> Any:
        """Return a learner that knows the game's range of rewards, if the game states one."""
        learner: Any = super().make_learner(parameters, n_states)
        for name, end in zip(
            ("min_reward", "max_reward"), parameters.reward_range or (), strict=False
        ):
            if getattr(learner, name, None) == UNSET:
                setattr(learner, name, end)
        return learner


@register("roth-erev")
class RothErev(_Scaled):
    """Roth and Erev: chooses in proportion to the rewards that each action has gathered."""

    learner_type = RothErevLearner


@register("bush-mosteller")
class BushMosteller(_Scaled):
    """Bush and Mosteller: repeats what earned more than its aspiration, and avoids the rest."""

    learner_type = BushMostellerLearner


@register("ewa")
class ExperienceWeighted(_Scaled):
    """Experience-weighted attraction: learns from what it earned, and partly what it missed."""

    learner_type = EWALearner

    @classmethod
    def make_learner(cls, parameters: GameParameters, n_states: int) -> Any:
        """Return a learner whose λ is 1 / `temperature`, if only the temperature is given."""
        learner = super().make_learner(parameters, n_states)
        if "temperature" in parameters.given() and learner.sensitivity == UNSET:
            learner.sensitivity = 1.0
        return learner


@register("fictitious-play")
class FictitiousPlay(_Stateless):
    """Fictitious play: takes a best reply to how the others have played so far."""

    learner_type = FictitiousPlayLearner


@register("regret-matching")
class RegretMatching(_Stateless):
    """Regret matching: chooses in proportion to how much more each action would have earned."""

    learner_type = RegretMatchingLearner


@register("wolf-phc")
class WolfPhc(QLearning):
    """Win or learn fast: Q-learning with a mixed policy, which moves faster while it is losing."""

    learner_type = WolfPhcLearner


@register("ucb")
class UpperConfidenceBound(_Scaled):
    """The UCB1 bandit: takes the action whose mean reward may be the highest."""

    learner_type = UCBLearner
