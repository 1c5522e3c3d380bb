"""What is kept of a run: every collection, table and value, as the model gave it."""

import datetime
import random
import threading
import tomllib
from pathlib import Path

import mesa
import numpy as np
import pandas as pd
import pytest
from pydantic import Field

import batch
from batch.models import adapter, learning
from batch.running import chunks
from commons_model import CommonsModel
from maze_model import MazeModel
from mesa_learners import LearningModel, ParameterError
from mesa_learners.collector import RowCollector
from mesa_learners.model import ModelParameters

SHORT_MAZE = {"n_users": 2, "steps_per_user": 600}


def study(model, out="out", cancel=None, **keys):
    keys = {"model": model, "runs": 1} | keys
    return batch.run_study(keys, out, workers=1, progress=False, cancel=cancel)


class Counter(LearningModel):
    """Counts its steps. With `lasts`, it ends after that many and some more by its seed."""

    class Parameters(ModelParameters):
        lasts: int = 0
        rate: float | str = Field(1.0)

    time_column, main_measure = "tick", "level"
    columns, summed_columns = ("tick", "level", "paid"), ("paid",)
    tick = -1

    def __init__(self, **parameters):
        self.extra = {name: parameters.pop(name) for name in list(parameters) if "." in name}
        self.given = sorted(parameters)
        super().__init__(**parameters)
        self.datacollector = RowCollector(self)

    @property
    def ends_by_itself(self):
        return self.lasts > 0

    def step(self):
        self.tick += 1
        self.running = not self.lasts or self.tick + 1 < self.lasts + self.run_seed % 3
        self.datacollector.collect(self)

    def latest_row(self):
        return self.tick, float(self.run_seed % 3), 1

    def final_measures(self):
        return {"length": self.tick + 1.0}

    @classmethod
    def warnings_for(cls, columns):
        return ["It <never> rose."] if columns["level"][-1] == 0 else []

    @classmethod
    def describe_measure(cls, column):
        return {"level": "water level (m)"}.get(column, column)


@pytest.mark.parametrize("block", [1, 3, 4, 100])
@pytest.mark.parametrize(
    ("steps", "ticks", "paid"),
    [(1, [0], [1]), (9, [0, 4, 8], [1, 4, 4]), (11, [0, 4, 8, 10], [1, 4, 4, 2])],
)
def test_thinning_keeps_the_last_row_and_whole_sums(block, steps, ticks, paid, monkeypatch):
    monkeypatch.setattr(learning, "_MAX_BLOCK_STEPS", block)
    frame = study(Counter, steps=steps, record_every=4).frame()
    assert (frame["tick"].tolist(), frame["paid"].tolist()) == (ticks, paid)
    assert frame["length"].tolist() == [steps] * len(ticks)


@pytest.mark.parametrize("block", [1, 3, 4, 100])
@pytest.mark.parametrize(
    ("keys", "ticks", "means"),
    [
        ({"steps": 8}, [3, 7], [1.5, 5.5]),
        ({"steps": 10}, [1, 5, 9], [0.5, 3.5, 7.5]),
        ({"steps": 10, "measures": ["steps"]}, [1, 5, 9], [0.5, 3.5, 7.5]),
        ({}, [3, 7, 9], [1.5, 5.5, 8.5]),
    ],
)
def test_means_count_every_step(block, keys, ticks, means, monkeypatch):
    class Rising(Counter):
        def step(self):
            super().step()
            self.running = self.tick < 9

        def latest_row(self):
            return self.tick, self.tick, 1

    monkeypatch.setattr(learning, "_MAX_BLOCK_STEPS", block)
    frame = study(Rising, record_every=4, record_means=True, record_only=["l*l"], **keys).frame()
    assert (frame["tick"].tolist(), frame["level"].tolist()) == (ticks, means)
    assert list(frame) == ["run", "run_seed", "tick", "level", *keys.get("measures", ())]


def test_the_mazes_reward_is_whole_at_any_interval():
    frame = study("maze", record_every=7, parameters=SHORT_MAZE).frame()
    alone = MazeModel(run_seed=frame["run_seed"][0], **SHORT_MAZE).run()
    assert frame["reward"].sum() == alone["reward"].sum() > 0
    assert frame["rmse"].iloc[-1] == alone["rmse"].iloc[-1]


def test_runs_that_end_by_themselves_need_no_steps_and_make_a_clean_report():
    keys = {"runs": 6, "record_every": 5, "parameters": {"lasts": 9}}
    assert "by itself" in str(batch.Experiment({"model": Counter} | keys).size)
    results = study(Counter, **keys)
    assert sorted(results.final_means("length")["final"]) == [9, 9, 10, 10, 11, 11]
    # Ticks 8 and 9 were recorded only by the runs that ended there.
    assert results.curves()[["tick", "runs"]].values.tolist() == [[0, 6], [5, 6], [10, 2]]
    assert results.warnings == {"It <never> rose.": 2}
    page = batch.write_report(results).read_text(encoding="utf-8")
    assert "In 2 of 6 runs: It &lt;never&gt; rose." in page
    assert batch.curves_figure(results).axes[0].get_ylabel() == "water level (m)"


def test_the_command_shows_the_models_warnings(command):
    study(Counter, runs=3, steps=2)
    assert "Warning: In 1 of 3 runs: It <never> rose." in command("report", "out").stderr


def test_a_types_own_settings_and_lists_for_each_agent_reach_the_model():
    text = """
        steps = 1
        [parameters]
        rate = [0.1, 0.2]
        inequity-averse.envy = [[1, 2], [3, 4]]
    """
    keys = tomllib.loads(text) | {"model": Counter}
    assert list(batch.Experiment(keys).conditions.values()) == [
        {"rate": rate, "inequity-averse.envy": envy}
        for rate in (0.1, 0.2)
        for envy in ([1, 2], [3, 4])
    ]
    frame = study(**keys, measures=["given", "extra"]).frame()
    assert frame["given"].map(list).tolist() == [["rate", "run_seed"]] * 4
    assert frame["extra"][1] == "{'inequity-averse.envy': [3, 4]}"


class Together(Counter):
    calls = []  # noqa: RUF012
    bad_seed = None

    def __init__(self, **parameters):
        super().__init__(**parameters)
        if self.run_seed == self.bad_seed:
            raise ZeroDivisionError("a bad seed")

    @classmethod
    def run_together(cls, parameters, seeds, steps, every, should_stop=None):
        cls.calls.append(len(seeds))
        models = [cls(run_seed=seed, **parameters) for seed in seeds]
        return [each.run_steps(steps) | {"length": np.full(steps, float(steps))} for each in models]


def test_runs_go_side_by_side_in_large_groups(monkeypatch, same_data):
    monkeypatch.setattr(Together, "calls", [])
    assert study(Together, runs=75, steps=2).warnings == {"It <never> rose.": 25}
    assert (sum(Together.calls), min(Together.calls)) == (75, chunks.RUNS_TOGETHER)
    study(Counter, "alone", runs=75, steps=2)
    same_data("out", "alone")


def test_a_bad_seed_among_others_is_one_failed_run(monkeypatch):
    first = batch.Experiment({"model": Together, "steps": 1}).settings.first_seed
    monkeypatch.setattr(Together, "bad_seed", first + 2)
    with pytest.raises(batch.RunsFailedError, match="a bad seed") as caught:
        study(Together, runs=5, steps=2)
    assert [failure.run for failure in caught.value.failures] == [2]
    assert batch.Results("out").finished_runs == 4


@pytest.mark.parametrize("route", ["blocks", "together", "mesa"])
def test_cancelling_cuts_a_long_run_short_and_stores_none_of_it(route):
    cancel, steps = threading.Event(), []

    class Long(Counter if route != "mesa" else mesa.Model):
        def step(self):
            steps.append(1)
            if len(steps) == 3:
                cancel.set()
            super().step()

        if route == "together":

            @classmethod
            def run_together(cls, parameters, seeds, steps, every, should_stop):
                cancel.set()
                assert should_stop()
                raise KeyboardInterrupt

    measures = ["running"] * (route == "mesa")
    results = study(Long, cancel=cancel, steps=10**6, measures=measures)
    assert (results.finished_runs, len(results.failures())) == (0, 0)
    assert len(steps) < 100


class Shocked:
    def __init__(self, **parameters):
        super().__init__(**parameters)
        self.schedule_event(self.shock, at=10)

    def shock(self):
        self.reset_rng(5)


class Stopping:
    def step(self):
        super().step()
        self.running = self.steps < 10


class Doubled:
    def latest_row(self):
        time, *measures = super().latest_row()
        return time, *(2 * value for value in measures)


@pytest.mark.parametrize("base", [MazeModel, CommonsModel])
@pytest.mark.parametrize("change", [Shocked, Stopping, Doubled])
def test_a_subclass_gives_what_mesa_gives(base, change):
    if change is Shocked and not hasattr(mesa.Model, "schedule_event"):
        pytest.skip("This Mesa has no events.")
    model = type("Changed", (change, base), {})
    frame = study(model, steps=30).frame()
    stepped, plain = (kind(run_seed=frame["run_seed"][0]) for kind in (model, base))
    while stepped.running and stepped.steps < 30:
        stepped.step()
    expected = stepped.datacollector.model_vars[base.main_measure]
    assert frame[base.main_measure].tolist() == expected
    assert plain.run_steps(30)[base.main_measure].tolist() != expected


class Reporting(CommonsModel):
    def __init__(self, **parameters):
        super().__init__(**parameters)
        self.datacollector = mesa.DataCollector(
            {"draw": lambda _: np.random.random() + random.random()},
            {"top": lambda agent: float(agent.learner.q.max())},
            tables={"log": ["cycle"]},
        )

    def step(self):
        super().step()
        self.datacollector.add_table_row("log", {"cycle": self.cycle})


def test_a_subclass_keeps_its_own_collector(same_data):
    keys = {"steps": 6, "record_every": 4, "record_agents": True}
    results = study(Reporting, **keys)
    stepped = Reporting(run_seed=results.frame()["run_seed"][0])
    for _ in range(6):
        stepped.step()
    assert results.frame()["cycle"].tolist() == [0, 4, 5]
    tops = stepped.datacollector.get_agent_vars_dataframe()["top"].to_numpy().reshape(6, 10)
    assert results.frame("agents")["top"].tolist() == tops[[0, 4, 5]].ravel().tolist()
    assert results.frame("log")["cycle"].tolist() == [1, 2, 3, 4, 5, 6]
    study(Reporting, "again", **keys)
    same_data("out", "again")


class Shop(mesa.Model):
    def __init__(self, rng=None):
        super().__init__(rng=rng)
        self.hour, self.clerk = 0, mesa.Agent(self)
        self.datacollector = mesa.DataCollector(
            {"hour": "hour"},
            {"at": lambda agent: agent.model.hour},
            tables={"../sales": ["price"], "unused": ["x"]},
        )

    def step(self):
        for self.hour in (9, 17):
            self.datacollector.collect(self)
        self.datacollector.add_table_row("../sales", {"price": 3})


def test_tables_and_each_collection_of_a_step_are_kept():
    results = study(Shop, runs=2, steps=3, record_every=2, record_agents=True)
    expected = [[2, 9], [2, 17], [3, 9], [3, 17]] * 2
    assert results.frame()[["Step", "hour"]].values.tolist() == expected
    assert results.frame("agents")[["Step", "at"]].values.tolist() == expected
    assert results.frame("../sales")["run"].tolist() == [0, 0, 0, 1, 1, 1]
    assert results.tables == ["results", "agents", "../sales"]
    assert not Path("out/sales").exists()
    # A run still counts once at each step.
    assert results.curves()[["runs", "mean"]].values.tolist() == [[2, 13]] * 2


GRID = np.arange(1600.0).reshape(40, 40) / 7
VALUES = {
    "grid": (GRID, GRID + 1),
    "wait": (datetime.timedelta(days=2, microseconds=3), np.timedelta64(5, "s")),
    "when": (datetime.datetime(2020, 1, 2), datetime.datetime(2021, 3, 4, 5)),
    "big": (np.uint64(2**64 - 1), np.uint64(3)),
    "signed": (2**63 + 1, -1),
    "huge": (10**30, 1),
    "named": ({"grid": GRID}, pd.Series(range(100))),
}


class Odd(mesa.Model):
    def __init__(self, which=0, label="a", rng=None):
        super().__init__(rng=rng)
        vars(self).update({name: pair[which] for name, pair in VALUES.items()})


def test_unusual_values_come_back_as_they_were():
    keys = {"steps": 1, "measures": list(VALUES), "parameters": {"which": [0, 1], "label": "b"}}
    study(Odd, **keys)
    results = study(Odd, runs=2, **keys)
    for frame in (results.frame(), pd.read_parquet("out/results")):
        rows = frame.sort_values("which").drop_duplicates("which")
        for name in ("wait", "when", "big", "signed"):
            assert rows[name].tolist() == list(VALUES[name])
        assert np.array_equal(np.stack(rows["grid"].iloc[0]), GRID)
        assert rows["huge"].tolist() == [str(10**30), "1"]
        assert rows["named"].tolist() == [
            str({"grid": GRID.tolist()}),
            str(dict(enumerate(range(100)))),
        ]
        assert frame["label"].dtype != "category"


class Tally(mesa.Model):
    def __init__(self, tax=0, size=5, rng=None):
        super().__init__(rng=rng)
        self.running, self.total = True, 0

    def step(self):
        self.total += 2
        self.latest = self.total

    def half(self):
        return self.total / 2


class Ending(Tally):
    def step(self):
        super().step()
        self.running = self.total < 6


@pytest.mark.parametrize("where", ["top", "report"])
def test_attributes_are_measures(where):
    keys = {"measures": ["total", "half", "latest"]}
    frame = study(Tally, steps=2, **keys if where == "top" else {"report": keys}).frame()
    assert frame[["Step", "total", "half"]].values.tolist() == [[0, 0, 0], [1, 2, 1], [2, 4, 2]]
    assert frame["latest"].fillna(-1).tolist() == [-1, 2, 4]


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        ({"steps": 2}, r"measures = \['total'\]"),
        ({"steps": 2, "measures": ["totl"]}, "Did you mean 'total'"),
        ({"measures": ["total"]}, "steps: is missing"),
        ({"measures": ["total"], "steps": 10**9}, "too large"),
    ],
)
def test_a_study_that_could_only_fail_is_refused_at_once(keys, words):
    with pytest.raises(ParameterError, match=words):
        batch.Experiment({"model": Tally} | keys)


@pytest.mark.parametrize("keys", [{}, {"steps": 10**9}])
def test_a_mesa_model_may_end_its_own_runs(keys):
    results = study(Ending, runs=2, measures=["total"], **keys)
    assert results.curves()["mean"].tolist() == [0, 2, 4, 6]


def test_a_run_that_never_ends_is_stopped(monkeypatch):
    monkeypatch.setattr(adapter, "MAX_ROWS_IN_A_RUN", 2)
    with pytest.raises(batch.RunsFailedError, match="has not ended after 2 rows"):
        study(Ending, measures=["total"])


@pytest.mark.parametrize(
    ("name", "low", "high", "kind"),
    [
        ("tax", 0.0, 1.0, float),
        ("tax", 0, 1, float),
        ("size", 2.0, 9.0, float),
        ("size", 2, 9, int),
    ],
)
def test_a_range_is_whole_only_if_it_is_written_so(name, low, high, kind):
    keys = {"model": Tally, "steps": 1, "measures": ["total"], "samples": 8}
    found = batch.Experiment(keys | {"parameters": {name: {"low": low, "high": high}}}).conditions
    assert [type(condition[name]) for condition in found.values()] == [kind] * 8
