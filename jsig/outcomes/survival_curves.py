"""Kaplan-Meier curves, baseline hazards, risk groups and the log-rank statistic.

They work in NumPy on the host and in JAX under a trace. Leading axes stand for fits or repeats.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Array, Bool, Float

from jsig.numerics.axes import along
from jsig.numerics.batching import numpy_for
from jsig.numerics.risk_sets import TimeOrder, relative_hazards, running_sums

RISK_GROUPS = {
    2: ("low", "high"),
    3: ("low", "intermediate", "high"),
    4: ("low", "low-intermediate", "high-intermediate", "high"),
}
# Halves, thirds and quarters are all among these.
_PARTS = 12


@along(time="n", event="n")
class Times(NamedTuple):
    time: Float[Array, " n"]
    event: Bool[Array, " n"]
    order: TimeOrder

    @classmethod
    def of(cls, time: Any, event: Any) -> Times:
        return cls(time, event, TimeOrder.of(time, event))


def _over(part: Any, whole: Any) -> Any:
    return part / numpy_for(whole).where(whole > 0, whole, np.inf)


def kaplan_meier(y: Times, weight: Any, *, of_censoring: bool = False) -> Any:
    """The curve after each row, in order of time. At a tie, events come before censoring."""
    weight, event = y.order.sorted(weight), y.order.sorted(y.event)
    leaving = _over(weight * (event != of_censoring), running_sums(weight, backwards=True))
    return (1 - leaving).clip(0).cumprod(axis=-1)


def step_at(times: Any, curve: Any, when: Any, start: float) -> Any:
    """A step function that has the value `curve[..., i]` from the sorted `times[i]` on."""
    numpy = numpy_for(times, curve, when)
    passed = numpy.searchsorted(times, numpy.asarray(when, times.dtype), "right")
    return numpy.where(passed > 0, curve[..., passed - 1], start)


def cut_points(scores: Any, weight: Any) -> Float[Array, "*fits 11"]:
    """The weighted twelfths of the training scores; of an even number, midway between two."""
    numpy = numpy_for(scores, weight)
    weight = numpy.where(numpy.isfinite(scores), weight, 0)
    ranks = numpy.where(weight > 0, scores, np.inf).argsort(axis=-1)
    scores, weight = (numpy.take_along_axis(own, ranks, axis=-1) for own in (scores, weight))
    below = _over(weight.cumsum(axis=-1), weight.sum(axis=-1, keepdims=True))[..., None, :]
    levels = np.arange(1, _PARTS)[:, None] / _PARTS
    low, high = ((below < levels + slack).sum(axis=-1) for slack in (-1e-6, 1e-6))
    ends = (numpy.take_along_axis(scores, at.clip(0, len(scores.T) - 1), -1) for at in (low, high))
    return (next(ends) + next(ends)) / 2


def risk_group(scores: Any, cuts: Any, groups: int) -> Any:
    """From 0 for the lowest risk. `cuts` has each score's `cut_points` on its last axis."""
    return (scores[..., None] > cuts[..., _PARTS // groups - 1 :: _PARTS // groups]).sum(axis=-1)


def require_risk_groups(groups: Any) -> tuple[str, ...]:
    if groups not in RISK_GROUPS:
        raise ValueError(f"risk_groups must be 2, 3 or 4, not {groups!r}.")
    return RISK_GROUPS[groups]


def log_rank(y: Times, weight: Any, group: Any) -> Any:
    """The z of the log-rank test for trend: positive if higher groups do worse."""
    order, numpy = y.order, numpy_for(weight, group)
    weight, group = order.sorted(weight), order.sorted(group)
    at_risk, first, second = (
        order.at_first(running_sums(weight * group**power, backwards=True)) for power in range(3)
    )
    mean, events = _over(first, at_risk), weight * order.sorted(y.event)
    survivors = order.at_last(running_sums(weight, backwards=True, own=False))
    variance = events * (_over(second, at_risk) - mean**2) * _over(survivors, at_risk - 1)
    excess = (events * (group - mean)).sum(axis=-1)
    return _over(excess, numpy.sqrt(variance.sum(axis=-1).clip(0)))


class Baseline(NamedTuple):
    """What turns a fit's scores into survival probabilities and risk groups."""

    times: Float[Array, " n"]  # sorted
    hazard: Float[Array, "*fits n"]  # Breslow's cumulative hazard, at the score `centre`
    centre: Float[Array, "*fits 1"]
    survival: Float[Array, "*fits n"]  # Kaplan and Meier's, without regard to the scores
    cuts: Float[Array, "*fits 11"]
    follow_up: Float[Array, " *fits"]  # the longest

    @classmethod
    def of(cls, y: Times, weight: Any, scores: Any) -> Baseline:
        """From the training rows. Those without a finite score do not count."""
        numpy, order = numpy_for(y, weight, scores), y.order
        weight = numpy.where(numpy.isfinite(scores), weight, 0)
        hazard, centre = relative_hazards(scores, weight > 0)
        at_risk = order.at_first(running_sums(order.sorted(weight * hazard), backwards=True))
        return cls(
            order.sorted(y.time),
            running_sums(_over(order.sorted(weight * y.event), at_risk)),
            centre,
            kaplan_meier(y, weight),
            cut_points(scores, weight),
            numpy.where(weight > 0, y.time, 0).max(axis=-1),
        )

    def survival_at(self, when: Any, scores: Any, fit: Any = ...) -> Any:
        """The chance of no event up to each time of `when`, for scores from the fits `fit`."""
        numpy = numpy_for(self, when, scores)
        relative = numpy.exp((scores[..., None] - self.centre[fit]).clip(-45, 45))
        return numpy.exp(-step_at(self.times, self.hazard, when, 0)[fit] * relative)
