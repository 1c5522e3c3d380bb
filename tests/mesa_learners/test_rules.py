import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

from mesa_learners.controllers import filters
from mesa_learners.jit import streams
from mesa_learners.learners import rules

finite = st.floats(allow_nan=False, allow_infinity=False)
draws = st.integers(0, 2**24 - 1).map(lambda bits: np.float32(bits / 2**24))


def chances(values, inverse_temperature, epsilon=0.0):
    result = np.empty(len(values))
    rules.fill_probabilities(np.array(values, float), inverse_temperature, epsilon, result)
    return result


def test_q_update_by_hand():
    assert rules.q_update(2.0, 1.0, 4.0, 0.5, 0.5) == 2.5  # 2 + 0.5 × (1 + 0.5 × 4 − 2)


@pytest.mark.parametrize(
    ("reward", "expected"), [(-2.0, 0.0), (2.0, 2.0), (6.0, 10.0)]
)  # M = 2, α = 0.5, β = 2
def test_general_filter_by_hand(reward, expected):
    assert filters.general_filter(reward, 2.0, 0.5, 2.0) == expected


def test_a_move_is_a_part_of_its_size_and_stays_in_bounds():
    half = 2**23
    assert filters.moved(1.0, filters.INCREASE, half, 0.5, 0.0, 2.0) == 1.25
    assert filters.moved(1.0, filters.KEEP, half, 0.5, 0.0, 2.0) == 1.0
    assert filters.moved(0.1, filters.DECREASE, half, 0.5, 0.0, 2.0) == 0.0
    assert filters.moved(1.9, filters.INCREASE, half, 0.5, 0.0, 2.0) == 2.0


def test_the_exponential_is_as_good_as_single_precision_allows():
    for x in np.linspace(-79.9, 0, 2001, dtype=np.float32):
        assert rules.exponential(x) == pytest.approx(math.exp(x), rel=3e-7 * (1 - float(x)), abs=0)
    assert rules.exponential(np.float32(0)) == 1
    assert rules.exponential(np.float32(-np.inf)) == 0


def test_boltzmann_by_hand():
    assert chances([0, math.log(2), math.log(5)], 1.0) == pytest.approx([1 / 8, 2 / 8, 5 / 8])
    values = np.log([1.0, 2.0, 5.0])
    picks = [rules.choose(values, 1.0, 0.0, np.float32(u)) for u in (0.12, 0.13, 0.37, 0.38)]
    assert picks == [0, 1, 1, 2]


def test_epsilon_greedy_splits_ties():
    assert chances([1, 0, 1, 0], rules.GREEDY, 0.2) == pytest.approx([0.45, 0.05, 0.45, 0.05])


def test_expected_value_by_hand():
    assert rules.expected_future(np.array([4.0, 0.0]), rules.GREEDY, 0.5) == pytest.approx(3.0)


@given(st.lists(st.floats(-50, 50), min_size=1, max_size=6), st.floats(0.1, 10))
def test_boltzmann_is_scipys_softmax(values, temperature):
    expected = special.softmax(np.array(values) / temperature)
    assert chances(values, 1 / temperature) == pytest.approx(expected, abs=1e-6)


@given(st.lists(finite, min_size=1, max_size=6), st.floats(1e-300, rules.GREEDY), draws)
def test_choice_is_finite_and_possible_at_any_size(values, inverse_temperature, draw):
    probabilities = chances(values, inverse_temperature)
    assert probabilities.sum() == pytest.approx(1)
    assert probabilities[rules.choose(np.array(values), inverse_temperature, 0.0, draw)] > 0


def test_streams_are_splitmix64():
    # The generator's published first outputs for the seed 1234567.
    stream, outputs = np.uint64(1234567), []
    for _ in range(3):
        stream = np.uint64(streams.advance(stream))
        outputs.append(int(streams.random_bits(stream)))
    assert outputs == [6457827717110365317, 3203168211198807973, 9817491932198370423]


def test_streams_of_nearby_keys_are_uniform_and_unrelated():
    keys = [(seed, agent, use) for seed in range(40) for agent in range(40) for use in "ab"]
    starts = [streams.stream_for(*key) for key in keys]
    assert len(set(starts)) == len(keys)
    high, low = np.array([streams.uniform_pair(start) for start in starts]).T
    assert min(stats.kstest(half, "uniform").pvalue for half in (high, low)) > 0.001
    for first, second in ((high, low), (high[:-1], high[1:]), (high[:-80], high[80:])):
        assert stats.pearsonr(first, second).pvalue > 0.001
