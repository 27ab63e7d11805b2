"""Noticing a drift beyond the reach of alignment, which then matches landmarks by chance."""

from collections.abc import Sequence

import numpy as np

from spectra.peaks.alignment import Warp, fit_warps
from spectra.signal.settings import MAX_SHIFT, Settings
from spectra.signal.widths import PeakWidth

_CLEAR_GAIN = 1.25


def large_shifts(
    peak_mz: Sequence[np.ndarray],
    warps: Sequence[Warp],
    landmarks: np.ndarray,
    mz_range: tuple[float, float],
    peak_width: PeakWidth,
    settings: Settings,
) -> list[tuple[float, int]]:
    """For each spectrum, a relative drift that fits clearly better than its warp, or 0.

    Beside it is the number of landmarks that match once it is taken out.
    """
    window = float(np.median(peak_width(landmarks) / landmarks)) / 2
    drifts = [_modal_drift(mz, landmarks, window) for mz in peak_mz]
    far = [i for i, drift in enumerate(drifts) if abs(drift) > settings.max_shift - window]
    moved = [peak_mz[i] / (1 + drifts[i]) for i in far]
    found = [(0.0, warp.matches) for warp in warps]
    for i, warp in zip(
        far, fit_warps(moved, landmarks, mz_range, peak_width, settings), strict=True
    ):
        if _fits_better(warp, warps[i]):
            found[i] = drifts[i], warp.matches
    return found


def _fits_better(one: Warp, other: Warp) -> bool:
    """Chance matches are fewer than true ones, or as many but further off."""
    is_closer = _CLEAR_GAIN * one.residual_ppm < other.residual_ppm
    return one.matches > (1 if is_closer else _CLEAR_GAIN) * other.matches


def _modal_drift(mz: np.ndarray, landmarks: np.ndarray, window: float) -> float:
    pairs = (mz[:, None] / landmarks - 1).ravel()
    pairs = np.sort(pairs[np.abs(pairs) <= MAX_SHIFT])
    if not len(pairs):
        return 0.0
    ends = np.searchsorted(pairs, pairs + window)
    first = np.argmax(ends - np.arange(len(pairs)))
    return float(pairs[first : ends[first]].mean())
