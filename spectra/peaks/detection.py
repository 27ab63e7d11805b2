"""Peak detection."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from spectra.signal.windows import (
    Length,
    as_intensity,
    check_window,
    is_real,
    neighbours,
    sliding_max,
    sliding_min,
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


@partial(jax.jit, static_argnames=("half_window", "prominence"))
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
    y = as_intensity(intensity)
    y = jnp.where(is_real(y, length), y, 0)
    noise = jnp.asarray(noise, y.dtype)
    is_top = (y > sliding_max(y, -half_window, -1)) & (y >= sliding_max(y, 1, half_window))
    reach = 4 * half_window
    is_peak = is_top & (y > snr * noise)
    if prominence > 0:
        # The lowest point to the left is the lowest to the right of a point further back.
        lowest = sliding_min(jnp.pad(y, (reach, 0), constant_values=jnp.inf), 0, reach)
        is_peak &= y - jnp.maximum(lowest[: len(y)], lowest[reach:]) >= prominence * noise

    left, _, right = neighbours(y, 1)
    offset = jnp.where(is_peak, apex_offset(left, y, right), 0)
    height = y + offset * (right - left) / 4
    area = lax.reduce_window(y, y.dtype.type(0), lax.add, [reach + 1], [1], "SAME")
    return Detection(is_peak, offset, height, area, y / jnp.maximum(noise, 1e-30))


def apex_offset(left: Any, top: Any, right: Any) -> Any:
    """Where the parabola through three points peaks, relative to the middle one."""
    bend = 2 * top - left - right
    return (right - left) / (2 * bend + (bend == 0))
