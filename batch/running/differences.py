"""How two recordings of one run differ."""

import contextlib
import math
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from batch.storing.tables import RUN_COLUMNS

# Another processor may round the last digits otherwise.
_TOLERANCE = 1e-9

Tables = dict[str, pa.Table]


def differences(old: Tables, new: Tables, is_whole: bool) -> dict[tuple[str, str], str]:
    """Return what differs, by table and column. A column that only `new` has changes no number."""
    found = {}
    for name in dict.fromkeys([*old, *new]):
        were, are = (len(tables[name]) if name in tables else 0 for tables in (old, new))
        if is_whole and were != are:
            found[name, ""] = f"{name} had {were:,} rows and now has {are:,}"
        if not (rows := min(were, are)):
            continue
        for column in old[name].column_names[len(RUN_COLUMNS) :]:
            was = old[name][column][:rows]
            if column in new[name].column_names:
                if change := _change(was, new[name][column][:rows]):
                    found[name, column] = f"{column} {change}"
            elif is_whole and not pc.all(pc.is_null(was, nan_is_null=True)).as_py():
                found[name, column] = f"{column} is no longer recorded"
    return found


def _change(old: pa.ChunkedArray, new: pa.ChunkedArray) -> str:
    """Return the first difference between two columns in words, or ""."""
    if old.equals(new):
        return ""
    places: Any = range(len(old))
    if all(pa.types.is_floating(column.type) for column in (old, new)):
        is_close = np.isclose(old.to_numpy(), new.to_numpy(), _TOLERANCE, 0, equal_nan=True)
        places = np.flatnonzero(~is_close)
    for place in places:
        was, now = old[int(place)].as_py(), new[int(place)].as_py()
        if not _is_same(was, now):
            return f"was {str(was)[:60]} and is now {str(now)[:60]} in row {place}"
    return ""


def _is_same(was: Any, now: Any) -> bool:
    if isinstance(was, list) and isinstance(now, list):
        return len(was) == len(now) and all(map(_is_same, was, now))
    # A stored column takes a type that holds all conditions' values, which may be float or text.
    if isinstance(was, float):
        with contextlib.suppress(TypeError):
            if math.isclose(was, now, rel_tol=_TOLERANCE):
                return True
    texts = {str(was), str(now)}
    return bool(was == now) or len(texts) == 1 or texts == {"None", "nan"}
