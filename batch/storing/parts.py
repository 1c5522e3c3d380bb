"""The Parquet files of a study. Each holds consecutive runs of one condition, in one table.

The files' names say which runs are done, so there is no index to fall out of step.
"""

import contextlib
import json
import re
import urllib.parse
import zlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, field
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from batch.storing.manifest import FolderError, Manifest

PART_NAME = re.compile(r"([0-9a-f]{16})-(\d{8})-(\d{8})\.parquet")
_NOTES = "mesa_learners.notes"
# Parquet's own checksums leave out the footer and the pages' headers. This one covers the file.
_CHECKSUM_MARK = b"mesa-learners crc32 "
_BLANK = b"00000000"


@dataclass(frozen=True)
class Notes:
    """What a file in results/ says of its runs, besides their rows.

    Attributes:
        companions: The other tables that have a file of the same name.
        warnings: The model's warnings, each with the number of runs that gave it.
    """

    companions: list[str] = field(default_factory=list)
    warnings: dict[str, int] = field(default_factory=dict)


@dataclass(frozen=True)
class Part:
    """Consecutive finished runs, as the contents of a file for each table, with results last."""

    runs: range
    tables: dict[str, bytes]


@dataclass(frozen=True)
class StoredPart:
    """A file in a results folder."""

    path: Path
    runs: range

    @contextlib.contextmanager
    def open(self) -> Iterator[pq.ParquetFile]:
        """Open the file, and say what to do if it is damaged."""
        try:
            yield from_parquet(self.path.read_bytes())
        except (pa.ArrowInvalid, OSError) as error:
            raise FolderError(
                f"{self.path} cannot be read: {error}\n"
                "If it is damaged, delete it and run the experiment again."
            ) from error


@dataclass(frozen=True)
class Contents:
    """What a file in results/ holds.

    Attributes:
        lost: The files of its companion tables that are gone.
    """

    schema: pa.Schema
    rows: int
    notes: Notes
    lost: list[Path]

    @classmethod
    def of(cls, part: StoredPart, manifest: Manifest) -> "Contents":
        """Read a file's footer."""
        folder = part.path.parents[1]
        with part.open() as file:
            schema, rows, notes = file.schema_arrow, file.metadata.num_rows, notes_in(file)
        if notes is None:
            # In format 1, another Mesa model may have had no agent reporters.
            has_agents = manifest.type_parameter or (folder / "agents").is_dir()
            notes = Notes(
                ["agents"] if manifest.experiment.get("record_agents") and has_agents else []
            )
        files = [table_folder(folder, table) / part.path.name for table in notes.companions]
        return cls(schema, rows, notes, [path for path in files if not path.exists()])


def part_name(key: str, runs: range) -> str:
    """Return the name of the file for some runs of a condition."""
    return f"{key}-{runs[0]:08}-{runs[-1]:08}.parquet"


def table_folder(folder: Path, table: str) -> Path:
    """Return the folder of "results", "agents" or "tables/NAME", for a NAME of any characters."""
    kind, is_own, name = table.partition("/")
    if not is_own:
        return folder / kind
    return folder / kind / (urllib.parse.quote(name, safe="").replace(".", "%2E") or "%00")


def table_names(folder: Path) -> list[str]:
    """Return the tables that have a folder."""
    own = sorted(path.name for path in folder.glob("tables/*") if path.is_dir())
    usual = [name for name in ("results", "agents") if (folder / name).is_dir()]
    return usual + [f"tables/{urllib.parse.unquote(name).strip(chr(0))}" for name in own]


def stored_parts(
    folder: Path, manifest: Manifest, table: str = "results"
) -> dict[str, list[StoredPart]]:
    """Return the files of one table, by condition and in the order of their runs."""
    parts: dict[str, list[StoredPart]] = {key: [] for key in manifest.conditions}
    for path in sorted(table_folder(folder, table).glob("[!._]*")):
        match = PART_NAME.fullmatch(path.name)
        if not match or match[1] not in parts:
            raise FolderError(f"{path} is no part of this study. Move it out of {path.parent}.")
        runs, earlier = range(int(match[2]), int(match[3]) + 1), parts[match[1]]
        if earlier and earlier[-1].runs.stop > runs.start:
            raise FolderError(
                f"{path} repeats runs of {earlier[-1].path.name}. Remove one of them."
            )
        earlier.append(StoredPart(path, runs))
    return {key: files for key, files in parts.items() if files}


def to_parquet(table: pa.Table, notes: Notes | None = None) -> bytes:
    """Return the contents of a file."""
    # Arrow's own schema would make readers see the parameters as categories, so it is stored only
    # for the types that Parquet lacks, such as durations.
    needs_schema = any(pa.types.is_temporal(kind) or kind.num_fields for kind in table.schema.types)
    coded = [each.name for each in table.schema if pa.types.is_dictionary(each.type)]
    for name in coded if needs_schema else ():
        table = table.set_column(table.column_names.index(name), name, table[name].cast("string"))
    whole = [each.name for each in table.schema if pa.types.is_integer(each.type)]
    with pq.ParquetWriter(
        sink := pa.BufferOutputStream(),
        table.schema,
        compression="zstd",
        use_dictionary=coded,
        column_encoding=dict.fromkeys(whole, "DELTA_BINARY_PACKED"),
        write_statistics=table.column_names[: table.column_names.index("run") + 1],
        write_page_checksum=True,
        store_schema=needs_schema,
    ) as writer:
        writer.write_table(table)
        if notes is not None:
            writer.add_key_value_metadata({_NOTES: json.dumps(asdict(notes))})
        writer.add_key_value_metadata({"mesa_learners.checksum": _CHECKSUM_MARK + _BLANK})
    before, mark, after = sink.getvalue().to_pybytes().rpartition(_CHECKSUM_MARK)
    rest = after[len(_BLANK) :]
    return b"".join((before, mark, _checksum(before, rest), rest))


def from_parquet(contents: bytes) -> pq.ParquetFile:
    """Open the contents of a file, once they match their checksum. Format 1 has none."""
    before, mark, after = contents.rpartition(_CHECKSUM_MARK)
    if mark and after[: len(_BLANK)] != _checksum(before, after[len(_BLANK) :]):
        raise OSError("it does not match its checksum")
    return pq.ParquetFile(pa.BufferReader(contents), page_checksum_verification=True)


def notes_in(file: pq.ParquetFile) -> Notes | None:
    """Return a file's notes. Format 1 has none."""
    written = (file.metadata.metadata or {}).get(_NOTES.encode())
    return Notes(**json.loads(written)) if written else None


def _checksum(before: bytes, after: bytes) -> bytes:
    return b"%08x" % zlib.crc32(after, zlib.crc32(before))
