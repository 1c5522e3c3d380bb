"""A Mesa agent made of a learner and a controller."""

from collections.abc import Hashable, Sequence
from typing import Any

import mesa

from mesa_learners.controllers.base import Controller
from mesa_learners.overrides import WatchedType, stock


class LearningAgent(mesa.Agent, metaclass=WatchedType):  # type: ignore[type-arg]
    """An agent whose learner picks actions, and whose controller shapes what it learns from.

    Neither rules the other: the controller is in turn sent an evaluation signal. Call `act`,
    carry out the action, and call `learn`. To change the agent, override `choose`, `filter`
    or `evaluate`. Each is given `others`, the agent's neighbors.

    Args:
        model: Any Mesa model. Its `run_seed` or, failing that, its `random` seeds the agent.
        learner: Picks actions and learns their values, such as a `QLearner`.
        controller: Shapes rewards. The default passes them through.

    Attributes:
        state: The state of the last action.
        action: The last action.
        reward: The last reward.
        neighborhood_mean: The mean of the latest filtered rewards of the agent and `others`.
        filtered: The last reward that the learner learned from.
        evaluation: The last evaluation signal.
    """

    unique_id: Any
    state: Any = None
    action: Any = None
    reward: float = 0.0
    neighborhood_mean: float = 0.0
    filtered: float = 0.0
    evaluation: float = 0.0

    def __init__(self, model: Any, learner: Any, controller: Any = None) -> None:
        super().__init__(model)
        self.learner, self.controller = learner, controller or Controller()
        run_seed = getattr(model, "run_seed", None)
        if run_seed is None:
            run_seed = model.random.getrandbits(63)
        self.learner.seed(run_seed, self.unique_id)
        self.controller.seed(run_seed, self.unique_id)

    @stock
    def act(self, state: Hashable = None, others: Sequence[Any] = ()) -> Any:
        """Pick an action in `state`, and return it."""
        self.state = state
        self.action = self.choose(others)
        self.learner.remember(state, self.action)
        return self.action

    @stock
    def learn(
        self,
        reward: float,
        next_state: Hashable = None,
        others: Sequence[Any] = (),
        done: bool = False,
    ) -> None:
        """Learn from the reward of the last action. If `done`, the episode has ended."""
        self.reward = reward
        self.neighborhood_mean = self._mean_among(others)
        self.controller.adjust()
        self.filtered = self.filter(others)
        self.learner.update(self.filtered, next_state, done)
        self.evaluation = self.evaluate(others)
        self.controller.receive(self.evaluation)
        self.controller.adapt()

    @stock
    def choose(self, others: Sequence[Any]) -> Any:
        """Return the learner's choice in `self.state`."""
        return self.learner.choose(self.state)

    @stock
    def filter(self, others: Sequence[Any]) -> float:
        """Return the reward as the controller shapes it."""
        return float(self.controller.shape(self.reward, self.neighborhood_mean))

    @stock
    def evaluate(self, others: Sequence[Any]) -> float:
        """Return the controller's evaluation: the filtered reward, negated."""
        return -self.filtered

    def _mean_among(self, others: Sequence[Any]) -> float:
        return float(sum((other.filtered for other in others), self.filtered) / (len(others) + 1))
