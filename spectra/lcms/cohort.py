"""Many runs, each read and searched for peaks once however many maps are fitted to them."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from spectra.features.cache import Cache, key_of
from spectra.features.cohort import Folder, track
from spectra.lcms.chromatograms import Signal
from spectra.lcms.detection import PEAK, Detection, detect
from spectra.lcms.injections import Injections
from spectra.lcms.scans import Runs, name_runs, survey_scans
from spectra.lcms.settings import RunSettings
from spectra.reading import content_digest
from spectra.reading.spectrum import listing

_KEPT_BYTES = 2**29  # beyond this, raw points wait in a temporary file
_NOTHING = Detection(np.empty(0, PEAK), np.empty(0, PEAK), {})


class RunCohort:
    """Named runs, with their peaks and raw points. It never changes, so threads may share it."""

    def __init__(
        self,
        runs: Runs,
        settings: RunSettings,
        *,
        progress: bool = False,
        cache: Folder = None,
        skip_unreadable: bool = False,
    ) -> None:
        self.settings = settings
        self.injections = runs if isinstance(runs, Injections) else None
        named = self.injections.runs if self.injections else name_runs(runs)
        self.names = list(named)
        self.is_qc = self.injections.is_qc if self.injections else np.zeros(len(named), bool)
        self.samples: list[int] = np.flatnonzero(~self.is_qc).tolist()
        self.controls: list[int] = np.flatnonzero(self.is_qc).tolist()
        self.peaks: list[np.ndarray] = []
        self.outside_widths: list[np.ndarray] = []
        self._signals: list[dict[int, list[Callable[[], np.ndarray]]]] = []
        self._bytes = 0
        self._cache = None if cache is None else Cache(cache)
        errors: dict[int, Exception] = {}
        for name, run in track(named.items(), "Finding peaks", len(named), progress):
            try:
                found = self._detection(name, run)
            except (ValueError, FileNotFoundError) as error:
                found, errors[len(self.peaks)] = _NOTHING, error
            self.peaks.append(found.peaks)
            self.outside_widths.append(found.outside_widths)
            self._signals.append({k: list(map(self._kept, v)) for k, v in found.signals.items()})
        if errors and not skip_unreadable:
            if len(errors) == 1:
                raise errors.popitem()[1]
            causes = listing((f"\n  {error}" for error in errors.values()), limit=5)
            raise ValueError(f"{len(errors)} of {len(named)} runs cannot be used:{causes}")
        self.unreadable = {
            row: " ".join(f"unreadable: {error}".split()) for row, error in errors.items()
        }
        self.fingerprints = [hashlib.sha256(own.tobytes()).digest() for own in self.peaks]

    def signals(self, row: int) -> dict[int, Signal]:
        """A run's raw points, by polarity."""
        kept = self._signals[row].items()
        return {sign: Signal(*(fetch() for fetch in own)) for sign, own in kept}

    def _detection(self, name: str, run: Any) -> Detection:
        own = self.settings
        if self._cache is None or not isinstance(run, str | os.PathLike):
            return detect(survey_scans(name, run), own)
        digest = content_digest(Path(run))
        key = key_of(digest, own.ppm, own.noise, own.peak_seconds, own.trace_seconds)
        if (arrays := self._cache.get(key)) is not None:
            return Detection.from_arrays(arrays)
        found = detect(survey_scans(name, run), own)
        if content_digest(Path(run)) != digest:
            raise ValueError(f"{run} changed while it was read")
        self._cache.put(key, found.to_arrays())
        return found

    def _kept(self, values: np.ndarray) -> Callable[[], np.ndarray]:
        """On disk they are mapped, not read: a fold looks at few of a run's points."""
        self._bytes += values.nbytes
        if self._bytes <= _KEPT_BYTES or not len(values):
            return lambda: values
        file, kind, shape = self._file, values.dtype, values.shape
        offset = file.tell()
        file.write(np.ascontiguousarray(values).data)
        file.flush()
        return lambda: np.memmap(file, kind, "r", offset, shape)

    @cached_property
    def _file(self) -> IO[bytes]:
        file = tempfile.TemporaryFile()  # noqa: SIM115
        weakref.finalize(self, file.close)
        return file
