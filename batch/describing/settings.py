"""The keys of an experiment file, and how the file is read and written."""

import contextlib
import json
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import tomli_w
from pydantic import Field, field_validator, model_validator

from mesa_learners.model import MAX_SEED
from mesa_learners.parameters import ParameterError, Parameters, suggest

MAX_FILE_BYTES = 10_000_000
# `numpy.random.seed`, which some Mesa models call, takes no larger seed.
_SEEDS = 2**32


class Table(Parameters):
    """A table in an experiment file."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, values: Any) -> Any:
        known = cls.model_fields
        unknown = [key for key in values if key not in known]
        if unknown:
            hint = " A model's own parameter goes under [parameters]." * ("parameters" in known)
            raise ParameterError(
                {str(key): f"unknown key. {suggest(key, known)}{hint}" for key in unknown}
            )
        return values

    @classmethod
    def check_within(cls, name: str, values: Any) -> Self:
        """Check a nested table, and put its name before the key of each problem."""
        if not isinstance(values, Mapping):
            raise ParameterError({name: f"should be a table, as in [{name}]; got {values!r}"})
        try:
            return cls.check(values)
        except ParameterError as error:
            problems = {f"{name}.{key}": problem for key, problem in error.problems.items()}
            raise ParameterError(problems) from None


class ReportSettings(Table):
    """The `[report]` table. Changing it computes no run again."""

    measures: list[str] = Field([], description="The measures to report, the main one first.")
    smooth: int | None = Field(
        None, ge=1, le=10**9, description="The consecutive records that make one point of a curve."
    )
    final_share: float = Field(
        0.1, gt=0, le=1, description="The share of each run's records in its final window."
    )
    higher_is_better: bool | None = Field(
        None, description="Whether more of the main measure is better."
    )
    invasion: list[str] = Field([], description="Report which of these types invade which.")
    selection: float = Field(1.0, ge=0, description="The strength of selection in that report.")


class Settings(Table):
    """An experiment as it is written, before it is checked against its model."""

    title: str = Field("", description="The heading of the report.")
    model: str = Field(description='a registered name, such as "commons", or "module:Class".')
    runs: int = Field(10, ge=1, description="Runs of each condition.")
    steps: int | None = Field(None, ge=1, description="Mesa steps in a run, at most.")
    seed: int = Field(1, ge=0, le=MAX_SEED, description="The seed that the runs' seeds come from.")
    record_every: int = Field(1, ge=1, description="Keep one step in this many.")
    record_means: bool = Field(False, description="Keep the mean of those steps, not one of them.")
    record_only: list[str] = Field([], description="The columns to keep, such as reward_*.")
    record_agents: bool = Field(False, description="Also keep each agent's measures.")
    measures: list[str] = Field([], description="Attributes of the model to record.")
    samples: int | None = Field(None, ge=1, description="Points to draw from the ranges.")
    sampler: Literal["latin-hypercube", "sobol", "saltelli"] = Field(
        "latin-hypercube", description="How the points are drawn."
    )
    folder: str = Field(".", description="Where the model's module and relative paths are found.")
    parameters: dict[str, Any] = Field({}, description="The model's parameters.")
    report: ReportSettings = Field({}, validate_default=True, description="What the report shows.")

    @model_validator(mode="before")
    @classmethod
    def _require_model(cls, values: Any) -> Any:
        # A misspelled key is the better thing to report.
        if "model" not in values and set(values) <= set(cls.model_fields):
            choices = cls.model_fields["model"].description
            raise ParameterError({"model": f"is missing. Above any [table], set it to {choices}"})
        return values

    @field_validator("runs", "steps", "seed", "record_every", "samples", mode="before")
    @classmethod
    def _refuse_truth_values(cls, value: Any) -> Any:
        if isinstance(value, bool):
            raise ValueError(f"should be a whole number; got {value}")
        return value

    @field_validator("report", mode="before")
    @classmethod
    def _check_report(cls, values: Any) -> ReportSettings:
        return ReportSettings.check_within("report", values)

    @field_validator("parameters")
    @classmethod
    def _make_plain(cls, parameters: dict[str, Any]) -> dict[str, Any]:
        return {
            name: _plain(name, value) for name, value in parameters.items() if value is not None
        }

    @model_validator(mode="after")
    def _refuse_means_of_agents(self) -> Self:
        if self.record_means and self.record_agents:
            raise ParameterError({"record_means": "cannot be combined with record_agents"})
        return self

    @property
    def first_seed(self) -> int:
        """The seed of run 0. Each later run has the next number."""
        return int(np.random.SeedSequence(self.seed).generate_state(1)[0])

    def run_seeds(self, runs: range) -> list[int]:
        """Return the seeds of some runs. They are the same in every condition."""
        first = self.first_seed
        return [(first + run) % _SEEDS for run in runs]

    def to_dict(self) -> dict[str, Any]:
        """Return the keys that differ from their defaults, with the runs and the seed."""
        always = {"model": self.model, "runs": self.runs, "seed": self.seed}
        written = always | self.model_dump(exclude_defaults=True)
        return {key: written[key] for key in type(self).model_fields if written.get(key, {}) != {}}

    def to_toml(self) -> str:
        """Return the text of an experiment file."""
        return tomli_w.dumps(self.to_dict())


def _plain(name: str, value: Any) -> Any:
    """Return a value in the types that TOML and JSON share."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, Mapping):
        return {str(key): _plain(name, item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return [_plain(name, item) for item in value]
    if isinstance(value, str | int | float):
        return value
    raise ParameterError(
        {name: f"an experiment can store numbers, text, lists and tables; got {value!r}"}
    )


def as_cell(value: Any) -> Any:
    """Return a parameter's value as it stands in a table: lists and tables become JSON."""
    return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value


def parse_assignments(assignments: Iterable[str]) -> dict[str, Any]:
    """Return the values in `NAME=VALUE` texts. Text needs no quotes."""
    values: dict[str, Any] = {}
    for assignment in assignments:
        name, equals, text = (part.strip() for part in assignment.partition("="))
        if not (name and equals):
            raise ValueError(f"--set takes NAME=VALUE, such as temperature=0.5; got {assignment!r}")
        if name in values:
            raise ParameterError({name: "is set twice"})
        values[name] = text
        with contextlib.suppress(tomllib.TOMLDecodeError):
            values[name] = tomllib.loads(f"value = {text}")["value"]
    return values


def read_toml(path: Path) -> dict[str, Any]:
    """Return the contents of an experiment file, or raise a `ValueError` that shows the fault."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise ValueError(f"{path} is over {MAX_FILE_BYTES:,} bytes, the most for an experiment.")
    try:
        text = path.read_text(encoding="utf-8-sig")
        return tomllib.loads(text)
    except UnicodeDecodeError:
        raise ValueError(f"{path} is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(place[1]) - 1] if place else text.rstrip().rpartition("\n")[2]
        hint = (
            "Write a Windows path with / or in 'single quotes'."
            if "\\" in line
            else 'A line looks like: name = "text", name = 0.5, name = true or name = [1, 2].'
        )
        # Shows a character that only looks like a space.
        line = line[:200] if line.expandtabs().isprintable() else repr(line[:200])
        raise ValueError(f"{path} is not valid TOML: {error}\n  {line}\n{hint}") from None
