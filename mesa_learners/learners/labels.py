"""The numbers by which a learner's arrays know its states, actions and users."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np

from mesa_learners.parameters import ParameterError


class Labels:
    """Distinct hashable values, numbered from 0.

    Args:
        kind: What they are, for messages.
        labels: The values; or n, for 0 to n − 1; or `None`, for values that are added as met.

    Attributes:
        numbers: The number of each value. Of 0 to n − 1 it has none.
    """

    def __init__(self, kind: str, labels: int | Iterable[Hashable] | None) -> None:
        self.kind, self.is_open = kind, True
        self.values: Any
        self.numbers: dict[Hashable, int] = {}
        if isinstance(labels, int | np.integer):
            self.values = range(labels)
        elif labels is None or (isinstance(labels, Iterable) and not isinstance(labels, str)):
            self.values = []
            for label in () if labels is None else labels:
                if label in self:
                    raise ParameterError({f"{kind}s": f"should all differ; got {labels!r}"})
                self.add(label)
        else:
            raise ParameterError(
                {f"{kind}s": f"should be a whole number or a list; got {labels!r}"}
            )
        self.is_open = labels is None
        if not self.is_open and not self.values:
            raise ParameterError({f"{kind}s": f"there should be at least one; got {labels!r}"})

    def __len__(self) -> int:
        return len(self.values)

    def __iter__(self) -> Iterator[Any]:
        yield from self.values

    def __getitem__(self, number: int) -> Any:
        return self.values[number]

    def __repr__(self) -> str:
        return repr(self.values)

    def __contains__(self, label: Any) -> bool:
        return self.find(label) >= 0

    def copy(self) -> Sequence[Any]:
        """Return the values as they are now."""
        return self.values[:]  # type: ignore[no-any-return]

    def find(self, label: Any) -> int:
        """Return a value's number, or −1."""
        if type(self.values) is range:
            is_whole = type(label) is int or isinstance(label, int | np.integer | np.bool_)
            return int(label) if is_whole and 0 <= label < len(self.values) else -1
        try:
            return self.numbers.get(label, -1)
        except TypeError:
            raise ValueError(
                f"{self.kind}: should be hashable, such as a number, a string or a tuple; "
                f"got {label!r}"
            ) from None

    def check_new(self, label: Hashable) -> None:
        """Refuse a value that could not be added."""
        if not self.is_open:
            self.index(label)
        if _has_nan(label):
            raise ValueError(f"{self.kind}: cannot hold NaN, which never equals itself")

    def add(self, label: Hashable) -> int:
        """Give a new value the next number, and return that."""
        self.check_new(label)
        self.numbers[label] = len(self.values)
        self.values.append(label)
        return len(self.values) - 1

    def index(self, label: Any) -> int:
        """Return a value's number."""
        if (number := self.find(label)) >= 0:
            return number
        if self.is_open:
            raise ValueError(f"{self.kind}: {label!r} has not been met")
        known = f"from 0 to {len(self) - 1}" if type(self.values) is range else f"one of {self}"
        raise ValueError(f"{self.kind}: should be {known}; got {label!r}")


def _has_nan(label: Any) -> bool:
    if isinstance(label, tuple | frozenset):
        return any(map(_has_nan, label))
    return bool(label != label)
