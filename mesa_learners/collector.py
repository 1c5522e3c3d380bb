"""A Mesa `DataCollector` that takes a whole row of measures at once."""

import functools
from typing import Any

import mesa
import pandas as pd


class RowCollector(mesa.DataCollector):
    """Collects `model.latest_row()`, without the deep copy that Mesa makes of each value.

    `Step` counts collections from 0, for the model and its agents alike. `mesa.batch_run`
    then lines the two up, and gives the same rows on every supported Mesa version.
    """

    def __init__(self, model: Any) -> None:
        names = (*model.columns, "run_seed")
        reporters = {name: functools.partial(_report, name) for name in names}
        super().__init__(reporters)  # type: ignore[no-untyped-call]
        if model.parameters.record_agents:
            self.agent_reporters = {
                name: functools.partial(_report_agent, name) for name in model.agent_columns
            }
        self._collection_steps: list[int] = []

    def add_columns(self, model: Any) -> None:
        """Take up the columns that the model has gained, with 0 in the rows before."""
        names, n_rows = (*model.columns, "run_seed"), len(self._collection_steps)
        self.model_reporters = {name: functools.partial(_report, name) for name in names}
        self.model_vars = {name: self.model_vars.get(name, [0] * n_rows) for name in names}

    def is_stock(self, model: Any) -> bool:
        """Say whether the model's columns are all that there is to collect."""
        has_more = self.tables or self.agent_reporters
        return len(self.model_vars) == len(model.columns) + 1 and not has_more

    def collect(self, model: Any) -> None:
        """Add the model's latest measures."""
        row = (*model.latest_row(), model.run_seed)
        if len(row) != len(self.model_vars):
            raise ValueError(
                f"A row of {len(row)} values cannot fill {', '.join(self.model_vars)}."
            )
        step = len(self._collection_steps)
        self._collection_steps.append(step)
        # `any` runs the appends in C: at a row a cycle, a Python loop here shows in the total.
        any(map(list.append, self.model_vars.values(), row))
        if self.agent_reporters:
            reporters = self.agent_reporters.values()
            self._agent_records[step] = [
                (step, agent.unique_id, *[report(agent) for report in reporters])
                for agent in model.agents
            ]

    def get_agent_vars_dataframe(self) -> pd.DataFrame:
        """Return a row for each step and agent."""
        if not self.agent_reporters:
            raise ValueError("Agents' measures are kept only in a model with record_agents=True.")
        return super().get_agent_vars_dataframe()  # type: ignore[no-any-return, no-untyped-call]


def _report(name: str, model: Any) -> Any:
    return model.run_seed if name == "run_seed" else model.latest_row()[model.columns.index(name)]


def _report_agent(name: str, agent: mesa.Agent) -> Any:  # type: ignore[type-arg]
    return getattr(agent, name, None)  # A user may add agents of any class.
