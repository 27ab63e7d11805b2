"""The slow background under the peaks."""

from functools import partial

import jax
import jax.numpy as jnp
from jax import Array, lax
from jax.typing import ArrayLike

from spectra.signal.windows import (
    Length,
    as_intensity,
    check_choice,
    check_window,
    is_real,
    median_where,
    sliding_max,
    sliding_min,
)

BASELINES = ("snip", "snip-increasing", "top-hat", "median")


@partial(jax.jit, static_argnames=("half_window", "method"))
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
    y = as_intensity(intensity)
    real = is_real(y, length)
    if method == "median":
        baseline = _running_median(y, half_window, len(y) if length is None else length)
    elif method == "top-hat":
        eroded = sliding_min(jnp.where(real, y, jnp.inf), -half_window, half_window)
        baseline = sliding_max(jnp.where(real, eroded, -jnp.inf), -half_window, half_window)
    else:
        baseline = _snip(jnp.where(real, y, jnp.inf), half_window, decreasing=method == "snip")
    return jnp.where(real, baseline, 0)


def _snip(y: Array, half_window: int, decreasing: bool) -> Array:
    size = len(y)
    # Infinite margins make a point within k of an end sit that pass out.
    padded = jnp.pad(y, half_window, constant_values=jnp.inf)
    reaches = list(range(half_window, 0, -1) if decreasing else range(1, half_window + 1))
    reaches += [0] * (half_window % 2)  # a pass that changes nothing

    def clip(source: Array, target: Array, k: Array) -> Array:
        left = lax.dynamic_slice(source, [half_window - k], [size])
        right = lax.dynamic_slice(source, [half_window + k], [size])
        own, mean = source[half_window:-half_window], (left + right) / 2
        return lax.dynamic_update_slice(target, jnp.where(mean < own, mean, own), [half_window])

    # Two buffers that trade places let XLA update in place; one would be copied on every pass.
    def two_passes(buffers: tuple[Array, Array], k: Array) -> tuple[tuple[Array, Array], None]:
        second = clip(buffers[0], buffers[1], k[0])
        return (clip(second, buffers[0], k[1]), second), None

    pairs = jnp.asarray(reaches, jnp.uint32).reshape(-1, 2)
    (baseline, _), _ = lax.scan(two_passes, (padded, padded), pairs)
    return baseline[half_window:-half_window]


def _running_median(y: Array, half_window: int, length: int | Array) -> Array:
    index, offsets = jnp.arange(len(y)), jnp.arange(-half_window, half_window + 1)
    room = jnp.minimum(index, length - 1 - index)

    def median_at(values: Array, i: Array) -> Array:
        return median_where(values[i + offsets], jnp.abs(offsets) <= room[i])

    inner = lax.map(partial(median_at, y), index, batch_size=256)
    inner = jnp.where(room >= half_window, inner, y)
    # Near an end the window shrinks, and runs over the medians found so far.
    ends = jnp.concatenate([index[:half_window], jnp.maximum(length - 1 - index[:half_window], 0)])
    medians = inner.at[ends].set(jax.vmap(partial(median_at, inner))(ends))
    # Tukey's rule for the very last point.
    for end, inward in ((0, 1), (length - 1, -1)):
        near, far = medians[end + inward], medians[end + 2 * inward]
        medians = medians.at[end].set(jnp.median(jnp.stack([y[end], near, 3 * near - 2 * far])))
    return medians
