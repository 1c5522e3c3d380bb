import itertools
import math
import tracemalloc
from collections import Counter

import networkx as nx
import numpy as np
import pytest

from tests.mesa_learners.games.sample_games import Bonus, Wages, variant


def neighbors(model):
    return [[other.index for other in agent.others] for agent in model.agents]


@pytest.mark.parametrize(
    ("graph", "first", "last"),
    [
        ("ring", [1, 2, 3], [0, 1, 2]),
        ("pairs", [1], [14]),
        ("lattice", [1, 3, 4, 12], [3, 11, 12, 14]),
        ("moore", [1, 3, 4, 5, 7, 12, 13, 15], [0, 2, 3, 8, 10, 11, 12, 14]),
        ("complete", list(range(1, 16)), list(range(15))),
    ],
)
def test_regular_graphs_by_hand(graph, first, last):
    found = neighbors(Wages(graph=graph, n_agents=16))
    assert (sorted(found[0]), sorted(found[-1])) == (first, last)


@pytest.mark.parametrize("graph", ["small-world", "scale-free", "random"])
def test_random_graphs_follow_the_seed(graph):
    first, again, other = (Wages(graph=graph, n_agents=200, run_seed=seed) for seed in (1, 1, 2))
    assert neighbors(first) == neighbors(again) != neighbors(other)
    assert first.network.degree.min() >= 1
    assert first.network.degree.mean() == pytest.approx(4, abs=0.1)
    assert nx.reciprocity(first.network.to_networkx()) == 1


def test_loops_and_repeats_are_dropped_and_loners_play(tmp_path):
    graph = nx.MultiGraph([("a", "b"), ("b", "a"), ("a", "a"), ("c", "c")])
    (path := tmp_path / "edges.txt").write_text("a b\nb a\na a\nc c\n")
    for source in (graph, path, str(path)):
        model = Wages(graph=source, agent_type="always-work", imitation="fermi")
        assert neighbors(model) == [[1], [0], []]
        assert model.run(2).total_reward.tolist() == [3, 3]
    assert neighbors(Wages(graph=nx.DiGraph([(0, 1)]))) == [[1], []]
    assert Wages(graph=nx.empty_graph(3), agent_type="always-work").run(1).work[0] == 3


def test_a_graph_that_is_changed_later_gives_another_model():
    graph = nx.path_graph(3)
    first = Wages(graph=graph)
    graph.add_edge(0, 2)
    assert (neighbors(first)[0], neighbors(Wages(graph=graph))[0]) == ([1], [1, 2])


def test_a_networks_arrays_cannot_be_written():
    with pytest.raises(ValueError, match="read-only"):
        Wages().network.members[0] = 5


def test_a_complete_graph_costs_no_square_of_memory():
    Bonus(graph="complete", n_agents=50).run(1)
    tracemalloc.start()
    try:
        frame = Bonus(graph="complete", n_agents=10_000).run(3)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert frame.work.equals(frame.total_reward.astype(int))
    assert peak < 10_000**2 / 3


@pytest.mark.parametrize("n_actions", [1, 2, 3, 7])
@pytest.mark.parametrize(
    ("graph", "encoding"), [("ring", "actions"), ("random", "counts"), ("complete", "counts")]
)
def test_a_state_describes_the_neighborhoods_actions(n_actions, graph, encoding):
    game = variant(Wages, actions=tuple("abcdefg"[:n_actions]))
    model = game(graph=graph, n_agents=6, state_encoding=encoding, temperature=99, run_seed=1)
    order = tuple if encoding == "actions" else Counter
    for _ in range(10):
        model.step()
        for agent in model.agents:
            seen = [model.actions[each.action] for each in (agent, *agent.others)]
            assert order(agent.describe_state(agent.next_state)) == order(seen)
    if encoding == "counts":
        described = sorted(map(agent.describe_state, range(len(agent.learner.q))))
        assert described == list(itertools.combinations_with_replacement(model.actions, len(seen)))
        assert len(described) == math.comb(len(seen) + n_actions - 1, len(seen))


@pytest.mark.parametrize(
    ("parameters", "types"),
    [
        ({"agent_type": "nf:1,sarsa:2", "n_agents": 7}, [0, 0, 1, 1, 1, 1, 1]),
        ({"agent_type": "nf:2,sarsa:4", "placement": "alternating"}, [1, 0, 1, 1, 0, 1]),
        ({"agent_type": "nf:1,sarsa:1,nf:1"}, [0, 1, 0]),
    ],
)
def test_where_a_mix_stands(parameters, types):
    assert np.array_equal(Wages(**parameters).snapshot()["type"], types)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"graph": "latice"}, "lattice"),
        ({"graph": "lattice", "n_agents": 10}, "such as 9"),
        ({"graph": "pairs", "n_agents": 3}, "even"),
        ({"graph": "pairs", "neighborhood_size": 3}, "leave it out"),
        ({"graph": "small-world", "neighborhood_size": 4}, "odd"),
        ({"graph": "missing.csv"}, "missing.csv"),
        ({"graph": nx.Graph()}, "1 to"),
        ({"graph": nx.path_graph(3), "n_agents": 4}, "3 nodes"),
        ({"graph": "complete", "n_agents": 99, "state_encoding": "actions"}, "GiB"),
        ({"agent_type": "nf:1,sarsa:99", "n_agents": 10}, "leaves no 'nf'"),
    ],
)
def test_a_population_that_cannot_be_is_refused(parameters, message):
    with pytest.raises(ValueError, match=message):
        Wages(**parameters)
