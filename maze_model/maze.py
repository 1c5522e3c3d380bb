"""A maze's layout: its cells, their numbers as states, and where each move leads."""

import functools
import re
from os import PathLike
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from maze_model.reading import FLOOR, GOAL, HOLE, MAX_FILE_BYTES, START, WALL, read_symbols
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
        states: `[row, column]`: the cell's state, or −1 for a wall.
        cells: `[state]`: the state's row and column.
        start: The start's state.
        goals: The states that pay and end an episode.
        holes: The states that end an episode without pay.
        moves: `[state, action]`: where a move that succeeds leads; see `ACTIONS`.
        reachable: The states that a walk from the start can reach, nearest first.
    """

    def __init__(
        self,
        drawing: str | bytes,
        start: Place | str | None = None,
        goal: Place | str | None = None,
    ) -> None:
        try:
            symbols = read_symbols(drawing)
        except ValueError as error:
            raise ParameterError({"maze": str(error)}) from None
        _mark(symbols, {"start": start, "goal": goal})
        self._symbols, self.walls = symbols, symbols == WALL
        self.cells = np.argwhere(~self.walls)
        self.states = np.full(symbols.shape, -1)
        self.states[~self.walls] = np.arange(len(self.cells))
        starts, self.goals, self.holes = (
            tuple(self.states[symbols == symbol].tolist()) for symbol in (START, GOAL, HOLE)
        )
        if len(starts) > 1:
            places = " and ".join(str(self.cell(state)) for state in starts[:2])
            problem = f"the maze has {len(starts)} starts, such as {places}; choose one with start="
            raise ParameterError({"start": problem})
        self.start: int = starts[0]
        self.moves = self._moves()
        self.reachable = self._reachable()
        if not np.isin(self.goals, self.reachable).any():
            goal_cell, start_cell = self.cell(self.goals[0]), self.cell(self.start)
            problem = f"the goal at {goal_cell} cannot be reached from the start at {start_cell}"
            raise ParameterError({"maze": problem})
        # One maze is shared by all the models that name it.
        for array in (self.walls, self.cells, self.states, self.reachable):
            array.flags.writeable = False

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
        """The number of cells that are not walls."""
        return len(self.cells)

    def cell(self, state: int) -> Place:
        """Return a state's row and column."""
        row, column = self.cells[state].tolist()
        return row, column

    def state(self, cell: Place) -> int:
        """Return the state of a row and a column."""
        _check_open("cell", cell, self._symbols)
        return int(self.states[tuple(cell)])

    def __str__(self) -> str:
        return "".join("".join(row) + "\n" for row in self._symbols.tolist())

    def _moves(self) -> NDArray[np.uint32]:
        around = np.pad(self.states, 1, constant_values=-1)
        row, column = self.cells.T + 1
        steps = ((-1, 0), (0, 1), (1, 0), (0, -1))
        ahead = np.stack([around[row + down, column + right] for down, right in steps], axis=1)
        return np.where(ahead < 0, np.arange(self.n_states)[:, None], ahead).astype(np.uint32)

    def _reachable(self) -> NDArray[np.intp]:
        ends, seen, found = {*self.goals, *self.holes}, {self.start}, [self.start]
        for state in found:
            if state not in ends:
                fresh = [ahead for ahead in self.moves[state].tolist() if ahead not in seen]
                seen.update(fresh)
                found += fresh
        return np.array(found)


def find_maze(maze: str, start: str, goal: str) -> Maze:
    """Return the maze that a model's parameters stand for: "sutton", a drawing or a path."""
    if maze.strip().lower() == "sutton":
        return _parsed(SUTTON, start, goal)
    return _parsed(maze if "\n" in maze else _file_bytes(maze), start, goal)


_parsed = functools.lru_cache(maxsize=4)(Maze)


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
        _check_open(name, cell, symbols)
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


def _check_open(name: str, cell: Place, symbols: NDArray[np.str_]) -> None:
    (row, column), (height, width) = cell, symbols.shape
    if not (0 <= row < height and 0 <= column < width):
        limits = f"rows are 0 to {height - 1} and columns 0 to {width - 1}"
        raise ParameterError({name: f"{cell} is outside the maze, whose {limits}"})
    if symbols[row, column] == WALL:
        raise ParameterError({name: f"{cell} is a wall; rows and columns count from 0"})
