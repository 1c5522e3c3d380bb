"""A results folder on the Compare page."""

import shutil
import weakref
from pathlib import Path

import batch
from server.compare.findings import Findings, InvasionFindings, MeasureFindings


class Study:
    """A results folder, with its main findings worked out.

    Args:
        folder: The folder.
        is_scratch: Whether the page made it, and is to remove it once it is no longer in use.

    Attributes:
        measures: The measures that can be shown, the main one first.
    """

    def __init__(self, folder: Path, is_scratch: bool = False) -> None:
        if is_scratch:
            weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        self.results = results = batch.Results(folder)
        if is_scratch:  # The loaded files are gone from there, and the user has them elsewhere.
            results.settings = results.settings.model_copy(update={"folder": "."})
        self.name = folder.resolve().name
        self._invaders = results.settings.report.invasion
        self.measures = [results.check_measure(None)] if self._invaders else results.measures
        self._findings: dict[str, Findings] = {}
        self.findings(results.check_measure(None))

    def types(self) -> set[str]:
        """Return the agent types or methods that the study ran."""
        column = self.results.manifest.type_parameter or ""
        return set(self._invaders or self.results.conditions.get(column, []))

    def findings(self, measure: str) -> Findings:
        """Return what the study says of a measure."""
        if measure not in self._findings:
            kind = InvasionFindings if self._invaders else MeasureFindings
            self._findings[measure] = kind(self.results, measure)
        return self._findings[measure]
