"""The parts of a Dyna learner's real step (Katagami, Nitta and Miyazaki, Figure 4).

`pool` and `recency` are `None` in a learner that has none, and Numba then compiles nothing of
their rules. Each function takes the learner as an array of one record, which Numba accepts
from Python ten times faster than the record itself.
"""

from typing import Any

import numpy as np

from mesa_learners.jit.compiling import part, rule
from mesa_learners.jit.streams import advance, remixed_bits, uniform_pair
from mesa_learners.learners.dyna import exploring, grouping, pooling
from mesa_learners.learners.dyna.memory import Memory, is_repeat, outcome_number, record
from mesa_learners.learners.dyna.pool import VOTES, Pool
from mesa_learners.learners.dyna.replay import (
    Recency,
    back_up,
    replay,
    replay_with_bonus,
    state_value,
)
from mesa_learners.learners.dyna.similarity import ADD, REMOVE, add_scores
from mesa_learners.learners.rules import GREEDY, choose, choose_greedily

# Estimates are kept until the groups' weights have moved this much.
_WEIGHT_TOLERANCE = 0.05


@rule
def choose_action(
    learners: Any,
    memory: Memory,
    pool: Pool | None,
    q: Any,
    state: int,
    values: Any,
    explores: bool,
) -> int:
    """Return an ε-greedy choice among a state's action values, with ties broken at random.

    If it `explores`, a learner with a pool is greedy about what it has yet to find out.
    """
    learner = learners[0]
    learner.choice_stream = advance(learner.choice_stream)
    draw = uniform_pair(learner.choice_stream)[0]
    if pool is not None:
        if explores:
            pooling.catch_up(learner, memory, pool, q, state)
            exploring.fill_preferences(memory, pool, q, learner.user, state, values)
            values = pool.preferences
        # The quicker rule. It would give the paper's methods other numbers for a seed.
        return choose_greedily(values, draw < learner.epsilon, remixed_bits(learner.choice_stream))
    return choose(values, GREEDY, learner.epsilon, draw)


@rule
def observe(
    learners: Any,
    memory: Memory,
    pool: Pool | None,
    recency: Recency | None,
    fits: Any,
    q: Any,
    reward: float,
    successor: int,
    done: bool,
) -> bool:
    """Learn directly from the last action, and add it to the user's model (equations 1 and 2).

    Returns:
        Whether `fits` may have changed.
    """
    learner, actions = learners[0], q.shape[1]
    user, state, action = learner.user, learner.state, learner.action
    pair, future = state * actions + action, 0.0 if done else state_value(q, successor)
    back_up(q, pair, reward, future, learner.learning_rate, learner.discount)
    is_first_try = memory.pairs[pair].width == 0
    outcome = outcome_number(memory, state, action, actions, successor)
    rescores = learner.compares != 0 and not is_repeat(memory, user, pair, outcome, reward, done)
    if rescores:
        add_scores(memory, user, pair, learner.measure, fits, REMOVE)
    if pool is not None:
        pooling.turn_to(memory, pool, user)
        pool.states[state].actions_tried += is_first_try
        pooling.count_reward(memory, pool, user, state, outcome, reward, done)
        pooling.count_ending(memory, pool, user, outcome, done)
        is_news = pooling.tells_of_goals(memory, pool, user, state, outcome, done)
        _account_for_pair(memory, pool, user, pair, np.float64(-1))
    record(memory, user, pair, outcome, reward, done, 1 - learner.forgetting)
    if rescores:
        add_scores(memory, user, pair, learner.measure, fits, ADD)
    if recency is not None:
        recency.steps[user] += 1
        recency.last_tried[user, pair] = recency.steps[user]
    if pool is not None:
        _account_for_pair(memory, pool, user, pair, np.float64(1))
        if pool.states[state].edition == pool.totals[0].edition:
            pooling.estimate(memory, pool, user, pair)
        exploring.update_explored(memory, pool, state, q[state])
        exploring.count_step(pool, user, reward, successor, done)
        if pool.totals[0].groups_users:
            own = pool.users[user]
            is_due = own.steps >= max(own.next_regrouping, grouping.FIRST_REGROUPING)
            if is_due:
                grouping.regroup(memory, pool, user)
            if is_due or grouping.tells_users_apart(memory, pool, pair):
                grouping.reweigh(memory, pool, user, _WEIGHT_TOLERANCE)
            if is_news and learner.planning_steps:
                pooling.plan_afresh(learner, memory, pool, q)
    return rescores


@part
def _account_for_pair(memory: Memory, pool: Pool, user: int, pair: int, sign: Any) -> None:
    """Take a user's tallies of a pair out of the groups and the evidence, or put them back."""
    if pool.totals[0].groups_users:
        evidence = pool.users[user].evidence
        if sign < 0:
            grouping.add_evidence(memory, pool, user, pair, sign, evidence)
        grouping.add_to_group(memory, grouping.group_of(pool, user), user, pair, sign)
        grouping.add_to_group(memory, np.int64(VOTES), user, pair, sign)
        if sign > 0:
            grouping.add_evidence(memory, pool, user, pair, sign, evidence)


@rule
def plan(learners: Any, memory: Memory, pool: Pool | None, recency: Recency | None, q: Any) -> None:
    """Do the planning for the current user that follows a real step (step 7)."""
    learner = learners[0]
    if pool is not None:
        pooling.plan_by_sweeping(learner, memory, pool, q)
    elif recency is not None:
        replay_with_bonus(learner, memory, recency, q)
    else:
        replay(learner, memory, q, learner.user, learner.planning_steps)
