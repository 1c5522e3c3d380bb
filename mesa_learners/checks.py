"""A conformance check that the author of an agent type can import."""

import copy
import pickle
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.model import Columns, LearningModel

_MUTABLE = (list, dict, set, bytearray, np.ndarray)
_SHARED_BY_DESIGN = ("_trait_fields", "_schedules")


class AgentTypeError(AssertionError):
    """An agent type failed `check_agent_type`. The message lists each failure."""


def check_agent_type(
    model_type: type[LearningModel], name: str, steps: int = 200, **parameters: Any
) -> None:
    """Check a registered type for the faults that silently spoil an experiment.

    The checks are finite values, seeding, agreement of `step()` with `run()`, pickling, and
    independence between agents.

    Args:
        model_type: The model that the type is registered with, such as `CommonsModel`.
        name: The type's registered name.
        steps: The length of each trial run, in Mesa steps.
        **parameters: Other parameters of the model.

    Raises:
        AgentTypeError: If any check fails.
    """
    parameters = {"run_seed": 1, model_type.type_parameter: name, **parameters}
    model_type(**parameters)  # A bad name or parameter is the caller's error, not the type's.
    failures = []
    for title, check in _CHECKS.items():
        try:
            problem = check(lambda: model_type(**parameters), steps)
        except Exception as error:
            problem = f"{type(error).__name__}: {error}"
        if problem:
            failures.append(f"- {title}: {problem}")
    if failures:
        raise AgentTypeError("\n".join((f"{name!r} failed its check.", *failures)))


Make = Callable[[], LearningModel]


def _outcome(model: LearningModel, rows: Columns) -> Columns:
    """Return the measures and the tables, as a fault may not yet show in the measures."""
    tables = {f"agent {agent.unique_id}'s Q": np.array(agent.learner.q) for agent in model.agents}
    return rows | tables


def _run(model: LearningModel, steps: int) -> Columns:
    return _outcome(model, model.run_steps(steps))


def _difference(first: Columns, second: Columns) -> str | None:
    return next((name for name in first if not np.array_equal(first[name], second[name])), None)


def _finite(make: Make, steps: int) -> str | None:
    bad = [name for name, values in _run(make(), steps).items() if not np.isfinite(values).all()]
    return f"{bad[0]} is not finite." if bad else None


def _seeding(make: Make, steps: int) -> str | None:
    if name := _difference(_run(make(), steps), _run(make(), steps)):
        return (
            f"two runs with one seed differ in {name}. Draw random numbers from self.random or "
            "self.rng, and keep no state outside the agent."
        )
    return None


def _step_and_run(make: Make, steps: int) -> str | None:
    model = make()
    for _ in range(steps):
        if model.running:
            model.step()
    collected = model.datacollector.get_model_vars_dataframe()
    rows = {column: collected[column].to_numpy() for column in model.columns}
    if name := _difference(_outcome(model, rows), _run(make(), steps)):
        return f"they differ in {name}. Does the type read model.steps, which run() leaves alone?"
    return None


def _pickling(make: Make, steps: int) -> str | None:
    model = make()
    model.run_steps(steps // 2)
    copies = pickle.loads(pickle.dumps(model)), copy.deepcopy(model)
    expected = _run(model, steps // 2)
    for twin in copies:
        if name := _difference(expected, _run(twin, steps // 2)):
            return f"a model copied mid-run goes on with a different {name}."
    return None


def _parts(model: LearningModel) -> Iterator[Any]:
    for agent in model.agents:
        yield from (agent, agent.learner, agent.controller)


def _class_state(model: LearningModel) -> dict[str, str]:
    return {
        f"{base.__name__}.{name}": repr(getattr(base, name))
        for kind in {type(part) for part in _parts(model)}
        for base in kind.__mro__
        for name in vars(base)
        if not name.startswith("__")
        and isinstance(getattr(base, name), (*_MUTABLE, int, float))
        and not base.__module__.startswith("mesa.")
    }


def _stream_of(learner: Any) -> int:
    is_tabular = isinstance(learner, TabularLearner)
    return learner._rows.read("stream", learner._index) if is_tabular else id(learner)


def _independence(make: Make, steps: int) -> str | None:
    model = make()
    before = _class_state(model)
    model.run_steps(steps)
    if changed := [name for name, text in _class_state(model).items() if before.get(name) != text]:
        return f"{changed[0]} changed, and all agents share it. Set it on self, in __init__."
    holders: dict[int, Any] = {}
    for part in _parts(model):
        for name, value in vars(part).items():
            is_users = isinstance(value, _MUTABLE) and name not in _SHARED_BY_DESIGN
            if is_users and holders.setdefault(id(value), part) is not part:
                return f"agents share one {type(value).__name__} as {name!r}."
    learners = [agent.learner for agent in make().agents]
    if len({id(learner) for learner in learners}) < len(learners):
        return "agents share one learner."
    if len(learners) > 1 and len({_stream_of(learner) for learner in learners}) == 1:
        return "all learners draw the same random numbers. Leave their seeding to the model."
    return None


_CHECKS: dict[str, Callable[[Make, int], str | None]] = {
    "finite values": _finite,
    "seeding": _seeding,
    "step() against run()": _step_and_run,
    "pickling": _pickling,
    "independence": _independence,
}
