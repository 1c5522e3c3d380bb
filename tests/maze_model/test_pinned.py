"""The paper's methods give, for a seed, the numbers that release 0.1 gave, to the last digit."""

import csv
import math
from pathlib import Path

import pytest

from maze_model import MazeModel

SETTINGS = {
    "paper": {},
    # Past the planner's block of 64 draws, and through every kind of change of user and goal.
    "busy": {
        "n_users": 5,
        "steps_per_user": 1500,
        "user_kinds": 2,
        "user_goals": "by-kind",
        "reward_spread": 0.3,
        "visits": 3,
        "user_order": "random",
        "drift_period": 400,
        "forgetting": 0.1,
        "similarity": "likelihood",
        "planning_steps": 70,
        "stochastic_cells": 40,
        "mean_start": False,
    },
}
with (Path(__file__).parent / "fixtures" / "release-0.1.csv").open() as file:
    RUNS = list(csv.DictReader(file))


@pytest.mark.parametrize("run", RUNS, ids="{0[method]}-{0[setting]}-{0[run_seed]}".format)
def test_a_seed_gives_the_released_numbers(run):
    model = MazeModel(method=run["method"], run_seed=run["run_seed"], **SETTINGS[run["setting"]])
    sums = dict(model.run()[["rmse", "reward", "episode_steps"]].apply(math.fsum))
    sums["last_table"] = math.fsum(model.agent.learner.q.ravel())
    assert sums == {name: float(run[name]) for name in sums}
