"""Which of two features is the higher in a sample: the same on every scale."""

from collections.abc import Sequence
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Int

from jsig.core.component import COUNT, Range, hyper, static, upper_bound
from jsig.core.contracts import EVERY_OUTCOME, Learner, Relevance, Step
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.steps.preprocessing.distributions import RankSamples
from jsig.steps.selection.scores import association
from jsig.steps.selection.subset import Subset, scattered


class Pairs(NamedTuple):
    columns: Int[Array, "max_k 2"]
    keep: Bool[Array, " max_k"]

    def orders(self, features: Features) -> Features:
        first, second = (features.take(side).dense() for side in self.columns.T)
        return Features.of(jnp.where(self.keep, (jnp.sign(first - second) + 1) / 2, 0), self.keep)


class PairOrders(Step, name="pair_orders"):
    """Replace the features by `k` comparisons, each 1 if one feature is above another, else 0.

    These are top-scoring pairs (Geman et al. 2004; Tan et al. 2005), for any outcome. A new
    sample needs those 2 `k` features alone, and no increasing change of its scale alters the
    result. So one patient from another platform can be predicted with nobody beside them, as long
    as the platform keeps the order of the two genes. A tie counts a half.

    The `candidates` are the features whose ranks within samples best predict the outcome. All
    their pairs are scored by the same test, and taken from the top so that no feature is in two.

    Args:
        k: How many pairs. A grid costs one search.
        candidates: How many features to form pairs of.
        max_k: The largest `k`; needed only when `k` is a traced value.
    """

    k: int = hyper(default=10, simpler="smaller", range=COUNT)
    candidates: int = static(default=100, range=Range(2, 500, integer=True), kw_only=True)
    max_k: int = upper_bound("k")

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def fit(self, data: TrainingSet, key: Array) -> Pairs:
        if data.features.width < 2:
            raise ValueError("pair_orders needs two or more features.")
        ranked = data.with_features(RankSamples().transform(None, data.features))
        best = Subset.best(association(ranked), self.candidates, self.candidates)
        first, second = np.triu_indices(len(best.columns), 1)
        every = Pairs(
            jnp.stack([best.columns[first], best.columns[second]], axis=1),
            best.keep[first] & best.keep[second],
        )
        scores = association(data.with_features(every.orders(data.features)))
        # Counts often tie, and rounding must not decide: the pair of stronger features goes first.
        scores = jnp.where(scores > 0, jnp.round(1e3 * jnp.log(scores)), -jnp.inf)

        def take(free: Array, _: None) -> tuple[Array, tuple[Array, Array]]:
            open_scores = jnp.where(free[first] & free[second], scores, -jnp.inf)
            pair = open_scores.argmax()
            taken = jnp.stack([first, second], axis=1)[pair]
            return free.at[taken].set(False), (pair, open_scores[pair] > -jnp.inf)

        pairs, found = jax.lax.scan(take, best.keep, length=self.max_k)[1]
        return Pairs(every.columns[pairs], found & (jnp.arange(self.max_k) < self.k))

    def transform(self, params: Pairs, features: Features) -> Features:
        return params.orders(features)

    def output_names(self, params: Pairs, names: Sequence[str]) -> Sequence[str]:
        return [f"{names[first]} > {names[second]}" for first, second in np.asarray(params.columns)]

    def trace_back(self, params: Pairs, features: Features, relevance: Relevance) -> Relevance:
        columns = jnp.where(params.keep[:, None], params.columns, features.width)
        return Relevance(
            *scattered([own[:, None] for own in relevance[:3]], columns, features.width)
        )


def ranks_within_samples(learner: Learner) -> bool:
    """Whether the learner gives the same for any increasing change of a sample's scale."""
    kinds: Any = RankSamples | PairOrders
    return all(any(isinstance(step, kinds) for step in steps) for steps in learner.pipelines())
