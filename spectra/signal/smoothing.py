"""Variance stabilisation and smoothing."""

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
    y = jnp.maximum(as_intensity(intensity), 0)
    return jnp.sqrt(y) if method == "sqrt" else jnp.log1p(y)


def filter_weights(half_window: int, method: str) -> np.ndarray:
    """Row i gives point i of the polynomial that is fitted to a window."""
    degree = min(SMOOTHER_DEGREES[method], 2 * half_window)
    powers = np.vander(np.linspace(-1, 1, 2 * half_window + 1), degree + 1)
    return powers @ np.linalg.pinv(powers)


@partial(jax.jit, static_argnames=("half_window", "method"))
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
    y, width = as_intensity(intensity), 2 * half_window + 1
    if len(y) < width:
        raise ValueError(f"a window of {width} points does not fit a spectrum of {len(y)}")
    end = len(y) if length is None else length
    weights = filter_weights(half_window, method).astype(y.dtype)
    middle = weighted_sum(y, weights[half_window])
    head = (weights[:half_window] * y[None, :width]).sum(1)
    tail = (weights[-half_window:] * lax.dynamic_slice(y, [end - width], [width])[None]).sum(1)
    smoothed = lax.dynamic_update_slice(middle, head, [0])
    smoothed = lax.dynamic_update_slice(smoothed, tail, [end - half_window])
    return jnp.where(is_real(y, length), smoothed, 0)
