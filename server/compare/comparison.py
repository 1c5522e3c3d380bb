"""One tab's Compare page: the setups, the work in the background, and the studies to show."""

import tempfile
import threading
from collections.abc import Mapping
from pathlib import Path

import batch
from batch.models.catalog import summary
from mesa_learners import LearningModel
from server.compare.setup import GameSetup, Job, Setup, setup_for
from server.compare.study import Study
from server.shared.forms import Form, FormState
from server.shared.widgets import Scene, command
from server.shared.wording import explain, label_of


class Comparison(FormState):
    """Runs `batch` on a thread. The page polls it, so the thread never draws.

    Args:
        models: The models to pick from, by name.
        folder: A study to open on, which stays at hand.

    Attributes:
        studies: The studies that can be shown, by their labels.
        shown: The label of the one on show.
    """

    def __init__(
        self, models: Mapping[str, type[LearningModel]], folder: Study | None = None
    ) -> None:
        self._models, self._problem, self._note = models, "", ""
        self._setups: dict[str, Setup] = {}
        self.studies: dict[str, Study] = {}
        self.shown, self._measure = "", ""
        self._progress = 0, 1
        self._cancel = threading.Event()
        self._thread: threading.Thread | None = None
        self.pick_model(next(iter(models)))
        if folder:
            self._add(f"Folder {folder.name}", folder)
            if folder.results.settings.model in models:
                self.pick_model(folder.results.settings.model)
                self.setup.choose(folder.types() & set(self.setup.types) or {*self.setup.chosen})

    @property
    def form(self) -> Form:  # type: ignore[override]
        """The form of the model that is picked."""
        return self.setup.form

    @property
    def is_running(self) -> bool:
        """Whether a study is being computed."""
        return self._thread is not None and self._thread.is_alive()

    @command
    def pick_model(self, name: str) -> None:
        """Switch to another model."""
        self._problem = ""
        try:
            if name not in self._setups:
                self._setups[name] = setup_for(name, self._models[name])
            self.setup = self._setups[name]
        except ValueError as error:
            self._problem = f"{name} cannot start with its defaults. {error}"

    @command
    def toggle(self, name: str) -> None:
        """Add a type to the comparison, or take it out."""
        self._problem = ""
        self.setup.choose(set(self.setup.chosen) ^ {name})

    @command
    def show_study(self, label: str) -> None:
        """Show another of `studies`."""
        self.shown = label

    @command
    def show_measure(self, measure: str) -> None:
        """Show another measure."""
        self._measure = measure

    @command
    def start(self, is_invasion: bool = False) -> None:
        """Compare the chosen types, or find who invades whom, unless something is in the way."""
        if self.is_running or self.setup.obstacle():
            return
        self._problem = self._note = ""
        self._cancel.clear()
        self._progress = 0, 0
        job = self.setup.job(is_invasion)
        self._thread = threading.Thread(target=self._work, args=[job], daemon=True)
        self._thread.start()

    @command
    def cancel(self) -> None:
        """Stop the work, and keep the studies that there are."""
        self._cancel.set()

    @command
    def tick(self, frame: int) -> bool:
        """Say whether to draw the frame after `frame`, with the progress by now."""
        return frame == self.frame

    def form_changed(self) -> None:
        """Forget why the last study failed."""
        self._problem = ""

    def scene(self) -> Scene:
        """Return the models and the types to pick from, and the progress."""
        setup = self.setup
        return {
            "frame": self.frame,
            "models": list(self._models),
            "model": setup.name,
            "types": [
                {
                    "name": name,
                    "help": summary(entry),
                    "color": batch.type_color(name),
                    "chosen": name in setup.chosen,
                }
                for name, entry in setup.types.items()
            ],
            "can_invade": isinstance(setup, GameSetup),
            "running": self.is_running,
            "cancelling": self._cancel.is_set(),
            "progress": list(self._progress),
            "obstacle": setup.obstacle(),
            "problem": self._problem,
            "note": self._note,
        }

    def heading_scene(self) -> Scene:
        """Return the study and the measure on show, with the others; nothing if there is none."""
        if not (shown := self.shown):
            return {}
        study = self.studies[shown]
        return {
            "title": study.results.settings.title or study.name,
            "studies": [{"value": label} for label in self.studies],
            "study": shown,
            "measures": [{"value": name, "label": label_of(name)} for name in study.measures],
            "measure": self._measure if self._measure in study.measures else study.measures[0],
        }

    def _add(self, label: str, study: Study) -> None:
        # In this order, since the page may be drawn between the two.
        self.studies = self.studies | {label: study}
        self.shown = label

    def _work(self, job: Job) -> None:
        def report(done: int, total: int) -> None:
            self._progress = done, total

        try:
            with tempfile.TemporaryDirectory(prefix="mesa-learners-") as scratch:
                inputs, out = Path(scratch, "inputs"), Path(scratch, "study")
                inputs.mkdir()
                for file in job.files:
                    file.save_in(inputs)
                batch.run_study(
                    job.experiment(inputs), out, workers=1, progress=report, cancel=self._cancel
                )
                if self._cancel.is_set():
                    self._note = "Cancelled."
                    return
                kept = out.rename(f"{scratch}-done")
            self._add(job.label, Study(kept, is_scratch=True))
        except batch.RunsFailedError as error:
            self._problem = f"{len(error.failures):,} of the runs failed. {error.failures[0]}"
        except Exception as error:  # A full disk, say. Nothing else would tell the user.
            self._problem = explain(error)
