"""Any repeated game on a network, played by agents that learn."""

from mesa_learners.games.bundled.el_farol import ElFarol
from mesa_learners.games.bundled.matrix import MatrixGame
from mesa_learners.games.bundled.pricing import Pricing
from mesa_learners.games.bundled.public_goods import PublicGoods
from mesa_learners.games.probing import forced_response, greedy_copy, limit_cycle

__all__ = [
    "ElFarol",
    "MatrixGame",
    "Pricing",
    "PublicGoods",
    "forced_response",
    "greedy_copy",
    "limit_cycle",
]
