"""A row of measures: their names, and the phase that works them out."""

from collections.abc import Sequence

from mesa_learners.engine.game_phases import count_actions
from mesa_learners.engine.world import FIRST_VARIABLE
from mesa_learners.jit.compiling import part
from mesa_learners.jit.views import Row, floats_of, span, window

N_SUMS = 3
"""The `sums` of each kind. They and its `tallies` of actions are 0 between two rows."""
_REWARD, _ALPHA, _BETA = range(N_SUMS)


def measure_names(
    actions: Sequence[str],
    variables: Sequence[str],
    types: Sequence[str],
    slopes: bool,
    counts: bool,
) -> list[tuple[str, bool]]:
    """Return the name of each measure that `measure` writes, and whether it is a whole number."""
    shared = [*((name, True) for name in actions), *[("alpha", False), ("beta", False)] * slopes]
    of_type = [("reward", False), *shared, *[("count", True)] * counts]
    return [
        ("cycle", True),
        ("total_reward", False),
        *((name, False) for name in variables),
        *shared,
        *((f"{name}_{each}", is_whole) for each in types for name, is_whole in of_type),
    ]


@part
def _measure_kinds(world: Row, run: int, place: int, step: int) -> None:
    index, end = run * world.n_agents, (run + 1) * world.n_agents
    while index < end:  # A stretch of one kind at a time, whose sums can stay in registers.
        kind = world.agents[index].kind
        sums = window(world.sums, kind * N_SUMS, N_SUMS)
        reward, alpha, beta = sums[_REWARD], sums[_ALPHA], sums[_BETA]
        while index < end and world.agents[index].kind == kind:
            agent, index = world.agents[index], index + 1
            reward += agent.reward
            world.tallies[kind * world.n_actions + agent.action] += 1
            if world.records_slopes:
                alpha += world.controllers[agent.controller].alpha
                beta += world.controllers[agent.controller].beta
        sums[_REWARD], sums[_ALPHA], sums[_BETA] = reward, alpha, beta
    for kind in range(world.n_recorded_kinds):
        sums, count = window(world.sums, kind * N_SUMS, N_SUMS), 0
        for action in range(world.n_actions):
            tally = world.tallies[kind * world.n_actions + action]
            world.int_rows[place + (1 + action) * step], count = tally, count + tally
            world.tallies[kind * world.n_actions + action] = 0
        size = max(count, 1)
        world.float_rows[place] = sums[_REWARD] / size
        place += (1 + world.n_actions) * step
        if world.records_slopes:
            world.float_rows[place] = sums[_ALPHA] / size
            world.float_rows[place + step] = sums[_BETA] / size
            place += 2 * step
        sums[_REWARD] = sums[_ALPHA] = sums[_BETA] = 0.0
        if world.records_counts:
            world.int_rows[place] = count
            place += step


def measure(world: Row, start: int, stop: int) -> None:
    """Write the last cycle's measures of some runs into the rows, `[column, run, row]`."""
    step = world.n_runs * world.n_rows
    for run in range(start, stop):
        place = run * world.n_rows + world.row
        world.int_rows[place] = world.cycle - 1
        world.float_rows[place + step] = world.runs[run].total_reward
        place += 2 * step
        for variable in range(world.n_variables):
            world.float_rows[place] = floats_of(world.runs, FIRST_VARIABLE + variable)[run]
            place += step
        if not world.has_counts:
            count_actions(world, run)
        for action in range(world.n_actions):
            world.int_rows[place] = world.counts[run * world.n_actions + action]
            place += step
        if world.records_slopes:
            alpha = beta = 0.0
            for index in span(run * world.n_agents, (run + 1) * world.n_agents):
                controller = world.controllers[world.agents[index].controller]
                alpha, beta = alpha + controller.alpha, beta + controller.beta
            world.float_rows[place] = alpha / world.n_agents
            world.float_rows[place + step] = beta / world.n_agents
            place += 2 * step
        if world.n_recorded_kinds:
            _measure_kinds(world, run, place, step)
