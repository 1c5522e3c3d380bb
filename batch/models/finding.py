"""Finds the model that an experiment names, and the adapter that runs it."""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mesa

import commons_model  # noqa: F401  Importing a model registers it.
import maze_model  # noqa: F401
from batch.models.adapter import Adapter
from batch.models.any_model import MesaAdapter
from batch.models.learning import LearningAdapter
from mesa_learners import LearningModel
from mesa_learners.model import models as registry
from mesa_learners.parameters import ParameterError, suggest


def model_names() -> list[str]:
    """Return the name of every registered model."""
    return list(registry)


def find_model(name: str, folders: Sequence[Path] = ()) -> type[Any]:
    """Return a registered model, or import `package.module:Class`, looking in `folders` too."""
    if (registered := registry.get(name.strip().lower())) is not None:
        return registered
    module_name, _, class_name = name.partition(":")
    if not class_name or not all(part.isidentifier() for part in module_name.split(".")):
        choices = suggest(name, [*registry, "package.module:Class"])
        hint = "A model that a file of yours registers needs --plugin FILE."
        raise ParameterError({"model": f"unknown model {name!r}. {choices} {hint}"})
    # Last, so that a user's batch.py or random.py hides no other module.
    sys.path += [place for place in dict.fromkeys(map(str, folders)) if place not in sys.path]
    try:
        module = importlib.import_module(module_name)
    except Exception as error:
        problem = f"cannot import {module_name}: {type(error).__name__}: {error}"
        raise ParameterError({"model": problem}) from error
    models = {key: value for key, value in vars(module).items() if is_model(value)}
    if class_name not in models:
        choices = f" {suggest(class_name, models)}" if models else ""
        problem = f"{module.__file__ or module_name} has no Mesa model {class_name!r}.{choices}"
        raise ParameterError({"model": problem})
    return models[class_name]  # type: ignore[no-any-return]


def is_model(value: object) -> bool:
    """Say whether a value is a class of Mesa model."""
    return isinstance(value, type) and issubclass(value, mesa.Model) and value is not mesa.Model


def model_name(model: type[Any]) -> str:
    """Return the name by which an experiment file calls a class."""
    names = (name for name, entry in registry.items() if entry is model)
    return next(names, f"{model.__module__}:{model.__qualname__}")


def adapter_for(model: type[Any]) -> Adapter:
    """Return the adapter that can run a class of model."""
    has_rows = issubclass(model, LearningModel) and hasattr(model, "time_column")
    return LearningAdapter(model) if has_rows else MesaAdapter(model)
