"""Fill the docs' parameter tables from the models' own definitions."""

import re
from pathlib import Path

from batch.models.catalog import allowed_values, default_of
from batch.models.finding import find_model
from mesa_learners import GameParameters

_TABLE = re.compile(r"(<!-- parameters: ([\w-]+) -->\n).*?(<!-- /parameters -->)", re.DOTALL)


def _table(match: re.Match[str]) -> str:
    is_general = match[2] == "every-game"
    parameters = GameParameters if is_general else find_model(match[2]).Parameters
    is_game = issubclass(parameters, GameParameters) and not is_general
    rows = [
        f"| `{name}` | `{default_of(parameters, name)}` | {allowed_values(parameters, name)} "
        f"| {field.description} |\n"
        for name, field in parameters.model_fields.items()
        if not (is_game and name in GameParameters.model_fields)
    ]
    header = "| Parameter | Default | Allowed | Meaning |\n|---|---|---|---|\n"
    return "".join((match[1], header, *rows, match[3]))


def updated(page: str) -> str:
    """Return a page's text with its tables up to date."""
    return _TABLE.sub(_table, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
