"""The charts of a game's run."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mesa_learners import GameModel
from server.game.colors import action_colors, are_a_scale, type_colors
from server.shared.charts import Curve, chart, stretch_for
from server.shared.history import Floats, History
from server.shared.widgets import Scene
from server.shared.wording import label_of


@dataclass(frozen=True)
class Trace:
    """A run so far.

    Attributes:
        span: The cycles that its charts have room for.
        cycles_per_row: The cycles from one row of the history to the next.
        unseen: The cycles that were played before the history begins.
    """

    model: GameModel
    history: History
    span: int
    cycles_per_row: int
    unseen: int = 0

    @property
    def stretch(self) -> int:
        """The number of rows that each point of a chart averages."""
        return stretch_for(self.span // self.cycles_per_row)

    @property
    def cycles(self) -> Floats:
        """Each point's place: the cycles played by then."""
        return self.means("cycle") + 1 - self.unseen

    def means(self, column: str) -> Floats:
        """Return a column's value at each point."""
        return self.history.means(column, self.stretch)

    def curve(self, label: str, column: str, color: str) -> Curve:
        """Return a column as a line."""
        return Curve(label, self.cycles, self.means(column), color)

    def chart(
        self,
        title: str,
        curves: Sequence[Curve],
        y_covers: Sequence[float] = (),
        digits: int | None = None,
        note: str = "",
    ) -> Scene:
        """Return a chart over the run's cycles."""
        x_label = "cycle after training" if self.unseen else "cycle"
        span = 0, self.span
        return chart(
            title, curves, span, x_label=x_label, y_covers=y_covers, digits=digits, note=note
        )


def charted_rows(model: GameModel, column: Callable[[str], ArrayLike]) -> dict[str, Floats]:
    """Return the columns that the charts read. A mix has many more, which would fill memory."""
    measures = (*model.actions, "alpha", "beta")
    unused = {f"{measure}_{name}" for measure in measures for name in model.type_names}
    rows = {name: np.array(column(name), float) for name in model.columns if name not in unused}
    for name in model.type_names if model.parameters.evolves else ():
        rows[f"reward_{name}"][rows[f"count_{name}"] == 0] = np.nan  # It has died out.
    return rows


def reward_curve(trace: Trace) -> Curve:
    """Return the total reward so far."""
    return trace.curve(trace.model.parameters.agent_type, "total_reward", "var(--ml-accent)")


def reward_chart(trace: Trace, behind: Sequence[Curve] = ()) -> Scene:
    """Return the total reward, in front of other curves."""
    note = f"each point is a mean of {trace.stretch:,}" if trace.stretch > 1 else ""
    note += f", from one cycle in {trace.cycles_per_row:,}" * (
        note != "" and trace.cycles_per_row > 1
    )
    return trace.chart("Total reward", [*behind, reward_curve(trace)], note=note)


def actions_chart(trace: Trace) -> Scene:
    """Return the share of agents that take each action."""
    actions = trace.model.actions
    scene = _shares(
        trace, "Actions, %", dict(zip(actions, actions, strict=True)), action_colors(actions)
    )
    if are_a_scale(actions):
        scene["legend"] = [entry | {"value": ""} for entry in scene["legend"][:: len(actions) - 1]]
        scene["note"] = f"{len(actions)} shades"
    return scene


def type_charts(trace: Trace) -> list[Scene]:
    """Return each type's share, if types can change, and each type's reward in a mix."""
    model, names = trace.model, trace.model.type_names
    colors, scenes = type_colors(names, model.actions), []
    if len(names) > 1 and model.parameters.evolves:
        scenes.append(_shares(trace, "Types, %", {n: f"count_{n}" for n in names}, colors))
    if len(names) > 1:
        curves = map(trace.curve, names, [f"reward_{name}" for name in names], colors)
        scenes.append(trace.chart("Mean reward by type", list(curves)))
    return scenes


def variable_chart(trace: Trace, name: str) -> Scene:
    """Return one of the game's variables."""
    label = label_of(name)
    return trace.chart(label[0].upper() + label[1:], [trace.curve(label, name, "var(--ml-ink)")])


def slopes_chart(trace: Trace) -> Scene:
    """Return the agents' mean α and β."""
    curves = [
        trace.curve("α, below the mean", "alpha", "var(--ml-alpha)"),
        trace.curve("β, above", "beta", "var(--ml-beta)"),
    ]
    parameters = trace.model.parameters
    return trace.chart("Filter slopes", curves, (parameters.min_slope, parameters.max_slope), 2)


def _shares(trace: Trace, title: str, columns: dict[str, str], colors: list[str]) -> Scene:
    counts = np.array([trace.means(column) for column in columns.values()])
    shares, cycles = 100 * counts / trace.model.parameters.n_agents, trace.cycles
    curves = [
        Curve(label, cycles, share, color, "area", (top - share, top))
        for label, share, top, color in zip(columns, shares, shares.cumsum(0), colors, strict=True)
    ]
    return trace.chart(title, curves, (0, 100), digits=0)
