"""Populations of users, each a variant of one maze (Katagami, Nitta and Miyazaki §5.2)."""

import functools
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from maze_model.maze import ACTIONS, Maze
from maze_model.parameters import PopulationParameters
from maze_model.solving import solve
from maze_model.walking import World, tabulate
from mesa_learners.jit.streams import generator_for

GOAL_REWARD = 100.0
MEAN_SUCCESS, SUCCESS_SD, LEAST_SUCCESS = (0.3, 0.9), 0.1, 0.05
_SMALL_MAZE = 100


@dataclass(frozen=True, eq=False)
class User:
    """One variant of the maze.

    Attributes:
        maze: The layout.
        number: The user's number, from 0.
        kind: The user's kind, from 0.
        drifts: How often the goals have moved.
        goals: The states that pay.
        success: `[state, action]`: the chance that a move goes the way that was chosen.
        rewards: `[state]`: what entering it pays.
        ends: `[state]`: whether entering it ends the episode, or it is now a wall.
    """

    maze: Maze
    number: int
    kind: int
    drifts: int
    goals: tuple[int, ...]
    success: NDArray[np.float64]
    rewards: NDArray[np.float64]
    ends: NDArray[np.bool_]

    def __post_init__(self) -> None:
        # A write would change neither the run nor the exact values that it is scored against.
        for array in (self.success, self.rewards, self.ends):
            array.flags.writeable = False

    def world(self) -> World:
        """Return a copy of the arrays that the compiled rules need."""
        return World(*map(np.array, (self.maze.moves, self.success, self.rewards, self.ends)))

    def optimal_q(self, discount: float) -> NDArray[np.float64]:
        """Return the exact action values, `[state, action]`. They are 0 where episodes end."""
        maze, order = self.maze, _sweep_order(self.maze, self.goals)
        shape = (*maze.moves.shape, len(ACTIONS))
        successors, chances = np.empty(shape, np.uint32), np.empty(shape)
        rewards = np.empty(maze.moves.shape)
        tabulate(self.world(), successors, chances, rewards)
        return solve(successors, chances, rewards, discount, order[~self.ends[order]])


@functools.lru_cache(maxsize=8)
def _sweep_order(maze: Maze, goals: tuple[int, ...]) -> NDArray[np.intp]:
    """Return the states, nearest to the goal first: values spread from there in fewest sweeps."""
    # The order shows in the last digits. The paper's numbers were taken with walls ignored.
    if maze.n_states <= _SMALL_MAZE:
        distances = np.abs(maze.cells - maze.cells[goals[0]]).sum(axis=1)
    else:
        distances = maze.distances(goals) % (maze.n_states + 1)
    return np.argsort(distances, kind="stable")


class Population:
    """The users of one run. They depend on the seed, and never on the method that meets them.

    Attributes:
        maze: The layout that they share.
        stochastic_states: The states in which a move can fail.
    """

    def __init__(self, parameters: PopulationParameters, run_seed: int) -> None:
        self.maze, self._changed_maze = maze, _ = parameters.layouts()
        self._parameters, self._run_seed = parameters, run_seed
        free = np.delete(np.arange(maze.n_states), maze.goals + maze.holes)
        shuffled = generator_for(run_seed, 0, "cells").permutation(free)
        self.stochastic_states = np.sort(shuffled[: parameters.stochastic_cells])
        self._means: dict[int, NDArray[np.float64]] = {}
        self._can_be_goal = np.zeros(maze.n_states, bool)
        self._can_be_goal[maze.reachable] = True
        if self._changed_maze is not maze:
            self._can_be_goal &= np.isin(np.arange(maze.n_states), self._changed_maze.reachable)
        self._can_be_goal[[maze.start, *maze.holes]] = False

    def user(self, number: int) -> User:
        """Return a user as first met."""
        maze, parameters = self.maze, self._parameters
        kind, shape = number % parameters.user_kinds, (len(self.stochastic_states), len(ACTIONS))
        if kind not in self._means:
            self._means[kind] = generator_for(self._run_seed, kind, "kind").uniform(
                *MEAN_SUCCESS, shape
            )
        draws = generator_for(self._run_seed, number, "user")
        drawn = self._means[kind] + SUCCESS_SD * draws.standard_normal(shape)
        success = np.ones(maze.moves.shape)
        success[self.stochastic_states] = np.minimum(np.maximum(drawn, LEAST_SUCCESS), 1)
        pay = GOAL_REWARD * (1 + parameters.reward_spread * draws.uniform(-1, 1))
        goals = maze.goals
        if wish := {"shared": 0, "by-kind": kind, "by-user": number}[parameters.user_goals]:
            places = self._can_be_goal.nonzero()[0]
            if len(elsewhere := places[~np.isin(places, goals)]):
                goals = (int(generator_for(self._run_seed, wish, "goal").choice(elsewhere)),)
        return User(maze, number, kind, 0, goals, success, *_payoffs(maze, goals, pay))

    def drifted(self, user: User) -> User:
        """Return a user with each goal moved to a cell beside it, where one is free."""
        draws = generator_for(self._run_seed, user.number, f"drift {user.drifts}")
        moved = set()
        for goal in user.goals:
            beside = [
                s for s in user.maze.moves[goal].tolist() if s != goal and self._can_be_goal[s]
            ]
            moved.add(int(draws.choice(beside or [goal])))
        goals = tuple(sorted(moved))
        rewards, ends = _payoffs(user.maze, goals, user.rewards[user.goals[0]])
        return replace(user, drifts=user.drifts + 1, goals=goals, rewards=rewards, ends=ends)

    def with_changed_walls(self, user: User) -> User:
        """Return a user in the maze as it is after its walls have changed."""
        rewards, ends = _payoffs(self._changed_maze, user.goals, user.rewards[user.goals[0]])
        return replace(user, maze=self._changed_maze, rewards=rewards, ends=ends)


def _payoffs(
    maze: Maze, goals: tuple[int, ...], pay: float
) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
    rewards, ends = np.zeros(maze.n_states), maze.walls[tuple(maze.cells.T)]
    rewards[list(goals)], ends[list(goals + maze.holes)] = pay, True
    return rewards, ends
