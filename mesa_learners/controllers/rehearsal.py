"""Controllers that pick the past user whose model is rehearsed.

This is step 8 of Figure 4 in Katagami, Nitta and Miyazaki.
"""

from typing import Any, ClassVar

import numpy as np

from mesa_learners.controllers.base import Controller
from mesa_learners.jit.compiling import loop
from mesa_learners.jit.records import HasRecord, Record, RecordField, RecordStore, record_type
from mesa_learners.jit.streams import advance, stream_for, uniform
from mesa_learners.learners.live import Values
from mesa_learners.overrides import is_stock, stock

NOBODY, AT_RANDOM, IN_TURN, BY_ROULETTE, THE_BEST = range(5)
REHEARSAL = record_type(stream="u8", rule="i8", turns="i8", picked="i8")


@loop
def pick_place(controller: Record, similarities: Any) -> int:
    """Return the place in `similarities` of the user to rehearse, or −1 for nobody."""
    n_others = len(similarities)
    if controller.rule == NOBODY or n_others == 0:
        return -1
    if controller.rule == IN_TURN:
        controller.turns += 1
        return (controller.turns - 1) % n_others  # type: ignore[no-any-return]
    controller.stream = advance(controller.stream)
    draw = uniform(controller.stream)
    # For the most similar user, only those who tie for the top count, so ties break at random.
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


class Rehearsal(Controller, HasRecord):
    """A controller that has nobody rehearsed. Subclass it and override `pick`.

    Attributes:
        similarities: The last evaluation signal: how well each other user fits this one.
    """

    rule: ClassVar[int] = NOBODY
    _picked = RecordField[int](REHEARSAL, "picked")

    def __init__(self) -> None:
        self._store = RecordStore(np.zeros(1, REHEARSAL))
        self._record["rule"] = self.rule
        self.similarities: Values = np.ones(0)
        self._set_picked(None)

    @property
    def picked(self) -> int | None:
        """What `pick` last returned."""
        return None if self._picked < 0 else self._picked

    def seed(self, run_seed: int, agent: int = 0) -> None:
        """Key the controller's random stream."""
        self._record["stream"] = stream_for(run_seed, agent, "rehearsal")

    def is_stock(self) -> bool:
        """Say whether compiled loops may stand in for this controller's methods."""
        return super().is_stock() and is_stock(self, "pick")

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
        self._set_picked(place)

    @stock
    def pick(self, similarities: Values) -> int | None:
        """Return the place in `similarities` of the user to rehearse, or `None` for nobody."""
        place = pick_place(self._record, np.array(similarities, float).ravel())
        return None if place < 0 else place

    def _set_picked(self, place: int | None) -> None:
        Rehearsal._picked.write(self, -1 if place is None else int(place))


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
