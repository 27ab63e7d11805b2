"""Held-out predictions of classes, one for each patient and label."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.numerics.axes import along
from jsig.numerics.batching import row_by_row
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
        replicates = (data.averaged_by[:, None] == data.averaged_by) & (data.y[:, None] == data.y)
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
        """Each patient's share of wrongly ordered pairs, and their weight in 1 - AUC.

        Pairs come from one fold unless `pooled`: scores of different fits are not comparable.
        With more than two classes every pair of classes counts alike (Hand and Till 2001).
        """
        log_proba, y, counts = map(jnp.asarray, (self.log_proba, self.y, self.counts))
        fold = jnp.where(pooled, 0, jnp.maximum(self.fold, 0))
        sizes = jax.ops.segment_sum(self.members, fold, len(fold))
        per_pair = ratio(1 - jnp.eye(sizes.shape[1]), matmul(sizes.T, sizes))
        margins = jnp.take_along_axis(log_proba, y[:, None], axis=1) - log_proba

        def totals(row: Array) -> tuple[Array, Array]:
            lead = margins[row, y] + margins[:, y[row]]
            weight = per_pair[y[row], y] * counts[row] * counts * (fold == fold[row])
            return (weight * jnp.where(lead == 0, 0.5, lead < 0)).sum(), weight.sum()

        wrong, weight = row_by_row(totals, len(fold))
        return ratio(wrong, weight), weight


def error_rate(wrong: Any, counted: Any) -> Any:
    """The share of wrong calls among those that are counted, along the last axis."""
    return (wrong & counted).sum(axis=-1) / counted.sum(axis=-1)
