import base64
import json
import tempfile
import time

import ipyvuetify
import numpy as np
import pytest
import solara
from mesa.visualization.utils import force_update

import batch
from commons_model import CommonsModel
from maze_model import MazeModel
from mesa_learners import models
from server import views
from server.commons.player import CommonsPlayer
from server.compare.comparison import Comparison
from server.compare.study import Study
from server.game.page import GamePage
from server.maze import scenes as maze_scenes
from server.maze.page import MazePage
from server.maze.player import MazePlayer
from server.pages import watched_models
from server.shared.charts import Curve, chart


def scenes(context):
    """What a rendered component has sent to the browser, where NaN would not parse."""
    widgets = context.find(ipyvuetify.VuetifyTemplate).widgets
    texts = [widget.text for widget in widgets if hasattr(widget, "text")]
    return [json.loads(text, parse_constant=pytest.fail) for text in texts]


def drawn(element):
    _, context = solara.render(element, handle_error=False)
    found = scenes(context)
    context.close()
    return found


def titled(found, title):
    return next(scene for scene in found if scene.get("title") == title)


def test_a_chart_by_hand():
    x, y = np.array([0.0, 5, 10]), np.array([0, np.nan, 100])
    scene = chart("", [Curve("a", x, y, "red")], (0, 20), x_label="")
    # The axis runs from 104 down to −4, and the gap is left out.
    assert scene["paths"][0]["points"] == "0 963 500 37"
    assert scene["legend"][0]["value"] == "100.0"
    assert {"at": 50, "label": "10"} in scene["x_ticks"]


def test_a_long_run_draws_no_more_points_than_a_short_one():
    def points(cycles):
        player = CommonsPlayer()
        player.fill("cycles", str(cycles))
        player.timeline.go_toward(cycles, 60)
        paths = titled(drawn(GamePage(player)), "Total reward")["paths"]
        return len(paths[-1]["points"].split()) // 2

    assert points(3000) == points(120_000) == 150


def test_every_agent_type_can_be_looked_into_without_changing_the_run():
    mix = ",".join(f"{name}:1" for name in CommonsModel.types)
    player, model = CommonsPlayer(), CommonsModel(agent_type=mix, run_seed=1)
    player.fill("agent_type", mix)
    for place in range(model.n_agents):
        player.pick(place)
        found = drawn(GamePage(player))
        filtered = titled(found, f"Agent {place + 1}")["signals"][2]["value"].replace("−", "-")
        assert float(filtered) == pytest.approx(model.agent_at(place).filtered, abs=0.0051)
        has_table = any("chances" in scene for scene in found)
        assert has_table == model.agent_at(place).follows_learner
        player.step()
        model.run(1)


@pytest.mark.parametrize(
    ("graph", "n_agents", "links", "shape"),
    [
        ("pairs", 6, 3, None),
        ("scale-free", 20, 36, None),
        ("complete", 30, 0, None),
        ("moore", 16, None, [4, 4]),
        ("ring", 401, None, [20, 21]),
    ],
)
def test_a_population_is_drawn_to_suit_its_network(harvest, graph, n_agents, links, shape):
    model = harvest(graph=graph, n_agents=n_agents, run_seed=1)
    model.run(1)
    (scene,) = drawn(views.Population(model, color_by="reward"))
    assert scene.get("shape") == shape
    shades = list(base64.b64decode(scene["pixels"])) if shape else scene["shades"]
    assert links is None or scene["links"].count("L") == links
    rewards = model.snapshot()["reward"]
    assert shades == np.rint(31 * (rewards - rewards.min()) / np.ptp(rewards)).tolist()


def test_a_type_that_has_died_out_has_no_reward():
    mix = {"agent_type": "always-cooperative:9,always-selfish:1", "imitation": "best"}
    model = CommonsModel(**mix, run_seed=1)
    shares, rewards = drawn(views.TypesChart(model, model.run(50)))
    assert [entry["value"] for entry in shares["legend"]] == ["0", "100"]
    assert [entry["value"] for entry in rewards["legend"]] == ["–", "−7.00"]


def test_a_name_that_cannot_be_a_path_is_refused(harvest, monkeypatch):
    monkeypatch.setitem(models._entries, "compare", harvest)
    with pytest.raises(ValueError, match="No model's page can be at /compare"):
        watched_models()


@pytest.mark.parametrize(
    "typed",
    [
        {"neighborhood_size": "1", "n_agents": "1", "cycles": "1"},
        {"n_agents": "200", "neighborhood_size": "40"},
        {"delta": "0", "selfish_payoff": "0", "cooperative_payoff": "0", "altruistic_payoff": "0"},
        {"delta": "-1e15"},
    ],
)
def test_extreme_commons_runs_are_drawn(typed):
    player = CommonsPlayer()
    for name, text in typed.items():
        player.fill(name, text)
    player.pick(0)
    player.step()
    assert player.form.problems == {}
    heads = titled(drawn(GamePage(player)), "Total reward")["heads"]
    assert 0 <= heads[0]["y"] <= 100


@pytest.mark.parametrize("method", MazeModel.types)
def test_every_method_is_drawn_with_users_who_come_back(method):
    player = MazePlayer()
    for name, text in {"method": method, "visits": "2", "steps_per_user": "100"}.items():
        player.fill(name, text)
    for position in (0, 560):
        player.timeline.go_toward(position, 60)
        marks = titled(drawn(MazePage(player)), "Error (RMSE)")["marks"]
    expected = [(5 * visit, str(visit % 10 + 1)) for visit in range(12)]
    assert [(round(mark["at"]), mark["label"]) for mark in marks] == expected


def test_the_maze_map_by_hand():
    model = MazeModel(maze="S.\n#G\n", stochastic_cells=0, discount=0.5, run_seed=1)
    model.agent.learner.q[:] = model.optimal_q()
    scene = maze_scenes.values_map(model)
    assert scene["walls"] == "M0 1h1v1h-1z"
    # The start is worth 50 of 100, and its neighbor 100. The arrows point right, then down.
    assert (scene["shades"][12], scene["shades"][24]) == ("M0 0h1v1h-1z", "M1 0h1v1h-1z")
    assert scene["arrows"] == "M0 0m.7 .5l-.36 .16v-.32zM1 0m.5 .7l.16-.36h-.32z"
    assert not any(maze_scenes.error_map(model)["shades"][1:])


@pytest.mark.parametrize(
    ("model_type", "names"),
    [
        (
            CommonsModel,
            "Ring AgentInspector RewardChart ActionsChart SlopesChart DeltaChart VariablesChart",
        ),
        (MazeModel, "ValuesMap ErrorMap RmseChart SimilarityMap"),
    ],
)
def test_views_follow_a_model_as_notebook_widgets(model_type, names):
    for name in names.split():
        model = model_type(run_seed=1)
        _, context = solara.render(getattr(views, name)(model), handle_error=False)
        before = scenes(context)
        for _ in range(150):
            model.step()
        force_update()
        assert before != scenes(context) == drawn(getattr(views, name)(model))
        context.close()


def test_a_chart_draws_a_frame_as_it_does_collected_steps():
    ran, stepped = CommonsModel(run_seed=1), CommonsModel(run_seed=1)
    for _ in range(200):
        stepped.step()
    assert drawn(views.RewardChart(ran, ran.run(200))) == drawn(views.RewardChart(stepped))


def test_a_study_of_one_run_or_of_many_conditions_opens(tmp_path):
    parameters = {"discount": [0.1, 0.2], "learning_rate": [rate / 20 for rate in range(21)]}
    parameters["temperature"] = [1, 2]
    experiment = {"model": "commons", "runs": 1, "steps": 5}
    batch.run_study(experiment, tmp_path / "one", workers=1, progress=False)
    one = Study(tmp_path / "one").findings("total_reward")
    assert one.tables[0]["rows"][0]["cells"][-1] == "–"
    assert "NaN" not in json.dumps(one.pictures)
    batch.run_study(
        experiment | {"parameters": parameters}, tmp_path / "many", workers=1, progress=False
    )
    many = Study(tmp_path / "many").findings("total_reward")
    assert (many.pictures, len(many.tables[0]["rows"])) == ([], 84)
    assert [each.label for each in many.downloads if each.refusal] == ["PNG", "SVG"]


def test_a_comparison_that_cannot_start_says_why_for_as_long_as_that_holds():
    comparison = Comparison(watched_models())
    for name, text, obstacle in (
        ("cycles", "1000000", "at most 5,000,000,000 Q updates"),
        ("runs", "none", "Correct the field"),
    ):
        comparison.fill(name, text)
        comparison.start()
        assert obstacle in comparison.scene()["obstacle"]
    comparison.fill("runs", "1")
    assert comparison.scene()["obstacle"] == ""
    for name in ("nf", "faf", "gf-int"):
        comparison.toggle(name)
    comparison.start()
    assert comparison.scene()["obstacle"] == "Pick from 1 to 12 types."
    assert not comparison.is_running


def test_a_comparison_takes_settings_of_types_and_of_agents():
    comparison, rates = Comparison(watched_models()), [0.1, 0.2, 0.3, 0.4]
    comparison.setup.choose({"inequity-averse"})
    typed = {"runs": "1", "cycles": "50", "n_agents": "4", "type_settings": "envy=2"}
    assert comparison.form.fill_all(typed | {"learning_rate": str(rates)})
    comparison.start()
    while comparison.is_running:
        time.sleep(0.01)
    assert comparison.scene()["problem"] == ""
    frame = comparison.studies[comparison.shown].results.frame()
    settings = {"n_agents": 4, "envy": 2, "learning_rate": rates, "run_seed": frame.run_seed[0]}
    model = CommonsModel(agent_type="inequity-averse", **settings)
    assert frame.total_reward.tolist() == model.run(50).total_reward.tolist()


def test_comparisons_leave_no_folders_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    comparison = Comparison(watched_models())
    for runs in ("2", "3", "2000"):
        comparison.fill("runs", runs)
        comparison.start()
        if runs == "2000":
            comparison.cancel()
        while comparison.is_running:
            time.sleep(0.01)
    results = comparison.studies[comparison.shown].results
    assert (results.finished_runs, list(tmp_path.iterdir())) == (9, [results.folder])
