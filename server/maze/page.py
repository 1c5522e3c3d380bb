"""The Maze page."""

import solara

from server.maze import scenes
from server.maze.player import MazePlayer
from server.shared import layout
from server.shared.widgets import box, draw, use_commands


@solara.component
def MazePage(player: MazePlayer) -> None:
    """The maze as the agent sees it, its error, and the users that it has met."""
    send = use_commands(player)
    model, history = player.timeline.model, player.timeline.history
    name = player.form.settings["maze"]
    editing = {"name": name, "drawing": str(model.maze)}
    with box("page"):
        with layout.stage(player, send):
            layout.warnings(player.warnings())
            with box("row", "upper"):
                with box("card"):
                    draw("maze/map", scenes.values_map(model, name) | {"editing": editing}, send)
                with box("card"):
                    draw("maze/map", scenes.error_map(model))
            with box("row", "lower"):
                with box("card", "wide"):
                    draw("shared/chart", scenes.rmse_chart(model, history, player.earlier_curve()))
                with box("card"):
                    draw("maze/similarity", scenes.similarity(model))
        with box("side"):
            layout.parameters(player.form, send)
