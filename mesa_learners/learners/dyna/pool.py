"""The arrays that a learner which pools its users keeps besides their models."""

from typing import Any, NamedTuple, Self

import numpy as np

from mesa_learners.jit.records import record_type
from mesa_learners.learners.dyna.memory import enlarged

VOTES, FIRST_GROUP, MAX_GROUPS = 1, 2, 34
"""The rows of `Memory.pooled` after `EVERYONE` in a learner that groups its users.

`VOTES` sums all users' means, with each user counted once. Then come 32 groups of users who
are alike, and that number bounds the cost of a step.
"""

POOL = record_type(
    prior_weight="f8",
    enough_visits="f8",
    groups_users="i8",
    # The estimates of all pairs go out of date when this changes.
    edition="i8",
    estimated_user="i8",
    swept="i8",
    saved_backups="i8",
    steps="i8",
    payments="i8",
    # The route to the nearest unexplored state. Each search and each route has a new number.
    searches="i8",
    route="i8",
    target="i8",
    patience="i8",
    discoveries="i8",
    # The groups. `regroupings` is the clock by which they are founded.
    regroupings="i8",
    founded=f"{MAX_GROUPS}i8",
    members=f"{MAX_GROUPS}i8",
    weights=f"{MAX_GROUPS}f8",
    scratch=f"{MAX_GROUPS}f8",
)

STATE = record_type(
    actions_tried="i8",
    edition="i8",
    # Squared deviations of rewards, from each outcome's mean and from each user's own mean.
    squares="f8",
    repeats="f8",
    own_squares="f8",
    own_repeats="f8",
    # Whether arriving here has ended some users' episodes and not others', or one user's at times.
    endings_differ="i8",
    endings_vary="i8",
)

WAYPOINT = record_type(
    explored="i8",
    route="i8",
    action="i8",
    # The value of `discoveries` when no unexplored state could be reached from here, plus 1.
    dead_end="i8",
    search="i8",
    parent="i8",
    parent_action="i8",
    next_in_queue="i8",
)

ESTIMATE = record_type(reward="f8", observations="f8")

USER = record_type(
    steps="i8",
    unpaid="i8",
    group="i8",
    regrouped="i8",
    next_regrouping="i8",
    evidence=f"{MAX_GROUPS}f8",
)


class Pool(NamedTuple):
    """What pooling, grouping and directed exploration keep.

    Attributes:
        totals: One record of `POOL`: settings and counters.
        states: How many of each state's actions were tried, and how its rewards vary.
        waypoints: Each state's part in the search for unexplored states.
        users: Each user's steps, group, and log-likelihood under each group.
        estimates: Each pair's expected reward for the current user.
        onward: Each outcome's chance for the current user, times its continuation.
        preferences: Room for one state's values as exploration sees them.
    """

    totals: Any
    states: Any
    waypoints: Any
    users: Any
    estimates: Any
    onward: Any
    preferences: Any

    @classmethod
    def empty(cls, actions: int) -> Self:
        """Return a pool with room for nothing."""
        totals = np.zeros(1, POOL)
        totals["estimated_user"] = -1
        records = (np.zeros(0, kind) for kind in (STATE, WAYPOINT, USER, ESTIMATE))
        return cls._make((totals, *records, np.zeros(0), np.zeros(actions)))

    def with_room(self, users: int, states: int, outcomes: int) -> Self:
        """Return this pool with room for at least so many of each."""
        return self._replace(
            states=enlarged(self.states, states),
            waypoints=enlarged(self.waypoints, states),
            users=enlarged(self.users, users),
            estimates=enlarged(self.estimates, states * len(self.preferences)),
            onward=enlarged(self.onward, outcomes),
        )
