"""A tabular learner's settings, its policy, and the schedules that they follow."""

import inspect
from collections.abc import Mapping
from typing import Any, ClassVar

from mesa_learners.jit.storage import FRACTION, NOT_NEGATIVE
from mesa_learners.jit.traits import Trait, defaults_of, traits_of
from mesa_learners.learners import rules
from mesa_learners.learners.policies import (
    Boltzmann,
    BuiltInPolicy,
    ChoiceRule,
    Policy,
    Proportional,
    first_value,
)
from mesa_learners.learners.row import Home
from mesa_learners.learners.schedules import counts_visits, value_at
from mesa_learners.learners.tables import ALONE, Tables
from mesa_learners.overrides import Watched
from mesa_learners.parameters import ParameterError, suggest

EXPLORATION = ("temperature", "epsilon")


class Settings(Tables):
    """The numbers that say how a learner chooses and learns. Writing one ends its schedule."""

    default_policy: ClassVar[ChoiceRule] = Boltzmann()

    _schedules: Mapping[str, str]
    _defaults: dict[str, float]

    def __init_subclass__(cls, **options: Any) -> None:
        """Refuse class attributes that would not do what they seem to."""
        super().__init_subclass__(**options)
        for name, value in vars(cls).items():
            inherited = (inspect.getattr_static(base, name, None) for base in cls.__bases__)
            if isinstance(value, str) and any(isinstance(each, Trait) for each in inherited):
                raise TypeError(
                    f"{cls.__name__}.{name} should be a number. Give a schedule to the "
                    f"constructor, as in {name}={value!r}."
                )
        for name in ("policy", *EXPLORATION):
            if isinstance(vars(cls).get(name), int | float | str | ChoiceRule):
                raise TypeError(
                    f"{cls.__name__}.{name} would have no effect. Write it as in "
                    "default_policy = Boltzmann(temperature=2, epsilon=0.1)."
                )

    @classmethod
    def settings(cls) -> dict[str, Trait]:
        """Return the numbers that can be given to the constructor."""
        return {name: each for name, each in traits_of(cls).items() if not name.startswith("_")}

    def check_settings(self) -> None:
        """Refuse settings that are each in range, but do not go together."""

    @property
    def epsilon(self) -> float:
        """The current share of choices that are wholly random."""
        return self._rows.read("epsilon", self._index)  # type: ignore[no-any-return]

    @epsilon.setter
    def epsilon(self, value: float) -> None:
        self._needs_built_in_policy("epsilon")
        self._rows.write("epsilon", float(FRACTION.check("epsilon", value)), self._index)
        self._was_written("epsilon")

    @property
    def temperature(self) -> float:
        """The current temperature of Boltzmann choice; 0 under any other policy."""
        inverse = self._rows.read("inverse_temperature", self._index)
        return 0.0 if inverse == rules.GREEDY else 1 / inverse

    @temperature.setter
    def temperature(self, value: float) -> None:
        self._needs_built_in_policy("temperature")
        policy = Boltzmann(NOT_NEGATIVE.check("temperature", value), self.epsilon)
        if not isinstance(self._policy, Boltzmann):
            self.policy = policy
        self._rows.write("inverse_temperature", inverse_of(value), self._index)
        self._was_written("temperature")

    @property
    def policy(self) -> ChoiceRule:
        """The choice rule. Assigning one restarts any decay of exploration."""
        return self._policy

    @policy.setter
    def policy(self, policy: ChoiceRule) -> None:
        if not isinstance(policy, ChoiceRule):
            problem = f"should be Boltzmann(), EpsilonGreedy() or a Policy; got {policy!r}"
            raise ParameterError({"policy": problem})
        is_built_in = isinstance(policy, BuiltInPolicy)
        schedules = policy.schedules() if isinstance(policy, BuiltInPolicy) else {}
        wants_visits = any(map(counts_visits, schedules.values()))
        if wants_visits and self._is_made and "visits" not in self._tables:
            problem = "a schedule in visits must be given when the learner is made"
            raise ParameterError({"policy": problem})
        first = policy.first_values() if is_built_in else {}  # type: ignore[union-attr]
        kept = {name: text for name, text in self._schedules.items() if name not in EXPLORATION}
        self._policy, self._schedules, self._edits = policy, kept | schedules, -1
        for field, value in {
            "inverse_temperature": inverse_of(first.get("temperature", 0)),
            "max_inverse_temperature": inverse_of(first.get("min_temperature", 0)),
            "epsilon": first.get("epsilon", 0),
            "min_epsilon": first.get("min_epsilon", 0),
            "decay": first.get("decay", 1),
        }.items():
            self._rows.write(field, float(value), self._index)
        unscheduled = self._rows.read("unscheduled", self._index)
        self._rows.write("unscheduled", unscheduled >> 2 << 2, self._index)
        if self._home is not ALONE:
            Watched.edits += 1

    @classmethod
    def schedule_bit(cls, name: str) -> int:
        """Return the bit of the field `unscheduled` that stands for a setting."""
        return 1 << min([*EXPLORATION, *traits_of(cls)].index(name), 62)

    def _take_settings(self, settings: dict[str, Any]) -> None:
        for name, trait in traits_of(type(self)).items():
            self._rows.column(self._trait_fields[name], trait.kind)[0] = trait.default
        for name, value in settings.items():
            if name in EXPLORATION:
                kind = "Boltzmann" if name == "temperature" else "EpsilonGreedy"
                raise ParameterError({name: f"is the policy's. Write policy={kind}({value!r})."})
            if name not in self.settings():
                raise ParameterError({name: f"unknown setting. {suggest(name, self.settings())}"})
            try:
                setattr(self, name, first_value(name, value) if isinstance(value, str) else value)
            except ValueError as error:
                raise ParameterError({name: str(error).removeprefix(f"{name}: ")}) from None
        self._schedules = {name: text for name, text in settings.items() if isinstance(text, str)}
        if "initial_value" in self._schedules:
            raise ParameterError({"initial_value": "should be a number, and not a schedule"})
        self._defaults = {
            name: value for name, value in defaults_of(type(self)).items() if name not in settings
        }

    def _is_given(self, setting: str) -> bool:
        if setting in EXPLORATION:
            return self._policy is not self.default_policy
        return setting in self.settings() and getattr(self, setting) != self._defaults.get(setting)

    def _needs_built_in_policy(self, name: str) -> None:
        if isinstance(self._policy, Policy):
            raise AttributeError(f"{type(self._policy).__name__} has no {name}. Assign a policy.")

    def _was_written(self, name: str) -> None:
        if name in self._schedules:
            ended = self._rows.read("unscheduled", self._index) | self.schedule_bit(name)
            self._rows.write("unscheduled", ended, self._index)

    def _catch_up(self) -> None:
        if self._keeper is not None:
            self._keeper.catch_up()
        elif self._edits != Watched.edits:
            for name, old in self._defaults.items():
                trait = traits_of(type(self))[name]
                values = self._rows.column(self._trait_fields[name], trait.kind)
                if trait.default != old and values[0] == old:
                    values[0] = self._defaults[name] = trait.default

    def _follow_schedules(self, visits: float, exploring: bool) -> None:
        unscheduled = self._rows.read("unscheduled", self._index)
        for name, text in self._schedules.items():
            if (name in EXPLORATION) == exploring and not unscheduled & self.schedule_bit(name):
                value = value_at(text, self.age + 1, visits)
                field, accepts = scheduled_field(type(self), self._home, name)
                accepts.check(f"{name} = {text} at t = {self.age + 1}", value)
                value = inverse_of(value) if name == "temperature" else value
                self._rows.column(field)[self._index] = value

    @property
    def _choice_temperature(self) -> float | None:
        inverse = self._rows.read("inverse_temperature", self._index)
        return None if isinstance(self._policy, Proportional) else inverse


def inverse_of(temperature: float) -> float:
    """Return 1 / temperature, or `GREEDY` for 0."""
    return min(1 / temperature, rules.GREEDY) if temperature else rules.GREEDY


def scheduled_field(rule: type, home: Home, name: str) -> tuple[int, Any]:
    """Return the field that a setting's schedule writes, and the range that it must keep to."""
    numbers = home.schema.numbers[home.table]
    if name == "temperature":
        return numbers["inverse_temperature"], NOT_NEGATIVE
    if name == "epsilon":
        return numbers["epsilon"], FRACTION
    return home.trait_fields(rule)[name], traits_of(rule)[name].accepts
