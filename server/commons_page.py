"""The Commons page."""

import solara

from commons_model import CommonsModel
from server import commons_agents, commons_charts, playing, widgets
from server.commons_player import CommonsPlayer
from server.forms import explain
from server.widgets import box


@solara.component
def CommonsPage(player: CommonsPlayer) -> None:
    """The ring, the charts and the form, and the inside of the agent that was clicked."""
    redraws = playing.use_redraws(player)
    model = player.timeline.model
    run = model, player.timeline.history, player.timeline.length
    totals = commons_charts.reward_curve(*run).y
    recent = min(model.cycle, commons_charts.stretch(model, player.timeline.length))
    ring = commons_agents.ring(model, player.selected, totals[-1] if recent else 0, recent)
    with box("page"):
        with box("main"):
            playing.controls(player, redraws)
            with box("row", "upper"):
                with box("card", "square"):
                    widgets.ring(ring, redraws(player.pick))
                with box("card", "wide"):
                    widgets.chart(commons_charts.reward_chart(*run, player.earlier_curve()))
            with box("row", "lower"):
                with box("card"):
                    widgets.chart(commons_charts.actions_chart(*run))
                with box("card"):
                    widgets.chart(commons_charts.slopes_chart(*run))
                with box("card"):
                    widgets.chart(commons_charts.delta_chart(*run))
                    widgets.delta(player.delta_scene(), redraws(player.hold_delta))
        with box("side"):
            playing.parameters(player, redraws)
            if player.selected is not None:
                inspector(model, player.selected, redraws(player.pick))


def inspector(model: CommonsModel, place: int, on_close: widgets.Event | None) -> None:
    """Add a card with one agent's signals, filter and Q-table."""
    with box("card", "inspector"):
        signals = commons_agents.signals(model, place) | {"closes": on_close is not None}
        widgets.signals(signals, on_close)
        try:
            widgets.chart(commons_agents.filter_chart(model, place))
            widgets.q_table(commons_agents.q_table(model, place))
        except Exception as error:  # These call a plugin's filter and policy.
            solara.Text(f"This agent cannot be drawn. {explain(error)}", classes=["ml-problem"])
