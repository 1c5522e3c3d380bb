"""Who sees whom: networks by name, from a file, or from NetworkX."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from mesa_learners.jit.streams import generator_for
from mesa_learners.parameters import ParameterError

RANDOM_GRAPHS = ("small-world", "scale-free", "random")
GRAPHS = ("ring", "pairs", "lattice", "moore", "complete", *RANDOM_GRAPHS)
MAX_LINKS = 100_000_000
MAX_RANDOM_LINKS = 10_000_000  # NetworkX takes some 400 bytes for each.
_REWIRED_SHARE = 0.1
_STEPS = {
    "lattice": ((-1, 0), (0, -1), (0, 1), (1, 0)),
    "moore": ((-1, -1), (-1, 0), (-1, 1), (0, -1), (0, 1), (1, -1), (1, 0), (1, 1)),
}


class Network(NamedTuple):
    """Agent i's neighbors are `degree[i]` items of `members`, from `first[i]` on.

    Attributes:
        kind: One of `GRAPHS`, or "graph" for any other.
        shape: A lattice's rows and columns. Its agents are numbered row by row.
        nodes: The node that each agent stands on.
    """

    kind: str
    first: NDArray[np.int64]
    degree: NDArray[np.int64]
    members: NDArray[np.uint32]
    nodes: Sequence[Any]
    shape: tuple[int, int] | None = None

    def neighbors(self, agent: int) -> NDArray[np.uint32]:
        """Return the numbers of an agent's neighbors."""
        return self.members[self.first[agent] :][: self.degree[agent]]

    def to_networkx(self) -> "nx.DiGraph[Any]":
        """Return a graph with an edge from each agent's node to each of its neighbors'."""
        nodes = self.nodes
        lists = {node: [nodes[j] for j in self.neighbors(i)] for i, node in enumerate(nodes)}
        return nx.DiGraph(lists)


def misfit(graph: str, n_agents: int) -> str:
    """Return why a named graph cannot have so many agents, or "" if it can."""
    if graph == "pairs" and n_agents % 2:
        return f"pairs need an even number of agents; got {n_agents}"
    if graph in _STEPS and (math.isqrt(n_agents) ** 2 != n_agents or n_agents < 9):
        side = max(3, round(math.sqrt(n_agents)))
        return f"a lattice needs a square of at least 9, such as {side**2}; got {n_agents}"
    return ""


def neighborhood_size_of(graph: Any, n_agents: int) -> int | None:
    """Return the size of every neighborhood, oneself included, where the graph alone fixes it."""
    sizes = {"pairs": 2, "lattice": 5, "moore": 9, "complete": n_agents}
    return sizes.get(graph) if isinstance(graph, str) else None


def make_network(graph: Any, n_agents: int, size: int, seed: int) -> Network:
    """Return a network. `size` is the neighborhood's on a ring, and the mean in a random graph."""
    network = _network(graph, n_agents, size, seed)
    for array in (network.first, network.degree, network.members):
        array.flags.writeable = False  # Models share them, and play by copies.
    return network


def _network(graph: Any, n_agents: int, size: int, seed: int) -> Network:
    if isinstance(graph, nx.Graph):
        return _from_graph(graph, "graph")
    if graph in RANDOM_GRAPHS:
        return _from_graph(_random_graph(graph, n_agents, size - 1, seed), graph)
    agents = np.arange(n_agents)
    if graph in _STEPS:
        side = math.isqrt(n_agents)
        grid = agents.astype(np.uint32).reshape(side, side)
        moved = [np.roll(grid, (-down, -right), (0, 1)) for down, right in _STEPS[graph]]
        degree, members = np.full(n_agents, len(moved)), np.stack(moved, axis=-1).reshape(-1)
        return Network(graph, agents * degree, degree, members, range(n_agents), (side, side))
    if graph == "pairs":
        members = (agents ^ 1).astype(np.uint32)
        return Network(graph, agents, np.ones_like(agents), members, range(n_agents))
    # Neighborhoods overlap in the list, so that it is never longer than twice around the ring.
    degree = np.full(n_agents, (n_agents if graph == "complete" else size) - 1)
    if graph == "ring" and n_agents * size > MAX_LINKS:
        problem = f"times n_agents should be at most {MAX_LINKS:,}; got {n_agents * size:,}"
        raise ParameterError({"neighborhood_size": problem})
    members = (np.arange(n_agents + degree[0]) % n_agents).astype(np.uint32)
    return Network(graph, agents + 1, degree, members, range(n_agents))


def _from_graph(graph: "nx.Graph[Any]", kind: str) -> Network:
    number = {node: index for index, node in enumerate(graph)}
    groups = [sorted(number[other] for other in graph[node] if other != node) for node in graph]
    degree = np.array([len(group) for group in groups], np.int64)
    members = np.array([member for group in groups for member in group], np.uint32)
    return Network(kind, degree.cumsum() - degree, degree, members, list(graph))


def _random_graph(kind: str, n_agents: int, degree: int, seed: int) -> "nx.Graph[int]":
    if not 1 <= degree < n_agents or (kind != "random" and degree % 2):
        odd = "" if kind == "random" else "odd, and "
        problem = f"should be {odd}from 2 to n_agents ({n_agents}) in a {kind} graph"
        raise ParameterError({"neighborhood_size": f"{problem}; got {degree + 1}"})
    if n_agents * degree > MAX_RANDOM_LINKS:
        problem = f"a random graph can have {MAX_RANDOM_LINKS:,} links; got {n_agents * degree:,}"
        raise ParameterError({"n_agents": problem})
    generator = generator_for(seed, 0, "graph")
    key = int(generator.integers(2**63))
    graph: nx.Graph[int]
    if kind == "small-world":
        graph = nx.watts_strogatz_graph(n_agents, degree, _REWIRED_SHARE, key)
    elif kind == "scale-free":
        graph = nx.barabasi_albert_graph(n_agents, degree // 2, key)
    else:
        graph = nx.gnm_random_graph(n_agents, n_agents * degree // 2, key)
    # Most payoffs are means over the neighbors, so nobody is left alone by chance.
    for node in list(nx.isolates(graph)):
        graph.add_edge(node, (node + int(generator.integers(1, n_agents))) % n_agents)
    return graph
