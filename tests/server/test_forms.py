import base64

import pytest

from maze_model import Maze
from server.commons.player import CommonsPlayer
from server.maze.editing import edited
from server.maze.player import MazePlayer
from server.pages import new_player, watched_models


def load(player, name, contents, field="maze"):
    player.load(field, name, base64.b64encode(contents).decode())


def shown(player, name):
    scene = player.form.scene()
    return next(field for field in scene["fields"] + scene["more"] if field["name"] == name)


@pytest.mark.parametrize(
    ("typed", "field", "message"),
    [
        ({"learning_rate": "0,5"}, "learning_rate", "should be a number"),
        ({"temperature": "0,500"}, "temperature", "should be a number"),
        ({"neighborhood_size": "11"}, "neighborhood_size", "at most agents"),
        ({"type_settings": "envy"}, "type_settings", "should be like envy=2"),
        ({"type_settings": "graph=edges.csv"}, "type_settings", "not a type's own"),
        ({"type_settings": "envy=2"}, "", "envy"),
        ({"graph": "edges.csv"}, "graph", "a choice or a loaded file"),
        ({"learning_rate": "[0.1,"}, "learning_rate", "should be written like"),
        ({"neighborhood_size": "6", "n_agents": "20,000"}, "n_agents", "would take 333 MiB"),
        ({"n_agents": "n_agents"}, "n_agents", "got 'n_agents'"),
        ({"agent_type": "nf:250000,faf:1"}, "n_agents", "at most 250,000; got 250001"),
        ({"agent_type": "gf-itn"}, "agent_type", "Did you mean 'gf-int'"),
        ({"cycles": "10,000,001"}, "cycles", "at most 10,000,000"),
        ({"run_seed": "−1"}, "run_seed", "at least 0"),
    ],
)
def test_a_bad_value_is_explained_and_the_run_kept(typed, field, message):
    player = CommonsPlayer()
    for name, text in typed.items():
        run = player.timeline
        player.fill(name, text)
    assert message in player.form.problems[field]
    assert player.timeline is run


def test_two_values_that_are_valid_only_together_are_taken_together():
    player = CommonsPlayer()
    player.fill("neighborhood_size", "12")
    player.fill("n_agents", "15")
    assert (player.model.n_agents, player.model.neighborhood_size) == (15, 12)
    assert player.form.problems == {}


def test_a_learners_setting_is_shown_as_the_agents_have_it():
    player = CommonsPlayer()
    player.fill("agent_type", "steward")
    own = player.model.agents[0].learner.learning_rate
    assert float(shown(player, "learning_rate")["text"]) == own != 0.5
    player.fill("agent_type", "steward:5,nf:5")
    assert shown(player, "learning_rate")["text"] == ""
    player.fill("type_settings", "nf.learning_rate = 0.25, steward.learning_rate=0.25")
    assert shown(player, "learning_rate")["text"] == "0.25"
    assert {agent.learner.learning_rate for agent in player.model.agents} == {0.25}


def test_an_emptied_field_returns_to_its_default():
    player = CommonsPlayer()
    player.fill("delta", "−1,000.5")
    assert player.model.delta == -1000.5
    player.fill("delta", " ")
    assert (player.model.delta, shown(player, "delta")["text"]) == (1, "1")


@pytest.mark.parametrize("name", watched_models())
def test_every_field_takes_back_the_text_that_it_shows(name):
    player = new_player(name)
    left_out = set(player.timeline.model.Parameters.model_fields) - set(player.form.fields)
    assert left_out <= {"record_agents", "cycles_per_step"}
    settings = player.form.settings
    assert player.form.fill_all(settings), player.form.problems
    assert player.form.settings == settings


@pytest.mark.parametrize(
    ("contents", "field", "message"),
    [
        (b"", "maze", "holds no maze"),
        (b"\xff\xfeS\x00", "maze", "not UTF-8"),
        (b"0,0\n1,0\n", "start", "no start"),
        (b"S" + b"." * 20_000 + b"G", "maze", "at most 20,000 cells"),
        (b"." * (2**20 + 1), "maze", "at most 1 MiB"),
    ],
    ids=["empty", "utf-16", "unmarked", "many cells", "many bytes"],
)
def test_a_bad_maze_file_is_explained(contents, field, message):
    player = MazePlayer()
    load(player, "mine.txt", contents)
    assert message in player.form.problems[field]
    assert player.timeline.model.maze.n_states == 47


def test_a_file_is_known_by_its_contents_and_not_only_by_its_name():
    player = MazePlayer()
    for contents in (b"S.G\n", b"S..G\n", b"broken"):
        load(player, "sutton", contents)
    for name, n_states in (("sutton", 47), ("sutton (file)", 4)):
        player.fill("maze", name)
        assert player.timeline.model.maze.n_states == n_states


@pytest.mark.parametrize("field", ["maze", "changed_maze"])
def test_a_path_from_the_browser_is_never_read(tmp_path, field):
    (file := tmp_path / "maze.txt").write_text("S.G\n")
    player = MazePlayer()
    player.fill(field, str(file))
    assert "should be a choice or a loaded file" in player.form.problems[field]


@pytest.mark.parametrize(
    ("tool", "spots", "drawing"),
    [
        ("wall", [(0, 0), (0, 1), (0, 2), (-1, 0), (2, 0)], "S#G\n.#H\n"),
        ("erase", [(1, 1), (1, 2), (0, 2)], "S.G\n...\n"),
        ("start", [(1, 1)], "..G\n.SH\n"),
        ("goal", [(0, 0)], "S.G\n.#H\n"),
    ],
)
def test_a_stroke_by_hand(tool, spots, drawing):
    assert edited(Maze("S.G\n.#H\n"), tool, [(*spot, "cell") for spot in spots]) == drawing
