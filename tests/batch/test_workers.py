import inspect
import os
import random
import signal
import time
from pathlib import Path

import distributed
import mesa
import pandas as pd
import psutil
import pytest
import tomli_w

import batch
from batch.running import chunks

posix_only = pytest.mark.skipif(os.name != "posix", reason="sends POSIX signals")

MODULE = """
from commons_model import CommonsAgent, register
from gains import GAIN

@register("imported")
class Imported(CommonsAgent):
    def filter(self, others):
        return self.reward * GAIN
"""

# A user's script, with no `if __name__ == "__main__"`.
SCRIPT = """
import sys

import batch
import imported_types
from commons_model import CommonsAgent, CommonsModel, register
from mesa_learners import load_plugin, register_model

load_plugin("my_types.py")

@register_model("mine")
class Mine(CommonsModel):
    class Parameters(CommonsModel.Parameters):
        bonus: float = 1.0

    temperature = 2.0

    def final_measures(self):
        return {"both": self.bonus + self.temperature}

@register("scripted")
class Scripted(CommonsAgent):
    def filter(self, others):
        return super().filter(others) - 2

types = ["gf-int", "shifted", "imported", "scripted", "installed", "nf:5,scripted:5"]
keys = {"model": "mine", "runs": 3, "steps": 20, "parameters": {"agent_type": types, "bonus": 5}}
batch.run(keys, "here", workers=1)
batch.run(keys, "pool", workers=2)
batch.run(keys, "dask", scheduler=sys.argv[1])
"""


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    """A folder in which a package with an entry point is installed."""
    folder = tmp_path_factory.mktemp("python") / "site-packages"
    (info := folder / "extra-1.dist-info").mkdir(parents=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: extra\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[mesa_learners.plugins]\nextra = extra\n")
    source = MODULE.replace("from gains import GAIN", "GAIN = 3").replace("imported", "installed")
    (folder / "extra.py").write_text(source)
    return os.pathsep.join([str(folder), *filter(None, [os.environ.get("PYTHONPATH")])])


@pytest.fixture(scope="module")
def cluster(site):
    """A scheduler and two worker processes on loopback, which cannot import the tests' files."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(site.split(os.pathsep)[0])
        local = distributed.LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            dashboard_address="127.0.0.1:0",
            memory_limit=0,
        )
    with local:
        yield local.scheduler_address


def test_users_types_run_alike_everywhere(write, plugin, launch, site, cluster, same_data):
    write("gains.py", "GAIN = 0.5")
    write("imported_types.py", MODULE)
    script = launch(write("script.py", SCRIPT), cluster, env=os.environ | {"PYTHONPATH": site})
    output = script.communicate()[0]
    assert script.returncode == 0, output
    assert pd.read_parquet("here/results")["agent_type"].nunique() == 6
    assert set(pd.read_parquet("here/results")["both"]) == {7}
    same_data("here", "pool")
    same_data("here", "dask")


SLOW_MAZE = """
import time

from maze_model import MazeModel
from mesa_learners import register_model

@register_model("slow-maze")
class SlowMaze(MazeModel):
    def final_measures(self):
        time.sleep(0.03)
        return {}
"""


def test_files_reach_dask_and_a_killed_worker_costs_nothing(write, cluster, same_data, command):
    plugin, maze, killed = write("slow.py", SLOW_MAZE), write("small.txt", "S..\n.#G\n"), []
    assert 'Model "slow-maze": parameters' in command("list", "--plugin", plugin).output
    parameters = {"maze": "small.txt", "n_users": 1, "discount": [0.8, 0.9]}
    keys = {"model": "slow-maze", "runs": 20, "steps": 2, "parameters": parameters}
    experiment = batch.Experiment(keys)
    maze.unlink()

    def kill_one(done, total):
        if 0 < done < total and not killed:
            with distributed.Client(cluster, set_as_default=False) as client:
                killed.append(min(client.run(os.getpid).values()))
            psutil.Process(killed[0]).kill()

    results = batch.run_study(experiment, "out", scheduler=cluster, progress=kill_one)
    assert results.complete
    assert killed
    assert results.manifest.plugins == [str(plugin.resolve())]
    batch.run(experiment, "fresh", workers=1, progress=False)
    same_data("out", "fresh")


class Drawing(mesa.Model):
    def step(self):
        time.sleep(0.01)  # Time for Dask's own thread to draw from `random` too.
        self.draw = random.random()


def test_dask_gives_the_same_global_random_numbers_until_it_is_lost(same_data, write):
    source = "import random, time, mesa\n" + inspect.getsource(Drawing)
    write("drawing.py", source)
    keys = {"model": "drawing:Drawing", "runs": 2, "steps": 60, "measures": ["draw"]}
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "protocol": "tcp"}
    with distributed.LocalCluster(
        n_workers=1, threads_per_worker=1, processes=False, **options
    ) as local:

        def meddle(done, _):
            random.random()
            if done >= 2:
                local.close()

        with pytest.raises(ConnectionError, match="Lost the Dask cluster"):
            batch.run(
                keys | {"runs": 50}, "out", scheduler=local.scheduler_address, progress=meddle
            )
    kept = batch.Results("out").finished_runs
    assert 2 <= kept < 50
    batch.run(keys | {"runs": kept}, "fresh", workers=1, progress=False)
    same_data("out", "fresh")


def test_chunking_changes_no_result(monkeypatch, same_data):
    keys = {"model": "commons", "runs": 5, "steps": 20, "record_agents": True}
    batch.run(keys, "whole", workers=1, progress=False)
    monkeypatch.setattr(chunks, "MAX_VALUES", 1)
    batch.run(keys, "pieces", workers=1, progress=False)
    assert len(os.listdir("pieces/results")) == 5
    same_data("whole", "pieces")
    same_data("whole", "pieces", "agents")


def test_a_run_that_kills_its_worker_is_one_failure(ramp):
    with pytest.raises(batch.RunsFailedError, match="its worker died") as caught:
        batch.run(ramp({"fault": "exit"}), workers=2, progress=False)
    assert [failure.run_seed % 4 for failure in caught.value.failures] == [1]
    assert caught.value.frame["run"].nunique() == 3


@posix_only
@pytest.mark.parametrize("how", ["ctrl-c", "kill"])
def test_a_stopped_command_resumes(how, ramp, write, launch, started, wait_for, command):
    # Files that must not be taken for our packages, or for the standard library's.
    for name in ("batch", "server", "queue"):
        write(f"{name}.py", "raise SystemExit('the wrong module')")
    keys = ramp({"pause": 0.02}, runs=150)
    words = ["run", write("study.toml", tomli_w.dumps(keys)), "--no-report", "--out"]
    process = launch("-P", "-m", "batch", *words, "out", "--workers", 2)
    wait_for(lambda: process.poll() is not None or list(Path("out/results").glob("*.parquet")))
    if how == "kill":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
    # This returns only when the workers too have closed the pipe.
    output = process.communicate(timeout=60)[0]
    if how == "ctrl-c":
        assert process.returncode == 130
        assert "the same command resumes" in output
        assert "Traceback" not in output
    kept, before = batch.Results("out").finished_runs, len(started())
    assert 0 < kept < 150
    assert command(*words, "out", "--workers", 1, "--no-replay").exit_code == 0
    assert len(started()) - before == 150 - kept + 1
    frame = pd.read_parquet("out/results")
    assert frame["run"].tolist() == [run for run in range(150) for _ in range(10)]
    assert (frame["height"] == frame["Step"] + frame["run_seed"] % 10).all()
