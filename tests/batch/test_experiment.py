import tomllib
from pathlib import Path

import numpy as np
import pytest

from batch import Experiment
from commons_model import CommonsModel
from mesa_learners import ParameterError

COMMONS = {"model": "commons", "runs": 2, "steps": 10}
TEXT = 'model = "commons"\nruns = 2\nsteps = 10\n\n[parameters]\nagent_type = ["nf", "gf-int"]\n'
EXAMPLES = sorted((Path(__file__).parents[2] / "examples").glob("*.toml"))


def conditions(parameters, **keys):
    return list(Experiment(COMMONS | {"parameters": parameters} | keys).conditions.values())


def test_lists_are_swept_and_the_last_varies_fastest():
    found = conditions({"agent_type": ["NF", "faf"], "discount": 0.25, "n_agents": range(5, 7)})
    assert [tuple(each.values()) for each in found] == [
        ("nf", 0.25, 5),
        ("nf", 0.25, 6),
        ("faf", 0.25, 5),
        ("faf", 0.25, 6),
    ]


def test_a_pair_of_numbers_for_a_cell_is_one_value():
    experiment = Experiment({"model": "maze", "parameters": {"start": [3, 0]}})
    assert list(experiment.conditions.values()) == [{"start": "3,0"}]


@pytest.mark.parametrize("sampler", ["latin-hypercube", "sobol"])
def test_samples_put_one_point_in_each_slice_of_each_range(sampler):
    ranges = {
        "learning_rate": {"low": 0, "high": 1},
        "temperature": {"low": 1, "high": 256, "log": True},
        "n_agents": {"low": 4, "high": 11},
    }
    found = conditions(ranges, samples=8, sampler=sampler)
    assert sorted(int(each["learning_rate"] * 8) for each in found) == list(range(8))
    assert sorted(int(np.log2(each["temperature"])) for each in found) == list(range(8))
    assert sorted(each["n_agents"] for each in found) == list(range(4, 12))
    assert found == conditions(dict(reversed(ranges.items())), samples=8, sampler=sampler)
    assert found != conditions(ranges, samples=8, sampler=sampler, seed=2)


def test_more_sobol_points_keep_the_earlier_ones():
    ranges = {"discount": {"low": 0.1, "high": 0.9}}
    few, many = (conditions(ranges, samples=count, sampler="sobol") for count in (4, 8))
    assert many[:4] == few


def test_points_that_round_alike_are_one_condition():
    keys = {"samples": 16, "parameters": {"n_agents": {"low": 5, "high": 6}}}
    size = Experiment(COMMONS | keys).size
    assert (size.conditions, size.runs, size.rows) == (2, 4, 40)


def test_size_counts_recorded_rows_and_agents():
    keys = {"record_every": 3, "record_agents": True, "parameters": {"n_agents": [4, 6]}}
    size = Experiment(COMMONS | keys).size
    assert (size.conditions, size.runs, size.steps) == (2, 4, 40)
    assert size.rows == 2 * 4 * (1 + 4) + 2 * 4 * (1 + 6)
    assert Experiment({"model": "maze", "runs": 1}).size.rows == 1000


def test_toml_text_repeats_the_experiment():
    parameters = {"discount": np.array([0.1, 0.2]), "temperature": {"low": 1, "high": 2}}
    keys = {"model": CommonsModel, "title": 'a "b"', "samples": 2, "parameters": parameters}
    first = Experiment(COMMONS | keys | {"report": {"final_share": 0.5}})
    second = Experiment(tomllib.loads(first.to_toml()))
    assert second.settings.model == "commons"
    assert (second.settings, second.conditions) == (first.settings, first.conditions)


@pytest.mark.parametrize(
    ("keys", "name", "words"),
    [
        ({"rnus": 3}, "rnus", "Did you mean 'runs'?"),
        ({"model": "comons"}, "model", "Did you mean 'commons'?"),
        ({"model": "no_such_module:Model"}, "model", "No module named"),
        ({"model": "commons_model:CommonModel"}, "model", "Did you mean 'CommonsModel'?"),
        ({"runs": 0}, "runs", "at least 1"),
        ({"runs": True}, "runs", "number"),
        ({"steps": None}, "steps", "is missing"),
        ({"parameters": {"agent_typ": "nf"}}, "agent_typ", "Did you mean 'agent_type'?"),
        ({"parameters": {"agent_type": ["nf", "gf_int"]}}, "agent_type", "Did you mean 'gf-int'?"),
        ({"parameters": {"agent_type": ["nf", "NF"]}}, "agent_type", "twice"),
        ({"parameters": {"agent_type": []}}, "agent_type", "empty"),
        ({"parameters": {"temperature": [1, float("nan")]}}, "temperature", "above 0"),
        (
            {"parameters": {"n_agents": [10, 3], "neighborhood_size": 4}},
            "neighborhood_size",
            "at most n_agents",
        ),
        ({"parameters": {"environment": abs}}, "environment", "can store"),
        ({"parameters": {"run_seed": [1, 2]}}, "run_seed", "set `seed` and `runs`"),
        ({"parameters": {"steps": 5}}, "steps", "belongs above [parameters]"),
        ({"agent_type": "nf"}, "agent_type", "[parameters]"),
        ({"parameters": {"discount": {"low": 0, "high": 0.5}}}, "samples", "is missing"),
        ({"parameters": {"discount": {"low": 0, "hi": 0.5}}}, "discount.hi", "'high'"),
        ({"parameters": {"discount": {"low": 0.5, "high": 0}}}, "discount.low", "below high"),
        ({"record_only": ["rewards_*"]}, "record_only", "no measure fits"),
        ({"record_means": True, "record_agents": True}, "record_means", "cannot be combined"),
        ({"samples": 4}, "samples", "no parameter has a range"),
        ({"report": {"measures": ["total_rewrd"]}}, "report.measures", "'total_reward'"),
        ({"report": {"final_share": 2}}, "report.final_share", "at most 1"),
        ({"runs": 10**9}, "runs", "1,000,000,000 runs"),
        ({"runs": 10**6, "steps": 10**5}, "record_every", "1,600 GB"),
        ({"steps": 10**13, "record_every": 10**13}, "steps", "too large"),
        (
            {"parameters": dict.fromkeys(["delta", "final_delta", "n_agents"], range(4, 1004))},
            "parameters",
            "1,000,000,000 conditions",
        ),
    ],
)
def test_bad_input_is_named(keys, name, words):
    with pytest.raises(ParameterError) as caught:
        Experiment(COMMONS | keys)
    assert words in caught.value.problems[name]


@pytest.mark.parametrize(
    "saved",
    [
        TEXT.replace("\n", "\r\n").encode("utf-8-sig"),
        TEXT.replace("\n", "\r").encode(),
        TEXT.replace("commons", "Commons").replace("nf", "NF").encode(),
    ],
)
def test_files_as_people_save_them(tmp_path, saved):
    (tmp_path / "study.toml").write_bytes(saved)
    expected = Experiment(tomllib.loads(TEXT)).conditions
    assert Experiment.from_file("study.toml").conditions == expected


@pytest.mark.parametrize(
    ("saved", "words"),
    [
        (TEXT.encode("utf-16"), "not UTF-8"),
        (b"runs = 2\nmodel = commons\n", r"line 2(.|\n)*model = commons"),
        (b'model = "maze"\n[parameters]\nmaze = "C:\\Users\\maze.txt"', "Windows path"),
        (b"", "model: is missing"),
    ],
)
def test_unreadable_files_name_the_cause(tmp_path, saved, words):
    (tmp_path / "study.toml").write_bytes(saved)
    with pytest.raises(ValueError, match=words):
        Experiment.from_file("study.toml")


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_the_examples_pass_the_checks(path):
    assert Experiment.from_file(path).size.conditions > 1
