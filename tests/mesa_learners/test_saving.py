"""Files of one learner, and of a game's agents."""

import collections
import copy
import json
import math
import sys
from pathlib import Path

import mesa
import networkx as nx
import numpy as np
import pytest

from commons_model import CommonsModel
from mesa_learners import (
    Boltzmann,
    Controller,
    DynaLearner,
    EpsilonGreedy,
    GameAgent,
    LearningAgent,
    Policy,
    QLearner,
    SarsaLearner,
    SelfTuningFilter,
    WolfPhcLearner,
    register,
)
from mesa_learners.games import MatrixGame

FIXTURES = Path(__file__).parent / "fixtures"
pytestmark = pytest.mark.usefixtures("scratch_types")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "trained.npz"


def train(learner, steps=40):
    actions = []
    for step in range(steps):
        actions.append(learner.choose((step % 3, "x")))
        learner.update(float(actions[-1] == "b"), ((step + 1) % 3, "x"))
    return actions


class Counting(QLearner):
    def __init__(self, actions, **settings):
        super().__init__(actions, discount=0.1, **settings)
        self.seen = collections.Counter()

    def learn(self, state, action, reward, next_state, done):
        self.seen[state, action] += 1
        super().learn(state, action, reward / self.seen[state, action], next_state, done)


class Uniform(Policy):
    def probabilities(self, values):
        return np.full(len(values), 1 / len(values))


@pytest.mark.parametrize("rule", [SarsaLearner, WolfPhcLearner, Counting])
def test_a_loaded_learner_goes_on_as_the_saved_one_does(rule, path):
    policy = Boltzmann(4, "1/t", decay=0.9)
    learner = rule(["a", "b", None], learning_rate="1/visits", policy=policy, seed=3)
    train(learner, 12)
    learner.allow((0, "x"), ["a", "b"])
    learner.save(path)
    twins = rule.load(path), copy.copy(learner)
    expected = train(learner)
    learner.allow((0, "x"), ["a", "b", None])
    for twin in twins:
        assert train(twin) == expected
        twin.allow((0, "x"), ["a", "b", None])
        assert twin.greedy_policy().equals(learner.greedy_policy())


def test_a_learner_from_a_game_is_saved_alone(path):
    model = CommonsModel(agent_type="gf-int", n_agents=300, learning_rate="0.1..0.9", run_seed=1)
    model.run(30)
    for learner in (model.agents[299].learner, model.agents[7].controller.tuners[1]):
        learner.save(path)
        loaded = QLearner.load(path)
        assert path.stat().st_size < 3000
        assert loaded.q.tolist() == learner.q.tolist()
        assert loaded.learning_rate == learner.learning_rate != 0.5
    LearningAgent(mesa.Model(rng=1), loaded).act(2)


def test_what_a_learners_file_cannot_hold_is_refused_and_the_old_file_stays(path):
    QLearner(2, 1, initial_value=7).save(path)
    path.chmod(0o640)
    odd_state, replaced, spoiled = QLearner(2), QLearner(2), QLearner(2, 1)
    odd_state.choose(frozenset("a"))
    replaced.score, spoiled.q = lambda *_: 0, math.nan
    for learner, cause in (
        (odd_state, "frozenset"),
        (replaced, "QLearner.score"),
        (spoiled, "NaN"),
        (QLearner(2, policy=Uniform()), "Uniform"),
    ):
        with pytest.raises(ValueError, match=cause):
            learner.save(path)
    assert QLearner.load(path).q.tolist() == [[7, 7]]
    with pytest.raises(ValueError, match="holds a QLearner, and not a SarsaLearner"):
        SarsaLearner.load(path)
    mode = path.stat().st_mode
    QLearner(2).save(path)
    assert (path.stat().st_mode, QLearner.load(path).states) == (mode, [])


def everything(model):
    return [
        (
            agent.type_name,
            agent.action,
            agent.next_state,
            agent.reward,
            agent.alpha,
            agent.beta,
            *(
                (learner.q.tolist(), learner.epsilon, learner.temperature)
                for learner in (agent.learner, *getattr(agent.controller, "tuners", ()))
            ),
        )
        for agent in model.agents
    ]


def assert_goes_on_alike(trained, loaded):
    assert everything(loaded) == everything(trained)
    frames = []
    for model in (trained, loaded):
        model.reset_rng(9)
        frames.append(model.run(30)[["total_reward", *model.actions]])
    assert frames[0].equals(frames[1])
    assert everything(loaded) == everything(trained)


def reloaded(model, path, **parameters):
    model.save_agents(path)
    other = type(model)(**model.parameters.given() | parameters, run_seed=2)
    other.load_agents(path)
    return other


@pytest.mark.parametrize(
    "parameters",
    [
        {"agent_type": "gf-int:143,gf-sub:3,steward:154", "placement": "random"},
        {"agent_type": "nf:3,gf-sv:7"},
        {"agent_type": "sarsa", "learning_rate": "1/visits", "epsilon": "exp(-t/30)"},
        {"agent_type": "ucb:4,wolf-phc:3,ewa:3", "placement": "random"},
        {"agent_type": "inequity-averse", "envy": "0..2", "exploration_decay": 0.99},
        {"agent_type": "steward:5,gf-int:5", "imitation": "fermi", "imitation_period": 40},
    ],
    ids=lambda parameters: parameters["agent_type"],
)
def test_loaded_agents_go_on_as_the_saved_ones_do(parameters, path):
    model = CommonsModel(**parameters, run_seed=1)
    model.run(43)
    assert_goes_on_alike(model, reloaded(model, path))


def test_a_model_that_has_run_takes_saved_agents_and_its_objects_stay_live(path):
    model = CommonsModel(agent_type="gf-int", run_seed=1)
    model.run(20)
    model.replace(3, "wolf-phc")
    model.run(20)
    model.save_agents(path)
    other = CommonsModel(agent_type="gf-int", run_seed=2)
    other.agents[1].learner, other.agents[2].controller = QLearner(3), SelfTuningFilter()
    other.run(7)
    learner = other.agents[0].learner
    other.load_agents(path)
    assert (other.cycle, learner.q.tolist()) == (7, model.agents[0].learner.q.tolist())
    assert_goes_on_alike(model, other)


class Smoothing(Controller):
    def __init__(self):
        self.recent = collections.deque(maxlen=3)

    def shape(self, reward, neighborhood_mean):
        self.recent.append(reward)
        return sum(self.recent) / len(self.recent)


class Grudging(GameAgent):
    learner_type, controller_type, policy = SarsaLearner, Smoothing, Uniform()

    def __init__(self, model):
        super().__init__(model)
        self.grudges, self.rival = np.zeros(3), None

    def filter(self, others):
        self.grudges += [other.action == 0 for other in others]
        self.rival = others[self.grudges.argmax()]
        return super().filter(others) - self.grudges.max()


def test_what_is_written_in_python_or_assigned_is_saved_too(path):
    register("grudging")(Grudging)
    model = CommonsModel(agent_type="grudging:4,gf-int:6", run_seed=1)
    agents = model.agents
    agents[4].learner = agents[5].learner = Counting(3)
    agents[6].learner.policy = EpsilonGreedy(0.3)
    agents[7].controller = SelfTuningFilter(period=4)
    agents[8].controller.tuners[0].policy = EpsilonGreedy(0.5)
    model.run(30)
    other = reloaded(model, path)
    assert other.agents[4].learner is other.agents[5].learner
    assert other.agents[0].rival is other.agent_at(agents[0].rival.index)
    assert_goes_on_alike(model, other)


def test_what_a_games_file_cannot_hold_is_refused(path):
    for name, value, cause in (
        ("filter", lambda others: 0.0, "NoFilter.filter"),
        ("log", sys.stdout, "NoFilter.log"),
        ("learner", DynaLearner(3, 81), "DynaLearner"),
    ):
        model = CommonsModel(agent_type="nf")
        setattr(model.agents[2], name, value)
        with pytest.raises(ValueError, match=cause):
            model.save_agents(path)
    assert not path.exists()


def test_a_setting_that_only_the_loading_model_was_given_wins(path):
    settings = {"policy": "epsilon-greedy", "epsilon": "1/t", "learning_rate": 0.2}
    model = MatrixGame(**settings, run_seed=1)
    model.run(10)
    model.save_agents(path)
    plain, probing = MatrixGame(), MatrixGame(epsilon=0.0, discount=0.9)
    for other in (plain, probing):
        other.load_agents(path)
        other.run(10)
    seen = [(m.agents[0].epsilon, m.agents[0].discount) for m in (plain, probing)]
    assert seen == [(1 / 20, 0.5), (0, 0.9)]
    assert isinstance(probing.agents[0].learner.policy, EpsilonGreedy)
    assert probing.agents[0].learning_rate == 0.2


def test_stateless_agents_load_onto_another_network(path):
    model = CommonsModel(agent_type="steward", run_seed=1)
    model.run(50)
    other = reloaded(model, path, graph=nx.path_graph(10))
    assert [a.learner.q.tolist() for a in other.agents] == [
        a.learner.q.tolist() for a in model.agents
    ]
    assert len(other.run(5)) == 5


@pytest.mark.parametrize(
    ("make", "difference"),
    [
        (lambda: CommonsModel(agent_type="nf", n_agents=12), "agents: it has 10, the model 12"),
        (lambda: CommonsModel(agent_type="gf-int"), "type nf"),
        (lambda: CommonsModel(agent_type="nf", neighborhood_size=3), "81 states in it, and 27"),
        (lambda: CommonsModel(agent_type="nf", state_encoding="counts"), "state encoding"),
        (lambda: CommonsModel(agent_type="nf", learning_rate=0.1), None),
        (lambda: MatrixGame(agent_type="nf", n_agents=10), "differ in actions"),
    ],
)
def test_a_misfit_is_named_and_changes_nothing(make, difference, path):
    CommonsModel(agent_type="nf", learning_rate="1/visits").save_agents(path)
    model = make()
    model.run(5)
    if difference is None:
        model.load_agents(path)
        assert not model.agents[0].learner.q.any()
        return
    twin = copy.deepcopy(model)
    with pytest.raises(ValueError, match=difference):
        model.load_agents(path)
    assert_goes_on_alike(twin, model)


def leaves(node):
    for key, value in node.items() if isinstance(node, dict) else enumerate(node):
        yield node, key
        if isinstance(value, dict | list):
            yield from leaves(value)


def tampered(path, most):
    """Rewrite a file in many ways that keep its checksums right."""
    with np.load(path) as archive:
        arrays = dict(archive)
    header = json.loads(arrays["header"].tobytes())
    for name, array in arrays.items():
        wrong = [array[:-1], *(np.full_like(array, n) for n in (-9, 3, 10**9) if name != "header")]
        for each in wrong if array.dtype.kind == "i" or "table" in name else ():
            np.savez(path, **arrays | {name: each})
            yield
    places = list(leaves(header))
    for number in np.random.default_rng(1).permutation(len(places))[:most]:
        node, key = places[number]
        old = node[key]
        for node[key] in (-9, 10**9, "_rows", None, []):
            np.savez(path, **arrays | {"header": np.array(json.dumps(header).encode())})
            yield
        node[key] = old


def test_a_tampered_learner_is_refused_or_safe(path):
    learner = SarsaLearner(["a", "b", "c"], seed=1)
    learner.allow((0, "x"), ["b"])
    train(learner)
    learner.save(path)
    refused = 0
    for _ in tampered(path, 200):
        try:
            loaded = SarsaLearner.load(path)
        except ValueError as error:
            refused += str(path) in str(error)
        else:
            assert -1 <= loaded._held_state < 3
            assert {loaded._held_action, loaded._held_next_state} <= {0, 1, 2}
            assert loaded.q.shape == (3, 3)
    assert refused > 100


def test_tampered_agents_are_refused_or_safe(path):
    model = MatrixGame(agent_type="sarsa:2,gf-int:2", run_seed=1)
    model.agents[3].learner = SarsaLearner(2, 4)
    model.run(9)
    model.save_agents(path)
    refused = 0
    for _ in tampered(path, 12):
        before = everything(model)
        try:
            model.load_agents(path)
        except ValueError as error:
            refused += str(path) in str(error)
            assert everything(model) == before
        for agent in model.agents:
            held = (getattr(agent.learner, name, 0) for name in SarsaLearner._indices)
            assert all(-1 <= n < end for n, end in zip(held, (4, 2, 4), strict=True))
            assert {agent.state, agent.next_state, 2 * agent.action} <= {0, 1, 2, 3}
            for tuner in getattr(agent.controller, "tuners", ()):
                assert {tuner._choice.state, tuner._choice.action} <= {0, 1, 2}
    assert refused > 100


@pytest.mark.parametrize("name", ["learner-v1.npz", "agents-v1.npz"])
def test_a_damaged_file_gets_the_documented_error(name, path):
    whole = (FIXTURES / name).read_bytes()
    load = SarsaLearner.load if "learner" in name else MatrixGame().load_agents
    for damaged in (b"", b"text", whole[:-30], whole[:150] + bytes(20) + whole[170:]):
        path.write_bytes(damaged)
        with pytest.raises(ValueError, match=r"is not a saved .* or is damaged"):
            load(path)


def test_version_1_of_a_learner_opens():
    learner = SarsaLearner.load(FIXTURES / "learner-v1.npz")
    assert (learner.actions, learner.states) == (("a", "b"), [(1, "x"), None])
    assert learner.q.tolist() == [[1.5, -math.inf], [3, 4]]
    assert (learner.discount, learner.policy) == (0.25, EpsilonGreedy("1/t"))
    learner.allow((1, "x"), ["b"])
    assert learner.q[0, 1] == 2


def test_version_1_of_agents_opens():
    model = MatrixGame(agent_type="gf-int:1,bush-mosteller:1", n_agents=4)
    model.load_agents(FIXTURES / "agents-v1.npz")
    first, second, third, fourth = model.agents
    assert [agent.type_name for agent in model.agents] == ["gf-int"] * 3 + ["bush-mosteller"]
    assert first.learner.q.ravel().tolist() == list(range(8))
    assert first.controller.tuners[1].q.ravel().tolist() == list(range(9))
    assert (first.alpha, second.note, fourth.learner.aspiration) == (0.25, {"a": (1, 2)}, 1.5)
    assert (type(third.learner), third.learner.q[3, 1]) == (SarsaLearner, 6)
