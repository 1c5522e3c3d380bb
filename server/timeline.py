"""A run that can be wound forward and back."""

import copy
import time
from collections.abc import Callable
from typing import Any, Generic, NamedTuple, TypeVar

from mesa_learners import LearningModel
from mesa_learners.model import Columns
from server.history import History

Model = TypeVar("Model", bound=LearningModel)

MAX_SNAPSHOTS = 8


class _Snapshot(NamedTuple):
    position: int
    rows: int
    model: Any


class Timeline(Generic[Model]):
    """A model and its history. Going back restores a copy of the model and replays from there.

    Args:
        model: A model that has not run yet.
        length: The number of steps in the run.
        run: Takes a model on by so many steps, and returns the rows for its history.

    Attributes:
        position: The number of steps that `model` has taken.
    """

    def __init__(self, model: Model, length: int, run: Callable[[Model, int], Columns]) -> None:
        self.model, self.length, self._run = model, length, run
        self.position = 0
        self.history = History()
        self._edits: dict[int, dict[str, Any]] = {}
        self._snapshots = [_Snapshot(0, 0, copy.deepcopy(model))]
        self._seconds_between_snapshots, self._seconds_since_snapshot = 0.05, 0.0
        self._was_cut_short = False

    def edit(self, **attributes: Any) -> None:
        """Set attributes of the model, now and in any replay. Later edits are dropped."""
        for name, value in attributes.items():
            setattr(self.model, name, value)
        self._edits = {at: edit for at, edit in self._edits.items() if at < self.position}
        self._edits[self.position] = attributes
        self._snapshots = [kept for kept in self._snapshots if kept.position <= self.position]

    def edited(self, name: str) -> Any:
        """Return the latest value that `edit` has given an attribute by now, or `None`."""
        past = [edit for at, edit in self._edits.items() if at <= self.position and name in edit]
        return past[-1][name] if past else None

    def go_toward(self, target: int, seconds: float) -> None:
        """Move to step `target`, or as near to it as about `seconds` of work allows."""
        deadline = time.perf_counter() + seconds
        if target < self.position or self._was_cut_short:
            snapshot = [kept for kept in self._snapshots if kept.position <= target][-1]
            self.model, self.position = copy.deepcopy(snapshot.model), snapshot.position
            self.history.truncate(snapshot.rows)
            self._was_cut_short = False
        steps = 1
        while self.position < target:
            stops = [at for at in self._edits if at > self.position]
            took = self._advance(min(target, self.position + steps, *stops) - self.position)
            if (left := deadline - time.perf_counter()) <= 0:
                break
            steps *= 4 if 4 * took < left else 1

    def _advance(self, steps: int) -> float:
        started = time.perf_counter()
        for name, value in self._edits.get(self.position, {}).items():
            setattr(self.model, name, value)
        self._was_cut_short = True  # It stays so if the model raises.
        self.history.append(self._run(self.model, steps))
        self._was_cut_short = False
        self.position += steps
        took = time.perf_counter() - started
        if self.position > self._snapshots[-1].position:
            self._seconds_since_snapshot += took
            if self._seconds_since_snapshot > self._seconds_between_snapshots:
                self._take_snapshot()
        return took

    def _take_snapshot(self) -> None:
        if len(self._snapshots) == MAX_SNAPSHOTS:
            del self._snapshots[1::2]
            self._seconds_between_snapshots *= 2
        model = copy.deepcopy(self.model)
        self._snapshots.append(_Snapshot(self.position, len(self.history), model))
        self._seconds_since_snapshot = 0.0
