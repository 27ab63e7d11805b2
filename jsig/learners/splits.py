"""The exact best cut of every feature, in one pass over rows that were sorted beforehand.

A row outside the fold, the bootstrap draw or the node has weight 0 and adds nothing to the
running sums, so one sort order serves every fit.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float, Int

from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.moments import moments
from jsig.numerics.linalg import ratio

# Up to this size, gathering columns costs less than transposing them.
CELLS_IN_CACHE = 2**22


class Sorted(NamedTuple):
    """Each feature's rows by rising value. Positions come first, so a pass reads in order."""

    # Narrow, to stay in cache. Widen before indexing: XLA may narrow the other indices to match.
    rows: Int[Array, "n p"]
    rises: Bool[Array, "n p"]  # the next value is larger, or there is none

    @classmethod
    def of(cls, features: Features) -> Sorted:
        order, (rows, width) = features.order(), features.values.shape
        # Looked up a feature at a time, and by one index, they are read from cache.
        by_feature = jax.lax.optimization_barrier(features.values.T.ravel())
        places = order + rows * jnp.arange(width, dtype=order.dtype)[:, None]
        values = by_feature.at[places].get(mode="promise_in_bounds", wrap_negative_indices=False)
        values = jax.lax.optimization_barrier(values)
        rises = jnp.pad(values[:, 1:] > values[:, :-1], ((0, 0), (0, 1)), constant_values=True)
        return cls(order.astype(np.min_scalar_type(rows - 1)).T, rises.T)

    def take(self, columns: Array) -> Sorted:
        return Sorted(*(part.at[:, columns].get(mode="promise_in_bounds") for part in self))

    def taker(self) -> Callable[[Array], Sorted]:
        """`take` for many calls. A large table is copied so that a feature's rows are adjacent."""
        if self.rows.size <= CELLS_IN_CACHE:
            return self.take
        by_feature = jax.lax.optimization_barrier([part.T for part in self])
        return lambda columns: Sorted(
            *(part.at[columns].get(mode="promise_in_bounds").T for part in by_feature)
        )

    def sweep(self, step: Callable[..., Any], start: Any, table: Float[Array, "sums n"]) -> Any:
        """Fold `step(state, the row's entries in table, rises)` over all features at once."""

        def advance(state: Any, at: Sorted) -> tuple[Any, None]:
            rows = at.rows.astype(jnp.int32)
            entries = [
                own.at[rows].get(mode="promise_in_bounds", wrap_negative_indices=False)
                for own in table
            ]
            # The barrier keeps XLA from looking a row up again for every sum that it enters.
            return step(state, jax.lax.optimization_barrier(entries), at.rises), None

        return jax.lax.scan(advance, start, self)[0]


class SplitRule(NamedTuple):
    """How to judge a cut from sums over the rows on its left. The whole node has weight 1."""

    weight: Callable[[Sequence[Array]], Array]
    gain: Callable[[Sequence[Array], Sequence[Array], Array], Array]  # (left, total, left weight)


def _added(parts: Sequence[Array]) -> Array:
    return functools.reduce(jnp.add, parts)


def _gini(left: Sequence[Array], total: Sequence[Array], share: Array) -> Array:
    excess = [(own - whole * share) ** 2 for own, whole in zip(left, total, strict=True)]
    return (2 * excess[0] if len(excess) == 2 else _added(excess)) / (share * (1 - share))


def _entropy(left: Sequence[Array], total: Sequence[Array], share: Array) -> Array:
    def bits(parts: Sequence[Array]) -> Array:
        return -_added([part * jnp.log2(jnp.where(part > 0, part, 1)) for part in parts])

    right = [whole - own for own, whole in zip(left, total, strict=True)]
    return bits(total) + bits([share, 1 - share]) - bits([*left, *right])


def _accuracy(left: Sequence[Array], total: Sequence[Array], share: Array) -> Array:
    right = [whole - own for own, whole in zip(left, total, strict=True)]
    return functools.reduce(jnp.maximum, left) + functools.reduce(jnp.maximum, right)


def _squares(left: Sequence[Array], total: Sequence[Array], share: Array) -> Array:
    return (left[1] - total[1] * share) ** 2 / (share * (1 - share))


# These sum each class's weights.
IMPURITIES = {"gini": SplitRule(_added, _gini), "entropy": SplitRule(_added, _entropy)}
ACCURACY = SplitRule(_added, _accuracy)
# This sums the weights, and the weighted responses.
SQUARES = SplitRule(lambda sums: sums[0], _squares)


class Node(NamedTuple):
    """The rows to be cut, and the rules for cutting them."""

    criterion: SplitRule
    table: Float[Array, "sums n"]
    min_leaf: Array | float = 0.0

    def weights(self) -> Float[Array, " n"]:
        return self.criterion.weight(list(self.table))

    def shares(self) -> Float[Array, "sums n"]:
        return ratio(self.table, self.weights().sum())

    def judge(self) -> Callable[[Sequence[Array], Array], Array]:
        """The gain of a cut from its left sums of `shares`; minus infinity if not allowed."""
        total = list(self.shares().sum(axis=1))
        rounding = self.table.shape[1] * jnp.finfo(self.table.dtype).eps
        least = jnp.maximum(ratio(self.min_leaf, self.weights().sum()) - rounding, rounding)

        def gain(left: Sequence[Array], rises: Array) -> Array:
            share = self.criterion.weight(left)
            allowed = rises & (jnp.minimum(share, 1 - share) >= least)
            return jnp.where(allowed, self.criterion.gain(left, total, share), -jnp.inf)

        return gain


def best_gains(node: Node, ordered: Sorted) -> Float[Array, " p"]:
    """Each feature's largest gain for a unit of weight; minus infinity if it cannot be cut."""
    gain, table = node.judge(), node.shares()
    # Looking rows up is the main cost. A row has one class, so for two, a sign can say which.
    is_signed = len(table) == 2 and node.criterion is not SQUARES

    def step(state: Any, entries: list[Array], rises: Array) -> Any:
        if is_signed:
            entries = [jnp.where(own > 0, own, 0) for own in (entries[0], -entries[0])]
        left = [before + entry for before, entry in zip(state[0], entries, strict=True)]
        return left, jnp.maximum(state[1], gain(left, rises))

    zeros = jnp.zeros(ordered.rows.shape[1], node.table.dtype)
    start = [zeros] * len(table), zeros - jnp.inf
    return ordered.sweep(step, start, table[:1] - table[1:] if is_signed else table)[1]


class Cut(NamedTuple):
    """Rows above the threshold go right. Where no cut was found, every row goes left."""

    found: Bool[Array, ""]
    feature: Int[Array, ""]
    threshold: Float[Array, ""]
    gain: Float[Array, ""]  # times the weight of the node
    goes_right: Bool[Array, " n"]


def best_cut(
    node: Node, features: Features, ordered: Sorted, preference: Float[Array, " p"]
) -> Cut:
    """The best cut of all features, midway between two of the node's values.

    Equal gains go to the feature of highest `preference`; one with minus infinity is left out.
    """
    feature, gain = winner_of(best_gains(node, ordered), preference)
    return _cut_on(node, features, feature, ordered.take(feature), gain)


def best_cut_among(
    node: Node,
    features: Features,
    take: Callable[[Array], Sorted],
    preference: Float[Array, " m"],
    columns: Int[Array, " m"],
) -> Cut:
    """`best_cut` of some columns, whose order comes from a `Sorted.taker`."""
    winner, gain = winner_of(best_gains(node, take(columns)), preference)
    # Taking the winner anew is faster than reading it from the candidates.
    return _cut_on(node, features, columns[winner], take(columns[winner]), gain)


def winner_of(gains: Array, preference: Array) -> tuple[Array, Array]:
    gains = jnp.where(preference > -jnp.inf, gains, -jnp.inf)
    winner = jnp.where(ties_with_best(gains), preference, -jnp.inf).argmax()
    return winner, gains[winner]


def _cut_on(node: Node, features: Features, feature: Array, own: Sorted, gain: Array) -> Cut:
    rows, rises = own
    rows = rows.astype(jnp.int32)
    left = list(jnp.cumsum(node.shares()[:, rows], axis=1))
    position = ties_with_best(node.judge()(left, rises)).argmax()
    values = features.values[:, feature]
    return cut_above(values[rows[position]], node, features, feature, values, gain)


def cut_above(
    bar: Array, node: Node, features: Features, feature: Array, values: Array, gain: Array
) -> Cut:
    """The cut midway across the gap above `bar` in the `values` of the node's rows."""
    is_above, inside = values > bar, node.weights() > 0
    low = jnp.where(inside & ~is_above, values, -jnp.inf).max()
    high = jnp.where(inside & is_above, values, jnp.inf).min()
    middle = low / 2 + high / 2
    middle = jnp.where(middle < high, middle, low)

    found = (gain > -jnp.inf) & jnp.isfinite(high - low)
    return Cut(
        found,
        jnp.where(found, feature, 0).astype(jnp.int32),
        jnp.where(found, middle * features.scale[feature] + features.offset[feature], 0),
        jnp.where(found, jnp.maximum(gain, 0) * node.weights().sum(), 0),
        found & (values > middle),
    )


def ties_with_best(gains: Array) -> Array:
    """Equal gains are summed in different orders, and so differ by rounding."""
    best = gains.max()
    return gains >= best - 128 * jnp.finfo(gains.dtype).eps * jnp.abs(best)


def overall_separation(data: TrainingSet) -> Float[Array, " p"]:
    """A `preference` that ranks as F does, so that the order of the columns settles no tie."""
    stats = moments(data)
    return jnp.where(stats.varies, ratio(stats.between_squares, stats.total_squares), -jnp.inf)


def values_at(features: Features, columns: Int[Array, "*cuts n"]) -> Float[Array, "*cuts n"]:
    """Row i's value in column `columns[..., i]`; the last axis may have length 1."""
    rows = jnp.arange(len(features.values))
    return features.values[rows, columns] * features.scale[columns] + features.offset[columns]
