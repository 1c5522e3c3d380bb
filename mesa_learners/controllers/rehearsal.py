"""Controllers that pick the past user whose model is rehearsed, and the agent that has one.

This is step 8 of Figure 4 in Katagami, Nitta and Miyazaki.
"""

import math
from collections.abc import Hashable, Sequence
from typing import Any, ClassVar

import numpy as np

from mesa_learners.agent import LearningAgent
from mesa_learners.controllers.base import Controller
from mesa_learners.jit.compiling import loop
from mesa_learners.jit.rows import Cell, Row, Rows, RowView, row_type
from mesa_learners.jit.streams import advance, stream_for, uniform
from mesa_learners.learners.dyna.learner import DynaLearner, Values
from mesa_learners.overrides import is_stock, stock

NOBODY, AT_RANDOM, IN_TURN, BY_ROULETTE, THE_BEST = range(5)
REHEARSAL = row_type(stream="u8", rule="i8", turns="i8", picked="i8")


@loop
def pick_place(controller: Row, similarities: Any) -> int:
    """Return the place in `similarities` of the user to rehearse, or −1 for nobody."""
    n_others = len(similarities)
    if controller.rule == NOBODY or n_others == 0:
        return -1
    if controller.rule == IN_TURN:
        controller.turns += 1
        return (controller.turns - 1) % n_others  # type: ignore[no-any-return]
    controller.stream = advance(controller.stream)
    draw = uniform(controller.stream)
    # The best is a roulette among those who tie for it.
    least, total = 0.0, 0.0
    for place in range(n_others if controller.rule != AT_RANDOM else 0):
        if controller.rule == THE_BEST and similarities[place] > least:
            least, total = similarities[place], 0.0
        total += similarities[place] if similarities[place] >= least else 0.0
    if total == 0:
        return int(draw * n_others)
    passed = 0.0
    for place in range(n_others - 1):
        passed += similarities[place] if similarities[place] >= least else 0.0
        if passed > draw * total:
            return place
    return n_others - 1


class Rehearsal(Controller, RowView):
    """A controller that has nobody rehearsed. Subclass it and override `pick`.

    Attributes:
        similarities: The last evaluation signal: how well each other user fits this one.
    """

    rule: ClassVar[int] = NOBODY
    _picked = Cell[int](REHEARSAL, "picked")

    def __init__(self) -> None:
        self._rows, self._index = Rows(np.zeros(1, REHEARSAL)), 0
        self._row["rule"] = self.rule
        self.similarities: Values = np.ones(0)
        self.picked = None

    @property
    def records(self) -> Any:
        """The controller's one row of `REHEARSAL`, for compiled code."""
        return self._rows.records

    @property
    def picked(self) -> int | None:
        """What `pick` last returned."""
        return None if self._picked < 0 else self._picked

    @picked.setter
    def picked(self, place: int | None) -> None:
        Rehearsal._picked.write(self, -1 if place is None else place)

    def seed(self, run_seed: int, agent: int = 0) -> None:
        """Key the controller's random stream."""
        self._row["stream"] = stream_for(run_seed, agent, "rehearsal")

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this controller's methods."""
        return super().is_stock() and is_stock(self, "pick")

    @stock
    def shape(self, reward: float, neighborhood_mean: float) -> float:
        """Return the reward as it is."""
        return reward

    @stock
    def receive(self, evaluation: Any) -> None:
        """Take the similarity of each other user."""
        self.similarities = np.array(evaluation, float, ndmin=1)

    @stock
    def adapt(self) -> None:
        """Pick the user to rehearse, if there is any other."""
        n_others = len(self.similarities)
        place = self.pick(self.similarities) if n_others else None
        if place is not None and not (
            isinstance(place, int | np.integer) and 0 <= place < n_others
        ):
            raise ValueError(
                f"{type(self).__name__}.pick should return None or a place in similarities, "
                f"from 0 to {n_others - 1}; got {place!r}"
            )
        self.picked = None if place is None else int(place)

    @stock
    def pick(self, similarities: Values) -> int | None:
        """Return the place in `similarities` of the user to rehearse, or `None` for nobody."""
        place = pick_place(self._row, np.ascontiguousarray(similarities, float))
        return None if place < 0 else place


class RandomRehearsal(Rehearsal):
    """Picks a past user uniformly."""

    rule = AT_RANDOM


class RoundRehearsal(Rehearsal):
    """Picks every past user in turn, one a step."""

    rule = IN_TURN


class RouletteRehearsal(Rehearsal):
    """Picks a past user with a chance in proportion to similarity."""

    rule = BY_ROULETTE


class BestRehearsal(Rehearsal):
    """Picks the most similar past user, with ties broken at random."""

    rule = THE_BEST


class DynaAgent(LearningAgent):
    """M-MULA: the learner evaluates its past users, and the controller picks one to rehearse.

    Call `meet` when the user changes, and then `act` and `learn` as for any `LearningAgent`.
    Override `similarity` to compare users your own way.
    """

    learner: DynaLearner
    controller: Rehearsal
    evaluation: Any

    def __init__(
        self, model: Any, learner: DynaLearner, controller: Rehearsal | None = None
    ) -> None:
        super().__init__(model, learner, controller or Rehearsal())

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this agent and its parts."""
        methods = ("act", "learn", "choose", "filter", "evaluate", "similarity")
        return is_stock(self, *methods) and self.learner.is_stock() and self.controller.is_stock()

    def meet(self, user: Hashable) -> None:
        """Turn to a user, new or known."""
        self.learner.meet(user)
        self.controller.picked = None

    @property
    def rehearsed(self) -> Any:
        """The user whose model was rehearsed after the last step, or `None`."""
        place, learner = self.controller.picked, self.learner
        return None if place is None else learner.users[learner.fits["user"][place]]

    @property
    def rehearsals(self) -> dict[Any, int]:
        """How often each other user's model has been rehearsed since the user last changed."""
        counts = self.learner.fits["rehearsals"].tolist()
        return dict(zip(self.learner.others, counts, strict=True))

    @stock
    def learn(
        self,
        reward: float,
        next_state: Hashable = None,
        others: Sequence[Any] = (),
        done: bool = False,
    ) -> None:
        """Learn from the last action, and then from the model of the user who is picked."""
        super().learn(reward, next_state, others, done)
        if self.controller.similarities.shape != self.learner.fits.shape:
            raise ValueError(
                f"{type(self).__name__}.evaluate should return a number for each of "
                f"learner.others; got {self.evaluation!r}"
            )
        if self.controller.picked is not None:
            self.learner.fits["rehearsals"][self.controller.picked] += 1
            self.learner.rehearse(self.rehearsed)

    @stock
    def evaluate(self, others: Sequence[Any]) -> Any:
        """Return the `similarity` of each of `learner.others`; 1 where it would go unread."""
        if is_stock(self, "similarity"):
            if self.controller.rule < BY_ROULETTE and self.controller.is_stock():
                return np.ones(len(self.learner.fits))
            return self.learner.similarities()
        similarities = [self.similarity(user) for user in self.learner.others]
        for value in similarities:
            if not isinstance(value, int | float | np.number) or not 0 <= value < math.inf:
                raise ValueError(
                    f"{type(self).__name__}.similarity should return a finite number that is "
                    f"at least 0; got {value!r}"
                )
        return np.array(similarities, float)

    @stock
    def similarity(self, other: Hashable) -> float:
        """Return how well another user's model fits the current user's. It is never negative."""
        return float(self.learner.similarities()[self.learner.others.index(other)])
