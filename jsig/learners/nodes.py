"""A tree as arrays of nodes: growing it a split at a time, and walking rows down it."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.learners.splits import Cut
from jsig.numerics.linalg import ratio

# Stands in for a probability of 0, whose log would not be finite.
_SMALLEST_PROBABILITY = 1e-15


def log_of_shares(shares: Array) -> Array:
    return jnp.log(jnp.maximum(shares, _SMALLEST_PROBABILITY))


def is_mixed(weight: Float[Array, "nodes classes"]) -> Bool[Array, " nodes"]:
    return (weight > 0).sum(axis=1) > 1


def most_nodes(rows: int, deepest: int | None) -> int:
    return 2 * (rows if deepest is None else min(rows, 2 ** min(deepest, rows))) - 1


class Nodes(NamedTuple):
    """Node 0 is the root. A node's children are `left` and `left + 1`; a leaf has `left` 0."""

    left: Int[Array, "*trees nodes"]
    feature: Int[Array, "*trees nodes"]
    threshold: Float[Array, "*trees nodes"]
    gain: Float[Array, "*trees nodes"]
    depth: Int[Array, "*trees nodes"]
    weight: Float[Array, "*trees nodes classes"]

    def pruned(self, max_depth: Array | int | None) -> Nodes:
        if max_depth is None:
            return self
        return self._replace(left=jnp.where(self.depth < max_depth, self.left, 0))

    def shares(self, value_in: Callable[[Array], Array], rows: int) -> Float[Array, "n classes"]:
        """Class shares of each row's leaf. `value_in(columns)` reads one column for each row."""
        weight = self.sums(value_in, rows)
        return ratio(weight, weight.sum(axis=-1, keepdims=True))

    def sums(self, value_in: Callable[[Array], Array], rows: int) -> Float[Array, "n classes"]:
        def descend(at: Array) -> Array:
            goes_right = value_in(self.feature[at]) > self.threshold[at]
            return jnp.where(self.left[at] > 0, self.left[at] + goes_right, at)

        root = jnp.zeros(rows, self.left.dtype)
        leaves = jax.lax.while_loop(lambda at: (self.left[at] > 0).any(), descend, root)
        return self.weight[leaves]

    def summed_by_feature(self, of_split: Array | float, width: int) -> Float[Array, " p"]:
        amounts = jnp.where(self.left > 0, of_split, 0).astype(self.gain.dtype)
        return jnp.zeros(width, amounts.dtype).at[self.feature].add(amounts)

    def lines(self, features: Sequence[str], classes: Sequence[str]) -> Iterator[str]:
        """One tree as indented text, with the training weight of each class at each leaf."""
        pending = [(0, "")]
        while pending:
            node, rule = pending.pop()
            left, weight = int(self.left[node]), self.weight[node]
            if not left:
                counts = ", ".join(f"{w:g} {c}" for w, c in zip(weight, classes, strict=True) if w)
                yield f"{rule or 'all samples'}: {classes[int(weight.argmax())]} ({counts})"
                continue
            if rule:
                yield rule
            name = "    " * int(self.depth[node]) + features[int(self.feature[node])]
            cut = f"{self.threshold[node]:.6g}"
            pending += [(left + 1, f"{name} > {cut}"), (left, f"{name} <= {cut}")]


class Growing(NamedTuple):
    """A tree under way. Nodes are split in the order that they were made."""

    nodes: Nodes
    is_open: Bool[Array, " nodes"]
    size: Int[Array, ""]
    node_of_row: Int[Array, " n"]
    class_weights: Float[Array, "classes n"]

    @classmethod
    def root(cls, class_weights: Float[Array, "classes n"], deepest: int | None) -> Growing:
        rows = class_weights.shape[1]
        is_root = jnp.arange(most_nodes(rows, deepest)) == 0
        whole, real = (jnp.zeros(len(is_root), kind) for kind in (jnp.int32, class_weights.dtype))
        weight = is_root[:, None] * class_weights.sum(axis=1)
        nodes = Nodes(whole, whole, real, real, whole, weight)
        return cls(nodes, is_mixed(weight), jnp.int32(1), jnp.zeros(rows, jnp.int32), class_weights)

    def split(self, find_cut: Callable[[Array], Cut], deepest: int | None) -> Growing:
        """Split the next open node by `find_cut(its class weights)`, or close it."""
        nodes, node = self.nodes, self.is_open.argmax()
        inside = (self.node_of_row == node) & self.is_open[node]
        table = self.class_weights * inside
        cut = find_cut(table)

        number = jnp.arange(len(self.is_open))
        here = cut.found & (number == node)
        is_left, is_right = (cut.found & (number == self.size + side) for side in (0, 1))
        weight = nodes.weight + is_left[:, None] * (table * ~cut.goes_right).sum(axis=1)
        weight += is_right[:, None] * (table * cut.goes_right).sum(axis=1)
        depth = nodes.depth[node] + 1
        opens = (is_left | is_right) & is_mixed(weight) & (deepest is None or depth < deepest)
        return Growing(
            Nodes(
                jnp.where(here, self.size, nodes.left),
                jnp.where(here, cut.feature, nodes.feature),
                jnp.where(here, cut.threshold, nodes.threshold),
                jnp.where(here, cut.gain, nodes.gain),
                jnp.where(is_left | is_right, depth, nodes.depth),
                weight,
            ),
            (self.is_open & (number != node)) | opens,
            self.size + 2 * cut.found.astype(jnp.int32),
            jnp.where(inside & cut.found, self.size + cut.goes_right, self.node_of_row),
            self.class_weights,
        )
