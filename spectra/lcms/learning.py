"""Learning the retention-time reference and the register from training runs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spectra.core.flags import too_few_landmarks
from spectra.core.maps import Learned
from spectra.lcms.alignment import Drift, find_drift
from spectra.lcms.compounds import group_ions
from spectra.lcms.drift_correction import qc_level
from spectra.lcms.ions import names_of
from spectra.lcms.prepared import PreparedRuns
from spectra.lcms.register import Register, register_ions
from spectra.lcms.run_map import ION, RunMap
from spectra.lcms.settings import RunSettings

_LANDMARKS = 500
_CANDIDATE_REFERENCES = 5
_RUNS_TO_SCORE = 12


def learn_run_map(prepared: PreparedRuns, rows: Sequence[int]) -> Learned:
    settings, peaks = prepared.settings, prepared.peaks
    typical = float(np.median([len(peaks[row]) for row in rows if len(peaks[row])] or 0))
    defects = {row: defect for row in rows if (defect := prepared.defect(row, typical))}
    rows = [row for row in rows if row not in defects]
    if not (runs := [peaks[row] for row in rows]):
        raise prepared.none_usable(defects, "; check ppm, noise, peak_seconds and trace_seconds")
    landmarks = _landmarks(runs, settings)
    least = max(min(2, len(runs)), math.ceil(settings.min_frequency * len(runs) - 1e-9))
    register, jitter, drifts = _aligned_register(runs, landmarks, settings, least)
    # Ions that agree to all the digits of their names cannot be told apart in a table.
    distinct = np.sort(np.unique(names_of(register.ions), return_index=True)[1])
    register = Register(*(own[..., distinct] for own in register))
    if not len(register.ions):
        raise ValueError(
            f"no ion is in {least} of the {len(runs)} training runs; lower min_frequency, or "
            "raise ppm or shift_seconds"
        )
    ions = np.zeros(len(register.ions), ION)
    for field in register.ions.dtype.names or ():
        ions[field] = register.ions[field]
    ions["wander"], ions["frequency"] = register.wander, register.frequency
    ions["main"] = np.arange(len(ions))
    if settings.group_ions:
        ions["main"], ions["relation"] = group_ions(register, settings.ppm)
    feature_map = RunMap(ions, landmarks, jitter, typical, np.empty(0), settings)
    if prepared.injections:
        feature_map = replace(feature_map, qc_level=qc_level(feature_map.controls(prepared)[1]))
    notes = [_lost_peaks(prepared), too_few_landmarks(len(landmarks), "runs")]
    return Learned(feature_map, defects, dict(zip(rows, drifts, strict=True)), notes)


def _lost_peaks(prepared: PreparedRuns) -> str:
    widths = np.concatenate([own["width"] for own in prepared.outside_widths])
    kept, (narrowest, widest) = sum(map(len, prepared.peaks)), prepared.settings.peak_seconds
    if len(widths) <= 0.02 * kept:  # a few are always the humps of solvent ions
        return ""
    return (
        f"{len(widths) / (len(widths) + kept):.0%} of the peaks are not {narrowest:g} to "
        f"{widest:g} s wide, and were left out; they are {widths.min():.1f} to {widths.max():.1f} "
        "s wide (see peak_seconds)"
    )


def _landmarks(runs: list[np.ndarray], settings: RunSettings) -> np.ndarray:
    """Tall peaks that half of the runs share, at the runs' median time and mass."""
    tall = [run[: 2 * _LANDMARKS] for run in runs]  # peaks come tallest first

    def agreement(reference: np.ndarray) -> int:
        return sum(find_drift(run, reference, settings).matches for run in tall[:_RUNS_TO_SCORE])

    reference = max((run[:_LANDMARKS] for run in tall[:_CANDIDATE_REFERENCES]), key=agreement)
    shared = _aligned_register(tall, reference, settings, math.ceil(len(runs) / 2))[0].ions
    shared = shared[np.argsort(-shared["height"], kind="stable")[:_LANDMARKS]]
    drifts = [find_drift(run, shared, settings) for run in tall]
    if drifts := [drift for drift in drifts if drift.matches]:
        shared["time"] = np.median([drift.in_run(shared["time"]) for drift in drifts], axis=0)
        shared["mz"] *= np.exp(np.median([drift.ppm for drift in drifts]) / 1e6)
    return shared


def _aligned_register(
    runs: list[np.ndarray], landmarks: np.ndarray, settings: RunSettings, least: int
) -> tuple[Register, float, list[Drift]]:
    drifts = [find_drift(run, landmarks, settings) for run in runs]
    jitter = float(np.median([drift.residual for drift in drifts]))
    aligned = [drift.removed(run) for drift, run in zip(drifts, runs, strict=True)]
    return register_ions(aligned, settings.ppm, jitter, least), jitter, drifts
