"""Hands out the missing runs in chunks, and stores what comes back."""

import math
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait

from batch.describing.experiment import Experiment
from batch.models.adapter import Recording
from batch.running import chunks
from batch.running.chunks import RUNS_TOGETHER, Chunk, Failure, Outcome
from batch.running.gate import Gate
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

    def __init__(self, experiment: Experiment, store: Store, recording: Recording) -> None:
        self._experiment, self._store, self._recording = experiment, store, recording
        self._most_together = 0
        if experiment.adapter.can_run_together(recording):
            values = experiment.size.rows_in_a_run * len(experiment.columns)
            self._most_together = max(1, chunks.MAX_VALUES // max(values, 1))
        self._waiting = deque(store.missing())
        # Runs that were under way when a worker died. They are tried one chunk at a time.
        self._suspects: deque[tuple[str, range]] = deque()
        self._running: dict[Future[Outcome], Chunk] = {}
        self._alone = False
        self._crashes = 0
        self._at_first = self.left = sum(len(runs) for _, runs in self._waiting)
        self.failures: list[Failure] = []

    def run(
        self,
        workers: Workers,
        gate: Gate,
        advanced: Callable[[int], object],
        cancelled: Callable[[], bool],
    ) -> None:
        """Run until nothing is left or `cancelled()`. Tell `advanced` how many are left."""
        self._start, self._gate = time.perf_counter(), gate
        advanced(self.left)
        while self.left and not cancelled():
            self._fill(workers)
            for future in wait(self._running, timeout=0.1, return_when=FIRST_COMPLETED).done:
                chunk = self._running.pop(future)
                try:
                    outcome = future.result()
                except workers.crash:
                    self._after_crash(chunk)
                else:
                    self._keep(chunk, outcome, cancelled)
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
            share = max(math.ceil(self.left / slots), self._least_share(len(runs), count))
            share = min(share, _MAX_RUNS_IN_A_CHUNK)
            if runs[share:]:
                self._waiting.append((key, runs[share:]))
            self._submit(workers, key, runs[:share])

    def _least_share(self, runs: int, count: int) -> int:
        """Return a share of some runs that is worth playing side by side, and idles no worker."""
        if not self._most_together:
            return 1
        each = self._at_first / count
        even = math.ceil(each / max(1, each // RUNS_TOGETHER))
        if self._waiting or (idle := count - len(self._running)) < 2:
            return even
        return min(even, math.ceil(runs / idle))

    def _submit(self, workers: Workers, key: str, runs: range) -> None:
        # Short chunks at first, for prompt progress; longer ones later, for fewer files.
        seconds = min(max((time.perf_counter() - self._start) / 20, 0.5), 60)
        chunk = Chunk(
            key=key,
            condition=self._store.manifest.conditions[key],
            cells=self._store.cells[key],
            runs=runs,
            seeds=self._experiment.settings.run_seeds(runs),
            seconds=seconds,
            recording=self._recording,
            columns=self._experiment.columns,
            most_together=self._most_together,
            watched=self._gate.watched,
        )
        self._running[workers.submit(chunk)] = chunk

    def _keep(self, chunk: Chunk, outcome: Outcome, cancelled: Callable[[], bool]) -> None:
        for part in outcome.parts:
            if self._gate.admits(chunk.key, part, outcome.origin, cancelled):
                self._store.add(chunk.key, part, outcome.origin.versions)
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
            failure = Failure(chunk.condition, runs[0], chunk.seeds[0], error)
            self.failures.append(failure)
            self.left -= 1
            self._crashes += 1
            if self._crashes == MAX_CRASHES and self.left:
                raise ChildProcessError(
                    f"Stopped, as {MAX_CRASHES} runs ended their workers. {failure}"
                )
