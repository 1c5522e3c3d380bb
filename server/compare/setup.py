"""What a comparison of one model's types is made from: the types that are picked, and a form."""

import abc
import functools
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import pydantic

import batch
from batch.describing.pairings import pairings
from batch.describing.settings import Settings
from commons_model import CommonsModel
from maze_model import MazeModel
from mesa_learners import GameModel, LearningModel, Parameters
from mesa_learners.model import MAX_SEED
from server.game.form import (
    game_fields,
    length_of,
    main_parameters,
    make_game,
    parse_type_settings,
    settled_values,
)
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


class Job(NamedTuple):
    """A study to run. `experiment` makes it, given the folder in which its `files` are."""

    label: str
    files: list[Upload]
    experiment: Callable[[Path], batch.Experiment]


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

    def obstacle(self) -> str:
        """Return why no study can start now, or "" if one can."""
        if not 1 <= len(self.chosen) <= MAX_TYPES:
            return f"Pick from 1 to {MAX_TYPES} types."
        if self.form.problems:
            return "Correct the field that is marked, or enter the value in use again."
        runs = len(self.chosen) * self._repeats.runs
        return _excess(runs * self._updates, runs * self._rows)

    def job(self, is_invasion: bool) -> Job:
        """Return the study of the chosen types, with the values that are in use now."""
        files = [entry for entry in self.form.entries.values() if isinstance(entry, Upload)]
        place = f" on {' and '.join(file.name for file in files)}" * bool(files)
        # A list in an experiment is a sweep, so a value that is a list goes inside another.
        given = {n: [v] if isinstance(v, list | tuple) else v for n, v in self._given.items()}
        keys = {"model": self.name, **dict(self._repeats), **self._keys, "parameters": given}
        if is_invasion:
            plan = functools.partial(_invasion, keys, self.chosen, place, self._updates)
            return Job("Last invasion", files, plan)
        keys["title"] = f"The {self.name} model{place}"
        keys["parameters"] = {self.model.type_parameter: self.chosen} | given
        return Job(
            "Last comparison", files, lambda at: batch.Experiment(keys | {"folder": str(at)})
        )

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
        first = ["cycles", *main_parameters(model)[:1], "graph", "n_agents"]
        super().__init__(name, model, game_fields(model), first)

    def _plan(self, values: dict[str, Any]) -> Mapping[str, Any]:
        length = take(values, length_of(self.model))
        # This model has none of the chosen types, so their settings are left for `batch` to check.
        of_types = parse_type_settings(values.get("type_settings", ""), self.model)
        model = make_game(self.model, values | {"type_settings": ""}, run_seed=0)
        parameters, cycles, self.types = model.parameters, length.cycles, model.types
        every = -(-cycles // _RECORDS)
        self._updates, self._rows = 3 * parameters.n_agents * cycles, -(-cycles // every)
        report = {"smooth": stretch_for(cycles // every)}
        self._keys = {"steps": cycles, "record_every": every, "report": report}
        self._given = parameters.given() | of_types
        if isinstance(values.get("graph"), Upload):
            self._given["graph"] = values["graph"].name
        return settled_values(model, values) | dict(length)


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


def _invasion(
    keys: dict[str, Any], types: list[str], place: str, updates: int, folder: Path
) -> batch.Experiment:
    if len(types) < 2:
        raise ValueError("Pick two or more types to play against each other.")
    given = dict(keys["parameters"])
    graph = given.get("graph")
    if graph and (folder / graph).is_file():
        given["graph"] = str(folder / graph)
    found = pairings(keys["model"], types, given, keys["runs"], keys["steps"], keys["seed"])
    if excess := _excess(found.size.runs * updates, found.size.rows):
        raise ValueError(excess)
    # Made again, so that its file names the network as the user does.
    keys = found.settings.to_dict() | {"title": found.settings.title + place, "folder": str(folder)}
    keys["parameters"] |= {"graph": graph} if graph else {}
    return batch.Experiment(keys)


def _excess(updates: int, rows: int) -> str:
    for amount, limit, unit in ((updates, MAX_UPDATES, "Q updates"), (rows, MAX_ROWS, "records")):
        if amount > limit:
            return (
                f"This page does at most {limit:,} {unit}, and that would be {amount:,}. "
                "Ask for less, or use the command line."
            )
    return ""
