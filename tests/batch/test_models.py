import random

import mesa
import numpy as np
import pandas as pd
import pytest
from mesa.examples import BoltzmannWealth

import batch
from batch.models import learning
from commons_model import CommonsModel
from maze_model import MazeModel
from mesa_learners import ParameterError


def run(**keys):
    return batch.run({"runs": 2} | keys, "out", workers=1, progress=False)


@pytest.mark.parametrize(
    ("model", "parameters"),
    [
        (CommonsModel, {"agent_type": "gf-int:7,nf:3", "cycles_per_step": 3}),
        (MazeModel, {"method": "mula-roulette", "n_users": 3, "steps_per_user": 300}),
    ],
)
@pytest.mark.parametrize("agents", [False, True])
def test_blocks_give_the_numbers_of_batch_run(model, parameters, agents, monkeypatch):
    monkeypatch.setattr(learning, "_MAX_BLOCK_STEPS", 7)
    ours = run(model=model, steps=30, record_every=4, record_agents=agents, parameters=parameters)
    swept = {"run_seed": ours["run_seed"].unique().tolist(), "record_agents": agents}
    theirs = pd.DataFrame(
        mesa.batch_run(
            model,
            parameters | swept,
            max_steps=40,
            data_collection_period=1,
            display_progress=False,
        )
    ).query("Step < 30")
    for name in () if agents else model.summed_columns:
        theirs[name] = theirs.groupby(["run_seed", -theirs["Step"] // 4])[name].transform("sum")
    theirs = theirs.query("Step % 4 == 0 or Step == 29")
    if agents:
        found = pd.read_parquet("out/agents").drop(columns="run")
        pd.testing.assert_frame_equal(found, theirs[found.columns].reset_index(drop=True))
    else:
        ours = ours.drop(columns="run")
        pd.testing.assert_frame_equal(ours, theirs[ours.columns].reset_index(drop=True))


def test_the_maze_runs_to_its_own_end():
    frame = run(model="maze", parameters={"n_users": 2, "steps_per_user": 100})
    assert frame.query("run == 1")["step"].tolist() == list(range(20, 201, 20))


def test_boltzmann_wealth_keeps_its_money():
    frame = run(
        model=BoltzmannWealth, steps=7, record_every=3, record_agents=True, parameters={"n": [5, 8]}
    )
    assert frame.query("n == 5 and run == 0")["Step"].tolist() == [0, 3, 6, 7]
    assert (frame.query("Step == 0")["Gini"].abs() < 1e-12).all()
    wealth = pd.read_parquet("out/agents").groupby(["n", "run", "Step"])["Wealth"].sum()
    assert len(wealth) == 16
    assert (wealth == wealth.index.get_level_values("n")).all()


def test_schelling_is_seeded_and_keeps_the_step_at_which_it_stops():
    keys = {"model": "mesa.examples:Schelling", "runs": 2, "steps": 200, "record_every": 50}
    keys["parameters"] = {"width": 8, "height": 8, "density": 0.5, "homophily": [0.2, 0.3]}
    frame = batch.run(keys, workers=1, progress=False)
    last = frame.groupby(["homophily", "run"]).last()
    assert (last["pct_happy"] == 100).all()
    assert (last["Step"] < 200).all()
    # The same seed places the same agents in both conditions.
    assert last["population"].unstack().nunique().tolist() == [1, 1]
    pd.testing.assert_frame_equal(frame, batch.run(keys, workers=1, progress=False))


def test_a_misspelled_parameter_of_another_model_is_refused():
    with pytest.raises(ParameterError, match="Did you mean 'density'"):
        run(model="mesa.examples:Schelling", steps=1, parameters={"densty": 0.5})


class Careless(mesa.Model):
    """Takes no seed, draws from global generators, and collects on even steps only."""

    def __init__(self, size=1):
        super().__init__()
        self.datacollector = mesa.DataCollector(
            {
                "own": lambda model: model.random.random(),
                "python": lambda _: random.random(),
                "numpy": lambda _: np.random.random(),
                "size": lambda _: size * 2,
                "thing": lambda _: range(3),
            }
        )

    def step(self):
        if self.steps % 2 == 0:
            self.datacollector.collect(self)


def test_a_model_that_takes_no_seed_is_still_repeatable():
    keys = {"model": Careless, "runs": 2, "steps": 5, "parameters": {"size": [1, 1.5]}}
    state = random.getstate()
    frame = batch.run(keys, workers=1, progress=False)
    assert random.getstate() == state
    assert frame["Step"].tolist() == [2, 4] * 4
    assert frame["size_measure"].tolist() == [2] * 4 + [3] * 4
    assert len(np.unique(frame[["own", "python", "numpy"]])) == 12
    pd.testing.assert_frame_equal(frame, batch.run(keys, workers=1, progress=False))


class Untidy(mesa.Model):
    """Empties its list, and reports values whose kind depends on its parameter."""

    def __init__(self, mean=0, queue=(), rng=None):
        super().__init__(rng=rng)
        measures = {
            "taken": queue.pop(),
            "level": [1, 0.5][mean],
            "word": [None, "high"][mean],
            "either": [3, "three"][mean],
            "counts": [{}, {"a": 1}][mean],
            "path": [[], [1, 2]][mean],
        }
        self.datacollector = mesa.DataCollector(
            {name: lambda _, value=value: value for name, value in measures.items()}
        )
        self.datacollector.collect(self)


def test_measures_of_changing_kinds_make_one_table():
    run(model=Untidy, steps=1, parameters={"mean": [0, 1], "queue": [7, 8]})
    frame = pd.read_parquet("out/results").sort_values("mean")
    assert frame["taken"].tolist() == [8] * 4
    assert frame["level"].tolist() == [1, 1, 0.5, 0.5]
    assert frame["either"].tolist() == ["3", "3", "three", "three"]
    assert frame["counts"].tolist()[1:3] == ["{}", "{'a': 1}"]
    assert frame["path"].map(list).tolist()[1:3] == [[], [1, 2]]
    batch.write_report("out", ["level"])
    summary = pd.read_csv("out/summary.csv")
    assert summary[["mean_parameter", "mean"]].values.tolist() == [[0, 1], [1, 0.5]]
