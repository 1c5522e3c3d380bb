"""What a comparison of one model's types is made from: the types that are picked, and a form."""

import abc
from collections.abc import Mapping
from typing import Any, ClassVar

import pydantic

from batch.describing.settings import Settings
from commons_model import CommonsModel
from maze_model import MazeModel
from mesa_learners import GameModel, LearningModel, Parameters
from mesa_learners.model import MAX_SEED
from server.game.form import Length, game_fields, make_game, own_parameters, settled_values
from server.maze.form import check_maze, maze_fields
from server.shared.charts import stretch_for
from server.shared.fields import Field, fields_of, take
from server.shared.forms import Form, Upload

MAX_TYPES = 12
MAX_RUNS = 2000
MAX_UPDATES = 5 * 10**9
MAX_ROWS = 10**7
_RECORDS = 600


class _Repeats(Parameters):
    runs: int = pydantic.Field(100, ge=1, le=MAX_RUNS, description="The runs of each type.")
    seed: int = pydantic.Field(
        Settings.model_fields["seed"].default,
        ge=0,
        le=MAX_SEED,
        description="Run k has the same seed for every type.",
    )


class Setup(abc.ABC):
    """One model's side of the Compare page.

    Attributes:
        usual_types: The types that are picked at first, if the model has them.
        types: The types that fit the model, with the values in use.
        chosen: The types that are picked, in the registry's order.
    """

    usual_types: ClassVar[tuple[str, ...]]
    # Of one run with the values in use: its keys, its parameters, and about its size.
    _keys: dict[str, Any]
    _given: dict[str, Any]
    _updates: int
    _rows: int

    def __init__(
        self, name: str, model: type[LearningModel], fields: dict[str, Field], first: list[str]
    ) -> None:
        self.name, self.model, self.types = name, model, model.types
        self.chosen = [each for each in self.usual_types if each in self.types]
        del fields[model.type_parameter]
        self.form = Form(fields | fields_of(_Repeats), ["runs", *first], self._use)
        self.form.begin({})

    def choose(self, names: set[str]) -> None:
        """Pick these types, and no others."""
        self.chosen = [name for name in self.types if name in names]

    def obstacle(self, conditions: int) -> str:
        """Return why a study of so many conditions cannot start now, or "" if it can."""
        if not 1 <= len(self.chosen) <= MAX_TYPES:
            return f"Pick from 1 to {MAX_TYPES} types."
        if self.form.problems:
            return "Correct the field that is marked, or enter the value in use again."
        runs = conditions * self._repeats.runs
        for amount, limit, unit in (
            (runs * self._updates, MAX_UPDATES, "Q updates"),
            (runs * self._rows, MAX_ROWS, "records"),
        ):
            if amount > limit:
                return (
                    f"This page does at most {limit:,} {unit}, and that would be {amount:,}. "
                    "Ask for less, or use the command line."
                )
        return ""

    def files(self) -> list[Upload]:
        """Return the loaded files that are in use."""
        return [entry for entry in self.form.entries.values() if isinstance(entry, Upload)]

    def experiment(self) -> dict[str, Any]:
        """Return the keys of the experiment that compares the chosen types."""
        files = [file.name for file in self.files()]
        # A list in an experiment is a sweep, so a value that is a list goes inside another.
        given = {n: [v] if isinstance(v, list | tuple) else v for n, v in self._given.items()}
        return {
            "title": f"The {self.name} model" + f" on {' and '.join(files)}" * bool(files),
            "model": self.name,
            **dict(self._repeats),
            **self._keys,
            "parameters": {self.model.type_parameter: self.chosen} | given,
        }

    @abc.abstractmethod
    def _plan(self, values: dict[str, Any]) -> Mapping[str, Any]:
        """Check the values, plan a run with them, and return every field's value."""

    def _use(self, values: dict[str, Any]) -> Mapping[str, Any]:
        repeats = take(values, _Repeats)
        settled = self._plan(values)
        self.choose(set(self.chosen))
        self._repeats: _Repeats = repeats
        return dict(settled) | dict(repeats)


class GameSetup(Setup):
    """A game's runs are recorded at evenly spaced cycles."""

    model: type[GameModel]
    usual_types = ("q-learning", "gf-int", "steward")

    def __init__(self, name: str, model: type[GameModel]) -> None:
        first = ["cycles", *own_parameters(model)[:1], "graph", "n_agents"]
        super().__init__(name, model, game_fields(model), first)

    def _plan(self, values: dict[str, Any]) -> Mapping[str, Any]:
        length = take(values, Length)
        model = make_game(self.model, values, run_seed=0)
        parameters, cycles, self.types = model.parameters, length.cycles, model.types
        every = -(-cycles // _RECORDS)
        self._updates, self._rows = 3 * parameters.n_agents * cycles, -(-cycles // every)
        report = {"smooth": stretch_for(cycles // every)}
        self._keys = {"steps": cycles, "record_every": every, "report": report}
        self._given = parameters.given()
        if isinstance(values.get("graph"), Upload):
            self._given["graph"] = values["graph"].name
        return settled_values(model, values, types=False) | dict(length)


class CommonsSetup(GameSetup):
    """Opens on the types of the commons paper."""

    usual_types = ("nf", "faf", "gf-int")


class MazeSetup(Setup):
    """A maze's runs end by themselves."""

    model: type[MazeModel]
    usual_types = ("dyna", "mula-roulette", "mula-pooled")

    def __init__(self, name: str, model: type[MazeModel]) -> None:
        super().__init__(name, model, maze_fields(model), ["maze", "stochastic_cells"])

    def _plan(self, values: dict[str, Any]) -> Mapping[str, Any]:
        parameters = check_maze(self.model, values)
        steps = parameters.n_users * parameters.steps_per_user
        self._keys, self._rows = {}, parameters.most_records()
        self._updates = steps * (1 + 2 * parameters.planning_steps)
        self._given = {name: getattr(parameters, name) for name in values}
        return dict(parameters)


def setup_for(name: str, model: type[Any]) -> Setup:
    """Return the setup of a registered model, or raise `ValueError` if its defaults fail."""
    if issubclass(model, MazeModel):
        return MazeSetup(name, model)
    return (CommonsSetup if issubclass(model, CommonsModel) else GameSetup)(name, model)
