"""A Mesa agent made of a learner and a controller."""

import dis
import inspect
import math
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NoReturn

import mesa

from mesa_learners.controllers.base import Controller
from mesa_learners.learners.base import Choice, Learner, Payoffs, checked_reward, nothing_to_credit
from mesa_learners.overrides import Watched, WatchedType, stock
from mesa_learners.parameters import ParameterError

LEARNER_SETTINGS = ("learning_rate", "discount", "temperature", "epsilon")


class _OfLearner:
    """A setting of an agent's learner as the agent's own, so that `agents.set` takes effect."""

    def __init__(self, name: str, default: Any = None) -> None:
        self.name, self.default = name, default

    def __get__(self, agent: "LearningAgent | None", _: type) -> Any:
        if agent is None:
            return self if self.default is None else self.default
        return vars(agent)[self.name] if self.name in vars(agent) else self._of(agent)

    def __set__(self, agent: "LearningAgent", value: Any) -> None:
        if agent._has_learner():
            _set_on(agent.learner, self.name, value)
        else:
            vars(agent)[self.name] = value  # The learner gets it when it comes.

    def redefine(self, value: Any) -> NoReturn:
        """Refuse a value that is assigned to a class whose agents may have their learners."""
        raise AttributeError(f"Write model.agents.set({self.name!r}, {value!r}).")

    def _of(self, agent: "LearningAgent") -> Any:
        return getattr(agent.learner, self.name)


class LearningAgent(mesa.Agent, metaclass=WatchedType):  # type: ignore[type-arg]
    """An agent whose learner picks actions, and whose controller shapes what it learns from.

    Neither rules the other: the controller is in turn sent an evaluation signal. Call `act`,
    carry out the action, and call `learn`. To change the agent, override `choose`, `filter`
    or `evaluate`. Each is given `others`, the agent's neighbors.

    Args:
        model: Any Mesa model. Its `run_seed` or, failing that, its `random` seeds the agent.
        learner: Picks actions and learns their values, such as a `QLearner`. Agents may share
            one. It can also be assigned later.
        controller: Shapes rewards. The default passes them through.
        *arguments: For another base class, such as one of Mesa's own agents.
        **options: Likewise.

    Attributes:
        learning: While it is false, neither the learner nor the controller changes.
        state: The state of the last action.
        action: The last action.
        reward: The last reward.
        neighborhood_mean: The mean of the latest filtered rewards of the agent and `others`.
        filtered: The last reward that the learner learned from.
        evaluation: The last evaluation signal.
    """

    unique_id: Any
    learning: Any = True
    state: Any = None
    action: Any = None
    reward: float = 0.0
    neighborhood_mean: float = 0.0
    filtered: float = 0.0
    evaluation: float = 0.0
    learning_rate: Any = _OfLearner("learning_rate")
    discount: Any = _OfLearner("discount")
    temperature: Any = _OfLearner("temperature")
    epsilon: Any = _OfLearner("epsilon")

    _learner: Any = None
    _controller: Any = None
    # A filtered reward that waits for the next `act` to tell which state it led to.
    _waiting: float | None = None
    _awaits_reward = False
    _has_own_state = _has_idle_controller = False
    _looked_at = -1

    def __init__(
        self,
        model: Any,
        learner: Learner | None = None,
        controller: Controller | None = None,
        *arguments: Any,
        **options: Any,
    ) -> None:
        if not (learner is None or isinstance(learner, Learner)) and self._has_other_base():
            # They are that base's arguments, as when one of Mesa's sheep makes a lamb.
            given = (learner,) if controller is None and not arguments else (learner, controller)
            learner, controller, arguments = None, None, (*given, *arguments)
        # Before Mesa adds the agent, so that a refusal leaves the model as it was.
        if learner is not None:
            self._check_learner(learner)
        if controller is not None:
            self._check_controller(controller, model)
        if "_seed" not in vars(self):  # Another base class may have come this way already.
            super().__init__(model, *arguments, **options)
            run_seed = getattr(model, "stream_seed", getattr(model, "run_seed", None))
            self._seed = model.random.getrandbits(63) if run_seed is None else run_seed
            self._model_rng = model.rng
        if learner is not None:
            self.learner = learner
        self.controller = controller or self._controller or Controller()

    def __init_subclass__(cls, **options: Any) -> None:
        """Take a class's own `learning_rate` and the like as settings of its agents' learners."""
        super().__init_subclass__(**options)  # type: ignore[no-untyped-call]
        strangers = [base for base in cls.__mro__ if not issubclass(base, LearningAgent)]
        for name in LEARNER_SETTINGS:
            # A body's temperature is its own, and so is whatever another base class keeps.
            is_own = any(_assigns(base, name) for base in strangers) or (
                name == "temperature" and _assigns(cls, name)
            )
            if is_own and isinstance(inspect.getattr_static(cls, name), _OfLearner):
                type.__setattr__(cls, name, None)
            elif isinstance(vars(cls).get(name), int | float | str) and not is_own:
                type.__setattr__(cls, name, _OfLearner(name, vars(cls)[name]))
        has_own_state = any(_assigns(base, "state") for base in strangers)
        type.__setattr__(cls, "_has_own_state", has_own_state)

    @property
    def learner(self) -> Any:
        """The learner. One that is assigned is checked and seeded."""
        if self._learner is None:
            raise AttributeError(f"{type(self).__name__} has no learner yet. Assign one.")
        return self._learner

    @learner.setter
    def learner(self, learner: Learner) -> None:
        if learner is self._learner:
            return
        self._check_learner(learner)
        for name, default in self.own_learner_settings().items():
            if not learner._is_given(name):
                _set_on(learner, name, default)
        for name in vars(self).keys() & LEARNER_SETTINGS:
            if isinstance(inspect.getattr_static(type(self), name), _OfLearner):
                _set_on(learner, name, vars(self).pop(name))
        learner.seed(self._seed, self.unique_id)
        self._learner = learner
        self._start_afresh()
        if not learner._has_an_agent:  # So that its own `choose` counts as the agent's.
            self._choice, learner._has_an_agent = learner._choice, True

    @property
    def controller(self) -> Any:
        """The controller. One that is assigned is checked and seeded."""
        return self._controller

    @controller.setter
    def controller(self, controller: Controller) -> None:
        if controller is not self._controller:
            self._check_controller(controller, self.model)
            controller.seed(self._seed, self.unique_id)
            self._controller, controller._has_an_agent = controller, True
            self._looked_at = -1

    @classmethod
    def own_learner_settings(cls) -> dict[str, float]:
        """Return the settings of its learner that the class gives as attributes."""
        found = (inspect.getattr_static(cls, name) for name in LEARNER_SETTINGS)
        return {
            each.name: each.default
            for each in found
            if isinstance(each, _OfLearner) and each.default is not None
        }

    @stock
    def act(
        self,
        state: Hashable = None,
        others: Sequence[Any] = (),
        allowed: Iterable[Hashable] | None = None,
    ) -> Any:
        """Pick an action in `state`, and return it. If `allowed` is given, it is one of those."""
        learner, choice = self._learner or self.learner, self._choice
        if learner._choice is not choice:
            learner.serve(choice)
        if self.model.rng is not self._model_rng:
            self.follow_new_rng()
        if allowed is not None:
            learner.allow(state, allowed)
        is_learning = self._is_learning()
        if self._waiting is not None:
            if is_learning:
                learner.update(self._waiting, state, False)
            self._waiting = choice.payoffs = None
        choice.is_frozen, own_state, self.state = not is_learning, self.state, state
        try:
            choose: Any = self.choose
            if getattr(choose, "__func__", None) is _STOCK_CHOOSE and _is_plain(learner):
                action = learner.choose(state)  # It remembers its own choice.
            else:
                action = choose(others)
                learner.remember(state, action)
                self._check_allowed(state, action)
        finally:
            if self._has_own_state:
                self.state = own_state
        self.action, self._awaits_reward = action, True
        return action

    @stock
    def learn(
        self,
        reward: float,
        next_state: Hashable = None,
        others: Sequence[Any] = (),
        done: bool = False,
        allowed: Iterable[Hashable] | None = None,
        payoffs: Payoffs | None = None,
    ) -> None:
        """Learn from the reward of the last action.

        Args:
            reward: What the action earned.
            next_state: The state that it led to. Without one, the update is finished by the
                next `act`, whose state is taken for it.
            others: The agent's neighbors.
            done: Whether the episode has ended, so that the next state is worth 0.
            allowed: The actions of the next state, if it forbids some.
            payoffs: What each action would have earned, for a rule that learns from that.
        """
        learner, controller, choice = self._learner or self.learner, self._controller, self._choice
        if learner._choice is not choice:
            learner.serve(choice)
        if not self._awaits_reward and (choice.is_credited or self._waiting is not None):
            raise nothing_to_credit(choice.action >= 0)
        if type(reward) is not float or not -math.inf < reward < math.inf:
            reward = checked_reward(reward)
        is_learning = self._is_learning()
        waits = next_state is None and not done and learner._states[choice.state] is not None
        if learner._needs_payoffs and is_learning:
            learner._take_payoffs(payoffs)
        if allowed is not None and not done:
            if waits:
                raise ValueError("allowed: needs a next_state. Or give it to the next act().")
            learner.allow(next_state, allowed)
        self.reward = reward
        self.neighborhood_mean = self._mean_among(others)
        if self._looked_at != Watched.edits:
            self._looked_at, self._has_idle_controller = Watched.edits, controller._is_idle()
        is_adapting = is_learning and not self._has_idle_controller
        if is_adapting:
            controller.adjust()
        self.filtered = self.filter(others)
        if not is_learning:
            choice.is_credited = True
        elif waits:
            self._waiting = checked_reward(self.filtered)
        else:
            learner.update(self.filtered, next_state, done)
        self._awaits_reward = False
        self.evaluation = self.evaluate(others)
        if is_adapting:
            controller.receive(self.evaluation)
            controller.adapt()

    @stock
    def choose(self, others: Sequence[Any]) -> Any:
        """Return the learner's choice in `self.state`."""
        return self.learner.choose(self.state)

    @stock
    def filter(self, others: Sequence[Any]) -> float:
        """Return the reward as the controller shapes it."""
        return float(self._controller.shape(self.reward, self.neighborhood_mean))

    @stock
    def evaluate(self, others: Sequence[Any]) -> float:
        """Return the controller's evaluation: the filtered reward, negated."""
        return -self.filtered

    def _is_learning(self) -> bool:
        return getattr(self.model, "learning", True) is not False if self.learning else False

    def _has_other_base(self) -> bool:
        following = type(self).__mro__[type(self).__mro__.index(LearningAgent) + 1 :]
        return next(base for base in following if "__init__" in vars(base)) is not mesa.Agent

    def _check_allowed(self, state: Hashable, action: Any) -> None:
        if self._learner._table()[self._choice.state, self._choice.action] == -math.inf:
            self._choice.is_credited = True
            raise ValueError(
                f"{type(self).__name__}.choose gave {action!r}, which {state!r} does not allow."
            )

    def _start_afresh(self) -> None:
        """Forget any step that is under way, as the learner is new."""
        self._choice, self._waiting, self._awaits_reward = Choice(), None, False

    def _has_learner(self) -> bool:
        return self._learner is not None

    def _check_learner(self, learner: Any) -> None:
        if not isinstance(learner, Learner):
            problem = f"should be a learner, such as QLearner(actions); got {learner!r}"
            raise ParameterError({"learner": problem})

    def _check_controller(self, controller: Any, model: Any) -> None:
        if not isinstance(controller, Controller):
            raise ParameterError({"controller": f"should be a Controller; got {controller!r}"})
        if controller._has_an_agent and not controller.shareable:
            for other in model.agents:
                if other is not self and getattr(other, "_controller", None) is controller:
                    problem = (
                        f"agents cannot share a {type(controller).__name__}, which learns from "
                        "one agent's signals. Give each its own; create_agents takes a list"
                    )
                    raise ParameterError({"controller": problem})

    def follow_new_rng(self) -> None:
        """Branch off after `model.reset_rng`, which replaces the model's generator."""
        self._model_rng = self.model.rng
        seed = getattr(self.model, "stream_seed", None)
        self._seed = int(self.model.rng.integers(2**63)) if seed is None else seed
        self.learner.seed(self._seed, self.unique_id)
        self.controller.seed(self._seed, self.unique_id)

    def _mean_among(self, others: Sequence[Any]) -> float:
        if not others:
            return self.filtered
        return float(sum([other.filtered for other in others], self.filtered) / (len(others) + 1))


_STOCK_CHOOSE = LearningAgent.choose
_LEARNERS_CHOOSE, _LEARNERS_REMEMBER = Learner.choose, Learner.remember


def _is_plain(learner: Learner) -> bool:
    """Say whether a learner chooses and remembers as all learners do."""
    return (
        getattr(learner.choose, "__func__", None) is _LEARNERS_CHOOSE
        and getattr(learner.remember, "__func__", None) is _LEARNERS_REMEMBER
    )


def _set_on(learner: Learner, name: str, value: Any) -> None:
    if not hasattr(learner, name):
        raise AttributeError(f"{type(learner).__name__} has no {name}.")
    setattr(learner, name, value)


def _assigns(cls: type, name: str) -> bool:
    """Say whether one of a class's own methods assigns `self.name`."""
    for method in filter(inspect.isfunction, vars(cls).values()):
        if name in method.__code__.co_names:
            steps = list(dis.get_instructions(method))
            for before, step in zip(steps, steps[1:], strict=False):  # noqa: RUF007
                if step.opname == "STORE_ATTR" and step.argval == name and "FAST" in before.opname:
                    return True
    return False
