"""The files that a study's parameters name, read once so that a later edit changes no run."""

import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self


@dataclass(frozen=True)
class InputFile:
    """A file as it was when it was read."""

    path: Path
    contents: bytes

    @classmethod
    def read(cls, path: Path) -> Self:
        """Read a file."""
        return cls(path, path.read_bytes())

    def copy_into(self, folder: Path) -> Path:
        """Write the contents somewhere in a folder, under the file's own name."""
        copy = Path(tempfile.mkdtemp(dir=folder), self.path.name)
        copy.write_bytes(self.contents)
        return copy


def locate(
    condition: Mapping[str, Any], paths: tuple[str, ...], files: Mapping[str, Path]
) -> dict[str, Any]:
    """Return a condition in which the parameters in `paths` point to `files`."""
    return {
        name: str(files.get(value, value)) if name in paths and isinstance(value, str) else value
        for name, value in condition.items()
    }
