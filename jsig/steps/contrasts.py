"""Two-sample statistics of each class against all the others."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.moments import Moments
from jsig.numerics.linalg import matmul, ratio


class Contrast(NamedTuple):
    count: Float[Array, "classes 1"]  # type: ignore[assignment]
    rest_count: Float[Array, "classes 1"]
    gap: Float[Array, "classes p"]  # the class's mean less that of the rest
    midpoint: Float[Array, "classes p"]  # between the two means, less the overall mean
    squares: Float[Array, "classes p"]
    rest_squares: Float[Array, "classes p"]

    @property
    def variance(self) -> Array:
        return ratio(self.squares, self.count - 1)

    @property
    def rest_variance(self) -> Array:
        return ratio(self.rest_squares, self.rest_count - 1)

    def summed_deviations(self) -> Array:
        return jnp.sqrt(self.variance) + jnp.sqrt(self.rest_variance)


def one_against_rest(stats: Moments) -> Contrast:
    count = stats.count[:, None]
    rest_count = count.sum() - count
    rest_deviation = -ratio(count, rest_count) * stats.deviation
    if len(count) == 2:
        rest_squares = stats.class_squares[::-1]
    else:
        others = 1 - jnp.eye(len(count))
        about_overall = matmul(others, count * stats.deviation**2)
        between = about_overall - rest_count * rest_deviation**2
        rounding = 16 * jnp.finfo(between.dtype).eps * about_overall
        rest_squares = matmul(others, stats.class_squares) + jnp.where(
            between > rounding, between, 0
        )
    return Contrast(
        count=count,
        rest_count=rest_count,
        gap=stats.deviation - rest_deviation,
        midpoint=(stats.deviation + rest_deviation) / 2,
        squares=stats.class_squares,
        rest_squares=rest_squares,
    )
