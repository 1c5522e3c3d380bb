"""Files of what was learned: a NumPy archive with a JSON header, and no pickled data."""

import contextlib
import json
import os
import shutil
import tempfile
from collections.abc import Iterator, Mapping
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Arrays = dict[str, NDArray[Any]]
_MOST_BYTES_COMPRESSED = 2**24  # Learned values compress slowly, and by little.


def write_archive(
    path: str | PathLike[str], format: str, version: int, header: Mapping[str, Any], arrays: Arrays
) -> None:
    """Write a file whole or not at all. An old file's permissions pass to the new one."""
    path = Path(path).resolve()
    text = json.dumps({"format": format, "version": version, **header}, default=_plain)
    contents: dict[str, Any] = arrays | {"header": np.frombuffer(text.encode(), np.uint8)}
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot save to {path}: there is no folder {path.parent}.")
    with tempfile.TemporaryDirectory(dir=path.parent) as folder:
        draft = Path(folder, "draft.npz")
        is_small = sum(array.nbytes for array in arrays.values()) <= _MOST_BYTES_COMPRESSED
        (np.savez_compressed if is_small else np.savez)(draft, **contents)
        if path.exists():
            shutil.copymode(path, draft)
        os.replace(draft, path)


@contextlib.contextmanager
def read_archive(
    path: str | PathLike[str], format: str, version: int, what: str
) -> Iterator[tuple[dict[str, Any], Arrays]]:
    """Give a file's header and arrays. An error in using them becomes a `ValueError` too.

    Args:
        path: The file.
        format: The format that `write_archive` was given.
        version: The newest version that the caller reads.
        what: What the file should hold, for messages, such as "MultiUserLearner".
    """
    with Path(path).open("rb") as file:
        # Damage makes zipfile, zlib, NumPy and json raise errors of a dozen unrelated types.
        try:
            with np.lib.npyio.NpzFile(file) as archive:
                arrays = dict(archive)
                is_whole = archive.zip is not None and archive.zip.testzip() is None
            header = json.loads(arrays.pop("header").tobytes())
            is_ours, is_newer = is_whole and header["format"] == format, header["version"] > version
        except Exception:
            is_ours = False
    if not is_ours:
        raise ValueError(f"{path} is not a saved {what}, or is damaged.")
    if is_newer:
        raise ValueError(
            f"{path} is in version {header['version']} of the format, and this release "
            f"reads up to version {version}. Upgrade mesa-learners."
        )
    try:
        yield header, arrays
    except Exception as error:
        cause = f"it lacks {error}, so it is damaged" if isinstance(error, KeyError) else error
        raise ValueError(f"{path} cannot be loaded: {cause}") from error


def as_labels(value: Any) -> Any:
    """Return labels from a header as they were saved: JSON makes lists of tuples."""
    return tuple(map(as_labels, value)) if isinstance(value, list) else value


def _plain(label: Any) -> Any:
    if isinstance(label, np.integer | np.floating | np.bool_):
        return label.item()
    raise ValueError(
        f"Cannot save {label!r}: users, states and actions must be numbers, strings, None or "
        "tuples of these."
    )
