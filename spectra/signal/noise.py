"""The noise level, against which peaks are judged."""

import numpy as np
from numpy.typing import ArrayLike

from spectra.signal.windows import (
    Array,
    Length,
    as_intensity,
    check_choice,
    check_window,
    end_of,
    library,
    median_where,
    weighted_sum,
)

NOISE_METHODS = ("mad", "differences")
_MAD_TO_SD = 1.4826
_FOURTH_DIFFERENCE = np.array([1, 0, -4, 0, 6, 0, -4, 0, 1]) / np.sqrt(70)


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
    y = as_intensity(intensity, length)
    xp, end, size = library(y), end_of(y, length), y.shape[-1]
    if method == "differences":
        y = weighted_sum(y, _FOURTH_DIFFERENCE)

    def spread(values: Array, index: Array, end: Array) -> Array:
        if method == "mad":
            counted = index < end
            values = values - median_where(values, counted)[..., None]
        else:
            counted = (index >= 4) & (index < end - 4) & (values != 0)
        return _MAD_TO_SD * median_where(xp.abs(values), counted)

    if half_window is None:
        return xp.zeros_like(y) + spread(y, xp.arange(size), end)[..., None]
    check_window("half_window", half_window)
    half_window = min(half_window, (size + 1) // 2)
    width, rows = 2 * half_window, y.shape[:-1]
    # The last block steps back to end at the last real point, so that every block is whole.
    starts = xp.minimum(xp.arange(0, size, width), xp.maximum(end - width, 0))
    stride = 2 if method == "differences" else 1  # neighbouring differences say much the same
    index = starts[..., None] + xp.arange(0, width, stride)
    blocks = xp.take(y, index + xp.arange(0, y.size, size).reshape(*rows, 1, 1), mode="clip")
    levels = spread(blocks, index, end[..., None])
    gaps = xp.maximum(xp.diff(starts), 1)[..., None].astype(y.dtype)
    share = xp.minimum(xp.arange(width, dtype=y.dtype) / gaps, 1)
    between = (levels[..., :-1, None] + share * xp.diff(levels)[..., None]).reshape(*rows, -1)
    head, tail = (xp.repeat(levels[..., own, None], half_window, axis=-1) for own in (0, -1))
    return xp.concatenate([head, between, tail], axis=-1)[..., :size]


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
