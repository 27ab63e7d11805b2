"""A map applied to runs: each is aligned alone, and every column is read off its raw points."""

import warnings
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from spectra.lcms.alignment import MIN_MATCHES, Drift, find_drift
from spectra.lcms.chromatograms import in_tolerances
from spectra.lcms.cohort import RunCohort
from spectra.lcms.detection import best_of_each, near, position
from spectra.lcms.drift import drift_factors
from spectra.lcms.register import reach
from spectra.lcms.run_map import RunMap
from spectra.lcms.scans import Runs
from spectra.reading.spectrum import SpectraWarning, listing

_HALF_WINDOW = 1.5  # widths: all of a Gaussian peak, and most of a tailing one
_POLARITIES = {1: "positive", -1: "negative", 0: "unstated"}


class Row(NamedTuple):
    """One run under a map. A defect makes it unusable; a doubt leaves it usable."""

    areas: np.ndarray
    detected: np.ndarray
    drift: Drift
    defect: str
    doubt: str


def transform(feature_map: RunMap, runs: Runs, **reading: Any) -> pd.DataFrame:
    table = flagged_table(feature_map, runs, **reading)
    warn_about(table.attrs["flags"].items(), "gave features that should not be trusted")
    return table


def flagged_table(feature_map: RunMap, runs: Runs, **reading: Any) -> pd.DataFrame:
    cohort = RunCohort(runs, feature_map.settings, **reading)
    rows = measure(feature_map, cohort, cohort.samples)
    table = as_table(feature_map, cohort, rows)
    flags = {cohort.names[row]: own.defect or own.doubt for row, own in rows.items()}
    table.attrs["flags"] = {name: flag for name, flag in flags.items() if flag}
    table.attrs["unusable"] = [cohort.names[row] for row, own in rows.items() if own.defect]
    return table


def as_table(feature_map: RunMap, cohort: RunCohort, rows: dict[int, Row]) -> pd.DataFrame:
    names = pd.Index([cohort.names[row] for row in rows], name="sample")
    return pd.DataFrame(np.array([own.areas for own in rows.values()]), names, feature_map.columns)


def measure(feature_map: RunMap, cohort: RunCohort, rows: Sequence[int]) -> dict[int, Row]:
    """These rows, corrected for drift if both the map and the cohort have QC runs."""
    found = {row: measure_run(feature_map, cohort, row) for row in rows}
    injections, has_level = cohort.injections, bool(len(feature_map.qc_level))
    if injections is None and not has_level:
        return found
    if injections is None or not has_level:
        lacking = "no QC runs came with it" if has_level else "the map was fitted without QC runs"
        note = f"not corrected for drift: {lacking}"
        return {
            row: own if own.defect else own._replace(doubt=_joined(own.doubt, note))
            for row, own in found.items()
        }
    controls = usable_controls(feature_map, cohort)
    for batch in np.unique(injections.batch[list(rows)]):
        own_rows = [row for row in rows if injections.batch[row] == batch]
        own_controls = [row for row in controls if injections.batch[row] == batch]
        areas = np.array([controls[row] for row in own_controls])
        orders = injections.order[own_controls], injections.order[own_rows]
        factors = drift_factors(areas, *orders, feature_map.qc_level)
        for row, factor in zip(own_rows, factors, strict=True):
            found[row] = found[row]._replace(areas=found[row].areas * factor)
    return found


def usable_controls(feature_map: RunMap, cohort: RunCohort) -> dict[int, np.ndarray]:
    """The areas in each QC run that has neither defect nor doubt."""
    assert cohort.injections is not None
    rows = {row: measure_run(feature_map, cohort, row) for row in cohort.controls}
    controls = {row: own.areas for row, own in rows.items() if not own.defect + own.doubt}
    cohort.injections.require_controls(np.isin(np.arange(len(cohort.names)), list(controls)))
    return controls


def measure_run(feature_map: RunMap, cohort: RunCohort, row: int) -> Row:
    settings, peaks, signals = feature_map.settings, cohort.peaks[row], cohort.signals(row)
    drift = find_drift(peaks, feature_map.landmarks, settings)
    # Detected or not, a peak is integrated by one rule, so that filled gaps carry no bias.
    centre, detected = _centres(feature_map, drift.removed(peaks))
    start, end = (drift.in_run(own) for own in _windows(feature_map, centre))
    ions, areas = feature_map.register[feature_map.measured], np.zeros(len(start))
    at = in_tolerances(ions["mz"], settings.ppm) + drift.ppm / settings.ppm
    defect, covered = failure(cohort, row, feature_map.typical_peaks), np.zeros(len(ions), bool)
    for polarity in np.unique(ions["polarity"]).tolist():
        if (signal := signals.get(polarity)) is None:
            defect = defect or f"no scans of {_POLARITIES[polarity]} polarity"
            continue
        own = ions["polarity"] == polarity
        areas[own] = signal.areas(at[own], start[own], end[own])
        covered[own] = (end[own] > signal.times[0]) & (start[own] < signal.times[-1])
    if not defect and covered.mean() < 0.5:
        defect = f"covers the times of {covered.mean():.0%} of the columns"
    landmarks = len(feature_map.landmarks)
    doubt = _joined(
        f"unaligned: {drift.matches} of {landmarks} landmarks matched"
        * (landmarks >= MIN_MATCHES and drift.matches < max(MIN_MATCHES, landmarks / 4)),
        f"covers the times of {covered.mean():.0%} of the columns" * bool(covered.mean() < 0.98),
    )
    return Row(areas, detected[feature_map.measured], drift, defect, "" if defect else doubt)


def failure(cohort: RunCohort, row: int, typical: float) -> str:
    """Why a run cannot be used, whatever the register; empty if it can."""
    if not len(peaks := cohort.peaks[row]):
        return cohort.unreadable.get(row, "no peaks")
    is_failed = len(peaks) < 0.1 * typical
    return f"failed: {len(peaks)} peaks where {typical:.0f} are typical" * is_failed


def warn_about(flagged: Iterable[tuple[str, str]], consequence: str) -> None:
    """One warning for all the (name, flag) pairs whose flag is not empty."""
    if notes := [f"{name} ({flag})" for name, flag in flagged if flag]:
        count = "1 run" if len(notes) == 1 else f"{len(notes)} runs"
        warnings.warn(f"{count} {consequence}: {listing(notes, 20)}", SpectraWarning, stacklevel=4)


def _joined(*notes: str) -> str:
    return "; ".join(filter(None, notes))


def _centres(feature_map: RunMap, peaks: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each ion's time in this run, on the reference's clock, and whether a peak showed it."""
    ions, ppm = feature_map.register, feature_map.settings.ppm
    ion, peak = near(position(ions, ppm), position(peaks, ppm), 1)
    limit = reach(ions["width"], feature_map.jitter) + ions["wander"]
    apart = np.abs(peaks["time"][peak] - ions["time"][ion]) / limit[ion]
    pairs = best_of_each(peak, apart)  # a peak serves one ion
    pairs = pairs[apart[pairs] <= 1]
    pairs = pairs[best_of_each(ion[pairs], apart[pairs])]
    centre = ions["time"].copy()
    centre[ion[pairs]] = peaks["time"][peak[pairs]]
    return centre, np.isin(np.arange(len(ions)), ion[pairs])


def _windows(feature_map: RunMap, centre: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each column's first and last time. Isomers share out the time between them."""
    ions = feature_map.register
    width, at = ions["width"], position(ions, feature_map.settings.ppm)
    start, end = centre - _HALF_WINDOW * width, centre + _HALF_WINDOW * width
    one, other = near(at, at, 1)
    is_before = centre[other] - centre[one] > np.minimum(width[one], width[other]) / 2
    early, late = one[is_before], other[is_before]
    border = (centre[early] * width[late] + centre[late] * width[early]) / (
        width[early] + width[late]
    )
    np.minimum.at(end, early, border)
    np.maximum.at(start, late, border)
    return start[feature_map.measured], end[feature_map.measured]
