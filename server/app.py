"""The Solara app: three pages over one tab's state."""

import functools
from typing import ClassVar

import solara
import solara.lab

from server import widgets
from server.commons_page import CommonsPage
from server.commons_player import CommonsPlayer
from server.compare_page import ComparePage
from server.comparison import Comparison
from server.maze_page import MazePage, MazePlayer
from server.study import Study

_PAGES = {"/": "Commons", "/maze": "Maze", "/compare": "Compare"}


class Tab:
    """What one browser tab holds. A run is kept while another page is open."""

    first_study: ClassVar[Study | None] = None

    def __init__(self) -> None:
        self.comparison = Comparison(self.first_study)

    @functools.cached_property
    def commons(self) -> CommonsPlayer:
        """The run on the Commons page."""
        return CommonsPlayer()

    @functools.cached_property
    def maze(self) -> MazePlayer:
        """The run on the Maze page."""
        return MazePlayer()


@solara.component
def Layout(children: list[object]) -> None:
    """The menu and the open page. Only a layout keeps its state as the path changes."""
    tab, router = solara.use_memo(Tab, []), solara.use_router()
    solara.use_effect(lambda: tab.comparison.cancel, [])
    path = f"/{router.parts[0]}" if router.parts else "/"
    pages = [{"path": to, "label": label, "is_open": to == path} for to, label in _PAGES.items()]
    with widgets.box("app"):
        solara.Style(widgets.STYLE)
        solara.Title(f"{_PAGES[path]} · mesa-learners")
        with widgets.box("header"):
            widgets.menu({"pages": pages}, lambda sent: router.push(*sent))
            solara.lab.ThemeToggle()
        if path == "/maze":
            MazePage(tab.maze)
        elif path == "/compare":
            ComparePage(tab.comparison)
        else:
            CommonsPage(tab.commons)


routes = [
    solara.Route(
        path.strip("/") or "/", component=solara.Div, layout=Layout if path == "/" else None
    )
    for path in _PAGES
]
