"""What a user writes takes effect, or raises."""

import copy
from typing import ClassVar

import mesa
import numpy as np
import pytest
from mesa.discrete_space import CellAgent, OrthogonalMooreGrid
from pandas.testing import assert_frame_equal

from mesa_learners import GameAgent, QLearner, RewardFilter, compiled, register
from tests.mesa_learners.games.sample_games import (
    Bonus,
    Fishery,
    Wages,
    in_python,
    stepped,
    variant,
)

pytestmark = pytest.mark.usefixtures("scratch_types")


class ByHand(QLearner):
    def update(self, *arguments):
        return super().update(*arguments)


class PythonLearner(GameAgent):
    learner_type = ByHand


def tables(model):
    return np.array([agent.learner.q for agent in model.agents])


@pytest.mark.parametrize("agent_type", ["gf-int", "by-hand"])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("learning_rate", 0.1),
        ("discount", 0.9),
        ("temperature", 100),
        ("epsilon", 0.5),
        ("error_rate", 0.5),
        ("regrowth", 0.1),
        ("cycles_per_step", 3),
        ("stop_when_stable", 1),
    ],
)
def test_a_written_parameter_is_as_if_given(agent_type, name, value):
    register("by-hand")(PythonLearner)
    settings = {"agent_type": agent_type, "run_seed": 1, "n_agents": 4}
    model = Fishery(**settings)
    setattr(model, name, value)
    frame = stepped(model, 40)
    assert getattr(model, name) == value
    assert_frame_equal(frame, stepped(Fishery(**settings, **{name: value}), 40))
    assert not frame.equals(stepped(Fishery(**settings), 40))


@pytest.mark.parametrize("newcomer", ["q-learning", "sarsa", "by-hand"])
@pytest.mark.parametrize("agent_type", ["q-learning", "by-hand"])
def test_newborns_have_the_parameters_as_last_written(agent_type, newcomer):
    register("by-hand")(PythonLearner)
    model = Wages(agent_type=agent_type)
    model.learning_rate, model.temperature = 0.125, 4
    learner = model.replace(0, newcomer).learner
    assert (learner.learning_rate, learner.temperature) == (0.125, 4)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("n_agents", 20),
        ("graph", "pairs"),
        ("agent_type", "sarsa"),
        ("run_seed", 5),
        ("cycle", 5),
        ("actions", ("a", "b", "c", "d")),
        ("n_states", 600),
        ("variables", {"stock": 5}),
        ("cooperative_action", "trawl"),
        ("learning_rate", 2),
        ("stock", float("nan")),
        ("envy", 2),
        ("guilt", 2),
    ],
)
def test_a_write_that_cannot_take_effect_raises(name, value):
    model = in_python(Fishery)(run_seed=1, agent_type="inequity-averse", envy=1)

    def write_and_play():
        setattr(model, name, value)
        model.step()

    with pytest.raises((AttributeError, ValueError), match=name):
        write_and_play()
    expected = Fishery(run_seed=1, agent_type="inequity-averse", envy=1).run(5)
    assert_frame_equal(model.run(5), expected)


def test_variables_attributes_and_arrays_are_live(monkeypatch):
    frames = []
    for game in (Fishery, in_python(Fishery)):
        model = game(agent_type="always-angle", n_agents=1, regrowth=0, run_seed=1)
        model.stock, model.efforts = 54, np.array([0.0, 2, 3])
        model.step()
        assert model.total_reward == 2 * model.stock / 50 == pytest.approx(2.02, abs=0.02)
        model.efforts[1] = 5
        model.step()
        assert model.total_reward == 5 * (model.stock / 50)
        model = game(run_seed=1)
        with monkeypatch.context() as patch:
            patch.setattr(Fishery, "cost", 100)
            frames.append(model.run(5))
    assert_frame_equal(*frames)
    assert frames[0].total_reward[0] < -100


def test_agents_set_reaches_the_learners():
    model = Bonus(run_seed=1)
    model.run(5)
    model.agents.set("learning_rate", 0)
    before = tables(model)
    model.run(5)
    assert before.any()
    assert np.array_equal(tables(model), before)


def test_a_class_attribute_changed_mid_run():
    @register("mine")
    class Mine(GameAgent):
        gift = 1.0

        @compiled
        def filter(self, others):
            return self.gift

    model = Bonus(agent_type="mine", n_agents=4)
    model.agents[0].gift = 7
    model.step()
    Mine.gift = 2.0
    model.step()
    assert model.agents.get("filtered") == [7, 2, 2, 2]
    Mine.stateless = True
    with pytest.raises(RuntimeError, match="stateless has changed"):
        model.step()


def test_an_old_view_of_values_outlives_growth():
    model = Bonus(state_encoding="counts", learning_rate=0, run_seed=1)
    agent = model.agents[0]
    values = agent.learner.values(0)
    for other in model.agents:
        other.others = [each for each in model.agents if each is not other]
    model.replace(1, "gf-int")
    values[1] = 9
    assert agent.learner.q[0].tolist() == [0, 9]


class Neighborly(Wages):
    def payoff(self, me, others):
        return sum(10**other.index for other in others)


class CompiledNeighborly(Bonus):
    @compiled
    def payoff(self, me, others):
        total = 0
        for other in others:
            total += 10**other.index
        return total


@pytest.mark.parametrize("game", [Neighborly, CompiledNeighborly])
@pytest.mark.parametrize("graph", ["ring", "complete"])
@pytest.mark.parametrize("places", [[], [5], [2, 4, 5], [1, 2, 3, 4, 5]])
def test_rewiring(game, graph, places):
    model = game(n_agents=6, graph=graph, agent_type="faf", neighborhood_mean="raw", run_seed=1)
    model.run(3)
    agent, before = model.agents[0], model.snapshot()["reward"]
    agent.others = [model.agents[place] for place in places]
    model.run(3)
    rewards = model.snapshot()["reward"]
    assert rewards.tolist() == [sum(10**place for place in places), *before[1:]]
    assert agent.neighborhood_mean == pytest.approx(rewards[[0, *places]].mean())
    assert model.network.neighbors(0).tolist() == places
    seen = [model.actions[each.action] for each in (agent, *agent.others)]
    assert sorted(agent.describe_state(agent.next_state)) == sorted(seen)


def test_imitation_follows_a_rewired_network():
    model = Wages(agent_type="always-idle:9,always-work:1", imitation="best", neighborhood_size=2)
    model.agents[3].others = [model.agents[9], model.agents[0]]
    model.run(2)
    assert np.flatnonzero(model.snapshot()["type"]).tolist() == [3, 8, 9]


@pytest.mark.parametrize("agent_type", ["gf-int", "gf-sv", "by-hand"])
def test_copies_branch_by_reset_rng(agent_type):
    register("by-hand")(PythonLearner)
    model = Fishery(agent_type=agent_type, run_seed=1, temperature=5)
    model.run(10)

    def branch(seed):
        twin = copy.deepcopy(model)
        twin.reset_rng(seed)
        return twin.run(20)

    assert_frame_equal(branch(5), branch(5))
    assert not branch(5).rest.equals(branch(6).rest)
    fresh = Fishery(agent_type=agent_type, run_seed=1)
    fresh.reset_rng(2)
    assert_frame_equal(fresh.run(20), Fishery(agent_type=agent_type, run_seed=2).run(20))


PRIZE = 1.0


class Prize(Bonus):
    @compiled
    def payoff(self, me, others):
        return PRIZE


def test_a_changed_global_holds_from_the_next_model(monkeypatch):
    assert Prize().run(1).total_reward[0] == 10
    monkeypatch.setitem(globals(), "PRIZE", 2.0)
    assert Prize().run(1).total_reward[0] == 20


def test_a_given_value_wins_over_a_types_own():
    own = Wages(agent_type="steward").agents[0].learner.learning_rate
    model = Wages(agent_type="steward", learning_rate=0)
    before = tables(model)
    model.run(20)
    assert own not in (0, 0.5)
    assert np.array_equal(tables(model), before)


def test_assigned_parts_are_checked_seeded_and_used():
    def play():
        model = Bonus(run_seed=1)
        model.step()
        model.agents[0].learner = QLearner(2, learning_rate=1, discount=0)
        model.agents[0].controller = RewardFilter(0, 0)
        return model.run(30), model.agents[0]

    (frame, agent), (again, _) = play(), play()
    assert_frame_equal(frame, again)
    assert agent.learner.values(agent.state)[agent.action] == agent.neighborhood_mean
    for wrong in (QLearner(3), QLearner(2, 4), "q-learning"):
        with pytest.raises((ValueError, TypeError), match="learner"):
            agent.learner = wrong


def test_shared_parts_outlive_their_first_owners_type_and_size():
    model = Wages(agent_type="gf-int", run_seed=1)
    model.run(9)
    owner, other, *_ = model.agents
    learner, controller, table = owner.learner, owner.controller, owner.learner.q.copy()
    other.learner, other.controller = learner, controller
    assert np.array_equal(learner.q, table)
    with pytest.raises(ValueError, match="should have 32 states"):
        other.others = [model.agents[place] for place in (0, 2, 3, 4)]
    owner.others = []
    model.run(9)
    model.replace(owner, "sarsa")
    table = learner.q.copy()
    model.run(9)
    assert (other.learner, other.controller) == (learner, controller)
    assert not np.array_equal(learner.q, table)


def test_a_strategy_that_is_random_by_design_stays_so():
    model = Wages(agent_type="random:1,nf:1")
    before = model.agents.get("epsilon")[0]
    model.epsilon = 0.25
    assert model.agents.get("epsilon") == [before, 0.25]


@pytest.mark.skipif(not hasattr(mesa.Model, "schedule_event"), reason="Mesa has no events yet.")
def test_run_keeps_scheduled_events():
    def cut():
        model.bonus = -1

    model = Bonus(agent_type="always-work")
    model.schedule_event(cut, at=2.5)
    assert model.run(4).total_reward.tolist() == [10, 10, -10, -10]


def test_a_run_ends_when_running_is_false():
    class Ending(Wages):
        def update_world(self):
            self.running = self.cycle < 2

    @register("quitter")
    class Quitter(GameAgent):
        def step(self):
            self.model.running = self.model.cycle < 3

    for model in (Ending(), Wages(agent_type="quitter")):
        assert model.run(9).cycle.tolist() == [0, 1, 2]
        assert model.run(9).empty
    assert Ending().run(90, every=50).cycle.tolist() == [0, 2]
    assert Ending(cycles_per_step=2).run_steps(9)["cycle"].tolist() == [1, 3]
    assert Ending(cycles_per_step=2).run(9).cycle.tolist() == [0, 1, 2]


def test_a_collector_of_ones_own():
    class Collecting(Wages):
        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.datacollector = mesa.DataCollector({"twice": lambda model: 2 * model.work})

    frame = Collecting(run_seed=1).run(9)
    assert_frame_equal(frame.drop(columns="twice"), Wages(run_seed=1).run(9))
    assert frame.twice.tolist() == (2 * frame.work).tolist()


def test_a_latest_row_of_ones_own():
    class Negated(Wages):
        def latest_row(self):
            cycle, total, *rest = super().latest_row()
            return cycle, -total, *rest

    assert Negated(agent_type="always-work").run(2).total_reward.tolist() == [-10, -10]


def test_a_step_that_plays_no_cycle():
    with pytest.raises(RuntimeError, match="played no cycle"):
        variant(Wages, step=lambda self: None)().run(3)


@pytest.mark.parametrize("bases", [(CellAgent, GameAgent), (GameAgent, CellAgent)])
def test_a_player_can_be_a_cell_agent(bases):
    register("mine")(type("Mine", bases, {}))
    model = Wages(agent_type="mine", run_seed=1)
    grid = OrthogonalMooreGrid((2, 5), random=model.random)
    for agent, cell in zip(model.agents, grid.all_cells, strict=True):
        agent.cell = cell
    assert_frame_equal(model.run(9), Wages(run_seed=1).run(9))
    assert list(grid[0, 1].agents) == [model.agents[1]]
    agent = model.replace(1, "q-learning")
    assert model.replace(agent, "mine").cell is grid[0, 1]


def test_a_payoff_replaced_on_a_model():
    model = Bonus()
    for prize in (2, 3):
        model.payoff = lambda me, others, prize=prize: prize
        assert model.run(1).total_reward[0] == 10 * prize
    del model.payoff
    model.other_attribute = 1
    frame = model.run(1)
    assert frame.total_reward[0] == frame.work[0]


def test_a_parameter_that_was_read_at_the_start_is_fixed():
    class Derived(Wages):
        variables: ClassVar = {"pot": 0.0}

        class Parameters(Wages.Parameters):
            rate: float = 1.0

        def __init__(self, **kwargs):
            super().__init__(**kwargs)
            self.twice = 2 * self.rate

    with pytest.raises(AttributeError, match=r"Derived\(rate=3\)"):
        Derived().rate = 3


def test_variables_can_come_from_a_mixin():
    class Pot:
        variables: ClassVar = {"pot": 1.0}

        def update_world(self):
            self.pot *= 2

    assert type("Mine", (Pot, Wages), {})().run(3).pot.tolist() == [2, 4, 8]


def test_the_number_of_states_can_be_a_parameter():
    class Sized(Wages):
        class Parameters(Wages.Parameters):
            n_states: int = 3

        def observe(self, me, others):
            return self.n_states - 1

    model = Sized(n_states=5)
    with pytest.raises(AttributeError, match="n_states is fixed"):
        model.n_states = 7
    model.step()
    assert (model.agents[0].state, len(model.agents[0].learner.q)) == (4, 5)


def test_run_records_agents_of_any_class():
    model = Wages(record_agents=True)
    mesa.Agent(model)
    frame = model.run(3)
    rewards = model.datacollector.get_agent_vars_dataframe().reward
    assert rewards.groupby("Step").sum().tolist() == frame.total_reward.tolist()
    assert rewards.xs(11, level="AgentID").isna().all()
