import csv
import io
import re
from pathlib import Path

import pandas as pd
import pytest
from IPython.core.formatters import DisplayFormatter
from matplotlib.figure import Figure

import batch
from batch.models.finding import find_model


def study(keys):
    return batch.run_study(keys, "out", workers=1, progress=False)


def test_curves_have_a_panel_a_band_and_the_types_own_color():
    parameters = {"agent_type": ["gf-int", "nf"], "environment": ["static", "dynamic"]}
    results = study({"model": "commons", "runs": 3, "steps": 20, "parameters": parameters})
    figure = batch.curves_figure(results)
    assert [axis.get_title() for axis in figure.axes] == [
        "environment = static",
        "environment = dynamic",
    ]
    lines = figure.axes[1].get_lines()
    assert [line.get_color() for line in lines] == list(map(batch.type_color, ["gf-int", "nf"]))
    rows = results.frame().query("agent_type == 'nf' and environment == 'dynamic'")
    assert lines[1].get_ydata() == pytest.approx(rows.groupby("cycle")["total_reward"].mean())
    assert len(figure.axes[1].collections) == 2


@pytest.mark.parametrize("model", ["commons", "matrix", "maze"])
def test_a_models_types_differ_in_color(model):
    names = [*find_model(model).types, "mine"]
    assert len(set(map(batch.type_color, names))) == len(names)


def test_a_heat_map_puts_each_mean_in_its_cell(ramp):
    results = study(ramp({"slope": [2, 1, 3], "pause": [0, 1e-9]}, runs=10))
    axis = batch.phase_diagram(results).axes[0]
    assert (axis.get_xlabel(), axis.get_ylabel()) == ("slope", "pause")
    assert axis.images[0].get_array().tolist() == [[13.5, 22.5, 31.5]] * 2
    batch.write_report(results)
    assert sorted(path.name for path in Path("out/figures").iterdir()) == [
        f"{kind}-height.{suffix}" for kind in ("curves", "heat-map") for suffix in ("png", "svg")
    ]


def test_many_samples_are_drawn_as_points(ramp):
    results = study(ramp({"slope": {"low": 0, "high": 1}}, runs=10, samples=32))
    (points,) = batch.scatter_figure(results).axes[0].get_lines()
    assert points.get_ydata() == pytest.approx(9 * points.get_xdata() + 4.5)
    assert "too many conditions" in batch.write_report(results).read_text(encoding="utf-8")


def test_users_text_stays_text(ramp):
    labels = ["<script>alert(1)</script>", "=1+1", r"_$\nonsense$", "a,\nb"]
    results = study(ramp({"label": labels}, title="<b>Mine</b>"))
    page = batch.write_report(results).read_text(encoding="utf-8")
    assert "&lt;script&gt;alert(1)" in page
    assert "<script" not in page
    assert "<b>" not in page
    assert set(re.findall(r'(?:src|href)="(\w+):', page)) == {"data"}
    assert pd.read_csv("out/summary.csv")["label"].tolist() == [labels[0], "'=1+1", *labels[2:]]
    assert len(batch.curves_figure(results).legends[0].get_texts()) == 4


def test_csv_guards_text_and_leaves_numbers():
    frame = pd.DataFrame({"@name": ["-x", " =y", "a\r=z", None], "value": [-1, -2.5, 3, 4]})
    assert list(csv.reader(io.StringIO(batch.to_csv(frame), newline=""))) == [
        ["'@name", "value"],
        ["'-x", "-1.0"],
        ["' =y", "-2.5"],
        ["a\r=z", "3.0"],
        ["", "4.0"],
    ]


def test_one_run_of_one_step_can_be_reported():
    results = study({"model": "commons", "runs": 1, "steps": 1})
    assert "nan" not in re.sub(r'src="[^"]*"', "", batch.write_report(results).read_text("utf-8"))
    assert pd.read_csv("out/summary.csv")["runs"].tolist() == [1]


def test_figures_go_into_the_users_axes(ramp):
    results = study(ramp({"pause": [0, 1e-9], "label": ["a", "b"], "slope": [1, 2]}))
    left, right, single = (figure := Figure()).subplots(1, 3)
    assert batch.phase_diagram(results, ax=[left, right], x="slope") is figure
    assert (right.get_title(), right.get_xlabel()) == ("label = b", "slope")
    with pytest.raises(ValueError, match="4 panels"):
        batch.curves_figure(results, ax=single)
    with pytest.raises(ValueError, match="never 'c'"):
        batch.curves_figure(results, where={"label": "c"})
    batch.curves_figure(results, ax=single, where={"label": "a", "pause": 0})
    assert [text.get_text() for text in single.get_legend().get_texts()] == ["1", "2"]


def test_a_figure_fits_a_journals_column_and_shows_in_a_notebook():
    types = ["nf", "faf", "fef", "gf-int", "gf-sub", "gf-int:7,always-selfish:3"]
    results = study(
        {"model": "commons", "runs": 2, "steps": 9, "parameters": {"agent_type": types}}
    )
    figure = batch.curves_figure(results, width=3.4)
    assert DisplayFormatter().format(figure)[0].keys() >= {"image/png"}
    figure.draw_without_rendering()
    drawn = figure.get_tightbbox()
    assert 0 <= drawn.x0 < drawn.x1 <= figure.get_figwidth() == 3.4
    assert figure.axes[0].get_position().width > 0.75
    assert not figure.legends[0].get_window_extent().overlaps(figure.axes[0].bbox)


@pytest.mark.parametrize(
    ("better", "best", "words"),
    [(None, 3, "highest first"), (True, 3, "higher is better"), (False, 1, "lower is better")],
)
def test_the_report_opens_with_the_verdict_and_sorts_best_first(ramp, better, best, words):
    results = study(ramp({"slope": [2, 3, 1]}, runs=10, report={"higher_is_better": better}))
    # The final mean is 9 × slope + 4.5, with a margin of 2.166.
    mean = 9 * best + 4.5
    assert results.verdict() == (
        f"slope = {best} has the {'lowest' if better is False else 'highest'} final height, "
        f"{mean:.2f} (95% interval {mean - 2.166:.2f} to {mean + 2.166:.2f}), "
        "clearly ahead of slope = 2."
    )
    page = batch.write_report(results).read_text(encoding="utf-8")
    assert page.index(results.verdict()) < page.index("<img") < page.index("<details>")
    assert page.index("<details>") < page.index(words) < page.index("<table")
    assert re.findall(r"<tr><td>(\d)</td>", page)[:3] == [str(best), "2", str(4 - best)]


def test_a_tie_is_not_called_a_win(ramp):
    assert "not clearly ahead" in study(ramp({"label": ["a", "b"]})).verdict()
