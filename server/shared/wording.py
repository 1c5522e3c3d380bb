"""How values, names and errors are written on the pages."""

import json
from typing import Any


def number(value: float, digits: int = 1) -> str:
    """Return a measure as it is shown, with a true minus sign."""
    text = f"{value:z,.{digits}f}" if abs(value) < 1e6 else f"{value:.2e}"
    return text.replace("-", "−").replace("nan", "–")


def as_text(value: Any) -> str:
    """Return a parameter's value as it would be typed."""
    if isinstance(value, bool | list | tuple | dict):
        return json.dumps(value, default=str)
    return "" if value is None else str(value).removesuffix(".0")


def label_of(name: str) -> str:
    """Return the name of a parameter or a measure as it is shown."""
    return name.removeprefix("n_").replace("_", " ")


def setting(name: str, text: str) -> str:
    """Return a parameter with its value, for a legend or a heading."""
    return f"{label_of(name)} = {text}"


def explain(error: Exception) -> str:
    """Return an error as a message."""
    return str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
