"""The commons game as a PettingZoo parallel environment. It needs the `pettingzoo` extra."""

import functools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from pettingzoo import ParallelEnv

from commons_model.game import ACTIONS
from commons_model.model import CommonsModel
from mesa_learners import ParameterError

Observations = dict[str, np.int64]
Infos = dict[str, dict[str, Any]]


class CommonsEnv(ParallelEnv[str, np.int64, Any]):
    """A `CommonsModel` whose actions come from outside.

    An observation is the agent's state, and a reward its raw reward. The game has no chance in
    it, so a seed changes nothing.

    Args:
        max_cycles: The cycles after which an episode is truncated.
        **parameters: The model's parameters, such as `n_agents` and `environment`.
    """

    metadata = {"name": "commons_v0", "render_modes": []}  # noqa: RUF012
    render_mode = None

    def __init__(self, max_cycles: int = 3000, **parameters: Any) -> None:
        if not isinstance(max_cycles, int) or max_cycles < 1:
            raise ParameterError({"max_cycles": f"should be at least 1; got {max_cycles!r}"})
        if "agent_type" in parameters:
            raise ParameterError({"agent_type": "does not apply: the caller picks the actions"})
        self.max_cycles, self._parameters = max_cycles, parameters
        self._chosen: Mapping[str, int] = {}
        self._start()
        self.possible_agents, self.agents = list(self._players), []
        self.action_spaces = {name: Discrete(len(ACTIONS)) for name in self._players}
        self.observation_spaces = {
            name: Discrete(len(player.learner.q)) for name, player in self._players.items()
        }

    def observation_space(self, agent: str) -> Any:
        """Return the agent's states."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """Return the actions: 0 is selfish, 1 cooperative and 2 altruistic."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Observations, Infos]:
        """Start a new game."""
        self._start()
        self.agents = list(self.possible_agents)
        return self._observe(), {name: {} for name in self.agents}

    def step(
        self, actions: dict[str, int]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play one cycle."""
        if not self.agents:
            raise RuntimeError("No game is in play; call reset().")
        for name in self.agents:
            if not self.action_spaces[name].contains(actions.get(name)):
                raise ValueError(f"{name}'s action should be 0, 1 or 2; got {actions.get(name)!r}")
        self._chosen = actions
        self.model.run_steps(1)
        names, is_over = self.agents, self.model.cycle >= self.max_cycles
        self.agents = [] if is_over else names
        return (
            self._observe(),
            {name: player.reward for name, player in self._players.items()},
            dict.fromkeys(names, False),
            dict.fromkeys(names, is_over),
            {name: {"shared_cost": self.model.shared_cost} for name in names},
        )

    def _start(self) -> None:
        self.model = CommonsModel(**self._parameters | {"agent_type": "nf", "cycles_per_step": 1})
        self._players = {f"agent_{i}": player for i, player in enumerate(self.model.agents)}
        for name, player in self._players.items():
            player.choose = functools.partial(self._choice_of, name)

    def _choice_of(self, name: str, _others: Sequence[Any]) -> int:
        return int(self._chosen[name])

    def _observe(self) -> Observations:
        return {name: np.int64(player.next_state) for name, player in self._players.items()}
