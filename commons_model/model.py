"""The tragedy of the commons, played by learning agents on a ring."""

import functools
import numbers
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, Literal

import pydantic
from pydantic import Field

from commons_model import game
from commons_model.game import ALTRUISTIC, ENVIRONMENTS, SELFISH, scheduled_delta, shared_cost
from mesa_learners import GameModel, GameParameters, compiled, register_model
from mesa_learners.parameters import suggest

MAX_AMOUNT = 1e15
_BY_FUNCTION = -1


def _amount(default: float, description: str) -> Any:
    return Field(default, ge=-MAX_AMOUNT, le=MAX_AMOUNT, description=description)


class CommonsParameters(GameParameters):
    """Everything that defines a run of the commons, but its seed. The defaults are the paper's."""

    agent_type: str = Field(
        "gf-int", description=GameParameters.model_fields["agent_type"].description
    )
    environment: Literal["static", "dynamic", "switch", "periodic"] | Callable[[int], float] = (
        Field(
            "static",
            description="The schedule of Δ: constant, a ramp, one switch, a switch back and "
            "forth, or a function of the cycle.",
        )
    )
    selfish_payoff: float = _amount(3.0, "The reward of a selfish act, before the shared cost.")
    cooperative_payoff: float = _amount(1.0, "The reward of a cooperative act, likewise.")
    altruistic_payoff: float = _amount(-3.0, "The reward of an altruistic act, likewise.")
    delta: float = _amount(1.0, "Δ at first: what a selfish act adds to the shared cost.")
    final_delta: float = _amount(0.0, "The Δ that a changing environment moves to.")
    delta_cycles: int = Field(
        1500, ge=1, le=10**15, description="The cycles that Δ takes to ramp, or between switches."
    )

    @property
    def payoffs(self) -> tuple[float, float, float]:
        """The three actions' rewards, before the shared cost."""
        return self.selfish_payoff, self.cooperative_payoff, self.altruistic_payoff

    @pydantic.field_validator("environment", mode="before")
    @classmethod
    def _known_environment(cls, environment: Any) -> Any:
        if not callable(environment) and str(environment) not in ENVIRONMENTS:
            raise ValueError(
                f"unknown environment {environment!r}. {suggest(environment, ENVIRONMENTS)}"
            )
        return environment


@register_model("commons")
class CommonsModel(GameModel):
    """Moriyama and Numao's game: each earns its action's payoff, less a cost that all share.

    The shared cost is Δ × (selfish − altruistic), over the whole ring.
    """

    Parameters = CommonsParameters
    actions = game.ACTIONS
    variables: ClassVar = {"shared_cost": 0.0, "delta": 1.0}
    records_slopes = True
    shared_cost: float
    is_held = False

    @compiled
    def update_world(self) -> None:
        """Follow the schedule of Δ, and work out the shared cost."""
        if not self.is_held and self.schedule != _BY_FUNCTION:
            self.delta = self.scheduled(self.cycle)
        self.shared_cost = shared_cost(self.delta, self.counts[SELFISH], self.counts[ALTRUISTIC])

    @compiled
    def payoff(self, me: Any, others: Sequence[Any]) -> float:
        """Return the action's payoff, less the shared cost."""
        return self.payoffs[me.action] - self.shared_cost

    @compiled
    def scheduled(self, cycle: int) -> float:
        """Return Δ in a cycle, under a named environment."""
        given = self.parameters
        return scheduled_delta(
            self.schedule, cycle, given.delta, given.final_delta, given.delta_cycles
        )

    @functools.cached_property
    def payoffs(self) -> tuple[float, float, float]:
        """The three actions' rewards, before the shared cost."""
        given = self.parameters
        return given.selfish_payoff, given.cooperative_payoff, given.altruistic_payoff

    @functools.cached_property
    def schedule(self) -> int:
        """The environment's number."""
        environment = self.parameters.environment
        return _BY_FUNCTION if callable(environment) else ENVIRONMENTS.index(environment)

    @property
    def delta(self) -> float:
        """Δ in the last cycle. Assign a number to hold Δ there, or `None` to release it."""
        return float(self._variable("delta")[0])

    @delta.setter
    def delta(self, value: float | None) -> None:
        if value is not None:
            self._variable("delta")[0] = _checked_delta(value, "delta")
        elif self.schedule != _BY_FUNCTION:
            self._variable("delta")[0] = self.scheduled(max(self.cycle - 1, 0))
        if not (self._driver and self._driver.is_in_game):
            self.is_held = value is not None

    @property
    def alpha(self) -> float:
        """The filters' mean slope below the neighborhood mean."""
        return self._mean_slope("alpha")

    @property
    def beta(self) -> float:
        """Their mean slope above it."""
        return self._mean_slope("beta")

    def reward_levels(self, delta: float | None = None) -> dict[str, float]:
        """Return the total reward of `selfish`, `random` and `best` play, by default at `delta`."""
        delta = self.delta if delta is None else float(delta)
        return game.reward_levels(self.parameters.n_agents, self.payoffs, delta)

    def _before_cycle(self) -> Callable[[], None] | None:
        return self._follow_function if self.schedule == _BY_FUNCTION else None

    def _follow_function(self) -> None:
        if not self.is_held:
            delta = self.parameters.environment(self.cycle)
            self._variable("delta")[0] = _checked_delta(delta, "environment")


def _checked_delta(value: Any, name: str) -> float:
    if not isinstance(value, numbers.Real) or not abs(float(value)) <= MAX_AMOUNT:
        raise ValueError(f"{name}: Δ should be a number within ±{MAX_AMOUNT:g}; got {value!r}")
    return float(value)
