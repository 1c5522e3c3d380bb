"""The types that the paper's are compared against."""

from commons_model.game import ACTIONS
from mesa_learners.games.population.fixed_actions import FixedAction, always
from mesa_learners.games.types.learning import ExpectedSarsa, Hysteretic, Sarsa
from mesa_learners.games.types.social import (
    AverageAbove,
    AverageBelow,
    EmphasizeAbove,
    EmphasizeBelow,
    InequityAverse,
    Prosocial,
    SocialValueOrientation,
)
from mesa_learners.games.types.strategies import ConditionalCooperator, RandomChoice

AlwaysSelfish, AlwaysCooperative, AlwaysAltruistic = (always(*each) for each in enumerate(ACTIONS))

__all__ = [
    "AlwaysAltruistic",
    "AlwaysCooperative",
    "AlwaysSelfish",
    "AverageAbove",
    "AverageBelow",
    "ConditionalCooperator",
    "EmphasizeAbove",
    "EmphasizeBelow",
    "ExpectedSarsa",
    "FixedAction",
    "Hysteretic",
    "InequityAverse",
    "Prosocial",
    "RandomChoice",
    "Sarsa",
    "SocialValueOrientation",
]
