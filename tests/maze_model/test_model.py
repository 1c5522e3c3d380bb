import copy
import os
import pickle
import subprocess
import sys

import mesa
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from maze_model import Maze, MazeModel, methods
from mesa_learners import ParameterError, check_agent_type

SMALL = {"n_users": 3, "steps_per_user": 200, "run_seed": 1}
BUSY = SMALL | {"visits": 7, "user_order": "random", "drift_period": 45, "forgetting": 0.1}
pytestmark = pytest.mark.filterwarnings("ignore:No episode finished")


@pytest.mark.parametrize("method", methods)
def test_every_method_passes_the_conformance_check(method):
    check_agent_type(MazeModel, method, steps=40, **BUSY)


def test_a_default_run_fits_batch_runs_default_and_gives_the_same_rows():
    frame = MazeModel(run_seed=3).run()
    assert list(frame) == ["step", "user", "rmse", "reward", "episodes", "episode_steps"]
    assert frame.step.tolist() == list(range(20, 20_001, 20))
    assert frame.user.tolist() == np.repeat(range(10), 100).tolist()
    assert (frame.reward == 100 * frame.episodes).all()
    rows = mesa.batch_run(
        MazeModel, {"run_seed": [3]}, data_collection_period=1, display_progress=False
    )
    pd.testing.assert_frame_equal(pd.DataFrame(rows)[list(frame)], frame)


def test_the_model_stops_at_its_end():
    model = MazeModel(**SMALL)
    assert len(model.run(29)) == 29
    assert model.running
    model.step()
    assert not model.running
    model.step()
    assert len(model.datacollector.get_model_vars_dataframe()) == 1
    assert model.run().empty


@given(
    st.integers(1, 4),
    st.integers(1, 40),
    st.integers(1, 5),
    st.integers(0, 15),
    st.integers(1, 12),
    st.integers(1, 9),
)
def test_any_schedule_gives_the_same_rows_however_it_is_advanced(
    n_users, steps, visits, drift, per_record, stride
):
    parameters = BUSY | {
        "n_users": n_users,
        "steps_per_user": steps,
        "visits": min(visits, steps),
        "drift_period": drift,
        "steps_per_record": per_record,
    }
    frame, model, parts = MazeModel(**parameters).run(), MazeModel(**parameters), []
    while model.running:
        parts.append(pd.DataFrame(model.advance(stride)))
    pd.testing.assert_frame_equal(pd.concat(parts, ignore_index=True), frame)
    lengths = pd.Series(np.diff(frame.step, prepend=0))
    assert lengths.between(1, per_record).all()
    assert lengths.groupby(frame.user).sum().tolist() == [steps] * n_users
    assert frame.user.unique().tolist() == list(range(n_users))
    assert len(frame) <= model.max_steps if drift else len(frame) == model.max_steps


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
def test_a_copy_made_within_a_record_goes_on_alike(twin_of):
    model = MazeModel(**BUSY)
    model.advance(307)
    assert model.agent.cell.coordinate == model.position
    twin = twin_of(model)
    pd.testing.assert_frame_equal(twin.run(), model.run())
    assert twin.agent.cell.agents == [twin.agent]


def test_the_agent_moves_on_a_mesa_grid():
    model = MazeModel(**SMALL)
    assert model.grid[0, 7].wall
    assert not model.grid[2, 0].wall
    for _ in range(20):
        model.advance(1)
        assert [c.coordinate for c in model.grid.all_cells if c.agents] == [model.position]


def test_rmse_is_over_the_states_in_which_the_agent_acts():
    model = MazeModel(maze="HS.G\n", stochastic_cells=0, discount=0.5)
    assert model.optimal_q().tolist() == [[0] * 4, [25, 50, 25, 0], [50, 100, 50, 25], [0] * 4]
    assert model.rmse == pytest.approx(np.sqrt((3 * 25**2 + 3 * 50**2 + 100**2) / 8))
    model.agent.learner.q = model.optimal_q()
    assert model.rmse == 0


def test_moves_fail_as_often_and_in_the_ways_that_the_user_says():
    model = MazeModel(maze=".G.\nGSG\n.G.\n", stochastic_cells=5, steps_per_user=10**6, run_seed=2)
    start = model.maze.start
    reached = np.array([model.move(1)[1] for _ in range(8000)])
    success = model.user_maze().success[start, 1]
    shares = [(reached == state).mean() for state in model.maze.moves[start]]
    slip = (1 - success) / 3
    assert shares == pytest.approx([slip, success, slip, slip], abs=0.02)


def test_users_depend_on_the_seed_and_not_on_the_method():
    dyna, pooled = (MazeModel(method=name, **SMALL) for name in ("dyna", "mula-pooled"))
    pooled.run()
    assert dyna.stochastic_cells == pooled.stochastic_cells
    assert len(set(dyna.stochastic_cells)) == 25
    assert np.array_equal(dyna.optimal_q(2), pooled.optimal_q(2))
    assert not np.array_equal(dyna.optimal_q(2), dyna.optimal_q(1))
    assert MazeModel(run_seed=2).stochastic_cells != dyna.stochastic_cells


def test_users_of_one_kind_are_more_alike():
    model = MazeModel(user_kinds=2, stochastic_cells=46, run_seed=1)
    first, second, third = (model.user_maze(user).success for user in range(3))
    assert np.std(first - third) == pytest.approx(np.hypot(0.1, 0.1), rel=0.15)
    assert np.std(first - second) == pytest.approx(np.sqrt(2 * (0.1**2 + 0.6**2 / 12)), rel=0.15)


def test_users_can_want_different_things():
    model = MazeModel(
        method="mula-pooled", user_kinds=2, user_goals="by-kind", reward_spread=0.5, run_seed=1
    )
    users = [model.user_maze(user) for user in range(4)]
    assert users[0].goals == users[2].goals == model.maze.goals
    assert users[1].goals == users[3].goals != model.maze.goals
    pay = [user.rewards.max() for user in users]
    assert len(set(pay)) == 4
    assert 50 <= min(pay) < max(pay) <= 150
    rows = model.run().query("user == 1")
    assert rows.reward.sum() == pytest.approx(pay[1] * rows.episodes.sum())
    assert rows.episodes.sum() > 0


def test_a_drifting_goal_moves_one_cell_and_the_score_follows_it():
    model = MazeModel(n_users=1, drift_period=100, stochastic_cells=0, run_seed=1)
    model.advance(100)
    assert model.user_maze().goals == model.maze.goals
    model.advance(1)
    assert model.user_maze().goals == (model.maze.state((1, 8)),)
    assert model.optimal_q()[model.maze.start].max() == pytest.approx(100 * 0.95**12)


def test_a_returning_user_resumes_in_the_same_cell_with_the_same_table():
    model = MazeModel(method="dyna", n_users=2, visits=2, run_seed=1)
    model.advance(1000)
    state, table = model.state, model.agent.learner.q.copy()
    model.advance(1000)
    assert model.user == 1
    assert np.array_equal(model.agent.learner.q_of(0), table)
    model.advance(1)
    assert (model.user, model.agent.state) == (0, state)


@pytest.mark.parametrize(
    ("method", "mean_start", "inherits"),
    [
        ("dyna", True, False),
        ("dyna-continue", False, True),
        ("mula-best", True, True),
        ("mula-best", False, False),
    ],
)
def test_a_new_users_table(method, mean_start, inherits):
    model = MazeModel(method=method, mean_start=mean_start, stochastic_cells=0, run_seed=1)
    model.advance(2000)
    first = model.agent.learner.q.copy()
    assert first.any()
    model.agent.meet(1)
    assert np.array_equal(model.agent.learner.q, first * inherits)


def test_who_is_rehearsed_can_be_read():
    model = MazeModel(method="mula-all", record_agents=True, **SMALL)
    model.advance(400 + 9)
    assert sorted(model.agent.rehearsals.values()) == [4, 5]
    assert model.agent.rehearsed in (0, 1)
    model.step()
    assert list(model.datacollector.get_agent_vars_dataframe()) == list(model.agent_columns)


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ({"method": "mula-rulette"}, "method: .*Did you mean 'mula-roulette'"),
        ({"stochastic_cells": 47}, "stochastic_cells: should be at most 46"),
        ({"maze": "no/such.txt"}, "maze: .*no/such.txt"),
        ({"maze": 3}, "maze: "),
        ({"discount": 1}, "discount: "),
        ({"epsilon": float("nan")}, "epsilon: "),
        ({"visits": 2001}, "visits: should be at most 2,000"),
        ({"n_users": 0}, "n_users: "),
        ({"n_users": 10**5, "maze": "S" + "." * 999 + "G\n"}, "n_users: .*the limit is 4 GiB"),
        ({"similarity": "cosine"}, "similarity: "),
        ({"start": "0,7"}, r"start: \(0, 7\) is a wall"),
        ({"change_step": 5}, "changed_maze: give the walls"),
        ({"changed_maze": "sutton"}, "change_step: should be from 1 to 1,999"),
        ({"changed_maze": "S.G\n", "change_step": 5}, "changed_maze: should differ .* walls alone"),
        ({"changed_maze": "S#G\n", "change_step": 5}, "changed_maze: .*cannot be reached"),
        ({"planing_steps": 1}, "Did you mean 'planning_steps'"),
    ],
)
def test_a_bad_parameter_is_named(bad, message):
    with pytest.raises(ParameterError, match=message):
        MazeModel.Parameters.check(bad)
    with pytest.raises(ParameterError, match=message):
        MazeModel(**bad)


def test_bad_arguments_to_methods_are_named():
    model = MazeModel()
    with pytest.raises(ValueError, match="user: should be from 0 to 9"):
        model.optimal_q(10)
    with pytest.raises(ValueError, match="steps: "):
        model.run(-1)
    with pytest.raises(ValueError, match="action: should be from 0 to 3"):
        model.move(4)


def test_a_maze_can_be_a_path_an_object_or_a_drawing(tmp_path):
    (tmp_path / "maze.txt").write_text("S.#\n..G")
    ways = (tmp_path / "maze.txt", str(tmp_path / "maze.txt"), Maze(b"a-w\n--g"), "S.#\n..G")
    frames = [MazeModel(maze=way, stochastic_cells=2, **SMALL).run() for way in ways]
    assert all(frame.equals(frames[0]) for frame in frames)


def test_the_same_code_runs_uncompiled():
    parameters = BUSY | {"maze": "S..\n.#G\n", "stochastic_cells": 3, "steps_per_user": 50}
    names = ("mula-roulette", "mula-pooled")
    code = (
        "from maze_model import MazeModel\n"
        f"for name in {names}: print(MazeModel(method=name, **{parameters}).run().rmse.sum())"
    )
    printed = subprocess.check_output(
        [sys.executable, "-c", code], env=os.environ | {"NUMBA_DISABLE_JIT": "1"}
    )
    expected = [MazeModel(method=name, **parameters).run().rmse.sum() for name in names]
    assert list(map(float, printed.split())) == pytest.approx(expected)
