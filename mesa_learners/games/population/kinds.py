"""An agent type as one model has it: with the user's settings, and the parts that it copies."""

import dataclasses
import functools
import inspect
import numbers
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mesa_learners.controllers.base import STEPS, Controller
from mesa_learners.controllers.filters import KEEP, RewardFilter, SelfTuningFilter
from mesa_learners.engine.scopes import agent_fields, controller_fields
from mesa_learners.engine.world import WEIGHTS, learner_home
from mesa_learners.games.defining.parameters import GameParameters
from mesa_learners.games.defining.rules import Rules
from mesa_learners.games.defining.settings import checked_setting, varies
from mesa_learners.games.population.agent import STRUCTURE, GameAgent
from mesa_learners.games.population.registry import agent_types
from mesa_learners.jit.code import is_ours, methods_used
from mesa_learners.jit.traits import Trait, traits_of
from mesa_learners.learners.base import Learner
from mesa_learners.learners.settings import EXPLORATION
from mesa_learners.learners.tabular import TabularLearner
from mesa_learners.overrides import Watched, is_compiled, is_stock
from mesa_learners.parameters import ParameterError, suggest

_SIGNALS = {
    "negated-filtered": (-1.0, 0.0, 0.0),
    "filtered": (1.0, 0.0, 0.0),
    "own-reward": (0.0, 1.0, 0.0),
    "group-reward": (0.0, 0.0, 1.0),
}
# The parameters that can be given to one type alone.
_OF_CHOICE = ("temperature", "epsilon", "exploration_decay", "policy")
_OF_A_TYPE = (
    *("learning_rate", "discount", *_OF_CHOICE),
    *("evaluation_signal", "initial_alpha", "initial_beta", "min_slope", "max_slope"),
    *("move_size", "period_move_size", "evaluation_period", "emphasis"),
)
_PLAIN_CONTROLLERS = (Controller, RewardFilter, SelfTuningFilter)


@dataclass(eq=False)
class Kind:
    """One type in a population.

    A learner or a controller that has Python code of its own is not copied: each agent is made
    one, and `None` stands here.

    Attributes:
        parameters: The model's, as the type is handed them.
        settings: What the user gave for this type.
        weights: The evaluation signal's.
        structure: The class attributes that it was made from.
        defaults: For "agent", "learner" and "controller", the class's value of each trait that
            has been given no other.
    """

    name: str
    agent_type: type[GameAgent]
    parameters: GameParameters
    settings: dict[str, Any]
    is_stateless: bool
    learner: TabularLearner | None = None
    controller: Controller | None = None
    needs_payoffs: bool = False
    weights: dict[str, float] = field(default_factory=dict)
    structure: tuple[Any, ...] = ()
    fields: dict[str, dict[str, int]] = field(default_factory=dict)
    defaults: dict[str, dict[str, float]] = field(default_factory=dict)

    @property
    def tuners(self) -> tuple[TabularLearner, ...]:
        """The tuners of the controller that is copied."""
        return getattr(self.controller, "tuners", ())

    @property
    def classes(self) -> dict[str, type]:
        """The class of the agent, and of each part that is copied."""
        parts = {"learner": self.learner, "controller": self.controller}
        return {"agent": self.agent_type} | {n: type(p) for n, p in parts.items() if p is not None}

    def new_learner(self, n_states: int) -> Learner:
        """Return a learner of this kind, with the numbers that the user gave for its settings."""
        learner = self.agent_type.make_learner(self.parameters, n_states)
        if not isinstance(learner, Learner):
            raise ParameterError({"learner": f"should be a learner; got {learner!r}"})
        for name, value in self.parameters.type_settings.items():
            is_its = isinstance(learner, TabularLearner) and name in learner.settings()
            if is_its and not isinstance(value, str) and getattr(learner, name) != value:
                setattr(learner, name, value)
        return learner

    def new_controller(self) -> Controller:
        """Return a controller of this kind, likewise."""
        controller = self.agent_type.make_controller(self.parameters)
        if not isinstance(controller, Controller):
            raise ParameterError({"controller": f"should be a Controller; got {controller!r}"})
        for name in self.parameters.type_settings.keys() & _numbers_of(type(controller)):
            setattr(controller, name, self.parameters.type_settings[name])
        return controller

    def plain_attributes(self) -> list[str]:
        """Return the settings given that are attributes of its agents, and not traits."""
        names = self.settings.keys() & _numbers_of(self.agent_type) - self.fields["agent"].keys()
        return sorted(names - set(_OF_A_TYPE))

    def check_structure(self) -> None:
        """Refuse a change to a class attribute that was read when the model was made."""
        now = _structure_of(self.agent_type, Watched.edits)
        for name, old, new in zip(STRUCTURE, self.structure, now, strict=True):
            if old != new:
                raise RuntimeError(
                    f"{self.agent_type.__name__}.{name} has changed since the model was made. Make "
                    "a new model, or change each agent's learner or controller."
                )


@functools.lru_cache(maxsize=256)
def _structure_of(agent_type: type, _edits: int) -> tuple[Any, ...]:
    values = (getattr(agent_type, name) for name in STRUCTURE)
    # A policy of the user's own equals no copy of itself, so its class stands for it.
    return tuple(repr(_comparable(value)) for value in values)


def _comparable(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _comparable(each) for name, each in value.items()}
    is_plain = isinstance(value, type | str | numbers.Real) or dataclasses.is_dataclass(value)
    return value if is_plain else type(value)


def _numbers_of(cls: type) -> list[str]:
    """Return the public numeric attributes of a class."""
    return [
        name
        for base in cls.__mro__
        if base.__module__.partition(".")[0] != "mesa"
        for name, value in vars(base).items()
        if not name.startswith("_") and name not in ("edits", "age", "score")
        if isinstance(value, Trait)
        or (
            type(value) in (int, float)
            and base not in GameAgent.__mro__
            and base is not RewardFilter
        )
    ]


def settings_of(agent_type: type[GameAgent]) -> list[str]:
    """Return the names of a type's own settings: its agents', learners' and controllers'."""
    rule = agent_type.learner_type
    names = [
        *_numbers_of(agent_type),
        *(rule.settings() if issubclass(rule, TabularLearner) else ()),
        *_numbers_of(agent_type.controller_type),
    ]
    return [name for name in dict.fromkeys(names) if not name.endswith("_move")]


def _holder_of(setting: str) -> str | None:
    """Return the name of a registered type that has a setting."""
    types = ((name, each) for name, each in agent_types.items() if hasattr(each, "learner_type"))
    return next((name for name, each in types if setting in settings_of(each)), None)


def sort_settings(
    parameters: GameParameters, types: dict[str, type[GameAgent]], find: Any
) -> dict[str, dict[str, Any]]:
    """Return what the user gave for each type by name, and under "" for all types."""
    fields = type(parameters).model_fields
    given: dict[str, dict[str, Any]] = {"": {}}
    for key, value in parameters.type_settings.items():
        owner, _, name = key.rpartition(".")
        try:
            owners = [find(owner)] if owner else list(types.values())
        except ValueError as error:
            raise ParameterError({key: str(error)}) from None
        known = [each for agent_type in owners for each in settings_of(agent_type)]
        if owner and name in _OF_A_TYPE:
            others = {n: v for n, v in parameters.given().items() if n in _OF_A_TYPE}
            value = getattr(GameParameters.check(others | {name: value}), name)
        elif name not in known:
            choices = [*known, *_OF_A_TYPE] if owner else [*fields, *known]
            what = f"{owner} has no such setting" if owner else "unknown parameter"
            if not owner and (holder := _holder_of(name)):
                problem = (
                    f"is a setting of {holder}, which this model lacks. "
                    f'In a sweep of types, write "{holder}.{name}"'
                )
                raise ParameterError({key: problem})
            raise ParameterError({key: f"{what}. {suggest(name, dict.fromkeys(choices))}"})
        else:
            try:
                value = checked_setting(value)
            except ValueError as error:
                raise ParameterError({key: str(error)}) from None
        given.setdefault(owner, {})[name] = value
    return given


def make_kind(
    name: str,
    agent_type: Any,
    parameters: GameParameters,
    given: dict[str, dict[str, Any]],
    rules: Rules,
    n_states: int,
    size: int,
) -> Kind:
    """Return a type with its settings, for `size` agents of whom some have `n_states` states."""
    arguments = (name, agent_type, parameters, given, rules, n_states, size)
    if not (hasattr(agent_type, "learner_type") and is_ours(agent_type)):
        return _make_kind(*arguments)
    # Our own types read nothing else, so models can share a kind, and with it its routes.
    key = (
        (name, agent_type, Watched.edits, n_states, size * agent_type.shares_controller),
        (rules.actions, rules.reward_range, bool(np.isinf(rules.first_values).any())),
        tuple(
            (getattr(parameters, each), each in parameters.model_fields_set) for each in _OF_A_TYPE
        ),
        repr(given),
    )
    if len(_kept) >= _MOST_KEPT:
        _kept.clear()
    return _kept.get(key) or _kept.setdefault(key, _make_kind(*arguments))


_kept: dict[Any, Kind] = {}
_MOST_KEPT = 256


def _make_kind(
    name: str,
    agent_type: Any,
    parameters: GameParameters,
    given: dict[str, dict[str, Any]],
    rules: Rules,
    n_states: int,
    size: int,
) -> Kind:
    _check_type(name, agent_type)
    own = set(settings_of(agent_type))
    # A strategy that is random by design is not to be made less so by a setting for learners.
    general = _OF_A_TYPE if agent_type.follows_learner else set(_OF_A_TYPE) - set(_OF_CHOICE)
    settings = {n: v for n, v in parameters.given().items() if n in general}
    settings |= {n: v for n, v in given[""].items() if n in own} | given.get(name, {})
    plain = parameters.for_type(
        settings, _OF_A_TYPE, n_actions=len(rules.actions), reward_range=rules.reward_range
    )
    # A learner can keep to the allowed actions only if it tells the states apart.
    is_stateless = agent_type.stateless and not np.isinf(rules.first_values).any()
    kind = Kind(name, agent_type, plain, settings, is_stateless)
    learner, controller = kind.new_learner(1 if is_stateless else n_states), kind.new_controller()
    check_learner(learner, rules.actions, 1 if is_stateless else n_states)
    for setting, value in plain.type_settings.items():
        if isinstance(value, str) and setting not in getattr(learner, "_schedules", ()):
            raise ParameterError({setting: "cannot follow a schedule; only a learner's can"})
    kind.learner = learner if _can_copy_learner(learner) else None  # type: ignore[assignment]
    kind.controller = controller if _can_copy_controller(controller) else None
    kind.needs_payoffs = needs_payoffs(learner)
    signal = given.get(name, {}).get("evaluation_signal") or agent_type.evaluation_signal
    kind.weights = _weights(agent_type, signal, parameters.evaluation_signal, size)
    kind.structure = _structure_of(agent_type, Watched.edits)
    _place_traits(kind, len(rules.actions))
    return kind


def _check_type(name: str, agent_type: Any) -> None:
    if not (isinstance(agent_type, type) and issubclass(agent_type, GameAgent)):
        raise ParameterError({"agent_type": f"{name!r} should be a subclass of GameAgent"})
    slopes = (inspect.getattr_static(agent_type, slope) for slope in ("alpha", "beta"))
    if is_stock(agent_type, "filter") and not all(isinstance(each, property) for each in slopes):
        problem = (
            f"{name!r} sets alpha or beta on its class, where the filter does not look. "
            'Write controller_settings = {"alpha": ..., "beta": ...}'
        )
        raise ParameterError({"agent_type": problem})


def check_learner(learner: Learner, actions: tuple[str, ...], n_states: int) -> None:
    """Refuse a learner that cannot play a game."""
    if tuple(learner.actions) not in (actions, tuple(range(len(actions)))):
        problem = f"should have {len(actions)} actions, by number or as {actions}"
        raise ParameterError({"learner": f"{problem}; got {learner.actions}"})
    if not learner._states.is_open and len(learner._states) < n_states:
        problem = f"should have {n_states} states, or leave them open; got {len(learner._states)}"
        raise ParameterError({"learner": problem})


def needs_payoffs(learner: Learner) -> bool:
    """Say whether a learner learns from what the actions not taken would have earned."""
    return isinstance(learner, TabularLearner) and learner.form.uses("payoffs")


def _can_copy_learner(learner: Any) -> bool:
    if not (isinstance(learner, TabularLearner) and learner.is_stock()):
        return False
    is_fresh = all(
        (table == value).all()
        for table, value in zip(learner._all_tables(), learner._first_cells(), strict=True)
    )
    made_by = (type(learner).__init__, type(learner).seed)
    return (
        is_fresh
        and made_by == (TabularLearner.__init__, Learner.seed)
        and isinstance(learner.actions, range)
        and not (learner._states.is_open or learner._has_own_seed)
    )


def runs_compiled(controller: Controller) -> bool:
    """Say whether all of a controller's steps, and its tuners', are compiled."""
    methods = methods_used(type(controller), *STEPS)
    tuners = list(getattr(controller, "tuners", ()))
    return (
        all(map(is_compiled, methods.values()))
        and vars(controller).keys().isdisjoint(methods)
        and all(tuner.is_stock() and tuner.form == tuners[0].form for tuner in tuners)
        and all(tuner.policy.decay == 1 for tuner in tuners)
    )


def _can_copy_controller(controller: Controller) -> bool:
    cls, tuners = type(controller), list(getattr(controller, "tuners", ()))
    return (
        any(cls.__init__ is base.__init__ and cls.seed is base.seed for base in _PLAIN_CONTROLLERS)
        and all(
            _can_copy_learner(tuner)
            and tuner._all_tables().shape == (1, 3, 3)
            and tuner.action == KEEP
            and not tuner.form.schedules
            for tuner in tuners
        )
        and runs_compiled(controller)
    )


def _weights(
    agent_type: type[GameAgent], signal: str | None, default: str, size: int
) -> dict[str, float]:
    traits, base = traits_of(agent_type), traits_of(GameAgent)
    if any(traits[name] is not base[name] for name in WEIGHTS):
        return {}  # The class gives its own.
    if (name := signal or default) not in _SIGNALS:
        problem = f"unknown signal {name!r}. {suggest(name, _SIGNALS)}"
        raise ParameterError({"evaluation_signal": problem})
    filtered, own, total = _SIGNALS[name]
    # A shared controller adds up its agents' signals, and should count the total once.
    total /= max(size, 1) if agent_type.shares_controller else 1
    return dict(zip(WEIGHTS, (filtered, own, total), strict=True))


def _place_traits(kind: Kind, n_actions: int) -> None:
    learner_fields = {}
    if kind.learner is not None:
        learner_fields = kind.fields["learner"] = learner_home(n_actions).trait_fields(
            type(kind.learner)
        )
        kind.defaults["learner"] = dict(kind.learner._defaults)
    if kind.controller is not None:
        kind.fields["controller"] = controller_fields(type(kind.controller))
        kind.defaults["controller"] = {
            name: trait.default
            for name, trait in traits_of(type(kind.controller)).items()
            if name not in vars(kind.controller)
        }
    kind.fields["agent"] = agent_fields(kind.agent_type, max(len(learner_fields) - 1, 0))
    kind.defaults["agent"] = {
        name: trait.default
        for name, trait in traits_of(kind.agent_type).items()
        if name not in kind.settings and name not in kind.weights
    }


def varied_settings(kind: Kind) -> list[str]:
    """Return the names of the settings that differ between a kind's agents."""
    return [name for name, value in kind.settings.items() if varies(value)]


def heritable(kind: Kind) -> dict[str, tuple[int, Any]]:
    """Return the field and the range of each setting that an imitator can inherit."""
    return {
        name: (field, trait.accepts)
        for part in ("learner", "agent")
        for name, field in kind.fields.get(part, {}).items()
        if (trait := traits_of(kind.classes[part])[name]).kind == "f8"
        and not name.startswith("_")
        and name not in EXPLORATION
    }
