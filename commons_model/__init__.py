"""A tragedy of the commons with self-tuning reward filters (Moriyama and Numao)."""

from commons_model import paper_types
from commons_model.agents import CommonsAgent
from commons_model.game import ACTIONS, ALTRUISTIC, COOPERATIVE, SELFISH
from commons_model.model import CommonsModel
from commons_model.parameters import CommonsParameters, agent_types, register

__all__ = [
    "ACTIONS",
    "ALTRUISTIC",
    "COOPERATIVE",
    "SELFISH",
    "CommonsAgent",
    "CommonsModel",
    "CommonsParameters",
    "agent_types",
    "paper_types",
    "register",
]
