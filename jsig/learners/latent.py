"""What the Bayesian classifiers share: standardized genes, and a latent function for each task."""

from typing import Any, ClassVar, NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.combinators.reductions import class_scores, pooled_relevance, real_tasks, task_signs
from jsig.core.contracts import Problems, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.per_class import LearnerWithClassWeights
from jsig.learners.kernels import Basis, Kernel
from jsig.numerics.linalg import matmul
from jsig.numerics.solvers.normal_tails import probit_scores
from jsig.steps.preprocessing.scaling import Scaling, Standardize

_SCHEME = "one_vs_rest"
_STANDARDIZE = Standardize()


class LatentParams(NamedTuple):
    scaling: Scaling
    present: Bool[Array, " classes"]
    fitted: Any


class LatentClassifier(LearnerWithClassWeights):
    """A two-class model of standardized features, since its priors need a scale to be stated on.

    Two classes make one task. More make one for each class against the rest, and share whatever
    does not depend on the labels. Subclasses define the methods that end in `_tasks`.
    """

    has_gradient: ClassVar[bool] = False

    def fit_tasks(self, data: TrainingSet, signs: Float[Array, "tasks n"], key: Array) -> Any:
        """A record whose `problems` has a flag for each task."""
        raise NotImplementedError

    def log_odds_of_tasks(self, fitted: Any, features: Features) -> Float[Array, "n tasks"]:
        raise NotImplementedError

    def relevance_of_tasks(self, fitted: Any, features: Features) -> Relevance:
        """With a leading axis over the tasks; `coefficients` are slopes of the latent function."""
        raise NotImplementedError

    def fit(self, data: TrainingSet, key: Array) -> LatentParams:
        data = self.weighted(data)
        scaling = _STANDARDIZE.fit(data, key)
        features = _STANDARDIZE.transform(scaling, data.features)
        present = data.class_counts() > 0
        signs = jnp.asarray(task_signs(_SCHEME, data.n_classes), features.values.dtype)
        # The task of an absent class has no finite optimum, so another stands in for it.
        real = real_tasks(_SCHEME, present)
        signs = jnp.where(real[:, None], signs, signs[real.argmax()])[:, data.y]
        return LatentParams(
            scaling, present, self.fit_tasks(data.with_features(features), signs, key)
        )

    def standardized(self, params: LatentParams, features: Features) -> Features:
        return _STANDARDIZE.transform(params.scaling, features)

    def scores(self, params: LatentParams, features: Features) -> Array:
        log_odds = self.log_odds_of_tasks(params.fitted, self.standardized(params, features))
        return scores_of_tasks(log_odds, params.present)

    def relevance(self, params: LatentParams, features: Features) -> Relevance:
        each = self.relevance_of_tasks(params.fitted, self.standardized(params, features))
        real, slopes = real_tasks(_SCHEME, params.present), each.coefficients
        if slopes is not None:
            slopes = jnp.where(real[:, None], slopes, 0)
            slopes = jnp.concatenate([-slopes, slopes]) / 2 if len(slopes) == 1 else slopes
        relevance = pooled_relevance(each, real)._replace(coefficients=slopes)
        return _STANDARDIZE.trace_back(params.scaling, features, relevance)

    def problems(self, params: LatentParams) -> Problems:
        real, found = real_tasks(_SCHEME, params.present), params.fitted.problems
        return {problem: (flags & real).any() for problem, flags in found.items()}


def scores_of_tasks(log_odds: Float[Array, "n tasks"], present: Array) -> Float[Array, "n classes"]:
    return class_scores(_SCHEME, log_odds, present, margins=False)


def probit_log_odds(latent: Array) -> Array:
    sides = probit_scores(latent)
    return sides[..., 1] - sides[..., 0]


def training_rows(data: TrainingSet) -> Float[Array, "n p"]:
    """The matrix, with zeros in the rows that are held out."""
    return jnp.where((data.weight > 0)[:, None], data.features.dense(), 0)


def linear_latent(slopes: Float[Array, "tasks p"], features: Features) -> Float[Array, "n tasks"]:
    return features.project(slopes, jnp.zeros_like(features.offset))


def kernel_relevance(kernel: Kernel, basis: Basis, weights: Float[Array, " n"]) -> Relevance:
    """As for `svm`: how far the latent function's norm changes when a feature is left out."""
    pairs = jnp.outer(weights, weights)
    change = kernel.change_without_each_feature(basis.rows, basis.count, pairs)
    return Relevance.of(basis.mask & (weights != 0).any(), jnp.sqrt(jnp.abs(change)))


def is_flat(latent: Float[Array, "tasks n"], weight: Array) -> Bool[Array, " tasks"]:
    """Whether the training rows' probabilities differ by too little to tell any two apart."""
    share = weight / weight.sum()
    return matmul((latent - matmul(latent, share)[:, None]) ** 2, share) < 1e-4
