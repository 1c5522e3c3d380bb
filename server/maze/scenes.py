"""The pictures of a maze run."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from maze_model import MazeModel
from server.maze.form import LIMITS, MAX_CELLS
from server.shared.charts import Curve, chart
from server.shared.history import Floats, History
from server.shared.widgets import Scene
from server.shared.wording import number

# Cells of one shade share a path, so a large maze needs no more elements than a small one.
SHADES = 24
_SQUARE = "h1v1h-1z"
_WAVE = "m.6 .17q.08-.12.16 0t.16 0"
# Up, right, down and left, each drawn from its cell's top left corner.
_ARROWS = (
    "m.5 .3l.16 .36h-.32z",
    "m.7 .5l-.36 .16v-.32z",
    "m.5 .7l.16-.36h-.32z",
    "m.3 .5l.36 .16v-.32z",
)
_RMSE_POINTS = 500


def values_map(model: MazeModel, maze_name: str = "") -> Scene:
    """Return the maze with the agent, the value that it gives each cell, and its best moves."""
    q, most = model.agent.learner.q, model.optimal_q().max()
    title, note = "Learned values", f"{maze_name}, user {model.user + 1}".removeprefix(", ")
    return _map(model, title, note, q.max(axis=1), most, q, "var(--ml-accent)")


def error_map(model: MazeModel) -> Scene:
    """Return each cell's error over its four actions, and the moves that are really best."""
    optimal = model.optimal_q()
    errors = np.sqrt(np.mean((model.agent.learner.q - optimal) ** 2, axis=1))
    title, note = "Error against the optimum", "with the optimal moves"
    # The scale steps down as the error does, or late errors would be too faint to see.
    worst, most = errors[~model.user_maze().ends].max(), optimal.max()
    most = min(
        scale for scale in (most / 10, most / 5, most / 2, most, max(most, worst)) if scale >= worst
    )
    return _map(model, title, note, errors, most, optimal, "var(--ml-error)")


def rmse_curve(model: MazeModel, history: History) -> Curve:
    """Return the error so far."""
    width = -(-model.total_steps // (model.parameters.steps_per_record * _RMSE_POINTS))
    steps, errors = history.means("step", width), history.means("rmse", width)
    # The run may stand between two records.
    steps, errors = np.append(steps, model.real_steps), np.append(errors, model.rmse)
    return Curve(model.parameters.method, steps, errors, "var(--ml-accent)")


def rmse_chart(model: MazeModel, history: History, earlier: Curve | None = None) -> Scene:
    """Return the error over time, with a rule where the user changed."""
    steps, users = history.means("step", 1), history.means("user", 1).round().astype(int)
    steps, users = np.append(0, steps), np.append(users, model.user)
    changes = np.flatnonzero(np.diff(users, prepend=-1))
    visits = model.parameters.n_users * model.parameters.visits
    is_readable = visits <= LIMITS["n_users"]
    marks = [(steps[row], str(users[row] + 1)) for row in changes] if is_readable else []
    return chart(
        "Error (RMSE)",
        [*([earlier] if earlier else []), rmse_curve(model, history)],
        (0, model.total_steps),
        x_label="step",
        y_covers=[0],
        note="numbers mark each user's arrival" if is_readable else "too many visits to mark",
        marks=marks,
    )


def similarity(model: MazeModel) -> Scene:
    """Return how well each user's model fits each other's, and who is rehearsed or grouped."""
    if (n_users := model.parameters.n_users) > LIMITS["n_users"]:
        return {"problem": f"This shows up to {LIMITS['n_users']} users, not {n_users:,}."}
    agent, users = model.agent, model.agent.learner.users
    matrix = agent.learner.similarity_matrix()
    others = ~np.eye(len(users), dtype=bool)
    low, high = (matrix[others].min(), matrix[others].max()) if others.any() else (0.0, 1.0)
    shades = np.where(others, (matrix - low) / ((high - low) or 1), 0)
    places = np.array([(row, column) for row in users for column in users])
    kinds = getattr(agent.learner, "kinds", None)
    most = max(agent.rehearsals.values(), default=0)
    return {
        "n_users": n_users,
        "user": model.user,
        "shades": _shaded(places[others.ravel()], shades[others]),
        "scale": [number(low, 2), number(high, 2)],
        "rehearsals": [
            {"user": user, "count": count, "share": count / most}
            for user, count in agent.rehearsals.items()
            if count
        ],
        "rehearsed": agent.rehearsed,
        "kinds": [kind for kind in kinds() if len(kind) > 1] if kinds else None,
    }


def _map(
    model: MazeModel, title: str, note: str, heat: Floats, most: float, q: Floats, color: str
) -> Scene:
    maze, goals = model.user_maze().maze, list(model.user_maze().goals)
    if maze.walls.size > MAX_CELLS:
        return {"problem": f"This shows up to {MAX_CELLS:,} cells, not {maze.walls.size:,}."}
    is_open = ~model.user_maze().ends
    decided = np.flatnonzero(is_open & (np.ptp(q, axis=1) > 0))
    arrows = [_ARROWS[action] for action in q[decided].argmax(axis=1).tolist()]
    marks = {"S": [maze.start], "H": maze.holes, "G": goals}
    return {
        "title": title,
        "note": note,
        "color": color,
        "size": list(maze.walls.shape),
        "walls": _path(np.argwhere(maze.walls), _SQUARE),
        "thin_walls": _path(np.argwhere(maze.walls_right), "m1 0v1")
        + _path(np.argwhere(maze.walls_below), "m0 1h1"),
        "shades": _shaded(maze.cells[is_open], heat[is_open] / (most or 1)),
        "scale": ["0", number(most, 0)],
        "arrows": "".join(map(_path, maze.cells[decided, None], arrows)),
        "stochastic": _path(model.stochastic_cells, _WAVE),
        "marks": [
            {"letter": letter, "cell": maze.cell(state)}
            for letter, states in marks.items()
            for state in states
        ],
        "agent": model.position,
    }


def _shaded(cells: NDArray[Any], shares: Floats) -> list[str]:
    shades = np.rint(np.clip(shares, 0, 1) * SHADES)
    return [_path(cells[shades == shade], _SQUARE) for shade in range(SHADES + 1)]


def _path(cells: Iterable[Any], shape: str) -> str:
    return "".join(f"M{column} {row}{shape}" for row, column in np.asarray(cells).tolist())
