import math

import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

from commons_model import CommonsModel
from commons_model.environment import CommonsEnv


# The agent is cooperative among S, S and A: r = 0, the others have 2, 2 and −4, and raw M = 0.
# With three selfish neighbors: r = −2, the others have 0, and raw M = −0.5.
# With three altruistic ones: r = 4, the others have 0, and raw M = 1.
@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("average-below", [0, -0.5, 4]),
        ("average-above", [0, -2, 1]),
        ("emphasize-below", [0, -3.5, 4]),
        ("emphasize-above", [0, -2, 7]),
        ("prosocial", [0, -1, 2]),
        ("inequity-averse", [-(4 + 0.6 * 4) / 3, -4, 4 - 0.6 * 4]),
        ("svo", [0, -2 / math.sqrt(2), 4 / math.sqrt(2)]),
        ("steward", [0, -0.3, 0.6]),
    ],
)
def test_filters_by_hand(name, expected):
    filtered = []
    for selfish in (2, 3, 0):
        mix = f"{name}:1,always-selfish:{selfish},always-altruistic:{3 - selfish}"
        model = CommonsModel(agent_type=mix, neighborhood_mean="raw")
        model.agents[0].choose = lambda others: 1
        model.step()
        filtered.append(model.agents[0].filtered)
    assert filtered == pytest.approx(expected)


@pytest.mark.parametrize(
    ("name", "total"),
    [("always-selfish", -70), ("always-cooperative", 10), ("always-altruistic", 70)],
)
def test_fixed_strategies(name, total):
    assert set(CommonsModel(agent_type=name).run(5).total_reward) == {total}


def test_random_play_is_even():
    frame = CommonsModel(agent_type="random", run_seed=1).run(3000)
    assert frame[["selfish", "altruistic"]].mean().tolist() == pytest.approx([10 / 3] * 2, abs=0.1)


@pytest.mark.parametrize(
    ("neighbors", "answer"),
    [
        ("always-selfish:2,always-altruistic:1", 0),
        ("always-selfish:1,always-altruistic:2", 2),
        ("always-selfish:1,always-cooperative:1,always-altruistic:1", 1),
    ],
)
def test_a_conditional_cooperator_answers_the_last_cycle(neighbors, answer):
    model = CommonsModel(agent_type=f"{neighbors},conditional-cooperator:1")
    frame = model.run(2)
    assert frame["cooperative_conditional-cooperator"][0] == 1
    assert model.agents[3].action == answer


@pytest.mark.parametrize("environment", ["static", "dynamic"])
@pytest.mark.parametrize("n_agents", range(10, 17))
def test_the_steward_reaches_nine_tenths_of_the_best(n_agents, environment):
    settings = {"agent_type": "steward", "n_agents": n_agents, "environment": environment}
    late = [CommonsModel(**settings, run_seed=seed).run().total_reward[-200:] for seed in range(20)]
    best = n_agents * (n_agents - 3 if environment == "static" else 3)
    assert np.mean(late) >= 0.9 * best


@pytest.mark.filterwarnings("error")
def test_pettingzoo_accepts_the_environment():
    parallel_api_test(CommonsEnv(max_cycles=30, environment="dynamic"), num_cycles=50)
    parallel_seed_test(lambda: CommonsEnv(max_cycles=30))


def test_the_environment_plays_the_models_game():
    env = CommonsEnv(max_cycles=1, n_agents=4, neighborhood_size=2)
    assert set(env.reset()[0].values()) == {4}
    with pytest.raises(ValueError, match="agent_0's action"):
        env.step({})
    states, rewards, _, truncated, _ = env.step(dict(zip(env.agents, [0, 0, 1, 2], strict=True)))
    assert (list(states.values()), list(rewards.values())) == ([0, 1, 5, 6], [2, 2, 0, -4])
    assert all(truncated.values())
    assert not env.agents
