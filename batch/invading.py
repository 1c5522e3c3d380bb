"""Plays agent types against each other, to find which can invade which."""

import contextlib
import tempfile
import threading
from collections.abc import Mapping, Sequence
from os import PathLike
from typing import Any

from batch.analysis.invasion import Invasion
from batch.describing.pairings import RUNS, pairings
from batch.running.runner import Progress, run_study


def invade(
    model: str | type[Any],
    types: Sequence[str] = (),
    out: str | PathLike[str] | None = None,
    *,
    parameters: Mapping[str, Any] | None = None,
    runs: int = RUNS,
    steps: int | None = None,
    seed: int = 1,
    workers: int | None = None,
    scheduler: str | None = None,
    progress: Progress | bool = True,
    replay: bool = True,
    cancel: threading.Event | None = None,
) -> Invasion:
    """Play each pair of types in each proportion, as a study that can be resumed.

    Args:
        model: A game's registered name, "module:Class", or its class.
        types: Two or more agent types; by default all of the game's.
        out: A folder for the runs and the report. With none, nothing is kept on disk.
        parameters: The game's parameters. `selection` is the one of the fixation chances.
        runs: The runs of each mix.
        steps: The cycles in a run: 3000 by default, or no limit under `stop_when_stable`.
        seed: The seed that the runs' seeds come from.
        workers: As for `run_study`, like the rest.
        scheduler: The address of a Dask scheduler.
        progress: Whether to show a progress bar, or a function to call.
        replay: Whether to check that stored runs repeat.
        cancel: An event that ends the study early.
    """
    experiment = pairings(model, types, parameters or {}, runs, steps, seed)
    with tempfile.TemporaryDirectory() if out is None else contextlib.nullcontext(out) as folder:
        results = run_study(
            experiment,
            folder,
            workers=workers,
            scheduler=scheduler,
            progress=progress,
            replay=replay,
            cancel=cancel,
        )
        invasion = Invasion(results)
    if out is not None:
        from batch.reporting.report import write_report  # Matplotlib is slow to import.

        write_report(invasion)
    return invasion
