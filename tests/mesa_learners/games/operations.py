"""Random sequences of public operations on a game. `test_bounds.py` runs it with bounds checks."""

import contextlib
import copy

import numpy as np
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from mesa_learners import QLearner, RewardFilter, SelfTuningFilter
from tests.mesa_learners.games.sample_games import Wages

TYPES = ("q-learning", "gf-int", "gf-sv", "always-work")


def write(name, owner=lambda model, agent: agent):
    return lambda model, agent, other, number: setattr(owner(model, agent), name, number)


def update(model, agent, other, number):
    with contextlib.suppress(RuntimeError):  # There may be no choice to credit.
        agent.learner.update(1.0, number)


OPERATIONS = {
    "step": lambda model, agent, other, number: model.step(),
    "run": lambda model, agent, other, number: model.run(abs(number), every=2),
    "replace": lambda model, agent, other, number: model.replace(agent, TYPES[number % 4]),
    "force": lambda model, agent, other, number: model.force(agent, number),
    "reseed": lambda model, agent, other, number: model.reset_rng(number),
    "rewire": lambda model, agent, other, number: setattr(
        agent, "others", [each for each in model.agents if each is not agent][:number]
    ),
    "new learner": lambda model, agent, other, number: setattr(
        agent, "learner", QLearner(2, number or None)
    ),
    "share learner": lambda model, agent, other, number: setattr(agent, "learner", other.learner),
    "new controller": lambda model, agent, other, number: setattr(
        agent, "controller", SelfTuningFilter() if number % 2 else RewardFilter()
    ),
    "share controller": lambda model, agent, other, number: setattr(
        agent, "controller", other.controller
    ),
    "values": lambda model, agent, other, number: agent.learner.values(number),
    "choose": lambda model, agent, other, number: agent.learner.choose(number),
    "update": update,
    "look": lambda model, agent, other, number: (agent.greedy_policy(), agent.evaluation),
    "freeze": lambda model, agent, other, number: setattr(agent, "learning", number % 2),
    **{name: write(name) for name in ("action", "index", "alpha", "epsilon")},
    "error_rate": write("error_rate", lambda model, agent: model),
}
PLACES = st.integers(0, 5)


@settings(derandomize=True, database=None, deadline=None, max_examples=150, phases=[Phase.generate])
@given(
    st.fixed_dictionaries(
        {
            "graph": st.sampled_from(["ring", "pairs", "complete", "random"]),
            "agent_type": st.sampled_from([*TYPES, "q-learning:2,gf-int:2,gf-sv:1,always-work:1"]),
            "state_encoding": st.sampled_from(["actions", "counts", "none"]),
            "imitation": st.sampled_from(["none", "fermi"]),
            "inherit_learner": st.booleans(),
        }
    ),
    st.lists(
        st.tuples(
            st.sampled_from([*OPERATIONS, "copy", "step", "rewire", "replace"]),
            PLACES,
            PLACES,
            st.sampled_from([-1, 0, 1, 2, 3, 5, 64]),
        ),
        min_size=8,
        max_size=25,
    ),
)
def operate(parameters, operations):
    model = Wages(n_agents=6, run_seed=1, **parameters)
    for name, place, other, number in operations:
        if name == "copy":
            model = copy.deepcopy(model)
            continue
        refusals = () if name in ("step", "run") else (ValueError, AttributeError)
        with contextlib.suppress(*refusals):
            OPERATIONS[name](model, model.agent_at(place), model.agent_at(other), number)
    # An operation that was refused has left the run whole.
    last = model.run(3).iloc[-1]
    assert last.total_reward == last.work == sum(model.agents.get("action"))
    for agent in model.agents:
        assert np.isfinite(agent.learner.values(agent.next_state)).all()


if __name__ == "__main__":
    operate()
