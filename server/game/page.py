"""The page of any game."""

import solara

from server.game.charts import reward_chart
from server.game.inspector import use_inspector
from server.game.player import GamePlayer
from server.shared import layout
from server.shared.widgets import box, draw, use_commands


@solara.component
def GamePage(player: GamePlayer) -> None:
    """The agents, the charts and the form, and the inside of the agent that was clicked."""
    send = use_commands(player)
    with box("page"):
        with layout.stage(player, send):
            with box("row", "upper"):
                with box("card"):
                    draw("game/population", player.population_scene(), send)
                with box("card", "wide"):
                    draw("shared/chart", reward_chart(player.trace, player.background()))
            with box("lower", "cards"):
                player.add_cards(send)
        with box("side"):
            layout.parameters(player.form, send)
            use_inspector(player.model, player.selected, send)
