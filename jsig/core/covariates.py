"""Regression on a few terms that no penalty touches: an intercept, covariates, and an index."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.contracts import IMPOSSIBLE, Problem
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.numerics.linalg import matmul, ratio, square_root
from jsig.numerics.solvers.implicit import constant, with_derivative
from jsig.numerics.solvers.newton import Likelihood, Solution, minimise
from jsig.numerics.solvers.stationary import plain_optimum

UNSOLVED = Problem("the regression on the covariates or on the index did not converge")
DECISIVE_COVARIATE = Problem(
    "a covariate decided the outcome of some training patients outright, as a rare level without "
    "events does, so its coefficient is only known to be extreme. Merge rare levels",
    only_if_chosen=True,
)
# Too slight to move an estimate. It keeps one finite where a level has no event, or two agree.
SLIGHTEST_PENALTY = 1e-6
# A log odds or log hazard ratio beyond this, between neighbouring values of a covariate.
_DECISIVE = 6.0


class CovariateEffect(NamedTuple):
    """What covariates add to the scores. A missing value stands at the training mean."""

    mean: Float[Array, " q"]
    slopes: Float[Array, "scores q"]

    def on(self, features: Features) -> Float[Array, "n scores"]:
        assert features.covariates is not None
        return matmul(jnp.nan_to_num(features.covariates - self.mean), self.slopes.T)


class Terms(NamedTuple):
    """An intercept, then the covariates, imputed and standardized on the training rows."""

    rows: Float[Array, "terms n"]
    mean: Float[Array, " q"] | None = None
    factor: Float[Array, " q"] | None = None

    @classmethod
    def of(cls, data: TrainingSet) -> Terms:
        intercept = jnp.full_like(data.weight, data.outcome.has_intercept)[None]
        if (given := data.features.covariates) is None:
            return cls(intercept)
        weight = jnp.where(jnp.isnan(given), 0, data.weight[:, None])
        anchor = jnp.take_along_axis(given, weight.argmax(axis=0)[None], axis=0)[0]
        shifted = jnp.where(weight > 0, given - anchor, 0)  # exactly 0 if constant
        mean = jnp.nan_to_num(anchor) + ratio((weight * shifted).sum(axis=0), weight.sum(axis=0))
        centred = jnp.nan_to_num(given - mean)
        squares = (weight * jnp.where(weight > 0, centred, 0) ** 2).sum(axis=0)
        factor = ratio(1.0, square_root(ratio(squares, data.weight.sum())))
        return cls(jnp.concatenate([intercept, (centred * factor).T]), mean, factor)

    @property
    def penalty(self) -> Float[Array, " terms"]:
        return SLIGHTEST_PENALTY * (jnp.arange(len(self.rows)) > 0).astype(self.rows.dtype)

    def fit(
        self,
        likelihood: Likelihood,
        indices: Float[Array, "m rows n"] | None = None,
        on_indices: Array | float = SLIGHTEST_PENALTY,
    ) -> Solution:
        """Maximum likelihood. Each index has one slope for all its rows: the first row's last."""
        rows, penalty = self.rows, self.penalty
        if indices is not None:
            rows = jnp.pad(rows, ((0, len(indices)), (0, 0)))
            penalty = jnp.append(penalty, jnp.full(len(indices), on_indices, penalty.dtype))
        inputs = likelihood, rows, penalty, indices
        found = minimise(*constant(inputs[:3]), accuracy=1e-3, indices=constant(indices))
        point = with_derivative(found.coefficients, plain_optimum, found.coefficients, inputs)
        return found._replace(coefficients=point)

    def effects(
        self, data: TrainingSet, likelihood: Likelihood, point: Float[Array, "rows terms"]
    ) -> tuple[Float[Array, " scores"], CovariateEffect | None]:
        """The intercept of each score, and the covariates' effect in their own units."""
        intercepts = as_scores(data, likelihood, point[:, :1])[0]
        if self.mean is None or self.factor is None:
            return intercepts, None
        slopes = point[:, 1 : len(self.rows)] * self.factor * likelihood.unit
        slopes = jnp.pad(slopes, ((len(intercepts) - len(slopes), 0), (0, 0)))
        return intercepts, CovariateEffect(self.mean, slopes)


def as_scores(
    data: TrainingSet, likelihood: Likelihood, predictor: Float[Array, "rows m"]
) -> Float[Array, "m scores"]:
    scores = ((predictor + likelihood.base) * likelihood.unit).T
    return for_every_class(data, scores) if data.outcome.n_scores > 1 else scores


def for_every_class(data: TrainingSet, predictor: Float[Array, "m rows"]) -> Array:
    """With two classes a predictor is the second's score. A class with no row is impossible."""
    scores = jnp.pad(predictor, ((0, 0), (data.n_classes - predictor.shape[1], 0)))
    return jnp.where(data.class_counts() > 0, scores, IMPOSSIBLE)


def is_decisive(data: TrainingSet, terms: Terms, effect: CovariateEffect) -> Array:
    """Whether the odds or hazard differ beyond belief between levels, or over one deviation."""
    given = data.features.covariates
    assert given is not None and terms.factor is not None
    is_level = ((given == 0) | (given == 1) | jnp.isnan(given)).all(axis=0)
    reach = jnp.ptp(jnp.pad(effect.slopes, ((1, 0), (0, 0))), axis=0)
    is_extreme = reach * jnp.where(is_level, 1, ratio(1.0, terms.factor)) > _DECISIVE
    return is_extreme.any() & data.outcome.scores_are_log_ratios
