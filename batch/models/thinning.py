"""The two ways to keep a long run in few rows, as its blocks of steps arrive."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from batch.models.adapter import Recording, check_length
from batch.models.columns import count_rows, join, thin
from mesa_learners.model import Columns


class KeptRows:
    """The first row of a run, every `record_every`-th after it, and the last."""

    def __init__(self, recording: Recording, summed: tuple[str, ...]) -> None:
        self._recording = recording
        self._summed = () if recording.as_format_1 else summed
        self._blocks: list[Columns] = []
        # The latest row, if it is not due: it holds the sums since the last one that was.
        self._pending: Columns = {}
        self.seen = 0

    def add(self, block: Columns) -> None:
        """Take in the next rows."""
        if not (added := count_rows(block)):
            return
        every = self._recording.every
        due = np.arange(-self.seen % every, added, every)
        ends_due = len(due) > 0 and due[-1] == added - 1
        kept = thin(block, due if ends_due else np.append(due, added - 1), self._summed)
        for name in self._summed if self._pending else ():
            kept[name] = np.concatenate([kept[name][:1] + self._pending[name], kept[name][1:]])
        if len(due):
            self._blocks.append({name: column[: len(due)] for name, column in kept.items()})
        self._pending = {} if ends_due else {name: column[-1:] for name, column in kept.items()}
        self.seen += added
        check_length(self.seen // every)

    def columns(self) -> Columns:
        """Return the rows that are kept."""
        has_last = self._pending and not self._recording.as_format_1
        return join([*self._blocks, self._pending] if has_last else self._blocks)


class MeanRows:
    """The means of every `record_every` steps, each at the time of its last step.

    If they do not divide `steps`, the first mean is of fewer, so that the last ones weigh alike.
    """

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._blocks: list[Columns] = []
        # The rows since the last mean. They wait, so that no sum depends on the blocks' sizes.
        self._pending: list[Columns] = []
        self._due = (recording.steps or 0) % recording.every or recording.every
        self._averaged = self.seen = 0

    def add(self, block: Columns) -> None:
        """Take in the next rows."""
        self._pending.append(block)
        self.seen += count_rows(block)
        if self.seen >= self._due:
            ends = np.arange(self._due, self.seen + 1, self._recording.every) - self._averaged
            rows = join(self._pending)
            self._blocks.append(_means(rows, ends))
            self._pending = [{name: column[ends[-1] :] for name, column in rows.items()}]
            self._averaged += int(ends[-1])
            self._due = self._averaged + self._recording.every
        check_length(max(self.seen // self._recording.every, self.seen - self._averaged))

    def columns(self) -> Columns:
        """Return the means."""
        if rest := self.seen - self._averaged:
            return join([*self._blocks, _means(join(self._pending), np.array([rest]))])
        return join(self._blocks)


def averaged(rows: Columns, recording: Recording) -> Columns:
    """Return the `MeanRows` of a whole run."""
    means = MeanRows(recording)
    means.add(rows)
    return means.columns()


def _means(rows: Columns, ends: NDArray[np.intp]) -> Columns:
    """Return the mean of the rows up to each end. The time and any text take their last value."""
    starts, last = np.append(0, ends[:-1]), ends - 1
    sizes = ends - starts
    means: Columns = {}
    for name, column in rows.items():
        values = column[: ends[-1]]
        if values.dtype == object:
            values = pd.Series(values).infer_objects().to_numpy()
        is_number = bool(means) and values.dtype.kind in "biuf"
        means[name] = (
            np.add.reduceat(values, starts, 0, float) / sizes if is_number else values[last]
        )
    return means
