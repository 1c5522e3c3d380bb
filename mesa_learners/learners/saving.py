"""One tabular learner as plain data, and as a file."""

import copy
import dataclasses
from collections.abc import Iterable, Mapping
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_learners.jit.storage import FINITE, FRACTION, NOT_NEGATIVE, Range
from mesa_learners.jit.traits import traits_of
from mesa_learners.learners import policies
from mesa_learners.learners.attributes import Attributes
from mesa_learners.learners.files import Arrays, as_labels, read_archive, write_archive
from mesa_learners.learners.row import SETTING_FIELDS
from mesa_learners.learners.settings import Settings

FORMAT, VERSION = "mesa-learners tabular learner", 1
_POLICIES = (policies.Boltzmann, policies.EpsilonGreedy, policies.Proportional)
_COUNT = Range(0, 2**62, "a count")
_RANGES = {
    "initial_value": FINITE,
    **dict.fromkeys(("inverse_temperature", "max_inverse_temperature"), NOT_NEGATIVE),
    **dict.fromkeys(("epsilon", "min_epsilon", "decay"), FRACTION),
    "age": _COUNT,
}
# What every learner has. Any other attribute is its own class's.
_RESERVED = frozenset(
    (
        *("_actions", "_states", "n_actions", "_choice", "_has_own_seed", "_has_an_agent"),
        *("_storage", "_home", "_rows", "_index", "_keeper", "_trait_fields", "_tables"),
        *("_policy", "_schedules", "_defaults", "_is_made", "_forbidden_values", "_has_forbidden"),
        *("_edits", "_handle", "_pick_kernel", "_step_kernel", "_needs_payoffs"),
    )
)
_PLAIN = Attributes()


def check_fields(values: Mapping[str, NDArray[Any]]) -> None:
    """Refuse a policy's numbers, or an age, that no learner can have."""
    for name in values.keys() & _RANGES.keys():
        if not _is_within(_RANGES[name], values[name]).all():
            raise ValueError(f"a learner's {name} is out of range")


def check_traits(
    owner: type, values: Mapping[str, NDArray[Any]], n_states: Any, n_actions: int
) -> None:
    """Refuse traits that a class cannot have. A plain number can be whatever code left in it."""
    indices = getattr(owner, "_indices", {})
    for name, trait in traits_of(owner).items():
        accepts, each = trait.accepts, values[name]
        if name in indices:
            accepts = Range(0, (n_states if indices[name] == "state" else n_actions) - 1, "")
        elif accepts == FINITE:
            continue
        if not (_is_within(accepts, each) | (each == trait.default)).all():
            raise ValueError(f"the {name} of a {owner.__name__} is out of range")


def _is_within(accepts: Range, values: NDArray[Any]) -> Any:
    return (values >= accepts.low) & (values <= accepts.high)


def is_altered(view: Any, original: Any) -> bool:
    """Say whether a view of a game's row has anything that is not in the row."""
    own = vars(view).keys() - _RESERVED
    return bool(own or view._forbidden_values or view._policy is not original._policy)


def policy_as_data(policy: Any, attributes: Attributes = _PLAIN) -> list[Any]:
    """Return a policy's name and settings."""
    is_ours = type(policy) in _POLICIES
    return [type(policy).__name__, dataclasses.asdict(policy) if is_ours else attributes.of(policy)]


def policy_from(saved: Any, own: Iterable[type] = (), attributes: Attributes = _PLAIN) -> Any:
    """Return a policy from `policy_as_data`: a built-in one, or one of the classes in `own`."""
    name, settings = saved
    for kind in (*own, *_POLICIES):
        if kind.__name__ == name:
            if kind in _POLICIES:
                return kind(**settings)
            policy: Any = object.__new__(kind)
            vars(policy).update(attributes.restored(settings))
            return policy
    raise ValueError(f"it holds a learner whose policy is a {name}, which is unknown here")


def contents(learner: Any, attributes: Attributes | None = _PLAIN) -> tuple[dict[str, Any], Arrays]:
    """Return all that a learner has learned and been set to.

    Without `attributes`, it leaves out the policy, and the attributes of the learner's own class.
    """
    learner._catch_up()
    rows, index = learner._rows, learner._index
    header = {
        "rule": type(learner).__name__,
        **{
            name: len(each) if isinstance(each.values, range) else list(each)
            for name, each in (("actions", learner._actions), ("states", learner._states))
        },
        "schedules": dict(learner._schedules),
        "fields": {name: rows.read(name, index) for name in SETTING_FIELDS},
        "stream": int(rows["stream"][index]),
        "has_own_seed": learner._has_own_seed,
        "traits": {
            name: rows.column(learner._trait_fields[name], trait.kind).item(index)
            for name, trait in traits_of(type(learner)).items()
        },
        "forbidden": [[*place, value] for place, value in learner._forbidden_values.items()],
    }
    tables = {name: learner._table(n).copy() for n, name in enumerate(learner._tables)}
    if attributes is not None:
        header["policy"] = policy_as_data(learner.policy, attributes)
        header["attributes"] = attributes.of(learner, _RESERVED)
        if spoiled := [name for name, table in tables.items() if np.isnan(table).any()]:
            raise ValueError(f"Cannot save a learner whose table {spoiled[0]} holds NaN.")
    return header, tables


def restored(
    rule: Any, header: dict[str, Any], tables: Arrays, policy: Any, attributes: Attributes = _PLAIN
) -> Any:
    """Return a learner of a class, from `contents`."""
    if header["rule"] != rule.__name__:
        raise ValueError(f"it holds a {header['rule']}, and not a {rule.__name__}")
    actions, states = as_labels(header["actions"]), as_labels(header["states"])
    shape = tuple(each if isinstance(each, int) else len(each) for each in (states, actions))
    for name in ("q", *rule.tables, *tables):
        table = tables[name]
        if table.shape != shape or table.dtype != float or np.isnan(table).any():
            raise ValueError(f"its table {name} is damaged")
    schedules = {n: text for n, text in header["schedules"].items() if n in traits_of(rule)}
    n_states = states if isinstance(states, int) else None
    learner = rule._plain(actions, n_states, policy=policy, **schedules)
    for state in () if isinstance(states, int) else states:
        learner._make_room(len(learner._states) + 1)
        learner._states.add(state)
    if len(learner._states.numbers) not in (0, shape[0]):
        raise ValueError("its states are damaged")
    for name in tables.keys() & learner._tables:
        learner._table(learner._tables.index(name))[:] = tables[name]
    _restore_row(learner, header, shape)
    own = attributes.restored(header.get("attributes", {}), {*_RESERVED, *dir(Settings)})
    vars(learner).update(own, _has_own_seed=bool(header["has_own_seed"]))
    return learner


def _restore_row(learner: Any, header: dict[str, Any], shape: tuple[int, ...]) -> None:
    rule, traits = type(learner), traits_of(type(learner))
    if extra := header["traits"].keys() ^ traits.keys():
        raise ValueError(f"it and {rule.__name__} differ in the settings {sorted(extra)}")
    fields = {name: np.array(header["fields"][name], kind) for name, kind in SETTING_FIELDS.items()}
    values = {name: np.array(header["traits"][name], traits[name].kind) for name in traits}
    check_fields(fields)
    check_traits(rule, values, *shape)
    for name, value in values.items():
        learner._rows.column(learner._trait_fields[name], traits[name].kind)[0] = value
    for name, value in fields.items():
        learner._rows[name] = value
    learner._rows["stream"] = header["stream"]
    for state, action, value in header["forbidden"]:
        if not (state in range(shape[0]) and action in range(shape[1]) and np.isfinite(value)):
            raise ValueError("its forbidden actions are damaged")
        learner._forbidden_values[int(state), int(action)] = float(value)
        learner._has_forbidden = True


def detached(view: Any) -> Any:
    """Return a learner that stands alone, and is like one in a game."""
    learner = restored(type(view), *contents(view, None), copy.deepcopy(view.policy))
    vars(learner).update({name: vars(view)[name] for name in vars(view).keys() - _RESERVED})
    return learner


def save(learner: Any, path: str | PathLike[str]) -> None:
    """Write a learner to a file."""
    if type(learner.policy) not in (*_POLICIES, type(learner.default_policy)):
        raise ValueError(
            f"A file cannot hold the code of {type(learner.policy).__name__}. Assign a built-in "
            "policy first, or make this one the class's default_policy."
        )
    header, tables = contents(learner)
    write_archive(path, FORMAT, VERSION, header, {f"table {n}": t for n, t in tables.items()})


def load(rule: Any, path: str | PathLike[str]) -> Any:
    """Return the learner in a file."""
    with read_archive(path, FORMAT, VERSION, "tabular learner") as (header, arrays):
        tables = {name.removeprefix("table "): table for name, table in arrays.items()}
        policy = policy_from(header["policy"], [type(rule.default_policy)])
        return restored(rule, header, tables, policy)
