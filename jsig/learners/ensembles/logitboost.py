"""LogitBoost and BagBoosting: additive logistic models of regression stumps."""

from collections.abc import Callable
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.combinators.reductions import as_task, class_scores, task_signs
from jsig.core.component import COUNT, hyper, static, upper_bound
from jsig.core.contracts import Learner, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.learners.ensembles.members import ClusterBootstrap, lanes_for
from jsig.learners.splits import SQUARES, Node, Sorted, best_cut, overall_separation, values_at
from jsig.numerics.batching import map_in_lanes
from jsig.numerics.linalg import ratio
from jsig.steps.selection.ranks import wilcoxon
from jsig.steps.selection.subset import Subset

# A confident mistake has a working response without bound (Friedman et al. advise 2 to 4).
_LARGEST_RESPONSE = 4.0


class Stumps(NamedTuple):
    """Regression stumps, each array of shape (tasks, rounds, bags)."""

    feature: Int[Array, "..."]
    threshold: Float[Array, "..."]
    low: Float[Array, "..."]  # the response at or below the threshold
    high: Float[Array, "..."]
    gain: Float[Array, "..."]


class AdditiveModel(NamedTuple):
    stumps: Stumps
    present: Bool[Array, " classes"]


class LogitBoost(Learner, name="logitboost"):
    """LogitBoost (Friedman, Hastie and Tibshirani 2000) as Dettling and Buehlmann (2003) use it.

    Each round is a Newton step for the log odds: with p the current probability, a regression
    stump is fitted to (y - p) / (p (1 - p)), kept within +-4, under the weights p (1 - p). With
    more than two classes each is boosted against the rest, on genes of its own, and the
    probabilities are scaled to sum to 1. Importance is the share of the fall in squared error.

    Args:
        rounds: How many stumps to add. A grid costs one run, not one for each value.
        genes: First keep this many features by Wilcoxon's statistic; by default, all.
        max_rounds: The largest `rounds`; needed only when `rounds` is a traced value.
        max_genes: Likewise for `genes`.
    """

    rounds: int = hyper(default=100, simpler="smaller", range=COUNT)
    genes: int | None = hyper(default=None, simpler="smaller", range=COUNT)
    max_rounds: int = upper_bound("rounds")
    max_genes: int = upper_bound("genes")

    sorts: ClassVar[bool] = True

    def resampler(self, data: TrainingSet) -> Callable[[Array, Array], Float[Array, "bags n"]]:
        """From a round's row weights and a key, the row weights of each of its stumps."""
        return lambda weight, key: weight[None]

    def fit(self, data: TrainingSet, key: Array) -> AdditiveModel:
        data = data.with_features(data.features.cached(order=True))
        keys = jax.random.split(key, self.max_rounds)

        def fit_task(signs: Array) -> Stumps:
            task = as_task(data, signs)
            if self.genes is None:
                return self._boost(task, keys)
            columns, keep, _ = Subset.best(wilcoxon(task), self.genes, self.max_genes)
            stumps = self._boost(task.with_features(data.features.take(columns).masked(keep)), keys)
            return stumps._replace(feature=columns[stumps.feature])

        signs = jnp.asarray(task_signs("one_vs_rest", data.n_classes))
        return AdditiveModel(jax.lax.map(fit_task, signs), data.class_counts() > 0)

    def _boost(self, task: TrainingSet, keys: Array) -> Stumps:
        ordered, preference = Sorted.of(task.features), overall_separation(task)
        sign, resample = 2.0 * task.y - 1, self.resampler(task)

        def fit_stump(weight: Array, response: Array) -> tuple[Stumps, Array]:
            table = jnp.stack([weight, weight * response])
            cut = best_cut(Node(SQUARES, table), task.features, ordered, preference)
            low, high = ((table * side).sum(axis=1) for side in (~cut.goes_right, cut.goes_right))
            low = ratio(low[1], low[0])
            high = ratio(high[1], high[0], low)
            stump = Stumps(cut.feature, cut.threshold, low, high, cut.gain)
            return stump, jnp.where(cut.goes_right, high, low)

        def add_round(log_odds: Array, key: Array) -> tuple[Array, Stumps]:
            # p (1 - p) is formed in logs and rescaled: on separable classes it would underflow.
            log_curvature = jax.nn.log_sigmoid(log_odds) + jax.nn.log_sigmoid(-log_odds)
            log_curvature = jnp.where(task.weight > 0, log_curvature, -jnp.inf)
            weight = task.weight * jnp.exp(log_curvature - log_curvature.max())
            response = sign * jnp.minimum(1 + jnp.exp(-sign * log_odds), _LARGEST_RESPONSE)
            stumps, fitted = map_in_lanes(
                lambda own: fit_stump(own / own.sum(), response),
                resample(weight, key),
                lanes_for(task.features),
            )
            gain = stumps.gain * (task.weight * jnp.exp(log_curvature)).sum()
            return log_odds + fitted.mean(axis=0), stumps._replace(gain=gain)

        return jax.lax.scan(add_round, jnp.zeros_like(task.weight), keys)[1]

    def _in_use(self) -> Bool[Array, "rounds 1"]:
        return jnp.arange(self.max_rounds)[:, None] < self.rounds

    def scores(self, params: AdditiveModel, features: Features) -> Array:
        feature, threshold, low, high, _ = (part[..., None] for part in params.stumps)
        steps = jnp.where(values_at(features, feature) > threshold, high, low).mean(axis=2)
        log_odds = jnp.where(self._in_use(), steps, 0).sum(axis=1)
        return class_scores("one_vs_rest", log_odds.T, params.present, margins=False)

    def relevance(self, params: AdditiveModel, features: Features) -> Relevance:
        stumps = params.stumps
        counts = self._in_use() & (stumps.low != stumps.high)
        if len(params.present) > 2:
            counts &= params.present[:, None, None]
        used = jnp.zeros_like(features.mask).at[stumps.feature].max(counts)
        gain = jnp.zeros_like(features.scale).at[stumps.feature].add(stumps.gain * counts)
        return Relevance.of(used, ratio(gain, gain.sum()))


class BagBoost(LogitBoost, name="bagboost"):
    """BagBoosting (Dettling 2004): `logitboost` with the mean of many stumps in each round.

    Each stump is fitted to a bootstrap sample of the patients, drawn in proportion to their
    boosting weights. The cost is that of `rounds` x `bags` stumps, so set `genes`.

    Args:
        rounds: As for `logitboost`, as are `genes`, `max_rounds` and `max_genes`.
        bags: The stumps in each round.
    """

    bags: int = static(default=50, range=COUNT, kw_only=True)

    def resampler(self, data: TrainingSet) -> Callable[[Array, Array], Array]:
        patients = ClusterBootstrap.of(data)

        def resample(weight: Array, key: Array) -> Array:
            odds = jnp.zeros_like(weight).at[patients.of_row].add(weight)
            return patients.draw(key, self.bags, odds) * ratio(weight, odds[patients.of_row])

        return resample
