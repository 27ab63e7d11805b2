"""How wide the peaks are along the axis: the one scale from which every window follows."""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from spectra.reading.spectrum import Spectrum

_REACH = 8  # a peak is measured within this many bins on either side
_SIGNIFICANCE = 7.0
_PEAKS_PER_SPECTRUM = 50
_TABULATED_MZ = 2 ** (np.arange(24 * 32) / 32)


class PeakWidth(NamedTuple):
    """Full width at half maximum along the axis: coefficient * mz ** exponent.

    Linear time-of-flight instruments lose resolution past the mass they are focused on. Above
    `knee` the width grows by a further (mz / knee) ** 2, until it reaches 1.5% of m/z.
    """

    coefficient: float
    exponent: float
    knee: float | None = None

    def __call__(self, mz: Any) -> Any:
        """The width of a peak at `mz`, in m/z."""
        width = self.coefficient * mz**self.exponent
        if self.knee is None:
            return width
        return np.maximum(width, np.minimum(width * (mz / self.knee) ** 2, 0.015 * mz))

    def position(self, mz: Any) -> Any:
        """m/z on the scale where every peak is one unit wide: the integral of 1 / width."""
        return np.interp(mz, _TABULATED_MZ, _positions(self))

    def mz(self, position: Any) -> Any:
        """The inverse of `position`."""
        return np.interp(position, _positions(self), _TABULATED_MZ)


@lru_cache(maxsize=32)
def _positions(peak_width: PeakWidth) -> np.ndarray:
    middles = (_TABULATED_MZ[1:] + _TABULATED_MZ[:-1]) / 2
    return np.concatenate([[0], np.cumsum(np.diff(_TABULATED_MZ) / peak_width(middles))])


def fit_peak_width(measured: np.ndarray) -> PeakWidth:
    """The law closest to rows of m/z and width, as `measure_widths` gives them.

    It is chosen from a coarse menu (exponents in quarters, knees in half octaves, widths in
    steps of 19%), so that similar training sets agree exactly and can share their work.
    """
    mz, width = measured.T
    laws = [PeakWidth(1.0, 1.0)]  # constant resolution, unless the peaks can tell otherwise
    low, middle, high = np.quantile(mz, [0.1, 0.5, 0.9])
    if len(mz) >= 3 and high > 1.3 * low:
        knees = [2 ** (k / 2) for k in range(2, 48) if middle < 2 ** (k / 2) < mz.max()]
        knees = knees if len(mz) >= 20 else []
        laws = [PeakWidth(1.0, e / 4, knee) for e in range(7) for knee in (None, *knees)]
    growth = [law.exponent * np.log2(mz) for law in laws]
    defocus = [2 * np.log2(np.maximum(mz / (law.knee or np.inf), 1)) for law in laws]
    residuals = np.log2(width) - np.array(growth) - np.array(defocus)
    levels = np.median(residuals, axis=1)
    # Capped, so that a few unresolved clusters do not make a knee; and a knee must earn its keep.
    misfit = np.minimum(np.abs(residuals - levels[:, None]), 1.5).mean(axis=1)
    best = np.argmin(misfit * np.array([1.03 if law.knee else 1 for law in laws]))
    return laws[best]._replace(coefficient=float(2 ** (np.round(4 * levels[best]) / 4)))


def measure_widths(spectrum: Spectrum) -> np.ndarray:
    """The m/z and the width of the clearest peaks of a raw profile, a row each.

    No window size is assumed. The spectrum is halved in resolution again and again, and a peak
    is measured at the level where it is 2.5 to 5 bins wide, so that noise is averaged down.
    """
    first = np.searchsorted(spectrum.mz, 0, side="right")
    mz, y = spectrum.mz[first:], np.maximum(spectrum.intensity[first:], 0)
    found, narrowest = np.empty((0, 3)), 1.4
    while len(y) > 2 * _REACH + 2:
        top, bins, significance = _clear_peaks(y)
        step = np.minimum(mz[top + 1] - mz[top], mz[top] - mz[top - 1])
        level = np.column_stack([mz[top], bins * step, significance])
        level = level[(bins >= narrowest) & (bins < 5.5) & (step > 0)]
        # A cluster of peaks that were already measured looks like one wide peak from afar.
        known = np.sort(found[:, 0])
        low, high = (np.searchsorted(known, level[:, 0] + s * level[:, 1]) for s in (-1, 1))
        found = np.concatenate([found, level[low == high]])
        mz, y, narrowest = (mz[:-1:2] + mz[1::2]) / 2, (y[:-1:2] + y[1::2]) / 2, 2.5
    return found[np.argsort(-found[:, 2])[:_PEAKS_PER_SPECTRUM], :2]


def _clear_peaks(y: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Index, width in points, and height over noise, of the peaks that are far above noise."""
    root = np.sqrt(y)
    bend = root[2:-2] - (root[:-4] + root[4:]) / 2
    block = min(len(bend), 256)
    blocks = np.abs(bend[: len(bend) // block * block]).reshape(-1, block)[:, ::2]
    levels = 1.21 * np.sort(blocks, axis=1)[:, blocks.shape[1] // 2]
    # Where most counts are 0 the median is too, and a single ion would pass for a peak.
    one_ion = np.min(root, where=root > 0, initial=root.max()) if (y == 0).mean() > 0.1 else 0
    levels = np.maximum(levels, max(one_ion / 2, 1e-5 * root.max(), 1e-30))

    top = np.flatnonzero((y[1:-1] > y[:-2]) & (y[1:-1] >= y[2:])) + 1
    top = top[(top >= _REACH) & (top < len(y) - _REACH)]
    noise = levels[np.minimum(top // block, len(levels) - 1)]
    promising = root[top] - np.minimum(root[top - 4], root[top + 4]) > _SIGNIFICANCE / 2 * noise
    top, noise = top[promising], noise[promising]

    outward = np.arange(_REACH + 1)
    sides = y[top[:, None] + np.stack([-outward, outward])[:, None]]
    floor = sides.min(axis=2).max(axis=0)
    significance = (root[top] - np.sqrt(floor)) / noise
    clear = (significance > _SIGNIFICANCE) & (sides.max(axis=(0, 2)) == y[top])
    top, sides, half = top[clear], sides[:, clear], ((y[top] + floor) / 2)[clear, None]
    crossing = np.argmax(sides <= half, axis=2, keepdims=True)
    outer, inner = (np.take_along_axis(sides, crossing - k, axis=2) for k in (0, 1))
    bins = (crossing - (half - outer) / (inner - outer)).sum(axis=(0, 2))
    return top, bins, significance[clear]
