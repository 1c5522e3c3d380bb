"""The agent that every type in the commons model is made from."""

import copy
import functools
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

import mesa

from commons_model.base_agent import LearningAgent
from commons_model.game import ACTIONS, actions_in_state
from commons_model.hooks import bind_traits
from commons_model.parameters import CommonsParameters, EvaluationSignal
from commons_model.phases import evaluation_signal
from commons_model.world import PLAYER
from mesa_learners import (
    Boltzmann,
    Controller,
    QLearner,
    RewardFilter,
    SelfTuningFilter,
)
from mesa_learners.jit.rows import Cell, RowView, finite
from mesa_learners.learners.policies import ChoiceRule
from mesa_learners.overrides import Watched, is_stock, stock

if TYPE_CHECKING:
    from commons_model.model import CommonsModel


class CommonsAgent(LearningAgent, RowView, Watched):
    """A player of the commons game. Subclass and register it to make a new type.

    Set the class attributes below, or override `choose`, `filter` or `evaluate`. A `step`
    method is called after each cycle.

    Attributes:
        learner_type: The class of the learner.
        learner_settings: Its arguments, where they differ from the model's parameters.
        policy: The choice rule. The default is Boltzmann choice with the model's parameters.
        stateless: Whether the learner has one state, and so ignores its neighbors' actions.
        controller_type: The class of the controller.
        controller_settings: Its arguments, where they differ from the model's parameters.
        shares_controller: Whether all agents of the type have one controller between them.
        evaluation_signal: The name of the signal. The default is the model's parameter.
    """

    learner_type: ClassVar[type[QLearner]] = QLearner
    learner_settings: ClassVar[Mapping[str, Any]] = {}
    policy: ClassVar[ChoiceRule | None] = None
    stateless: ClassVar[bool] = False
    controller_type: ClassVar[type[Controller]] = RewardFilter
    controller_settings: ClassVar[Mapping[str, Any]] = {}
    shares_controller: ClassVar[bool] = False
    evaluation_signal: ClassVar[EvaluationSignal | None] = None

    model: "CommonsModel"
    state = Cell[int](PLAYER, "state")
    action = Cell[int](PLAYER, "action")
    reward = Cell[float](PLAYER, "reward", finite)
    neighborhood_mean = Cell[float](PLAYER, "neighborhood_mean", finite)
    filtered = Cell[float](PLAYER, "filtered", finite)
    evaluation = Cell[float](PLAYER, "evaluation", finite)
    next_state = Cell[int](PLAYER, "next_state")
    _kind = Cell[int](PLAYER, "kind")

    def __init__(self, model: "CommonsModel") -> None:
        # The model has already laid out and seeded the learner and the controller.
        mesa.Agent.__init__(self, model)
        self._rows, self._index = model.population.players, len(model._players)
        model._players.append(self)

    def __init_subclass__(cls, **options: Any) -> None:
        """Make the numbers that compiled methods use readable and writable on each agent."""
        super().__init_subclass__(**options)  # type: ignore[no-untyped-call]
        bind_traits(cls)

    @classmethod
    def make_learner(cls, parameters: CommonsParameters, n_states: int) -> QLearner:
        """Return a new learner for this type."""
        policy = cls.policy or Boltzmann(
            parameters.temperature, parameters.epsilon, parameters.exploration_decay
        )
        settings = _learning_settings(parameters, policy)
        return cls.learner_type(len(ACTIONS), n_states, **settings | dict(cls.learner_settings))

    @classmethod
    def make_controller(cls, parameters: CommonsParameters) -> Controller:
        """Return a new controller for this type."""
        is_tuned = issubclass(cls.controller_type, SelfTuningFilter)
        settings = tuning_settings(parameters) if is_tuned else {}
        return cls.controller_type(**settings | dict(cls.controller_settings))

    @property
    def learner(self) -> QLearner:
        """The learner. Its `q` is `[state, action]`: selfish, cooperative, altruistic."""
        return self.model.population.learner(self._index)

    @learner.setter
    def learner(self, learner: QLearner) -> None:
        self.model.population.replace_learner(self._index, learner)
        Watched.edits += 1

    @property
    def controller(self) -> Any:
        """The controller; by default a `RewardFilter`, with `alpha` and `beta`."""
        return self.model.population.controller(self._index)

    @controller.setter
    def controller(self, controller: Controller) -> None:
        self.model.population.replace_controller(self._index, controller)
        Watched.edits += 1

    @property
    def alpha(self) -> float:
        """The controller's slope below the neighborhood mean; 1 if it has none."""
        return getattr(self.controller, "alpha", 1.0)

    @alpha.setter
    def alpha(self, slope: float) -> None:
        self.controller.alpha = slope

    @property
    def beta(self) -> float:
        """The controller's slope above the neighborhood mean; 1 if it has none."""
        return getattr(self.controller, "beta", 1.0)

    @beta.setter
    def beta(self, slope: float) -> None:
        self.controller.beta = slope

    @property
    def type_name(self) -> str:
        """The name under which the agent's type is registered."""
        return self.model.population.layout.names[self._kind]

    @functools.cached_property
    def others(self) -> tuple["CommonsAgent", ...]:
        """The other agents in this one's neighborhood."""
        starts, members, *_ = self.model.population.layout.neighborhoods
        indices = members[starts[self._index] + 1 : starts[self._index + 1]]
        return tuple(self.model._players[index] for index in indices)

    def describe_state(self, state: int) -> tuple[str, ...]:
        """Return the actions that a state stands for: the agent's own, then those of `others`.

        A state made of counts gives them in no agent's order, and a stateless type has none.
        """
        if self.stateless:
            return ()
        by_counts = self.model.population.layout.neighborhoods.by_counts
        actions = actions_in_state(state, len(self.others) + 1, by_counts)
        return tuple(ACTIONS[action] for action in actions)

    def filter_curve(self, rewards: Iterable[float]) -> list[float]:
        """Return what the filter would now make of each raw reward. The run is left as it is."""
        if is_stock(self, "filter") and is_stock(self.controller, "shape"):
            return [self.controller.shape(reward, self.neighborhood_mean) for reward in rewards]
        # A user's filter may change any state, so it is tried on a copy, less the bulky parts.
        population = self.model.population
        kept = {id(part): part for part in (self.model.datacollector, population.layout)}
        probe = copy.deepcopy(self.model, kept)._players[self._index]
        attributes, curve = dict(vars(probe)), []
        for reward in rewards:
            vars(probe).update(attributes)
            probe._rows.records[self._index] = self._row
            probe.reward = reward
            curve.append(float(probe.filter(probe.others)))
        return curve

    def __getstate__(self) -> dict[str, Any]:
        # Pickle would follow `others` around a ring, one level of recursion for each agent.
        return {name: value for name, value in vars(self).items() if name != "others"}

    @stock
    def act(self, state: Hashable = None, others: Sequence[Any] = ()) -> Any:
        """Pick an action and return it. It becomes `self.action` once all have picked."""
        return self.choose(others)

    @stock
    def evaluate(self, others: Sequence[Any]) -> float:
        """Return the signal that `evaluation_signal` names."""
        weights = self.model.population.layout.signal_weights[self._kind]
        return evaluation_signal(weights, self.filtered, self.reward, self.model.total_reward)

    @stock
    def step(self) -> None:
        """Do nothing. An override is called after each cycle."""

    def _mean_among(self, others: Sequence[Any]) -> float:
        return self.neighborhood_mean  # The model has worked it out, under its reading.


def _learning_settings(parameters: CommonsParameters, policy: ChoiceRule) -> dict[str, Any]:
    return {
        "learning_rate": parameters.learning_rate,
        "discount": parameters.discount,
        "policy": policy,
    }


def tuning_settings(parameters: CommonsParameters) -> dict[str, Any]:
    """Return the arguments of a `SelfTuningFilter` that the model's parameters give."""
    return _learning_settings(parameters, Boltzmann(parameters.temperature)) | {
        "alpha": parameters.initial_alpha,
        "beta": parameters.initial_beta,
        "low": parameters.min_slope,
        "high": parameters.max_slope,
        "move_size": parameters.move_size,
    }
