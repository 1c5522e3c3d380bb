"""An experiment, checked against its model and laid out as conditions."""

import hashlib
import json
import os
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from batch.describing.settings import Settings, read_toml
from batch.describing.sweeps import Sweep
from batch.models.finding import BUNDLED, engine_for, find_model, is_model, model_name
from batch.models.players import Shape
from mesa_learners.parameters import ParameterError, suggest

MAX_CONDITIONS = 100_000
MAX_RUNS = 10_000_000
MAX_ROWS = 2_000_000_000
MAX_ROWS_IN_A_RUN = 20_000_000
MAX_STEPS = 10**12
# About what the commons model's results take in Parquet, for types that tune their filter.
_BYTES_IN_A_VALUE = 2
_USUAL_COLUMNS = 7
_SEED_NAMES = ("run", "run_seed", "rng", "seed")


@dataclass(frozen=True)
class Size:
    """The size of a study, at most: its conditions, and its runs, steps, rows and rough bytes."""

    conditions: int
    runs: int
    steps: int
    rows: int
    bytes: int

    def __str__(self) -> str:
        unit, name = (10**9, "GB") if self.bytes >= 10**10 else (10**6, "MB")
        space = f"{max(1, (self.bytes + unit // 2) // unit):,} {name}"
        return (
            f"{counted(self.conditions, 'condition')}, {counted(self.runs, 'run')}, "
            f"{counted(self.rows, 'row')}, about {space}"
        )


def counted(number: int, noun: str) -> str:
    """Return, say, "1 run" or "2,000 runs"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


class Experiment:
    """A model, the conditions to run it in, and what to record.

    Args:
        values: The keys of an experiment file. `model` may also be a class.

    Raises:
        ParameterError: A key or a value is wrong, or the study is past a size limit.

    Attributes:
        settings: The checked keys.
        conditions: The parameters of each condition, by a key that depends only on them.
        columns: The columns that the model will record, where they are known beforehand.
        records: The rows of the longest run, at most.
        size: The size of the study.
        files: The file that each path among the parameters stands for.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        model: Any = values.get("model")
        if is_model(model):
            values = {**values, "model": model_name(model)}
        elif isinstance(model, str) and model.strip().lower() in BUNDLED:
            values = {**values, "model": model.strip().lower()}
        self.settings = settings = Settings.check(values)
        # A user may think of paths as starting from the file, or from where the command is typed.
        self._folders = [Path(settings.folder).resolve(), Path.cwd()]
        if not is_model(model):
            model = find_model(settings.model, self._folders)
        self.engine = engine_for(model)
        self._refuse_misplaced_keys()
        self.sweep = Sweep(settings, self.engine)
        self.files = self._find_files()
        # Once before the conditions are made, which could take long, and once after.
        self.size = self._checked_size([Shape(1)], self.sweep.count)
        self.conditions: dict[str, dict[str, Any]] = {}
        shapes = [self._add(condition) for condition in self.sweep]
        self.size = self._checked_size(shapes)
        self.records = -(-max(shape.steps for shape in shapes) // settings.record_every)
        self.columns = tuple(dict.fromkeys(name for shape in shapes for name in shape.columns))
        for measure in settings.report.measures:
            if self.columns and measure not in self.columns[1:]:
                problem = f"unknown measure {measure!r}. {suggest(measure, self.columns[1:])}"
                raise ParameterError({"report.measures": problem})

    @classmethod
    def from_file(cls, path: str | os.PathLike[str]) -> Self:
        """Read an experiment file. Relative paths in it start from its own folder."""
        values = read_toml(Path(path))
        return cls(values | {"folder": str(Path(path).parent / str(values.get("folder", ".")))})

    def to_toml(self) -> str:
        """Return the text of an experiment file that repeats this experiment."""
        return self.portable_settings().to_toml()

    def portable_settings(self) -> Settings:
        """Return the settings, with the full path of `folder` if anything is found there."""
        module = self.settings.model.partition(":")[0].partition(".")[0]
        names = [*self.files, *([] if module in BUNDLED else [module, f"{module}.py"])]
        used = [place for place in self._folders if any((place / name).exists() for name in names)]
        return self.settings.model_copy(update={"folder": str(used[0]) if used else "."})

    def located(self, condition: Mapping[str, Any]) -> dict[str, Any]:
        """Return a condition with the full path of each file that it names."""
        return locate(condition, self.engine.paths, self.files)

    def _refuse_misplaced_keys(self) -> None:
        for name in self.settings.parameters:
            if name in _SEED_NAMES:
                raise ParameterError({name: "set `seed` and `runs` above [parameters] instead"})
            if (
                name == "record_agents"
                or name in Settings.model_fields.keys() - self.engine.defaults
            ):
                raise ParameterError({name: "belongs above [parameters], at the top of the file"})

    def _find_files(self) -> dict[str, Path]:
        return {
            value: folder / value
            for folder in reversed(self._folders)
            for name in self.engine.paths
            for value in self.sweep.lists.get(name, [])
            if isinstance(value, str) and value != self.engine.defaults[name]
            if os.path.isfile(folder / value)
        }

    def _add(self, condition: dict[str, Any]) -> Shape:
        values, shape = self.engine.check(self.located(condition), self.settings)
        values |= {name: condition[name] for name in self.engine.paths if name in condition}
        if not self.conditions:
            self._checked_size([shape], self.sweep.count)
        # A default that is written out, or a whole number written as 1.0, changes no key.
        changed = {
            name: int(value) if isinstance(value, float) and value.is_integer() else value
            for name, value in values.items()
            if name not in self.engine.defaults or value != self.engine.defaults[name]
        }
        key = hashlib.sha256(json.dumps(changed, sort_keys=True).encode()).hexdigest()[:16]
        # Two sampled points may round to the same whole numbers; they are then one condition.
        if key in self.conditions and not self.sweep.ranges:
            earlier = self.conditions[key]
            lists = self.sweep.lists.items()
            name = next(
                (name for name, listed in lists if listed.count(condition[name]) > 1),
                next((name for name in values if condition[name] != earlier[name]), "parameters"),
            )
            raise ParameterError({name: f"lists a value twice: {condition.get(name, values)!r}"})
        return shape if self.conditions.setdefault(key, values) is values else Shape(0)

    def _checked_size(self, shapes: list[Shape], copies: int = 1) -> Size:
        settings = self.settings
        rows = [
            -(-shape.steps // settings.record_every) * (1 + settings.record_agents * shape.agents)
            for shape in shapes
        ]
        conditions = copies * (len(self.conditions) if len(shapes) > 1 else 1)
        times = copies * settings.runs
        steps = sum(shape.steps for shape in shapes)
        measures = (
            max(len(shape.columns) - 1 for shape in shapes) if shapes[0].columns else _USUAL_COLUMNS
        )
        space = times * sum(rows) * measures * _BYTES_IN_A_VALUE
        size = Size(conditions, conditions * settings.runs, times * steps, times * sum(rows), space)
        for key, amount, limit, unit in (
            ("parameters", size.conditions, MAX_CONDITIONS, "conditions"),
            ("runs", size.runs, MAX_RUNS, "runs"),
            ("steps", size.steps, MAX_STEPS, "steps in all"),
            ("record_every", size.rows, MAX_ROWS, "rows"),
            ("record_every", max(rows), MAX_ROWS_IN_A_RUN, "rows in one run"),
        ):
            if amount > limit:
                problem = f"the study is too large ({size}). The limit is {limit:,} {unit}."
                raise ParameterError({key: problem})
        return size


def locate(
    condition: Mapping[str, Any], paths: tuple[str, ...], files: Mapping[str, Path]
) -> dict[str, Any]:
    """Return a condition in which the parameters in `paths` point to `files`."""
    return {
        name: str(files.get(value, value)) if name in paths and isinstance(value, str) else value
        for name, value in condition.items()
    }
