"""Resampling to an axis on which all peaks are equally wide.

One window size then suits both ends of the spectrum, whatever the instrument, and oversampled
spectra shrink severalfold.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from spectra.reading.spectrum import Spectrum
from spectra.signal.widths import PeakWidth

POINTS_PER_WIDTH = 6
MAX_POINTS = 4_000_000


class Resampled(NamedTuple):
    mz: np.ndarray
    intensity: np.ndarray
    cell_size: np.ndarray  # raw points for each new point


def resample(spectrum: Spectrum, peak_width: PeakWidth) -> Resampled:
    """Put a profile on the axis that has six points in every peak width.

    A new point is the mean of the raw points in its cell, or their linear interpolation where
    they are the sparser. The points depend on `peak_width` alone, not on other spectra.
    m/z below a thousandth of the largest is cut off, since a power law has no width at 0.
    """
    cells = _cells(ArrayKey(spectrum.mz), peak_width)
    y = spectrum.intensity
    # Raw point i fills the interval from i to i + 1, so a running sum integrates exactly.
    running = y.astype(np.float64)
    integral = np.cumsum(running, out=running).take(cells.point) - cells.unused * y.take(
        cells.point
    )
    return Resampled(cells.mz, (integral[1] - integral[0]) / np.maximum(cells.size, 1), cells.size)


class ArrayKey:
    """An array as a cache's key: spectra of one day usually share their axis, and what follows."""

    def __init__(self, values: np.ndarray) -> None:
        self.values, self._hash = values, hash(values[::64].tobytes())

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        return isinstance(other, ArrayKey) and (
            self.values is other.values or np.array_equal(self.values, other.values)
        )


class _Cells(NamedTuple):
    mz: np.ndarray
    point: np.ndarray  # the raw points in which each cell starts and ends: 2 x cells
    unused: np.ndarray  # the share of each of those points that lies beyond
    size: np.ndarray  # in raw points


@lru_cache(maxsize=16)
def _cells(axis: ArrayKey, peak_width: PeakWidth) -> _Cells:
    mz = axis.values
    ends = peak_width.position(np.array([max(mz[0], mz[-1] / 1000), mz[-1]])) * POINTS_PER_WIDTH
    first, last = int(np.ceil(ends[0])), int(np.floor(ends[1]))
    if last - first > MAX_POINTS:
        raise ValueError(
            f"the axis spans {(last - first) // POINTS_PER_WIDTH:,} peak widths, "
            f"and the limit is {MAX_POINTS // POINTS_PER_WIDTH:,}; centroid such spectra first"
        )
    centres, edges = _lattice(peak_width, first, last)
    index = np.interp(edges, mz, np.arange(0.5, len(mz)))
    middle, size = (index[1:] + index[:-1]) / 2, np.diff(index)
    bounds = middle + np.array([[-0.5], [0.5]]) * np.maximum(size, 1)
    point = np.minimum(bounds.astype(np.intp), len(mz) - 1)
    return _Cells(centres, point, point + 1 - bounds, size)


@lru_cache(maxsize=16)
def _lattice(peak_width: PeakWidth, first: int, last: int) -> tuple[np.ndarray, np.ndarray]:
    half_steps = np.arange(2 * first - 1, 2 * last + 2)
    mz = peak_width.mz(half_steps / (2 * POINTS_PER_WIDTH))
    centres, edges = mz[1::2].copy(), mz[::2].copy()
    centres.flags.writeable = False
    return centres, edges
