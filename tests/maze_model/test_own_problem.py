import json
import runpy
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env

from maze_model import MazeModel, MultiUserLearner, methods, optimal_q
from maze_model.environment import MazeEnv

HERE = Path(__file__).parent


def play(learner, seed, steps=300):
    """Interleave three users on a ring of states, and return the actions taken."""
    draws, actions = np.random.default_rng(seed), []
    for _ in range(steps):
        user, place = ("ann", 7, ("team", 2))[draws.integers(3)], draws.integers(6)
        actions.append(learner.act(user, ("room", place)))
        reached = (place + draws.integers(6) * (actions[-1] == "jump")) % 6
        learner.learn(user, draws.normal(reached), ("room", reached), done=reached == 5)
    return actions


@pytest.mark.parametrize("method", methods)
def test_each_user_gets_what_that_user_wants(method):
    learner = MultiUserLearner(["tea", "coffee"], method=method, epsilon=0.3, seed=1)
    for user in ("tea", "coffee"):
        for _ in range(100):
            learner.learn(user, learner.act(user, "morning") == user, None, done=True)
        # Rehearsing a user of the opposite taste pulls M-MULA's two values together.
        if method in ("dyna", "mula-pooled") or user == "tea":
            assert learner.best_action(user, "morning") == user
    assert learner.users == ["tea", "coffee"]


def test_interleaved_users_keep_their_own_last_actions():
    learner = MultiUserLearner(1, method="dyna", planning_steps=0, learning_rate=1)
    learner.act("ann", "here")
    learner.act("bo", "there")
    learner.learn("ann", 3, None, done=True)
    learner.learn("bo", 5, None, done=True)
    values = [learner.values(u, s)[0] for u in ("ann", "bo") for s in ("here", "there", "new")]
    assert values == [3, 0, 0, 0, 5, 0]
    with pytest.raises(ValueError, match="call act first"):
        learner.learn("ann", 3, None)


def test_a_refused_outcome_can_be_told_again():
    learner = MultiUserLearner(1, 2, method="dyna", planning_steps=0, learning_rate=1)
    learner.act("ann", 0)
    with pytest.raises(ValueError, match="reward: should be a finite number; got None"):
        learner.learn("ann", None, 1)
    with pytest.raises(ValueError, match="state: should be from 0 to 1; got 2"):
        learner.learn("ann", 1, 2)
    learner.learn("ann", 4, 1)
    assert learner.values("ann", 0) == [4]


@pytest.mark.parametrize("steps", [0, 300])
@pytest.mark.parametrize("method", methods)
def test_a_loaded_learner_goes_on_exactly_alike(method, steps, tmp_path):
    learner = MultiUserLearner(["stay", "jump"], method=method, forgetting=0.05, seed=1)
    play(learner, 1, steps)
    learner.act("late", ("room", 0))
    learner.save(tmp_path / "saved")
    twin = MultiUserLearner.load(tmp_path / "saved")
    for each in (learner, twin):
        each.learn("late", 1.0, ("room", 1))
    assert play(twin, 2) == play(learner, 2)
    for user in learner.users:
        assert np.array_equal(twin.agent.learner.q_of(user), learner.agent.learner.q_of(user))


def test_a_learner_that_has_met_nobody_can_be_saved(tmp_path):
    MultiUserLearner(2, 5).save(tmp_path / "saved")
    assert MultiUserLearner.load(tmp_path / "saved").act("ann", 4) in (0, 1)


def test_version_1_still_opens():
    learner = MultiUserLearner.load(HERE / "fixtures" / "learner-v1.npz")
    assert learner.users == ["ann", ("team", 2)]
    assert learner.values("ann", "morning").tolist() == [2.0, 0.0]
    outcomes = learner.agent.learner.outcomes("ann", "morning", "tea")
    assert outcomes == [("noon", 0.5, 4.0, 0.0), ("night", 0.5, 2.0, 1.0)]
    learner.learn(("team", 2), 1.0, "noon")


def newer(arrays):
    header = json.loads(arrays["header"].tobytes()) | {"version": 3}
    arrays["header"] = np.frombuffer(json.dumps(header).encode(), np.uint8)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (newer, "version 3 of the format.*Upgrade"),
        (lambda arrays: arrays.pop("header"), "is not a saved MultiUserLearner"),
        (lambda arrays: arrays.update(tables=np.array([print])), "is not a saved"),
        (lambda arrays: arrays["outcomes"].fill(99), "outcomes holds a number that is out of"),
        (lambda arrays: arrays["visited"].fill(99), "do not agree"),
    ],
)
def test_a_bad_file_is_refused(spoil, message, tmp_path):
    with np.load(HERE / "fixtures" / "learner-v1.npz") as archive:
        arrays = dict(archive)
    spoil(arrays)
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        MultiUserLearner.load(tmp_path / "bad.npz")


def test_a_cut_file_is_refused(tmp_path):
    (tmp_path / "cut").write_bytes((HERE / "fixtures" / "learner-v1.npz").read_bytes()[:900])
    with pytest.raises(ValueError, match="damaged"):
        MultiUserLearner.load(tmp_path / "cut")


def test_a_failed_save_leaves_the_old_file(tmp_path):
    learner = MultiUserLearner(2)
    learner.save(tmp_path / "saved")
    learner.act("ann", frozenset())
    with pytest.raises(ValueError, match=r"Cannot save frozenset\(\)"):
        learner.save(tmp_path / "saved")
    assert MultiUserLearner.load(tmp_path / "saved").users == []
    assert [path.name for path in tmp_path.iterdir()] == ["saved"]


def test_the_toy_text_example(capsys):
    runpy.run_path(str(HERE.parents[1] / "examples" / "toy_text.py"), run_name="__main__")
    lines = capsys.readouterr().out.splitlines()
    dyna, roulette, pooled, taxi = (float(line.split()[-1]) for line in lines)
    assert max(roulette, pooled) < dyna
    assert taxi > 0  # A driver who has not learned loses hundreds on each trip.


def test_the_environment_passes_gymnasiums_checker():
    check_env(gymnasium.make("maze_model.environment:Maze-v0").unwrapped)


def test_the_environment_has_the_models_users():
    population = {"run_seed": 5, "user_goals": "by-user", "reward_spread": 0.3}
    env = MazeEnv(**population)
    assert env.reset(options={"user": 3}) == (env.maze.start, {"user": 3})
    assert optimal_q(env.P, 0.95) == pytest.approx(MazeModel(**population).optimal_q(3))


def test_an_episode_in_the_environment():
    env = MazeEnv(maze="S.G\n", stochastic_cells=0)
    env.reset(seed=0)
    with pytest.raises(ValueError, match="action: should be from 0 to 3"):
        env.step(4)
    steps = [env.step(action)[:3] for action in (0, 1, 1)]
    assert steps == [(0, 0, False), (1, 0, False), (2, 100, True)]
    with pytest.raises(gymnasium.error.ResetNeeded):
        env.step(0)
