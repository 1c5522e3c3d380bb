import runpy
from itertools import islice
from pathlib import Path

import pandas as pd
import pytest

STUDY = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "evolving_evaluation.py"))


def test_selection_between_rings_finds_the_negation():
    histories = (STUDY["between_rings"](["filtered_weight"], seed) for seed in range(100, 106))
    ends = pd.DataFrame(list(islice(history, 15))[-1] for history in histories)
    assert ends.filtered_weight.mean() < -0.3


def test_the_table_and_the_figure_cover_each_kind_of_selection():
    history = STUDY["study"](populations=2, generations=3)
    assert len(STUDY["summary"](history).splitlines()) == 2 + 4
    assert len(STUDY["draw"](history).legends[0].get_texts()) == 4


def test_an_interval_is_students():
    # The standard error of (0, 2) is 1, and t with one degree of freedom is 12.706.
    assert STUDY["margin"](pd.Series([0, 2])) == pytest.approx(12.706, abs=1e-3)
