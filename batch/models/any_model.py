"""Runs any Mesa model, with the same rows on every Mesa version."""

import copy
import inspect
import sys
from collections.abc import Mapping
from typing import Any

import mesa

from batch.models.adapter import (
    Adapter,
    Recording,
    Run,
    Shape,
    ShouldStop,
    may_end_itself,
    seeded_globals,
)
from batch.models.annotations import depth_of, outer_types
from batch.models.stepping import Reader, collector_of, step_through
from mesa_learners.parameters import ParameterError, suggest

_SEED_NAMES = ("rng", "seed")
# A measure may exist in only some conditions. This many are built in search of it.
_MAX_EXAMPLES = 32


class MesaAdapter(Adapter):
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
        self._examples: list[Shape] = []

    def is_whole(self, name: str, low: Any, high: Any) -> bool:
        """Go by the annotation, or else by how the default and the ends are written."""
        annotation = self._annotations.get(name, inspect.Parameter.empty)
        if annotation is not inspect.Parameter.empty:
            return outer_types(annotation) - {type(None)} in ({int}, {"int"})
        # With `tax=0`, a range from 0 to 1 is one of fractions.
        return {type(self.defaults.get(name)), type(low), type(high)} == {int} and high - low > 1

    def list_depth(self, name: str) -> int:
        """Go by the default."""
        return depth_of(self.defaults.get(name))

    def check(
        self, values: Mapping[str, Any], seed: int, recording: Recording
    ) -> tuple[dict[str, Any], Shape]:
        """Check the names, and look at one model. It judges the other values in each run."""
        problems = {
            name: f"unknown parameter. {suggest(name, self.defaults)}"
            for name in values
            if name not in self.defaults and not self._takes_any
        } or {
            name: f"is missing, and {self.model.__name__} has no default for it"
            for name, default in self.defaults.items()
            if default is inspect.Parameter.empty and name not in values
        }
        if recording.means:
            problems["record_means"] = "needs a game, the maze or another LearningModel"
        if problems:
            raise ParameterError(problems)
        found = {name for example in self._examples for name in example.measures}
        is_in_doubt = not self._examples or not found >= set(recording.measures)
        if is_in_doubt and len(self._examples) < _MAX_EXAMPLES:
            with seeded_globals(seed):
                self._examples.append(self._look_at_one(values, seed, recording))
        return dict(values), self._examples[-1]

    def _look_at_one(self, values: Mapping[str, Any], seed: int, recording: Recording) -> Shape:
        try:
            model = self._build(values, seed)
            agents, collector = len(model.agents), collector_of(model)
            collected = list(map(str, collector.model_vars)) if collector else []
            collected += [f"{name}_measure" for name in collected if name in (*values, "Step")]
            if not all(name in collected or hasattr(model, name) for name in recording.measures):
                model.step()  # It may set the attribute.
            may_end = may_end_itself(model)
            attributes = [name for name in recording.measures if hasattr(model, name)]
            _release(model)
        except (Exception, SystemExit):
            # The run will fail too, and be reported with its seed.
            return Shape(recording.steps, recording.steps is None, measures=recording.measures)
        name = self.model.__name__
        own = [key for key in vars(model).keys() - vars(mesa.Model()) if not key.startswith("_")]
        if collector is None and not recording.measures:
            problem = (
                f"is missing, and {name} has no mesa.DataCollector named `datacollector`. "
                f"List the attributes to record, as in measures = {sorted(own) or ['total']}"
            )
            raise ParameterError({"measures": problem})
        if recording.steps is None and not may_end:
            problem = f"is missing. {name} and its agents never set `running` to end a run."
            raise ParameterError({"steps": problem})
        measures = (*collected, *attributes, *sorted(own))
        return Shape(recording.steps, may_end, agents, measures=measures)

    def _run(
        self, values: Mapping[str, Any], seed: int, recording: Recording, should_stop: ShouldStop
    ) -> Run:
        model = self._build(values, seed)
        reader = Reader(lambda step: {self.time_column: step})
        tables = step_through(model, reader, recording, should_stop)
        _release(model)
        if not (tables["results"] or should_stop()):
            raise ValueError(
                f"{self.model.__name__} collected nothing. Call datacollector.collect in its step."
            )
        if len(tables["results"]) == 1 and not any(tables[name] for name in list(tables)[1:]):
            raise ValueError(
                f"{self.model.__name__} recorded no measure. Agent reporters need "
                "record_agents = true, and attributes need to be listed in `measures`."
            )
        return Run(tables)

    def _build(self, values: Mapping[str, Any], seed: int) -> Any:
        values = copy.deepcopy(values)  # The model may change a list that it is given.
        if self._scenario:
            direct = {name: value for name, value in values.items() if name in self._arguments}
            rest = {name: value for name, value in values.items() if name not in direct}
            return self.model(scenario=self._scenario(rng=seed, **rest), **direct)
        if self._seed_name:
            return self.model(**values, **{self._seed_name: seed})

        class Seeded(mesa.Model):  # type: ignore[type-arg]
            """Hands Mesa the seed of a model whose constructor takes none."""

            def __init__(self, *arguments: Any, **options: Any) -> None:
                options.pop("seed", None)
                super().__init__(*arguments, **options | {"rng": seed})

        return type(self.model.__name__, (self.model, Seeded), {})(**values)


def _release(model: Any) -> None:
    # Mesa 3.3 numbers agents in a global table, which would keep every model alive.
    getattr(mesa.Agent, "_ids", {}).pop(model, None)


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
