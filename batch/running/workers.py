"""Where chunks run: in this process, in processes on this machine, or on a Dask cluster."""

import os
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, Protocol

import loky
import psutil
from tqdm.auto import tqdm

from batch.describing.experiment import Experiment
from batch.running.chunks import Chunk, Outcome, work
from batch.running.shipping import Parcel, pack, unpack

_WORKER_ENVIRONMENT = {
    # Keeps the current folder, with any batch.py or queue.py in it, off the path at start-up.
    "PYTHONSAFEPATH": "1",
    # What a model prints is not lost when its worker is ended.
    "PYTHONUNBUFFERED": "1",
    **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
}


class Workers(Protocol):
    """Something that runs chunks.

    Attributes:
        crash: What a future raises if its worker died.
    """

    crash: tuple[type[BaseException], ...]

    def count(self) -> int:
        """Return the number of chunks that can run at once."""

    def submit(self, chunk: Chunk) -> Future[Outcome]:
        """Start a chunk."""

    def close(self) -> None:
        """Drop all unfinished work."""


class ThisProcess:
    """Runs each chunk as it is submitted."""

    crash: tuple[type[BaseException], ...] = ()

    def __init__(self, experiment: Experiment, cancelled: Callable[[], bool]) -> None:
        self._experiment, self._cancelled = experiment, cancelled

    def count(self) -> int:
        """Return 1."""
        return 1

    def submit(self, chunk: Chunk) -> Future[Outcome]:
        """Run a chunk, and return its finished future."""
        future: Future[Outcome] = Future()
        experiment = self._experiment
        future.set_result(work(chunk, experiment.engine, experiment.files, self._cancelled))
        return future

    def close(self) -> None:
        """Do nothing, as no work is left running."""


class LocalProcesses:
    """Runs chunks in a pool of processes, and starts a new pool if one of them dies."""

    crash: tuple[type[BaseException], ...] = (loky.process_executor.TerminatedWorkerError,)

    def __init__(self, experiment: Experiment, count: int) -> None:
        self._parcel, self._count = pack(experiment, remote=False), count
        self._pool = self._start()

    def _start(self) -> Any:
        return loky.ProcessPoolExecutor(
            self._count, initializer=_follow, initargs=(os.getpid(),), env=_WORKER_ENVIRONMENT
        )

    def count(self) -> int:
        """Return the number of processes."""
        return self._count

    def submit(self, chunk: Chunk) -> Future[Outcome]:
        """Queue a chunk."""
        try:
            return self._pool.submit(_work_from, self._parcel, chunk)  # type: ignore[no-any-return]
        except self.crash:
            self.close()
            self._pool = self._start()
            return self.submit(chunk)

    def close(self) -> None:
        """End the processes."""
        self._pool.shutdown(kill_workers=True)


def _follow(parent: int) -> None:
    """Leave Ctrl-C to the parent process, and end when it does, even if it is killed."""

    def exit_after_parent() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            os._exit(1)

    # Mesa's silent progress bar would make a semaphore, which a killed worker leaks.
    tqdm.set_lock(threading.RLock())
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_after_parent, daemon=True).start()


class DaskCluster:
    """Runs chunks on a Dask cluster. Results come back here, so no shared disk is needed."""

    def __init__(self, experiment: Experiment, address: str) -> None:
        try:
            import distributed
        except ImportError:
            raise ValueError('A scheduler needs Dask: pip install "mesa-learners[dask]"') from None
        self.crash: tuple[type[BaseException], ...] = (distributed.KilledWorker,)
        self._parcel = pack(experiment, remote=True)
        self._address = address
        self._running: dict[Future[Outcome], distributed.Future[Outcome]] = {}
        try:
            self._client = distributed.Client(address, set_as_default=False, timeout=10)
        except OSError as error:
            raise ConnectionError(f"No Dask scheduler answers at {address}: {error}") from error

    def count(self) -> int:
        """Return the cluster's threads, which may come and go, or 1 while it has none."""
        return max(1, sum(self._client.nthreads().values()))

    def submit(self, chunk: Chunk) -> Future[Outcome]:
        """Hand a chunk to the scheduler, which moves it if its worker is lost."""
        future: Future[Outcome] = Future()

        def relay(remote: Any) -> None:
            try:
                future.set_result(remote.result())
            except Exception as error:
                if not isinstance(error, (*self.crash, ValueError)):
                    error = ConnectionError(
                        f"The cluster at {self._address} is gone, or lacks a package that the "
                        f"experiment needs. {type(error).__name__}: {error}"
                    )
                future.set_exception(error)
            del self._running[future]

        remote = self._client.submit(_work_from, self._parcel, chunk, pure=False)
        self._running[future] = remote
        remote.add_done_callback(relay)
        return future

    def close(self) -> None:
        """Disconnect, which cancels this study's tasks and leaves the cluster running."""
        self._client.close()


def _work_from(parcel: Parcel, chunk: Chunk) -> Outcome:
    return work(chunk, *unpack(parcel))
