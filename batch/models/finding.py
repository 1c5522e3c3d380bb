"""Finds the model that an experiment names, and the engine that runs it."""

import importlib
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import mesa

from batch.models.any_model import MesaEngine
from batch.models.players import BlockEngine, Engine
from mesa_learners import LearningModel
from mesa_learners.parameters import ParameterError, suggest

BUNDLED = {"commons": "commons_model:CommonsModel", "maze": "maze_model:MazeModel"}


def find_model(name: str, folders: Sequence[Path] = ()) -> type[Any]:
    """Return a bundled model, or import `package.module:Class`, looking in `folders` too."""
    module_name, _, class_name = BUNDLED.get(name, name).partition(":")
    if not class_name or not all(part.isidentifier() for part in module_name.split(".")):
        choices = suggest(name, [*BUNDLED, "package.module:Class"])
        raise ParameterError({"model": f"unknown model {name!r}. {choices}"})
    if name not in BUNDLED:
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
    for name, path in BUNDLED.items():
        if path == f"{model.__module__.partition('.')[0]}:{model.__qualname__}":
            return name
    return f"{model.__module__}:{model.__qualname__}"


def engine_for(model: type[Any]) -> Engine:
    """Return the block engine for a model that can run in blocks, and Mesa's for any other."""
    in_blocks = issubclass(model, LearningModel) and model.run_steps is not LearningModel.run_steps
    return BlockEngine(model) if in_blocks else MesaEngine(model)
