"""How well other users' models fit the current user's: the learner's evaluation of them.

A similarity is a mean of scores over the pairs that both users have tried. A step changes one
pair's score, so the sums are kept up to date at a cost that does not depend on the number of
pairs.
"""

import math
from typing import Any, Literal, get_args

import numpy as np

from mesa_learners.jit.compiling import loop, rule
from mesa_learners.jit.records import record_type
from mesa_learners.learners.dyna.memory import Memory

Measure = Literal["total-variation", "likelihood"]
MEASURES = get_args(Measure)
TOTAL_VARIATION, LIKELIHOOD = range(2)

FIT = record_type(user="i8", score="i8", shared="i8", rehearsals="i8")
"""Another user: the summed score of the pairs shared with this one, and their number."""

SURPRISE_FLOOR = 0.01
"""The likelihood of an outcome that the other user never had."""

# Not plain ints, for each of which Numba would compile `add_scores` anew.
ADD, REMOVE = np.int64(1), np.int64(-1)

# Scores are summed as whole numbers, so that adding and removing one leaves no rounding error.
_UNIT = 2.0**36


@rule
def agreement(mine: Any, theirs: Any) -> float:
    """Return how alike two tallies of one outcome are, from 0 to 1.

    This is (1 − |r − r′| / (|r| + |r′|)) × (1 − |g − g′|), for mean rewards r and continuations
    g. It is 1 for the same reward, and 0 where one user is paid and the other is not.
    """
    alike = 1.0 - abs(mine.continuation - theirs.continuation)
    if mine.reward != theirs.reward:
        alike *= 1.0 - abs(mine.reward - theirs.reward) / (abs(mine.reward) + abs(theirs.reward))
    return alike  # type: ignore[no-any-return]


@rule
def add_scores(memory: Memory, user: int, pair: Any, measure: int, fits: Any, sign: Any) -> None:
    """Add one pair's score against each other user to `fits`, or remove it.

    With p and p′ the two users' chances of an outcome, the score is Σ min(p, p′) × agreement,
    which is 1 less the total-variation distance, or Σ p × log(p′ × agreement).
    """
    if memory.totals[user, pair] == 0:
        return
    first, width = memory.pairs[pair].first, memory.pairs[pair].width
    my_share = 1 / memory.totals[user, pair]
    for index in range(len(fits)):
        fit = fits[index]
        if memory.totals[fit.user, pair] == 0:
            continue
        their_share, score = 1 / memory.totals[fit.user, pair], 0.0
        for outcome in range(first, first + width):
            mine, theirs = memory.tallies[user, outcome], memory.tallies[fit.user, outcome]
            my_chance, their_chance = mine.count * my_share, theirs.count * their_share
            alike = agreement(mine, theirs)
            if measure == TOTAL_VARIATION:
                score += min(my_chance, their_chance) * alike
            elif my_chance > 0:
                score += my_chance * math.log(max(their_chance * alike, SURPRISE_FLOOR))
        fit.score += sign * math.floor(score * _UNIT + 0.5)
        fit.shared += sign


@loop
def add_all_scores(memory: Memory, user: int, measure: int, fits: Any) -> None:
    """Add the score of every pair that `user` has tried to `fits`."""
    for index in range(memory.n_tried[user]):
        add_scores(memory, user, np.int64(memory.tried[user, index]), measure, fits, ADD)


@rule
def fill_similarities(fits: Any, measure: int, similarities: Any) -> None:
    """Write each other user's similarity, from 0 to 1. It is 1 where no pair is shared."""
    for index in range(len(fits)):
        fit = fits[index]
        if fit.shared == 0:
            similarities[index] = 1.0
        else:
            mean = fit.score / (fit.shared * _UNIT)
            similarities[index] = mean if measure == TOTAL_VARIATION else math.exp(mean)
