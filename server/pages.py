"""Which registered models have a page, and which kind of page each gets."""

from typing import Any
from urllib.parse import quote

from commons_model import CommonsModel
from maze_model import MazeModel
from mesa_learners import GameModel, LearningModel, models
from server.commons.player import CommonsPlayer
from server.game.page import GamePage
from server.game.player import GamePlayer
from server.game.stories import STORIES
from server.maze.page import MazePage
from server.maze.player import MazePlayer
from server.shared.widgets import Scene

HOME, COMPARE = "commons", "compare"
_PAPERS = (HOME, "maze")
# Solara answers at these paths itself.
_TAKEN = (COMPARE, "static", "jupyter", "_solara", "readyz", "resourcez")


def watched_models() -> dict[str, type[LearningModel]]:
    """Return the games and the mazes, or raise `ValueError` if one's name cannot be a path."""
    names = dict.fromkeys([*_PAPERS, *models])
    found = {
        name: models[name] for name in names if issubclass(models[name], GameModel | MazeModel)
    }
    for name in found:
        if name in _TAKEN or "/" in name:
            raise ValueError(f"No model's page can be at /{name}. Register it by another name.")
    return found


def new_player(name: str) -> GamePlayer | MazePlayer:
    """Return a run of a model, ready to play."""
    model: type[Any] = models[name]
    if issubclass(model, MazeModel):
        return MazePlayer(model)
    if issubclass(model, CommonsModel):
        return CommonsPlayer(model)
    return GamePlayer(model, STORIES.get(name, ()))


def page_of(player: GamePlayer | MazePlayer) -> Any:
    """Return the page that shows a run."""
    return MazePage(player) if isinstance(player, MazePlayer) else GamePage(player)


def menu(open_page: str) -> Scene:
    """Return the menu: the two papers, the other games in one list, and Compare."""

    def link(name: str) -> Scene:
        label = name.capitalize() if name in (*_PAPERS, COMPARE) else name
        return {"path": "/" + quote(name) * (name != HOME), "label": label}

    games = [link(name) for name in watched_models() if name not in _PAPERS]
    entries = [{"label": name, "pages": [link(name)]} for name in (*_PAPERS, COMPARE)]
    entries.insert(len(_PAPERS), {"label": "Games", "pages": games})
    return {"entries": entries, "path": link(open_page)["path"]}
