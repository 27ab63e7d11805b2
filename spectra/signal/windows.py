"""Sliding windows and medians, in the forms that XLA runs fast.

Every stage takes `length`, the number of real points of a padded vector, so that spectra of
different lengths share one compilation.
"""

from collections.abc import Callable
from functools import reduce

import jax.numpy as jnp
import numpy as np
from jax import Array, lax
from jax.typing import ArrayLike

Length = int | Array | None


def as_intensity(intensity: ArrayLike) -> Array:
    """A floating-point vector."""
    intensity = jnp.asarray(intensity)
    if intensity.ndim != 1:
        raise ValueError(
            f"expected the intensities of one spectrum, got shape {intensity.shape}; "
            "use jax.lax.map for many"
        )
    return intensity if jnp.issubdtype(intensity.dtype, jnp.floating) else intensity.astype(float)


def is_real(y: Array, length: Length) -> Array:
    """Which points are not padding."""
    return jnp.arange(len(y)) < (len(y) if length is None else length)


def neighbours(y: Array, reach: int) -> list[Array]:
    """y[i + k] at every i, for k from -reach to reach; 0 past the ends."""
    padded = jnp.pad(y, reach)
    return [padded[k : k + len(y)] for k in range(2 * reach + 1)]


def weighted_sum(y: Array, weights: np.ndarray) -> Array:
    """A short centred filter, as a sum of slices: twice as fast as a convolution."""
    terms = zip(weights.astype(y.dtype), neighbours(y, len(weights) // 2), strict=True)
    return reduce(jnp.add, (weight * points for weight, points in terms if weight))


def sliding_max(y: Array, first: int, last: int) -> Array:
    """The largest of y[i + first], ..., y[i + last] at every i."""
    return _slide(jnp.maximum, -jnp.inf, y, first, last)


def sliding_min(y: Array, first: int, last: int) -> Array:
    """The smallest of y[i + first], ..., y[i + last] at every i."""
    return _slide(jnp.minimum, jnp.inf, y, first, last)


def _slide(combine: Callable, neutral: float, y: Array, first: int, last: int) -> Array:
    """Windows of 1, 2, 4, ... points: log(width) passes, where `reduce_window` makes width."""
    size, width, before = len(y), last - first + 1, max(-first, 0)
    y = jnp.pad(y, (before, max(last, 0)), constant_values=neutral)
    covered = 1
    while covered < width:
        step = min(covered, width - covered)
        y = combine(y[:-step], y[step:])
        covered += step
    return y[before + first :][:size]


def median_where(values: Array, where: Array) -> Array:
    """The exact median along the last axis of the values that `where` marks; 0 if none.

    The middle value is built bit by bit, by counting: many times faster than XLA's sort.
    """
    n_bits = 8 * values.dtype.itemsize
    unsigned = jnp.dtype(f"uint{n_bits}")
    sign = jnp.asarray(1 << (n_bits - 1), unsigned)
    values = jnp.where(where, values, jnp.inf)
    bits = lax.bitcast_convert_type(values, unsigned)
    keys = jnp.where(bits >= sign, ~bits, bits | sign)  # ordered as the floats are
    count = where.sum(-1, dtype=jnp.int32)

    def try_bit(_: Array, state: tuple[Array, Array]) -> tuple[Array, Array]:
        key, bit = state
        below = (keys < (key | bit)[..., None]).sum(-1, dtype=jnp.int32)
        return jnp.where(2 * below < count, key | bit, key), bit >> 1

    key, _ = lax.fori_loop(0, n_bits, try_bit, (jnp.zeros(count.shape, unsigned), sign))
    lower = lax.bitcast_convert_type(jnp.where(key >= sign, key ^ sign, ~key), values.dtype)
    above = keys > key[..., None]
    next_up = jnp.where(above, values, jnp.inf).min(-1)
    upper = jnp.where(2 * (~above).sum(-1, dtype=jnp.int32) > count, lower, next_up)
    return jnp.where(count > 0, (lower + upper) / 2, 0)


def check_choice(what: str, given: object, choices: tuple) -> None:
    """Refuse an unknown method, and list the known ones."""
    if given not in choices:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, choices))}; got {given!r}")


def check_window(what: str, half_window: int) -> None:
    """Refuse a window that is not a whole, positive number of points."""
    if half_window != int(half_window) or half_window < 1:
        raise ValueError(f"{what} must be a whole number of points, 1 or more; got {half_window}")
