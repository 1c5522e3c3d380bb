"""A Dyna learner's record, and the compiled Q updates on real and on replayed steps.

Sections and equations are those of Katagami, Nitta and Miyazaki. `q` is the current user's
table, `[state, action]`.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from mesa_learners.jit.compiling import loop, part, rule
from mesa_learners.jit.records import Record, record_type
from mesa_learners.jit.streams import advance, random_bits, uniform
from mesa_learners.learners.dyna.memory import READ_AHEAD, Memory
from mesa_learners.learners.rules import largest, q_update

DRAWN_AT_ONCE = 64

DYNA = record_type(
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
    recency_bonus="f8",
    # Room for `replay` to work in.
    drawn_shares=f"{DRAWN_AT_ONCE}f8",
    drawn_pairs=f"{DRAWN_AT_ONCE}u4",
    drawn_outcomes=f"{DRAWN_AT_ONCE}u4",
)

_HALF, _LOW_HALF = np.uint64(32), np.uint64(2**32 - 1)


class Recency(NamedTuple):
    """What Dyna-Q+ keeps besides the models.

    Attributes:
        steps: Each user's real steps so far.
        last_tried: `[user, pair]`: the step at which the user last tried the pair, or 0.
    """

    steps: Any
    last_tried: Any


@rule
def state_value(q: Any, state: Any) -> float:
    """Return max_a Q(s, a)."""
    if q.shape[1] == 4:  # The moves of a grid: as a tuple they need no loop.
        return largest((q[state, 0], q[state, 1], q[state, 2], q[state, 3]))
    return largest(q[state])


@rule
def back_up(q: Any, pair: Any, reward: float, future: float, rate: float, discount: float) -> None:
    """Make one Q update (equation 1). A forbidden action stays at −∞, and a dead end is worth 0."""
    value = q.flat[pair]
    updated = q_update(value, reward, future, rate, discount)
    if updated > -np.inf:
        q.flat[pair] = updated
    elif value > -np.inf:
        q.flat[pair] = q_update(value, reward, 0.0, rate, discount)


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
def _draw_steps(learner: Record, memory: Memory, user: int, count: int) -> None:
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
def replay(learner: Record, memory: Memory, q: Any, user: int, updates: int) -> None:
    """Make Q updates on steps drawn from one user's model (equations 3 to 5)."""
    tallies, rate, discount = memory.tallies[user], learner.learning_rate, learner.discount
    # In short loops of their own, the hashes are vectorized and successive steps overlap.
    for made in range(0, updates if memory.n_tried[user] else 0, DRAWN_AT_ONCE):
        count = min(updates - made, DRAWN_AT_ONCE)
        _draw_steps(learner, memory, user, count)
        for slot in range(count):
            number, outcome = learner.drawn_pairs[slot], learner.drawn_outcomes[slot]
            tally = tallies[outcome]
            future = tally.continuation * state_value(q, memory.successors[outcome])
            back_up(q, number, tally.reward, future, rate, discount)


@loop
def replay_with_bonus(learner: Record, memory: Memory, recency: Recency, q: Any) -> None:
    """Plan as Dyna-Q+ does (Sutton and Barto §8.3), with a reward of r + κ√τ.

    τ is the number of real steps since the action was last tried. An untried action of a
    visited state is modeled as staying there, for no reward.
    """
    user, actions = learner.user, q.shape[1]
    for _ in range(learner.planning_steps if memory.n_tried[user] else 0):
        tried = memory.tried[user, int(_draw(learner) * memory.n_tried[user])]
        state = np.int64(tried) // actions
        number = state * actions + int(_draw(learner) * actions)
        reward, future = 0.0, state_value(q, state)
        total = memory.totals[user, number]
        if total > 0:
            pair, tallies = memory.pairs[number], memory.tallies[user]
            outcome = sample_outcome(tallies, pair.first, pair.width, _draw(learner) * total)
            reward = tallies[outcome].reward
            future = tallies[outcome].continuation * state_value(q, memory.successors[outcome])
        waited = recency.steps[user] - recency.last_tried[user, number]
        reward += learner.recency_bonus * math.sqrt(waited)
        back_up(q, number, reward, future, learner.learning_rate, learner.discount)


@part
def _draw(learner: Record) -> float:
    learner.planning_stream = advance(learner.planning_stream)
    return uniform(learner.planning_stream)
