"""Pairs of features that say more together than apart."""

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.core.component import COUNT, hyper, upper_bound
from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.numerics.batching import map_in_lanes
from jsig.numerics.linalg import matmul, ratio
from jsig.steps.selection.subset import Subset, SubsetStep, may_pad_past, require_width

_MOST_FEATURES = 25_000
_PAIRS_AT_ONCE = 2**19
# Added to 1 - r^2, or a pair of duplicated features would score rounding noise over 0.
_RIDGE = 1e-3


class TopPairs(SubsetStep, name="top_pairs"):
    """Keep `k` disjoint pairs of features whose interaction best tells the classes apart.

    With r a pair's correlation over all n rows and r_c that within class c, it scores
    n log(1 - r^2) - sum_c n_c log(1 - r_c^2). That is the Gaussian likelihood-ratio statistic of
    the pair less those of its two features alone. It is high where the correlation differs
    between classes, as in exclusive or, and where one feature cancels the noise of the other.
    Follow it with a classifier that can use such pairs: `qda`, a tree, or a kernel machine.

    Each feature is paired with its best partner, and the pairs are taken from the top. Time
    grows with the square of the features, of which there may be 25,000.

    Args:
        k: How many pairs to keep. A grid costs one search, not one for each value.
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    k: int = hyper(default=5, simpler="smaller", range=COUNT)
    max_k: int = upper_bound("k")

    def is_padding_invariant(self, rows: int, columns: int) -> bool:
        return 2 * self.max_k <= columns and not may_pad_past(_MOST_FEATURES, columns)

    def fit(self, data: TrainingSet, key: Array) -> Subset:
        require_width(self, data, _MOST_FEATURES, "variance")
        partner, score = best_partners(data)

        def take(free: Array, _: Array) -> tuple[Array, Subset]:
            open_scores = jnp.where(free & free[partner], score, -jnp.inf)
            best = open_scores.argmax()
            pair = jnp.stack([best, partner[best]])
            return free.at[pair].set(False), Subset(pair, open_scores[best] > -jnp.inf)

        places = jnp.arange(min(self.max_k, max(len(score) // 2, 1)))
        pairs, found, _ = jax.lax.scan(take, data.features.mask, places)[1]
        return Subset(pairs.ravel(), jnp.repeat(found & (places < self.k), 2))


def best_partners(data: TrainingSet) -> tuple[Int[Array, " p"], Float[Array, " p"]]:
    """Each feature's partner of highest score, and that score, a block of pairs at a time."""
    stats, weights = moments(data), data.class_weights()
    root = jnp.sqrt(data.weight)[:, None]
    deviation = data.features.dense() - stats.mean
    overall = root * deviation * ratio(1.0, jnp.sqrt(stats.total_squares))
    to_unit = ratio(1.0, jnp.sqrt(stats.class_squares))
    within = root * (deviation - stats.deviation[data.y]) * to_unit[data.y]
    # Two rows always correlate perfectly, so a class that small says nothing.
    sizes = jnp.where(stats.count > 2, stats.count, 0)

    def log_unshared(own: Array, others: Array) -> Array:
        return jnp.log(jnp.maximum(1 - matmul(own, others) ** 2, 0) + _RIDGE)

    def best_partner(column: Array) -> tuple[Array, Array]:
        score = sizes.sum() * log_unshared(overall[:, column], overall)
        for size, members in zip(sizes, weights > 0, strict=True):
            score -= size * log_unshared(within[:, column] * members, within)
        allowed = stats.varies & stats.varies[column] & (columns != column)
        best, partner = jax.lax.top_k(jnp.where(allowed, score, -jnp.inf), 1)
        return partner[0], best[0]

    columns = jnp.arange(data.features.width)
    return map_in_lanes(best_partner, columns, _PAIRS_AT_ONCE // len(columns))
