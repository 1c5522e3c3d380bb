"""Planning by expected backups on a model that has other users' counts as its prior."""

from typing import Any

import numpy as np

from mesa_learners.jit.compiling import loop, part
from mesa_learners.jit.records import Record
from mesa_learners.learners.dyna.grouping import (
    NEGLIGIBLE,
    SHRINKAGE,
    TINY,
    group_of,
    others_sums,
    others_total,
    reward_noise,
    reward_variance,
    reweigh,
    typical_sums,
)
from mesa_learners.learners.dyna.memory import EVERYONE, Memory
from mesa_learners.learners.dyna.pool import FIRST_GROUP, VOTES, Pool
from mesa_learners.learners.dyna.replay import state_value

FRESH_SWEEPS = 16
"""The sweeps over all pairs with which a table is worked out afresh."""


@part
def turn_to(memory: Memory, pool: Pool, user: int) -> None:
    """Have the estimates be those of this user."""
    totals = pool.totals[0]
    if totals.estimated_user != user:
        totals.estimated_user = user
        totals.edition += 1
        if totals.groups_users:
            reweigh(memory, pool, user, 0.0)


@part
def count_reward(
    memory: Memory, pool: Pool, user: int, state: int, outcome: int, reward: float, done: bool
) -> None:
    """Add a reward to its state's squared deviations, by Welford's method, before it is tallied."""
    spread, own, pooled = (
        pool.states[state],
        memory.tallies[user, outcome],
        memory.pooled[EVERYONE, outcome],
    )
    # A reward that differs along with the ending is another goal, and is left to `count_ending`.
    if pooled.count >= 1 and abs(pooled.continuation - pooled.count * (not done)) < TINY:
        spread.repeats += 1
        miss = reward - pooled.reward / pooled.count
        spread.squares += miss**2 * pooled.count / (pooled.count + 1)
    if own.count > 0 and own.continuation == (not done):
        spread.own_repeats += 1
        spread.own_squares += (reward - own.reward) ** 2 * own.count / (own.count + 1)


@part
def count_ending(memory: Memory, pool: Pool, user: int, outcome: int, done: bool) -> None:
    """Note whether an ending, not yet tallied, disagrees with its outcome's earlier ones."""
    own, pooled = memory.tallies[user, outcome], memory.pooled[EVERYONE, outcome]
    reached = pool.states[memory.successors[outcome]]
    if own.count > 0:
        reached.endings_vary |= own.continuation != (not done)
    elif pooled.count > 0:
        reached.endings_differ |= abs(pooled.continuation / pooled.count - (not done)) > 0.5


@part
def is_personal_goal(pool: Pool, state: Any) -> bool:
    """Say whether a state ends every episode of some users, and none of the others'."""
    return pool.states[state].endings_differ > pool.states[state].endings_vary  # type: ignore[no-any-return]


@part
def tells_of_goals(
    memory: Memory, pool: Pool, user: int, state: int, outcome: int, done: bool
) -> bool:
    """Say whether a step, not yet tallied, is a user's first from or into someone's goal."""
    if done and memory.tallies[user, outcome].count == 0:
        return is_personal_goal(pool, memory.successors[outcome])
    return is_personal_goal(pool, state) and not _has_acted_in(memory, pool, user, state)


@part
def _has_acted_in(memory: Memory, pool: Pool, user: int, state: int) -> bool:
    actions, tries = len(pool.preferences), 0.0
    for number in range(state * actions, (state + 1) * actions):
        tries += memory.totals[user, number]
    return tries > 0


@part
def _chance_of_passing(memory: Memory, pool: Pool, user: int, state: Any) -> float:
    """Return the chance that a state is no goal for a user. Nobody acts in a goal of their own."""
    weights, actions, chance = pool.totals[0].weights, len(pool.preferences), 0.0
    if _has_acted_in(memory, pool, user, state):
        return 1.0
    for group in range(FIRST_GROUP, len(memory.pooled)):
        acts = 0.0
        for action in range(actions if weights[group] > NEGLIGIBLE else 0):
            acts += others_total(memory, group, state * actions + action, user, False)
        chance += weights[group] if acts else 0.0
    return chance


@loop
def estimate(memory: Memory, pool: Pool, user: int, number: Any) -> None:
    """Work out a user's chances and expected reward for a pair that someone has tried.

    The chances are in proportion to the user's own counts plus a prior: each group's counts,
    scaled down to at most `prior_weight` and then by the group's weight. Users may want
    different things, so once a user has had an outcome, whether it ends the episode is that
    user's own. So is its reward, but for the share of its variance that is noise.
    """
    totals, pair, own_group = pool.totals[0], memory.pairs[number], group_of(pool, user)
    scales, groups, most = totals.scratch, len(memory.pooled), totals.prior_weight
    all_total = others_total(memory, EVERYONE, number, user, True)
    scales[EVERYONE], noise = most / max(all_total, most), 0.0
    if totals.groups_users:
        scales[EVERYONE] *= totals.weights[EVERYONE]
        scales[VOTES] = 0.0
        for group in range(FIRST_GROUP, groups):
            scales[group] = 0.0
            if totals.weights[group] > NEGLIGIBLE:
                total = others_total(memory, group, number, user, group == own_group)
                scales[group] = totals.weights[group] * most / max(total + SHRINKAGE, most)
                scales[EVERYONE] += scales[group] * SHRINKAGE / max(all_total, SHRINKAGE)
        state = number // len(pool.preferences)
        variance = reward_variance(pool, state)
        if variance > 0:
            noise = min(reward_noise(pool, state) / variance, 1.0)
    observations, rewards = 0.0, 0.0
    for outcome in range(pair.first, pair.first + pair.width):
        count, reward, onward = 0.0, 0.0, 0.0
        for group in range(groups):
            if scales[group] > 0:
                is_member = (group == EVERYONE) | (group == own_group)
                times, paid, went_on = others_sums(memory, group, outcome, user, is_member)
                if group == EVERYONE and totals.groups_users:
                    times, paid, went_on = typical_sums(memory, outcome, user)
                count += scales[group] * times
                reward += scales[group] * paid
                onward += scales[group] * went_on
        own = memory.tallies[user, outcome]
        if own.count > 0:
            mean = (own.count * own.reward + noise * reward) / (own.count + noise * count)
            count += own.count
            reward, onward = count * mean, count * own.continuation
        elif totals.groups_users and is_personal_goal(pool, memory.successors[outcome]):
            passing = _chance_of_passing(memory, pool, user, np.int64(memory.successors[outcome]))
            if onward < count * (1 - TINY):
                reward, onward = (1 - passing) * reward, onward + passing * (count - onward)
        observations += count
        rewards += reward
        pool.onward[outcome] = onward
    share = 1 / observations if observations > 0 else 0.0
    for outcome in range(pair.first, pair.first + pair.width):
        pool.onward[outcome] *= share
    known = pool.estimates[number]
    known.reward, known.observations = rewards * share, observations


@part
def _learned_value(memory: Memory, pool: Pool, q: Any, state: Any) -> float:
    """Return the best value among the allowed actions that someone has tried, or else 0."""
    actions = q.shape[1]
    if pool.states[state].actions_tried == actions:
        best = state_value(q, state)
        if best > -np.inf:
            return best
    best = -np.inf
    for action in range(actions):
        if memory.pairs[state * actions + action].width:
            best = max(best, q[state, action])
    return best if best > -np.inf else 0.0


@part
def _expected_value(learner: Record, memory: Memory, pool: Pool, q: Any, number: Any) -> float:
    """Return r + discount × Σ P(s′) max Q(s′, ·) for a pair: 0 if untried, and −∞ if forbidden."""
    pair, future = memory.pairs[number], 0.0
    for outcome in range(np.uint64(pair.first), np.uint64(pair.first) + np.uint64(pair.width)):
        future += pool.onward[outcome] * _learned_value(memory, pool, q, memory.successors[outcome])
    value: float = pool.estimates[number].reward + learner.discount * future
    return value if q.flat[number] > -np.inf else -np.inf


@part
def _back_up(learner: Record, memory: Memory, pool: Pool, q: Any, state: Any) -> None:
    """Set each of a state's actions to its expected value."""
    # An unsigned index spares Numba a test for a negative one.
    actions, edition = np.uint64(q.shape[1]), pool.totals[0].edition
    first = np.uint64(state) * actions
    if pool.states[state].edition != edition:
        pool.states[state].edition = edition
        for number in range(first, first + actions):
            if memory.pairs[number].width:
                estimate(memory, pool, learner.user, np.int64(number))
    # All are worked out before any is stored, so that none has to wait for the one before.
    if actions == 4:
        q[state, 0], q[state, 1], q[state, 2], q[state, 3] = (
            _expected_value(learner, memory, pool, q, first),
            _expected_value(learner, memory, pool, q, first + np.uint64(1)),
            _expected_value(learner, memory, pool, q, first + np.uint64(2)),
            _expected_value(learner, memory, pool, q, first + np.uint64(3)),
        )
    else:
        for action in range(actions):
            pool.preferences[action] = _expected_value(learner, memory, pool, q, first + action)
        for action in range(actions):
            q[state, action] = pool.preferences[action]


@part
def catch_up(learner: Record, memory: Memory, pool: Pool, q: Any, state: int) -> None:
    """Back up a state before a choice in it, if the weights of the groups have moved."""
    turn_to(memory, pool, learner.user)
    totals = pool.totals[0]
    if (
        totals.groups_users
        and learner.planning_steps
        and pool.states[state].edition != totals.edition
    ):
        sweep(learner, memory, pool, q, state, np.int64(0))


@loop
def plan_afresh(learner: Record, memory: Memory, pool: Pool, q: Any) -> None:
    """Work a table out again from zero, now that the user's goals are better known.

    A sweep carries a value far upward, but wears a wrong one down only by the discount.
    """
    pool.totals[0].edition += 1
    for number in range(q.size):
        q.flat[number] = 0.0 if q.flat[number] > -np.inf else -np.inf
    sweep(learner, memory, pool, q, learner.state, FRESH_SWEEPS * memory.usage[0].visited)


@part
def plan_by_sweeping(learner: Record, memory: Memory, pool: Pool, q: Any) -> None:
    """Spend `planning_steps` backups on whole states: the one just left, and then all in turn.

    Backups that do not make up a whole state are saved for the next step.
    """
    turn_to(memory, pool, learner.user)
    totals, actions = pool.totals[0], q.shape[1]
    if learner.planning_steps and memory.usage[0].visited:
        totals.saved_backups += learner.planning_steps - min(actions, learner.planning_steps // 2)
        states, totals.saved_backups = divmod(totals.saved_backups, actions)
        sweep(learner, memory, pool, q, learner.state, states)


@loop
def sweep(learner: Record, memory: Memory, pool: Pool, q: Any, state: int, further: Any) -> None:
    """Back up one state, and then so many further ones, going on from the last sweep."""
    place, visited = pool.totals[0].swept, memory.usage[0].visited
    for turn in range(further + 1):
        if turn:
            # Backwards, because the states found last tend to lie nearest the rewards.
            place = (place if place else visited) - 1
            state = np.int64(memory.visited[np.uint64(place)])  # type: ignore[assignment]
        _back_up(learner, memory, pool, q, np.uint64(state))
    pool.totals[0].swept = place
