"""Planning by expected backups on a model that has other users' counts as its prior."""

from typing import Any

import numpy as np

from mesa_learners.jit.compiling import loop, part
from mesa_learners.jit.rows import Row
from mesa_learners.learners.dyna.grouping import (
    NEGLIGIBLE,
    SHRINKAGE,
    group_of,
    others_sums,
    others_total,
    reward_variance,
    reweigh,
)
from mesa_learners.learners.dyna.memory import EVERYONE, Memory
from mesa_learners.learners.dyna.pool import Pool
from mesa_learners.learners.dyna.replay import state_value


@part
def turn_to(pool: Pool, user: int) -> None:
    """Have the estimates be those of this user."""
    totals = pool.totals[0]
    if totals.estimated_user != user:
        totals.estimated_user = user
        totals.edition += 1
        if totals.groups_users:
            reweigh(pool, user, 0.0)


@part
def count_reward(
    memory: Memory, pool: Pool, user: int, state: int, outcome: int, reward: float
) -> None:
    """Add a reward to its state's squared deviations, by Welford's method, before it is tallied."""
    spread, own, pooled = (
        pool.states[state],
        memory.tallies[user, outcome],
        memory.pooled[EVERYONE, outcome],
    )
    if pooled.count >= 1:
        spread.repeats += 1
        miss = reward - pooled.reward / pooled.count
        spread.squares += miss**2 * pooled.count / (pooled.count + 1)
    if own.count > 0:
        spread.own_repeats += 1
        spread.own_squares += (reward - own.reward) ** 2 * own.count / (own.count + 1)


@loop
def estimate(memory: Memory, pool: Pool, user: int, number: int) -> None:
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
        for group in range(1, groups):
            scales[group] = 0.0
            if totals.weights[group] > NEGLIGIBLE:
                total = others_total(memory, group, number, user, group == own_group)
                scales[group] = totals.weights[group] * most / max(total + SHRINKAGE, most)
                scales[EVERYONE] += scales[group] * SHRINKAGE / max(all_total, SHRINKAGE)
        state = number // len(pool.preferences)
        variance = reward_variance(pool, state)
        if variance > 0:
            spread = pool.states[state]
            noise = min(spread.own_squares / max(spread.own_repeats, 1.0) / variance, 1.0)
    observations, rewards = 0.0, 0.0
    for outcome in range(pair.first, pair.first + pair.width):
        count, reward, onward = 0.0, 0.0, 0.0
        for group in range(groups):
            if scales[group] > 0:
                is_member = group == EVERYONE or group == own_group
                times, paid, went_on = others_sums(memory, group, outcome, user, is_member)
                count += scales[group] * times
                reward += scales[group] * paid
                onward += scales[group] * went_on
        own = memory.tallies[user, outcome]
        if own.count > 0:
            mean = (own.count * own.reward + noise * reward) / (own.count + noise * count)
            count += own.count
            reward, onward = count * mean, count * own.continuation
        observations += count
        rewards += reward
        pool.onward[outcome] = onward
    share = 1 / observations if observations > 0 else 0.0
    for outcome in range(pair.first, pair.first + pair.width):
        pool.onward[outcome] *= share
    known = pool.estimates[number]
    known.edition, known.reward, known.observations = totals.edition, rewards * share, observations


@part
def _learned_value(memory: Memory, pool: Pool, q: Any, state: Any) -> float:
    """Return the best value among the actions that someone has tried; else among all."""
    actions, best = q.shape[1], -np.inf
    if pool.states[state].actions_tried == actions:
        best = state_value(q, state)
    else:
        for action in range(actions):
            if memory.pairs[state * actions + action].width:
                best = max(best, q[state, action])
        best = best if best > -np.inf else state_value(q, state)
    return best if best > -np.inf else 0.0


@part
def _back_up(learner: Row, memory: Memory, pool: Pool, q: Any, number: Any) -> None:
    """Set an allowed pair to r + discount × Σ P(s′) max Q(s′, ·), which is 0 if untried."""
    pair, known = memory.pairs[number], pool.estimates[number]
    if q.flat[number] > -np.inf:
        if known.edition != pool.totals[0].edition and pair.width:
            estimate(memory, pool, learner.user, np.int64(number))
        future, first = 0.0, np.uint64(pair.first)
        for outcome in range(first, first + np.uint64(pair.width)):
            value = _learned_value(memory, pool, q, memory.successors[outcome])
            future += pool.onward[outcome] * value
        q.flat[number] = known.reward + learner.discount * future


@loop
def sweep(learner: Row, memory: Memory, pool: Pool, q: Any) -> None:
    """Make `planning_steps` backups: of the state just left, and then of all pairs in turn."""
    totals, actions, visited = pool.totals[0], q.shape[1], memory.usage[0].visited
    turn_to(pool, learner.user)
    backups = learner.planning_steps if visited else 0
    nearby = min(actions, backups // 2)
    place, turn = divmod(totals.swept, actions)
    for backup in range(backups):
        if backup < nearby:
            state, action = learner.state, learner.action + backup
            action -= actions if action >= actions else 0
        else:
            # Backwards, because the states found last tend to lie nearest the rewards.
            turn -= 1
            if turn < 0:
                place, turn = (place if place else visited) - 1, actions - 1
            state, action = np.int64(memory.visited[np.uint64(place)]), turn
        # An unsigned index spares Numba a test for a negative one.
        _back_up(learner, memory, pool, q, np.uint64(state * actions + action))
    totals.swept = place * actions + turn
