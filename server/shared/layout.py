"""The frame of a page that plays a run."""

import contextlib
from collections.abc import Iterable, Iterator
from typing import Any

import solara

from server.shared.forms import Form
from server.shared.player import Player
from server.shared.widgets import Send, box, draw


@contextlib.contextmanager
def stage(player: Player[Any], send: Send) -> Iterator[None]:
    """Add the main column: the stories, the controls, and then what is added within."""
    with box("main"):
        if player.stories:
            draw("shared/stories", player.stories_scene(), send)
        draw("shared/transport", player.transport_scene(), send)
        yield


def parameters(form: Form, send: Send) -> None:
    """Add a card with a form."""
    with box("card", "parameters"):
        draw("shared/form", form.scene(), send)


def warnings(sentences: Iterable[str]) -> None:
    """Add what a model has to say against its own results."""
    with box("warnings"):
        for sentence in sentences:
            solara.Text(sentence, classes=["ml-warning"])
