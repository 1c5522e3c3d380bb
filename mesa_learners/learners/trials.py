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
    _tried: Any = Trait(-1, kind="i8")

    @compiled
    def mark(self, tried: int) -> None:
        """Name the action whose joint trial the next reward comes from, or give −1 for none."""
        self._tried = tried

    @compiled
    def learn(self, state: int, action: int, reward: float, next_state: int, done: bool) -> None:
        """Move the marked action's value toward the reward, in every state."""
        tried = self._tried
        if tried >= 0:
            for each in range(len(self.q)):
                if self.q[each, tried] > FORBIDDEN:
                    rate = self.learning_rate if self.trials[each, tried] else 1.0
                    self.q[each, tried] += rate * (reward - self.q[each, tried])
                    self.trials[each, tried] += 1
