"""Which spectra cannot be used, and why."""

import warnings
from collections.abc import Iterable

from spectra.cohort import Summary
from spectra.spectrum import SpectraWarning, listing

_FAILED_SHARE = 0.1


def raw_defect(summary: Summary, centroided: bool, mz_range: tuple[float, float]) -> str:
    """Why a spectrum cannot join spectra of this kind and range; empty if it can."""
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


def failure(n_peaks: int, typical_peaks: float) -> str:
    """Says so if an acquisition shows too few peaks to be the same kind of sample."""
    failed = n_peaks < _FAILED_SHARE * typical_peaks
    return f"failed: {n_peaks} peaks where {typical_peaks:.0f} are typical" if failed else ""


def warn_about(flagged: Iterable[tuple[str, str]], consequence: str) -> None:
    """One warning for all the (name, flag) pairs whose flag is not empty."""
    if notes := [f"{name} ({flag})" for name, flag in flagged if flag]:
        count = "1 spectrum" if len(notes) == 1 else f"{len(notes)} spectra"
        warnings.warn(f"{count} {consequence}: {listing(notes, 20)}", SpectraWarning, stacklevel=3)
