"""The manifest: what a results folder holds, and what made it."""

import importlib.metadata
import json
import platform
from pathlib import Path
from typing import Any, Literal, Self

import pydantic

from batch.describing.experiment import Experiment
from batch.describing.settings import Settings
from batch.running.shipping import code_digests, plugin_files

FORMAT = "mesa-learners results"
VERSION = 1
FILE_NAME = "manifest.json"
_PACKAGES = ("mesa-learners", "mesa", "numba", "numpy", "pandas", "pyarrow", "scipy")
# The settings that every run in a folder shares.
_FIXED = ("model", "steps", "seed", "record_every", "record_agents")


class FolderError(ValueError):
    """A folder cannot be used as asked. Nothing in it has been changed."""


class Manifest(pydantic.BaseModel):
    """The contents of manifest.json. A reader needs neither the model nor its plugins.

    Attributes:
        experiment: The keys of the experiment file.
        first_seed: Run k has the seed (first_seed + k) mod 2**32, in every condition.
        records: The rows of the longest run, at most.
        conditions: Each condition's parameters, by the key in its files' names.
        sampled: The parameters that were drawn from ranges.
        code: A hash of each piece of code, and of each file, that shapes the results.
        plugins: The plugin files that the experiment needs.
        versions: The package versions of each installation that has added runs.
    """

    model_config = pydantic.ConfigDict(ser_json_inf_nan="constants")

    format: Literal["mesa-learners results"]
    format_version: int
    experiment: dict[str, Any]
    first_seed: int
    records: int
    time_column: str
    main_measure: str | None
    type_parameter: str | None
    sampled: list[str]
    code: dict[str, str]
    plugins: list[str]
    versions: list[dict[str, str]]
    conditions: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, experiment: Experiment) -> Self:
        """Describe an experiment as this installation would run it."""
        settings, engine = experiment.portable_settings(), experiment.engine
        versions = {name: importlib.metadata.version(name) for name in _PACKAGES}
        return cls(
            format=FORMAT,  # type: ignore[arg-type]
            format_version=VERSION,
            experiment=settings.to_dict(),
            first_seed=settings.first_seed,
            records=experiment.records,
            time_column=engine.time_column,
            main_measure=engine.main_measure,
            type_parameter=engine.type_parameter,
            sampled=list(experiment.sweep.ranges),
            code=code_digests(experiment, experiment.conditions),
            plugins=[str(file) for file in plugin_files(experiment)],
            versions=[{"python": platform.python_version()} | versions],
            conditions=experiment.conditions,
        )

    @classmethod
    def read(cls, folder: Path) -> Self:
        """Read a folder's manifest, or raise `FolderError`."""
        path = folder / FILE_NAME
        if not path.is_file():
            inner = sorted(found.parent for found in folder.glob(f"*/{FILE_NAME}"))
            hint = f" Did you mean {inner[0]}?" if inner else ""
            raise FolderError(f"{folder} is not a results folder: it has no {FILE_NAME}.{hint}")
        try:
            values = json.loads(path.read_bytes())
            if values["format"] != FORMAT or values["format_version"] <= VERSION:
                return cls.model_validate(values)
        except (ValueError, KeyError, TypeError):
            raise FolderError(f"{path} is damaged, or belongs to another program.") from None
        raise FolderError(
            f"{folder} is in format version {values['format_version']}, and this release reads "
            f"up to version {VERSION}. Upgrade mesa-learners."
        )

    def conflicts(self, experiment: Experiment, stored: dict[str, int]) -> list[str]:
        """Return the reasons why this folder's runs are not a part of an experiment.

        Args:
            experiment: The experiment to be run.
            stored: For each condition with results, the number of its last run plus 1.
        """
        old, new = Settings.check(self.experiment), experiment.settings
        names = _FIXED + ("runs",) * (max(stored.values()) > new.runs)
        reasons = [
            f"{name} was {getattr(old, name)!r} and is now {getattr(new, name)!r}"
            for name in names
            if getattr(old, name) != getattr(new, name)
        ]
        dropped = [self.conditions[key] for key in stored if key not in experiment.conditions]
        if dropped and old.model == new.model:
            values = ", ".join(f"{name}={value!r}" for name, value in dropped[0].items())
            reasons.append(f"it has runs with {values or 'the defaults'}, and this one has none")
        # Code that no stored run has used is free to change.
        digests = code_digests(experiment, stored.keys() & experiment.conditions)
        return reasons + [
            f"{name} has changed"
            for name, digest in digests.items()
            if self.code.get(name, digest) != digest
        ]
