"""The Solara app: a page for each registered model, and Compare, over one tab's state."""

from typing import Any, ClassVar
from urllib.parse import quote, unquote

import solara

from server.compare.comparison import Comparison
from server.compare.page import ComparePage
from server.compare.study import Study
from server.pages import COMPARE, HOME, menu, new_player, page_of, watched_models
from server.shared.widgets import STYLE, box, draw
from server.shared.wording import explain


class Tab:
    """What one browser tab holds. A run is kept while another page is open."""

    first_study: ClassVar[Study | None] = None

    def __init__(self) -> None:
        self.comparison = Comparison(watched_models(), self.first_study)
        self._players: dict[str, Any] = {}

    def page(self, name: str) -> Any:
        """Return the page of a model, or Compare."""
        if name == COMPARE:
            return ComparePage(self.comparison)
        if name not in self._players:
            try:
                self._players[name] = new_player(name)
            except Exception as error:  # A plugin's code can raise anything.
                problem = f"{name} cannot start with its defaults. {explain(error)}"
                return solara.Text(problem, classes=["ml-problem", "ml-empty"])
        return page_of(self._players[name]).key(name)


@solara.component
def Layout(children: list[object]) -> None:
    """The menu and the open page. Only a layout keeps its state as the path changes."""
    tab, router = solara.use_memo(Tab, []), solara.use_router()
    solara.use_effect(lambda: tab.comparison.cancel, [])
    name = unquote(router.path.strip("/")) or HOME
    with box("app"):
        solara.Style(STYLE)
        solara.Title(f"{name.capitalize()} · mesa-learners")
        draw("shared/menu", menu(name), lambda sent: router.push(*sent))
        tab.page(name)


routes = [
    solara.Route("/", component=solara.Div, layout=Layout),
    *(solara.Route(quote(name), component=solara.Div) for name in (*watched_models(), COMPARE)),
]
