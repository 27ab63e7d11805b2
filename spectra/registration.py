"""Two passes: decide which peaks there are, then measure each of them in every spectrum."""

from collections.abc import Sequence

import numpy as np

from spectra.alignment import Warp
from spectra.grouping import group_peaks, pool
from spectra.processing import Processed
from spectra.widths import PeakWidth

MAX_BINS = 100_000


def register_peaks(
    aligned_mz: Sequence[np.ndarray],
    mz_range: tuple[float, float],
    peak_width: PeakWidth,
    min_frequency: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The m/z of the peaks that enough spectra show (two at least), and the share that do."""
    groups, n = group_peaks(pool(aligned_mz), peak_width), len(aligned_mz)
    enough = (groups.size / n >= min_frequency) & (groups.size >= min(2, n) * (min_frequency > 0))
    keep = enough & (groups.mz >= mz_range[0]) & (groups.mz <= mz_range[1])
    return groups.mz[keep], groups.size[keep] / n


def bin_centres(mz_range: tuple[float, float], bin_width: float) -> np.ndarray:
    """The whole bins within the range; their edges are multiples of the width."""
    first, last = np.ceil(mz_range[0] / bin_width), np.floor(mz_range[1] / bin_width)
    if not 1 <= last - first <= MAX_BINS:
        raise ValueError(
            f"bin_width={bin_width:g} makes {max(last - first, 0):,.0f} bins of m/z "
            f"{mz_range[0]:g} to {mz_range[1]:g}; it must make 1 to {MAX_BINS:,}"
        )
    return (np.arange(first, last) + 0.5) * bin_width


def profile_heights(spectrum: Processed, warp: Warp, mz: np.ndarray) -> np.ndarray:
    """The corrected profile at each registered m/z.

    Detected or not, a peak is read the same way, so a feature has no jump at the threshold.
    """
    return np.interp(warp.inverse(mz), spectrum.mz, spectrum.corrected, left=0, right=0)


def centroid_heights(
    spectrum: Processed, warp: Warp, mz: np.ndarray, peak_width: PeakWidth
) -> np.ndarray:
    """The tallest centroid within half a peak width of each registered m/z, or 0."""
    aligned, heights = warp(spectrum.mz), np.zeros(len(mz))
    column = np.searchsorted((mz[1:] + mz[:-1]) / 2, aligned)
    near = np.abs(aligned - mz[column]) <= peak_width(mz[column]) / 2
    np.maximum.at(heights, column[near], spectrum.corrected[near])
    return heights


def bin_totals(
    spectrum: Processed, warp: Warp, centres: np.ndarray, bin_width: float, centroided: bool
) -> np.ndarray:
    """The area of a profile, or the sum of the centroids, in each aligned bin."""
    edges = warp.inverse(np.append(centres, centres[-1] + bin_width) - bin_width / 2)
    mz, y = spectrum.mz, spectrum.corrected.astype(np.float64)
    if centroided:
        return np.histogram(mz, edges, weights=y)[0]
    area = np.concatenate([[0], np.cumsum(np.diff(mz) * (y[1:] + y[:-1]) / 2)])
    return np.diff(np.interp(edges, mz, area))
