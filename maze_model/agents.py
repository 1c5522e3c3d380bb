"""The maze's agent, and the named methods (Katagami, Nitta and Miyazaki §5.3)."""

from collections.abc import Hashable, Sequence
from typing import Any, ClassVar, Self

import pydantic
from pydantic import Field

from mesa_learners.controllers.rehearsal import (
    BestRehearsal,
    RandomRehearsal,
    Rehearsal,
    RouletteRehearsal,
    RoundRehearsal,
)
from mesa_learners.dyna_agent import DynaAgent
from mesa_learners.learners.dyna.learner import DynaLearner, DynaPlusLearner
from mesa_learners.learners.dyna.pooled import KindredLearner, PooledLearner
from mesa_learners.learners.dyna.settings import AdaptiveDefaults, DynaSettings, FirstTable
from mesa_learners.overrides import is_stock, stock
from mesa_learners.parameters import ParameterError
from mesa_learners.registry import Registry

methods: Registry[type["MazeAgent"]] = Registry("method")
register = methods.register

# The class attributes that are read once, when an agent is made.
_DESIGN = ("learner_type", "controller_type", "first_table", "planning_rounds")


class _Method(AdaptiveDefaults):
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

    @pydantic.model_validator(mode="after")
    def _follow_the_method(self) -> Self:
        method = methods[self.method]
        defaults = method.learner_type.defaults | method.own_learner_settings()
        for name in defaults.keys() & DynaSettings.model_fields.keys():
            self._suggest(name, defaults[name])
        return self


class MazeAgent(DynaAgent):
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
        given["planning_steps"] *= self.planning_rounds
        learner = self.learner_type(actions, n_states, first_table=first_table, **given)
        self._design = self._class_design()
        super().__init__(model, learner, self.controller_type())
        # A class's own settings are only defaults, which `settings` has already taken in.
        for name in self.own_learner_settings():
            setattr(learner, name, given[name])

    def __setattr__(self, name: str, value: Any) -> None:
        if name in _DESIGN and "_design" in vars(self):
            raise AttributeError(_too_late(name))
        if name in ("planning_steps", "forgetting") and self._has_learner():
            setattr(self.learner, name, value)
        super().__setattr__(name, value)

    def is_stock(self) -> bool:
        """Say whether the compiled loop may stand in for this agent and its parts."""
        for name, value in self._class_design().items():
            if value != self._design[name]:
                raise RuntimeError(_too_late(name))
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

    def _class_design(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _DESIGN}

    def _check_learner(self, learner: Any) -> None:
        super()._check_learner(learner)
        if self._has_learner() and (problem := misfit(learner, self._learner)):
            raise ParameterError({"learner": problem})

    def _start_afresh(self) -> None:
        super()._start_afresh()
        if self is getattr(self.model, "_agent", None):
            self.meet(self.model.user)


def misfit(learner: DynaLearner, needed: DynaLearner) -> str:
    """Return why a learner cannot take another's place, or "" if it can."""
    given, wanted = (
        (len(each.actions), None if each._states.is_open else len(each._states))
        for each in (learner, needed)
    )
    if given == wanted:
        return ""
    return (
        f"should be made for this problem's actions and states, as DynaLearner{wanted}; "
        f"got {type(learner).__name__}{given}"
    )


def _too_late(name: str) -> str:
    return (
        f"{name} is read when an agent is made. Set it on a subclass before making the model, "
        "or assign to agent.learner or agent.controller."
    )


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


@register("dyna-plus")
class DynaPlus(Dyna):
    """Dyna-Q+: it returns to actions that have long gone untried, in case the maze has changed."""

    learner_type = DynaPlusLearner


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


@register("mula-kindred")
class MulaKindred(MulaPooled):
    """Like mula-pooled, with users weighed by how well they explain this user's outcomes."""

    learner_type = KindredLearner
