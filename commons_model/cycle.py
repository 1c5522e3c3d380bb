"""The order of a cycle's phases. `step()` and `run()` both drive this one loop."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from commons_model import phases
from commons_model.world import FUNCTION, World
from mesa_learners.jit.compiling import loop

# What the loop pauses for. A number from 0 up asks that agent to filter its reward.
DONE, BREATH, FAULT, SCHEDULE = -1, -2, -3, -4
ACT, CONTROL, LEARN, STEP = (-(8 << phase) for phase in range(4))

# Python sees Ctrl-C only when the loop pauses.
_AGENT_STEPS_PER_BREATH = 1_000_000


@loop
def cycles(world: World, rows: Any, cycles_per_row: int) -> Iterator[int]:
    """Fill `rows[column, row]` with measures, yield `DONE`, and do so again when resumed.

    The loop pauses wherever Python has a part in a phase, so agents written in Python slow
    down nobody else.
    """
    # Numba would copy a row that was held across a yield, so the game is looked up each time.
    n_agents = len(world.players)
    row = cycles_in_row = work = 0
    while True:
        if row == cycles_in_row == 0:
            phases.resume(world)
        if world.game[0].schedule == FUNCTION:
            yield SCHEDULE
        world.game[0].is_mid_cycle = True
        phases.act(world)
        if world.game[0].python_phases & -ACT:
            yield ACT
        phases.pay(world)
        phases.control(world)
        if world.game[0].python_phases & -CONTROL:
            yield CONTROL
        start: Any = np.int64(0)
        while start < n_agents:
            index = phases.filter_from(world, start)
            if index < n_agents:
                yield index
                phases.publish(world, index, world.players[index].filtered)
            start = index + 1
        phases.learn(world)
        if world.game[0].python_phases & -LEARN:
            yield LEARN
        phases.adapt(world)
        if world.game[0].faulty_agent:
            yield FAULT
        world.game[0].cycle += 1
        if len(world.type_measures):
            phases.measure_types(world)
        world.game[0].is_mid_cycle = False
        if world.game[0].python_phases & -STEP:
            yield STEP

        cycles_in_row, work = cycles_in_row + 1, work + n_agents
        if cycles_in_row == cycles_per_row:
            for column in range(len(world.cells)):
                rows[column, phases.unsigned(row)] = world.cells[column]
            row, cycles_in_row = row + 1, 0
        if row == rows.shape[1]:
            row = work = 0
            yield DONE
        elif work > _AGENT_STEPS_PER_BREATH:
            work = 0
            yield BREATH
