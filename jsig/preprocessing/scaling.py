"""Scaling of samples and of features."""

from typing import ClassVar, Literal, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.contracts import FixedStep, Relevance, Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.linalg import ratio
from jsig.core.moments import moments


class ScaleSamples(FixedStep, name="scale_samples"):
    """Give each sample mean 0 and standard deviation 1 over its features.

    This removes differences in brightness between arrays. Missing values are skipped, and a
    flat sample becomes all zeros. The signature then needs every feature that entered the step.
    """

    missing_values: ClassVar[Literal["passed on"]] = "passed on"

    def transform(self, params: None, features: Features) -> Features:
        values = features.dense()
        seen = features.mask & ~jnp.isnan(values)
        count = seen.sum(axis=1, keepdims=True, dtype=values.dtype)
        mean = ratio(jnp.where(seen, values, 0).sum(axis=1, keepdims=True), count)
        squares = jnp.where(seen, (values - mean) ** 2, 0).sum(axis=1, keepdims=True)
        spread = jnp.sqrt(ratio(squares, count - 1))
        is_flat = spread <= 8 * jnp.finfo(values.dtype).eps * jnp.abs(mean)
        return features.with_values((values - mean) * jnp.where(is_flat, 0, 1 / spread))

    def trace_back(self, params: None, features: Features, relevance: Relevance) -> Relevance:
        return relevance._replace(needed=features.mask)


class Scaling(NamedTuple):
    mean: Float[Array, " p"]
    factor: Float[Array, " p"]
    varies: Array


class Standardize(Step, name="standardize"):
    """Give each feature mean 0 and standard deviation 1 on the training rows.

    The variance has divisor n, as in scikit-learn and glmnet. Constant features are dropped.
    """

    uses_labels: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> Scaling:
        stats = moments(data)
        spread = jnp.sqrt(ratio(stats.total_squares, stats.count.sum()))
        return Scaling(stats.mean, ratio(1.0, spread, 1.0), stats.varies)

    def transform(self, params: Scaling, features: Features) -> Features:
        return features.rescaled(params.mean, params.factor).masked(params.varies)

    def trace_back(self, params: Scaling, features: Features, relevance: Relevance) -> Relevance:
        if relevance.coefficients is None:
            return relevance
        return relevance._replace(coefficients=relevance.coefficients * params.factor)
