"""Classification trees and stumps."""

import functools
from collections.abc import Callable, Sequence
from typing import ClassVar

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from jsig.core.component import Range, hyper, largest, static
from jsig.core.contracts import Learner, Relevance
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.learners.nodes import Growing, Nodes, log_of_shares
from jsig.learners.splits import (
    IMPURITIES,
    Cut,
    Node,
    Sorted,
    best_cut,
    overall_separation,
    values_at,
)
from jsig.numerics.batching import is_traced
from jsig.numerics.linalg import ratio

DEPTH = Range(0, integer=True)


class SingleTree(Learner):
    """What `tree` and `stump` share."""

    criterion: str = static(default="gini", choices=IMPURITIES, kw_only=True)

    sorts: ClassVar[bool] = True

    def grow(self, class_weights: Array, find_cut: Callable[[Array, Array | float], Cut]) -> Nodes:
        raise NotImplementedError

    def visible(self, params: Nodes) -> Nodes:
        return params

    def refitter(self, data: TrainingSet) -> Callable[[Float[Array, " n"]], Nodes]:
        """Fit under other row weights, with all that does not depend on them done once."""
        ordered, preference = Sorted.of(data.features), overall_separation(data)
        members = data.y == jnp.arange(data.n_classes)[:, None]

        def find_cut(table: Array, min_leaf: Array | float) -> Cut:
            node = Node(IMPURITIES[self.criterion], table, min_leaf)
            return best_cut(node, data.features, ordered, preference)

        return lambda weight: self.grow(members * weight, find_cut)

    def fit(self, data: TrainingSet, key: Array) -> Nodes:
        return self.refitter(data)(data.weight)

    def scores(self, params: Nodes, features: Features) -> Array:
        read = functools.partial(values_at, features)
        shares = self.visible(params).shares(read, len(features.values))
        return log_of_shares(shares + vars(self).get("smoothing", 0) * (params.weight[0] > 0))

    def relevance(self, params: Nodes, features: Features) -> Relevance:
        nodes = self.visible(params)
        gain = nodes.summed_by_feature(nodes.gain, features.width)
        return Relevance.of(nodes.summed_by_feature(1, features.width) > 0, ratio(gain, gain.sum()))

    def described(
        self, params: Nodes, features: Sequence[str], classes: Sequence[str]
    ) -> list[str]:
        return list(jax.device_get(self.visible(params)).lines(features, classes))


class Stump(SingleTree, name="stump"):
    """A tree of one split: the best threshold on the best single feature.

    Args:
        criterion: As for `tree`.
    """

    def grow(self, class_weights: Array, find_cut: Callable[[Array, Array | float], Cut]) -> Nodes:
        return Growing.root(class_weights, 1).split(lambda table: find_cut(table, 0.0), 1).nodes


class Tree(SingleTree, name="tree"):
    """A classification tree (CART: Breiman, Friedman, Olshen and Stone 1984).

    Each node takes the split, of all on all features, that lowers the impurity most, with its
    threshold midway between two training values. Many features often split a node equally well;
    the one with the highest F over all training rows is then taken. Probabilities are the class
    shares of a leaf, and importance is the share of the fall in impurity. Printing the signature
    shows the tree.

    Args:
        max_depth: The most splits above a leaf; by default the leaves are pure. A grid costs one
            tree, which is cut back.
        min_leaf: The least training weight in a leaf: a count of rows, unless they are weighted.
        criterion: "gini" or "entropy".
        smoothing: Added to each class's share of a leaf, so that a pure leaf is not certain.
    """

    max_depth: int | None = hyper(default=None, simpler="smaller", range=DEPTH)
    min_leaf: float | None = hyper(default=None, simpler="larger", range=Range(0))
    deepest: int | None = static(default=None, range=DEPTH, kw_only=True, repr=False)
    smoothing: float = static(default=0.0, range=Range(0), kw_only=True)

    has_gradient: ClassVar[bool] = False

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.max_depth is not None and not is_traced(self.max_depth):
            vars(self)["deepest"] = max(largest(self.max_depth, "max_depth"), self.deepest or 1)

    def grow(self, class_weights: Array, find_cut: Callable[[Array, Array | float], Cut]) -> Nodes:
        min_leaf = 0.0 if self.min_leaf is None else self.min_leaf
        return jax.lax.while_loop(
            lambda tree: tree.is_open.any(),
            lambda tree: tree.split(lambda table: find_cut(table, min_leaf), self.deepest),
            Growing.root(class_weights, self.deepest),
        ).nodes

    def visible(self, params: Nodes) -> Nodes:
        return params.pruned(self.max_depth)
