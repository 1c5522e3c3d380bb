import html
import os
import re
import shlex
import sys
from pathlib import Path

import pandas as pd
import pytest
import tomli_w

STUDY = 'model = "commons"\nruns = 3\nsteps = 20\n[parameters]\nagent_type = ["nf", "shifted"]'


def test_help_imports_nothing_heavy(launch):
    output = launch("-X", "importtime", "-m", "batch", "run", "--help").communicate()[0]
    assert "--scheduler" in output
    assert not re.search(r"\| +(mesa|numpy|pandas|pydantic)$", output, re.MULTILINE)


@pytest.mark.skipif(os.name != "posix", reason="reads the command as a POSIX shell would")
def test_the_report_gives_the_command_that_repeats_it(command, write, plugin, same_data):
    done = command("run", write("study.toml", STUDY), "--out", "my out", "--plugin", plugin)
    assert done.exit_code == 0
    assert "2 conditions, 6 runs, 120 rows" in done.output
    page = Path("my out/report.html").read_text(encoding="utf-8")
    words = shlex.split(html.unescape(re.search(r'class="command">(.*)</pre>', page)[1]))
    assert words[-2:] == ["--plugin", str(plugin.resolve())]
    assert command(*words[1:], "--out", "again", "--no-report").exit_code == 0
    same_data("my out", "again")
    assert command("report", "again", "--measure", "selfish").exit_code == 0
    assert pd.read_csv("again/summary.csv")["measure"].tolist() == ["selfish"] * 2


def test_a_failed_run_sets_the_exit_status(command, write, ramp):
    study = write("study.toml", tomli_w.dumps(ramp({"fault": "raise"})))
    done = command("run", study, "--out", "out", "--workers", 1)
    assert done.exit_code == 1
    assert re.search(r"run_seed=\d+, fault='raise'\) failed: ZeroDivisionError", done.stderr)
    assert "3 of 4 runs are stored" in Path("out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("run study.toml --out out", "unknown agent type 'shifted'"),
        ("run study.toml --out out --plugin broken.py", "line 2"),
        ("report .", "is not a results folder"),
        ("reproduce --set neighbourhood_mean=raw", "Did you mean 'neighborhood_mean'?"),
        ("reproduce commons --set raw", "NAME=VALUE"),
        ("reproduce commons --set agent_type=nf", "is fixed by the paper"),
        ("reproduce --set n_users=0", "n_users: should be"),
    ],
)
def test_bad_input_gets_a_message_and_makes_no_folder(command, write, words, message):
    write("study.toml", STUDY)
    write("broken.py", "import math\nmath.sqrt(-1)")
    done = command(*words.split())
    assert done.exit_code == 2
    assert message in done.stderr
    assert not {"out", "reproduction"} & set(os.listdir())


def test_check_builds_one_model_and_stores_nothing(command, write, ramp, started):
    done = command("run", write("study.toml", tomli_w.dumps(ramp())), "--check")
    assert done.exit_code == 0
    assert "4 runs" in done.output
    assert len(started()) == 1
    assert not list(Path().rglob("*.parquet"))


def test_list_shows_types_and_parameters(command, plugin):
    output = " ".join(command("list", "--plugin", plugin).output.split())
    assert "shifted Learns from its reward and a constant." in output
    assert "mula-roulette" in output
    assert "inequity-averse envy, guilt" in output
    assert 'Default: "latest". Allowed: latest, previous, raw.' in output


@pytest.mark.skipif(os.name != "posix", reason="Windows starts a second process instead")
def test_serve_hands_over_to_the_server(command, plugin, monkeypatch, tmp_path):
    calls = []
    monkeypatch.setattr(os, "execv", lambda _, words: calls.append(words))
    command("serve", ".", "--port", 9000, "--plugin", plugin.name)
    arguments = [str(tmp_path.resolve()), "--port", "9000", "--plugin", str(plugin.resolve())]
    assert calls == [[sys.executable, "-P", "-m", "server", *arguments]]


def test_reproduce_judges_both_papers(command):
    done = command("reproduce", "--runs", 4, "--set", "steps_per_user=200", "--workers", 1)
    assert done.exit_code == 0
    commons = Path("reproduction/commons-runs=4")
    assert len(re.findall(r"^Claim \d", done.output, re.MULTILINE)) == 7
    assert "nf, fef and gf-sub fall, then rise: HOLDS" in done.output
    for name in ("static", "dynamic", "curves-alpha", "curves-beta"):
        assert (commons / "figures" / f"{name}.png").stat().st_size > 10_000
    late = pd.read_parquet(commons / "results").query("cycle >= 2800")
    expected = late.groupby(["environment", "agent_type", "run"])["total_reward"].mean()
    found = pd.read_csv(commons / "window-means.csv", index_col=[0, 1, 2])["late"].sort_index()
    assert found.tolist() == pytest.approx(expected.tolist())

    maze = Path("reproduction/maze-steps_per_user=200-runs=4")
    rows = pd.read_parquet(maze / "results").query("user >= 1 and stochastic_cells == 5")
    rmse = rows.groupby("method")["rmse"].mean()
    printed = re.search(r"^ +dyna +(\S+) \[.*?\] +(\S+)", done.output, re.MULTILINE).groups()
    difference = rmse["dyna"] - rmse["dyna-continue-2x"]
    assert printed == (f"{rmse['dyna']:.1f}", f"{difference:+.1f}")
    alike = pd.read_csv(maze / "differences.csv").query("measure == 'rmse' and not differs")
    assert done.output.count("No clear difference between") == len(alike) > 0


def test_reproduce_reports_failures_under_another_reading(command):
    done = command("reproduce", "commons", "--runs", 4, "--set", "neighborhood_mean=raw")
    assert "turn and approach faf: FAILS" in done.output
