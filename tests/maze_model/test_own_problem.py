import copy
import json
import pickle
import runpy
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import gymnasium
import numpy as np
import pandas as pd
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
        allowed = ["jump"] if draws.random() < 0.2 else ["stay", "jump"]
        actions.append(learner.act(user, ("room", place), allowed))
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
        if method in ("dyna", "mula-pooled", "mula-kindred") or user == "tea":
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


@pytest.mark.parametrize("method", methods)
def test_python_and_the_compiled_step_agree_exactly(method):
    compiled, python = (MultiUserLearner(["stay", "jump"], method=method, seed=1) for _ in "ab")
    python.agent.filter = lambda others: python.agent.reward
    assert play(python, 1) == play(compiled, 1)
    assert np.array_equal(python.agent.learner.q_of(7), compiled.agent.learner.q_of(7))


@pytest.mark.parametrize("method", ["dyna", "mula-roulette", "mula-pooled", "mula-kindred"])
@pytest.mark.parametrize("cost", [0, 5])
def test_an_untried_action_is_not_recommended(method, cost):
    learner = MultiUserLearner(["a", "b", "c"], method=method, seed=1)
    for turn in range(300):
        learner.observe("u", "s", "b", (turn % 10 < 7) - cost, done=True)
        learner.observe("u", "s", "c", (turn % 10 < 2) - cost, done=True)
    assert learner.best_action("u", "s") == "b"
    assert learner.values("u", "s") == pytest.approx([0, 0.7 - cost, 0.2 - cost], abs=0.25)
    assert learner.values("u", "s")[0] == 0


@pytest.mark.parametrize("in_python", [False, True])
def test_without_a_next_state_the_users_next_act_finishes_the_update(in_python, tmp_path):
    learner = MultiUserLearner(1, method="dyna", planning_steps=0, learning_rate=1, discount=0.5)
    learner.observe("ann", "there", 0, 8, done=True)
    learner.act("ann", "here")
    learner.learn("ann", 1)
    with pytest.raises(ValueError, match="call act first"):
        learner.learn("ann", 1)
    learner.save(tmp_path / "saved")
    learner = MultiUserLearner.load(tmp_path / "saved")
    if in_python:
        learner.agent.filter = lambda others: learner.agent.reward
    learner.act("bo", "elsewhere")
    learner.act("ann", "there")
    assert learner.values("ann", "here") == [1 + 0.5 * 8]
    assert None not in learner.agent.learner.states


def test_threads_keep_their_users_apart():
    def serve(user):
        for _ in range(1500):
            learner.act(user, user)
            learner.learn(user, user + 1.0, done=True)

    learner, interval = MultiUserLearner(1, seed=1), sys.getswitchinterval()
    sys.setswitchinterval(1e-6)
    try:
        with ThreadPoolExecutor(4) as threads:
            list(threads.map(serve, range(4)))
    finally:
        sys.setswitchinterval(interval)
    for user, state in np.ndindex(4, 4):
        expected = [(user, 1, user + 1, 1)] if user == state else []
        assert learner.agent.learner.outcomes(user, state, 0) == expected


@pytest.mark.parametrize("method", ["dyna", "mula-all", "mula-pooled", "mula-kindred"])
def test_what_is_forbidden_to_one_user_is_open_to_another(method):
    learner = MultiUserLearner(["sell", "wait"], method=method, epsilon=0.5, seed=1)
    for user, allowed in (("poor", ["wait"]), ("rich", None)):
        picked = set()
        for _ in range(50):
            picked.add(action := learner.act(user, "s", allowed))
            learner.learn(user, 5 if action == "sell" else -1, "s")
        assert picked == set(allowed or ["sell", "wait"])
    assert [learner.best_action(user, "s") for user in learner.users] == ["wait", "sell"]


def test_settings_and_freezing_take_effect():
    learner = MultiUserLearner(3, seed=1)
    learner.observe("ann", "s", 1, 1, done=True)
    learner.epsilon, learner.learning = 0, False
    for _ in range(30):
        assert learner.act("ann", "s") == 1
        learner.learn("ann", -9, done=True)
    assert learner.values("ann", "s").tolist() == [0, 1, 0]
    with pytest.raises(AttributeError, match="method is fixed"):
        learner.method = "dyna"


@pytest.mark.parametrize("twin_of", [copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_alike(twin_of):
    play(learner := MultiUserLearner(["stay", "jump"], seed=1), 1)
    assert play(twin_of(learner), 2) == play(learner, 2)


LOG = pd.DataFrame(
    [("ann", 1, "go", 8, None, True, "x"), ("ann", 0, "go", 1, 1, False, "y")],
    columns=["user", "state", "action", "reward", "next_state", "done", "note"],
)


def test_a_log_is_learned_in_order():
    learner = MultiUserLearner(["go"], 2, method="dyna", planning_steps=0, learning_rate=1)
    learner.observe_log(LOG)
    assert learner.values("ann", 0) == [1 + 0.95 * 8]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        (LOG.drop(columns="user"), "has no column user"),
        (LOG.drop(columns=["done", "next_state"]), "has no column next_state"),
        (LOG.assign(reward=[1, None]), "row 1: reward: is empty"),
        (LOG.assign(action=["go", "run"]), "row 1: action: should be one of"),
        (LOG.assign(state=[1, 2]), "row 1: state: should be from 0 to 1"),
        (LOG.assign(done=[True, "False"]), "row 1: done: should be True or False"),
        (LOG.assign(done=False), "row 0: next_state: is empty"),
        ("log.csv", "should be a pandas DataFrame"),
    ],
)
def test_a_bad_log_is_refused_whole(log, message):
    learner = MultiUserLearner(["go"], 2)
    with pytest.raises(ValueError, match=message):
        learner.observe_log(log)
    assert learner.users == []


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


def test_a_pooled_learner_of_version_1_goes_on_with_its_method_and_its_model():
    learner = MultiUserLearner.load(HERE / "fixtures" / "pooled-v1.npz")
    assert (learner.method, learner.epsilon) == ("mula-pooled", 0.1)
    for _ in range(5):
        learner.observe("bo", "noon", "tea", 8, done=True)
    assert learner.values("bo", "morning").tolist() == [1 + 0.95 * 8, 0]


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
        (lambda arrays: arrays.pop("totals"), "it lacks 'totals'"),
        (lambda arrays: arrays["tables"].fill(np.nan), "tables holds a number that is not finite"),
        (lambda arrays: arrays.update(tables=np.zeros(2)), "tables has the shape"),
    ],
)
def test_a_bad_file_is_refused(spoil, message, tmp_path):
    with np.load(HERE / "fixtures" / "learner-v1.npz") as archive:
        arrays = dict(archive)
    spoil(arrays)
    np.savez(tmp_path / "bad.npz", **arrays)
    with pytest.raises(ValueError, match=message):
        MultiUserLearner.load(tmp_path / "bad.npz")


def test_any_damage_is_refused_or_harmless(tmp_path):
    whole, refused = (HERE / "fixtures" / "learner-v1.npz").read_bytes(), 0
    for place in range(0, len(whole), 13):
        flipped = whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            (tmp_path / "bad").write_bytes(damaged)
            try:
                learner = MultiUserLearner.load(tmp_path / "bad")
            except ValueError as error:
                refused += "damaged" in str(error)
            else:  # Such as in a time stamp.
                assert learner.values("ann", "morning").tolist() == [2.0, 0.0]
    assert refused > len(whole) / 13


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such permissions.")
def test_saving_keeps_a_files_permissions(tmp_path):
    (tmp_path / "saved").touch()
    (tmp_path / "saved").chmod(0o640)
    MultiUserLearner(2).save(tmp_path / "saved")
    assert (tmp_path / "saved").stat().st_mode & 0o777 == 0o640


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
