"""The report: one self-contained page, with its figures and tables as files beside it."""

import base64
import io
import os
import re
import shlex
import subprocess
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import jinja2
import pandas as pd
from matplotlib.figure import Figure

from batch.analysis.invasion import Invasion
from batch.analysis.results import Results
from batch.analysis.wording import chance, number, shown
from batch.describing.size import counted
from batch.reporting import figures, invasion_page
from batch.storing.spreadsheets import to_csv
from batch.storing.store import EXPERIMENT_FILE, write_whole

_MAX_TABLE_ROWS = 300
_MAX_PIXELS = 4000
_MAX_DEFAULT_MEASURES = 8
# Past this, a phase diagram says more than a curve for each condition.
_MAX_CURVES_BESIDE_A_GRID = 60
_PAGES = jinja2.Environment(
    loader=jinja2.PackageLoader("batch", "reporting"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
)


@dataclass(frozen=True)
class Picture:
    """A figure in the page: its file's name, its caption, and its SVG in base 64."""

    name: str
    caption: str
    svg: str


@dataclass(frozen=True)
class Section:
    """All that the report says of one measure."""

    measure: str
    pictures: list[Picture]
    curves: pd.DataFrame | None
    summary: pd.DataFrame
    differences: pd.DataFrame
    sensitivity: pd.DataFrame


def write_report(
    results: Results | Invasion | str | PathLike[str],
    measures: Sequence[str] = (),
    findings: str = "",
) -> Path:
    """Write report.html, figures/ and the CSV tables into a results folder.

    Args:
        results: The folder. One that `invade` made gets its own report, if no measure is named.
        measures: What to report, in place of the experiment's `report.measures`.
        findings: Text for the top of the page.

    Returns:
        The path of the page.
    """
    study = results if isinstance(results, Results | Invasion) else Results(results)
    if isinstance(study, Results) and not measures:
        study = analysis_of(study)
    if isinstance(study, Invasion) and not measures:
        return _write_invasion(study)
    results = study.results if isinstance(study, Invasion) else study
    usual = results.measures[: 1 if results.manifest.main_measure else _MAX_DEFAULT_MEASURES]
    asked = measures or results.settings.report.measures or usual
    chosen = list(dict.fromkeys(map(results.check_measure, asked))) or [results.check_measure(None)]
    results.read_ahead(chosen, curves=figures.curves_fit(results))
    sections = [_section(results, measure) for measure in chosen]
    for table in ("curves", "summary", "differences", "sensitivity"):
        frames = {section.measure: getattr(section, table) for section in sections}
        path = results.folder / f"{table}.csv"
        if all(frame is None or frame.empty for frame in frames.values()):
            path.unlink(missing_ok=True)
        else:
            joined = pd.concat(frames, names=["measure"])
            write_whole(path, to_csv(joined.reset_index(0, allow_duplicates=True)))
    return _write_page("report.html", results, sections=sections, findings=findings)


def analysis_of(results: Results) -> Results | Invasion:
    """Return what a study's report and verdict are about."""
    return Invasion(results) if results.settings.report.invasion else results


def _write_invasion(invasion: Invasion) -> Path:
    folder = invasion.results.folder
    for name, table in invasion_page.tables(invasion).items():
        write_whole(folder / f"{name}.csv", to_csv(table))
    return _write_page(
        "invasion.html",
        invasion.results,
        invasion=invasion,
        pictures=[_picture(folder, *each) for each in invasion_page.pictures(invasion)],
        diagrams=invasion_page.diagrams(invasion),
        is_interpolated=len(invasion.schelling(*invasion.types[:2])) < 2 * invasion.n_agents,
        mutual=invasion_page.coexisting(invasion),
        chance=chance,
    )


def _write_page(template: str, results: Results, **contents: Any) -> Path:
    page = _PAGES.get_template(template).render(
        results=results,
        settings=results.settings,
        failures=results.failures(),
        command=rerun_command(results),
        max_rows=_MAX_TABLE_ROWS,
        number=number,
        shown=shown,
        warnings=warning_lines(results),
        **contents,
    )
    write_whole(results.folder / "report.html", page)
    return results.folder / "report.html"


def _picture(folder: Path, name: str, caption: str, figure: Figure) -> Picture:
    return Picture(name, caption, base64.b64encode(save_figure(figure, folder, name)).decode())


def warning_lines(results: Results) -> list[str]:
    """Return each of the model's warnings, with the number of runs that it is about."""
    runs = counted(results.finished_runs, "run")
    return [f"In {count:,} of {runs}: {text}" for text, count in results.warnings.items()]


def _section(results: Results, measure: str) -> Section:
    curves = results.curves(measure) if figures.curves_fit(results) else None
    # Names that differ only in letter case or in punctuation must not share a file.
    suffix = re.sub(r"[^\w-]", "_", measure)[:60]
    if suffix != measure or sum(name.lower() == measure.lower() for name in results.measures) > 1:
        suffix += f"-{results.measures.index(measure)}"
    sensitivity = results.sensitivity(measure) if results.manifest.design else pd.DataFrame()
    pictures = [
        _picture(results.folder, f"{kind}-{suffix}", caption, figure)
        for kind, caption, figure in _figures(results, measure, curves, len(sensitivity) > 0)
    ]
    if len(differences := results.differences(measure)):
        differences = differences.sort_values("difference", key=abs, ascending=False, kind="stable")
    return Section(measure, pictures, curves, results.ranking(measure), differences, sensitivity)


def _figures(
    results: Results, measure: str, curves: pd.DataFrame | None, has_indices: bool
) -> Iterator[tuple[str, str, Figure]]:
    """Yield the figures that suit a study, the most telling first."""
    if has_indices:
        caption = "Sobol indices of the mean in the final window, with their 95% intervals."
        yield "sensitivity", caption, figures.sensitivity_figure(results, measure)
    if is_grid := bool(figures.phase_axes(results)):
        yield "heat-map", "The mean in the final window.", figures.phase_diagram(results, measure)
    if curves is not None and not (is_grid and len(results.conditions) > _MAX_CURVES_BESIDE_A_GRID):
        caption = "The mean across runs, with its 95% interval."
        if results.smooth > 1:
            caption += f" A point stands for {results.smooth} consecutive records of each run."
        if (curves["runs"] < curves["runs"].max()).any():
            caption += " Not every run has a value at every time; a point counts those that do."
        yield "curves", caption, figures.curves_figure(results, measure, curves=curves)
    if figures.numeric_axes(results) and not is_grid and (curves is None or results.sampled):
        caption = "Each condition's mean in the final window, with its 95% interval."
        yield "scatter", caption, figures.scatter_figure(results, measure)


def save_figure(figure: Figure, folder: Path, name: str) -> bytes:
    """Write a figure to `figures/` as PNG and SVG, and return the SVG."""
    (folder / "figures").mkdir(exist_ok=True)
    dpi = min(300, _MAX_PIXELS / max(figure.get_size_inches()))
    for kind in ("png", "svg"):
        figure.savefig(contents := io.BytesIO(), format=kind, dpi=dpi)
        write_whole(folder / "figures" / f"{name}.{kind}", contents.getvalue())
        figure.set_layout_engine("none")  # Laying out takes as long as drawing; once will do.
    return contents.getvalue()


def rerun_command(results: Results) -> str:
    """Return the command that resumes the study, or repeats it if given another `--out`."""
    folder = results.folder.resolve()
    words = ["mesa-learners", "run", str(folder / EXPERIMENT_FILE), "--out", str(folder)]
    words += [word for plugin in results.manifest.plugins for word in ("--plugin", plugin)]
    return subprocess.list2cmdline(words) if os.name == "nt" else shlex.join(words)
