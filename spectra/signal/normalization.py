"""Putting spectra on one scale of intensity."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from spectra.signal.windows import Array, as_intensity, check_choice, library, median_where

NORMALIZERS = ("tic", "median")


def normalize(intensity: ArrayLike, mz: Any, method: str = "tic") -> Array:
    """Divide a spectrum by its size. An empty spectrum stays 0.

    Args:
        intensity: one spectrum, usually with its baseline removed.
        mz: its axis. Give a NumPy array, so that its steps are taken in float64.
        method: "tic" divides by the total ion current, the trapezoid area over m/z;
            "median" by the median of the positive intensities.
    """
    check_choice("method", method, NORMALIZERS)
    y = as_intensity(intensity, None, mz)
    xp = library(y)
    if method == "tic":
        size = (xp.asarray(mz[1:] - mz[:-1], y.dtype) * (y[1:] + y[:-1])).sum() / 2
    else:
        size = median_where(y, y > 0)
    return y / xp.where(size > 0, size, 1)


def divisor(intensity: np.ndarray, mz: np.ndarray | None, method: str | None) -> float:
    """What `normalize` divides by. A list of peaks has no `mz`."""
    if method is None or not (intensity > 0).any():
        return 1.0
    if method == "median":
        return float(np.median(intensity[intensity > 0]))
    size = float(
        intensity.sum()
        if mz is None
        else (np.diff(mz) * (intensity[1:] + intensity[:-1])).sum() / 2
    )
    return size if size > 0 else 1.0
