"""Choosing the peaks to align to."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from spectra.peaks.alignment import fit_warps
from spectra.peaks.grouping import group_peaks, pool
from spectra.peaks.processing import Processed
from spectra.signal.settings import MAX_SHIFT, MIN_MATCHES, Settings
from spectra.signal.widths import PeakWidth

_MAX_SPECTRA = 96
_MAX_LANDMARKS = 100
_MIN_FREQUENCY = 0.2  # low, so that each of several unrelated classes has landmarks of its own


def strongest(spectrum: Processed, settings: Settings) -> np.ndarray:
    """The m/z of the peaks that take part in alignment, ascending."""
    limit = 300 if settings.calibrants else 80
    return spectrum.peak_mz[np.sort(np.argsort(-spectrum.peak_strength, kind="stable")[:limit])]


def find_landmarks(
    peak_mz: Sequence[np.ndarray],
    mz_range: tuple[float, float],
    peak_width: PeakWidth,
    settings: Settings,
) -> np.ndarray:
    """The strong peaks that many spectra share, each at its mean uncorrected m/z.

    Drift may exceed a peak's width, and then peaks cannot be grouped as they stand. So the
    spectra are first aligned to the most typical one, and then to their own consensus.
    """
    peak_mz = [mz[(mz >= mz_range[0]) & (mz <= mz_range[1])] for mz in peak_mz[:_MAX_SPECTRA]]
    landmarks = np.unique(peak_mz[_most_typical(peak_mz, peak_width)])
    # Two spectra may have drifted in opposite directions.
    pairwise = replace(settings, max_shift=min(2 * settings.max_shift, MAX_SHIFT))
    for search in (pairwise, settings):
        warps = fit_warps(peak_mz, landmarks, mz_range, peak_width, search)
        aligned = pool([warp(mz) for warp, mz in zip(warps, peak_mz, strict=True)])
        groups = group_peaks(aligned, peak_width)
        common = np.argsort(-groups.size, kind="stable")[:_MAX_LANDMARKS]
        enough = max(_MIN_FREQUENCY * len(peak_mz), min(2, len(peak_mz)))
        is_kept = groups.size[common] >= enough
        landmarks = np.sort(groups.mz[common][is_kept])
        if moved := [warp.inverse(landmarks) for warp in warps if warp.matches >= MIN_MATCHES]:
            landmarks = np.mean(moved, axis=0)
    return landmarks


def _most_typical(peak_mz: Sequence[np.ndarray], peak_width: PeakWidth) -> int:
    """The spectrum whose peaks have the most neighbours within half a width."""
    peaks = pool(peak_mz)
    position = peak_width.position(peaks.mz)
    below, above = np.searchsorted(np.sort(position), [position - 0.5, position + 0.5])
    return int(np.argmax(np.bincount(peaks.row, above - below, peaks.n_rows)))
