"""A conformance check that the author of an agent type can import."""

import copy
import io
import numbers
import pickle
import random
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from mesa_learners.jit.traits import traits_of
from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.model import Columns, LearningModel

_MUTABLE = (list, dict, set, bytearray, np.ndarray)
_PLAINEST = "q-learning"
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
        model_type: A game that the type can play, your own too, or `MazeModel`.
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
        if problem := _problem(check, model_type, parameters, steps):
            is_the_games = _fails_anyway(check, model_type, parameters, steps)
            blame = f" So it is with {_PLAINEST!r} too: look at {model_type.__name__} itself."
            failures.append(f"- {title}: {problem}{blame * is_the_games}")
    if failures:
        raise AgentTypeError("\n".join((f"{name!r} failed its check.", *failures)))


def _problem(check: Any, model_type: Any, parameters: dict[str, Any], steps: int) -> str | None:
    try:
        return check(lambda: model_type(**parameters), steps)  # type: ignore[no-any-return]
    except Exception as error:
        return f"{type(error).__name__}: {error}"


def _fails_anyway(check: Any, model_type: Any, parameters: dict[str, Any], steps: int) -> bool:
    """Say whether a game fails a check with a type that is known to be sound."""
    if _PLAINEST not in model_type.types:
        return False
    known = {*model_type.Parameters.model_fields, "run_seed"}
    plain = {name: value for name, value in parameters.items() if name in known}
    return bool(_problem(check, model_type, plain | {model_type.type_parameter: _PLAINEST}, steps))


Make = Callable[[], LearningModel]


def _outcome(model: LearningModel, rows: Columns) -> Columns:
    """Return the measures and the agents' numbers, as a fault may not yet show in the measures."""
    outcome = dict(rows)
    for agent in model.agents:
        owner, learner = f"agent {agent.unique_id}'s", agent.learner
        for table in ("q", *getattr(learner, "tables", ())):
            outcome[f"{owner} table {table}"] = np.array(getattr(learner, table))
        for part in (agent, agent.controller):
            for name in dict.fromkeys((*traits_of(type(part)), *vars(part))):
                if isinstance(value := getattr(part, name), numbers.Real) and name[0] != "_":
                    outcome[f"{owner} {name}"] = np.array(value)
    return outcome


def _run(model: LearningModel, steps: int) -> Columns:
    return _outcome(model, model.run_steps(steps))


def _difference(first: Columns, second: Columns) -> str | None:
    return next((name for name in first if not _are_equal(first[name], second.get(name))), None)


def _are_equal(first: Any, second: Any) -> bool:
    return np.array_equal(first, second, equal_nan=first.dtype.kind == "f" and second is not None)


def _finite(make: Make, steps: int) -> str | None:
    for name, values in _run(make(), steps).items():
        if values.dtype.kind == "f" and values.ndim:
            # In q, −∞ marks a forbidden action, of which there cannot be a whole row.
            values = values.max(axis=1) if name.endswith("table q") else values
            if not np.isfinite(values).all():
                return f"{name} is not finite."
    return None


def _global_generators() -> dict[str, bytes]:
    states = {"random": random.getstate(), "np.random": np.random.get_state()}
    return {name: pickle.dumps(state) for name, state in states.items()}


def _seeding(make: Make, steps: int) -> str | None:
    advice = "Draw random numbers from self.random or self.rng"
    first, before = _run(make(), steps), _global_generators()
    if name := _difference(first, _run(make(), steps)):
        return f"two runs with one seed differ in {name}. {advice}, and keep no state elsewhere."
    # A draw that seldom matters would pass the comparison above.
    used = [name for name, state in _global_generators().items() if state != before[name]]
    return f"a run draws from {used[0]}, which its seed does not set. {advice}." if used else None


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


def _pickled(model: LearningModel) -> Any:
    """Return a model after a trip through pickle, which may keep classes that it cannot import."""
    classes: list[type] = []

    class Pickler(pickle.Pickler):
        def persistent_id(self, value: Any) -> int | None:
            if not (isinstance(value, type) and "<locals>" in value.__qualname__):
                return None
            classes.append(value)
            return len(classes) - 1

    class Unpickler(pickle.Unpickler):
        def persistent_load(self, number: int) -> type:
            return classes[number]

    Pickler(file := io.BytesIO()).dump(model)
    return Unpickler(io.BytesIO(file.getvalue())).load()


def _pickling(make: Make, steps: int) -> str | None:
    model = make()
    model.run_steps(steps // 2)
    copies = _pickled(model), copy.deepcopy(model)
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
        and name != "edits"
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
