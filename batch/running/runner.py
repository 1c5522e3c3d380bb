"""Runs an experiment into a results folder."""

import contextlib
import math
import random
import statistics
import tempfile
import threading
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import loky
import pandas as pd
from tqdm.auto import tqdm

from batch.analysis.results import Results
from batch.describing.experiment import Experiment
from batch.describing.inputs import locate
from batch.describing.size import counted
from batch.models.adapter import ShouldStop
from batch.running.chunks import Failure
from batch.running.dispatch import Dispatcher
from batch.running.gate import Gate
from batch.running.replay import Replayer
from batch.running.shipping import pack, plugin_files
from batch.running.workers import LocalProcesses, ThisProcess, Workers
from batch.storing.manifest import Manifest
from batch.storing.store import open_store
from mesa_learners import ParameterError

MAX_WORKERS = 1024
# Below this, a study is over before workers have imported Mesa.
_SECONDS_WORTH_WORKERS = 3
_MAX_WARM_UPS = 32

Source = Experiment | Mapping[str, Any] | str | PathLike[str]
Progress = Callable[[int, int], object]


class RunsFailedError(RuntimeError):
    """Some runs failed. The others are stored.

    Attributes:
        failures: Each failed run, with its parameters and seed.
        frame: From `run`, the rows of the other runs.
    """

    def __init__(self, failures: list[Failure], frame: pd.DataFrame | None = None) -> None:
        super().__init__(failures)
        self.failures, self.frame = failures, frame

    def __str__(self) -> str:
        shown = self.failures[:5]
        trace = next((failure.traceback for failure in self.failures if failure.traceback), "")
        more = [f"... and {len(self.failures) - 5:,} more"] if self.failures[5:] else []
        heading = f"{counted(len(self.failures), 'run')} failed."
        return "\n".join([heading, *map(str, shown), *more, trace]).strip()


def run(
    experiment: Source,
    out: str | PathLike[str] | None = None,
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | bool = True,
    replay: bool = True,
) -> pd.DataFrame:
    """Run an experiment as `run_study` does, and return its tidy table.

    With no `out`, nothing is kept on disk.
    """
    with tempfile.TemporaryDirectory() if out is None else contextlib.nullcontext(out) as folder:
        try:
            results = run_study(
                experiment,
                folder,
                workers=workers,
                scheduler=scheduler,
                progress=progress,
                replay=replay,
            )
        except RunsFailedError as error:
            raise RunsFailedError(error.failures, Results(folder).frame()) from None
        return results.frame()


def run_study(
    experiment: Source,
    out: str | PathLike[str],
    *,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | bool = True,
    replay: bool = True,
    cancel: threading.Event | None = None,
) -> Results:
    """Do the runs that a folder still lacks, and return the folder, open for reading.

    Args:
        experiment: An `Experiment`, the keys of one, or the path of its file.
        out: A new or empty folder, or one that holds a part of this experiment.
        workers: The number of processes; all cores by default. With 1, the runs are done in
            the calling thread.
        scheduler: The address of a Dask scheduler to run on instead.
        progress: Whether to show a progress bar, or a function to call with the number of runs
            that are over and the number in all.
        replay: Whether to play some runs again, to make sure that all come from the same code.
        cancel: Set this event, from any thread, to return at once. Finished runs are kept.

    Raises:
        ParameterError: The experiment is wrong.
        FolderError: The folder holds something else, is in use, or has runs that do not repeat.
        RunsFailedError: Some runs failed, and all the others are stored.
    """
    if workers is not None and scheduler is not None:
        raise ParameterError({"workers": "leave it out with a scheduler, which has its own"})
    if workers is not None and not 1 <= workers <= MAX_WORKERS:
        raise ParameterError({"workers": f"should be from 1 to {MAX_WORKERS}; got {workers}"})
    if isinstance(experiment, Mapping):
        experiment = Experiment(experiment)
    elif not isinstance(experiment, Experiment):
        experiment = Experiment.from_file(experiment)
    cancelled, total = (cancel or threading.Event()).is_set, experiment.size.runs
    with (
        open_store(Path(out), Manifest.of(experiment, plugin_files(experiment))) as store,
        tempfile.TemporaryDirectory(prefix="mesa-learners-") as scratch,
    ):
        files = {name: file.copy_into(Path(scratch)) for name, file in experiment.files.items()}
        recording = replace(experiment.recording, as_format_1=store.manifest.begun_in_version == 1)
        replayer = Replayer(experiment, store, recording, files, cancelled) if replay else None
        if replayer:
            replayer.check_stored()
        if store.parts and cancelled():
            return Results(out)  # The check may be unfinished, so the folder stays as it is.
        store.begin(experiment.graphs)
        dispatcher = Dispatcher(experiment, store, recording)
        try:
            with _reporting(progress, total - dispatcher.left, total) as report:
                if dispatcher.left:
                    hired = _hire(experiment, files, dispatcher.left, workers, scheduler, cancelled)
                    with contextlib.closing(hired):
                        gate = Gate(experiment, replayer, isinstance(hired, LocalProcesses))
                        dispatcher.run(
                            hired, gate, lambda left: report(total - left, total), cancelled
                        )
        except BaseException:
            # What stopped the study, such as a full disk, is the thing to report.
            with contextlib.suppress(OSError):
                store.note_failures([failure.as_row() for failure in dispatcher.failures])
            raise
        store.settle()
        store.note_failures([failure.as_row() for failure in dispatcher.failures])
    if dispatcher.failures:
        raise RunsFailedError(dispatcher.failures)
    return Results(out)


@contextlib.contextmanager
def _reporting(progress: Progress | bool, done: int, total: int) -> Iterator[Progress]:
    if callable(progress):
        progress(done, total)
        yield progress
        return
    # The first run after an install waits for Numba, which must not count toward the time left.
    options: dict[str, Any] = {"unit": "run", "smoothing": 0.15, "desc": "Compiling and starting"}
    with tqdm(total=total, initial=done, disable=not progress or done == total, **options) as bar:

        def show(now: int, _: int) -> None:
            if now == done:
                bar.set_description("", refresh=False)
                bar.unpause()
            bar.update(now - bar.n)

        yield show


def _hire(
    experiment: Experiment,
    files: Mapping[str, Path],
    runs: int,
    workers: int | None,
    scheduler: str | None,
    cancelled: ShouldStop,
) -> Workers:
    if scheduler is not None:
        try:
            from batch.running.cluster import DaskCluster
        except ImportError:
            raise ValueError('A scheduler needs Dask: pip install "mesa-learners[dask]"') from None
        return DaskCluster(experiment, scheduler)
    if workers != 1:
        seconds = _warm_up(experiment, files, cancelled) * runs
        count = workers or (loky.cpu_count() if seconds > _SECONDS_WORTH_WORKERS else 1)
        if count > 1:
            return LocalProcesses(pack(experiment, remote=False), min(count, runs))
    return ThisProcess(experiment.adapter, files, cancelled)


def _warm_up(experiment: Experiment, files: Mapping[str, Path], cancelled: ShouldStop) -> float:
    """Compile here, once for all workers, and guess the seconds that a run takes."""
    adapter, size, conditions = experiment.adapter, experiment.size, experiment.conditions.values()
    steps, guesses = None if size.is_open else size.steps // size.runs, []
    # Evenly spaced picks could all fall on one value of the last parameter.
    for condition in random.Random(0).sample([*conditions], min(len(conditions), _MAX_WARM_UPS)):
        try:
            guesses.append(adapter.warm_up(locate(condition, adapter.paths, files), steps))
        except (Exception, SystemExit):
            return math.inf  # The runs will fail too, and be reported with their seeds.
        if guesses[-1] > _SECONDS_WORTH_WORKERS or cancelled():
            return math.inf
    return statistics.fmean(guesses)
