"""The commons game as a PettingZoo parallel environment. It needs the `pettingzoo` extra."""

from typing import Any

from commons_model.model import CommonsModel
from mesa_learners.games.environment import GameEnv


class CommonsEnv(GameEnv):
    """The `GameEnv` of `CommonsModel`. Action 0 is selfish, 1 cooperative and 2 altruistic."""

    metadata = GameEnv.metadata | {"name": "commons_v0"}

    def __init__(
        self, max_cycles: int = 3000, render_mode: str | None = None, **parameters: Any
    ) -> None:
        super().__init__(CommonsModel, max_cycles, render_mode, **parameters)
