"""Views of both models, for Mesa's `SolaraViz` and for notebooks.

Each is a component that takes a model. The charts draw what its data collector holds or, if
they are given one, a `frame` from `model.run()`.
"""

import contextlib
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import solara
from matplotlib.ticker import MaxNLocator
from mesa.visualization.utils import update_counter

from commons_model import CommonsModel
from maze_model import MazeModel
from mesa_learners import LearningModel
from mesa_learners.model import Columns
from server import commons_agents, commons_charts, maze_scenes, widgets
from server.commons_page import inspector
from server.forms import Scene
from server.history import History

selected_agent = solara.reactive(0)
"""The place on the ring of the agent that `AgentInspector` shows. A click on `Ring` sets it."""


@solara.component
def Ring(model: CommonsModel) -> None:
    """The agents, colored by their last action."""
    with _view(), widgets.box("card"):
        scene = commons_agents.ring(model, _selected(model), model.total_reward)
        widgets.ring(scene, lambda place: selected_agent.set(*place))


@solara.component
def AgentInspector(model: CommonsModel) -> None:
    """The signals, the filter and the Q-table of the agent last clicked on the `Ring`."""
    with _view():
        inspector(model, _selected(model), None)


@solara.component
def RewardChart(model: CommonsModel, frame: pd.DataFrame | None = None) -> None:
    """The total reward, against all-selfish, random and the best possible play."""
    _commons_chart(commons_charts.reward_chart, model, frame)


@solara.component
def ActionsChart(model: CommonsModel, frame: pd.DataFrame | None = None) -> None:
    """The share of agents that take each action."""
    _commons_chart(commons_charts.actions_chart, model, frame)


@solara.component
def SlopesChart(model: CommonsModel, frame: pd.DataFrame | None = None) -> None:
    """The agents' mean α and β."""
    _commons_chart(commons_charts.slopes_chart, model, frame)


@solara.component
def DeltaChart(model: CommonsModel, frame: pd.DataFrame | None = None) -> None:
    """Δ, the cost to each agent of one selfish act."""
    _commons_chart(commons_charts.delta_chart, model, frame)


@solara.component
def ValuesMap(model: MazeModel) -> None:
    """The maze, with the agent, its values and its greedy moves."""
    with _view(), widgets.box("card"):
        widgets.maze(maze_scenes.values_map(model))


@solara.component
def ErrorMap(model: MazeModel) -> None:
    """Each cell's error against the exact values, and the optimal moves."""
    with _view(), widgets.box("card"):
        widgets.maze(maze_scenes.error_map(model))


@solara.component
def RmseChart(model: MazeModel, frame: pd.DataFrame | None = None) -> None:
    """The error over time, with the changes of user marked."""
    history = _use_history(model, frame, lambda _, columns: columns)
    with _view(), widgets.box("card"):
        widgets.chart(maze_scenes.rmse_chart(model, history))


@solara.component
def SimilarityMap(model: MazeModel) -> None:
    """How alike the users are, and whose model is being rehearsed."""
    with _view(), widgets.box("card"):
        widgets.similarity(maze_scenes.similarity(model))


@contextlib.contextmanager
def _view() -> Iterator[None]:
    update_counter.get()  # SolaraViz changes it after each step.
    with widgets.box("view"):
        solara.Style(widgets.STYLE)
        yield


def _selected(model: CommonsModel) -> int:
    return min(selected_agent.value, model.parameters.n_agents - 1)


def _commons_chart(
    draw: Callable[[CommonsModel, History, int], Scene],
    model: CommonsModel,
    frame: pd.DataFrame | None,
) -> None:
    history = _use_history(model, frame, commons_charts.with_delta)
    span = MaxNLocator(5, steps=[1, 2, 5, 10]).tick_values(0, max(model.cycle, 100))[-1]
    with _view(), widgets.box("card"):
        widgets.chart(draw(model, history, int(span)))


def _use_history(
    model: LearningModel, frame: pd.DataFrame | None, derive: Callable[[Any, Columns], Columns]
) -> History:
    # Holding the frame keeps its id from being reused.
    history, _ = solara.use_memo(lambda: (History(), frame), [model, id(frame)])
    rows = model.datacollector.model_vars if frame is None else frame
    # SolaraViz may be adding a row on another thread.
    end = min(len(rows[name]) for name in model.columns)
    if end > len(history):
        fresh = {name: np.array(rows[name][len(history) : end]) for name in model.columns}
        history.append(derive(model, fresh))
    return history
