"""A training set: a fold is a weight vector over rows that never move."""

from __future__ import annotations

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.core.features import Features


@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True)
class TrainingSet:
    """What a learner is fitted on.

    Attributes:
        features: Every row, held-out ones too. Values are finite unless a step is yet to impute.
        y: Class codes, 0 to `n_classes` - 1.
        weight: How often each row counts. A row of weight 0 must not influence the fit.
        groups: The patient of each row, or None if each row is a patient of its own.
        batch: The centre or day of each row, or None.
        positive: The code of the disease class.
        unpadded: The cohort's own numbers of rows and columns, if more were added.
    """

    features: Features
    y: Int[Array, " n"]
    weight: Float[Array, " n"]
    groups: Int[Array, " n"] | None
    batch: Int[Array, " n"] | None
    n_classes: int = dataclasses.field(metadata={"static": True})
    positive: int = dataclasses.field(default=1, metadata={"static": True})
    unpadded: Int[Array, " 2"] | None = None

    def own_size(self) -> tuple[Any, Any]:
        """Rows and columns without padding, for random draws that must not depend on it."""
        rows, columns = self.features.values.shape
        if self.unpadded is None:
            return rows, columns
        return self.unpadded[0], jnp.minimum(self.unpadded[1], columns)

    def reweighted(self, factor: Array) -> TrainingSet:
        """The same rows with their weights multiplied by `factor`: a fold, or a bootstrap draw."""
        return dataclasses.replace(self, weight=self.weight * factor)

    def with_features(self, features: Features) -> TrainingSet:
        return dataclasses.replace(self, features=features)

    def without_features(self) -> TrainingSet:
        """For work on labels and groups alone, which then compiles once for every matrix."""
        return dataclasses.replace(self, features=None)  # type: ignore[arg-type]

    def class_weights(self) -> Float[Array, "classes n"]:
        """Each row's weight, under its own class."""
        return jnp.where(self.y == jnp.arange(self.n_classes)[:, None], self.weight, 0)
