import re
from pathlib import Path

import pandas as pd
import pytest

from batch.papers.pricing import _agreement


def test_the_pricing_study_gives_the_papers_figures_and_resumes(command):
    words = ("reproduce", "pricing", "--runs", 40, "--workers", 1, "--out", "out")
    done = command(*words)
    assert done.exit_code == 0
    runs = pd.read_parquet("out/pricing/results").groupby("run").last()
    # Three standard errors of 40 runs.
    assert runs["profit_gain"].mean() == pytest.approx(0.849, abs=0.05)
    assert (runs["cycle_length"] == 1).mean() == pytest.approx(0.64, abs=0.23)
    assert (runs["cycle_length"] == 2).mean() == pytest.approx(0.24, abs=0.2)
    assert runs["cycle"].mean() == pytest.approx(1.85e6, rel=0.08)
    assert re.search(rf"Profit gain +{runs['profit_gain'].mean():.3f} \[.*UNDECIDED", done.output)
    assert re.search(r"punish it next cycle +-0\.\d+ \[.*HOLDS", done.output)

    prices = pd.read_csv("out/pricing/price-war.csv", index_col=["who", "cycle"])["mean"]
    rival = prices["neighbors"]
    assert prices["forced", 0] < rival[0] - 0.1 > rival[1]
    assert rival[15] == pytest.approx(rival[-1], abs=0.04)
    assert Path("out/pricing/figures/price-war.png").stat().st_size > 10_000

    stored = {path: path.stat().st_mtime_ns for path in Path("out/pricing/results").iterdir()}
    assert command(*words).stdout == done.stdout
    assert {path: path.stat().st_mtime_ns for path in stored} == stored


def test_firms_without_memory_do_not_punish_and_one_run_decides_nothing(command):
    quick = ("--set", "exploration_decay=0.999", "--set", "stop_when_stable=1000", "--workers", 1)
    output = command("reproduce", "pricing", "--runs", 5, "--set", "state_encoding=none", *quick)
    assert re.search(r"punish it next cycle +0\.000 .*FAILS", output.stdout)
    assert command("reproduce", "pricing", "--runs", 1, *quick).stdout.count("UNDECIDED") == 6


@pytest.mark.parametrize(("mean", "verdict"), [(0.858, "AGREES"), (0.859, "DIFFERS")])
def test_a_figure_agrees_within_the_error_of_two_studies(mean, verdict):
    # 1.962 × 0.105 × √(2 / 1000) = 0.0092.
    assert _agreement({"mean": mean, "sd": 0.105, "runs": 1000}, 0.849, 0.105) == verdict
