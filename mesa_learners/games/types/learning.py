"""Types that learn from their own reward, each by another rule."""

from mesa_learners.controllers.base import Controller
from mesa_learners.games.agent import GameAgent
from mesa_learners.games.registry import register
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
