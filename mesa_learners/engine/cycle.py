"""The loop that plays cycles. `step()`, `run()` and experiments all drive it.

A cycle is a list of calls, each of one phase for a range of agents, controllers or runs. A phase
is called by its address, so this loop is compiled once for all games and types. Where a phase is
written in Python, the loop returns its number, and goes on when it is called again.
"""

from mesa_learners.jit.compiling import part
from mesa_learners.jit.views import Row, call

# What a phase ranges over. A run's phase has one address; the others' are in `routes`.
RUNS, AGENTS, LEARNING_AGENTS, CONTROLLERS = range(4)
BETWEEN_CYCLES, AFTER_BIRTHS = 0, 1
GO_ON = -1
# Python sees Ctrl-C only when the loop returns.
_AGENT_STEPS_BETWEEN_INTERRUPTS = 2_000_000


@part
def _add_call(world: Row, first_call: int, address: int, index: int) -> None:
    """Add one agent, controller or run to a phase, in the last call if it can be."""
    last = 3 * (world.n_calls - 1)
    is_same = world.n_calls > first_call and world.calls[last] == address
    if is_same and world.calls[last + 2] == index:
        world.calls[last + 2] = index + 1
    elif address:
        world.calls[last + 3], world.calls[last + 4] = address, index
        world.calls[last + 5] = index + 1
        world.n_calls += 1


@part
def _plan_controllers(world: Row, column: int) -> None:
    first_call, n_rows = world.n_calls, 0
    for index in range(world.n_runs * world.n_agents):
        world.controllers[world.agents[index].controller].route = 0
    for index in range(world.n_runs * world.n_agents):
        agent = world.agents[index]
        if agent.learning and agent.its_run.is_running:
            address = world.routes[agent.route * world.n_route_columns + column]
            world.controllers[agent.controller].route = address
            n_rows += 1
    for index in range(world.n_runs * world.n_agents if n_rows else 0):
        row = world.agents[index].controller
        _add_call(world, first_call, world.controllers[row].route, row)
        world.controllers[row].route = 0  # A shared controller takes one turn.


def plan(world: Row, _start: int, _stop: int) -> None:
    """List the calls of a cycle, from the order of the phases and each agent's route."""
    world.n_calls, world.is_planned = 0, 1
    for phase in range(len(world.order) // 2):
        scope, key, first_call = world.order[2 * phase], world.order[2 * phase + 1], world.n_calls
        if scope == CONTROLLERS:
            _plan_controllers(world, key)
            continue
        for run in range(world.n_runs):
            if not world.runs[run].is_running:
                continue
            if scope == RUNS:
                _add_call(world, first_call, key, run)
                continue
            for index in range(run * world.n_agents, (run + 1) * world.n_agents):
                agent = world.agents[index]
                if scope == AGENTS or agent.learning:
                    address = world.routes[agent.route * world.n_route_columns + key]
                    _add_call(world, first_call, address, index)


def call_once(world: Row, address: int, start: int, stop: int) -> None:
    """Run one phase by itself."""
    call(address, world, start, stop)


@part
def _has_a_stable_run(world: Row) -> bool:
    if not world.stable_for or world.cycle < world.next_stability_check:
        return False
    world.next_stability_check = world.cycle + world.stable_for
    for number in range(world.n_runs):
        run = world.runs[number]
        if run.is_running:
            due = run.last_change + world.stable_for
            world.next_stability_check = min(world.next_stability_check, due)
    return world.cycle >= world.next_stability_check  # type: ignore[no-any-return]


def play(world: Row, cycles: int, until_record: int, record_every: int) -> int:
    """Play so many cycles, or `GO_ON` with those, until Python has something to do.

    Returns:
        Below 0, the phase that Python is to run. Otherwise `AFTER_BIRTHS`, or `BETWEEN_CYCLES`:
        the cycles are played, the rows are full, a run is stable, or it is time to look up.
    """
    if cycles != GO_ON:
        world.last_cycle, world.next_record = world.cycle + cycles, world.cycle + until_record
        world.record_every, world.row = record_every, 0
    world.epoch += 1
    work = 0
    while True:
        if world.position == 0:
            if world.cycle == world.next_imitation:
                world.next_imitation += world.imitation_period
                births = world.n_births
                call(world.imitate, world, 0, world.n_runs)
                if world.pauses_for_births and world.n_births > births:
                    return AFTER_BIRTHS
            if not world.is_planned:
                call(world.plan, world, 0, 0)
        for position in range(world.position, world.n_calls):
            world.position = position + 1
            address: int = world.calls[3 * position]
            if address < 0:
                return address
            call(address, world, world.calls[3 * position + 1], world.calls[3 * position + 2])
        world.position = 0
        world.cycle += 1
        work += world.n_runs * world.n_agents
        if world.cycle == world.next_record:
            call(world.measure, world, 0, world.n_runs)
            world.next_record += world.record_every
            world.row += 1
        if (
            world.cycle == world.last_cycle
            or world.row == world.n_rows
            or world.pauses_each_cycle
            or work > _AGENT_STEPS_BETWEEN_INTERRUPTS
            or _has_a_stable_run(world)
        ):
            return BETWEEN_CYCLES
