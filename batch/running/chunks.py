"""The unit of work: some runs of one condition, turned into Parquet."""

import collections
import itertools
import time
import traceback
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from batch.describing.inputs import locate
from batch.describing.settings import as_cell
from batch.models.adapter import Adapter, Recording, Run, ShouldStop
from batch.models.columns import count_rows
from batch.running.origins import Origin
from batch.storing.parts import Notes, Part, to_parquet
from batch.storing.tables import runs_table

# A chunk ends at this many values, which bounds the memory of a worker and of a reader.
MAX_VALUES = 2_000_000
# Runs side by side are fastest from about this many.
RUNS_TOGETHER = 32
_MAX_RUNS_TOGETHER = 256


@dataclass(frozen=True)
class Chunk:
    """Runs of one condition. A worker does as many as fit in `seconds`, and at least one.

    Attributes:
        key: The condition's key.
        condition: Its parameters, for the model.
        cells: The same parameters, as they stand in the results.
        columns: The columns that every condition's results should have.
        most_together: The most runs whose rows fit in memory at once.
        watched: The files whose last change goes into the outcome's origin.
    """

    key: str
    condition: dict[str, Any]
    cells: dict[str, pa.Scalar]
    runs: range
    seeds: list[int]
    seconds: float
    recording: Recording
    columns: tuple[str, ...]
    most_together: int
    watched: tuple[str, ...]


@dataclass(frozen=True)
class Failure:
    """A run that raised an exception or ended its worker."""

    condition: dict[str, Any]
    run: int
    run_seed: int
    error: str
    traceback: str = ""

    def __str__(self) -> str:
        values = "".join(f", {name}={value!r}" for name, value in self.condition.items())
        return f"Run {self.run} (run_seed={self.run_seed}{values}) failed: {self.error}"

    def as_row(self) -> dict[str, Any]:
        """Return the failure's row in failures.csv."""
        own = {name: value for name, value in vars(self).items() if name != "condition"}
        return {name: as_cell(value) for name, value in self.condition.items()} | own


@dataclass(frozen=True)
class Outcome:
    """What came of a chunk: finished runs, failed runs, and the runs that were not reached."""

    rest: range
    origin: Origin
    parts: list[Part] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


def work(
    chunk: Chunk,
    adapter: Adapter,
    files: Mapping[str, Path],
    cancelled: ShouldStop = lambda: False,
) -> Outcome:
    """Do a chunk's runs until its time or its memory is used up."""
    deadline, values = time.perf_counter() + chunk.seconds, 0
    done: list[Run | Failure] = []
    for group in _groups(chunk, adapter, locate(chunk.condition, adapter.paths, files), cancelled):
        if cancelled():
            break  # These runs may have been cut short.
        done += group
        tables = (rows for run in group if isinstance(run, Run) for rows in run.tables.values())
        values += sum(len(rows) * count_rows(rows) for rows in tables)
        if values >= MAX_VALUES or time.perf_counter() >= deadline:
            break
    parts, start = [], 0
    for _, stretch in itertools.groupby(done, type):
        stop = start + len(alike := list(stretch))
        if runs := [run for run in alike if isinstance(run, Run)]:
            parts.append(_part(chunk, slice(start, stop), runs))
        start = stop
    failures = [run for run in done if isinstance(run, Failure)]
    return Outcome(chunk.runs[len(done) :], Origin.here(chunk.watched), parts, failures)


def _groups(
    chunk: Chunk, adapter: Adapter, values: Mapping[str, Any], cancelled: ShouldStop
) -> Iterator[list[Run] | list[Failure]]:
    """Yield the chunk's runs in order: side by side while the model can, and then one by one."""
    done, size = 0, min(RUNS_TOGETHER, chunk.most_together)
    while size and done < len(chunk.seeds):
        left, start = chunk.seeds[done:], time.perf_counter()
        # A few runs left over would be slow on their own.
        seeds = left if len(left) < 2 * size else left[:size]
        try:
            runs = adapter.run_together(values, seeds, chunk.recording, cancelled)
        except KeyboardInterrupt:
            if cancelled():
                return
            raise
        except (Exception, SystemExit):
            runs = None  # One by one, a bad seed is one failed run.
        if runs is None:
            break
        yield runs
        done += len(seeds)
        if time.perf_counter() - start < chunk.seconds / 10:
            size = min(2 * size, _MAX_RUNS_TOGETHER, chunk.most_together)
    has_trace = False
    for run, seed in zip(chunk.runs[done:], chunk.seeds[done:], strict=True):
        try:
            finished = adapter.run(values, seed, chunk.recording, cancelled)
        except (Exception, SystemExit) as error:
            trace, has_trace = "" if has_trace else traceback.format_exc(), True
            yield [Failure(chunk.condition, run, seed, f"{type(error).__name__}: {error}", trace)]
        else:
            yield [finished]


def _part(chunk: Chunk, places: slice, runs: list[Run]) -> Part:
    def table(name: str, expected: tuple[str, ...] = ()) -> pa.Table:
        rows = [run.tables.get(name, {}) for run in runs]
        return runs_table(chunk.cells, chunk.runs[places], chunk.seeds[places], rows, expected)

    companions = dict.fromkeys(
        name
        for run in runs
        for name, rows in run.tables.items()
        if name != "results" and count_rows(rows)
    )
    warnings = collections.Counter(text for run in runs for text in dict.fromkeys(run.warnings))
    # The results come last: a part counts as done once they are stored.
    tables = {name: to_parquet(table(name)) for name in companions}
    notes = Notes(list(companions), dict(warnings))
    tables["results"] = to_parquet(table("results", chunk.columns), notes)
    return Part(chunk.runs[places], tables)
