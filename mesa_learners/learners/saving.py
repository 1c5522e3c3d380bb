"""One tabular learner as plain data, and as a file."""

import copy
import dataclasses
from os import PathLike
from typing import Any, TypeVar

import numpy as np

from mesa_learners.jit.traits import traits_of
from mesa_learners.learners import policies
from mesa_learners.learners.files import Arrays, as_labels, read_archive, write_archive
from mesa_learners.learners.row import SETTING_FIELDS

FORMAT, VERSION = "mesa-learners tabular learner", 1
_POLICIES = {
    kind.__name__: kind
    for kind in (policies.Boltzmann, policies.EpsilonGreedy, policies.Proportional)
}
Rule = TypeVar("Rule")


def contents(learner: Any) -> tuple[dict[str, Any], Arrays]:
    """Return all that a learner has learned and been set to, less any step under way."""
    labels = {"actions": learner._actions, "states": learner._states}
    header = {
        "rule": type(learner).__name__,
        **{
            name: len(each) if isinstance(each.values, range) else list(each)
            for name, each in labels.items()
        },
        "policy": learner.policy,
        "schedules": dict(learner._schedules),
        "fields": {name: learner._rows.read(name, learner._index) for name in SETTING_FIELDS},
        "stream": int(learner._rows["stream"][learner._index]),
        "traits": {
            name: learner._rows.column(learner._trait_fields[name], trait.kind).item(learner._index)
            for name, trait in traits_of(type(learner)).items()
            if name not in learner._per_agent
        },
        "forbidden": [[*place, value] for place, value in learner._forbidden_values.items()],
    }
    return header, {name: learner._table(n).copy() for n, name in enumerate(learner._tables)}


def restored(rule: type[Rule], header: dict[str, Any], tables: Arrays) -> Rule:
    """Return a learner of a class, from `contents`."""
    if header["rule"] != rule.__name__:
        raise ValueError(f"it holds a {header['rule']}, and not a {rule.__name__}")
    states, traits = as_labels(header["states"]), traits_of(rule)
    schedules = {name: text for name, text in header["schedules"].items() if name in traits}
    learner: Any = rule(  # type: ignore[call-arg]
        as_labels(header["actions"]),
        states if isinstance(states, int) else None,
        policy=copy.deepcopy(header["policy"]),
        **schedules,
    )
    for state in () if isinstance(states, int) else states:
        learner.state_number(state)
    if extra := header["traits"].keys() ^ (traits.keys() - learner._per_agent):
        raise ValueError(f"it and {rule.__name__} differ in the settings {sorted(extra)}")
    for name, value in header["traits"].items():
        if value != traits[name].default:
            traits[name].accepts.check(name, value)
        learner._rows.column(learner._trait_fields[name], traits[name].kind)[0] = value
    for name, kind in SETTING_FIELDS.items():
        learner._rows[name] = np.array(header["fields"][name], kind)
    learner._rows["stream"] = header["stream"]
    learner._forbidden_values = {(s, a): float(value) for s, a, value in header["forbidden"]}
    for number, name in enumerate(learner._tables):
        if tables[name].shape != learner._table(number).shape or np.isnan(tables[name]).any():
            raise ValueError(f"its table {name} is damaged")
        learner._table(number)[:] = tables[name]
    return learner  # type: ignore[no-any-return]


def save(learner: Any, path: str | PathLike[str]) -> None:
    """Write a learner to a file."""
    header, tables = contents(learner)
    policy = type(learner.policy).__name__
    if _POLICIES.get(policy) is not type(learner.policy):
        raise ValueError(
            f"A file cannot hold the code of {policy}. Assign a built-in policy first."
        )
    header["policy"] = [policy, dataclasses.asdict(learner.policy)]
    write_archive(path, FORMAT, VERSION, header, tables)


def load(rule: type[Rule], path: str | PathLike[str]) -> Rule:
    """Return the learner in a file."""
    with read_archive(path, FORMAT, VERSION, "tabular learner") as (header, tables):
        name, settings = header["policy"]
        return restored(rule, header | {"policy": _POLICIES[name](**settings)}, tables)
