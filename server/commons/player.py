"""One tab's run of the commons."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from commons_model import CommonsModel, CommonsParameters
from mesa_learners import GameModel, ParameterError
from server.commons import scenes
from server.game.player import GamePlayer
from server.shared.charts import Curve
from server.shared.player import Story
from server.shared.timeline import Timeline
from server.shared.widgets import Scene, Send, box, command, draw
from server.shared.wording import as_text

_IMITATION = {
    "n_agents": "30",
    "placement": "alternating",
    "imitation": "fermi",
    "imitation_period": "300",
    "cycles": "9000",
}
_STORIES = (
    Story("The tragedy", "Each learns from its own reward", {"agent_type": "nf"}),
    Story("The cure", "Each tunes a filter on its reward", {"agent_type": "gf-int"}),
    Story("Stewards", "Each learns what helps its neighbors", {"agent_type": "steward"}),
    Story(
        "Changing times",
        "The shared cost fades away",
        {"agent_type": "gf-int", "environment": "dynamic"},
    ),
    Story(
        "Overrun",
        "Stewards copy the free riders",
        {"agent_type": "steward:9,nf:1"} | _IMITATION,
        speed=1000,
    ),
    Story(
        "Holding out",
        "The free riders copy kantians",
        {"agent_type": "kantian:9,nf:1"} | _IMITATION,
        speed=1000,
    ),
)


@dataclass(frozen=True)
class HoldDelta:
    """Holds Δ at a value, or with `None` returns it to its schedule."""

    value: float | None
    subject = "delta"

    def apply(self, model: CommonsModel) -> None:
        """Make the change."""
        model.delta = self.value

    def describe(self, model: CommonsModel) -> str:
        """Return it in a few words."""
        return "Δ released" if self.value is None else f"Δ held at {as_text(self.value)}"


class CommonsPlayer(GamePlayer):
    """Adds the stories, the levels of reward, and a hand on Δ."""

    model: CommonsModel

    def __init__(self, game: type[CommonsModel] = CommonsModel) -> None:
        super().__init__(game, _STORIES)

    def build(self, values: dict[str, Any]) -> tuple[Timeline[GameModel], Mapping[str, Any]]:
        """Return a new run, to which a message about Δ no longer applies."""
        self._delta_problem = ""
        return super().build(values)

    @command
    def reset(self) -> None:
        """Start the run afresh, likewise."""
        self._delta_problem = ""
        super().reset()

    def first_fields(self) -> list[str]:
        """Return the names of the fields in plain view."""
        return ["agent_type", "environment", "n_agents", "neighborhood_size", "cycles", "run_seed"]

    def population_scene(self) -> Scene:
        """Return the picture of the agents, with water in the pool."""
        return scenes.with_water(super().population_scene(), self.model, self.recent_total())

    def background(self) -> list[Curve]:
        """Return the levels of reward, and the run before."""
        return scenes.level_curves(self.trace, self.model) + super().background()

    def charted_variables(self) -> list[str]:
        """Return none: the shared cost only mirrors the total reward, and Δ has its own card."""
        return []

    def add_cards(self, send: Send) -> None:
        """Add the small charts, and Δ with its controls."""
        super().add_cards(send)
        with box("card").key("delta"):
            draw("shared/chart", scenes.delta_chart(self.trace, self.model))
            draw("commons/delta", self.delta_scene(), send)

    @command
    def hold_delta(self, text: str) -> None:
        """Hold Δ at a typed value from this cycle on. No text resumes the schedule."""
        self._delta_problem = ""
        try:
            typed = self.form.fields["delta"].parse(text.strip())
            held = CommonsParameters.check({"delta": typed}).delta if typed else None
        except ParameterError as error:
            self._delta_problem = error.problems["delta"]
        else:
            if held is not None or self._is_held():
                self.timeline.change(HoldDelta(held))

    def delta_scene(self) -> Scene:
        """Return the state of the controls for Δ."""
        delta = self.model.delta
        return {
            "text": as_text(delta if self._is_held() else round(delta, 3)),
            "range": [min(0, delta), max(2, delta)],
            "is_held": self._is_held(),
            "problem": self._delta_problem,
        }

    def _is_held(self) -> bool:
        return self.timeline.in_force(HoldDelta.subject) not in (None, HoldDelta(None))
