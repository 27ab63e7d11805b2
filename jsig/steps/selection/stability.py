"""Features that are chosen again and again, with a bound on how many are false."""

import math
from typing import Any, ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jsig.combinators.inner import cached_for
from jsig.core.component import COUNT, POSITIVE, Range, hyper, nested, static
from jsig.core.contracts import EVERY_OUTCOME, Problem, Problems, add_problems
from jsig.core.data import TrainingSet
from jsig.core.moments import moments
from jsig.core.plans import Holdout
from jsig.numerics.batching import map_in_lanes
from jsig.numerics.concave_tails import SHARES, chance_of_selection
from jsig.numerics.keys import side_key
from jsig.steps.selection.strongest import require_selector, strengths
from jsig.steps.selection.subset import Subset, SubsetStep

NOTHING_STABLE = Problem(
    "stability selection kept no feature: none was chosen often enough to stand out from chance. "
    "That is an answer, and the model then ignores the features",
    "note",
    only_if_chosen=True,
)
_MOST_PER_HALF, _CELLS_AT_ONCE = 50, 2**18
# The best feature must pass this stricter bound before any is kept.
_GATE = 0.1


class StableParams(NamedTuple):
    columns: Int[Array, " most"]
    keep: Bool[Array, " most"]
    frequency: Float[Array, " most"]
    threshold: Float[Array, ""]
    problems: Problems


class Stable(SubsetStep, name="stable"):
    """Stability selection (Meinshausen and Bühlmann 2010; Shah and Samworth 2013).

    The training patients are split into two halves, `pairs` times over, and in each half the
    selector picks its best `per_half` features. Those picked often enough are kept. The threshold
    comes from Shah and Samworth's r-concave bound, so that on average at most `false_discoveries`
    of them are features that a half picks no more often than by chance. A feature that merely
    correlates with a useful one may be picked more often than that.

    Nothing is kept unless the best feature alone would pass a bound of 0.1. On noise the
    selection is therefore nearly always empty, which the result's notes then say.

    Args:
        selector: A learner with feature weights, or a filter that ranks, such as `top_k`. A
            `lasso` or an `elastic_net` goes down its path as far as needed, whatever its penalty.
        false_discoveries: The bound on their expected number.
        per_half: By default a quarter of the patients, but at most 50 and about the root of the
            number of features. No more can be found than a half picks.
        pairs: How many splits into halves.
    """

    selector: Any = nested(require_selector)
    false_discoveries: float = hyper(default=1.0, simpler="smaller", range=POSITIVE)
    per_half: int | None = static(default=None, range=COUNT, kw_only=True)
    pairs: int = static(default=50, range=Range(10, 250, integer=True), kw_only=True)

    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME

    def fit(self, data: TrainingSet, key: Array) -> StableParams:
        data, width = cached_for(self.selector, data), data.features.width
        features, most = moments(data).varies.sum(), self.per_half or _MOST_PER_HALF
        size: Any = self.per_half
        if size is None:
            # More picks raise the threshold, which keeps out the neighbours of a true feature.
            room = jnp.clip(features / 10, jnp.sqrt(0.8 * features), jnp.sqrt(2.5 * features))
            size = jnp.minimum(data.patients() / 4, room).astype(int).clip(1, most)
        halves = jnp.concatenate(Holdout(0.5, repeats=self.pairs).split(data, side_key(key, 0)))[
            :, 0
        ]

        def picked(half: tuple[Array, Array]) -> tuple[Subset, Problems]:
            scores, problems = strengths(self.selector, size, data.reweighted(half[0]), half[1])
            return Subset.best(scores, size, most), problems

        lanes = halves, jax.random.split(side_key(key, 1), len(halves))
        picks, problems = map_in_lanes(picked, lanes, _CELLS_AT_ONCE // width)
        times = jnp.zeros(width, jnp.int32).at[picks.columns].add(picks.keep)
        bound = features * self._chances(times.sum() / len(halves) / features)
        least = (bound > self.false_discoveries).sum()
        is_open = bound[times.max()] <= jnp.minimum(_GATE, self.false_discoveries)
        kept = jnp.where(is_open & (times >= least), times, -jnp.inf)
        columns, keep, _ = Subset.best(kept, 2 * most, 2 * most)
        problems = add_problems([problems, {NOTHING_STABLE: ~keep.any()}])
        return StableParams(
            columns, keep, times[columns] / len(halves), least / len(halves), problems
        )

    def _chances(self, share: Array) -> Float[Array, " counts"]:
        """Between the table's rows, the logarithms are all but straight."""
        logs = np.log(chance_of_selection(self.pairs).clip(1e-30))
        place = (jnp.log(share / SHARES[0]) / math.log(SHARES[1] / SHARES[0])).clip(0)
        below = jnp.minimum(place.astype(int), len(SHARES) - 2)
        low, high = jnp.asarray(logs)[below], jnp.asarray(logs)[below + 1]
        return jnp.where(share <= SHARES[-1], jnp.exp(low + (place - below) * (high - low)), 1)

    def choices(self, params: StableParams) -> dict[str, Array]:
        return {"stable.threshold": params.threshold}
