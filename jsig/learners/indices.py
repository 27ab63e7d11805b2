"""Survival or a value from a weighted sum of genes: the compound covariate and superpc."""

from typing import ClassVar

import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import COUNT, hyper, static, upper_bound
from jsig.core.covariates import SLIGHTEST_PENALTY, UNSOLVED, Terms, as_scores
from jsig.core.data import TrainingSet
from jsig.core.moments import Moments, moments
from jsig.learners.linear import Linear, LinearModel, LinearParams
from jsig.numerics.linalg import matmul, principal_axes, ratio
from jsig.numerics.solvers.newton import minimise
from jsig.steps.selection.association import univariate
from jsig.steps.selection.subset import Subset, scattered


class _Index(LinearModel):
    outcomes: ClassVar[tuple[str, ...]] = ("survival", "continuous")
    gives_index: ClassVar[bool] = True


def _regressed_on(loadings: Float[Array, "m p"], data: TrainingSet, stats: Moments) -> LinearParams:
    likelihood, intercept = data.outcome.likelihood(data), Terms.of(data.with_covariates(None)).rows
    indices = jnp.where(data.weight > 0, data.features.project(loadings, stats.mean).T, 0)
    factor = ratio(1.0, jnp.sqrt(matmul(indices**2, likelihood.weight)))
    design = jnp.concatenate([intercept, indices * factor[:, None]])
    penalty = jnp.full(len(design), SLIGHTEST_PENALTY, design.dtype)
    point, converged, _ = minimise(likelihood, design, penalty, accuracy=1e-3)
    slopes = matmul(point[:, 1:] * factor, loadings) * likelihood.unit
    linear = Linear(slopes, stats.mean, as_scores(data, likelihood, point[:, :1])[0])
    return LinearParams(linear, jnp.sqrt(stats.variance()), {UNSOLVED: ~converged})


class Compound(_Index, name="compound"):
    """The compound covariate (Tukey 1993): the sum of the genes, each times its own slope.

    A gene's slope is that of its regression alone; for survival, the one-step estimate from Cox's
    score test. The outcome is then regressed on the sum. Put a filter such as `top_k("cox")` first.

    That last regression sees the patients who chose the genes, so its predictions are too
    extreme. `tune` and `calibrate` refit it on held-out scores, which leaves their order alone.
    """

    def fit(self, data: TrainingSet, key: Array) -> LinearParams:
        return _regressed_on(univariate(data).slope[None], data, moments(data))


class SuperPC(_Index, name="superpc"):
    """Supervised principal components (Bair and Tibshirani 2004).

    It keeps the genes with the highest Cox score or correlation, and regresses the outcome on
    their leading principal components. Genes are centred, and not scaled. As for `compound`,
    `tune` and `calibrate` refit the last slope on held-out scores.

    Args:
        k: How many genes to keep. A grid costs one ranking.
        components: How many components to regress on.
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    k: int = hyper(default=50, simpler="smaller", range=COUNT)
    components: int = static(default=1, range=COUNT, kw_only=True)
    max_k: int = upper_bound("k")

    has_gradient: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> LinearParams:
        columns, keep, _ = Subset.best(univariate(data).strength, self.k, self.max_k)
        few = data.with_features(data.features.take(columns))
        stats = moments(few)
        deviations = jnp.where(keep, few.features.dense() - stats.mean, 0)
        weighted = jnp.where(data.weight[:, None] > 0, deviations, 0) * data.weight[:, None] ** 0.5
        squares, axes = (part[::-1][: self.components] for part in principal_axes(weighted))
        fitted = _regressed_on(jnp.where(keep & (squares > 0)[:, None], axes, 0), few, stats)
        narrow = *fitted.linear[:2], fitted.spread
        slopes, centre, spread = scattered(narrow, columns, data.features.width)
        return LinearParams(
            Linear(slopes, centre, fitted.linear.intercept), spread, fitted.problems
        )
