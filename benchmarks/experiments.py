"""Experiments through the command line: memory, scaling and overhead."""

import contextlib
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import psutil
import tomli_w

import batch
from batch.models.finding import find_model
from benchmarks.harness import Result, one_core

_CYCLES = 3000
_COMMONS = {"model": "commons", "steps": _CYCLES, "record_every": 5}


@dataclass(frozen=True)
class Cost:
    """A command's time, and the most memory that any one of its processes held."""

    seconds: float
    megabytes: float


def command(*words: object) -> Cost:
    """Run `mesa-learners` in a new process, and watch it and its workers."""
    start, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(
            [sys.executable, "-m", "batch", *map(str, words)],
            stdout=log,
            stderr=log,
        )
        while process.poll() is None:
            with contextlib.suppress(psutil.Error):
                peak = max(
                    peak, *(each.memory_info().rss for each in (process, *process.children()))
                )
            time.sleep(min((time.perf_counter() - start) / 50, 0.1))
        if process.returncode:
            log.seek(0)
            raise subprocess.SubprocessError(log.read())
    return Cost(time.perf_counter() - start, peak / 1e6)


def study(keys: dict[str, Any], workers: int) -> Cost:
    """Run and report an experiment, and delete its results."""
    with tempfile.TemporaryDirectory() as folder:
        (file := Path(folder, "study.toml")).write_text(tomli_w.dumps(keys), encoding="utf-8")
        return command("run", file, "--out", Path(folder, "out"), "--workers", workers)


def bare_seconds(name: str, runs: int, **parameters: Any) -> float:
    """Return the time of `runs` calls of `run()`, construction included, once compiled."""
    model = find_model(name)
    model(**parameters).run(1)
    start = time.perf_counter()
    for seed in range(runs):
        model(run_seed=seed, **parameters).run()
    return time.perf_counter() - start


def _large_study(quick: bool) -> Iterator[Result]:
    runs = 10_000 if quick else 100_000
    keys = _COMMONS | {"parameters": {"agent_type": "gf-int"}}
    with one_core():
        # Before and after, so that a drift in the machine's speed falls on both sides.
        bare = bare_seconds("commons", runs // 10)
        alone = study(keys | {"runs": runs}, 1)
        bare = 5 * (bare + bare_seconds("commons", runs // 10))
    whole, tenth = (study(keys | {"runs": count}, 2) for count in (runs, runs // 10))
    name = f"{runs:,} gf-int runs, run and reported"
    most = max(whole.megabytes, alone.megabytes)
    yield Result(f"{name}: two workers", whole.seconds, "s")
    yield Result(f"{name}: largest process", most, "MB", at_most=1000)
    growth = whole.megabytes / tenth.megabytes
    yield Result(f"{name}: memory against a tenth as many", growth, "×", at_most=1.2)
    # Starting up and reporting use one core, and weigh on a short study.
    speed_up = alone.seconds / whole.seconds
    yield Result(f"{name}: two workers against one", speed_up, "×", at_least=None if quick else 1.7)
    yield Result(f"{name}: time against bare run()", alone.seconds / bare, "×", at_most=2)


def _every_type(quick: bool) -> Iterator[Result]:
    """Time each type through the command, less the time of a study of one run."""
    for name in ("commons", "maze"):
        model, keys = find_model(name), _COMMONS if name == "commons" else {"model": name}
        types = list(model.types)
        with one_core():
            bare_seconds(name, 1)
            fixed = study(keys | {"runs": 1}, 1).seconds
            yield Result(f"Command line: one {name} run, reported", fixed, "s")
            for group in [types] if quick else [[each] for each in types]:
                conditions = [{model.type_parameter: each} for each in group]
                # Enough runs that the noise in the start-up time does not show.
                runs = int(5 * 6 / sum(bare_seconds(name, 5, **each) for each in conditions)) + 1
                bare = sum(bare_seconds(name, runs, **each) for each in conditions)
                swept = {"runs": runs, "parameters": {model.type_parameter: group}}
                ratio = (study(keys | swept, 1).seconds - fixed) / bare
                label = f"all {len(types)} {name} types" if quick else group[0]
                yield Result(f"Command line: {label}, time against run()", ratio, "×", at_most=2)


def _own_cost(quick: bool) -> Iterator[Result]:
    """Time the runner alone, on a model that hands over rows which were made beforehand."""
    commons = find_model("commons")
    rows = {name: column[::100].copy() for name, column in commons().run_steps(_CYCLES).items()}

    class Instant(commons):
        @classmethod
        def run_together(cls, parameters, seeds, steps, every, should_stop=None):
            return [dict(rows) for _ in seeds]

    runs = 20_000 if quick else 200_000
    keys = _COMMONS | {"model": Instant, "runs": runs, "record_every": 100}
    with tempfile.TemporaryDirectory() as folder:
        start = time.process_time()
        batch.run_study(keys, folder, workers=1, progress=False)
        seconds = time.process_time() - start
    yield Result("The runner's own CPU time for a run of 30 rows", 1e6 * seconds / runs, "µs")


def _invasion(quick: bool) -> Iterator[Result]:
    """Time `invade` with its defaults, from the command to the report."""
    types = list(find_model("commons").types)[: 8 if quick else None]
    with tempfile.TemporaryDirectory() as folder:
        seconds = command("invade", "commons", *types, "--out", folder, "--workers", 2).seconds
    name = f"Invasions among {len(types)} commons types, two workers"
    yield Result(name, seconds, "s", at_most=None if quick else 120)


def measure(quick: bool) -> list[Result]:
    """Return the figures. `quick` uses a tenth of the runs, and times all types in one study."""
    return [*_own_cost(quick), *_large_study(quick), *_every_type(quick), *_invasion(quick)]
