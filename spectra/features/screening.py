"""Which spectra cannot be used, and why."""

import warnings
from collections.abc import Iterable

import numpy as np

from spectra.features.summary import Summary
from spectra.peaks.processing import PeakList
from spectra.reading.spectrum import SpectraWarning, listing


def raw_defect(summary: Summary, centroided: bool, mz_range: tuple[float, float]) -> str:
    """Why a spectrum cannot join spectra of this kind and range; empty if it can."""
    if summary.unreadable:
        return f"unreadable: {summary.unreadable}"
    if summary.empty:
        return "empty"
    if centroided:
        return "" if summary.centroided else "profile among centroids"
    if summary.flat:
        return "flat"
    if summary.centroided:
        return "centroids among profiles"
    if coverage(summary, mz_range) < 0.5:
        return "outside the m/z range"
    return ""


def coverage(summary: Summary, mz_range: tuple[float, float]) -> float:
    """The share of the range that a spectrum spans."""
    low, high = mz_range
    return (min(summary.high, high) - max(summary.low, low)) / max(high - low, 1e-12)


def count_peaks(spectrum: PeakList, snr: float) -> tuple[int, int]:
    """All peaks, and those twice as high as the threshold, which noise alone never reaches."""
    n_peaks = len(spectrum.peak_mz)
    is_centroided = np.isnan(spectrum.noise)
    return n_peaks, n_peaks if is_centroided else int((spectrum.peak_strength > 2 * snr).sum())


def failure(counts: tuple[int, int], typical: tuple[float, float]) -> str:
    """Says so if an acquisition shows too few peaks to be the same kind of sample."""
    if counts[0] < 0.1 * typical[0]:
        return f"failed: {counts[0]} peaks where {typical[0]:.0f} are typical"
    if typical[1] >= 10 and counts[1] < 0.05 * typical[1]:
        return f"failed: {counts[1]} clear peaks where {typical[1]:.0f} are typical"
    return ""


def warn_about(flagged: Iterable[tuple[str, str]], consequence: str) -> None:
    """One warning for all the (name, flag) pairs whose flag is not empty."""
    if notes := [f"{name} ({flag})" for name, flag in flagged if flag]:
        count = "1 spectrum" if len(notes) == 1 else f"{len(notes)} spectra"
        warnings.warn(f"{count} {consequence}: {listing(notes, 20)}", SpectraWarning, stacklevel=3)
