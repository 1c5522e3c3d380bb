"""What a game can know of its network from the parameters alone, whatever the seed."""

import math

import networkx as nx
import numpy as np
from numpy.typing import NDArray

from mesa_learners.games.defining.networks import RANDOM_GRAPHS, make_network
from mesa_learners.games.defining.parameters import GameParameters


def degree_bounds(parameters: GameParameters) -> tuple[int, int]:
    """Return the fewest and the most neighbors that an agent can have."""
    graph = parameters.network_source
    if isinstance(graph, nx.Graph):
        degree = make_network(graph, len(graph), 0, 0).degree
        return int(degree.min()), int(degree.max())
    if graph in RANDOM_GRAPHS:
        return 1, parameters.n_agents - 1
    return parameters.neighborhood_size - 1, parameters.neighborhood_size - 1


def two_sides(parameters: GameParameters) -> NDArray[np.int64]:
    """Return 0 or 1 for each agent: a checkerboard, a bipartite graph's sides, or in turn."""
    graph, places = parameters.network_source, np.arange(parameters.n_agents)
    if isinstance(graph, nx.Graph):
        links = nx.Graph(nx.convert_node_labels_to_integers(graph))
        links.remove_edges_from(list(nx.selfloop_edges(links)))
        if nx.is_bipartite(links):
            colors = nx.bipartite.color(links)
            return np.array([1 - colors[place] for place in range(len(links))])
    elif graph in ("lattice", "moore"):
        places = np.add(*np.divmod(places, math.isqrt(len(places))))
    return places % 2
