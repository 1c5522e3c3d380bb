"""From lists and ranges of values to the conditions of an experiment."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from batch.describing.settings import Settings, Table
from batch.models.players import Engine
from mesa_learners.parameters import ParameterError


class Range(Table):
    """A range to sample, written `{ low = 0.1, high = 0.9 }`."""

    low: float = Field(description="The least value.")
    high: float = Field(description="The greatest value.")
    log: bool = Field(False, description="Spread the logarithm evenly.")
    whole: bool = Field(False, description="Draw whole numbers.")

    @model_validator(mode="after")
    def _check_ends(self) -> Self:
        if self.low >= self.high:
            raise ParameterError({"low": f"should be below high; got {self.low:g}"})
        if self.log and self.low <= 0:
            raise ParameterError({"low": f"should be above 0 on a log scale; got {self.low:g}"})
        if self.whole and not (self.low.is_integer() and self.high.is_integer()):
            raise ParameterError({"whole": "low and high should be whole numbers"})
        return self

    def values_at(self, shares: NDArray[np.float64]) -> list[float] | list[int]:
        """Return the values that lie these shares of the way from `low` to `high`."""
        high = self.high + self.whole
        if self.log:
            values = self.low * (high / self.low) ** shares
        else:
            values = self.low + (high - self.low) * shares
        if self.whole:
            return [int(value) for value in np.minimum(np.floor(values), self.high)]
        # Twelve digits read back alike from a spreadsheet, and on another processor.
        return [float(f"{value:.12g}") for value in values]


class Sweep:
    """Every combination of the listed values, at every point drawn from the ranges.

    Attributes:
        lists: The values of each parameter that is not sampled.
        ranges: The range of each parameter that is.
    """

    def __init__(self, settings: Settings, engine: Engine) -> None:
        self._settings = settings
        self.lists: dict[str, list[Any]] = {}
        self.ranges: dict[str, Range] = {}
        for name, value in settings.parameters.items():
            if isinstance(value, dict) and value.keys() & {"low", "high", "min", "max"}:
                self.ranges[name] = Range.check_within(name, {"whole": engine.whole(name)} | value)
            elif value == []:
                raise ParameterError({name: "the list is empty, so there is nothing to run"})
            elif isinstance(value, list) and not _is_one_value(value, engine.takes_list(name)):
                self.lists[name] = value
            else:
                self.lists[name] = [value]
        self._check_samples()

    def _check_samples(self) -> None:
        samples = self._settings.samples
        if self.ranges and samples is None:
            problem = f"is missing. Say how many points to draw for {', '.join(self.ranges)}."
        elif samples and not self.ranges:
            problem = "no parameter has a range to sample, such as { low = 0.1, high = 0.9 }"
        elif samples and self._settings.sampler == "sobol" and samples.bit_count() != 1:
            problem = (
                f"should be a power of 2 for Sobol points, such as {2 ** samples.bit_length()}"
            )
        else:
            return
        raise ParameterError({"samples": problem})

    @property
    def count(self) -> int:
        """The number of conditions, found without making them."""
        return math.prod(map(len, self.lists.values())) * (self._settings.samples or 1)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        points = self._points()
        for listed in itertools.product(*self.lists.values()):
            for point in points:
                values = dict(zip([*self.lists, *self.ranges], listed + point, strict=True))
                yield {name: values[name] for name in self._settings.parameters}

    def _points(self) -> list[tuple[Any, ...]]:
        if self._settings.samples is None:
            return [()]
        from scipy.stats import qmc  # Slow to import, and most experiments sample nothing.

        sampler = qmc.Sobol if self._settings.sampler == "sobol" else qmc.LatinHypercube
        shares = sampler(len(self.ranges), rng=self._settings.seed).random(self._settings.samples)
        # By name, so that the order of the lines in the file does not matter.
        by_name = dict(zip(sorted(self.ranges), shares.T, strict=True))
        columns = [span.values_at(by_name[name]) for name, span in self.ranges.items()]
        return list(zip(*columns, strict=True))


def _is_one_value(values: list[Any], takes_list: bool) -> bool:
    return takes_list and not any(isinstance(value, list | str) for value in values)
