import pickle

import mesa
import numpy as np
import pytest
from scipy import stats

from mesa_learners import (
    Boltzmann,
    Controller,
    EpsilonGreedy,
    ExpectedSarsaLearner,
    HystereticLearner,
    LearningAgent,
    Policy,
    QLearner,
    RewardFilter,
    SarsaLearner,
    SelfTuningFilter,
)


def after(learner, state, action, reward, next_state, done=False):
    learner.remember(state, action)
    learner.update(reward, next_state, done)
    return learner.q[state, action]


def two_states(kind, **settings):
    learner = kind(2, 2, **settings)
    learner.q = [[2, 0], [8, 4]]
    return learner


class Fixed(Policy):
    def __init__(self, *chances):
        self.chances = chances

    def probabilities(self, values):
        return self.chances


def test_q_learning_looks_at_the_best_next_action():
    assert after(two_states(QLearner), 0, 0, 1, 1) == 2 + 0.5 * (1 + 0.5 * 8 - 2)


@pytest.mark.parametrize("kind", [QLearner, SarsaLearner, ExpectedSarsaLearner])
def test_a_final_state_is_worth_nothing(kind):
    assert after(two_states(kind), 0, 0, 1, None, done=True) == 1.5


def test_sarsa_waits_for_the_action_really_taken():
    learner = two_states(SarsaLearner)
    assert after(learner, 0, 0, 1, 1) == 2
    after(learner, 1, 1, 0, 0)
    assert learner.q[0, 0] == 2 + 0.5 * (1 + 0.5 * 4 - 2)


@pytest.mark.parametrize("policy", [EpsilonGreedy(0.5), Fixed(0.75, 0.25)])
def test_expected_sarsa_averages_over_the_policy(policy):
    learner = two_states(ExpectedSarsaLearner, policy=policy)
    assert after(learner, 0, 0, 1, 1) == pytest.approx(2 + 0.5 * (1 + 0.5 * 7 - 2))


def test_hysteretic_learning_is_slow_only_for_bad_news():
    assert after(two_states(HystereticLearner, loss_rate=0.125), 0, 0, 2, 1) == 4
    assert after(two_states(HystereticLearner, loss_rate=0.125), 0, 0, -10, 1) == 1


def test_exploration_decays_to_its_floor():
    policy = Boltzmann(8, epsilon=0.8, decay=0.5, min_temperature=3, min_epsilon=0.15)
    learner, seen = QLearner(2, 1, policy=policy), []
    for _ in range(3):
        after(learner, 0, 0, 0, 0)
        seen += [learner.temperature, learner.epsilon]
    assert seen == pytest.approx([4, 0.4, 3, 0.2, 3, 0.15])


@pytest.mark.parametrize("policy", [Boltzmann(2.0, 0.1), EpsilonGreedy(0.3), Fixed(0.2, 0.3, 0.5)])
def test_choices_follow_the_stated_chances(policy):
    learner = QLearner(3, 1, policy=policy, seed=1)
    learner.q = [[1, 3, 0]]
    counts = np.bincount([learner.choose(0) for _ in range(3000)])
    chances = learner.probabilities(0)
    assert stats.chisquare(counts, 3000 * chances / chances.sum()).pvalue > 0.001


def test_any_hashable_state_and_named_actions():
    learner = QLearner(["left", "right"], initial_value=2, seed=1)
    for step in range(100):
        learner.remember((step, "x"), "right")
        learner.update(step, (step + 1, "x"))
    assert learner.q.shape == (101, 2)
    assert (learner.state, learner.action) == ((100, "x"), "right")
    assert learner.values((7, "x")).tolist() == [2, 2 + 0.5 * (7 + 0.5 * 2 - 2)]
    twin = pickle.loads(pickle.dumps(learner))
    assert [twin.choose("new") for _ in range(20)] == [learner.choose("new") for _ in range(20)]


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        (lambda: QLearner(0), "actions"),
        (lambda: QLearner("aa"), "actions"),
        (lambda: QLearner(2, 10**12), "n_states"),
        (lambda: QLearner(2, learning_rate=float("nan")), "learning_rate"),
        (lambda: QLearner(2, policy="greedy"), "policy"),
        (lambda: Boltzmann(0), "temperature"),
        (lambda: EpsilonGreedy(2), "epsilon"),
        (lambda: QLearner(2, 3).choose(3), "state"),
        (lambda: QLearner(2, 3).choose(-1), "state"),
        (lambda: QLearner(2).remember(0, 2), "action"),
        (lambda: after(QLearner(2, 1), 0, 0, float("inf"), 0), "reward"),
        (lambda: QLearner(2, policy=Fixed(0.5, 0.6)).choose(0), "add up to 1"),
        (lambda: setattr(QLearner(2), "discount", 2), "discount"),
        (lambda: RewardFilter(float("nan")), "alpha"),
        (lambda: SelfTuningFilter(3.0), "alpha"),
        (lambda: SelfTuningFilter(period=0), "period"),
    ],
)
def test_mistakes_are_named(mistake, named):
    with pytest.raises(ValueError, match=named):
        mistake()


def test_learning_needs_an_action():
    with pytest.raises(RuntimeError, match="choose one first"):
        QLearner(2).update(1, 0)


def test_a_tuner_learns_from_a_whole_period():
    controller = SelfTuningFilter(period=3)
    controller.seed(1)
    slopes = set()
    for evaluation in (1, 2, 5):
        assert not controller.tuners[0].q.any()
        controller.adjust()
        slopes.add((controller.alpha, controller.beta))
        controller.receive(evaluation)
        controller.adapt()
    assert len(slopes) == 1
    for tuner in controller.tuners:
        assert tuner.q[1, tuner.action] == tuner.q.sum() == 0.5 * 8


def test_learner_and_controller_exchange_signals():
    class Doubler(Controller):
        def shape(self, reward, neighborhood_mean):
            return 2 * reward + neighborhood_mean

        def receive(self, evaluation):
            self.received = evaluation

    model = mesa.Model(rng=1)
    agent, neighbor = (LearningAgent(model, QLearner(2), Doubler()) for _ in range(2))
    neighbor.filtered = 4.0
    action = agent.act("here")
    agent.learn(3, "there", [neighbor])
    assert agent.learner.values("here")[action] == 0.5 * (2 * 3 + 2)
    assert agent.controller.received == -8


def test_a_models_seed_gives_each_agent_its_own_stream():
    def choices(seed):
        model = mesa.Model(rng=seed)
        agents = [LearningAgent(model, QLearner(5)) for _ in range(2)]
        return [[agent.act() for _ in range(30)] for agent in agents]

    assert choices(1) == choices(1) != choices(2)
    assert choices(1)[0] != choices(1)[1]


def test_a_learner_that_chooses_its_own_way_is_credited_with_that_choice():
    class Stubborn(QLearner):
        def choose(self, state):
            return "right"

    agent = LearningAgent(mesa.Model(rng=1), Stubborn(["left", "right"]))
    agent.act("here")
    agent.learn(4.0, done=True)
    assert agent.learner.values("here").tolist() == [0, 2]
