"""Telling which peaks of different spectra are the same peak."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from spectra.signal.widths import PeakWidth

_BINS_PER_WIDTH = 20
_KERNEL = np.exp(-0.5 * (np.arange(-12, 13) / 4) ** 2)  # a Gaussian of a fifth of a width
_SEPARATION = 15  # bins: peaks closer than 3/4 of a width merge into one maximum anyway
_TOLERANCE = 0.5  # widths from a group's centre


class PeakPool(NamedTuple):
    """The peaks of many spectra in two flat arrays, ordered by spectrum and then by m/z."""

    row: np.ndarray
    mz: np.ndarray
    n_rows: int


class Groups(NamedTuple):
    """Each group's m/z and number of spectra, and the group of each pooled peak (or -1)."""

    mz: np.ndarray
    size: np.ndarray
    membership: np.ndarray


def pool(peak_mz: Sequence[np.ndarray]) -> PeakPool:
    """Pool ascending m/z vectors, one a spectrum."""
    row = np.repeat(np.arange(len(peak_mz)), [len(mz) for mz in peak_mz])
    return PeakPool(row, np.concatenate([np.empty(0), *peak_mz]), len(peak_mz))


def group_peaks(peaks: PeakPool, peak_width: PeakWidth) -> Groups:
    """Make a group at each mode of the density of peaks along the axis.

    Each spectrum gives a group its one nearest peak, if that is within half a peak width.
    Unlike linkage, modes do not chain together as the number of spectra grows.
    """
    membership = np.full(len(peaks.mz), -1)
    if not len(peaks.mz):
        return Groups(np.empty(0), np.empty(0, int), membership)
    order = np.argsort(peaks.mz)
    # Long gaps are shortened, so that the histogram's size follows the peaks, not the axis.
    gaps = np.diff(peak_width.position(peaks.mz[order]), prepend=-np.inf)
    position = np.cumsum(np.minimum(gaps, 2))
    modes = _modes(position)
    group = np.searchsorted((modes[1:] + modes[:-1]) / 2, position)
    distance = np.abs(position - modes[group])

    near = np.flatnonzero(distance <= _TOLERANCE)
    near = near[np.argsort(distance[near])]
    _, first = np.unique(group[near] * peaks.n_rows + peaks.row[order[near]], return_index=True)
    members = near[first]
    _, index, size = np.unique(group[members], return_inverse=True, return_counts=True)
    membership[order[members]] = index
    return Groups(np.bincount(index, peaks.mz[order[members]]) / size, size, membership)


def _modes(position: np.ndarray) -> np.ndarray:
    bins = np.rint(position * _BINS_PER_WIDTH).astype(np.intp)
    density = np.convolve(np.bincount(bins, minlength=bins[-1] + 40), _KERNEL, "same")
    top = np.flatnonzero((density[1:-1] > density[:-2]) & (density[1:-1] >= density[2:])) + 1
    # Of modes too close together, the denser stays.
    taken, kept = np.zeros(len(density), bool), []
    for mode in top[np.argsort(-density[top], kind="stable")].tolist():
        if not taken[mode]:
            kept.append(mode)
            taken[mode - _SEPARATION + 1 : mode + _SEPARATION] = True
    return np.sort(kept) / _BINS_PER_WIDTH
