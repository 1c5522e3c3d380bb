"""Numba's disk cache, made safe against damage, full disks and processes that race to fill it.

Numba numbers a function's cached signatures in an index that it updates without a lock, so two
processes can file different code under one number. It also runs whatever bytes it finds. Here
each signature has a file of its own, with a checksum, and a bad file is compiled again.
"""

import contextlib
import hashlib
import pickle
import uuid
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

_CHECKSUM_BYTES = 32


def cache_on_disk(dispatcher: Any) -> None:
    """Give a compiled function a disk cache, as `cache=True` would."""
    # Numba raises this if neither the install nor the user's cache folder is writable.
    with contextlib.suppress(RuntimeError):
        dispatcher._cache = _Cache(dispatcher.py_func)


class _Cache(FunctionCache):
    def __init__(self, function: Any) -> None:
        super().__init__(function)  # type: ignore[no-untyped-call]
        stem = Path(self.cache_path, self._impl.filename_base)
        self._cache_file: Any = _CheckedFiles(stem, self._impl.locator.get_source_stamp())

    def save_overload(self, sig: Any, data: Any) -> None:
        with contextlib.suppress(OSError):
            super().save_overload(sig, data)  # type: ignore[no-untyped-call]


class _CheckedFiles:
    """Stands in for Numba's `IndexDataCacheFile`."""

    def __init__(self, stem: Path, source_stamp: Any) -> None:
        self._stem, self._source_stamp = stem, source_stamp

    def _path(self, key: Any) -> Path:
        name = hashlib.sha256(f"{numba.__version__} {key}".encode()).hexdigest()[:16]
        return Path(f"{self._stem}.{name}.nbc")

    def load(self, key: Any) -> Any:
        try:
            contents = self._path(key).read_bytes()
        except OSError:
            return None
        checksum, pickled = contents[:_CHECKSUM_BYTES], contents[_CHECKSUM_BYTES:]
        if hashlib.sha256(pickled).digest() != checksum:
            return None
        source_stamp, saved_key, code = pickle.loads(pickled)
        return code if (source_stamp, saved_key) == (self._source_stamp, key) else None

    def save(self, key: Any, code: Any) -> None:
        pickled = dumps((self._source_stamp, key, code))
        unfinished = self._stem.with_name(f"{uuid.uuid4().hex}.tmp")
        try:
            unfinished.write_bytes(hashlib.sha256(pickled).digest() + pickled)
            unfinished.replace(self._path(key))
        finally:
            unfinished.unlink(missing_ok=True)

    def flush(self) -> None:
        for path in self._stem.parent.iterdir():
            if path.name.startswith(f"{self._stem.name}."):
                path.unlink(missing_ok=True)
