"""Many runs, each read and searched for peaks once however many maps are fitted to them."""

import hashlib
from typing import Any

import numpy as np

from spectra.core.flags import too_few_peaks
from spectra.core.prepared import Prepared, Reading
from spectra.core.spill import Fetch, SpillStore
from spectra.lcms.chromatograms import Signal
from spectra.lcms.detection import detect
from spectra.lcms.injections import Injections
from spectra.lcms.instrument import Instrument
from spectra.lcms.scans import Runs, survey_scans
from spectra.lcms.settings import RunSettings
from spectra.lcms.traces import PEAK

_WIDEST_SECONDS = 120.0
_KEPT_BYTES = 2**29  # beyond this, raw points wait in a temporary file


class PreparedRuns(Prepared):
    """Each run's peaks, those that `peak_seconds` left out, its instrument and its raw points."""

    singular, plural = "run", "runs"

    def __init__(self, runs: Runs, settings: RunSettings, reading: Reading) -> None:
        self.injections = runs if isinstance(runs, Injections) else Injections(runs)
        super().__init__(list(self.injections.runs.items()), settings, reading)
        is_qc, is_blank = self.injections.is_qc, self.injections.is_blank
        self.samples = np.flatnonzero(self.injections.is_sample).tolist()
        self.controls, self.blanks = (np.flatnonzero(own).tolist() for own in (is_qc, is_blank))
        self._store, self._points = SpillStore(_KEPT_BYTES), dict[int, dict[str, Fetch]]()
        nothing: Any = np.empty(0, PEAK), np.empty(0, PEAK), None
        found = self._read_all(self._detect, nothing)
        self.peaks, self.outside_widths, self.instruments = zip(*found, strict=True)
        self.fingerprints = [hashlib.sha256(own.tobytes()).digest() for own in self.peaks]

    def signal(self, row: int, polarity: int) -> Signal | None:
        """A run's raw points of one polarity, if it has such scans."""
        points = self._points.get(row, {})
        if f"{polarity} times" not in points:
            return None
        return Signal(*(points[f"{polarity} {field}"]() for field in Signal._fields))

    def defect(self, row: int, typical_peaks: float) -> str:
        """Why a run cannot be used, whatever the register; empty if it can."""
        if not (count := len(self.peaks[row])):
            return self.unreadable.get(row, "no peaks")
        return too_few_peaks(count, typical_peaks)

    def _detect(self, row: int) -> tuple[np.ndarray, np.ndarray, Instrument | None]:
        own = self.settings

        def work() -> dict[str, np.ndarray]:
            peaks, signals = detect(survey_scans(self.names[row], self._items[row]), own)
            return {"peaks": peaks.view(np.uint8)} | {
                f"{polarity} {field}": values
                for polarity, signal in signals.items()
                for field, values in signal._asdict().items()
            }

        arrays = self._cached(row, (own.ppm, own.noise, own.trace_seconds, own.format_1), work)
        peaks = arrays.pop("peaks").view(PEAK)
        self._points[row] = {name: self._store.put(values) for name, values in arrays.items()}
        # That of the polarity with most peaks.
        polarity = np.bincount(peaks["polarity"] + 1, minlength=1).argmax() - 1
        instrument = signal.instrument if (signal := self.signal(row, int(polarity))) else None
        widest = max(_WIDEST_SECONDS, 10 * instrument.width if instrument else 0)
        low, high = own.peak_seconds or (0, widest)
        fits = (peaks["width"] >= low) & (peaks["width"] <= high)
        return peaks[fits], peaks[~fits], instrument
