"""A log of users' steps in a DataFrame, read and checked whole."""

from typing import Any, NamedTuple

import pandas as pd

from mesa_learners.learners.base import checked_reward
from mesa_learners.learners.labels import Labels

_NEEDED = ("user", "state", "action", "reward")


class Step(NamedTuple):
    """One row of a log: the arguments of `MultiUserLearner.observe`."""

    user: Any
    state: Any
    action: Any
    reward: float
    next_state: Any
    done: bool


def read_log(log: pd.DataFrame, states: Labels, actions: Labels) -> list[Step]:
    """Return a log's rows, or raise a `ValueError` that names the first bad one."""
    if not isinstance(log, pd.DataFrame):
        raise ValueError(f"log: should be a pandas DataFrame; got {type(log).__name__}")
    missing = [name for name in _NEEDED if name not in log]
    if "next_state" not in log and "done" not in log:
        missing.append("next_state (or done, if every row ends its episode)")
    if missing:
        raise ValueError(f"log: has no column {', '.join(missing)}; it has {list(log)}")
    table = log.reindex(columns=Step._fields).astype(object)
    table = table.where(table.notna(), None).assign(**({} if "done" in log else {"done": False}))
    steps, users = [], Labels("user", None)
    for label, *row in table.itertuples(name=None):
        try:
            steps.append(_checked(Step(*row), users, states, actions))
        except ValueError as error:
            raise ValueError(f"log, row {label!r}: {error}") from None
    return steps


def _checked(step: Step, users: Labels, states: Labels, actions: Labels) -> Step:
    if step.done not in (0, 1):
        raise ValueError(f"done: should be True or False; got {step.done!r}")
    for name in _NEEDED if step.done else (*_NEEDED, "next_state"):
        if getattr(step, name) is None and not (name == "action" and None in actions):
            raise ValueError(f"{name}: is empty")
    # pandas makes floats of whole numbers in a column that has gaps.
    state, action, following = (
        int(label) if isinstance(label, float) and label.is_integer() else label
        for label in (step.state, step.action, step.next_state)
    )
    actions.index(action)
    for labels, label in ((users, step.user), (states, state), (states, following)):
        if label is not None and label not in labels:
            labels.check_new(label)
    return Step(step.user, state, action, checked_reward(step.reward), following, bool(step.done))
