"""Read a network from an edge list, a CSV edge table or a GraphML file."""

from __future__ import annotations

import csv
import io
import os
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal
from itertools import islice
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import networkx as nx

MAX_FILE_BYTES = 50_000_000

_TOP_LINES = 30  # The header and the delimiter are looked for in this many lines.
_SPACES = " "
_DELIMITERS = ("\t", ";", ",")
_END_NAMES = (
    ("source", "target"),
    ("from", "to"),
    ("src", "dst"),
    ("src", "dest"),
    ("source", "destination"),
    ("origin", "destination"),
    ("sender", "receiver"),
    ("ego", "alter"),
    ("1", "2"),  # These two pairs follow a prefix: node1, id_2, Vertex A.
    ("a", "b"),
)
_NODE_WORDS = re.compile(r"node|vertex|id$|^id|name$")
_NUMBER = re.compile(r"[+-]?(\d{1,40}([.,]\d*)?|\.\d+)([eE][+-]?\d{1,3})?")
# What a spreadsheet's number format makes of an id: 1,000 or 1.000, and 1.23457E+11.
_FORMATTED_NUMBER = re.compile(r"[1-9]\d{0,2}([.,'\s]\d{3})+(\.0+)?|\d\.\d{1,5}E\+[1-9]\d")
_MISSING = {"NA", "N/A", "#N/A", "NaN", "nan", "NULL", "null", "None"}
_ADD_HEADER = "If the file lists edges, name the columns of their ends Source and Target"

_Line = tuple[int, str]
_Row = tuple[int, list[str]]
_Edge = tuple[str, str]


def read_network(path: str | os.PathLike[str]) -> nx.Graph[Any]:
    """Read an edge list, a CSV edge table or a GraphML file of up to 50 MB.

    Nodes are in numeric order if every label is a whole number, and otherwise in order of first
    appearance. GraphML keeps its declared nodes in order. Labels are ints if all are whole numbers.
    Weights are dropped, a repeated edge counts once, and self-loops stay. The graph is directed
    only if GraphML or a Type column says so.

    Raises:
        ValueError: If the file is missing, empty, damaged, too large, ambiguous or not of edges.
    """
    try:
        with Path(path).expanduser().open("rb") as file:
            data = file.read(MAX_FILE_BYTES + 1)
        if len(data) > MAX_FILE_BYTES:
            raise ValueError(f"it is larger than the limit of {MAX_FILE_BYTES / 1e6:g} MB")
        if Path(path).suffix.lower() == ".graphml" or b"<graphml" in data[:1000]:
            return _read_graphml(data)
        return _read_edges(unicodedata.normalize("NFC", data.decode("utf-8-sig")))
    except OSError as error:
        cause = error.strerror
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        cause = f"line {line} is not UTF-8 text. Save it as CSV UTF-8, uncompressed"
    except ValueError as error:
        cause = str(error)
    raise ValueError(f"Cannot read the network in {os.fspath(path)}: {cause}.")


def _read_graphml(data: bytes) -> nx.Graph[Any]:
    if not data.strip():
        raise ValueError("it is empty")
    try:
        root = ElementTree.fromstring(data)
        graph = nx.read_graphml(io.BytesIO(data))
    except (SyntaxError, nx.NetworkXError, LookupError, ValueError, TypeError) as error:
        raise ValueError(f"its GraphML is damaged or unsupported ({error})") from error
    # NetworkX invents undeclared nodes, and skips every graph but the first.
    if len(root.findall("{*}graph")) > 1:
        raise ValueError("it holds more than one graph")
    nodes = [node.get("id", "") for node in root.iterfind(".//{*}node")]
    if not nodes:
        raise ValueError("it has no nodes")
    if stray := set(graph) ^ set(nodes):
        raise ValueError(f"node {min(stray)!r} is undeclared, or is in a nested graph")
    if len(nodes) > len(graph):
        raise ValueError(f"node {Counter(nodes).most_common(1)[0][0]!r} is declared twice")
    numbers = _whole_numbers(nodes)
    distinct = len(set(numbers.values())) == len(nodes)
    labels = numbers if distinct else {node: node for node in nodes}
    return _build(labels, graph.edges(), graph.is_directed())


def _read_edges(text: str) -> nx.Graph[Any]:
    if "\0" in text:
        raise ValueError("it is damaged, or is not UTF-8 text")
    if text.startswith("%%MatrixMarket"):
        raise ValueError("it is an adjacency matrix in Matrix Market format, not a list of edges")
    numbered = enumerate(io.StringIO(text, newline=None), 1)
    lines = [(number, line) for number, line in numbered if line.strip(' \t\n\xa0,;"')]
    header = _find_header(lines[:_TOP_LINES])
    if header:
        start, delimiter, names = header
        rows = list(_rows(lines[start + 1 :], delimiter, has_header=True))
    else:
        top = islice((line for _, line in lines if not _is_comment(line)), _TOP_LINES)
        votes = Counter(map(_delimiter, top))
        delimiter, names = max(votes, key=votes.__getitem__, default=_SPACES), []
        rows = list(_rows(lines, delimiter))
    if not rows:
        raise ValueError("it is empty, or has no edges")
    if not header:
        _refuse_matrix([cells for _, cells in rows])

    source, target = _end_columns(names) or (0, 1)
    edges = []
    for number, cells in rows:
        ends = _cell(cells, source), _cell(cells, target)
        if not all(ends):
            raise ValueError(f"line {number} has only one end of an edge, or none")
        if header and len(cells) > len(names) and any(cells[len(names) :]):
            raise ValueError(f"line {number} has more cells than the header")
        if header and ends[0].lower() == names[source] and ends[1].lower() == names[target]:
            raise ValueError(f"line {number} repeats the header")
        edges.append(ends)
    if not header:
        _refuse_other_tables(rows, edges, delimiter)
    labels = _labels(rows, edges)

    # Without a header, Type can only be where Gephi puts it.
    kinds = _kinds(rows, names.index("type") if "type" in names else 2)
    directed = "directed" in kinds
    if directed:
        edges += [(b, a) for (a, b), kind in zip(edges, kinds, strict=True) if kind != "directed"]
    return _build(labels, edges, directed)


def _is_comment(line: str) -> bool:
    return line.lstrip().startswith(("#", "%"))


def _cell(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _split(line: str, delimiter: str) -> list[str]:
    """Split one line, without a trailing comment. NetworkX's `{}` data counts as a weight."""
    if delimiter == _SPACES:
        line = " ".join(re.sub(r"\s[#%].*", "", re.sub(r"\s\{.*", " 1", line)).split())
    return [cell.strip() for cell in next(csv.reader([line[:100_000]], delimiter=delimiter), [])]


def _delimiter(line: str) -> str:
    # The commas of `{}` data, comments, tuples and decimal weights separate nothing.
    line = re.sub(r" [{#%].*|\(.*?\)|^\s*\d+ +\d+ .*", "", line)
    return next((mark for mark in _DELIMITERS if mark in line.strip()), _SPACES)


def _rows(lines: list[_Line], delimiter: str, has_header: bool = False) -> Iterator[_Row]:
    """Yield each row with its line number."""
    if delimiter == _SPACES:
        yield from ((n, _split(line, _SPACES)) for n, line in lines if not _is_comment(line))
        return
    kept = []
    for number, line in lines:
        if not _is_comment(line):
            kept.append((number, re.sub(r"^([\d\s.,;]+) [#%] .*", r"\1", line)))
        elif (has_header or kept) and re.match(rf"\s*[#%][^\s#%]+{delimiter}", line):
            raise ValueError(
                f"line {number} may be a comment or an edge. Put a space after the comment's "
                "mark, or quotes around the label"
            )
    reader = csv.reader((line for _, line in kept), delimiter=delimiter, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            # A quote that is never closed would swallow the rows below it.
            if sum(line.count('"') for _, line in kept[start : reader.line_num]) % 2 and any(
                "\n" in cell for cell in cells
            ):
                raise csv.Error("a quote is not closed")
            yield kept[start][0], [cell.strip() for cell in cells]
            start = reader.line_num
    except csv.Error as error:
        raise ValueError(f"line {kept[start][0]} is damaged ({error})") from error


def _end_columns(names: list[str]) -> tuple[int, int] | None:
    # A bare "a" or "1" is a node. An exact name wins over a longer one, such as "Source name".
    plain = [re.sub(r"[\W_]", "", name) for name in names]
    exact = [name if len(name) > 1 else "" for name in plain]
    stems = [_NODE_WORDS.sub("", name) if len(name) > 1 else "" for name in plain]
    for words in exact, stems:
        for source, target in _END_NAMES:
            if source in words and target in words:
                return words.index(source), words.index(target)
    return None


def _find_header(top: list[_Line]) -> tuple[int, str, list[str]] | None:
    """Return the header's place in `top`, its delimiter and its lower-case names."""
    for delimiter in (*_DELIMITERS, _SPACES):
        table = [[cell.lower() for cell in _split(line, delimiter)] for _, line in top]
        for place, (number, line) in enumerate(top):
            names = table[place]
            columns = _end_columns(names)
            if columns is None:
                continue
            # A comment is a header only if it moves the ends, as "#,Source,Target" does.
            if _is_comment(line) and (columns == (0, 1) or delimiter == _SPACES):
                continue
            # In a network of "node1", "node2" and so on, those names come up again as ends.
            others = [row for i, row in enumerate(table) if i != place and row != names]
            if not names[columns[0]].startswith(("source", "from")) and any(
                re.sub(r"\d+|[a-z]$", "", cell) == re.sub(r"\d+|[a-z]$", "", names[columns[0]])
                for row in others
                for cell in row[:2]
            ):
                continue
            for (above, title), cells in zip(top[:place], table, strict=False):
                if not _is_comment(title) and sum(map(bool, cells)) == len(names):
                    raise ValueError(
                        f"line {above} may be a title or an edge, since line {number} looks like "
                        "a header. Put the header first, or start the title with #"
                    )
            return place, delimiter, names
    return None


def _refuse_matrix(table: list[list[str]]) -> None:
    size = min(len(table), len(table[-1]))
    if size < 2 or abs(len(table) - len(table[-1])) > (size > 2):
        return
    row_labels = [cells[0] for cells in table[1:]]
    labelled = len(row_labels) > 1 and table[0][-len(row_labels) :] == row_labels
    block = [cells[-size:] for cells in table[-size:]]
    if all(len(cells) == size and all(map(_NUMBER.fullmatch, cells)) for cells in block):
        # A few weighted edges make a square too, so a small one needs more evidence.
        values = [[float(cell.replace(",", ".")) for cell in cells] for cells in block]
        binary = all(value in (0, 1) for row in values for value in row)
        square = size > 4 or binary or not any(row[i] for i, row in enumerate(values))
    else:
        square = False
    if square or (labelled and (size > 3 or not _NUMBER.fullmatch(table[0][0]))):
        raise ValueError(f"it looks like an adjacency matrix. {_ADD_HEADER}")


def _refuse_other_tables(rows: list[_Row], edges: list[_Edge], delimiter: str) -> None:
    """Refuse a file without a known header, unless its first two columns are plainly edges."""
    number, first = rows[0]
    later = {end for edge in edges[1:] for end in edge}
    numeric = [bool(_NUMBER.fullmatch(end)) for end in edges[0]]
    later_numeric = all(map(_NUMBER.fullmatch, later))
    has_data = any(cell.startswith("{") or _NUMBER.fullmatch(cell) for cell in first[2:])
    if later.isdisjoint(edges[0]) and not (all(numeric) and later_numeric):
        if {"id", "label", "name", "node"} & {cell.lower() for cell in first}:
            raise ValueError(f"line {number} looks like a node table's header. {_ADD_HEADER}")
        if not has_data or (later and later_numeric):
            raise ValueError(f"line {number} may be a header or an edge. {_ADD_HEADER}")
    sources = {source for source, _ in edges}
    if len(sources) == len(edges) and all(
        _NUMBER.fullmatch(source) and not _NUMBER.fullmatch(target) for source, target in edges
    ):
        raise ValueError(f"it looks like a node table of ids and names. {_ADD_HEADER}")
    for number, cells in rows if delimiter == _SPACES else ():
        if len(cells) > 4 or not all(map(_NUMBER.fullmatch, cells[2:])):
            raise ValueError(
                f"line {number} has more than two ends and their weights. Put quotes around "
                f"labels that hold spaces. {_ADD_HEADER}"
            )


def _kinds(rows: list[_Row], column: int) -> list[str]:
    """Return "directed" or "undirected" for each row, or nothing if the column says neither."""
    kinds = [_cell(cells, column).lower() for _, cells in rows]
    if "directed" not in kinds:
        return []
    for (number, _), kind in zip(rows, kinds, strict=True):
        if kind not in ("directed", "undirected"):
            raise ValueError(f"line {number} has the type {kind!r}, not Directed or Undirected")
    return kinds


def _whole_numbers(labels: Iterable[str]) -> dict[str, int]:
    """Return the value of each label that is a whole number."""
    values = {text: Decimal(text.replace(",", ".")) for text in labels if _NUMBER.fullmatch(text)}
    return {text: int(value) for text, value in values.items() if value == int(value)}


def _labels(rows: Sequence[_Row], edges: Sequence[_Edge]) -> dict[str, Any]:
    """Map each spelling of an end to its node, in node order."""
    first_lines: dict[str, int] = {}
    for (number, _), edge in zip(rows, edges, strict=True):
        for end in edge:
            first_lines.setdefault(end, number)
    numbers = _whole_numbers(first_lines)
    unclear = [end for end in first_lines if end in _MISSING or _FORMATTED_NUMBER.fullmatch(end)]
    if unclear and not first_lines.keys() - numbers.keys() - set(unclear):
        raise ValueError(
            f"line {first_lines[unclear[0]]} has {unclear[0]!r} as an end, which is a missing "
            "value or a formatted number. Write each id in plain digits"
        )
    if len(numbers) == len(first_lines):
        return dict(sorted(numbers.items(), key=lambda item: item[1]))
    # One row of words at the top or bottom would turn every number into a name.
    for place, rest in (0, edges[1:]), (-1, edges[:-1]):
        if len(rest) > 2 and all(a in numbers and b in numbers for a, b in rest):
            raise ValueError(
                f"line {rows[place][0]} has text where all other edges have numbers. "
                "Remove it if it holds units or a total, or give its nodes numbers"
            )
    return {end: end for end in first_lines}


def _build(labels: dict[str, Any], edges: Iterable[_Edge], directed: bool) -> nx.Graph[Any]:
    graph: nx.Graph[Any] = nx.DiGraph() if directed else nx.Graph()
    graph.add_nodes_from(labels.values())
    graph.add_edges_from((labels[source], labels[target]) for source, target in edges)
    return graph
