"""Who sees whom, on a ring or a graph, and how many states that makes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from commons_model.parameters import CommonsParameters
from mesa_learners import ParameterError
from mesa_learners.learners.tabular import MAX_TABLE_BYTES

MAX_LINKS = 100_000_000
# 729 states. Beyond that, a run of a few thousand cycles meets most states once or never.
_LARGEST_BY_ACTIONS = 6


class Neighborhoods(NamedTuple):
    """Agent i's neighborhood is `members[starts[i]:starts[i + 1]]`, and begins with i."""

    starts: NDArray[np.int64]
    members: NDArray[np.uint32]
    n_states: NDArray[np.int64]
    by_counts: bool


def neighborhoods(parameters: CommonsParameters) -> Neighborhoods:
    """Lay out the neighborhoods, or refuse at once those that would not fit in memory."""
    n_agents, size, graph = parameters.n_agents, parameters.neighborhood_size, parameters.graph
    if graph is None:
        if n_agents * size > MAX_LINKS:
            problem = f"times n_agents should be at most {MAX_LINKS:,}; got {n_agents * size:,}"
            raise ParameterError({"neighborhood_size": problem})
        sizes = np.full(n_agents, size)
        n_states, by_counts = _count_states(sizes, parameters)
        members = np.add.outer(np.arange(n_agents, dtype="u4"), np.arange(size, dtype="u4"))
        members = np.remainder(members, n_agents, out=members).reshape(-1)
    else:
        number = {node: index for index, node in enumerate(graph)}
        groups = [
            [number[node], *sorted(number[other] for other in graph[node] if other != node)]
            for node in graph
        ]
        sizes = np.array([len(group) for group in groups])
        n_states, by_counts = _count_states(sizes, parameters)
        members = np.array([member for group in groups for member in group], np.uint32)
    return Neighborhoods(np.concatenate(([0], sizes.cumsum())), members, n_states, by_counts)


def _count_states(
    sizes: NDArray[np.int64], parameters: CommonsParameters
) -> tuple[NDArray[np.int64], bool]:
    by_counts = parameters.state_encoding == "counts" or (
        parameters.state_encoding == "auto"
        and bool(sizes.min() != sizes.max() or sizes.max() > _LARGEST_BY_ACTIONS)
    )
    n_states = (sizes + 1.0) * (sizes + 2.0) / 2 if by_counts else 3.0 ** np.minimum(sizes, 600)
    if (size := n_states.sum() * 3 * 8) > MAX_TABLE_BYTES:
        remedy = "" if by_counts else ', or state_encoding="counts"'
        problem = (
            f"{len(sizes):,} agents with neighborhoods of up to {sizes.max():,} need "
            f"{size / 2**30:.3g} GiB of tables, and the limit is {MAX_TABLE_BYTES >> 30} GiB. "
            f"Use fewer agents (n_agents) or smaller neighborhoods{remedy}"
        )
        raise ParameterError(
            {"neighborhood_size" if parameters.graph is None else "graph": problem}
        )
    return n_states.round().astype(np.int64), by_counts
