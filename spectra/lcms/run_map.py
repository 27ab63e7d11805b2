"""All that was learned from the training runs, and its use on any run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
import pandas as pd

from spectra.core.flags import joined, with_flags
from spectra.core.maps import Map, Measured
from spectra.core.precision import FILTERS, describe_precision, filters_in_words
from spectra.lcms.alignment import Drift, find_drift
from spectra.lcms.drift_correction import batch_factors
from spectra.lcms.format_1 import migrated, nearest_peaks, whole_scan_areas
from spectra.lcms.forms import RELATIONS, annotation
from spectra.lcms.instrument import Instrument
from spectra.lcms.integration import integrate
from spectra.lcms.ions import named_ion, names_of
from spectra.lcms.matching import match_peaks, peak_bounds
from spectra.lcms.prepared import PreparedRuns
from spectra.lcms.register import ION
from spectra.lcms.settings import RunSettings
from spectra.lcms.traces import PEAK
from spectra.signal.settings import MIN_MATCHES
from spectra.signal.threads import in_threads

_POLARITIES = {1: "positive", -1: "negative", 0: "unstated"}


class Placed(NamedTuple):
    """Where the columns' ions are in one run."""

    drift: Drift
    mz: np.ndarray
    bounds: np.ndarray  # a row of first times and one of last times
    is_detected: np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class RunMap(Map):
    """Turns any LC-MS run into the same columns. Made by `spectra.fit`, without labels.

    `.transform(runs)` applies it, and `.to_arrays()` gives it for storing in another file.

    Attributes:
        register: every ion, as a record array; `ions` is easier to read.
        landmarks: the peaks to which runs are aligned.
        instrument: the precision of m/z, the noise and the width of peaks in the training runs.
        shift: the most seconds by which one of them was moved.
        jitter: the seconds by which a training run's landmarks typically missed, once aligned.
        typical_peaks: the median number of peaks in a training run.
        qc_level: each column's area in the pooled QC runs; empty unless drift is corrected.
        settings: the choices that it was fitted with.
    """

    register: np.ndarray
    landmarks: np.ndarray
    instrument: Instrument
    shift: float
    jitter: float
    typical_peaks: float
    qc_level: np.ndarray
    settings: RunSettings

    prepare = PreparedRuns
    HEADER: ClassVar = {"kind": "lcms", "version": 2}

    def __repr__(self) -> str:
        return (
            f"RunMap({len(self.measured)} columns from {len(self.register)} ions, "
            f"{len(self.landmarks)} landmarks{', drift corrected' * bool(len(self.qc_level))})"
        )

    def __str__(self) -> str:
        return "\n  ".join([repr(self), *self.decisions()])

    def decisions(self) -> list[str]:
        own, ions = self.instrument, self.register
        mz = np.quantile(ions["mz"], [0, 1])
        low, high = np.round(1e6 * own.tolerance(mz) / mz)
        tolerance = f"{low:.0f} ppm" + f" at m/z {mz[0]:.0f} to {high:.0f} at {mz[1]:.0f}" * bool(
            low != high
        )
        tolerance = f"{own.tolerance(own.mz):.2g} in m/z" if own.power == -1 else tolerance
        scatter = f"; strong points scatter by {own.strong_ppm:.1f} ppm" * bool(own.strong_ppm)
        lines = [f"Mass tolerance: {tolerance}{scatter}."]
        if own.width:
            noise = f"{own.noise:,.0f}" if own.noise >= 10 else f"{own.noise:.2g}"
            lines.append(f"Noise level: {noise}. Peak width: {own.width:.1f} s at half height.")
            lines.append(
                f"Drift in time: up to {self.shift:.1f} s, and {self.jitter:.2f} s once aligned."
            )
        mains = self.ions[ions["relation"] == 0]
        return lines + filters_in_words(mains, self.settings.max_cv, self.settings.min_blank_ratio)

    @property
    def measured(self) -> np.ndarray:
        """The positions in `register` of the ions that have a column."""
        return np.flatnonzero((self.register["relation"] == 0) & (self.register["filter"] == 0))

    @property
    def columns(self) -> pd.Index:
        """The labels of the features: m/z, polarity and seconds, as in `138.0548+@372.5`."""
        return pd.Index(names_of(self.register[self.measured]), name="feature")

    @property
    def ions(self) -> pd.DataFrame:
        """Every registered ion, with the `column` of its compound and its `relation` to that.

        `adduct`, `charge` and `neutral_mass` are the likeliest; a lone ion is taken for [M+H]+ or
        [M-H]-. `rise` is its height over its background, and `wander` how many seconds it strays
        from its neighbours' drift, if it does. `cv`, `blank_ratio` and `filter` are those of
        `spectra.precision`: a compound that fails a filter has no column.
        """
        ions, names = self.register, pd.Index(names_of(self.register), name="ion")
        table = pd.DataFrame(ions, names).assign(
            column=names[ions["main"]],
            relation=np.array(RELATIONS)[ions["relation"]],
            filter=np.array(FILTERS)[ions["filter"][ions["main"]]],
            **annotation(ions),
        )
        first = ["mz", "polarity", "time", "column", "relation", "adduct", "charge", "neutral_mass"]
        shape = ["height", "width", "rise", "frequency", "wander"]
        return table[[*first, *shape, "cv", "blank_ratio", "filter"]]

    def described(self) -> pd.DataFrame:
        ions = self.ions.iloc[self.measured]
        return describe_precision(ions).assign(
            adduct=ions["adduct"],
            **{"neutral mass": ions["neutral_mass"].map("{:.4f}".format, na_action="ignore")},
        )

    def columns_like(self, names: Sequence[str]) -> np.ndarray:
        """For each column of a map of the same study, the position of that ion here, or -1."""
        own, found = self.register[self.measured], np.full(len(names), -1)
        for at, name in enumerate(names):
            mz, polarity, time = named_ion(name)
            is_near = np.abs(own["mz"] - mz) <= 2 * self.instrument.tolerance(mz) + 1e-4
            apart = np.abs(own["time"] - time)
            is_near &= (own["polarity"] == polarity) & (apart <= own["width"] + 3 * self.jitter)
            found[at] = np.where(is_near, apart, np.inf).argmin() if is_near.any() else -1
        return found

    @classmethod
    def match(cls, maps: Sequence[Self]) -> list[list[str]]:
        first, known, names, found = maps[0], np.empty(0, ION), list[str](), []
        for own in maps:
            # Each map keeps the median time of its own training runs.
            drift = find_drift(own.landmarks, first.landmarks, first.instrument, None)
            ions, columns = drift.removed(own.register[own.measured]), own.columns.tolist()
            column, _ = match_peaks(known, ions, first.instrument, first.jitter)
            new = np.setdiff1d(np.arange(len(ions)), column)
            for at in np.flatnonzero(column >= 0):
                columns[column[at]] = names[at]
            known = np.concatenate([known, ions[new]])
            names += [columns[at] for at in new]
            found.append(columns)
        return found

    def measure(
        self, prepared: PreparedRuns, rows: Sequence[int], alignments: Any = None
    ) -> Measured:
        values, columns, quality = self.uncorrected(prepared, rows, alignments or {})
        injections, level = prepared.injections, self.qc_level
        if injections.corrects_drift and len(level):
            values *= batch_factors(injections, np.array(rows), *self.controls(prepared), level)
        elif injections.corrects_drift or len(level):
            why = "no QC runs came with it" if len(level) else "the map was fitted without QC runs"
            notes = np.where(quality["usable"], f"not corrected for drift: {why}", "")
            quality = with_flags(quality, notes.tolist())
        return Measured(values, columns, quality)

    def review(self, prepared: PreparedRuns, measured: Measured) -> pd.DataFrame:
        quality, injections = measured.quality, prepared.injections
        if others := np.flatnonzero(~injections.is_sample).tolist():
            more = self.uncorrected(prepared, others, {}).quality
            quality = pd.concat([quality, more]).loc[prepared.names]
        # A blank rightly has few peaks, and cannot be aligned.
        is_blank = injections.is_blank & ~np.isin(np.arange(len(quality)), [*prepared.unreadable])
        quality.loc[is_blank, ["usable", "flags"]] = True, ""
        usable = quality["usable"] & ~(injections.is_qc & (quality["flags"] != ""))
        quality = prepared.flag_duplicates(
            quality, range(len(quality)), quality["usable"] & ~is_blank
        )
        quality.insert(0, "pooled_qc", injections.is_qc)
        quality.insert(1, "blank", injections.is_blank)
        return quality.assign(usable=usable)

    def controls(self, prepared: PreparedRuns) -> tuple[np.ndarray, np.ndarray]:
        # A QC run with any flag would spoil the correction of its whole batch.
        values, _, quality = self.uncorrected(prepared, prepared.controls, {})
        is_sound = (quality["flags"] == "").to_numpy(bool)
        rows = np.array(prepared.controls, int)[is_sound]
        prepared.injections.require_controls(rows)
        return rows, values[is_sound]

    def uncorrected(
        self, prepared: PreparedRuns, rows: Sequence[int], known: Mapping[int, Drift]
    ) -> Measured:
        each: list[Any] = list(
            in_threads(lambda row: self._measure_run(prepared, row, known.get(row)), rows)
        )
        areas, figures, defects, flags = ([own[at] for own in each] for at in range(4))
        quality = prepared.quality(rows, figures, defects, flags)
        return Measured(np.reshape(areas, (len(rows), len(self.measured))), self.columns, quality)

    def placed(self, peaks: np.ndarray, drift: Drift | None = None) -> Placed:
        ions, measured, instrument = self.register, self.measured, self.instrument
        drift = drift or find_drift(
            peaks, self.landmarks, instrument, self.settings.shift_seconds, self.settings.format_1
        )
        # Detected or not, a peak is integrated by one rule, so that filled gaps carry no bias.
        given = ions, drift.removed(peaks), instrument
        peak, late = (
            nearest_peaks(*given) if self.settings.format_1 else match_peaks(*given, self.jitter)
        )
        bounds = drift.in_run(peak_bounds(ions, ions["time"] + late, instrument)[:, measured])
        return Placed(
            drift, ions["mz"][measured] * np.exp(drift.ppm / 1e6), bounds, peak[measured] >= 0
        )

    def _measure_run(
        self, prepared: PreparedRuns, row: int, drift: Drift | None
    ) -> tuple[np.ndarray, dict[str, float], str, str]:
        """Its areas, quality figures, defect and other flags."""
        peaks, ions = prepared.peaks[row], self.register[self.measured]
        drift, mz, bounds, is_detected = self.placed(peaks, drift)
        areas, covered = np.zeros(len(ions)), np.zeros(len(ions), bool)
        defect = prepared.defect(row, self.typical_peaks)
        for polarity in np.unique(ions["polarity"]).tolist():
            if (signal := prepared.signal(row, polarity)) is None:
                defect = defect or f"no scans of {_POLARITIES[polarity]} polarity"
                continue
            own = ions["polarity"] == polarity
            given = signal, mz[own], self.instrument.tolerance(mz[own]), bounds[:, own]
            if self.settings.format_1:
                areas[own] = whole_scan_areas(*given)
            else:
                found = integrate(*given, ions["width"][own])
                areas[own] = found.areas if self.settings.subtract_background else found.total
            covered[own] = (bounds[1, own] > signal.times[0]) & (bounds[0, own] < signal.times[-1])
        share, count = float(covered.mean()), len(self.landmarks)
        is_short = share < 0.98 and (~covered).sum() > 1  # drift may push one off the end
        short = f"covers the times of {share:.0%} of the columns" * bool(is_short)
        is_unaligned = count >= MIN_MATCHES and drift.matches < max(MIN_MATCHES, count / 4)
        unaligned = f"unaligned: {drift.matches} of {count} landmarks matched" * is_unaligned
        figures = {
            "peaks": len(peaks),
            "outside_widths": len(prepared.outside_widths[row]),
            "landmarks": drift.matches,
            "shift_seconds": np.median(drift.delay),
            "residual_seconds": drift.residual,
            "shift_ppm": drift.ppm,
            "filled": 1 - is_detected.mean(),
        }
        return areas, figures, defect or short * (share < 0.5), joined(unaligned, short)

    @classmethod
    def _restore(cls, arrays: Mapping[str, Any], stored: Mapping[str, Any]) -> Self:
        if stored["version"] == 1:
            arrays, stored = migrated(arrays, stored)
        found = cls(
            _records(arrays, "register", ION),
            _records(arrays, "landmarks", PEAK),
            Instrument(**{name: float(own) for name, own in stored["instrument"].items()}),
            float(stored["shift"]),
            float(stored["jitter"]),
            float(stored["typical_peaks"]),
            np.asarray(arrays["qc_level"], np.float64),
            RunSettings(**stored["settings"]),
        )
        if len(found.qc_level) not in (0, found.ions.query("filter == ''")["column"].nunique()):
            raise IndexError("qc_level")
        return found


def _records(arrays: Mapping[str, Any], name: str, kind: np.dtype) -> np.ndarray:
    table = np.zeros(len(arrays[f"{name}_mz"]), kind)
    for field in kind.names or ():
        values = np.asarray(arrays[f"{name}_{field}"])
        is_sound = field in ("cv", "blank_ratio") or np.isfinite(values).all()
        if values.shape != table.shape or not is_sound:
            raise KeyError(f"{name}_{field}")
        table[field] = values
    return table
