"""One user's maze as a Gymnasium environment. It needs the `gymnasium` extra."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium.spaces import Discrete
from pydantic import Field

from maze_model.maze import ACTIONS
from maze_model.parameters import PopulationParameters
from maze_model.users import Population
from maze_model.walking import chance_of_way, destination
from mesa_learners.model import settle_seed
from mesa_learners.parameters import Parameters


class _Options(Parameters):
    user: int = Field(ge=0)


class MazeEnv(gymnasium.Env[int, int]):
    """Observations are states, and actions are up, right, down and left.

    `reset(options={"user": n})` turns to another user of the same population.

    Args:
        user: The first user's number.
        run_seed: Picks the users, who are those of a `MazeModel` with this seed. The seed of
            `reset` picks the moves that fail.
        **parameters: The fields of `PopulationParameters`, as in `MazeModel`.
    """

    def __init__(
        self, user: int = 0, run_seed: int = 0, render_mode: None = None, **parameters: Any
    ) -> None:
        self.population = Population(PopulationParameters.check(parameters), settle_seed(run_seed))
        self.maze = self.population.maze
        self.user = self.population.user(_Options.check({"user": user}).user)
        self.observation_space: Any = Discrete(self.maze.n_states)
        self.action_space: Any = Discrete(len(ACTIONS))
        self._state: int | None = None

    @property
    def P(self) -> dict[int, dict[int, list[tuple[float, int, float, bool]]]]:
        """`P[state][action]` lists (probability, next state, reward, terminated)."""
        rewards, ends = self.user.rewards.tolist(), self.user.ends.tolist()
        success, moves = self.user.success.tolist(), self.maze.moves.tolist()

        def outcomes(state: int, action: int) -> list[tuple[float, int, float, bool]]:
            if ends[state]:
                return [(1.0, state, 0.0, True)]
            chances = [chance_of_way(success[state][action], action, way) for way in range(4)]
            ways = zip(chances, moves[state], strict=True)
            return [(chance, to, rewards[to], ends[to]) for chance, to in ways if chance]

        return {s: {a: outcomes(s, a) for a in range(len(ACTIONS))} for s in range(len(moves))}

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[int, dict[str, Any]]:
        """Put the agent at the start."""
        super().reset(seed=seed)
        if options:
            self.user = self.population.user(_Options.check(options).user)
        self._walking_user, self._world = self.user, self.user.world()
        self._state = self.user.maze.start
        return self._state, {"user": self.user.number}

    def step(self, action: int) -> tuple[int, float, bool, bool, dict[str, Any]]:
        """Make a move. A goal or a hole terminates the episode."""
        if self._state is None:
            raise gymnasium.error.ResetNeeded("Call reset first, and after each episode.")
        if not (isinstance(action, int | np.integer | np.ndarray) and action in self.action_space):
            raise ValueError(f"action: should be from 0 to {len(ACTIONS) - 1}; got {action!r}")
        user = self._walking_user
        reached = int(destination(self._world, self._state, int(action), self.np_random.random()))
        done = bool(user.ends[reached])
        self._state = None if done else reached
        return reached, float(user.rewards[reached]), done, False, {"user": user.number}


gymnasium.register("Maze-v0", f"{__name__}:MazeEnv")
