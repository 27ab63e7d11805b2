"""Mutual information, with each feature cut into low, middle and high."""

from typing import NamedTuple

import jax.numpy as jnp
from jax.scipy.special import xlogy
from jaxtyping import Array, Bool, Float

from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.numerics.linalg import matmul, ratio


class Levels(NamedTuple):
    """1 where a value lies more than half a standard deviation from the training mean."""

    low: Float[Array, "n p"]
    high: Float[Array, "n p"]
    varies: Bool[Array, " p"]

    @classmethod
    def of(cls, data: TrainingSet) -> "Levels":
        stats = moments(data)
        deviation, cut = data.features.dense() - stats.mean, jnp.sqrt(stats.variance()) / 2
        low, high = deviation < -cut, deviation > cut
        return cls(low.astype(cut.dtype), high.astype(cut.dtype), stats.varies)

    def states(self, column: Array) -> Float[Array, "3 n"]:
        low, high = self.low[:, column], self.high[:, column]
        return jnp.stack([low, 1 - low - high, high])

    def information(self, weights: Float[Array, "states n"]) -> Float[Array, " p"]:
        """In nats, with a variable given as each row's weight under its own state."""
        shares = ratio(weights, weights.sum())
        own, low, high = shares.sum(axis=1), matmul(shares, self.low), matmul(shares, self.high)
        joint = jnp.stack([low, jnp.maximum(own[:, None] - low - high, 0), high])
        levels = joint.sum(axis=1)
        entropies = xlogy(joint, joint).sum(axis=(0, 1)) - xlogy(levels, levels).sum(axis=0)
        return jnp.maximum(entropies - xlogy(own, own).sum(), 0)


def mutual_information(data: TrainingSet) -> Array:
    """Between the class and the three levels, as Ding and Peng (2005) cut them."""
    levels = Levels.of(data)
    return jnp.where(levels.varies, levels.information(data.class_weights()), -jnp.inf)
