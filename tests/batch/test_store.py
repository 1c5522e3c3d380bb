import contextlib
import errno
import json
import os
import shutil
import sys
import threading
from pathlib import Path

import pandas as pd
import pytest
import tomli_w

import batch
from batch import FolderError, Results, RunsFailedError
from commons_model import agent_types
from mesa_learners import load_plugin

VERSION_1 = Path(__file__).with_name("version-1")


def study(keys, out="out", **options):
    return batch.run_study(keys, out, **{"workers": 1, "progress": False} | options)


def commons(**parameters):
    return {"model": "commons", "runs": 2, "steps": 6, "parameters": parameters}


def snapshot(folder="out"):
    return {path: path.read_bytes() for path in Path(folder).rglob("[!.]*") if path.is_file()}


def test_the_table_is_tidy_and_runs_share_seeds(ramp):
    study(ramp({"slope": [1, 2], "label": "x"}, steps=2))
    frame = pd.read_parquet("out/results")
    assert list(frame) == ["slope", "label", "run", "run_seed", "Step", "height"]
    assert (frame["height"] == frame["slope"] * frame["Step"] + frame["run_seed"] % 10).all()
    first = json.loads(Path("out/manifest.json").read_text())["first_seed"]
    assert (frame["run_seed"] == first + frame["run"]).all()
    assert len(frame) == 2 * 4 * 3


def test_growing_a_study_computes_only_what_is_new(ramp, started, same_data):
    study(ramp({"slope": [2, 3]}, runs=20))
    before = len(started())
    grown = ramp({"slope": [3.0, 2.5, 2], "label": ["a", "b"]}, runs=21, title="Renamed")
    study(grown, replay=False)
    # One more model is built to check the experiment.
    assert len(started()) - before == 3 * 2 * 21 - 40 + 1
    study(grown, "fresh")
    same_data("out", "fresh")


def test_a_mix_added_later_brings_its_columns_to_every_file(same_data):
    study(commons(agent_type="nf"))
    grown = commons(agent_type=["nf", "nf:5,faf:5"])
    results = study(grown)
    study(grown, "fresh")
    same_data("out", "fresh")
    assert results.summary("reward_faf")["runs"].tolist() == [0, 2]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"seed": 2}, "seed was 1 and is now 2"),
        ({"steps": 8}, "steps was 9"),
        ({"record_every": 2}, "record_every was 1"),
        ({"runs": 3}, "runs was 4 and is now 3"),
        ({"parameters": {"slope": 2}}, "it has runs with slope=3"),
        ({"parameters": {"slope": [2, 3], "label": "b"}}, "it has runs with slope=2"),
        ({"model": "commons", "parameters": {}}, "model was 'ramp:Ramp'"),
    ],
)
def test_another_experiment_is_refused(ramp, change, words):
    study(keys := ramp({"slope": [2, 3]}))
    before = snapshot()
    with pytest.raises(FolderError, match=words):
        study(keys | change)
    assert snapshot() == before


@pytest.mark.parametrize("name", ["thesis.docx", "manifest.json", "results/part-0.parquet"])
def test_other_files_are_left_alone(ramp, write, name):
    write(f"out/{name}", "{}")
    before = sorted(Path("out").rglob("*"))
    with pytest.raises(FolderError, match=Path(name).parts[0]):
        study(ramp())
    assert sorted(Path("out").rglob("*")) == before


def test_a_stray_file_among_the_results_is_not_mixed_in(ramp, write):
    study(ramp())
    write("out/results/mine.parquet", "")
    with pytest.raises(FolderError, match=r"mine\.parquet is no part of this study"):
        study(ramp())


def test_a_damaged_file_is_named_and_can_be_made_again(ramp, same_data):
    study(ramp())
    (part,) = Path("out/results").iterdir()
    part.write_bytes(part.read_bytes()[:100])
    with pytest.raises(FolderError, match=f"{part.name} cannot be read"):
        study(ramp())
    part.unlink()
    study(ramp())
    study(ramp(), "fresh")
    same_data("out", "fresh")


def reload(plugin, old, new):
    agent_types.unregister("shifted")
    plugin.write_text(plugin.read_text().replace(old, new))
    load_plugin(plugin)


def test_a_plugin_that_gave_no_results_can_be_mended(plugin):
    reload(plugin, "+ 1", "+ oops")
    with pytest.raises(RunsFailedError, match="NameError"):
        study(commons(agent_type=["nf", "shifted"]))
    reload(plugin, "+ oops", "+ 1")
    assert study(commons(agent_type=["nf", "shifted"])).complete
    assert not Path("out/failures.csv").exists()


def test_a_maze_file_is_found_beside_the_experiment_and_watched(write):
    write("work/small.txt", "S..\n.#G\n")
    parameters = {"maze": "small.txt", "stochastic_cells": 1}
    text = tomli_w.dumps({"model": "maze", "runs": 1, "steps": 3, "parameters": parameters})
    study(path := write("work/study.toml", text))
    assert study("out/experiment.toml").frame()["maze"].tolist() == ["small.txt"] * 3
    write("work/small.txt", "S..\n..G\n")
    with pytest.raises(FolderError, match=r"maze='small\.txt'.*rmse was"):
        study(path)


def test_a_second_command_is_turned_away(ramp):
    refusals = []

    def meddle(*_):
        with pytest.raises(FolderError, match="Another command") as caught:
            study(ramp())
        refusals.append(caught)

    assert study(ramp(), progress=meddle).complete
    assert refusals


def test_a_full_disk_loses_nothing(monkeypatch, same_data):
    keys = commons(agent_type=["nf", "faf", "fef"]) | {"record_agents": True}
    fsync = os.fsync

    def fill_up(descriptor):
        # By now the second condition's agents are stored, and its results are not.
        if len(list(Path("out/agents").glob("*.parquet"))) == 2:
            raise OSError(errno.ENOSPC, "No space left on device")
        fsync(descriptor)

    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", fill_up)
        with pytest.raises(OSError, match="No space left"):
            study(keys)
    assert Results("out").finished_runs == 2
    study(keys | {"runs": 3})
    study(keys | {"runs": 3}, "fresh")
    same_data("out", "fresh")
    same_data("out", "fresh", "agents")


def test_a_thread_can_watch_and_cancel(ramp, same_data):
    keys, cancel, seen, results = ramp({"slope": [1, 2, 3]}), threading.Event(), [], []

    def watch(done, total):
        seen.append((done, total))
        if done:
            cancel.set()

    thread = threading.Thread(
        target=lambda: results.append(study(keys, progress=watch, cancel=cancel))
    )
    thread.start()
    thread.join()
    assert (seen[0], seen[-1]) == ((0, 12), (4, 12))
    assert (results[0].finished_runs, results[0].complete) == (4, False)
    study(keys)
    study(keys, "fresh")
    same_data("out", "fresh")


def test_a_failing_run_is_reported_and_the_rest_are_kept(ramp):
    with pytest.raises(RunsFailedError, match="ZeroDivisionError: no luck") as caught:
        batch.run(ramp({"fault": ["", "raise"]}), "out", workers=1, progress=False)
    (failure,) = caught.value.failures
    assert (failure.condition, failure.run_seed % 4) == ({"fault": "raise"}, 1)
    kept = caught.value.frame.query("fault == 'raise'")["run"].unique()
    assert sorted([*kept, failure.run]) == [0, 1, 2, 3]
    assert Results("out").failures()["run_seed"].tolist() == [failure.run_seed]
    assert Results("out").differences()[["runs", "difference"]].values.tolist() == [[3, 0]]


def test_version_1_opens_without_its_model():
    results = Results(VERSION_1)
    assert "ramp" not in sys.modules
    assert results.complete
    frame = results.frame()
    assert (frame["height"] == frame["slope"] * frame["Step"] + frame["run_seed"] % 10).all()
    assert results.differences()["difference"].tolist() == [3]


def test_a_newer_format_is_refused():
    manifest = Path(shutil.copytree(VERSION_1, "out"), "manifest.json")
    manifest.write_text(json.dumps({"format": "mesa-learners results", "format_version": 3}))
    with pytest.raises(FolderError, match=r"format version 3.*Upgrade"):
        Results("out")


def test_no_flipped_bit_is_read_as_other_data(ramp):
    good = study(ramp()).frame()
    (part,) = Path("out/results").iterdir()
    contents, unnoticed = part.read_bytes(), 0
    for place in range(0, len(contents), 7):
        damaged = bytearray(contents)
        damaged[place] ^= 1 << place % 8
        part.write_bytes(damaged)
        with contextlib.suppress(FolderError):
            assert Results("out").frame().equals(good)
            unnoticed += 1
    # Only the words that mark the checksum are outside it.
    assert unnoticed <= 3


def test_a_lost_file_of_agents_is_missed_and_made_again(same_data):
    study(keys := commons(agent_type=["nf", "faf"]) | {"record_agents": True})
    shutil.copytree("out", "whole")
    next(Path("out/agents").iterdir()).unlink()
    assert (Results("out").complete, Results("out").finished_runs) == (False, 2)
    with pytest.raises(FolderError, match="is gone"):
        Results("out").frame("agents")
    assert study(keys).complete
    same_data("out", "whole", "agents")


@pytest.mark.skipif(os.name != "posix", reason="Windows has no flock")
@pytest.mark.parametrize("code", [errno.ENOSYS, errno.ENOLCK, errno.EOPNOTSUPP])
def test_a_disk_without_locks_still_has_one_writer(ramp, monkeypatch, code):
    def refuse(*_):
        raise OSError(code, os.strerror(code))

    monkeypatch.setattr("fcntl.flock", refuse)
    test_a_second_command_is_turned_away(ramp)
    assert study(ramp(runs=5)).complete
