"""Sliding windows and medians along the last axis, in the library that the arrays come from.

Feature maps use NumPy, which has nothing to compile. Given JAX's arrays, the same stages go under
`jit`. Each takes `length`, the number of real points, so that padded spectra can share a call.
"""

import operator
from collections.abc import Callable
from functools import reduce
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

Array = Any
Length = int | Array | None


def library(*values: Any) -> Any:
    """NumPy, unless one of the values belongs to another library of arrays."""
    spaces = (own.__array_namespace__() for own in values if hasattr(own, "__array_namespace__"))
    return next((space for space in spaces if space is not np), np)


def as_intensity(intensity: ArrayLike, length: Length = None, *others: Any) -> Array:
    """A floating-point vector; or a row for each of a column of lengths."""
    y = library(intensity, length, *others).asarray(intensity)
    if y.ndim != max(np.ndim(length), 1):
        raise ValueError(f"expected the intensities of one spectrum, got shape {y.shape}")
    return y if y.dtype.kind == "f" and y.dtype.itemsize >= 4 else y.astype(float)


def end_of(y: Array, length: Length) -> Array:
    """`length`, with the axes of `y`."""
    end = library(y).asarray(y.shape[-1] if length is None else length, "int32")
    return end.reshape(*y.shape[:-1], 1)


def is_real(y: Array, length: Length) -> Array:
    """Which points are not padding."""
    return library(y).arange(y.shape[-1], dtype="int32") < end_of(y, length)


def padded(y: Array, before: int, after: int, value: float = 0) -> Array:
    xp = library(y)
    left, right = (xp.full((*y.shape[:-1], size), value, y.dtype) for size in (before, after))
    return xp.concatenate([left, y, right], axis=-1)


def replaced(y: Array, places: Array, values: Array) -> Array:
    """`y` with `values` at `places`. A NumPy array is itself changed."""
    if (xp := library(y)) is not np:
        return xp.put_along_axis(y, places, values, -1, inplace=False)
    np.put_along_axis(y, places, values, -1)
    return y


def neighbours(y: Array, reach: int) -> list[Array]:
    """y[i + k] at every i, for k from -reach to reach; 0 past the ends."""
    wide = padded(y, reach, reach)
    return [wide[..., k : k + y.shape[-1]] for k in range(2 * reach + 1)]


def weighted_sum(y: Array, weights: np.ndarray) -> Array:
    """A short symmetric filter, as a sum of slices."""
    weights, reach = weights.astype(y.dtype), len(weights) // 2
    points = neighbours(y, reach)
    pairs = (weights[k] * (points[k] + points[-1 - k]) for k in range(reach) if weights[k])
    return reduce(operator.iadd, pairs, weights[reach] * y)


def sliding_max(y: Array, first: int, last: int) -> Array:
    """The largest of y[i + first], ..., y[i + last] at every i."""
    return _slide(library(y).maximum, -np.inf, y, first, last)


def sliding_min(y: Array, first: int, last: int) -> Array:
    """The smallest of y[i + first], ..., y[i + last] at every i."""
    return _slide(library(y).minimum, np.inf, y, first, last)


def _slide(combine: Callable, neutral: float, y: Array, first: int, last: int) -> Array:
    """Windows of 1, 2, 4, ... points: log(width) passes."""
    size, width, before = y.shape[-1], last - first + 1, max(-first, 0)
    y, covered = padded(y, before, max(last, 0), neutral), 1
    while covered < width:
        step = min(covered, width - covered)
        y = combine(y[..., :-step], y[..., step:])
        covered += step
    return y[..., before + first :][..., :size]


def median_where(values: Array, where: Array) -> Array:
    """The median along the last axis of the values that `where` marks; 0 if none."""
    xp = library(values)
    ordered, count = xp.sort(xp.where(where, values, np.inf), axis=-1), where.sum(-1)
    middle = xp.take_along_axis(ordered, xp.stack([(count - 1) // 2, count // 2], -1), axis=-1)
    return xp.where(count > 0, middle.sum(-1) / 2, 0)


def check_choice(what: str, given: object, choices: tuple) -> None:
    """Refuse an unknown method, and list the known ones."""
    if given not in choices:
        raise ValueError(f"{what} must be one of {', '.join(map(repr, choices))}; got {given!r}")


def check_window(what: str, half_window: int) -> None:
    """Refuse a window that is not a whole, positive number of points."""
    if half_window != int(half_window) or half_window < 1:
        raise ValueError(f"{what} must be a whole number of points, 1 or more; got {half_window}")
