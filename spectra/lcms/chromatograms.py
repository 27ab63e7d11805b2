"""A run's raw points, kept so that any ion's chromatogram is found without a search of them all."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

_LONGEST_DROPOUT = 2  # scans
_SCANS_AT_ONCE = 2**20


class Chromatograms(NamedTuple):
    """Many, end to end: `owner` and `scan` say whose each value is, and from when."""

    owner: np.ndarray
    scan: np.ndarray
    intensity: np.ndarray
    error: np.ndarray  # the points' distance from the m/z asked for, in tolerances


class Signal(NamedTuple):
    """The centroids of one polarity, sorted by cell of m/z and then by scan.

    A cell is two tolerances wide, so an ion's points lie in two stretches of the arrays.
    """

    times: np.ndarray
    key: np.ndarray
    offset: np.ndarray
    intensity: np.ndarray

    @classmethod
    def of(
        cls, times: np.ndarray, scans: Sequence[tuple[np.ndarray, np.ndarray]], ppm: float
    ) -> "Signal":
        mz, intensity = (np.concatenate(part) for part in zip(*scans, strict=True))
        scan = np.repeat(np.arange(len(scans)), [len(own) for own, _ in scans])
        real = (mz > 0) & (intensity > 0)
        cell, offset = np.divmod(in_tolerances(mz[real], ppm), 2)
        key = cell.astype(np.int64) * len(times) + scan[real]
        order = np.argsort(key, kind="stable")
        values = offset[order].astype(np.float32), intensity[real][order].astype(np.float32)
        return cls(times, key[order], *values)

    def chromatograms(self, at: np.ndarray, first: np.ndarray, stop: np.ndarray) -> Chromatograms:
        """Scans `first` to `stop` of the ions `at` these m/z, which are in tolerances."""
        owner, scan = ranges(first, stop)
        origin = np.cumsum(stop - first) - stop
        total, moment = np.zeros((2, len(scan)))
        lower = ((at - 1) // 2).astype(np.int64)
        for cell in (lower, lower + 1):
            start = cell * len(self.times)
            ion, point = ranges(*np.searchsorted(self.key, [start + first, start + stop]))
            error = self.offset[point] + (2 * cell - at)[ion]
            intensity = self.intensity[point] * (np.abs(error) <= 1)
            place = self.key[point] + (origin - start)[ion]
            total += np.bincount(place, intensity, len(scan))
            moment += np.bincount(place, intensity * error, len(scan))
        error = moment / np.where(total > 0, total, 1)
        return Chromatograms(owner, scan, _fill_dropouts(owner, total), error)

    def areas(self, at: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
        """Intensity times seconds, of each ion between two times."""
        first, stop = np.searchsorted(self.times, [start, end])
        seconds, areas = np.gradient(self.times), np.zeros(len(at))
        for part in chunks(stop - first):
            found = self.chromatograms(at[part], first[part], stop[part])
            areas[part] = np.bincount(found.owner, found.intensity * seconds[found.scan], len(part))
        return areas


def in_tolerances(mz: np.ndarray, ppm: float) -> np.ndarray:
    """m/z on a scale where the mass error is 1 everywhere."""
    return np.log(mz) * (1e6 / ppm)


def ranges(first: np.ndarray, stop: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """All the integers of many ranges, after the number of the range that each is from."""
    sizes = stop - first
    owner = np.repeat(np.arange(len(sizes)), sizes)
    return owner, np.arange(len(owner)) + (stop - np.cumsum(sizes))[owner]


def chunks(sizes: np.ndarray) -> Iterator[np.ndarray]:
    """Positions of as many chromatograms at a time as take little memory."""
    chunk = np.cumsum(sizes) // _SCANS_AT_ONCE
    return (np.flatnonzero(chunk == own) for own in np.unique(chunk))


def _fill_dropouts(owner: np.ndarray, intensity: np.ndarray) -> np.ndarray:
    """Instruments lose a centroid now and then, which would split a peak and shrink its area."""
    seen = np.flatnonzero(intensity)
    before, after = seen[:-1], seen[1:]
    is_dropout = (after - before <= _LONGEST_DROPOUT + 1) & (owner[before] == owner[after])
    _, lost = ranges(before[is_dropout] + 1, after[is_dropout])
    if len(lost):
        intensity[lost] = np.interp(lost, seen, intensity[seen])
    return intensity
