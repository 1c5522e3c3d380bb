"""What a Dyna agent has learned, as plain arrays that do not depend on its memory's layout."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from numpy.typing import NDArray

from mesa_learners.controllers.rehearsal import DynaAgent
from mesa_learners.learners.dyna.memory import TALLY

Arrays = Mapping[str, NDArray[Any]]

_LEARNER_FIELDS = (
    *("choice_stream", "planning_stream", "swept", "best_reward", "best_last_reward"),
    *("learning_rate", "epsilon", "forgetting"),
)
_CONTROLLER_FIELDS = ("stream", "turns")


def to_arrays(agent: DynaAgent) -> dict[str, NDArray[Any]]:
    """Return an agent's tables, models and random streams, by its learner's numbering."""
    learner, memory = agent.learner, agent.learner.memory
    n_users, n_states = len(learner.users), len(learner.states)
    pairs = memory.pairs[: n_states * len(learner.actions)]
    pair_of, places = _places(pairs)
    users, outcomes = (memory.tallies["count"][:, places] > 0).nonzero()
    triers, turns = (np.arange(memory.tried.shape[1]) < memory.n_tried[:, None]).nonzero()
    tried = memory.tried[triers, turns]
    return {
        "tables": learner.tables[:n_users, :n_states],
        "visited": memory.visited[: memory.usage["visited"].item()],
        "visits": pairs["visits"],
        "outcomes": np.column_stack([pair_of, memory.successors[places]]),
        "pooled": structured_to_unstructured(memory.pooled[places]),
        "tallied": np.column_stack([users, outcomes]),
        "tallies": structured_to_unstructured(memory.tallies[users, places[outcomes]]),
        "tried": np.column_stack([triers, tried]),
        "totals": memory.totals[triers, tried],
        **{name: learner.records[name] for name in _LEARNER_FIELDS},
        **{name: agent.controller.records[name] for name in _CONTROLLER_FIELDS},
    }


def restore(agent: DynaAgent, arrays: Arrays) -> None:
    """Put `to_arrays`' result into a new agent whose learner has the same users and states."""
    learner = agent.learner
    n_users, n_states, n_actions = len(learner.users), len(learner.states), len(learner.actions)
    _check(arrays, n_users, n_states, n_actions)
    widths = np.bincount(arrays["outcomes"][:, 0], minlength=n_states * n_actions)
    room = np.where(widths, 2 ** np.ceil(np.log2(widths.clip(1))), 0).astype(int)
    learner.reserve(n_users, n_states, int(room.sum()))
    learner.tables[:n_users, :n_states] = arrays["tables"]

    memory, visited = learner.memory, arrays["visited"]
    memory.usage[0] = room.sum(), widths.max(initial=0), len(visited)
    memory.visited[: len(visited)] = visited
    pairs = memory.pairs[: len(widths)]
    pairs["first"], pairs["width"], pairs["visits"] = room.cumsum() - room, widths, arrays["visits"]
    places = _places(pairs)[1]
    memory.successors[places] = arrays["outcomes"][:, 1]
    memory.pooled[places] = unstructured_to_structured(arrays["pooled"], TALLY)
    users, outcomes = arrays["tallied"].T
    memory.tallies[users, places[outcomes]] = unstructured_to_structured(arrays["tallies"], TALLY)
    triers, tried = arrays["tried"].T
    memory.n_tried[:n_users] = np.bincount(triers, minlength=n_users)
    memory.tried[triers, _counting(memory.n_tried)] = tried
    memory.totals[triers, tried] = arrays["totals"]
    learner.make_room()
    for name in _LEARNER_FIELDS:
        learner.records[name] = arrays[name]
    for name in _CONTROLLER_FIELDS:
        agent.controller.records[name] = arrays[name]


def _counting(lengths: NDArray[Any]) -> NDArray[Any]:
    """Return 0 to n − 1 for each length n, end to end."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)  # type: ignore[no-any-return]


def _places(pairs: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each outcome's pair, and its place in the memory."""
    widths = pairs["width"].astype(int)
    pair_of = np.repeat(np.arange(len(pairs)), widths)
    return pair_of, pairs["first"][pair_of] + _counting(widths)


def _check(arrays: Arrays, n_users: int, n_states: int, n_actions: int) -> None:
    """Refuse numbers that would send compiled code, which checks no bounds, outside an array."""
    n_pairs, outcomes, tried = n_states * n_actions, arrays["outcomes"], arrays["tried"]
    limits = {
        "outcomes": (n_pairs, n_states),
        "tallied": (n_users, len(outcomes)),
        "tried": (n_users, n_pairs),
        "swept": max(len(arrays["visited"]) * n_actions, 1),
        "turns": np.inf,
    }
    for name, limit in limits.items():
        if not ((arrays[name] >= 0) & (arrays[name] < limit)).all():
            raise ValueError(f"{name} holds a number that is out of range")
    keys = tried[:, 0] * n_pairs + tried[:, 1]
    if not (
        np.array_equal(np.sort(arrays["visited"]), np.unique(outcomes[:, 0] // n_actions))
        and np.isin(tried[:, 1], outcomes[:, 0]).all()
        and len(np.unique(keys)) == len(keys)
        and (arrays["totals"] > 0).all()
    ):
        raise ValueError("its lists of states, pairs and outcomes do not agree")
