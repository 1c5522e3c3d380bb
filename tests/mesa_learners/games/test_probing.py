import copy

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import batch
from mesa_learners.games import ElFarol, MatrixGame, forced_response, greedy_copy, limit_cycle


def column(responses, who, name):
    return responses.loc[responses["who"] == who, name].tolist()


def test_a_defection_echoes_between_reciprocators():
    model = MatrixGame(agent_type="tit-for-tat", error_rate=0.5, cycles_per_step=7)
    responses = forced_response(model, "defect", agent=1, cycles=3, scales={"gift": [0, 10]})
    assert column(responses, "forced", "cycle") == [-1, 0, 1, 2, 3]
    assert column(responses, "forced", "reward") == [3, 5, 0, 5, 0]
    assert column(responses, "neighbors", "defect") == [0, 0, 1, 0, 1]
    assert column(responses, "neighbors", "gift") == [10, 10, 0, 10, 0]


def test_only_neighbors_are_averaged_and_variables_are_kept():
    lattice = MatrixGame(agent_type="always-cooperate", graph="lattice")
    assert column(forced_response(lattice, 0, 55, 1), "neighbors", "reward") == [3, 9 / 4, 3]
    bar = ElFarol(agent_type="always-stay", capacity=0)
    assert column(forced_response(bar, "go", cycles=1), "forced", "crowded") == [0, 1, 0]


def test_a_function_picks_the_action_from_the_same_cycle_unforced():
    model = MatrixGame(agent_type="tit-for-tat")
    model.force(0, "defect")  # From then on the two take turns, and the first defects at cycle 2.

    def the_other_action(unforced, agent):
        return 1 - unforced.agent_at(agent).action

    responses = forced_response(model, the_other_action, cycles=1, settle=2)
    assert column(responses, "forced", "reward") == [0, 3, 3]


@pytest.mark.parametrize(
    "given",
    [
        {"policy": "epsilon-greedy", "epsilon": "0.5 + 0/t", "error_rate": 0.3},
        {"policy": "epsilon-greedy", "epsilon": 0.5, "imitation": "fermi", "mutation": 0.5},
        {"temperature": 50},
        {"agent_type": "gf-int:1,roth-erev:1"},
    ],
)
def test_a_copy_plays_its_greedy_policies_and_the_original_is_left_alone(given):
    model = MatrixGame(n_agents=4, T=4, run_seed=1, **given)
    model.run(200)
    untouched, twin = copy.deepcopy(model), greedy_copy(model)
    twin.run(1)
    tables = [np.array(agent.learner.q) for agent in model.agents]
    for _ in range(50):
        twin.step()
        for agent, table in zip(twin.agents, tables, strict=True):
            assert table[agent.state, agent.action] == table[agent.state].max()
            assert np.array_equal(agent.learner.q, table)
    forced_response(model, 0)
    pd.testing.assert_frame_equal(model.run(100), untouched.run(100))


def test_a_run_that_has_ended_can_be_probed():
    model = MatrixGame(policy="epsilon-greedy", stop_when_stable=5, run_seed=1)
    model.run()
    assert len(forced_response(model, 0, cycles=20)) == 44
    assert not model.running


def test_random_play_has_no_limit_cycle():
    length, reward = limit_cycle(MatrixGame(agent_type="random", run_seed=1))
    assert (length, reward) == (0, pytest.approx(9 / 4, abs=0.1))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"action": "defekt"}, "Did you mean 'defect'"),
        ({"agent": 2}, "agent: .*0 to 1"),
        ({"cycles": -1}, "cycles: "),
        ({"settle": 0}, "settle: "),
        ({"scales": {"gift": [1]}}, "scales: .*2 actions"),
        ({"scales": {"reward": [1, 2]}}, "two columns named 'reward'"),
        ({"models": []}, "models: is empty"),
    ],
)
def test_a_bad_probe_is_refused(given, message):
    with pytest.raises(ValueError, match=message):
        forced_response(**{"models": MatrixGame(), "action": 0} | given)


def test_the_mean_over_runs_is_drawn_with_its_band():
    models = (MatrixGame(agent_type="always-cooperate", T=payoff) for payoff in (4, 5, 6))
    responses = forced_response(models, "defect", cycles=1)
    axis = Figure().subplots()
    assert batch.response_figure(responses, ax=axis) is axis.figure
    assert [line.get_ydata().tolist() for line in axis.lines] == [[3, 5, 3], [3, 0, 3]]
    heights = axis.collections[0].get_paths()[0].vertices[:, 1]
    assert heights.max() == pytest.approx(5 + 4.302653 / 3**0.5)
    with pytest.raises(ValueError, match="Did you mean 'reward'"):
        batch.response_figure(responses, "rewards")
