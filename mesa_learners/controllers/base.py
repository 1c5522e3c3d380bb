"""The base of all controllers."""

from typing import Any

from mesa_learners.jit.traits import HasTraits, traits_of
from mesa_learners.overrides import Watched, WatchedType, compiled, is_stock, method_of, stock
from mesa_learners.parameters import ParameterError, suggest

STEPS = ("adjust", "shape", "receive", "adapt")


class Controller(HasTraits, Watched, metaclass=WatchedType):
    """A controller that passes rewards through. Subclass it to write your own.

    In each step of learning, `adjust`, `shape`, `receive` and `adapt` are called in that order.
    In a game they run compiled if all are `@compiled`, and keep their state in numbers that the
    class declares.

    Args:
        **settings: Other values for those numbers.
    """

    _has_an_agent = False
    _keeper: Any = None

    def __init__(self, **settings: float) -> None:
        for name, value in settings.items():
            if name not in (traits := traits_of(type(self))):
                raise ParameterError({name: f"unknown setting. {suggest(name, traits)}"})
            setattr(self, name, value)

    @property
    def shareable(self) -> bool:
        """Whether several `LearningAgent`s may each take it through those four steps.

        A controller that learns would credit one agent's signal to another's move, so only one
        with nothing but `shape` is shareable. Set `shareable = True` on your own class if it is.
        """
        return self._is_idle()

    def seed(self, run_seed: int, agent: int = 0) -> None:
        """Key any random streams that the controller has."""

    @stock
    @compiled
    def adjust(self) -> None:
        """Change the controller's settings, after the action and before the learning."""

    @stock
    @compiled
    def shape(self, reward: float, neighborhood_mean: float) -> float:
        """Return the reward that the learner is to learn from."""
        return reward

    @stock
    @compiled
    def receive(self, evaluation: float) -> None:
        """Take an evaluation signal."""

    @stock
    @compiled
    def adapt(self) -> None:
        """Learn from the evaluation signals received."""

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this controller's methods."""
        return is_stock(self, *STEPS)

    def _is_idle(self) -> bool:
        """Say whether it does nothing but `shape`."""
        steps = ("adjust", "receive", "adapt")
        return all(method_of(self, name) is getattr(Controller, name) for name in steps)

    def _catch_up(self) -> None:
        if self._keeper is not None:
            self._keeper.catch_up()
