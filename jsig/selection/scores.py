"""Scores of single features; higher is better.

A feature that separates the classes without varying inside them scores infinity. A constant or
masked feature scores minus infinity, and is never selected. With more than two classes, the
two-sample scores take the class that stands out most from the rest.
"""

import functools
from collections.abc import Callable

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.contrasts import Contrast, one_against_rest
from jsig.core.data import TrainingSet
from jsig.core.linalg import ratio
from jsig.core.moments import Moments, moments

Score = Callable[[TrainingSet], Float[Array, " p"]]


def f_statistic(data: TrainingSet) -> Array:
    """One-way analysis of variance."""
    stats = moments(data)
    between = ratio(stats.between_squares, (stats.count > 0).sum() - 1)
    return jnp.where(stats.varies, ratio(between, stats.pooled_variance(), jnp.inf), -jnp.inf)


def t_statistic(data: TrainingSet) -> Array:
    """Student's |t|, with a pooled variance."""
    if data.n_classes == 2:
        # t squared is F, which needs no variance per class.
        f = f_statistic(data)
        return jnp.where(f >= 0, jnp.sqrt(jnp.maximum(f, 0)), -jnp.inf)

    def standard_error(pair: Contrast) -> Array:
        pooled = ratio(pair.squares + pair.rest_squares, pair.count + pair.rest_count - 2)
        return jnp.sqrt(pooled * (ratio(1.0, pair.count) + ratio(1.0, pair.rest_count)))

    return _strongest_contrast(moments(data), standard_error)


def welch_statistic(data: TrainingSet) -> Array:
    """Welch's |t|, with a variance for each side."""
    return _strongest_contrast(
        moments(data),
        lambda pair: jnp.sqrt(
            ratio(pair.variance, pair.count) + ratio(pair.rest_variance, pair.rest_count)
        ),
    )


def signal_to_noise(data: TrainingSet) -> Array:
    """|difference of means| / sum of standard deviations (Golub et al. 1999)."""
    return _strongest_contrast(moments(data), Contrast.summed_deviations)


def _strongest_contrast(stats: Moments, noise: Callable[[Contrast], Array]) -> Array:
    pair = one_against_rest(stats)
    gap = jnp.abs(pair.gap)
    strength = ratio(gap, noise(pair), jnp.where(gap > 0, jnp.inf, 0))
    return jnp.where(stats.varies, functools.reduce(jnp.maximum, strength), -jnp.inf)


SCORES: dict[str, Score] = {
    "t": t_statistic,
    "welch": welch_statistic,
    "f": f_statistic,
    "snr": signal_to_noise,
}
