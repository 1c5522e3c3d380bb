"""Carries a user's model, types and files to workers, which may be on other machines."""

import functools
import importlib
import pickle
import re
import sys
import threading
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle

from batch.describing.experiment import Experiment
from batch.describing.inputs import InputFile
from batch.models.adapter import OUR_PACKAGES, Adapter
from batch.models.finding import adapter_for
from batch.running.origins import users_modules
from mesa_learners import Registry, load_plugin
from mesa_learners.model import models
from mesa_learners.plugins import PLUGIN_PREFIX

# cloudpickle keeps one list of the modules to send by value, for all threads.
_PICKLING = threading.Lock()


@dataclass(frozen=True)
class Address:
    """Where a user's class or function is registered: a module, its registry, and a name."""

    module: str
    attribute: str
    name: str

    @property
    def registry(self) -> Registry[Any]:
        """The registry in this process."""
        return getattr(importlib.import_module(self.module), self.attribute)  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Parcel:
    """Everything that a worker needs besides an installed mesa-learners."""

    plugins: tuple[tuple[str, InputFile], ...]
    files: tuple[tuple[str, InputFile], ...]
    addresses: tuple[Address, ...]
    pickled: bytes


def pack(experiment: Experiment, remote: bool) -> Parcel:
    """Pack an experiment's code and files. `remote` workers cannot import the user's modules."""
    registered = _registered_by_user(experiment)
    by_value = [
        module
        for module in users_modules()
        if remote and not module.__name__.startswith(PLUGIN_PREFIX)
    ]
    with _PICKLING:
        for module in by_value:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickled = cloudpickle.dumps((experiment.adapter.model, list(registered.values())))
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(
                f"Your model or agent type cannot be sent to a worker: {error}. "
                "Define it in a plugin file or an installed package, or use one worker."
            ) from error
        finally:
            for module in by_value:
                cloudpickle.unregister_pickle_by_value(module)
    plugins = tuple(
        (name, InputFile.read(file))
        for name, file in _homes(experiment).items()
        if name.startswith(PLUGIN_PREFIX)
    )
    return Parcel(plugins, tuple(experiment.files.items()), tuple(registered), pickled)


@functools.lru_cache(maxsize=1)
def unpack(parcel: Parcel, scratch: Path) -> tuple[Adapter, dict[str, Path]]:
    """Register a parcel's types in this worker, and return its adapter and its files."""
    for name, plugin in parcel.plugins:
        # At its own path, a plugin finds the files beside it.
        is_here = plugin.path.is_file() and plugin.path.read_bytes() == plugin.contents
        load_plugin(plugin.path if is_here else plugin.copy_into(scratch))
        if name not in sys.modules:
            raise ValueError(f"{plugin.path} has been edited since it was loaded. Load it again.")
    model, entries = cloudpickle.loads(parcel.pickled)
    for address, entry in zip(parcel.addresses, entries, strict=True):
        address.registry.unregister(address.name)
        address.registry.register(address.name)(entry)
    return adapter_for(model), {name: file.copy_into(scratch) for name, file in parcel.files}


def plugin_files(experiment: Experiment) -> list[Path]:
    """Return the files that `--plugin` must load to repeat an experiment."""
    imported = experiment.settings.model.rpartition(":")[0]
    return sorted(
        file for name, file in _homes(experiment).items() if "." not in name and name != imported
    )


def _homes(experiment: Experiment) -> dict[str, Path]:
    """Return the user's modules that define the model and its types, in the order of loading."""
    codes = [experiment.adapter.model, *_registered_by_user(experiment).values()]
    names = {base.__module__ for code in codes for base in getattr(code, "__mro__", [code])}
    modules = users_modules().items()
    return {
        module.__name__: Path(file).resolve()
        for module, file in modules
        if module.__name__ in names
    }


def _registered_by_user(experiment: Experiment) -> dict[Address, Any]:
    """Return the user's registered code that a condition, or a default, names."""
    texts = {
        value
        for condition in (experiment.adapter.defaults, *experiment.conditions.values())
        for value in condition.values()
        if isinstance(value, str)
    }
    named = {word.strip().lower() for text in texts for word in re.split("[,:]", text)}
    types = getattr(experiment.adapter.model, "types", None)
    return {
        Address(module, attribute, name): entry
        for module, attribute, registry in _registries(experiment.adapter.model)
        for name, entry in registry.items()
        if entry.__module__.partition(".")[0] not in OUR_PACKAGES
        and (name in named or registry is not types)
    }


def _registries(model: type[Any]) -> Iterator[tuple[str, str, Registry[Any]]]:
    """Yield the registries in those of our packages that a model is built on."""
    packages = {"mesa_learners"} | {base.__module__.partition(".")[0] for base in model.__mro__}
    seen = {id(models)}
    for name, module in sorted(sys.modules.copy().items()):
        if (package := name.partition(".")[0]) in packages and package in OUR_PACKAGES:
            for attribute, value in vars(module).items():
                if isinstance(value, Registry) and id(value) not in seen:
                    seen.add(id(value))
                    yield name, attribute, value
