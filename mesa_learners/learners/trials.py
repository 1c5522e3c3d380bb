"""A learner of what each action pays when everyone takes it."""

from typing import Any

from mesa_learners.jit.storage import FRACTION
from mesa_learners.jit.traits import Trait
from mesa_learners.learners.policies import EpsilonGreedy
from mesa_learners.learners.rules import FORBIDDEN
from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.overrides import compiled


class TrialLearner(TabularLearner):
    """Learns what each action pays when everyone takes it, from the steps marked as such.

    Attributes:
        learning_rate: The weight of a new trial. An action's first trial sets its value.
    """

    tables = ("trials",)
    default_policy = EpsilonGreedy(epsilon=0.0)
    learning_rate: Any = Trait(0.75, FRACTION)
    _is_joint: Any = Trait(0, kind="i8")

    @compiled
    def mark(self, is_joint: bool) -> None:
        """Say whether the neighborhood tried the coming step's action together."""
        self._is_joint = 1 if is_joint else 0

    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Move the action's value toward the reward of a joint trial, in every state."""
        if self._is_joint:
            for each in range(len(self.q)):
                if self.q[each, action] > FORBIDDEN:
                    rate = self.learning_rate if self.trials[each, action] else 1.0
                    self.q[each, action] += rate * (reward - self.q[each, action])
                    self.trials[each, action] += 1
