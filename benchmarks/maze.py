"""The maze model's speed and memory."""

import functools
import subprocess
import sys
from typing import Any

import mesa
import numpy as np

from benchmarks import baseline_maze
from benchmarks.harness import Result, median_rates
from maze_model import MazeModel, MultiUserLearner, methods


def scattered_maze(side: int) -> dict[str, Any]:
    """Return the parameters of a square maze with a tenth of it walls and half of it stochastic."""
    cells = np.where(np.random.default_rng(side).random((side, side)) < 0.1, "#", ".")
    cells[0], cells[:, -1] = ".", "."
    cells[0, 0], cells[-1, -1] = "S", "G"
    return {"maze": "\n".join(map("".join, cells)), "stochastic_cells": side**2 // 2}


def updates(parameters: dict[str, Any]) -> int:
    """Return the Q updates of a whole run. M-MULA has nobody to rehearse with its first user."""
    given = MazeModel.Parameters.check(parameters)
    method = methods[given.method]
    rounds = method.planning_rounds * given.n_users
    rounds += given.n_users - 1 if method.controller_type.rule else 0
    return given.steps_per_user * (given.n_users + rounds * given.planning_steps)


def by_run(parameters: dict[str, Any]) -> None:
    """Build a model, and run it with `run`."""
    MazeModel(run_seed=1, **parameters).run()


def by_step(parameters: dict[str, Any]) -> None:
    """Build a model, and run it with `step`."""
    model = MazeModel(run_seed=1, **parameters)
    while model.running:
        model.step()


def by_batch_run(parameters: dict[str, Any]) -> None:
    """Run a model with `mesa.batch_run`, collecting every record."""
    sweep = parameters | {"run_seed": 1}
    mesa.batch_run(MazeModel, sweep, data_collection_period=1, display_progress=False)


def _work(way: Any, parameters: dict[str, Any], units: float) -> float:
    way(parameters)
    return units


def _against_plain_python(quick: bool) -> list[Result]:
    sizes = {"Sutton's maze": {}, "64×64": scattered_maze(64)}
    ways = {"run()": by_run, "step()": by_step, "batch_run": by_batch_run}
    results = []
    for method in ("mula-roulette", "mula-pooled") if quick else methods:
        cases = {
            (size, name): functools.partial(_work, way, parameters, updates(parameters))
            for size, maze in sizes.items()
            for parameters in [maze | {"method": method, "planning_steps": 50}]
            for name, way in ways.items()
        }
        plain, *rates = median_rates(
            lambda: baseline_maze.run(3000), *cases.values(), turns=1 if quick else 3
        )
        for (size, name), rate in zip(cases, rates, strict=True):
            has_target = methods[method].controller_type.rule and (size, name) == next(iter(cases))
            title = f"{method}, 50 planning updates, {size}, {name}"
            results.append(
                Result(title, rate / plain, "× plain Python", 50 if has_target else None)
            )
    return results


def _many_users(quick: bool) -> list[Result]:
    results = []
    for method in ("mula-roulette", "mula-pooled"):
        runs = [{"method": method, "n_users": n, "steps_per_user": 200} for n in (100, 1000)]
        works = [functools.partial(_work, by_run, run, run["n_users"]) for run in runs]
        few, many = median_rates(*works, turns=1 if quick else 3)
        title = f"{method}: cost of a step with 1,000 users"
        results.append(Result(title, few / many, "× that with 100", at_most=10))
    return results


def _own_problem() -> float:
    learner, steps = MultiUserLearner(4, seed=1), 3000
    for step in range(steps):
        user, state = step % 10, step * 7 % 101
        learner.learn(user, learner.act(user, state) == 0, (state + 1) % 101)
    return steps


def _in_new_process(code: str) -> float:
    command = [sys.executable, "-c", f"from benchmarks.maze import *\n{code}"]
    return float(subprocess.check_output(command))


# A child inherits its parent's ru_maxrss, so the peak is read from /proc.
_LARGE_MAP = """
by_run(scattered_maze(256) | {"method": "mula-pooled", "steps_per_user": 100_000})
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""


def measure(quick: bool) -> list[Result]:
    """Time every method through every interface, and measure the largest cases."""
    results = _against_plain_python(quick) + _many_users(quick)
    results.append(
        Result("MultiUserLearner, act and learn", *median_rates(_own_problem), "steps/s")
    )
    if not quick and sys.platform == "linux":
        megabytes = _in_new_process(_LARGE_MAP) * 1024 / 10**6
        title = "Peak memory: a 256×256 maze, 10 users, a million steps"
        results.append(Result(title, megabytes, "MB", at_most=1000))
    return results
