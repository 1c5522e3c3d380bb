import itertools
import math

import numpy as np
import pytest

from mesa_learners.games import Pricing

OTHER_MARKET = {"cost": 0.5, "quality": 3, "outside_quality": 1, "differentiation": 0.4}


def profit(own, rivals, cost=1, quality=2, outside_quality=0, differentiation=0.25):
    terms = [math.exp((quality - price) / differentiation) for price in (own, *rivals)]
    return (own - cost) * terms[0] / (sum(terms) + math.exp(outside_quality / differentiation))


def test_the_defaults_give_the_papers_prices():
    model = Pricing()
    assert (model.nash_price, model.monopoly_price) == pytest.approx((1.472927, 1.924981), abs=1e-6)
    assert model.prices[[0, 1, -1]] == pytest.approx([1.427721, 1.466469, 1.970186], abs=1e-6)
    assert model.agent_at(0).learner.q.shape == (225, 15)
    model.run(250_000, every=10**6)
    assert model.agent_at(1).learner.epsilon == pytest.approx(1 / math.e, rel=1e-4)


@pytest.mark.parametrize("firms", [2, 3, 40])
def test_no_firm_gains_by_leaving_the_nash_price_and_no_cartel_the_monopoly_price(firms):
    model = Pricing(n_agents=firms, state_encoding="none", **OTHER_MARKET)
    nash, monopoly = model.nash_price, model.monopoly_price
    for step in (-1e-4, 1e-4):
        rivals = [nash] * (firms - 1)
        assert profit(nash + step, rivals, **OTHER_MARKET) < profit(nash, rivals, **OTHER_MARKET)
        moved, kept = (
            profit(price, [price] * (firms - 1), **OTHER_MARKET)
            for price in (monopoly + step, monopoly)
        )
        assert moved < kept


def test_three_firms_earn_and_start_from_what_the_formulas_say():
    model = Pricing(n_agents=3, n_prices=5, discount=0.9, **OTHER_MARKET)
    prices = model.prices
    pairs = list(itertools.product(prices, repeat=2))
    profits = np.array([[profit(own, pair, **OTHER_MARKET) for pair in pairs] for own in prices])
    first = np.tile(profits.mean(axis=1) / 0.1, (125, 1))
    assert np.array(model.agent_at(2).learner.q) == pytest.approx(first, rel=1e-12)
    assert model.reward_range() == pytest.approx((profits.min(), profits.max()))
    for firm, action in enumerate((0, 4, 3)):
        model.force(firm, action)
    model.step()
    expected = profits[0, 4 * 5 + 3], profits[4, 3], profits[3, 4]
    assert model.snapshot()["reward"] == pytest.approx(expected)
    assert model.mean_price == pytest.approx(prices[[0, 4, 3]].mean())
    assert model.best_reply(0) == profits[:, 4 * 5 + 3].argmax()


@pytest.mark.parametrize(("action", "gain"), [(0, 0), (14, 1)])
def test_the_gain_is_0_at_the_nash_price_and_1_at_the_monopoly_price(action, gain):
    model = Pricing(price_margin=0, agent_type=f"always-price_{action}")
    assert model.profit_gain == pytest.approx(gain, abs=1e-9)


def test_firms_that_take_turns_are_in_a_cycle_of_two():
    model = Pricing(n_prices=2, price_margin=0, run_seed=1)
    # States are (own, rival) in binary. The first firm alternates, and the second copies it.
    model.agent_at(0).learner.q = np.eye(2)[[1, 1, 0, 0]]
    model.agent_at(1).learner.q = np.eye(2)[[0, 1, 0, 1]]
    low, high = model.prices
    mean = (profit(low, [high]) + profit(high, [low])) / 2
    gain = (mean - profit(low, [low])) / (profit(high, [high]) - profit(low, [low]))
    assert model.final_measures() == pytest.approx({"profit_gain": gain, "cycle_length": 2})
