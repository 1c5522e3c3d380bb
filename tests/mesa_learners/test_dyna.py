import collections

import mesa
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mesa_learners import (
    BestRehearsal,
    DynaAgent,
    DynaLearner,
    LearningAgent,
    PooledLearner,
    RandomRehearsal,
    Rehearsal,
    RouletteRehearsal,
    RoundRehearsal,
)
from mesa_learners.learners.dyna.replay import DRAWN_AT_ONCE


def tell(learner, user, *steps):
    learner.meet(user)
    for state, action, *outcome in steps:
        learner.remember(state, action)
        learner.update(*outcome)


def test_direct_learning_and_planning_by_hand():
    learner = DynaLearner(2, 2, planning_steps=2, learning_rate=0.5, discount=0.5)
    learner.q[1] = 4, 8
    tell(learner, None, (0, 1, 12, 1))
    # Three updates, each halfway to 12 + 0.5 × 8.
    assert learner.q[0].tolist() == [0, 14]


def test_an_ending_has_no_future():
    learner = DynaLearner(1, 2, planning_steps=1, learning_rate=0.5)
    learner.q[1] = 100
    tell(learner, None, (0, 0, 8, 1, True))
    assert learner.q[0] == [6]


@pytest.mark.parametrize("n_outcomes", [2, 4, 9])
def test_planning_draws_outcomes_in_proportion_to_their_counts(n_outcomes):
    learner = DynaLearner(1, planning_steps=1, learning_rate=1, discount=0, seed=0)
    tell(learner, "ann", *[("s", 0, n, n) for n in range(n_outcomes) for _ in range(n + 1)])
    tell(learner, "ann", ("other", 0, 50, "s"))
    drawn = collections.Counter()
    for _ in range(6000):
        learner.values("s")[0] = -1
        learner.plan()
        drawn[learner.values("s")[0]] += 1 / 6000
    counts = np.arange(1, n_outcomes + 1)
    expected = {-1: 0.5} | dict(enumerate(0.5 * counts / counts.sum()))
    assert drawn == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("updates", [DRAWN_AT_ONCE - 1, DRAWN_AT_ONCE, 2 * DRAWN_AT_ONCE + 3])
def test_many_planning_updates_at_once_equal_as_many_single_ones(updates):
    tables = []
    for planning_steps in (updates, 1):
        learner = DynaLearner(2, 5, planning_steps=0, seed=0)
        tell(learner, None, *[(n % 5, n % 2, n, n % 3) for n in range(25)])
        learner.planning_steps = planning_steps
        before = learner.q.copy()
        for _ in range(updates // planning_steps):
            learner.plan()
        assert (learner.q != before).any()
        tables.append(learner.q.tolist())
    assert tables[0] == tables[1]


def test_rehearsal_changes_only_the_current_table():
    learner = DynaLearner(1, 1, first_table="zero", planning_steps=1, learning_rate=0.5)
    tell(learner, "ann", (0, 0, 8, 0, True))
    learner.meet("bo")
    learner.rehearse("ann")
    assert (learner.q_of("ann").item(), learner.q_of("bo").item()) == (6, 4)


def test_a_new_table_is_the_mean_of_the_others():
    learner = DynaLearner(1, 1)
    for user, value in enumerate([1, 2, 6]):
        learner.meet(user)
        learner.q = value
    learner.meet("new")
    assert learner.q.item() == 3


def test_forgetting_by_hand():
    learner = DynaLearner(1, forgetting=0.5)
    tell(learner, "ann", ("s", 0, 0, "old"), ("s", 0, 0, "new"), ("s", 0, 3, "new"))
    # The counts are 0.25, and 0.5 + 1.
    assert learner.outcomes("ann", "s", 0) == [("old", 1 / 7, 0, 0), ("new", 6 / 7, 2, 0)]


def test_choice_is_epsilon_greedy_with_random_ties():
    learner = DynaLearner(["a", "b", "c", "d"], epsilon=0.2, seed=0)
    learner.values("s")[:] = 1, 1, 0, 0
    counts = collections.Counter(learner.choose("s") for _ in range(4000))
    assert [counts[a] / 4000 for a in "abcd"] == pytest.approx([0.45, 0.45, 0.05, 0.05], abs=0.025)


@pytest.mark.parametrize(
    ("similarity", "ann_to_bo", "bo_to_ann"),
    [
        ("total-variation", (0.5 + 0) / 2, (0.5 + 0) / 2),
        ("likelihood", np.sqrt(np.sqrt(1 * 0.01) * 0.01), np.sqrt(0.5 * 0.01)),
    ],
)
def test_similarity_by_hand(similarity, ann_to_bo, bo_to_ann):
    learner = DynaLearner(2, similarity=similarity)
    tell(learner, "ann", ("s", 0, 0, "x"), ("s", 0, 0, "y"), ("s", 1, 5, "x"), ("t", 0, 0, "x"))
    tell(learner, "bo", ("s", 0, 0, "x"), ("s", 1, 0, "x"))
    tell(learner, "cy", ("elsewhere", 0, 0, "x"))
    expected = [[1, ann_to_bo, 1], [bo_to_ann, 1, 1], [1, 1, 1]]
    assert learner.similarity_matrix() == pytest.approx(np.array(expected))


STEP = st.tuples(*(st.integers(0, top) for top in (2, 1, 1, 2, 9)), st.booleans())


@given(st.lists(STEP, min_size=1, max_size=80), st.sampled_from(["total-variation", "likelihood"]))
def test_models_and_running_similarities_match_a_recount(steps, similarity):
    learner, seen = DynaLearner(2, similarity=similarity), collections.defaultdict(list)
    for user, state, action, reward, reached, done in steps:
        learner.meet(user)
        learner.similarities()
        tell(learner, user, (state, action, reward, reached, done))
        seen[user, state, action].append(reached)
    for key, reached in seen.items():
        chances = {outcome.next_state: outcome.chance for outcome in learner.outcomes(*key)}
        assert chances == {state: reached.count(state) / len(reached) for state in reached}
    row = learner.similarity_matrix()[learner.users.index(learner.user)]
    others = [learner.users.index(user) for user in learner.others]
    assert learner.similarities().tolist() == row[others].tolist()


def test_the_pooled_prior_by_hand():
    learner = PooledLearner(1, discount=0, prior_weight=3)
    tell(learner, "ann", *[("s", 0, 10, "win")] * 30)
    tell(learner, "bo", ("s", 0, 2, "lose"))
    assert learner.values("s") == pytest.approx([(3 * 10 + 1 * 2) / 4])


def test_a_users_own_reward_overrides_the_pooled_one():
    learner = PooledLearner(1)
    tell(learner, "ann", *[("s", 0, 10, "goal", True)] * 30)
    tell(learner, "bo", ("s", 0, -1, "goal", True))
    assert learner.values("s") == pytest.approx([-1])


def test_pooling_seeks_out_what_is_little_tried_and_reports_what_was_learned():
    learner = PooledLearner(3, enough_visits=2, epsilon=0)
    tell(learner, "ann", *[("s", 0, -10, None, True)] * 2, ("s", 1, -2, None, True))
    assert learner.values("s").tolist() == [-10, -2, 0]
    assert (learner.best_action("ann", "s"), learner.choose("s")) == (1, 2)


@pytest.mark.parametrize(
    ("kind", "similarities", "shares"),
    [
        (RandomRehearsal, [0.1, 0.3, 0.6], [1 / 3] * 3),
        (RoundRehearsal, [0.1, 0.3, 0.6], [1 / 3] * 3),
        (RouletteRehearsal, [0.2, 0.0, 0.6], [0.25, 0, 0.75]),
        (RouletteRehearsal, [0.0, 0.0, 0.0], [1 / 3] * 3),
        (BestRehearsal, [0.1, 0.7, 0.6], [0, 1, 0]),
        (BestRehearsal, [0.7, 0.2, 0.7], [0.5, 0, 0.5]),
        (Rehearsal, [0.1, 0.3, 0.6], [0, 0, 0]),
    ],
)
def test_how_often_each_user_is_picked(kind, similarities, shares):
    controller = kind()
    controller.seed(0)
    picks = collections.Counter(controller.pick(np.array(similarities)) for _ in range(3000))
    assert [picks[place] / 3000 for place in range(3)] == pytest.approx(shares, abs=0.03)


@pytest.mark.parametrize("kind", [LearningAgent, DynaAgent])
def test_dyna_plans_in_any_mesa_model(kind):
    agent = kind(mesa.Model(rng=1), DynaLearner(["back", "on"], planning_steps=50, discount=0.5))
    place = 0
    for _ in range(300):
        place = max(place + (1 if agent.act(place) == "on" else -1), 0)
        agent.learn(8.0 * (place == 3), place, done=place == 3)
        place %= 3
    assert [agent.learner.values(s)[1] for s in range(3)] == pytest.approx([2, 4, 8])


@pytest.mark.parametrize(
    ("use", "message"),
    [
        (lambda: DynaLearner(0), "actions: there should be at least one"),
        (lambda: DynaLearner(["a", "a"]), "actions: should all differ"),
        (lambda: DynaLearner(2, 2.5), "states: should be a whole number"),
        (lambda: DynaLearner(2, 10**12), "the limit is 4 GiB"),
        (lambda: DynaLearner(2, first_table="ones"), "first_table: "),
        (lambda: DynaLearner(2).choose([1]), "state: should be hashable"),
        (lambda: DynaLearner(2).choose(float("nan")), "state: .*NaN"),
        (lambda: DynaLearner(2, 3).choose(-1), "state: should be from 0 to 2"),
        (lambda: DynaLearner(2).rehearse("ann"), "user: 'ann' has not been met"),
        (lambda: PooledLearner(2, prior_weight=0), "prior_weight: "),
    ],
)
def test_bad_input_is_named(use, message):
    with pytest.raises(ValueError, match=message):
        use()


def test_an_update_needs_an_action_for_this_user():
    learner = DynaLearner(2)
    learner.choose("s")
    learner.meet("bo")
    with pytest.raises(RuntimeError, match="choose one first"):
        learner.update(1, "s")
