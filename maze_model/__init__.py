"""Katagami, Nitta and Miyazaki's maze, and agents that learn for many users."""

from maze_model.agents import MazeAgent, methods, register
from maze_model.maze import ACTIONS, Maze
from maze_model.model import MazeModel
from maze_model.multi_user import MultiUserLearner
from maze_model.solving import optimal_q

__all__ = [
    "ACTIONS",
    "Maze",
    "MazeAgent",
    "MazeModel",
    "MultiUserLearner",
    "methods",
    "optimal_q",
    "register",
]
