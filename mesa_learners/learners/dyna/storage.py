"""What a Dyna learner has learned, as arrays that do not depend on its memory's layout."""

from typing import Any

import numpy as np
from numpy.lib.recfunctions import structured_to_unstructured, unstructured_to_structured
from numpy.typing import NDArray

from mesa_learners.learners.dyna.learner import DynaLearner
from mesa_learners.learners.dyna.memory import TALLY
from mesa_learners.learners.dyna.pool import FIRST_GROUP, Pool
from mesa_learners.learners.files import Arrays

_STREAMS = ("choice_stream", "planning_stream")
_SETTINGS = ("learning_rate", "epsilon", "forgetting", "discount", "planning_steps")


def to_arrays(learner: DynaLearner) -> Arrays:
    """Return a learner's tables, models, settings and random streams, by its own numbering."""
    memory, n_users, n_states = learner._memory, len(learner._users), len(learner._states)
    pairs = memory.pairs[: n_states * len(learner._actions)]
    pair_of, places = _places(pairs)
    users, outcomes = (memory.tallies["count"][:, places] > 0).nonzero()
    triers, turns = (np.arange(memory.tried.shape[1]) < memory.n_tried[:, None]).nonzero()
    tried = memory.tried[triers, turns]
    forbidden = [
        (table, *pair, value)
        for table, values in learner._forbidden_by_table.items()
        for pair, value in values.items()
    ]
    return {
        "tables": learner._tables[:n_users, :n_states],
        "forbidden": np.array(forbidden, float).reshape(-1, 4),
        "visited": memory.visited[: memory.usage["visited"].item()],
        "visits": pairs["visits"],
        "outcomes": np.column_stack([pair_of, memory.successors[places]]),
        "pooled": structured_to_unstructured(memory.pooled[: n_users + FIRST_GROUP, places]),
        "tallied": np.column_stack([users, outcomes]),
        "tallies": structured_to_unstructured(memory.tallies[users, places[outcomes]]),
        "tried": np.column_stack([triers, tried]),
        "totals": memory.totals[triers, tried],
        **{name: learner._store.array[name] for name in (*_STREAMS, *_SETTINGS, "recency_bonus")},
        **_further_arrays(learner),
        **({} if learner._pool is None else {"onward": learner._pool.onward[places]}),
    }


def restore(learner: DynaLearner, arrays: Arrays, version: int) -> None:
    """Put `to_arrays`' result into a new learner that has the same users and states."""
    n_users, n_states, n_actions = len(learner._users), len(learner._states), len(learner._actions)
    if version == 1:
        arrays = arrays | {"pooled": arrays["pooled"][None], "forbidden": np.zeros((0, 4))}
    _check(arrays, n_users, n_states, n_actions)
    widths = np.bincount(arrays["outcomes"][:, 0], minlength=n_states * n_actions)
    room = np.where(widths, 2 ** np.ceil(np.log2(widths.clip(1))), 0).astype(int)
    learner.reserve(n_users, n_states, int(room.sum()))
    _fill(learner._tables[:n_users, :n_states], arrays, "tables")
    for *place, value in arrays["forbidden"].tolist():
        table, state, action = map(int, place)
        learner._forbidden_by_table.setdefault(table, {})[state, action] = value

    memory, visited = learner._memory, arrays["visited"]
    memory.usage[0] = room.sum(), widths.max(initial=0), len(visited)
    memory.visited[: len(visited)] = visited
    pairs = memory.pairs[: len(widths)]
    pairs["first"], pairs["width"] = room.cumsum() - room, widths
    _fill(pairs["visits"], arrays, "visits")
    places = _places(pairs)[1]
    memory.successors[places] = arrays["outcomes"][:, 1]
    memory.pooled[: n_users + FIRST_GROUP, places] = unstructured_to_structured(
        arrays["pooled"], TALLY
    )
    users, outcomes = arrays["tallied"].T
    memory.tallies[users, places[outcomes]] = unstructured_to_structured(arrays["tallies"], TALLY)
    triers, tried = arrays["tried"].T
    memory.n_tried[:n_users] = np.bincount(triers, minlength=n_users)
    memory.tried[triers, _counting(memory.n_tried)] = tried
    memory.totals[triers, tried] = arrays["totals"]
    learner._make_room_for_an_outcome()

    for name in _STREAMS if version == 1 else (*_STREAMS, "recency_bonus"):
        _fill(learner._store.array[name], arrays, name)
    for name in _SETTINGS[:3] if version == 1 else _SETTINGS:
        setattr(learner, name, arrays[name].item())
    for name, array in _further_arrays(learner).items() if version > 1 else ():
        _fill(array, arrays, name)
    if (pool := learner._pool) is not None:
        pool.states["actions_tried"][:n_states] = (widths.reshape(-1, n_actions) > 0).sum(axis=1)
        if version == 1:
            least = pairs["visits"].reshape(-1, n_actions).min(axis=1)
            pool.waypoints["explored"][:n_states] = least >= pool.totals["enough_visits"]
            pool.totals["swept"] = arrays["swept"] // n_actions
        else:
            pool.onward[places] = arrays["onward"]
        _check_pool(pool, learner)


def _further_arrays(learner: DynaLearner) -> Arrays:
    """Return views of what only some learners have."""
    n_users, n_states = len(learner._users), len(learner._states)
    if (pool := learner._pool) is not None:
        return {
            "pool_totals": pool.totals,
            "pool_states": pool.states[:n_states],
            "pool_waypoints": pool.waypoints[:n_states],
            "pool_estimates": pool.estimates[: n_states * len(learner._actions)],
            "pool_users": pool.users[:n_users],
        }
    if (recency := learner._recency) is not None:
        last_tried = recency.last_tried[:n_users, : n_states * len(learner._actions)]
        return {"steps": recency.steps[:n_users], "last_tried": last_tried}
    return {}


def _fill(target: NDArray[Any], arrays: Arrays, name: str) -> None:
    if arrays[name].shape != target.shape:
        raise ValueError(f"{name} has the shape {arrays[name].shape}, and not {target.shape}")
    np.copyto(target, arrays[name], casting="safe")


def _counting(lengths: NDArray[Any]) -> NDArray[Any]:
    """Return 0 to n − 1 for each length n, end to end."""
    return np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)  # type: ignore[no-any-return]


def _places(pairs: NDArray[Any]) -> tuple[NDArray[Any], NDArray[Any]]:
    """Return each outcome's pair, and its place in the memory."""
    widths = pairs["width"].astype(int)
    pair_of = np.repeat(np.arange(len(pairs)), widths)
    return pair_of, pairs["first"][pair_of] + _counting(widths)


# Compiled code checks no bounds, so a file's numbers are checked before it sees them.


def _check(arrays: Arrays, n_users: int, n_states: int, n_actions: int) -> None:
    n_pairs, outcomes, tried = n_states * n_actions, arrays["outcomes"], arrays["tried"]
    _check_range("outcomes", outcomes, (n_pairs, n_states))
    _check_range("tallied", arrays["tallied"], (n_users, len(outcomes)))
    _check_range("tried", tried, (n_users, n_pairs))
    for name in ("tables", "forbidden", "visits", "pooled", "tallies", "totals"):
        if not ((arrays[name] < np.inf) if name == "tables" else np.isfinite(arrays[name])).all():
            raise ValueError(f"{name} holds a number that is not finite")
    keys = tried[:, 0] * n_pairs + tried[:, 1]
    if not (
        np.array_equal(np.sort(arrays["visited"]), np.unique(outcomes[:, 0] // n_actions))
        and np.isin(tried[:, 1], outcomes[:, 0]).all()
        and len(np.unique(keys)) == len(keys)
        and (arrays["totals"] > 0).all()
        and len(arrays["totals"]) == len(tried)
        and len(arrays["tallies"]) == len(arrays["tallied"])
        and arrays["pooled"].shape[1] == len(outcomes)
    ):
        raise ValueError("its lists of states, pairs and outcomes do not agree")


def _check_pool(pool: Pool, learner: DynaLearner) -> None:
    n_actions, memory, totals = len(learner._actions), learner._memory, pool.totals
    _check_range("swept", totals["swept"], max(memory.usage["visited"].item(), 1))
    _check_range("saved_backups", totals["saved_backups"], n_actions)
    _check_range("target", totals["target"], len(pool.waypoints))
    _check_range("groups_users", totals["groups_users"], 1 + (learner._most_groups > 1))
    _check_range("action", pool.waypoints["action"], n_actions)
    _check_range("search", pool.waypoints["search"], totals["searches"].item() + 1)
    _check_range("group", pool.users["group"], len(memory.pooled))


def _check_range(name: str, numbers: NDArray[Any], limit: Any) -> None:
    if not ((numbers >= 0) & (numbers < limit)).all():
        raise ValueError(f"{name} holds a number that is out of range")
