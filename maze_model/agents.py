"""The maze's agent, and the named methods (Katagami, Nitta and Miyazaki §5.3)."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import pydantic
from pydantic import Field

from mesa_learners.controllers.rehearsal import (
    BestRehearsal,
    DynaAgent,
    RandomRehearsal,
    Rehearsal,
    RouletteRehearsal,
    RoundRehearsal,
)
from mesa_learners.learners.dyna.learner import DynaLearner, PooledLearner
from mesa_learners.learners.dyna.settings import DynaSettings, FirstTable
from mesa_learners.overrides import Watched, is_stock, stock
from mesa_learners.parameters import Parameters
from mesa_learners.registry import Registry

methods: Registry[type["MazeAgent"]] = Registry("method")
register = methods.register


class _Method(Parameters):
    method: str = Field("mula-roulette", description="The name of the learning method.")
    mean_start: bool = Field(
        True, description="In M-MULA, a new user's table starts from the mean of the others'."
    )

    @pydantic.field_validator("method")
    @classmethod
    def _is_registered(cls, name: str) -> str:
        name = name.strip().lower()
        found: Any = methods.find(name)
        if not (isinstance(found, type) and issubclass(found, MazeAgent)):
            raise ValueError(f"{name!r} should be a subclass of MazeAgent; got {found!r}")
        return name


class MethodSettings(DynaSettings, _Method):
    """A method and its settings."""


class MazeAgent(DynaAgent, Watched):
    """Dyna-Q for each user. A method is a subclass that sets these attributes or overrides more.

    Attributes:
        learner_type: A subclass of `DynaLearner`.
        controller_type: A subclass of `Rehearsal`, which picks whose model is rehearsed.
        first_table: How a new user's table starts: "mean", "zero" or "shared".
        planning_rounds: The learner plans for this many times `planning_steps`.
    """

    learner_type: ClassVar[type[DynaLearner]] = DynaLearner
    controller_type: ClassVar[type[Rehearsal]] = Rehearsal
    first_table: ClassVar[FirstTable] = "mean"
    planning_rounds: ClassVar[int] = 1

    def __init__(
        self,
        model: Any,
        settings: MethodSettings,
        actions: int | Sequence[Hashable],
        n_states: int | None,
    ) -> None:
        given = {name: getattr(settings, name) for name in DynaSettings.model_fields}
        from_zero = self.first_table == "mean" and not settings.mean_start
        first_table: FirstTable = "zero" if from_zero else self.first_table
        learner = self.learner_type(actions, n_states, first_table=first_table, **given)
        learner.records["planning_steps"] *= self.planning_rounds
        super().__init__(model, learner, self.controller_type())

    def is_stock(self) -> bool:
        """Say whether the compiled loop may stand in for this agent and its parts."""
        return super().is_stock() and is_stock(self, "step")

    @property
    def cell(self) -> Any:
        """The agent's cell of `model.grid`."""
        return self.model.grid[self.model.position]

    @stock
    def step(self) -> None:
        """Take one real step in the maze, and learn from it."""
        reward, reached, done = self.model.move(self.act(self.model.state))
        self.learn(reward, reached, done=done)


@register("dyna")
class Dyna(MazeAgent):
    """Dyna-Q that starts afresh with each user."""

    first_table = "zero"


@register("dyna-continue")
class DynaContinue(MazeAgent):
    """Dyna-Q with one table for all users, and a model for each."""

    first_table = "shared"


@register("dyna-continue-2x")
class DynaContinueTwice(DynaContinue):
    """Like dyna-continue, with twice the planning: as many updates as M-MULA makes."""

    planning_rounds = 2


@register("mula-random")
class MulaRandom(MazeAgent):
    """M-MULA that rehearses a past user picked at random."""

    controller_type = RandomRehearsal


@register("mula-roulette")
class MulaRoulette(MazeAgent):
    """M-MULA that rehearses a past user picked in proportion to similarity."""

    controller_type = RouletteRehearsal


@register("mula-best")
class MulaBest(MazeAgent):
    """M-MULA that rehearses the most similar past user."""

    controller_type = BestRehearsal


@register("mula-all")
class MulaAll(MazeAgent):
    """M-MULA that rehearses every past user in turn."""

    controller_type = RoundRehearsal


@register("mula-pooled")
class MulaPooled(MazeAgent):
    """Expected backups on a model that has all other users' counts as its prior."""

    learner_type = PooledLearner
    planning_rounds = 2
