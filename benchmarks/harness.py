"""What every benchmark shares: one core, turns taken in rotation, and a row of results."""

import contextlib
import os
import statistics
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass

Work = Callable[[], float]
"""Does some work, and returns the units that it did."""


@dataclass(frozen=True)
class Result:
    """One measured figure, and the bound that it should meet, if it has one."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None

    def __str__(self) -> str:
        target = ""
        if self.at_least is not None:
            target = f"≥ {self.at_least:g}: {'met' if self.value >= self.at_least else 'MISSED'}"
        if self.at_most is not None:
            target = f"≤ {self.at_most:g}: {'met' if self.value <= self.at_most else 'MISSED'}"
        return f"| {self.name} | {float(f'{self.value:.3g}'):,g} {self.unit} | {target} |"


@contextlib.contextmanager
def one_core() -> Iterator[None]:
    """Keep this process, and any that it starts, on one core, where the system allows it."""
    if not hasattr(os, "sched_setaffinity"):
        yield
        return
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        yield
    finally:
        os.sched_setaffinity(0, cores)


def rate(work: Work) -> float:
    """Return the units of work a second, for a function that returns the units it did."""
    start = time.perf_counter()
    return work() / (time.perf_counter() - start)


def median_rates(*works: Work, turns: int = 5) -> list[float]:
    """Return each function's median rate on one core, after an untimed turn to warm up."""
    with one_core():
        rounds = [[rate(work) for work in works] for _ in range(turns + 1)]
    return [statistics.median(rates) for rates in zip(*rounds[1:], strict=True)]
