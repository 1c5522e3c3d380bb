"""The maze model's speed and memory."""

import contextlib
import functools
import io
import os
import statistics
import subprocess
import sys
import tarfile
import tempfile
import warnings
from pathlib import Path
from typing import Any

import mesa
import numpy as np

from benchmarks import baseline_maze
from benchmarks.harness import Result, median_rates, one_core
from maze_model import MazeModel, methods

RELEASE = "94d1463"
ROOT = Path(__file__).parents[1]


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
    large = scattered_maze(64) | {"n_users": 3 if quick else 10}
    cases = {
        "Sutton's maze, run()": (by_run, {}, 60),
        "Sutton's maze, step()": (by_step, {}, None),
        "Sutton's maze, batch_run": (by_batch_run, {}, None),
        "64×64, run()": (by_run, large, 30),
        "64×64 with only 2,000 steps a user, run()": (
            by_run,
            large | {"steps_per_user": 2000},
            None,
        ),
    }
    results = []
    for method in ("mula-roulette", "mula-pooled", "mula-kindred") if quick else methods:
        for name, (way, maze, target) in cases.items():
            parameters = maze | {"method": method, "planning_steps": 50}
            work = functools.partial(_work, way, parameters, updates(parameters))
            turns = 9 if not maze else 1 if quick else 3
            plain, rate = median_rates(lambda: baseline_maze.run(3000), work, turns=turns)
            has_target = method.startswith("mula") and method != "mula-kindred"
            title = f"{method}, 50 planning updates, {name}"
            results.append(
                Result(title, rate / plain, "× plain Python", target if has_target else None)
            )
    return results


def _many_users(quick: bool) -> list[Result]:
    results = []
    for method, most, bound in (
        ("mula-roulette", 1000, 10),
        ("mula-pooled", 10_000, 2),
        ("mula-kindred", 10_000, 2),
    ):
        runs = [{"method": method, "n_users": n, "steps_per_user": 200} for n in (100, most)]
        works = [functools.partial(_work, by_run, run, run["n_users"]) for run in runs]
        few, many = median_rates(*works, turns=1 if quick else 3)
        title = f"{method}: cost of a step with {most:,} users"
        results.append(Result(title, few / many, "× that with 100", at_most=bound))
    return results


# Each line of input is a number of users, and is answered by the steps a second with so many.
_OWN_PROBLEM = """
import sys, time
from maze_model import MultiUserLearner

for line in sys.stdin:
    n_users = int(line)
    learner, steps = MultiUserLearner(4, seed=1, method=sys.argv[1]), max(6000, 20 * n_users)
    start = time.process_time()
    for step in range(steps):
        user, state = step % n_users, step * 7 % 101
        learner.learn(user, learner.act(user, state) == 0, (state + 1) % 101)
    print(steps / (time.process_time() - start), flush=True)
"""


def _own_problem_rates(*cases: tuple[Path, str, int], turns: int) -> list[float]:
    """Time `MultiUserLearner` in turns, for each case's source folder, method and users."""
    with one_core(), contextlib.ExitStack() as stack:
        children = [
            stack.enter_context(
                subprocess.Popen(
                    [sys.executable, "-c", _OWN_PROBLEM, method],
                    cwd=folder,
                    env=os.environ | {"PYTHONPATH": str(folder)},
                    stdin=subprocess.PIPE,
                    stdout=subprocess.PIPE,
                    text=True,
                )
            )
            for folder, method, _ in cases
        ]
        rates: list[list[float]] = [[] for _ in cases]
        for _ in range(turns + 1):
            for child, (*_, n_users), found in zip(children, cases, rates, strict=True):
                print(n_users, file=child.stdin, flush=True)
                found.append(float(child.stdout.readline()))
    return [statistics.median(found[1:]) for found in rates]


def _own_problem(quick: bool) -> list[Result]:
    few, many = _own_problem_rates(*[(ROOT, "mula-kindred", n) for n in (100, 10_000)], turns=1)
    title = "MultiUserLearner, mula-kindred: cost of a step with 10,000 users"
    results = [Result(title, few / many, "× that with 100", at_most=2)]
    archive = subprocess.run(["git", "archive", RELEASE], cwd=ROOT, capture_output=True)
    if archive.returncode:
        warnings.warn(f"Commit {RELEASE} is not at hand to compare with.", stacklevel=1)
        return results
    with (
        tempfile.TemporaryDirectory() as folder,
        tarfile.open(fileobj=io.BytesIO(archive.stdout)) as tar,
    ):
        tar.extractall(folder, filter="data")
        names = ("mula-pooled", "mula-kindred")
        cases = (Path(folder), "mula-pooled", 10), *[(ROOT, name, 10) for name in names]
        released, *rates = _own_problem_rates(*cases, turns=5 if quick else 11)
    for name, rate in zip(names, rates, strict=True):
        title = f"MultiUserLearner, {name}, act and learn ({rate:,.0f} a second)"
        results.append(Result(title, rate / released, f"× mula-pooled at {RELEASE}", 3))
    return results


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
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # Of too few steps.
        results = _against_plain_python(quick) + _many_users(quick)
    results += _own_problem(quick)
    if not quick and sys.platform == "linux":
        megabytes = _in_new_process(_LARGE_MAP) * 1024 / 10**6
        title = "Peak memory: a 256×256 maze, 10 users, a million steps"
        results.append(Result(title, megabytes, "MB", at_most=1000))
    return results
