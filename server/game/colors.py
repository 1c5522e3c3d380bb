"""The colors of a game's actions and agent types, as "#rrggbb"."""

import functools
import itertools

import matplotlib as mpl
import numpy as np
from matplotlib.colors import to_hex

import batch
from batch.reporting.colors import PALETTE

WAITING = "#b4bcc8"
# Light enough for dark text, and told apart by color-blind readers.
_ACTIONS = ("#f0763a", "#7cc3ee", "#1fae85", "#e8c84a", "#cc8fc0")


@functools.cache
def ramp(size: int) -> list[str]:
    """Return colors for values in rising order."""
    return [to_hex(color) for color in mpl.colormaps["viridis"](np.linspace(0.1, 1, size))]


def are_a_scale(actions: tuple[str, ...]) -> bool:
    """Say whether there are so many actions that they are drawn as steps of a scale."""
    return len(actions) > len(_ACTIONS)


def action_colors(actions: tuple[str, ...]) -> list[str]:
    """Return each action's color."""
    return ramp(len(actions)) if are_a_scale(actions) else list(_ACTIONS[: len(actions)])


@functools.lru_cache(64)
def type_colors(types: tuple[str, ...], actions: tuple[str, ...]) -> list[str]:
    """Return each type's usual color, or a spare one where two would look alike."""
    fixed = {f"always-{a}": color for a, color in zip(actions, action_colors(actions), strict=True)}
    usual = [fixed.get(name) or batch.type_color(name) for name in types]
    spare = itertools.cycle([color for color in PALETTE if color not in usual] or PALETTE)
    return [next(spare) if color in usual[:place] else color for place, color in enumerate(usual)]
