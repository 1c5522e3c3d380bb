"""One tab's run of a game."""

import functools
import time
from collections.abc import Mapping, Sequence
from typing import Any

import pydantic

from mesa_learners import GameModel, ParameterError, Parameters
from mesa_learners.model import Columns
from server.game import charts
from server.game.changes import Force
from server.game.charts import Trace
from server.game.form import (
    game_fields,
    length_of,
    main_parameters,
    make_game,
    settled_values,
    shared_settings,
)
from server.game.population import Selection, population
from server.shared.charts import Curve
from server.shared.fields import fields_of, take, type_choices
from server.shared.player import SPEEDS, Player, Seed, Story
from server.shared.timeline import Timeline
from server.shared.widgets import Scene, Send, box, command, draw

MAX_ROWS = 200_000
MAX_TRAINING_SECONDS = 20


class _Training(Parameters):
    training_cycles: int = pydantic.Field(
        0,
        ge=0,
        le=10**9,
        description="The most cycles to learn in before the run on show, which is then played "
        "without learning.",
    )


class GamePlayer(Player[GameModel], Selection):
    """A run with its pictures. A subclass adds what is particular to one game."""

    unit = "cycle"

    def __init__(self, game: type[GameModel], stories: Sequence[Story] = ()) -> None:
        self.game = game
        super().__init__(
            game_fields(game) | fields_of(_Training, Seed), self.first_fields(), stories
        )
        if not stories:
            self.speed = min(SPEEDS, key=lambda speed: abs(10 * speed - self.timeline.length))

    @property
    def model(self) -> GameModel:  # type: ignore[override]
        """The model, as it is at the timeline's position."""
        return self.timeline.model

    @property
    def trace(self) -> Trace:
        """The run so far."""
        run = self.timeline
        return Trace(run.model, run.history, run.length, _row_spacing(run.most_steps), run.start)

    def first_fields(self) -> list[str]:
        """Return the names of the fields in plain view."""
        return [
            "agent_type",
            *main_parameters(self.game),
            "graph",
            "n_agents",
            "cycles",
            "run_seed",
        ]

    def build(self, values: dict[str, Any]) -> tuple[Timeline[GameModel], Mapping[str, Any]]:
        """Return a new run with the form's values, and the value of every field in it."""
        pages_own = length_of(self.game), _Training, Seed
        length, training, seed = (take(values, each) for each in pages_own)
        model = make_game(self.game, values, seed.run_seed)
        settled = settled_values(model, values)
        settled |= {
            name: value for name, value in shared_settings(model).items() if name not in values
        }
        if training.training_cycles:
            _train(model, training.training_cycles)
        play = functools.partial(_play, spacing=_row_spacing(length.cycles))
        timeline = Timeline(model, length.cycles, play, self.script)
        # Which types fit may depend on the parameters, as the actions do.
        self.form.fields["agent_type"].choices = type_choices(model.types)
        if (self.selected or 0) >= model.parameters.n_agents:
            self.selected = None
        return timeline, settled | dict(length) | dict(training) | dict(seed)

    @command
    def force(self, action: int) -> None:
        """Have the open agent take an action in the next cycle."""
        if self.selected is not None:
            self.timeline.change(Force(self.selected, action))

    def main_curve(self) -> Curve:
        """Return the total reward so far."""
        return charts.reward_curve(self.trace)

    def recent_total(self) -> float:
        """Return the latest point of the total reward."""
        totals = self.trace.means("total_reward")
        return float(totals[-1]) if len(totals) else self.model.total_reward

    def population_scene(self) -> Scene:
        """Return the picture of the agents."""
        cycles = min(len(self.timeline.history), self.trace.stretch)
        return population(self, self.recent_total(), cycles)

    def background(self) -> list[Curve]:
        """Return what the total reward is drawn against."""
        return [earlier] if (earlier := self.earlier_curve()) else []

    def charted_variables(self) -> list[str]:
        """Return the names of the measures that get a plain chart each."""
        return list(self.model.variables)

    def add_cards(self, send: Send) -> None:
        """Add the small charts."""
        trace, variables = self.trace, self.charted_variables()
        scenes = [charts.actions_chart(trace), *charts.type_charts(trace)]
        scenes += [charts.variable_chart(trace, name) for name in variables]
        if self.model.records_slopes:
            scenes.append(charts.slopes_chart(trace))
        for scene in scenes:
            with box("card"):
                draw("shared/chart", scene)


def _row_spacing(cycles: int) -> int:
    # It is odd, so that play which alternates between two states is seen in both.
    return -(-cycles // MAX_ROWS) | 1


def _play(model: GameModel, cycles: int, spacing: int) -> Columns:
    columns = model.run_steps(cycles)
    is_kept = columns["cycle"] % spacing == 0
    return charts.charted_rows(model, lambda name: columns[name][is_kept])


def _train(model: GameModel, cycles: int) -> None:
    deadline = time.perf_counter() + MAX_TRAINING_SECONDS
    while model.running and (left := cycles - model.cycle):
        if time.perf_counter() > deadline:
            problem = f"this page trains for {MAX_TRAINING_SECONDS} s, or {model.cycle:,} cycles"
            raise ParameterError({"training_cycles": f"{problem} here; got {cycles}"})
        model.run(block := min(left, 1 + model.cycle // 4), every=block)
    model.learning = False
