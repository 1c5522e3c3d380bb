"""The manifest: what a results folder holds, and what made it."""

import json
from pathlib import Path
from typing import Any, Literal, Self

import pydantic

from batch.describing.experiment import Experiment
from batch.describing.settings import Settings

FORMAT = "mesa-learners results"
VERSION = 2
FILE_NAME = "manifest.json"
# The settings that every run in a folder shares.
_FIXED = ("model", "steps", "seed", "record_every", "record_means", "record_only", "record_agents")
# Version 1 did not store these, and had two models with a main measure.
_HIGHER_IS_BETTER_IN_1 = {"total_reward": True, "rmse": False}


class FolderError(ValueError):
    """A folder cannot be used as asked. Nothing in it has been changed."""


class Manifest(pydantic.BaseModel):
    """The contents of manifest.json. A reader needs neither the model nor its plugins.

    Attributes:
        experiment: The keys of the experiment file.
        first_seed: Run k has the seed (first_seed + k) mod 2**32, in every condition.
        begun_in_version: The format version in which the first runs were stored.
        labels: The label of each measure, for figures.
        conditions: Each condition's parameters, by the key in its files' names.
        sampled: The parameters that were drawn from ranges.
        design: For Saltelli's design, the key of the condition at each of its points.
        plugins: The plugin files that the experiment needs.
        versions: The package versions of each installation, here or on a worker, that added runs.
    """

    model_config = pydantic.ConfigDict(ser_json_inf_nan="constants")

    format: Literal["mesa-learners results"]
    format_version: int
    experiment: dict[str, Any]
    first_seed: int
    begun_in_version: int = 1
    time_column: str
    main_measure: str | None
    higher_is_better: bool | None = None
    labels: dict[str, str] = {}
    type_parameter: str | None
    sampled: list[str]
    design: list[str] = []
    plugins: list[str]
    versions: list[dict[str, str]]
    conditions: dict[str, dict[str, Any]]

    @classmethod
    def of(cls, experiment: Experiment, plugins: list[Path]) -> Self:
        """Describe an experiment that has no runs yet."""
        settings, adapter = experiment.portable_settings(), experiment.adapter
        measures = (*experiment.columns, *experiment.recording.measures)
        return cls(
            format=FORMAT,  # type: ignore[arg-type]
            format_version=VERSION,
            begun_in_version=VERSION,
            experiment=settings.to_dict(),
            first_seed=settings.first_seed,
            time_column=adapter.time_column,
            main_measure=adapter.main_measure,
            higher_is_better=adapter.higher_is_better,
            labels={name: adapter.describe_measure(name) for name in measures},
            type_parameter=adapter.type_parameter,
            sampled=list(experiment.sweep.ranges),
            design=experiment.design if settings.sampler == "saltelli" else [],
            plugins=list(map(str, plugins)),
            versions=[],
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
            if values["format_version"] == 1:
                values["higher_is_better"] = _HIGHER_IS_BETTER_IN_1.get(values["main_measure"])
            if values["format"] != FORMAT or values["format_version"] <= VERSION:
                return cls.model_validate(values)
        except (ValueError, KeyError, TypeError):
            raise FolderError(f"{path} is damaged, or belongs to another program.") from None
        raise FolderError(
            f"{folder} is in format version {values['format_version']}, and this release reads "
            f"up to version {VERSION}. Upgrade mesa-learners."
        )

    def continuing(self, old: "Manifest") -> Self:
        """Return this manifest as it stands in a folder that already holds runs."""
        # A key leaves out defaults, and a default may have changed since the key was made.
        old_keys = {_text_of(values): key for key, values in old.conditions.items()}
        keys = {key: old_keys.get(_text_of(values), key) for key, values in self.conditions.items()}
        return self.model_copy(
            update={
                "begun_in_version": old.begun_in_version,
                "versions": old.versions,
                "conditions": {keys[key]: values for key, values in self.conditions.items()},
                "design": [keys[key] for key in self.design],
            }
        )

    def conflicts(self, new: "Manifest", stored: dict[str, int]) -> list[str]:
        """Return the reasons why this folder's runs are not a part of another experiment.

        Args:
            new: The experiment to be run.
            stored: For each condition with results, the number of its last run plus 1.
        """
        was, now = Settings.check(self.experiment), Settings.check(new.experiment)
        names = _FIXED + ("runs",) * (max(stored.values()) > now.runs)
        reasons = [
            f"{name} was {getattr(was, name)!r} and is now {getattr(now, name)!r}"
            for name in names
            if getattr(was, name) != getattr(now, name)
        ]
        dropped = [self.conditions[key] for key in stored if key not in new.conditions]
        if dropped and was.model == now.model:
            reasons.append(f"it has runs with {as_keywords(dropped[0])}, and this one has none")
        return reasons


def as_keywords(condition: dict[str, Any]) -> str:
    """Return a condition as "slope=2, label='a'"."""
    return ", ".join(f"{name}={value!r}" for name, value in condition.items()) or "the defaults"


def _text_of(condition: dict[str, Any]) -> str:
    return json.dumps(condition, sort_keys=True)
