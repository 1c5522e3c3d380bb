"""`LearningAgent` in models of one's own."""

import copy
import math
import pickle

import mesa
import numpy as np
import pytest
from mesa.discrete_space import CellAgent, OrthogonalMooreGrid
from mesa.examples.advanced.wolf_sheep.agents import Sheep

from mesa_learners import (
    Boltzmann,
    Controller,
    EpsilonGreedy,
    ExpectedSarsaLearner,
    HystereticLearner,
    LearningAgent,
    QLearner,
    RewardFilter,
    RothErevLearner,
    SarsaLearner,
    SelfTuningFilter,
    TabularLearner,
    compiled,
)

TD = [QLearner, SarsaLearner, ExpectedSarsaLearner, HystereticLearner]
approx = pytest.approx


def agent_with(learner, controller=None, seed=1):
    return LearningAgent(mesa.Model(rng=seed), learner, controller)


@pytest.mark.parametrize("rule", TD)
def test_agents_that_share_a_learner_each_credit_their_own_action(rule):
    learner = rule(["good", "bad"], learning_rate=0.05, policy=EpsilonGreedy(0.5))
    agents = LearningAgent.create_agents(mesa.Model(rng=1), 10, learner)
    for _ in range(100):
        agents.do("act")
        for agent in agents:
            agent.learn(float(agent.action == "good"), done=True)
    assert learner.q[0].tolist() == approx([1, 0], abs=1e-6)


def test_a_shared_sarsa_holds_a_step_for_each_agent():
    learner = SarsaLearner(["go"], learning_rate=1, discount=1)
    learner.values("a2")[:], learner.values("b2")[:] = 10, 20
    first, second = LearningAgent.create_agents(mesa.Model(rng=1), 2, learner)
    for step in "12":
        first.act(f"a{step}"), second.act(f"b{step}")
        first.learn(1), second.learn(2)
    first.act("a3"), second.act("b3")
    assert (learner.values("a1")[0], learner.values("b1")[0]) == (11, 22)


def test_only_a_controller_that_does_not_learn_can_be_shared():
    model = mesa.Model(rng=1)
    LearningAgent.create_agents(model, 3, QLearner(2), RewardFilter(0.5))
    with pytest.raises(ValueError, match="cannot share a SelfTuningFilter"):
        LearningAgent.create_agents(model, 3, QLearner(2), SelfTuningFilter())


@pytest.mark.parametrize("rule", TD)
def test_without_a_next_state_the_next_act_finishes_the_update(rule):
    agent = agent_with(rule(["x"], discount=0.9))
    for _ in range(500):
        agent.act("s")
        agent.learn(1.0)
    assert (agent.learner.states, agent.learner.q[0, 0]) == (["s"], approx(10))


def test_slips_are_errors_and_cost_nothing():
    agent = agent_with(QLearner(["x"], learning_rate=1, discount=0))
    with pytest.raises(RuntimeError, match="choose one first"):
        agent.learn(1)
    for state, cause in ((math.nan, "NaN"), ((1, np.nan), "NaN"), ([1], "hashable")):
        with pytest.raises(ValueError, match=cause):
            agent.act(state)
    agent.act("A")
    for mistake in ((math.nan, "B"), ("1", "B"), (1, [2]), (1, math.nan)):
        with pytest.raises(ValueError, match=r"reward|state"):
            agent.learn(*mistake)
    agent.learn(np.True_, "B")
    with pytest.raises(RuntimeError, match="has had its reward"):
        agent.learn(7, "C")
    assert (agent.learner.states, agent.learner.q.tolist()) == (["A", "B"], [[1], [0]])


def test_sarsa_does_not_bootstrap_across_a_truncated_episode():
    agent = agent_with(SarsaLearner(["x"], discount=1, learning_rate=1))
    agent.learner.values("start")[:], agent.learner.values("B")[:] = 100, 3
    agent.act("A"), agent.learn(0, "B")
    agent.act("start"), agent.learn(0, "A")
    assert agent.learner.values("A")[0] == 3


def test_views_stay_live_and_reading_adds_no_state():
    learner = QLearner(2)
    values, table = learner.values("a"), learner.q
    assert learner.states == []
    for state in range(50):
        learner.choose(state)
    values[0] = 5
    values += 1
    table[0, 1] = 7
    assert (learner.values("a").tolist(), learner.values(0).tolist()) == ([6, 1], [0, 7])


@pytest.mark.parametrize("rule", TD)
def test_a_forbidden_action_is_neither_chosen_nor_backed_up(rule):
    agent = agent_with(rule(["sell", "wait"], learning_rate=1, policy=EpsilonGreedy(1)))
    agent.learner.values("empty")[:] = 100, 4
    agent.act("start", allowed=["wait"]), agent.learn(1)
    assert agent.act("empty", allowed=["wait"]) == "wait"
    agent.learn(4, done=True)
    assert agent.learner.values("start").tolist() == [-math.inf, 1 + 0.5 * 4]
    assert {agent.act("empty") for _ in range(30)} == {"wait"}
    agent.learner.allow("empty", ["sell", "wait"])
    assert agent.learner.values("empty").tolist() == [100, 4]


@pytest.mark.parametrize("rule", TD)
@pytest.mark.parametrize("n_states", [None, 1])
def test_an_action_gets_its_credit_though_it_is_forbidden_by_then(rule, n_states):
    agent = agent_with(rule(["buy", "sell"], n_states, learning_rate=0.5))
    for _ in range(100):
        for action, reward in (("buy", 3), ("sell", 9)):
            assert agent.act(0, allowed=[action]) == action
            agent.learn(reward)
    agent.learner.allow(0, ["buy", "sell"])
    assert agent.learner.q.tolist() == [approx([10, 14])]  # 10 = 3 + 14 / 2, and 14 = 9 + 10 / 2.


def test_agents_that_share_a_learner_may_be_allowed_other_actions():
    learner = QLearner(2, learning_rate=1)
    agents = LearningAgent.create_agents(mesa.Model(rng=1), 2, learner)
    for action, agent in enumerate(agents):
        agent.act(allowed=[action])
    for agent in agents:
        agent.learn(5 + agent.action, done=True)
    learner.allow(None, [0, 1])
    assert learner.q.tolist() == [[5, 6]]


def test_a_value_of_minus_infinity_forbids_too():
    class Stubborn(LearningAgent):
        def choose(self, others):
            return 0

    learner = ExpectedSarsaLearner(3, 1, policy=EpsilonGreedy(0.5))
    learner.q[0, 0], agent = -math.inf, agent_with(learner)
    for _ in range(300):
        assert agent.act(0) != 0
        agent.learn(1, 0)
    assert learner.q[0].tolist() == [-math.inf, approx(2), approx(2)]
    with pytest.raises(ValueError, match="does not allow"):
        Stubborn(agent.model, learner).act(0)


@pytest.mark.parametrize("allowed", [[], [True, False], "ab", [5]])
def test_allowed_lists_actions(allowed):
    with pytest.raises(ValueError, match=r"allowed|action"):
        agent_with(QLearner(2)).act(0, allowed=allowed)


@pytest.mark.parametrize("rule", [QLearner, SarsaLearner])
def test_a_rate_of_one_over_visits_gives_the_mean(rule):
    agent = agent_with(rule(1, learning_rate="1/visits", discount=0))
    for state, reward in (("a", 1), ("b", 10), ("a", 2), ("a", 6), ("b", 20), ("c", 0), ("c", 0)):
        agent.act(state), agent.learn(reward)
    assert agent.learner.q[:2, 0].tolist() == approx([3, 15])


def test_exploration_follows_its_schedule_until_it_is_set():
    agent, seen = agent_with(QLearner(2, policy=Boltzmann("8/t", epsilon="1/visits"))), []
    for state in "aaba":
        agent.act(state), agent.learn(0, done=True)
        seen.append((agent.temperature, agent.epsilon))
    assert seen == [approx(pair) for pair in ((8, 1), (4, 1 / 2), (8 / 3, 1), (2, 1 / 3))]
    agent.epsilon = 0.25
    agent.act("a")
    assert (agent.temperature, agent.epsilon) == approx((8 / 5, 0.25))


@pytest.mark.parametrize(
    ("mistake", "cause"),
    [
        (lambda: QLearner(2, learning_rate="__import__('os')"), "learning_rate"),
        (lambda: QLearner(2, learning_rate="2/t"), "learning_rate"),
        (lambda: QLearner(2, epsilon=0.1), r"policy=EpsilonGreedy\(0.1\)"),
        (lambda: type("Rule", (QLearner,), {"learning_rate": "1/t"}), "constructor"),
        (lambda: type("Rule", (QLearner,), {"tables": ("age",)}), "already has"),
        (lambda: setattr(agent_with(RothErevLearner(2)), "discount", 0.5), "has no discount"),
        (lambda: setattr(agent_with(QLearner(2)), "learner", "q"), "should be a learner"),
    ],
)
def test_a_setting_that_cannot_take_effect_is_refused(mistake, cause):
    with pytest.raises((ValueError, TypeError, AttributeError), match=cause):
        mistake()


def test_settings_reach_the_learner_and_a_given_one_wins():
    class Patient(LearningAgent):
        discount = 0.9

    model = mesa.Model(rng=1)
    usual, given = Patient(model, QLearner(2)), Patient(model, QLearner(2, discount=0.5))
    assert (usual.learner.discount, given.learner.discount) == (0.9, 0.5)
    model.agents.set("learning_rate", 0)
    usual.act(), usual.learn(1)
    assert not usual.learner.q.any()


@pytest.mark.parametrize("frozen", ["agent", "model"])
def test_nothing_changes_while_learning_is_off(frozen):
    agent = agent_with(QLearner(2), SelfTuningFilter())
    agent.act("a"), agent.learn(1)
    (agent if frozen == "agent" else agent.model).learning = False
    before = agent.controller.alpha, agent.controller.beta
    for _ in range(20):
        agent.act("a"), agent.learn(1)
    assert not agent.learner.q.any()
    assert (agent.controller.alpha, agent.controller.beta) == before


def test_methods_replaced_mid_run_take_effect():
    agent, signals = agent_with(QLearner(2, learning_rate=1, discount=0)), []
    agent.act(), agent.learn(0)
    agent.controller.receive, agent.choose = signals.append, lambda others: 1
    agent.act(), agent.learn(3)
    assert (signals, agent.learner.q.tolist()) == ([-3], [[0, 3]])
    agent.controller = type("Deaf", (Controller,), {"adapt": lambda _: signals.clear()})()
    agent.act(), agent.learn(3)
    assert signals == []


def choices(agent):
    return [agent.act() for _ in range(30)]


def test_an_assigned_learner_is_seeded_and_copies_branch_by_reset_rng():
    def assigned():
        agent = agent_with(QLearner(4))
        agent.learner = QLearner(4)
        return agent

    assert choices(assigned()) == choices(assigned())
    agent = assigned()
    twins = [pickle.loads(pickle.dumps(agent.model)), *(copy.deepcopy(agent.model) for _ in "abc")]
    for twin, seed in zip(twins[1:], (5, 5, 6), strict=True):
        twin.reset_rng(seed)
    same, first, second, third = (choices(next(iter(twin.agents))) for twin in twins)
    assert choices(agent) == same != first == second != third


def test_the_learners_own_choice_counts_as_its_agents():
    agent = agent_with(QLearner(2, learning_rate=1))
    agent.learner.remember("a", 1)
    agent.learn(2, "b")
    assert agent.learner.values("a").tolist() == [0, 2]


@pytest.mark.parametrize("order", [1, -1])
def test_mesas_own_agents_mix_in_either_order(order):
    class Grazer(*(Sheep, LearningAgent)[::order]):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            self.learner = QLearner(["stay", "go"], learning_rate=1)

    class Walker(*(CellAgent, LearningAgent)[::order]):
        pass

    model = mesa.Model(rng=1)
    cell = OrthogonalMooreGrid((3, 3), random=model.random)[1, 1]
    sheep = Grazer(model, energy=8, p_reproduce=0.5, energy_from_food=2, cell=cell)
    sheep.spawn_offspring()
    walker = Walker(model, QLearner(2, learning_rate=1))
    walker.cell = cell
    assert [agent.unique_id for agent in cell.agents] == [1, 2, 3]
    assert [agent.energy for agent in model.agents_by_type[Grazer]] == [4, 4]
    for agent in model.agents:
        agent.act("field"), agent.learn(2, done=True)
        assert agent.learner.q.sum() == 2
    model.agents.do("remove")
    assert not model.agents
    assert cell.is_empty


@pytest.mark.parametrize("order", [1, -1])
def test_another_base_keeps_its_own_state_and_discount(order):
    class Shop(mesa.Agent):
        def __init__(self, model):
            super().__init__(model)
            self.state, self.discount = "open", 15

    shop = type("LearningShop", (Shop, LearningAgent)[::order], {})(mesa.Model(rng=1))
    shop.learner = QLearner(1, learning_rate=1)
    shop.act("monday"), shop.learn(3)
    shop.act("tuesday")
    assert (shop.state, shop.discount, shop.learner.discount) == ("open", 15, 0.5)
    assert shop.learner.values("monday").tolist() == [3]


def test_hysteretic_learning_is_never_faster_for_bad_news_by_default():
    learner = HystereticLearner(1, 1, learning_rate=0.01, discount=0)
    learner.choose(0), learner.update(-100, 0)
    assert (learner.loss_rate, learner.q[0, 0]) == (0.01, -1)


def test_a_compiled_rule_of_ones_own_cannot_leave_its_tables():
    class Careless(TabularLearner):
        @compiled
        def learn(self, state, action, reward, next_state, done):
            self.q[state + 1, action] = reward

    agent = agent_with(Careless(2, 1))
    agent.act(0)
    with pytest.raises(IndexError):
        agent.learn(1, 0)
