"""How the modules that register agent types reach a process."""

import contextlib
import functools
import hashlib
import importlib
import importlib.metadata
import importlib.util
import multiprocessing
import os
import sys
from pathlib import Path

ENTRY_POINT_GROUP = "mesa_learners.plugins"
PLUGIN_PREFIX = "mesa_learners_plugin_"

# `mesa.batch_run` spawns workers that know nothing of this process but its environment.
_ANNOUNCED = "MESA_LEARNERS_PLUGINS"


def source_of(module: str) -> str:
    """Return the file that a module was loaded from, or its name if it has none."""
    file = getattr(sys.modules.get(module), "__file__", None)
    return os.path.realpath(file) if file else module


def announce(module: str) -> None:
    """Let worker processes know that a module registers types."""
    source = source_of(module) if module.startswith(PLUGIN_PREFIX) else module
    announced = os.environ.get(_ANNOUNCED, "").splitlines()
    if source not in announced and module not in ("__main__", "__mp_main__"):
        os.environ[_ANNOUNCED] = "\n".join((*announced, source))


@functools.cache
def load_entry_points() -> None:
    """Import the plugins that installed packages declare."""
    for entry_point in importlib.metadata.entry_points(group=ENTRY_POINT_GROUP):
        entry_point.load()


def load_announced() -> None:
    """In a worker, import the modules from which its parent registered types."""
    if multiprocessing.parent_process() is None:
        return
    for source in os.environ.get(_ANNOUNCED, "").splitlines():
        # One that is gone leaves its types unknown, which is reported if they are asked for.
        with contextlib.suppress(ImportError):
            if os.path.isfile(source):
                load_plugin(source)
            elif not os.path.isabs(source):
                importlib.import_module(source)


def load_plugin(path: str | os.PathLike[str]) -> None:
    """Run a Python file once, so that it registers its types."""
    file = Path(path).resolve()
    if not file.is_file():
        raise ValueError(f"The plugin file {path} does not exist.")
    if file.suffix != ".py":
        raise ValueError(f"The plugin {path} is not a Python file; its name must end in .py.")
    source = file.read_bytes()
    # A name of its own, so that a user's batch.py or random.py hides no other module.
    name = f"{PLUGIN_PREFIX}{hashlib.sha256(source).hexdigest()[:12]}"
    if name in sys.modules or source_of(file.stem) == str(file):
        return
    # Forget the file's other versions, so that undoing an edit runs the old text again.
    for loaded in list(sys.modules):
        if loaded.startswith(PLUGIN_PREFIX) and source_of(loaded) == str(file):
            del sys.modules[loaded]
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    try:
        # Not through the loader, whose bytecode cache can miss a quick edit of the same length.
        exec(compile(source, file, "exec", dont_inherit=True), vars(module))
    except BaseException:
        del sys.modules[name]
        raise
