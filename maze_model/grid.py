"""A maze and its agent as a Mesa grid."""

import random
from typing import Any

from mesa.discrete_space import OrthogonalVonNeumannGrid

from maze_model.maze import Maze, Place


class MazeGrid:
    """Keeps a Mesa grid of (row, column), with a `wall` layer, in step with a run."""

    def __init__(self, shape: tuple[int, ...], draws: random.Random) -> None:
        self.grid: Any = OrthogonalVonNeumannGrid(shape, random=draws)
        self.grid.create_property_layer("wall", False, bool)
        self._maze: Maze | None = None
        self._place: Place = (0, 0)

    def show(self, maze: Maze, agent: Any, place: Place) -> None:
        """Draw a maze's walls, and move the agent to its place. `None` is no agent."""
        if maze is not self._maze:
            self._maze = maze
            for cell in self.grid.all_cells:
                cell.wall = maze.walls[cell.coordinate]
        left = self.grid[self._place]
        for earlier in list(left.agents):
            left.remove_agent(earlier)
        if agent is not None:
            self.grid[place].add_agent(agent)
        self._place = place
