"""What all learning models share: checked parameters, one seed, and rows of measures."""

import copy
import inspect
import numbers
import secrets
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, Self

import mesa
import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import Field

from mesa_learners.collector import RowCollector
from mesa_learners.jit.code import is_ours
from mesa_learners.overrides import WatchedType, is_stock
from mesa_learners.parameters import ParameterError, Parameters
from mesa_learners.registry import Registry

MAX_SEED = 2**63 - 1
# Seeds that we draw must survive a trip through a spreadsheet, which keeps 15 digits.
_DRAWN_SEEDS = 10**15

Columns = dict[str, NDArray[Any]]

models: Registry[type["LearningModel"]] = Registry("model")
register_model = models.register


class ModelParameters(Parameters):
    """The parameters that every `LearningModel` has."""

    record_agents: bool = Field(
        False, description="Also collect each agent's measures at every Mesa step."
    )


class _Parameter:
    """A parameter as an attribute of its model, so that a write is never ignored."""

    def __init__(self, name: str) -> None:
        self.name = name

    def __get__(self, model: "LearningModel | None", _: type) -> Any:
        return self if model is None else getattr(model.parameters, self.name)

    def __set__(self, model: "LearningModel", value: Any) -> None:
        if "parameters" not in vars(model):
            vars(model)[self.name] = value  # Set before `super().__init__`, which takes it up.
        else:
            model._set_parameter(self.name, value)


class _ModelType(WatchedType):
    def __call__(cls, *arguments: Any, **options: Any) -> Any:
        model = super().__call__(*arguments, **options)
        model._finish_making()
        return model

    def __setattr__(cls, name: str, value: Any) -> None:
        if isinstance(getattr(cls, name, None), _Parameter) and not isinstance(value, _Parameter):
            raise AttributeError(
                f"{name} is a parameter of each model. Write {cls.__name__}({name}={value!r})."
            )
        super().__setattr__(name, value)


class LearningModel(mesa.Model, metaclass=_ModelType):  # type: ignore[type-arg]
    """A Mesa model that the experiment runner and the web page can drive in blocks of steps.

    Each parameter is an attribute. A class attribute of its name is a subclass's own default.

    Args:
        run_seed: The seed of every random stream. One is drawn if none is given.
        rng: Mesa's name for the seed. `mesa.batch_run` overwrites it, so sweep `run_seed`.
        **parameters: The fields of the class's `Parameters`.

    Attributes:
        Parameters: The definitions of the model's parameters.
        types: The registry of its agent types.
        type_parameter: The parameter that names an agent type.
        time_column: The column that counts time.
        main_measure: The column by which runs are compared.
        higher_is_better: Whether more of the main measure is better.
        columns: The names of the measures, with the time column first.
        summed_columns: The measures that are sums over a step, and so add up over several.
        max_steps: The most Mesa steps that a run can take, if that is known.
        stream_seed: The seed of the random streams: `run_seed`, until `reset_rng`.
        agent_columns: The attributes of each agent that `record_agents` collects.
    """

    Parameters: ClassVar[type[ModelParameters]] = ModelParameters
    types: ClassVar[Registry[Any]]
    type_parameter: ClassVar[str]
    time_column: ClassVar[str]
    main_measure: ClassVar[str]
    higher_is_better: ClassVar[bool] = True
    summed_columns: ClassVar[tuple[str, ...]] = ()
    agent_columns: ClassVar[tuple[str, ...]]
    columns: tuple[str, ...]
    max_steps: int | None = None
    datacollector: Any

    def __init__(self, *, run_seed: int | None = None, rng: Any = None, **parameters: Any) -> None:
        if "seed" in parameters:
            raise ParameterError({"seed": "unknown parameter. Use run_seed, or Mesa's rng."})
        early = {name: vars(self).pop(name) for name in vars(self).keys() & self._parameter_names}
        self.parameters = self.Parameters.check(parameters | early)
        self._run_seed = self.stream_seed = settle_seed(run_seed, rng)
        self._agents_made = 0
        super().__init__(rng=self.run_seed)
        self._mesa_step = self.step

    def __init_subclass__(cls, **options: Any) -> None:
        """Make the parameters attributes, and show them in `help()` and in editors' hints."""
        super().__init_subclass__(**options)  # type: ignore[no-untyped-call]
        defaults = {
            name: value
            for name, value in vars(cls).items()
            if name in cls.Parameters.model_fields and not hasattr(value, "__set__")
        }
        if defaults:
            cls.Parameters = cls.Parameters.with_defaults(defaults, owner=cls)
        for each in cls.Parameters.__mro__:
            # Pydantic 2.10 cannot unpickle a class that was sent by value before it was built.
            if issubclass(each, Parameters) and not is_ours(each):
                each.model_rebuild(raise_errors=False)
        fields = cls.Parameters.model_fields
        cls._parameter_names = frozenset(fields)
        for name in fields:
            if name in defaults or getattr(cls, name, None) is None:
                type.__setattr__(cls, name, _Parameter(name))
        shown = {name: field.default for name, field in fields.items()}
        signature = inspect.Signature(
            [
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
                for name, default in (shown | {"run_seed": None, "rng": None}).items()
            ]
        )
        # Not that of the metaclass's `__call__`, which `inspect` would otherwise report.
        own = inspect.signature(cls.__init__)
        _, *arguments = own.parameters.values()
        if any(each.kind is not each.VAR_KEYWORD for each in arguments):
            signature = own.replace(parameters=arguments)
        cls.__signature__ = signature

    _parameter_names: ClassVar[frozenset[str]] = frozenset()

    def __copy__(self) -> Self:
        # A shallow copy would share its arrays and its `step` with the original.
        return copy.deepcopy(self)

    @property
    def run_seed(self) -> int:
        """The seed that the model was made with."""
        return self._run_seed

    @run_seed.setter
    def run_seed(self, seed: int) -> None:
        if seed != vars(self).get("_run_seed", seed):
            raise AttributeError(
                f"run_seed is fixed. For other random numbers, call reset_rng({seed!r})."
            )

    @property
    def elapsed(self) -> int:
        """How far the run has come, in the unit of the time column."""
        return int(self.steps)

    @classmethod
    def describe_measure(cls, column: str) -> str:
        """Return a column's label for a figure."""
        return column.replace("_", " ")

    @classmethod
    def warnings_for(cls, columns: Mapping[str, Any]) -> list[str]:
        """Return what a reader of one finished run's rows must be told."""
        return []

    @property
    def ends_by_itself(self) -> bool:
        """Whether a run ends without a number of steps."""
        return self.max_steps is not None

    def final_measures(self) -> dict[str, float]:
        """Return the measures of a finished run. An experiment adds them to each of its rows."""
        return {}

    def register_agent(self, agent: Any) -> None:
        """Add an agent, and number it from 1."""
        super().register_agent(agent)
        # Mesa 3.3 numbers agents in a global table, which would keep every model alive.
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
        self._agents_made += 1
        agent.unique_id = self._agents_made

    def reset_rng(self, rng: Any = None) -> None:
        """Start all random streams anew from a seed; by default from the run's own."""
        self.stream_seed = seed = self.run_seed if rng is None else settle_seed(None, rng)
        super().reset_rng(seed)
        self.random.seed(seed)
        self._reseed(seed)

    def latest_row(self) -> Sequence[Any]:
        """Return the latest value of each of `columns`."""
        raise NotImplementedError

    def can_skip_mesa(self) -> bool:
        """Say whether compiled code alone gives what stepping through Mesa gives."""
        return (
            is_stock(type(self), "step")
            and is_stock(self, "latest_row")
            and self.step == self._mesa_step
            and type(self.datacollector) is RowCollector
            and self.datacollector.is_stock(self)
            # Mesa has no public list of events. Where it has events, its own step is one.
            and len(getattr(self, "_event_list", ())) <= 1
        )

    def run_steps(self, steps: int) -> Columns:
        """Advance by `steps` Mesa steps, or to the model's end.

        Mesa's clock and the data collector are left out if `can_skip_mesa`.

        Returns:
            The rows that `step()` would have collected, by column.
        """
        steps = checked_count("steps", steps)
        return self._run_compiled(steps) if self.can_skip_mesa() else self._run_by_mesa(steps)

    @classmethod
    def run_together(
        cls,
        parameters: Mapping[str, Any],
        seeds: Sequence[int],
        steps: int | None,
        every: int,
        should_stop: Callable[[], bool] | None = None,
    ) -> list[Columns] | None:
        """Play a run for each seed, side by side, with the numbers that each would give alone.

        It raises `KeyboardInterrupt` as soon as `should_stop` returns true.

        Returns:
            Each run's first row, every `every`-th after it and its last, with its
            `final_measures`. `None` if these runs
            must be played one model at a time.
        """
        return None

    def _run_compiled(self, steps: int) -> Columns:
        return self._run_by_mesa(steps)

    def _run_by_mesa(self, steps: int) -> Columns:
        collected: dict[str, list[Any]] = self.datacollector.model_vars
        rows: list[dict[str, Any]] = []
        started, stepped = self.elapsed, 0
        while self.running and stepped < steps:
            elapsed, before = self.elapsed, len(next(iter(collected.values()), ()))
            self.step()
            stepped += 1
            added = zip(*(values[before:] for values in collected.values()), strict=True)
            own = [dict(zip(collected, values, strict=True)) for values in added]
            if own or (not collected and self.elapsed != elapsed):
                latest = dict(zip(self.columns, self.latest_row(), strict=True))
                rows += [latest | values for values in own or [{}]]
        if stepped and self.running and self.elapsed == started:
            raise RuntimeError(
                f"{type(self).__name__}.step() played no {self.time_column}. "
                "Call super().step() in it."
            )
        names = [name for name in dict.fromkeys((*self.columns, *collected)) if name != "run_seed"]
        return {name: pd.Series([row.get(name, 0) for row in rows]).to_numpy() for name in names}

    def _finish_making(self) -> None:
        """Do what must wait until a subclass's `__init__` has ended too."""

    def _set_parameter(self, name: str, value: Any) -> None:
        if isinstance(value, str | numbers.Number) and value == getattr(self.parameters, name):
            return
        raise AttributeError(
            f"{name} is fixed once a model is made. Write {type(self).__name__}({name}={value!r})."
        )

    def _reseed(self, seed: int) -> None:
        """Key the model's own random streams anew."""


def checked_count(name: str, value: Any) -> int:
    """Return a number of steps or cycles, or raise a `ParameterError` that blames `name`."""
    if not isinstance(value, int | np.integer) or value < 0:
        raise ParameterError({name: f"should be a whole number, at least 0; got {value!r}"})
    return int(value)


def settle_seed(run_seed: Any, rng: Any = None) -> int:
    """Return the seed that `run_seed` or Mesa's `rng` stands for, or draw one."""
    if rng is None:
        return secrets.randbelow(_DRAWN_SEEDS) if run_seed is None else _seed("run_seed", run_seed)
    if isinstance(rng, str | numbers.Number):
        seed = _seed("rng", rng)
    else:
        seed = int(np.random.default_rng(rng).integers(_DRAWN_SEEDS))
    if run_seed is not None and _seed("run_seed", run_seed) != seed:
        raise ParameterError({"run_seed": "give either run_seed or rng, not both"})
    return seed


def _seed(name: str, value: Any) -> int:
    # Web forms hand seeds over as text, and rows of a DataFrame as floats.
    try:
        seed = int(value)
    except (TypeError, ValueError, OverflowError):
        seed = -1
    if not 0 <= seed <= MAX_SEED or not (isinstance(value, str) or seed == value):
        raise ParameterError({name: f"should be a whole number from 0 to 2**63 - 1; got {value!r}"})
    return seed
