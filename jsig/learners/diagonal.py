"""Gaussian classifiers that treat features as independent."""

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import POSITIVE, hyper
from jsig.core.contracts import Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.moments import Moments, moments
from jsig.core.per_class import LearnerWithPriors
from jsig.learners.linear import Linear, LinearModel, LinearParams
from jsig.numerics.linalg import ratio


class DLDA(LinearModel, LearnerWithPriors, name="dlda"):
    """Diagonal linear discriminant analysis (Dudoit, Fridlyand and Speed 2002).

    Each class is Gaussian with its own means and the pooled, unbiased variance of each feature:
    score_k = log prior_k - sum_j (x_j - mean_kj)^2 / (2 variance_j).

    Args:
        priors: A dict by class label, a list in sorted class order, or "equal". The default is
            each class's share of the training rows.
    """

    def fit(self, data: TrainingSet, key: Array) -> LinearParams:
        stats = moments(data)
        variance = stats.noise_variance()
        coefficients = stats.deviation / variance
        intercept = self.log_priors(stats.count) - (coefficients * stats.deviation).sum(axis=1) / 2
        return LinearParams(Linear(coefficients, stats.mean, intercept), jnp.sqrt(variance), {})


class DiagonalGaussians(NamedTuple):
    mean: Float[Array, "classes p"]
    variance: Float[Array, "classes p"]
    used: Bool[Array, " p"]
    log_prior: Float[Array, " classes"]


class _DiagonalQuadratic(LearnerWithPriors):
    def class_variance(self, stats: Moments) -> Float[Array, "classes p"]:
        raise NotImplementedError

    def fit(self, data: TrainingSet, key: Array) -> DiagonalGaussians:
        stats = moments(data)
        variance = jnp.where(stats.varies, self.class_variance(stats), 1)
        means = stats.mean + stats.deviation
        return DiagonalGaussians(means, variance, stats.varies, self.log_priors(stats.count))

    def scores(self, params: DiagonalGaussians, features: Features) -> Array:
        # Expanding the square into matrix products would cancel badly where a variance is tiny.
        distance = (features.dense()[:, None] - params.mean) ** 2 / params.variance
        log_volume = jnp.log(params.variance / params.variance.max(axis=0)).sum(axis=-1)
        return params.log_prior - (jnp.where(params.used, distance, 0).sum(-1) + log_volume) / 2

    def relevance(self, params: DiagonalGaussians, features: Features) -> Relevance:
        separation = params.mean.std(axis=0) / jnp.sqrt(params.variance.mean(axis=0))
        return Relevance.of(params.used, separation)


class DQDA(_DiagonalQuadratic, name="dqda"):
    """Diagonal quadratic discriminant analysis: `dlda` with an unbiased variance for each class.

    Where a class does not vary in a feature, it takes the pooled variance.

    Args:
        priors: As for `dlda`.
    """

    def class_variance(self, stats: Moments) -> Array:
        own = stats.class_variance()
        return jnp.where(own > 0, own, stats.noise_variance())


class NaiveBayes(_DiagonalQuadratic, name="naive_bayes"):
    """Gaussian naive Bayes with maximum-likelihood variances, as scikit-learn's `GaussianNB`.

    Args:
        smoothing: This share of the largest feature variance is added to every variance.
        priors: As for `dlda`.
    """

    smoothing: float = hyper(default=1e-9, simpler="larger", range=POSITIVE)

    def class_variance(self, stats: Moments) -> Array:
        widest = ratio(stats.total_squares, stats.count.sum()).max()
        return ratio(stats.class_squares, stats.count[:, None]) + self.smoothing * widest
