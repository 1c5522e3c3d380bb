import math
from collections import Counter
from typing import ClassVar

import networkx as nx
import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from mesa_learners import Controller, GameAgent, QLearner, RewardFilter, agent_types, register
from tests.mesa_learners.games.sample_games import Bonus, Fishery, Wages, variant

pytestmark = pytest.mark.usefixtures("scratch_types")


def on_a_path(wages, agent_type, **parameters):
    settings = {"imitation": "best", "bonus": 0, "run_seed": 1} | parameters
    game = variant(Wages, wages=wages)
    return game(graph=nx.path_graph(len(wages)), agent_type=agent_type, **settings)


def types_of(model):
    return model.snapshot()["type"].tolist()


def near(share, chance, n):
    return abs(share - chance) < 4 * math.sqrt(chance * (1 - chance) / n)


def test_all_copy_the_best_at_once():
    model = on_a_path([4, 3, 2, 1], "always-work:1,always-idle:3")
    assert model.run(5)["count_always-work"].tolist() == [1, 2, 3, 4, 4]


def test_an_agent_keeps_its_type_on_a_tie():
    model = on_a_path([0.1 + 0.2, 0.3, 0.3], "always-work:1,always-idle:2")
    assert model.run(5)["count_always-work"].tolist() == [1] * 5


def test_a_tie_between_neighbors_is_broken_evenly():
    model = variant(Wages, wages=[1, 0, 1] * 600)(
        graph=nx.disjoint_union_all([nx.path_graph(3)] * 600),
        agent_type=",".join(["always-work:1,always-idle:2"] * 600),
        imitation="best",
        bonus=0,
        run_seed=1,
    )
    model.run(2)
    assert near(np.mean(types_of(model)[1::3]), 0.5, 600)


def test_a_period_compares_its_whole_earnings_and_no_earlier_ones():
    model = on_a_path([0, 0], "always-work:1,always-idle:1", imitation_period=3)
    for cycle, wages in enumerate(([0, 99], [0, 99], [0, 99], [5, 0], [0, 2], [0, 2])):
        model.wages, model.imitation_rate = wages, float(cycle > 3)  # None revise at first.
        model.step()
        assert types_of(model) == [0, 1]
    model.step()
    assert types_of(model) == [0, 0]


@pytest.mark.parametrize(("rate", "period"), [(1, 1), (0.3, 4)])
def test_the_fermi_rule(rate, period):
    model = Bonus(
        graph="pairs",
        agent_type="always-idle:4000,always-work:4000",
        placement="alternating",
        imitation="fermi",
        imitation_period=period,
        bonus=0.5,
        run_seed=1,
    )
    model.selection, model.imitation_rate = 2, rate
    model.run(period + 1)
    types = np.array(types_of(model))
    assert near(types[::2].mean(), rate / (1 + math.exp(-1)), 4000)
    assert near(1 - types[1::2].mean(), rate / (1 + math.exp(1)), 4000)


def test_mutation_brings_in_types_that_start_with_no_agents():
    model = Bonus(agent_type="always-idle:9000,always-work:0,sarsa:0", mutation=0.3, run_seed=1)
    last = model.run(2).iloc[-1]
    assert near(last["count_always-work"] / 9000, 0.1, 9000)
    assert near(last["count_sarsa"] / 9000, 0.1, 9000)


@pytest.mark.parametrize("advantage", [0.5, -0.2])
def test_the_chance_of_fixation(advantage):
    # The formula is for one revision at a time, which a low rate approaches.
    parameters = {
        "graph": "complete",
        "agent_type": "always-work:1,always-idle:5",
        "imitation": "fermi",
        "imitation_rate": 0.02,
        "bonus": advantage,
    }
    runs = Bonus.run_together(parameters, range(1200), 5000, 5000)
    ends = Counter(run["count_always-work"][-1] for run in runs)
    assert ends.keys() == {0, 6}
    assert near(ends[6] / 1200, math.expm1(-advantage) / math.expm1(-6 * advantage), 1200)


class OwnLearner(QLearner):
    def update(self, *arguments):
        return super().update(*arguments)


class OwnFilter(RewardFilter):
    def adapt(self):
        pass


class InPython(GameAgent):
    learner_type, controller_type = OwnLearner, OwnFilter


@pytest.mark.parametrize("name", ["nf", "mine"])
@pytest.mark.parametrize("inherits", [False, True])
def test_a_convert_starts_afresh_or_from_its_role_model(name, inherits):
    register("mine")(InPython)
    model = on_a_path(
        [2, 1], f"{name}:1,sarsa:1", inherit_learner=inherits, learning_rate=0, imitation_period=2
    )
    teacher, pupil = model.agents
    teacher.learner.q, pupil.learner.q, teacher.alpha = 7, 3, 0.25
    model.run(3)
    assert type(pupil) is type(teacher)
    assert set(pupil.learner.q.flat) == {7 * inherits}
    assert pupil.alpha == (0.25 if inherits else 1)
    pupil.learner.q, pupil.alpha = 1, 2
    assert (set(teacher.learner.q.flat), teacher.alpha) == ({7}, 0.25)


def test_an_assigned_learner_is_inherited_too():
    model = on_a_path([2, 1], "nf:1,sarsa:1", inherit_learner=True)
    teacher, pupil = model.agents
    teacher.learner, teacher.controller = QLearner(2, 4, learning_rate=0), RewardFilter(0.25)
    teacher.learner.q = 7
    model.run(2)
    assert (set(pupil.learner.q.flat), pupil.alpha) == ({7}, 0.25)
    assert pupil.learner is not teacher.learner


def test_a_role_model_that_converts_too_passes_on_what_it_had():
    model = on_a_path(
        [3, 2, 1],
        "q-learning:1,sarsa:1,nf:1",
        inherit_learner=True,
        learning_rate=0,
        state_encoding="none",
    )
    for value, agent in enumerate(model.agents, 5):
        agent.learner.q = value
    model.run(2)
    assert [agent.learner.q[0, 0] for agent in model.agents] == [5, 5, 6]
    assert model.agents.get("type_name") == ["q-learning", "q-learning", "sarsa"]


@pytest.mark.parametrize("name", ["inequity-averse", "mine"])
@pytest.mark.parametrize("trait", ["envy", "discount"])
def test_traits_pass_to_imitators(name, trait):
    register("mine")(type("Mine", (agent_types["inequity-averse"],), {"learner_type": OwnLearner}))
    settings = {"inherited_traits": trait, trait: [0.1, 0.2, 0.3]}
    if (name, trait) == ("mine", "discount"):
        with pytest.raises(ValueError, match="inherited_traits"):
            on_a_path([3, 2, 1], name, **settings)
        return
    model = on_a_path([3, 2, 1], name, **settings)
    model.run(2)
    assert model.agents.get(trait) == [0.1, 0.1, 0.2]


def test_an_inherited_trait_mutates_within_its_range():
    model = variant(Wages, wages=[1, 0] * 1000)(
        graph="pairs",
        n_agents=2000,
        bonus=0,
        imitation="best",
        inherited_traits="discount,learning_rate",
        trait_mutation=0.1,
        learning_rate=1,
        run_seed=1,
    )
    model.run(2)
    discounts, rates = (np.array(model.agents.get(n)) for n in ("discount", "learning_rate"))
    assert set(discounts[::2]) == {0.5}
    assert (discounts[1::2].mean(), discounts[1::2].std()) == pytest.approx((0.5, 0.1), abs=0.012)
    assert near((rates[1::2] == 1).mean(), 0.5, 1000)


def test_python_hooks_under_imitation_give_the_compiled_numbers():
    class Mine(agent_types["gf-int"]):
        def __init__(self, model):
            super().__init__(model)
            self.born = model.cycle

        def filter(self, others):
            return super().filter(others)

    register("mine")(Mine)
    settings = {"imitation": "fermi", "mutation": 0.1, "run_seed": 1}
    model = Fishery(agent_type="mine:5,sarsa:5", **settings)
    expected = Fishery(agent_type="gf-int:5,sarsa:5", **settings).run(40)
    assert np.array_equal(model.run(40), expected)
    assert max(model.agents_by_type[Mine].get("born")) > 30


@pytest.mark.parametrize("is_early", [True, False])
def test_mesas_sets_and_the_columns_stay_true(is_early):
    model = Fishery(
        agent_type="gf-int:5,sarsa:5,gf-sv:0", imitation="fermi", mutation=0.2, run_seed=1
    )
    agents = list(model.agents) if is_early else None
    for _ in range(15):
        row = model.run(3).iloc[-1]
        assert list(model.agents) == (agents or list(model.agents))
        assert model.agents.get("unique_id") == list(range(1, 11))
        assert set(model.agent_types) == set(map(type, model.agents))
        for name in model.type_names:
            group = model.agents_by_type.get(agent_types[name], ())
            assert {each.type_name for each in group} <= {name}
            assert len(group) == row[f"count_{name}"]
            rewards = [each.reward for each in group] or [0]
            assert row[f"reward_{name}"] == pytest.approx(np.mean(rewards))


def test_looking_at_the_agents_does_not_change_the_run():
    register("mine")(InPython)
    settings = {"imitation": "fermi", "mutation": 0.2, "inherit_learner": True, "run_seed": 1}
    watched, alone = (Fishery(agent_type="gf-int:4,mine:3,nf:3", **settings) for _ in range(2))
    for _ in range(30):
        watched.agents.get(["learner", "controller"])
        watched.step()
    alone.run(30)
    assert_frame_equal(watched.run(5), alone.run(5))


def test_replace():
    model = Bonus(agent_type="q-learning:3,always-idle:1", run_seed=1)
    model.step()
    agent, old = model.agents[0], model.agents[0].learner
    assert model.replace(agent, "always-work") is agent
    model.step()
    rows = model.datacollector.get_model_vars_dataframe()
    assert rows["reward_always-work"].tolist() == [0, 1]
    assert agent.unique_id == 1
    assert not model.replace(0, "q-learning").learner.q.any()
    with pytest.raises(RuntimeError, match="changed type"):
        old.values(0)
    with pytest.raises(ValueError, match="sarsa"):
        model.replace(0, "sarza")
    with pytest.raises(ValueError, match="0 to 3"):
        model.replace(4, "sarsa")


def test_an_agent_can_replace_itself_in_its_step():
    @register("mine")
    class Mine(GameAgent):
        controller_type: ClassVar = Controller

        def step(self):
            if self.cycle == 2:
                self.model.replace(self, "always-work")

    assert Bonus(agent_type="mine").run(5).work[2:].tolist() == [10] * 3
