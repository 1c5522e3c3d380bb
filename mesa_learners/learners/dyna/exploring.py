"""Directed exploration. It bears on the choice of an action, and never on a learned value.

A state is explored once all users together have tried each of its actions `enough_visits`
times. The learner walks to the nearest state that is not, as E³ does (Kearns and Singh 2002).
"""

import math
from typing import Any

import numpy as np

from mesa_learners.jit.compiling import loop, part
from mesa_learners.learners.dyna.grouping import reward_noise, reward_variance
from mesa_learners.learners.dyna.memory import EVERYONE, Memory
from mesa_learners.learners.dyna.pool import Pool
from mesa_learners.learners.dyna.replay import state_value

LEAST_CHANCE = 0.25
"""A route is made of moves that have at least this chance."""

PATIENCE = 20
"""A target is given up after so many steps for each move of the route to it."""

REWARD_ERRORS, FUTURE_ERRORS = 2.0, 1.5
"""The standard errors, of its reward and of what follows, that `mula-kindred` adds to a value."""


@loop
def fill_preferences(
    memory: Memory, pool: Pool, q: Any, user: int, state: int, values: Any
) -> None:
    """Write what to be greedy about in a state into `pool.preferences`."""
    first, totals = state * len(values), pool.totals[0]
    is_explored = update_explored(memory, pool, state, values)
    way = _way_to_unexplored(memory, pool, q, user, state) if is_explored else -1
    is_lost = _is_lost(memory, pool, user)
    variance, between_users = 0.0, 0.0
    if totals.groups_users and is_explored and way < 0:
        between_users = max(reward_variance(pool, state) - reward_noise(pool, state), 0.0)
        variance += REWARD_ERRORS**2 * reward_noise(pool, state)
        variance += FUTURE_ERRORS**2 * _future_variance(memory, q, state)
    for action in range(len(values)):
        number, preference = first + action, values[action]
        if preference == -np.inf:
            pass
        elif not is_explored:
            preference = -memory.pairs[number].visits
        elif way >= 0 and values[way] > -np.inf:
            preference = action == way
        elif is_lost:
            preference = -memory.totals[user, number]
        elif variance + between_users and memory.pairs[number].width:
            doubt = variance / (pool.estimates[number].observations + 1)
            # However well others know an action, this user's taste may be their own.
            preference += math.sqrt(doubt + between_users * (memory.totals[user, number] == 0))
        pool.preferences[action] = preference


@part
def _future_variance(memory: Memory, q: Any, state: int) -> float:
    """Return how much the next state's value varies for one action of a state, on average."""
    variance, actions = 0.0, q.shape[1]
    for number in range(state * actions, (state + 1) * actions):
        pair, total, values, squares = memory.pairs[number], 0.0, 0.0, 0.0
        for outcome in range(pair.first, pair.first + pair.width if pair.width > 1 else pair.first):
            sums = memory.pooled[EVERYONE, outcome]
            future = state_value(q, memory.successors[outcome])
            if sums.count > 0 and future > -np.inf:
                value = (sums.reward + sums.continuation * future) / sums.count
                total += sums.count
                values += sums.count * value
                squares += sums.count * value**2
        variance += max(squares / total - (values / total) ** 2, 0.0) if total > 0 else 0.0
    return float(variance / actions)


@part
def update_explored(memory: Memory, pool: Pool, state: int, values: Any) -> bool:
    """Note and return whether all of a state's allowed actions have been tried enough."""
    is_explored = True
    for action in range(len(values)):
        visits = memory.pairs[state * len(values) + action].visits
        is_explored &= visits >= pool.totals[0].enough_visits or values[action] == -np.inf
    pool.waypoints[state].explored = is_explored
    return is_explored


@part
def count_step(pool: Pool, user: int, reward: float, successor: int, done: bool) -> None:
    """Keep count of payments, and of arrivals in unexplored states."""
    totals, own = pool.totals[0], pool.users[user]
    totals.steps += 1
    totals.payments += reward > 0
    totals.discoveries += not (done or pool.waypoints[successor].explored)
    own.steps += 1
    own.unpaid = 0 if reward > 0 else own.unpaid + 1


@part
def _is_lost(memory: Memory, pool: Pool, user: int) -> bool:
    """Say whether a user has gone unpaid for so long that the model must be wrong for them.

    Such a user tries what they have tried least, during the 2nd, 3rd, 5th, 9th … such wait.
    """
    totals = pool.totals[0]
    if totals.payments == 0:
        return False
    usual_wait = max(4 * totals.steps / totals.payments, 2 * memory.usage[0].visited) + 10
    waits = int(pool.users[user].unpaid / usual_wait)
    return waits > 0 and waits & (waits - 1) == 0


@part
def _way_to_unexplored(memory: Memory, pool: Pool, q: Any, user: int, state: int) -> int:
    """Return the action that leads on toward an unexplored state, or −1 if none is in reach."""
    totals, here = pool.totals[0], pool.waypoints[state]
    if totals.route and totals.patience <= 0:
        pool.waypoints[totals.target].explored = True
    if pool.waypoints[totals.target].explored:
        totals.route = 0
    if not (totals.route and here.route == totals.route):
        if here.dead_end > totals.discoveries:
            return -1
        found = _search(memory, pool, q, user, state)
        if found < 0:
            return -1
        is_new = not pool.waypoints[found].explored
        if is_new:
            totals.route, totals.target, totals.patience = totals.searches, found, 0
        while found != state:
            step = pool.waypoints[found]
            found = step.parent
            pool.waypoints[found].route = totals.route
            pool.waypoints[found].action = step.parent_action
            totals.patience += PATIENCE * is_new
    totals.patience -= 1
    return here.action  # type: ignore[no-any-return]


@loop
def _search(memory: Memory, pool: Pool, q: Any, user: int, start: int) -> int:
    """Return the nearest state that is unexplored or on the route, breadth first; else −1."""
    totals, waypoints, actions = pool.totals[0], pool.waypoints, q.shape[1]
    totals.searches += 1
    waypoints[start].search, waypoints[start].next_in_queue = totals.searches, -1
    state = start
    last: Any = start
    while state >= 0:
        for action in range(actions):
            pair, total = memory.pairs[state * actions + action], 0.0
            for outcome in range(pair.first, pair.first + pair.width):
                total += memory.pooled[EVERYONE, outcome].count
            for outcome in range(pair.first, pair.first + pair.width):
                own, pooled = memory.tallies[user, outcome], memory.pooled[EVERYONE, outcome]
                successor = np.int64(memory.successors[outcome])
                ahead = waypoints[successor]
                if (
                    ahead.search == totals.searches
                    or ahead.dead_end > totals.discoveries
                    or pooled.continuation < LEAST_CHANCE * total
                    or (own.count > 0 and own.continuation == 0)
                    or q[state, action] == -np.inf
                ):
                    continue
                ahead.search, ahead.next_in_queue = totals.searches, -1
                ahead.parent, ahead.parent_action = state, action
                if not ahead.explored or (totals.route and ahead.route == totals.route):
                    return successor  # type: ignore[return-value]
                waypoints[last].next_in_queue = last = successor
        state = waypoints[state].next_in_queue
    while start >= 0:
        waypoints[start].dead_end = totals.discoveries + 1
        start = waypoints[start].next_in_queue
    return -1
