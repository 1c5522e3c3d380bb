"""A Dyna learner's row, and the compiled rules of acting, learning and planning.

Sections and equations are those of Katagami, Nitta and Miyazaki. `q` is the current user's
table, `[state, action]`.
"""

from typing import Any

import numpy as np

from mesa_learners.jit.compiling import loop, part, rule
from mesa_learners.jit.rows import Row, row_type
from mesa_learners.jit.streams import advance, random_bits, uniform_pair
from mesa_learners.learners.dyna.memory import READ_AHEAD, Memory, outcome_number, record
from mesa_learners.learners.dyna.similarity import ADD, REMOVE, add_scores
from mesa_learners.learners.rules import GREEDY, choose, largest, q_update

DRAWN_AT_ONCE = 64

DYNA = row_type(
    choice_stream="u8",
    planning_stream="u8",
    user="i8",
    state="i8",
    action="i8",
    learning_rate="f8",
    discount="f8",
    epsilon="f8",
    forgetting="f8",
    planning_steps="i8",
    measure="i8",
    compares="i8",
    pools="i8",
    prior_weight="f8",
    enough_visits="f8",
    swept="i8",
    best_reward="f8",
    best_last_reward="f8",
    # Room for `replay` to work in.
    drawn_shares=f"{DRAWN_AT_ONCE}f8",
    drawn_pairs=f"{DRAWN_AT_ONCE}u4",
    drawn_outcomes=f"{DRAWN_AT_ONCE}u4",
)

_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


@loop
def choose_action(learner: Row, values: Any) -> int:
    """Return an ε-greedy choice among one state's action values, with ties broken at random."""
    learner.choice_stream = advance(learner.choice_stream)
    return choose(values, GREEDY, learner.epsilon, uniform_pair(learner.choice_stream)[0])


@loop
def observe(
    learner: Row, memory: Memory, fits: Any, q: Any, reward: float, successor: int, done: bool
) -> None:
    """Learn directly from the last action, and add it to the user's model (equations 1 and 2)."""
    user, state, action = learner.user, learner.state, learner.action
    future = 0.0 if done else largest(q[successor])
    q[state, action] = q_update(
        q[state, action], reward, future, learner.learning_rate, learner.discount
    )
    if done:
        learner.best_last_reward = max(learner.best_last_reward, reward)
    else:
        learner.best_reward = max(learner.best_reward, reward)
    pair = state * q.shape[1] + action
    outcome = outcome_number(memory, state, action, q.shape[1], successor)
    if learner.compares:
        add_scores(memory, user, pair, learner.measure, fits, REMOVE)
    record(memory, user, pair, outcome, reward, done, 1 - learner.forgetting)
    if learner.compares:
        add_scores(memory, user, pair, learner.measure, fits, ADD)


@rule
def state_value(q: Any, state: Any) -> float:
    """Return max_a Q(s, a)."""
    if q.shape[1] == 4:  # The moves of a grid: as a tuple they need no loop.
        return largest((q[state, 0], q[state, 1], q[state, 2], q[state, 3]))
    return largest(q[state])


@rule
def sample_outcome(tallies: Any, first: Any, width: Any, threshold: float) -> Any:
    """Return the outcome of a pair at which its running count passes `threshold`."""
    passed = tallies[first].count
    offset = np.int64(passed <= threshold)
    for ahead in range(1, READ_AHEAD):
        passed += tallies[np.uint64(first + ahead)].count
        offset += passed <= threshold
    if width > READ_AHEAD + 1:  # A test is cheaper than setting up a loop that is empty.
        for ahead in range(READ_AHEAD, width - 1):
            passed += tallies[np.uint64(first + ahead)].count
            offset += passed <= threshold
    return np.uint64(first + min(offset, width - 1))


@part
def _draw_steps(learner: Row, memory: Memory, user: int, count: int) -> None:
    """Draw pairs uniformly among those tried, and outcomes in proportion to their counts."""
    tried, totals, tallies = memory.tried[user], memory.totals[user], memory.tallies[user]
    n_tried, stream = np.uint64(memory.n_tried[user]), learner.planning_stream
    shares, numbers = learner.drawn_shares, learner.drawn_pairs
    for slot in range(count):
        stream = advance(stream)
        bits = random_bits(stream)
        numbers[slot] = ((bits >> _HALF) * n_tried) >> _HALF
        shares[slot] = np.int64(bits & _LOW_HALF) * 2.0**-32
    learner.planning_stream = stream
    for slot in range(count):
        numbers[slot] = number = tried[numbers[slot]]
        pair, threshold = memory.pairs[number], shares[slot] * totals[number]
        learner.drawn_outcomes[slot] = sample_outcome(tallies, pair.first, pair.width, threshold)


@loop
def replay(learner: Row, memory: Memory, q: Any, user: int, updates: int) -> None:
    """Make Q updates on steps drawn from one user's model (equations 3 to 5)."""
    tallies, rate, discount = memory.tallies[user], learner.learning_rate, learner.discount
    # In short loops of their own, the hashes are vectorized and successive steps overlap.
    for made in range(0, updates if memory.n_tried[user] else 0, DRAWN_AT_ONCE):
        count = min(updates - made, DRAWN_AT_ONCE)
        _draw_steps(learner, memory, user, count)
        for slot in range(count):
            number, outcome = learner.drawn_pairs[slot], learner.drawn_outcomes[slot]
            tally = tallies[outcome]
            future = tally.goes_on * state_value(q, memory.successors[outcome])
            q.flat[number] = q_update(q.flat[number], tally.reward, future, rate, discount)


@rule
def ceiling(learner: Row) -> float:
    """Return the most that an action can be worth if no reward exceeds those seen; else 1."""
    going_on, last, discount = learner.best_reward, learner.best_last_reward, learner.discount
    most = max(going_on / (1 - discount), going_on + discount * last, last)
    return most if most > 0 else 1.0


@rule
def pooled_value(learner: Row, memory: Memory, q: Any, user: Any, number: Any) -> float:
    """Return Σ P(s′) × (r + discount × max Q(s′, ·)) for a pair that someone has tried.

    P(s′) is in proportion to the user's own count plus the others' counts, which are scaled
    down to at most `prior_weight` in all. Once the user has had an outcome, its reward and
    whether it ends the episode are the user's own, since users may want different things.
    """
    pair, own_total = memory.pairs[number], memory.totals[user, number]
    first, end = np.uint64(pair.first), np.uint64(pair.first + pair.width)
    others_total = memory.pooled[first].count - own_total
    for outcome in range(first + np.uint64(1), end):
        others_total += memory.pooled[outcome].count
    scale = learner.prior_weight / max(others_total, learner.prior_weight)
    value = 0.0
    for outcome in range(first, end):
        own, pooled = memory.tallies[user, outcome], memory.pooled[outcome]
        future = learner.discount * state_value(q, memory.successors[outcome])
        if own.count > 0:
            weight = own.count + scale * (pooled.count - own.count)
            value += weight * (own.reward + own.goes_on * future)
        else:
            value += scale * (pooled.reward + pooled.goes_on * future)
    return value / (own_total + scale * others_total)  # type: ignore[no-any-return]


@loop
def sweep(learner: Row, memory: Memory, q: Any, backups: int) -> None:
    """Set pairs to their `pooled_value`: those of the state just left, and then all in turn.

    A pair that all users together have tried fewer than `enough_visits` times is moved toward
    the `ceiling` by the share of those visits that it lacks, which draws the agent to try it.
    """
    actions, visited, hope = q.shape[1], memory.usage[0].visited, ceiling(learner)
    place, turn = divmod(learner.swept, actions)
    # An unsigned index spares Numba a test for a negative one.
    nearby, user = min(actions, backups // 2), np.uint64(learner.user)
    for backup in range(backups if visited else 0):
        if backup < nearby:
            state, action = learner.state, (learner.action + backup) % actions
        else:
            # Backwards, because the states found last tend to lie nearest the rewards.
            turn -= 1
            if turn < 0:
                place, turn = (place if place else visited) - 1, actions - 1
            state, action = np.int64(memory.visited[np.uint64(place)]), turn
        number = np.uint64(state * actions + action)
        visits = memory.pairs[number].visits
        value = pooled_value(learner, memory, q, user, number) if visits else hope
        if visits < learner.enough_visits:
            value += (1 - visits / learner.enough_visits) * (hope - value)
        q.flat[number] = value
    learner.swept = place * actions + turn


@rule
def plan(learner: Row, memory: Memory, q: Any) -> None:
    """Do the planning for the current user that follows a real step (Figure 4, step 7)."""
    if learner.pools:
        sweep(learner, memory, q, learner.planning_steps)
    else:
        replay(learner, memory, q, learner.user, learner.planning_steps)
