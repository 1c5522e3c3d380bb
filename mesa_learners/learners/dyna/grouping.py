"""Groups of users who are alike, and how well each group explains one user's outcomes.

This is a mixture model that is fitted as the data come. A user's evidence for a group is the
log-likelihood of the user's outcomes under the group's other members, less that under all
other users. There are never more than `MAX_GROUPS`, so no cost here grows with the users.
"""

import math
from typing import Any

import numpy as np

from mesa_learners.jit.compiling import loop, part
from mesa_learners.learners.dyna.memory import EVERYONE, Memory, add_to
from mesa_learners.learners.dyna.pool import FIRST_GROUP, VOTES, Pool

SHRINKAGE = 0.5
"""A group's counts of an action are topped up with so many observations of the typical user."""

EVERYONES_SHARE = 0.05
"""The prior weight of `EVERYONE`, beside that of all groups. A group's is √members."""

CLEAR_EVIDENCE = 2.0
"""While there is room for a new group, a user joins an old one only on this much evidence."""

NEGLIGIBLE = 0.01
"""A group with less weight than this is left out of estimates."""

FIRST_REGROUPING, REGROUPING_GROWTH = 4, 1.5
"""A user's group is chosen after 4 steps, and again whenever the steps have grown by half."""

# Sums from which a user's own part was subtracted may hold this much rounding error.
TINY = 1e-9


@part
def group_of(pool: Pool, user: Any) -> int:
    """Return a user's group; `EVERYONE` if there is none, or it has been dissolved."""
    own = pool.users[user]
    return own.group if pool.totals[0].founded[own.group] <= own.regrouped else EVERYONE


@part
def others_sums(memory: Memory, group: Any, outcome: Any, user: Any, is_member: bool) -> Any:
    """Return a group's count, reward and continuation of an outcome, without one user's."""
    sums, own = memory.pooled[group, outcome], memory.tallies[user, outcome]
    count = own.count if is_member else 0.0
    if sums.count - count < TINY:
        return 0.0, 0.0, 0.0
    return (
        sums.count - count,
        sums.reward - count * own.reward,
        sums.continuation - count * own.continuation,
    )


@part
def typical_sums(memory: Memory, outcome: Any, user: Any) -> Any:
    """Return all other users' `others_sums`, with the means of the typical user.

    Users repeat what pays them, so a mean over observations would be that of the best paid.
    """
    count = others_sums(memory, EVERYONE, outcome, user, True)[0]
    votes, own = memory.pooled[VOTES, outcome], memory.tallies[user, outcome]
    own_vote = min(own.count, 1.0)
    scale = count / max(votes.count - own_vote, TINY)
    reward = votes.reward - own_vote * own.reward
    return count, scale * reward, scale * (votes.continuation - own_vote * own.continuation)


@part
def others_total(memory: Memory, group: Any, number: Any, user: Any, is_member: bool) -> float:
    """Return how often a group has tried a pair, without one user."""
    pair, total = memory.pairs[number], -memory.totals[user, number] if is_member else 0.0
    for outcome in range(pair.first, pair.first + pair.width):
        total += memory.pooled[group, outcome].count
    return total if total >= TINY else 0.0


@part
def reward_variance(pool: Pool, state: Any) -> float:
    """Return how much the reward of one outcome of a state varies, over all users."""
    return pool.states[state].squares / max(pool.states[state].repeats, 1.0)  # type: ignore[no-any-return]


@part
def reward_noise(pool: Pool, state: Any) -> float:
    """Return how much the reward of one outcome of a state varies for one user."""
    return pool.states[state].own_squares / max(pool.states[state].own_repeats, 1.0)  # type: ignore[no-any-return]


@part
def tells_users_apart(memory: Memory, pool: Pool, number: int) -> bool:
    """Say whether a pair has had more than one result."""
    pair = memory.pairs[number]
    sums = memory.pooled[EVERYONE, pair.first]
    return (  # type: ignore[no-any-return]
        pair.width > 1
        or 0 < sums.continuation < sums.count
        or pool.states[number // len(pool.preferences)].squares > 0
    )


@loop
def add_evidence(
    memory: Memory, pool: Pool, user: int, number: Any, sign: float, evidence: Any
) -> None:
    """Add the evidence of a user's outcomes of one pair to `evidence`, or remove it.

    Next states are multinomial, endings Bernoulli and rewards normal. Users of one kind still
    differ a little, so repeats count for less and less: `prior_weight` observations at most.
    """
    totals, pair, own_total = pool.totals[0], memory.pairs[number], memory.totals[user, number]
    all_total = others_total(memory, EVERYONE, number, user, True)
    if own_total == 0 or all_total == 0 or not tells_users_apart(memory, pool, number):
        return
    weight = sign * totals.prior_weight / (totals.prior_weight + own_total - 1)
    variance = reward_variance(pool, number // len(pool.preferences))
    own_group, borrowed = group_of(pool, user), SHRINKAGE / all_total
    group_totals = totals.scratch
    for group in range(FIRST_GROUP, len(memory.pooled)):
        group_totals[group] = others_total(memory, group, number, user, group == own_group)
    for outcome in range(pair.first, pair.first + pair.width):
        own = memory.tallies[user, outcome]
        all_count, all_reward, all_onward = typical_sums(memory, outcome, user)
        if own.count == 0 or all_count == 0:
            continue
        usual_reward, usual_onward = all_reward / all_count, all_onward / all_count
        for group in range(FIRST_GROUP, len(memory.pooled)):
            if group_totals[group] == 0:
                continue
            count, reward, onward = others_sums(memory, group, outcome, user, group == own_group)
            count += borrowed * all_count
            score = math.log(count * all_total / ((group_totals[group] + SHRINKAGE) * all_count))
            if variance > TINY * usual_reward**2:
                miss = own.reward - (reward + borrowed * all_reward) / count
                score += ((own.reward - usual_reward) ** 2 - miss**2) / (2 * variance)
            if TINY < usual_onward < 1 - TINY:
                chance = min(max((onward + borrowed * all_onward) / count, TINY), 1 - TINY)
                score += own.continuation * math.log(chance / usual_onward)
                score += (1 - own.continuation) * math.log((1 - chance) / (1 - usual_onward))
            evidence[group] += weight * own.count * score


@loop
def fill_evidence(memory: Memory, pool: Pool, user: int, evidence: Any) -> None:
    """Write the evidence of all a user's outcomes, under the groups as they are now."""
    for group in range(len(evidence)):
        evidence[group] = 0.0
    for index in range(memory.n_tried[user]):
        add_evidence(memory, pool, user, np.int64(memory.tried[user, index]), 1.0, evidence)


@part
def _fill_weights(pool: Pool, user: int, weights: Any) -> None:
    """Write each group's posterior chance, among those that the user has evidence on."""
    totals, own_group = pool.totals[0], group_of(pool, user)
    evidence, as_of = pool.users[user].evidence, pool.users[user].regrouped
    most, grouped = 0.0, 0.0
    for group in range(FIRST_GROUP, len(weights)):
        others = max(totals.members[group] - (group == own_group), 0)
        weights[group] = math.sqrt(others) if others and totals.founded[group] <= as_of else 0
        grouped += weights[group]
        most = max(most, evidence[group]) if weights[group] else most
    weights[VOTES] = 0.0
    weights[EVERYONE], total = max(EVERYONES_SHARE * grouped, TINY), 0.0
    for group in range(len(weights)):
        if weights[group]:
            weights[group] *= math.exp(evidence[group] - most)
            total += weights[group]
    for group in range(len(weights)):
        weights[group] *= 1 / total


@loop
def reweigh(memory: Memory, pool: Pool, user: int, tolerance: float) -> None:
    """Take up a user's weights, if they have moved by more than `tolerance` in all."""
    totals, own, moved = pool.totals[0], pool.users[user], 0.0
    if own.steps == 0:
        own.regrouped = totals.regroupings
    weights = totals.scratch[: len(memory.pooled)]
    _fill_weights(pool, user, weights)
    for group in range(len(weights)):
        moved += abs(weights[group] - totals.weights[group])
    if moved > tolerance:
        totals.edition += 1
        for group in range(len(weights)):
            totals.weights[group] = weights[group]


@loop
def add_to_group(memory: Memory, group: Any, user: int, number: Any, sign: float) -> None:
    """Add a user's tallies of one pair to a group's sums, or remove them."""
    pair = memory.pairs[number]
    for outcome in range(pair.first, pair.first + pair.width if group != EVERYONE else pair.first):
        own = memory.tallies[user, outcome]
        count = min(own.count, 1.0) if group == VOTES else own.count
        add_to(memory.pooled[group, outcome], sign * count, own.reward, own.continuation)


@loop
def regroup(memory: Memory, pool: Pool, user: int) -> None:
    """Move a user to the likeliest group, or to a new one if none beats `EVERYONE`.

    A new group takes the place of the smallest, whose members then count in `EVERYONE` alone.
    """
    totals, own = pool.totals[0], pool.users[user]
    _change_membership(memory, pool, user, group_of(pool, user), -1.0)
    own.group = EVERYONE
    fill_evidence(memory, pool, user, own.evidence)
    best, smallest = EVERYONE, FIRST_GROUP
    for group in range(FIRST_GROUP, len(memory.pooled)):
        if totals.members[group] and own.evidence[group] > own.evidence[best]:
            best = group
        smallest = group if totals.members[group] < totals.members[smallest] else smallest
    totals.regroupings += 1
    has_room = totals.members[smallest] == 0
    if best == EVERYONE or (has_room and own.evidence[best] < CLEAR_EVIDENCE):
        best = smallest
        for outcome in range(0 if has_room else memory.usage[0].outcomes):
            sums = memory.pooled[best, outcome]
            sums.count, sums.reward, sums.continuation = 0.0, 0.0, 0.0
        totals.founded[best], totals.members[best], own.evidence[best] = totals.regroupings, 0, 0.0
    own.group, own.regrouped = best, totals.regroupings
    own.next_regrouping = int(own.steps * REGROUPING_GROWTH)
    _change_membership(memory, pool, user, best, 1.0)
    totals.edition += 1


@part
def _change_membership(memory: Memory, pool: Pool, user: int, group: int, sign: float) -> None:
    if group != EVERYONE:
        pool.totals[0].members[group] += int(sign)
        for index in range(memory.n_tried[user]):
            add_to_group(memory, np.int64(group), user, np.int64(memory.tried[user, index]), sign)
