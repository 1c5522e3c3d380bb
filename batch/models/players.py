"""What the runner needs from a model, and how a `LearningModel` gives it in blocks of steps."""

import abc
import time
import types
import typing
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from batch.describing.settings import Settings
from mesa_learners import LearningModel, ParameterError
from mesa_learners.model import Columns

AGENT_ID = "AgentID"
# Steps that are held in memory before the recording interval thins them.
_BLOCK_STEPS = 100_000


@dataclass(frozen=True)
class Shape:
    """What one run of a condition will make.

    Attributes:
        steps: Its Mesa steps, at most.
        agents: Its agents at the start, or 1 if that is unknown.
        columns: Its columns, where they are known beforehand.
    """

    steps: int
    agents: int = 1
    columns: tuple[str, ...] = ()


class Engine(abc.ABC):
    """Checks and runs one class of model.

    Attributes:
        defaults: The default of each of the model's parameters.
        paths: The parameters that may name a file.
    """

    time_column: str
    main_measure: str | None = None
    type_parameter: str | None = None
    defaults: dict[str, Any]
    paths: tuple[str, ...] = ()

    def __init__(self, model: type[Any]) -> None:
        self.model = model

    @abc.abstractmethod
    def whole(self, name: str) -> bool:
        """Say whether a parameter takes only whole numbers."""

    @abc.abstractmethod
    def takes_list(self, name: str) -> bool:
        """Say whether one value of a parameter is itself a list."""

    @abc.abstractmethod
    def check(self, values: Mapping[str, Any], settings: Settings) -> tuple[dict[str, Any], Shape]:
        """Return a condition's values as the model reads them, and the shape of a run."""

    @abc.abstractmethod
    def run(
        self, values: Mapping[str, Any], seed: int, settings: Settings
    ) -> tuple[Columns, Columns]:
        """Return one run's recorded rows: those of the model, and those of its agents."""

    def warm_up(self, values: Mapping[str, Any], steps: int) -> float:
        """Compile what a condition needs, and guess the seconds that a run of `steps` takes."""
        return np.inf


class BlockEngine(Engine):
    """Runs a `LearningModel` through `run_steps`, with no Python call for each step."""

    model: type[LearningModel]

    def __init__(self, model: type[LearningModel]) -> None:
        super().__init__(model)
        self.time_column, self.main_measure = model.time_column, model.main_measure
        self.type_parameter = model.type_parameter
        self._fields = model.Parameters.model_fields
        self.defaults = {name: field.default for name, field in self._fields.items()}
        self.paths = tuple(
            name
            for name, field in self._fields.items()
            if field.json_schema_extra == {"path": True}
        )

    def whole(self, name: str) -> bool:
        """Say whether a parameter takes only whole numbers."""
        return int in self._kinds(name) and float not in self._kinds(name)

    def takes_list(self, name: str) -> bool:
        """Say whether one value of a parameter is itself a list."""
        # A text parameter may take numbers in a list too, as the maze's `start = [2, 0]` does.
        return bool(self._kinds(name) & {list, tuple, str})

    def _kinds(self, name: str) -> set[Any]:
        return outer_types(self._fields[name].annotation) if name in self._fields else set()

    def check(self, values: Mapping[str, Any], settings: Settings) -> tuple[dict[str, Any], Shape]:
        """Build the model, since some faults show only then."""
        model = self._example(values, settings.first_seed)
        limits = [steps for steps in (settings.steps, model.max_steps) if steps]
        if not limits:
            raise ParameterError({"steps": "is missing. This model does not end by itself."})
        read = {name: getattr(model.parameters, name, None) for name in values}
        plain = {
            name: value for name, value in read.items() if isinstance(value, str | int | float)
        }
        return {**values, **plain}, Shape(min(limits), len(model.agents), model.columns)

    def _example(self, values: Mapping[str, Any], seed: int) -> LearningModel:
        try:
            return self.model(run_seed=seed, **values)
        except ParameterError:
            raise
        except Exception:
            # A fault of one seed is one failed run. A fault of two stops the experiment.
            return self.model(run_seed=seed + 1, **values)

    def warm_up(self, values: Mapping[str, Any], steps: int) -> float:
        """Run a model briefly, so that workers find its compiled code on disk, and time another."""
        self.model(run_seed=0, **values).run_steps(1)
        start = time.thread_time()
        model = self.model(run_seed=0, **values)
        building, block = time.thread_time() - start, 1
        while True:
            start = time.thread_time()
            rows = len(model.run_steps(block)[self.time_column])
            seconds = time.thread_time() - start
            if seconds > 0.001 or rows < block or block >= steps:
                return building + seconds * steps / max(rows, 1)
            block *= 8

    def run(
        self, values: Mapping[str, Any], seed: int, settings: Settings
    ) -> tuple[Columns, Columns]:
        """Return the first row and every `record_every`-th after it, as `mesa.batch_run` does."""
        model = self.model(run_seed=seed, **values)
        every, done = settings.record_every, 0
        blocks, agents = [], []
        for steps in _block_sizes(settings):
            block = model.run_steps(steps)
            kept = {name: column[-done % every :: every].copy() for name, column in block.items()}
            if len(kept[self.time_column]):
                blocks.append(kept)
                if settings.record_agents:
                    agents.append(self._agent_rows(model, kept[self.time_column][-1]))
            done += steps
            if len(block[self.time_column]) < steps:
                break
        return join(blocks), join(agents)

    def _agent_rows(self, model: LearningModel, now: Any) -> Columns:
        agents = list(model.agents)
        attributes = {AGENT_ID: "unique_id"} | {name: name for name in model.agent_columns}
        return {self.time_column: np.full(len(agents), now)} | {
            column: np.array([getattr(agent, attribute) for agent in agents])
            for column, attribute in attributes.items()
        }


def _block_sizes(settings: Settings) -> Iterator[int]:
    """Yield the steps in each block. If agents are recorded, a block ends at each record."""
    done = 0
    while settings.steps is None or done < settings.steps:
        size = _BLOCK_STEPS
        if settings.record_agents:
            size = min(size, -done % settings.record_every + 1)
        if settings.steps is not None:
            size = min(size, settings.steps - done)
        yield size
        done += size


def join(blocks: list[Columns]) -> Columns:
    """Return the rows of several blocks that have the same columns."""
    if len(blocks) <= 1:
        return blocks[0] if blocks else {}
    return {name: np.concatenate([block[name] for block in blocks]) for name in blocks[0]}


def outer_types(annotation: Any) -> set[Any]:
    """Return the types that an annotation allows: `{tuple, int}` for `tuple[str] | int`."""
    origin = typing.get_origin(annotation)
    if origin not in (typing.Union, types.UnionType):
        return {origin or annotation}
    return {kind for part in typing.get_args(annotation) for kind in outer_types(part)}
