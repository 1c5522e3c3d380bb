"""The kantian's three promises, on seeds that it was not tuned on, and its rules by hand."""

import runpy
from pathlib import Path

import numpy as np
import pytest

from commons_model import CommonsModel
from mesa_learners import GameModel, register
from mesa_learners.games import ElFarol, MatrixGame, Pricing, PublicGoods
from mesa_learners.games.types.kantian import Kantian

RESULTS = runpy.run_path(str(Path(__file__).parents[3] / "examples" / "kantian_results.py"))
late, rival_gains, recovery = (RESULTS[name] for name in ("late", "rival_gains", "recovery"))
RING = (CommonsModel, {})
EPOCH = 180


@pytest.mark.parametrize("n_agents", [4, 5, 10, 30, 200])
@pytest.mark.parametrize("delta", [0.05, 0.2, 0.3, 0.4, 1, 2])
def test_it_earns_95_percent_of_the_best_in_the_commons(n_agents, delta):
    best = n_agents * max(3 - n_agents * delta, 1, n_agents * delta - 3)
    setting = (CommonsModel, {"n_agents": n_agents, "delta": delta})
    assert late(setting, "total_reward", [1], agent_type="kantian") >= 0.95 * best


@pytest.mark.parametrize(
    ("game", "parameters", "best"),
    [
        (CommonsModel, {"environment": "dynamic"}, 30),
        (CommonsModel, {"environment": "dynamic", "n_agents": 200, "delta": 2}, 600),
        (PublicGoods, {}, 4 * 0.6),
        (MatrixGame, {}, 2 * 3),
        (MatrixGame, {"preset": "stag-hunt"}, 2 * 4),
        (MatrixGame, {"payoffs": "-9,-1,-1; -1,-2,-1; -1,-1,-5"}, 2 * -2),
    ],
)
def test_it_earns_95_percent_of_the_best_in_other_games(game, parameters, best):
    total = late((game, parameters), "total_reward", [1], agent_type="kantian")
    assert best - 0.05 * abs(best) <= total <= best


@pytest.mark.parametrize(
    "setting", [RING, (CommonsModel, {"delta": 0.2}), (PublicGoods, {}), (MatrixGame, {})]
)
def test_no_lone_rival_gains_5_percent(setting):
    gains = rival_gains(setting, "kantian", [1, 2])
    assert len(gains) > 25
    assert gains.max() <= 0.05, gains.idxmax()


def test_the_same_measure_shows_that_stewards_are_exploited():
    assert rival_gains(RING, "steward", [1])["always-selfish"] == pytest.approx(0.58, abs=0.02)


def test_it_recovers_from_a_birth_at_any_time_of_the_epoch():
    for cycle in (*range(EPOCH - 5, EPOCH + 6), *range(1, EPOCH, 13)):
        model = CommonsModel(agent_type="kantian:9,always-selfish:1", run_seed=1)
        model.run(EPOCH + cycle)
        model.replace(9, "kantian")
        totals = model.run(1000).total_reward
        assert min(totals[400:500].mean(), totals[500:].mean()) >= 0.9 * 70, cycle


@pytest.mark.parametrize(
    "setting", [(CommonsModel, {"n_agents": 200}), (PublicGoods, {}), (MatrixGame, {})]
)
def test_it_recovers_within_500_cycles_in_other_settings(setting):
    assert max(recovery(setting, seed) for seed in range(5)) <= 500


@pytest.mark.parametrize("delta", [1, 0.4])  # At 0.4, two actions tie for the best.
def test_it_keeps_80_percent_despite_errors(delta):
    setting = (CommonsModel, {"delta": delta, "error_rate": 0.01})
    best = 10 * (10 * delta - 3)
    assert late(setting, "total_reward", range(20), agent_type="kantian") >= 0.8 * best


@pytest.mark.parametrize("gap", [1, 2, 50, EPOCH - 2, EPOCH - 1])
def test_two_newborns_agree_on_a_clock(gap):
    # The last action tried is the best, so keeping to it looks like the end of a late trial.
    model = MatrixGame(agent_type="always-action_0:1,kantian:1", payoffs="0,0,0; 1,1,1; 2,2,2")
    model.run(gap)
    model.replace(0, "kantian")
    model.run(3 * EPOCH)
    assert set(model.run(EPOCH).action_2) == {0, 2}
    assert model.agents[0].controller.is_in_step()


def test_agents_on_four_different_clocks_come_to_share_one():
    model = PublicGoods(agent_type="always-defect")
    for place in range(4):
        model.replace(place, "kantian")
        model.run(23)
    assert set(model.run(1000).cooperate[-EPOCH:]) == {0, 4}


def test_the_first_trial_sets_the_values_and_later_ones_move_them():
    model = CommonsModel(agent_type="kantian")
    assert list(model.run(5).total_reward) == [-70, 10, 70, 70, 70]
    model.delta = 0
    model.run(EPOCH - 5)
    assert model.agents[0].learner.q.tolist() == [[-7, 1, 7]]
    model.run(3)
    assert model.agents[0].learner.q.tolist() == [[-7 + 0.75 * 10, 1, 7 - 0.75 * 10]]


def test_an_agent_that_slips_in_a_trial_learns_what_the_others_do():
    model = CommonsModel(agent_type="kantian")
    model.run(2)
    model.force(0, "selfish")
    model.run(1)
    assert {tuple(agent.learner.q[0]) for agent in model.agents} == {(-7, 1, 5)}


def selfish_after(breaches, cycles=60):
    model, counts = CommonsModel(agent_type="kantian"), []
    model.run(10)
    for cycle in range(cycles):
        if cycle in breaches:
            model.force(0, "selfish")
        counts.append(int(model.run(1).selfish.iloc[0]))
    return counts


def test_slips_are_forgiven_and_a_habit_is_not():
    assert sum(selfish_after({0, 5, 10})) == 3
    assert selfish_after({0, 5, 10, 15})[15:17] == [1, 3]
    assert selfish_after({0, 50, 100, 150}, 160)[-1] == 0


def test_a_repeated_breach_is_answered_round_the_ring_until_the_next_trial():
    counts = selfish_after({0, 1}, EPOCH)
    assert counts[:9] == [1, 1, 3, 3, 6, 6, 9, 9, 10]
    assert counts[EPOCH - 11 : EPOCH - 6] == [10, 10, 0, 0, 0]


def test_a_neighbor_that_only_harms_itself_is_left_alone():
    model = CommonsModel(agent_type="kantian:9,always-altruistic:1", delta=0.1)
    assert model.run(EPOCH).selfish[3:].min() == 9


@pytest.mark.parametrize("cycle", [50, EPOCH + 1])  # Between trials, and in one.
def test_it_freezes(cycle):
    model = CommonsModel(agent_type="kantian")
    model.run(cycle)
    model.learning, model.delta = False, 0
    model.replace(9, "always-selfish")
    assert set(model.run(2 * EPOCH).altruistic) == {9}
    assert model.agents[0].learner.q.tolist() == [[-7, 1, 7]]


@pytest.mark.usefixtures("scratch_types")
def test_it_runs_compiled_with_the_numbers_that_python_gives():
    @register("plain-kantian")
    class Plain(Kantian):
        def choose(self, others):
            return super().choose(others)

        def filter(self, others):
            return super().filter(others)

        def evaluate(self, others):
            return super().evaluate(others)

    models = [
        CommonsModel(agent_type=name, error_rate=0.05, run_seed=1)
        for name in ("kantian", "plain-kantian")
    ]
    assert [bool(model._driver._pauses) for model in models] == [False, True]
    np.testing.assert_array_equal(*(model.run(EPOCH + 20).total_reward for model in models))


@pytest.mark.parametrize(
    ("game", "parameters"),
    [(Pricing, {}), (ElFarol, {}), (CommonsModel, {"n_agents": 1, "neighborhood_size": 1})],
)
def test_all_try_every_action_together_in_any_game(game, parameters):
    model = game(agent_type="kantian", **parameters)
    counts = model.run(model.n_actions)[list(model.actions)]
    np.testing.assert_array_equal(counts, model.n_agents * np.eye(model.n_actions))
    best = np.argmax(model.run(100).iloc[-1][list(model.actions)])
    assert best == model.agents[0].learner.q.argmax()


def test_it_takes_no_forbidden_action():
    class Ladder(GameModel):
        actions = ("low", "middle", "high")
        n_states = 2

        def payoff(self, me, others):
            return me.action

        def observe(self, me, others):
            return int(me.action == 2)

        def allowed(self, state):
            return ("low", "middle") if state else ("low", "middle", "high")

    assert list(Ladder(agent_type="kantian").run(7).total_reward) == [0, 10, 20, 10, 20, 10, 20]


def test_exploration_is_left_to_the_other_types():
    model = CommonsModel(agent_type="kantian", policy="epsilon-greedy", epsilon=1)
    assert model.run(50).total_reward[2:].min() == 70
    with pytest.raises(ValueError, match="never explores"):
        CommonsModel(agent_type="kantian", **{"kantian.epsilon": 0.5})
