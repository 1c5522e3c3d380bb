"""Mazes other than Sutton's: defaults that follow them, search, and walls that change."""

import random
import runpy
from pathlib import Path

import numpy as np
import pytest

from maze_model import MazeModel

EXAMPLES = Path(__file__).parents[2] / "examples"
FOLLOWING = ("stochastic_cells", "steps_per_user", "steps_per_record", "discount")


def with_ends(cells):
    cells[0, 0], cells[-1, -1] = "S", "G"
    return "\n".join(map("".join, cells))


def room(side):
    return with_ends(np.full((side, side), "."))


def corridor(side):
    cells = np.full((side // 4 * 4 + 1, side), ".")
    cells[1::4, :-1], cells[3::4, 1:] = "#", "#"
    return with_ends(cells)


def labyrinth(side):
    """Return a maze with one way to each cell and long dead ends, dug depth first."""
    cells, path, draws = np.full((side, side), "#"), [(0, 0)], random.Random(side)
    while path:
        row, column = path[-1]
        cells[row, column] = "."
        around = [(row + 2, column), (row - 2, column), (row, column + 2), (row, column - 2)]
        fresh = [at for at in around if min(at) >= 0 and max(at) < side and cells[at] == "#"]
        if fresh:
            path.append(at := draws.choice(fresh))
            cells[(row + at[0]) // 2, (column + at[1]) // 2] = "."
        else:
            path.pop()
    return with_ends(cells)


def following(model_type=MazeModel, **parameters):
    checked = model_type.Parameters.check(parameters)
    return [getattr(checked, name) for name in FOLLOWING]


def test_defaults_follow_the_maze():
    assert following() == [25, 2000, 20, 0.95]
    assert following(maze="S...\n.##.\n...G") == [4, 2000, 20, 0.95]
    # 399 free cells at 2000 / 46 steps each, and a path of 38.
    assert following(maze=room(20)) == [25, 17_400, 174, round(0.95 ** (14 / 38), 6)]
    # A random walk needs 2 × 100² steps.
    assert following(maze="S" + "." * 99 + "G\n")[1] == 20_000


def test_a_value_that_is_given_wins():
    given = dict(zip(FOLLOWING, (25, 2000, 20, 0.95), strict=True))
    subclass = type("Mine", (MazeModel,), given)
    assert following(maze=room(20), **given) == following(subclass, maze=room(20)) == following()
    assert following(maze=room(20), steps_per_user=5000)[2] == 50


@pytest.mark.parametrize("method", ["mula-pooled", "mula-kindred"])
@pytest.mark.parametrize("maze", [room(128), corridor(127), labyrinth(127)], ids=len)
def test_the_defaults_find_a_short_way_through_a_large_maze(maze, method):
    model = MazeModel(maze=maze, method=method, stochastic_cells=0, n_users=2, run_seed=1)
    last = model.run().query("user == 1").sum()
    assert last.episode_steps / last.episodes <= 1.4 * model.maze.shortest_path


def test_the_search_needs_no_reward_and_no_luck():
    model = MazeModel(maze=labyrinth(41), method="mula-kindred", stochastic_cells=0, run_seed=1)
    # Each of four moves is tried twice in each state; the rest is for walking between them.
    assert model.advance(20 * model.maze.n_states)["episodes"].any()


def test_exact_values_in_a_long_corridor():
    model = MazeModel(maze=corridor(63), stochastic_cells=0)
    worth = 100 * model.discount ** (model.maze.shortest_path - 1)
    assert model.optimal_q()[model.maze.start].max() == pytest.approx(worth)


def test_a_run_that_never_reaches_a_goal_says_so():
    with pytest.warns(UserWarning, match="No episode finished"):
        frame = MazeModel(maze=corridor(21), steps_per_user=100, run_seed=1).run()
    assert len(MazeModel.warnings_for(frame)) == 1
    assert "in a hole" in MazeModel.warnings_for({"episodes": [0, 2], "reward": [0, 0]})[0]
    assert MazeModel.warnings_for(MazeModel(run_seed=1).run()) == []


@pytest.mark.filterwarnings("ignore:No episode finished")
def test_walls_change_for_each_user_and_the_score_follows():
    model = MazeModel(
        maze="S.G\n#.#\n###",
        changed_maze="S#G\n.#.\n...",
        change_step=30,
        steps_per_user=100,
        stochastic_cells=0,
        discount=0.5,
        run_seed=1,
    )
    for steps, value, is_walled in ((30, 50, False), (1, 100 / 32, True), (70, 50, False)):
        assert model.grid is not None
        model.advance(steps)
        assert model.optimal_q()[model.maze.start].max() == value
        assert model.grid[0, 1].wall == is_walled
        assert not model.grid[model.position].wall
    assert len(MazeModel(**dict(model.parameters)).run()) == 60 <= model.max_steps


def test_dyna_q_plus_in_the_blocking_and_shortcut_mazes():
    goals_reached = runpy.run_path(str(EXAMPLES / "changing_walls.py"))["goals_reached"]

    def late_episode_length(maze, method):
        goals = goals_reached(maze, method, runs=10)
        return 1000 / (goals.iloc[-1] - goals.iloc[-51])

    # The long way takes 16 steps, and the shortcut 10.
    assert late_episode_length("Shortcut maze", "dyna-plus") < 16
    assert late_episode_length("Shortcut maze", "dyna") > 16
    blocked = [late_episode_length("Blocking maze", method) for method in ("dyna-plus", "dyna")]
    assert 16 < blocked[0] < min(1.4 * 16, blocked[1])
