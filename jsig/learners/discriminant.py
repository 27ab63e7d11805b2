"""Gaussian classifiers with full covariance matrices."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import Range, hyper
from jsig.core.contracts import Problem, Problems, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.moments import Moments, moments
from jsig.core.per_class import LearnerWithPriors
from jsig.learners.linear import Linear, LinearModel, LinearParams
from jsig.numerics.linalg import matmul, principal_axes, ratio

_REMEDY = (
    "Select fewer features first, as with jsig.top_k, or shrink the covariance with shrinkage=0.1"
)
LDA_SHORT_OF_SAMPLES = Problem(
    f"lda has too few training samples for its features: it needs one for each feature and one "
    f"for each class. {_REMEDY}",
    "error",
)
QDA_SHORT_OF_SAMPLES = Problem(
    f"qda has too few training samples for its features: every class needs more samples than "
    f"there are features. {_REMEDY}",
    "error",
)


class Covariance(NamedTuple):
    """`(1 - shrinkage) S + shrinkage I` by its principal axes, never as a p x p matrix."""

    axes: Float[Array, "r p"]
    along: Float[Array, " r"]
    across: Array  # the variance in all directions that the axes do not span

    @classmethod
    def of(cls, residuals: Array, weight: Array, freedom: Array, shrinkage: float) -> "Covariance":
        squares, axes = principal_axes(residuals * jnp.sqrt(ratio(weight, freedom))[:, None])
        # Duplicated genes leave directions without variance even where samples are plenty.
        floor = 100 * jnp.finfo(residuals.dtype).eps
        along = jnp.maximum((1 - shrinkage) * squares + shrinkage, floor)
        return cls(axes, along, jnp.where(shrinkage > 0, jnp.maximum(shrinkage, floor), 1.0))

    def solve(self, vectors: Float[Array, "m p"]) -> Float[Array, "m p"]:
        projected = matmul(vectors, self.axes.T)
        solved = matmul(projected / self.along, self.axes)
        if self.axes.shape[0] == self.axes.shape[1]:
            return solved
        return solved + (vectors - matmul(projected, self.axes)) / self.across

    def log_determinant(self) -> Array:
        """Up to a constant that all classes share."""
        return jnp.log(self.along).sum()


def _residuals(data: TrainingSet, stats: Moments, spread: Array) -> Float[Array, "n p"]:
    residuals = (data.features.dense() - stats.mean - stats.deviation[data.y]) / spread
    return jnp.where(stats.varies, residuals, 0)


class LDA(LinearModel, LearnerWithPriors, name="lda"):
    """Linear discriminant analysis with the unbiased pooled covariance, as in R's MASS.

    Args:
        shrinkage: From 0 to 1. The covariance S becomes (1 - shrinkage) S + shrinkage diag(S),
            so 1 is `dlda`. With 0, more features than samples less classes is an error.
        priors: As for `dlda`.
    """

    shrinkage: float = hyper(default=0.0, simpler="larger", range=Range(0, 1))

    has_gradient: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> LinearParams:
        stats = moments(data)
        spread = jnp.sqrt(stats.noise_variance())
        residuals = _residuals(data, stats, spread)
        covariance = Covariance.of(residuals, data.weight, stats.within_freedom, self.shrinkage)
        solved = covariance.solve(stats.deviation / spread)
        coefficients = jnp.where(stats.varies, solved / spread, 0)
        intercept = self.log_priors(stats.count) - (coefficients * stats.deviation).sum(axis=1) / 2
        freedom = (data.weight > 0).sum() - (stats.count > 0).sum()
        is_singular = (self.shrinkage == 0) & (freedom < stats.varies.sum())
        linear = Linear(coefficients, stats.mean, intercept)
        return LinearParams(linear, spread, {LDA_SHORT_OF_SAMPLES: is_singular})


class QDAParams(NamedTuple):
    mean: Float[Array, "classes p"]
    spread: Float[Array, " p"]
    used: Bool[Array, " p"]
    covariance: Covariance  # one for each class
    log_prior: Float[Array, " classes"]
    problems: Problems


class QDA(LearnerWithPriors, name="qda"):
    """Quadratic discriminant analysis with an unbiased covariance per class, as in R's MASS.

    Args:
        shrinkage: From 0 to 1. Each covariance S_k becomes (1 - shrinkage) S_k + shrinkage D,
            where D holds the pooled variances, so 1 is `dlda`. With 0, a class that has no more
            samples than there are features is an error.
        priors: As for `dlda`.
    """

    shrinkage: float = hyper(default=0.0, simpler="larger", range=Range(0, 1))

    has_gradient: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> QDAParams:
        stats, weights = moments(data), data.class_weights()
        spread = jnp.sqrt(stats.noise_variance())
        covariance = jax.vmap(Covariance.of, (None, 0, 0, None))(
            _residuals(data, stats, spread), weights, stats.count - 1, self.shrinkage
        )
        rows = (weights > 0).sum(axis=1)
        is_singular = (self.shrinkage == 0) & ((rows > 0) & (rows <= stats.varies.sum())).any()
        means, log_prior = stats.mean + stats.deviation, self.log_priors(stats.count)
        problems = {QDA_SHORT_OF_SAMPLES: is_singular}
        return QDAParams(means, spread, stats.varies, covariance, log_prior, problems)

    def scores(self, params: QDAParams, features: Features) -> Array:
        def log_density(mean: Array, covariance: Covariance) -> Array:
            offsets = jnp.where(params.used, (features.dense() - mean) / params.spread, 0)
            distance = (offsets * covariance.solve(offsets)).sum(axis=1)
            return -(distance + covariance.log_determinant()) / 2

        return params.log_prior + jax.vmap(log_density)(params.mean, params.covariance).T

    def relevance(self, params: QDAParams, features: Features) -> Relevance:
        return Relevance.of(params.used, params.mean.std(axis=0) / params.spread)
