"""The Vue templates in `vue/`. Each draws a scene, and may send a list of what the user did."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import solara

from server.forms import Scene

Event = Callable[[list[Any]], object]

STYLE = Path(__file__).with_name("style.css").read_text(encoding="utf-8")


class Template:
    """Adds the template `vue/NAME.vue` to a page, when called."""

    def __init__(self, name: str) -> None:
        def signature(text: str, event_send: Event | None = None) -> None: ...

        self._element = solara.component_vue(f"vue/{name}.vue")(signature)

    def __call__(self, scene: Scene, on_send: Event | None = None) -> None:
        """Draw a scene."""
        # As one string: Reacton, ipywidgets and Vue would each walk a dictionary, several times.
        self._element(text=json.dumps(scene, ensure_ascii=False), event_send=on_send)


chart = Template("chart")
contenders = Template("contenders")
delta = Template("delta")
form = Template("form")
heading = Template("heading")
maze = Template("maze")
menu = Template("menu")
q_table = Template("q_table")
ring = Template("ring")
signals = Template("signals")
similarity = Template("similarity")
stories = Template("stories")
table = Template("table")
transport = Template("transport")


def box(*classes: str) -> Any:
    """Return a container with the style sheet's `ml-` classes of these names."""
    return solara.Div(classes=[f"ml-{name}" for name in classes])
