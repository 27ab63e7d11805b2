"""Learning the retention-time reference and the register from training runs."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spectra.lcms.alignment import find_drift
from spectra.lcms.cohort import RunCohort
from spectra.lcms.compounds import group_ions
from spectra.lcms.drift import qc_level
from spectra.lcms.measuring import failure, usable_controls
from spectra.lcms.register import Register, register_ions
from spectra.lcms.run_map import ION, RunMap, names_of
from spectra.lcms.settings import RunSettings
from spectra.reading.spectrum import listing

_LANDMARKS = 500
_CANDIDATE_REFERENCES = 5
_JUDGES = 12


def learn(cohort: RunCohort, rows: Sequence[int]) -> tuple[RunMap, dict[int, str]]:
    """The map of these rows, and the reason for each row that was left out."""
    settings = cohort.settings
    # Sorting by content makes the order irrelevant, and any head of the list a fair sample.
    rows = sorted(rows, key=lambda row: cohort.fingerprints[row])
    typical = float(np.median([len(own) for row in rows if len(own := cohort.peaks[row])] or 0))
    defects = {row: reason for row in rows if (reason := failure(cohort, row, typical))}
    runs = [cohort.peaks[row] for row in rows if row not in defects]
    if not runs:
        causes = listing(f"{cohort.names[row]} ({defects[row]})" for row in sorted(rows))
        raise ValueError(
            f"none of the runs can be used: {causes}; check ppm, noise, peak_seconds and "
            "trace_seconds"
        )
    landmarks = _landmarks(runs, settings)
    least = max(min(2, len(runs)), math.ceil(settings.min_frequency * len(runs) - 1e-9))
    register, jitter = _aligned_register(runs, landmarks, settings, least)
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
    if cohort.injections is not None:
        controls = usable_controls(feature_map, cohort)
        feature_map = replace(feature_map, qc_level=qc_level(np.array(list(controls.values()))))
    return feature_map, defects


def _landmarks(runs: list[np.ndarray], settings: RunSettings) -> np.ndarray:
    """Tall peaks that half of the runs share, at the runs' median time and mass."""
    tall = [run[: 2 * _LANDMARKS] for run in runs]  # peaks come tallest first

    def agreement(reference: np.ndarray) -> int:
        return sum(find_drift(run, reference, settings).matches for run in tall[:_JUDGES])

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
) -> tuple[Register, float]:
    drifts = [find_drift(run, landmarks, settings) for run in runs]
    jitter = float(np.median([drift.residual for drift in drifts]))
    aligned = [drift.removed(run) for drift, run in zip(drifts, runs, strict=True)]
    return register_ions(aligned, settings.ppm, jitter, least), jitter
