"""Random forests."""

import functools
import math
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.combinators.platt import ScoreMap
from jsig.core.component import COUNT, Range, hyper, static, upper_bound
from jsig.core.contracts import EVERY_OUTCOME, Learner, Relevance, Summary
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.moments import moments
from jsig.learners.ensembles import members
from jsig.learners.ensembles.growth import ForestInputs, Rules, grow
from jsig.learners.ensembles.targets import Shares, Values, target_of
from jsig.learners.nodes import Nodes
from jsig.learners.splits import IMPURITIES, values_at
from jsig.numerics.batching import one_lane_at_a_time
from jsig.numerics.keys import side_key, uniform_table
from jsig.numerics.linalg import ratio


class Trees(NamedTuple):
    nodes: Nodes
    out_of_bag_error: Float[Array, ""]
    permutation_importance: Float[Array, " p"] | None
    target: Shares | Values
    out_of_bag_scores: Float[Array, " n"] | None  # for survival
    score_map: ScoreMap | None = None


class Forest(Learner, name="forest"):
    """A random forest (Breiman 2001): trees on bootstrap samples, from random features.

    Every split is the best among a fresh random subset of the features that vary in the training
    rows. If none of those can split a node it stays a leaf, as in ranger. Probabilities are the
    mean class shares of the leaves. The signature's `diagnostics` give the out-of-bag error,
    which is too low if genes were selected by label before the forest.

    For a continuous outcome, splits lower the squared error and a leaf gives its mean. For
    survival they do so for the log-rank scores (Hothorn and Lausen 2003), and a patient's score is
    the log of observed over expected events in their leaves. The baseline hazard and the cut
    points of risk groups come from out-of-bag scores.

    Args:
        trees: How many to grow.
        split_features: The size of each subset; by default the root of the number of features.
        min_leaf: As for `tree`. By default leaves are pure for classes, and hold at least 2
            rows for a value and 5 for survival.
        max_depth: The most splits above a leaf.
        criterion: For classes, "gini" or "entropy".
        importance: "impurity" is a feature's share of the fall in impurity. "permutation" is the
            mean rise in a tree's out-of-bag error when the feature is shuffled, or 0 if it falls.
        calibrate: For classes, scale the scores by the out-of-bag calls, as `tune` does by its
            folds. The shares of the vote themselves are under-confident.
        max_split_features: The largest `split_features`; needed only when that is traced.
    """

    trees: int = static(default=500, range=COUNT)
    split_features: int | None = hyper(default=None, simpler="smaller", range=COUNT)
    min_leaf: float | None = hyper(default=None, simpler="larger", range=Range(0))
    max_depth: int | None = static(default=None, range=COUNT, kw_only=True)
    criterion: str = static(default="gini", choices=IMPURITIES, kw_only=True)
    importance: str = static(default="impurity", choices=("impurity", "permutation"), kw_only=True)
    calibrate: bool = static(default=False, choices=(False, True), kw_only=True)
    max_split_features: int | None = upper_bound("split_features")

    sorts: ClassVar[bool] = True
    outcomes: ClassVar[tuple[str, ...]] = EVERY_OUTCOME
    has_gradient: ClassVar[bool] = False

    def fit(self, data: TrainingSet, key: Array) -> Trees:
        return self._fit_with_scores(data, key)[0]

    def _fit_with_scores(self, data: TrainingSet, key: Array) -> tuple[Trees, Array]:
        features, varies = data.features, moments(data).varies
        count = varies.sum()
        slots = min(self.max_split_features or math.isqrt(features.width), features.width)
        own_width = data.own_size()[1]
        own_slots = jnp.minimum(self.max_split_features or jnp.sqrt(own_width + 0.5), own_width)
        own_slots = own_slots.astype(int)
        wanted = jnp.sqrt(count + 0.5) if self.split_features is None else self.split_features
        size = jnp.minimum(jnp.asarray(wanted).astype(int), count)
        target, sums = target_of(data)
        min_leaf = target.default_leaf() if self.min_leaf is None else self.min_leaf
        times = members.ClusterBootstrap.of(data).draw(key, self.trees)
        keys = jax.random.split(side_key(key, 0), self.trees)
        limits = size, own_slots, jnp.asarray(min_leaf, sums.dtype)
        inputs = ForestInputs(features, target, sums, times, keys, varies, *limits)
        rules = Rules(self.criterion, self.max_depth, slots)
        nodes = one_lane_at_a_time(functools.partial(grow, rules))(inputs)

        by_permutation = None
        if self.importance == "permutation":
            by_permutation = _permutation_importance(nodes, times, data, side_key(key, 1))
        means = _leaf_means(nodes, target, features)
        error, unseen = members.out_of_bag(means, times, data, target.scores)
        keeps_scores = data.outcome.reads_training_scores
        trees = Trees(nodes, error, by_permutation, target, unseen[:, 0] if keeps_scores else None)
        if self.calibrate and isinstance(target, Shares):
            trees = trees._replace(score_map=members.out_of_bag_temperature(means, times, data))
        return trees, self._of_means(trees, means.mean(axis=0))

    def is_calibrated(self) -> bool:
        return self.calibrate

    def scores(self, params: Trees, features: Features) -> Array:
        return self._of_means(params, _leaf_means(params.nodes, params.target, features).mean(0))

    def _of_means(self, params: Trees, means: Array) -> Array:
        if params.score_map is None:
            return params.target.scores(means)
        return params.score_map.scores(members.smoothed_scores(means, self.trees))

    def relevance(self, params: Trees, features: Features) -> Relevance:
        nodes = params.nodes
        used = nodes.summed_by_feature(1, features.width) > 0
        if params.permutation_importance is not None:
            return Relevance.of(used, jnp.maximum(params.permutation_importance, 0))
        gain = nodes.summed_by_feature(nodes.gain, features.width)
        return Relevance.of(used, ratio(gain, gain.sum()))

    def summary(self, params: Trees) -> Summary:
        name = "error" if isinstance(params.target, Shares) else "rmse"
        name = name if params.out_of_bag_scores is None else "concordance"
        diagnostics = {f"out_of_bag_{name}": params.out_of_bag_error}
        return Summary(diagnostics, held_out_scores=params.out_of_bag_scores)


def _leaf_means(nodes: Nodes, target: Shares | Values, features: Features) -> Array:
    read = functools.partial(values_at, features)
    return target.means(jax.vmap(lambda tree: tree.sums(read, len(features.values)))(nodes))


def _permutation_importance(
    nodes: Nodes, times: Float[Array, "trees n"], data: TrainingSet, key: Array
) -> Float[Array, " p"]:
    """A tree's error can change only through its own few features, so only those are shuffled."""
    features, rows, (target, sums) = data.features, len(data.weight), target_of(data)
    truth = target.means(sums.T)

    def rises(tree: Nodes, unseen: Array, shuffle_keys: Array) -> Float[Array, " nodes"]:
        weight = ratio(unseen * data.weight, (unseen * data.weight).sum())
        shuffled = jnp.argsort(jnp.where(unseen, shuffle_keys, jnp.inf))
        donor = shuffled[jnp.cumsum(unseen) - 1]

        def error(feature: Array) -> Array:
            def read(columns: Array) -> Array:
                own = values_at(features, columns)
                return jnp.where(columns == feature, values_at(features, feature[None])[donor], own)

            return (weight * target.misses(target.means(tree.sums(read, rows)), truth)).sum()

        def measure(state: tuple[Array, Array]) -> tuple[Array, Array]:
            pending, found = state
            node = pending.argmax()
            rise = error(tree.feature[node]) - baseline
            return pending & (tree.feature != tree.feature[node]), found.at[node].set(rise)

        baseline, start = error(jnp.int32(-1)), (tree.left > 0, jnp.zeros_like(tree.gain))
        return jax.lax.while_loop(lambda state: state[0].any(), measure, start)[1]

    unseen = (times == 0) & (data.weight > 0)
    each = jax.vmap(rises)(
        nodes, unseen, uniform_table(key, (len(times), rows), data.own_size()[0])
    )
    return nodes.summed_by_feature(each, features.width) / len(times)
