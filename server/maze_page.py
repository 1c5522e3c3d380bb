"""The Maze page."""

from typing import Any

import solara

from maze_model import MazeModel
from server import forms, maze_scenes, playing, widgets
from server.charts import Curve
from server.maze_form import MazeForm, check_for_page
from server.player import Player, Seed
from server.timeline import Timeline
from server.widgets import box


class MazePlayer(Player[MazeModel]):
    """One tab's run of the maze model. Its steps are the agent's real steps."""

    unit = "step"
    story_speed = 1000
    stories = (
        ("Start afresh", "Each new user is learned from nothing", {"method": "dyna"}),
        ("Rehearse others", "Past users' models help with the next", {"method": "mula-roulette"}),
        ("Pool experience", "All users' outcomes make one prior", {"method": "mula-pooled"}),
    )

    def __init__(self) -> None:
        fields = [*forms.model_fields(MazeModel), *forms.fields_of(Seed)]
        first = ("method", "maze", "stochastic_cells", "n_users", "user_kinds", "steps_per_user")
        super().__init__(MazeForm(fields, (*first, "run_seed")))

    def build(self, values: dict[str, Any]) -> Timeline[MazeModel]:
        """Return a new run with the form's values."""
        run_seed = forms.take(values, Seed).run_seed
        check_for_page(values)
        model = MazeModel(run_seed=run_seed, **values)
        return Timeline(model, model.total_steps, MazeModel.advance)

    def main_curve(self) -> Curve:
        """Return the error so far."""
        return maze_scenes.rmse_curve(self.timeline.model, self.timeline.history)


@solara.component
def MazePage(player: MazePlayer) -> None:
    """The maze as the agent sees it, its error, and the users that it has met."""
    redraws = playing.use_redraws(player)
    model, history = player.timeline.model, player.timeline.history
    errors = maze_scenes.rmse_chart(model, history, player.earlier_curve())
    with box("page"):
        with box("main"):
            playing.controls(player, redraws)
            with box("row", "upper"):
                with box("card"):
                    widgets.maze(maze_scenes.values_map(model))
                with box("card"):
                    widgets.maze(maze_scenes.error_map(model))
            with box("row", "lower", "tall"):
                with box("card", "wide"):
                    widgets.chart(errors)
                with box("card"):
                    widgets.similarity(maze_scenes.similarity(model))
        with box("side"):
            playing.parameters(player, redraws)
