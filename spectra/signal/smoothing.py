"""Variance stabilisation and smoothing."""

from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from spectra.signal.windows import (
    Array,
    Length,
    as_intensity,
    check_choice,
    check_window,
    end_of,
    is_real,
    library,
    replaced,
    weighted_sum,
)

STABILIZERS = ("sqrt", "log")
SMOOTHER_DEGREES = {"savitzky-golay": 3, "moving-average": 0}


def stabilize(intensity: ArrayLike, method: str = "sqrt") -> Array:
    """Make the noise of tall and low peaks alike. Negative intensities count as 0.

    Args:
        intensity: one spectrum.
        method: "sqrt", right for counting noise, or "log", which is log(1 + y).
    """
    check_choice("method", method, STABILIZERS)
    return stabilized(as_intensity(intensity), method)


def stabilized(y: Array, method: str) -> Array:
    xp = library(y)
    return (xp.sqrt if method == "sqrt" else xp.log1p)(xp.maximum(y, 0))


@lru_cache(maxsize=16)
def filter_weights(half_window: int, method: str) -> np.ndarray:
    """Row i gives point i of the polynomial that is fitted to a window."""
    degree = min(SMOOTHER_DEGREES[method], 2 * half_window)
    powers = np.vander(np.linspace(-1, 1, 2 * half_window + 1), degree + 1)
    return powers @ np.linalg.pinv(powers)


def smooth(
    intensity: ArrayLike, half_window: int, method: str = "savitzky-golay", *, length: Length = None
) -> Array:
    """Replace each point by a polynomial fitted to the 2 * half_window + 1 points around it.

    Each end takes the polynomial of the nearest whole window, like SciPy's
    `savgol_filter(mode="interp")`. Savitzky and Golay (1964), Anal Chem 36:1627.

    Args:
        intensity: one spectrum.
        half_window: in points; about half the width of a peak.
        method: "savitzky-golay" (a cubic, which keeps heights) or "moving-average".
        length: the number of real points, if `intensity` is padded.
    """
    check_choice("method", method, tuple(SMOOTHER_DEGREES))
    check_window("half_window", half_window)
    y, width = as_intensity(intensity, length), 2 * half_window + 1
    if y.shape[-1] < width:
        raise ValueError(f"a window of {width} points does not fit a spectrum of {y.shape[-1]}")
    xp, weights = library(y), filter_weights(half_window, method).astype(y.dtype)
    first = 0 * end_of(y, length) + xp.arange(width)
    last = first + xp.maximum(end_of(y, length) - width, 0)
    smoothed = weighted_sum(y, weights[half_window])
    for window, side in (first, slice(half_window)), (last, slice(-half_window, None)):
        points = xp.take_along_axis(y, window, axis=-1)[..., None, :]
        smoothed = replaced(smoothed, window[..., side], (weights[side] * points).sum(-1))
    return xp.where(is_real(y, length), smoothed, 0)
