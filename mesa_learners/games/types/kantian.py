"""The kantian: does what pays best when everyone does it, as long as its neighbors do too."""

from collections.abc import Sequence
from typing import Any

from mesa_learners.controllers.base import Controller
from mesa_learners.controllers.convention import NONE, Convention
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.registry import register
from mesa_learners.learners.base import Learner
from mesa_learners.learners.rules import FORBIDDEN
from mesa_learners.learners.trials import TrialLearner
from mesa_learners.overrides import compiled
from mesa_learners.parameters import ParameterError


@compiled
def majority_action(others: Sequence[Any]) -> int:
    """Return the action that more than half of `others` took, or −1 (Boyer and Moore's vote)."""
    action, lead, count = NONE, 0, 0
    for other in others:
        if lead == 0:
            action = other.action
        lead += 1 if other.action == action else -1
    for other in others:
        count += other.action == action
    return action if 2 * count > len(others) else NONE


@register("kantian")
class Kantian(GameAgent):
    """Tries each action in step with its neighbors, keeps the best, and answers free riding."""

    stateless = True
    follows_learner = False
    learner_type = TrialLearner
    controller_type = Convention

    @classmethod
    def make_learner(cls, parameters: GameParameters, n_states: int) -> Learner:
        """Return a new learner, or refuse a setting of exploration given to this type by name."""
        for name in ("policy", "temperature", "epsilon", "exploration_decay"):
            if name in parameters.given():
                raise ParameterError({name: "does not apply to a kantian, which never explores"})
        return super().make_learner(parameters, n_states)

    @classmethod
    def make_controller(cls, parameters: GameParameters) -> Controller:
        """Return a controller that knows how many actions there are to try."""
        return cls.controller_type(_n_actions=parameters.n_actions, **cls.controller_settings)

    @compiled
    def choose(self, others: Sequence[Any]) -> int:
        """Return the action on trial, the convention, or the reply to a breach of it."""
        best, action = self.learner.best_action(self.state), self.controller.trial_action()
        if action == NONE or not self.learning:
            action = self.controller.keep_to(self.controller.convention(best))
        return action if self.learner.q[self.state, action] > FORBIDDEN else best  # type: ignore[no-any-return]

    @compiled
    def filter(self, others: Sequence[Any]) -> float:
        """Return the agent's own reward or, if it slipped in a joint trial, a neighbor's."""
        reward = self.reward
        if self.learning:
            majority, theirs, due = majority_action(others), 0.0, self.controller.trial_action()
            for other in others:
                if other.action == majority:
                    theirs = other.reward
            is_joint = due != NONE and (majority == due or len(others) == 0)
            if is_joint and self.action != due:
                # Agents that missed different trials would come to differ on a close call.
                is_joint, reward = len(others) > 1, theirs if len(others) > 1 else reward
            self.learner.mark(due if is_joint else NONE)
            self.controller.listen(majority, theirs, is_joint)
            self.controller.overhear(others)
        return float(self.controller.shape(reward, self.neighborhood_mean))

    @compiled
    def evaluate(self, others: Sequence[Any]) -> float:
        """Return the strikes against a neighbor in this cycle."""
        if not self.learning or self.controller.trial_action() != NONE:
            return 0.0
        convention = self.controller.convention(self.learner.best_action(self.state))
        promised = self.learner.q[self.state, convention]
        is_hurt = self.controller.is_in_step() and self.reward < promised
        return float(self.controller.judge(others, convention, self.reward, is_hurt))
