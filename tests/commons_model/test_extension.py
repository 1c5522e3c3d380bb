import inspect
import math
from typing import ClassVar

import numpy as np
import pytest
from pandas.testing import assert_frame_equal

from commons_model import CommonsAgent, CommonsModel, agent_types, register
from mesa_learners import (
    Controller,
    EpsilonGreedy,
    Policy,
    QLearner,
    RewardFilter,
    SarsaLearner,
    compiled,
)

pytestmark = pytest.mark.usefixtures("scratch_types")

METHODS = [
    *((None, name) for name in ("act", "choose", "filter", "evaluate", "learn", "step")),
    *(("learner", name) for name in ("choose", "update", "probabilities", "remember")),
    *(("controller", name) for name in ("adjust", "shape", "receive", "adapt")),
]


def model_of(mine, **parameters):
    register("mine")(mine)
    return CommonsModel(**{"agent_type": "mine", "run_seed": 1} | parameters)


def passing_on(base, name, calls):
    def method(self, *arguments):
        calls.append(name)
        return getattr(base, name)(self, *arguments)

    return type(base.__name__, (base,), {name: method})


@pytest.mark.parametrize("name", list(agent_types))
def test_python_methods_give_the_compiled_numbers(name):
    base, calls = agent_types[name], []
    in_python = base
    for hook in ("choose", "filter", "evaluate"):
        in_python = passing_on(in_python, hook, calls)
    in_python.learner_type = passing_on(base.learner_type, "update", calls)
    in_python.controller_type = passing_on(base.controller_type, "adapt", calls)
    settings = {"run_seed": 1, "epsilon": 0.2, "exploration_decay": 0.99}
    expected = CommonsModel(agent_type=name, **settings)
    model = model_of(in_python, **settings)
    assert_frame_equal(model.run(40), expected.run(40), check_exact=True)
    assert calls.count("update") == calls.count("filter") == 400
    assert np.array_equal(model.agents[9].learner.q, expected.agents[9].learner.q)


@pytest.mark.parametrize(("part", "name"), METHODS)
def test_a_subclass_override_is_called_and_changes_nothing_else(part, name):
    base, calls = agent_types["gf-int"], []
    if part:
        replaced = passing_on(getattr(base, f"{part}_type"), name, calls)
        mine = type("Mine", (base,), {f"{part}_type": replaced})
    else:
        mine = passing_on(base, name, calls)
    frame = model_of(mine, agent_type="gf-int:4,mine:1,gf-int:5").run(30)
    expected = CommonsModel(run_seed=1).run(30)
    assert_frame_equal(frame[expected.columns], expected)
    assert len(calls) >= 30


@pytest.mark.parametrize(("part", "name"), METHODS)
def test_a_method_replaced_on_one_object_mid_run_is_called(part, name):
    model, calls = CommonsModel(run_seed=1), []
    model.step()
    owner = getattr(model.agents[4], part) if part else model.agents[4]
    method = getattr(owner, name)
    setattr(owner, name, lambda *arguments: calls.append(name) or method(*arguments))
    for _ in range(20):
        model.step()
    assert model.latest_row() == tuple(CommonsModel(run_seed=1).run(21).iloc[-1])
    assert len(calls) >= 20


def test_a_class_patched_mid_run_is_obeyed(monkeypatch):
    model = CommonsModel(agent_type="nf", learning_rate=0, run_seed=1)
    model.step()
    with monkeypatch.context() as patch:
        patch.setattr(QLearner, "choose", lambda self, state: 2)
        assert model.run(3).altruistic.tolist() == [10, 10, 10]
        assert CommonsModel(agent_type="nf").run(1).altruistic[0] == 10
    assert model.run(20).altruistic.min() < 10


def test_a_learner_and_a_controller_can_be_assigned():
    class Assigned(CommonsAgent):
        def __init__(self, model):
            super().__init__(model)
            self.learner, self.controller = SarsaLearner(3), RewardFilter(0.5, 0.25)

    class Declared(CommonsAgent):
        learner_type = SarsaLearner
        controller_settings: ClassVar = {"alpha": 0.5, "beta": 0.25}

    register("declared")(Declared)
    expected = CommonsModel(agent_type="declared", run_seed=1).run(60)
    assert_frame_equal(model_of(Assigned).run(60), expected)


def test_a_controller_of_ones_own_keeps_its_own_state():
    class Counter(Controller):
        def __init__(self):
            self.signals = []

        def shape(self, reward, neighborhood_mean):
            return len(self.signals)

        def receive(self, evaluation):
            self.signals.append(evaluation)

    model = model_of(type("Mine", (CommonsAgent,), {"controller_type": Counter}))
    model.run(3)
    assert all(agent.controller.signals == [0, -1, -2] for agent in model.agents)


def test_a_choice_rule_of_ones_own():
    class Last(Policy):
        def probabilities(self, values):
            return [0, 0, 1]

    assert set(model_of(type("Mine", (CommonsAgent,), {"policy": Last()})).run(5).altruistic) == {
        10
    }
    model = CommonsModel(run_seed=1)
    model.step()
    for agent in model.agents:
        agent.learner.policy = Last()
    assert set(model.run(5).altruistic) == {10}


def test_learner_settings_reach_the_table():
    class Optimist(CommonsAgent):
        learner_settings: ClassVar = {"initial_value": 50.0, "learning_rate": 0.25}
        policy = EpsilonGreedy(0.0)

    learner = model_of(Optimist).agents[3].learner
    assert (learner.q.min(), learner.learning_rate, learner.temperature) == (50, 0.25, 0)


class Tally(CommonsAgent):
    step_size = 1.0
    total = 0.0

    @compiled
    def filter(self, others):
        self.total += self.step_size
        return self.total + max([other.reward for other in others])

    @compiled
    def evaluate(self, others):
        return self.alpha * math.tanh(self.filtered)


def test_compiled_methods_keep_live_numbers_for_each_agent():
    model = model_of(type("Bigger", (Tally,), {"step_size": 2}))
    first, second = model.agents[0], model.agents[1]
    second.step_size = 5
    model.run(4)
    assert (first.total, second.total, Tally.total) == (8, 20, 0)
    assert first.filtered == 8 + max(other.reward for other in first.others)
    assert first.evaluation == pytest.approx(math.tanh(first.filtered))


def test_alpha_and_beta_can_be_a_types_own_names():
    class FehrSchmidt(CommonsAgent):
        alpha = 0.5

        @compiled
        def filter(self, others):
            self.alpha += 1
            return self.alpha * self.beta

    model = model_of(FehrSchmidt)
    model.agents[0].beta = 2
    model.step()
    assert model.agents.get("filtered")[:2] == [3, 1.5]


def test_a_slope_that_would_be_ignored_is_refused():
    with pytest.raises(ValueError, match="controller_settings"):
        model_of(type("Mine", (CommonsAgent,), {"alpha": 0.5}))


def test_a_filter_curve_leaves_the_run_alone():
    model = model_of(Tally)
    model.run(2)
    agent = model.agents[0]
    assert agent.filter_curve([0, 1]) == [agent.filtered + 1] * 2
    assert agent.total == 2
    assert CommonsModel(agent_type="fef").agents[0].filter_curve([-1, 3]) == [-2, 6]


class Uncompilable(CommonsAgent):
    @compiled
    def filter(self, others):
        mean = self.neighborhood_mean
        return mean + self.model.total_reward


class Meddler(CommonsAgent):
    @compiled
    def filter(self, others):
        mean = self.neighborhood_mean
        self.action = 7
        return mean


@pytest.mark.parametrize("broken", [Uncompilable, Meddler])
def test_a_compile_error_points_at_the_line(broken):
    line = inspect.getsourcelines(broken)[1] + 4
    with pytest.raises(ValueError, match=rf'test_extension.py", line {line}\b'):
        model_of(broken)


def as_is(method):
    return method


@pytest.mark.parametrize("decorate", [compiled, as_is])
@pytest.mark.parametrize(
    ("hook", "method", "error", "message"),
    [
        ("filter", lambda self, others: math.nan, ValueError, r"filter\(\) of 'mine' gave nan"),
        ("filter", lambda self, others: 9 * self.filtered + 1, ValueError, "diverges"),
        ("evaluate", lambda self, others: math.inf, ValueError, r"evaluate\(\) .* gave inf"),
        ("choose", lambda self, others: 3, ValueError, "0 for selfish"),
        ("choose", lambda self, others: 0.5, ValueError, "0 for selfish"),
        ("filter", lambda self, others: others[3].reward, IndexError, "index"),
    ],
)
def test_a_bad_result_stops_the_run(decorate, hook, method, error, message):
    model = model_of(type("Mine", (CommonsAgent,), {hook: decorate(method)}))
    with pytest.raises(error, match=message):
        model.run(3000)
    with pytest.raises(RuntimeError, match="cannot go on"):
        model.step()


def test_a_shared_controller_cannot_be_driven_by_each_agent():
    with pytest.raises(ValueError, match=r"cannot override learn\(\)"):
        model_of(passing_on(agent_types["gf-sv"], "learn", []))
