"""Views of any game and of the maze, for Mesa's `SolaraViz` and for notebooks.

Each is a component that takes a model. The charts draw what its data collector holds or, if
they are given one, a `frame` from `model.run()`.
"""

import contextlib
import functools
from collections.abc import Callable, Iterator

import numpy as np
import pandas as pd
import solara
from matplotlib.ticker import MaxNLocator
from mesa.visualization.utils import update_counter

from commons_model import CommonsModel
from maze_model import MazeModel
from mesa_learners import GameModel, LearningModel
from mesa_learners.model import Columns
from server.commons import scenes as commons
from server.game import charts
from server.game.charts import Trace
from server.game.inspector import use_inspector
from server.game.population import Selection, population
from server.maze import scenes as maze
from server.shared.history import Floats, History
from server.shared.widgets import STYLE, Scene, Send, box, draw, use_commands

selected_agent = solara.reactive(0)
"""The place of the agent that `AgentInspector` shows. A click on `Population` sets it."""


class _SharedSelection(Selection):
    """Keeps the open agent where the other views see it."""

    @property
    def selected(self) -> int:
        return _selected(self.model)

    @selected.setter
    def selected(self, place: int | None) -> None:
        selected_agent.set(place or 0)


@solara.component
def Population(model: GameModel, color_by: str = "action") -> None:
    """The agents as a ring, a graph or a lattice, colored by "action", "type" or "reward"."""
    selection = solara.use_memo(_SharedSelection, [])
    selection.model = model
    solara.use_memo(lambda: selection.color_by(color_by), [color_by])
    scene = population(selection, model.total_reward)
    if isinstance(model, CommonsModel):
        scene = commons.with_water(scene, model, model.total_reward)
    _show("game/population", [scene], use_commands(selection))


Ring = Population


@solara.component
def AgentInspector(model: GameModel) -> None:
    """The signals, the filter and the table of the agent last clicked in `Population`."""
    with _view():
        use_inspector(model, _selected(model))


@solara.component
def RewardChart(model: GameModel, frame: pd.DataFrame | None = None) -> None:
    """The total reward; in the commons, against all-selfish, random and the best possible play."""
    trace = _use_trace(model, frame)
    levels = commons.level_curves(trace, model) if isinstance(model, CommonsModel) else []
    _show("shared/chart", [charts.reward_chart(trace, levels)])


@solara.component
def ActionsChart(model: GameModel, frame: pd.DataFrame | None = None) -> None:
    """The share of agents that take each action."""
    _show("shared/chart", [charts.actions_chart(_use_trace(model, frame))])


@solara.component
def TypesChart(model: GameModel, frame: pd.DataFrame | None = None) -> None:
    """Each type's mean reward in a mix and, under imitation, its share of the agents."""
    scenes = charts.type_charts(_use_trace(model, frame))
    _show("shared/chart", scenes, otherwise="All the agents are of one type.")


@solara.component
def VariablesChart(model: GameModel, frame: pd.DataFrame | None = None) -> None:
    """Each of the game's variables."""
    trace = _use_trace(model, frame)
    scenes = [charts.variable_chart(trace, name) for name in model.variables]
    _show("shared/chart", scenes, otherwise="This game has no variables.")


@solara.component
def SlopesChart(model: GameModel, frame: pd.DataFrame | None = None) -> None:
    """The agents' mean α and β."""
    trace = _use_trace(model, frame)
    scenes = [charts.slopes_chart(trace)] if model.records_slopes else []
    _show("shared/chart", scenes, otherwise="This game does not record α and β.")


@solara.component
def DeltaChart(model: CommonsModel, frame: pd.DataFrame | None = None) -> None:
    """Δ, the cost to each agent of one selfish act."""
    _show("shared/chart", [commons.delta_chart(_use_trace(model, frame), model)])


@solara.component
def ValuesMap(model: MazeModel) -> None:
    """The maze, with the agent, its values and its greedy moves."""
    _show("maze/map", [maze.values_map(model)])


@solara.component
def ErrorMap(model: MazeModel) -> None:
    """Each cell's error against the exact values, and the optimal moves."""
    _show("maze/map", [maze.error_map(model)])


@solara.component
def RmseChart(model: MazeModel, frame: pd.DataFrame | None = None) -> None:
    """The error over time, with the changes of user marked."""
    history = _use_history(model, frame, lambda column: {n: column(n) for n in model.columns})
    _show("shared/chart", [maze.rmse_chart(model, history)])


@solara.component
def SimilarityMap(model: MazeModel) -> None:
    """How alike the users are, and whose model is being rehearsed."""
    _show("maze/similarity", [maze.similarity(model)])


@contextlib.contextmanager
def _view() -> Iterator[None]:
    update_counter.get()  # SolaraViz changes it after each step.
    with box("view"):
        solara.Style(STYLE)
        yield


def _show(
    template: str, scenes: list[Scene], send: Send | None = None, otherwise: str = ""
) -> None:
    with _view():
        for scene in scenes:
            with box("card"):
                draw(template, scene, send)
        if not scenes:
            solara.Text(otherwise, classes=["ml-empty"])


def _selected(model: GameModel) -> int:
    return int(min(selected_agent.value, model.parameters.n_agents - 1))


def _use_trace(model: GameModel, frame: pd.DataFrame | None) -> Trace:
    history = _use_history(model, frame, functools.partial(charts.charted_rows, model))
    span = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, max(model.cycle, 100))[-1]
    return Trace(model, history, int(span), model.parameters.cycles_per_step)


def _use_history(
    model: LearningModel,
    frame: pd.DataFrame | None,
    read: Callable[[Callable[[str], Floats]], Columns],
) -> History:
    # Holding the frame keeps its id from being reused.
    history, _ = solara.use_memo(lambda: (History(), frame), [model, id(frame)])
    rows = model.datacollector.model_vars if frame is None else frame
    # SolaraViz may be adding a row on another thread.
    end = min(len(rows[name]) for name in model.columns)
    if end > len(history):
        history.append(read(lambda name: np.array(rows[name][len(history) : end], float)))
    return history
