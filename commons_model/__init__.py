"""A tragedy of the commons with self-tuning reward filters (Moriyama and Numao)."""

# In this order, so that the paper's types come first wherever types are listed.
from commons_model import paper_types, rival_types, steward
from commons_model.agents import CommonsAgent
from commons_model.filters import mean_reward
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
    "mean_reward",
    "paper_types",
    "register",
    "rival_types",
    "steward",
]
