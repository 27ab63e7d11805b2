"""Resampling to an axis on which all peaks are equally wide.

One window size then suits both ends of the spectrum, whatever the instrument, and oversampled
spectra shrink severalfold.
"""

from functools import lru_cache

import numpy as np

from spectra.spectrum import Spectrum
from spectra.widths import PeakWidth

POINTS_PER_WIDTH = 6
MAX_POINTS = 4_000_000


def resample(spectrum: Spectrum, peak_width: PeakWidth) -> Spectrum:
    """Put a profile on the axis that has six points in every peak width.

    A new point is the mean of the raw points in its cell, or their linear interpolation where
    they are the sparser. The points depend on `peak_width` alone, not on other spectra.
    m/z below a thousandth of the largest is cut off, since a power law has no width at 0.
    """
    mz, y = spectrum.mz, spectrum.intensity
    ends = peak_width.position(np.array([max(mz[0], mz[-1] / 1000), mz[-1]])) * POINTS_PER_WIDTH
    first, last = int(np.ceil(ends[0])), int(np.floor(ends[1]))
    if last - first > MAX_POINTS:
        raise ValueError(
            f"spectrum {spectrum.name!r} spans {(last - first) // POINTS_PER_WIDTH:,} peak widths, "
            f"and the limit is {MAX_POINTS // POINTS_PER_WIDTH:,}; centroid it first"
        )
    centres, edges = _lattice(peak_width, first, last)
    # Raw point i fills the interval from i to i + 1, so a running sum integrates exactly.
    index = np.interp(edges, mz, np.arange(0.5, len(mz)))
    middle, half = (index[1:] + index[:-1]) / 2, np.maximum(np.diff(index), 1) / 2
    running = np.cumsum(y, dtype=np.float64)

    def integral(to: np.ndarray) -> np.ndarray:
        point = np.minimum(to.astype(np.intp), len(y) - 1)
        return running[point] - (point + 1 - to) * y[point]

    means = (integral(middle + half) - integral(middle - half)) / (2 * half)
    return Spectrum(centres, means, spectrum.name, centroided=False)


@lru_cache(maxsize=16)
def _lattice(peak_width: PeakWidth, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    half_steps = np.arange(2 * first - 1, 2 * last + 2)
    mz = peak_width.mz(half_steps / (2 * POINTS_PER_WIDTH))
    centres, edges = mz[1::2].copy(), mz[::2].copy()
    centres.flags.writeable = False
    return centres, edges
