"""From lists and ranges of values to the conditions of an experiment."""

import itertools
import math
from collections.abc import Iterator, Mapping
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, model_validator

from batch.describing.settings import Settings, Table
from batch.models.adapter import Adapter
from batch.models.annotations import depth_of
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

    def __init__(self, settings: Settings, adapter: Adapter) -> None:
        self._settings = settings
        self.lists: dict[str, list[Any]] = {}
        self.ranges: dict[str, Range] = {}
        for name, value in settings.parameters.items():
            if _is_range(value):
                whole = adapter.is_whole(name, value.get("low"), value.get("high"))
                self.ranges[name] = Range.check_within(name, {"whole": whole} | value)
            elif value == []:
                raise ParameterError({name: "the list is empty, so there is nothing to run"})
            elif is_swept(name, value, adapter):
                self.lists[name] = value
            else:
                self.lists[name] = [value]
        self._check_samples()

    def _check_samples(self) -> None:
        samples, sampler = self._settings.samples, self._settings.sampler
        if sampler == "saltelli" and len(self.ranges) < 2:
            problem = "needs ranges, such as { low = 0.1, high = 0.9 }, for two or more parameters"
            raise ParameterError({"sampler": f'"saltelli" {problem}'})
        if self.ranges and samples is None:
            problem = f"is missing. Say how many points to draw for {', '.join(self.ranges)}."
        elif samples and not self.ranges:
            problem = "no parameter has a range to sample, such as { low = 0.1, high = 0.9 }"
        elif samples and sampler != "latin-hypercube" and samples.bit_count() != 1:
            problem = (
                f"should be a power of 2 for Sobol points, such as {2 ** samples.bit_length()}"
            )
        else:
            return
        raise ParameterError({"samples": problem})

    @property
    def count(self) -> int:
        """The number of conditions, found without making them."""
        points = self._settings.samples or 1
        if self._settings.sampler == "saltelli":
            points *= len(self.ranges) + 2
        return math.prod(map(len, self.lists.values())) * points

    def __iter__(self) -> Iterator[dict[str, Any]]:
        points = self._points()
        for listed in itertools.product(*self.lists.values()):
            for point in points:
                values = dict(zip([*self.lists, *self.ranges], listed + point, strict=True))
                yield {name: values[name] for name in self._settings.parameters}

    def _points(self) -> list[tuple[Any, ...]]:
        settings = self._settings
        if settings.samples is None:
            return [()]
        shares = unit_points(settings.sampler, len(self.ranges), settings.samples, settings.seed)
        # By name, so that the order of the lines in the file does not matter.
        by_name = dict(zip(sorted(self.ranges), shares.T, strict=True))
        columns = [span.values_at(by_name[name]) for name, span in self.ranges.items()]
        return list(zip(*columns, strict=True))


def unit_points(sampler: str, dimensions: int, samples: int, seed: int) -> NDArray[np.float64]:
    """Return a sampler's points in the unit cube, a row each.

    Saltelli's design has `dimensions + 2` consecutive rows for each sample: a point A, a point B,
    and then A with each coordinate in turn taken from B.
    """
    from scipy.stats import qmc  # Slow to import, and most experiments sample nothing.

    if sampler != "saltelli":
        engine = qmc.Sobol if sampler == "sobol" else qmc.LatinHypercube
        return engine(dimensions, rng=seed).random(samples)
    pairs = qmc.Sobol(2 * dimensions, rng=seed).random(samples).reshape(samples, 2, dimensions)
    crossed = np.where(np.eye(dimensions, dtype=bool), pairs[:, 1:], pairs[:, :1])
    return np.concatenate([pairs, crossed], axis=1).reshape(-1, dimensions)


def flatten(parameters: Mapping[str, Any], adapter: Adapter) -> dict[str, Any]:
    """Return parameters in which TOML's `steward.patience = 2` is the key "steward.patience"."""
    flat: dict[str, Any] = {}
    for name, value in parameters.items():
        entries = {name: value}
        if isinstance(value, dict) and value and not _is_range(value) and adapter.is_group(name):
            entries = {f"{name}.{key}": setting for key, setting in value.items()}
        if twice := entries.keys() & flat.keys():
            raise ParameterError(dict.fromkeys(twice, "is set twice"))
        flat |= entries
    return flat


def _is_range(value: Any) -> bool:
    return isinstance(value, dict) and bool(value.keys() & {"low", "high", "min", "max"})


def is_swept(name: str, value: Any, adapter: Adapter) -> bool:
    """Say whether a parameter's value is a list of values, and not one value that is a list."""
    if not (isinstance(value, list) and value) or adapter.is_row(name, value[0]):
        return False
    return depth_of(value) > adapter.list_depth(name) or any(
        isinstance(each, str) for each in value
    )
