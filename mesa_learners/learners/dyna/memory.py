"""What a Dyna learner has observed of each user, and the compiled rule that adds to it.

A pair is a state and an action, numbered state × actions + action. An outcome is a pair and
one state that it has led to. All users share one list of outcomes and each has a tally of
each, so two users' models can be compared or pooled without a search.
"""

from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from mesa_learners.jit.compiling import loop, part, rule
from mesa_learners.jit.records import record_type

PAIR = record_type(first="u4", width="u4", visits="f8")
TALLY = record_type(count="f8", reward="f8", continuation="f8")
USAGE = record_type(outcomes="i8", widest="i8", visited="i8")

EVERYONE = 0
"""The group that all users belong to."""

READ_AHEAD = 3
"""Sampling reads this many tallies whatever the pair's size, which saves it a branch."""


class Memory(NamedTuple):
    """Every user's model.

    Attributes:
        usage: How much of `successors` and `visited` is in use, and the largest pair's size.
        visited: The states acted in, in the order of their first visits.
        pairs: Where each pair's outcomes start, how many it has, and how often it was tried.
        successors: Each outcome's next state.
        tallies: `[user, outcome]`: its count, its mean reward, and its continuation, which is
            the share of times that it did not end the episode.
        pooled: `[group, outcome]`: its users' tallies summed, with the means weighted by count.
        totals: `[user, pair]`: the sum of the pair's counts.
        tried: `[user, n]`: the pairs that the user has tried, in order.
        n_tried: How many pairs each user has tried.
    """

    usage: Any
    visited: Any
    pairs: Any
    successors: Any
    tallies: Any
    pooled: Any
    totals: Any
    tried: Any
    n_tried: Any

    @classmethod
    def empty(cls) -> Self:
        """Return a memory with room for nothing."""
        return cls(
            usage=np.zeros(1, USAGE),
            visited=np.zeros(0, np.uint32),
            pairs=np.zeros(0, PAIR),
            successors=np.zeros(0, np.uint32),
            tallies=np.zeros((0, 0), TALLY),
            pooled=np.zeros((1, 0), TALLY),
            totals=np.zeros((0, 0)),
            tried=np.zeros((0, 0), np.uint32),
            n_tried=np.zeros(0, np.int64),
        )

    def with_room(self, users: int, states: int, actions: int, outcomes: int, groups: int) -> Self:
        """Return this memory with room for at least so many of each."""
        pairs = states * actions
        return self._replace(
            visited=enlarged(self.visited, states),
            pairs=enlarged(self.pairs, pairs),
            successors=enlarged(self.successors, outcomes),
            tallies=enlarged(self.tallies, users, outcomes),
            pooled=enlarged(self.pooled, groups, outcomes),
            totals=enlarged(self.totals, users, pairs),
            tried=enlarged(self.tried, users, pairs),
            n_tried=enlarged(self.n_tried, users),
        )


def enlarged(array: NDArray[Any], *shape: int) -> NDArray[Any]:
    """Return an array padded with zeros to at least `shape`; the same one if it is that large."""
    shape = tuple(map(max, array.shape, shape))
    if shape == array.shape:
        return array
    larger = np.zeros(shape, array.dtype)
    # Copied as raw items, since NumPy would copy records field by field.
    raw = f"V{array.itemsize}"
    larger.view(raw)[tuple(map(slice, array.shape))] = array.view(raw)
    return larger


@rule
def is_full(usage: Any, capacity: int) -> bool:
    """Say whether one more observation might not fit among `capacity` outcomes."""
    return usage[0].outcomes + 2 * usage[0].widest + READ_AHEAD >= capacity  # type: ignore[no-any-return]


@part
def outcome_number(memory: Memory, state: int, action: int, actions: int, successor: int) -> int:
    """Return an outcome's number, adding it if it is new. The memory must not be full."""
    pair = memory.pairs[state * actions + action]
    for outcome in range(int(pair.first), int(pair.first) + int(pair.width)):
        if memory.successors[outcome] == successor:
            return np.int64(outcome)  # type: ignore[return-value]
    return np.int64(_add_outcome(memory, state, action, actions, successor))  # type: ignore[return-value]


@loop
def _add_outcome(memory: Memory, state: int, action: int, actions: int, successor: int) -> int:
    usage, pair = memory.usage[0], memory.pairs[state * actions + action]
    first, size = int(pair.first), int(pair.width)
    known = 0
    for sibling in range(state * actions, (state + 1) * actions):
        known += memory.pairs[sibling].width
    if known == 0:
        memory.visited[usage.visited] = state
        usage.visited += 1
    # A pair's outcomes lie side by side, and move to twice the room when they fill a power of 2.
    if size & (size - 1) == 0:
        for offset in range(size):
            old, new = first + offset, usage.outcomes + offset
            memory.successors[new] = memory.successors[old]
            for group in range(len(memory.pooled)):
                memory.pooled[group, new] = memory.pooled[group, old]
            for user in range(len(memory.tallies)):
                memory.tallies[user, new] = memory.tallies[user, old]
        pair.first = usage.outcomes
        usage.outcomes += max(2 * size, 1)
    pair.width = size + 1
    usage.widest = max(usage.widest, size + 1)
    memory.successors[pair.first + size] = successor
    return int(pair.first + size)


@part
def is_repeat(
    memory: Memory, user: int, pair: int, outcome: int, reward: float, done: bool
) -> bool:
    """Say whether a step is just what a pair has always given, and so moves no chance or mean."""
    tally = memory.tallies[user, outcome]
    return (  # type: ignore[no-any-return]
        0 < tally.count == memory.totals[user, pair]
        and tally.reward == reward
        and tally.continuation == (not done)
    )


@part
def record(
    memory: Memory, user: int, pair: int, outcome: int, reward: float, done: bool, kept: float
) -> None:
    """Count an outcome in a user's model (Katagami, Nitta and Miyazaki, equation 2).

    The pair's earlier counts are first multiplied by `kept`, which is below 1 in a model that
    forgets.
    """
    if memory.totals[user, pair] == 0:
        memory.tried[user, memory.n_tried[user]] = pair
        memory.n_tried[user] += 1
    place, pooled = memory.pairs[pair], memory.pooled[EVERYONE]
    place.visits += 1
    memory.totals[user, pair] = memory.totals[user, pair] * kept + 1
    if kept < 1:
        for earlier in range(place.first, place.first + place.width):
            tally = memory.tallies[user, earlier]
            add_to(pooled[earlier], tally.count * (kept - 1), tally.reward, tally.continuation)
            tally.count *= kept
    tally, continuation = memory.tallies[user, outcome], 0.0 if done else 1.0
    tally.count += 1
    tally.reward += (reward - tally.reward) / tally.count
    tally.continuation += (continuation - tally.continuation) / tally.count
    add_to(pooled[outcome], 1.0, reward, continuation)


@rule
def add_to(pooled: Any, count: float, reward: float, continuation: float) -> None:
    """Add `count` observations with these means to a group's sums."""
    pooled.count += count
    pooled.reward += count * reward
    pooled.continuation += count * continuation
