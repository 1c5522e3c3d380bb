"""Runs any Mesa model through `mesa.batch_run`, with the same rows on every Mesa version."""

import contextlib
import copy
import inspect
import random
import sys
import threading
from collections.abc import Iterator, Mapping
from typing import Any

import mesa
import numpy as np
import pandas as pd

from batch.describing.settings import Settings
from batch.models.players import AGENT_ID, Engine, Shape, outer_types
from mesa_learners.model import Columns
from mesa_learners.parameters import ParameterError, suggest

_SEED_NAMES = ("rng", "seed")
_GLOBAL_GENERATORS = threading.Lock()


class MesaEngine(Engine):
    """Runs a model that takes its parameters by name, or in a Mesa `Scenario`."""

    time_column = "Step"

    def __init__(self, model: type[Any]) -> None:
        super().__init__(model)
        signature = inspect.signature(model).parameters
        self._arguments = {
            name: argument
            for name, argument in signature.items()
            if argument.kind not in (argument.VAR_KEYWORD, argument.VAR_POSITIONAL)
        }
        self._takes_any = any(each.kind is each.VAR_KEYWORD for each in signature.values())
        self._seed_name = next((name for name in _SEED_NAMES if name in signature), None)
        self._scenario = _scenario_class(model) if "scenario" in signature else None
        self.defaults = {name: argument.default for name, argument in self._arguments.items()}
        self._annotations = {name: each.annotation for name, each in self._arguments.items()}
        if self._scenario:
            del self.defaults["scenario"]
            self.defaults |= dict(self._scenario())
            self._annotations |= inspect.get_annotations(self._scenario)
        for name in _SEED_NAMES:
            self.defaults.pop(name, None)

    def whole(self, name: str) -> bool:
        """Go by the annotation, or by the default if there is none."""
        annotation = self._annotations.get(name, inspect.Parameter.empty)
        if annotation is inspect.Parameter.empty:
            return type(self.defaults.get(name)) is int
        return outer_types(annotation) - {type(None)} in ({int}, {"int"})

    def takes_list(self, name: str) -> bool:
        """Go by the default."""
        return isinstance(self.defaults.get(name), list | tuple)

    def check(self, values: Mapping[str, Any], settings: Settings) -> tuple[dict[str, Any], Shape]:
        """Check the names. Only the model can judge the values, and it does so in each run."""
        problems = {
            name: f"unknown parameter. {suggest(name, self.defaults)}"
            for name in values
            if name not in self.defaults and not self._takes_any
        } or {
            name: f"is missing, and {self.model.__name__} has no default for it"
            for name, default in self.defaults.items()
            if default is inspect.Parameter.empty and name not in values
        }
        if problems or settings.steps is None:
            raise ParameterError(problems or {"steps": "is missing. Say how long a run may be."})
        return dict(values), Shape(settings.steps)

    def run(
        self, values: Mapping[str, Any], seed: int, settings: Settings
    ) -> tuple[Columns, Columns]:
        """Return the rows at every `record_every`-th step, and at the last."""
        assert settings.steps is not None
        with _seeded_globals(seed):
            # A copy, in case the model changes a list that it is given.
            recorder = _Recorder(self._build(copy.deepcopy(values), seed), settings.steps)
            mesa.batch_run(
                lambda **_: recorder.model,  # type: ignore[arg-type]
                {},
                max_steps=settings.steps,
                display_progress=False,
            )
        return recorder.rows(settings.record_every, settings.record_agents)

    def _build(self, values: Mapping[str, Any], seed: int) -> Any:
        if self._scenario:
            direct = {name: value for name, value in values.items() if name in self._arguments}
            rest = {name: value for name, value in values.items() if name not in direct}
            return self.model(scenario=self._scenario(rng=seed, **rest), **direct)
        if self._seed_name:
            return self.model(**values, **{self._seed_name: seed})

        class Seeded(mesa.Model):  # type: ignore[type-arg]
            """Hands Mesa the seed of a model whose constructor takes none."""

            def __init__(self, *arguments: Any, **options: Any) -> None:
                super().__init__(*arguments, **options | {"seed": None, "rng": seed})

        return type(self.model.__name__, (self.model, Seeded), {})(**values)


def _scenario_class(model: type[Any]) -> type[Any] | None:
    """Return the `Scenario` subclass that a model's constructor, or else its module, names."""
    argument = inspect.signature(model).parameters["scenario"]
    module = getattr(model.__init__, "__globals__", None) or vars(sys.modules[model.__module__])
    candidates = [*outer_types(argument.annotation), type(argument.default), *module.values()]
    scenarios = [
        candidate
        for candidate in candidates
        if isinstance(candidate, type)
        and any(
            base.__module__.startswith("mesa.") and base.__name__ == "Scenario"
            for base in candidate.__mro__
        )
    ]
    return min(scenarios, key=lambda scenario: scenario.__name__ == "Scenario", default=None)


@contextlib.contextmanager
def _seeded_globals(seed: int) -> Iterator[None]:
    """Seed `random` and `numpy.random`, which many models use in place of their own."""
    with _GLOBAL_GENERATORS:
        states = random.getstate(), np.random.get_state()
        # Another seed than the model's, or `random` would repeat `model.random`.
        random.seed(f"global {seed}")
        np.random.seed(seed)
        try:
            yield
        finally:
            random.setstate(states[0])
            np.random.set_state(states[1])


class _Recorder:
    """Ends a model after exactly `steps` steps, and notes the step of each collection.

    On Mesa 3.3, `batch_run` takes a step too many, drops the last row of a model that stops
    itself, and fails on one that does not collect at every step. So it is left nothing to
    gather, and the rows are read from the model's own collector.
    """

    def __init__(self, model: Any, steps: int) -> None:
        if not isinstance(getattr(model, "datacollector", None), mesa.DataCollector):
            raise ValueError(
                f"{type(model).__name__} records nothing: "
                "it needs a mesa.DataCollector named `datacollector`."
            )
        self.model, self._collector, self._limit = model, model.datacollector, steps
        self._steps: list[int] = []
        self._step, model.step = model.step, self._advance
        self._note()

    def _advance(self) -> None:
        self._step()
        self._note()

    def _note(self) -> None:
        collected = max(map(len, self._collector.model_vars.values()), default=0)
        self._steps += [self.model.steps] * (collected - len(self._steps))
        if self.model.steps >= self._limit or not self.model.running:
            self.model.running, self.model.datacollector = False, mesa.DataCollector()
            # Mesa 3.3 numbers agents in a global table, which would keep every model alive.
            getattr(mesa.Agent, "_ids", {}).pop(self.model, None)

    def rows(self, every: int, with_agents: bool) -> tuple[Columns, Columns]:
        """Return the model's rows and the agents' rows."""
        collector = self._collector
        frame = pd.DataFrame(collector.model_vars, index=pd.Index(self._steps, name="Step"))
        agents = []
        if with_agents and collector.agent_reporters:
            agents.append(collector.get_agent_vars_dataframe())
        if with_agents:
            agents += map(collector.get_agenttype_vars_dataframe, collector.agenttype_reporters)
        agent_frame = pd.concat(agents) if agents else pd.DataFrame()
        if frame.empty and agent_frame.empty:
            raise ValueError(
                f"{type(self.model).__name__} collected nothing. Its step should call "
                "datacollector.collect, and agent reporters need record_agents = true."
            )
        if frame.empty:
            frame = pd.DataFrame(index=agent_frame.index.unique("Step"))
        if len(agents) > 1:
            agent_frame = agent_frame.groupby(["Step", AGENT_ID]).first()
        return _thin(frame[~frame.index.duplicated(keep="last")], every), _thin(agent_frame, every)


def _thin(frame: pd.DataFrame, every: int) -> Columns:
    if not len(frame):
        return {}
    frame = frame.rename(columns={name: f"{name}_measure" for name in frame.index.names})
    frame = frame.reset_index().astype({"Step": np.int64})
    kept = frame[(frame["Step"] % every == 0) | (frame["Step"] == frame["Step"].max())]
    return {str(name): column.to_numpy() for name, column in kept.items()}
