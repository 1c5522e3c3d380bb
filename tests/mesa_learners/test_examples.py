import math
import runpy
from pathlib import Path
from statistics import fmean

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


def test_the_free_rider_tables_hold_figures_known_by_hand(capsys):
    runpy.run_path(str(EXAMPLES / "free_riders.py"))["main"](runs=1)
    # Nine altruists and a free rider make a cost of −8, and seven and three make −4.
    assert (
        "`always-altruistic` | 70.0 | -30.0 | 5.0 / 11.0 | 1.0 / 7.0 |" in capsys.readouterr().out
    )


def test_prisoners_cooperate_only_if_they_care():
    example = runpy.run_path(str(EXAMPLES / "wandering_prisoners.py"))
    # Defecting gains 1 and costs the other 3, so cooperation pays above a weight of 1/4.
    assert example["late_cooperation"](care=0.0) < 0.2
    assert example["late_cooperation"](care=0.5) > 0.8


@pytest.mark.parametrize("capacity", [0.3, 0.6])
def test_attendance_settles_near_the_bars_capacity(capacity):
    example = runpy.run_path(str(EXAMPLES / "el_farol.py"))
    attendance = fmean(example["late_attendance"](capacity, seed) for seed in range(4))
    assert attendance == pytest.approx(100 * capacity, abs=2)


def test_imitators_settle_at_nowak_and_mays_share():
    example = runpy.run_path(str(EXAMPLES / "spatial_prisoners_dilemma.py"))
    share = example["cooperation_by_imitation"](side=200)
    assert share == pytest.approx(12 * math.log(2) - 8, abs=0.01)


def test_q_learners_on_a_lattice_cooperate_as_in_an_independent_implementation():
    example = runpy.run_path(str(EXAMPLES / "spatial_prisoners_dilemma.py"))
    assert example["cooperation_by_learning"]() == pytest.approx(0.481, abs=0.01)
