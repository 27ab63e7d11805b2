"""Probabilistic quotient normalisation."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.contracts import Problem
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.quantiles import quantile
from jsig.steps.preprocessing.distributions import SampleStep

NEGATIVE = Problem(
    "pqn needs intensities, which are never negative. Put it before any log", "error"
)


class PQN(SampleStep, name="pqn"):
    """Undo each sample's dilution, by probabilistic quotient normalisation (Dieterle et al. 2006).

    The reference is each feature's median over the training samples, once all have the same total.
    A sample is divided by the median of its quotients with the reference, over the features that
    are above 0 in both. The reference is stored, so a new sample is normalised on its own.
    """

    def fit(self, data: TrainingSet, key: Array) -> Float[Array, " p"]:
        values = data.features.dense()
        totals = jnp.nansum(values, axis=1)
        shares = values * ratio(1.0, totals)[:, None]
        order = shares.argsort(axis=0)
        ordered = jnp.take_along_axis(shares, order, axis=0)
        below = jnp.where(jnp.isnan(ordered), 0, jnp.asarray(data.weight)[order]).cumsum(axis=0)
        # Where the weights part evenly, the median lies between two values.
        ends = jnp.stack([(below > half * below[-1]).argmax(axis=0) for half in (0.49999, 0.50001)])
        median = jnp.where(
            below[-1] > 0, jnp.take_along_axis(ordered, ends, axis=0).mean(axis=0), 0
        )
        return (
            median * matmul(data.weight, jnp.where(data.weight > 0, totals, 0)) / data.weight.sum()
        )

    def transform(self, params: Float[Array, " p"], features: Features) -> Features:
        values = features.dense()
        shared = (values > 0) & (params > 0)
        dilution = jax.vmap(quantile, (0, 0, None))(ratio(values, params), shared, 0.5)
        return features.with_values(values * ratio(1.0, dilution, 1.0)[:, None])

    def rejected(self, features: Features) -> dict[Problem, Array]:
        return {NEGATIVE: features.dense() < 0}
