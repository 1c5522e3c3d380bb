"""Runs a `LearningModel`: many runs side by side, in blocks of steps, or through Mesa."""

import inspect
import math
import time
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pydantic

from batch.models.adapter import (
    AGENT_ID,
    Adapter,
    Recording,
    Run,
    Shape,
    ShouldStop,
    may_end_itself,
)
from batch.models.annotations import depth_of, list_depth, outer_types
from batch.models.columns import count_rows, join
from batch.models.stepping import Reader, collector_of, step_through
from batch.models.thinning import KeptRows, MeanRows, averaged
from mesa_learners import GameModel, LearningModel, ParameterError, Parameters
from mesa_learners.collector import RowCollector
from mesa_learners.model import Columns
from mesa_learners.overrides import is_stock

# Steps that are held in memory before the recording interval thins them.
_MAX_BLOCK_STEPS = 100_000
# A run can be cancelled only between blocks.
_BLOCK_SECONDS = 0.1


class LearningAdapter(Adapter):
    """Runs a model by the fastest route that gives what stepping through Mesa gives."""

    model: type[LearningModel]

    def __init__(self, model: type[LearningModel]) -> None:
        super().__init__(model)
        self.time_column, self.higher_is_better = model.time_column, model.higher_is_better
        self.main_measure = getattr(model, "main_measure", None)
        self.type_parameter = getattr(model, "type_parameter", None)
        self._fields = model.Parameters.model_fields
        self.defaults = {name: field.default for name, field in self._fields.items()}
        self.paths = tuple(
            name
            for name, field in self._fields.items()
            if isinstance(field.json_schema_extra, dict) and field.json_schema_extra.get("path")
        )
        self._built: dict[Hashable, Shape] = {}
        # The condition that ran last, and the steps of it that fit in a block.
        self._pace: tuple[Mapping[str, Any] | None, int] = (None, 1)

    def is_whole(self, name: str, low: Any, high: Any) -> bool:
        """Go by the annotation."""
        return self._kinds(name) & {int, float} == {int}

    def list_depth(self, name: str) -> int:
        """Go by the annotation. A list is swept wherever a single number would do."""
        kinds = self._kinds(name)
        if not kinds or kinds & {int, float}:
            return 0
        # A text parameter may take numbers in a list too, as the maze's `start = [2, 0]` does.
        return max(list_depth(self._fields[name].annotation), int(str in kinds))

    def is_row(self, name: str, item: Any) -> bool:
        """Say whether a text parameter refuses a list of numbers, as a game's `payoffs` does."""
        if self._kinds(name) != {str} or depth_of(item) != 1:
            return False
        try:
            self.model.Parameters.model_validate({name: item})
        except pydantic.ValidationError as error:
            return any(detail["loc"] == (name,) for detail in error.errors())
        return False

    def _kinds(self, name: str) -> set[Any]:
        return outer_types(self._fields[name].annotation) if name in self._fields else set()

    def is_group(self, name: str) -> bool:
        """Take any other name than a parameter's for an agent type with settings of its own."""
        return name not in self._fields

    def describe_measure(self, column: str) -> str:
        """Ask the model."""
        return self.model.describe_measure(column)

    def check(
        self, values: Mapping[str, Any], seed: int, recording: Recording
    ) -> tuple[dict[str, Any], Shape]:
        """Build the model, since some faults show only then, unless its like has been built."""
        likeness = self._likeness(values)
        if likeness in self._built:
            return self._as_read(values, self.model.Parameters.check(values)), self._built[likeness]
        try:
            model = self.model(run_seed=seed, **values)
        except ParameterError:
            raise
        except Exception:
            # A fault of one seed is one failed run. A fault of two stops the experiment.
            model = self.model(run_seed=seed + 1, **values)
        steps = min(filter(None, (recording.steps, model.max_steps)), default=None)
        may_end = model.max_steps is None and (model.ends_by_itself or may_end_itself(model))
        if steps is None and not may_end:
            raise ParameterError({"steps": "is missing. This model does not end by itself."})
        collected = getattr(collector_of(model), "model_vars", ())
        measures = (*model.columns[1:], *collected)
        if not set(measures) >= set(recording.measures):
            measures += (*model.final_measures(), *_attributes(model, recording))
        # A game makes its agents' objects only when they are asked for.
        size = model.parameters.n_agents if isinstance(model, GameModel) else len(model.agents)
        shape = Shape(steps, may_end, size, model.columns, measures)
        if likeness is not None:
            self._built[likeness] = shape
        return self._as_read(values, model.parameters), shape

    def _likeness(self, values: Mapping[str, Any]) -> Hashable:
        """Return what the mixes of a game share that differ only in their proportions, or None."""
        if not (issubclass(self.model, GameModel) and is_stock(self.model, "__init__")):
            return None
        # A list of values may have to fit the number of agents of a type.
        if ":" not in str(values.get("agent_type")) or any(map(depth_of, values.values())):
            return None
        parameters = self.model.Parameters.check(values)
        types = tuple((name, count > 0) for name, count in parameters.whole_mix)
        return types, parameters.n_agents, repr({**values, "agent_type": None})

    def _as_read(self, values: Mapping[str, Any], parameters: Parameters) -> dict[str, Any]:
        read = {name: getattr(parameters, name) for name in values if name in self._fields}
        plain = {
            name: value for name, value in read.items() if isinstance(value, str | int | float)
        }
        return {**values, **plain}

    def warm_up(self, values: Mapping[str, Any], steps: int | None) -> float:
        """Run a model briefly, so that workers find its compiled code on disk, and time another."""
        self.model(run_seed=0, **values).run_steps(1)
        if steps is None:
            return math.inf
        start = time.thread_time()
        model = self.model(run_seed=0, **values)
        building, block = time.thread_time() - start, 1
        while True:
            start = time.thread_time()
            rows = count_rows(model.run_steps(block))
            seconds = time.thread_time() - start
            if seconds > 0.001 or rows < block or block >= steps:
                return building + seconds * steps / max(rows, 1)
            block *= 8

    def can_run_together(self, recording: Recording) -> bool:
        """Say whether the model has a way, and its rows are all that is asked for."""
        has_a_way = inspect.getattr_static(self.model, "run_together") is not (
            inspect.getattr_static(LearningModel, "run_together")
        )
        is_thinned_alike = recording.every == 1 or not recording.as_format_1
        fits = not recording.means or (recording.steps or math.inf) <= _MAX_BLOCK_STEPS
        return has_a_way and is_thinned_alike and fits and not recording.agents

    def run_together(
        self,
        values: Mapping[str, Any],
        seeds: Sequence[int],
        recording: Recording,
        should_stop: ShouldStop,
    ) -> list[Run] | None:
        """Leave it to the model."""
        every, size = recording.every, len(seeds)
        if recording.means:
            every, size = 1, _MAX_BLOCK_STEPS // (recording.steps or 1)
        runs: list[Run] = []
        for start in range(0, len(seeds), size):
            played = self.model.run_together(
                values, seeds[start : start + size], recording.steps, every, should_stop=should_stop
            )
            if played is None:
                return None
            if not played[0].keys() >= set(recording.measures) and _attributes(
                self.model(run_seed=seeds[0], **values), recording
            ):
                return None
            for each in played:
                rows = averaged(each, recording) if recording.means else each
                warnings = self.model.warnings_for(rows)
                runs.append(Run({"results": recording.narrowed(rows)}, warnings))
        return runs

    def _run(
        self, values: Mapping[str, Any], seed: int, recording: Recording, should_stop: ShouldStop
    ) -> Run:
        model = self.model(run_seed=seed, **values)
        attributes = tuple(_attributes(model, recording))
        if attributes or _has_own_collector(model):
            reader = Reader(
                row=lambda _: dict(zip(model.columns, model.latest_row(), strict=True)),
                agents=lambda: _agent_rows(model),
                first_step=1,
                summed=model.summed_columns,
            )
            every = 1 if recording.means else recording.every
            read = replace(recording, measures=attributes, every=every)
            tables = step_through(model, reader, read, should_stop)
            # A `RowCollector` has these too.
            for name in ("run_seed", f"{self.time_column}_measure"):
                tables["results"].pop(name, None)
            if recording.means:
                tables["results"] = averaged(tables["results"], recording)
        else:
            tables = self._run_in_blocks(model, values, recording, should_stop)
        if should_stop() or not (rows := tables["results"]):
            return Run(tables)
        for name, value in model.final_measures().items():
            rows[name] = np.full(count_rows(rows), value)
        return Run(tables, self.model.warnings_for(rows))

    def _run_in_blocks(
        self,
        model: LearningModel,
        values: Mapping[str, Any],
        recording: Recording,
        should_stop: ShouldStop,
    ) -> dict[str, Columns]:
        rows = MeanRows(recording) if recording.means else KeptRows(recording, model.summed_columns)
        agents: list[Columns] = []
        left = recording.steps or math.inf
        pace = self._pace[1] if self._pace[0] is values else 1
        while left and model.running:
            # The agents can be read only between blocks.
            until_due = -rows.seen % recording.every + 1 if recording.agents else math.inf
            steps, start = int(min(pace, left, until_due)), time.perf_counter()
            rows.add(model.run_steps(steps))
            if steps == pace:
                fitting = steps * _BLOCK_SECONDS / (time.perf_counter() - start + 1e-9)
                pace = max(1, int(min(fitting, 16 * steps, _MAX_BLOCK_STEPS)))
            left -= steps
            is_last = not ((left and model.running) or recording.as_format_1)
            is_due = (rows.seen - 1) % recording.every == 0
            if recording.agents and rows.seen and (is_due or is_last):
                now = np.full(len(model.agents), model.latest_row()[0])
                agents.append({self.time_column: now} | _agent_rows(model))
            if should_stop():
                break
        self._pace = values, pace
        return {"results": rows.columns(), "agents": join(agents)}


def _has_own_collector(model: LearningModel) -> bool:
    """Say whether the collector gathers, or already holds, more than `run_steps` returns."""
    collector = collector_of(model)
    return not (
        type(collector) is RowCollector
        and collector.is_stock(model)
        and not (collector.agent_reporters or collector.agenttype_reporters)
        and not any(collector.model_vars.values())
    )


def _attributes(model: LearningModel, recording: Recording) -> list[str]:
    """Return the measures that can be had only by reading the model after each step."""
    names = [name for name in recording.measures if name not in model.columns]
    return [name for name in names if hasattr(model, name) and name not in model.final_measures()]


def _agent_rows(model: LearningModel) -> Columns:
    agents = list(model.agents)
    attributes = {AGENT_ID: "unique_id"} | {name: name for name in model.agent_columns}
    return {
        column: np.array([getattr(agent, attribute) for agent in agents])
        for column, attribute in attributes.items()
    }
