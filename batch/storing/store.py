"""A results folder. One process at a time writes to it, and each file appears whole.

The names of the Parquet files say which runs are done, so there is no index to fall out of step.
"""

import contextlib
import os
import re
import uuid
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import filelock
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from batch.describing.experiment import Experiment
from batch.describing.settings import Settings, as_cell, read_toml
from batch.running.chunks import Failure, Part
from batch.storing.manifest import FILE_NAME, FolderError, Manifest
from batch.storing.spreadsheets import to_csv
from batch.storing.tables import (
    common_schema,
    conform,
    parameter_cells,
    parameter_table,
    to_parquet,
)

TABLES = ("results", "agents")
EXPERIMENT_FILE = "experiment.toml"
FAILURES_FILE = "failures.csv"
_PART_NAME = re.compile(r"([0-9a-f]{16})-(\d{8})-(\d{8})\.parquet")
# Parquet readers skip names that start with a dot.
_UNFINISHED = ".mesa-learners-unfinished-"
_LOCK = ".mesa-learners.lock"
_LITTER = {_LOCK, ".DS_Store", "Thumbs.db", "desktop.ini"}


@dataclass(frozen=True)
class StoredPart:
    """A Parquet file of consecutive runs of one condition."""

    path: Path
    runs: range

    @contextlib.contextmanager
    def open(self) -> Iterator[pq.ParquetFile]:
        """Open the file, and say what to do if it cannot be read."""
        try:
            with pq.ParquetFile(self.path) as file:
                yield file
        except (pa.ArrowInvalid, OSError) as error:
            raise FolderError(
                f"{self.path} cannot be read: {error}\n"
                "If it is damaged, delete it and run the experiment again."
            ) from error


def stored_parts(folder: Path, manifest: Manifest) -> dict[str, list[StoredPart]]:
    """Return the files in one table's folder, by condition and in the order of their runs."""
    parts: dict[str, list[StoredPart]] = {key: [] for key in manifest.conditions}
    for path in sorted(folder.glob("[!._]*")):
        match = _PART_NAME.fullmatch(path.name)
        if not match or match[1] not in parts:
            raise FolderError(f"{path} is no part of this study. Move it out of {folder}.")
        runs, earlier = range(int(match[2]), int(match[3]) + 1), parts[match[1]]
        if earlier and earlier[-1].runs.stop > runs.start:
            raise FolderError(
                f"{path} repeats runs of {earlier[-1].path.name}. Remove one of them."
            )
        earlier.append(StoredPart(path, runs))
    return {key: files for key, files in parts.items() if files}


def write_whole(path: Path, contents: bytes | str) -> None:
    """Write a file so that a crash leaves the old contents or the new, and nothing between."""
    unfinished = path.with_name(f"{_UNFINISHED}{uuid.uuid4().hex}")
    try:
        with unfinished.open("wb") as file:
            file.write(contents.encode() if isinstance(contents, str) else contents)
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        unfinished.unlink(missing_ok=True)


@contextlib.contextmanager
def open_store(folder: Path, experiment: Experiment) -> Iterator["Store"]:
    """Lock a folder for an experiment, or raise `FolderError` if it holds anything else."""
    if folder.exists() and not folder.is_dir():
        raise FolderError(f"{folder} is a file. Name a new or empty folder for the results.")
    names = sorted(path.name for path in folder.glob("*"))
    others = [name for name in names if name not in _LITTER and not name.startswith(_UNFINISHED)]
    if FILE_NAME in others:
        Manifest.read(folder)
    elif others:
        raise FolderError(
            f"{folder} holds other files, such as {others[0]}. Name a new or empty folder."
        )
    folder.mkdir(parents=True, exist_ok=True)
    try:
        lock = filelock.FileLock(folder / _LOCK).acquire(blocking=False)
    except filelock.Timeout:
        raise FolderError(f"Another command is writing to {folder}. Let it finish first.") from None
    with lock:
        yield Store(folder, experiment)


class Store:
    """The writing side of a locked results folder.

    Attributes:
        cells: Each condition's parameters as they stand in the tables.
    """

    def __init__(self, folder: Path, experiment: Experiment) -> None:
        self.folder, self._experiment = folder, experiment
        self.manifest = Manifest.of(experiment)
        self.cells = parameter_cells(experiment.conditions)
        if (folder / FILE_NAME).exists():
            self._continue_from(Manifest.read(folder))
        write_whole(folder / FILE_NAME, self.manifest.model_dump_json(indent=1))
        self._write_experiment()
        self._remove_leftovers()

    def _continue_from(self, old: Manifest) -> None:
        parts = stored_parts(self.folder / "results", old)
        if not parts:
            return
        ends = {key: files[-1].runs.stop for key, files in parts.items()}
        if reasons := old.conflicts(self._experiment, ends):
            listed = "".join(f"\n  - {reason}" for reason in reasons)
            raise FolderError(
                f"{self.folder} holds the results of a different experiment:{listed}\n"
                "Name another folder, or delete this one to start again."
            )
        fresh = [each for each in self.manifest.versions if each not in old.versions]
        self.manifest.versions = old.versions + fresh

    def _write_experiment(self) -> None:
        path = self.folder / EXPERIMENT_FILE
        # The user may have edited this very file, and added comments.
        with contextlib.suppress(ValueError, OSError):
            if Settings.check(read_toml(path)) == Settings.check(self.manifest.experiment):
                return
        write_whole(path, self._experiment.to_toml())

    def _remove_leftovers(self) -> None:
        (self.folder / "results").mkdir(exist_ok=True)
        for table in TABLES:
            for path in (self.folder / table).glob(f"{_UNFINISHED}*"):
                path.unlink()
        for path in (self.folder / "agents").glob("*.parquet"):
            if (
                _PART_NAME.fullmatch(path.name)
                and not (self.folder / "results" / path.name).exists()
            ):
                path.unlink()

    def missing(self) -> list[tuple[str, range]]:
        """Return the stretches of runs that have no results, each with its condition's key."""
        parts = stored_parts(self.folder / "results", self.manifest)
        gaps = []
        for key in self.manifest.conditions:
            done = [part.runs for part in parts.get(key, [])]
            starts = [0, *(runs.stop for runs in done)]
            stops = [*(runs.start for runs in done), self._experiment.settings.runs]
            gaps += [(key, runs) for runs in map(range, starts, stops) if runs]
        return gaps

    def add(self, key: str, part: Part) -> None:
        """Store finished runs."""
        for table, contents in part.tables.items():
            (self.folder / table).mkdir(exist_ok=True)
            name = f"{key}-{part.runs[0]:08}-{part.runs[-1]:08}.parquet"
            write_whole(self.folder / table / name, contents)

    def note_failures(self, failures: list[Failure]) -> None:
        """Replace the list of failed runs."""
        path = self.folder / FAILURES_FILE
        if not failures:
            path.unlink(missing_ok=True)
            return
        rows = [
            {name: as_cell(value) for name, value in failure.condition.items()}
            | {name: getattr(failure, name) for name in ("run", "run_seed", "error", "traceback")}
            for failure in failures
        ]
        write_whole(path, to_csv(pd.DataFrame(rows)))

    def settle(self) -> None:
        """Give all the files of a table the same columns, as readers go by the first file's."""
        parameters = parameter_table(self.manifest.conditions.values()).schema
        for table in TABLES:
            schemas: dict[pa.Schema, list[tuple[str, StoredPart]]] = {}
            for key, parts in stored_parts(self.folder / table, self.manifest).items():
                for part in parts:
                    with part.open() as file:
                        schemas.setdefault(file.schema_arrow, []).append((key, part))
            # A file's parameters stand before `run`, and may be those of an earlier sweep.
            measured = common_schema(
                pa.schema(list(schema)[schema.names.index("run") :]) for schema in schemas
            )
            wanted = pa.schema([*parameters, *measured])
            for schema, files in schemas.items():
                for key, part in files if schema != wanted else ():
                    with part.open() as file:
                        rows = conform(file.read(), wanted, self.cells[key])
                    write_whole(part.path, to_parquet(rows))
