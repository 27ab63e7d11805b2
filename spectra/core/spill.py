"""Arrays held in memory up to a budget, and beyond it in a temporary file without a name."""

import tempfile
import threading
import weakref
from collections.abc import Callable
from functools import cached_property, partial
from typing import IO

import numpy as np

Fetch = Callable[[], np.ndarray]
_AXES_REMEMBERED = 32
_MAPPED_BYTES = 2**18  # larger vectors are mapped, not read: a fold looks at few of a run's points


class SpillStore:
    """Gives for each vector a function that returns it. Safe to share between threads."""

    def __init__(self, budget: int) -> None:
        self.bytes_in_memory = 0
        self._budget, self._lock = budget, threading.RLock()
        self._axes: dict[int, tuple[np.ndarray, Fetch]] = {}
        self._disk = _Disk()

    def put(self, values: np.ndarray) -> Fetch:
        with self._lock:
            if self.bytes_in_memory + values.nbytes > self._budget:
                return self._disk.write(values)
            self.bytes_in_memory += values.nbytes
            return lambda: values

    def put_axis(self, mz: np.ndarray) -> Fetch:
        """Many spectra have the very same array for an axis, which is then kept once."""
        with self._lock:
            known = self._axes.pop(id(mz), None) or (mz, self.put(mz))
            self._axes[id(mz)] = known
            if len(self._axes) > _AXES_REMEMBERED:
                del self._axes[next(iter(self._axes))]
            return known[1]


class _Disk:
    def __init__(self) -> None:
        self._lock = threading.Lock()

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file

    def write(self, values: np.ndarray) -> Fetch:
        with self._lock:
            try:
                # NumPy would copy a mapped vector that is not aligned before searching it.
                offset = self._file.seek(-self._file.seek(0, 2) % values.itemsize, 1)
                self._file.write(np.ascontiguousarray(values).data)
            except OSError as error:
                raise OSError(
                    f"cannot keep spectra in {tempfile.gettempdir()} ({error.strerror}); "
                    "set TMPDIR to a folder with more room"
                ) from None
        return partial(self._read, offset, values.nbytes, values.dtype)

    def _read(self, offset: int, size: int, dtype: np.dtype) -> np.ndarray:
        with self._lock:
            self._file.flush()
            if size > _MAPPED_BYTES:
                return np.asarray(np.memmap(self._file, np.uint8, "r", offset, size)).view(dtype)
            self._file.seek(offset)
            return np.frombuffer(self._file.read(size), dtype)
