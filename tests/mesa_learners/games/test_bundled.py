import mesa
import networkx as nx
import numpy as np
import pytest

import batch
from mesa_learners import ParameterError, check_agent_type, models
from mesa_learners.games import ElFarol, MatrixGame, Pricing, PublicGoods

STAR_AND_A_HERMIT = nx.Graph({0: [1, 2, 3], 1: [], 2: [], 3: [], 4: []})


def rewards_of(model, actions):
    for place, action in enumerate(actions):
        model.force(place, action)
    model.step()
    rewards = model.snapshot()["reward"]
    low, high = model.reward_range()
    assert low - 1e-12 <= rewards.min() <= rewards.max() <= high + 1e-12
    return rewards.tolist()


@pytest.mark.parametrize(
    ("name", "game"),
    [
        ("matrix", MatrixGame),
        ("public-goods", PublicGoods),
        ("el-farol", ElFarol),
        ("pricing", Pricing),
    ],
)
def test_a_game_is_registered_and_gives_the_same_runs_alone_and_together(name, game):
    assert models[name] is game
    check_agent_type(game, "q-learning", steps=40)
    for seed, rows in zip((1, 2), game.run_together({}, [1, 2], 60, 1), strict=True):
        alone = game(run_seed=seed)
        for column, values in alone.run_steps(60).items():
            assert rows[column].tolist() == values.tolist()
        assert {name: rows[name][0] for name in alone.final_measures()} == alone.final_measures()


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, [5, 3, 1, 0]),
        ({"preset": "stag-hunt"}, [3, 4, 2, 0]),
        ({"preset": "snowdrift"}, [4, 3, 0, 2]),
        ({"T": 9, "R": 8, "P": 7, "S": -6}, [9, 8, 7, -6]),
        ({"preset": "snowdrift", "S": 0}, [4, 3, 0, 0]),
        ({"payoffs": [[3, 0], [5, 1]], "action_names": ["cooperate", "defect"]}, [5, 3, 1, 0]),
    ],
)
def test_a_dilemma_pays_t_r_p_and_s(given, expected):
    model = MatrixGame(n_agents=6, **given)
    assert model.actions[model.agent_at(0).cooperative_action] == "cooperate"
    paid = rewards_of(model, ["defect", "cooperate", "cooperate", "cooperate", "defect", "defect"])
    assert [paid[0], paid[2], paid[4], paid[1]] == expected


def test_the_zero_sum_presets():
    pennies = MatrixGame(preset="matching-pennies", n_agents=4)
    assert rewards_of(pennies, ["tails", "tails", "heads", "tails"]) == [1, -1, -1, 1]
    hands = MatrixGame(preset="rock-paper-scissors", n_agents=6)
    actions = ["rock", "paper", "paper", "scissors", "scissors", "rock"]
    assert rewards_of(hands, actions) == [-1, 1] * 3


@pytest.mark.parametrize(
    "payoffs",
    [
        "3,-0.5;5,1",
        " 3 −.5 ; 5 1 ;",
        "3\t-5e-1\r\n5\t1\r\n",
        "[[3, -0.5], [5, 1]]",
        str(np.array([[3, -0.5], [5, 1]])),
        ((3, -0.5), (5, 1)),
        np.array([[3, -0.5], [5, 1]]),
    ],
)
def test_a_matrix_can_be_written_in_many_ways(payoffs):
    assert MatrixGame(payoffs=payoffs).payoffs == "3, -0.5; 5, 1"


def test_a_matrix_is_one_value_in_sweeps():
    for payoffs, expected in (([[3, 0], [5, 1]], [6]), (["3,0;5,1", [[4, 0], [0, 0]]], [6, 8])):
        parameters = {"payoffs": payoffs, "agent_type": "always-action_0"}
        study = {"model": "matrix", "runs": 1, "steps": 1, "parameters": parameters}
        assert batch.run(study, workers=1, progress=False)["total_reward"].tolist() == expected
    parameters["payoffs"] = "3,0;5,1"
    rows = mesa.batch_run(MatrixGame, parameters, max_steps=2, display_progress=False)
    assert [row["total_reward"] for row in rows] == [6]


def test_a_subclass_can_fix_its_matrix():
    class Chicken(MatrixGame):
        payoffs = np.array([[0, -1], [1, -10]])
        action_names = ("swerve", "straight")

    assert "always-swerve" in list(Chicken.types)
    assert rewards_of(Chicken(), ["straight", "swerve"]) == [1, -1]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ({}, [2, 3, 3, 5, 0]),
        ({"combine": "sum"}, [6, 3, 3, 5, 0]),
        ({"self_play": True}, [9 / 4, 3, 3, 3, 3]),
        ({"combine": "sum", "self_play": True}, [9, 6, 6, 6, 3]),
    ],
)
def test_games_with_neighbors_are_combined(given, expected):
    model = MatrixGame(graph=STAR_AND_A_HERMIT, **given)
    assert rewards_of(model, [1, 1, 1, 0, 1]) == expected


@pytest.mark.parametrize("size", [3, 7])
def test_on_a_complete_graph_each_plays_all_but_itself(size):
    table, actions = np.arange(9).reshape(3, 3) ** 2, [0, 2, 2, 1, 0, 2, 2][:size]
    model = MatrixGame(payoffs=table, graph="complete", n_agents=size, combine="sum")
    expected = [table[own, actions].sum() - table[own, own] for own in actions]
    assert rewards_of(model, actions) == expected


def test_roles_meet_only_each_other():
    game = {"payoffs": "1,2;3,4", "column_payoffs": "10,20;30,40", "combine": "sum"}
    assert rewards_of(MatrixGame(**game), [0, 1]) == [2, 20]
    assert rewards_of(MatrixGame(graph="complete", n_agents=3, **game), [0, 0, 1]) == [1, 40, 3]
    star = MatrixGame(graph=STAR_AND_A_HERMIT, **game)
    assert rewards_of(star, [1, 0, 0, 1, 1]) == [10, 30, 30, 40, 0]
    board = MatrixGame(graph="lattice", n_agents=16, **game)
    assert rewards_of(board, [0] * 16) == [4, 40, 4, 40, 40, 4, 40, 4] * 2
    mix = MatrixGame(agent_type="random:2,q-learning:2", placement="alternating", **game)
    assert mix.snapshot()["type"].tolist() == mix.roles.tolist()


def test_the_role_with_fewer_actions_repeats_its_last():
    model = MatrixGame(payoffs="1,2,3;4,5,6", column_payoffs="7,8,9;10,11,12", n_agents=4)
    assert rewards_of(model, [0, 2, 2, 0]) == [3, 9, 4, 10]


def test_a_payoff_can_be_changed_during_a_run():
    model = MatrixGame()
    assert rewards_of(model, [0, 1]) == [5, 0]
    model.T = 7
    assert rewards_of(model, [0, 1]) == [7, 0]
    with pytest.raises(AttributeError, match="fixed once"):
        model.payoffs = "1,2;3,4"


def test_two_agents_are_the_default_only_in_pairs():
    sizes = [MatrixGame(graph=graph).n_agents for graph in ("pairs", "small-world", "lattice")]
    assert sizes == [2, 10, 100]


@pytest.mark.parametrize(
    ("game", "given", "message"),
    [
        (MatrixGame, {"payoffs": [3, 0]}, "payoffs: .*write it as text"),
        (MatrixGame, {"payoffs": "1,2;3"}, "payoffs: .*one length"),
        (MatrixGame, {"payoffs": "1,nan;3,4"}, "payoffs: .*numbers"),
        (MatrixGame, {"payoffs": "1,2,3;4,5,6"}, "payoffs: should be square"),
        (MatrixGame, {"payoffs": "1,2;3,4", "T": 2}, "T: is only for"),
        (MatrixGame, {"preset": "matching-pennies", "S": 0}, "S: is only for"),
        (MatrixGame, {"payoffs": "1,2;3,4", "preset": "snowdrift"}, "preset: give either"),
        (MatrixGame, {"column_payoffs": "1,2;3,4"}, "column_payoffs: needs payoffs"),
        (MatrixGame, {"payoffs": "1,2;3,4", "column_payoffs": "1,2,3;4,5,6"}, "2 by 2"),
        (MatrixGame, {"action_names": "a,a"}, "action_names: should be 2 different"),
        (MatrixGame, {"preset": "matching-pennies", "self_play": True}, "self_play: needs"),
        (ElFarol, {"capacity": 60}, "capacity: .*at most 1"),
        (Pricing, {"n_agents": 1}, "n_agents: .*at least 2"),
        (Pricing, {"graph": "pairs", "n_agents": 4}, "graph: .*one market"),
        (Pricing, {"quality": 1000}, "quality: .*-5 to 200"),
    ],
)
def test_a_bad_game_is_refused(game, given, message):
    with pytest.raises(ParameterError, match=message):
        game(**given)


def test_public_goods_are_shared_within_each_neighborhood():
    assert rewards_of(PublicGoods(), [1, 1, 1, 0]) == pytest.approx([0.2, 0.2, 0.2, 1.2])
    assert PublicGoods().reward_range() == pytest.approx((-0.6, 1.2))
    star = PublicGoods(graph=STAR_AND_A_HERMIT, multiplier=3, cost=2)
    assert rewards_of(star, [1, 1, 0, 0, 1]) == [1, 4, 3, 3, 4]


def test_the_bar_is_crowded_only_above_its_capacity_and_is_remembered():
    model, states = ElFarol(capacity=0.29, memory=2), []
    for going, paid in ((29, 1), (30, -1), (100, -1), (1, 1), (1, 1)):
        actions = [1] * going + [0] * (100 - going)
        assert rewards_of(model, actions) == [paid * action for action in actions]
        assert model.crowded == (paid < 0)
        states += set(model.snapshot()["state"].tolist())
    assert states == [0b00, 0b01, 0b11, 0b10, 0b00]
