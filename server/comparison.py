"""One tab's comparison: what to compare, the work in the background, and the last study."""

import tempfile
import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from pydantic import Field

import batch
from batch.describing.settings import Settings
from batch.models.catalog import summary
from commons_model import CommonsModel
from maze_model import MazeModel
from mesa_learners import LearningModel, ParameterError, Parameters
from mesa_learners.model import MAX_SEED
from server import commons_player, forms, maze_form
from server.charts import stretch_for
from server.forms import Form, Scene
from server.study import Study

MAX_TYPES = 12
MAX_RUNS = 2000
MAX_UPDATES = 5 * 10**9
MAX_ROWS = 10**7
_RECORDS = 600


class _Repeats(Parameters):
    runs: int = Field(100, ge=1, le=MAX_RUNS, description="The runs of each type.")
    seed: int = Field(
        Settings.model_fields["seed"].default,
        ge=0,
        le=MAX_SEED,
        description="Run k has the same seed for every type.",
    )


# Returns, for one run with the form's values: its checked parameters, the experiment's keys
# for its length and records, and about how many Q updates it makes.
_Plan = Callable[[dict[str, Any]], tuple[Parameters, dict[str, Any], int]]


def _plan_commons(values: dict[str, Any]) -> tuple[Parameters, dict[str, Any], int]:
    cycles = forms.take(values, commons_player.Length).cycles
    parameters = commons_player.check_for_page(values)
    every = -(-cycles // _RECORDS)
    keys = {
        "steps": cycles,
        "record_every": every,
        "report": {"smooth": stretch_for(cycles // every)},
    }
    return parameters, keys, 3 * parameters.n_agents * cycles


def _plan_maze(values: dict[str, Any]) -> tuple[Parameters, dict[str, Any], int]:
    parameters = maze_form.check_for_page(values)
    steps = parameters.n_users * parameters.steps_per_user
    return parameters, {}, steps * (1 + 2 * parameters.planning_steps)


@dataclass
class _Setup:
    model: type[LearningModel]
    form: Form
    plan: _Plan
    chosen: list[str]


def _fields(model: type[LearningModel], *more: type[Parameters]) -> list[Scene]:
    fields = [field for field in forms.model_fields(model) if field["name"] != model.type_parameter]
    return fields + forms.fields_of(_Repeats, *more)


class Comparison:
    """Runs `batch` on a thread. The page polls it, so the thread never draws.

    Attributes:
        study: The last study that finished, or the one that the tab was opened with.
        measure: The measure on show; `None` for the main one.
    """

    def __init__(self, study: Study | None = None) -> None:
        self.study, self.frame = study, 0
        self.measure: str | None = None
        commons = Form(
            _fields(CommonsModel, commons_player.Length), ("runs", "cycles", "environment")
        )
        maze = maze_form.MazeForm(_fields(MazeModel), ("runs", "maze", "stochastic_cells"))
        self._setups = {
            "commons": _Setup(CommonsModel, commons, _plan_commons, ["nf", "faf", "gf-int"]),
            "maze": _Setup(MazeModel, maze, _plan_maze, ["dyna", "mula-roulette", "mula-pooled"]),
        }
        self._model, self._progress, self._problem, self._note = "commons", (0, 1), "", ""
        self._cancel = threading.Event()
        self._thread: threading.Thread | None = None

    @property
    def form(self) -> Form:
        """The form of the model that is picked."""
        return self._setups[self._model].form

    @property
    def is_running(self) -> bool:
        """Whether a study is being computed."""
        return self._thread is not None and self._thread.is_alive()

    def pick_model(self, name: str) -> None:
        """Switch to the commons or the maze."""
        self._model = name

    def toggle(self, name: str) -> None:
        """Add a type to the comparison, or take it out."""
        setup = self._setups[self._model]
        chosen = set(setup.chosen) ^ {name}
        setup.chosen = [name for name in setup.model.types if name in chosen]
        self._problem = ""

    def fill(self, *entry: str) -> None:
        """Take what `Form.fill` does, and check the form."""
        self.form.fill(*entry)
        self.form.submit(self._experiment)

    def show(self, measure: str) -> None:
        """Show another measure of the study."""
        if self.study and measure in self.study.results.measures:  # It may be a newer study.
            self.measure = measure

    def start(self) -> None:
        """Start the comparison, unless something is wrong with it or one is running."""
        self._problem = self._note = ""
        if not 1 <= len(self._setups[self._model].chosen) <= MAX_TYPES:
            self._problem = f"Pick from 1 to {MAX_TYPES} to compare."
        elif not self.is_running:
            self.form.submit(lambda values: self._launch(self._experiment(values)))

    def cancel(self) -> None:
        """Stop the work, and keep the last study."""
        self._cancel.set()

    def poll(self) -> None:
        """Do nothing, so that the page is drawn again."""

    def scene(self) -> Scene:
        """Return the types to pick from, and the progress."""
        setup = self._setups[self._model]
        return {
            "frame": self.frame,
            "models": list(self._setups),
            "model": self._model,
            "types": [
                {
                    "name": name,
                    "help": summary(entry),
                    "color": batch.type_color(name),
                    "chosen": name in setup.chosen,
                }
                for name, entry in setup.model.types.items()
            ],
            "running": self.is_running,
            "progress": list(self._progress),
            "problem": self._problem,
            "note": self._note,
        }

    def _experiment(self, values: dict[str, Any]) -> batch.Experiment:
        setup, repeats = self._setups[self._model], forms.take(values, _Repeats)
        parameters, keys, updates = setup.plan(values)
        given = {name: getattr(parameters, name) for name in values}
        types = {setup.model.type_parameter: setup.chosen} if setup.chosen else {}
        experiment = batch.Experiment(
            {"model": self._model, **dict(repeats), **keys, "parameters": types | given}
        )
        for amount, limit, unit in (
            (updates * experiment.size.runs, MAX_UPDATES, "Q updates"),
            (experiment.size.rows, MAX_ROWS, "rows"),
        ):
            if amount > limit:
                problem = f"this page does at most {limit:,} {unit}, and that is {amount:,}"
                raise ParameterError({"runs": f"{problem}. `mesa-learners run` takes more."})
        return experiment

    def _launch(self, experiment: batch.Experiment) -> None:
        self._cancel.clear()
        self._progress = 0, experiment.size.runs
        self._thread = threading.Thread(target=self._work, args=[experiment], daemon=True)
        self._thread.start()

    def _work(self, experiment: batch.Experiment) -> None:
        def report(done: int, total: int) -> None:
            self._progress = done, total

        try:
            with tempfile.TemporaryDirectory(prefix="mesa-learners-") as folder:
                batch.run_study(experiment, folder, workers=1, progress=report, cancel=self._cancel)
                if self._cancel.is_set():
                    self._note = "Cancelled."
                    return
                kept = Path(folder).rename(f"{folder}-done")
            self.measure, self.study = None, Study(kept, is_scratch=True)
        except batch.RunsFailedError as error:
            self._problem = f"{len(error.failures):,} of the runs failed. {error.failures[0]}"
        except Exception as error:  # A full disk, say. Nothing else would tell the user.
            self._problem = forms.explain(error)
