"""Numbers and parameters as a reader sees them, in a sentence, a table or a figure."""

import math
from collections.abc import Mapping
from typing import Any


def number(value: float) -> str:
    """Return a statistic with about four digits, or a dash if there is none."""
    if not math.isfinite(value):
        return "–"
    return f"{value:,.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:#.4g}".rstrip(".")


def with_interval(value: float, low: float, high: float) -> str:
    """Return, say, "2.000 (95% interval 1.500 to 2.500)"."""
    interval = f" (95% interval {number(low)} to {number(high)})" if math.isfinite(low) else ""
    return number(value) + interval


def shown(value: Any, digits: int = 6) -> str:
    """Return a parameter's value as a label, without the last digits of a sampled number."""
    return f"{value:.{digits}g}" if isinstance(value, float) else str(value)


def in_words(values: Mapping[str, Any]) -> str:
    """Return, say, "agent_type = nf, discount = 0.5"."""
    return ", ".join(f"{name} = {shown(value)}" for name, value in values.items())
