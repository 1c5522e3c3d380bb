"""Runs chunks on a Dask cluster. Results come back here, so no shared disk is needed."""

import contextlib
import multiprocessing
import threading
import uuid
from collections.abc import Iterator
from concurrent.futures import Future
from typing import Any

import distributed

from batch.describing.experiment import Experiment
from batch.running.chunks import Chunk, Outcome
from batch.running.shipping import Parcel, pack
from batch.running.workers import LocalProcesses

# On a worker: the process that does the runs, for each study and thread.
_processes: dict[tuple[str, int], LocalProcesses] = {}
# Such a process ends after this long without work, in case its study's command was killed.
_IDLE_SECONDS = 60


class DaskCluster:
    """The workers of a scheduler."""

    crash: tuple[type[BaseException], ...] = (distributed.KilledWorker, *LocalProcesses.crash)

    def __init__(self, experiment: Experiment, address: str) -> None:
        self._parcel, self._address = pack(experiment, remote=True), address
        self._study = uuid.uuid4().hex
        self._running: dict[Future[Outcome], distributed.Future[Outcome]] = {}
        try:
            self._client = distributed.Client(address, set_as_default=False, timeout=10)
        except OSError as error:
            raise ConnectionError(f"No Dask scheduler answers at {address}: {error}") from error

    @contextlib.contextmanager
    def _in_plain_words(self) -> Iterator[None]:
        try:
            yield
        except self.crash:
            raise
        except ValueError:
            raise
        except ImportError as error:
            raise ConnectionError(
                f"A worker of {self._address} lacks what the experiment needs: {error}. "
                "Install the same packages everywhere."
            ) from error
        except Exception as error:
            raise ConnectionError(
                f"Lost the Dask cluster at {self._address} ({type(error).__name__})."
            ) from error

    def count(self) -> int:
        """Return the cluster's threads, which may come and go, or 1 while it has none."""
        with self._in_plain_words():
            return max(1, sum(self._client.nthreads().values()))

    def submit(self, chunk: Chunk) -> Future[Outcome]:
        """Hand a chunk to the scheduler, which moves it if its worker is lost."""
        future: Future[Outcome] = Future()

        def relay(remote: Any) -> None:
            try:
                with self._in_plain_words():
                    future.set_result(remote.result())
            except Exception as error:
                future.set_exception(error)
            del self._running[future]

        with self._in_plain_words():
            remote = self._client.submit(_work, self._study, self._parcel, chunk, pure=False)
        self._running[future] = remote
        remote.add_done_callback(relay)
        return future

    def close(self) -> None:
        """End this study's work, and leave the cluster running."""
        if self._client.status == "running":
            with contextlib.suppress(Exception):
                self._client.cancel(list(self._running.copy().values()))
                self._client.run(_end, self._study, wait=True, on_error="ignore")
        self._client.close()


def _work(study: str, parcel: Parcel, chunk: Chunk) -> Outcome:
    """Do a chunk in a process of its own.

    Dask's threads draw from the global `random`, which would change the numbers of a model that
    uses it. A new process also holds nothing from an earlier study.
    """
    if (owner := (study, threading.get_ident())) not in _processes:
        # Dask's workers are daemons, which may have no children. Ours end with their parent.
        multiprocessing.current_process().daemon = False
        _processes[owner] = LocalProcesses(parcel, 1, _IDLE_SECONDS)
    return _processes[owner].submit(chunk).result()


def _end(study: str) -> None:
    for owner in [owner for owner in _processes.copy() if owner[0] == study]:
        _processes.pop(owner).close()
