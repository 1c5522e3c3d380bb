"""Views of a table that stay live when the table grows, and so moves in memory."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]
Locate = Callable[[bool], Values]
"""Returns the values where they are now. Its argument says whether they are to be written."""


class LiveValues(np.ndarray[Any, Any]):
    """An array whose indexing and arithmetic go to wherever its values are now."""

    _locate: Locate | None = None

    def _now(self, to_write: bool = False) -> Values:
        return self.view(np.ndarray) if self._locate is None else self._locate(to_write)

    def __getitem__(self, key: Any) -> Any:
        now = self._now()
        part = now[key]
        if isinstance(part, np.ndarray) and np.may_share_memory(part, now):
            return live(lambda to_write: self._now(to_write)[key])
        return part

    def __setitem__(self, key: Any, values: Any) -> None:
        self._now(True)[key] = _plain(values)

    def __array_ufunc__(self, ufunc: Any, method: Any, *inputs: Any, **options: Any) -> Any:
        targets = options.get("out", ())
        if targets:
            options["out"] = tuple(_plain(target, True) for target in targets)
        first, *rest = inputs
        result = getattr(ufunc, method)(
            _plain(first, method == "at"), *map(_plain, rest), **options
        )
        return targets[0] if len(targets) == 1 else result

    def __reduce_ex__(self, protocol: Any) -> Any:
        return self.copy().__reduce_ex__(protocol)

    def __deepcopy__(self, memo: Any) -> Any:
        return self.copy()

    def __repr__(self) -> str:
        return repr(self._now())

    def __str__(self) -> str:
        return str(self._now())

    def copy(self, order: Any = "C") -> Any:
        """Return the values as a plain array."""
        return self._now().copy(order)

    def fill(self, value: Any) -> None:
        """Set every value."""
        self[...] = value

    def tolist(self) -> Any:
        """Return the values as a list."""
        return self._now().tolist()


def live(locate: Locate) -> Values:
    """Return a view of the values that `locate` finds."""
    view = locate(False).view(LiveValues)
    view._locate = locate
    return view


def _plain(values: Any, to_write: bool = False) -> Any:
    return values._now(to_write) if isinstance(values, LiveValues) else values
