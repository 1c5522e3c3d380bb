"""A population before its first cycle: the same for every seed, so built-in ones are cached."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from commons_model.agents import CommonsAgent
from commons_model.game import ACTIONS, ENVIRONMENTS
from commons_model.hooks import bind_traits
from commons_model.neighborhoods import Neighborhoods, neighborhoods
from commons_model.parameters import CommonsParameters, agent_types
from commons_model.world import FUNCTION, GAME, PLAYER, READINGS
from mesa_learners import Controller, ParameterError, QLearner, RewardFilter
from mesa_learners.controllers.filtering import KEEP
from mesa_learners.jit.rows import Records, repeat_rows
from mesa_learners.jit.streams import generator_for
from mesa_learners.overrides import Watched, is_stock
from mesa_learners.parameters import suggest

_MOST_AGENTS_CACHED = 2000

# The weights of the filtered, the own and the total reward.
_SIGNAL_WEIGHTS = {
    "negated-filtered": (-1.0, 0.0, 0.0),
    "filtered": (1.0, 0.0, 0.0),
    "own-reward": (0.0, 1.0, 0.0),
    "group-reward": (0.0, 0.0, 1.0),
}


@dataclass(frozen=True, eq=False)
class Kind:
    """One type in a population, with the learner and the controller that its agents copy.

    A part that has code of its own is not copied: each agent is made one, and `None` stands here.
    """

    agent_type: type[CommonsAgent]
    learner: QLearner | None
    controller: RewardFilter | None
    traits: dict[str, float]


class Layout:
    """The first value of every row. A run copies what it changes."""

    def __init__(self, parameters: CommonsParameters, shuffle_seed: int | None = None) -> None:
        self.neighborhoods: Neighborhoods = neighborhoods(parameters)
        self.largest_neighborhood = int(np.diff(self.neighborhoods.starts).max())
        names, counts = zip(*parameters.mix, strict=True)
        self.names: tuple[str, ...] = tuple(dict.fromkeys(names))
        self.kind_of = np.repeat([self.names.index(name) for name in names], counts)
        if shuffle_seed is not None:
            generator_for(shuffle_seed, 0, "placement").shuffle(self.kind_of)
        self.sizes = np.bincount(self.kind_of)
        is_stateless = np.array(
            [getattr(agent_types[name], "stateless", False) for name in self.names]
        )
        self.n_states = np.where(is_stateless[self.kind_of], 1, self.neighborhoods.n_states)
        self.kinds = [self._kind(name, parameters) for name in self.names]
        self.signal_weights = [
            _signal_weights(kind.agent_type, parameters, int(size))
            for kind, size in zip(self.kinds, self.sizes, strict=True)
        ]
        self._place_controllers()
        self._place_learners()
        self._place_players()
        self.game = _game(parameters, self.neighborhoods.by_counts)

    def _kind(self, name: str, parameters: CommonsParameters) -> Kind:
        agent_type = agent_types[name]
        if not (isinstance(agent_type, type) and issubclass(agent_type, CommonsAgent)):
            raise ParameterError({"agent_type": f"{name!r} should be a subclass of CommonsAgent"})
        if is_stock(agent_type, "filter") and not (
            agent_type.alpha is CommonsAgent.alpha and agent_type.beta is CommonsAgent.beta
        ):
            problem = (
                f"{name!r} sets alpha or beta on its class, where the filter does not look. "
                'Write controller_settings = {"alpha": ..., "beta": ...}'
            )
            raise ParameterError({"agent_type": problem})
        learner = agent_type.make_learner(parameters, int(self.n_states.min()))
        controller: Any = agent_type.make_controller(parameters)
        check_parts(learner, controller)
        return Kind(
            agent_type,
            learner if _can_copy(learner) and learner.states and not learner.q.any() else None,
            controller if isinstance(controller, RewardFilter) and _can_copy(controller) else None,
            bind_traits(agent_type),
        )

    def _place_controllers(self) -> None:
        """Give each controller a row, the tuned ones first, and name the agent that seeds it."""
        owner = np.arange(len(self.kind_of))
        for index, kind in enumerate(self.kinds):
            if kind.agent_type.shares_controller:
                owner[self.kind_of == index] = np.argmax(self.kind_of == index)
        is_tuned = np.array(
            [bool(kind.controller and kind.controller.tuners) for kind in self.kinds]
        )
        owners = np.unique(owner)
        self.owners = owners[np.argsort(~is_tuned[self.kind_of[owners]], kind="stable")]
        self.n_tuned = int(is_tuned[self.kind_of[owners]].sum())
        row_of_owner = np.empty_like(owner)
        row_of_owner[self.owners] = np.arange(len(owners))
        self.controller_of: NDArray[np.int64] = row_of_owner[owner]
        filters = [kind.controller or RewardFilter() for kind in self.kinds]
        self.controllers = repeat_rows(_rows_of(filters), self.kind_of[self.owners])

    def _place_learners(self) -> None:
        spare = _spare_learner()
        learners = [kind.learner or spare for kind in self.kinds]
        for kind in self.kinds:
            learners += (kind.controller.tuners if kind.controller else ()) or (spare, spare)
        first_tuner = len(self.kinds) + 2 * self.kind_of[self.owners[: self.n_tuned]]
        tuners = np.add.outer(first_tuner, (0, 1)).reshape(-1)
        self.learners = repeat_rows(_rows_of(learners), np.concatenate((self.kind_of, tuners)))
        n_states = np.concatenate((self.n_states, np.full(len(tuners), 3)))
        self.n_rows = int(n_states.sum())
        self.learners["first_row"] = first_rows = n_states.cumsum() - n_states
        self.learners["row"] = first_rows + KEEP

    def _place_players(self) -> None:
        rows = np.zeros(len(self.kinds), PLAYER)
        for index, (row, kind) in enumerate(zip(rows, self.kinds, strict=True)):
            row.kind, row.state_mask = index, 0 if kind.agent_type.stateless else -1
            row.filtered_weight, row.reward_weight, row.total_weight = self.signal_weights[index]
            for slot, default in enumerate(kind.traits.values()):
                row[f"trait_{slot}"] = default
        self.players = repeat_rows(rows, self.kind_of)
        self.players["controller"] = self.controller_of
        self.players["first_member"] = self.neighborhoods.starts[:-1]
        self.players["end_member"] = self.neighborhoods.starts[1:]
        self.players["member_share"] = 1 / np.diff(self.neighborhoods.starts)
        for slope in ("alpha", "beta"):
            self.players[slope] = self.controllers[slope][self.controller_of]


def layout_for(parameters: CommonsParameters, run_seed: int) -> Layout:
    """Return the layout that the parameters describe."""
    mix = parameters.mix
    if parameters.placement == "random" and len(mix) > 1:
        return Layout(parameters, run_seed)
    # A graph, or what a user's class reads, may have changed since the last model was made.
    is_ours = all(agent_types[name].__module__.startswith(f"{__package__}.") for name, _ in mix)
    is_plain = parameters.graph is None and not callable(parameters.environment)
    if is_ours and is_plain and parameters.n_agents <= _MOST_AGENTS_CACHED:
        return _cached_layout(parameters, Watched.edits)
    return Layout(parameters)


@functools.lru_cache(maxsize=16)
def _cached_layout(parameters: CommonsParameters, _edits: int) -> Layout:
    return Layout(parameters)


def check_parts(learner: Any = None, controller: Any = None) -> None:
    """Refuse a learner or a controller that cannot play the commons game."""
    if learner is not None and not (
        isinstance(learner, QLearner) and tuple(learner.actions) == (0, 1, 2)
    ):
        raise ParameterError({"learner": f"should be a QLearner with 3 actions; got {learner!r}"})
    if controller is not None and not isinstance(controller, Controller):
        raise ParameterError({"controller": f"should be a Controller; got {controller!r}"})


def _can_copy(part: QLearner | RewardFilter) -> bool:
    if not all(_can_copy(tuner) and not tuner.q.any() for tuner in getattr(part, "tuners", ())):
        return False
    made_by = (type(part).__init__, type(part).seed)
    return part.is_stock() and all(f.__module__.startswith("mesa_learners.") for f in made_by)


@functools.cache
def _spare_learner() -> QLearner:
    """Return a learner whose row fills the place of one that runs in Python."""
    return QLearner(len(ACTIONS), 1)


def _rows_of(parts: Sequence[QLearner | RewardFilter]) -> Records:
    cells = np.concatenate([part._rows.records.view(np.uint64) for part in parts])
    return cells.view(parts[0]._rows.records.dtype)


def _signal_weights(
    agent_type: type[CommonsAgent], parameters: CommonsParameters, size: int
) -> tuple[float, float, float]:
    name = agent_type.evaluation_signal or parameters.evaluation_signal
    if name not in _SIGNAL_WEIGHTS:
        problem = f"unknown signal {name!r}. {suggest(name, _SIGNAL_WEIGHTS)}"
        raise ParameterError({"evaluation_signal": problem})
    filtered, own, total = _SIGNAL_WEIGHTS[name]
    # A shared controller adds up its agents' signals, and should count the total once.
    return filtered, own, total / (size if agent_type.shares_controller else 1)


def schedule_of(parameters: CommonsParameters) -> int:
    """Return the number that stands for the environment in compiled code."""
    environment = parameters.environment
    return FUNCTION if callable(environment) else ENVIRONMENTS.index(environment)


def _game(parameters: CommonsParameters, by_counts: bool) -> Records:
    games = np.zeros(1, GAME)
    game = games[0]
    game.schedule, game.delta_cycles = schedule_of(parameters), parameters.delta_cycles
    game.delta = game.first_delta = parameters.delta
    game.final_delta, game.payoffs = parameters.final_delta, parameters.payoffs
    game.reading, game.by_counts = READINGS.index(parameters.neighborhood_mean), by_counts
    return games
