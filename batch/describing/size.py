"""How large a study is, and the limits on that."""

from collections.abc import Sequence
from dataclasses import dataclass

from batch.describing.settings import Settings
from batch.models.adapter import MAX_ROWS_IN_A_RUN, Shape
from mesa_learners import ParameterError

MAX_CONDITIONS = 100_000
MAX_RUNS = 10_000_000
MAX_ROWS = 2_000_000_000
MAX_STEPS = 10**12
# About what the commons model's results take in Parquet, for types that tune their filter.
_BYTES_IN_A_VALUE = 2
_USUAL_COLUMNS = 8


def counted(number: int, noun: str) -> str:
    """Return, say, "1 run" or "2,000 runs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


@dataclass(frozen=True)
class Size:
    """The size of a study, at most.

    Attributes:
        rows_in_a_run: The rows of the largest run, with those of its agents.
        is_open: Whether some runs end by themselves, with no useful bound. Their steps, rows
            and bytes are not counted.
    """

    conditions: int
    runs: int
    steps: int
    rows: int
    bytes: int
    rows_in_a_run: int
    is_open: bool

    def __str__(self) -> str:
        runs = f"{counted(self.conditions, 'condition')}, {counted(self.runs, 'run')}"
        if self.is_open:
            return f"{runs}, each until it ends by itself"
        unit, name = (10**9, "GB") if self.bytes >= 10**10 else (10**6, "MB")
        space = f"{max(1, (self.bytes + unit // 2) // unit):,} {name}"
        return f"{runs}, {counted(self.rows, 'row')}, about {space}"

    def excess(self) -> dict[str, str]:
        """Return the key to blame and the problem, if the study is past a limit."""
        for key, amount, limit, unit in (
            ("parameters", self.conditions, MAX_CONDITIONS, "conditions"),
            ("runs", self.runs, MAX_RUNS, "runs"),
            ("steps", self.steps, MAX_STEPS, "steps in all"),
            ("record_every", self.rows, MAX_ROWS, "rows"),
            ("record_every", self.rows_in_a_run, MAX_ROWS_IN_A_RUN, "rows in one run"),
        ):
            if amount > limit:
                return {key: f"the study is too large ({self}). The limit is {limit:,} {unit}."}
        return {}


def checked_size(settings: Settings, shapes: Sequence[Shape], copies: int = 1) -> Size:
    """Return the size of a study with `copies` conditions of each shape, or refuse it."""
    size = _size(settings, shapes, [shape.steps or 0 for shape in shapes], copies)
    if size.excess():
        # For a run that ends by itself, a large `steps` is only a safety limit.
        sure = [0 if shape.may_end_early else shape.steps or 0 for shape in shapes]
        size = _size(settings, shapes, sure, copies)
    if problems := size.excess():
        raise ParameterError(problems)
    return size


def _size(settings: Settings, shapes: Sequence[Shape], steps: list[int], copies: int) -> Size:
    # The first row, every `record_every`-th after it, and the last.
    records = [count and 1 - (1 - count) // settings.record_every for count in steps]
    rows = [
        count * (1 + settings.record_agents * shape.agents)
        for count, shape in zip(records, shapes, strict=True)
    ]
    measures = (max(len(shape.columns) for shape in shapes) or _USUAL_COLUMNS) - 1
    times = copies * settings.runs
    return Size(
        conditions=copies * len(shapes),
        runs=times * len(shapes),
        steps=times * sum(steps),
        rows=times * sum(rows),
        bytes=times * sum(rows) * measures * _BYTES_IN_A_VALUE,
        rows_in_a_run=max(rows),
        is_open=0 in steps,
    )
