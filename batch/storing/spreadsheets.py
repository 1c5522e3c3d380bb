"""CSV in which text stays text."""

from typing import Any

import pandas as pd

_FORMULA_STARTS = ("=", "+", "-", "@")


def to_csv(frame: pd.DataFrame) -> str:
    """Return a table as CSV, with an apostrophe before text that a spreadsheet would execute."""
    safe = frame.copy(deep=False)
    for name in frame.select_dtypes(exclude=["number", "bool"]):
        risky = {text: _as_text(text) for text in frame[name].unique() if isinstance(text, str)}
        safe[name] = frame[name].replace({old: new for old, new in risky.items() if old != new})
    # With both characters as the line end, text that holds either is quoted.
    return safe.rename(columns=_as_text).to_csv(index=False, lineterminator="\r\n")


def _as_text(value: Any) -> Any:
    if isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_STARTS) or value[:1] in ("\t", "\r")
    ):
        return f"'{value}"
    return value
