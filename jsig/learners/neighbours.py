"""k nearest neighbours."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import COUNT, Range, hyper, static, upper_bound
from jsig.core.contracts import IMPOSSIBLE
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.per_class import LearnerWithClassWeights
from jsig.numerics.linalg import matmul, ratio
from jsig.numerics.quantiles import rough_median, top_indices

_LEAST_SHARE, _TIE_BREAK = 1e-9, 1e-5


class Neighbours(NamedTuple):
    rows: Float[Array, "n p"]  # less `origin`
    origin: Float[Array, " p"]
    places: Float[Array, " n"]  # how many of the k places each row takes; 0 if held out
    votes: Float[Array, "n classes"]  # for each place


class KNN(LearnerWithClassWeights, name="knn"):
    """The vote of the `k` nearest training samples (Fix and Hodges 1951).

    Probabilities are shares of the vote. A tied vote goes to the class with the nearest sample.
    A row of weight 2 takes two of the k places; one of weight 0.5 takes one, with half a vote.

    Args:
        k: How many neighbours vote. A grid costs one search, not one for each value.
        distance: "euclidean", or "correlation" for 1 less Pearson's r between two samples.
        smoothing: Added to each class's share, so that a unanimous vote is not certain.
        max_k: The largest `k`; needed only when `k` is a traced value.
        class_weight: Multiplies each class's votes; given as for `svm`.
    """

    k: int = hyper(default=3, simpler="larger", range=COUNT)
    distance: str = static(default="euclidean", choices=("euclidean", "correlation"), kw_only=True)
    smoothing: float = static(default=0.0, range=Range(0), kw_only=True)
    max_k: int = upper_bound("k")

    def _points(self, features: Features) -> Float[Array, "n p"]:
        """Coordinates whose Euclidean distances order the samples as `distance` does."""
        rows = features.dense()
        if self.distance == "euclidean":
            return rows
        mean = ratio(rows.sum(axis=1, keepdims=True), features.mask.sum(dtype=rows.dtype))
        rows = jnp.where(features.mask, rows - mean, 0)
        return rows * ratio(1.0, jnp.linalg.norm(rows, axis=1, keepdims=True))

    def fit(self, data: TrainingSet, key: Array) -> Neighbours:
        # Neither depends on the weights, so folds with the same features share the distances.
        points = self._points(data.features)
        origin = rough_median(points)
        places = jnp.where(data.weight > 0, jnp.maximum(data.weight, 1), 0)
        votes = ratio(self.weighted(data).class_weights(), places).T
        return Neighbours(points - origin, origin, places, votes)

    def scores(self, params: Neighbours, features: Features) -> Array:
        inner = matmul(self._points(features) - params.origin, params.rows.T)
        nearness = jnp.where(params.places > 0, 2 * inner - (params.rows**2).sum(axis=1), -jnp.inf)
        most = min(self.max_k, len(params.rows))
        nearest = jax.vmap(lambda row: top_indices(row, most))(nearness)
        places, votes = params.places[nearest], params.votes[nearest]
        taken = jnp.clip(self.k - matmul(places, jnp.tri(most, k=-1).T), 0, places)
        total = (taken[..., None] * votes).sum(axis=1)

        is_tied = total >= total.max(axis=1, keepdims=True) * (1 - _TIE_BREAK / 10)
        earliness = jnp.where(votes > 0, jnp.arange(most, 0, -1)[:, None], 0).max(axis=1) * is_tied
        loses_tie = is_tied & (earliness < earliness.max(axis=1, keepdims=True))
        share = ratio(total, total.sum(axis=1, keepdims=True))
        scores = jnp.log(jnp.maximum(share + self.smoothing, _LEAST_SHARE)) - _TIE_BREAK * loses_tie
        scores = jnp.where(params.votes.any(axis=0), scores, IMPOSSIBLE)
        # Distances that overflowed or are undefined must not pass for a vote.
        is_sound = (jnp.isfinite(inner) | (params.places == 0)).all(axis=1, keepdims=True)
        return jnp.where(is_sound, scores, jnp.nan)
