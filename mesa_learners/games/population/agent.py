"""The agent that every type is made from, in any game."""

import copy
import dataclasses
import inspect
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, ClassVar

import pandas as pd

from mesa_learners.agent import LEARNER_SETTINGS, LearningAgent
from mesa_learners.controllers.base import Controller
from mesa_learners.controllers.filters import RewardFilter, SelfTuningFilter
from mesa_learners.engine.game_phases import actions_in_state
from mesa_learners.games.defining.parameters import EvaluationSignal, GameParameters
from mesa_learners.jit.storage import FINITE, Cell
from mesa_learners.jit.traits import HasTraits, Trait
from mesa_learners.learners.base import Learner
from mesa_learners.learners.policies import Boltzmann, BuiltInPolicy, ChoiceRule, EpsilonGreedy
from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.learners.temporal_difference import QLearner
from mesa_learners.overrides import Watched, compiled, is_stock, stock

_EXPLORATION = {"temperature": "temperature", "epsilon": "epsilon", "decay": "exploration_decay"}
_TUNING = {
    "learning_rate": "learning_rate",
    "discount": "discount",
    "alpha": "initial_alpha",
    "beta": "initial_beta",
    "low": "min_slope",
    "high": "max_slope",
    "move_size": "move_size",
}


class GameAgent(LearningAgent, HasTraits, Watched):
    """A player of any game. Subclass and register it to make a new type.

    Set the class attributes below, or override `choose`, `filter` or `evaluate`. A `step`
    method is called after each cycle. A type's own settings are defaults: a value that the user
    gives to the model wins.

    Attributes:
        learner_type: The class of the learner.
        learner_settings: Its arguments, where they differ from the model's defaults.
        policy: The choice rule, where it differs from the model's default.
        stateless: Whether the learner has one state, and so ignores what it observes.
        controller_type: The class of the controller.
        controller_settings: Its arguments, where they differ from the model's defaults.
        shares_controller: Whether all agents of the type have one controller between them.
        evaluation_signal: The name of the signal. The default is the model's parameter.
        filtered_weight: The signal is a weighted sum of the filtered reward,
        reward_weight: the agent's own raw reward,
        total_weight: and the total of all agents. `evaluation_signal` sets the three.
        follows_learner: Whether its greedy policy matters, and so to `stop_when_stable`.
    """

    learner_type: ClassVar[type[TabularLearner]] = QLearner
    learner_settings: ClassVar[Mapping[str, Any]] = {}
    policy: ClassVar[ChoiceRule | None] = None
    stateless: ClassVar[bool] = False
    controller_type: ClassVar[type[Controller]] = RewardFilter
    controller_settings: ClassVar[Mapping[str, Any]] = {}
    shares_controller: ClassVar[bool] = False
    evaluation_signal: ClassVar[EvaluationSignal | None] = None
    follows_learner: ClassVar[bool] = True
    filtered_weight: Any = Trait(0.0)
    reward_weight: Any = Trait(0.0)
    total_weight: Any = Trait(0.0)

    model: Any
    action = Cell[int]("action")
    reward = Cell[float]("reward", FINITE)
    index = Cell[int]("place")

    def __init__(self, model: Any, *arguments: Any, **options: Any) -> None:
        # The model has already laid out and seeded the learner and the controller.
        if not hasattr(model, "_players"):
            raise TypeError(f"{type(self).__name__} plays a GameModel. Use a LearningAgent here.")
        model._players.seat(self)
        super(LearningAgent, self).__init__(model, *arguments, **options)

    @classmethod
    def misfit(cls, n_actions: int, in_pairs: bool) -> str:
        """Return what the type needs that such a game lacks, or "" if it can play it."""
        return ""

    @classmethod
    def make_learner(cls, parameters: GameParameters, n_states: int) -> Learner:
        """Return a new learner for this type."""
        rule, given = cls.learner_type, parameters.given()
        own = {**cls.own_learner_settings(), **cls.learner_settings}
        defaults = {
            name: getattr(parameters, name)
            for name in ("learning_rate", "discount")
            if inspect.getattr_static(rule, name, None) is inspect.getattr_static(QLearner, name)
        }
        policy = cls._policy_for(parameters, own)
        settings = defaults | {n: v for n, v in own.items() if n not in ("policy", *_EXPLORATION)}
        settings |= {name: given[name] for name in given.keys() & rule.settings().keys()}
        return rule(parameters.n_actions, n_states, policy=policy, **settings)

    @classmethod
    def _policy_for(cls, parameters: GameParameters, own: Mapping[str, Any]) -> ChoiceRule:
        given, rule = parameters.given(), cls.learner_type
        policy = own.get("policy") or cls.policy
        if policy is None and rule.default_policy is not TabularLearner.default_policy:
            policy = rule.default_policy
        settings = {name: own[name] for name in _EXPLORATION if name in own}
        if policy is None or "policy" in given:
            policy = Boltzmann() if parameters.policy == "boltzmann" else EpsilonGreedy()
            settings = {n: getattr(parameters, of) for n, of in _EXPLORATION.items()} | settings
        if not isinstance(policy, BuiltInPolicy):
            return policy
        settings |= {name: given[of] for name, of in _EXPLORATION.items() if of in given}
        changes = {name: settings[name] for name in settings.keys() & vars(policy)}
        return dataclasses.replace(policy, **changes)  # type: ignore[type-var, return-value]

    @classmethod
    def make_controller(cls, parameters: GameParameters) -> Controller:
        """Return a new controller for this type."""
        if issubclass(cls.controller_type, SelfTuningFilter):
            return cls.controller_type(**cls.tuning_settings(parameters))
        return cls.controller_type(**cls.controller_settings)

    @classmethod
    def tuning_settings(cls, parameters: GameParameters, **sources: str) -> dict[str, Any]:
        """Return a `SelfTuningFilter`'s arguments. `sources` name other parameters for some."""
        sources, given = _TUNING | {"temperature": "temperature"} | sources, parameters.given()
        values = {name: getattr(parameters, source) for name, source in sources.items()}
        for name, value in values.items():
            if isinstance(value, str):  # A schedule is for the learner alone.
                values[name] = type(parameters).model_fields[sources[name]].default
        values["policy"], sources["policy"] = Boltzmann(values.pop("temperature")), "temperature"
        own = cls.controller_settings
        return values | {name: own[name] for name in own if sources.get(name) not in given}

    @property
    def learner(self) -> Any:
        """The learner. Its `q` is `[state, action]`."""
        return self.model._players.learner(self._index)

    @learner.setter
    def learner(self, learner: Learner) -> None:
        self._check_learner(learner)
        self.model._players.assign_learner(self._index, learner)

    @property
    def controller(self) -> Any:
        """The controller; by default a `RewardFilter`, with `alpha` and `beta`."""
        return self.model._players.controller(self._index)

    @controller.setter
    def controller(self, controller: Controller) -> None:
        self.model._players.assign_controller(self._index, controller)

    _learner, _controller = learner, controller

    @property
    def _choice(self) -> Any:  # type: ignore[override]
        return self.model._players.choice(self._index)

    @property
    def state(self) -> int:
        """The state of the last choice, as the learner numbers it."""
        return self._read("state") & self._read("state_mask")  # type: ignore[no-any-return]

    @property
    def next_state(self) -> int:
        """The state that the last cycle led to."""
        return self._read("next_state") & self._read("state_mask")  # type: ignore[no-any-return]

    @property
    def filtered(self) -> float:
        """The last reward that the learner learned from."""
        return self._read("filtered")  # type: ignore[no-any-return]

    @filtered.setter
    def filtered(self, reward: float) -> None:
        self._rows.write("filtered", float(FINITE.check("filtered", reward)), self._index)
        self.model._players.show(self._index)

    @property
    def neighborhood_mean(self) -> float:
        """M, as the agent's filter had it. For an agent with no filter, as it is now."""
        if self.model._players.skips("mean", self._index):
            field = "reward" if self.model.parameters.neighborhood_mean == "raw" else "filtered"
            group = [self._index, *self.model._population.neighbors(self._index)]
            return float(self._rows[field][group].mean())
        return self._read("neighborhood_mean")  # type: ignore[no-any-return]

    @neighborhood_mean.setter
    def neighborhood_mean(self, mean: float) -> None:
        mean = float(FINITE.check("neighborhood_mean", mean))
        self._rows.write("neighborhood_mean", mean, self._index)

    @property
    def evaluation(self) -> float:
        """The last evaluation signal."""
        if self.model._players.skips(
            "evaluation", self._index
        ):  # No controller was waiting for it.
            return self.evaluate(())
        return self._read("evaluation")  # type: ignore[no-any-return]

    @evaluation.setter
    def evaluation(self, signal: float) -> None:
        self._rows.write("evaluation", float(FINITE.check("evaluation", signal)), self._index)

    @property
    def learning(self) -> bool:
        """While it is false, neither the learner nor the controller changes."""
        return bool(self._read("learning"))

    @learning.setter
    def learning(self, is_learning: bool) -> None:
        self.model._set_learning(is_learning, self._index)

    @property
    def alpha(self) -> float:
        """The controller's slope below the neighborhood mean; 1 if it has none."""
        return getattr(self.controller, "alpha", 1.0)

    @alpha.setter
    def alpha(self, slope: float) -> None:
        self._set_slope("alpha", slope)

    @property
    def beta(self) -> float:
        """The controller's slope above the neighborhood mean; 1 if it has none."""
        return getattr(self.controller, "beta", 1.0)

    @beta.setter
    def beta(self, slope: float) -> None:
        self._set_slope("beta", slope)

    @property
    def type_name(self) -> str:
        """The name under which the agent's type is registered."""
        return self.model._population.kinds[self._read("kind")].name  # type: ignore[no-any-return]

    @property
    def cycle(self) -> int:
        """The model's cycle."""
        return self.model.cycle  # type: ignore[no-any-return]

    @property
    def n_actions(self) -> int:
        """The game's number of actions."""
        return self.model.n_actions  # type: ignore[no-any-return]

    @property
    def cooperative_action(self) -> int:
        """The number of the action that the game calls cooperative."""
        return self.model._population.rules.cooperative_action  # type: ignore[no-any-return]

    @property
    def total_reward(self) -> float:
        """The sum of all agents' last raw rewards."""
        return self.model.total_reward  # type: ignore[no-any-return]

    @property
    def others(self) -> tuple["GameAgent", ...]:
        """The other agents in this one's neighborhood. Assign to it to rewire the network."""
        return self.model._players.others(self._index)  # type: ignore[no-any-return]

    @others.setter
    def others(self, others: Iterable["GameAgent"]) -> None:
        self.model._rewire(self, others)

    def describe_state(self, state: int) -> tuple[str, ...]:
        """Return the actions that a state stands for: the agent's own, then those of `others`.

        A state made of counts gives them in no agent's order. A stateless type has none, and
        neither has a state from the game's own `observe`.
        """
        encoding, names = self.model.encoding, self.model.actions
        if encoding not in ("actions", "counts") or not self._read("state_mask"):
            return ()
        if not 0 <= state < (n_states := self._read("game_states")):
            raise ValueError(f"state: should be from 0 to {n_states - 1}; got {state!r}")
        size = self._read("degree") + 1
        numbers = actions_in_state(int(state), size, len(names), encoding == "counts")
        return tuple(names[number] for number in numbers)

    def greedy_policy(self) -> pd.DataFrame:
        """Return the learner's `greedy_policy`, with the game's names for actions and states."""
        frame, names = self.learner.greedy_policy(), self.model.actions
        labels = dict(zip(self.learner.actions, names, strict=True))
        frame["action"] = frame["action"].map(labels)
        frame.columns = pd.Index([*frame.columns[:2], *(f"q_{name}" for name in names)])
        if self.describe_state(0):
            frame.insert(0, "after", [", ".join(self.describe_state(s)) for s in frame.index])
        return frame  # type: ignore[no-any-return]

    def filter_curve(self, rewards: Iterable[float]) -> list[float]:
        """Return what the filter would now make of each raw reward. The run is left as it is."""
        shape = type(self.controller).shape
        if is_stock(self, "filter") and shape in (Controller.shape, RewardFilter.shape):
            return [self.controller.shape(reward, self.neighborhood_mean) for reward in rewards]
        # A user's filter may change any state, so it is tried on a copy, less the collector.
        collector = self.model.datacollector
        probe = copy.deepcopy(self.model, {id(collector): collector}).agent_at(self._index)
        attributes, curve = dict(vars(probe)), []
        for reward in rewards:
            vars(probe).update(attributes)
            probe._rows.cells[:, self._index] = self._rows.cells[:, self._index]
            probe.reward = reward
            curve.append(float(probe.filter(probe.others)))
        return curve

    @stock
    def act(self, state: Hashable = None, others: Sequence[Any] = (), allowed: Any = None) -> Any:
        """Pick an action and return it. It becomes `self.action` once all have picked."""
        return self.choose(others)

    @stock
    @compiled
    def filter(self, others: Sequence[Any]) -> float:
        """Return the reward as the controller shapes it."""
        return float(self.controller.shape(self.reward, self.neighborhood_mean))

    @stock
    @compiled
    def evaluate(self, others: Sequence[Any]) -> float:
        """Return the weighted sum that `evaluation_signal` names."""
        own = self.filtered_weight * self.filtered + self.reward_weight * self.reward
        return own + self.total_weight * self.total_reward  # type: ignore[no-any-return]

    @stock
    def step(self) -> None:
        """Do nothing. An override is called after each cycle."""

    def follow_new_rng(self) -> None:
        """Do nothing: the model keys all its agents' streams anew."""

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self))

    def _read(self, field: str) -> Any:
        return self._rows.read(field, self._index)

    def _set_slope(self, name: str, slope: float) -> None:
        if not hasattr(self.controller, name):
            raise AttributeError(f"{self.type_name} has no filter. Assign it a RewardFilter().")
        setattr(self.controller, name, slope)

    def _catch_up(self) -> None:
        self.model._population.catch_up()

    def _has_learner(self) -> bool:
        return True

    def _is_learning(self) -> bool:
        return self.learning

    def _mean_among(self, others: Sequence[Any]) -> float:
        return self.neighborhood_mean  # The model has worked it out, under its reading.


HOOKS = ("choose", "filter", "evaluate")
STRUCTURE = (
    "learner_type",
    "learner_settings",
    "policy",
    "stateless",
    "controller_type",
    "controller_settings",
    "shares_controller",
    "evaluation_signal",
    *LEARNER_SETTINGS,
)
"""The class attributes that a model reads once, when it is made."""
