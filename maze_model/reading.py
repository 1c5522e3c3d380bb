"""The maze files that people have, read into one grid of symbols."""

import csv
import itertools
import re

import numpy as np
from numpy.typing import NDArray

WALL, FLOOR, START, GOAL, HOLE = "#.SGH"
MAX_CELLS = 2048 * 1024
MAX_FILE_BYTES = 16 * 2**20

_DRAWN = {WALL: "#W@1", FLOOR: ".F-0 ", START: "SA", GOAL: "GB", HOLE: "H*"}
# In a MovingAI map G is ground and S is swamp.
_MOVING_AI = {WALL: "@OTW", FLOOR: ".GS"}
_MOVING_AI_HEADER = re.compile(r"\s*(?:type\s+\w+|(height|width)\s+(\d{1,9})|map)\s*", re.I)
# Spreadsheets and NumPy write 1 as 1.0 or as 1.000e+00.
_DECIMALS = re.compile(r"(?<=[01])(?:\.0+|(?:\.0+)?e\+00)(?![\w.])", re.I)

Lines = dict[int, str]
"""Rows of text by their line numbers in the file."""


def read_symbols(drawing: str | bytes) -> NDArray[np.str_]:
    """Return `[row, column]` of `WALL`, `FLOOR`, `START`, `GOAL` and `HOLE`."""
    if len(drawing) > MAX_FILE_BYTES:
        raise ValueError(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
    try:
        text = drawing if isinstance(drawing, str) else drawing.decode()
    except UnicodeDecodeError as error:
        raise ValueError(f"the file is not UTF-8 text (byte {error.start}); save it so") from None
    lines = dict(enumerate(text.removeprefix("\ufeff").splitlines(), 1))
    first = next((line for line in lines.values() if line.strip()), "")
    if _MOVING_AI_HEADER.fullmatch(first):
        return _moving_ai(lines)
    lines = {number: _one_symbol_a_cell(number, line) for number, line in lines.items()}
    _check_symbols(lines, _DRAWN)
    # Spaces are cells only in a drawing that has no other symbol for the floor.
    has_floor = any(re.search("[-.Ff0]", line) for line in lines.values())
    return _grid(_without_spaces(lines) if has_floor else _padded(lines), _DRAWN)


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


def _one_symbol_a_cell(number: int, line: str) -> str:
    line = _DECIMALS.sub("", line)
    separator = next((mark for mark in ",;\t" if mark in line), None)
    if separator is None:
        return line
    try:
        cells = [cell.strip() or " " for cell in next(csv.reader([line], delimiter=separator))]
    except csv.Error as error:
        raise ValueError(f"line {number}: {error}") from None
    # A tab or a comma beside a whole row separates nothing.
    if len(filled := [cell for cell in cells if cell != " "]) == 1 and len(filled[0]) > 1:
        return filled[0]
    for column, cell in enumerate(cells, 1):
        if len(cell) > 1:
            raise _unknown(cell, number, column, _DRAWN)
    return "".join(cells)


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
