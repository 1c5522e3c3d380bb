"""A results folder as the Compare page shows it. The numbers and figures all come from `batch`."""

import functools
import io
import shutil
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.dataset

import batch
from batch.describing.size import counted
from batch.reporting.figures import curve_panels
from batch.reporting.report import warning_lines
from server.shared.charts import Curve, chart
from server.shared.widgets import Scene
from server.shared.wording import as_text, label_of, number, setting

MAX_DOWNLOAD_ROWS = 500_000
MAX_TABLE_ROWS = 200
_MAX_POINTS = 600
_MOST_SETTINGS = 4


class Study:
    """A results folder, with its main measure worked out.

    Args:
        folder: The folder.
        is_scratch: Whether to remove the folder once the study is no longer in use.
    """

    def __init__(self, folder: Path, is_scratch: bool = False) -> None:
        if is_scratch:
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.results = batch.Results(folder)
        if is_scratch:  # The loaded files are gone from here, and the user has them elsewhere.
            self.results.settings = self.results.settings.model_copy(update={"folder": "."})
        self.name = folder.resolve().name
        self._findings: dict[str, Findings] = {}
        self.findings(self.results.check_measure(None))

    def types(self) -> set[str]:
        """Return the agent types or methods that the study ran."""
        return set(self.results.conditions.get(self.results.manifest.type_parameter or "", ()))

    def findings(self, measure: str) -> "Findings":
        """Return what the study says of a measure."""
        if measure not in self._findings:
            self._findings[measure] = Findings(self.results, measure, self.name)
        return self._findings[measure]


class Download(NamedTuple):
    """A file to take away, or with a `refusal` the reason why there is none."""

    label: str
    file: str
    contents: Callable[[], str | bytes]
    refusal: str = ""


class Findings:
    """One measure of a study.

    Attributes:
        charts: A chart for each panel; none if there would be too many.
        tables: The final means and, if values are compared, their paired differences.
        verdict: One line that says which condition ends best.
        warnings: What the model had to say against its runs.
    """

    def __init__(self, results: batch.Results, measure: str, name: str) -> None:
        self._results, self._measure = results, measure
        self._curves = results.curves(measure)
        self.heading = {
            "title": results.settings.title or name,
            "note": ", ".join([self._runs(), *self._settings()]),
            "measure": measure,
            "measures": [{"value": each, "label": label_of(each)} for each in results.measures],
        }
        self.warnings = warning_lines(results)
        self.verdict = results.verdict(measure)
        self.charts = self._charts()
        self.tables = self._tables()
        self.downloads = self._downloads()

    def _runs(self) -> str:
        results = self._results
        runs, conditions = results.settings.runs, len(results.conditions)
        if not results.complete:
            return f"unfinished: {results.finished_runs:,} of {counted(conditions * runs, 'run')}"
        return counted(runs, "run") + " of each, on shared seeds" * (conditions > 1)

    def _settings(self) -> list[str]:
        results = self._results
        fixed = [
            setting(name, _cell(value))
            for name, value in results.settings.parameters.items()
            if name not in results.swept and not isinstance(value, list) and "\n" not in str(value)
        ]
        return fixed[:_MOST_SETTINGS] + ["…"] * (len(fixed) > _MOST_SETTINGS)

    def _downloads(self) -> list[Download]:
        rows = pyarrow.dataset.dataset(self._results.folder / "results").count_rows()
        too_large = (
            f"The data has {rows:,} records, and this page hands over at most "
            f"{MAX_DOWNLOAD_ROWS:,}. Give the Experiment file to `mesa-learners run` for them all."
        )
        too_many = "" if self.charts else "There are too many curves to draw."
        return [
            Download("Data", "data.csv", self._data, too_large * (rows > MAX_DOWNLOAD_ROWS)),
            Download("Curves", "curves.csv", functools.partial(batch.to_csv, self._curves)),
            Download("PNG", "figure.png", functools.partial(self._figure, "png"), too_many),
            Download("SVG", "figure.svg", functools.partial(self._figure, "svg"), too_many),
            Download("Experiment", "experiment.toml", self._results.settings.to_toml),
        ]

    def _data(self) -> str:
        results = self._results
        fixed = [name for name in results.conditions if name not in results.swept]
        return batch.to_csv(results.frame().drop(columns=fixed))

    def _figure(self, kind: str) -> bytes:
        file = io.BytesIO()
        figure = batch.curves_figure(self._results, self._measure, curves=self._curves)
        figure.savefig(file, format=kind, dpi=200)
        return file.getvalue()

    def _charts(self) -> list[Scene]:
        results, curves = self._results, self._curves
        styles, times = batch.line_styles(results), curves[results.time_column]

        def curve(value: Any, rows: pd.DataFrame) -> Curve:
            rows = rows.iloc[:: -(-len(rows) // _MAX_POINTS)]
            x, mean, low, high = (
                rows[[results.time_column, "mean", "low", "high"]].to_numpy(float).T
            )
            color, dashes = styles[value]["color"], styles[value]["linestyle"]
            label = self._named(results.compared, value) if results.compared else ""
            return Curve(label, x, mean, color, "plain", (low, high), dashes)

        smooth = results.smooth
        edges = curves[["mean", "low", "high"]].to_numpy(float)
        edges = edges[np.isfinite(edges)]
        return [
            chart(
                ", ".join(map(self._named, shared, shared.values()))
                or results.label(self._measure),
                [curve(value, rows) for value, rows in lines],
                (min(0, float(times.min())), float(times.max())),
                x_label=results.label(results.time_column),
                y_covers=(edges.min(), edges.max()) if len(edges) else (),
                note="mean and 95% band" + (f"; {smooth} records a point" if smooth > 1 else ""),
            )
            for shared, lines in curve_panels(results, curves)
        ]

    def _named(self, parameter: str, value: Any) -> str:
        is_a_type = parameter == self._results.manifest.type_parameter
        return _cell(value) if is_a_type else setting(parameter, _cell(value))

    def _tables(self) -> list[Scene]:
        results, measure = self._results, self._measure
        order = "highest" if results.higher_is_better(measure) is None else "best"
        note = f"over the last {results.settings.report.final_share:.0%} of each run; {order} first"
        tables = [_table("Final mean", note, results.ranking(measure), results.swept, "mean")]
        if len(differences := results.differences(measure)):
            pairs = differences["first"].map(_cell) + " − " + differences["second"].map(_cell)
            compared = str(results.compared)
            labels = [*(name for name in results.swept if name != compared), compared]
            rows = differences.assign(**{compared: pairs})
            rows = rows.sort_values("difference", key=abs, ascending=False, kind="stable")
            note = "largest first; bold where the interval leaves out 0"
            tables.append(_table("Paired differences", note, rows, labels, "difference"))
        return tables


def _table(title: str, note: str, frame: pd.DataFrame, labels: list[str], value: str) -> Scene:
    if len(frame) > MAX_TABLE_ROWS:
        note += f"; the first {MAX_TABLE_ROWS} of {len(frame):,}"
    digits = 2 if frame[value].abs().max() >= 1 else 4
    return {
        "title": title,
        "note": note,
        "columns": [*map(label_of, labels), value, "95% interval"],
        "rows": [
            {
                "cells": [
                    *(_cell(row[name]) for name in labels),
                    number(row[value], digits),
                    "–"
                    if pd.isna(row["low"])
                    else f"{number(row['low'], digits)} to {number(row['high'], digits)}",
                ],
                "stands_out": bool(row.get("differs")),
            }
            for row in frame.head(MAX_TABLE_ROWS).to_dict("records")
        ],
    }


def _cell(value: Any) -> str:
    return f"{value:.6g}" if isinstance(value, float) else as_text(value)[:60]
