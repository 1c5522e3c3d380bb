"""Games of a user's own, against JAX and against Numba written for one game alone."""

import functools
import itertools
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any

from pydantic import Field

import batch
from benchmarks import baseline_lattice, baseline_pricing
from benchmarks.harness import Result, Work, median_rates, one_core
from mesa_learners import GameModel, GameParameters, compiled
from mesa_learners.games import MatrixGame, Pricing

_seeds = itertools.count()


class PlainDilemma(GameModel):
    """The baseline's prisoner's dilemma, as a user would write it."""

    actions = ("defect", "cooperate")
    n_states = baseline_lattice.N_STATES
    graph, policy, epsilon = "lattice", "epsilon-greedy", baseline_lattice.EPSILON
    learning_rate, discount = baseline_lattice.RATE, baseline_lattice.DISCOUNT

    class Parameters(GameParameters):
        """The game's own."""

        temptation: float = Field(baseline_lattice.TEMPTATION, ge=0)

    def payoff(self, me: Any, others: Sequence[Any]) -> float:
        """Return the mean payoff against the neighbors."""
        payoffs, total = ((0.1, self.temptation), (0.0, 1.0)), 0.0
        for other in others:
            total += payoffs[me.action][other.action]
        return total / len(others)

    def observe(self, me: Any, others: Sequence[Any]) -> int:
        """Return one's own action, and how many neighbors cooperated."""
        cooperators = 0
        for other in others:
            cooperators += other.action
        return 5 * me.action + cooperators


class Dilemma(PlainDilemma):
    """The same, compiled."""

    @compiled
    def payoff(self, me: Any, others: Sequence[Any]) -> float:
        """Return the mean payoff against the neighbors."""
        payoffs, total = ((0.1, self.temptation), (0.0, 1.0)), 0.0
        for other in others:
            total += payoffs[me.action][other.action]
        return total / len(others)

    @compiled
    def observe(self, me: Any, others: Sequence[Any]) -> int:
        """Return one's own action, and how many neighbors cooperated."""
        cooperators = 0
        for other in others:
            cooperators += other.action
        return 5 * me.action + cooperators


def _by_run(game: Any, side: int, cycles: int) -> Work:
    """Return work that plays the first cycles of a new model, construction included."""
    return lambda: side**2 * len(game(n_agents=side**2, run_seed=next(_seeds)).run(cycles))


def _in_jax(side: int, cycles: int) -> Work:
    return lambda: side**2 * baseline_lattice.cooperation(side, cycles, 0).block_until_ready().size


def _pricing_by_hand(runs: int) -> Work:
    model = Pricing()
    profits = model.market.profits(model.prices, model.appeal[:, None]).T.copy()
    play = baseline_pricing.periods_until_stable
    return lambda: sum(2 * play(profits, next(_seeds)) for _ in range(runs))


def _pricing_experiment(runs: int) -> float:
    keys = {"model": "pricing", "runs": runs, "record_every": 10**9, "seed": next(_seeds)}
    table = batch.run(keys, workers=1, progress=False)
    return 2 * float(table.groupby("run").cycle.max().sum())


def _in_a_new_process(code: str) -> float:
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, check=True)
    return float(done.stdout)


_COMPILING = """
import time
from benchmarks.games import Dilemma, MatrixGame
MatrixGame(graph="lattice", policy="epsilon-greedy").run(1)
start = time.perf_counter()
Dilemma().run(1)
print(time.perf_counter() - start)
"""
_MEMORY = """
import re
from benchmarks.games import Dilemma
Dilemma(n_agents=10**6).run(10)
print(int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) / 1e3)
"""


def _copying_the_best() -> float:
    start = time.perf_counter()
    nowak_and_may = {"T": 1.85, "R": 1, "P": 0, "S": 0, "combine": "sum", "self_play": True}
    MatrixGame(
        agent_type="always-cooperate:9,always-defect:1",
        placement="random",
        imitation="best",
        graph="moore",
        n_agents=400**2,
        **nowak_and_may,
    ).run(400)
    return time.perf_counter() - start


def measure(quick: bool) -> list[Result]:
    """Time a lattice game, pricing and imitation."""
    rates = functools.partial(median_rates, turns=1 if quick else 3)
    results = []
    for side, cycles, target in ((100, 3000, 2.5), (1000, 100, 2)):
        in_jax, ours = rates(_in_jax(side, cycles), _by_run(Dilemma, side, cycles))
        results += [
            Result(f"JAX, {side}×{side}", in_jax / 1e6, "million agent-steps/s"),
            Result(f"a compiled game, {side}×{side}", ours / in_jax, "× JAX", at_least=target),
        ]
    (plain,) = rates(_by_run(PlainDilemma, 30, 500))
    by_hand, ours = rates(_pricing_by_hand(9), functools.partial(_pricing_experiment, 27))
    with one_core():
        compiling = min(_in_a_new_process(_COMPILING) for _ in range(2))
        copying = min(_copying_the_best() for _ in range(2))
    return [
        *results,
        Result("the same game in plain Python", plain / 1e6, "million agent-steps/s"),
        Result("peak memory at 1000×1000", _in_a_new_process(_MEMORY), "MB", at_most=2000),
        Result("compiling a new game", compiling, "s", at_most=2),
        Result("pricing by hand", by_hand / 1e6, "million agent-steps/s"),
        Result("pricing in an experiment", ours / by_hand, "× by hand", at_least=0.7),
        Result("copying the best, 400×400, 400 cycles", copying, "s", at_most=5),
    ]
