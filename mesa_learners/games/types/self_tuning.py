"""The six agent types of Moriyama and Numao (§4.1)."""

from typing import ClassVar

from mesa_learners.controllers.base import Controller
from mesa_learners.controllers.filters import SelfTuningFilter
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.population.agent import GameAgent
from mesa_learners.games.population.registry import register


@register("nf")
class NoFilter(GameAgent):
    """No filter: learns from its own reward (α = β = 1)."""


@register("faf")
class FullAveraging(GameAgent):
    """Full averaging filter: learns from the neighborhood mean (α = β = 0)."""

    controller_settings: ClassVar = {"alpha": 0.0, "beta": 0.0}


@register("fef")
class FullEmphasis(GameAgent):
    """Full emphasis filter: stretches its distance from the mean (α = β = 1 + emphasis)."""

    @classmethod
    def make_controller(cls, parameters: GameParameters) -> Controller:
        """Return a fixed filter with both slopes above 1."""
        slope = 1 + parameters.emphasis
        return cls.controller_type(**{"alpha": slope, "beta": slope, **cls.controller_settings})


@register("gf-int")
class Interdependent(GameAgent):
    """General filter, interdependent: tunes α and β by its own filtered reward, negated."""

    controller_type = SelfTuningFilter


@register("gf-sub")
class Subordinate(GameAgent):
    """General filter, subordinate: tunes α and β by its raw reward over a fixed period."""

    controller_type = SelfTuningFilter
    evaluation_signal = "own-reward"

    @classmethod
    def make_controller(cls, parameters: GameParameters) -> Controller:
        """Return a filter that makes a larger move once in each period."""
        slow = {"period": "evaluation_period", "move_size": "period_move_size"}
        return cls.controller_type(**cls.tuning_settings(parameters, **slow))


@register("gf-sv")
class Supervised(GameAgent):
    """General filter, supervised: one supervisor tunes α and β for all, by the total reward."""

    controller_type = SelfTuningFilter
    shares_controller = True
    evaluation_signal = "group-reward"
