"""Values of a setting: one number, a list or a range over the agents, or a schedule."""

import math
import numbers
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from mesa_learners.jit.streams import generator_for
from mesa_learners.learners.schedules import value_at

Setting = float | str | tuple[float, ...]
_NUMBER = r"[-+]?(?:\d+\.\d+|\d+|\.\d+)(?:[eE][-+]?\d+)?"
_RANGE = re.compile(rf"\s*({_NUMBER})\s*\.\.\s*({_NUMBER})\s*")


def finite_number(value: Any) -> float:
    """Return a finite number as it is, or raise a `ValueError`."""
    if isinstance(value, str) and re.fullmatch(_NUMBER, value.strip()):
        value = float(value)
    if not (isinstance(value, numbers.Real | np.bool_) and math.isfinite(value)):
        raise ValueError(f"should be a finite number; got {value!r}")
    return cast(float, value.item() if isinstance(value, np.generic) else value)


def checked_setting(value: Any, check: Callable[[Any], float] = finite_number) -> Setting:
    """Return a setting in its plain form, with `check` applied to each of its numbers."""
    if isinstance(value, Mapping) and value.keys() == {"low", "high"}:
        value = f"{finite_number(value['low'])!r}..{finite_number(value['high'])!r}"
    if isinstance(value, list | tuple | range | pd.Series) or np.ndim(value) == 1:
        if not len(value):
            raise ValueError("should have a value for each agent; got an empty list")
        return tuple(map(check, value))
    if not isinstance(value, str) or re.fullmatch(_NUMBER, value.strip()):
        return check(value)
    if ends := bounds_of(value):
        low, high = map(check, ends)
        if low > high:
            raise ValueError(f"should go from low to high; got {value!r}")
    else:
        check(value_at(value))
    return value.strip()


def bounds_of(setting: Any) -> tuple[float, float] | None:
    """Return the ends of a range such as "0.1..0.5", or `None` for any other setting."""
    found = _RANGE.fullmatch(setting) if isinstance(setting, str) else None
    return (float(found[1]), float(found[2])) if found else None


def varies(setting: Any) -> bool:
    """Say whether a setting differs between agents."""
    return isinstance(setting, tuple) or bounds_of(setting) is not None


def one_value(setting: Any) -> Any:
    """Return a setting as it is or, if it `varies`, a value that it might have."""
    return setting[0] if isinstance(setting, tuple) else (bounds_of(setting) or (setting,))[0]


def values_by_agent(
    name: str, setting: Setting, is_of_type: NDArray[np.bool_], seeds: Sequence[int]
) -> NDArray[np.float64]:
    """Return the value at each place of each run, `[run, place]`, of a setting that `varies`.

    A list has a value for every agent, or for every agent of the type.
    """
    n_agents, n_of_type = is_of_type.shape[1], int(is_of_type[0].sum())
    if bounds := bounds_of(setting):
        return np.array([generator_for(seed, 0, name).uniform(*bounds, n_agents) for seed in seeds])
    listed = np.array(setting, float)
    if len(listed) not in (n_agents, n_of_type):
        of_type = f", or {n_of_type} for those of the type" if 0 < n_of_type < n_agents else ""
        raise ValueError(f"should list {n_agents} values, one an agent{of_type}; got {len(listed)}")
    values = np.tile(np.resize(listed, n_agents), (len(seeds), 1))
    if len(listed) < n_agents:
        values[is_of_type] = np.tile(listed, len(seeds))
    return values
