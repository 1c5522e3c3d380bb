"""The stories show what their captions say."""

import numpy as np
import pytest

from server.pages import new_player


def told(game, title, seed=1):
    player = new_player(game)
    player.tell([story.title for story in player.stories].index(title))
    player.fill("run_seed", str(seed))
    assert player.form.problems == {}
    return player


def at(player, position):
    player.timeline.go_toward(position, 600)
    return player.model


@pytest.mark.parametrize("seed", range(1, 6))
def test_learners_overrun_stewards_and_turn_into_kantians(seed):
    stewards, kantians = (told("commons", title, seed) for title in ("Overrun", "Holding out"))
    assert np.mean(at(stewards, 9000).snapshot()["type"] == 0) < 0.5
    assert np.mean(at(kantians, 9000).snapshot()["type"] == 0) == 1


def test_spatial_chaos_settles_at_nowak_and_mays_share():
    player = told("matrix", "Spatial chaos")
    at(player, 300)
    share = player.timeline.history.means("cooperate", 100)[-1] / 200**2
    assert share == pytest.approx(12 * np.log(2) - 8, abs=0.01)


def test_the_kaleidoscope_has_the_symmetry_of_a_square():
    image = at(told("matrix", "A kaleidoscope"), 40).snapshot()["action"].reshape(99, 99)
    assert 0.1 < image.mean() < 0.9
    np.testing.assert_array_equal(image, np.rot90(image))


def test_a_cut_starts_a_price_war_that_ends_and_is_replayed():
    player = told("pricing", "A price war")
    before = at(player, 5).mean_price
    assert before > player.model.nash_price
    for _ in range(2):
        assert at(player, 6).snapshot()["action"][0] == 1
        assert at(player, 7).mean_price < before
        assert at(player, 25).mean_price == before
        at(player, 2)


def test_kindred_sorts_users_by_their_goals_and_the_next_story_starts_clean():
    player = told("maze", "Find the kindred")
    player.timeline.go_toward(9000, 600)
    groups = player.timeline.model.agent.learner.kinds()[:3]
    assert sorted(sorted({user % 3 for user in group}) for group in groups) == [[0], [1], [2]]
    player.tell(0)
    assert player.timeline.model.stochastic_cells
