"""A tragedy of the commons with self-tuning reward filters (Moriyama and Numao)."""

from commons_model import paper_types, rival_types, steward
from commons_model.game import ACTIONS, ALTRUISTIC, COOPERATIVE, SELFISH
from commons_model.model import CommonsModel, CommonsParameters
from mesa_learners import GameAgent as CommonsAgent
from mesa_learners import mean_reward, register

agent_types = CommonsModel.types
# Our `@compiled` methods read no globals that change, so their code can be cached on disk.
CACHES_COMPILED_METHODS = True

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
