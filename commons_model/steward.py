"""The steward, our own answer to the commons."""

from mesa_learners.games.types.steward import Steward

__all__ = ["Steward"]
