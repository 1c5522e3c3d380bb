"""Numbers and parameters as a reader sees them, in a sentence, a table or a figure."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from batch.describing.size import counted


def number(value: float) -> str:
    """Return a statistic with about four digits, or a dash if there is none."""
    if not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:#.4g}".rstrip(".")


def chance(value: float) -> str:
    """Return a probability with three digits, or a dash if there is none."""
    return f"{value:.3g}" if math.isfinite(value) else "–"


def _with_interval(value: float, low: float, high: float) -> str:
    """Return, say, "2.000 (95% interval 1.500 to 2.500)"."""
    interval = f" (95% interval {number(low)} to {number(high)})" if math.isfinite(low) else ""
    return number(value) + interval


def shown(value: Any, digits: int = 6) -> str:
    """Return a parameter's value as a label, without the last digits of a sampled number."""
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def listed(names: Sequence[str], word: str = "and") -> str:
    """Return, say, "a, b and c"."""
    return f"{', '.join(names[:-1])} {word} {names[-1]}" if names[1:] else "".join(names)


def only_result(summary: pd.DataFrame, label: str) -> str:
    """Return the verdict on a summary of one condition, or of none."""
    for row in summary.to_dict("records"):
        mean = _with_interval(row["mean"], row["low"], row["high"])
        return f"The {label} is {mean}, from {counted(row['runs'], 'run')}."
    return f"No run has a {label}."


def leader(
    pair: pd.DataFrame, swept: list[str], fixed: list[str], label: str, is_clear: bool
) -> str:
    """Return the verdict on the best two rows of a summary in which some parameters are `fixed`."""
    best, second = pair.to_dict("records")
    shared = {name: best[name] for name in fixed}
    first = {name: best[name] for name in swept if name not in fixed}
    other = {name: second[name] for name in first if second[name] != best[name]}
    mean = _with_interval(best["mean"], best["low"], best["high"])
    lead = "clearly ahead of" if is_clear else "but not clearly ahead of"
    return f"{_with(shared)}{_in_words(first)} has the {label}, {mean}, {lead} {_in_words(other)}."


def most_influential(indices: pd.DataFrame, label: str) -> str:
    """Return the verdict on a table of Sobol indices that has the largest first."""
    top, *rest = indices.to_dict("records")
    shared = {name: top[name] for name in indices.columns[: list(indices).index("parameter")]}
    second = next(row for row in rest if all(row[name] == top[name] for name in shared))
    if not top["total"]:
        return f"No parameter changes the {label}."
    index = _with_interval(top["total"], top["total_low"], top["total_high"])
    is_clear = top["total_low"] > second["total_high"]
    doubt = "" if is_clear else f", but its interval overlaps that of {second['parameter']}"
    claim = f"{top['parameter']} matters most to the {label}"
    return f"{_with(shared)}{claim}: total index {index}{doubt}."


def _with(shared: Mapping[str, Any]) -> str:
    return f"With {_in_words(shared)}: " if shared else ""


def _in_words(values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {shown(value)}" for name, value in values.items())
