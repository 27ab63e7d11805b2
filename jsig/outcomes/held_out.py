"""Held-out predictions of classes, one for each patient and label."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.numerics.axes import along
from jsig.numerics.linalg import matmul, ratio
from jsig.outcomes.outcome import Rows


@along(log_proba="n.", y="n", counts="n", fold="n")
class HeldOut(NamedTuple):
    """One repeat's predictions. Replicates are averaged, and count once, at their first row."""

    log_proba: Float[Array, "n classes"]
    y: Int[Array, " n"]
    counts: Bool[Array, " n"]
    fold: Int[Array, " n"]

    @classmethod
    def of(cls, scores: Float[Array, "n classes"], fold: Int[Array, " n"], data: Rows) -> HeldOut:
        """`fold` is the fold that held each row out, or -1."""
        log_proba, tested = jax.nn.log_softmax(scores), fold >= 0
        if data.groups is None:
            return cls(log_proba, data.y, tested, fold)
        rows = jnp.arange(len(fold))
        replicates = (data.groups[:, None] == data.groups) & (data.y[:, None] == data.y)
        first = jnp.where(tested, (replicates & tested).argmax(axis=1), rows)
        weight = jnp.where(tested, data.weight, 1)[:, None]
        # The mean is taken in logs: probabilities that round to 0 or 1 would tie in the AUC.
        peak = jax.ops.segment_max(log_proba, first, len(rows))[first]
        total = jax.ops.segment_sum(weight * jnp.exp(log_proba - peak), first, len(rows))
        mean = total[first] / jax.ops.segment_sum(weight, first, len(rows))[first]
        return cls(peak + jnp.log(mean), data.y, tested & (first == rows), fold)

    @property
    def predicted(self) -> Int[Array, " n"]:
        return self.log_proba.argmax(axis=-1)

    @property
    def wrong(self) -> Bool[Array, " n"]:
        return self.predicted != self.y

    @property
    def members(self) -> Float[Array, "n classes"]:
        """1 where a counted patient has a class."""
        return jax.nn.one_hot(self.y, self.log_proba.shape[-1]) * self.counts[:, None]

    def misordered(self, *, pooled: Array | bool = False) -> tuple[Array, Array]:
        """Each patient's share of wrongly ordered pairs, and their weight in 1 - AUC."""
        wrong, weight = self.pairs(pooled=pooled)
        return ratio((weight * wrong).sum(axis=1), weight.sum(axis=1)), weight.sum(axis=1)

    def pairs(self, *, pooled: Array | bool) -> tuple[Array, Array]:
        """Whether each pair of rows is wrongly ordered, and its weight.

        Pairs come from one fold unless `pooled`: scores of different fits are not comparable.
        With more than two classes every pair of classes counts alike (Hand and Till 2001).
        """
        own = jnp.take_along_axis(self.log_proba, self.y[:, None], axis=1)
        margin = (own - self.log_proba)[:, self.y]
        lead = margin + margin.T
        wrong = jnp.where(lead == 0, 0.5, lead < 0)
        pairs = (self.y[:, None] != self.y) & (pooled | (self.fold[:, None] == self.fold))
        pairs = (pairs * self.counts[:, None] * self.counts).astype(float)
        of_class = jax.nn.one_hot(self.y, self.log_proba.shape[-1])
        per_class_pair = matmul(of_class.T, matmul(pairs, of_class))
        return wrong, ratio(pairs, per_class_pair[self.y][:, self.y])


def error_rate(wrong: Any, counted: Any) -> Any:
    """The share of wrong calls among those that are counted, along the last axis."""
    return (wrong & counted).sum(axis=-1) / counted.sum(axis=-1)
