"""Figures from outside the project, and the claims that docs/maze.md makes."""

import functools
import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest

from maze_model import MazeModel, optimal_q

PLAIN = {"stochastic_cells": 0, "n_users": 1, "method": "dyna"}


def test_suttons_maze_has_47_states_and_a_shortest_path_of_14():
    model = MazeModel(**PLAIN)
    assert model.maze.n_states == 47
    assert model.optimal_q(user=0)[model.maze.start].max() == pytest.approx(100 * 0.95**13)


def test_a_random_walk_takes_868_73_steps():
    model = MazeModel(
        **PLAIN,
        epsilon=1,
        planning_steps=0,
        steps_per_user=4_000_000,
        steps_per_record=100_000,
        run_seed=0,
    )
    maze = model.maze
    chain = np.zeros((47, 47))
    np.add.at(chain, (np.arange(47)[:, None], maze.moves), 0.25)
    chain[maze.goals[0]] = 0
    expected = np.linalg.solve(np.eye(47) - chain, np.arange(47) != maze.goals[0])[maze.start]
    assert expected == pytest.approx(868.73, abs=0.005)
    frame = model.run()
    # An episode's length has a standard deviation below its mean.
    error = expected / np.sqrt(frame.episodes.sum())
    assert frame.episode_steps.sum() / frame.episodes.sum() == pytest.approx(
        expected, abs=3 * error
    )


# Mean and standard error over 30 runs of Shangtong Zhang's replication of Sutton and Barto.
SUTTON_AND_BARTO = {
    0: [(781, 102), (422, 51), (147, 10), (17.9, 0.3)],
    5: [(146, 12), (38.4, 2.4), (17.1, 0.3), (16.7, 0.2)],
    50: [(41.9, 1.7), (16.6, 0.4), (16.6, 0.3), (16.3, 0.2)],
}


@pytest.mark.parametrize("planning_steps", SUTTON_AND_BARTO)
def test_steps_per_episode_follow_sutton_and_barto(planning_steps):
    runs = []
    for seed in range(100):
        model = MazeModel(
            **PLAIN,
            planning_steps=planning_steps,
            steps_per_user=10**6,
            steps_per_record=1,
            run_seed=seed,
        )
        lengths = []
        while len(lengths) < 50:
            rows = model.run_steps(2000)
            lengths += rows["episode_steps"][rows["episodes"] == 1].tolist()
        runs.append([np.mean(lengths[a:b]) for a, b in ((1, 2), (2, 5), (5, 10), (30, 50))])
    theirs, their_error = np.transpose(SUTTON_AND_BARTO[planning_steps])
    error = np.hypot(their_error, np.std(runs, axis=0, ddof=1) / 10)
    assert np.mean(runs, axis=0) / error == pytest.approx(theirs / error, abs=3)


def test_frozen_lake():
    q = optimal_q(gymnasium.make("FrozenLake-v1").unwrapped.P, discount=0.95)
    assert q[0].max() == pytest.approx(0.1804715784, abs=1e-10)


def test_cliff_walking_ends_at_its_goal():
    q = optimal_q(gymnasium.make("CliffWalking-v1").unwrapped.P, discount=0.95)
    assert q[36].max() == pytest.approx(-(1 - 0.95**13) / 0.05)


def test_the_solver_refuses_what_it_cannot_solve():
    with pytest.raises(ValueError, match="discount"):
        optimal_q({0: {0: [(1.0, 0, 1.0, False)]}}, discount=1)
    with pytest.raises(ValueError, match=r"P\[0\]\[0\] leads to 7"):
        optimal_q({0: {0: [(1.0, 7, 1.0, False)]}}, discount=0.5)


POPULATIONS = [(5, 1), (25, 1), (40, 1), (40, 3)]


@functools.cache
def scores(method, cells, kinds):
    """Return the RMSE and the reward over users 2 to 10, on seeds that nothing was tuned on."""
    runs = []
    for seed in range(1000, 1020):
        model = MazeModel(method=method, stochastic_cells=cells, user_kinds=kinds, run_seed=seed)
        rows = model.run_steps(model.max_steps)
        later = rows["user"] > 0
        runs.append((rows["rmse"][later].mean(), rows["reward"][later].sum()))
    return np.mean(runs, axis=0)


@pytest.mark.parametrize("population", POPULATIONS)
def test_pooling_halves_the_error_and_earns_no_less(population):
    others = [scores(f"mula-{name}", *population) for name in ("random", "roulette", "best")]
    error, reward = scores("mula-pooled", *population)
    assert error <= np.min(others, axis=0)[0] / 2
    assert reward >= np.max(others, axis=0)[1]


@pytest.mark.parametrize("population", POPULATIONS)
def test_rehearsal_beats_dyna_at_equal_planning(population):
    methods = ("mula-roulette", "dyna-continue-2x", "dyna-continue", "dyna")
    errors = [scores(method, *population)[0] for method in methods]
    assert errors == sorted(errors)


def test_the_script_behind_the_docs_tables(capsys):
    script = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "maze_results.py"))
    script["print_table"]({"mula-random": {"method": "mula-random"}}, {"25": {}}, runs=20)
    rmse, reward = scores("mula-random", 25, 1)
    printed = capsys.readouterr().out
    assert f"| {rmse:.1f} ± " in printed
    assert f"({reward / 100:.0f})" in printed
