"""What a study needs from a model, whatever its kind."""

import abc
import contextlib
import fnmatch
import math
import random
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import CodeType
from typing import Any, NamedTuple

import mesa
import numpy as np

from mesa_learners.model import Columns

AGENT_ID = "AgentID"
MAX_ROWS_IN_A_RUN = 20_000_000
OUR_PACKAGES = ("mesa_learners", "commons_model", "maze_model", "batch")
_GLOBAL_GENERATORS = threading.Lock()

ShouldStop = Callable[[], bool]


@dataclass(frozen=True)
class Recording:
    """How long a run may be, and what is kept of it.

    Attributes:
        steps: Its Mesa steps, at most; None if only the model ends it.
        every: One step in this many is kept.
        agents: Whether the agents' measures are kept.
        measures: Measures to read as attributes of the model, unless it records them itself.
        means: Whether a row holds the means of `every` steps, in place of one of them.
        only: Patterns for the measures that are kept. With none, all are.
        as_format_1: Keep only what a study begun in format 1 has: no collector's tables, and of
            a `LearningModel` only the rows that `every` picks, with nothing summed.
    """

    steps: int | None
    every: int = 1
    agents: bool = False
    measures: tuple[str, ...] = ()
    means: bool = False
    only: tuple[str, ...] = ()
    as_format_1: bool = False

    def kept(self, columns: Iterable[str]) -> list[str]:
        """Return the first column, which is the time, and those of the rest that are kept."""
        return [
            name
            for place, name in enumerate(columns)
            if not (place and self.only)
            or name in (*self.only, *self.measures)
            or any(fnmatch.fnmatchcase(name, pattern) for pattern in self.only)
        ]

    def narrowed(self, rows: Columns) -> Columns:
        """Return the columns of a run's results that are kept."""
        return {name: rows[name] for name in self.kept(rows)} if self.only else rows


@dataclass(frozen=True)
class Shape:
    """What one run of a condition will make, as far as is known beforehand.

    Attributes:
        steps: Its Mesa steps, at most; None if there is no bound.
        may_end_early: Whether the model may end the run before that.
        agents: Its agents at the start.
        columns: The columns that it is sure to have, with the time first.
        measures: The names that an experiment may ask for as measures.
    """

    steps: int | None
    may_end_early: bool = False
    agents: int = 1
    columns: tuple[str, ...] = ()
    measures: tuple[str, ...] = ()


class Run(NamedTuple):
    """One run's rows, by table: "results", "agents", and "tables/NAME" for a collector's own."""

    tables: dict[str, Columns]
    warnings: Sequence[str] = ()


class Adapter(abc.ABC):
    """Checks and runs one class of model.

    Attributes:
        defaults: The default of each of the model's parameters.
        paths: The parameters that may name a file.
        higher_is_better: Whether more of the main measure is better, if that is known.
    """

    time_column: str
    main_measure: str | None = None
    higher_is_better: bool | None = None
    type_parameter: str | None = None
    defaults: dict[str, Any]
    paths: tuple[str, ...] = ()

    def __init__(self, model: type[Any]) -> None:
        self.model = model

    @abc.abstractmethod
    def is_whole(self, name: str, low: Any, high: Any) -> bool:
        """Say whether a parameter's range, with its ends as written, is of whole numbers."""

    @abc.abstractmethod
    def list_depth(self, name: str) -> int:
        """Return how deeply lists nest in one value of a parameter. A deeper list is swept."""

    def is_row(self, name: str, item: Any) -> bool:
        """Say whether an item of a parameter's list can only be a row of one matrix."""
        return False

    def is_group(self, name: str) -> bool:
        """Say whether a table of this name stands for parameters called `name.key`."""
        return False

    def describe_measure(self, column: str) -> str:
        """Return a column's label for a figure."""
        return column.replace("_", " ")

    @abc.abstractmethod
    def check(
        self, values: Mapping[str, Any], seed: int, recording: Recording
    ) -> tuple[dict[str, Any], Shape]:
        """Return a condition's values as the model reads them, and the shape of a run."""

    def run(
        self, values: Mapping[str, Any], seed: int, recording: Recording, should_stop: ShouldStop
    ) -> Run:
        """Do one run. Once `should_stop()`, return the rows so far."""
        # Threads share the global generators, so they take turns.
        while not _GLOBAL_GENERATORS.acquire(timeout=0.1):
            if should_stop():
                return Run({})
        try:
            with seeded_globals(seed):
                run = self._run(values, seed, recording, should_stop)
        finally:
            _GLOBAL_GENERATORS.release()
        if "results" in run.tables:
            run.tables["results"] = recording.narrowed(run.tables["results"])
        return run

    @abc.abstractmethod
    def _run(
        self, values: Mapping[str, Any], seed: int, recording: Recording, should_stop: ShouldStop
    ) -> Run: ...

    def can_run_together(self, recording: Recording) -> bool:
        """Say whether `run_together` is worth trying."""
        return False

    def run_together(
        self,
        values: Mapping[str, Any],
        seeds: Sequence[int],
        recording: Recording,
        should_stop: ShouldStop,
    ) -> list[Run] | None:
        """Do a run for each seed, side by side. Return None if they must go one at a time."""
        return None

    def warm_up(self, values: Mapping[str, Any], steps: int | None) -> float:
        """Compile what a condition needs, and guess the seconds that a run of `steps` takes."""
        return math.inf


@contextlib.contextmanager
def seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random`, which many models use in place of their own."""
    states = random.getstate(), np.random.get_state()
    # Another seed than the model's, or `random` would repeat `model.random`.
    random.seed(f"global {seed}")
    np.random.seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        np.random.set_state(states[1])


def check_length(rows: int) -> None:
    """Stop a run that would fill the memory."""
    if rows > MAX_ROWS_IN_A_RUN:
        raise RuntimeError(
            f"The run has not ended after {MAX_ROWS_IN_A_RUN:,} rows. Set `steps` to a limit."
        )


def may_end_itself(model: Any) -> bool:
    """Say whether the user's code for a model or its agents touches `running` once it is built."""
    classes = {base for kind in (type(model), *model.agent_types) for base in kind.__mro__}
    codes = [
        function.__code__
        for kind in classes - set(mesa.Model.__mro__)
        if kind.__module__.partition(".")[0] not in OUR_PACKAGES
        for member in vars(kind).values()
        if hasattr(function := getattr(member, "__wrapped__", member), "__code__")
    ]
    return any(map(_mentions_running, codes))


def _mentions_running(code: CodeType) -> bool:
    # Many constructors say `self.running = True`, which ends nothing.
    if code.co_name != "__init__" and "running" in (*code.co_names, *code.co_consts):
        return True
    return any(_mentions_running(inner) for inner in code.co_consts if isinstance(inner, CodeType))
