"""The link to the browser: Vue templates draw scenes, and send commands back.

A template keeps no state of the run. It shows the scene that it was last given, so a control
cannot differ from what is running.
"""

import functools
import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import solara
import traitlets
from ipyvuetify.VuetifyTemplate import VuetifyTemplate

Scene = dict[str, Any]
"""What a template draws, as JSON."""

Send = Callable[[list[Any]], object]
"""Takes what a template sends: the name of a command, and then its arguments."""

Method = TypeVar("Method", bound=Callable[..., object])

_FOLDER = Path(__file__).parent
STYLE = (_FOLDER / "style.css").read_text(encoding="utf-8")
_PARTS = {
    f"ml-{name}": (_FOLDER / f"{name}.vue").read_text(encoding="utf-8")
    for name in ("clock", "control")
}


class PageState:
    """The state behind a page.

    Attributes:
        frame: The number of times that a command has changed it.
    """

    frame = 0


def command(method: Method) -> Method:
    """Let templates call a method of a `PageState`. Unless it returns False, the page redraws."""
    method.is_command = True  # type: ignore[attr-defined]
    return method


def use_commands(state: PageState) -> Send:
    """Return the function through which a page's templates command its state."""
    _, show_frame = solara.use_state(state.frame)

    def send(message: list[Any]) -> None:
        name, *arguments = message
        if not hasattr(method := getattr(state, name), "is_command"):
            raise ValueError(f"{name!r} is not a command.")
        if method(*arguments) is not False:
            state.frame += 1
            show_frame(state.frame)

    return send


def draw(template: str, scene: Scene, send: Send | None = None) -> None:
    """Add a scene to the page. `template` is a path in this package, such as "shared/chart"."""
    # As one string: Reacton, ipywidgets and Vue would each walk a dictionary, several times.
    text = json.dumps(scene, ensure_ascii=False)
    _widget_class(template).element(text=text, handler=send, components=_PARTS if send else None)


def box(*classes: str) -> Any:
    """Return a container with the style sheet's `ml-` classes of these names."""
    return solara.Div(classes=[f"ml-{name}" for name in classes])


class _Template(VuetifyTemplate):
    text = traitlets.Unicode().tag(sync=True)
    receipt = traitlets.CFloat().tag(sync=True)
    handler = traitlets.Any()

    def vue_send(self, message: list[Any]) -> None:
        self.handler(message)

    def vue_ask_for_receipt(self, number: float) -> None:
        # Messages keep their order, so a control that gets this has had its answer.
        self.receipt = number


@functools.cache
def _widget_class(template: str) -> Any:
    return type("Template", (_Template,), {"template_file": f"{_FOLDER.parent / template}.vue"})
