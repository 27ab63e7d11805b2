"""Partial least squares, dense and sparse, for classes and values."""

from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import COUNT, hyper, static, upper_bound
from jsig.core.contracts import IMPOSSIBLE, Problems, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.per_class import LearnerWithClassWeights
from jsig.learners.linear import Linear, LinearModel
from jsig.learners.penalized import linear_model
from jsig.learners.row_space import centred_design
from jsig.numerics.linalg import matmul, ratio, square_root
from jsig.numerics.quantiles import ranked
from jsig.numerics.solvers.sparse_path import Design
from jsig.outcomes import Classes

_SQUARINGS, _SPARSE_ROUNDS = 12, 5


class PLSParams(NamedTuple):
    linear: Linear
    vip: Float[Array, " p"]
    plane: Float[Array, "2 p"]  # from features to the first two components


class _Components(NamedTuple):
    weights: Float[Array, "h p"]  # of unit length
    mixing: Float[Array, "h h"]  # the scores, from the features' products with the weights
    scores: Float[Array, "h n"]  # of held-out rows too
    loadings: Float[Array, "h m"]  # of the outcome's columns, in their standard units


class _Target(NamedTuple):
    """The outcome as centred columns: the value, the second of two classes, or every class."""

    columns: Float[Array, "m n"]
    mean: Float[Array, " m"]
    unit: Float[Array, " m"]


class PLS(LinearModel, LearnerWithClassWeights, name="pls"):
    """Partial least squares (Wold et al. 2001), as scikit-learn's `PLSRegression`.

    For classes it is PLS-DA: their indicators are regressed, and the highest is the call. A
    feature's importance is its VIP, whose squares average 1. A result's `component_scores` has the
    held-out patients on the first two components.

    Args:
        n_components: How many to use. A grid costs no more than its largest.
        standardize: Scale the features and the outcome's columns to variance 1. By default yes,
            unless the verbs find the step `pareto` before it.
        max_components: The largest `n_components`; needed only when that is a traced value.
        class_weight: As for `svm`.
    """

    n_components: int = hyper(default=2, simpler="smaller", range=COUNT)
    standardize: bool | None = static(default=None, choices=(False, True), kw_only=True)
    max_components: int = upper_bound("n_components")

    outcomes: ClassVar[tuple[str, ...]] = ("classes", "continuous")

    def gives_margins(self) -> bool:
        return True

    def _direction(self, products: Float[Array, "m p"]) -> Float[Array, " p"]:
        """The one whose scores covary most with the outcome."""
        if len(products) == 1:
            return products[0]
        power = matmul(products, products.T)
        for _ in range(_SQUARINGS):
            power *= ratio(1.0, power.trace())
            power = (power[:, None] * power).sum(axis=-1)
        return matmul(power[power.diagonal().argmax()], products)

    def _solved(self, data: TrainingSet) -> tuple[Design, _Target, _Components]:
        """Deflating the outcome alone gives the weights that deflating the features would."""
        data, is_scaled = self.weighted(data), self.standardize is not False
        design, share = (
            centred_design(data, standardize=is_scaled)[0],
            data.weight / data.weight.sum(),
        )
        target, count = _target(data, share, is_scaled), max(self.max_components, 2)
        live, eps = share > 0, jnp.finfo(share.dtype).eps

        def add(
            state: tuple[Array, ...], at: Array
        ) -> tuple[tuple[Array, ...], tuple[Array, Array]]:
            residual, scores, mixing, first = state
            products = matmul(residual * share, design.values) * design.factor
            weight = self._direction(products)
            weight *= ratio(1.0, square_root((weight**2).sum()))
            scaled = weight * design.factor
            own = matmul(design.values, scaled) - (design.centre * scaled).sum()
            trained = jnp.where(live, scores, 0)
            overlap = ratio(
                matmul(trained, jnp.where(live, own, 0) * share), matmul(trained**2, share)
            )
            own -= matmul(overlap, scores)
            seen = jnp.where(live, own, 0)
            size, covariance = matmul(seen**2, share), matmul(residual, seen * share)
            # Once the features or the outcome are used up, what is left is rounding.
            first = jnp.where(at == 0, jnp.stack([size, (covariance**2).sum()]), first)
            is_real = (size > 64 * eps * first[0]) & (
                (covariance**2).sum() > (64 * eps) ** 2 * first[1]
            )
            loading = is_real * ratio(covariance, size)
            row = (jnp.arange(count) == at) - matmul(overlap, mixing)
            state = (
                residual - loading[:, None] * seen,
                scores.at[at].set(is_real * own),
                mixing.at[at].set(is_real * row),
                first,
            )
            return state, (weight, loading)

        start = [
            jnp.zeros(shape, share.dtype) for shape in [(count, len(share)), (count, count), 2]
        ]
        (_, scores, mixing, _), (weights, loadings) = jax.lax.scan(
            add, (target.columns, *start), jnp.arange(count)
        )
        loadings *= (jnp.arange(count) < self.n_components)[:, None]
        return design, target, _Components(weights, mixing, scores, loadings)

    def fit(self, data: TrainingSet, key: Array) -> PLSParams:
        design, target, (weights, mixing, scores, loadings) = self._solved(data)
        slopes = matmul(matmul((loadings * target.unit).T, mixing), weights)
        linear = linear_model(data, design, slopes, _as_scores(data, target.mean[None])[0])
        weight = self.weighted(data).weight
        explained = matmul(jnp.where(weight > 0, scores, 0) ** 2, weight) * (loadings**2).sum(
            axis=1
        )
        squares = matmul(ratio(explained, explained.sum()), weights**2) * (design.factor > 0).sum()
        plane = matmul(mixing[:2], weights) * design.factor / data.features.scale
        return PLSParams(linear, square_root(squares), plane)

    def fit_and_score(self, data: TrainingSet, key: Array) -> tuple[Array, Problems]:
        """Without going back to a coefficient for each feature."""
        _, target, found = self._solved(data)
        return _as_scores(
            data, matmul(found.scores.T, found.loadings) * target.unit + target.mean
        ), {}

    def relevance(self, params: PLSParams, features: Features) -> Relevance:
        own = params.linear.relevance()
        return Relevance.of(own.used, params.vip, own.coefficients)

    def _projected(self, params: PLSParams, features: Features) -> Array:
        return features.project(params.plane, params.linear.centre)


class SparsePLS(PLS, name="sparse_pls"):
    """PLS with few features in each component (Lê Cao et al. 2008), as mixOmics' `spls`.

    Each component's weights are soft-thresholded, so that `k` are left.

    Args:
        n_components: As for `pls`.
        k: How many features each component keeps.
        standardize: As for `pls`.
        max_components: As for `pls`.
        class_weight: As for `svm`.
    """

    k: int = hyper(default=50, simpler="smaller", range=COUNT)

    def _direction(self, products: Float[Array, "m p"]) -> Float[Array, " p"]:
        def thresholded(weight: Array) -> Array:
            size, below = jnp.abs(weight), len(weight) - 1 - jnp.asarray(self.k)
            cut = jnp.where(below >= 0, ranked(size, jnp.maximum(below, 0)), 0)
            # Copies of the strongest feature may fill all k places and more.
            kept = jnp.where(cut < size.max(), jnp.maximum(size - cut, 0), size >= cut)
            return jnp.sign(weight) * kept * ratio(1.0, kept.max())

        def refined(_: Array, weight: Array) -> Array:
            return thresholded(matmul(matmul(products, weight), products))

        weight = thresholded(super()._direction(products))
        return (
            weight if len(products) == 1 else jax.lax.fori_loop(0, _SPARSE_ROUNDS, refined, weight)
        )


def _target(data: TrainingSet, share: Array, is_scaled: bool) -> _Target:
    if not isinstance(data.outcome, Classes):
        squares = data.outcome.likelihood(data)
        columns = jnp.where(share > 0, squares.target, 0)
        return _Target(columns, squares.base[0] * squares.unit, squares.unit[None])
    members = (data.class_weights() > 0)[-1 if data.n_classes == 2 else 0 :].astype(share.dtype)
    mean = matmul(members, share)
    columns = jnp.where(share > 0, members - mean[:, None], 0)
    unit = square_root(matmul(columns**2, share)) if is_scaled else jnp.ones_like(mean)
    return _Target(columns * ratio(1.0, unit)[:, None], mean, unit)


def _as_scores(data: TrainingSet, predicted: Float[Array, "n m"]) -> Float[Array, "n scores"]:
    if not isinstance(data.outcome, Classes):
        return predicted
    if data.n_classes == 2:
        predicted = jnp.hstack([jnp.full_like(predicted, 0.5), predicted])
    return jnp.where(data.class_counts() > 0, predicted, IMPOSSIBLE)
