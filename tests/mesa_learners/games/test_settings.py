"""Types' settings, schedules, first values, and training, freezing and probing."""

import math

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from mesa_learners import GameAgent, QLearner, register
from tests.mesa_learners.games.sample_games import Bonus, Fishery, Wages, variant

pytestmark = pytest.mark.usefixtures("scratch_types")
MIX = "inequity-averse:2,hysteretic:2"


class OwnLearner(QLearner):
    def update(self, *arguments):
        return super().update(*arguments)


@pytest.fixture(params=["nf", "in-python"])
def learner_type(request):
    register("in-python")(type("InPython", (GameAgent,), {"learner_type": OwnLearner}))
    return request.param


@pytest.mark.parametrize(
    ("settings", "name", "values"),
    [
        ({"envy": 3}, "envy", [3, 3]),
        ({"envy": 3, "inequity-averse.envy": 2}, "envy", [2, 2]),
        ({"envy": [4, 5]}, "envy", [4, 5]),
        ({"discount": 0.1, "hysteretic.discount": 0.2}, "discount", [0.1, 0.1, 0.2, 0.2]),
        ({"discount": np.arange(4) / 8}, "discount", [0, 1 / 8, 2 / 8, 3 / 8]),
        ({"hysteretic.temperature": [2, 4]}, "temperature", [1, 1, 2, 4]),
    ],
)
def test_settings_reach_the_agents(settings, name, values):
    agents = list(Wages(agent_type=MIX, **settings).agents)
    assert [getattr(agent, name) for agent in agents[: len(values)]] == values


def test_a_range_is_drawn_by_the_seed(learner_type):
    def rates(seed, setting="0.2..0.4"):
        model = Wages(agent_type=learner_type, n_agents=300, learning_rate=setting, run_seed=seed)
        return model.agents.get("learning_rate")

    assert rates(1) == rates(1, {"low": 0.2, "high": 0.4}) != rates(2)
    assert np.quantile(rates(1), [0, 0.5, 1]) == pytest.approx([0.2, 0.3, 0.4], abs=0.02)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"envi": 1}, "envy"),
        ({"hysteretic.envy": 1}, "no such setting"),
        ({"histeretic.discount": 0.1}, "hysteretic"),
        ({"hysteretic.discount": 2}, "discount"),
        ({"envy": [1, 2, 3]}, "should list 4 values"),
        ({"envy": "1/t"}, "schedule"),
        ({"envy": math.nan}, "finite"),
        ({"discount": "0.5..0.1"}, "low to high"),
        ({"learning_rate": "0.5..2"}, "learning_rate"),
        ({"learning_rate": "1/n"}, "formula"),
    ],
)
def test_a_bad_setting_is_named(settings, message):
    with pytest.raises(ValueError, match=message):
        Wages(agent_type=MIX, **settings)


def test_one_over_visits_gives_the_mean_reward(learner_type):
    game = variant(Wages, actions=("only",), payoff=lambda self, me, others: self.cycle)
    model = game(agent_type=learner_type, learning_rate="1/visits", discount=0)
    model.run(5)
    assert model.agents[0].learner.q[0, 0] == pytest.approx(2)


def test_schedules_run_alike_compiled_and_in_python():
    register("in-python")(type("InPython", (GameAgent,), {"learner_type": OwnLearner}))
    settings = {"learning_rate": "1/visits", "epsilon": "exp(-t/20)", "temperature": "9/t"}
    frames = [
        Fishery(agent_type=name, run_seed=1, **settings).run(60) for name in ("nf", "in-python")
    ]
    assert_frame_equal(*frames)


@pytest.mark.parametrize("first", [3, [1, 2], np.arange(32).reshape(16, 2)])
def test_a_game_gives_the_first_values(learner_type, first):
    model = variant(Wages, initial_values=lambda self: first)(agent_type=learner_type)
    expected = np.broadcast_to(first, (16, 2))
    assert np.array_equal(model.agents[9].learner.q, expected)
    model.run(5)
    assert np.array_equal(model.replace(9, learner_type).learner.q, expected)


class Resting(Wages):
    """Nobody may work twice running."""

    n_states = 2

    def observe(self, me, others):
        return me.action

    def allowed(self, state):
        return ["idle"] if state else self.actions


@pytest.mark.parametrize("policy", ["boltzmann", "epsilon-greedy"])
def test_a_forbidden_action_is_never_taken_or_backed_up(learner_type, policy):
    model = Resting(
        agent_type=learner_type, n_agents=1, policy=policy, epsilon=0.5, error_rate=0.3, run_seed=1
    )
    work = model.run(400).work
    assert (work + work.shift()).max() == 1
    # Q(0, work) = 1 + Q(1, idle) / 2, and Q(1, idle) = Q(0, work) / 2.
    assert model.agents[0].learner.q.ravel() == pytest.approx([2 / 3, 4 / 3, 2 / 3, -math.inf])


def test_a_strategy_that_takes_a_forbidden_action_is_told():
    with pytest.raises(ValueError, match=r"gave 1 .* 0 for idle\.$"):
        Resting(agent_type="always-work").run(2)


def test_errors_are_random_actions_that_are_learned_from():
    frame = Bonus(agent_type="always-work", n_agents=1000, error_rate=0.2, run_seed=1).run(20)
    assert frame.idle.mean() == pytest.approx(100, abs=4 * math.sqrt(90 / 20))
    model = Bonus(error_rate=1, discount=0, state_encoding="none", run_seed=1)
    model.run(200)
    assert model.agents[0].learner.q.tolist() == [[0, pytest.approx(1)]]


@pytest.mark.parametrize("n_actions", [2, 7])
def test_a_run_stops_just_when_no_policy_has_changed_for_long_enough(learner_type, n_actions):
    game = variant(Wages, actions=tuple("abcdefg"[:n_actions]))
    settings = {"agent_type": learner_type, "graph": "pairs", "n_agents": 2, "run_seed": 1}
    settings |= {"policy": "epsilon-greedy", "epsilon": 0.3, "state_encoding": "none"}
    watched, quiet, before = game(**settings), 0, [[0], [0]]
    while quiet < 25:
        watched.step()
        now = [agent.learner.q.argmax(axis=1).tolist() for agent in watched.agents]
        quiet, before = (quiet + 1) * (now == before), now
    model = game(stop_when_stable=25, **settings)
    assert len(model.run()) == watched.cycle > 25
    assert not model.running
    model.learning = False
    assert len(model.run(30)) == 30


def test_a_write_to_a_table_changes_the_next_greedy_choice():
    game = variant(Wages, actions=tuple("abcdefg"))
    model = game(policy="epsilon-greedy", epsilon=0, state_encoding="none", run_seed=1)
    model.run(9)
    learner = model.agents[0].learner
    values, table = learner.values(0), learner.q
    for action, row in enumerate((values, table[0], values), 2):
        row[action] = 10**action
        model.step()
        assert model.agents[0].action == action


@pytest.mark.parametrize("name", ["gf-int", "gf-sub", "gf-sv"])
def test_freezing_stops_learners_and_controllers(name):
    def learned(agent):
        parts = (agent.learner, *agent.controller.tuners)
        return [agent.alpha, agent.beta, agent.temperature, *(each.q.tolist() for each in parts)]

    model = Fishery(agent_type=name, exploration_decay=0.99, run_seed=1)
    model.run(25)
    before = list(map(learned, model.agents))
    model.learning = False
    model.run(25)
    assert list(map(learned, model.agents)) == before
    model.agents[3].learning = True
    model.run(25)
    is_same = [learned(agent) == old for agent, old in zip(model.agents, before, strict=True)]
    assert is_same == [name != "gf-sv" and index != 3 for index in range(10)]


def test_a_forced_action_holds_for_one_cycle():
    model = Bonus(agent_type="always-idle")
    model.force(2, "work")
    model.force(model.agents[3], 1)
    assert model.run(3).work.tolist() == [2, 0, 0]
    model.force(2, "work")
    model.step()
    assert model.agents.get("action") == [0, 0, 1, *[0] * 7]
    with pytest.raises(ValueError, match="work"):
        model.force(2, "wrok")
    with pytest.raises(ValueError, match="0 to 9"):
        model.force(10, "work")


def test_the_greedy_policy_has_the_games_names(learner_type):
    agent = Wages(agent_type=learner_type, graph="pairs").agents[0]
    agent.learner.q = [[1, 0], [0, 2], [3, 0], [0, 4]]
    frame = agent.greedy_policy()
    assert frame.after.tolist() == ["idle, idle", "idle, work", "work, idle", "work, work"]
    assert frame.action.tolist() == ["idle", "work", "idle", "work"]
    assert frame.q_work.tolist() == [0, 2, 0, 4]
