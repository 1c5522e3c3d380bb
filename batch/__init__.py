"""Experiments: a sweep in, a resumable study and a report out."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from batch.analysis.invasion import Invasion
    from batch.analysis.results import Results
    from batch.describing.experiment import Experiment
    from batch.invading import invade
    from batch.reporting.colors import type_color
    from batch.reporting.figures import (
        curves_figure,
        line_styles,
        phase_diagram,
        scatter_figure,
        sensitivity_figure,
    )
    from batch.reporting.invasion_figures import (
        fixation_figure,
        invasion_figure,
        schelling_figure,
        shares_figure,
    )
    from batch.reporting.report import write_report
    from batch.reporting.responses import mean_response, response_figure
    from batch.running.runner import RunsFailedError, run, run_study
    from batch.storing.manifest import FolderError
    from batch.storing.spreadsheets import to_csv

# Imported on first use, so that `mesa-learners --help` does not wait for Mesa and pandas.
_HOMES = {
    "Experiment": "describing.experiment",
    "FolderError": "storing.manifest",
    "Invasion": "analysis.invasion",
    "Results": "analysis.results",
    "RunsFailedError": "running.runner",
    "curves_figure": "reporting.figures",
    "fixation_figure": "reporting.invasion_figures",
    "invade": "invading",
    "invasion_figure": "reporting.invasion_figures",
    "line_styles": "reporting.figures",
    "mean_response": "reporting.responses",
    "phase_diagram": "reporting.figures",
    "response_figure": "reporting.responses",
    "run": "running.runner",
    "run_study": "running.runner",
    "scatter_figure": "reporting.figures",
    "schelling_figure": "reporting.invasion_figures",
    "sensitivity_figure": "reporting.figures",
    "shares_figure": "reporting.invasion_figures",
    "to_csv": "storing.spreadsheets",
    "type_color": "reporting.colors",
    "write_report": "reporting.report",
}

__all__ = [
    "Experiment",
    "FolderError",
    "Invasion",
    "Results",
    "RunsFailedError",
    "curves_figure",
    "fixation_figure",
    "invade",
    "invasion_figure",
    "line_styles",
    "mean_response",
    "phase_diagram",
    "response_figure",
    "run",
    "run_study",
    "scatter_figure",
    "schelling_figure",
    "sensitivity_figure",
    "shares_figure",
    "to_csv",
    "type_color",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"batch.{_HOMES[name]}"), name)
