import itertools
import time

import numpy as np
import pytest
import solara
from hypothesis import given
from hypothesis import strategies as st

from commons_model import CommonsAgent, CommonsModel, register
from maze_model import MazeModel
from server.commons.player import CommonsPlayer
from server.game.page import GamePage
from server.maze.player import MazePlayer
from server.shared import timeline
from server.shared.history import History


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


def test_history_means_skip_gaps():
    history = History()
    for block in ([1, 3], [np.nan, 7, np.nan, np.nan], [2, 4]):
        history.append({"x": block})
    np.testing.assert_array_equal(history.means("x", 2), [2, 7, np.nan, 3])


@given(st.lists(st.tuples(st.integers(0, 300), st.sampled_from([None, "", "0", "2"])), max_size=8))
def test_any_path_gives_the_run_of_one_straight_pass(moves):
    player, edits = CommonsPlayer(), {}
    player.form.fill_all({"environment": "dynamic"})
    with pytest.MonkeyPatch.context() as patch:
        # With each block of work taking a second, snapshots are both taken and thinned.
        patch.setattr(timeline.time, "perf_counter", itertools.count().__next__)
        for position, text in [*moves, (300, None)]:
            player.timeline.go_toward(position, 10**6)
            held = [delta for at, delta in edits.items() if at <= position][-1:]
            if text or (text == "" and held not in ([], [None])):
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


def test_a_run_that_ends_by_itself_ends_there_on_the_page():
    player = CommonsPlayer()
    settings = {"policy": "epsilon-greedy", "epsilon": "0", "stop_when_stable": "50"}
    player.form.fill_all(settings | {"agent_type": "nf"})
    model = CommonsModel(agent_type="nf", run_seed=1, **settings)
    end = len(model.run())
    for _ in range(2):
        seek(player, 3000)
        assert (player.timeline.position, player.timeline.length) == (end, end) != (3000, 3000)
        assert not player.transport_scene()["running"]
        seek(player, 10)


def test_a_very_long_run_keeps_one_row_in_three():
    player = CommonsPlayer()
    player.fill("cycles", "200,001")
    for position in (100, 7, 8, 10):
        seek(player, position)
    totals = CommonsModel(agent_type="nf", run_seed=1).run(10).total_reward
    assert player.timeline.history.means("total_reward", 1) == pytest.approx(totals[::3].tolist())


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


def test_a_held_delta_is_there_on_going_back_and_gone_on_reset():
    player = CommonsPlayer()
    seek(player, 10)
    player.hold_delta("0")
    for position, text in ((20, "0"), (9, "1"), (10, "0")):
        seek(player, position)
        assert (player.delta_scene()["text"], player.delta_scene()["is_held"]) == (
            text,
            text == "0",
        )
    player.reset()
    seek(player, 20)
    assert player.delta_scene()["text"] == "1"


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
    _, context = solara.render(GamePage(player), handle_error=False)
    context.find(
        children=["This agent cannot be drawn. ZeroDivisionError: division by zero"]
    ).assert_single()
    context.close()
    seek(player, 40)
    assert (player.problem, player.timeline.model.cycle) == ("", 40)
