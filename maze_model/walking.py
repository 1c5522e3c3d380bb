"""The compiled rules of the maze, and the loop that runs a stock agent through it."""

import math
from typing import Any, NamedTuple

import numpy as np

from mesa_learners.dyna_agent import learn_and_rehearse
from mesa_learners.jit.compiling import loop, rule
from mesa_learners.jit.records import Record, record_type
from mesa_learners.jit.streams import advance, uniform
from mesa_learners.learners.dyna.memory import Memory, is_full
from mesa_learners.learners.dyna.pool import Pool
from mesa_learners.learners.dyna.replay import Recency
from mesa_learners.learners.dyna.steps import choose_action

COLUMNS = ("step", "user", "rmse", "reward", "episodes", "episode_steps")

WALKER = record_type(
    stream="u8",
    start="i8",
    state="i8",
    last_reward="f8",
    last_reached="i8",
    episode_age="i8",
    step="i8",
    user="i8",
    steps_per_record="i8",
    record_ends="i8",
    stretch_ends="i8",
    reward="f8",
    episodes="i8",
    episode_steps="i8",
)
"""The agent's place in the maze, and the sums of the record that is being taken.

A stretch is a run of steps with one user whose maze does not change.
"""


class World(NamedTuple):
    """The arrays of a `Maze` and a `User` that a move needs."""

    moves: Any
    success: Any
    rewards: Any
    ends: Any


@rule
def destination(world: World, state: int, action: int, draw: float) -> int:
    """Return where a move leads. One that fails goes one of the other three ways, evenly."""
    success = world.success[state, action]
    if draw >= success:
        action = (action + 1 + min(int(3 * (draw - success) / (1 - success)), 2)) % 4
    return np.int64(world.moves[state, action])  # type: ignore[return-value]


@rule
def chance_of_way(success: float, action: int, way: int) -> float:
    """Return the chance that `destination` takes a move one of the four ways."""
    return success if way == action else (1 - success) / 3


@loop
def tabulate(world: World, successors: Any, chances: Any, rewards: Any) -> None:
    """Write a world into the arrays that `solve` takes."""
    for state in range(len(rewards)):
        for action in range(4):
            rewards[state, action] = 0.0
            for way in range(4):
                reached = successors[state, action, way] = world.moves[state, way]
                chance = chance_of_way(world.success[state, action], action, way)
                chances[state, action, way] = 0.0 if world.ends[reached] else chance
                rewards[state, action] += chance * world.rewards[reached]


@loop
def move(walker: Record, world: World, action: int) -> tuple[float, int, bool]:
    """Make a move, and return its reward, the state reached and whether the episode ended."""
    walker.stream = advance(walker.stream)
    reached = destination(world, walker.state, action, uniform(walker.stream))
    reward, done = world.rewards[reached], world.ends[reached]
    walker.state, walker.last_reached, walker.last_reward = reached, reached, reward
    walker.step += 1
    walker.reward += reward
    walker.episode_age += 1
    if done:
        walker.episodes += 1
        walker.episode_steps += walker.episode_age
        walker.state, walker.episode_age = walker.start, 0
    return reward, reached, done


@loop
def rmse(q: Any, optimal: Any, ends: Any) -> float:
    """Return √mean (Q − Q*)² over the states in which the agent can act (§5.3).

    Forbidden actions are left out.
    """
    total, count = 0.0, 0
    for state in range(len(q)):
        if not ends[state]:
            squares = 0.0
            for action in range(4):
                error = q[state, action] - optimal[state, action]
                squares += error * error
            if squares == np.inf:
                squares = 0.0
                for action in range(4):
                    is_forbidden = q[state, action] == -np.inf
                    squares += (
                        0.0 if is_forbidden else (q[state, action] - optimal[state, action]) ** 2
                    )
                    count -= is_forbidden
            total += squares
            count += 4
    return math.sqrt(total / count)


@rule
def close_record(walker: Record, error: float, row: Any) -> None:
    """Write the record's `COLUMNS` into `row`, and begin the next."""
    row[0], row[1], row[2] = walker.step, walker.user, error
    row[3], row[4], row[5] = walker.reward, walker.episodes, walker.episode_steps
    walker.reward, walker.episodes, walker.episode_steps = 0.0, 0, 0
    walker.record_ends = min(walker.step + walker.steps_per_record, walker.stretch_ends)


@loop
def walk(
    walkers: Any,
    world: World,
    optimal: Any,
    learners: Any,
    memory: Memory,
    pool: Pool | None,
    recency: Recency | None,
    fits: Any,
    q: Any,
    controllers: Any,
    similarities: Any,
    is_learning: bool,
    until: int,
    rows: Any,
) -> int:
    """Run Figure 4 up to step `until`, or until the memory is full. Return the rows written."""
    # Each comes as an array of one row, which Numba takes from Python faster than the row.
    walker, learner, written = walkers[0], learners[0], 0
    while walker.step < until and not is_full(memory.usage, len(memory.successors)):
        learner.state = state = walker.state
        learner.action = choose_action(learners, memory, pool, q, state, q[state], is_learning)
        reward, reached, done = move(walker, world, learner.action)
        if is_learning:
            learn_and_rehearse(
                learners,
                memory,
                pool,
                recency,
                fits,
                q,
                controllers,
                similarities,
                reward,
                reached,
                done,
            )
        if walker.step == walker.record_ends:
            close_record(walker, rmse(q, optimal, world.ends), rows[written])
            written += 1
    return written
