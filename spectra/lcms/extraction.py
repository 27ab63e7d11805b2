"""Runs to a map, or to a table with each run's quality."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from spectra.features.extraction import Extraction
from spectra.lcms.alignment import MIN_MATCHES
from spectra.lcms.cohort import RunCohort
from spectra.lcms.learning import learn
from spectra.lcms.measuring import Row, as_table, measure, measure_run, warn_about
from spectra.lcms.run_map import RunMap
from spectra.lcms.scans import Runs
from spectra.lcms.settings import RunSettings
from spectra.reading.spectrum import SpectraWarning, listing


def fit(runs: Runs, settings: RunSettings | None = None, **reading: Any) -> RunMap:
    cohort = RunCohort(runs, settings or RunSettings(), **reading)
    feature_map, defects = learn(cohort, cohort.samples)
    warn_about(((cohort.names[row], defects[row]) for row in sorted(defects)), "left out")
    _warn_about_map(feature_map, cohort)
    return feature_map


def extract(runs: Runs, using: RunSettings | RunMap | None = None, **reading: Any) -> Extraction:
    settings = using.settings if isinstance(using, RunMap) else using or RunSettings()
    cohort = RunCohort(runs, settings, **reading)
    return extract_cohort(cohort, using if isinstance(using, RunMap) else None)


def extract_cohort(cohort: RunCohort, feature_map: RunMap | None = None) -> Extraction:
    if feature_map is None:
        feature_map = learn(cohort, cohort.samples)[0]
        _warn_about_map(feature_map, cohort)
    rows = measure(feature_map, cohort, cohort.samples)
    controls = {row: measure_run(feature_map, cohort, row) for row in cohort.controls}
    quality = quality_table(cohort, dict(sorted((rows | controls).items())))
    usable = {row: own for row, own in rows.items() if not own.defect}
    if not usable:
        notes = listing(f"{cohort.names[row]} ({own.defect})" for row, own in rows.items())
        raise ValueError(f"none of the runs can be used: {notes}")
    for is_usable, consequence in ((False, "left out"), (True, "kept, but flagged")):
        flags = quality["flags"][quality["usable"] == is_usable]
        warn_about(zip(flags.index, flags, strict=True), consequence)
    table = as_table(feature_map, cohort, usable)
    return Extraction(table, quality, feature_map)  # type: ignore[arg-type]


def quality_table(cohort: RunCohort, rows: dict[int, Row]) -> pd.DataFrame:
    records, first = [], dict[bytes, int]()
    for row, own in rows.items():
        original = first.setdefault(cohort.fingerprints[row], row)
        is_copy = original != row and not own.defect
        flags = own.defect, own.doubt, f"duplicate of {cohort.names[original]}" * is_copy
        records.append(
            {
                "pooled_qc": cohort.is_qc[row],
                "peaks": len(cohort.peaks[row]),
                "outside_widths": len(cohort.outside_widths[row]),
                "landmarks": own.drift.matches,
                "shift_seconds": np.median(own.drift.delay),
                "residual_seconds": own.drift.residual,
                "shift_ppm": own.drift.ppm,
                "filled": 1 - own.detected.mean(),
                "usable": not (own.defect or (own.doubt and cohort.is_qc[row])),
                "flags": "; ".join(filter(None, flags)),
            }
        )
    return pd.DataFrame(records, pd.Index([cohort.names[row] for row in rows], name="sample"))


def _warn_about_map(feature_map: RunMap, cohort: RunCohort) -> None:
    notes = []
    outside, kept = np.concatenate(cohort.outside_widths), np.concatenate(cohort.peaks)
    # A few are always the humps of solvent ions.
    if len(outside) > 0.02 * len(kept):
        narrowest, widest = cohort.settings.peak_seconds
        notes.append(
            f"{len(outside) / (len(outside) + len(kept)):.0%} of the peaks are not {narrowest:g} "
            f"to {widest:g} s wide, and were left out; they are {outside['width'].min():.1f} to "
            f"{outside['width'].max():.1f} s wide (see peak_seconds)"
        )
    if len(feature_map.landmarks) < MIN_MATCHES:
        notes.append(
            f"runs will not be aligned: {len(feature_map.landmarks)} landmarks were found, and "
            f"{MIN_MATCHES} are needed"
        )
    for note in notes:
        warnings.warn(note, SpectraWarning, stacklevel=4)
