"""A figure as a ratio of sums over patients, from which intervals and differences follow."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from jsig.numerics.batching import numpy_for
from jsig.numerics.intervals import student_975, wilson

# Patients' own spread understates that of a share near 0 or 1, so its n is at most this per event.
_MOST_SIZE_PER_EVENT = 4
# No theorem: it is what covers in benchmarks/outcome_estimates.py.
_REFITTING = 5


class Scale(NamedTuple):
    """How a loss is shown: as it is, as its root, or as what it leaves of 1."""

    power: float = 1.0
    is_complement: bool = False

    def shown(self, loss: Any) -> Any:
        return 1 - loss if self.is_complement else loss**self.power

    def interval(self, low: Any, high: Any) -> tuple[Any, Any]:
        ends = self.shown(low), self.shown(high)
        return ends[::-1] if self.is_complement else ends


AS_IS, ROOT, COMPLEMENT = Scale(), Scale(power=0.5), Scale(is_complement=True)


def quotient(part: Any, whole: Any) -> Any:
    """NaN where there is no whole."""
    return part / numpy_for(whole).where(whole > 0, whole, np.nan)


def influences(part: Any, whole: Any, *, of_pairs: bool = False) -> tuple[Any, Any]:
    """The ratio of patients' totals, and each patient's pull on it. A pair counts for both."""
    total = whole.sum(axis=-1, keepdims=True)
    loss = quotient(part.sum(axis=-1, keepdims=True), total)
    return loss[..., 0], (1 + of_pairs) * quotient(part - loss * whole, total)


def share_limits(loss: Any, variance: Any, events: Any, inflation: Any) -> Callable[[Any], Any]:
    """Wilson's interval around any centre, on the n at which a share has this variance."""
    numpy, most = numpy_for(loss, variance, events), _MOST_SIZE_PER_EVENT * events
    size = numpy.fmin(quotient(loss * (1 - loss), variance), most).clip(1)
    return lambda centre: wilson(centre, size / inflation)


def refitting_spread(patients: Any, inflation: Any) -> Any:
    """How far the log of a squared error differs between fits, beyond what patients show of it.

    Set against a like model, a fit that found little errs as that does, patient by patient, though
    the fit on all patients may find more. A test set judges one fit, and has no such spread.
    """
    return (inflation > 1) * _REFITTING / patients


def log_limits(loss: Any, variance: Any, patients: Any, inflation: Any) -> Callable[[Any], Any]:
    """Student's interval for the logarithm of a positive loss, around any centre."""
    numpy = numpy_for(loss, variance, patients)
    spread = numpy.sqrt(variance * inflation) / numpy.where(loss > 0, loss, 1)
    # The variance of squared errors is itself uncertain, as if from a quarter of the patients.
    factor = numpy.exp(student_975((patients / 4).clip(1)) * spread)
    return lambda centre: (centre / factor, centre * factor)


class Measure(NamedTuple):
    """`part / whole` is a loss. Both have each patient's total; a pair counts for both of them."""

    part: np.ndarray
    whole: np.ndarray
    scale: Scale = AS_IS
    limits: Callable[[Any], Any] | None = None  # of the 95% interval around a loss
    of_pairs: bool = False

    def influences(self) -> tuple[Any, np.ndarray]:
        return influences(self.part, self.whole, of_pairs=self.of_pairs)

    @property
    def loss(self) -> float:
        return float(quotient(self.part.sum(dtype=float), self.whole.sum(dtype=float)))

    @property
    def estimate(self) -> float:
        return float(self.scale.shown(self.loss))

    @property
    def interval(self) -> tuple[float, float] | None:
        if self.limits is None:
            return None
        low, high = self.scale.interval(*self.limits(np.float64(self.loss)))
        return float(low), float(high)

    def with_limits(self, limits: Callable[..., Any], size: float, inflation: float) -> Measure:
        """With an interval from `share_limits` or `log_limits`."""
        loss, pull = self.influences()
        return self._replace(limits=limits(loss, (pull**2).sum(), np.float64(size), inflation))


def gain(better: Measure, over: Measure, inflation: float) -> tuple[float, float]:
    """How far one does better than the other on the same patients, and the standard error."""
    pulls = []
    for measure in (better, over):
        (loss, pull), power = measure.influences(), measure.scale.power
        pulls.append(pull * (power * loss ** (power - 1) if loss > 0 else 1))
    variance = ((pulls[0] - pulls[1]) ** 2).sum()
    if better.scale.power == 1:
        variance += len(pulls[0]) ** -2.0  # two shares that agree on a few patients may yet differ
    difference = better.estimate - over.estimate
    sign = 1 if better.scale.is_complement else -1
    return sign * difference + 0.0, float(np.sqrt(variance * inflation))
