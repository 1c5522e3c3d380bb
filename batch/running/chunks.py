"""The unit of work: some runs of one condition, turned into Parquet."""

import itertools
import time
import traceback
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from batch.describing.experiment import locate
from batch.describing.settings import Settings
from batch.models.players import Engine
from batch.storing.tables import runs_table, to_parquet
from mesa_learners.model import Columns

# A chunk ends at this many values, which bounds the memory of a worker and of a reader.
_MAX_VALUES = 2_000_000


@dataclass(frozen=True)
class Chunk:
    """Runs of one condition. A worker does as many as fit in `seconds`, and at least one.

    Attributes:
        key: The condition's key.
        condition: Its parameters, for the model.
        cells: The same parameters, as they stand in the results.
        columns: The columns that every condition's results should have.
    """

    key: str
    condition: dict[str, Any]
    cells: dict[str, pa.Scalar]
    runs: range
    seconds: float
    settings: Settings
    columns: tuple[str, ...]


@dataclass(frozen=True)
class Part:
    """Consecutive finished runs, as the contents of a Parquet file for each table."""

    runs: range
    tables: dict[str, bytes]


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


@dataclass(frozen=True)
class Outcome:
    """What came of a chunk: finished runs, failed runs, and the runs that were not reached."""

    rest: range
    parts: list[Part] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)


def work(
    chunk: Chunk,
    engine: Engine,
    files: Mapping[str, Path],
    cancelled: Callable[[], bool] = lambda: False,
) -> Outcome:
    """Do a chunk's runs until its time or its memory is used up."""
    deadline, values = time.perf_counter() + chunk.seconds, 0
    condition = locate(chunk.condition, engine.paths, files)
    finished: dict[int, tuple[Columns, Columns]] = {}
    failures: list[Failure] = []
    for run, seed in zip(chunk.runs, chunk.settings.run_seeds(chunk.runs), strict=True):
        try:
            finished[run] = engine.run(condition, seed, chunk.settings)
            values += sum(len(column) for rows in finished[run] for column in rows.values())
        except (Exception, SystemExit) as error:
            trace = "" if failures else traceback.format_exc()
            failures.append(
                Failure(chunk.condition, run, seed, f"{type(error).__name__}: {error}", trace)
            )
        if values >= _MAX_VALUES or time.perf_counter() >= deadline or cancelled():
            break
    reached = len(finished) + len(failures)
    stretches = [
        list(runs)
        for succeeded, runs in itertools.groupby(chunk.runs[:reached], finished.__contains__)
        if succeeded
    ]
    parts = [_part(chunk, range(runs[0], runs[-1] + 1), finished) for runs in stretches]
    return Outcome(chunk.runs[reached:], parts, failures)


def _part(chunk: Chunk, runs: range, finished: Mapping[int, tuple[Columns, Columns]]) -> Part:
    seeds = chunk.settings.run_seeds(runs)
    model_rows, agent_rows = map(list, zip(*(finished[run] for run in runs), strict=True))
    # The agents come first: a part counts as done once its results are stored.
    tables = {}
    if any(agent_rows):
        tables["agents"] = runs_table(chunk.cells, runs, seeds, agent_rows)
    tables["results"] = runs_table(chunk.cells, runs, seeds, model_rows, chunk.columns)
    return Part(runs, {name: to_parquet(table) for name, table in tables.items()})
