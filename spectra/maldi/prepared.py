"""Many spectra, read and processed once however many feature maps are fitted to them."""

import hashlib
import itertools
import json
import threading
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from spectra.core.cache import Arrays, key_of
from spectra.core.prepared import Prepared, Reading
from spectra.core.spill import Fetch, SpillStore
from spectra.maldi.inputs import Spectra, name_spectra, read_one
from spectra.maldi.screening import Summary, raw_defect, summarize
from spectra.peaks.processing import Processed, process_spectra
from spectra.reading.spectrum import Spectrum, shared_axis
from spectra.signal.settings import Settings
from spectra.signal.threads import in_threads
from spectra.signal.widths import PeakWidth, measure_widths

# Enough that NumPy leaves the interpreter to other threads most of the time.
_AT_ONCE, _POINTS_AT_ONCE = 32, 2**20
_LONG_FILE_BYTES, _COPIED_BYTES = 2**16, 2**30
_KEPT_BYTES = 2**26  # of raw spectra in memory
_KEPT_PROCESSED_BYTES = 2**28  # of profiles, for each peak width
_FORGOTTEN_BEYOND_BYTES = 2**29  # of profiles under the peak widths not in use

_Choices = tuple[Settings, PeakWidth, bool]


class PreparedSpectra(Prepared):
    """Peaks depend on the width that a map learns, so they are found on demand, and kept."""

    singular, plural = "spectrum", "spectra"

    def __init__(self, spectra: Spectra, settings: Settings, reading: Reading) -> None:
        super().__init__(name_spectra(spectra, reading.skip_unreadable), settings, reading)
        self._lock, self._raw_store = threading.Lock(), SpillStore(_KEPT_BYTES)
        self._raw: dict[int, tuple[Fetch, Fetch, bool | None]] = {}
        self._widths: dict[int, np.ndarray] = {}
        self._processed: dict[tuple, tuple[SpillStore, dict[int, Processed]]] = {}
        self.summaries = self._read_all(self._summary, Summary())
        self.fingerprints = [summary.fingerprint for summary in self.summaries]

    def reads_side_by_side(self) -> bool:
        """On a short file or a fid, most of the time goes to the interpreter itself."""
        first = self._items[0]
        is_parsed = isinstance(first, Path) and first.name != "fid" and first.is_file()
        return is_parsed and first.stat().st_size > _LONG_FILE_BYTES

    def serves(self, settings: Any) -> bool:
        return isinstance(settings, Settings)

    def spectrum(self, row: int) -> Spectrum:
        if isinstance(item := self._items[row], Spectrum):
            return item
        if row in self._raw:
            mz, intensity, centroided = self._raw[row]
            return Spectrum(mz(), intensity(), self.names[row], centroided)
        spectrum = read_one(item)
        if summarize(spectrum) != self.summaries[row]:
            raise ValueError(f"{item} changed while it was in use")
        return spectrum

    def defect(self, row: int, centroided: bool, mz_range: tuple[float, float]) -> str:
        return self.unreadable.get(row) or raw_defect(self.summaries[row], centroided, mz_range)

    def widths(self, row: int) -> np.ndarray:
        """The clearest peaks of a raw profile, with their widths."""
        if row not in self._widths:
            found = self._cached(row, "widths", lambda: {"all": measure_widths(self.spectrum(row))})
            self._widths[row] = found["all"]
        return self._widths[row]

    def processed(
        self, rows: Sequence[int], settings: Settings, peak_width: PeakWidth, centroided: bool
    ) -> list[Processed]:
        """The corrected profile and the peaks of each of these rows."""
        choices = (_up_to_detection(settings), peak_width, centroided)
        with self._lock:
            known = self._processed.pop(choices, None) or (SpillStore(_KEPT_PROCESSED_BYTES), {})
            store, done = self._processed[choices] = known  # now the most recent
            # In the given order, where neighbours tend to share an axis or an archive.
            if missing := sorted(set(rows).difference(done)):
                self._forget_oldest()

                def work(few: list[int]) -> list[Processed]:
                    return [_stored(one, store) for one in self._process(few, choices)]

                parts = [missing[at : at + _AT_ONCE] for at in range(0, len(missing), _AT_ONCE)]
                found = itertools.chain.from_iterable(in_threads(work, parts))
                found_in_view = self._track(found, "Finding peaks", len(missing))
                done.update(zip(missing, found_in_view, strict=True))
        return [done[row] for row in rows]

    def _process(self, rows: list[int], choices: _Choices) -> list[Processed]:
        found = {row: self._recalled(row, choices) for row in rows}
        new, waiting = [row for row in rows if found[row] is None], {}
        for row in new:
            waiting[row] = self.spectrum(row)
            if row == new[-1] or len(waiting) * max(map(len, waiting.values())) > _POINTS_AT_ONCE:
                done = process_spectra(list(waiting.values()), *choices)
                for own, one in zip(waiting, done, strict=True):
                    found[own] = self._remembered(own, choices, one)
                waiting.clear()
        return list(filter(None, found.values()))

    def _recalled(self, row: int, choices: _Choices) -> Processed | None:
        if self._cache is None or not (
            found := self._cache.get(key_of(self._digests[row], choices))
        ):
            return None
        # The axis is an entry of its own, which spectra share.
        if not (axis := self._cache.get(found["axis"].tobytes())):
            return None
        profile = shared_axis(axis["mz"]), found["corrected"]
        return Processed(found["mz"], found["strength"], found["noise"].item(), lambda: profile)

    def _remembered(self, row: int, choices: _Choices, one: Processed) -> Processed:
        if self._cache is None:
            return one
        mz, corrected = one.profile()
        if self._cache.get(axis_key := key_of(mz.tobytes())) is None:
            self._cache.put(axis_key, {"mz": mz})
        peaks = {"mz": one.peak_mz, "strength": one.peak_strength, "noise": np.array(one.noise)}
        profile = {"corrected": corrected, "axis": np.frombuffer(axis_key, "B")}
        self._cache.put(key_of(self._digests[row], choices), peaks | profile)
        return one

    def _forget_oldest(self) -> None:
        older = list(self._processed)[:-1]
        sizes = [self._processed[key][0].bytes_in_memory for key in older]
        for index, key in enumerate(older):
            if sum(sizes[index:]) > _FORGOTTEN_BEYOND_BYTES:
                del self._processed[key]

    def _summary(self, row: int) -> Summary:
        def as_arrays() -> Arrays:
            return {"json": np.frombuffer(json.dumps(summarize(self._read(row))).encode(), "B")}

        if self._cache is None:
            return summarize(self._read(row))
        return Summary(*json.loads(self._cached(row, "summary", as_arrays)["json"].tobytes()))

    def _read(self, row: int) -> Spectrum:
        if isinstance(item := self._items[row], Spectrum):
            return item
        one, store = read_one(item), self._raw_store
        # A fid is quick to read again, so copies of them need not fill the disk.
        if item.name != "fid" or len(self._raw) * one.intensity.nbytes < _COPIED_BYTES:
            self._raw[row] = store.put_axis(one.mz), store.put(one.intensity), one.centroided
        return one

    def _digest(self, item: Any) -> bytes:
        if not isinstance(item, Spectrum):
            return super()._digest(item)
        kind = f"{item.centroided} {item.intensity.dtype}".encode()
        return hashlib.sha256(kind + item.mz.tobytes() + item.intensity.tobytes()).digest()


def _stored(one: Processed, store: SpillStore) -> Processed:
    mz, corrected = one.profile()
    fetch_mz, fetch_corrected = store.put_axis(mz), store.put(corrected)
    return one._replace(profile=lambda: (fetch_mz(), fetch_corrected()))


def _up_to_detection(settings: Settings) -> Settings:
    """Without the choices that act later, so that changing one of those repeats no work."""
    later = (
        "resolution mz_range normalize warp calibrants max_shift min_frequency bin_width binning"
    )
    return replace(settings, **{name: getattr(Settings, name) for name in later.split()})
