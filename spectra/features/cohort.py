"""Many spectra, read and processed once however many feature maps are fitted to them."""

import os
import sys
import threading
import zlib
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectra.peaks.processing import Processed, process_for_keeping
from spectra.reading import read
from spectra.reading.spectrum import Spectrum, is_centroided, listing
from spectra.signal.settings import Settings
from spectra.signal.widths import PeakWidth, measure_widths

# One spectrum or many; each a Spectrum, a path, or an (mz, intensity) pair of arrays.
# A dict or a Series names them by its keys.
Spectra = Any

_KEPT_BYTES = 2**29  # beyond this, raw spectra are read from their files again when needed
_KEPT_PROCESSED_BYTES = 2**29


class Summary(NamedTuple):
    """What can be said of a raw spectrum without any setting."""

    fingerprint: int
    low: float
    high: float
    centroided: bool
    ion_current: float
    empty: bool
    flat: bool


class Cohort:
    """Named spectra, and a store of the work done on each. Safe to share between threads."""

    def __init__(self, spectra: Spectra, progress: bool = False) -> None:
        self.progress = progress
        keys, self._items = _flatten(spectra)
        if not self._items:
            raise ValueError("no spectra were given")
        self._lock = threading.Lock()
        self._widths: dict[int, np.ndarray] = {}
        self._processed: dict[tuple, dict[int, Processed]] = {}
        self.names: list[str] = []
        self.summaries: list[Summary] = []
        self._survey(keys)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, row: int) -> Spectrum:
        item = self._items[row]
        return item if isinstance(item, Spectrum) else _read_one(item)

    def widths(self, row: int) -> np.ndarray:
        """The clearest peaks of a raw profile, with their widths."""
        if row not in self._widths:
            self._widths[row] = measure_widths(self[row])
        return self._widths[row]

    def processed(
        self, rows: Sequence[int], settings: Settings, peak_width: PeakWidth, centroided: bool
    ) -> list[Processed]:
        """The corrected profile and the peaks of each of these rows."""

        def work(row: int) -> Processed:
            return process_for_keeping(self[row], settings, peak_width, centroided)

        key = (settings, peak_width, centroided)
        with self._lock:
            done = self._processed[key] = self._processed.pop(key, {})  # now the most recent
            if missing := [row for row in rows if row not in done]:
                self._forget_oldest()
                done.update(zip(missing, self._in_threads(work, missing), strict=True))
        return [done[row] for row in rows]

    def _forget_oldest(self) -> None:
        older = list(self._processed)[:-1]
        sizes = [sum(p.corrected.nbytes for p in self._processed[key].values()) for key in older]
        for index, key in enumerate(older):
            if sum(sizes[index:]) > _KEPT_PROCESSED_BYTES:
                del self._processed[key]

    def _in_threads(self, work: Callable[[int], Processed], rows: list[int]) -> list[Processed]:
        # XLA runs a small program on one core, and both it and NumPy release the GIL.
        first = work(rows[0])  # alone, so that it compiles once
        threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
        try:
            rest = threads.map(work, rows[1:])
            return [first, *track(rest, "Finding peaks", len(rows) - 1, self.progress)]
        finally:
            threads.shutdown(cancel_futures=True)

    def _survey(self, keys: list[str | None]) -> None:
        """Look at every spectrum once; name all the files that cannot be read, not the first."""
        errors: list[Exception] = []
        kept, axes = 0, set()
        for row in track(range(len(self)), "Reading spectra", len(self), self.progress):
            try:
                spectrum = self[row]
            except (ValueError, OSError) as error:
                errors.append(error)
                continue
            self.names.append(keys[row] or spectrum.name or f"spectrum_{row + 1}")
            self.summaries.append(_summarize(spectrum))
            kept += spectrum.intensity.nbytes + (id(spectrum.mz) not in axes) * spectrum.mz.nbytes
            if kept <= _KEPT_BYTES:
                self._items[row] = spectrum
                axes.add(id(spectrum.mz))
        if len(errors) == 1:
            raise errors[0]
        if errors:
            causes = listing((f"\n  {error}" for error in errors), limit=5)
            raise ValueError(f"{len(errors)} of {len(self)} files cannot be used:{causes}")


def track(steps: Iterable, description: str, total: int, show: bool) -> Iterable:
    """Show a progress bar on standard error, if asked to and if that is a terminal."""
    if not (show and sys.stderr.isatty()):
        return steps
    from rich import console, progress

    screen = console.Console(stderr=True)
    return progress.track(steps, description, total, console=screen, transient=True)


def _flatten(spectra: Spectra) -> tuple[list[str | None], list[Any]]:
    """Names where the container gives them, and a Spectrum or a path for each."""
    if isinstance(spectra, str | os.PathLike):
        spectra = read(spectra)
    elif isinstance(spectra, Spectrum) or _is_array_pair(spectra):
        spectra = [spectra]
    named = isinstance(spectra, Mapping | pd.Series)
    keys: list[str | None] = []
    items = []
    for key, item in spectra.items() if named else ((None, item) for item in spectra):
        # `read` gives a list, even of one spectrum.
        parts = item if isinstance(item, list) and not _is_array_pair(item) else [item]
        if named and len(parts) != 1:
            raise ValueError(f"sample {key!r} has {len(parts)} spectra, and needs one")
        keys += [str(key) if named else None] * len(parts)
        items += [_as_item(part) for part in parts]
    return keys, items


def _is_array_pair(item: Any) -> bool:
    if not isinstance(item, tuple | list | np.ndarray) or len(item) != 2:
        return False
    return all(
        getattr(part, "ndim", None) == 1
        or (isinstance(part, list | tuple) and all(isinstance(v, int | float) for v in part[:1]))
        for part in item
    )


def _as_item(item: Any) -> Any:
    if isinstance(item, Spectrum | str | os.PathLike):
        return item
    if _is_array_pair(item):
        return Spectrum(*item)
    if hasattr(item, "mz") and hasattr(item, "intensity"):
        return Spectrum(item.mz, item.intensity)
    raise ValueError(
        f"expected a Spectrum, a path or an (mz, intensity) pair, got {type(item).__name__}"
    )


def _read_one(path: str | os.PathLike[str]) -> Spectrum:
    found = read(path)
    if len(found) == 1:
        return found[0]
    if not found:
        raise ValueError(f"{path} holds no spectrum (perhaps only chromatograms)")
    raise ValueError(
        f"{path} holds {len(found)} spectra, where one sample needs one; if it is an LC-MS run, "
        "make a table first with `jsig features` or spectra.link_runs"
    )


def _summarize(spectrum: Spectrum) -> Summary:
    mz, y = spectrum.mz, np.ascontiguousarray(spectrum.intensity)
    if not len(y) or mz[-1] <= 0 or y.max() <= 0:
        return Summary(0, 0.0, 0.0, False, 0.0, empty=True, flat=True)
    low, high = float(mz[np.searchsorted(mz, 0, side="right")]), float(mz[-1])
    total = float(y.sum(dtype=np.float64))
    # Two checksums make 64 bits: among 5,000 spectra one alone would collide too often.
    rest = np.concatenate([mz[:: max(1, len(mz) // 256)], [total]])
    fingerprint = zlib.crc32(y.data) << 32 | zlib.crc32(rest.data)
    flat = bool(np.count_nonzero(y > y.min()) < 3)
    return Summary(fingerprint, low, high, is_centroided(spectrum), total, False, flat)
