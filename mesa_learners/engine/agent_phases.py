"""The agents' part of a cycle. Each phase runs over consecutive agents that share their code.

A phase is compiled for each view of the world that it is given. `world.learners`,
`world.players` and `world.shapers` are then one class's learners, agents and controllers.
"""

from typing import Any

from mesa_learners.engine.world import (
    CHOOSE,
    EVALUATE,
    FILTER,
    LATEST,
    LEARN,
    MAX_SIGNAL,
    RAW,
    SCHEDULE,
    fail,
)
from mesa_learners.jit.compiling import part
from mesa_learners.jit.lowering import masked, prefetch, wide_span
from mesa_learners.jit.streams import advance
from mesa_learners.jit.views import Row, floats_of, span, window
from mesa_learners.learners.row import LANES
from mesa_learners.learners.rules import FORBIDDEN, GREEDY

_AHEAD = 24  # The agents whose values are on their way from memory.


def choose_by_learner(world: Row, start: int, stop: int) -> None:
    """Each agent takes its learner's choice."""
    for index in span(start, stop):
        agent = world.agents[index]
        agent.state = agent.next_state
        agent.choice = world.learners[index].choose(agent.state & agent.state_mask)


@part
def _fetch_values(agent: Row, learner: Row, state: int) -> None:
    first = (agent.first_row + (state & agent.state_mask)) * learner.n_actions
    prefetch(learner._cells, first)
    prefetch(learner._cells, first + learner.n_actions - 1)


@part
def _pick_in_lanes(learners: Any, agents: Any, start: int, stop: int) -> None:
    # The agents past the end will choose after these, or do not play.
    for index in wide_span(start, stop):
        learner = learners[index]
        lanes = window(learner._lanes, index - start, learner.n_actions)
        agents[index].choice = learner._pick_among(lanes, learner._stream)


def choose_side_by_side(world: Row, start: int, stop: int) -> None:
    """The same, with many learners' choices in each vector instruction."""
    for first in range(start, stop, LANES):
        end, has_epsilon = min(first + LANES, stop), not world.may_lack_epsilon
        for index in span(end, min(end + LANES, stop) if world.outgrows_cache else end):
            _fetch_values(
                world.agents[index], world.learners[index], world.agents[index].next_state
            )
        for index in span(first, end):
            agent, learner = world.agents[index], world.learners[index]
            agent.state = agent.next_state
            scores = learner._scores(agent.state & agent.state_mask)
            lanes = window(learner._lanes, index - first, learner.n_actions)
            for action in range(len(scores)):
                lanes[action] = scores[action]
            learner._stream = advance(learner._stream)
            has_epsilon |= learner.epsilon > 0
        if has_epsilon:
            _pick_in_lanes(world.learners, world.agents, first, end)
        else:
            _pick_in_lanes(world.learners_without_epsilon, world.agents, first, end)


def choose_by_method(world: Row, start: int, stop: int) -> None:
    """Each agent chooses by its own `choose`."""
    for index in span(start, stop):
        agent, player = world.agents[index], world.players[index]
        agent.state = agent.next_state
        choice = player.choose(player.others)
        if not (0 <= choice < world.n_actions and choice == int(choice)):
            fail(agent, CHOOSE, float(choice))
        if world.first_values[agent.state * world.first_values_step + int(choice)] == FORBIDDEN:
            fail(agent, CHOOSE, float(choice))
        agent.choice = int(choice)


def follow_schedule(world: Row, start: int, stop: int) -> None:
    """Each learner gives one of its settings the value that the schedule has for this step."""
    for index in span(start, stop):
        agent, learner = world.agents[index], world.learners[index]
        if not agent.unscheduled & world.bit:
            state = (agent.next_state if world.explores else agent.state) & agent.state_mask
            visits = world.formulas[index].visits(learner, state, agent.action)
            value = world.formulas[index].value(learner.age + 1.0, visits)
            if not world.low <= value <= world.high:
                fail(agent, SCHEDULE, value)
            if world.is_temperature:
                value = min(1 / value, GREEDY)
            floats_of(world.agents, world.field)[index] = value


def no_visits(_formula: Row, _learner: Row, _state: int, _action: int) -> float:
    """Return the `visits` of a schedule that does not use them."""
    return 1.0


def visits_of_state(_formula: Row, learner: Row, state: int, _action: int) -> float:
    """Return the `visits` of a schedule of exploration."""
    return learner.visits_of_state(state)  # type: ignore[no-any-return]


def visits_of_update(_formula: Row, learner: Row, state: int, action: int) -> float:
    """Return the `visits` of any other schedule."""
    return learner.visits_of_update(state, action)  # type: ignore[no-any-return]


def adjust(world: Row, start: int, stop: int) -> None:
    """Controllers change their settings."""
    for index in span(start, stop):
        world.shapers[index].adjust()


def adjust_side_by_side(world: Row, start: int, stop: int) -> None:
    """The same for self-tuning filters, with many in each vector instruction."""
    is_due = has_epsilon = False
    for index in wide_span(start, stop):
        is_due |= (world.shapers[index].age == 0) & (index < stop)
        has_epsilon |= world.alpha_tuners[index].epsilon + world.beta_tuners[index].epsilon > 0
    if has_epsilon:
        for index in span(start, stop):
            world.shapers[index].adjust()
    elif is_due:
        for index in wide_span(start, stop):
            shaper = world.wide_shapers[index]
            masked(shaper, (index >= stop) | (shaper.age != 0)).move_slopes()


def show(world: Row, start: int, stop: int) -> None:
    """In some runs, each agent shows what its neighbors are to take the mean of."""
    for run in range(start, stop):
        total = 0.0
        for index in span(run * world.n_agents, (run + 1) * world.n_agents):
            agent = world.agents[index]
            agent.shown = agent.reward if world.reading == RAW else agent.filtered
            total += agent.shown
        world.runs[run].shown_total = total


@part
def _find_mean(agent: Row) -> None:
    if agent.world.is_complete:
        total = agent.its_run.shown_total
    else:
        total = 0.0 + agent.shown
        for other in agent.others:
            total += other.shown
    agent.neighborhood_mean = total * (1 / (len(agent.others) + 1))


@part
def _publish(agent: Row, filtered: float) -> None:
    """Take a filtered reward. Under the `latest` reading, neighbors see it at once."""
    if not abs(filtered) < MAX_SIGNAL:
        fail(agent, FILTER, filtered)
    agent.filtered = filtered
    if agent.world.reading == LATEST:
        if agent.world.is_complete:
            agent.its_run.shown_total += filtered - agent.shown
        agent.shown = filtered


def find_mean(world: Row, index: int) -> None:
    """Work out M for an agent that filters in Python."""
    _find_mean(world.agents[index])


def publish(world: Row, index: int, filtered: float) -> None:
    """Take the reward that an agent has filtered in Python."""
    _publish(world.agents[index], filtered)


def filter_rewards(world: Row, start: int, stop: int) -> None:
    """The agents filter their rewards in turn."""
    for index in span(start, stop):
        agent, player = world.agents[index], world.players[index]
        _find_mean(agent)
        _publish(agent, float(player.filter(player.others)))


def pass_rewards_on(world: Row, start: int, stop: int) -> None:
    """Agents with no filter take their rewards as they are."""
    for index in span(start, stop):
        agent = world.agents[index]
        agent.filtered = agent.reward
    if world.is_watched:
        for index in span(start, stop):
            _publish(world.agents[index], world.agents[index].reward)


@part
def _learn(agent: Row, learner: Row) -> None:
    state, following = agent.state & agent.state_mask, agent.next_state & agent.state_mask
    learner._take_step(state, agent.action, agent.filtered, following, False)
    if learner._checks_states and not learner.q[state, agent.action] < MAX_SIGNAL:
        fail(agent, LEARN, learner.q[state, agent.action])


def learn(world: Row, start: int, stop: int) -> None:
    """Learners learn from the filtered rewards."""
    for index in span(start, stop - _AHEAD if world.outgrows_cache else start):
        later = world.agents[index + _AHEAD]
        _fetch_values(later, world.learners[index], later.state)
        _fetch_values(later, world.learners[index], later.next_state)
        _learn(world.agents[index], world.learners[index])
    for index in span(max(start, stop - _AHEAD) if world.outgrows_cache else start, stop):
        _learn(world.agents[index], world.learners[index])


def learn_and_watch(world: Row, start: int, stop: int) -> None:
    """Learners learn, and note when a greedy policy changes."""
    for index in span(start, stop):
        agent, learner = world.agents[index], world.learners[index]
        state = learner.state_to_update(agent.state & agent.state_mask)
        best = learner.best_action(state)
        _learn(agent, learner)
        if learner.best_action(state) != best:
            agent.its_run.last_change = world.cycle + 1


def decay(world: Row, start: int, stop: int) -> None:
    """Learners explore less."""
    for index in span(start, stop):
        world.learners[index]._decay_exploration()


def credit_payoffs(world: Row, start: int, stop: int) -> None:
    """Among what each action would have earned, the one taken gets the reward to be learned."""
    for index in span(start, stop):
        agent = world.agents[index]
        world.payoffs[index * world.n_actions + agent.action] = agent.filtered


def evaluate(world: Row, start: int, stop: int) -> None:
    """Each agent sends its controller an evaluation signal."""
    for index in span(start, stop):
        agent, player = world.agents[index], world.players[index]
        signal = float(player.evaluate(player.others))
        if not abs(signal) < MAX_SIGNAL:
            fail(agent, EVALUATE, signal)
        agent.evaluation = signal
        if agent.learning:
            world.shapers[agent.controller].receive(signal)


def adapt_side_by_side(world: Row, start: int, stop: int) -> None:
    """Self-tuning filters learn from their signals, with many in each vector instruction."""
    n_due = 0
    for index in wide_span(start, stop):
        n_due += masked(world.wide_shapers[index], index >= stop).ends_period() & (index < stop)
    if not n_due:
        return
    for index in wide_span(start, stop):
        shaper = world.wide_shapers[index]
        masked(shaper, (index >= stop) | (shaper.age < shaper.period)).learn_from_period()


def adapt(world: Row, start: int, stop: int) -> None:
    """Controllers learn from the signals that they have received."""
    for index in span(start, stop):
        world.shapers[index].adapt()
