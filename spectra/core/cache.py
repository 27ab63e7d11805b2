"""The work on each spectrum, kept from run to run as arrays under a digest of what made them.

SQLite makes each entry appear whole or not at all, whenever the process is killed.
"""

import contextlib
import functools
import hashlib
import os
import sqlite3
import threading
import warnings
import weakref
import zlib
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import safetensors.numpy

from spectra.reading.spectrum import SpectraWarning

FILE_NAME = "spectra-cache.sqlite"
Arrays = dict[str, np.ndarray]


class Cache:
    """Named arrays by key, for any number of threads and processes."""

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._path, self._lock, self._works = Path(folder, FILE_NAME), threading.Lock(), True
        try:
            self._path.parent.mkdir(parents=True, exist_ok=True)
            self._base = sqlite3.connect(
                self._path, timeout=60, isolation_level=None, check_same_thread=False
            )
            weakref.finalize(self, self._base.close)
            self._base.executescript(
                "PRAGMA page_size = 16384; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;"
                "CREATE TABLE IF NOT EXISTS entries (key BLOB PRIMARY KEY, crc INT, arrays BLOB)"
            )
        except (sqlite3.Error, OSError) as error:
            raise ValueError(
                f"cannot use {self._path} as a cache ({error}); delete it, or name another folder"
            ) from None

    def get(self, key: bytes) -> Arrays | None:
        with self._giving_up_on_error():
            query = "SELECT crc, arrays FROM entries WHERE key = ?"
            found = self._works and self._base.execute(query, [key]).fetchone()
            if found and isinstance(found[1], bytes) and zlib.crc32(found[1]) == found[0]:
                return safetensors.numpy.load(found[1])
        return None

    def put(self, key: bytes, arrays: Arrays) -> None:
        content = safetensors.numpy.save({k: np.ascontiguousarray(v) for k, v in arrays.items()})
        with self._giving_up_on_error():
            if self._works:
                entry = key, zlib.crc32(content), content
                self._base.execute("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", entry)

    @contextlib.contextmanager
    def _giving_up_on_error(self) -> Iterator[None]:
        """A full disk or a damaged cache should cost time, and not the analysis."""
        with self._lock:
            try:
                yield
            except sqlite3.Error as error:
                self._works = False
                message = f"going on without the cache {self._path}: {error}"
                warnings.warn(message, SpectraWarning, stacklevel=2)


def key_of(content: bytes, *choices: object) -> bytes:
    """Other code may give other numbers, so the package's source is part of every key."""
    return hashlib.sha256(_source_digest() + content + repr(choices).encode()).digest()


@functools.cache
def _source_digest() -> bytes:
    root = Path(__file__).parents[2]
    files = sorted([*root.glob("spectra/**/*.py"), *root.glob("_plaintext/*.py")])
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()
