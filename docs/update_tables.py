"""Fill the docs' parameter tables from the models' own definitions."""

import re
from pathlib import Path

from batch.models.catalog import allowed_values, default_of
from batch.models.finding import find_model

_TABLE = re.compile(r"(<!-- parameters: ([\w-]+) -->\n).*?(<!-- /parameters -->)", re.DOTALL)


def _table(match: re.Match[str]) -> str:
    parameters = find_model(match[2]).Parameters
    rows = [
        f"| `{name}` | `{default_of(parameters, name)}` | {allowed_values(parameters, name)} "
        f"| {field.description} |\n"
        for name, field in parameters.model_fields.items()
    ]
    header = "| Parameter | Default | Allowed | Meaning |\n|---|---|---|---|\n"
    return "".join((match[1], header, *rows, match[3]))


def updated(page: str) -> str:
    """Return a page's text with its tables up to date."""
    return _TABLE.sub(_table, page)


if __name__ == "__main__":
    for path in Path(__file__).parent.glob("*.md"):
        path.write_text(updated(path.read_text(encoding="utf-8")), encoding="utf-8")
