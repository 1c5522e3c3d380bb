"""No use of a public name reads or writes outside an array.

Compiled code checks no bounds. Without Numba the same code runs on NumPy, which checks them
all; that is much quicker than compiling everything again with `NUMBA_BOUNDSCHECK`.
"""

import contextlib
import io
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from maze_model import MazeModel, MultiUserLearner, methods
from mesa_learners import DynaLearner, KindredLearner, RouletteRehearsal, RoundRehearsal

NUMBER = st.integers(-1, 9)
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=40)


def uses(actions):
    step = st.tuples(st.sampled_from(actions), NUMBER, NUMBER, NUMBER)
    return st.lists(step, min_size=15, max_size=40)


def refusals():
    # Not IndexError, which is how NumPy reports a read out of bounds.
    return contextlib.suppress(ValueError, RuntimeError, AttributeError)


def forbid_all(learner, state):
    learner.values(state)[:] = -np.inf


ON_A_LEARNER = [
    lambda learner, a, b, c: learner.meet(a),
    lambda learner, a, b, c: learner.choose(a),
    lambda learner, a, b, c: learner.remember(a, b),
    lambda learner, a, b, c: learner.update(a, b, c > 6),
    lambda learner, a, b, c: learner.plan(),
    lambda learner, a, b, c: learner.rehearse(a),
    lambda learner, a, b, c: learner.allow(a, [b % 4, c % 4]),
    lambda learner, a, b, c: forbid_all(learner, a),
    lambda learner, a, b, c: learner.reserve(a, b, c),
    lambda learner, a, b, c: learner.outcomes(a, b, c),
    lambda learner, a, b, c: learner.best_action(a, b),
    lambda learner, a, b, c: (learner.similarities(), learner.similarity_matrix()),
    lambda learner, a, b, c: setattr(learner, "planning_steps", a),
]
ON_A_MAZE = [
    *[lambda model, a, b, c: model.advance(a)] * 8,
    lambda model, a, b, c: model.step(),
    lambda model, a, b, c: model.move(a),
    lambda model, a, b, c: model.agent.meet(a),
    lambda model, a, b, c: (model.agent.act(a), model.agent.learn(b, c)),
    lambda model, a, b, c: (model.rmse, model.optimal_q(a), model.agent.rehearsals),
    lambda model, a, b, c: setattr(model, "learning", a > 2),
    lambda model, a, b, c: setattr(model.agent, "learner", DynaLearner(4, a)),
    lambda model, a, b, c: setattr(model.agent, "learner", KindredLearner(4, 6)),
    lambda model, a, b, c: setattr(model.agent, "controller", RouletteRehearsal()),
    lambda model, a, b, c: setattr(model.agent, "controller", RoundRehearsal()),
    lambda model, a, b, c: setattr(model.agent.controller, "similarities", np.ones(a + 1)),
]


@SEEDED
@given(st.sampled_from(list(methods)), uses(ON_A_MAZE + ON_A_LEARNER))
def use_a_maze(method, steps):
    model = MazeModel(
        method=method,
        maze="S.#\n..G\n#H#",
        user_goals="by-user",
        steps_per_user=12,
        steps_per_record=5,
        planning_steps=3,
        run_seed=1,
    )
    for use, *numbers in steps:
        with refusals():
            use(model if use in ON_A_MAZE else model.agent.learner, *numbers)


def wander(learner, user, state, action):
    for following in range(state, state + 9):
        learner.observe(user, state, action % 4, following, following, following == 7)


def reload(learner, number, damage):
    """Load a file in which one array is overwritten, and use what is loaded."""
    with tempfile.TemporaryDirectory() as folder:
        learner.save(path := Path(folder, "saved.npz"))
        arrays = dict(np.load(io.BytesIO(path.read_bytes())))
        array = arrays[sorted(arrays)[number % len(arrays)]]
        array[...] = np.array(damage * 7).astype(array.dtype)
        np.savez(path, **arrays)
        loaded = MultiUserLearner.load(path)
    for user in range(3):
        loaded.learn(user, loaded.act(user, user), 1)


ON_OWN_PROBLEM = [
    *[wander] * 4,
    lambda learner, a, b, c: learner.act(a, b),
    lambda learner, a, b, c: learner.learn(a, b, c if c > 0 else None),
    lambda learner, a, b, c: learner.similarities(a),
    *[lambda learner, a, b, c: reload(learner, 11 * a + b, c)] * 2,
]


@SEEDED
@given(
    st.sampled_from(list(methods)), st.sampled_from([None, 9]), uses(ON_OWN_PROBLEM + ON_A_LEARNER)
)
def use_a_learner(method, n_states, steps):
    learner = MultiUserLearner(4, n_states, method=method, planning_steps=3, seed=1)
    for use, *numbers in steps:
        with refusals():
            use(learner if use in ON_OWN_PROBLEM else learner.agent.learner, *numbers)


def test_no_use_goes_out_of_bounds():
    uncompiled = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    done = subprocess.run(
        [sys.executable, __file__], env=uncompiled, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr


if __name__ == "__main__":
    use_a_maze()
    use_a_learner()
