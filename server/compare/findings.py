"""What the Compare page says of a study. The numbers and figures all come from `batch`."""

import abc
import base64
import functools
import io
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.dataset
from matplotlib.figure import Figure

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


class Download(NamedTuple):
    """A file to take away, or with a `refusal` the reason why there is none."""

    label: str
    file: str
    contents: Callable[[], str | bytes]
    refusal: str = ""


class Findings(abc.ABC):
    """What is shown of a study.

    Attributes:
        note: Its runs and its fixed parameters.
        verdict: Its outcome, in a line or two.
        warnings: What the model had to say against its runs.
        pictures: Each as a template's name and its scene; none if there would be too many.
        tables: The numbers behind them.
    """

    verdict: str
    pictures: list[tuple[str, Scene]]
    tables: list[Scene]

    def __init__(self, results: batch.Results, measure: str) -> None:
        self._results, self._measure = results, measure
        self.note = ", ".join([self._runs(), *self._settings()])
        self.warnings = warning_lines(results)

    @functools.cached_property
    def downloads(self) -> list[Download]:
        """The files to take away."""
        rows = pyarrow.dataset.dataset(self._results.folder / "results").count_rows()
        too_large = (
            f"The data has {rows:,} records, and this page hands over at most "
            f"{MAX_DOWNLOAD_ROWS:,}. Give the Experiment file to `mesa-learners run` for them all."
        )
        too_many = "" if self.pictures else "There are too many curves to draw."
        return [
            Download("Data", "data.csv", self._data, too_large * (rows > MAX_DOWNLOAD_ROWS)),
            self._summary(),
            Download("PNG", "figure.png", functools.partial(self._image, "png"), too_many),
            Download("SVG", "figure.svg", functools.partial(self._image, "svg"), too_many),
            Download("Experiment", "experiment.toml", self._results.settings.to_toml),
        ]

    @abc.abstractmethod
    def _summary(self) -> Download:
        """Return the numbers in the pictures."""

    @abc.abstractmethod
    def _figure(self) -> Figure:
        """Return the pictures as one figure."""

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

    def _data(self) -> str:
        results = self._results
        fixed = [name for name in results.conditions if name not in results.swept]
        return batch.to_csv(results.frame().drop(columns=fixed))

    def _image(self, kind: str) -> bytes:
        file = io.BytesIO()
        self._figure().savefig(file, format=kind, dpi=200)
        return file.getvalue()


class InvasionFindings(Findings):
    """Who invades whom."""

    def __init__(self, results: batch.Results, measure: str) -> None:
        super().__init__(results, measure)
        self._invasion = invasion = batch.Invasion(results)
        self.verdict = invasion.verdict()
        source = "data:image/svg+xml;base64," + base64.b64encode(self._image("svg")).decode()
        self.pictures = [("compare/image", {"title": "Who invades whom", "source": source})]
        shares = invasion.shares.sort_values("share", ascending=False, kind="stable")
        pairs = invasion.pairs.rename(columns={"advantage_low": "low", "advantage_high": "high"})
        pairs = pairs.sort_values("advantage", ascending=False, kind="stable")
        pairs["differs"] = pairs["outcome"] == "invades"
        note = "what it earns over the residents; bold where it invades"
        self.tables = [
            _table(
                "Long-run share", "if mutation is rare; largest first", shares, ["type"], "share"
            ),
            _table("A lone mutant", note, pairs, ["resident", "mutant", "outcome"], "advantage"),
        ]

    def _summary(self) -> Download:
        return Download("Pairs", "pairs.csv", functools.partial(batch.to_csv, self._invasion.pairs))

    def _figure(self) -> Figure:
        return batch.invasion_figure(self._invasion)


class MeasureFindings(Findings):
    """One measure over time, its final means, and their paired differences."""

    def __init__(self, results: batch.Results, measure: str) -> None:
        super().__init__(results, measure)
        self._curves = results.curves(measure)
        self.verdict = results.verdict(measure)
        for name in results.swept:
            self.verdict = self.verdict.replace(name, label_of(name))
        self.pictures = [("shared/chart", scene) for scene in self._charts()]
        self.tables = self._tables()

    def _summary(self) -> Download:
        return Download("Curves", "curves.csv", functools.partial(batch.to_csv, self._curves))

    def _figure(self) -> Figure:
        return batch.curves_figure(self._results, self._measure, curves=self._curves)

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
