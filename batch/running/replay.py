"""Keeps the numbers of different code or data out of one folder, by playing runs again.

What counts is behavior: a new comment or package version changes no number, and so strands no
study, while any edit that changes the numbers shows, wherever it was made.
"""

import bisect
import math
import random
import time
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import pyarrow.compute as pc

from batch.describing.experiment import Experiment
from batch.describing.inputs import locate
from batch.models.adapter import AGENT_ID, Recording, ShouldStop
from batch.models.columns import count_rows
from batch.running.differences import Tables, differences
from batch.running.origins import Origin, changed_versions
from batch.storing.manifest import FolderError, as_keywords
from batch.storing.parts import Contents, Part, StoredPart, from_parquet, table_folder
from batch.storing.store import Store
from batch.storing.tables import RUN_COLUMNS, measured_fields, runs_table

# A run is played for each listed value. One that outlasts its share is judged by its first rows.
_SECONDS_FOR_ALL_VALUES = 30
# Once every value of every list is covered, further runs are played for this long,
_SECONDS_FOR_MORE = 3
# up to a tenth of those stored, but within these bounds.
_MIN_RUNS, _MAX_RUNS = 3, 100
_OVERRIDE = "If you are sure that the runs belong together, --no-replay (replay=False) skips this."


class Replayer:
    """Plays runs again in this process, and raises `FolderError` if their numbers differ."""

    def __init__(
        self,
        experiment: Experiment,
        store: Store,
        recording: Recording,
        files: Mapping[str, Path],
        cancelled: ShouldStop,
    ) -> None:
        self._experiment, self._store, self._recording = experiment, store, recording
        self._files, self._cancelled = files, cancelled
        values = 1 + sum(len(listed) - 1 for listed in experiment.sweep.lists.values())
        self._seconds_for_a_run = _SECONDS_FOR_ALL_VALUES / max(values, _MIN_RUNS)
        self._covered: dict[str, set[tuple[str, str]]] = {}

    def check_stored(self) -> None:
        """Make sure that the code and data of today give the runs that the folder holds."""
        parts = [(key, part) for key, files in self._store.parts.items() for part in files]
        covered: set[tuple[str, str]] = set()
        needed = [place for place in parts if not self._is_covered(place[0], covered)]
        # A value that is written out overrides an agent type's own, even if it is the default.
        restated = [(key, self._store.parts[key][0]) for key in self._store.restated]
        needed += [place for place in restated if place not in needed]
        for key, part in needed:
            self._check_stored(key, part, part.runs[0])
        ends = np.cumsum([0, *(len(part.runs) for _, part in parts)]).tolist()
        count = min(max(ends[-1] // 10, _MIN_RUNS), _MAX_RUNS, ends[-1])
        deadline = time.perf_counter() + _SECONDS_FOR_MORE
        for pick in random.Random(0).sample(range(ends[-1]), count):
            index = bisect.bisect(ends, pick) - 1
            (key, part), nth = parts[index], pick - ends[index]
            if time.perf_counter() < deadline and (nth or (key, part) not in needed):
                self._check_stored(key, part, part.runs[nth])

    def check_arrival(self, key: str, part: Part, origin: Origin) -> None:
        """Make sure that runs from another origin are those that this process would give."""
        if self._is_covered(key, self._covered.setdefault(repr(origin), set())):
            return
        tables = {name: from_parquet(contents).read() for name, contents in part.tables.items()}
        for run in {part.runs[0], part.runs[-1]}:
            if problem := self._problem(key, run, tables):
                versions = changed_versions(Origin.here(()).versions, origin.versions)
                cause = (
                    f"It was made with {versions}. Install the same versions everywhere."
                    if versions
                    else "A module or data file may have been edited since it was loaded. "
                    "Restart Python, and run the experiment again."
                )
                raise FolderError(
                    f"A new run does not repeat in this process, and was not stored: {problem}\n"
                    f"{cause} {_OVERRIDE}"
                )

    def _is_covered(self, key: str, covered: set[tuple[str, str]]) -> bool:
        """Say whether each listed value of a condition is in `covered`, and then add them."""
        condition, ranges = self._store.manifest.conditions[key], self._experiment.sweep.ranges
        values = {(name, repr(value)) for name, value in condition.items() if name not in ranges}
        before = len(covered)
        covered |= values | {("", "")}
        return len(covered) == before

    def _check_stored(self, key: str, part: StoredPart, run: int) -> None:
        if self._cancelled():
            return
        if problem := self._problem(key, run, self._read(part)):
            known = self._store.manifest.versions
            versions = changed_versions(known[-1], Origin.here(()).versions) if known else ""
            names = " or ".join(self._store.restated.get(key, ()))
            naming = f"Leaving {names} out may differ from giving its default. Or else: "
            raise FolderError(
                f"{self._store.folder} holds runs that no longer repeat: {problem}\n"
                f"{naming if names else ''}The model, an agent type or a data file has changed"
                f"{f', or it is due to {versions}' if versions else ''}. Undo the change to go on, "
                f"or name another folder; the stored runs can still be read. {_OVERRIDE}"
            )

    def _read(self, part: StoredPart) -> Tables:
        tables = {}
        for name in ("results", *Contents.of(part, self._store.manifest).notes.companions):
            path = table_folder(self._store.folder, name) / part.path.name
            with StoredPart(path, part.runs).open() as file:
                tables[name] = file.read()
        return tables

    def _problem(self, key: str, run: int, tables: Tables) -> str:
        """Return how a run that is played again differs from its rows in `tables`, or ""."""
        which = f"run {run} with {as_keywords(self._store.manifest.conditions[key])}"
        stored = {
            name: table.filter(pc.equal(table["run"], run)).select(
                measured_fields(table.schema).names
            )
            for name, table in tables.items()
        }
        try:
            again, is_whole = self._play(key, run)
            if not (found := differences(stored, again, is_whole)):
                return ""
            third, is_whole_too = self._play(key, run)
        except (Exception, SystemExit) as error:
            return f"{which} fails with {type(error).__name__}: {error}"
        # A reporter may read the clock, and so never repeat.
        erratic = differences(again, third, is_whole and is_whole_too)
        if lasting := [text for place, text in found.items() if place not in erratic]:
            return f"in {which}, {lasting[0]}."
        names = ", ".join(column or table for table, column in erratic)
        labels = (*RUN_COLUMNS, self._experiment.adapter.time_column, AGENT_ID)
        steady = {
            (name, column)
            for name, table in again.items()
            for column in table.column_names
            if column not in labels
        }
        if not steady - erratic.keys() or any(not column for _, column in erratic):
            return f"{which} differs each time, in {names}. Let the model draw from its own `rng`."
        warnings.warn(f"Not checked, as a seed does not repeat them: {names}", stacklevel=1)
        return ""

    def _play(self, key: str, run: int) -> tuple[Tables, bool]:
        """Return a run's tables, and whether it was played to its end."""
        adapter, runs = self._experiment.adapter, range(run, run + 1)
        values = locate(self._store.manifest.conditions[key], adapter.paths, self._files)
        seeds, deadline, is_cut = self._experiment.settings.run_seeds(runs), math.inf, False

        def should_stop() -> bool:
            nonlocal deadline, is_cut
            # Counted from the first call, which comes after any compiling.
            deadline = min(deadline, time.perf_counter() + self._seconds_for_a_run)
            is_cut = self._cancelled() or time.perf_counter() > deadline
            return is_cut

        tables = {}
        played = adapter.run(values, seeds[0], self._recording, should_stop)
        for name, rows in played.tables.items():
            if count_rows(rows):
                table = runs_table(self._store.cells[key], runs, seeds, [rows])
                tables[name] = table.select(measured_fields(table.schema).names)
                # The step at which a run is cut short is recorded as its last, though it is not.
                if is_cut and not name.startswith("tables/"):
                    times = table[adapter.time_column]
                    tables[name] = tables[name].filter(pc.not_equal(times, times[-1]))
        return tables, not is_cut
