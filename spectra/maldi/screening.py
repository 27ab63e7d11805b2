"""Which spectra cannot be used, and why."""

import zlib
from typing import NamedTuple

import numpy as np

from spectra.core.flags import too_few_peaks
from spectra.peaks.processing import Processed
from spectra.reading.spectrum import Spectrum, is_centroided


class Summary(NamedTuple):
    """What can be said of a raw spectrum without any setting."""

    fingerprint: int = 0
    low: float = 0.0
    high: float = 0.0
    centroided: bool = False
    ion_current: float = 0.0
    empty: bool = True
    flat: bool = True
    at_ceiling: int = 0  # the number of points that have the highest intensity
    at_floor: float = 0.0  # the share of points that have the lowest


def summarize(spectrum: Spectrum) -> Summary:
    mz, y = spectrum.mz, np.ascontiguousarray(spectrum.intensity)
    if not len(y) or mz[-1] <= 0 or (highest := y.max()) <= 0:
        return Summary()
    total = float(y.sum(dtype=np.float64))
    # Two checksums make 64 bits: among 5,000 spectra one alone would collide too often.
    rest = np.concatenate([mz[:: max(1, len(mz) // 256)], [total]])
    above_floor = int(np.count_nonzero(y > y.min()))
    return Summary(
        fingerprint=zlib.crc32(y.data) << 32 | zlib.crc32(rest.data),
        low=float(mz[np.searchsorted(mz, 0, side="right")]),
        high=float(mz[-1]),
        centroided=is_centroided(spectrum),
        ion_current=total,
        empty=False,
        flat=above_floor < 3,
        at_ceiling=int(np.count_nonzero(y == highest)),
        at_floor=1 - above_floor / len(y),
    )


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


def count_peaks(spectrum: Processed, snr: float) -> tuple[int, int]:
    """All peaks, and those twice as high as the threshold, which noise alone never reaches."""
    n_peaks = len(spectrum.peak_mz)
    is_centroided = np.isnan(spectrum.noise)
    return n_peaks, n_peaks if is_centroided else int((spectrum.peak_strength > 2 * snr).sum())


def failure(counts: tuple[int, int], typical: tuple[float, float]) -> str:
    """Says so if an acquisition shows too few peaks to be the same kind of sample."""
    if defect := too_few_peaks(counts[0], typical[0]):
        return defect
    if typical[1] >= 10 and counts[1] < 0.05 * typical[1]:
        return f"failed: {counts[1]} clear peaks where {typical[1]:.0f} are typical"
    return ""
