"""The phases of a cycle, for all the agents that run as compiled code."""

from typing import Any

import numpy as np

from commons_model.game import (
    ALTRUISTIC,
    COOPERATIVE,
    SELFISH,
    counts_state,
    scheduled_delta,
    shared_cost,
)
from commons_model.hooks import call_compiled
from commons_model.world import IN_PYTHON, LANES, LATEST, RAW, STOCK, World
from mesa_learners.controllers.filtering import close_cycle, general_filter, move_slopes
from mesa_learners.jit.compiling import part, rule
from mesa_learners.jit.rows import Row
from mesa_learners.jit.streams import advance, fraction_of, split_bits
from mesa_learners.learners import learning
from mesa_learners.learners.learning import Table
from mesa_learners.learners.rules import choose, decay_weight, exponent_of, largest

CHOOSE, FILTER, EVALUATE = range(3)
# Far above any honest signal, and low enough that sums of them stay finite.
MAX_SIGNAL = 1e200
_SELFISH_SHIFT = 32

unsigned = np.uint64  # An unsigned index spares Numba a test for a negative one.


@part
def _values(q: Table, row: Any) -> tuple[float, float, float]:
    return q[row, 0], q[row, 1], q[row, 2]


@part
def _tuner(world: World, controller: Any, which: int) -> Any:
    return unsigned(len(world.players) + 2 * np.int64(controller) + which)


@part
def _call(world: World, player: Row, address: int) -> float:
    first = player.first_member + unsigned(1)
    count = player.end_member - first if player.reads_others else unsigned(0)
    for slot in range(count):
        member, other = world.players[world.members[first + slot]], world.others[slot]
        other.action, other.reward, other.filtered = member.action, member.reward, member.filtered
    return call_compiled(address, player, world.others[:count])


@part
def _fault(world: World, index: int, hook: int, value: float) -> None:
    game = world.game[0]
    if not game.faulty_agent:
        game.faulty_agent, game.faulty_hook, game.faulty_value = index + 1, hook, value


@part
def _propose(world: World) -> None:
    """Work out what every learner and tuner would choose, without advancing any."""
    batch, n_learners = world.batch[0], world.game[0].n_choosing
    start, exponents, weights = unsigned(0), batch.exponents, batch.weights
    while start < n_learners:
        count = min(unsigned(LANES), n_learners - start)
        # Whole vectors are faster than a tail of single lanes; spare results are never read.
        lanes = (count + unsigned(7)) & ~unsigned(7)
        second, third = lanes, lanes + lanes
        for lane in range(count):
            learner = world.learners[start + lane]
            values, sharpness = _values(world.q, learner.row), learner.sharpness
            best = largest(values)
            exponents[lane] = exponent_of(values[0], best, sharpness)
            exponents[second + lane] = exponent_of(values[1], best, sharpness)
            exponents[third + lane] = exponent_of(values[2], best, sharpness)
            batch.epsilon[lane] = learner.epsilon
            batch.bits[lane], world.spare_bits[start + lane] = split_bits(advance(learner.stream))
        for lane in range(third + lanes):
            weights[lane] = decay_weight(exponents[lane])
        for lane in range(lanes):
            three = weights[lane], weights[second + lane], weights[third + lane]
            draw = fraction_of(batch.bits[lane])
            world.choices[start + lane] = choose(three, None, batch.epsilon[lane], draw)
        start += count


@part
def _commit(world: World, index: Any) -> Any:
    learner, choice = world.learners[index], world.choices[index]
    learner.stream, learner.action = advance(learner.stream), choice
    return choice


@part
def resume(world: World) -> None:
    """Put learners back in their agents' states, in case a user has tried them in others."""
    world.game[0].n_choosing = len(world.learners)
    for index in range(len(world.players)):
        learner = world.learners[index]
        learner.row = learner.first_row + unsigned(world.players[index].next_state)


@part
def act(world: World) -> None:
    """All agents choose. Their choices stay hidden from each other until `pay`."""
    _propose(world)
    for index in range(len(world.players)):
        player = world.players[index]
        player.state = player.next_state
        if player.choose_by == STOCK:
            _commit(world, index)
        elif player.choose_by != IN_PYTHON:
            choice = _call(world, player, player.choose_by)
            if choice in (SELFISH, COOPERATIVE, ALTRUISTIC):
                world.learners[index].action = world.choices[index] = int(choice)
            else:
                _fault(world, index, CHOOSE, choice)


@part
def show_action(player: Row, action: int, by_counts: bool) -> None:
    """Make an agent's action visible to its neighbors."""
    player.action = player.token = action
    if by_counts:
        player.token = (int(action == SELFISH) << _SELFISH_SHIFT) + int(action == COOPERATIVE)


@part
def pay(world: World) -> None:
    """Each agent earns its action's payoff, less the shared cost."""
    game, measures, n_agents = world.game[0], world.measures[0], len(world.players)
    if game.schedule >= 0:
        game.delta = scheduled_delta(
            game.schedule, game.cycle, game.first_delta, game.final_delta, game.delta_cycles
        )
    selfish = altruistic = 0
    for index in range(n_agents):
        selfish += world.choices[index] == SELFISH
        altruistic += world.choices[index] == ALTRUISTIC
    cost, total = shared_cost(game.delta, selfish, altruistic), 0.0
    by_counts, is_raw = game.by_counts != 0, game.reading == RAW
    for index in range(n_agents):
        player, action = world.players[index], world.choices[index]
        show_action(player, action, by_counts)
        player.reward = game.payoffs[unsigned(action)] - cost
        player.shown = player.reward if is_raw else player.filtered
        total += player.reward
    measures.cycle, measures.total_reward, measures.shared_cost = game.cycle, total, cost
    measures.selfish, measures.altruistic = selfish, altruistic
    measures.cooperative = n_agents - selfish - altruistic


@part
def control(world: World) -> None:
    """Controllers that are starting a period move α and β."""
    for index in range(len(world.tuned)):
        if world.tuned[index] and world.controllers[index].age == 0:
            alpha, beta = _tuner(world, index, 0), _tuner(world, index, 1)
            moves = _commit(world, alpha), _commit(world, beta)
            move_slopes(
                world.controllers, index, moves, (world.spare_bits[alpha], world.spare_bits[beta])
            )


@part
def observe(players: Any, members: Any, player: Row, by_counts: bool) -> None:
    """Read an agent's neighborhood: its actions make the next state, and its rewards make M."""
    code, total, base = 0, 0.0, 1 if by_counts else 3
    slot = player.first_member
    while slot < player.end_member:
        member = players[members[slot]]
        code, total, slot = code * base + member.token, total + member.shown, slot + unsigned(1)
    if by_counts:
        code = counts_state(code >> _SELFISH_SHIFT, code & (1 << _SELFISH_SHIFT) - 1)
    player.next_state = code & player.state_mask
    player.neighborhood_mean = total * player.member_share


@part
def publish(world: World, index: int, filtered: float) -> None:
    """Take an agent's filtered reward. Under the `latest` reading, neighbors see it at once."""
    player = world.players[unsigned(index)]
    if not abs(filtered) < MAX_SIGNAL:
        _fault(world, index, FILTER, filtered)
        filtered = 0.0
    player.filtered = filtered
    if world.game[0].reading == LATEST:
        player.shown = filtered


@part
def filter_from(world: World, start: int) -> int:
    """Agents filter their rewards in turn. Return the next one that must do so in Python."""
    by_counts = world.game[0].by_counts != 0
    for index in range(start, len(world.players)):
        player = world.players[unsigned(index)]
        observe(world.players, world.members, player, by_counts)
        if player.control_by == STOCK:
            controller = world.controllers[player.controller]
            player.alpha, player.beta = controller.alpha, controller.beta
        if player.filter_by == STOCK:
            mean = player.neighborhood_mean
            filtered = general_filter(player.reward, mean, player.alpha, player.beta)
        elif player.filter_by == IN_PYTHON:
            return index
        else:
            filtered = _call(world, player, player.filter_by)
        publish(world, index, filtered)
    return len(world.players)


@part
def _learn(world: World, index: Any, reward: float, next_state: Any) -> None:
    row = world.learners[index].first_row + unsigned(next_state)
    learning.learn(world.learners, index, world.q, reward, row, _values(world.q, row), False)


@rule
def evaluation_signal(
    weights: tuple[float, float, float], filtered: float, reward: float, total_reward: float
) -> float:
    """Return a named signal: a weighted sum of the filtered, the own and the total reward."""
    return weights[0] * filtered + weights[1] * reward + weights[2] * total_reward


@part
def _evaluate(world: World, index: int, total_reward: float) -> None:
    player = world.players[index]
    if player.evaluate_by == STOCK:
        weights = player.filtered_weight, player.reward_weight, player.total_weight
        signal = evaluation_signal(weights, player.filtered, player.reward, total_reward)
    elif player.evaluate_by == IN_PYTHON:
        return
    else:
        signal = _call(world, player, player.evaluate_by)
        if not abs(signal) < MAX_SIGNAL:
            _fault(world, index, EVALUATE, signal)
            return
    player.evaluation = signal
    if player.control_by == STOCK:
        world.controllers[player.controller].score += signal


@part
def learn(world: World) -> None:
    """Learners learn from their filtered rewards, and send their controllers an evaluation."""
    measures, alpha, beta = world.measures[0], 0.0, 0.0
    total_reward = measures.total_reward
    for index in range(len(world.players)):
        player = world.players[index]
        if player.learn_by == STOCK:
            _learn(world, index, player.filtered, player.next_state)
        _evaluate(world, index, total_reward)
        # Summed here to save a large population one more pass through memory.
        alpha, beta = alpha + player.alpha, beta + player.beta
    measures.alpha, measures.beta = alpha / len(world.players), beta / len(world.players)


@part
def adapt(world: World) -> None:
    """Controllers that are ending a period learn from its evaluations."""
    n_choosing = len(world.players)
    for index in range(len(world.tuned)):
        if not world.tuned[index]:
            continue
        is_over, score = close_cycle(world.controllers, index)
        if is_over:
            n_choosing = len(world.learners)
            for which in range(2):
                tuner = _tuner(world, index, which)
                _learn(world, tuner, score, world.learners[tuner].action)
    world.game[0].n_choosing = n_choosing


@part
def measure_types(world: World) -> None:
    """Add each type's measures to the row."""
    for kind in range(len(world.type_measures)):
        group = world.type_measures[kind]
        group.reward = group.alpha = group.beta = 0.0
        group.selfish = group.altruistic = 0
    for index in range(len(world.players)):
        player = world.players[index]
        group = world.type_measures[player.kind]
        group.reward += player.reward
        group.alpha += player.alpha
        group.beta += player.beta
        group.selfish += player.action == SELFISH
        group.altruistic += player.action == ALTRUISTIC
    for kind in range(len(world.type_measures)):
        group, size = world.type_measures[kind], world.type_sizes[kind]
        group.reward /= size
        group.alpha /= size
        group.beta /= size
        group.cooperative = size - group.selfish - group.altruistic
