"""Many runs, each read and searched for peaks once however many maps are fitted to them."""

import hashlib
import shutil
import tempfile
import weakref
from pathlib import Path

import numpy as np

from spectra.features.cohort import track
from spectra.lcms.chromatograms import Signal
from spectra.lcms.detection import detect
from spectra.lcms.injections import Injections
from spectra.lcms.scans import Runs, name_runs, survey_scans
from spectra.lcms.settings import RunSettings
from spectra.reading.spectrum import listing

_KEPT_BYTES = 2**29  # beyond this, raw points wait in temporary files


class RunCohort:
    """Named runs, with their peaks and raw points. It never changes, so threads may share it."""

    def __init__(self, runs: Runs, settings: RunSettings, progress: bool = False) -> None:
        self.settings = settings
        self.injections = runs if isinstance(runs, Injections) else None
        named = self.injections.runs if self.injections else name_runs(runs)
        self.names = list(named)
        self.is_qc = self.injections.is_qc if self.injections else np.zeros(len(named), bool)
        self.samples: list[int] = np.flatnonzero(~self.is_qc).tolist()
        self.peaks: list[np.ndarray] = []
        self.outside_widths: list[np.ndarray] = []
        self._signals: list[dict[int, Signal | list[Path]]] = []
        self._bytes = 0
        self._folder: Path | None = None
        errors: list[Exception] = []
        for name, run in track(named.items(), "Finding peaks", len(named), progress):
            try:
                scans = survey_scans(name, run)
            except (ValueError, OSError) as error:
                errors.append(error)
            if not errors:  # otherwise the rest are only read, to name all the bad files
                found = detect(scans, settings)
                self.peaks.append(found.peaks)
                self.outside_widths.append(found.outside_widths)
                self._signals.append({sign: self._kept(own) for sign, own in found.signals.items()})
        if len(errors) == 1:
            raise errors[0]
        if errors:
            causes = listing((f"\n  {error}" for error in errors), limit=5)
            raise ValueError(f"{len(errors)} of {len(named)} runs cannot be used:{causes}")
        self.fingerprints = [hashlib.sha256(own.tobytes()).digest() for own in self.peaks]

    def signals(self, row: int) -> dict[int, Signal]:
        """A run's raw points, by polarity."""
        return {
            sign: own if isinstance(own, Signal) else Signal(*(np.load(p, "r") for p in own))
            for sign, own in self._signals[row].items()
        }

    def _kept(self, signal: Signal) -> Signal | list[Path]:
        self._bytes += sum(array.nbytes for array in signal)
        if self._bytes <= _KEPT_BYTES:
            return signal
        if self._folder is None:
            self._folder = Path(tempfile.mkdtemp(prefix="spectra-runs-"))
            weakref.finalize(self, shutil.rmtree, self._folder, ignore_errors=True)
        paths = [self._folder / f"{self._bytes}-{field}.npy" for field in Signal._fields]
        for path, array in zip(paths, signal, strict=True):
            np.save(path, array)
        return paths
