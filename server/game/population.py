"""The picture of a game's agents, and the user's choices about it."""

import base64
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_learners import GameModel
from mesa_learners.model import Columns
from server.game import placing
from server.game.colors import WAITING, action_colors, are_a_scale, ramp, type_colors
from server.shared.widgets import PageState, Scene, command
from server.shared.wording import number

COLORINGS = ("action", "type", "reward")
_REWARD_SHADES = 32
_MOST_MARKED_NEIGHBORS = 60


class Selection(PageState):
    """Which agent is open, and what the agents are colored by.

    Attributes:
        selected: The open agent's place in the population.
        coloring: One of `COLORINGS`.
    """

    model: GameModel
    selected: int | None = None
    coloring = COLORINGS[0]

    @command
    def pick(self, place: int | None) -> None:
        """Open an agent, or none."""
        is_there = place is not None and 0 <= place < self.model.parameters.n_agents
        self.selected = place if is_there else None

    @command
    def move(self, places: int) -> None:
        """Open the agent that is so many places further on."""
        self.pick(((self.selected or 0) + places) % self.model.parameters.n_agents)

    @command
    def color_by(self, coloring: str) -> None:
        """Pick one of `COLORINGS`."""
        self.coloring = coloring


def population(selection: Selection, total: float, cycles: int = 1) -> Scene:
    """Return the agents, with their `total` reward as a mean of the last `cycles`."""
    model, chosen = selection.model, selection.selected
    now = model.snapshot()
    shades, palette, legend = _coloring(model, now, selection.coloring)
    neighbors = [] if chosen is None else model.network.neighbors(chosen).tolist()
    scene = {
        "coloring": selection.coloring,
        "colorings": [{"value": coloring} for coloring in COLORINGS],
        "palette": palette,
        "chosen": chosen,
        "neighbors": neighbors if len(neighbors) <= _MOST_MARKED_NEIGHBORS else [],
        **legend,
    }
    if shape := placing.image_shape(model):
        return scene | _image(model, shape, shades, palette)
    return scene | _discs(model, now, shades, selection.coloring) | _pool(model, total, cycles)


def _image(
    model: GameModel, shape: tuple[int, int], shades: NDArray[Any], palette: list[str]
) -> Scene:
    stride = -(-len(palette) // 256)  # A pixel is one byte.
    return {
        "note": "click one" if model.network.shape else "in rows, by number; click one",
        "shape": shape,
        "palette": palette[::stride],
        "pixels": base64.b64encode((shades // stride).astype(np.uint8).tobytes()).decode(),
    }


def _discs(model: GameModel, now: Columns, shades: NDArray[Any], coloring: str) -> Scene:
    types = model.type_names
    has_outlines = len(types) > 1 and coloring != "type"
    return vars(placing.discs(model)) | {
        "note": "click one",
        "is_circle": placing.is_circle(model),
        "shades": shades.tolist(),
        "actions": [model.actions[a] if model.cycle else "waiting" for a in now["action"].tolist()],
        "types": now["type"].tolist(),
        "type_names": types,
        "outlines": _keys(types, type_colors(types, model.actions)) if has_outlines else [],
    }


def _pool(model: GameModel, total: float, cycles: int) -> Scene:
    """Return the total reward, if there is room for it in the middle."""
    if placing.has_links(model):
        return {}
    text = number(total, 0 if abs(total) >= 10 else 2) if model.cycle else "–"
    return {"pool": {"total": text, "note": f"mean of {cycles:,}" if cycles > 1 else ""}}


def _coloring(
    model: GameModel, now: Columns, coloring: str
) -> tuple[NDArray[Any], list[str], Scene]:
    """Return each agent's place in a palette, the palette, and its `keys` or `scale`."""
    if coloring == "type":
        types = model.type_names
        palette = type_colors(types, model.actions)
        return now["type"], palette, {"keys": _keys(types, palette)}
    if coloring == "action":
        shades, palette = now["action"], action_colors(model.actions)
        legend: Scene = {"keys": _keys(model.actions, palette)}
        if are_a_scale(model.actions):
            legend = {"scale": [model.actions[0], model.actions[-1]]}
    else:
        low, high, palette = now["reward"].min(), now["reward"].max(), ramp(_REWARD_SHADES)
        shades = np.rint((now["reward"] - low) / ((high - low) or 1) * (_REWARD_SHADES - 1))
        legend = {"scale": [number(low, 2), number(high, 2)]}
    if not model.cycle:
        return np.zeros(len(shades), int), [WAITING], {"keys": _keys(("yet to act",), [WAITING])}
    return shades.astype(int), palette, legend


def _keys(labels: tuple[str, ...], colors: list[str]) -> list[Scene]:
    return [{"label": label, "color": color} for label, color in zip(labels, colors, strict=True)]
