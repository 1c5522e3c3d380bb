"""What the bundled models share: checked parameters, one seed, and rows of measures."""

import copy
import inspect
import numbers
import secrets
from collections.abc import Sequence
from typing import Any, ClassVar, Self

import mesa
import numpy as np
from numpy.typing import NDArray
from pydantic import Field

from mesa_learners.parameters import ParameterError, Parameters
from mesa_learners.registry import Registry

MAX_SEED = 2**63 - 1
# Seeds that we draw must survive a trip through a spreadsheet, which keeps 15 digits.
_DRAWN_SEEDS = 10**15

Columns = dict[str, NDArray[Any]]


class ModelParameters(Parameters):
    """The parameters that every `LearningModel` has."""

    record_agents: bool = Field(
        False, description="Also collect each agent's measures at every Mesa step."
    )


class LearningModel(mesa.Model):  # type: ignore[type-arg]
    """A Mesa model that the experiment runner and the web page can drive in blocks of steps.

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
        columns: The names of the measures, with the time column first.
        max_steps: The most Mesa steps that a run can take, if the model ends by itself.
        agent_columns: The attributes of each agent that `record_agents` collects.
    """

    Parameters: ClassVar[type[ModelParameters]] = ModelParameters
    types: ClassVar[Registry[Any]]
    type_parameter: ClassVar[str]
    time_column: ClassVar[str]
    main_measure: ClassVar[str]
    agent_columns: ClassVar[tuple[str, ...]]
    columns: tuple[str, ...]
    max_steps: int | None = None
    datacollector: Any

    def __init__(self, *, run_seed: int | None = None, rng: Any = None, **parameters: Any) -> None:
        if "seed" in parameters:
            raise ParameterError({"seed": "unknown parameter. Use run_seed, or Mesa's rng."})
        self.parameters = self.Parameters.check(parameters)
        self.run_seed = settle_seed(run_seed, rng)
        self._agents_made = 0
        super().__init__(rng=self.run_seed)

    def __init_subclass__(cls, **options: Any) -> None:
        """Show the parameters in `help()` and in editors' hints."""
        super().__init_subclass__(**options)  # type: ignore[no-untyped-call]
        if "Parameters" in vars(cls):
            defaults = {name: field.default for name, field in cls.Parameters.model_fields.items()}
            cls.__signature__ = inspect.Signature(  # type: ignore[attr-defined]
                [
                    inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
                    for name, default in (defaults | {"run_seed": None, "rng": None}).items()
                ]
            )
        else:
            cls.__signature__ = None  # type: ignore[attr-defined]

    def __copy__(self) -> Self:
        # A shallow copy would share its arrays and its `step` with the original.
        return copy.deepcopy(self)

    def register_agent(self, agent: Any) -> None:
        """Add an agent, and number it from 1."""
        super().register_agent(agent)
        # Mesa 3.3 numbers agents in a global table, which would keep every model alive.
        getattr(mesa.Agent, "_ids", {}).pop(self, None)
        self._agents_made += 1
        agent.unique_id = self._agents_made

    def latest_row(self) -> Sequence[Any]:
        """Return the latest value of each of `columns`."""
        raise NotImplementedError

    def run_steps(self, steps: int) -> Columns:
        """Advance by `steps` Mesa steps, or to the model's end, without the data collector.

        Returns:
            For each of `columns`, the values that `step()` would have collected.
        """
        raise NotImplementedError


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
