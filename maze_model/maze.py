"""A maze's layout: its cells, their numbers as states, and where each move leads."""

import copy
import functools
import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maze_model.reading import FLOOR, GOAL, HOLE, MAX_FILE_BYTES, START, WALL, read_drawing
from mesa_learners.parameters import ParameterError

Place = tuple[int, int]
"""A row and a column, counted from 0 at the top left."""

ACTIONS = ("up", "right", "down", "left")
SUTTON = ".......#G\n..#....#.\nS.#....#.\n..#......\n.....#...\n.........\n"


class Maze:
    """A grid of cells. Each cell that is not a wall is a state, numbered row by row.

    Args:
        drawing: The text or the bytes of a maze file.
        start: The start's cell, as a pair or as "row,column", in place of any that is drawn.
        goal: The goal's cell, in place of any that are drawn.

    Attributes:
        walls: `[row, column]`: whether the cell is a wall.
        walls_right: `[row, column]`: whether a wall stands between it and the next column.
        walls_below: `[row, column]`: whether one stands between it and the next row.
        states: `[row, column]`: the cell's state, or −1 for a wall.
        cells: `[state]`: the state's row and column.
        start: The start's state.
        goals: The states that pay and end an episode.
        holes: The states that end an episode without pay.
        moves: `[state, action]`: where a move that succeeds leads; see `ACTIONS`.
        reachable: The states that a walk from the start can reach.
        shortest_path: The fewest moves from the start to a goal.
    """

    def __init__(
        self,
        drawing: str | bytes,
        start: Place | str | None = None,
        goal: Place | str | None = None,
    ) -> None:
        try:
            self._drawing = read_drawing(drawing)
        except ValueError as error:
            raise ParameterError({"maze": str(error)}) from None
        symbols, self.walls_right, self.walls_below = self._drawing
        _mark(symbols, {"start": start, "goal": goal})
        self.walls = symbols == WALL
        self._number_states(~self.walls)

    @classmethod
    def read(
        cls,
        path: str | PathLike[str],
        start: Place | str | None = None,
        goal: Place | str | None = None,
    ) -> Self:
        """Return the maze in a file."""
        return cls(_file_bytes(path), start, goal)

    @property
    def n_states(self) -> int:
        """The number of cells that are not walls, or not always."""
        return len(self.cells)

    @property
    def n_free(self) -> int:
        """The number of states that are neither goals nor holes."""
        return self.n_states - len(self.goals) - len(self.holes)

    def cell(self, state: int) -> Place:
        """Return a state's row and column."""
        row, column = self.cells[state].tolist()
        return row, column

    def state(self, cell: Place) -> int:
        """Return the state of a row and a column."""
        _check_open("cell", cell, self.states < 0)
        return int(self.states[tuple(cell)])

    def with_states_of(self, other: "Maze") -> Self:
        """Return this maze with a state for each cell that is open in either of the two."""
        twin = copy.copy(self)
        del twin._is_built
        twin._number_states(~(self.walls & other.walls))
        return twin

    def distances(self, sources: Sequence[int]) -> NDArray[np.intp]:
        """Return the fewest moves from any of `sources` to each state, or −1 if there is no way.

        A walk ends at a hole and at a goal.
        """
        ends, moves = {*self.goals, *self.holes} - {*sources}, self.moves.tolist()
        distances, found = [-1] * self.n_states, list(sources)
        for state in found:
            distances[state] = 0
        for state in found:
            for ahead in () if state in ends else moves[state]:
                if distances[ahead] < 0:
                    distances[ahead] = distances[state] + 1
                    found.append(ahead)
        return np.array(distances)

    def __setattr__(self, name: str, value: object) -> None:
        if "_is_built" in vars(self):
            raise AttributeError("A Maze cannot be changed. Make another, or give start= or goal=.")
        super().__setattr__(name, value)

    def __str__(self) -> str:
        return str(self._drawing)

    def _number_states(self, is_state: NDArray[np.bool_]) -> None:
        self.cells = np.argwhere(is_state)
        self.states = np.full(is_state.shape, -1)
        self.states[is_state] = np.arange(len(self.cells))
        starts, self.goals, self.holes = (
            tuple(self.states[self._drawing.symbols == mark].tolist())
            for mark in (START, GOAL, HOLE)
        )
        if len(starts) > 1:
            places = " and ".join(str(self.cell(state)) for state in starts[:2])
            problem = f"the maze has {len(starts)} starts, such as {places}; choose one with start="
            raise ParameterError({"start": problem})
        self.start: int = starts[0]
        self.moves: NDArray[np.uint32] = self._find_moves()
        distances = self.distances(starts)
        self.reachable = np.flatnonzero(distances >= 0)
        if not (paths := [int(distances[goal]) for goal in self.goals if distances[goal] > 0]):
            goal_cell, start_cell = self.cell(self.goals[0]), self.cell(self.start)
            problem = f"the goal at {goal_cell} cannot be reached from the start at {start_cell}"
            raise ParameterError({"maze": problem})
        self.shortest_path = min(paths)
        # One maze is shared by all the models that name it.
        for array in (
            *self._drawing,
            self.walls,
            self.cells,
            self.states,
            self.reachable,
            self.moves,
        ):
            array.flags.writeable = False
        self._is_built = True

    def _find_moves(self) -> NDArray[np.uint32]:
        around = np.pad(np.where(self.walls, -1, self.states), 1, constant_values=-1)
        right, below = np.pad(self.walls_right, 1), np.pad(self.walls_below, 1)
        row, column = self.cells.T + 1
        steps = ((-1, 0), (0, 1), (1, 0), (0, -1))
        ahead = np.stack([around[row + down, column + along] for down, along in steps], axis=1)
        sides = (
            below[row - 1, column],
            right[row, column],
            below[row, column],
            right[row, column - 1],
        )
        stays = (ahead < 0) | np.stack(sides, axis=1)
        return np.where(stays, np.arange(self.n_states)[:, None], ahead).astype(np.uint32)


def find_maze(maze: str, start: str, goal: str) -> Maze:
    """Return the maze that a model's parameters stand for: "sutton", a drawing or a path."""
    if maze.strip().lower() == "sutton":
        return _parsed(SUTTON, start, goal)
    return _parsed(maze if "\n" in maze else _file_bytes(maze), start, goal)


_parsed = functools.lru_cache(maxsize=4)(Maze)


@functools.lru_cache(maxsize=4)
def on_shared_states(first: Maze, second: Maze) -> tuple[Maze, Maze]:
    """Return two layouts of one maze, with their states numbered alike."""
    return first.with_states_of(second), second.with_states_of(first)


def _file_bytes(path: str | PathLike[str]) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        problem = f"should be 'sutton' or a maze file; cannot read {str(path)!r}: {error.strerror}"
        raise ParameterError({"maze": problem}) from None


def _mark(symbols: NDArray[np.str_], given: dict[str, Place | str | None]) -> None:
    marks = {"start": START, "goal": GOAL}
    cells = {name: _cell(name, cell) for name, cell in given.items() if cell not in (None, "")}
    for name in cells:
        symbols[symbols == marks[name]] = FLOOR
    for name, cell in cells.items():
        _check_open(name, cell, symbols == WALL)
        if symbols[cell] != FLOOR:
            taken = {START: "the start", GOAL: "a goal", HOLE: "a hole"}[symbols[cell]]
            raise ParameterError({name: f"{cell} is {taken}; choose a free cell"})
        symbols[cell] = marks[name]
    missing = {
        name: f'the maze has no {name}; draw one as {mark}, or give {name}="row,column"'
        for name, mark in marks.items()
        if mark not in symbols
    }
    if missing:
        raise ParameterError(missing)


def _cell(name: str, cell: object) -> Place:
    text = ",".join(map(str, cell)) if isinstance(cell, tuple | list) else str(cell)
    if not (match := re.fullmatch(r"[(\[ ]*(-?\d{1,9}) *[,; ] *(-?\d{1,9})[)\] ]*", text)):
        raise ParameterError({name: f'should be a row and a column, such as "2,0"; got {cell!r}'})
    return int(match[1]), int(match[2])


def _check_open(name: str, cell: Place, walls: NDArray[np.bool_]) -> None:
    (row, column), (height, width) = cell, walls.shape
    if not (0 <= row < height and 0 <= column < width):
        limits = f"rows are 0 to {height - 1} and columns 0 to {width - 1}"
        raise ParameterError({name: f"{cell} is outside the maze, whose {limits}"})
    if walls[row, column]:
        raise ParameterError({name: f"{cell} is a wall; rows and columns count from 0"})
