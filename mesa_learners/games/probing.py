"""What trained agents do: frozen, greedy copies of a game, and their answer to a forced action."""

import copy
from typing import NamedTuple, TypeVar

import numpy as np

from mesa_learners.collector import RowCollector
from mesa_learners.games.model import GameModel
from mesa_learners.learners.policies import EpsilonGreedy

Game = TypeVar("Game", bound=GameModel)
SETTLING_CYCLES = 1000


def greedy_copy(model: Game) -> Game:
    """Return a copy in which nobody learns, explores, errs or imitates. It has no past rows."""
    twin = copy.deepcopy(model, {id(model.datacollector): None})
    for name, value in (("error_rate", 0.0), ("imitation_rate", 0.0), ("cycles_per_step", 1)):
        if getattr(twin, name) != value:
            setattr(twin, name, value)
    twin.datacollector, twin.learning, twin.running = RowCollector(twin), False, True
    for agent in map(twin.agent_at, range(twin.parameters.n_agents)):
        if not agent.follows_learner:
            continue
        if isinstance(agent.learner.policy, EpsilonGreedy):
            agent.learner.epsilon = 0.0
        else:
            agent.learner.policy = EpsilonGreedy(0.0)
    return twin


class LimitCycle(NamedTuple):
    """Where greedy play settles.

    Attributes:
        length: The cycles after which all actions repeat, or 0 if they were not seen to.
        mean_reward: An agent's in a cycle.
    """

    length: int
    mean_reward: float


def limit_cycle(model: GameModel) -> LimitCycle:
    """Return what a `greedy_copy` does after 1000 cycles. It is followed for up to 1000 more."""
    twin = greedy_copy(model)
    twin.run_steps(SETTLING_CYCLES)
    first, length = _position(twin), 0
    for cycles in range(1, SETTLING_CYCLES // 2 + 1):
        twin.run_steps(1)
        if _position(twin) == first:
            length = cycles
            break
    # Agents that draw their actions can come back by chance, but will not go on doing so.
    n_cycles = SETTLING_CYCLES - SETTLING_CYCLES % max(length, 1)
    totals = twin.run_steps(n_cycles)["total_reward"]
    repeats = length and np.array_equal(totals[length:], totals[:-length])
    return LimitCycle(length if repeats else 0, float(totals.mean()) / twin.parameters.n_agents)


def _position(model: GameModel) -> bytes:
    now = model.snapshot()
    return now["action"].tobytes() + now["state"].tobytes()
