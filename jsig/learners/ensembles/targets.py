"""What a forest's trees add up in their nodes, for each outcome, and what their leaves then say."""

from __future__ import annotations

from typing import NamedTuple

import jax.numpy as jnp
from jaxtyping import Array, Bool, Float

from jsig.core.data import TrainingSet
from jsig.learners.ensembles.members import votes
from jsig.learners.nodes import is_mixed, log_of_shares
from jsig.learners.splits import IMPURITIES, SQUARES, Node
from jsig.numerics.linalg import ratio
from jsig.outcomes import Classes

# Events for a unit of weight, added on both sides, so that leaves without any give a finite score.
_PRIOR_EVENTS = 0.01


class Shares(NamedTuple):
    """A node sums each class's weight."""

    def default_leaf(self) -> float:
        return 0.0

    def node(self, table: Array, criterion: str, min_leaf: Array | float) -> Node:
        return Node(IMPURITIES[criterion], table, min_leaf)

    def can_split(self, sums: Float[Array, "nodes sums"], min_leaf: Array | float) -> Array:
        return is_mixed(sums)

    def means(self, sums: Array) -> Array:
        return ratio(sums, sums.sum(axis=-1, keepdims=True))

    def scores(self, means: Array) -> Array:
        return log_of_shares(means)

    def misses(self, means: Float[Array, "n sums"], own: Float[Array, "n sums"]) -> Array:
        return 1 - (votes(means) * own).sum(axis=-1)


class Values(NamedTuple):
    """A node sums the weight and the response.

    For survival that is the martingale residual, or log-rank score, and it also sums the events.
    """

    centre: Float[Array, ""] | None  # of a continuous outcome

    def default_leaf(self) -> float:
        return 5.0 if self.centre is None else 2.0

    def node(self, table: Array, criterion: str, min_leaf: Array | float) -> Node:
        return Node(SQUARES, table[:2], min_leaf)

    def can_split(self, sums: Array, min_leaf: Array | float) -> Bool[Array, " nodes"]:
        is_large = (sums[:, 0] >= 2 * min_leaf) & (sums[:, 0] > 0)
        return is_large & (sums[:, 2] > 0) if self.centre is None else is_large

    def means(self, sums: Array) -> Array:
        return ratio(sums, sums[..., :1])

    def scores(self, means: Array) -> Array:
        if self.centre is not None:
            return self.centre + means[..., 1:]
        excess, observed = means[..., 1:2], means[..., 2:] + _PRIOR_EVENTS
        return jnp.log(observed / jnp.maximum(observed - excess, _PRIOR_EVENTS))

    def misses(self, means: Array, own: Array) -> Array:
        return (means[..., 1] - own[..., 1]) ** 2


def target_of(data: TrainingSet) -> tuple[Shares | Values, Float[Array, "sums n"]]:
    """The target, and each row's weighted entries in a node's sums."""
    if isinstance(data.outcome, Classes):
        return Shares(), data.class_weights()
    likelihood, total = data.outcome.likelihood(data, "breslow"), data.weight.sum()
    residual = likelihood.derivatives(jnp.zeros_like(data.weight)[None]).residual[0]
    sums = [data.weight, residual * total * likelihood.unit]
    if (events := data.outcome.events(data)) is None:
        return Values(likelihood.base[0, 0] * likelihood.unit), jnp.stack(sums)
    return Values(None), jnp.stack([*sums, events])
