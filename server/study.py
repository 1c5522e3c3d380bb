"""A results folder as the Compare page shows it. The numbers and figures all come from `batch`."""

import functools
import io
import shutil
import weakref
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

import batch
from batch.analysis.results import groups
from batch.reporting.figures import MAX_LINES, MAX_PANELS
from server.charts import Curve, chart, number
from server.forms import Scene, as_text

MAX_DOWNLOAD_ROWS = 500_000
MAX_TABLE_ROWS = 200
_MAX_POINTS = 600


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
        self.name = "" if is_scratch else folder.resolve().name
        self._findings: dict[str, Findings] = {}
        self.findings(None)

    def findings(self, measure: str | None) -> "Findings":
        """Return what the study says of a measure, by default the main one."""
        measure = self.results.check_measure(measure)
        if measure not in self._findings:
            self._findings[measure] = Findings(self.results, measure, self.name)
        return self._findings[measure]


class Findings:
    """One measure of a study.

    Attributes:
        charts: A chart for each panel; none if there would be too many.
        tables: The final means and, if values are compared, their paired differences.
        downloads: For each file's name, its label and a function that returns its contents.
    """

    def __init__(self, results: batch.Results, measure: str, name: str) -> None:
        self._results, self._measure = results, measure
        self._curves = results.curves(measure)
        self.charts = self._charts()
        self.tables = self._tables()
        runs = f"{results.finished_runs:,} runs"
        if not results.complete:
            runs = f"unfinished: {runs} of {len(results.conditions) * results.settings.runs:,}"
        given = results.settings.parameters
        fixed = [
            f"{name.replace('_', ' ')} {_cell(value)}"
            for name, value in given.items()
            if name not in results.swept and not isinstance(value, list) and "\n" not in str(value)
        ]
        self.heading = {
            "title": results.settings.title or name or f"The {results.settings.model} model",
            "note": ", ".join([f"{runs} on shared seeds", *fixed[:4]])
            + (", …" if fixed[4:] else ""),
            "measure": measure,
            "measures": results.measures,
        }
        self.downloads: dict[str, tuple[str, Callable[[], str | bytes]]] = {}
        if self._curves["runs"].sum() <= MAX_DOWNLOAD_ROWS:
            self.downloads["data.csv"] = "Data", self._data
        self.downloads["curves.csv"] = "Curves", functools.partial(batch.to_csv, self._curves)
        for kind in ("png", "svg") if self.charts else ():
            self.downloads[f"figure.{kind}"] = kind.upper(), functools.partial(self._figure, kind)
        self.downloads["experiment.toml"] = "Experiment", results.settings.to_toml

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
        compared = [results.compared] if results.compared else []
        panels = list(groups(curves, [name for name in results.swept if name not in compared]))
        styles, times = batch.line_styles(results), curves[results.time_column]
        if len(panels) > MAX_PANELS or len(styles) > MAX_LINES:
            return []

        def curve(value: Any, rows: pd.DataFrame) -> Curve:
            rows = rows.iloc[:: -(-len(rows) // _MAX_POINTS)]
            x, mean, low, high = (
                rows[[results.time_column, "mean", "low", "high"]].to_numpy(float).T
            )
            color, dashes = styles[value]["color"], styles[value]["linestyle"]
            return Curve(_cell(value), x, mean, color, "plain", (low, high), dashes)

        smooth = results.smooth
        edges = curves[["mean", "low", "high"]].to_numpy(float)
        edges = edges[np.isfinite(edges)]
        return [
            chart(
                ", ".join(f"{name} {_cell(value)}" for name, value in shared.items())
                or self._measure.replace("_", " "),
                [
                    curve(line.get(results.compared or ""), rows)
                    for line, rows in groups(panel, compared)
                ],
                (min(0, float(times.min())), float(times.max())),
                x_label=results.time_column,
                y_covers=(edges.min(), edges.max()) if len(edges) else (),
                note="mean and 95% band" + (f"; {smooth} records a point" if smooth > 1 else ""),
            )
            for shared, panel in panels
        ]

    def _tables(self) -> list[Scene]:
        results, measure = self._results, self._measure
        window = f"over the last {results.settings.report.final_share:.0%} of each run"
        tables = [_table("Final mean", window, results.summary(measure), results.swept, "mean")]
        if len(differences := results.differences(measure)):
            pairs = differences["first"].map(_cell) + " − " + differences["second"].map(_cell)
            labels = [*(name for name in results.swept if name != results.compared), "pair"]
            note = "bold where the interval leaves out 0"
            rows = differences.assign(pair=pairs)
            tables.append(_table("Paired differences", note, rows, labels, "difference"))
        return tables


def _table(title: str, note: str, frame: pd.DataFrame, labels: list[str], value: str) -> Scene:
    if len(frame) > MAX_TABLE_ROWS:
        note += f"; the first {MAX_TABLE_ROWS} of {len(frame):,}"
    digits = 2 if frame[value].abs().max() >= 1 else 4
    return {
        "title": title,
        "note": note,
        "columns": [*(name.replace("_", " ") for name in labels), value, "95% interval"],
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
