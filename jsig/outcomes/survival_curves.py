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
_NEWTON_STEPS, _NOBODY_OUTLIVES = 8, 100
_SAME_TIME = 1e-5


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


def cuts_into(groups: int) -> slice:
    """Which of the `cut_points` part so many groups."""
    return slice(_PARTS // groups - 1, None, _PARTS // groups)


def risk_group(scores: Any, cuts: Any, groups: int) -> Any:
    """From 0 for the lowest risk. `cuts` has each score's `cut_points` on its last axis."""
    return (scores[..., None] > cuts[..., cuts_into(groups)]).sum(axis=-1)


def require_risk_groups(groups: Any) -> tuple[str, ...]:
    if groups not in RISK_GROUPS:
        raise ValueError(f"risk_groups must be 2, 3 or 4, not {groups!r}.")
    return RISK_GROUPS[groups]


def log_rank(y: Times, weight: Any, group: Any, strata: Any = None) -> Any:
    """The z of the log-rank test for trend: positive if higher groups do worse.

    `strata` has a row of members for each set of patients who are compared only with each other.
    """
    weight = weight[..., None, :] * (1 if strata is None else strata)
    group = group[..., None, :]
    order, numpy = y.order, numpy_for(weight, group)
    weight, group = order.sorted(weight), order.sorted(group)
    at_risk, first, second = (
        order.at_first(running_sums(weight * group**power, backwards=True)) for power in range(3)
    )
    mean, events = _over(first, at_risk), weight * order.sorted(y.event)
    survivors = order.at_last(running_sums(weight, backwards=True, own=False))
    variance = events * (_over(second, at_risk) - mean**2) * _over(survivors, at_risk - 1)
    excess = (events * (group - mean)).sum(axis=(-2, -1))
    return _over(excess, numpy.sqrt(variance.sum(axis=(-2, -1)).clip(0)))


def _hazard_steps(y: Times, weight: Any, risk: Any) -> Any:
    """Breslow's step for a lone event, and Kalbfleisch and Prentice's for tied ones, by time.

    Breslow's would leave exp(-1/2) alive where half die at once. The step h of a tie solves
    sum(w r / (exp(h r) - 1)) over its events = sum(w r) over those who outlive it, which is
    Kaplan and Meier's step if all risks r are equal.
    """
    numpy, order = numpy_for(y, weight, risk), y.order
    events = weight * order.sorted(y.event)

    def in_tie(values: Any) -> Any:
        before = running_sums(values, own=False)
        return order.at_last(before + values) - order.at_first(before)

    count = in_tie(events)
    step = breslow = _over(count, order.at_first(running_sums(weight * risk, backwards=True)))
    outliving = order.at_last(running_sums(weight * risk, backwards=True, own=False))
    # Newton's method on the logarithm, which is convex, and so rises to the root from Breslow's.
    for _ in range(_NEWTON_STEPS):
        reach = (step * risk).clip(1e-6, 30)
        share = events * reach / numpy.expm1(reach)
        total, slope = in_tie(share), in_tie(share * reach / -numpy.expm1(-reach))
        excess = numpy.log(_over(total, step * outliving).clip(1))
        step = step * (1 + excess * _over(total, slope).clip(0, 1))
    step = numpy.where(outliving > 0, step, _NOBODY_OUTLIVES * breslow)
    return _over(events, count) * numpy.where(count > 1.5, step, breslow)


class Baseline(NamedTuple):
    """What turns a fit's scores into survival probabilities and risk groups."""

    times: Float[Array, " n"]  # sorted
    hazard: Float[Array, "*fits n"]  # cumulative, at the score `centre`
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
        return cls(
            order.sorted(y.time),
            running_sums(_hazard_steps(y, order.sorted(weight), order.sorted(hazard))),
            centre,
            kaplan_meier(y, weight),
            cut_points(scores, weight),
            numpy.where(weight > 0, y.time, 0).max(axis=-1),
        )

    @classmethod
    def printed(
        cls, survival: dict[float, float], score: float, cuts: Any, follow_up: float | None
    ) -> Baseline:
        """From the survival of a `score` at some times. The hazard is NaN where it is not known.

        Given a `follow_up`, those times are all its steps. Otherwise it is known at them alone.
        """
        times, chances = np.array(sorted(survival.items())).reshape(-1, 2).T
        hazard = -np.log(chances.clip(1e-300))
        if follow_up is None or not len(times):
            times = np.append(0, np.outer(times, [1 - _SAME_TIME, 1 + _SAME_TIME]))
            hazard = np.append(np.nan, np.outer(hazard, [1, np.nan]))
        return cls(
            *map(np.asarray, (times, hazard, [score], np.exp(-hazard), cuts, follow_up or np.inf))
        )

    def known_times(self) -> list[float] | None:
        """Of one that is known only at a few."""
        if not np.isnan(self.hazard[0]):
            return None
        return [float(f"{own:.6g}") for own in np.reshape(self.times[1:], (-1, 2)).mean(1, float)]

    def survival_at(self, when: Any, scores: Any, fit: Any = ...) -> Any:
        """The chance of no event up to each time of `when`, for scores from the fits `fit`."""
        numpy = numpy_for(self, when, scores)
        relative = numpy.exp((scores[..., None] - self.centre[fit]).clip(-45, 45))
        return numpy.exp(-step_at(self.times, self.hazard, when, 0)[fit] * relative)


def fails_first(time: Any, event: Any, first: Any, second: Any) -> Any:
    """Harrell's pairs: the row `first` had the event while the row `second` was still followed."""
    later = (time[first] < time[second]) | ((time[first] == time[second]) & ~event[second])
    return event[first] & later
