"""Games in experiments: their own kinds of value, and runs side by side."""

import networkx as nx
import pandas as pd
import pytest

import batch
from batch.models import learning
from commons_model import CommonsModel


def run(parameters, out=None, **keys):
    keys = {"model": "commons", "runs": 3, "steps": 30, "parameters": parameters} | keys
    return batch.run(keys, out, workers=1, progress=False)


@pytest.mark.parametrize(
    ("parameters", "keys"),
    [
        ({"graph": ["small-world", "net.txt"]}, {}),
        ({"nf.learning_rate": [[0.1] * 10, "0.1..0.5", "1/visits"]}, {}),
        ({"stop_when_stable": 5, "exploration_decay": 0.9}, {"steps": None}),
        ({"agent_type": "nf:5,always-selfish:5", "imitation": ["best", "fermi"]}, {}),
        ({"agent_type": "nf:5,gf-int:5", "placement": "random"}, {"record_means": True}),
    ],
)
def test_side_by_side_gives_what_one_at_a_time_gives(parameters, keys, write, monkeypatch):
    write("net.txt", "a b\nb c\nc d\nd a\na c\n")
    parameters = {"agent_type": "nf"} | parameters
    # Room for two runs at a time, where means are taken.
    monkeypatch.setattr(learning, "_MAX_BLOCK_STEPS", 60)
    with monkeypatch.context() as patch:
        patch.setattr(learning.LearningAdapter, "_run", None)
        together = run(parameters, record_every=7, **keys)
    monkeypatch.setattr(learning.LearningAdapter, "run_together", lambda *_: None)
    alone = run(parameters, record_every=7, **keys)
    pd.testing.assert_frame_equal(together, alone, check_exact=True)


def test_a_networkx_graph_is_kept_with_its_study():
    graphs = [nx.DiGraph({"z": [(1, 2)], (1, 2): ["a", "z"], "a": ["z"]}), nx.star_graph(11)]
    frame = run({"graph": graphs}, "out", runs=1)
    for graph, (_, rows) in zip(graphs, frame.groupby("graph", sort=False), strict=True):
        alone = CommonsModel(graph=graph, run_seed=rows["run_seed"].iloc[0]).run(30)
        assert rows["total_reward"].tolist() == alone["total_reward"].tolist()
    pd.testing.assert_frame_equal(batch.run("out/experiment.toml", workers=1), frame)


@pytest.mark.parametrize(
    ("payoffs", "texts"),
    [
        ([[3, 0], [5, 1]], ["3, 0; 5, 1"]),
        ([[[3, 0], [5, 1]], [[1, 0], [0, 1]]], ["3, 0; 5, 1", "1, 0; 0, 1"]),
    ],
)
def test_a_matrix_is_one_value(payoffs, texts):
    experiment = batch.Experiment(
        {"model": "matrix", "steps": 1, "parameters": {"payoffs": payoffs}}
    )
    assert [each["payoffs"] for each in experiment.conditions.values()] == texts


def test_each_proportion_of_a_mix_is_checked():
    for parameters in (
        {"agent_type": ["nf:5,faf:5", "nf:99,faf:1"], "n_agents": 10},
        {"agent_type": ["nf:2,faf:3", "nf:3,faf:2"], "nf.discount": [[0.1, 0.2]]},
    ):
        with pytest.raises(ValueError, match=r"leaves no 'faf'|should list 5 values"):
            batch.Experiment({"model": "commons", "steps": 1, "parameters": parameters})
