"""Metagenes: new features that are weighted sums of the old ones."""

from collections.abc import Sequence
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.component import COUNT, Range, hyper, static, upper_bound
from jsig.core.contracts import Problems, Relevance, Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.moments import Moments, moments
from jsig.numerics.linalg import eigh, matmul, principal_axes, ratio
from jsig.steps.selection.elimination import eliminate, gram_ranker


class Metagenes(NamedTuple):
    """The features `(x - centre) @ loadings.T`. Only those of `keep` go on."""

    loadings: Float[Array, "metagenes p"]
    centre: Float[Array, " p"]
    spread: Float[Array, " p"]
    keep: Bool[Array, " metagenes"]

    @classmethod
    def of(cls, loadings: Array, keep: Array, stats: Moments) -> "Metagenes":
        loadings = jnp.where(keep[:, None] & stats.varies, loadings, 0)
        return cls(loadings, stats.mean, jnp.sqrt(stats.variance()), keep)


class _Projection(Step):
    has_gradient: ClassVar[bool] = False

    def transform(self, params: Metagenes, features: Features) -> Features:
        return Features.of(features.project(params.loadings, params.centre), params.keep)

    def output_names(self, params: Metagenes, names: Sequence[str]) -> Sequence[str]:
        return [f"metagene {number + 1}" for number in range(len(params.keep))]

    def trace_back(self, params: Metagenes, features: Features, relevance: Relevance) -> Relevance:
        reads = params.loadings != 0
        used, needed = ((reads & own[:, None]).any(axis=0) for own in relevance[:2])
        if relevance.coefficients is None:
            # Each metagene's importance is shared out by how much a feature moves it.
            moves = (params.loadings * params.spread) ** 2
            shares = ratio(moves, moves.sum(axis=1, keepdims=True))
            return Relevance(used, needed, matmul(relevance.importance, shares))
        slopes = matmul(relevance.coefficients, params.loadings)
        importance = jnp.sqrt(2 * (slopes**2).sum(axis=0)) * params.spread
        return Relevance(used, needed, jnp.where(used, importance, 0), slopes)


def _weighted_deviations(data: TrainingSet, stats: Moments) -> Float[Array, "n p"]:
    """Rows whose cross-product is the training scatter; held-out ones are 0."""
    deviations = jnp.where(stats.varies, data.features.dense() - stats.mean, 0)
    return jnp.sqrt(data.weight)[:, None] * deviations


class PCA(_Projection, name="pca"):
    """Replace the features by their first `k` principal components on the training rows.

    The work is done on the n x n Gram matrix where features outnumber rows. Each component's
    largest loading is positive. A linear classifier's weights are traced back to the features.

    Args:
        k: How many to keep; fewer if the training rows span fewer dimensions. A grid costs one
            decomposition.
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    k: int = hyper(default=10, simpler="smaller", range=COUNT)
    max_k: int = upper_bound("k")

    uses_labels: ClassVar[bool] = False

    def is_padding_invariant(self, rows: int, columns: int) -> bool:
        return self.max_k <= min(rows, columns)

    def fit(self, data: TrainingSet, key: Array) -> Metagenes:
        stats = moments(data)
        squares, axes = (
            part[::-1][: self.max_k] for part in principal_axes(_weighted_deviations(data, stats))
        )
        axes *= jnp.where(axes.max(axis=1) >= -axes.min(axis=1), 1, -1)[:, None]
        # The loadings do not depend on k, so that a grid projects the rows once.
        metagenes = Metagenes.of(axes, squares > 0, stats)
        return metagenes._replace(keep=metagenes.keep & (jnp.arange(len(axes)) < self.k))


class GeneShaving(_Projection, name="gene_shaving"):
    """Replace the features by the signed means of clusters found by shaving (Hastie et al. 2000).

    The features least aligned with the leading principal component are shaved off, and the
    component is found again, until `k` remain. Their mean, with signs flipped to agree, is one
    metagene. It is regressed out of every feature before the next cluster is sought, so clusters
    may overlap. Choose the size with `tune`, which takes the place of the paper's gap statistic.

    Args:
        k: The features in each cluster.
        clusters: How many metagenes to make.
        supervision: From 0, which seeks variance, to 1, which seeks variance between classes.
        step: The share of the features shaved in each round.
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    k: int = hyper(default=20, simpler="smaller", range=COUNT)
    clusters: int = static(default=4, range=COUNT, kw_only=True)
    supervision: float = hyper(default=0.0, simpler="smaller", range=Range(0, 1))
    step: float = static(default=0.1, range=Range(0, 0.99, above_low=True), kw_only=True)
    max_k: int = upper_bound("k")

    def fit(self, data: TrainingSet, key: Array) -> Metagenes:
        stats = moments(data)
        classes = jnp.sqrt(ratio(data.class_weights(), stats.count[:, None]))
        within_share = jnp.sqrt(1 - self.supervision)

        def emphasised(rows: Array) -> Array:
            between = matmul(classes.T, matmul(classes, rows))
            return between + within_share * (rows - between)

        def leading(gram: Array, _: Array) -> tuple[Array, Problems]:
            return eigh(gram)[1][:, -1:].T, {}

        def shave(rows: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
            sought = emphasised(rows)
            ranker = gram_ranker(sought, stats.varies, leading)
            columns = eliminate(ranker, stats.varies, self.step, self.k, self.max_k)[0]
            members = jnp.arange(len(columns)) < jnp.minimum(self.k, stats.varies.sum())
            squares, axes = principal_axes(sought[:, columns] * members)
            signs = jnp.where(axes[-1] * axes[-1, 0] < 0, -1, 1) * members
            loadings = jnp.zeros_like(stats.mean).at[columns].add(ratio(signs, members.sum()))
            mean = matmul(rows, loadings)
            explained = mean[:, None] * ratio(matmul(mean, rows), matmul(mean, mean))
            # Once the rows are used up, what is left to shave is rounding.
            is_real = squares[-1] > jnp.finfo(rows.dtype).eps * stats.total_squares[columns[0]]
            return rows - explained, (loadings, is_real)

        start = _weighted_deviations(data, stats)
        _, (loadings, keep) = jax.lax.scan(shave, start, length=self.clusters)
        return Metagenes.of(loadings, keep, stats)
