"""The maze files that people have, read into one kind of drawing."""

import csv
import itertools
import re
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

WALL, FLOOR, START, GOAL, HOLE = "#.SGH"
MAX_CELLS = 2048 * 1024
MAX_FILE_BYTES = 16 * 2**20

_DRAWN = {WALL: "#W@1", FLOOR: ".F-0 ", START: "SA", GOAL: "GB", HOLE: "H*"}
# In a MovingAI map G is ground and S is swamp.
_MOVING_AI = {WALL: "@OTW", FLOOR: ".GS"}
_MOVING_AI_HEADER = re.compile(r"\s*(?:type\s+\w+|(height|width)\s+(\d{1,9})|map)\s*", re.I)
_POSTS_AND_WALLS = re.compile(r"\s*[o+](?:(?:-+| +)[o+])+\s*", re.I)
# Spreadsheets and NumPy write 1 as 1.0 or as 1.000e+00.
_DECIMALS = re.compile(r"(?<=[01])(?:\.0+|(?:\.0+)?e\+00)(?![\w.])", re.I)

Lines = dict[int, str]
"""Rows of text by their line numbers in the file."""


class Drawing(NamedTuple):
    """What a maze file shows.

    Attributes:
        symbols: `[row, column]`: `WALL`, `FLOOR`, `START`, `GOAL` or `HOLE`.
        walls_right: `[row, column]`: whether a wall stands between the cell and the next column.
        walls_below: `[row, column]`: whether one stands between the cell and the next row.
    """

    symbols: NDArray[np.str_]
    walls_right: NDArray[np.bool_]
    walls_below: NDArray[np.bool_]

    def __str__(self) -> str:
        if not (self.walls_right.any() or self.walls_below.any()):
            return "".join("".join(row) + "\n" for row in self.symbols.tolist())
        cells = np.where(self.symbols == FLOOR, " ", self.symbols)
        right, below = (
            np.where(self.walls_right, " |", "  "),
            np.where(self.walls_below, "---o", "   o"),
        )
        right[:, -1], below[-1] = " |", "---o"
        lines = ["o" + "".join(below[-1])]
        for row, under in zip((" " + cells + right).tolist(), below.tolist(), strict=True):
            lines += ["|" + "".join(row), "o" + "".join(under)]
        return "\n".join(lines) + "\n"


def read_drawing(drawing: str | bytes) -> Drawing:
    """Return what a maze file's text or bytes show, or raise a `ValueError` that says where."""
    if len(drawing) > MAX_FILE_BYTES:
        raise ValueError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        text = drawing if isinstance(drawing, str) else drawing.decode()
    except UnicodeDecodeError as error:
        raise ValueError(f"the file is not UTF-8 text (byte {error.start}); save it so") from None
    lines = dict(enumerate(text.removeprefix("\ufeff").splitlines(), 1))
    if any(_POSTS_AND_WALLS.fullmatch(line) for line in lines.values()):
        return _micromouse(lines)
    first = next((line for line in lines.values() if line.strip()), "")
    symbols = _moving_ai(lines) if _MOVING_AI_HEADER.fullmatch(first) else _cell_by_cell(lines)
    return Drawing(symbols, np.zeros(symbols.shape, bool), np.zeros(symbols.shape, bool))


def _cell_by_cell(lines: Lines) -> NDArray[np.str_]:
    lines = lines | _table_rows(lines)
    _check_symbols(lines, _DRAWN)
    # Spaces are cells only in a drawing that has no other symbol for the floor.
    has_floor = any(re.search("[-.Ff0]", line) for line in lines.values())
    return _grid(_without_spaces(lines) if has_floor else _padded(lines), _DRAWN)


def _micromouse(lines: Lines) -> Drawing:
    """Read lines of posts and walls that alternate with lines of cells and walls."""
    drawn = [(number, line.strip()) for number, line in lines.items() if line.strip()]
    top, border = drawn[0]
    if not _POSTS_AND_WALLS.fullmatch(border):
        raise ValueError(f"line {top} should be the top wall, such as o---o---o, with no title")
    posts = [match.start() for match in re.finditer(r"[^- ]", border)]
    _check_size(len(drawn) // 2, len(posts) - 1)
    rows: Lines = {}
    right, below = [], []
    for place, (number, line) in enumerate(drawn):
        has_cells = place % 2 == 1
        marks, expected = ("| ", "| or a space") if has_cells else ("oO+", "a post, o or +")
        if len(line) != len(border):
            raise ValueError(
                f"line {number} is {len(line)} characters from wall to wall, "
                f"but line {top} is {len(border)}"
            )
        for post in posts:
            if line[post] not in marks:
                raise ValueError(
                    f"line {number}, column {post + 1}: should be {expected}; got {line[post]!r}"
                )
        between = [line[left + 1 : post].strip() for left, post in itertools.pairwise(posts)]
        for post, text in zip(posts, between, strict=False):
            if not re.fullmatch(r"[SGH#]?" if has_cells else "-*", text, re.I | re.ASCII):
                expected = "S, G or spaces" if has_cells else "--- or spaces"
                raise ValueError(
                    f"line {number}, column {post + 2}: should be {expected}; got {text!r}"
                )
        if has_cells:
            rows[number] = "".join(text or FLOOR for text in between)
            right.append([line[post] == "|" for post in posts[1:-1]] + [False])
        else:
            below.append(list(map(bool, between)))
    if len(drawn) % 2 == 0:
        raise ValueError(f"the bottom wall is missing after line {drawn[-1][0]}")
    symbols = _grid(rows, _DRAWN)
    return Drawing(symbols, np.array(right), np.array([*below[1:-1], [False] * len(right[0])]))


def _moving_ai(lines: Lines) -> NDArray[np.str_]:
    stated: dict[str, int] = {}
    rows: Lines = {}
    for number, line in lines.items():
        if not rows and (header := _MOVING_AI_HEADER.fullmatch(line)):
            if header[1]:
                stated[header[1].lower()] = int(header[2])
        elif line.strip():
            rows[number] = line.strip()
    _check_symbols(rows, _MOVING_AI)
    symbols = _grid(rows, _MOVING_AI)
    for name, found in zip(("height", "width"), symbols.shape, strict=True):
        if stated.get(name, found) != found:
            raise ValueError(f"the header gives a {name} of {stated[name]}; the map's is {found}")
    return symbols


def _table_rows(lines: Lines) -> Lines:
    """Return the lines with one symbol for each cell, and without a table's empty margins."""
    rows: Lines = {}
    table: dict[int, list[str]] = {}
    for number, line in lines.items():
        rows[number] = line = _DECIMALS.sub("", line)
        if separator := next((mark for mark in ",;\t" if mark in line), None):
            try:
                cells = [cell.strip() for cell in next(csv.reader([line], delimiter=separator))]
            except csv.Error as error:
                raise ValueError(f"line {number}: {error}") from None
            rows[number] = "".join(cells)
            # A tab or a comma beside a whole row separates nothing.
            if len(rows[number]) < 2 or rows[number] not in cells:
                table[number] = cells
    filled = [number for number, row in rows.items() if row.strip()]
    columns = {column for cells in table.values() for column, cell in enumerate(cells) if cell}
    used = range(min(columns, default=0), max(columns, default=-1) + 1)
    for number, cells in table.items():
        for column in used if filled and filled[0] <= number <= filled[-1] else ():
            if column < len(cells) and len(cells[column]) > 1:
                raise _unknown(cells[column], number, column + 1, _DRAWN)
            if column < len(cells) and not cells[column]:
                raise ValueError(
                    f"line {number}, column {column + 1}: the cell is empty; "
                    "write 0 for floor or 1 for a wall"
                )
    return rows


def _check_symbols(lines: Lines, meanings: dict[str, str]) -> None:
    unknown = re.compile(f"[^{re.escape(''.join(meanings.values()))}]", re.I | re.ASCII)
    for number, line in lines.items():
        if match := unknown.search(line):
            raise _unknown(match[0], number, match.start() + 1, meanings)


def _unknown(symbol: str, line: int, column: int, meanings: dict[str, str]) -> ValueError:
    names = {WALL: "wall", FLOOR: "floor", START: "start", GOAL: "goal", HOLE: "hole"}
    known = "; ".join(f"{names[key]} {' '.join(marks.strip())}" for key, marks in meanings.items())
    return ValueError(
        f"line {line}, column {column}: unknown symbol {symbol[:20]!r}. The file should hold "
        f"only the maze, with no title or labels, in these symbols: {known}"
    )


def _without_spaces(lines: Lines) -> Lines:
    return {number: line.replace(" ", "") for number, line in lines.items() if line.strip()}


def _padded(lines: Lines) -> Lines:
    """Return the rows with the spaces that an editor may have trimmed from their ends."""
    width = max((len(line) for line in lines.values() if line.strip()), default=0)
    rows = [number for number, line in lines.items() if line.strip() or 0 < len(line) == width]
    _check_size(len(rows), width)
    for above, below in itertools.pairwise(rows):
        if below > above + 1:
            raise ValueError(
                f"line {above + 1} is empty; remove it, or fill it with {width} spaces for floor"
            )
    return {number: lines[number].ljust(width) for number in rows}


def _check_size(height: int, width: int) -> None:
    if height * width > MAX_CELLS:
        raise ValueError(f"the maze is {height:,} × {width:,}; the limit is {MAX_CELLS:,} cells")


def _grid(rows: Lines, meanings: dict[str, str]) -> NDArray[np.str_]:
    if not rows:
        raise ValueError("the file holds no maze")
    first = min(rows)
    width = len(rows[first])
    _check_size(len(rows), width)
    for number, row in rows.items():
        if len(row) != width:
            raise ValueError(f"line {number} has {len(row)} cells, but line {first} has {width}")
    table = {ord(mark): symbol for symbol, marks in meanings.items() for mark in marks}
    return np.array(list("".join(rows.values()).upper().translate(table))).reshape(-1, width)
