"""Whatever is written to a maze model or its agent takes effect, or raises."""

import copy

import mesa
import numpy as np
import pandas as pd
import pytest

from maze_model import Maze, MazeAgent, MazeModel, methods
from mesa_learners import DynaLearner, KindredLearner, QLearner, RewardFilter

SMALL = {"maze": "S..\n.#.\n..G\n", "n_users": 3, "steps_per_user": 200, "run_seed": 1}


def warmed_up(**parameters):
    model = MazeModel(**SMALL | parameters)
    model.advance(260)
    return model


@pytest.mark.parametrize(
    "write",
    [
        lambda model: setattr(model, "learning_rate", 0),
        lambda model: model.agents.set("learning_rate", 0),
        lambda model: setattr(model.agent.learner, "learning_rate", 0),
    ],
)
def test_a_rate_of_zero_stops_learning(write):
    model = warmed_up()
    write(model)
    before = model.agent.learner.q.copy()
    model.advance(100)
    assert before.any()
    assert np.array_equal(model.agent.learner.q, before)


@pytest.mark.parametrize(
    ("owner", "name", "value", "message"),
    [
        (lambda m: m, "n_users", 5, r"Write MazeModel\(n_users=5\)"),
        (lambda m: m, "epsilon", 2, "epsilon: should be a number"),
        (lambda m: m, "state", 3, "can only be read"),
        (lambda m: m, "agent", None, "should be a MazeAgent"),
        (lambda m: m.maze, "start", 99, "cannot be changed"),
        (lambda m: m.agent, "planning_rounds", 3, "read when an agent is made"),
        (lambda m: m.agent, "controller", RewardFilter(), "should be a Rehearsal"),
        (lambda m: m.agent, "learner", QLearner(4, 8), "should be a DynaLearner"),
        (lambda m: m.agent, "learner", DynaLearner(4), r"as DynaLearner\(4, 8\)"),
        (lambda m: m.agent, "learner", DynaLearner(3, 8), r"got DynaLearner\(3, 8\)"),
        (lambda m: m.agent, "learner", DynaLearner(4, 47), r"got DynaLearner\(4, 47\)"),
        (lambda m: m.agent.learner, "first_table", "shared", "first_table"),
    ],
)
def test_a_refused_write_leaves_the_run_as_it_was(owner, name, value, message):
    model = warmed_up()
    with pytest.raises((AttributeError, ValueError), match=message):
        setattr(owner(model), name, value)
    assert model.run().equals(warmed_up().run())


def test_the_maze_and_its_users_can_only_be_read():
    model = MazeModel()
    for array in (model.maze.moves, model.maze.walls, model.user_maze().success):
        with pytest.raises(ValueError, match="read-only"):
            array[0] = 0


def test_a_class_attribute_changed_mid_run_is_refused(monkeypatch):
    model = warmed_up(method="dyna")
    monkeypatch.setattr(methods["dyna"], "planning_rounds", 5, raising=False)
    with pytest.raises(RuntimeError, match="planning_rounds is read when an agent is made"):
        model.step()


def test_a_methods_own_settings_are_defaults(monkeypatch):
    careful = type("Careful", (MazeAgent,), {"epsilon": 0.02})
    monkeypatch.setattr(methods, "_entries", dict(methods) | {"careful": careful})
    for method, default in (("careful", 0.02), ("mula-kindred", 0), ("dyna", 0.1)):
        assert MazeModel(method=method).agent.learner.epsilon == default
        assert MazeModel(method=method, epsilon=0.1).agent.learner.epsilon == 0.1


@pytest.mark.parametrize("kind", [DynaLearner, KindredLearner])
def test_an_assigned_learner_is_seeded_and_meets_the_current_user(kind):
    frames = []
    for _ in range(2):
        model = warmed_up(method="dyna")
        model.agent.learner = kind(4, model.maze.n_states)
        frames.append(model.run())
        assert model.agent.learner.users == [1, 2]
    assert frames[0].equals(frames[1])
    assert not frames[0].equals(warmed_up(method="dyna").run())


def test_the_run_waits_while_it_has_no_agent():
    model = warmed_up()
    assert model.agent.cell.agents == [model.agent]
    model.agent.remove()
    assert not model.running
    assert model.run().empty
    assert not model.grid[model.position].agents
    model.agent = methods["mula-pooled"](model, model.parameters, 4, model.maze.n_states)
    assert model.run().step.iloc[-1] == 600
    assert list(model.agents) == model.agent.cell.agents == [model.agent]


def test_copies_branch_after_reset_rng():
    def branch(seed):
        model = copy.deepcopy(start)
        model.reset_rng(seed)
        return model.run()

    start = warmed_up()
    assert branch(2).equals(branch(2))
    assert not branch(2).equals(branch(3))
    # With no random actions and no planning, only the moves that fail are left to differ.
    start = warmed_up(method="dyna", epsilon=0, planning_steps=0, stochastic_cells=7)
    start.agent.learner.q, start.learning = start.optimal_q() + np.arange(4) / 1e6, False
    assert branch(2).episode_steps[:7].tolist() != branch(3).episode_steps[:7].tolist()


@pytest.mark.parametrize("in_python", [False, True])
@pytest.mark.parametrize("owner", [lambda model: model, lambda model: model.agent])
@pytest.mark.parametrize("method", ["mula-all", "mula-kindred"])
def test_a_frozen_agent_acts_and_learns_nothing(method, owner, in_python):
    def learned():
        outcomes = [learner.outcomes(1, s, a) for s in range(8) for a in range(4)]
        return learner.q.tolist(), outcomes, model.agent.rehearsals

    model = warmed_up(method=method)
    learner = model.agent.learner
    if in_python:
        model.agent.filter = lambda others: model.agent.reward
    before, owner(model).learning = learned(), False
    assert model.advance(100)["episodes"].sum() > 5
    assert learned() == before
    owner(model).learning = True
    model.advance(20)
    assert learned() != before


@pytest.mark.parametrize("method", ["mula-roulette", "mula-kindred", "dyna-plus"])
def test_a_forbidden_move_is_never_made(method):
    model = MazeModel(**SMALL | {"n_users": 1}, method=method, epsilon=0.5, stochastic_cells=0)
    model.agent.learner.allow(model.maze.start, [2])
    assert np.isfinite(model.run().rmse).all()
    tried = [bool(model.agent.learner.outcomes(0, model.maze.start, a)) for a in range(4)]
    assert tried == [False, False, True, False]


class Stops(MazeModel):
    def step(self):
        super().step()
        self.running = self.real_steps < 100


class Reports(MazeModel):
    def __init__(self, **parameters):
        super().__init__(**parameters)
        self.datacollector = mesa.DataCollector({"most": lambda m: m.agent.learner.q.max()})


class Doubles(MazeModel):
    def latest_row(self):
        step, user, rmse, *rest = super().latest_row()
        return step, user, 2 * rmse, *rest


class Freezes(MazeModel):
    def __init__(self, **parameters):
        super().__init__(**parameters)
        if not hasattr(self, "schedule_event"):
            pytest.skip("This Mesa has no events.")
        self.schedule_event(self.freeze, at=4)

    def freeze(self):
        self.learning = False


@pytest.mark.parametrize("kind", [Stops, Reports, Doubles, Freezes])
def test_run_gives_what_stepping_through_mesa_gives(kind):
    stepped, frame = kind(**SMALL), kind(**SMALL).run()
    stepped.run_model()
    collected = stepped.datacollector.get_model_vars_dataframe().drop(
        columns="run_seed", errors="ignore"
    )
    pd.testing.assert_frame_equal(frame[list(collected)], collected, check_dtype=False)
    assert not frame.equals(MazeModel(**SMALL).run())


def test_a_stopped_model_does_not_run():
    model = MazeModel(maze=Maze("S.G"))
    model.running = False
    assert model.run().empty
