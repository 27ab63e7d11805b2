"""Random-effects meta-analysis of a few estimates."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy

from jsig.numerics.intervals import NORMAL_975

FEWEST_TO_PREDICT = 4
_MOST_STEPS, _QUANTILES, _BISECTIONS = 2000, 400, 60


class Link(NamedTuple):
    """A scale on which a figure is about normal, and the way back."""

    name: str = "plain"
    there: Callable[[Any], Any] = np.asarray
    back: Callable[[Any], Any] = np.asarray


IDENTITY, LOG = Link(), Link("log", lambda own: np.log(np.maximum(own, 1e-300)), np.exp)
LOGIT = Link(
    "logit",
    lambda share: scipy.special.logit(np.clip(share, 0.005, 0.995)),
    lambda own: scipy.special.expit(own),
)
# For a share that may be 0, which this scale takes without a correction.
ANGLE = Link(
    "arcsine",
    lambda share: np.arcsin(np.sqrt(share)),
    lambda own: np.sin(np.clip(own, 0, np.pi / 2)) ** 2,
)


class Estimate(NamedTuple):
    estimate: float
    interval: tuple[float, float]


class Pooled(NamedTuple):
    """A figure over several cohorts.

    Attributes:
        estimate: That of a typical cohort, with the variance between cohorts by REML.
        interval: Its 95% interval, by Knapp and Hartung, and never narrower for their correction.
        prediction_interval: Where a new cohort's true figure lies, 95 times in 100. It takes four
            cohorts, and is None with fewer.
        i2: The share of the cohorts' spread that is more than chance, from 0 to 1.
        cohorts: How many had the figure.
        common: The estimate and the interval for these very cohorts, weighted by precision alone.
            With two or three, `interval` is far wider: so few tell little of how cohorts differ.
    """

    estimate: float
    interval: tuple[float, float]
    prediction_interval: tuple[float, float] | None
    i2: float
    cohorts: int
    common: Estimate


def pooled(rows: Any, link: Link) -> Pooled | None:
    """From rows of an estimate and the ends of its 95% interval. None if under two are known."""
    rows = link.there(np.asarray(rows, float))
    rows = rows[np.isfinite(rows).all(axis=1) & (rows[:, 2] > rows[:, 1])]
    if (count := len(rows)) < 2:
        return None
    y, variance = rows[:, 0], ((rows[:, 2] - rows[:, 1]) / (2 * NORMAL_975)) ** 2
    between = _reml(y, variance)
    mean, precision, q = _weighted(y, variance + between)
    reach = scipy.special.stdtrit(count - 1, 0.975) * np.sqrt(max(q / (count - 1), 1) / precision)
    weight = 1 / variance
    typical = (count - 1) * weight.sum() / (weight.sum() ** 2 - (weight**2).sum())

    def shown(ends: Any) -> tuple[float, float]:
        return float(link.back(ends[0])), float(link.back(ends[1]))

    interval, ahead = (mean - reach, mean + reach), None
    if count >= FEWEST_TO_PREDICT:
        low, high = _next_cohort(y, variance)
        ahead = shown((min(low, interval[0]), max(high, interval[1])))
    plain, precision, _ = _weighted(y, variance)
    common = Estimate(
        float(link.back(plain)), shown(plain + np.array([-1, 1]) * NORMAL_975 / precision**0.5)
    )
    i2 = float(between / (between + typical))
    return Pooled(float(link.back(mean)), shown(interval), ahead, i2, count, common)


def _weighted(y: np.ndarray, variance: np.ndarray) -> tuple[Any, Any, Any]:
    """The weighted mean, its precision, and Cochran's Q."""
    precision = (1 / variance).sum(axis=-1)
    mean = (y / variance).sum(axis=-1) / precision
    return mean, precision, ((y - mean[..., None]) ** 2 / variance).sum(axis=-1)


def _reml(y: np.ndarray, variance: np.ndarray) -> float:
    between = max(y.var(ddof=1) - variance.mean(), 0)
    for _ in range(_MOST_STEPS):
        mean, precision, _ = _weighted(y, variance + between)
        excess = np.average((y - mean) ** 2 - variance, weights=(variance + between) ** -2)
        last, between = between, (between + max(excess + 1 / precision, 0)) / 2
        if abs(between - last) < 1e-10 * variance.min():
            break
    return float(between)


def _next_cohort(y: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """Over every variance between cohorts that Q allows, after Nagashima et al. (2019).

    The usual interval plugs in one estimate of it, which is often 0, and then covers too little.
    """
    levels = scipy.special.chdtri(len(y) - 1, (np.arange(_QUANTILES) + 0.5) / _QUANTILES)
    most = y.var() * len(y) / levels
    between = _root(lambda own: levels - _weighted(y, variance + own[:, None])[2], 0 * most, most)
    mean, precision, _ = _weighted(y, variance + between[:, None])
    spread, tails = np.sqrt(between + 1 / precision), np.array([0.025, 0.975])

    def excess(ends: np.ndarray) -> np.ndarray:
        return scipy.special.ndtr((ends[:, None] - mean) / spread).mean(axis=1) - tails

    return _root(
        excess, np.full(2, y.min() - 3 * spread.max()), np.full(2, y.max() + 3 * spread.max())
    )


def _root(rising: Callable[[np.ndarray], np.ndarray], low: np.ndarray, high: np.ndarray) -> Any:
    for _ in range(_BISECTIONS):
        middle = (low + high) / 2
        is_above = rising(middle) > 0
        low, high = np.where(is_above, low, middle), np.where(is_above, middle, high)
    return low
