"""Where each agent is drawn: as a disc in a square from −100 to 100, or as a cell of an image."""

import functools
import math
from dataclasses import dataclass

import networkx as nx
import numpy as np

from mesa_learners import GameModel
from mesa_learners.games.defining.networks import Network

MAX_DISCS = 400
MAX_LINKS = 4000
_RING_RADIUS, _LARGEST_DISC = 80, 11.5


@dataclass(frozen=True)
class Discs:
    """The agents' centers and their radius, and the links between them as an SVG path."""

    centers: list[list[float]]
    radius: float
    links: str = ""


def image_shape(model: GameModel) -> tuple[int, int] | None:
    """Return the image's rows and columns, or `None` if the agents are drawn as discs."""
    n_agents = model.parameters.n_agents
    if (shape := model.network.shape) or n_agents <= MAX_DISCS:
        return shape
    width = math.ceil(math.sqrt(n_agents))
    return math.ceil(n_agents / width), width


def is_circle(model: GameModel) -> bool:
    """Say whether the discs stand in a circle."""
    return model.network.kind in ("ring", "complete", "pairs", "small-world")


def has_links(model: GameModel) -> bool:
    """Say whether all links are drawn. On a ring or a complete graph they would only clutter."""
    is_one_pair = model.network.kind == "pairs" and model.parameters.n_agents == 2
    return not (is_one_pair or model.network.kind in ("ring", "complete"))


def discs(model: GameModel) -> Discs:
    """Return the discs of a population that is not drawn as an image."""
    edges = _edges(model.network) if has_links(model) else []
    return _discs(model.parameters.n_agents, tuple(edges), is_circle(model))


def _edges(network: Network) -> list[tuple[int, int]]:
    agents = range(len(network.degree))
    return [(one, other) for one in agents for other in network.neighbors(one).tolist()]


@functools.lru_cache(8)
def _discs(n_agents: int, edges: tuple[tuple[int, int], ...], in_circle: bool) -> Discs:
    graph = nx.empty_graph(n_agents)
    graph.add_edges_from(edges)
    if in_circle:
        angles = 2 * np.pi * np.arange(n_agents) / n_agents
        centers = _RING_RADIUS * np.column_stack([np.sin(angles), -np.cos(angles)])
        radius = 0.8 * _RING_RADIUS * np.pi / n_agents
    else:
        centers = 88 * np.array(list(nx.spring_layout(graph, seed=0).values()))
        radius = 30 / math.sqrt(n_agents)
    points = centers.round(1).tolist()
    lines = ("M{} {}L{} {}".format(*points[one], *points[other]) for one, other in graph.edges)
    return Discs(
        points, min(radius, _LARGEST_DISC), "".join(lines) * (len(graph.edges) <= MAX_LINKS)
    )
