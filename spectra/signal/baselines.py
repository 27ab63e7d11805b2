"""The slow background under the peaks."""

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
    median_where,
    padded,
    replaced,
    sliding_max,
    sliding_min,
)

BASELINES = ("snip", "snip-increasing", "top-hat", "median")
_VALUES_AT_ONCE = 2**20


def estimate_baseline(
    intensity: ArrayLike, half_window: int, method: str = "snip", *, length: Length = None
) -> Array:
    """Estimate the baseline; subtract it to correct the spectrum.

    - "snip" clips peaks: y[i] = min(y[i], (y[i-k] + y[i+k]) / 2) for k from `half_window` down
      to 1 (Ryan et al. 1988, Nucl Instrum Methods B 34:396). "snip-increasing" goes up instead.
    - "top-hat" is the morphological opening: a sliding minimum, then a sliding maximum.
    - "median" is the running median, with the ends of R's `runmed`.

    All four equal MALDIquant's `estimateBaseline`, ends included.

    Args:
        intensity: one spectrum.
        half_window: in points; a few times the width of a peak.
        method: see above.
        length: the number of real points, if `intensity` is padded.
    """
    check_choice("method", method, BASELINES)
    check_window("half_window", half_window)
    y = as_intensity(intensity, length)
    xp, real = library(y), is_real(y, length)
    if method == "median":
        rows = zip(xp.atleast_2d(y), end_of(y, length).ravel(), strict=True)
        medians = [_running_median(row, half_window, end) for row, end in rows]
        baseline = xp.stack(medians).reshape(y.shape)
    elif method == "top-hat":
        eroded = sliding_min(xp.where(real, y, np.inf), -half_window, half_window)
        baseline = sliding_max(xp.where(real, eroded, -np.inf), -half_window, half_window)
    else:
        reaches = range(half_window, 0, -1) if method == "snip" else range(1, half_window + 1)
        # Infinite margins make a point within k of an end sit that pass out.
        wide = padded(xp.where(real, y, np.inf), half_window, half_window, np.inf)
        baseline = _snip(wide.ravel(), reaches).reshape(wide.shape)[..., half_window:-half_window]
    return xp.where(real, baseline, 0)


def _snip(y: Array, reaches: range) -> Array:
    if (xp := library(y)) is not np:
        import jax

        def clip(y: Array, k: Array) -> tuple[Array, None]:
            return xp.fmin(y, (xp.roll(y, k) + xp.roll(y, -k)) / 2), None

        return jax.lax.scan(clip, y, np.array(reaches))[0]
    # There is a pass for every reach, so none of them allocates.
    room = np.empty_like(y)
    for k in reaches:
        mean = np.add(y[: -2 * k], y[2 * k :], out=room[k:-k])
        np.fmin(y[k:-k], np.multiply(mean, 0.5, out=mean), out=y[k:-k])
    return y


def _running_median(y: Array, half_window: int, length: Array) -> Array:
    xp = library(y)
    index, offsets = xp.arange(len(y)), xp.arange(-half_window, half_window + 1)
    room = xp.minimum(index, length - 1 - index)

    def median_at(values: Array, places: Array) -> Array:
        windows = xp.take(values, places[:, None] + offsets, mode="clip")
        return median_where(windows, xp.abs(offsets) <= room[places, None])

    parts = xp.array_split(index, 1 + len(y) * len(offsets) // _VALUES_AT_ONCE)
    inner = xp.where(room >= half_window, xp.concatenate([median_at(y, own) for own in parts]), y)
    # Near an end the window shrinks, and runs over the medians found so far.
    ends = xp.concatenate([index[:half_window], xp.maximum(length - 1 - index[:half_window], 0)])
    medians = replaced(inner, ends, median_at(inner, ends))
    # Tukey's rule for the very last point.
    for end, inward in ((0 * length, 1), (length - 1, -1)):
        near, far = (xp.take(medians, end + k * inward, mode="clip") for k in (1, 2))
        last = xp.median(xp.stack([y[end], near, 3 * near - 2 * far]))
        medians = replaced(medians, xp.atleast_1d(end), last)
    return medians
