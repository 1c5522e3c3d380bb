"""The agent types that come with the package. Each plays any game."""

# In this order, so that the paper's types come first wherever types are listed.
# isort: off
from mesa_learners.games.types import self_tuning, learning, strategies, social, steward, kantian

__all__ = ["kantian", "learning", "self_tuning", "social", "steward", "strategies"]
