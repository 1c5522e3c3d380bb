"""Any game as a PettingZoo parallel environment. It needs the `pettingzoo` extra."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from gymnasium.spaces import Discrete
from numpy.typing import NDArray
from pettingzoo import ParallelEnv

from mesa_learners.games.defining.networks import RANDOM_GRAPHS
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.model import GameModel
from mesa_learners.games.population.fixed_actions import FixedAction
from mesa_learners.model import checked_count, models, settle_seed
from mesa_learners.parameters import ParameterError

Observations = dict[str, np.int64]
Infos = dict[str, dict[str, Any]]
_OF_THE_GAME = {"graph", "n_agents", "neighborhood_size", "state_encoding", "error_rate"}
_MOST_STATES = 2**62


class _Actions(Discrete):
    """An agent's actions. Given no mask, it samples those that the agent's state allows."""

    allowed: NDArray[np.int8] | None = None

    def sample(self, mask: Any = None, probability: Any = None) -> Any:
        if probability is not None:
            return super().sample(mask, probability)
        return super().sample(self.allowed if mask is None else mask)


class GameEnv(ParallelEnv[str, np.int64, Any]):
    """A game whose actions come from outside.

    An observation is the agent's state, and a reward its raw reward. An info holds the game's
    variables, and an `action_mask` if the game forbids actions.

    Args:
        game: A subclass of `GameModel`, or its registered name.
        max_cycles: The cycles after which an episode is truncated.
        render_mode: "ansi" has `render` return the last cycle's measures, and "human" prints them
            at each step.
        **parameters: The game's own, those of its network, `state_encoding`, `error_rate`, and
            `run_seed` for the first episode.

    Attributes:
        model: The game of the current episode.
    """

    metadata: dict[str, Any] = {"render_modes": ["ansi", "human"]}  # noqa: RUF012
    _next_seed: int
    _seeds: np.random.Generator

    def __init__(
        self,
        game: type[GameModel] | str,
        max_cycles: int = 3000,
        render_mode: str | None = None,
        **parameters: Any,
    ) -> None:
        found: Any = models.find(game) if isinstance(game, str) else game
        if not (isinstance(found, type) and issubclass(found, GameModel)):
            raise ParameterError({"game": f"should be a subclass of GameModel; got {game!r}"})
        if not checked_count("max_cycles", max_cycles):
            raise ParameterError({"max_cycles": "should be at least 1; got 0"})
        if render_mode not in (None, *self.metadata["render_modes"]):
            problem = f'should be None, "ansi" or "human"; got {render_mode!r}'
            raise ParameterError({"render_mode": problem})
        if idle := sorted(parameters.keys() & GameParameters.model_fields.keys() - _OF_THE_GAME):
            raise ParameterError(dict.fromkeys(idle, "does not apply: the caller plays the agents"))
        self.metadata = {"name": f"{found.__name__}_v0"} | self.metadata
        self.max_cycles, self.render_mode, self._game = max_cycles, render_mode, found
        self._seed(settle_seed(parameters.pop("run_seed", None), parameters.pop("rng", None)))
        self._parameters = parameters | {"agent_type": "random", "cycles_per_step": 1}
        self._parameters |= {"imitation": "none", "mutation": 0.0, "stop_when_stable": None}
        self.model = model = found(run_seed=self._next_seed, **self._parameters)
        self._parameters["agent_type"] = next(
            name for name, each in model.types.items() if FixedAction in each.__bases__
        )
        self.possible_agents = [f"agent_{place}" for place in range(model.parameters.n_agents)]
        self.agents: list[str] = []
        self.action_spaces: dict[str, Any] = {
            name: _Actions(model.n_actions) for name in self.possible_agents
        }
        self.observation_spaces = {
            name: Discrete(int(count))
            for name, count in zip(self.possible_agents, self._settle_states(), strict=True)
        }

    def observation_space(self, agent: str) -> Any:
        """Return the agent's states. On a random graph, they are those of any neighborhood."""
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> Any:
        """Return the numbers of the game's actions."""
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[Observations, Infos]:
        """Start a new game, with `seed` as its `run_seed`. Later episodes' seeds follow from it."""
        if seed is not None:
            self._seed(settle_seed(seed))
        self.model = self._game(run_seed=self._next_seed, **self._parameters)
        self._next_seed = settle_seed(None, self._seeds)
        self.agents = list(self.possible_agents)
        return self._observe()

    def step(
        self, actions: Mapping[str, Any]
    ) -> tuple[Observations, dict[str, float], dict[str, bool], dict[str, bool], Infos]:
        """Play one cycle. A missing or forbidden action raises an error, and nothing is played."""
        if not self.agents:
            raise RuntimeError("No game is in play; call reset().")
        model, names, population = self.model, self.agents, self.model._population
        field = population.kinds[0].fields["agent"]["fixed_action"]
        population.storage.agents.column(field)[: len(names)] = self._checked(actions)
        model.step()
        is_truncated = model.cycle >= self.max_cycles
        self.agents = [] if is_truncated or not model.running else names
        observations, infos = self._observe()
        if self.render_mode == "human":
            self.render()
        return (
            observations,
            dict(zip(names, population.players("reward").tolist(), strict=True)),
            dict.fromkeys(names, not model.running),
            dict.fromkeys(names, is_truncated),
            infos,
        )

    def render(self) -> str | None:
        """Return or print the last cycle's measures, as `render_mode` says."""
        row = zip(self.model.columns, self.model.latest_row(), strict=True)
        text = ", ".join(f"{name} {value:.7g}" for name, value in row)
        if self.render_mode == "human":
            print(text)
        return text if self.render_mode == "ansi" else None

    def _seed(self, seed: int) -> None:
        self._next_seed, self._seeds = seed, np.random.default_rng(seed)

    def _settle_states(self) -> NDArray[np.float64]:
        """Return each agent's number of states, which must hold in every episode."""
        model, degree = self.model, self.model.network.degree
        if model.network.kind in RANDOM_GRAPHS:
            degree = np.full_like(degree, len(degree) - 1)
            if model.encoding != "own":
                self._parameters["state_encoding"] = model.encoding
        return np.minimum(model._population.rules.n_states(degree), _MOST_STATES)

    def _observe(self) -> tuple[Observations, Infos]:
        population, names = self.model._population, self.possible_agents
        states, first_values = population.players("next_state"), population.rules.first_values
        variables = {name: getattr(self.model, name) for name in population.rules.variables}
        infos = {name: variables.copy() for name in names}
        if type(self.model).allowed is not GameModel.allowed:
            masks = np.isfinite(first_values[states]).astype(np.int8)
            for name, mask in zip(names, masks, strict=True):
                self.action_spaces[name].allowed, infos[name]["action_mask"] = mask, mask.copy()
        return dict(zip(names, states, strict=True)), infos

    def _checked(self, actions: Mapping[str, Any]) -> list[int]:
        numbers, count = [], self.model.n_actions
        for name, space in self.action_spaces.items():
            action = actions.get(name)
            # The space's own check takes as long as all the rest of a step.
            is_plain = isinstance(action, int | np.integer) and 0 <= action < count
            if not (is_plain or space.contains(action)):
                raise ValueError(f"{name}'s action should be 0 to {count - 1}; got {action!r}")
            numbers.append(number := int(actions[name]))
            if space.allowed is not None and not space.allowed[number]:
                raise ValueError(
                    f"{name}'s state forbids the action {number} ({self.model.actions[number]}). "
                    "Its info's action_mask says which are allowed."
                )
        return numbers
