"""An experiment, checked against its model and laid out as conditions."""

import fnmatch
import hashlib
import json
import os
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from batch.describing.inputs import InputFile, graphs_as_files, locate
from batch.describing.settings import Settings, read_toml
from batch.describing.size import checked_size
from batch.describing.sweeps import Sweep, flatten
from batch.models.adapter import Recording, Shape
from batch.models.finding import adapter_for, find_model, is_model, model_name
from mesa_learners.parameters import ParameterError, suggest

_SEED_NAMES = ("run", "run_seed", "rng", "seed")


class Experiment:
    """A model, the conditions to run it in, and what to record.

    Args:
        values: The keys of an experiment file. `model` may also be a class.

    Raises:
        ParameterError: A key or a value is wrong, or the study is past a size limit.

    Attributes:
        settings: The checked keys.
        adapter: What runs the model.
        recording: What is kept of each run.
        conditions: The parameters of each condition, by a key that depends only on them.
        design: The key at each point of the sweep. Points that round alike share one.
        columns: The columns that the model will record, where they are known beforehand.
        size: The size of the study.
        graphs: The contents of the files that stand for NetworkX graphs, by name.
        files: The file that each path among the parameters stands for.
    """

    def __init__(self, values: Mapping[str, Any]) -> None:
        model: Any = values.get("model")
        values, self.graphs = graphs_as_files(values)
        settings = Settings.check(
            {**values, "model": model_name(model)} if is_model(model) else values
        )
        # A user may think of paths as starting from the file, or from where the command is typed.
        self._folders = [Path(settings.folder).resolve(), Path.cwd()]
        if not is_model(model):
            model = find_model(settings.model, self._folders)
        self.adapter = adapter_for(model)
        self.settings = settings = settings.model_copy(
            update={
                "model": settings.model if ":" in settings.model else model_name(model),
                "parameters": flatten(settings.parameters, self.adapter),
            }
        )
        measures = tuple(dict.fromkeys([*settings.measures, *settings.report.measures]))
        self.recording = Recording(
            settings.steps,
            settings.record_every,
            settings.record_agents,
            measures,
            settings.record_means,
            tuple(settings.record_only),
        )
        self._refuse_misplaced_keys()
        self.sweep = Sweep(settings, self.adapter)
        # Before the conditions are made, which could take long.
        checked_size(settings, [Shape(1)], self.sweep.count)
        self.files = self._read_files()
        self.conditions: dict[str, dict[str, Any]] = {}
        self._shapes: list[Shape] = []
        self._first_seed = settings.first_seed
        with tempfile.TemporaryDirectory() as scratch:
            paths = {
                name: file.copy_into(Path(scratch)) if name in self.graphs else file.path
                for name, file in self.files.items()
            }
            self.design = [self._add(condition, paths) for condition in self.sweep]
        self.size = checked_size(settings, self._shapes)
        self.columns = tuple(dict.fromkeys(name for each in self._shapes for name in each.columns))
        self._refuse_unknown_measures()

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
        names = [name for name in self.files if name not in self.graphs]
        if ":" in self.settings.model:
            module = self.settings.model.partition(":")[0].partition(".")[0]
            names += [module, f"{module}.py"]
        used = [place for place in self._folders if any((place / name).exists() for name in names)]
        return self.settings.model_copy(update={"folder": str(used[0]) if used else "."})

    def _refuse_misplaced_keys(self) -> None:
        for name in self.settings.parameters:
            if name in _SEED_NAMES:
                raise ParameterError({name: "set `seed` and `runs` above [parameters] instead"})
            if (
                name == "record_agents"
                or name in Settings.model_fields.keys() - self.adapter.defaults
            ):
                raise ParameterError({name: "belongs above [parameters], at the top of the file"})

    def _refuse_unknown_measures(self) -> None:
        known = dict.fromkeys(name for shape in self._shapes for name in shape.measures)
        for measure in self.recording.measures:
            if measure not in known:
                key = "measures" if measure in self.settings.measures else "report.measures"
                problem = f"unknown measure {measure!r}. {suggest(measure, known)}"
                raise ParameterError({key: problem})
        for pattern in self.recording.only:
            if pattern not in known and not fnmatch.filter(known, pattern):
                problem = f"no measure fits {pattern!r}. {suggest(pattern, known)}"
                raise ParameterError({"record_only": problem})

    def _read_files(self) -> dict[str, InputFile]:
        paths = {
            value: folder / value
            for folder in reversed(self._folders)
            for name in self.adapter.paths
            for value in self.sweep.lists.get(name, [])
            if isinstance(value, str) and value != self.adapter.defaults[name]
            if os.path.isfile(folder / value)
        }
        if self.graphs and "graph" not in self.adapter.paths:
            raise ParameterError({"graph": "only a game takes a NetworkX graph in an experiment"})
        made = {name: InputFile(Path(name), contents) for name, contents in self.graphs.items()}
        return {value: InputFile.read(path) for value, path in paths.items()} | made

    def _add(self, condition: dict[str, Any], paths: Mapping[str, Path]) -> str:
        adapter = self.adapter
        located = locate(condition, adapter.paths, paths)
        values, shape = adapter.check(located, self._first_seed, self.recording)
        values |= {name: condition[name] for name in adapter.paths if name in condition}
        shape = replace(shape, columns=tuple(self.recording.kept(shape.columns)))
        if not self.conditions:
            checked_size(self.settings, [shape], self.sweep.count)
        # A default that is written out, or a whole number written as 1.0, changes no key.
        changed = {
            name: int(value) if isinstance(value, float) and value.is_integer() else value
            for name, value in values.items()
            if name not in adapter.defaults or value != adapter.defaults[name]
        }
        key = hashlib.sha256(json.dumps(changed, sort_keys=True).encode()).hexdigest()[:16]
        if key not in self.conditions:
            self.conditions[key] = values
            self._shapes.append(shape)
        elif not self.sweep.ranges:
            earlier = self.conditions[key]
            lists = self.sweep.lists.items()
            name = next(
                (name for name, listed in lists if listed.count(condition[name]) > 1),
                next((name for name in values if condition[name] != earlier[name]), "parameters"),
            )
            raise ParameterError({name: f"lists a value twice: {condition.get(name, values)!r}"})
        return key
