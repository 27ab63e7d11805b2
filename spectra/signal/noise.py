"""The noise level, against which peaks are judged."""

from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

from spectra.signal.windows import (
    Length,
    as_intensity,
    check_choice,
    check_window,
    is_real,
    median_where,
    weighted_sum,
)

NOISE_METHODS = ("mad", "differences")
_MAD_TO_SD = 1.4826
_FOURTH_DIFFERENCE = np.array([1, 0, -4, 0, 6, 0, -4, 0, 1]) / np.sqrt(70)


@partial(jax.jit, static_argnames=("half_window", "method"))
def estimate_noise(
    intensity: ArrayLike,
    half_window: int | None = None,
    method: str = "mad",
    *,
    length: Length = None,
) -> Array:
    """The standard deviation of the noise at every point.

    - "mad" is 1.4826 median(|y - median(y)|). Crowded peaks inflate it.
    - "differences" is the same for the fourth differences of every other point, in which peaks
      six points wide all but cancel. Stretches of exact zeros are ignored. It is scaled for
      independent noise, so it reads low on a smoothed spectrum.

    Args:
        intensity: one spectrum.
        half_window: None gives one level for the whole spectrum. Otherwise the level is found
            in blocks of 2 * half_window points, and interpolated between their centres.
        method: see above.
        length: the number of real points, if `intensity` is padded.
    """
    check_choice("method", method, NOISE_METHODS)
    y = as_intensity(intensity)
    end, index = len(y) if length is None else length, jnp.arange(len(y))
    counted = is_real(y, length)
    if method == "differences":
        y = weighted_sum(y, _FOURTH_DIFFERENCE)
        counted = (index >= 4) & (index < end - 4) & (y != 0)

    def spread(values: Array, where: Array) -> Array:
        if method == "mad":
            values = values - median_where(values, where)[..., None]
        return _MAD_TO_SD * median_where(jnp.abs(values), where)

    if half_window is not None:
        check_window("half_window", half_window)
    if half_window is None or 2 * half_window >= len(y):
        return jnp.broadcast_to(spread(y, counted), y.shape)
    width = 2 * half_window
    # The last block steps back to end at the last real point, so that every block is whole.
    starts = jnp.minimum(jnp.arange(0, len(y), width), jnp.maximum(end - width, 0))
    stride = 2 if method == "differences" else 1  # neighbouring differences say much the same

    def blocks(values: Array) -> Array:
        return jax.vmap(lambda start: lax.dynamic_slice(values, [start], [width])[::stride])(starts)

    levels = spread(blocks(y), blocks(counted))
    gaps = jnp.maximum(jnp.diff(starts), 1)
    share = jnp.minimum(jnp.arange(width, dtype=y.dtype)[None] / gaps[:, None].astype(y.dtype), 1)
    between = (levels[:-1, None] + share * jnp.diff(levels)[:, None]).ravel()
    head, tail = jnp.full(half_window, levels[0]), jnp.full(half_window, levels[-1])
    return jnp.concatenate([head, between, tail])[: len(y)]


def differences_gain(smoothing_weights: np.ndarray, cell_sizes: np.ndarray) -> np.ndarray:
    """By how much "differences" reads low on independent noise, once resampled and smoothed.

    Both steps are linear filters, so the ratio follows from their frequency responses.

    Args:
        smoothing_weights: the smoother's filter.
        cell_sizes: raw points for each resampled point; there is a gain for each.
    """
    frequency = np.fft.fftfreq(64)
    aliases, size = frequency + np.arange(-4, 5)[:, None, None], cell_sizes[:, None]
    resampled = ((np.sinc(aliases / size) * np.sinc(aliases / np.minimum(size, 1))) ** 2).sum(0)

    def power(weights: np.ndarray) -> np.ndarray:
        phases = np.exp(2j * np.pi * np.outer(frequency, np.arange(len(weights))))
        return np.abs((phases * weights).sum(1)) ** 2

    smoothed = resampled * power(smoothing_weights)
    return np.sqrt(smoothed.sum(1) / (smoothed * power(_FOURTH_DIFFERENCE)).sum(1))
