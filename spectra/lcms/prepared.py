"""Many runs, each read and searched for peaks once however many maps are fitted to them."""

import hashlib

import numpy as np

from spectra.core.flags import too_few_peaks
from spectra.core.prepared import Prepared, Reading
from spectra.core.spill import Fetch, SpillStore
from spectra.lcms.chromatograms import Signal
from spectra.lcms.detection import PEAK, detect
from spectra.lcms.injections import Injections
from spectra.lcms.scans import Runs, name_runs, survey_scans
from spectra.lcms.settings import RunSettings

_KEPT_BYTES = 2**29  # beyond this, raw points wait in a temporary file


class PreparedRuns(Prepared):
    """Each run's peaks, those that `peak_seconds` left out, and its raw points."""

    singular, plural = "run", "runs"

    def __init__(self, runs: Runs, settings: RunSettings, reading: Reading) -> None:
        self.injections = runs if isinstance(runs, Injections) else None
        named = self.injections.runs if self.injections else name_runs(runs)
        super().__init__(list(named.items()), settings, reading)
        self.is_qc = self.injections.is_qc if self.injections else np.zeros(len(named), bool)
        self.samples = np.flatnonzero(~self.is_qc).tolist()
        self.controls: list[int] = np.flatnonzero(self.is_qc).tolist()
        self._store, self._points = SpillStore(_KEPT_BYTES), dict[int, dict[str, Fetch]]()
        found = self._read_all(self._detect, (np.empty(0, PEAK), np.empty(0, PEAK)))
        self.peaks, self.outside_widths = zip(*found, strict=True)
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

    def _detect(self, row: int) -> tuple[np.ndarray, np.ndarray]:
        own = self.settings

        def work() -> dict[str, np.ndarray]:
            peaks, signals = detect(survey_scans(self.names[row], self._items[row]), own)
            return {"peaks": peaks.view(np.uint8)} | {
                f"{polarity} {field}": values
                for polarity, signal in signals.items()
                for field, values in signal._asdict().items()
            }

        arrays = self._cached(row, (own.ppm, own.noise, own.trace_seconds), work)
        peaks = arrays.pop("peaks").view(PEAK)
        self._points[row] = {name: self._store.put(values) for name, values in arrays.items()}
        fits = (peaks["width"] >= own.peak_seconds[0]) & (peaks["width"] <= own.peak_seconds[1])
        return peaks[fits], peaks[~fits]
