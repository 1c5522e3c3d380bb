import mesa
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

import batch
from batch.analysis.sensitivity import sobol_indices
from batch.analysis.statistics import RunningCurve, describe, paired_difference
from batch.describing.sweeps import unit_points
from batch.running import chunks

# Student's sleep data (1908): extra hours of sleep under two drugs, in the same ten patients.
FIRST_DRUG = [0.7, -1.6, -0.2, -1.2, -0.1, 3.4, 3.7, 0.8, 0.0, 2.0]
SECOND_DRUG = [1.9, 0.8, 1.1, 0.1, -0.1, 4.4, 5.5, 1.6, 4.6, 3.4]


def test_an_interval_worked_by_hand():
    # The mean is 2 and the standard error 1/√3; t is 4.3027 at 2 degrees of freedom.
    expected = {"runs": 3, "mean": 2, "sd": 1, "low": -0.4841, "high": 4.4841}
    assert describe([1, 2, 3, np.nan]) == pytest.approx(expected, abs=1e-4)


def test_one_run_has_no_interval():
    found = describe([5])
    assert found["mean"] == 5
    assert np.isnan([found["low"], found["high"]]).all()
    assert not paired_difference([5], [1])["differs"]


def test_the_paired_test_of_students_sleep_data():
    found = paired_difference(SECOND_DRUG, FIRST_DRUG)
    figures = [found[name] for name in ("difference", "low", "high", "p_value")]
    assert figures == pytest.approx([1.58, 0.7001142, 2.4598858, 0.002833], rel=1e-4)
    assert found["differs"]
    assert not paired_difference(FIRST_DRUG, FIRST_DRUG)["differs"]


@settings(derandomize=True, max_examples=50, deadline=None, database=None)
@given(st.lists(st.lists(st.tuples(st.integers(0, 4), st.integers(-9, 9)), min_size=1), min_size=1))
def test_a_running_curve_equals_one_made_at_once(batches):
    curve = RunningCurve()
    for rows in batches:
        times, values = np.array(rows).T
        # The offset would swamp a plain sum of squares.
        curve.add(*np.unique(times, return_inverse=True), values + 1e9)
    whole = pd.DataFrame([row for rows in batches for row in rows]).groupby(0)[1]
    found = curve.columns("time")
    assert found["runs"].tolist() == whole.count().tolist()
    assert found["mean"] - 1e9 == pytest.approx(whole.mean().to_numpy(), abs=1e-5)
    half = stats.t.ppf(0.975, whole.count() - 1) * whole.sem().to_numpy()
    assert found["high"] - found["mean"] == pytest.approx(half, abs=1e-4, nan_ok=True)


def test_smoothing_averages_within_each_run_first(ramp):
    keys = ramp(runs=10, report={"smooth": 4})
    curves = batch.run_study(keys, "out", workers=1, progress=False).curves()
    assert curves["Step"].tolist() == [0, 4, 8]
    assert curves["mean"].tolist() == pytest.approx([4.5 + 1.5, 4.5 + 5.5, 4.5 + 8.5])
    assert (curves["high"] - curves["mean"]).tolist() == pytest.approx([2.1659] * 3, abs=1e-4)


def test_a_very_long_run_is_smoothed_unasked():
    results = batch.run_study(
        {"model": "commons", "runs": 1, "steps": 25_000}, "out", progress=False
    )
    assert results.curves()["cycle"].tolist() == list(range(0, 25_000, 3))


def test_the_tables_of_a_study_worked_by_hand(ramp, monkeypatch):
    monkeypatch.setattr(chunks, "MAX_VALUES", 50)
    keys = ramp({"label": ["a", "b"], "slope": [1, 3]}, runs=10, report={"final_share": 0.2})
    results = batch.run_study(keys, "out", workers=1, progress=False)
    # Ten consecutive seeds give the levels 0 to 9: mean 4.5, sd 3.0277, margin 2.1659.
    curves = results.curves().query("label == 'b' and slope == 3")
    assert curves["mean"].tolist() == pytest.approx([4.5 + 3 * step for step in range(10)])
    assert (curves["high"] - curves["mean"]).tolist() == pytest.approx([2.1659] * 10, abs=1e-4)
    # The last fifth of steps 0 to 9 has the mean step 8.5.
    assert results.summary()["mean"].tolist() == pytest.approx([13, 30, 13, 30])
    differences = results.differences()[["label", "first", "second", "low", "high", "differs"]]
    assert differences.values.tolist() == [["a", 3, 1, 17, 17, True], ["b", 3, 1, 17, 17, True]]
    windows = results.window_means({"early": range(2, 5), "never": range(50, 60)})
    assert windows.groupby("slope")["early"].mean().tolist() == pytest.approx([7.5, 13.5])
    assert windows["never"].isna().all()


def ishigami(x1, x2, x3):
    return np.sin(x1) + 7 * np.sin(x2) ** 2 + 0.1 * x3**4 * np.sin(x1)


def test_sobol_indices_of_the_ishigami_function():
    points = (2 * unit_points("saltelli", 3, 2**14, seed=1) - 1) * np.pi
    first, first_low, first_high, total, low, high = sobol_indices(
        ishigami(*points.T).reshape(-1, 5)
    )
    # The parts of the variance in closed form, for a = 7 and b = 0.1.
    one, two, joint = (1 + 0.1 * np.pi**4 / 5) ** 2 / 2, 49 / 8, 0.01 * np.pi**8 * 8 / 225
    exact = np.array([[one, two, 0], [one + joint, two, joint]]) / (one + two + joint)
    assert np.array([first, total]) == pytest.approx(exact, abs=0.01)
    assert ([first_low, low] < exact).all()
    assert (exact < [first_high, high]).all()
    assert (high - low).max() < 0.15


class Ishigami(mesa.Model):
    def __init__(self, x1=0.0, x2=0.0, x3=0.0, rng=None):
        super().__init__(rng=rng)
        self.output = float(ishigami(x1, x2, x3))


def test_a_study_gives_the_indices_as_a_table_and_a_figure():
    ranges = {name: {"low": -np.pi, "high": np.pi} for name in ("x3", "x1", "x2")}
    keys = {"model": Ishigami, "runs": 1, "steps": 1, "measures": ["output"], "parameters": ranges}
    keys |= {"sampler": "saltelli", "samples": 16}
    results = batch.run_study(keys, "out", workers=1, progress=False)
    points = (2 * unit_points("saltelli", 3, 16, seed=1) - 1) * np.pi
    expected = sobol_indices(ishigami(*points.T).reshape(-1, 5))
    table = results.sensitivity()
    assert pytest.approx(expected) == table.set_index("parameter").sort_index().to_numpy().T
    assert table["total"].is_monotonic_decreasing
    assert results.verdict().startswith(f"{table['parameter'][0]} matters most")
    dots = batch.sensitivity_figure(results).axes[0].get_lines()[0]
    assert dots.get_xdata().tolist() == table["total"].tolist()
    batch.write_report(results)
    assert pd.read_csv("out/sensitivity.csv")["total"].tolist() == pytest.approx(table["total"])
