"""The numbers by which a Dyna learner's arrays know its users, states and actions."""

from collections.abc import Hashable, Iterable, Iterator
from typing import Any

import numpy as np

from mesa_learners.parameters import ParameterError


class Labels:
    """Distinct hashable values, numbered from 0.

    Args:
        kind: What they are, for messages.
        labels: The values; or n, for 0 to n − 1; or `None`, for values that are added as met.
    """

    def __init__(self, kind: str, labels: int | Iterable[Hashable] | None) -> None:
        self.kind, self.is_open = kind, labels is None
        self._labels: Any
        self._numbers: dict[Hashable, int] | None = None
        if isinstance(labels, int | np.integer):
            self._labels = range(labels)
        elif labels is None or (isinstance(labels, Iterable) and not isinstance(labels, str)):
            self._labels = [] if labels is None else list(labels)
            self._numbers = {label: number for number, label in enumerate(self._labels)}
        else:
            raise ParameterError(
                {f"{kind}s": f"should be a whole number or a list; got {labels!r}"}
            )
        if not self.is_open and not self._labels:
            raise ParameterError({f"{kind}s": f"there should be at least one; got {labels!r}"})
        if self._numbers is not None and len(self._numbers) < len(self._labels):
            raise ParameterError({f"{kind}s": f"should all differ; got {labels!r}"})

    def __len__(self) -> int:
        return len(self._labels)

    def __iter__(self) -> Iterator[Any]:
        yield from self._labels

    def __getitem__(self, number: int) -> Any:
        return self._labels[number]

    def __repr__(self) -> str:
        return repr(self._labels)

    def __contains__(self, label: Any) -> bool:
        if self._numbers is None:
            return isinstance(label, int | np.integer) and 0 <= int(label) < len(self._labels)
        try:
            return label in self._numbers
        except TypeError:
            raise ValueError(
                f"{self.kind}: should be hashable, such as a number, a string or a tuple; "
                f"got {label!r}"
            ) from None

    def add(self, label: Hashable) -> None:
        """Give a new value the next number."""
        assert self._numbers is not None
        if label != label:
            raise ValueError(f"{self.kind}: cannot be NaN, which never equals itself")
        self._numbers[label] = len(self._labels)
        self._labels.append(label)

    def index(self, label: Any) -> int:
        """Return a value's number."""
        if label in self:
            return int(label) if self._numbers is None else self._numbers[label]
        if self.is_open:
            raise ValueError(f"{self.kind}: {label!r} has not been met")
        known = f"from 0 to {len(self) - 1}" if self._numbers is None else f"one of {self}"
        raise ValueError(f"{self.kind}: should be {known}; got {label!r}")
