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
    DynaPlusLearner,
    KindredLearner,
    LearningAgent,
    PooledLearner,
    RandomRehearsal,
    Rehearsal,
    RouletteRehearsal,
    RoundRehearsal,
)
from mesa_learners.learners.dyna.memory import EVERYONE
from mesa_learners.learners.dyna.pool import FIRST_GROUP, MAX_GROUPS, VOTES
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


@pytest.mark.parametrize("kind", [DynaLearner, PooledLearner])
@pytest.mark.parametrize("agent_kind", [LearningAgent, DynaAgent])
def test_agents_that_share_a_learner_each_learn_from_their_own_choice(kind, agent_kind):
    learner = kind(["good", "bad"], epsilon=0.5)
    agents = agent_kind.create_agents(mesa.Model(rng=1), 10, learner)
    for _ in range(40):
        for number, agent in enumerate(agents):
            agent.act(number % 2)
        for agent in agents:
            agent.learn((agent.action == "good") * (1 + agent.state), done=True)
    assert learner.q.copy() == pytest.approx(np.array([[1, 0], [2, 0]]))


def test_agents_that_share_a_learner_keep_their_own_users():
    learner = DynaLearner(1, first_table="zero", learning_rate=1)
    first, second = DynaAgent.create_agents(mesa.Model(rng=1), 2, learner)
    for agent, user in ((first, "ann"), (second, "bo")):
        agent.meet(user)
        agent.act("s")
    first.learn(3, done=True)
    second.learn(5, done=True)
    assert (learner.q_of("ann").item(), learner.q_of("bo").item()) == (3, 5)


def test_agents_cannot_share_a_rehearsal():
    with pytest.raises(ValueError, match="cannot share a RoundRehearsal"):
        DynaAgent.create_agents(mesa.Model(rng=1), 2, DynaLearner(2), RoundRehearsal())


def test_an_unfinished_step_waits_for_its_user():
    learner = DynaLearner(1, first_table="zero", planning_steps=0, learning_rate=1)
    agent = DynaAgent(mesa.Model(rng=1), learner)
    for user, state, reward in (("ann", "a", 3), ("bo", "b", 5), ("ann", "c", 0)):
        agent.meet(user)
        agent.act(state)
        agent.learn(reward)
    assert learner.outcomes("ann", "a", 0) == [("c", 1, 3, 0)]
    assert learner.outcomes("bo", "b", 0) == []


def test_views_stay_live_as_the_tables_grow_and_reading_adds_no_state():
    learner = DynaLearner(2)
    tell(learner, "ann", ("s", 0, 0, "s"))
    values, table = learner.values("s"), learner.q_of("ann")
    assert learner.values("unseen").tolist() == [0, 0]
    assert learner.states == ["s"]
    for number in range(20):
        tell(learner, number, (number, 0, 0, number))
    learner.meet("ann")
    values[0], table[0, 1] = 5, 7
    assert learner.values("s").tolist() == [5, 7]


@pytest.mark.parametrize("kind", [DynaLearner, DynaPlusLearner, PooledLearner, KindredLearner])
def test_a_forbidden_action_is_left_out_of_choice_and_of_planning(kind):
    plain = {"recency_bonus": 0} if kind is DynaPlusLearner else {}
    learner = kind(
        2, learning_rate=1, discount=0.5, epsilon=0.5, planning_steps=99, seed=1, **plain
    )
    tell(learner, "ann", ("t", 0, 8, None, True), ("t", 1, 4, None, True), ("s", 0, 1, "t"))
    assert learner.values("s")[0] == 1 + 0.5 * 8
    learner.allow("t", [1])
    learner.plan()
    assert (learner.values("s")[0], learner.values("t").tolist()) == (1 + 0.5 * 4, [-np.inf, 4])
    assert {learner.choose("t") for _ in range(50)} == {1}
    learner.values("t")[1] = -np.inf
    learner.plan()
    assert learner.values("s")[0] == 1
    learner.allow("t", [0])
    assert learner.values("t").tolist() == [8, -np.inf]


def test_dyna_q_plus_by_hand():
    learner = DynaPlusLearner(2, recency_bonus=3, learning_rate=1, discount=0, planning_steps=99)
    tell(learner, "ann", ("s", 0, 50, "x"), ("s", 0, 1, "y"), *[("t", 0, 0, "t")] * 7)
    # The last outcome was 7 steps ago. The other action has gone untried for all 9.
    assert learner.values("s").tolist() == pytest.approx([1 + 3 * np.sqrt(7), 3 * np.sqrt(9)])


@pytest.mark.parametrize("n_actions", [3, 4])
def test_a_pooled_backup_takes_the_best_of_the_actions_that_were_tried(n_actions):
    learner = PooledLearner(n_actions, discount=0.5)
    steps = [("t", 2, -8, None, True), ("s", 1, 1, "t"), ("s", 1, 1, "t"), ("s", 1, 4, "u", True)]
    tell(learner, "ann", *steps)
    assert learner.values("s")[1] == pytest.approx(2 / 3 * (1 - 0.5 * 8) + 1 / 3 * 4)


def test_a_pooled_learner_walks_to_what_is_unexplored_unless_it_is_frozen():
    agent = LearningAgent(mesa.Model(rng=1), PooledLearner(2, enough_visits=1, epsilon=0))
    stay_or_go = [(s, a, 1 - a, s + a) for s in range(3) for a in range(2)]
    tell(agent.learner, None, *stay_or_go)
    assert [agent.act(state) for state in range(3)] == [1, 1, 1]
    agent.learning = False
    assert [agent.act(state) for state in range(3)] == [0, 0, 0]


def test_a_state_that_cannot_be_reached_again_is_given_up():
    learner = PooledLearner(2, enough_visits=1, epsilon=0)
    tell(learner, None, (0, 0, 1, 0), (0, 1, 0, "unexplored"))
    # As if a time limit always ended the episode on arrival.
    assert [learner.choose(0) for _ in range(30)] == [1] * 20 + [0] * 10


def test_a_user_who_goes_unpaid_tries_what_others_have_given_up():
    learner = PooledLearner(2, epsilon=0, discount=0, seed=1)
    tell(learner, "ann", *[("s", 1, -1, None, True)] * 2, *[("s", 0, 1, None, True)] * 20)
    learner.meet("bo")
    for _ in range(20):
        learner.update(learner.choose("s"), None, True)
    assert learner.best_action("bo", "s") == 1


def test_kindred_likelihoods_by_hand():
    learner = KindredLearner(1, planning_steps=0)
    tell(learner, "ann", *[("s", 0, 0, "x")] * 4)
    tell(learner, "bo", *[("s", 0, 0, "y")] * 4)
    tell(learner, "cy", ("s", 0, 0, "x"))
    # With half an observation from everyone, x has the chances 4.25 / 4.5, 0.25 / 4.5 and 1 / 2.
    ann, bo = 4.25 / 4.5, 0.25 / 4.5
    assert learner.similarities() == pytest.approx([ann / (ann + 0.5), bo / (bo + 0.5)])
    assert learner.kinds() == [["ann"], ["bo"]]


def test_kindred_rules_out_a_goal_by_all_its_ways_in():
    learner = KindredLearner(2)
    tell(learner, "ann", ("west", 0, 10, "goal", True), ("east", 0, 10, "goal", True))
    tell(learner, "bo", ("west", 0, 0, "goal"), ("goal", 0, 0, "away"))
    assert (learner.values_of("ann", "east")[0], learner.values_of("bo", "east")[0]) == (10, 0)


def test_kindred_weights_by_hand():
    learner = KindredLearner(1, discount=0)
    tell(learner, "ann", *[("s", 0, 0, "x")] * 4, *[("t", 0, 9, "x")] * 4)
    tell(learner, "bo", *[("s", 0, 0, "y")] * 4, *[("t", 0, 0, "y")] * 4)
    tell(learner, "cy", ("s", 0, 0, "x"))
    # Each weight is a prior times the chance of x in s. All users' prior is 0.05 × 2 groups.
    ann, bo, everyone = 4.25 / 4.5, 0.25 / 4.5, 0.1 * 0.5
    paid = ann * 4.25 + bo * 0.25 + everyone * 4
    assert learner.values("t")[0] == pytest.approx(9 * paid / ((ann + bo) * 4.5 + everyone * 8))


def test_kindred_sums_match_a_recount_after_groups_are_dissolved():
    learner, draws = KindredLearner(1, planning_steps=0, forgetting=0.1), np.random.default_rng(0)
    for user in [*range(40), *draws.integers(40, size=10).tolist()]:
        tell(learner, user, *[(0, 0, draws.random(), user)] * 4, (0, 0, 0, min(user, 1)))
    memory, groups = learner._memory, learner._groups()
    assert (groups == EVERYONE).any()
    in_use = [memory.pairs["first"][0] + n for n in range(memory.pairs["width"][0])]
    counts, rewards = (memory.tallies[name][:40, in_use] for name in ("count", "reward"))
    shares = {EVERYONE: counts, VOTES: counts.clip(max=1)}
    shares |= {g: counts * (groups == g)[:, None] for g in range(FIRST_GROUP, MAX_GROUPS)}
    for group, share in shares.items():
        assert memory.pooled["count"][group, in_use] == pytest.approx(share.sum(axis=0), abs=1e-9)
        paid = (share * rewards).sum(axis=0)
        assert memory.pooled["reward"][group, in_use] == pytest.approx(paid, abs=1e-9)


@pytest.mark.parametrize(
    ("anns", "bos", "ratio"),
    [
        # Normal rewards: their variance is 10 / 9. Ann's mean, with half a typical 1, is 17 / 9.
        ((2, "x", True), (0, "x", True), np.exp((1**2 - (1 / 9) ** 2) / (2 * 10 / 9))),
        # Ann's group ends here with the chance 4.25 / 4.5, and the typical user with 1 / 2.
        ((0, "x", True), (0, "x", False), 4.25 / 4.5 / 0.5),
    ],
)
def test_kindred_likelihoods_of_rewards_and_endings_by_hand(anns, bos, ratio):
    learner = KindredLearner(1, planning_steps=0)
    tell(learner, "ann", *[("s", 0, *anns)] * 4)
    tell(learner, "bo", *[("s", 0, *bos)] * 4)
    tell(learner, "cy", ("s", 0, *anns))
    assert learner.similarities()[0] == pytest.approx(ratio / (1 + ratio))


def test_repeats_are_worth_less_as_evidence():
    learner = KindredLearner(1, planning_steps=0)
    for user, reached, times in (("ann", "x", 4), ("bo", "y", 4), ("cy", "x", 3)):
        tell(learner, user, *[("s", 0, 0, reached)] * times)
    ratio = (4.25 / 4.5 / 0.5) ** (3 * 8 / (8 + 2))
    assert learner.similarities()[0] == pytest.approx(ratio / (1 + ratio))


@pytest.mark.parametrize(("anns", "value"), [([4, 4, 4], 0), ([2, 4, 6], 12 * 0.6 / (1 + 3 * 0.6))])
def test_others_rewards_count_by_the_share_of_the_variance_that_is_noise(anns, value):
    learner = KindredLearner(1)
    tell(learner, "ann", *[("s", 0, reward, None, True) for reward in anns])
    tell(learner, "bo", ("s", 0, 0, None, True))
    # Ann's own variance is 4, and that of 2, 4, 6 and 0 is 20 / 3.
    assert learner.values("s") == pytest.approx([value])


def test_a_users_own_ending_overrides_the_pooled_one():
    learner = PooledLearner(1, discount=0.5)
    tell(learner, "ann", ("x", 0, 8, None, True), ("s", 0, 1, "x"))
    tell(learner, "bo", ("s", 0, 1, "x", True))
    learner.meet("ann")
    learner.plan()
    assert (learner.values_of("ann", "s"), learner.values_of("bo", "s")) == (1 + 0.5 * 8, 1)


def test_a_sweep_reaches_every_state_with_the_current_users_estimates():
    learner = PooledLearner(1, discount=0, first_table="zero")
    tell(learner, "ann", *[(state, 0, 1, 0) for state in range(5)])
    tell(learner, "bo", *[(state, 0, 3, 0) for state in range(5)])
    learner.meet("cy")
    learner.plan()
    assert learner.q.ravel().tolist() == [2] * 5


@pytest.mark.parametrize("obstacle", ["ending", "forbidden"])
def test_a_route_avoids_endings_and_forbidden_actions_and_is_sought_again(obstacle):
    learner = PooledLearner(2, enough_visits=1, epsilon=0, discount=0)
    tell(
        learner, "ann", (0, 0, 1, 0), (0, 1, 0, 1), (1, 0, 1, 1), (1, 1, 0, 2, obstacle == "ending")
    )
    learner.meet("bo")
    learner.allow(1, [0] if obstacle == "forbidden" else [0, 1])
    assert learner.choose(0) == 0
    tell(learner, "bo", (1, 0, 1, "new"))
    assert learner.choose(0) == 1


def test_kindred_tries_a_noisy_action_that_it_knows_little_of():
    learner = KindredLearner(2)
    tell(learner, "ann", *[("s", 0, n % 5 < 3, None, True) for n in range(50)])
    tell(learner, "ann", ("s", 1, 0, None, True), ("s", 1, 1, None, True))
    assert (learner.best_action("ann", "s"), learner.choose("s")) == (0, 1)


def test_kindred_rules_out_a_goal_that_a_users_group_has_passed_through():
    learner = KindredLearner(2, discount=0)
    tell(learner, "ann", *[("s", 0, 0, "x")] * 9, ("west", 0, 10, "goal", True))
    tell(learner, "ann", ("east", 0, 10, "goal", True))
    tell(learner, "bo", *[("s", 0, 0, "y")] * 9, ("west", 0, 0, "goal"), ("goal", 0, 0, "away"))
    tell(learner, "like bo", *[("s", 0, 0, "y")] * 3)
    learner.choose("east")
    assert learner.values("east")[0] < 1


@pytest.mark.parametrize(
    ("step", "similarity"),
    [((2, "x"), 1), ((10, "x"), 1 - 4 / 8), ((2, "x", True), 1 / 2), ((2, "y"), 1 / 2)],
)
def test_similarity_follows_a_second_try(step, similarity):
    learner = DynaLearner(1)
    for user in ("ann", "bo"):
        tell(learner, user, ("s", 0, 2, "x"))
    assert learner.similarities() == [1]
    tell(learner, "bo", ("s", 0, *step))
    assert learner.similarities() == pytest.approx([similarity])
