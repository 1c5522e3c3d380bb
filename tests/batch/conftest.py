import os
import signal
import subprocess
import sys
import textwrap
import time

import pandas as pd
import pytest
from click.testing import CliRunner

from batch.cli import main
from batch.models.finding import registry as models
from commons_model import agent_types
from mesa_learners.plugins import PLUGIN_PREFIX

PLUGIN = """
from commons_model import CommonsAgent, register

@register("shifted")
class Shifted(CommonsAgent):
    \"\"\"Learns from its reward and a constant.\"\"\"

    def filter(self, others):
        return self.reward + 1
"""

# Each run draws a level, and `height` is slope × step + level, so results can be worked by hand.
RAMP = """
import os
import time

import mesa

class Ramp(mesa.Model):
    def __init__(self, slope=1.0, label="a", fault="", pause=0.0, rng=None):
        super().__init__(rng=rng)
        self.slope, self.level = slope, rng % 10
        with open(os.path.join(os.path.dirname(__file__), "started.log"), "a") as log:
            log.write(f"{os.getpid()}\\n")
        time.sleep(pause)
        if fault and rng % 4 == 1:
            if fault == "exit":
                os._exit(1)
            raise ZeroDivisionError("no luck")
        self.datacollector = mesa.DataCollector({"height": Ramp.height})
        self.datacollector.collect(self)

    def height(self):
        return self.slope * self.steps + self.level

    def step(self):
        self.datacollector.collect(self)
"""


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    """Work in an empty folder, and forget the types and modules that a test has loaded."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setenv("MESA_LEARNERS_PLUGINS", "")
    before = [(registry, set(registry)) for registry in (agent_types, models)]
    yield
    for registry, names in before:
        for name in set(registry) - names:
            registry.unregister(name)
    for name, module in list(sys.modules.items()):
        file = str(vars(module).get("__file__")) if module else ""
        if name.startswith(PLUGIN_PREFIX) or file.startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def write(tmp_path):
    def write_file(name, text):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(textwrap.dedent(text), encoding="utf-8")
        return tmp_path / name

    return write_file


@pytest.fixture
def plugin(write):
    return write("my_types.py", PLUGIN)


@pytest.fixture
def ramp(write):
    """Return a function that makes the keys of an experiment with the ramp model."""
    write("ramp.py", RAMP)

    def experiment(parameters=None, **keys):
        return {"model": "ramp:Ramp", "runs": 4, "steps": 9, "parameters": parameters or {}} | keys

    return experiment


@pytest.fixture
def started(tmp_path):
    """Return a function that gives the process of each ramp run so far."""
    log = tmp_path / "started.log"
    return lambda: [int(line) for line in log.read_text().split()] if log.exists() else []


@pytest.fixture
def command():
    """Return a function that runs the command line in this process."""
    return lambda *words: CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)


@pytest.fixture
def launch():
    """Return a function that starts Python in a process group of its own."""
    processes = []
    # A shell's background job ignores Ctrl-C, and so would its children.
    signal.signal(signal.SIGINT, signal.default_int_handler)

    def start(*words, **options):
        process = subprocess.Popen(
            [sys.executable, *map(str, words)],
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=os.name == "posix",
            **options,
        )
        processes.append(process)
        return process

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def wait_for():
    def wait(condition):
        deadline = time.monotonic() + 120
        while not condition():
            assert time.monotonic() < deadline, "waited too long"
            time.sleep(0.02)

    return wait


@pytest.fixture
def same_data():
    def compare(first, second, table="results"):
        frames = [pd.read_parquet(f"{folder}/{table}") for folder in (first, second)]
        assert len(frames[0])
        pd.testing.assert_frame_equal(*frames, check_exact=True)

    return compare
