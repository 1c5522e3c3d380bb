"""What a stroke of the mouse does to a maze."""

from collections.abc import Sequence
from typing import Literal

from maze_model import Maze
from maze_model.reading import FLOOR, GOAL, HOLE, START, WALL, read_drawing

Tool = Literal["wall", "erase", "start", "goal"]
Spot = tuple[int, int, Literal["cell", "right", "below"]]
"""A row, a column, and the cell there or one of its sides."""


def edited(maze: Maze, tool: Tool, spots: Sequence[Spot]) -> str:
    """Return the drawing of a maze after a stroke, which passes over the start and the goals."""
    drawing = read_drawing(str(maze))
    symbols = drawing.symbols
    # The outer walls are not the user's to remove.
    sides = {"right": drawing.walls_right[:, :-1], "below": drawing.walls_below[:-1]}
    for row, column, part in spots:
        height, width = sides.get(part, symbols).shape
        if not (0 <= row < height and 0 <= column < width):
            continue
        if part in sides:
            sides[part][row, column] = tool == "wall"
        elif tool in ("wall", "erase") and symbols[row, column] in (FLOOR, WALL, HOLE):
            symbols[row, column] = WALL if tool == "wall" else FLOOR
        elif tool in ("start", "goal"):
            mark, other = (START, GOAL) if tool == "start" else (GOAL, START)
            if symbols[row, column] != other:
                symbols[symbols == mark] = FLOOR
                symbols[row, column] = mark
    return str(drawing)
