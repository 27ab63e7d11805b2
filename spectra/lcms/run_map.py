"""All that was learned from the training runs, and its use on any run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd

from spectra.core.flags import joined, with_flags
from spectra.core.maps import Map, Measured
from spectra.lcms.alignment import Drift, find_drift
from spectra.lcms.chromatograms import in_tolerances
from spectra.lcms.compounds import RELATIONS
from spectra.lcms.detection import PEAK
from spectra.lcms.drift_correction import batch_factors
from spectra.lcms.integration import peak_bounds, peak_centres
from spectra.lcms.ions import first_of_each, named_ion, names_of
from spectra.lcms.prepared import PreparedRuns
from spectra.lcms.settings import RunSettings
from spectra.signal.settings import MIN_MATCHES

_POLARITIES = {1: "positive", -1: "negative", 0: "unstated"}

# `main` is the position of the ion that is measured for this one's compound.
ION = np.dtype(
    [*PEAK.descr, ("wander", "f8"), ("frequency", "f8"), ("main", "i4"), ("relation", "i1")]
)


@dataclass(frozen=True, eq=False, repr=False)
class RunMap(Map):
    """Turns any LC-MS run into the same columns. Made by `spectra.fit`, without labels.

    `.transform(runs)` applies it, and `.to_arrays()` gives it for storing in another file.

    Attributes:
        register: every ion, as a record array; `ions` is easier to read.
        landmarks: the peaks to which runs are aligned.
        jitter: the seconds by which a training run's landmarks typically missed, once aligned.
        typical_peaks: the median number of peaks in a training run.
        qc_level: each column's area in the pooled QC runs; empty if there were none.
        settings: the choices that it was fitted with.
    """

    register: np.ndarray
    landmarks: np.ndarray
    jitter: float
    typical_peaks: float
    qc_level: np.ndarray
    settings: RunSettings

    prepare = PreparedRuns
    HEADER: ClassVar = {"kind": "lcms", "version": 1}

    def __repr__(self) -> str:
        return (
            f"RunMap({len(self.measured)} columns from {len(self.register)} ions, "
            f"{len(self.landmarks)} landmarks{', drift corrected' * bool(len(self.qc_level))})"
        )

    @property
    def measured(self) -> np.ndarray:
        """The positions in `register` of the ions that have a column."""
        return np.flatnonzero(self.register["relation"] == 0)

    @property
    def columns(self) -> pd.Index:
        """The labels of the features: m/z, polarity and seconds, as in `138.0548+@372.5`."""
        return pd.Index(names_of(self.register[self.measured]), name="feature")

    @property
    def ions(self) -> pd.DataFrame:
        """Every registered ion, with the `column` of its compound and its `relation` to that.

        `wander` is how many seconds it strays from its neighbours' drift, if it does.
        """
        names = pd.Index(names_of(self.register), name="ion")
        table = pd.DataFrame(self.register, names)
        table["column"] = names[table.pop("main")]
        table["relation"] = np.array(RELATIONS)[table.pop("relation")]
        return table

    def columns_like(self, names: Sequence[str]) -> np.ndarray:
        """For each column of a map of the same study, the position of that ion here, or -1."""
        own, found = self.register[self.measured], np.full(len(names), -1)
        for at, name in enumerate(names):
            mz, polarity, time = named_ion(name)
            is_near = np.abs(own["mz"] - mz) <= 2e-6 * self.settings.ppm * mz + 1e-4
            apart = np.abs(own["time"] - time)
            is_near &= (own["polarity"] == polarity) & (apart <= own["width"] + 3 * self.jitter)
            found[at] = np.where(is_near, apart, np.inf).argmin() if is_near.any() else -1
        return found

    @classmethod
    def match(cls, maps: Sequence[Self]) -> list[list[str]]:
        first, parts = maps[0], []
        for own in maps:
            # Each map keeps the median time of its own training runs.
            drift = find_drift(own.landmarks, first.landmarks, first.settings)
            ions = own.register[own.measured][list(PEAK.names or ())].astype(PEAK)
            parts.append(drift.removed(ions))
        names = np.concatenate([own.columns for own in maps])
        names = names[first_of_each(parts, first.settings.ppm, first.jitter)]
        return [part.tolist() for part in np.split(names, np.cumsum([*map(len, parts)])[:-1])]

    def measure(
        self, prepared: PreparedRuns, rows: Sequence[int], alignments: Any = None
    ) -> Measured:
        values, columns, quality = self._uncorrected(prepared, rows, alignments or {})
        injections, level = prepared.injections, self.qc_level
        if injections and len(level):
            values *= batch_factors(injections, np.array(rows), *self.controls(prepared), level)
        elif injections or len(level):
            why = "the map was fitted without QC runs" if injections else "no QC runs came with it"
            notes = np.where(quality["usable"], f"not corrected for drift: {why}", "")
            quality = with_flags(quality, notes.tolist())
        return Measured(values, columns, quality)

    def review(self, prepared: PreparedRuns, measured: Measured) -> pd.DataFrame:
        quality = measured.quality
        if prepared.controls:
            controls = self._uncorrected(prepared, prepared.controls, {}).quality
            quality = pd.concat([quality, controls]).loc[prepared.names]
        usable = quality["usable"] & ~(prepared.is_qc & (quality["flags"] != ""))
        quality = prepared.flag_duplicates(quality, range(len(quality)), quality["usable"])
        quality.insert(0, "pooled_qc", prepared.is_qc)
        return quality.assign(usable=usable)

    def controls(self, prepared: PreparedRuns) -> tuple[np.ndarray, np.ndarray]:
        # A QC run with any flag would spoil the correction of its whole batch.
        assert prepared.injections is not None
        values, _, quality = self._uncorrected(prepared, prepared.controls, {})
        is_sound = (quality["flags"] == "").to_numpy()
        rows = np.array(prepared.controls)[is_sound]
        prepared.injections.require_controls(rows)
        return rows, values[is_sound]

    def _uncorrected(
        self, prepared: PreparedRuns, rows: Sequence[int], known: Mapping[int, Drift]
    ) -> Measured:
        each = (self._measure_run(prepared, row, known.get(row)) for row in rows)
        areas, figures, defects, flags = map(list, zip(*each, strict=True))
        quality = prepared.quality(rows, figures, defects, flags)
        return Measured(np.array(areas), self.columns, quality)

    def _measure_run(
        self, prepared: PreparedRuns, row: int, drift: Drift | None
    ) -> tuple[np.ndarray, dict[str, float], str, str]:
        """Its areas, quality figures, defect and other flags."""
        ppm, peaks, measured = self.settings.ppm, prepared.peaks[row], self.measured
        drift = drift or find_drift(peaks, self.landmarks, self.settings)
        # Detected or not, a peak is integrated by one rule, so that filled gaps carry no bias.
        centre, detected = peak_centres(self.register, drift.removed(peaks), ppm, self.jitter)
        start, end = (drift.in_run(t[measured]) for t in peak_bounds(self.register, centre, ppm))
        ions, areas = self.register[measured], np.zeros(len(measured))
        at = in_tolerances(ions["mz"], ppm) + drift.ppm / ppm
        defect, covered = prepared.defect(row, self.typical_peaks), np.zeros(len(ions), bool)
        for polarity in np.unique(ions["polarity"]).tolist():
            if (signal := prepared.signal(row, polarity)) is None:
                defect = defect or f"no scans of {_POLARITIES[polarity]} polarity"
                continue
            own = ions["polarity"] == polarity
            areas[own] = signal.areas(at[own], start[own], end[own])
            covered[own] = (end[own] > signal.times[0]) & (start[own] < signal.times[-1])
        share, count = float(covered.mean()), len(self.landmarks)
        short = f"covers the times of {share:.0%} of the columns" * (share < 0.98)
        is_unaligned = count >= MIN_MATCHES and drift.matches < max(MIN_MATCHES, count / 4)
        unaligned = f"unaligned: {drift.matches} of {count} landmarks matched" * is_unaligned
        figures = {
            "peaks": len(peaks),
            "outside_widths": len(prepared.outside_widths[row]),
            "landmarks": drift.matches,
            "shift_seconds": np.median(drift.delay),
            "residual_seconds": drift.residual,
            "shift_ppm": drift.ppm,
            "filled": 1 - detected[measured].mean(),
        }
        return areas, figures, defect or short * (share < 0.5), joined(unaligned, short)

    @classmethod
    def _restore(cls, arrays: Mapping[str, Any], stored: Mapping[str, Any]) -> Self:
        found = cls(
            _records(arrays, "register", ION),
            _records(arrays, "landmarks", PEAK),
            float(stored["jitter"]),
            float(stored["typical_peaks"]),
            np.asarray(arrays["qc_level"], np.float64),
            RunSettings(**stored["settings"]),
        )
        if len(found.qc_level) not in (0, len(found.ions["column"].unique())):
            raise IndexError("qc_level")
        return found


def _records(arrays: Mapping[str, Any], name: str, kind: np.dtype) -> np.ndarray:
    table = np.zeros(len(arrays[f"{name}_mz"]), kind)
    for field in kind.names or ():
        values = np.asarray(arrays[f"{name}_{field}"])
        if values.shape != table.shape or not np.isfinite(values).all():
            raise KeyError(f"{name}_{field}")
        table[field] = values
    return table
