"""What trained agents do: frozen, greedy copies of a game, and their answer to a forced action."""

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from mesa_learners.collector import RowCollector
from mesa_learners.games.model import GameModel
from mesa_learners.games.population.newborns import set_learners
from mesa_learners.learners.policies import EpsilonGreedy
from mesa_learners.model import checked_count
from mesa_learners.parameters import ParameterError

Game = TypeVar("Game", bound=GameModel)
SETTLING_CYCLES = 1000


def greedy_copy(model: Game) -> Game:
    """Return a copy in which nobody learns, explores, errs or imitates. It has no past rows."""
    twin = copy.deepcopy(model, {id(model.datacollector): None})
    for name, value in (("error_rate", 0.0), ("imitation_rate", 0.0), ("cycles_per_step", 1)):
        if getattr(twin, name) != value:
            setattr(twin, name, value)
    twin.datacollector, twin.learning, twin.running = RowCollector(twin), False, True
    _stop_exploring(twin)
    return twin


def _stop_exploring(twin: GameModel) -> None:
    population, players = twin._population, twin._players
    policies = [getattr(kind.learner, "policy", None) for kind in population.kinds]
    if all(isinstance(each, EpsilonGreedy) for each in policies) and not (
        players.learners or players.assigned
    ):
        set_learners(population, "epsilon", 0.0)  # Far quicker than an object for each agent.
        return
    for agent in map(twin.agent_at, range(twin.parameters.n_agents)):
        if not agent.follows_learner:
            continue
        if isinstance(agent.learner.policy, EpsilonGreedy):
            agent.learner.epsilon = 0.0
        else:
            agent.learner.policy = EpsilonGreedy(0.0)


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


def forced_response(
    models: Game | Iterable[Game],
    action: str | int | Callable[[Game, int], str | int],
    agent: int = 0,
    cycles: int = 15,
    *,
    settle: int = SETTLING_CYCLES,
    scales: Mapping[str, ArrayLike] | None = None,
) -> pd.DataFrame:
    """Force one action on one agent of each model's `greedy_copy`, and return what follows.

    Args:
        models: Trained games, which are left as they are. A generator saves memory.
        action: Its name or number. Or a function that picks it, given a copy that has played
            the same cycle unforced, and `agent`.
        agent: The place of the agent.
        cycles: How many to play after the forced one.
        settle: How many to play before it.
        scales: More columns, each with a number for every action, as in `{"price": prices}`.

    Returns:
        A row for each `run`, each `cycle` from −1, where 0 is the forced one, and each `who`:
        "forced", or "neighbors" for their mean. It has the `reward`, the share of each action,
        the `scales` and the game's variables.
    """
    if not checked_count("settle", settle):
        raise ParameterError({"settle": "should be at least 1; got 0"})
    cycles, agent = checked_count("cycles", cycles), checked_count("agent", agent)
    rows = []
    for run, model in enumerate([models] if isinstance(models, GameModel) else models):
        twin: Any = greedy_copy(model)
        neighbors = twin.network.neighbors(twin.agent_at(agent).index)
        groups = {"forced": [agent]} | ({"neighbors": neighbors} if len(neighbors) else {})
        names, weights = _action_columns(twin, scales or {})
        for cycle in _play_around(twin, action, agent, settle, cycles):
            now, variables = twin.snapshot(), {name: getattr(twin, name) for name in twin.variables}
            for who, places in groups.items():
                means = weights[now["action"][places]].mean(axis=0).tolist()
                row = {"run": run, "cycle": cycle, "who": who}
                row["reward"] = now["reward"][places].mean()
                rows.append(row | dict(zip(names, means, strict=True)) | variables)
    if not rows:
        raise ParameterError({"models": "is empty. A generator can be used only once"})
    return pd.DataFrame(rows)


def _play_around(
    twin: GameModel, action: Any, agent: int, settle: int, cycles: int
) -> Iterator[int]:
    """Yield the number of each cycle, once it is played."""
    twin.run_steps(settle)
    yield -1
    if callable(action):
        (unforced := copy.deepcopy(twin)).run_steps(1)
        action = action(unforced, agent)
    twin.force(agent, action)
    for cycle in range(cycles + 1):
        if not twin.running:
            return
        twin.run_steps(1)
        yield cycle


def _action_columns(model: GameModel, scales: Mapping[str, ArrayLike]) -> tuple[list[str], Any]:
    """Return the columns that are means over actions, and their `[action, column]` values."""
    names = [*model.actions, *scales]
    taken = ["run", "cycle", "who", "reward", *model.variables, *names]
    for name in names:
        if taken.count(name) > 1:
            raise ValueError(f"The response would have two columns named {name!r}.")
    for name, values in scales.items():
        if np.shape(values) != (model.n_actions,):
            problem = f"{name!r} should have a number for each of {model.n_actions} actions"
            raise ParameterError({"scales": problem})
    return names, np.column_stack([np.eye(model.n_actions), *scales.values()])


def _position(model: GameModel) -> bytes:
    now = model.snapshot()
    return now["action"].tobytes() + now["state"].tobytes()
