"""One tab's run of the maze model."""

from collections.abc import Mapping
from typing import Any

from maze_model import MazeModel
from mesa_learners.model import Columns
from server.maze import scenes
from server.maze.editing import Spot, Tool, edited
from server.maze.form import check_maze, maze_fields
from server.shared.charts import Curve
from server.shared.fields import fields_of, take
from server.shared.forms import Upload
from server.shared.player import Player, Seed, Story
from server.shared.timeline import Timeline
from server.shared.widgets import command

_EDITED = " (edited)"
_STORIES = (
    Story("Start afresh", "Each new user is learned from nothing", {"method": "dyna"}, 1000),
    Story("Rehearse others", "Past users help with the next", {"method": "mula-roulette"}, 1000),
    Story("Pool experience", "All users' outcomes make one prior", {"method": "mula-pooled"}, 1000),
    Story(
        "Find the kindred",
        "Three kinds of user want three goals",
        {
            "method": "mula-kindred",
            "n_users": "30",
            "user_kinds": "3",
            "user_goals": "by-kind",
            "steps_per_user": "300",
            "stochastic_cells": "0",
        },
        1000,
    ),
)


class MazePlayer(Player[MazeModel]):
    """Its steps are the agent's real steps."""

    unit = "step"
    kept_by_stories = ("maze", "start", "goal", "stochastic_cells", "changed_maze", "change_step")

    def __init__(self, model: type[MazeModel] = MazeModel) -> None:
        self._model = model
        first = ("method", "maze", "stochastic_cells", "n_users", "user_kinds", "steps_per_user")
        super().__init__(maze_fields(model) | fields_of(Seed), (*first, "run_seed"), _STORIES)

    def build(self, values: dict[str, Any]) -> tuple[Timeline[MazeModel], Mapping[str, Any]]:
        """Return a new run with the form's values, and its parameters."""
        seed = take(values, Seed)
        check_maze(self._model, values)
        model = self._model(run_seed=seed.run_seed, **values)
        return Timeline(model, model.total_steps, _advance), dict(model.parameters) | dict(seed)

    def main_curve(self) -> Curve:
        """Return the error so far."""
        return scenes.rmse_curve(self.timeline.model, self.timeline.history)

    @command
    def paint(self, tool: Tool, spots: list[Spot]) -> None:
        """Start a run in the maze as a stroke of the mouse leaves it."""
        maze = self.timeline.model.maze
        if (drawing := edited(maze, tool, spots)) != str(maze):
            name = self.form.settings["maze"].removesuffix(_EDITED) + _EDITED
            self.form.drop_refused()
            self.form.fill("maze", Upload(name, drawing.encode()))

    def warnings(self) -> list[str]:
        """Return what the model has to say against the run, once it has ended."""
        model, history = self.timeline.model, self.timeline.history
        if model.running:
            return []
        return model.warnings_for({name: history.means(name, 1) for name in model.columns})


def _advance(model: MazeModel, steps: int) -> Columns:
    return model.advance(steps)
