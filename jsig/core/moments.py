"""Weighted means and variances per class, as matrix products that all folds share."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.data import TrainingSet
from jsig.numerics.linalg import matmul, ratio
from jsig.outcomes import Classes

# A feature that varies only between classes keeps this share of its variance within them.
_SMALLEST_WITHIN_SHARE = 1e-4


class Moments(NamedTuple):
    """Statistics of the training rows. Under `jit`, fields that go unused cost nothing.

    Sums of squares that rounding alone could explain are exactly 0, or features that are
    constant in a fold would win every ranking.
    """

    count: Float[Array, " classes"]  # type: ignore[assignment]
    mean: Float[Array, " p"]
    deviation: Float[Array, "classes p"]  # class mean less overall mean
    class_squares: Float[Array, "classes p"]
    within_squares: Float[Array, " p"]
    between_squares: Float[Array, " p"]
    total_squares: Float[Array, " p"]
    varies: Bool[Array, " p"]  # unmasked, and not constant

    @property
    def within_freedom(self) -> Array:
        return self.count.sum() - (self.count > 0).sum()

    def variance(self) -> Float[Array, " p"]:
        return ratio(self.total_squares, self.count.sum() - 1)

    def pooled_variance(self) -> Float[Array, " p"]:
        return ratio(self.within_squares, self.within_freedom)

    def class_variance(self) -> Float[Array, "classes p"]:
        return ratio(self.class_squares, self.count[:, None] - 1)

    def noise_variance(self) -> Float[Array, " p"]:
        """The pooled variance, kept positive so that a classifier can divide by it."""
        floor = _SMALLEST_WITHIN_SHARE * ratio(self.total_squares, self.count.sum())
        return jnp.where(self.varies, jnp.maximum(self.pooled_variance(), floor), 1)


def moments(data: TrainingSet) -> Moments:
    """Weights count as frequencies, and variances are unbiased. Other outcomes make one class."""
    features = data.features
    weights = data.class_weights() if isinstance(data.outcome, Classes) else data.weight[None]
    anchor, values, squares = features.centred()
    count = weights.sum(axis=1)
    total_count = count.sum()

    class_mean = matmul(weights * ratio(1.0, count)[:, None], values)
    mean = sum_rows(ratio(count, total_count)[:, None] * class_mean)
    deviation = jnp.where(count[:, None] > 0, class_mean - mean, 0)
    explained = count[:, None] * class_mean**2
    raw_squares = matmul(data.weight, squares)
    raw_class_squares = matmul(weights, squares)

    eps = jnp.finfo(values.dtype).eps

    def beyond_rounding(centred: Array, raw: Array, rows: Array) -> Array:
        rounding = eps * (16 + len(values) / 2) * raw + rows * (2 * eps * anchor) ** 2
        return jnp.where(features.mask & (centred > rounding), centred * features.scale**2, 0)

    total = beyond_rounding(raw_squares - total_count * mean**2, raw_squares, total_count)
    varies = total > 0
    deviation = jnp.where(varies, deviation * features.scale, 0)
    return Moments(
        count=count,
        mean=jnp.where(features.mask, (mean + anchor) * features.scale + features.offset, 0),
        deviation=deviation,
        class_squares=beyond_rounding(
            raw_class_squares - explained, raw_class_squares, count[:, None]
        ),
        within_squares=beyond_rounding(raw_squares - sum_rows(explained), raw_squares, total_count),
        between_squares=sum_rows(count[:, None] * deviation**2),
        total_squares=total,
        varies=varies,
    )


def sum_rows(per_class: Float[Array, "classes p"]) -> Float[Array, " p"]:
    """Sum over classes. A few rows are added one by one, which XLA fuses with what surrounds it."""
    if len(per_class) > 8:
        return per_class.sum(axis=0)
    return sum(per_class[1:], start=per_class[0])
