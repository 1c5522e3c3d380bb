"""The base of all controllers."""

from mesa_learners.overrides import Watched, WatchedType, is_stock, stock


class Controller(Watched, metaclass=WatchedType):
    """A controller that passes rewards through. Subclass it to write your own.

    In each step of learning, `adjust`, `shape`, `receive` and `adapt` are called in that order.
    """

    _has_an_agent = False

    @property
    def shareable(self) -> bool:
        """Whether several `LearningAgent`s may each take it through those four steps.

        A controller that learns would credit one agent's signal to another's move, so only one
        with nothing but `shape` is shareable. Set `shareable = True` on your own class if it is.
        """
        steps = ("adjust", "receive", "adapt")
        return all(getattr(type(self), name) is getattr(Controller, name) for name in steps)

    def seed(self, run_seed: int, agent: int = 0) -> None:
        """Key any random streams that the controller has."""

    @stock
    def adjust(self) -> None:
        """Change the controller's settings, after the action and before the learning."""

    @stock
    def shape(self, reward: float, neighborhood_mean: float) -> float:
        """Return the reward that the learner is to learn from."""
        return reward

    @stock
    def receive(self, evaluation: float) -> None:
        """Take an evaluation signal."""

    @stock
    def adapt(self) -> None:
        """Learn from the evaluation signals received."""

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this controller's methods."""
        return is_stock(self, "adjust", "shape", "receive", "adapt")
