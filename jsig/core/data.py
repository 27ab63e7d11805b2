"""A training set: a fold is a weight vector over rows that never move."""

from __future__ import annotations

import dataclasses
from typing import Any

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Int

from jsig.core.features import Features
from jsig.numerics.axes import along
from jsig.outcomes.classes import Classes
from jsig.outcomes.outcome import Outcome


@along(y="n", weight="n", groups="n", batch="n", replicates="n")
@jax.tree_util.register_dataclass
@dataclasses.dataclass(frozen=True, init=False)
class TrainingSet:
    """What a learner is fitted on.

    Attributes:
        features: Every row, held-out ones too. Values are finite unless a step is yet to impute.
        y: Class codes, 0 to `n_classes` - 1; or values; or a record with `time` and `event`.
        weight: How often each row counts. A row of weight 0 must not influence the fit.
        groups: The patient of each row, or None if each row is a patient of its own.
        batch: The centre or day of each row, or None.
        outcome: What kind of thing `y` is. `n_classes=` is short for classes, of which the
            second is positive.
        unpadded: The cohort's own numbers of rows and columns, if more were added.
        replicates: Which rows are averaged, if that is not all of a group: a group may also hold
            rows that only look alike.
    """

    features: Features
    y: Any
    weight: Float[Array, " n"]
    groups: Int[Array, " n"] | None
    batch: Int[Array, " n"] | None
    outcome: Outcome = dataclasses.field(metadata={"static": True})
    unpadded: Int[Array, " 2"] | None = None
    replicates: Int[Array, " n"] | None = None

    def __init__(
        self,
        features: Features,
        y: Any,
        weight: Any,
        groups: Any,
        batch: Any,
        *,
        n_classes: int | None = None,
        outcome: Outcome | None = None,
        unpadded: Any = None,
        replicates: Any = None,
    ) -> None:
        if (n_classes is None) == (outcome is None):
            raise TypeError("A TrainingSet needs either n_classes or an outcome.")
        vars(self).update(features=features, y=y, weight=weight, groups=groups, batch=batch)
        outcome = outcome if n_classes is None else Classes(n_classes, 1)
        vars(self).update(outcome=outcome, unpadded=unpadded, replicates=replicates)

    @property
    def _classes(self) -> Classes:
        if not isinstance(self.outcome, Classes):
            raise TypeError(f"This learner needs classes, but the outcome is {self.outcome.name}.")
        return self.outcome

    @property
    def n_classes(self) -> int:
        """How many classes there are, whether or not each has a row of non-zero weight."""
        return self._classes.count

    @property
    def positive(self) -> int:
        """The code of the disease class."""
        return self._classes.positive_or_last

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
        """Other features for the same rows, which keep their covariates."""
        if self.features is not None:
            features = features.beside(self.features.covariates)
        return dataclasses.replace(self, features=features)

    def with_covariates(self, covariates: Array | None) -> TrainingSet:
        return dataclasses.replace(self, features=self.features.beside(covariates))

    def without_features(self) -> TrainingSet:
        """For work on labels and groups alone, which then compiles once for every matrix."""
        return dataclasses.replace(self, features=None)  # type: ignore[arg-type]

    @property
    def averaged_by(self) -> Int[Array, " n"] | None:
        return self.groups if self.replicates is None else self.replicates

    def patients(self) -> Array:
        """How many groups have weight."""
        return ((self.first_rows() == jnp.arange(len(self.weight))) & (self.weight > 0)).sum()

    def first_rows(self) -> Int[Array, " n"]:
        """For each row, the first row of its patient that has weight."""
        if self.groups is None:
            return jnp.arange(len(self.weight))
        return ((self.groups[:, None] == self.groups) & (self.weight > 0)).argmax(axis=1)

    def class_weights(self) -> Float[Array, "classes n"]:
        """Each row's weight, under its own class."""
        return jnp.where(self.y == jnp.arange(self.n_classes)[:, None], self.weight, 0)

    def class_counts(self) -> Float[Array, " classes"]:
        """The total weight of each class."""
        return self.class_weights().sum(axis=1)

    def stratum_weights(self) -> Float[Array, "strata n"]:
        """`class_weights` for any outcome."""
        strata = jnp.arange(self.outcome.n_strata)[:, None]
        return jnp.where(self.outcome.strata(self) == strata, self.weight, 0)
