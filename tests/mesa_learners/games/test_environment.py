import numpy as np
import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test
from pettingzoo.utils import parallel_to_aec

from commons_model.environment import CommonsEnv
from mesa_learners import GameModel, ParameterError
from mesa_learners.games import MatrixGame
from mesa_learners.games.environment import GameEnv


class Shifts(GameModel):
    """Pay is noisy, nobody works twice in a row, and the plant closes after 20 cycles."""

    actions = ("rest", "work")
    n_states = 2

    def payoff(self, me, others):
        return me.action + self.rng.random()

    def observe(self, me, others):
        return me.action

    def allowed(self, state):
        return ["rest"] if state else ["rest", "work"]

    def update_world(self):
        self.running = self.cycle < 19


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("game", "given"),
    [
        ("matrix", {"graph": "random", "error_rate": 0.2}),
        ("public-goods", {}),
        ("el-farol", {"n_agents": 5}),
        ("pricing", {}),
        (Shifts, {}),
    ],
)
def test_pettingzoo_accepts_any_game(game, given):
    parallel_api_test(GameEnv(game, **given), num_cycles=30)
    parallel_seed_test(lambda: GameEnv(game, max_cycles=30, **given))
    parallel_to_aec(GameEnv(game, **given)).reset()


def test_each_agent_takes_its_own_action():
    env = GameEnv(MatrixGame, max_cycles=2, render_mode="ansi", n_agents=4)
    env.reset()
    actions = dict(zip(env.agents, [0, np.int64(1), np.array(1), 1], strict=True))
    states, rewards, ended, truncated, _ = env.step(actions)
    assert (list(states.values()), list(rewards.values())) == ([1, 2, 3, 3], [5, 0, 3, 3])
    assert env.render() == "cycle 0, total_reward 11, defect 1, cooperate 3"
    assert not any(ended.values()) | any(truncated.values())
    for bad in (2, -1, 0.5, None):
        with pytest.raises(ValueError, match="agent_3's action should be 0 to 1"):
            env.step(actions | {"agent_3": bad})
    assert all(env.step(actions)[3].values())
    with pytest.raises(RuntimeError, match="reset"):
        env.step(actions)


def test_a_seed_decides_its_episode_and_those_after():
    def episodes(env, seed):
        pay = []
        for each in (seed, None, None):
            env.reset(seed=each)
            pay.append(env.step(dict.fromkeys(env.agents, 0))[1]["agent_0"])
        return pay

    first = episodes(GameEnv(Shifts), 1)
    assert first[0] == np.random.default_rng(1).random()
    assert first == episodes(GameEnv(Shifts, run_seed=1), None)
    assert len({*first, *episodes(GameEnv(Shifts), 2)}) == 6


def test_states_on_random_graphs_stay_within_their_spaces():
    env = GameEnv("matrix", graph="scale-free", n_agents=30, run_seed=0)
    for _ in range(10):
        for states in (env.reset()[0], env.step(dict.fromkeys(env.agents, 0))[0]):
            assert all(state in env.observation_space(name) for name, state in states.items())


def test_forbidden_actions_are_masked_and_a_game_can_end_itself():
    env = GameEnv(Shifts, n_agents=2)
    env.reset()
    infos = env.step({"agent_0": 1, "agent_1": 0})[4]
    assert [info["action_mask"].tolist() for info in infos.values()] == [[1, 0], [1, 1]]
    with pytest.raises(ValueError, match=r"agent_0's state forbids the action 1 \(work\)"):
        env.step({"agent_0": 1, "agent_1": 0})
    while env.agents:
        _, _, ended, truncated, _ = env.step(dict.fromkeys(env.agents, 0))
    assert (env.model.cycle, all(ended.values()), any(truncated.values())) == (20, True, False)


def test_the_commons_renders_and_tells_its_shared_cost(capsys):
    env = CommonsEnv(render_mode="human")
    env.reset()
    assert env.step(dict.fromkeys(env.agents, 0))[4]["agent_0"]["shared_cost"] == 10
    assert "total_reward -70" in capsys.readouterr().out


@pytest.mark.parametrize(
    "given",
    [{"game": dict}, {"max_cycles": 0}, {"render_mode": "rgb_array"}, {"learning_rate": 0.1}],
)
def test_what_cannot_take_effect_is_refused(given):
    with pytest.raises(ParameterError, match=f"{next(iter(given))}: "):
        GameEnv(**{"game": "matrix"} | given)
