"""What can be said of a raw spectrum without any setting."""

import zlib
from typing import NamedTuple

import numpy as np

from spectra.reading.spectrum import Spectrum, is_centroided


class Summary(NamedTuple):
    fingerprint: int = 0
    low: float = 0.0
    high: float = 0.0
    centroided: bool = False
    ion_current: float = 0.0
    empty: bool = True
    flat: bool = True
    at_ceiling: int = 0  # the number of points that have the highest intensity
    at_floor: float = 0.0  # the share of points that have the lowest
    unreadable: str = ""  # why, if its file is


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
