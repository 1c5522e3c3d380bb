"""Decides which new runs must be played again before they are stored."""

import os

import psutil

from batch.describing.experiment import Experiment
from batch.models.adapter import ShouldStop
from batch.running.origins import Origin, users_modules
from batch.running.replay import Replayer
from batch.storing.parts import Part
from mesa_learners.plugins import PLUGIN_PREFIX


class Gate:
    """Lets in runs that have the origin of this process, and tests the others.

    Args:
        experiment: The experiment.
        replayer: What tests runs. With None, all are let in.
        workers_import: Whether the workers read the user's modules from disk.

    Attributes:
        watched: The files that could change a run's numbers while the study is under way.
    """

    def __init__(
        self, experiment: Experiment, replayer: Replayer | None, workers_import: bool
    ) -> None:
        self._replayer = replayer
        modules = [
            file
            for module, file in users_modules().items()
            if workers_import and not module.__name__.startswith(PLUGIN_PREFIX)
        ]
        # Any Mesa model may open a file that a parameter names. Declared inputs are read once.
        self._data = [
            os.path.abspath(value)
            for name, values in experiment.sweep.lists.items()
            for value in values
            if name not in experiment.adapter.paths
            and isinstance(value, str)
            and os.path.isfile(value)
        ]
        self.watched = (*modules, *self._data)
        self._trusted: Origin | None = Origin.here(self.watched)
        self._data_edits = Origin.here(self._data).edits
        # A module that is newer than this process may differ from what this process has loaded.
        if max(Origin.here(modules).edits.values(), default=0) > psutil.Process().create_time():
            self._trusted = None

    def admits(self, key: str, part: Part, origin: Origin, cancelled: ShouldStop) -> bool:
        """Raise `FolderError` if a part does not belong, and say whether any test was finished."""
        if self._replayer is None or origin == self._trusted:
            return True
        if (edits := Origin.here(self._data).edits) != self._data_edits:
            self._replayer.check_stored()
            self._data_edits = edits
        self._replayer.check_arrival(key, part, origin)
        return not cancelled()
