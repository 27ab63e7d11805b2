"""Two passes: decide which peaks there are, then measure each of them in every spectrum."""

from collections.abc import Sequence

import numpy as np

from spectra.peaks.alignment import Warp
from spectra.peaks.grouping import group_peaks, pool
from spectra.peaks.processing import Profile
from spectra.signal.widths import PeakWidth

MAX_BINS = 100_000
_NEIGHBOURHOOD = 100  # peak widths on either side
_LEAST_RATE = 0.005  # strays per spectrum and width: a quiet stretch may be so by luck
_LEAST_EVIDENCE = 8.0  # a log likelihood ratio: 4 standard deviations


def register_peaks(
    aligned_mz: Sequence[np.ndarray],
    mz_range: tuple[float, float],
    peak_width: PeakWidth,
    min_frequency: float,
) -> tuple[np.ndarray, np.ndarray]:
    """The m/z of the peaks that enough spectra show, and the share of spectra that do.

    A peak must also recur more often than noise would, unless `min_frequency` is 0.
    """
    groups, n = group_peaks(pool(aligned_mz), peak_width), len(aligned_mz)
    share = groups.size / n
    keep = (share >= min_frequency) & (groups.mz >= mz_range[0]) & (groups.mz <= mz_range[1])
    if min_frequency > 0 and len(share):
        keep &= _beyond_chance(peak_width.position(groups.mz), share, n)
    return groups.mz[keep], share[keep]


def _beyond_chance(position: np.ndarray, share: np.ndarray, n: int) -> np.ndarray:
    """Which groups are too large to be stray detections that happen to coincide.

    Where noise is underestimated (it is correlated, or chemical) every spectrum has false peaks,
    but at random places. Their rate is read from the small groups nearby, and each group gets a
    binomial likelihood-ratio test against it.
    """
    first, last = np.searchsorted(position, [position - _NEIGHBOURHOOD, position + _NEIGHBOURHOOD])
    length = np.minimum(position + _NEIGHBOURHOOD, position[-1] + 1)
    length -= np.maximum(position - _NEIGHBOURHOOD, position[0] - 1)

    def nearby(values: np.ndarray) -> np.ndarray:
        running = np.concatenate([[0], np.cumsum(values)])
        return running[last] - running[first]

    certain = share >= 0.75
    real = certain | ((share >= 0.5) & (n >= 10))
    for _ in range(2):
        free_length = np.maximum(length - nearby(real), 1)
        rate = np.clip(nearby(share * ~real) / free_length, _LEAST_RATE, 0.5)
        absent = np.maximum(1 - share, 1e-9)
        evidence = n * (share * np.log(share / rate) + absent * np.log(absent / (1 - rate)))
        real = certain | ((share > rate) & (evidence >= _LEAST_EVIDENCE) & (share * n > 1.5))
    return real


def bin_centres(mz_range: tuple[float, float], bin_width: float, origin: float) -> np.ndarray:
    """The whole bins within the range; their edges are multiples of the width from the origin."""
    first = np.ceil((mz_range[0] - origin) / bin_width)
    last = np.floor((mz_range[1] - origin) / bin_width)
    if not 1 <= last - first <= MAX_BINS:
        raise ValueError(
            f"bin_width={bin_width:g} makes {max(last - first, 0):,.0f} bins of m/z "
            f"{mz_range[0]:g} to {mz_range[1]:g}; it must make 1 to {MAX_BINS:,}"
        )
    return origin + (np.arange(first, last) + 0.5) * bin_width


def profile_heights(profile: Profile, warp: Warp, mz: np.ndarray) -> np.ndarray:
    """The corrected profile at each registered m/z.

    Detected or not, a peak is read the same way, so a feature has no jump at the threshold.
    """
    return np.interp(warp.inverse(mz), *profile, left=0, right=0)


def centroid_heights(
    profile: Profile, warp: Warp, mz: np.ndarray, peak_width: PeakWidth
) -> np.ndarray:
    """The tallest centroid within half a peak width of each registered m/z, or 0."""
    aligned, heights = warp(profile[0]), np.zeros(len(mz))
    column = np.searchsorted((mz[1:] + mz[:-1]) / 2, aligned)
    near = np.abs(aligned - mz[column]) <= peak_width(mz[column]) / 2
    np.maximum.at(heights, column[near], profile[1][near])
    return heights


def bin_totals(
    profile: Profile, warp: Warp, centres: np.ndarray, bin_width: float, summed: bool
) -> np.ndarray:
    """The area of a profile, or the sum of the points, in each aligned bin."""
    edges = warp.inverse(np.append(centres, centres[-1] + bin_width) - bin_width / 2)
    mz, y = profile[0], profile[1].astype(np.float64)
    if summed:
        return np.histogram(mz, edges, weights=y)[0]
    area = np.concatenate([[0], np.cumsum(np.diff(mz) * (y[1:] + y[:-1]) / 2)])
    return np.diff(np.interp(edges, mz, area))
