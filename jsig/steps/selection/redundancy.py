"""Filters that pass over features which repeat what is already chosen."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import COUNT, Range, hyper, static, upper_bound
from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.numerics.linalg import matmul, ratio
from jsig.steps.selection.information import Levels
from jsig.steps.selection.scores import SCORES, ScoredStep
from jsig.steps.selection.subset import Subset, SubsetStep

# Keeps the quotient finite for a feature that is unrelated to all those chosen.
_LEAST_REDUNDANCY = 1e-4

Likeness = Callable[[Array], Float[Array, " p"]]


class MRMR(SubsetStep, name="mrmr"):
    """Minimum redundancy, maximum relevance (Ding and Peng 2005).

    Takes the most relevant feature, then again and again the one with the best relevance against
    its mean redundancy with those taken.

    Args:
        measure: "mutual_information" takes both on features cut into three levels, as in `top_k`.
            "f" takes relevance as F and redundancy as |correlation|, and lets more copies in.
        k: How many to keep. A grid costs one search, not one for each value.
        scheme: "quotient" or "difference". F is unbounded and a correlation is not, so their
            difference moves only features whose F are within 1 of each other.
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    measure: str = static(default="mutual_information", choices=("f", "mutual_information"))
    k: int = hyper(default=50, simpler="smaller", range=COUNT)
    scheme: str = static(default="quotient", choices=("quotient", "difference"), kw_only=True)
    max_k: int = upper_bound("k")

    def fit(self, data: TrainingSet, key: Array) -> Subset:
        relevance = SCORES[self.measure](data)
        likeness = _correlation(data) if self.measure == "f" else _information(data)

        def merit(summed: Array, taken: Array) -> Array:
            redundancy = summed / jnp.maximum(taken, 1)
            if self.scheme == "difference":
                return relevance - redundancy
            return relevance / jnp.maximum(redundancy, _LEAST_REDUNDANCY)

        return _greedily(merit, likeness, jnp.add, data, self.k, self.max_k)


class CorrelationFilter(ScoredStep, SubsetStep, name="correlation_filter"):
    """Go down the ranking, skipping features that correlate with one already taken.

    The filter of Jaeger, Sengupta and Ruzzo (2003). Fewer than `k` may qualify.

    Args:
        score: As for `top_k`.
        k: How many to keep. A grid costs one search, not one for each value.
        max_correlation: Skip a feature whose |correlation| with one taken is above this.
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    k: int = hyper(default=50, simpler="smaller", range=COUNT)
    max_correlation: float = hyper(default=0.8, simpler="larger", range=Range(0, 1))
    max_k: int = upper_bound("k")

    def fit(self, data: TrainingSet, key: Array) -> Subset:
        scores = self.scored(data)

        def merit(closest: Array, _: Array) -> Array:
            return jnp.where(closest <= self.max_correlation, scores, -jnp.inf)

        return _greedily(merit, _correlation(data), jnp.maximum, data, self.k, self.max_k)


def _information(data: TrainingSet) -> Likeness:
    levels = Levels.of(data)
    return lambda column: levels.information(levels.states(column) * data.weight)


def _correlation(data: TrainingSet) -> Likeness:
    """|correlation| of one column with all, as one product with the shared matrix."""
    stats, values = moments(data), data.features.centred().values
    to_unit = ratio(data.features.scale, jnp.sqrt(stats.total_squares))

    def with_column(column: Array) -> Array:
        own = values[:, column] - matmul(data.weight, values[:, column]) / data.weight.sum()
        products = matmul(data.weight * own * to_unit[column], values)
        return jnp.minimum(jnp.abs(products * to_unit), 1)

    return with_column


def _greedily(
    merit: Callable[[Array, Array], Array],
    likeness: Likeness,
    combine: Callable[[Array, Array], Array],
    data: TrainingSet,
    k: int,
    max_k: int,
) -> Subset:
    """Take the highest `merit(combined likeness to those taken, their count)`, `max_k` times."""

    def take(state: tuple[Array, Array], taken: Array) -> tuple[tuple[Array, Array], Subset]:
        free, combined = state
        merits = jnp.where(free, merit(combined, taken), -jnp.inf)
        best = merits.argmax()
        state = free.at[best].set(False), combine(combined, likeness(best))
        return state, Subset(best, merits[best] > -jnp.inf)

    places = jnp.arange(min(max_k, data.features.width))
    start = (data.features.mask, jnp.zeros_like(data.features.scale))
    _, found = jax.lax.scan(take, start, places)
    return Subset(found.columns, found.keep & (places < k))
