"""The maze model's form, which takes a maze file from the browser."""

import base64
from collections.abc import Sequence
from typing import Any

from maze_model import Maze
from maze_model.parameters import MazeParameters
from mesa_learners import ParameterError
from server import forms
from server.forms import Form, Scene

MAX_CELLS = 10_000
MAX_FILE_BYTES = 2**20
LIMITS = {"n_users": 30, "steps_per_user": 100_000, "planning_steps": 1000}


def check_for_page(values: dict[str, Any]) -> MazeParameters:
    """Return the checked parameters, if they are within the pages' limits."""
    parameters = MazeParameters.check(values)
    forms.refuse_above(parameters, LIMITS)
    return parameters


class MazeForm(Form):
    """A form whose `maze` is the built-in one or the file last loaded, never a path."""

    def __init__(self, fields: list[Scene], first: Sequence[str]) -> None:
        super().__init__(fields, first)
        self._file = b""
        self.field("maze")["most_bytes"] = MAX_FILE_BYTES
        self.field("maze")["help"] = "Sutton's maze, or one from a file."
        self._offer()

    def fill(self, name: str, text: str, file_in_base64: str | None = None) -> None:
        """Take a field's text or, for the maze, a file's name and contents."""
        if file_in_base64 is not None:
            # A file that is called "sutton" is still that file.
            text += " (file)" if text.strip() == self.field("maze")["default"] else ""
            self._file = base64.b64decode(file_in_base64)
            self._offer(text.strip())
        super().fill(name, text)

    def values(self) -> dict[str, Any]:
        """Return the parameters that are set, with a drawing in place of a file's name."""
        values = super().values()
        if "maze" in values:
            if len(self._file) > MAX_FILE_BYTES:
                limit = f"this page takes a file of at most {MAX_FILE_BYTES >> 20} MiB"
                raise ParameterError({"maze": limit})
            maze = Maze(self._file, values.get("start"), values.get("goal"))
            if maze.walls.size > MAX_CELLS:
                limit = f"this page takes at most {MAX_CELLS:,} cells; got {maze.walls.size:,}"
                raise ParameterError({"maze": limit})
            values["maze"] = str(maze)
        return values

    def _offer(self, *files: str) -> None:
        names = self.field("maze")["default"], *files
        self.field("maze")["choices"] = [{"value": name, "help": ""} for name in names]
