"""Many spectra, read and processed once however many feature maps are fitted to them."""

import hashlib
import json
import os
import sys
import threading
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from spectra.features.cache import Cache, key_of
from spectra.features.inputs import Spectra, flatten, read_one
from spectra.features.shelf import Fetch, Shelf
from spectra.features.summary import Summary, summarize
from spectra.peaks.processing import NOTHING, Processed, process_for_keeping
from spectra.reading import content_digest, name_of
from spectra.reading.spectrum import Spectrum, listing, shared_axis
from spectra.signal.settings import Settings
from spectra.signal.widths import PeakWidth, measure_widths

Folder = str | os.PathLike[str] | None

_KEPT_BYTES = 2**26  # of raw spectra in memory
_KEPT_PROCESSED_BYTES = 2**28  # of profiles, for each peak width
_FORGOTTEN_BEYOND_BYTES = 2**29  # of profiles under the peak widths not in use


class Kept(NamedTuple):
    """A processed spectrum whose peaks are at hand, and whose profile may be on disk."""

    peak_mz: np.ndarray
    peak_strength: np.ndarray
    noise: float
    mz: Fetch
    corrected: Fetch

    @classmethod
    def on(cls, shelf: Shelf, one: Processed) -> "Kept":
        profile = shelf.put_axis(one.mz), shelf.put(one.corrected)
        return cls(one.peak_mz, one.peak_strength, one.noise, *profile)

    def whole(self) -> Processed:
        return Processed(self.mz(), self.corrected(), self.peak_mz, self.peak_strength, self.noise)


NOTHING_KEPT = Kept.on(Shelf(0), NOTHING)


class Cohort:
    """Named spectra, and a store of the work done on each. Safe to share between threads."""

    def __init__(
        self,
        spectra: Spectra,
        progress: bool = False,
        cache: Folder = None,
        skip_unreadable: bool = False,
    ) -> None:
        self.progress = progress
        keys, self._items = flatten(spectra, skip_unreadable)
        if not self._items:
            raise ValueError("no spectra were given")
        self._cache = None if cache is None else Cache(cache)
        self._lock = threading.Lock()
        self._digests: dict[int, bytes] = {}
        self._raw: dict[int, tuple[Fetch, Fetch, bool | None]] = {}
        self._widths: dict[int, np.ndarray] = {}
        self._processed: dict[tuple, tuple[Shelf, dict[int, Kept]]] = {}
        self.names = [
            key or (name_of(item) if isinstance(item, Path) else item.name) or f"spectrum_{number}"
            for number, (key, item) in enumerate(zip(keys, self._items, strict=True), 1)
        ]
        self.summaries = self._survey(skip_unreadable)

    def __len__(self) -> int:
        return len(self._items)

    def __getitem__(self, row: int) -> Spectrum:
        if isinstance(item := self._items[row], Spectrum):
            return item
        if row in self._raw:
            mz, intensity, centroided = self._raw[row]
            return Spectrum(mz(), intensity(), self.names[row], centroided)
        spectrum = read_one(item)
        if summarize(spectrum) != self.summaries[row]:
            raise ValueError(f"{item} changed while it was in use")
        return spectrum

    def widths(self, row: int) -> np.ndarray:
        """The clearest peaks of a raw profile, with their widths."""
        if row not in self._widths:
            found = self._remembered(row, "widths", lambda: {"rows": measure_widths(self[row])})
            self._widths[row] = found["rows"]
        return self._widths[row]

    def processed(
        self, rows: Sequence[int], settings: Settings, peak_width: PeakWidth, centroided: bool
    ) -> list[Kept]:
        """The corrected profile and the peaks of each of these rows."""
        choices = (_up_to_detection(settings), peak_width, centroided)
        with self._lock:
            known = self._processed.pop(choices, None) or (Shelf(_KEPT_PROCESSED_BYTES), {})
            shelf, done = self._processed[choices] = known  # now the most recent
            # In the cohort's order, where neighbours tend to share an axis or an archive.
            if missing := sorted(set(rows).difference(done)):
                self._forget_oldest()
                work = self._in_threads(
                    lambda row: Kept.on(shelf, self._process(row, choices)), missing
                )
                done.update(zip(missing, work, strict=True))
        return [done[row] for row in rows]

    def _process(self, row: int, choices: tuple[Settings, PeakWidth, bool]) -> Processed:
        if self._cache is None:
            return process_for_keeping(self[row], *choices)
        key = key_of(self._digests[row], choices)
        # The axis is an entry of its own, which spectra share.
        if (found := self._cache.get(key)) and (axis := self._cache.get(found["axis"].tobytes())):
            parts = (found[name] for name in ("corrected", "peak_mz", "peak_strength"))
            return Processed._make([shared_axis(axis["mz"]), *parts, found["noise"].item()])
        one = process_for_keeping(self[row], *choices)
        axis_key = key_of(one.mz.tobytes())
        if self._cache.get(axis_key) is None:
            self._cache.put(axis_key, {"mz": one.mz})
        arrays = {name: np.asarray(part) for name, part in one._asdict().items() if name != "mz"}
        self._cache.put(key, arrays | {"axis": np.frombuffer(axis_key, np.uint8)})
        return one

    def _remembered(
        self, row: int, what: str, work: Callable[[], dict[str, np.ndarray]]
    ) -> dict[str, np.ndarray]:
        if self._cache is None:
            return work()
        key = key_of(self._digests[row], what)
        if (found := self._cache.get(key)) is None:
            self._cache.put(key, found := work())
        return found

    def _forget_oldest(self) -> None:
        older = list(self._processed)[:-1]
        sizes = [self._processed[key][0].bytes_in_memory for key in older]
        for index, key in enumerate(older):
            if sum(sizes[index:]) > _FORGOTTEN_BEYOND_BYTES:
                del self._processed[key]

    def _in_threads(self, work: Callable[[int], Kept], rows: list[int]) -> list[Kept]:
        # XLA runs a small program on one core, and both it and NumPy release the GIL.
        first = work(rows[0])  # alone, so that it compiles once
        threads = ThreadPoolExecutor(min(os.cpu_count() or 1, 4))
        try:
            rest = threads.map(work, rows[1:])
            return [first, *track(rest, "Finding peaks", len(rows) - 1, self.progress)]
        finally:
            threads.shutdown(cancel_futures=True)

    def _survey(self, skip_unreadable: bool) -> list[Summary]:
        """Look at every spectrum once; name all the files that cannot be read, not the first."""
        errors: list[Exception] = []
        summaries, shelf = [], Shelf(_KEPT_BYTES)
        for row in track(range(len(self)), "Reading spectra", len(self), self.progress):
            try:
                summaries.append(self._summary(row, shelf))
            except (ValueError, FileNotFoundError) as error:
                errors.append(error)
                summaries.append(Summary(unreadable=" ".join(str(error).split())))
        if skip_unreadable or not errors:
            return summaries
        if len(errors) == 1:
            raise errors[0]
        causes = listing((f"\n  {error}" for error in errors), limit=5)
        raise ValueError(f"{len(errors)} of {len(self)} files cannot be used:{causes}")

    def _summary(self, row: int, shelf: Shelf) -> Summary:
        item = self._items[row]

        def work() -> Summary:
            if isinstance(item, Spectrum):
                return summarize(item)
            one = read_one(item)
            # A fid is read again about as fast as a copy of it would be.
            if item.name != "fid" or shelf.has_room(one.intensity):
                self._raw[row] = shelf.put_axis(one.mz), shelf.put(one.intensity), one.centroided
            return summarize(one)

        def as_arrays() -> dict[str, np.ndarray]:
            summary = work()
            if _digest(item) != self._digests[row]:
                raise ValueError(f"{item} changed while it was read")
            return {"json": np.frombuffer(json.dumps(summary).encode(), np.uint8)}

        if self._cache is None:
            return work()
        self._digests[row] = _digest(item)
        return Summary(*json.loads(self._remembered(row, "summary", as_arrays)["json"].tobytes()))


def _digest(item: Spectrum | Path) -> bytes:
    if isinstance(item, Path):
        return content_digest(item)
    kind = f"{item.centroided} {item.intensity.dtype}".encode()
    return hashlib.sha256(kind + item.mz.tobytes() + item.intensity.tobytes()).digest()


def _up_to_detection(settings: Settings) -> Settings:
    """Without the choices that act later, so that changing one of those repeats no work."""
    later = (
        "resolution mz_range normalize warp calibrants max_shift min_frequency bin_width binning"
    )
    return replace(settings, **{name: getattr(Settings, name) for name in later.split()})


def track(steps: Iterable, description: str, total: int, show: bool) -> Iterable:
    """Show a progress bar on standard error, if asked to and if that is a terminal."""
    if not (show and sys.stderr.isatty()):
        return steps
    from rich import console, progress

    screen = console.Console(stderr=True)
    return progress.track(steps, description, total, console=screen, transient=True)
