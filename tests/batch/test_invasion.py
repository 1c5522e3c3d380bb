import math
import threading
from pathlib import Path

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import batch
from batch.analysis import evolution
from batch.analysis.statistics import describe, percentile_interval, resampling_weights
from batch.describing.pairings import pairings
from mesa_learners import GameModel, ParameterError, load_plugin

SELFISH, COOPERATIVE, ALTRUISTIC = "always-selfish", "always-cooperative", "always-altruistic"


def invade(model="commons", types=(SELFISH, COOPERATIVE), out=None, runs=2, steps=6, **parameters):
    options = {"runs": runs, "steps": steps, "workers": 1, "progress": False}
    return batch.invade(model, types, out, parameters=parameters, **options)


def constant_advantage(advantage, selection, size):
    return math.expm1(-selection * advantage) / math.expm1(-selection * advantage * size)


def game_of(table, names=("a", "b", "c")):
    class Game(GameModel):
        actions = names[: len(table)]
        graph = "complete"
        n_agents = 4

        def payoff(self, me, others):
            return sum(table[me.action][other.action] for other in others) / len(others)

    return Game


@pytest.mark.parametrize("size", [2, 10, 1000])
@pytest.mark.parametrize("advantage", [-0.5, 1e-4, 2])
def test_fixation_with_a_constant_advantage(advantage, size):
    found = math.exp(evolution.log_fixation(np.full(size - 1, advantage), 0.3))
    assert found == pytest.approx(constant_advantage(advantage, 0.3, size), rel=1e-9, abs=0)


def test_shares_are_the_stationary_distribution():
    chances = np.random.default_rng(1).random((5, 5)) / 5
    shares = evolution.long_run_shares(np.log(chances))
    np.fill_diagonal(chances, 0)
    assert shares @ chances == pytest.approx(shares * chances.sum(1))
    assert shares.sum() == pytest.approx(1)
    # Both chances are 0 as floats, and one is three times the other.
    tiny = np.array([[0, -5000], [-5000 + math.log(3), 0]])
    assert evolution.long_run_shares(tiny) == pytest.approx([0.75, 0.25])


@pytest.mark.parametrize("runs", [5, 40])
def test_the_resampled_interval_of_a_mean_is_students(runs):
    values = np.random.default_rng(2).normal(size=runs)
    found = percentile_interval(values.mean() + resampling_weights(runs) @ (values - values.mean()))
    exact = describe(values)
    assert found["high"] - found["low"] == pytest.approx(exact["high"] - exact["low"], rel=0.1)


def test_the_commons_by_hand():
    found = invade(types=[COOPERATIVE, SELFISH, ALTRUISTIC], selection=0.1)
    # With k selfish among cooperators, the cost is k: they earn 3 − k, and cooperators 1 − k.
    table = found.schelling(SELFISH, COOPERATIVE).pivot(
        index="others", columns="type", values="mean"
    )
    assert table[SELFISH].tolist() == [2, 1, 0, -1, -2, -3, -4, -5, -6, -7]
    assert table[COOPERATIVE].tolist() == [1, 0, -1, -2, -3, -4, -5, -6, -7, -8]
    own = {SELFISH: 3, COOPERATIVE: 1, ALTRUISTIC: -3}
    for row in found.pairs.itertuples():
        advantage = own[row.mutant] - own[row.resident]
        assert row.advantage == pytest.approx(advantage)
        assert row.outcome == ("invades" if advantage > 0 else "repelled")
        assert row.fixation == pytest.approx(constant_advantage(advantage, 0.1, 10))
    assert found.pairs.set_index(["resident", "mutant"])["gain"][ALTRUISTIC, SELFISH] == 4
    # The chances there and back are in the ratio exp(s d (N − 1)).
    weights = np.exp(0.9 * np.array([3, 1, -3]))
    assert found.shares["share"].tolist() == pytest.approx(weights / weights.sum())
    assert found.shares["payoff"].tolist() == [-7, 1, 7]
    assert (found.uninvadable, found.undecided) == ([SELFISH], [])
    edges = {(COOPERATIVE, SELFISH), (ALTRUISTIC, SELFISH), (ALTRUISTIC, COOPERATIVE)}
    assert set(found.graph().edges) == edges


def test_a_stag_hunt_by_hand():
    found = invade(game_of([[6, 0], [3, 3]]), ["always-a", "always-b"])
    # Among four, k hunters of the stag earn 2 (k − 1) each, and the others 3.
    stags = found.payoffs.query("type == 'always-a'")
    assert stags[["count", "mean"]].to_numpy().tolist() == [[1, 0], [2, 2], [3, 4], [4, 6]]
    # The advantages are −3, −1, 1 for the stag, and −1, 1, 3 for the hare.
    stag, hare = (1 / (1 + np.exp(sums).sum()) for sums in ([3, 4, 3], [1, 0, -3]))
    assert found.fixation.loc["always-b", "always-a"] == pytest.approx(stag)
    assert found.fixation.loc["always-a", "always-b"] == pytest.approx(hare)
    assert found.shares["share"][0] == pytest.approx(hare / (stag + hare))
    assert found.verdict().startswith("No other type invades always-a or always-b.")


def test_a_mutant_that_ties_alone_is_judged_in_twos():
    found = invade(game_of([[1, 1], [1, 4]]), ["always-a", "always-b"], steps=1)
    row = found.pairs.iloc[0]
    assert row[["outcome", "mutants", "advantage"]].tolist() == ["invades", 2, 1]
    assert found.uninvadable == ["always-b"]


def test_types_that_invade_each_other_are_named():
    found = invade(game_of([[0, 4], [1, 2]]), ["always-a", "always-b"], steps=1)
    # Alone, a earns 4 beside 5/3, and b earns 1 beside 4/3; in the second game, 2 beside 4/3.
    assert found.coexisting == []
    found = invade(game_of([[0, 4], [2, 2]]), ["always-a", "always-b"], steps=1)
    assert "always-a may coexist with always-b" in found.verdict()


def test_a_circle_of_invasions_in_a_large_population():
    table, names = [[0, -1, 1], [1, 0, -1], [-1, 1, 0]], ["always-a", "always-b", "always-c"]
    found = invade(game_of(table), names, steps=1, n_agents=21, selection=0.2)
    assert len(found.results.conditions) == 3 + 3 * 11
    assert found.fixation.loc["always-a", "always-b"] == pytest.approx(
        constant_advantage(21 / 20, 0.2, 21)
    )
    assert found.shares["share"].tolist() == pytest.approx([1 / 3] * 3)
    assert found.verdict().startswith("Every type is invaded by another.")


def test_payoffs_between_the_mixes_played_are_interpolated():
    found = invade(game_of([[6, 0], [3, 3]]), ["always-a", "always-b"], steps=1, n_agents=25)
    advantages = 6 * np.arange(24) / 24 - 3
    expected = 1 / (1 + np.exp(-advantages.cumsum()).sum())
    assert found.fixation.loc["always-b", "always-a"] == pytest.approx(expected, rel=1e-9, abs=0)


def test_every_cycle_of_the_last_third_counts():
    class Seasons(GameModel):
        actions, graph, n_agents = ("a", "b"), "pairs", 2

        def payoff(self, me, others):
            return me.action * (self.cycle % 2) * (10 if self.cycle >= 81 else 1)

    found = invade(Seasons, ["always-a", "always-b"], steps=121)
    assert found.pairs["advantage"].tolist() == [5, -5]


def test_doubt_is_told_from_a_tie():
    assert set(invade(types=["conditional-cooperator", COOPERATIVE]).pairs["outcome"]) == {
        "neutral"
    }
    alone = invade(runs=1)
    assert (alone.uninvadable, alone.undecided) == ([], [SELFISH, COOPERATIVE])
    assert "too few to tell" in alone.verdict()
    noisy = invade(runs=5, error_rate=0.5, selfish_payoff=1)
    assert set(noisy.pairs["outcome"]) == {"undecided"}
    assert noisy.pairs.eval("fixation_low < fixation < fixation_high").all()


def test_a_cancelled_study_claims_nothing():
    cancel = threading.Event()

    def progress(done, _):
        if done >= 4:
            cancel.set()

    options = {"runs": 2, "steps": 3, "workers": 1, "progress": progress, "cancel": cancel}
    found = batch.invade("commons", [SELFISH, COOPERATIVE], "out", **options)
    assert (found.uninvadable, found.shares["share"].isna().all()) == ([], True)
    assert "incomplete" in Path("out/report.html").read_text(encoding="utf-8")


def test_the_command_resumes_and_grows(command):
    words = ["--runs", 2, "--steps", 6, "--workers", 1, "--set", "n_agents=4"]
    assert (
        "No other type invades always-selfish."
        in command("invade", "commons", SELFISH, "Always-Cooperative", *words).output
    )
    (folder,) = Path("invasion").iterdir()
    more = [ALTRUISTIC, COOPERATIVE, SELFISH, "--set", "selection=0", "--out", folder]
    # The first two types' five mixes are there already.
    assert "10/24" in command("invade", "commons", *more, *words).stderr
    (folder / "invasions.csv").unlink()
    assert "each hold the population 33.3%" in command("report", folder).output
    assert pd.read_csv(folder / "invasions.csv")["fixation"].tolist() == [0.25] * 6
    stronger = batch.Invasion(folder, selection=2).fixation.loc[COOPERATIVE, SELFISH]
    assert stronger == pytest.approx(constant_advantage(2, 2, 4))


def test_a_graph_and_a_types_own_setting_take_effect():
    # On a star, a lone mutant's payoff is its number of neighbors: 3 at the hub, or else 1.
    class Degrees(GameModel):
        actions = ("a", "b")

        def payoff(self, me, others):
            return len(others)

    found = invade(Degrees, ["always-a", "always-b"], graph=nx.star_graph(3), placement="blocks")
    assert found.pairs["advantage"].tolist() == pytest.approx([1 - 5 / 3, 2])
    given = {"envy": 2, "n_agents": 2, "discount": [0.1, 0.2]}
    experiment = pairings("commons", ["nf", "inequity-averse"], given, 2, 3, 1)
    assert [
        (each["inequity-averse.envy"], each["discount"]) for each in experiment.conditions.values()
    ] == [(2, [0.1, 0.2])] * 3


@pytest.mark.parametrize(
    ("keys", "name", "words"),
    [
        ({"model": "maze"}, "model", "should be a game"),
        ({"types": ["nf"]}, "types", "two or more"),
        ({"types": "nf"}, "types", "list of names"),
        ({"types": ["nf", "NF"]}, "types", "twice"),
        ({"types": ["nf", "stewart"]}, "types", "Did you mean 'steward'?"),
        ({"agent_type": "nf"}, "agent_type", "types that you name"),
        ({"imitation": "best"}, "imitation", "must stay 'none'"),
        ({"delta": [1, 2]}, "delta", "should be a number"),
        ({"selection": -1}, "selection", "at least 0"),
        ({"n_agents": 1}, "n_agents", "at least 2"),
        ({"detla": 1}, "detla", "Did you mean 'delta'?"),
        ({"steward.own_weight": 1}, "steward.own_weight", "not one of the types"),
        ({"runs": 10**7}, "runs", "too large"),
    ],
)
def test_bad_input_is_named(keys, name, words):
    with pytest.raises(ParameterError) as caught:
        invade(out="out", **keys)
    assert words in caught.value.problems[name]
    assert not Path("out").exists()


def test_another_study_is_not_read_as_an_invasion():
    keys = {"model": "commons", "runs": 1, "steps": 1, "parameters": {"agent_type": ["nf", "faf"]}}
    with pytest.raises(ValueError, match="does not hold the mixes"):
        batch.Invasion(batch.run_study(keys, "out", workers=1, progress=False))


ODD_NAMES = """
from mesa_learners import GameModel, register_model

@register_model("<i>odd</i>")
class Odd(GameModel):
    actions = ("<script>", "$x^$", *"cdefgh")
    graph, n_agents = "pairs", 2

    def payoff(self, me, others):
        return (me.action - others[0].action) % 8
"""


def test_names_stay_text_among_many_types(write):
    load_plugin(write("odd.py", ODD_NAMES))
    names = [f"always-{action}" for action in ("<script>", "$x^$", *"cdefgh")]
    found = invade("<i>odd</i>", names, "out", steps=1)
    page = Path("out/report.html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "<i>" not in page
    assert page.count('aria-label="The payoffs of always-&lt;script&gt; and') == 7
    assert page.count("<polygon") == 2 * 28
    axis = Figure().subplots()
    batch.schelling_figure(found, *names[:2], ax=axis).savefig("pair.png")
    assert [line.get_ydata().tolist() for line in axis.lines] == [[7, 0], [0, 1]]
