import copy
import gc
import pickle
import weakref

import mesa
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pandas.testing import assert_frame_equal

from commons_model import ACTIONS, CommonsModel, agent_types

pytestmark = pytest.mark.filterwarnings("error")

MIX = "gf-int:3,gf-sub:2,gf-sv:2,steward:1,sarsa:2"


def forced(actions, **parameters):
    """Return a model in which each agent always takes the action given."""
    model = CommonsModel(n_agents=len(actions), run_seed=1, **parameters)
    for agent, action in zip(model.agents, actions, strict=True):
        agent.learner.q = np.where(np.arange(3) == action, 0, -1e6)
    return model


def collected(model):
    return model.datacollector.get_model_vars_dataframe().drop(columns="run_seed")


# Actions S S C A: the cost is 1, and the rewards are 2, 2, 0 and −4. With α = β = 2,
# r′ = 2r − M, where M is the mean over an agent and the next.
@pytest.mark.parametrize(
    ("reading", "first", "second"),
    [
        ("latest", [4, 4, 0, -10], [0, 2, 5, -3]),
        ("previous", [4, 4, 0, -8], [0, 2, 4, -6]),
        ("raw", [2, 3, 2, -7], [2, 3, 2, -7]),
    ],
)
def test_two_cycles_by_hand(reading, first, second):
    model = forced([0, 0, 1, 2], agent_type="fef", neighborhood_size=2, neighborhood_mean=reading)
    assert model.run(1).iloc[0].tolist() == [0, 0, 1, 1, 2, 1, 1, 2, 2]
    assert [agent.reward for agent in model.agents] == [2, 2, 0, -4]
    assert [agent.filtered for agent in model.agents] == first
    assert [agent.learner.state for agent in model.agents] == [0, 1, 5, 6]
    # Each began in the state CC, which is 4.
    assert [agent.learner.q[4, agent.action] for agent in model.agents] == [r / 2 for r in first]
    model.step()
    assert [agent.filtered for agent in model.agents] == second


@pytest.mark.parametrize(
    ("parameters", "signal"),
    [
        ({"agent_type": "gf-int"}, lambda agent: -agent.filtered),
        ({"agent_type": "gf-int", "evaluation_signal": "filtered"}, lambda agent: agent.filtered),
        ({"agent_type": "gf-sv"}, lambda agent: agent.model.total_reward),
        ({"agent_type": "gf-sv:4,nf:6"}, lambda agent: agent.model.total_reward),
    ],
)
def test_a_controllers_first_update_is_half_its_signal(parameters, signal):
    model = CommonsModel(run_seed=4, **parameters)
    model.step()
    agent = model.agents[0]
    assert signal(agent) != 0
    for tuner in agent.controller.tuners:
        assert tuner.q[1, tuner.action] == pytest.approx(signal(agent) / 2)


def test_gf_sub_moves_once_a_period_and_learns_from_its_sum():
    model, rewards = CommonsModel(agent_type="gf-sub", run_seed=1), []
    agent = model.agents[0]
    for _ in range(10):
        model.step()
        rewards.append(agent.reward)
    assert agent.controller.tuners[0].q.sum() == sum(rewards) / 2
    frame = pd.concat([collected(model), model.run(40)])
    assert frame.cycle[frame.alpha.diff().fillna(0) != 0].tolist() == [10, 20, 30, 40]


def test_one_supervisor_serves_all():
    model = CommonsModel(agent_type="gf-sv", run_seed=1)
    model.run(50)
    assert len({id(agent.controller) for agent in model.agents}) == 1
    assert model.alpha == pytest.approx(model.agents[3].controller.alpha)


@pytest.mark.parametrize(
    ("environment", "deltas"),
    [
        ("static", [4, 4, 4, 4, 4, 4]),
        ("dynamic", [4, 3, 2, 2, 2, 2]),
        ("switch", [4, 4, 2, 2, 2, 2]),
        ("periodic", [4, 4, 2, 2, 4, 4]),
        (lambda cycle: cycle**2, [0, 1, 4, 9, 16, 25]),
    ],
)
def test_schedules(environment, deltas):
    schedule = {"environment": environment, "delta": 4, "final_delta": 2, "delta_cycles": 2}
    frame = CommonsModel(agent_type="always-selfish", **schedule).run(6)
    assert (frame.shared_cost / 10).tolist() == deltas


def test_delta_can_be_held_and_released():
    model = CommonsModel(agent_type="always-selfish", environment="dynamic")
    model.run(750)
    model.delta = 2
    assert model.run(2).shared_cost.tolist() == [20, 20]
    model.delta = None
    assert model.run(1).shared_cost[0] == pytest.approx(10 * (1 - 752 / 1500))


def test_reward_levels():
    model = CommonsModel()
    assert model.reward_levels() == pytest.approx({"selfish": -70, "random": 10 / 3, "best": 70})
    assert model.reward_levels(0)["best"] == 30


def test_writing_to_a_learner_or_a_controller_changes_the_run():
    model = CommonsModel(agent_type="nf", run_seed=1)
    model.run(20)
    first, second = model.agents[0], model.agents[1]
    first.learner.q[:, 2], first.learner.learning_rate = 1000, 0
    second.controller.alpha = second.controller.beta = 0
    for _ in range(10):
        model.step()
        assert (first.action, second.filtered) == (2, second.neighborhood_mean)
    assert CommonsModel(agent_type="nf").agents[1].controller.alpha == 1


@given(
    st.lists(
        st.tuples(st.sampled_from(list(agent_types)), st.integers(1, 3)), min_size=1, max_size=4
    ),
    st.integers(1, 9),
    st.sampled_from(["latest", "previous", "raw"]),
    st.integers(0, 2**63 - 1),
    st.integers(0, 30),
)
def test_any_population_keeps_the_games_books(mix, size, reading, seed, pause):
    n_agents = sum(count for _, count in mix)
    parameters = {
        "agent_type": ",".join(f"{name}:{count}" for name, count in mix),
        "neighborhood_size": min(size, n_agents),
        "neighborhood_mean": reading,
        "run_seed": seed,
    }
    model = CommonsModel(**parameters)
    frame = model.run(30)
    assert (frame[list(ACTIONS)].sum(axis=1) == n_agents).all()
    assert (frame.shared_cost == frame.selfish - frame.altruistic).all()
    paid = frame[list(ACTIONS)] @ [3, 1, -3] - n_agents * frame.shared_cost
    assert (frame.total_reward == paid).all()
    sizes = pd.Series([agent.type_name for agent in model.agents]).value_counts()
    by_type = sum(frame[f"reward_{name}"] * count for name, count in sizes.items())
    assert by_type.tolist() == pytest.approx(paid.tolist())
    assert frame[["alpha", "beta"]].stack().between(0, 2).all()
    in_two = CommonsModel(**parameters)
    assert_frame_equal(
        pd.concat([in_two.run(pause), in_two.run(30 - pause)], ignore_index=True), frame
    )


@pytest.mark.parametrize("cycles_per_step", [1, 7])
def test_step_agrees_with_run(cycles_per_step):
    model = CommonsModel(agent_type=MIX, run_seed=5, cycles_per_step=cycles_per_step)
    for _ in range(40):
        model.step()
    every = CommonsModel(agent_type=MIX, rng=np.int64(5)).run(40 * cycles_per_step)
    expected = every[cycles_per_step - 1 :: cycles_per_step].reset_index(drop=True)
    assert_frame_equal(collected(model), expected, check_exact=True)


@pytest.mark.parametrize("processes", [1, 2])
def test_batch_run_agrees_with_run(processes):
    sweep = {"agent_type": ["nf", "gf-int"], "run_seed": range(2)}
    options = {"max_steps": 50, "data_collection_period": 1, "display_progress": False}
    rows = pd.DataFrame(mesa.batch_run(CommonsModel, sweep, processes, **options))
    groups = rows.groupby(["agent_type", "run_seed"])
    assert len(groups) == 4
    for (agent_type, seed), run in groups:
        expected = CommonsModel(agent_type=agent_type, run_seed=seed).run(50)
        assert_frame_equal(run[expected.columns][:50].reset_index(drop=True), expected)


def test_agent_rows_line_up_with_the_models():
    sweep = {"record_agents": True, "run_seed": 1}
    options = {"max_steps": 5, "data_collection_period": 1, "display_progress": False}
    steps = pd.DataFrame(mesa.batch_run(CommonsModel, sweep, **options)).groupby("cycle")
    assert steps.reward.sum().tolist() == steps.total_reward.first().tolist()
    assert set(steps.size()) == {10}
    with pytest.raises(ValueError, match="record_agents=True"):
        CommonsModel().datacollector.get_agent_vars_dataframe()


def test_a_row_that_does_not_fit_the_columns_is_refused():
    class Longer(CommonsModel):
        def latest_row(self):
            return (*super().latest_row(), 0.5)

    with pytest.raises(ValueError, match="A row of 11 values cannot fill cycle, "):
        Longer().step()


def test_a_drawn_seed_is_recorded_and_repeats_the_run():
    model = CommonsModel()
    model.step()
    seed = model.datacollector.get_model_vars_dataframe().run_seed[0]
    assert seed == model.run_seed != CommonsModel().run_seed
    assert_frame_equal(CommonsModel(run_seed=str(seed)).run(1), collected(model))


@pytest.mark.parametrize(
    "duplicate", [copy.copy, copy.deepcopy, lambda model: pickle.loads(pickle.dumps(model))]
)
def test_a_copy_continues_identically_and_apart(duplicate):
    model = CommonsModel(agent_type=MIX, environment="dynamic", run_seed=2)
    for _ in range(15):
        model.step()
    table = model.agents[0].learner.q
    twin = duplicate(model)
    for each in (model, twin):
        for _ in range(25):
            each.step()
    assert len(collected(twin)) == 40
    assert_frame_equal(collected(twin), collected(model), check_exact=True)
    assert np.array_equal(twin.agents[0].learner.q, table)
    assert not np.shares_memory(twin.agents[0].learner.q, table)


def test_a_large_ring_pickles():
    model = CommonsModel(n_agents=3000, run_seed=1)
    assert all(agent.others for agent in model.agents)
    assert_frame_equal(pickle.loads(pickle.dumps(model)).run(3), model.run(3))


def test_steps_write_to_no_memory_but_their_own():
    model = CommonsModel(run_seed=1)
    model.step()
    # NumPy hands out freed blocks again, so these would land on any that the loop still points to.
    bystanders = [np.zeros(len(model.columns), np.int64) for _ in range(50)]
    model.step()
    assert not np.any(bystanders)


def test_a_run_that_is_interrupted_between_cycles_goes_on():
    def interrupt_once(cycle, pending=[KeyboardInterrupt]):  # noqa: B006
        if cycle == 5 and pending:
            raise pending.pop()
        return 1.0

    model = CommonsModel(environment=interrupt_once, run_seed=1)
    with pytest.raises(KeyboardInterrupt):
        model.run(10)
    expected = CommonsModel(run_seed=1).run(10)[5:].reset_index(drop=True)
    assert_frame_equal(model.run(5), expected)


def test_a_finished_model_is_freed():
    model = CommonsModel()
    model.step()
    alive, table = weakref.ref(model), weakref.ref(model._population.storage["cells"])
    del model
    gc.collect()
    assert alive() is table() is None


def test_run_calls_a_subclasss_step():
    class Drifting(CommonsModel):
        def step(self):
            self.delta = self.cycle
            super().step()

    assert Drifting(agent_type="always-selfish").run(3).shared_cost.tolist() == [0, 10, 20]


def test_a_graph_in_the_shape_of_the_ring_plays_the_same():
    ring = nx.DiGraph([(i, (i + 1) % 10) for i in range(10)])
    expected = CommonsModel(neighborhood_size=2, run_seed=1).run(200)
    assert_frame_equal(CommonsModel(graph=ring, run_seed=1).run(200), expected)


def test_uneven_neighborhoods_count_actions():
    graph = nx.star_graph(["hub", *"abcde"])
    graph.add_edge("a", "a")
    graph.add_node("hermit")
    model = CommonsModel(graph=graph, agent_type="gf-int:4,prosocial:3", run_seed=1)
    assert [len(agent.learner.q) for agent in model.agents] == [28, 6, 6, 6, 6, 6, 3]
    for _ in range(40):
        model.step()
        for agent in model.agents:
            actions = sorted(each.action for each in (agent, *agent.others))
            assert agent.describe_state(agent.next_state) == tuple(ACTIONS[a] for a in actions)


def test_random_placement_follows_the_seed():
    def places(seed):
        model = CommonsModel(agent_type="nf:10,faf:10", placement="random", run_seed=seed)
        return [agent.type_name for agent in model.agents]

    assert places(1) == places(1) != places(2)
    assert places(1).count("nf") == 10


def test_huge_rewards_and_a_tiny_temperature_stay_finite():
    model = CommonsModel(agent_type="fef", selfish_payoff=1e15, temperature=1e-320, run_seed=1)
    assert np.isfinite(model.run(500)).all(axis=None)
    assert np.isfinite(model._population.storage["cells"]).all()


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"agent_type": "gf_int"}, "agent_type: .*Did you mean 'gf-int'"),
        ({"agent_type": "nf,faf"}, "agent_type: .*needs a count"),
        ({"agent_type": "nf:-1"}, "agent_type: .*needs a count"),
        ({"agent_type": "nf:0"}, "agent_type: should give 1 to"),
        ({"agent_type": "nf:99,faf:1", "n_agents": 10}, "agent_type: .* leaves no 'faf' among 10"),
        ({"temprature": 1}, "temprature: unknown parameter. Did you mean 'temperature'"),
        ({"temperature": 0}, "temperature: should be a number, above 0"),
        ({"learning_rate": float("nan")}, "learning_rate: .*at least 0 and at most 1"),
        ({"discount": 1}, "discount: .*below 1"),
        ({"n_agents": 2.5}, "n_agents: should be a whole number"),
        ({"n_agents": 10**9}, "n_agents: .*at most 2,000,000"),
        ({"environment": "dinamic"}, "environment: .*Did you mean 'dynamic'"),
        ({"neighborhood_mean": "mean"}, "neighborhood_mean: .*'latest', 'previous' or 'raw'"),
        ({"neighborhood_size": 11}, r"neighborhood_size: should be at most n_agents \(10\)"),
        ({"n_agents": 10**6, "neighborhood_size": 10**6}, "neighborhood_size: times n_agents"),
        (
            {"n_agents": 40, "neighborhood_size": 40, "state_encoding": "actions"},
            "neighborhood_size: .*the limit is 4 GiB",
        ),
        ({"max_slope": 3}, "max_slope: should be at most 2, .*diverge"),
        ({"min_slope": -1}, "min_slope: should be at least 0, .*diverge"),
        ({"emphasis": 1.5}, "emphasis: should be at most 1, .*diverge"),
        ({"max_slope": 0.5}, "initial_alpha: should be from"),
        ({"graph": [1, 2]}, "graph: should be a NetworkX graph"),
        ({"graph": nx.Graph()}, "graph: should give 1 to"),
        ({"seed": 1}, "seed: .*Use run_seed"),
        ({"run_seed": -1}, "run_seed: should be a whole number"),
        ({"rng": 1.5}, "rng: should be a whole number"),
        ({"run_seed": 1, "rng": 2}, "run_seed: give either"),
    ],
)
def test_bad_parameters_are_named(parameters, message):
    with pytest.raises(ValueError, match=message):
        CommonsModel(**parameters)


def test_numpy_values_are_parameters_too():
    given = {"n_agents": np.int64(6), "discount": np.float32(0.25), "agent_type": np.str_("NF")}
    expected = CommonsModel(n_agents=6, discount=0.25, agent_type="nf", run_seed=1).run(20)
    assert_frame_equal(CommonsModel(**given, run_seed=np.uint8(1)).run(np.int64(20)), expected)


def test_bad_calls_are_named():
    for cycles in (-1, 2.5, 10**15):
        with pytest.raises(ValueError, match="cycles: should be a whole number"):
            CommonsModel().run(cycles)
    with pytest.raises(ValueError, match="environment: Δ should be a number"):
        CommonsModel(environment=lambda cycle: float("nan")).run(1)
    model = CommonsModel()
    model.agents[0].remove()
    with pytest.raises(RuntimeError, match="a player was removed"):
        model.step()
