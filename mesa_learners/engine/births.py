"""How an agent comes to be of a type: at the start, by imitation, or when it is replaced."""

from typing import Any

from mesa_learners.engine.world import FIRST_INBORN, FIRST_TUNER_SETTING
from mesa_learners.jit.compiling import part
from mesa_learners.jit.views import Row, bits_of
from mesa_learners.learners.rules import FORBIDDEN


@part
def _copy_fields(rows: Any, source: int, target: int, first: int, end: int) -> None:
    for number in range(first, end):
        field = bits_of(rows, number)
        field[target] = field[source]


@part
def copy_controller(world: Row, source: int, target: int, has_tuners: bool) -> None:
    """Make one controller like another, but for its tuners' random streams."""
    _copy_fields(world.controllers, source, target, 0, world.n_controller_fields)
    if has_tuners:
        _copy_fields(world.alpha_tuners, source, target, FIRST_TUNER_SETTING, world.n_tuner_fields)
        _copy_fields(world.beta_tuners, source, target, FIRST_TUNER_SETTING, world.n_tuner_fields)


@part
def _take_kind(world: Row, agent: Row, number: int, row: int, controller: int) -> None:
    """Give an agent a kind, with the settings of one row and the state of one controller."""
    kind = world.kinds[number]
    _copy_fields(world.agents, row, agent.index, FIRST_INBORN, world.n_agent_fields)
    agent.kind = agent.route = number
    agent.n_states = 1 if kind.is_stateless else agent.game_states
    agent.generation += 1
    if kind.has_own_controller:
        agent.controller = agent.own_controller
        copy_controller(world, controller, agent.controller, kind.has_tuners != 0)
    else:
        agent.controller = kind.controller + kind.controller_step * agent.run


@part
def _fill_tables(world: Row, agent: Row, is_first: bool) -> None:
    kind, cell = world.kinds[agent.kind], agent.first_row * world.n_actions
    for table in range(kind.n_tables):
        start = world.starts[kind.first_start + table] if table else agent.initial_value
        is_plain = table > 0 or not (kind.takes_first_values or world.first_values_step)
        if is_first and is_plain and start == 0:  # Untouched memory costs nothing.
            cell += agent.n_states * world.n_actions
            continue
        for state in range(agent.n_states):
            for action in range(world.n_actions):
                given = world.first_values[state * world.first_values_step + action]
                is_given = table == 0 and (kind.takes_first_values or given == FORBIDDEN)
                world.cells[cell] = given if is_given else start
                cell += 1


@part
def give_birth(world: Row, agent: Row, number: int) -> None:
    """Make an agent a newborn of a kind."""
    kind, is_first = world.kinds[number], agent.generation == 0
    offset = kind.newborn_step * agent.index
    _take_kind(world, agent, number, kind.newborn + offset, kind.newborn_controller + offset)
    _fill_tables(world, agent, is_first)


def fill_tables_of(world: Row, index: int) -> None:
    """Give an agent's tables their first values."""
    _fill_tables(world, world.agents[index], False)


@part
def copy_agent(world: Row, source: Row, target: Row) -> None:
    """Make an agent like another with as many states, in kind and in all that it has learned."""
    _take_kind(world, target, source.kind, source.index, source.controller)
    for cell in range(world.kinds[source.kind].n_tables * source.n_states * world.n_actions):
        value = world.cells[source.first_row * world.n_actions + cell]
        world.cells[target.first_row * world.n_actions + cell] = value


def give_births(world: Row, start: int, stop: int) -> None:
    """Make some agents newborns of their `next_kind`."""
    for index in range(start, stop):
        give_birth(world, world.agents[index], world.agents[index].next_kind)
