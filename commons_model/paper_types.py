"""The six agent types of Moriyama and Numao (§4.1). They play any game, and so live in the core."""

from mesa_learners.games.types.self_tuning import (
    FullAveraging,
    FullEmphasis,
    Interdependent,
    NoFilter,
    Subordinate,
    Supervised,
)

__all__ = [
    "FullAveraging",
    "FullEmphasis",
    "Interdependent",
    "NoFilter",
    "Subordinate",
    "Supervised",
]
