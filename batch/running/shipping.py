"""Carries a user's model, types and files to workers, which may be on other machines."""

import functools
import hashlib
import importlib
import pickle
import re
import sys
import tempfile
import threading
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cloudpickle
import mesa

from batch.describing.experiment import Experiment
from batch.models.finding import engine_for
from batch.models.players import Engine
from batch.running.fingerprints import fingerprint, package_of, source_files
from batch.running.sources import PRODUCT, file_of, is_installed
from mesa_learners import Registry, load_plugin
from mesa_learners.jit.compiling import source_digest
from mesa_learners.plugins import PLUGIN_PREFIX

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


def registered_by_user(
    experiment: Experiment, keys: Iterable[str] | None = None
) -> dict[Address, Any]:
    """Return the user's registered code, less the agent types that no condition names.

    Args:
        experiment: The experiment.
        keys: The conditions to count; all by default.
    """
    model = experiment.engine.model
    named = {word.strip() for text in _texts(experiment, keys) for word in re.split("[,:]", text)}
    return {
        Address(module, attribute, name): entry
        for module, attribute, registry in _registries({"mesa_learners", *_packages(model)})
        for name, entry in registry.items()
        if package_of(entry) not in PRODUCT
        and (name in named or registry is not getattr(model, "types", None))
    }


def _texts(experiment: Experiment, keys: Iterable[str] | None) -> set[str]:
    conditions = [
        experiment.conditions[key] for key in (experiment.conditions if keys is None else keys)
    ]
    return {
        value
        for condition in conditions
        for value in (experiment.engine.defaults | condition).values()
        if isinstance(value, str)
    }


def _packages(model: type[Any]) -> list[str]:
    """Return the packages of ours that a model runs on."""
    bases = {package_of(base) for base in model.__mro__}
    return [name for name in PRODUCT if name in bases]


def _registries(packages: set[str]) -> Iterator[tuple[str, str, Registry[Any]]]:
    seen = set()
    for name, module in sorted(sys.modules.copy().items()):
        if name.partition(".")[0] in packages:
            for attribute, value in vars(module).items():
                if isinstance(value, Registry) and id(value) not in seen:
                    seen.add(id(value))
                    yield name, attribute, value


def code_digests(experiment: Experiment, keys: Collection[str]) -> dict[str, str]:
    """Return a hash of everything that shapes some conditions, by a name fit for a message."""
    model = experiment.engine.model
    digests = {f"the package {name}": source_digest(name) for name in _packages(model)}
    if package_of(model) not in PRODUCT:
        digests[f"the model {experiment.settings.model}"] = fingerprint(model)
        digests["the version of Mesa"] = mesa.__version__
    for address, entry in registered_by_user(experiment, keys).items():
        digests[f"the {address.registry.kind} {address.name!r}"] = fingerprint(entry)
    for name in sorted(experiment.files.keys() & _texts(experiment, keys)):
        contents = experiment.files[name].read_bytes()
        digests[f"the file {name}"] = hashlib.sha256(contents).hexdigest()
    return digests


def plugin_files(experiment: Experiment) -> list[Path]:
    """Return the files that `--plugin` must load to repeat an experiment."""
    homes = {code.__module__ for code in registered_by_user(experiment).values()} - {"__main__"}
    files = [file_of(sys.modules[name]) for name in homes & sys.modules.keys() if "." not in name]
    return sorted(file for file in files if file and not is_installed(file))


@dataclass(frozen=True)
class Copy:
    """A file and its contents."""

    path: str
    contents: bytes

    def here(self) -> Path:
        """Return the file if this machine has it unchanged, or else a temporary copy."""
        path = Path(self.path)
        if not (path.is_file() and path.read_bytes() == self.contents):
            path = Path(tempfile.mkdtemp(dir=_scratch().name), path.name)
            path.write_bytes(self.contents)
        return path


@functools.cache
def _scratch() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="mesa-learners-")


@dataclass(frozen=True)
class Parcel:
    """Everything that a worker needs besides an installed mesa-learners."""

    packages: tuple[tuple[str, str], ...]
    plugins: tuple[tuple[str, Copy], ...]
    files: tuple[tuple[str, Copy], ...]
    addresses: tuple[Address, ...]
    pickled: bytes


def pack(experiment: Experiment, remote: bool) -> Parcel:
    """Pack an experiment's code and files. `remote` workers cannot import the user's modules."""
    model, registered = experiment.engine.model, registered_by_user(experiment)
    roots = [code for code in (model, *registered.values()) if package_of(code) not in PRODUCT]
    files = {file for code in roots for file in source_files(code) if not is_installed(file)}
    loaded = sys.modules.copy().items() if files else ()
    modules = [module for name, module in loaded if name != "__main__" and file_of(module) in files]
    plugins = [module for module in modules if module.__name__.startswith(PLUGIN_PREFIX)]
    by_value = [module for module in modules if remote and module not in plugins]
    with _PICKLING:
        for module in by_value:
            cloudpickle.register_pickle_by_value(module)
        try:
            pickled = cloudpickle.dumps((model, list(registered.values())))
        except (TypeError, pickle.PicklingError) as error:
            raise ValueError(
                f"Your model or agent type cannot be sent to a worker: {error}. "
                "Define it in a plugin file or an installed package, or use one worker."
            ) from error
        finally:
            for module in by_value:
                cloudpickle.unregister_pickle_by_value(module)
    return Parcel(
        packages=tuple((name, source_digest(name)) for name in _packages(model)),
        plugins=tuple((module.__name__, _copy(Path(str(module.__file__)))) for module in plugins),
        files=tuple((name, _copy(file)) for name, file in experiment.files.items()),
        addresses=tuple(registered),
        pickled=pickled,
    )


def _copy(file: Path) -> Copy:
    return Copy(str(file), file.read_bytes())


def unpack(parcel: Parcel) -> tuple[Engine, dict[str, Path]]:
    """Register a parcel's types in this process, and return its engine and its files."""
    with _PICKLING:
        return _unpack(parcel)


@functools.lru_cache(maxsize=1)
def _unpack(parcel: Parcel) -> tuple[Engine, dict[str, Path]]:
    for name, digest in parcel.packages:
        importlib.import_module(name)
        if source_digest(name) != digest:
            raise ValueError(
                f"A worker has another version of {name}. "
                "Install the same mesa-learners everywhere, and restart the workers."
            )
    if any(module not in sys.modules for module, _ in parcel.plugins):
        _forget_plugins()
        for _, plugin in parcel.plugins:
            load_plugin(plugin.here())
    model, entries = cloudpickle.loads(parcel.pickled)
    for address, entry in zip(parcel.addresses, entries, strict=True):
        address.registry.unregister(address.name)
        address.registry.register(address.name)(entry)
    return engine_for(model), {name: copy.here() for name, copy in parcel.files}


def _forget_plugins() -> None:
    """Drop what a worker that outlives a study still holds, such as an earlier edit of a plugin."""
    for _, _, registry in _registries(set(PRODUCT)):
        for name, entry in list(registry.items()):
            if entry.__module__.startswith((PLUGIN_PREFIX, "__main__")):
                registry.unregister(name)
    for name in [name for name in sys.modules.copy() if name.startswith(PLUGIN_PREFIX)]:
        del sys.modules[name]
