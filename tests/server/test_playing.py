import base64
import itertools
import time

import numpy as np
import pytest
import solara
from hypothesis import given
from hypothesis import strategies as st

from commons_model import CommonsAgent, CommonsModel, register
from maze_model import MazeModel
from server import timeline
from server.commons_page import CommonsPage
from server.commons_player import CommonsPlayer
from server.history import History
from server.maze_page import MazePlayer


def settle(player):
    while player.tick(player.frame):
        pass


def seek(player, position):
    player.seek(position)
    settle(player)


def tables(model):
    return np.array([agent.learner.q for agent in model.agents])


def test_history_means_by_hand():
    history = History()
    assert len(history.means("x", 2)) == 0
    for block in ([1, 3], [], [5, 7, 100]):
        history.append({"x": block})
    history.truncate(4)
    history.append({"x": [9]})
    assert history.means("x", 2).tolist() == [2, 6, 8]
    assert history.means("x", 10).tolist() == [5]


@given(st.lists(st.tuples(st.integers(0, 300), st.sampled_from([None, "", "0", "2"])), max_size=8))
def test_any_path_gives_the_run_of_one_straight_pass(moves):
    player, edits = CommonsPlayer(), {}
    player.tell(3)
    with pytest.MonkeyPatch.context() as patch:
        # With each block of work taking a second, snapshots are both taken and thinned.
        patch.setattr(timeline.time, "perf_counter", itertools.count().__next__)
        for position, text in [*moves, (300, None)]:
            player.timeline.go_toward(position, 10**6)
            if text is not None:
                player.hold_delta(text)
                edits = {at: delta for at, delta in edits.items() if at < position}
                edits[position] = float(text) if text else None
    model, totals = CommonsModel(environment="dynamic", run_seed=1), []
    for cycle in range(300):
        if cycle in edits:
            model.delta = edits[cycle]
        totals.extend(model.run_steps(1)["total_reward"])
    assert player.timeline.history.means("total_reward", 1) == pytest.approx(totals)
    np.testing.assert_array_equal(tables(player.timeline.model), tables(model))


def test_the_maze_goes_back_to_a_step_between_records():
    player = MazePlayer()
    player.tell(1)
    seek(player, 9000)
    seek(player, 4007)
    model = MazeModel(run_seed=1)
    rows = model.advance(4007)
    assert player.timeline.model.position == model.position
    assert player.timeline.history.means("rmse", 1) == pytest.approx(rows["rmse"])


def test_play_keeps_to_its_speed_and_ignores_stale_requests(monkeypatch):
    player, now = CommonsPlayer(), [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])
    player.play()
    now[0] = 0.1
    assert not player.tick(player.frame - 1)
    assert player.tick(player.frame)
    assert player.timeline.position == 30
    now[0] = 3600  # The tab was hidden for an hour.
    player.tick(player.frame)
    assert player.timeline.position == 30 + 75


def test_reset_drops_a_held_delta():
    player = CommonsPlayer()
    player.hold_delta("0")
    player.reset()
    player.step()
    assert player.delta_scene() == {"text": "1", "is_held": False, "problem": ""}


@pytest.mark.parametrize(
    ("typed", "field", "message"),
    [
        ({"learning_rate": "0,5"}, "learning_rate", "should be a number"),
        ({"n_agents": "3"}, "neighborhood_size", "at most n_agents"),
        ({"agent_type": "nf:150,faf:51"}, "n_agents", "at most 200; got 201"),
        ({"agent_type": "gf-itn"}, "agent_type", "Did you mean 'gf-int'"),
        ({"cycles": "1000001"}, "cycles", "at most 1,000,000"),
        ({"run_seed": "-1"}, "run_seed", "at least 0"),
        ({"state_encoding": "actions", "neighborhood_size": "8"}, "neighborhood_size", "at most 7"),
    ],
)
def test_a_bad_value_is_explained_and_the_run_kept(typed, field, message):
    player = CommonsPlayer()
    for name, text in typed.items():
        run = player.timeline
        player.fill(name, text)
    assert message in player.form.problems[field]
    assert player.timeline is run


def test_every_parameter_that_can_be_typed_has_a_field():
    for player, left_out in (
        (CommonsPlayer(), {"graph", "record_agents", "cycles_per_step"}),
        (MazePlayer(), {"record_agents"}),
    ):
        names = {field["name"] for field in player.form.fields}
        assert set(player.timeline.model.Parameters.model_fields) - names == left_out


@pytest.mark.usefixtures("scratch_types")
def test_a_type_that_fails_mid_run_says_why_and_can_be_wound_back():
    @register("fragile")
    class Fragile(CommonsAgent):
        def filter(self, others):
            return self.reward + 1 / (50 - self.model.cycle)

    player = CommonsPlayer()
    player.fill("agent_type", "fragile")
    seek(player, 100)
    assert "ZeroDivisionError" in player.problem
    player.pick(0)
    _, context = solara.render(CommonsPage(player), handle_error=False)
    context.find(
        children=["This agent cannot be drawn. ZeroDivisionError: division by zero"]
    ).assert_single()
    context.close()
    seek(player, 40)
    assert (player.problem, player.timeline.model.cycle) == ("", 40)


@pytest.mark.parametrize(
    ("contents", "field", "message"),
    [
        (b"", "maze", "holds no maze"),
        (b"\xff\xfeS\x00", "maze", "not UTF-8"),
        (b"0,0\n1,0\n", "start", "no start"),
        (b"S" + b"." * 10_000 + b"G", "maze", "at most 10,000 cells"),
        (b"." * (2**20 + 1), "maze", "at most 1 MiB"),
    ],
    ids=["empty", "utf-16", "unmarked", "many cells", "many bytes"],
)
def test_a_bad_maze_file_is_explained(contents, field, message):
    player = MazePlayer()
    player.fill("maze", "mine.txt", base64.b64encode(contents).decode())
    assert message in player.form.problems[field]
    assert player.timeline.model.maze.n_states == 47


def test_an_unmarked_maze_runs_once_it_is_given_a_start_and_a_goal():
    player = MazePlayer()
    player.fill("maze", "sutton", base64.b64encode(b"0;0;0\r\n1;1;0\r\n").decode())
    for name, text in {"start": "0,0", "goal": "1,2", "stochastic_cells": "0"}.items():
        player.fill(name, text)
    assert str(player.timeline.model.maze) == "S..\n##G\n"
    player.tell(0)
    assert player.timeline.model.maze.n_states == 47
