"""Reads a results folder one file at a time, so that memory does not grow with the study."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from batch.analysis.scanning import final_window, scan, time_windows
from batch.analysis.statistics import DIFFERENCE_COLUMNS, describe, paired_difference
from batch.describing.settings import Settings
from batch.models.players import join
from batch.storing.manifest import Manifest
from batch.storing.store import FAILURES_FILE, stored_parts
from batch.storing.tables import (
    RUN_COLUMNS,
    common_schema,
    conform,
    parameter_cells,
    parameter_table,
)
from mesa_learners.model import Columns
from mesa_learners.parameters import suggest

# With more values than this to compare, each is compared with the first only.
_MAX_ALL_PAIRS = 8
_MAX_POINTS = 10_000
# In the tables of statistics, a parameter with one of these names gets the suffix `_parameter`.
_OWN_COLUMNS = {"measure", "mean", "sd", "final", "first", "second", *DIFFERENCE_COLUMNS}


class Results:
    """A results folder, finished or not. Opening it runs none of the model's code.

    Attributes:
        folder: The folder.
        settings: The experiment. `settings.to_toml()` is the text of its file.
        conditions: The parameters of each condition, a row each, indexed by its key.
        swept: The parameters that differ between conditions.
        sampled: The range of each sampled parameter.
        compared: The swept parameter whose values are compared: the agent type if it is
            swept, or else the last list. None if no list is swept.
        time_column: The column that counts time.
        smooth: The consecutive records that make one point of a curve.
        measures: The numeric measures, the main one first.
        finished_runs: The number of runs that are stored.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self.manifest = manifest = Manifest.read(self.folder)
        self.settings = Settings.check(manifest.experiment)
        self.time_column = manifest.time_column
        self.smooth = self.settings.report.smooth or -(-manifest.records // _MAX_POINTS)
        self._parameters = parameter_table(manifest.conditions.values())
        labels = {
            name: name + "_parameter" * (name in _OWN_COLUMNS)
            for name in self._parameters.column_names
        }
        frame = pd.DataFrame(self._parameters.to_pydict(), list(manifest.conditions))
        self.conditions = frame.rename(columns=labels)
        self.sampled = {labels[name]: self.settings.parameters[name] for name in manifest.sampled}
        self.swept = [
            name for name in self.conditions.columns if self.conditions[name].nunique() > 1
        ]
        listed = [name for name in self.swept if name not in self.sampled]
        self.compared = listed[-1] if listed else None
        if manifest.type_parameter in listed:
            self.compared = manifest.type_parameter
        self._parts = stored_parts(self.folder / "results", manifest)
        self.finished_runs = sum(len(part.runs) for parts in self._parts.values() for part in parts)
        self.measures = self._find_measures()
        # By measure, and then by condition.
        self._finals: dict[str, dict[str, Columns]] = {}
        self._curves: dict[str, dict[str, Columns]] = {}

    def _find_measures(self) -> list[str]:
        found: dict[str, bool] = {}
        kinds = (pa.types.is_integer, pa.types.is_floating, pa.types.is_boolean)
        for parts in self._parts.values():
            with parts[0].open() as file:
                schema = file.schema_arrow
            for field in list(schema)[schema.names.index("run") :]:
                if field.name not in (*RUN_COLUMNS, self.time_column) and field.type != pa.null():
                    is_number = any(is_kind(field.type) for is_kind in kinds)
                    found[field.name] = is_number and found.get(field.name, True)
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

    def read_ahead(self, measures: Sequence[str], curves: bool = True) -> None:
        """Find several measures' final means, and their curves, in one pass over the files."""
        known = self._curves if curves else self._finals
        wanted = [name for name in map(self.check_measure, measures) if name not in known]
        if not wanted:
            return
        window = final_window(self.settings.report.final_share)
        smooth = self.smooth if curves else None
        found = {
            key: scan(parts, self.time_column, wanted, window, smooth)
            for key, parts in self._parts.items()
        }
        for name in wanted:
            self._finals[name] = {key: means[name] for key, (means, _) in found.items()}
            if curves:
                self._curves[name] = {key: curve[name] for key, (_, curve) in found.items()}

    def curves(self, measure: str | None = None) -> pd.DataFrame:
        """Return the mean across runs at each recorded time, with its 95% interval.

        The columns are the swept parameters, the time column, `runs`, `mean`, `low` and `high`.
        """
        self.read_ahead([measure := self.check_measure(measure)])
        return self._labelled(self._curves[measure])

    def window_means(
        self, windows: Mapping[str, range], measure: str | None = None
    ) -> pd.DataFrame:
        """Return a row for each run: the swept parameters, `run`, and its mean in each window."""
        measure, inside = self.check_measure(measure), time_windows(windows)
        return self._labelled(
            {
                key: scan(parts, self.time_column, [measure], inside, None)[0][measure]
                for key, parts in self._parts.items()
            }
        )

    def final_means(self, measure: str | None = None) -> pd.DataFrame:
        """Return a row for each run: the swept parameters, `run`, and its `final` mean.

        The final window is the last `report.final_share` of the run's own records.
        """
        return self._labelled(self._final_columns(measure))

    def summary(self, measure: str | None = None) -> pd.DataFrame:
        """Return the `runs`, `mean`, `sd`, `low` and `high` of each condition's final means."""
        return self._labelled(
            {
                key: {name: np.array([value]) for name, value in describe(runs["final"]).items()}
                for key, runs in self._final_columns(measure).items()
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
        finals = self._final_columns(measure)
        others = [name for name in self.swept if name != self.compared]
        values = self.conditions[self.compared].to_dict()
        rows = []
        for shared, group in groups(self.conditions.loc[list(finals)], others):
            pairs = itertools.combinations(group.index, 2)
            most = None if len(group) <= _MAX_ALL_PAIRS else len(group) - 1
            for second, first in itertools.islice(pairs, most):
                one, other = finals[first], finals[second]
                _, here, there = np.intersect1d(one["run"], other["run"], return_indices=True)
                found = paired_difference(one["final"][here], other["final"][there])
                rows.append([*shared.values(), values[first], values[second], *found.values()])
        return pd.DataFrame(rows, columns=[*others, "first", "second", *DIFFERENCE_COLUMNS])

    def _final_columns(self, measure: str | None) -> dict[str, Columns]:
        self.read_ahead([measure := self.check_measure(measure)], curves=False)
        return self._finals[measure]

    def _labelled(self, found: Mapping[str, Columns]) -> pd.DataFrame:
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
