"""Settings with one number per class: priors and class weights."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Self

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Float

from jsig.core.component import Component, Grid, nested, static
from jsig.core.contracts import IMPOSSIBLE, Learner
from jsig.core.data import TrainingSet
from jsig.numerics.batching import is_traced
from jsig.numerics.linalg import ratio


class PerClass(Component):
    """Positive numbers keyed by class label, or listed in sorted class order, or all equal."""

    values: Any
    labels: tuple[Any, ...] | None = static()
    setting: str = static()

    word_for_equal: ClassVar[str] = "equal"

    @classmethod
    def of(cls, given: Any, setting: str) -> PerClass:
        if isinstance(given, PerClass):
            return given
        if isinstance(given, str) and given == cls.word_for_equal:
            return cls(None, None, setting)
        labelled = hasattr(given, "items")
        labels = tuple(label for label, _ in given.items()) if labelled else None
        values = [value for _, value in given.items()] if labelled else given
        if is_traced(values):
            return cls(jnp.asarray(values), labels, setting)
        array = np.asarray(() if isinstance(values, Grid) else values)
        numeric = array.ndim == 1 and array.size > 1 and array.dtype.kind in "iuf"
        if not numeric or not np.all(np.isfinite(array) & (array > 0)):
            raise ValueError(
                f"{setting} must be {cls.word_for_equal!r} or a positive number for each class, "
                f"as a dict by label or a list in sorted class order; got {given!r}."
            )
        return cls(array.astype(float), labels, setting)

    def with_classes(self, classes: tuple[Any, ...]) -> Self:
        if not classes:
            raise ValueError(f"{self.setting} is a setting for classes, and this outcome has none.")
        if self.values is None:
            return self
        if len(self.values) != len(classes) or not set(self.labels or ()) <= set(classes):
            raise ValueError(
                f"{self.setting}={self!r} must have one entry for each class: "
                f"{', '.join(map(repr, classes))}."
            )
        if self.labels is None:
            return self
        order = np.array([self.labels.index(label) for label in classes])
        return self.replace(values=self.values[order], labels=classes)

    def vector(self, n_classes: int) -> Float[Array, " classes"]:
        return jnp.ones(n_classes) if self.values is None else jnp.asarray(self.values, float)

    def __repr__(self) -> str:
        if self.values is None:
            return repr(self.word_for_equal)
        values = list(self.values) if is_traced(self) else self.values.tolist()
        return repr(values if self.labels is None else dict(zip(self.labels, values, strict=True)))


class LearnerWithPriors(Learner):
    """A classifier whose posteriors follow from class priors that the user may set."""

    priors: PerClass | Mapping[Any, float] | Sequence[float] | str | None = nested(
        lambda given, _: PerClass.of(given, "priors"), default=None, kw_only=True
    )

    def log_priors(self, count: Float[Array, " classes"]) -> Float[Array, " classes"]:
        """The given priors, else the training shares. A class with no row is impossible."""
        given = self.priors.vector(len(count)) if isinstance(self.priors, PerClass) else count
        return jnp.where(count > 0, jnp.log(given / given.sum()), IMPOSSIBLE)


class ClassWeights(PerClass):
    word_for_equal: ClassVar[str] = "balanced"


class LearnerWithClassWeights(Learner):
    """A classifier whose training rows count more in some classes than in others."""

    class_weight: PerClass | Mapping[Any, float] | Sequence[float] | str | None = nested(
        lambda given, _: ClassWeights.of(given, "class_weight"), default=None, kw_only=True
    )

    def weighted(self, data: TrainingSet) -> TrainingSet:
        """The rows with their class weights applied. "balanced" keeps the total weight."""
        if not isinstance(self.class_weight, PerClass):
            return data
        factor = self.class_weight.vector(data.n_classes)
        if self.class_weight.values is None:
            count = data.class_counts()
            factor = ratio(count.sum(), count * (count > 0).sum())
        return data.reweighted(factor[data.y])
