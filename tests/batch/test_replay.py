"""One folder never mixes the numbers of different code or data."""

import importlib
import os
import shutil
import sys
import time
from pathlib import Path

import mesa
import numpy as np
import pytest

import batch
from batch import FolderError
from batch.running import origins, replay, workers
from commons_model import agent_types
from mesa_learners import load_plugin


def study(keys, out="out", **options):
    return batch.run_study(keys, out, **{"workers": 1, "progress": False} | options)


def snapshot():
    return {path: path.read_bytes() for path in Path("out").rglob("[!.]*") if path.is_file()}


def edit(path, old, new):
    """Change a module, so that even Python's bytecode cache notices."""
    path.write_bytes(path.read_bytes().replace(old, new))
    os.utime(path, (time.time() + 5,) * 2)


def test_an_edit_counts_only_if_it_changes_the_numbers(ramp):
    study(ramp())
    edit(Path("ramp.py"), b"\n", b"  # A comment.\r\n")
    del sys.modules["ramp"]
    assert study(ramp(runs=5)).complete
    before = snapshot()
    edit(Path("ramp.py"), b"+ self.level", b"+ self.level + (self.steps == 9)")
    del sys.modules["ramp"]
    for runs in (5, 6):
        with pytest.raises(FolderError, match=r"run 0 .* height was 16.0 and is now 17.0 in row 9"):
            study(ramp(runs=runs))
    assert snapshot() == before
    assert study(ramp(runs=6), replay=False).complete


def test_a_default_that_acts_only_when_written_out_is_noticed():
    keys = {"model": "commons", "runs": 1, "steps": 30}
    parameters = {"agent_type": ["nf", "steward"], "discount": [0.1, 0.5]}
    study(keys | {"parameters": parameters})
    with pytest.raises(FolderError, match="Leaving learning_rate out may differ"):
        study(keys | {"parameters": parameters | {"learning_rate": 0.5}})


def test_each_listed_value_is_replayed(plugin):
    load_plugin(plugin)
    parameters = {"agent_type": ["nf", "faf", "fef", "shifted"], "discount": [0.1, 0.2, 0.3]}
    study(keys := {"model": "commons", "runs": 1, "steps": 200, "parameters": parameters})
    agent_types.unregister("shifted")
    edit(plugin, b"+ 1", b"* -1")
    load_plugin(plugin)
    with pytest.raises(FolderError, match="agent_type='shifted'"):
        study(keys)


def test_a_changed_global_of_a_script_is_refused():
    source = (
        "from commons_model import CommonsAgent, register\n"
        "from mesa_learners import compiled\n"
        "@register('scripted')\n"
        "class Scripted(CommonsAgent):\n"
        "    @compiled\n"
        "    def filter(self, others):\n"
        "        return self.reward * GAIN\n"
    )
    keys = {"model": "commons", "runs": 1, "steps": 200, "parameters": {"agent_type": "scripted"}}
    exec(source, {"__name__": "__main__", "GAIN": 2})
    study(keys)
    exec(source, {"__name__": "__main__", "GAIN": -2})
    with pytest.raises(FolderError, match="no longer repeat"):
        study(keys | {"runs": 2})


def test_workers_that_import_an_edit_add_nothing(ramp):
    sys.path.append(os.getcwd())
    importlib.import_module("ramp")
    study(ramp())
    edit(Path("ramp.py"), b"+ self.level", b"- self.level")
    with pytest.raises(FolderError, match="edited since it was loaded"):
        study(ramp(runs=5), workers=2)
    assert batch.Results("out").finished_runs == 4


class Versioned(mesa.Model):
    """Stands for a model whose numbers another Mesa may change."""

    def __init__(self, rng=None):
        super().__init__(rng=rng)
        self.value = 1


@pytest.mark.parametrize("shift", [0, 1])
def test_a_worker_with_other_packages_must_give_the_same_numbers(shift, monkeypatch):
    def elsewhere(*arguments):
        with monkeypatch.context() as patch:
            patch.setattr(origins, "_versions", lambda: here | {"mesa": "3.0"})
            patch.setattr(Versioned, "step", lambda model: setattr(model, "value", 1 + shift))
            return work(*arguments)

    here, work = origins._versions(), workers.work
    monkeypatch.setattr(workers, "work", elsewhere)
    keys = {"model": Versioned, "runs": 2, "steps": 1, "measures": ["value"]}
    if shift:
        with pytest.raises(FolderError, match=r"mesa 3\.0 in place of"):
            study(keys)
        assert batch.Results("out").finished_runs == 0
    else:
        assert [each["mesa"] for each in study(keys).manifest.versions] == ["3.0"]


def test_a_maze_is_read_once_for_a_study(write, same_data):
    maze = write("maze.txt", first := "S....\n.....\n....G\n")
    parameters = {"maze": "maze.txt", "n_users": 1, "method": ["dyna", "dyna-continue"]}
    keys = {"model": "maze", "runs": 1, "steps": 5, "parameters": parameters}
    study(keys, progress=lambda *_: maze.write_text("SG...\n.....\n.....\n"))
    maze.write_text(first)
    study(keys, "fresh")
    same_data("out", "fresh")


class Reading(mesa.Model):
    def __init__(self, file="", label="", rng=None):
        super().__init__(rng=rng)
        self.value = int(Path(file).read_text())


def test_a_file_that_any_model_opens_cannot_change_mid_study(write):
    file = write("value.txt", "1")
    parameters = {"file": "value.txt", "label": ["a", "b"]}
    keys = {
        "model": Reading,
        "runs": 1,
        "steps": 1,
        "measures": ["value"],
        "parameters": parameters,
    }
    with pytest.raises(FolderError, match="value was 1 and is now 2"):
        study(keys, progress=lambda done, _: done and edit(file, b"1", b"2"))
    assert set(batch.Results("out").frame()["value"]) == {1}


class Timed(mesa.Model):
    def __init__(self, rng=None):
        super().__init__(rng=rng)
        self.own, self.unseeded = self.random.random(), np.random.default_rng().random()


def test_a_measure_that_never_repeats_is_left_out_of_the_check():
    keys = {"model": Timed, "runs": 1, "steps": 1}
    study(both := keys | {"measures": ["own", "unseeded"]})
    with pytest.warns(UserWarning, match="unseeded"):
        assert study(both | {"runs": 2}).complete
    study(alone := keys | {"measures": ["unseeded"]}, "other")
    with pytest.raises(FolderError, match="differs each time, in unseeded"):
        study(alone, "other")


def test_a_long_run_is_judged_by_its_first_rows(ramp, monkeypatch):
    study(keys := ramp(record_every=4))
    monkeypatch.setattr(replay, "_SECONDS_FOR_ALL_VALUES", -1)
    assert study(keys | {"runs": 5}).complete
    monkeypatch.setattr(sys.modules["ramp"].Ramp, "height", lambda _: -1.0)
    with pytest.raises(FolderError, match="height was"):
        study(keys | {"runs": 6})


def test_version_1_goes_on_as_it_began(ramp):
    shutil.copytree(Path(__file__).with_name("version-1"), "ramp")
    results = study(ramp({"slope": [1, 2, 3]}, runs=3, steps=3), "ramp")
    assert results.summary()["runs"].tolist() == [3, 3, 3]

    shutil.copytree(Path(__file__).with_name("version-1-maze"), "maze")
    old = batch.Results("maze")
    rows, agents = old.frame(), old.frame("agents")
    assert (old.complete, old.higher_is_better()) == (True, False)
    results = study(old.manifest.experiment | {"runs": 2}, "maze")
    assert results.frame().query("run == 0")[rows.columns].equals(rows)
    assert results.frame().query("run == 1")["step"].tolist() == rows["step"].tolist()
    assert len(results.frame("agents")) == 2 * len(agents)
