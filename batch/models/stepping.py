"""Steps a model through Mesa, and reads what its `DataCollector` gathers."""

import copy
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import mesa
import numpy as np

from batch.models.adapter import AGENT_ID, Recording, ShouldStop, check_length
from batch.models.columns import as_column, count_rows, join, thin
from mesa_learners.model import Columns


@dataclass(frozen=True)
class Reader:
    """What a kind of model adds to its collector's rows.

    Attributes:
        row: From the steps taken, the values that start a row. The first is the time.
        agents: The agents' rows, for a collector that has no agent reporters.
        first_step: The step from which `record_every` counts.
        summed: The columns that add up over the rows which are dropped.
    """

    row: Callable[[int], dict[str, Any]]
    agents: Callable[[], Columns] = dict
    first_step: int = 0
    summed: Collection[str] = ()


def collector_of(model: Any) -> Any:
    """Return a model's `DataCollector`, or None."""
    collector = getattr(model, "datacollector", None)
    return collector if isinstance(collector, mesa.DataCollector) else None


def step_through(
    model: Any, reader: Reader, recording: Recording, should_stop: ShouldStop
) -> dict[str, Columns]:
    """Run a model to its end, and return the recorded rows of each table."""
    recorder = _Recorder(model, reader, recording)
    while model.running and recorder.step != recording.steps:
        recorder.advance()
        if should_stop():
            break
    return recorder.tables()


class _Recorder:
    """Makes a row of each collection, or of each step if the collector has no reporters."""

    def __init__(self, model: Any, reader: Reader, recording: Recording) -> None:
        self._model, self._reader, self._recording = model, reader, recording
        self._collector = collector = collector_of(model) or mesa.DataCollector()
        self._has_agent_reporters = bool(collector.agent_reporters or collector.agenttype_reporters)
        self._follows_collector = bool(collector.model_vars) or (
            self._has_agent_reporters and not recording.measures
        )
        self._attributes = [name for name in recording.measures if name not in collector.model_vars]
        self.step = 0
        self._steps: list[int] = []
        self._rows: list[dict[str, Any]] = []
        self._agents: list[tuple[int, Columns]] = []
        self._agent_records: tuple[Any, Any] = (None, None)
        self._note_collections()
        if not self._follows_collector and reader.first_step == 0:
            self._add_row()
        # Mesa keeps one set of agent records for each step, so a second collection hides the first.
        self._collect, collector.collect = collector.collect, self._collect_and_note  # type: ignore[method-assign]

    def advance(self) -> None:
        self.step += 1
        self._model.step()
        self._note_collections()
        if not self._follows_collector:
            self._add_row()
        check_length(len(self._rows))

    def _collect_and_note(self, *arguments: Any, **options: Any) -> None:
        self._collect(*arguments, **options)
        self._note_collections()

    def _note_collections(self) -> None:
        collector = self._collector
        for _ in range(len(self._rows), count_rows(collector.model_vars)):
            self._add_row()
        if not self._has_agent_reporters:
            return
        # The public way to these builds a table of the whole run so far.
        records, by_type = (
            next(reversed(kept.values()), None)
            for kept in (collector._agent_records, collector._agenttype_records)
        )
        if records is not self._agent_records[0] or by_type is not self._agent_records[1]:
            self._agent_records = records, by_type
            if self._follows_collector and not collector.model_vars:
                self._add_row()
            if self._recording.agents:
                self._add_agents(_agent_columns(collector, records or [], by_type or {}))

    def _add_row(self) -> None:
        row = self._reader.row(self.step)
        for name in self._attributes:
            if name not in row and hasattr(self._model, name):
                value = getattr(self._model, name)
                row[name] = copy.deepcopy(value() if callable(value) else value)
        self._rows.append(row)
        self._steps.append(self.step)
        if self._recording.agents and not self._has_agent_reporters:
            self._add_agents(self._reader.agents())

    def _add_agents(self, columns: Columns) -> None:
        # A step that is not due is held only as long as it may be the last.
        while self._agents and (step := self._agents[-1][0]) < self.step and not self._is_due(step):
            self._agents.pop()
        if rows := count_rows(columns):
            time, now = next(iter(self._reader.row(self.step).items()))
            self._agents.append((self.step, {time: np.full(rows, now)} | _apart(columns, time)))

    def _is_due(self, step: Any) -> Any:
        return (step == 0) | ((step - self._reader.first_step) % self._recording.every == 0)

    def tables(self) -> dict[str, Columns]:
        tables = {"results": self._results(), "agents": join([rows for _, rows in self._agents])}
        if not self._recording.as_format_1:
            for name, table in self._collector.tables.items():
                tables[f"tables/{name}"] = {str(key): as_column(table[key]) for key in table}
        return tables

    def _results(self) -> Columns:
        if not self._rows:
            return {}
        names = dict.fromkeys(name for row in self._rows for name in row)
        own = {name: as_column([row.get(name) for row in self._rows]) for name in names}
        collected = {
            str(name): as_column(values) for name, values in self._collector.model_vars.items()
        }
        steps = np.array(self._steps)
        kept = np.flatnonzero(self._is_due(steps) | (steps == steps[-1]))
        return thin(own | _apart(collected, next(iter(own))), kept, self._reader.summed)


def _apart(columns: Columns, time_column: str) -> Columns:
    """Rename a reporter that has the name of the time column."""
    return {name + "_measure" * (name == time_column): column for name, column in columns.items()}


def _agent_columns(collector: Any, records: list[Any], by_type: dict[type, list[Any]]) -> Columns:
    """Return a row for each agent, with the values of all the reporters that apply to it."""
    groups = [(collector.agent_reporters, records)]
    groups += [(collector.agenttype_reporters[kind], rows) for kind, rows in by_type.items()]
    agents: dict[Any, dict[str, Any]] = {}
    for names, rows in groups:
        for _, agent, *values in rows:
            agents.setdefault(agent, {}).update(zip(names, values, strict=True))
    columns = {
        str(name): as_column([row.get(name) for row in agents.values()])
        for names, _ in groups
        for name in names
    }
    return {AGENT_ID: as_column(list(agents))} | _apart(columns, AGENT_ID)
