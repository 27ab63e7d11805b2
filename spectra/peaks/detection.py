"""Peak detection."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from spectra.signal.windows import (
    Array,
    Length,
    as_intensity,
    check_window,
    is_real,
    library,
    neighbours,
    padded,
    sliding_max,
    sliding_min,
    weighted_sum,
)


class Detection(NamedTuple):
    """A value for every point, so that shapes are fixed; read the others where `is_peak` holds.

    Attributes:
        is_peak: whether the point is the top of a peak.
        offset: from the point to the apex of the parabola through it and its neighbours, in
            points. Add it to the index, and look up m/z in float64 with `np.interp`.
        height: of that apex.
        area: the sum of the intensities within two half windows, in intensity x points.
        snr: the point's intensity over the noise.
    """

    is_peak: Array
    offset: Array
    height: Array
    area: Array
    snr: Array


def detect_peaks(
    intensity: ArrayLike,
    noise: ArrayLike,
    half_window: int,
    snr: ArrayLike = 3.0,
    prominence: float = 0.0,
    *,
    length: Length = None,
) -> Detection:
    """Find the points that top their neighbourhood and stand clear of the noise.

    With `prominence=0` this is MALDIquant's rule; of equal points the first wins.

    Args:
        intensity: one spectrum, smoothed and with its baseline removed.
        noise: one level, or one for each point.
        half_window: a peak is the highest point within this many points on either side.
        snr: a peak is higher than this many times the noise.
        prominence: on both sides, within four half windows, the spectrum falls by this many
            times the noise. This rejects ripples on the flank of a larger peak.
        length: the number of real points, if `intensity` is padded.
    """
    check_window("half_window", half_window)
    y = as_intensity(intensity, length, noise, snr)
    xp = library(y)
    y, noise = xp.where(is_real(y, length), y, 0), xp.asarray(noise, y.dtype)
    is_peak = peak_tops(y, noise, half_window, snr, prominence)
    left, _, right = neighbours(y, 1)
    offset = xp.where(is_peak, apex_offset(left, y, right), 0)
    height = y + offset * (right - left) / 4
    area = weighted_sum(y, np.ones(4 * half_window + 1))
    return Detection(is_peak, offset, height, area, y / xp.maximum(noise, 1e-30))


def peak_tops(y: Array, noise: Array, half_window: int, snr: Any, prominence: float) -> Array:
    """`is_peak`, of spectra that are padded with 0."""
    # The window to the left of a point is that to the right of a point further back.
    size, reach = y.shape[-1], 4 * half_window
    highest = sliding_max(padded(y, half_window + 1, 0, -np.inf), 1, half_window)
    is_peak = (y > highest[..., :size]) & (y >= highest[..., half_window + 1 :]) & (y > snr * noise)
    if prominence > 0:
        lowest = sliding_min(padded(y, reach, 0, np.inf), 0, reach)
        floor = library(y).maximum(lowest[..., :size], lowest[..., reach:])
        is_peak &= y - floor >= prominence * noise
    return is_peak


def apex_offset(left: Any, top: Any, right: Any) -> Any:
    """Where the parabola through three points peaks, relative to the middle one."""
    bend = 2 * top - left - right
    return (right - left) / (2 * bend + (bend == 0))
