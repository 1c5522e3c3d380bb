"""Where chunks run: in this process, or in processes on this machine."""

import os
import shutil
import signal
import tempfile
import threading
import time
from collections.abc import Mapping
from concurrent.futures import Future
from pathlib import Path
from typing import Any, Protocol

import loky
import psutil

from batch.models.adapter import Adapter, ShouldStop
from batch.running.chunks import Chunk, Outcome, work
from batch.running.shipping import Parcel, unpack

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

    def __init__(self, adapter: Adapter, files: Mapping[str, Path], cancelled: ShouldStop) -> None:
        self._adapter, self._files, self._cancelled = adapter, files, cancelled

    def count(self) -> int:
        """Return 1."""
        return 1

    def submit(self, chunk: Chunk) -> Future[Outcome]:
        """Run a chunk, and return its finished future."""
        future: Future[Outcome] = Future()
        future.set_result(work(chunk, self._adapter, self._files, self._cancelled))
        return future

    def close(self) -> None:
        """Do nothing, as no work is left running."""


class LocalProcesses:
    """Runs chunks in a pool of processes, and starts a new pool if one of them dies."""

    crash: tuple[type[BaseException], ...] = (loky.process_executor.TerminatedWorkerError,)

    def __init__(self, parcel: Parcel, count: int, idle_seconds: float | None = None) -> None:
        self._parcel, self._count, self._idle_seconds = parcel, count, idle_seconds
        self._scratch = Path(tempfile.mkdtemp(prefix="mesa-learners-"))
        self._pool = self._start()

    def _start(self) -> Any:
        return loky.ProcessPoolExecutor(
            self._count,
            timeout=self._idle_seconds,
            initializer=_follow,
            initargs=(os.getpid(), self._scratch),
            env=_WORKER_ENVIRONMENT,
        )

    def count(self) -> int:
        """Return the number of processes."""
        return self._count

    def submit(self, chunk: Chunk) -> Future[Outcome]:
        """Queue a chunk."""
        try:
            return self._pool.submit(_work_from, self._parcel, self._scratch, chunk)  # type: ignore[no-any-return]
        except self.crash:
            self._pool.shutdown(kill_workers=True)
            self._pool = self._start()
            return self.submit(chunk)

    def close(self) -> None:
        """End the processes."""
        self._pool.shutdown(kill_workers=True)
        shutil.rmtree(self._scratch, ignore_errors=True)


def _follow(parent: int, scratch: Path) -> None:
    """Leave Ctrl-C to the parent process, and end when it does, even if it is killed."""

    def exit_after_parent() -> None:
        try:
            process = psutil.Process(parent)
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(0.5)
        finally:
            shutil.rmtree(scratch, ignore_errors=True)
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=exit_after_parent, daemon=True).start()


def _work_from(parcel: Parcel, scratch: Path, chunk: Chunk) -> Outcome:
    return work(chunk, *unpack(parcel, scratch))
