"""Peak detection."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from spectra.windows import (
    Length,
    as_intensity,
    check_window,
    is_real,
    shifted,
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


@partial(jax.jit, static_argnames="half_window")
def detect_peaks(
    intensity: ArrayLike,
    noise: ArrayLike,
    half_window: int,
    snr: ArrayLike = 3.0,
    prominence: ArrayLike = 0.0,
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
    col = jnp.maximum(sliding_min(y, -reach, 0), sliding_min(y, 0, reach))
    is_peak = is_top & (y > snr * noise) & (y - col >= prominence * noise)

    left, right = shifted(y, -1, 0), shifted(y, 1, 0)
    bend = 2 * y - left - right
    offset = jnp.where(is_peak, (right - left) / (2 * jnp.where(bend > 0, bend, 1)), 0)
    height = y + offset * (right - left) / 4
    area = lax.reduce_window(y, y.dtype.type(0), lax.add, [reach + 1], [1], "SAME")
    return Detection(is_peak, offset, height, area, y / jnp.maximum(noise, 1e-30))
