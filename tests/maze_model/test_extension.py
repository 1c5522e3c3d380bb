import os

import numpy as np
import pandas as pd
import pytest

from maze_model import MazeAgent, MazeModel, methods, register
from mesa_learners import Rehearsal

SMALL = {"n_users": 3, "steps_per_user": 150, "run_seed": 1, "maze": "S..\n.#.\n..G\n"}
SMALL |= {"stochastic_cells": 4}


@pytest.fixture(autouse=True)
def scratch_methods(monkeypatch):
    monkeypatch.setattr(methods, "_entries", dict(methods))
    monkeypatch.setenv("MESA_LEARNERS_PLUGINS", os.environ.get("MESA_LEARNERS_PLUGINS", ""))


@pytest.mark.parametrize("similarity", ["total-variation", "likelihood"])
@pytest.mark.parametrize("method", list(methods))
def test_python_and_the_compiled_loop_agree_exactly(method, similarity):
    @register("in-python")
    class InPython(methods[method]):
        def step(self):
            super().step()

    busy = SMALL | {"visits": 3, "drift_period": 70, "forgetting": 0.1, "similarity": similarity}
    python, compiled = MazeModel(method="in-python", **busy), MazeModel(method=method, **busy)
    assert compiled.agent.is_stock()
    assert not python.agent.is_stock()
    pd.testing.assert_frame_equal(python.run(), compiled.run(), check_exact=True)
    for name in ("state", "action", "reward", "filtered", "evaluation", "rehearsals", "rehearsed"):
        assert np.array_equal(getattr(python.agent, name), getattr(compiled.agent, name))


PARTS = {
    "model": "move",
    "agent": "step act learn choose filter evaluate similarity meet",
    "learner": "values choose remember update plan rehearse similarities meet",
    "controller": "adjust shape receive adapt pick",
}


@pytest.mark.parametrize("on_class", [False, True])
@pytest.mark.parametrize(
    ("part", "name"), [(part, name) for part in PARTS for name in PARTS[part].split()]
)
def test_a_method_replaced_mid_run_is_called(part, name, on_class, monkeypatch):
    model = MazeModel(**SMALL)
    model.advance(200)
    owner = {"model": model, "agent": model.agent}.get(part) or getattr(model.agent, part)
    original, calls = getattr(owner, name), []

    def spy(*arguments, **options):
        calls.append(name)
        return original(*arguments[on_class:], **options)

    monkeypatch.setattr(type(owner) if on_class else owner, name, spy)
    rest = model.run()
    monkeypatch.undo()
    assert calls
    assert np.array_equal(rest.rmse, MazeModel(**SMALL).run().rmse[-len(rest) :])


def test_a_users_similarity_decides_who_is_rehearsed():
    @register("oldest")
    class Oldest(methods["mula-best"]):
        def similarity(self, other):
            return 1 / (1 + other)

    model = MazeModel(method="oldest", **SMALL)
    model.run()
    assert model.agent.rehearsals == {0: 150, 1: 0}


def test_a_users_controller_decides_who_is_rehearsed():
    class Newest(Rehearsal):
        def pick(self, similarities):
            return len(similarities) - 1

    register("newest")(type("Agent", (MazeAgent,), {"controller_type": Newest}))
    model = MazeModel(method="newest", **SMALL)
    model.run()
    assert model.agent.rehearsals == {0: 0, 1: 150}


def test_a_controller_can_be_swapped_mid_run():
    model = MazeModel(**SMALL)
    model.advance(160)
    model.agent.controller = Rehearsal()
    model.advance(20)
    assert model.agent.rehearsals == {0: 10}


@pytest.mark.parametrize(
    ("part", "name", "result", "message"),
    [
        ("agent", "similarity", -1.0, "similarity should return a finite number"),
        ("agent", "similarity", float("nan"), "similarity should return a finite number"),
        ("agent", "evaluate", np.ones(7), "evaluate should return a number for each"),
        ("agent", "evaluate", 0.5, "evaluate should return a number for each"),
        ("agent", "choose", 4, "action: should be from 0 to 3"),
        ("agent", "filter", float("inf"), "reward: should be a finite number"),
        ("agent", "step", None, "step should call model.move once"),
        ("learner", "values", np.ones(7), "values should return 4 numbers"),
        ("controller", "pick", 5, "pick should return None or a place"),
    ],
)
def test_a_faulty_method_is_named(part, name, result, message):
    model = MazeModel(**SMALL)
    owner = model.agent if part == "agent" else getattr(model.agent, part)
    setattr(owner, name, lambda *_: result)
    with pytest.raises((ValueError, RuntimeError), match=message):
        model.run()


def test_only_a_maze_agent_can_be_a_method():
    register("not-an-agent")(Rehearsal)
    with pytest.raises(ValueError, match="should be a subclass of MazeAgent"):
        MazeModel(method="not-an-agent")


def test_run_calls_a_subclasss_step():
    class Cooling(MazeModel):
        def step(self):
            self.agent.learner.epsilon /= 2
            super().step()

    model = Cooling(**SMALL)
    assert model.run(3).step.tolist() == [20, 40, 60]
    assert model.agent.learner.epsilon == 0.1 / 8


def test_a_run_goes_on_after_an_error_at_the_end_of_a_record():
    model = MazeModel(**SMALL)
    model.advance(19)
    model.agent.filter = lambda others: 1 / 0
    with pytest.raises(ZeroDivisionError):
        model.run()
    del model.agent.filter
    assert model.run(2).step.tolist() == [40, 60]


def test_moves_made_outside_a_step_cannot_spoil_the_records():
    model = MazeModel(**SMALL)
    for _ in range(20):
        model.move(0)
    with pytest.raises(RuntimeError, match="outside a step"):
        model.step()
