"""Play, pause and seek: what the pages that show one run have in common."""

import abc
import dataclasses
import time
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, ClassVar, Generic

import pydantic

from batch.describing.size import counted
from mesa_learners import Parameters
from mesa_learners.model import MAX_SEED
from server.shared.charts import Curve
from server.shared.fields import Field
from server.shared.forms import Form, FormState
from server.shared.timeline import Change, Model, Timeline
from server.shared.widgets import Scene, command
from server.shared.wording import explain, setting

SPEEDS = (1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 30_000, 100_000, 300_000)
FRAME_SECONDS = 1 / 40
# A jump is shown as it goes, if it takes longer than this.
JUMP_SECONDS = 0.15
_MOST_NAMED = 2


class Seed(Parameters):
    """The seed of a run that is watched."""

    run_seed: int = pydantic.Field(
        1, ge=0, le=MAX_SEED, description="The same seed gives the same run."
    )


@dataclasses.dataclass(frozen=True)
class Story:
    """A run that one click sets up and plays.

    Attributes:
        entries: The text of the fields that it sets.
        speed: The steps played in a second.
        changes: What is done to the model on the way, by position.
    """

    title: str
    caption: str
    entries: Mapping[str, str]
    speed: int = 300
    changes: Mapping[int, Sequence[Change]] = dataclasses.field(default_factory=dict)


@dataclasses.dataclass(frozen=True)
class _Earlier:
    curve: Curve
    settings: dict[str, str]
    given: set[str]
    changes: list[str]


class Player(FormState, abc.ABC, Generic[Model]):
    """One tab's run of a model. The browser asks for each frame, so a hidden tab costs nothing.

    Args:
        fields: The form's fields.
        first: The names of those in plain view.
        stories: The stories. The page opens on the first.

    Attributes:
        unit: The word for one step.
        kept_by_stories: The fields that a story leaves as the user set them.
        speed: The steps played in a second.
        problem: Why the run has stopped, if it has failed.
    """

    unit: ClassVar[str]
    kept_by_stories: ClassVar[tuple[str, ...]] = ()
    timeline: Timeline[Model]

    def __init__(
        self, fields: dict[str, Field], first: Iterable[str], stories: Sequence[Story]
    ) -> None:
        self.form, self.stories, self.problem = Form(fields, first, self._use), stories, ""
        self._story = stories[0] if stories else Story("", "", {})
        self.speed = self._story.speed
        self._earlier: _Earlier | None = None
        self._in_use: tuple[set[str], Mapping[str, Any]] | None = None
        self._target: int | None = None
        self._is_jumping, self._last_tick, self._steps_owed = False, 0.0, 0.0
        self.form.begin(self._story.entries)
        self._story_settings = self.form.settings

    @abc.abstractmethod
    def build(self, values: dict[str, Any]) -> tuple[Timeline[Model], Mapping[str, Any]]:
        """Return a new run and the value of every field in it, or raise `ParameterError`."""

    @abc.abstractmethod
    def main_curve(self) -> Curve:
        """Return this run's main measure so far."""

    @command
    def tell(self, number: int) -> None:
        """Set up one of `stories`, and play it."""
        users_own = self.form.entries.items() - self._story.entries.items()
        kept = {name: entry for name, entry in users_own if name in self.kept_by_stories}
        before = self._story, self._in_use
        self._story, self._in_use = self.stories[number], None
        if self.form.fill_all(kept | dict(self._story.entries)):
            self._story_settings, self.speed = self.form.settings, self._story.speed
            self.play()
        else:
            self._story, self._in_use = before

    @command
    def play(self) -> None:
        """Play at `speed` to the end; from the start, if this is the end."""
        if self.timeline.position == self.timeline.length:
            self.seek(0)
        self._target, self._is_jumping = self.timeline.length, False
        self._last_tick, self._steps_owed = time.perf_counter(), 0.0

    @command
    def pause(self) -> None:
        """Stop where the run is."""
        self._target = None

    @command
    def step(self) -> None:
        """Take one step."""
        self.seek(self.timeline.position + 1)

    @command
    def back(self) -> None:
        """Go back one step."""
        self.seek(self.timeline.position - 1)

    @command
    def finish(self) -> None:
        """Run to the end."""
        self.seek(self.timeline.length)

    @command
    def reset(self) -> None:
        """Start the run afresh, without the user's changes along it or entries that failed."""
        self.form.drop_refused()
        self.timeline.restart(self.script)
        self.problem = ""
        self.pause()

    @command
    def seek(self, position: int) -> None:
        """Go to a step, earlier or later."""
        self._target, self._is_jumping = min(max(position, 0), self.timeline.length), True
        self._go(self._target, JUMP_SECONDS)

    @command
    def set_speed(self, notch: int) -> None:
        """Pick one of `SPEEDS`."""
        self.speed = SPEEDS[notch]

    @command
    def tick(self, frame: int) -> bool:
        """Make the frame after `frame`, unless it has been made. Say whether there is a new one."""
        if self._target is None or frame != self.frame:
            return False
        if self._is_jumping:
            self._go(self._target, JUMP_SECONDS)
        else:
            last, self._last_tick = self._last_tick, time.perf_counter()
            owed = self._steps_owed + self.speed * min(self._last_tick - last, 0.25)
            due = max(1, round(owed))
            self._steps_owed = max(owed - due, -0.5)
            self._go(min(self.timeline.position + due, self._target), FRAME_SECONDS / 2)
        return True

    @property
    def script(self) -> Mapping[int, Sequence[Change]]:
        """The changes of the story last told. They stay when a parameter is changed."""
        return self._story.changes

    def earlier_curve(self) -> Curve | None:
        """Return the main curve of the run before this one, named for how that run differed."""
        if (earlier := self._earlier) is None:
            return None
        if not (in_view := earlier.curve.x <= self.timeline.length).any():
            return None
        # The curve's own label names the type, and defaults that follow it are no news.
        given = {*earlier.given, *self.form.entries} - {self.timeline.model.type_parameter}
        differences = earlier.changes + [
            setting(name, text or "none")
            for name, text in earlier.settings.items()
            if name in given and text != self.form.settings[name]
        ]
        label = f"earlier {earlier.curve.label}" + f" ({_listed(differences)})" * bool(differences)
        x, y = earlier.curve.x[in_view], earlier.curve.y[in_view]
        return Curve(label, x, y, "var(--ml-earlier)", "earlier")

    def transport_scene(self) -> Scene:
        """Return the state of the controls."""
        run = self.timeline
        return {
            "frame": self.frame,
            "running": self._target is not None,
            "wait": 1000 * (0 if self._is_jumping else max(FRAME_SECONDS, 1 / self.speed)),
            "position": run.position,
            "length": run.length,
            "unit": self.unit,
            "speeds": [{"value": n, "label": f"{speed:,} / s"} for n, speed in enumerate(SPEEDS)],
            "speed": SPEEDS.index(self.speed),
            "changes": _listed(self._in_words(run.all_changes()), most=4),
            "problem": self.problem,
        }

    def stories_scene(self) -> Scene:
        """Return the stories, with the one that is running marked."""
        script = {at: list(made) for at, made in self.script.items()}
        is_as_told = (self._story_settings, script) == (self.form.settings, self.timeline.changes)
        return {
            "stories": [
                {
                    "title": story.title,
                    "caption": story.caption,
                    "chosen": is_as_told and story is self._story,
                }
                for story in self.stories
            ]
        }

    def _use(self, values: dict[str, Any]) -> Mapping[str, Any]:
        given = set(values)  # A value that is given may override a type's own, unlike a default.
        timeline, settled = self.build(values)
        if (given, settled) != self._in_use:
            if hasattr(self, "timeline") and self.timeline.position:
                self._earlier = self._as_earlier()
            self.timeline, self._in_use, self.problem = timeline, (given, settled), ""
            if self._target is not None:
                self.play()
        return settled

    def _as_earlier(self) -> _Earlier:
        run, form = self.timeline, self.form
        past = [(at, change) for at, change in run.all_changes() if at <= run.position]
        return _Earlier(self.main_curve(), form.settings, set(form.entries), self._in_words(past))

    def _in_words(self, changes: list[tuple[int, Change]]) -> list[str]:
        model = self.timeline.model
        return [
            f"{change.describe(model)} after {counted(at, self.unit)}" for at, change in changes
        ]

    def _go(self, position: int, seconds: float) -> None:
        self.problem = ""
        try:
            self.timeline.go_toward(position, seconds)
        except Exception as error:  # A plugin's code can raise anything.
            self.problem = f"The run stopped. {explain(error)}"
        if self.problem or self.timeline.position in (self._target, self.timeline.length):
            self.pause()


def _listed(items: list[str], most: int = _MOST_NAMED) -> str:
    return ", ".join(items[:most]) + f" and {len(items) - most} more" * (len(items) > most)
