"""Experiments: a sweep in, a resumable study and a report out."""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from batch.colors import type_color
    from batch.experiment import Experiment
    from batch.figures import curves_figure, line_styles
    from batch.manifest import FolderError
    from batch.report import write_report
    from batch.results import Results
    from batch.runner import RunsFailedError, run, run_study
    from batch.spreadsheets import to_csv

# Imported on first use, so that `mesa-learners --help` does not wait for Mesa and pandas.
_HOMES = {
    "Experiment": "experiment",
    "FolderError": "manifest",
    "Results": "results",
    "RunsFailedError": "runner",
    "curves_figure": "figures",
    "line_styles": "figures",
    "run": "runner",
    "run_study": "runner",
    "to_csv": "spreadsheets",
    "type_color": "colors",
    "write_report": "report",
}

__all__ = [
    "Experiment",
    "FolderError",
    "Results",
    "RunsFailedError",
    "curves_figure",
    "line_styles",
    "run",
    "run_study",
    "to_csv",
    "type_color",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"batch.{_HOMES[name]}"), name)
