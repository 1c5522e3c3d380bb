"""A tabular learner's row, and the compiled rules that act on it."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from mesa_learners.jit.compiling import rule
from mesa_learners.jit.rows import Records, Row, row_type
from mesa_learners.jit.streams import advance, uniform_pair
from mesa_learners.learners.rules import choose, expected_value, largest, q_update

Table = NDArray[np.float64]
"""Action values, `[row, action]`. A learner's states are the rows from its `first_row` on."""

Q_LEARNING, HYSTERETIC, EXPECTED_SARSA, SARSA = range(4)
# Added to the method of a learner whose exploration decays, so that one test finds plain Q.
DECAYING = 4

LEARNER = row_type(
    stream="u8",
    row="u8",
    action="u8",
    sharpness="f8",
    epsilon="f8",
    learning_rate="f8",
    discount="f8",
    first_row="u8",
    method="i8",
    loss_rate="f8",
    decay="f8",
    max_sharpness="f8",
    min_epsilon="f8",
    holds_step="i8",
    held_row="u8",
    held_action="u8",
    held_reward="f8",
)


# Python calls the next three with an array and an index: Numba takes ten times as long to
# work out the type of a lone row.


@rule
def next_draw(learners: Records, index: int) -> np.float32:
    """Return the next number of a learner's stream."""
    learner = learners[index]
    learner.stream = advance(learner.stream)
    return uniform_pair(learner.stream)[0]


@rule
def choose_action(learners: Records, index: int, q: Table) -> int:
    """Return a learner's choice in its current state."""
    learner = learners[index]
    return choose(q[learner.row], learner.sharpness, learner.epsilon, next_draw(learners, index))


@rule
def learn(
    learners: Records, index: int, q: Table, reward: float, next_row: Any, ahead: Any, done: bool
) -> None:
    """Learn from the last action, and move on to `next_row`, whose action values are `ahead`."""
    learner = learners[index]
    row, action = learner.row, learner.action
    future = 0.0 if done else largest(ahead)
    if learner.method == Q_LEARNING:
        q[row, action] = q_update(
            q[row, action], reward, future, learner.learning_rate, learner.discount
        )
    else:
        if learner.method % DECAYING == EXPECTED_SARSA and not done:
            future = expected_value(ahead, learner.sharpness, learner.epsilon)
        _learn_variant(learner, q, reward, future, done)
    learner.row = next_row


@rule
def _learn_variant(learner: Row, q: Table, reward: float, future: float, done: bool) -> None:
    row, action, method = learner.row, learner.action, learner.method % DECAYING
    rate, discount = learner.learning_rate, learner.discount
    if method == SARSA:
        # Only now is the action known that followed the step before.
        if learner.holds_step:
            held = learner.held_row, learner.held_action
            q[held] = q_update(q[held], learner.held_reward, q[row, action], rate, discount)
        learner.held_row, learner.held_action, learner.held_reward = row, action, reward
        learner.holds_step = 0 if done else 1
    if method == HYSTERETIC and reward + discount * future < q[row, action]:
        rate = learner.loss_rate
    if method != SARSA or done:
        q[row, action] = q_update(q[row, action], reward, future, rate, discount)
    if learner.method >= DECAYING:
        if learner.epsilon > learner.min_epsilon:
            learner.epsilon = max(learner.epsilon * learner.decay, learner.min_epsilon)
        if learner.sharpness < learner.max_sharpness:
            learner.sharpness = min(learner.sharpness / learner.decay, learner.max_sharpness)
