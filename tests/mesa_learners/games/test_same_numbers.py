"""Every way to play a game gives the same numbers."""

import copy
import os
import pickle
import subprocess
import sys

import mesa
import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from mesa_learners import compiled
from tests.mesa_learners.games.sample_games import (
    Bonus,
    Fishery,
    Wages,
    in_python,
    stepped,
    variant,
)

MIX = "q-learning:5,gf-int:4,gf-sv:2,always-rest:1"
CASES = {
    "plain": {},
    "mix": {"agent_type": MIX, "placement": "random", "error_rate": 0.1},
    "graph": {"graph": "scale-free", "n_agents": 12, "learning_rate": "0.1..0.9"},
    "complete": {"graph": "complete", "agent_type": MIX},
    "imitation": {"agent_type": MIX, "imitation": "fermi", "mutation": 0.05, "imitation_period": 3},
    "legacy": {"agent_type": MIX, "imitation": "best", "inherit_learner": True, "mutation": 0.1},
    "traits": {"imitation": "best", "inherited_traits": "discount", "trait_mutation": 0.1},
    "stable": {"stop_when_stable": 4, "n_agents": 4, "learning_rate": 0.1},
    "payoffs": {"agent_type": "fictitious-play:5,q-learning:5"},
}
cases = pytest.mark.parametrize("parameters", CASES.values(), ids=CASES)


def same(first, second):
    assert_frame_equal(first, second, check_exact=True)


@cases
def test_python_gives_the_compiled_numbers(parameters):
    expected = Fishery(run_seed=1, **parameters).run(60)
    same(in_python(Fishery)(run_seed=1, **parameters).run(60), expected)
    assert expected.stock.nunique() > 3


@cases
def test_steps_give_the_rows_of_a_run(parameters):
    expected = Fishery(run_seed=2, **parameters).run(60)
    same(stepped(Fishery(run_seed=2, **parameters), 60), expected)


@cases
def test_runs_together_are_the_runs_alone(parameters):
    seeds = range(3, 23)
    for seed, columns in zip(seeds, Fishery.run_together(parameters, seeds, 60, 7), strict=True):
        same(pd.DataFrame(columns), Fishery(run_seed=seed, **parameters).run(60, every=7))


class Measured(Fishery):
    def final_measures(self):
        agents = self.agents
        return {
            "values": sum(float(agent.learner.q.sum()) for agent in agents),
            "slopes": sum(agents.get("alpha")),
            "discounts": sum(agent.learner.discount for agent in agents),
            "later": float(self.run(5).total_reward.sum()),
        }


@pytest.mark.parametrize("case", [name for name in CASES if name != "payoffs"])
def test_final_measures_see_the_whole_run(case):
    together = Measured.run_together(CASES[case], [1, 2, 3], 40, 40)
    for seed, columns in enumerate(together, 1):
        alone = Measured(run_seed=seed, **CASES[case])
        alone.run(40)
        expected = alone.final_measures()
        assert {name: columns[name][-1] for name in expected} == expected


class Noisy(Bonus):
    @compiled
    def payoff(self, me, others):
        return me.action + np.random.random() + self.random.random() + self.rng.normal()


def test_every_generator_follows_the_seed_and_leaves_numpys_alone():
    np.random.seed(0)
    expected = Noisy(run_seed=1).run(20)
    same(in_python(Noisy)(run_seed=1).run(20), expected)
    same(stepped(Noisy(run_seed=1), 20), expected)
    assert np.random.random() == np.random.RandomState(0).random()
    assert not Noisy(run_seed=2).run(20).total_reward.isin(expected.total_reward).any()


def noise():
    return np.random.random()


def test_a_function_that_a_python_method_calls_follows_the_seed():
    game = variant(Wages, payoff=lambda self, me, others: noise())
    same(game(run_seed=1).run(3), game(run_seed=1).run(3))


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))])
@pytest.mark.parametrize(
    ("game", "parameters"), [(Noisy, {}), *((Fishery, each) for each in CASES.values())]
)
def test_a_copy_goes_on_alike_and_apart(duplicate, game, parameters):
    model = game(run_seed=1, **parameters)
    model.run(2)
    model.agents[0].learner.q[0] += 1
    twin = duplicate(model)
    same(twin.run(30), model.run(30))
    assert np.array_equal(twin.agents[0].learner.q, model.agents[0].learner.q)
    twin.agents[0].learner.q[0] += 1
    assert not np.array_equal(twin.agents[0].learner.q, model.agents[0].learner.q)


def test_batch_run_in_processes():
    rows = mesa.batch_run(
        Fishery,
        {"run_seed": [1, 2], "regrowth": 0.5},
        max_steps=9,
        number_processes=2,
        display_progress=False,
    )
    for row in rows:
        expected = Fishery(run_seed=row["run_seed"], regrowth=0.5).run(10)
        assert row["stock"] == expected.stock[row["cycle"]]
    assert len(rows) == 2


SCRIPT = """
import sys, cloudpickle
from mesa_learners import GameAgent, GameModel, GameParameters, compiled, register

SCALE = 3.0

@register("moody")
class Moody(GameAgent):
    mood = 0.0

    @compiled
    def filter(self, others):
        self.mood += 0.125
        return self.reward - self.mood

class Pond(GameModel):
    actions = ("rest", "fish")
    variables = {"stock": 5.0}
    graph = "pairs"

    class Parameters(GameParameters):
        gain: float = 2.0

    @compiled
    def payoff(self, me, others):
        return SCALE * self.gain * me.action - self.stock * others[0].action

model = Pond(agent_type="moody:3,always-fish:1", run_seed=1)
model.run(5)
assert len(model.agents) == 4
saved = cloudpickle.dumps(model)
sys.stdout.buffer.write(cloudpickle.dumps((saved, Pond(run_seed=1).run(9), model.run(9))))
"""


def test_a_game_and_a_type_from_a_script_travel_by_value():
    done = subprocess.run([sys.executable, "-c", SCRIPT], stdout=subprocess.PIPE, check=True)
    saved, fresh, later = pickle.loads(done.stdout)
    model = pickle.loads(saved)
    same(model.run(9), later)
    assert model.agents[0].mood == 14 / 8
    same(type(model)(run_seed=1).run(9), fresh)


def test_the_engine_gives_the_same_numbers_uncompiled():
    names = ("mix", "legacy", "payoffs")
    program = (
        "import pickle, sys; from tests.mesa_learners.games.sample_games import Fishery;"
        f"runs = [Fishery(run_seed=1, **each).run(15) for each in {[CASES[n] for n in names]}];"
        "pickle.dump(runs, sys.stdout.buffer)"
    )
    done = subprocess.run(
        [sys.executable, "-c", program],
        stdout=subprocess.PIPE,
        check=True,
        env=os.environ | {"NUMBA_DISABLE_JIT": "1"},
    )
    for name, frame in zip(names, pickle.loads(done.stdout), strict=True):
        assert_frame_equal(frame, Fishery(run_seed=1, **CASES[name]).run(15))
