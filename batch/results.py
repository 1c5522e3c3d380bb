"""Reads a results folder one file at a time, so that memory does not grow with the study."""

import itertools
from collections.abc import Callable, Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from batch.engines import join
from batch.manifest import Manifest
from batch.settings import Settings
from batch.statistics import RunningCurve, describe, paired_difference
from batch.store import FAILURES_FILE, stored_parts
from batch.tables import RUN_COLUMNS, common_schema, conform, parameter_cells, parameter_table
from mesa_learners.parameters import suggest

# With more values than this to compare, each is compared with the first only.
_MAX_ALL_PAIRS = 8

Array = NDArray[Any]


class Results:
    """A results folder, finished or not. Opening it runs none of the model's code.

    Attributes:
        folder: The folder.
        settings: The experiment. `settings.to_toml()` is the text of its file.
        conditions: The parameters of each condition, a row each, indexed by its key.
        swept: The parameters that differ between conditions.
        compared: The swept parameter whose values are compared: the agent type if it is
            swept, or else the last list. None if no list is swept.
        time_column: The column that counts time.
        measures: The numeric measures, the main one first.
        finished_runs: The number of runs that are stored.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self.manifest = manifest = Manifest.read(self.folder)
        self.settings = Settings.check(manifest.experiment)
        self.time_column = manifest.time_column
        self._parameters = parameter_table(manifest.conditions.values())
        self.conditions = pd.DataFrame(self._parameters.to_pydict(), list(manifest.conditions))
        self.swept = [
            name for name in self.conditions.columns if self.conditions[name].nunique() > 1
        ]
        listed = [name for name in self.swept if name not in manifest.sampled]
        self.compared = listed[-1] if listed else None
        if manifest.type_parameter in listed:
            self.compared = manifest.type_parameter
        self._parts = stored_parts(self.folder / "results", manifest)
        self.finished_runs = sum(len(part.runs) for parts in self._parts.values() for part in parts)
        self.measures = self._find_measures()
        self._final_means: dict[str, pd.DataFrame] = {}

    def _find_measures(self) -> list[str]:
        found = {}
        for parts in self._parts.values():
            with parts[0].open() as file:
                schema = file.schema_arrow
            for field in list(schema)[schema.names.index("run") :]:
                kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
                if field.name not in (*RUN_COLUMNS, self.time_column):
                    found[field.name] = any(is_kind(field.type) for is_kind in kinds)
        main = [*self.settings.report.measures[:1], self.manifest.main_measure]
        return [str(name) for name in dict.fromkeys([*main, *found]) if found.get(str(name))]

    @property
    def complete(self) -> bool:
        """Whether every run is stored."""
        return self.finished_runs == len(self.conditions) * self.settings.runs

    def check_measure(self, name: str | None) -> str:
        """Return a measure's name, or the main one's for None, or raise `ValueError`."""
        if not self.measures:
            lack = "no numeric measure" if self.finished_runs else "no finished run"
            raise ValueError(f"{self.folder} holds {lack}.")
        if name is not None and name not in self.measures:
            raise ValueError(f"unknown measure {name!r}. {suggest(name, self.measures)}")
        return name or self.measures[0]

    def frame(self, table: str = "results") -> pd.DataFrame:
        """Return all of the table "results" or "agents", by condition and then by run."""
        tables = []
        for key, parts in stored_parts(self.folder / table, self.manifest).items():
            for part in parts:
                with part.open() as file:
                    names = file.schema_arrow.names
                    tables.append((key, file.read(names[names.index("run") :])))
        if not tables:
            return pd.DataFrame(columns=[*self.conditions, *RUN_COLUMNS, self.time_column])
        cells = parameter_cells(self.manifest.conditions)
        measured = common_schema(rows.schema for _, rows in tables)
        schema = pa.schema([*self._parameters.schema, *measured])
        whole = [conform(rows, schema, cells[key]).cast(schema) for key, rows in tables]
        return pa.concat_tables(whole).to_pandas()  # type: ignore[no-any-return]

    def failures(self) -> pd.DataFrame:
        """Return the runs that failed when the experiment was last run."""
        path = self.folder / FAILURES_FILE
        return pd.read_csv(path, keep_default_na=False) if path.exists() else pd.DataFrame()

    def curves(self, measure: str | None = None) -> pd.DataFrame:
        """Return the mean across runs at each recorded time, with its 95% interval.

        The columns are the swept parameters, the time column, `runs`, `mean`, `low` and `high`.
        """
        measure = self.check_measure(measure)
        found = {}
        for key in self._parts:
            curve = RunningCurve()
            for _, times, values in self._read(key, measure):
                places, distinct = pd.factorize(times, sort=True)
                curve.add(distinct, places, values)
            found[key] = curve.columns(self.time_column)
        return self._labelled(found)

    def window_means(
        self, windows: Mapping[str, range], measure: str | None = None
    ) -> pd.DataFrame:
        """Return a row for each run: the swept parameters, `run`, and its mean in each window."""

        def inside(_: Array, times: Array) -> dict[str, Array]:
            return {name: (times >= at.start) & (times < at.stop) for name, at in windows.items()}

        return self._run_means(self.check_measure(measure), inside)

    def final_means(self, measure: str | None = None) -> pd.DataFrame:
        """Return a row for each run: the swept parameters, `run`, and its `final` mean.

        The final window is the last `report.final_share` of the run's own records.
        """

        def inside(runs: Array, _: Array) -> dict[str, Array]:
            counts = np.bincount(runs)
            kept = np.maximum(np.round(counts * self.settings.report.final_share), 1)
            return {"final": np.arange(len(runs)) >= (counts.cumsum() - kept)[runs]}

        measure = self.check_measure(measure)
        if measure not in self._final_means:
            self._final_means[measure] = self._run_means(measure, inside)
        return self._final_means[measure].copy()

    def summary(self, measure: str | None = None) -> pd.DataFrame:
        """Return the `runs`, `mean`, `sd`, `low` and `high` of each condition's final means."""
        return self._labelled(
            {
                key: {name: np.array([value]) for name, value in describe(finals).items()}
                for key, finals in self._finals(measure).items()
            }
        )

    def differences(self, measure: str | None = None) -> pd.DataFrame:
        """Return paired differences of final means between the values of `compared`.

        A row has the other swept parameters, the two values (`first` and `second`), `runs`,
        `difference` (first − second), `low`, `high`, `p_value`, and whether the interval
        leaves out 0 (`differs`).
        """
        if self.compared is None:
            return pd.DataFrame()
        finals = self._finals(measure)
        others = [name for name in self.swept if name != self.compared]
        values = self.conditions[self.compared].to_dict()
        rows = []
        for shared, group in groups(self.conditions.loc[list(finals)], others):
            keys = list(group.index)
            pairs = itertools.combinations(keys, 2)
            for second, first in (
                pairs if len(keys) <= _MAX_ALL_PAIRS else itertools.islice(pairs, len(keys) - 1)
            ):
                found = paired_difference(finals[first], finals[second])
                rows.append(shared | {"first": values[first], "second": values[second]} | found)
        return pd.DataFrame(rows)

    def _finals(self, measure: str | None) -> dict[str, Array]:
        """Return each condition's final means by run, with NaN for the runs that it lacks."""
        frame = self.final_means(measure)
        runs, values = frame["run"].to_numpy(), frame.iloc[:, -1].to_numpy()
        finals, start = {}, 0
        for key, parts in self._parts.items():
            rows = slice(start, start := start + sum(len(part.runs) for part in parts))
            finals[key] = np.full(self.settings.runs, np.nan)
            finals[key][runs[rows]] = values[rows]
        return finals

    def _run_means(
        self, measure: str, inside: Callable[[Array, Array], dict[str, Array]]
    ) -> pd.DataFrame:
        found = {}
        for key, parts in self._parts.items():
            blocks = []
            for part, (runs, times, values) in zip(parts, self._read(key, measure), strict=True):
                block, runs = {"run": np.array(part.runs)}, runs - part.runs.start
                for name, chosen in inside(runs, times).items():
                    chosen &= np.isfinite(values)
                    count = np.bincount(runs[chosen], minlength=len(part.runs))
                    total = np.bincount(runs[chosen], values[chosen], len(part.runs))
                    block[name] = total / np.where(count, count, np.nan)
                blocks.append(block)
            found[key] = join(blocks)
        return self._labelled(found)

    def _read(self, key: str, measure: str) -> Iterator[tuple[Array, Array, Array]]:
        """Yield the runs, times and values in each of a condition's files."""
        for part in self._parts[key]:
            with part.open() as file:
                table = file.read(["run", self.time_column, measure], use_threads=False)
            values = np.full(len(table), np.nan)
            if measure in table.column_names:
                values = table[measure].cast(pa.float64(), safe=False).to_numpy()
            yield table["run"].to_numpy(), table[self.time_column].to_numpy(), values

    def _labelled(self, found: Mapping[str, dict[str, Array]]) -> pd.DataFrame:
        """Join the rows of several conditions, and put the swept parameters before them."""
        lengths = [len(next(iter(columns.values()))) for columns in found.values()]
        swept = self.conditions.loc[list(found), self.swept]
        labels = swept.iloc[np.repeat(np.arange(len(found)), lengths)].reset_index(drop=True)
        return pd.concat([labels, pd.DataFrame(join(list(found.values())))], axis=1)


def groups(frame: pd.DataFrame, names: list[str]) -> Iterator[tuple[dict[str, Any], pd.DataFrame]]:
    """Yield each combination of some columns' values with its rows, in order of appearance."""
    if not names:
        yield {}, frame
        return
    for values, rows in frame.groupby(names, sort=False, dropna=False):
        yield dict(zip(names, values, strict=True)), rows
