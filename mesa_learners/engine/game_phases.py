"""The game's part of a cycle. Most phases run over consecutive runs.

`world.games` are the runs as the game's own methods have them, and `world.seen` the agents.
"""

import itertools

from mesa_learners.engine.world import (
    FIRST_VARIABLE,
    MAX_SIGNAL,
    OBSERVE,
    PAYOFF,
    UPDATE_WORLD,
    fail,
)
from mesa_learners.jit.compiling import part, rule
from mesa_learners.jit.streams import advance, remixed_bits, uniform
from mesa_learners.jit.views import Row, floats_of, span, window
from mesa_learners.learners.rules import choose_greedily


def tremble(world: Row, start: int, stop: int) -> None:
    """With chance `error_rate`, a random allowed action takes the place of the chosen one."""
    for index in span(start * world.n_agents, stop * world.n_agents):
        agent = world.agents[index]
        agent.error_stream = advance(agent.error_stream)
        if uniform(agent.error_stream) < world.error_rate:
            agent.error_stream = advance(agent.error_stream)
            first = agent.state * world.first_values_step
            allowed = window(world.first_values, first, world.n_actions)
            agent.choice = choose_greedily(allowed, True, remixed_bits(agent.error_stream))


@part
def count_actions(world: Row, run: int) -> None:
    """Count how many of a run's agents took each action."""
    counts = window(world.counts, run * world.n_actions, world.n_actions)
    first, end = run * world.n_agents, (run + 1) * world.n_agents
    if world.n_actions <= 3:  # Sums in registers, which do not wait on each other.
        ones = twos = 0
        for index in span(first, end):
            ones += world.agents[index].action == 1
            twos += world.agents[index].action == 2
        for action in range(world.n_actions):
            counts[action] = (world.n_agents - ones - twos, ones, twos)[action]
    else:
        for action in range(world.n_actions):
            counts[action] = 0
        for index in span(first, end):
            counts[world.agents[index].action] += 1


def count_all(world: Row, start: int, stop: int) -> None:
    """Count the actions of some runs."""
    for run in range(start, stop):
        count_actions(world, run)


def carry_out(world: Row, start: int, stop: int) -> None:
    """All have chosen, so their choices become their actions."""
    for index in span(start * world.n_agents, stop * world.n_agents):
        world.agents[index].action = world.agents[index].choice
    if world.needs_counts:
        for run in range(start, stop):
            count_actions(world, run)


def imagine(world: Row, start: int, stop: int) -> None:
    """Work out what some agents would have earned by each action, had only they changed theirs.

    For a game in plain Python this runs as Python, so it calls nothing that is compiled.
    """
    for index in span(start, stop):
        agent, me = world.agents[index], world.seen[index]
        game, first, taken = world.games[agent.run], agent.run * world.n_actions, agent.action
        for variable in range(world.n_variables):
            world.saved[variable] = floats_of(world.runs, FIRST_VARIABLE + variable)[agent.run]
        world.counts[first + taken] -= 1
        for action in range(world.n_actions):
            agent.action = action
            world.counts[first + action] += 1
            game.update_world()
            world.payoffs[index * world.n_actions + action] = game.payoff(me, me._others)
            world.counts[first + action] -= 1
            for variable in range(world.n_variables):
                floats_of(world.runs, FIRST_VARIABLE + variable)[agent.run] = world.saved[variable]
        world.counts[first + taken] += 1
        agent.action = taken


def check_payoffs(world: Row, start: int, stop: int) -> None:
    """Refuse imagined payoffs that are not finite."""
    for place in range(start * world.n_actions, stop * world.n_actions):
        if not abs(world.payoffs[place]) < MAX_SIGNAL:
            fail(world.agents[place // world.n_actions], PAYOFF, world.payoffs[place])


def update_world(world: Row, start: int, stop: int) -> None:
    """The game changes its variables."""
    for run in range(start, stop):
        world.games[run].update_world()
        for variable in range(world.n_variables):
            value = floats_of(world.runs, FIRST_VARIABLE + variable)[run]
            if not abs(value) < MAX_SIGNAL:
                fail(world.agents[run * world.n_agents], UPDATE_WORLD, value)


@part
def _settle(world: Row, run: int) -> None:
    first, end, total = run * world.n_agents, (run + 1) * world.n_agents, 0.0
    for index in span(first, end):
        agent = world.agents[index]
        agent.reward = agent.earned
        total += agent.earned
    world.runs[run].total_reward = total
    if not abs(total) < MAX_SIGNAL:
        for index in span(first, end):
            if not abs(world.agents[index].reward) < MAX_SIGNAL / world.n_agents:
                fail(world.agents[index], PAYOFF, world.agents[index].reward)


def settle(world: Row, start: int, stop: int) -> None:
    """What the agents have earned by a payoff in Python becomes their rewards."""
    for run in range(start, stop):
        _settle(world, run)


def pay(world: Row, start: int, stop: int) -> None:
    """Each agent earns its payoff."""
    for run in range(start, stop):
        game = world.games[run]
        for index in span(run * world.n_agents, (run + 1) * world.n_agents):
            me = world.seen[index]
            world.agents[index].earned = game.payoff(me, me._others)
        _settle(world, run)


def observe(world: Row, start: int, stop: int) -> None:
    """Each agent sees the state that the game's `observe` gives."""
    for run in range(start, stop):
        game = world.games[run]
        for index in span(run * world.n_agents, (run + 1) * world.n_agents):
            agent, me = world.agents[index], world.seen[index]
            state = game.observe(me, me._others)
            if not (0 <= state < agent.game_states and state == int(state)):
                fail(agent, OBSERVE, float(state))
            agent.next_state = int(state)


def observe_actions(world: Row, start: int, stop: int) -> None:
    """A state's digits are the agent's own action, and then each neighbor's."""
    for index in span(start, stop):
        agent = world.agents[index]
        state = agent.action
        for other in agent.others:
            state = state * world.n_actions + other.action
        agent.next_state = state


@rule
def multisets(n_kinds: int, size: int) -> int:
    """Return the number of ways to pick `size` things of `n_kinds` kinds, with repeats."""
    ways = 1
    for picked in range(size):
        ways = ways * (n_kinds + picked) // (picked + 1)
    return ways


def observe_counts(world: Row, start: int, stop: int) -> None:
    """A state is the rank of the neighborhood's counts in the combinatorial number system.

    The last action's count is implied, so a smaller neighborhood has the first states of a larger.
    """
    for index in span(start, stop):
        agent = world.agents[index]
        state = counted = 0
        for size in range(1, world.n_actions):
            action = world.n_actions - 1 - size
            if world.is_complete:
                counted += world.counts[agent.run * world.n_actions + action]
            else:
                counted += agent.action == action
                for other in agent.others:
                    counted += other.action == action
            state += multisets(counted, size)
        agent.next_state = state


OBSERVERS = {"actions": observe_actions, "counts": observe_counts}
"""The phases that give states to consecutive agents, in a game with no `observe`."""


def actions_in_state(state: int, size: int, n_actions: int, by_counts: bool) -> list[int]:
    """Return the actions of a neighborhood of `size` agents that make a state."""
    if not by_counts:
        return [state // n_actions**place % n_actions for place in reversed(range(size))]
    sums = []
    for digit in reversed(range(1, n_actions)):
        counted = 0
        while multisets(counted + 1, digit) <= state:
            counted += 1
        state -= multisets(counted, digit)
        sums.append(counted)
    counts = [more - fewer for more, fewer in itertools.pairwise([*sums, 0])]
    counts.append(size - sum(counts))
    return [action for action, count in enumerate(counts) for _ in range(count)]
