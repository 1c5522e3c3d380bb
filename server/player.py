"""Play, pause and seek: what the Commons and Maze pages have in common."""

import abc
import dataclasses
import time
from typing import Any, ClassVar, Generic

from pydantic import Field

from mesa_learners import Parameters
from mesa_learners.model import MAX_SEED
from server.charts import Curve
from server.forms import Form, Scene, explain
from server.timeline import Model, Timeline

SPEEDS = (1, 3, 10, 30, 100, 300, 1000, 3000, 10_000, 100_000)
FRAME_SECONDS = 1 / 30
# A jump is shown as it goes, if it takes longer than this.
JUMP_SECONDS = 0.15


class Seed(Parameters):
    """The seed of a run that is watched."""

    run_seed: int = Field(1, ge=0, le=MAX_SEED, description="The same seed gives the same run.")


class Player(abc.ABC, Generic[Model]):
    """One tab's run of a model.

    The browser asks for each frame once it has received the last. So frames never queue up, and
    a hidden or closed tab costs nothing.

    Attributes:
        unit: The word for one step.
        stories: Runs that one click sets up and plays: a title, a caption and parameters.
        speed: The steps played in a second.
    """

    unit: ClassVar[str]
    stories: ClassVar[tuple[tuple[str, str, dict[str, str]], ...]]
    story_speed: ClassVar[int]
    timeline: Timeline[Model]

    def __init__(self, form: Form) -> None:
        self.form, self.speed = form, self.story_speed
        self._ended: tuple[Curve, dict[str, str]] | None = None
        self.frame, self.problem = 0, ""
        self._target: int | None = None
        self._is_jumping, self._last_tick = False, 0.0
        self.form.fill_all(self.stories[0][2])
        self._in_use = dict(self.form.typed)
        self.timeline = self.build(dict(self._in_use))

    @abc.abstractmethod
    def build(self, values: dict[str, Any]) -> Timeline[Model]:
        """Return a new run with the form's values, or raise `ParameterError`."""

    @abc.abstractmethod
    def main_curve(self) -> Curve:
        """Return this run's main measure so far."""

    def fill(self, *entry: str) -> None:
        """Take what `Form.fill` does, and start a new run if the whole form is now valid."""
        self.form.fill(*entry)
        self.form.submit(self._use)

    def tell(self, story: int) -> None:
        """Set up one of `stories`, and play it."""
        self.form.fill_all(self.stories[story][2])
        if self.form.submit(self._use):
            self.reset()
            self.speed = self.story_speed
            self.play()

    def play(self) -> None:
        """Play at `speed` to the end; from the start, if this is the end."""
        if self.timeline.position == self.timeline.length:
            self.seek(0)
        self._target, self._is_jumping = self.timeline.length, False
        self._last_tick = time.perf_counter()

    def pause(self) -> None:
        """Stop where the run is."""
        self._target = None

    def step(self) -> None:
        """Take one step."""
        self.seek(self.timeline.position + 1)

    def back(self) -> None:
        """Go back one step."""
        self.seek(self.timeline.position - 1)

    def finish(self) -> None:
        """Run to the end."""
        self.seek(self.timeline.length)

    def reset(self) -> None:
        """Start the run afresh, without the changes made along it."""
        self.timeline, self.problem = self.build(dict(self._in_use)), ""
        self.pause()

    def seek(self, position: int) -> None:
        """Go to a step, earlier or later."""
        self._target, self._is_jumping = min(max(position, 0), self.timeline.length), True
        self._go(self._target, JUMP_SECONDS)

    def set_speed(self, notch: int) -> None:
        """Pick one of `SPEEDS`."""
        self.speed = SPEEDS[notch]

    def tick(self, frame: int) -> bool:
        """Make the frame after `frame`, unless it has been made. Say whether there is a new one."""
        if self._target is None or frame != self.frame:
            return False
        if self._is_jumping:
            self._go(self._target, JUMP_SECONDS)
        else:
            last, self._last_tick = self._last_tick, time.perf_counter()
            due = max(1, round(self.speed * min(self._last_tick - last, 0.25)))
            self._go(min(self.timeline.position + due, self._target), FRAME_SECONDS / 2)
        return True

    def earlier_curve(self) -> Curve | None:
        """Return the main curve of the run before this one, named for how that run differed."""
        if self._ended is None:
            return None
        (curve, old), new = self._ended, self._settings(self._in_use)
        changes = [
            f"another {name}" if "\n" in old[name] else f"{name.replace('_', ' ')} {old[name]}"
            for name in old
            if old[name] != new[name] and name != self.timeline.model.type_parameter
        ]
        label = ", ".join([f"before: {curve.label}", *changes[:2]])
        return dataclasses.replace(curve, label=label, color="var(--ml-earlier)", style="earlier")

    def form_scene(self) -> Scene:
        """Return the form, with values such as the number of agents that a mix implies."""
        parameters = self.timeline.model.parameters
        return self.form.scene(
            **{name: value for name, value in parameters if name not in self._in_use}
        )

    def transport_scene(self) -> Scene:
        """Return the state of the controls."""
        return {
            "frame": self.frame,
            "running": self._target is not None,
            "wait": 1000 * (0 if self._is_jumping else max(FRAME_SECONDS, 1 / self.speed)),
            "position": self.timeline.position,
            "length": self.timeline.length,
            "unit": self.unit,
            "speeds": list(SPEEDS),
            "speed": self.speed,
            "problem": self.problem,
        }

    def stories_scene(self) -> Scene:
        """Return the stories, with the one that is set up marked."""
        in_use = self._settings(self._in_use)
        return {
            "stories": [
                {"title": title, "caption": caption, "chosen": self._settings(values) == in_use}
                for title, caption, values in self.stories
            ]
        }

    def _settings(self, typed: dict[str, str]) -> dict[str, str]:
        return {field["name"]: field["default"] for field in self.form.fields} | typed

    def _use(self, values: dict[str, Any]) -> None:
        old, new = self._settings(self._in_use), self._settings(values)
        if old == new:
            return
        timeline = self.build(dict(values))
        if self.timeline.position:
            self._ended = self.main_curve(), old
        self.timeline, self._in_use, self.problem = timeline, values, ""
        if self._target is not None:
            self.play()

    def _go(self, position: int, seconds: float) -> None:
        self.problem = ""
        try:
            self.timeline.go_toward(position, seconds)
        except Exception as error:  # A plugin's code can raise anything.
            self.problem = f"The run stopped. {explain(error)}"
        if self.problem or self.timeline.position == self._target:
            self.pause()
