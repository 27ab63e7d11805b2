"""A table of each spectrum's quality."""

import numpy as np
import pandas as pd

from spectra.features.cohort import Cohort
from spectra.features.feature_map import Measurement

_MIN_SPECTRA_FOR_OUTLIERS = 8
_OUTLIER_DEVIATIONS = 5.0


def own_figures(cohort: Cohort, result: Measurement) -> pd.DataFrame:
    """The figures of each spectrum that the rest of its cohort has no part in."""
    figures = {
        "ion_current": [summary.ion_current for summary in cohort.summaries],
        "noise": [spectrum.noise for spectrum in result.processed],
        "peaks": [len(spectrum.peak_mz) for spectrum in result.processed],
        "landmarks": [warp.matches for warp in result.warps],
        "shift_ppm": [warp.shift_ppm for warp in result.warps],
        "residual_ppm": [warp.residual_ppm for warp in result.warps],
    }
    return pd.DataFrame(figures, pd.Index(cohort.names, name="sample"))


def quality_table(cohort: Cohort, result: Measurement) -> pd.DataFrame:
    """The table that `Extraction.quality` describes, for all rows of the cohort."""
    usable = np.array([not defect for defect in result.defects])
    correlation = _correlation_with_median(result.values, usable)
    table = own_figures(cohort, result).assign(correlation=correlation, usable=usable)
    notes = zip(result.defects, result.doubts, _duplicates(cohort), _outliers(table), strict=True)
    table["flags"] = ["; ".join(filter(None, row)) for row in notes]
    return table


def _correlation_with_median(values: np.ndarray, usable: np.ndarray) -> np.ndarray:
    if not usable.any():
        return np.zeros(len(values))
    # A part at a time, since copies of a large table would be most of the memory.
    columns = np.array_split(values, 1 + values.shape[1] // 64, axis=1)
    typical = np.concatenate([np.median(part[usable], axis=0) for part in columns])
    typical -= typical.mean()
    correlations = []
    for part in np.array_split(values, 1 + len(values) // 1024):
        centred = part - part.mean(axis=1, keepdims=True)
        norms = np.linalg.norm(centred, axis=1) * np.linalg.norm(typical)
        correlations.append(np.einsum("ij,j->i", centred, typical) / np.where(norms > 0, norms, 1))
    return np.concatenate(correlations)


def _duplicates(cohort: Cohort) -> list[str]:
    first: dict[int, int] = {}
    notes = []
    for row, summary in enumerate(cohort.summaries):
        original = first.setdefault(summary.fingerprint, row)
        repeats = original != row and not summary.empty
        notes.append(f"duplicate of {cohort.names[original]}" if repeats else "")
    return notes


def _outliers(table: pd.DataFrame) -> list[str]:
    """Far from the median in robust deviations, and by a factor of two at least."""
    usable = table["usable"].to_numpy()
    if usable.sum() < _MIN_SPECTRA_FOR_OUTLIERS:
        return [""] * len(table)

    def deviations(values: pd.Series) -> np.ndarray:
        logs = np.log(np.maximum(values.to_numpy(float), 1e-6))
        offsets = logs - np.median(logs[usable])
        spread = max(1.4826 * np.median(np.abs(offsets[usable])), np.log(2) / _OUTLIER_DEVIATIONS)
        return usable * offsets / spread / _OUTLIER_DEVIATIONS

    tests = {
        "unlike the others": deviations(1 - table["correlation"].clip(upper=0.8)) > 1,
        # A baseline that was already removed leaves a sum near 0, whose logarithm means nothing.
        "ion current": (np.abs(deviations(table["ion_current"])) > 1)
        & (table["ion_current"].to_numpy()[usable] > 0).all(),
        "number of peaks": np.abs(deviations(table["peaks"])) > 1,
    }
    reasons = (", ".join(k for k, hit in tests.items() if hit[i]) for i in range(len(table)))
    return [reason and f"outlier: {reason}" for reason in reasons]
