import pytest
from hypothesis import given
from hypothesis import strategies as st

from maze_model import Maze
from mesa_learners import ParameterError

PLAIN = "S.#.\n#...\n..G.\n"
MICROMOUSE = """\
o---o---o---o
|       | G |
o   o---o   o
| S         |
o---o---o---o
"""
ENDS = {"start": (0, 0), "goal": "2,2"}
FORMATS = [
    (PLAIN, {}),
    ("A # \n#   \n  B \n", {}),
    ("A #\n#   \n  B\n", {}),
    ("a-w-\nw---\n--g-\n", {}),
    ("S . # .\n# . . .\n. . G .\n", {}),
    (",,,,\n,S,.,#,.\n,#,.,.,.\n,.,.,G,.\n", {}),
    ("type octile\nheight 3\nwidth 4\nmap\n.G@.\nT..S\n....\n", ENDS),
    ("0,0,1,0\n1,0,0,0\n0,0,0,0\n", ENDS),
    ('"0";"0";"1";"0";\n1; 0; 0; 0;\n0;0;0;0;\n;;;;\n', ENDS),
    ("0\t0\t1\t0\n1\t0\t0\t0\n0\t0\t0\t0\n", ENDS),
    ("0.0 0.0 1.000e+00 0E+00\n1 0 0 0\n0 0 0 0\n", ENDS),
]
SAVINGS = {
    "as it is": lambda text: text,
    "Windows": lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
    "old Mac": lambda text: text.replace("\n", "\r").encode(),
    "other case": str.swapcase,
    "blank lines": lambda text: f"\n{text}\n \n\n",
    "no last line end": lambda text: text.removesuffix("\n"),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(("text", "ends"), FORMATS)
def test_every_format_gives_the_same_maze_however_it_was_saved(text, ends, saving):
    assert str(Maze(SAVINGS[saving](text), **ends)) == PLAIN


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize(
    "text", [MICROMOUSE, "+--+--+--+\n|     |G |\n+  +--+  +\n|S       |\n+--+--+--+\n"]
)
def test_walls_between_cells(text, saving):
    maze = Maze(SAVINGS[saving](text))
    assert str(maze) == MICROMOUSE
    assert maze.moves.tolist() == [
        *([0, 1, 3, 0], [1, 1, 1, 0], [2, 2, 5, 2]),
        *([0, 4, 3, 3], [4, 5, 4, 3], [2, 5, 5, 4]),
    ]
    assert (maze.start, maze.goals, maze.shortest_path) == (3, (2,), 3)


def test_holes_and_several_goals():
    maze = Maze("SFH\nG*G")
    assert (maze.start, maze.holes, maze.goals) == (0, (2, 4), (3, 5))


def test_a_row_of_spaces_is_floor():
    assert str(Maze("A#B\n   \n")) == "S#G\n...\n"


def test_a_given_start_and_goal_replace_the_drawn_ones():
    assert str(Maze("S.G", start="0,2", goal="(0, 0)")) == "G.S\n"


def test_cells_states_and_moves():
    maze = Maze(PLAIN)
    assert (maze.n_states, maze.state((1, 1)), maze.cell(3)) == (10, 3, (1, 1))
    assert maze.moves[3].tolist() == [1, 4, 7, 3]


@pytest.mark.parametrize(
    ("drawing", "ends", "message"),
    [
        ("S..\n.?G", {}, r"maze: line 2, column 2: unknown symbol '\?'"),
        ("My maze\nS.G", {}, "line 1, column 1: .*no title"),
        ("0,1\n0,12", {}, "line 2, column 2: unknown symbol '12'"),
        ("S,,0\n0,,G", {}, "line 1, column 2: the cell is empty"),
        ("S;0;0\n0;G;", {}, "line 2, column 3: the cell is empty"),
        ("S,0\n,\n0,G", {}, "line 2, column 1: the cell is empty"),
        (f"Japan 2019\n{MICROMOUSE}", {}, "line 1 should be the top wall"),
        (MICROMOUSE.replace("| G", " |G"), {}, "line 2, column 10: should be S, G or spaces"),
        (MICROMOUSE.replace("o   o-", "o    -"), {}, "line 3, column 5: should be a post"),
        (MICROMOUSE.replace("| S ", "| S"), {}, "line 4 is 12 characters"),
        (MICROMOUSE[:-14], {}, "the bottom wall is missing after line 4"),
        (MICROMOUSE.replace("S      ", "S |    "), {}, "cannot be reached"),
        ("..G", {}, "start: the maze has no start"),
        ("S..", {}, "goal: the maze has no goal"),
        ("S.S\n..G", {}, r"2 starts, such as \(0, 0\) and \(0, 2\)"),
        ("S#G", {}, r"goal at \(0, 2\) cannot be reached from the start at \(0, 0\)"),
        ("SHG", {}, "cannot be reached"),
        ("S..\n.G", {}, "line 2 has 2 cells, but line 1 has 3"),
        ("A #\n\n# B", {}, "line 2 is empty"),
        ("height 2\nwidth 2\nmap\n..", {}, "a height of 2; the map's is 1"),
        ("\n\n", {}, "holds no maze"),
        ("S.G".encode("utf-16"), {}, "not UTF-8"),
        ("S.G", {"goal": "1,0"}, "goal: .* is outside the maze"),
        ("S.G", {"goal": "0,0"}, "goal: .* is the start"),
        ("S.G", {"goal": "right"}, "goal: should be a row and a column"),
    ],
)
def test_a_bad_maze_is_explained(drawing, ends, message):
    with pytest.raises(ParameterError, match=message):
        Maze(drawing, **ends)


def test_a_maze_past_the_limits_is_refused(tmp_path):
    with pytest.raises(ParameterError, match="1,500 × 1,500; the limit is 2,097,152 cells"):
        Maze(("." * 1500 + "\n") * 1500)
    (tmp_path / "huge").write_bytes(b"." * 17 * 2**20)
    with pytest.raises(ParameterError, match="larger than the limit of 16 MiB"):
        Maze.read(tmp_path / "huge")


@given(st.text('SG.#0 ,;"\n\t\0', max_size=12))
def test_any_text_is_a_maze_that_survives_writing_or_a_named_error(text):
    try:
        written = str(Maze(f"SG{text}"))
    except ParameterError:
        return
    assert str(Maze(written)) == written
