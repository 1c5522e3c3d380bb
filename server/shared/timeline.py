"""A run that can be wound forward and back."""

import copy
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeVar

from mesa_learners import LearningModel
from mesa_learners.model import Columns
from server.shared.history import History

Model = TypeVar("Model", bound=LearningModel)

MAX_SNAPSHOTS = 8
# A block's rows are all in memory at once.
_MOST_STEPS_IN_A_BLOCK = 4**8


class Change(Protocol):
    """Something that is done to a model between two steps."""

    @property
    def subject(self) -> Hashable:
        """What it changes. Of the changes to one subject at one step, only the last is kept."""

    def apply(self, model: Any) -> None:
        """Make the change."""

    def describe(self, model: Any) -> str:
        """Return it in a few words."""


class _Snapshot(NamedTuple):
    """A model as it was before the changes at its position."""

    position: int
    rows: int
    model: Any


class Timeline(Generic[Model]):
    """A model and its history. Going back restores a copy of the model and replays from there.

    Args:
        model: The model at the start.
        length: The most steps in the run.
        run: Takes a model on by so many steps, and returns the rows for its history.
        changes: The changes to make on the way, by position.

    Attributes:
        length: The steps in the run: `most_steps`, or fewer once the model has ended sooner.
        changes: The changes that are made on the way, by position.
        start: The steps that the model had taken before this run.
        position: The steps that `model` has taken since.
    """

    changes: dict[int, list[Change]]

    def __init__(
        self,
        model: Model,
        length: int,
        run: Callable[[Model, int], Columns],
        changes: Mapping[int, Sequence[Change]] = {},
    ) -> None:
        self.model, self._run, self.most_steps = model, run, length
        self.start, self.position = model.elapsed, 0
        self.history = History()
        self._snapshots = [_Snapshot(0, 0, copy.deepcopy(model))]
        self._begin(changes)

    def restart(self, changes: Mapping[int, Sequence[Change]]) -> None:
        """Go back to the start, with these changes in place of all that were made."""
        del self._snapshots[1:]
        self._restore(self._snapshots[0])
        self._begin(changes)

    def change(self, change: Change) -> None:
        """Change the model now, and in any replay. Later changes are dropped."""
        change.apply(self.model)
        now = self.position
        others = [made for made in self.changes.get(now, []) if made.subject != change.subject]
        self.changes = {at: made for at, made in self.changes.items() if at < now}
        self.changes[now] = [*others, change]
        self._snapshots = [kept for kept in self._snapshots if kept.position <= now]
        if self.model.running:
            self.length = self.most_steps

    def all_changes(self) -> list[tuple[int, Change]]:
        """Return the changes, past and to come, each with its position."""
        return [(at, change) for at, made in self.changes.items() for change in made]

    def in_force(self, subject: Hashable) -> Change | None:
        """Return the latest change that has been made to a subject by now."""
        past = [change for at, change in self.all_changes() if at <= self.position]
        return next((change for change in reversed(past) if change.subject == subject), None)

    def go_toward(self, target: int, seconds: float) -> None:
        """Move to step `target`, or as near to it as about `seconds` of work allows."""
        deadline = time.perf_counter() + seconds
        if target < self.position or self._was_cut_short:
            self._restore([kept for kept in self._snapshots if kept.position <= target][-1])
            self._arrive()
        steps = 1
        while self.position < min(target, self.length):
            stops = [at for at in self.changes if at > self.position]
            took = self._advance(min(target, self.position + steps, *stops) - self.position)
            if (left := deadline - time.perf_counter()) <= 0:
                break
            steps *= 4 if 4 * took < left and steps < _MOST_STEPS_IN_A_BLOCK else 1

    def _begin(self, changes: Mapping[int, Sequence[Change]]) -> None:
        self.length = self.most_steps
        self.changes = {at: list(made) for at, made in changes.items() if at < self.length}
        self._seconds_between_snapshots, self._seconds_since_snapshot = 0.05, 0.0
        self._arrive()

    def _restore(self, snapshot: _Snapshot) -> None:
        self.model, self.position = copy.deepcopy(snapshot.model), snapshot.position
        self.history.truncate(snapshot.rows)

    def _advance(self, steps: int) -> float:
        started = time.perf_counter()
        self._was_cut_short = True  # It stays so if the model raises.
        self.history.append(self._run(self.model, steps))
        self.position = self.model.elapsed - self.start
        took = time.perf_counter() - started
        if self.position > self._snapshots[-1].position:
            self._seconds_since_snapshot += took
            if self._seconds_since_snapshot > self._seconds_between_snapshots:
                self._take_snapshot()
        self._arrive()
        return took

    def _arrive(self) -> None:
        self._was_cut_short = True
        for change in self.changes.get(self.position, []):
            change.apply(self.model)
        if not self.model.running:
            self.length = self.position
        self._was_cut_short = False

    def _take_snapshot(self) -> None:
        if len(self._snapshots) == MAX_SNAPSHOTS:
            del self._snapshots[1::2]
            self._seconds_between_snapshots *= 2
        started = time.perf_counter()
        model = copy.deepcopy(self.model)
        self._snapshots.append(_Snapshot(self.position, len(self.history), model))
        # A large model is copied less often, so that copying does not slow the play.
        self._seconds_since_snapshot = -5 * (time.perf_counter() - started)
