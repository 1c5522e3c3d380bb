"""Plays several runs of a game as one population, with the numbers that each would give alone."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from mesa_learners.engine.world import FIRST_TUNER_SETTING, FIRST_VARIABLE, TUNER_TABLES
from mesa_learners.games.playing.driver import FOREVER, Driver
from mesa_learners.games.population.layouts import NotTogetherError, population_for
from mesa_learners.games.population.state import Population
from mesa_learners.jit.code import is_ours
from mesa_learners.model import Columns, LearningModel
from mesa_learners.overrides import is_stock

# Enough to fill the vector lanes and to hide each call's cost, and few enough for the caches.
_AGENTS_AT_ONCE, _TABLE_BYTES_AT_ONCE = 160, 2**19
_MOST_ROW_BYTES = 2**30
_PLACE_FIELDS = ("first_row", "run", "first_other", "own_controller", "controller", "route")


def play(
    game: Any,
    parameters: Mapping[str, Any],
    seeds: Sequence[int],
    steps: int | None,
    every: int,
    should_stop: Callable[[], bool] | None,
) -> list[Columns] | None:
    """Return each run's rows, or `None` if something in the runs needs a model of its own."""
    if not (seeds and is_stock(game, "__init__")):
        return None
    model = game(run_seed=seeds[0], **parameters)
    plan, size = model._driver.plan, model.parameters.cycles_per_step
    if (
        model._players.are_registered
        or model._driver._pauses
        or plan.generators - {"rng"}
        or not model.can_skip_mesa()
        or not (steps or model.ends_by_itself)
        or _depends_on_seed(model, parameters)
    ):
        return None
    # A run that ends by itself is taken to last some thirty times its wait for stability.
    expected = min(
        steps * size if steps else FOREVER, 30 * (model.parameters.stop_when_stable or FOREVER)
    )
    if len(seeds) * expected // (every * size) * model._latest.nbytes > _MOST_ROW_BYTES:
        return None
    table_bytes = max(model._population.storage["cells"].nbytes, 1)
    at_once = min(_AGENTS_AT_ONCE // model.parameters.n_agents, _TABLE_BYTES_AT_ONCE // table_bytes)
    n_groups = -(-len(seeds) // max(at_once, 1))
    cycles, results = min(steps * size, FOREVER) if steps else FOREVER, []
    try:
        for group in np.array_split(np.array(seeds), n_groups):
            results += _play_group(model, parameters, group.tolist(), cycles, every, should_stop)
    except NotTogetherError:
        return None
    return results


def _depends_on_seed(model: Any, parameters: Mapping[str, Any]) -> bool:
    """Say whether what the game's methods read, or its first values, differ with the seed."""
    names = model._driver.plan.scope.attributes
    if not names and not model._population.rules.gives_values and is_stock(model, "allowed"):
        return False
    if is_ours(type(model)):
        return False
    other = type(model)(run_seed=model.run_seed ^ 1, **parameters)
    pairs = [(getattr(model, name), getattr(other, name)) for name in names]
    pairs.append((model._population.rules.first_values, other._population.rules.first_values))
    fresh = np.random.default_rng(model.run_seed).bit_generator.state
    return model.rng.bit_generator.state != fresh or not all(
        np.array_equal(*each) for each in pairs
    )


def _play_group(
    model: Any,
    parameters: Mapping[str, Any],
    seeds: list[int],
    cycles: int,
    every: int,
    should_stop: Callable[[], bool] | None,
) -> list[Columns]:
    population, size = population_for(model, seeds), model.parameters.cycles_per_step
    for field in ("n_recorded_kinds", "records_slopes", "records_counts"):
        population.storage.world.write(field, model._population.storage.world.read(field))
    latest = np.zeros(len(model._latest) * len(seeds), np.int64)
    driver = Driver(model, population, latest, lambda: [*map(np.random.default_rng, seeds)])
    driver.observe()
    population.players("state")[:] = population.players("next_state")
    finals: dict[int, dict[str, float]] = {}

    def measure(run: int) -> None:
        alone = type(model)(run_seed=seeds[run], **parameters)
        _copy_run(population, run, alone._population)
        alone._players.follow_births()
        if generator := population.storage.kept.get(("generator", run)):
            alone.rng.bit_generator.state = generator.bit_generator.state
        alone._latest[:] = latest.reshape(-1, len(seeds))[:, run]
        if alone._driver.is_stable():
            alone._end_as_stable()
        finals[run] = alone.final_measures()

    has_finals = type(model).final_measures is not LearningModel.final_measures
    rows = driver.record(cycles, size, every * size, should_stop, measure if has_finals else None)
    return [
        model._as_columns(each)
        | {name: np.full(each.shape[1], value) for name, value in finals.get(run, {}).items()}
        for run, each in enumerate(rows)
    ]


def _copy_run(source: Population, run: int, target: Population) -> None:
    """Bring a lone run's population to the state of one of several."""
    theirs, ours, size = source.storage, target.storage, target.size
    players = slice(run * size, (run + 1) * size)
    target.players("next_kind")[:] = theirs.agents["kind"][players]
    target.give_births(0, size)
    kept = [ours.agents.numbers[name] for name in _PLACE_FIELDS]
    copied = [field for field in range(len(ours.agents.cells)) if field not in kept]
    ours.agents.cells[copied, :size] = theirs.agents.cells[copied, players]
    first = theirs.agents["first_row"][players.start] * source.n_actions
    n_cells = int(target.room[:size].sum()) * source.n_actions
    ours["cells"][:n_cells] = theirs["cells"][first : first + n_cells]
    old, new = theirs.agents["controller"][players], target.players("controller")
    ours.controllers.cells[:, new] = theirs.controllers.cells[:, old]
    if len(ours.alpha_tuners):
        for table in TUNER_TABLES:
            into, tuners = getattr(ours, table), getattr(theirs, table)
            into.cells[FIRST_TUNER_SETTING:, new] = tuners.cells[FIRST_TUNER_SETTING:, old]
            into["stream"][new] = tuners["stream"][old]
    ours.runs.cells[FIRST_VARIABLE:, 0] = theirs.runs.cells[FIRST_VARIABLE:, run]
    for field in ("total_reward", "last_change"):
        ours.runs.write(field, theirs.runs.read(field, run))
    for field in ("cycle", "next_imitation"):
        ours.world.write(field, theirs.world.read(field))
