"""Hands out the missing runs in chunks, and stores what comes back."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from batch.describing.experiment import Experiment
from batch.running.chunks import Chunk, Failure, Outcome
from batch.running.workers import Workers
from batch.storing.store import Store

MAX_CRASHES = 10
_MAX_RUNS_IN_A_CHUNK = 10_000


class Dispatcher:
    """Keeps the workers busy until every run has finished or failed.

    Attributes:
        left: The runs that have neither finished nor failed.
        failures: The runs that have failed.
    """

    def __init__(self, experiment: Experiment, store: Store) -> None:
        self._experiment, self._store = experiment, store
        # Workers need no list of every swept value.
        self._settings = experiment.settings.model_copy(update={"parameters": {}})
        self._waiting = deque(store.missing())
        # Runs that were under way when a worker died. They are tried one chunk at a time.
        self._suspects: deque[tuple[str, range]] = deque()
        self._running: dict[Future[Outcome], Chunk] = {}
        self._alone = False
        self._crashes = 0
        self.left = sum(len(runs) for _, runs in self._waiting)
        self.failures: list[Failure] = []

    def run(
        self, workers: Workers, advanced: Callable[[int], object], cancelled: Callable[[], bool]
    ) -> None:
        """Run until nothing is left or `cancelled()`. Tell `advanced` how many are left."""
        self._start = time.perf_counter()
        advanced(self.left)
        while self.left and not cancelled():
            self._fill(workers)
            for future in wait(self._running, timeout=0.2, return_when=FIRST_COMPLETED).done:
                chunk = self._running.pop(future)
                try:
                    outcome = future.result()
                except workers.crash:
                    self._after_crash(chunk)
                else:
                    self._keep(chunk, outcome)
                advanced(self.left)

    def _fill(self, workers: Workers) -> None:
        if self._suspects and not self._running:
            self._alone = True
            self._submit(workers, *self._suspects.popleft())
        if self._suspects or (self._alone and self._running):
            return
        self._alone, count = False, workers.count()
        # A chunk in reserve for each worker; the shares shrink so that all finish together.
        slots = 1 if count == 1 else 2 * count
        while self._waiting and len(self._running) < slots:
            key, runs = self._waiting.popleft()
            share = min(math.ceil(self.left / slots), _MAX_RUNS_IN_A_CHUNK)
            if runs[share:]:
                self._waiting.append((key, runs[share:]))
            self._submit(workers, key, runs[:share])

    def _submit(self, workers: Workers, key: str, runs: range) -> None:
        # Short chunks at first, for prompt progress; longer ones later, for fewer files.
        seconds = min(max((time.perf_counter() - self._start) / 20, 0.5), 60)
        experiment = self._experiment
        chunk = Chunk(
            key,
            experiment.conditions[key],
            self._store.cells[key],
            runs,
            seconds,
            self._settings,
            experiment.columns,
        )
        self._running[workers.submit(chunk)] = chunk

    def _keep(self, chunk: Chunk, outcome: Outcome) -> None:
        for part in outcome.parts:
            self._store.add(chunk.key, part)
        self.failures += outcome.failures
        self.left -= len(chunk.runs) - len(outcome.rest)
        if outcome.rest:
            self._waiting.append((chunk.key, outcome.rest))

    def _after_crash(self, chunk: Chunk) -> None:
        key, runs = chunk.key, chunk.runs
        if not self._alone:
            self._suspects.append((key, runs))
        elif len(runs) > 1:
            self._suspects.extendleft((key, runs[at : at + 1]) for at in reversed(range(len(runs))))
        else:
            error = "its worker died, from a crash or for lack of memory"
            failure = Failure(chunk.condition, runs[0], self._settings.run_seeds(runs)[0], error)
            self._keep(chunk, Outcome(range(0), failures=[failure]))
            self._crashes += 1
            if self._crashes == MAX_CRASHES and self.left:
                raise ChildProcessError(
                    f"Stopped, as {MAX_CRASHES} runs ended their workers. {failure}"
                )
