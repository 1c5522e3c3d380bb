"""Evolution: agents take the types and traits of neighbors that earn more."""

import math

from mesa_learners.engine.births import copy_agent, give_birth
from mesa_learners.jit.compiling import part, rule
from mesa_learners.jit.streams import advance, uniform
from mesa_learners.jit.views import Row, floats_of, span

IMITATIONS = ("none", "best", "fermi")
NONE, BEST, FERMI = range(3)
NOBODY = -1
# Sums of the same payoffs in another order differ in their last bits, and still tie.
_TIE = 1e-12


@rule
def fermi_chance(selection: float, theirs: float, own: float) -> float:
    """Return 1 / (1 + exp(−selection × (theirs − own))) (Szabó and Tőke 1998)."""
    return 1 / (1 + math.exp(min(-selection * (theirs - own), 700.0)))


@part
def _draw(agent: Row) -> float:
    agent.imitation_stream = advance(agent.imitation_stream)
    return uniform(agent.imitation_stream)


@part
def _best_earner(agent: Row) -> int:
    """Return the neighbor that earned most, if more than the agent. Ties are broken at random."""
    best = agent.earnings
    for other in agent.others:
        best = max(best, other.earnings)
    least, chosen, count = best - _TIE * abs(best), NOBODY, 0
    if agent.earnings < least:
        for other in agent.others:
            if other.earnings >= least:
                count += 1
                if count == 1 or _draw(agent) * count < 1:
                    chosen = other.place
    return chosen


@part
def _role_model(agent: Row) -> int:
    """Return the place of the neighbor whom an agent imitates, or `NOBODY`."""
    world = agent.world
    if world.imitation == BEST:
        return _best_earner(agent)
    if world.imitation == NONE or not agent.others:
        return NOBODY
    other, period = agent.others[int(_draw(agent) * len(agent.others))], world.imitation_period
    chance = fermi_chance(world.selection, other.earnings / period, agent.earnings / period)
    return other.place if _draw(agent) < chance else NOBODY


@part
def _revise(world: Row, agent: Row) -> None:
    """Decide an agent's `next_kind`, and keep what it is to have of its role model."""
    agent.role_model, agent.next_kind = NOBODY, agent.kind
    if world.imitation_rate < 1 and _draw(agent) >= world.imitation_rate:
        return
    if world.mutation and _draw(agent) < world.mutation:
        agent.next_kind = int(_draw(agent) * world.n_mixed_kinds)
        return
    place = _role_model(agent)
    if place != NOBODY:
        model = world.agents[agent.run * world.n_agents + place]
        agent.role_model, agent.next_kind = model.index, model.kind
        for trait in range(world.n_inherited):
            field = world.inherited[model.kind * world.n_inherited + trait]
            if field >= 0:
                value = floats_of(world.agents, field)[model.index]
                world.legacies[agent.index * world.n_inherited + trait] = value


@part
def _inherit(world: Row, agent: Row) -> None:
    for trait in range(world.n_inherited):
        entry = agent.kind * world.n_inherited + trait
        if world.inherited[entry] >= 0:
            normal = math.sqrt(-2 * math.log(1 - _draw(agent))) * math.cos(math.tau * _draw(agent))
            value = world.legacies[agent.index * world.n_inherited + trait]
            value = max(value + world.trait_mutation * normal, world.trait_limits[2 * entry])
            value = min(value, world.trait_limits[2 * entry + 1])
            floats_of(world.agents, world.inherited[entry])[agent.index] = value


@part
def _convert(world: Row, agent: Row) -> None:
    if world.first_snapshot and agent.role_model != NOBODY:
        model = world.agents[world.first_snapshot + agent.role_model]
        if model.game_states == agent.game_states or world.kinds[model.kind].is_stateless:
            copy_agent(world, model, agent)
            return
    give_birth(world, agent, agent.next_kind)


def tally(world: Row, start: int, stop: int) -> None:
    """In some runs, add each agent's raw reward to its earnings."""
    for index in span(start * world.n_agents, stop * world.n_agents):
        world.agents[index].earnings += world.agents[index].reward


def imitate(world: Row, start: int, stop: int) -> None:
    """The agents of a run, or of several, revise their types all at once."""
    first, end = start * world.n_agents, stop * world.n_agents
    for index in span(first, end):
        _revise(world, world.agents[index])
    if world.first_snapshot:  # A role model may itself be about to change.
        for index in span(first, end):
            agent = world.agents[index]
            if agent.role_model != NOBODY and agent.next_kind != agent.kind:
                snapshot = world.agents[world.first_snapshot + agent.role_model]
                copy_agent(world, world.agents[agent.role_model], snapshot)
    for index in span(first, end):
        agent = world.agents[index]
        agent.earnings = 0.0
        if agent.next_kind != agent.kind:
            _convert(world, agent)
            world.n_births += 1
            world.is_planned, agent.its_run.last_change = 0, world.cycle
        if agent.role_model != NOBODY:
            _inherit(world, agent)
    world.epoch += 1
