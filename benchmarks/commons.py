"""The commons model against JAX and plain Mesa, in agent-steps a second."""

import functools
import itertools
import tracemalloc
from collections.abc import Sequence
from typing import Any

import mesa
import networkx as nx

import batch
from benchmarks import baseline_jax
from benchmarks.baseline_mesa import Pasture
from benchmarks.harness import Result, Work, median_rates
from commons_model import CommonsAgent, CommonsModel, agent_types, register
from mesa_learners import compiled

CYCLES = 3000

SHAPES: dict[str, dict[str, Any]] = {
    "ring of 7, neighborhood 2": {"n_agents": 7, "neighborhood_size": 2},
    "ring of 50, neighborhood 6": {"n_agents": 50, "neighborhood_size": 6},
    "ring of 300, neighborhood 12": {"n_agents": 300, "neighborhood_size": 12},
    "scale-free graph of 200": {"graph": nx.barabasi_albert_graph(200, 2, seed=1)},
    "mix gf-int:7,nf:3": {"agent_type": "gf-int:7,nf:3"},
    "mix steward:12,gf-sv:9,sarsa:4": {"agent_type": "steward:12,gf-sv:9,sarsa:4"},
}
BUILT_IN = list(agent_types)


@register("python-filter")
class PythonFilter(CommonsAgent):
    """A user's filter, as plain Python."""

    def filter(self, others: Sequence[Any]) -> float:
        """Halve the distance from the mean."""
        return (self.reward + self.neighborhood_mean) / 2


@register("compiled-filter")
class CompiledFilter(CommonsAgent):
    """The same filter, compiled."""

    filter = compiled(PythonFilter.filter)


_seeds = itertools.count()


def by_run(runs: int, cycles: int, **parameters: Any) -> Work:
    """Return work that builds and runs models."""

    def work() -> float:
        for _ in range(runs):
            model = CommonsModel(run_seed=next(_seeds), **parameters)
            model.run(cycles)
        return runs * cycles * model.n_agents

    return work


def on_one_model(agent_steps: int, by_step: bool = False, **parameters: Any) -> Work:
    """Return work that goes on with a model which is already built."""
    model = CommonsModel(run_seed=next(_seeds), **parameters)
    cycles = agent_steps // model.n_agents

    def work() -> float:
        if by_step:
            for _ in range(cycles):
                model.step()
        else:
            model.run(cycles)
        return cycles * model.n_agents

    return work


def by_batch_run(model_type: type, runs: int, steps: int = CYCLES, **parameters: Any) -> Work:
    """Return work that calls `mesa.batch_run`, collecting every step."""

    def work() -> float:
        sweep = {"run_seed": range(runs), **parameters}
        options = {"max_steps": steps, "data_collection_period": 1, "display_progress": False}
        rows = mesa.batch_run(model_type, sweep, **options)
        return len(rows) * parameters.get("cycles_per_step", 1) * 10

    return work


def in_an_experiment(runs: int = 2000) -> float:
    """Run an experiment on one worker."""
    keys = {"model": "commons", "runs": runs, "steps": CYCLES, "record_every": 100}
    batch.run(keys | {"seed": next(_seeds)}, workers=1, progress=False)
    return runs * CYCLES * 10


def in_jax() -> float:
    """Run the JAX baseline at its best batch size."""
    totals = baseline_jax.total_rewards(baseline_jax.BEST_BATCH, CYCLES, next(_seeds))
    return totals.block_until_ready().size * baseline_jax.AGENTS


def bytes_per_agent(n_agents: int) -> float:
    """Return the peak memory of building and running a ring, for each agent."""
    tracemalloc.start()
    CommonsModel(n_agents=n_agents, run_seed=1).run(2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak / n_agents


def measure(quick: bool) -> list[Result]:
    """Time the model through each interface."""
    rates = functools.partial(median_rates, turns=1 if quick else 5)
    results = []

    def against(name: str, baseline: Work, works: dict[str, tuple[Work, float | None]]) -> None:
        base, *ours = rates(baseline, *(work for work, _ in works.values()))
        results.append(Result(name, base / 1e6, "million agent-steps/s"))
        for (title, (_, target)), rate in zip(works.items(), ours, strict=True):
            results.append(Result(title, rate / base, f"× {name}", at_least=target))

    others = SHAPES | {name: {"agent_type": name} for name in BUILT_IN if name != "gf-int"}
    against(
        "JAX",
        in_jax,
        {
            "gf-int, an experiment of many runs, recorded every 100": (in_an_experiment, 10),
            "gf-int, many runs by run(), construction included": (by_run(100, CYCLES), None),
            "gf-int, one long run": (by_run(1, 400_000), 8),
            **{name: (on_one_model(2 * 10**6, **given), 8) for name, given in others.items()},
        },
    )
    against(
        "plain Mesa",
        by_batch_run(Pasture, 1),
        {
            "gf-int by run(), construction included": (by_run(100, CYCLES), None),
            "gf-int by step()": (on_one_model(10**5, by_step=True), None),
            "batch_run, every cycle": (by_batch_run(CommonsModel, 4), 5),
            "batch_run, cycles_per_step=100": (
                by_batch_run(CommonsModel, 80, CYCLES // 100, cycles_per_step=100),
                100,
            ),
            "a plain-Python filter, by run()": (by_run(2, CYCLES, agent_type="python-filter"), 2),
            "a plain-Python filter, by batch_run": (
                by_batch_run(CommonsModel, 2, agent_type="python-filter"),
                2,
            ),
        },
    )
    built_in, users, small, large = rates(
        on_one_model(2 * 10**6, agent_type="nf"),
        on_one_model(2 * 10**6, agent_type="compiled-filter"),
        on_one_model(4 * 10**6, n_agents=1000),
        on_one_model(4 * 10**6, n_agents=100_000),
    )
    growth = bytes_per_agent(100_000) / bytes_per_agent(10_000)
    return [
        *results,
        Result("a user's compiled filter", built_in / users, "× the time of nf", at_most=2),
        Result("100,000 agents", small / large, "× the cost per agent-step of 1,000", at_most=3),
        Result("100,000 agents", growth, "× the memory per agent of 10,000", at_most=1.1),
    ]
