"""The figures by which a classifier is judged: floats, or arrays under a trace."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import jax.numpy as jnp
import numpy as np
from jaxtyping import Array, Bool, Float

from jsig.numerics.axes import along
from jsig.numerics.batching import is_traced
from jsig.numerics.intervals import auc_interval, wilson
from jsig.outcomes.held_out import error_rate
from jsig.outcomes.outcome import Tally


@along(row_log_proba="n.")
class ClassSums(NamedTuple):
    confusion: Float[Array, "repeats true predicted"]
    auc: Float[Array, ""]
    auc_is_pooled: Bool[Array, ""]
    brier: Float[Array, ""]
    row_log_proba: Float[Array, "repeats n classes"]


def as_number(value: Any) -> Any:
    return value if is_traced(value) or np.ndim(value) else float(value)


def share_of(part: Any, whole: Any) -> Any:
    """NaN where there is nothing to take a share of."""
    with np.errstate(invalid="ignore"):
        return np.divide(part, whole) if not is_traced((part, whole)) else part / whole


@dataclasses.dataclass(frozen=True, eq=False)
class ClassMetrics:
    _tally: Tally
    _calibrated: Callable[[], Tally]
    _positive: int | None

    @property
    def _counts(self) -> Any:
        """(repeats, true, predicted), in float64 on the host."""
        counts = self._tally.sums.confusion
        return counts if is_traced(counts) else np.asarray(counts, float)

    @property
    def _recall(self) -> Any:
        counts = self._counts.sum(axis=-3)
        return share_of(counts.diagonal(axis1=-2, axis2=-1), counts.sum(axis=-1))

    @property
    def error(self) -> float:
        """The share of patients misclassified, averaged over repeats."""
        held = self._tally.held_out
        failed = 0 * self._counts.sum(axis=(-3, -2, -1))  # NaN after a failed traced run
        return as_number(error_rate(held.wrong, held.counts).mean(axis=-1) + failed)

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the error.

        Its n is the number of patients for a test set, half that for cross-validation and a
        quarter for leave-one-out, but never more than were held out.
        """
        size: Any = self._tally.interval_size
        low, high = wilson(self.error, size if is_traced(size) else np.asarray(size, float))
        return as_number(low), as_number(high)

    @property
    def balanced_error(self) -> float:
        """The mean of the errors of the classes that were tested."""
        numpy = jnp if is_traced(self._counts) else np
        return as_number(1 - numpy.nanmean(self._recall, axis=-1))

    @property
    def majority_error(self) -> float:
        """The error of always naming the largest class: the figure to beat."""
        sizes = self._counts.sum(axis=(-3, -1))
        return as_number(1 - sizes.max(axis=-1) / sizes.sum(axis=-1))

    @property
    def sensitivity(self) -> float | None:
        """The share of the positive class that was recognised."""
        code = self._positive
        return None if code is None else as_number(self._recall[..., code])

    @property
    def specificity(self) -> float | None:
        """The share of all other patients that was not taken for the positive class."""
        code = self._positive
        if code is None:
            return None
        others = self._counts.sum(axis=-3)[..., np.arange(self._counts.shape[-1]) != code, :]
        return as_number(1 - share_of(others[..., code].sum(axis=-1), others.sum(axis=(-2, -1))))

    @property
    def _class_sizes(self) -> Any:
        """Each class's part of the n behind `interval`."""
        tests = self._counts.sum(axis=(-3, -1))
        return tests / tests.sum(axis=-1, keepdims=True) * self._tally.interval_size[..., None]

    def _interval_among(self, share: Any, is_positive: bool) -> Any:
        if share is None:
            return None
        among = (np.arange(self._counts.shape[-1]) == self._positive) == is_positive
        size = self._class_sizes[..., among].sum(axis=-1)
        return tuple(map(as_number, wilson(share, size + (size == 0))))

    @property
    def sensitivity_interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval, on the positive class's part of the n behind `interval`."""
        return self._interval_among(self.sensitivity, is_positive=True)

    @property
    def specificity_interval(self) -> tuple[float, float] | None:
        """Wilson's 95% interval, on the other classes' part of the n behind `interval`."""
        return self._interval_among(self.specificity, is_positive=False)

    @property
    def auc_interval(self) -> tuple[float, float]:
        """A 95% score interval with Hanley and McNeil's variance, on the n behind `interval`."""
        repeats, tally = self._counts.shape[-3], self._tally
        thinning = (tally.folds / repeats - 1) / repeats * ~tally.sums.auc_is_pooled
        low, high = auc_interval(self.auc, self._class_sizes, thinning)
        return as_number(low), as_number(high)

    @property
    def auc(self) -> float:
        """The area under the ROC curve, from pairs of patients held out in the same fold.

        For more than two classes it is the mean over pairs of classes. See `auc_is_pooled`.
        """
        return as_number(self._tally.sums.auc)

    @property
    def auc_is_pooled(self) -> bool:
        """Whether pairs had to be taken across folds, as under `loo`. That biases the AUC down."""
        return bool(self._tally.sums.auc_is_pooled)

    @property
    def brier(self) -> float:
        """Mean squared error of the probability; summed over the classes if more than two."""
        return as_number(self._calibrated().sums.brier)
