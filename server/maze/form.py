"""The maze model's fields, and the pages' limits on them."""

from typing import Any

from maze_model import MazeModel
from maze_model.parameters import MazeParameters
from maze_model.reading import read_drawing
from mesa_learners import ParameterError
from server.shared.fields import Field, check_within, model_fields
from server.shared.forms import Upload

MAX_CELLS = 20_000
MAX_RECORDS = 3_000_000
LIMITS = {"n_users": 30, "steps_per_user": 1_000_000, "planning_steps": 1000}


def maze_fields(model: type[MazeModel]) -> dict[str, Field]:
    """Return the fields. A maze is the model's own or a loaded file, and never a path."""
    fields = model_fields(model)
    for name in fields.keys() & {"maze", "changed_maze"}:
        fields[name].choices, fields[name].file_kind = {fields[name].default: ""}, "maze"
    fields["maze"].help = "Sutton's maze, or one from a file."
    fields["maze"].overridden_by = "start", "goal"
    return fields


def check_maze(model: type[MazeModel], values: dict[str, Any]) -> MazeParameters:
    """Return the parameters if they are within the limits. Files in `values` become drawings."""
    for name, value in values.items():
        if isinstance(value, Upload):
            values[name] = _drawing_in(value, name)
    parameters: MazeParameters = check_within(model.Parameters, values, LIMITS)
    if (records := parameters.most_records()) > MAX_RECORDS:
        problem = f"this page keeps at most {MAX_RECORDS:,} records, and that makes {records:,}"
        raise ParameterError({"steps_per_record": problem})
    return parameters


def _drawing_in(file: Upload, field: str) -> str:
    try:
        drawing = read_drawing(file.contents)
    except ValueError as error:
        raise ParameterError({field: str(error)}) from None
    if (cells := drawing.symbols.size) > MAX_CELLS:
        raise ParameterError({field: f"this page takes at most {MAX_CELLS:,} cells; got {cells:,}"})
    return str(drawing)
