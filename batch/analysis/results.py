"""Reads a results folder one file at a time, so that memory does not grow with the study."""

import collections
import itertools
from collections.abc import Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from batch.analysis import wording
from batch.analysis.scanning import final_window, scan, time_windows
from batch.analysis.sensitivity import INDEX_COLUMNS, sobol_indices
from batch.analysis.statistics import DIFFERENCE_COLUMNS, describe, paired_difference
from batch.describing.settings import Settings
from batch.models.columns import count_rows, join
from batch.storing.manifest import FolderError, Manifest
from batch.storing.parts import Contents, stored_parts, table_names
from batch.storing.store import FAILURES_FILE
from batch.storing.tables import (
    RUN_COLUMNS,
    common_schema,
    conform,
    measured_fields,
    parameter_cells,
    parameter_table,
)
from mesa_learners.model import Columns
from mesa_learners.parameters import suggest

# With more values than this to compare, each is compared with the first only.
_MAX_ALL_PAIRS = 8
_MAX_CONTESTS = 3
_MAX_POINTS = 10_000
# In the tables of statistics, a parameter with one of these names gets the suffix `_parameter`.
_OWN_COLUMNS = {"measure", "mean", "sd", "final", "first", "second", *DIFFERENCE_COLUMNS}
_NUMBER_KINDS = (
    pa.types.is_integer,
    pa.types.is_floating,
    pa.types.is_boolean,
    pa.types.is_decimal,
)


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
        tables: The names that `frame` takes.
        warnings: What the model says of its runs, each sentence with the number of runs.
    """

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        self.manifest = manifest = Manifest.read(self.folder)
        self.settings = Settings.check(manifest.experiment)
        self.time_column = manifest.time_column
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
        self._parts = stored_parts(self.folder, manifest)
        self.tables = [name.removeprefix("tables/") for name in table_names(self.folder)]
        self._survey()
        # By measure, and then by condition.
        self._finals: dict[str, dict[str, Columns]] = {}
        self._curves: dict[str, dict[str, Columns]] = {}
        self._indices: dict[str, pd.DataFrame] = {}

    def _survey(self) -> None:
        """Go through the files' footers."""
        self.finished_runs, longest = 0, 1
        self._lost: list[Path] = []
        warnings: collections.Counter[str] = collections.Counter()
        schemas: dict[pa.Schema, None] = {}
        for part in itertools.chain.from_iterable(self._parts.values()):
            contents = Contents.of(part, self.manifest)
            self.finished_runs += 0 if contents.lost else len(part.runs)
            self._lost += contents.lost
            warnings.update(contents.notes.warnings)
            longest = max(longest, contents.rows // len(part.runs) - 1)
            schemas[contents.schema.remove_metadata()] = None
        self.warnings = dict(warnings.most_common())
        self.smooth = self.settings.report.smooth or -(-longest // _MAX_POINTS)
        numeric = [
            field.name
            for field in common_schema(map(measured_fields, schemas))
            if field.name not in (*RUN_COLUMNS, self.time_column)
            and any(is_kind(field.type) for is_kind in _NUMBER_KINDS)
        ]
        main = [*self.settings.report.measures[:1], self.manifest.main_measure]
        self.measures = [str(name) for name in dict.fromkeys([*main, *numeric]) if name in numeric]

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

    def label(self, measure: str | None = None) -> str:
        """Return the model's own description of a measure, or of the time column."""
        name = measure or self.check_measure(None)
        return self.manifest.labels.get(name, name.replace("_", " "))

    def higher_is_better(self, measure: str | None = None) -> bool | None:
        """Say whether more of a measure is better, or return None if nobody has said."""
        name, stated = self.check_measure(measure), self.settings.report.higher_is_better
        if name == self.measures[0] and stated is not None:
            return stated
        return self.manifest.higher_is_better if name == self.manifest.main_measure else None

    def frame(self, table: str = "results") -> pd.DataFrame:
        """Return all of "results", "agents" or a collector's table, by condition and by run."""
        if table != "results" and self._lost:
            raise FolderError(f"{self._lost[0]} is gone. Run the experiment again to make it anew.")
        if table not in ("results", "agents"):
            if (name := table.removeprefix("tables/")) not in self.tables:
                raise ValueError(f"unknown table {table!r}. {suggest(table, self.tables)}")
            table = f"tables/{name}"
        tables = []
        for key, parts in stored_parts(self.folder, self.manifest, table).items():
            for part in parts:
                with part.open() as file:
                    tables.append((key, file.read(measured_fields(file.schema_arrow).names)))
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

    def finals_of(self, key: str, measures: Sequence[str]) -> dict[str, Columns]:
        """Return, by measure, the `run` and `final` mean of one condition's stored runs."""
        window = final_window(self.settings.report.final_share)
        return scan(self._parts.get(key, []), self.time_column, measures, window, None)[0]

    def summary(self, measure: str | None = None) -> pd.DataFrame:
        """Return the `runs`, `mean`, `sd`, `low` and `high` of each condition's final means."""
        return self._labelled(
            {
                key: {name: np.array([value]) for name, value in describe(runs["final"]).items()}
                for key, runs in self._final_columns(measure).items()
            }
        )

    def ranking(self, measure: str | None = None) -> pd.DataFrame:
        """Return the `summary` with the best first, or the highest if it is unknown which is."""
        ascending = self.higher_is_better(measure) is False
        return self.summary(measure).sort_values("mean", ascending=ascending, kind="stable")

    def verdict(self, measure: str | None = None) -> str:
        """Return one line that says which condition ends best, or which parameter matters most."""
        label = f"final {self.label(measure := self.check_measure(measure))}"
        if self.manifest.design and len(indices := self.sensitivity(measure)):
            return wording.most_influential(indices, label)
        ranking = self.ranking(measure).dropna(subset="mean")
        if len(ranking) < 2:
            return wording.only_result(ranking, label)
        # Agent types are compared with all else equal, if that fits in a line.
        others = [name for name in self.swept if name != self.manifest.type_parameter]
        contests = [rows for _, rows in groups(ranking.sort_index(), others)]
        if len(contests) > _MAX_CONTESTS or min(map(len, contests)) < 2:
            contests, others = [ranking], []
        word = "lowest" if self.higher_is_better(measure) is False else "highest"
        sentences, keys = [], list(self._parts)
        for contest in contests:
            pair = ranking[ranking.index.isin(contest.index)].head(2)
            is_clear = self._difference(measure, *(keys[row] for row in pair.index))["differs"]
            sentences.append(wording.leader(pair, self.swept, others, f"{word} {label}", is_clear))
        return " ".join(sentences)

    def sensitivity(self, measure: str | None = None) -> pd.DataFrame:
        """Return the Sobol indices of the final mean, largest first, for `sampler = "saltelli"`.

        A row has the swept lists' values, a sampled `parameter`, and its `first_order` and `total`
        index, each with the `_low` and `_high` end of its 95% interval. Values of the lists at
        which some point has no final mean are left out.
        """
        if not self.manifest.design:
            raise ValueError('Sobol indices need a study with sampler = "saltelli".')
        if (measure := self.check_measure(measure)) not in self._indices:
            self._indices[measure] = self._sobol_indices(measure)
        return self._indices[measure].copy()

    def _sobol_indices(self, measure: str) -> pd.DataFrame:
        means = dict(zip(self._parts, self.summary(measure)["mean"], strict=True))
        listed = [name for name in self.swept if name not in self.sampled]
        # The design takes the ranges in the order of their own names.
        names = [
            label for _, label in sorted(zip(self.manifest.sampled, self.sampled, strict=True))
        ]
        rows = []
        for shared, points in groups(self.conditions.loc[self.manifest.design], listed):
            outputs = np.array([means.get(key, np.nan) for key in points.index])
            if np.isfinite(outputs).all():
                indices = sobol_indices(outputs.reshape(-1, len(names) + 2))
                rows += [[*shared.values(), *row] for row in zip(names, *indices, strict=True)]
        table = pd.DataFrame(rows, columns=[*listed, "parameter", *INDEX_COLUMNS])
        return table.sort_values("total", ascending=False, kind="stable", ignore_index=True)

    def differences(self, measure: str | None = None) -> pd.DataFrame:
        """Return paired differences of final means between the values of `compared`.

        A row has the other swept parameters, the two values (`first` and `second`), `runs`,
        `difference` (first − second), `low`, `high`, `p_value`, and whether the interval
        leaves out 0 (`differs`).
        """
        if self.compared is None:
            return pd.DataFrame()
        others = [name for name in self.swept if name != self.compared]
        values = self.conditions[self.compared].to_dict()
        rows = []
        for shared, group in groups(self.conditions.loc[list(self._parts)], others):
            pairs = itertools.combinations(group.index, 2)
            most = None if len(group) <= _MAX_ALL_PAIRS else len(group) - 1
            for second, first in itertools.islice(pairs, most):
                found = self._difference(measure, first, second)
                rows.append([*shared.values(), values[first], values[second], *found.values()])
        return pd.DataFrame(rows, columns=[*others, "first", "second", *DIFFERENCE_COLUMNS])

    def _difference(self, measure: str | None, first: str, second: str) -> dict[str, Any]:
        finals = self._final_columns(measure)
        one, other = finals[first], finals[second]
        _, here, there = np.intersect1d(one["run"], other["run"], return_indices=True)
        return paired_difference(one["final"][here], other["final"][there])

    def _final_columns(self, measure: str | None) -> dict[str, Columns]:
        self.read_ahead([measure := self.check_measure(measure)], curves=False)
        return self._finals[measure]

    def _labelled(self, found: Mapping[str, Columns]) -> pd.DataFrame:
        """Join the rows of several conditions, and put the swept parameters before them."""
        lengths = list(map(count_rows, found.values()))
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
