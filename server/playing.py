"""The frame of a page that plays a run: stories, controls and the form."""

from collections.abc import Callable
from typing import Any, Protocol

import solara

from server import widgets
from server.player import Player

_COMMANDS = ("play", "pause", "step", "back", "finish", "reset", "seek", "set_speed", "tick")

Redraws = Callable[[Callable[..., object]], widgets.Event]


class Drawn(Protocol):
    """The state behind a page, which counts the times that it has been drawn."""

    frame: int


def use_redraws(player: Drawn) -> Redraws:
    """Return a wrapper that makes an event of a function: it takes a list, and then redraws."""
    _, show_frame = solara.use_state(player.frame)

    def redraws(function: Callable[..., object]) -> widgets.Event:
        def event(arguments: list[Any]) -> None:
            if function(*arguments) is not False:
                player.frame += 1
                show_frame(player.frame)

        return event

    return redraws


def dispatcher(target: object, names: tuple[str, ...]) -> Callable[..., object]:
    """Return a function that takes one of these methods' names and its arguments, and calls it."""
    methods = {name: getattr(target, name) for name in names}
    return lambda name, *arguments: methods[name](*arguments)


def controls(player: Player[Any], redraws: Redraws) -> None:
    """Add the stories and the transport bar."""
    widgets.stories(player.stories_scene(), redraws(player.tell))
    widgets.transport(
        player.transport_scene(),
        redraws(dispatcher(player, _COMMANDS)),
    )


def parameters(player: Player[Any], redraws: Redraws) -> None:
    """Add the form."""
    with widgets.box("card", "parameters"):
        widgets.form(player.form_scene(), redraws(player.fill))
