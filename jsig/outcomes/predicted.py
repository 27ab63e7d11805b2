"""Held-out predictions of a time or a value, one for each patient and outcome."""

from __future__ import annotations

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Bool, Float, Int

from jsig.numerics.axes import along
from jsig.outcomes.outcome import Rows


@along(scores="n.", y="n", counts="n", fold="n", patient="n")
class Predicted(NamedTuple):
    """One repeat's predictions. Replicates are averaged, and count once, at their first row."""

    scores: Float[Array, "n columns"]
    y: Any
    counts: Bool[Array, " n"]
    fold: Int[Array, " n"]
    patient: Int[Array, " n"]  # their first row

    @classmethod
    def of(cls, scores: Array, fold: Int[Array, " n"], data: Rows) -> Predicted:
        tested, rows = (fold >= 0) & (data.weight > 0), jnp.arange(len(fold))
        fold, y = jnp.where(tested, fold, -1), jax.tree.map(jnp.asarray, data.y)
        if data.groups is None:
            return cls(scores, y, tested, fold, rows)
        replicates = data.averaged_by[:, None] == data.averaged_by
        for column in data.outcome.columns(y):
            replicates &= column[:, None] == column
        first = jnp.where(tested, (replicates & tested).argmax(axis=1), rows)
        weight = jnp.where(tested, data.weight, 1)[:, None]
        total, count = (
            jax.ops.segment_sum(own, first, len(rows))[first] for own in (weight * scores, weight)
        )
        # A lone row keeps its score to the bit, or scores that tie would cease to.
        mean = jnp.where(count == weight, scores, total / count)
        return cls(mean, y, tested & (first == rows), fold, data.first_rows())

    def by_patient(self, per_row: Float[Array, "repeats n"]) -> Float[Array, " n"]:
        """For all repeats together: each patient's total over counted rows, at their first row."""
        totals = jnp.where(self.counts, per_row, 0).sum(axis=0)
        return jax.ops.segment_sum(totals, self.patient[0], len(totals))
