"""Learners that plan on a model with other users' counts as its prior, and explore by design."""

from typing import Any, ClassVar

import numpy as np

from mesa_learners.learners.dyna.grouping import fill_evidence
from mesa_learners.learners.dyna.learner import DynaLearner
from mesa_learners.learners.dyna.memory import EVERYONE
from mesa_learners.learners.dyna.pool import MAX_GROUPS, Pool
from mesa_learners.learners.dyna.settings import PoolingSettings
from mesa_learners.learners.live import Values
from mesa_learners.overrides import stock


class PooledLearner(DynaLearner):
    """Plans by expected backups on the user's own counts, with all others' counts as a prior.

    A new user's table is the mean of the latest 32, so that its cost does not grow.

    Args:
        prior_weight: How many observations the other users' counts of one action are worth.
        enough_visits: The learner seeks out each action until all users together have tried
            it this often.
    """

    _pool: Pool
    _averaged = slice(-32, None)

    def __init__(
        self, *arguments: Any, prior_weight: float = 8, enough_visits: float = 2, **settings: Any
    ) -> None:
        super().__init__(*arguments, **settings)
        given = {"prior_weight": prior_weight, "enough_visits": enough_visits}
        for name, value in PoolingSettings.check(given):
            self._pool.totals[name] = value
        self._pool.totals["groups_users"] = self._most_groups > 1

    @property
    def prior_weight(self) -> float:
        """How many observations the other users' counts of one action are worth."""
        return float(self._pool.totals["prior_weight"][0])

    @property
    def enough_visits(self) -> float:
        """How often each action is tried before the learner stops seeking it out."""
        return float(self._pool.totals["enough_visits"][0])

    def _reserve_more(self, users: int, states: int, outcomes: int) -> None:
        pool = self._pool or Pool.empty(len(self._actions))
        self._pool = pool.with_room(users, states, outcomes)

    def _is_learned(self, user: int, pairs: slice, values: Values) -> Any:
        return self._memory.pairs["visits"][pairs] > 0


class KindredLearner(PooledLearner):
    """Pools past users in proportion to how well they explain this user's outcomes.

    It sorts its users into groups as it goes, and weighs each group by its likelihood. It
    explores where it is unsure of a reward, and so needs no random actions by default.
    """

    defaults: ClassVar[dict[str, float]] = {"epsilon": 0.0}
    _most_groups = MAX_GROUPS

    def kinds(self) -> list[list[Any]]:
        """Return the users of each group, the largest first. Some users may be in none."""
        members: dict[int, list[Any]] = {}
        for user, group in zip(self._users, self._groups().tolist(), strict=True):
            if group != EVERYONE:
                members.setdefault(group, []).append(user)
        return sorted(members.values(), key=len, reverse=True)

    @stock
    def similarities(self) -> Values:
        """Return, for each of `others`, the chance that the current user is like their group.

        The alternative is being like the typical user, so ½ means that nothing tells them apart.
        """
        others = self._current_fits()["user"]
        return self._likeness(self._user)[self._groups()[others]]  # type: ignore[no-any-return]

    def similarity_matrix(self) -> Values:
        """Return `[i, j]`: the chance that user i is like user j, in the order of `users`."""
        groups = self._groups()
        matrix = np.ones((len(groups), len(groups)))
        for number, row in enumerate(matrix):
            row[:] = self._likeness(number)[groups]
            row[number] = 1
        return matrix

    def _groups(self) -> Any:
        users, founded = self._pool.users[: len(self._users)], self._pool.totals["founded"][0]
        return np.where(founded[users["group"]] <= users["regrouped"], users["group"], EVERYONE)

    def _likeness(self, user: int) -> Values:
        """Return the chance, from even odds, that a user is like each group and not like all."""
        evidence = np.empty(MAX_GROUPS)
        fill_evidence(self._memory, self._pool, user, evidence)
        return np.asarray((1 + np.tanh(evidence / 2)) / 2)
