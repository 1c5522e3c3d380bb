"""One tab's run of the commons model."""

from typing import Any

from pydantic import Field

from commons_model import CommonsModel, CommonsParameters
from mesa_learners import ParameterError, Parameters
from mesa_learners.model import Columns
from server import commons_charts, forms
from server.charts import Curve
from server.commons_agents import MAX_DRAWN_AGENTS
from server.forms import Form, Scene
from server.player import Player, Seed
from server.timeline import Timeline

MAX_CYCLES = 1_000_000
MAX_NEIGHBORHOOD = 40
# A state for each arrangement of the neighbors' actions makes 3 ** size rows for every agent.
MAX_NEIGHBORHOOD_BY_ACTIONS = 7


class Length(Parameters):
    """The length of a run."""

    cycles: int = Field(3000, ge=1, le=MAX_CYCLES, description="The length of the run.")


def check_for_page(values: dict[str, Any]) -> CommonsParameters:
    """Return the checked parameters, if they are within the pages' limits."""
    parameters = CommonsParameters.check(values)
    by_actions = parameters.state_encoding == "actions"
    largest = MAX_NEIGHBORHOOD_BY_ACTIONS if by_actions else MAX_NEIGHBORHOOD
    forms.refuse_above(parameters, {"n_agents": MAX_DRAWN_AGENTS, "neighborhood_size": largest})
    return parameters


def _run_cycles(model: CommonsModel, cycles: int) -> Columns:
    return commons_charts.with_delta(model, model.run_steps(cycles))


class CommonsPlayer(Player[CommonsModel]):
    """Adds a selected agent, and a hand on Δ."""

    unit = "cycle"
    story_speed = 300
    stories = (
        ("The tragedy", "Each learns from its own reward", {"agent_type": "nf"}),
        ("The cure", "Each tunes a filter on its reward", {"agent_type": "gf-int"}),
        ("Stewards", "Each learns what helps its neighbors", {"agent_type": "steward"}),
        (
            "Changing times",
            "The shared cost fades away",
            {"agent_type": "gf-int", "environment": "dynamic"},
        ),
    )

    def __init__(self) -> None:
        first = ("agent_type", "environment", "n_agents", "neighborhood_size", "cycles", "run_seed")
        form = Form(forms.model_fields(CommonsModel) + forms.fields_of(Length, Seed), first)
        form.field("agent_type")["other"] = "a mix…"
        self.selected: int | None = None
        self._delta_problem = ""
        super().__init__(form)

    def build(self, values: dict[str, Any]) -> Timeline[CommonsModel]:
        """Return a new run with the form's values."""
        cycles, run_seed = forms.take(values, Length).cycles, forms.take(values, Seed).run_seed
        n_agents = check_for_page(values).n_agents
        model = CommonsModel(run_seed=run_seed, **values)
        if self.selected is not None and self.selected >= n_agents:
            self.selected = None
        self._delta_problem = ""
        return Timeline(model, cycles, _run_cycles)

    def main_curve(self) -> Curve:
        """Return the total reward so far."""
        run = self.timeline
        return commons_charts.reward_curve(run.model, run.history, run.length)

    def pick(self, place: int | None) -> None:
        """Select an agent, or none."""
        is_there = place is not None and 0 <= place < self.timeline.model.parameters.n_agents
        self.selected = place if is_there else None

    def hold_delta(self, text: str) -> None:
        """Hold Δ at a typed value from this cycle on. No text resumes the schedule."""
        self._delta_problem = ""
        try:
            held = CommonsParameters.check({"delta": text.strip()}).delta if text.strip() else None
        except ParameterError as error:
            self._delta_problem = error.problems["delta"]
        else:
            self.timeline.edit(delta=held)

    def delta_scene(self) -> Scene:
        """Return the state of the control for Δ."""
        held = self.timeline.edited("delta")
        return {
            "text": forms.as_text(round(self.timeline.model.delta, 3) if held is None else held),
            "is_held": held is not None,
            "problem": self._delta_problem,
        }
