"""The Vue templates in `vue/`. Each draws a scene, and sends what the user does to `event_*`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import solara

from server.forms import Scene

Event = Callable[[Any], object]

STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


@solara.component_vue("vue/chart.vue")
def Chart(scene: Scene) -> None:
    """Curves, bands and levels."""


@solara.component_vue("vue/form.vue")
def Fields(scene: Scene, event_fill: Event) -> None:
    """A form. Sends a field's name and text."""


@solara.component_vue("vue/transport.vue")
def Transport(scene: Scene, event_command: Event) -> None:
    """Play, pause and the rest. Sends the name of a `Player`'s method, and its arguments."""


@solara.component_vue("vue/stories.vue")
def Stories(scene: Scene, event_tell: Event) -> None:
    """Large buttons. Sends a button's index."""


@solara.component_vue("vue/ring.vue")
def AgentRing(scene: Scene, event_pick: Event) -> None:
    """The commons' agents. Sends an agent's place."""


@solara.component_vue("vue/signals.vue")
def Signals(scene: Scene, event_pick: Event | None) -> None:
    """One agent's signals. Sends `None` when it is closed."""


@solara.component_vue("vue/q_table.vue")
def QTable(scene: Scene) -> None:
    """One agent's action values."""


@solara.component_vue("vue/delta.vue")
def DeltaControl(scene: Scene, event_hold: Event) -> None:
    """A slider and a field for Δ. Sends text, which is empty to resume the schedule."""


@solara.component_vue("vue/menu.vue")
def Menu(scene: Scene, event_go: Event) -> None:
    """The links to the pages. Sends a page's path."""


@solara.component_vue("vue/maze.vue")
def MazeMap(scene: Scene) -> None:
    """A maze with a heat map and arrows."""


@solara.component_vue("vue/similarity.vue")
def Similarity(scene: Scene) -> None:
    """How alike the users are, and who is being rehearsed."""


@solara.component_vue("vue/contenders.vue")
def Contenders(scene: Scene, event_command: Event) -> None:
    """What to compare, and the progress. Sends the name of a `Comparison`'s method, and more."""


@solara.component_vue("vue/heading.vue")
def StudyHeading(scene: Scene, event_show: Event) -> None:
    """A study's name and its measures. Sends a measure's name."""


@solara.component_vue("vue/table.vue")
def Intervals(scene: Scene) -> None:
    """A table of means and their intervals."""


def box(*classes: str) -> Any:
    """Return a container with the style sheet's `ml-` classes of these names."""
    return solara.Div(classes=[f"ml-{name}" for name in classes])
