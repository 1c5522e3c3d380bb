"""The writing side of a results folder. One process writes at a time, and each file whole."""

import contextlib
import os
import sys
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import filelock
import pandas as pd
import pyarrow as pa

from batch.describing.settings import Settings, read_toml
from batch.storing.manifest import FILE_NAME, FolderError, Manifest
from batch.storing.parts import (
    PART_NAME,
    Contents,
    Part,
    StoredPart,
    notes_in,
    part_name,
    stored_parts,
    table_folder,
    table_names,
    to_parquet,
)
from batch.storing.spreadsheets import to_csv
from batch.storing.tables import (
    common_schema,
    conform,
    measured_fields,
    parameter_cells,
    parameter_table,
)

EXPERIMENT_FILE = "experiment.toml"
FAILURES_FILE = "failures.csv"
# Parquet readers skip names that start with a dot.
_UNFINISHED = ".mesa-learners-unfinished-"
_LOCK, _MARKER = ".mesa-learners.lock", ".mesa-learners.writing"
_LITTER = {_LOCK, _MARKER, ".DS_Store", "Thumbs.db", "desktop.ini"}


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
def open_store(folder: Path, manifest: Manifest) -> Iterator["Store"]:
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
    with _lock(folder):
        yield Store(folder, manifest)


def _lock(folder: Path) -> contextlib.AbstractContextManager[Any]:
    busy = f"Another command is writing to {folder}. Let it finish first."
    lock: filelock.BaseFileLock = filelock.FileLock(folder / _LOCK)
    if not _has_locks(folder):
        # A file marks the folder instead, and a kill may leave it there.
        lock = filelock.SoftFileLock(folder / _MARKER)
        busy += f" If there is none, delete {folder / _MARKER}."
    try:
        return lock.acquire(blocking=False)
    except filelock.Timeout:
        raise FolderError(busy) from None


def _has_locks(folder: Path) -> bool:
    """Try a lock: some network disks have none, and filelock may take that for a rival's lock."""
    if sys.platform != "win32":
        import fcntl

        with tempfile.TemporaryFile(prefix=_UNFINISHED, dir=folder) as file:
            try:
                fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except OSError:
                return False
    return True


class Store:
    """A locked results folder. Nothing in it changes before `begin`.

    Attributes:
        manifest: The experiment, as it stands in this folder.
        cells: Each condition's parameters as they stand in the tables.
        parts: The files in results/ whose runs are stored whole, by condition.
        restated: For stored conditions, the defaults that are written out now or were before.
    """

    def __init__(self, folder: Path, manifest: Manifest) -> None:
        self.folder, self.manifest = folder, manifest
        self.parts: dict[str, list[StoredPart]] = {}
        self.restated: dict[str, list[str]] = {}
        if (folder / FILE_NAME).exists():
            self._continue_from(Manifest.read(folder))
        self.cells = parameter_cells(self.manifest.conditions)

    def _continue_from(self, old: Manifest) -> None:
        if not (parts := stored_parts(self.folder, old)):
            return
        self.manifest = self.manifest.continuing(old)
        ends = {key: files[-1].runs.stop for key, files in parts.items()}
        if reasons := old.conflicts(self.manifest, ends):
            listed = "".join(f"\n  - {reason}" for reason in reasons)
            raise FolderError(
                f"{self.folder} holds the results of a different experiment:{listed}\n"
                "Name another folder for this one."
            )
        for key, files in parts.items():
            if whole := [part for part in files if not Contents.of(part, old).lost]:
                self.parts[key] = whole
                if names := old.conditions[key].keys() ^ self.manifest.conditions[key].keys():
                    self.restated[key] = sorted(names)

    def missing(self) -> list[tuple[str, range]]:
        """Return the stretches of runs that are not stored, each with its condition's key."""
        gaps = []
        for key in self.manifest.conditions:
            done = sorted(
                (part.runs for part in self.parts.get(key, [])), key=lambda runs: runs.start
            )
            starts = [0, *(runs.stop for runs in done)]
            stops = [*(runs.start for runs in done), self.manifest.experiment["runs"]]
            gaps += [(key, runs) for runs in map(range, starts, stops) if runs]
        return gaps

    def begin(self, graphs: Mapping[str, bytes]) -> None:
        """Write the experiment and its graphs, and remove the runs that are stored only in part."""
        self._write_manifest()
        self._write_experiment()
        for name, contents in graphs.items():
            write_whole(self.folder / name, contents)
        (self.folder / "results").mkdir(exist_ok=True)
        whole = {part.path.name for parts in self.parts.values() for part in parts}
        for table in table_names(self.folder):
            for path in list(table_folder(self.folder, table).iterdir()):
                is_partial = PART_NAME.fullmatch(path.name) and path.name not in whole
                if is_partial or path.name.startswith(_UNFINISHED):
                    path.unlink()

    def _write_manifest(self) -> None:
        write_whole(self.folder / FILE_NAME, self.manifest.model_dump_json(indent=1))

    def _write_experiment(self) -> None:
        path, settings = self.folder / EXPERIMENT_FILE, Settings.check(self.manifest.experiment)
        # The user may have edited this very file, and added comments.
        with contextlib.suppress(ValueError, OSError):
            if Settings.check(read_toml(path)) == settings:
                return
        write_whole(path, settings.to_toml())

    def add(self, key: str, part: Part, versions: dict[str, str]) -> None:
        """Store finished runs, and the package versions that made them."""
        if versions not in self.manifest.versions:
            self.manifest.versions.append(versions)
            self._write_manifest()
        name = part_name(key, part.runs)
        for table, contents in part.tables.items():
            (folder := table_folder(self.folder, table)).mkdir(parents=True, exist_ok=True)
            write_whole(folder / name, contents)
        self.parts.setdefault(key, []).append(StoredPart(self.folder / "results" / name, part.runs))

    def note_failures(self, rows: list[dict[str, Any]]) -> None:
        """Replace the list of failed runs."""
        if rows:
            write_whole(self.folder / FAILURES_FILE, to_csv(pd.DataFrame(rows)))
        else:
            (self.folder / FAILURES_FILE).unlink(missing_ok=True)

    def settle(self) -> None:
        """Give all the files of a table the same columns, as readers go by the first file's."""
        parameters = parameter_table(self.manifest.conditions.values()).schema
        for table in table_names(self.folder):
            schemas: dict[pa.Schema, list[tuple[str, StoredPart]]] = {}
            for key, parts in stored_parts(self.folder, self.manifest, table).items():
                for part in parts:
                    with part.open() as file:
                        schema = file.schema_arrow.remove_metadata()
                    schemas.setdefault(schema, []).append((key, part))
            wanted = pa.schema([*parameters, *common_schema(map(measured_fields, schemas))])
            for schema, files in schemas.items():
                for key, part in files if schema != wanted else ():
                    with part.open() as file:
                        rows, notes = conform(file.read(), wanted, self.cells[key]), notes_in(file)
                    write_whole(part.path, to_parquet(rows, notes))
