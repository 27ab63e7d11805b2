"""Cox, logistic and least-squares regression on a few terms, with what their tests need.

It runs on the host in float64, so that a table compiles nothing and agrees with R to its last
printed digit. Terms have the shape (terms, *fits, n), and `members`, of shape (*fits, strata, n),
says which rows each stratum of each fit holds.
"""

from __future__ import annotations

import dataclasses
import math
from typing import Any, ClassVar, NamedTuple

import numpy as np
import scipy

from jsig.numerics.intervals import NORMAL_975
from jsig.numerics.risk_sets import RiskSets, TimeOrder

_MOST_STEPS, _MOST_HALVINGS, _TOLERANCE = 100, 30, 1e-9
# Of the information's largest eigenvalue. Below it, terms only repeat each other.
_COLLINEAR = 1e-9
# Near an optimum steps vanish. Towards one at infinity each still moves a standardized slope.
_STILL_MOVING = 0.01


class Local(NamedTuple):
    log_likelihood: np.ndarray
    score: np.ndarray  # (*fits, terms)
    information: np.ndarray  # (*fits, terms, terms)


class Fit(NamedTuple):
    """A slope is NaN if other terms repeat it, and infinite if it separates the outcomes."""

    slopes: np.ndarray  # (*fits, terms)
    variances: np.ndarray
    log_likelihood: np.ndarray
    predictor: np.ndarray  # (*fits, n)
    freedom: np.ndarray  # rows less terms


def _products(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.moveaxis(first, 0, -2) @ np.moveaxis(second, 0, -1)


def _summed(x: np.ndarray, per_row: np.ndarray) -> np.ndarray:
    return np.moveaxis((x * per_row).sum(axis=-1), 0, -1)


def _centred(x: np.ndarray, is_in: np.ndarray) -> np.ndarray:
    x = np.where(is_in, x, 0.0)
    return (x - x.sum(axis=-1, keepdims=True) / is_in.sum(axis=-1, keepdims=True).clip(1)) * is_in


def _solved(matrix: np.ndarray, vector: np.ndarray) -> np.ndarray:
    return np.linalg.solve(matrix, vector[..., None])[..., 0]


def chi_square_p(statistic: float) -> float:
    """With one degree of freedom."""
    return math.erfc(math.sqrt(max(statistic, 0) / 2))


class Model:
    has_intercepts: ClassVar[bool] = True

    def local(self, x: np.ndarray, predictor: np.ndarray, members: np.ndarray) -> Local:
        raise NotImplementedError

    def telling(self, members: np.ndarray) -> np.ndarray:
        """Without the strata that say nothing of any slope."""
        return members

    def reach(self, fit: Fit) -> float:
        """How many standard errors a 95% interval reaches out."""
        return NORMAL_975

    def p_value(self, fit: Fit, x: Any, members: Any, term: int, inflation: float) -> float:
        """The likelihood-ratio test of one term, in the one `fit` of `x` and `members`."""
        gain = fit.log_likelihood - self.fit(np.delete(x, term, 0), members).log_likelihood
        return chi_square_p(2 * gain.item() / inflation)

    def fit(self, x: np.ndarray, members: np.ndarray, offset: Any = 0.0) -> Fit:
        """Newton's method. The intercepts of the strata, if there are any, follow the terms."""
        is_in = members.any(axis=-2)
        size = is_in.sum(axis=-1, keepdims=True).clip(1)
        x = _centred(x, is_in)
        if self.has_intercepts:
            x = np.concatenate([x, np.moveaxis(members, -2, 0)])
        spread = np.sqrt((x**2).sum(axis=-1, keepdims=True) / size)
        spread = np.where(spread > 1e-12, spread, np.inf)
        x, predictor = x / spread, np.where(is_in, offset, 0.0)

        here, identity = self.local(x, predictor, members), np.eye(len(x))
        sizes, axes = np.linalg.eigh(here.information)
        is_free = sizes > _COLLINEAR * sizes.max(axis=-1, keepdims=True, initial=1e-200)
        free = (axes * is_free[..., None, :]) @ axes.swapaxes(-1, -2)
        # Keeps the system regular where terms are collinear, or a probability has reached 0.
        padding = (identity - free + 1e-14 * identity) * sizes.max(axis=-1, initial=1e-200)[
            ..., None, None
        ]
        point = last = np.zeros_like(here.score)
        is_open = np.ones(point.shape[:-1], bool)
        for _ in range(_MOST_STEPS):
            step = _solved(here.information + padding, (free @ here.score[..., None])[..., 0])
            last = np.where(is_open[..., None], step, last)
            is_open &= (step * here.score).sum(axis=-1) > _TOLERANCE
            if not is_open.any():
                break
            step *= is_open[..., None]
            for _ in range(_MOST_HALVINGS):
                moved = predictor + (np.moveaxis(step, -1, 0)[..., None] * x).sum(axis=0)
                there = self.local(x, moved, members)
                if not (is_worse := there.log_likelihood < here.log_likelihood - 1e-9).any():
                    break
                step[is_worse] /= 2
            point, predictor, here = point + step, moved, there

        is_repeated = np.diagonal(free, axis1=-2, axis2=-1) < 1 - 1e-6
        point = np.where(np.abs(last) > _STILL_MOVING, np.copysign(np.inf, point), point)
        spread = np.where(is_repeated, np.nan, np.moveaxis(spread[..., 0], 0, -1))
        variances = np.diagonal(np.linalg.inv(here.information + padding), axis1=-2, axis2=-1)
        freedom = size[..., 0] - is_free.sum(axis=-1)
        return Fit(point / spread, variances / spread**2, here.log_likelihood, predictor, freedom)


@dataclasses.dataclass
class Logistic(Model):
    y: np.ndarray

    def telling(self, members: np.ndarray) -> np.ndarray:
        has_both = (members & self.y).any(axis=-1) & (members & ~self.y).any(axis=-1)
        return members & has_both[..., None]

    def local(self, x: np.ndarray, predictor: np.ndarray, members: np.ndarray) -> Local:
        is_in, logs = members.any(axis=-2), -np.logaddexp(0, np.stack([-predictor, predictor]))
        yes, no = np.exp(logs) * is_in
        total = (np.where(self.y, *logs) * is_in).sum(axis=-1)
        return Local(total, _summed(x, np.where(self.y, no, -yes)), _products(x * yes * no, x))


@dataclasses.dataclass
class LeastSquares(Model):
    y: np.ndarray
    patient: np.ndarray | None = None  # of each row; one patient's visits are not independent

    def local(self, x: np.ndarray, predictor: np.ndarray, members: np.ndarray) -> Local:
        is_in = members.any(axis=-2)
        residual, size = (self._standardized - predictor) * is_in, is_in.sum(axis=-1)
        squares = (residual**2).sum(axis=-1) + 1e-30
        return Local(-size / 2 * np.log(squares), _summed(x, residual), _products(x, x))

    @property
    def _standardized(self) -> np.ndarray:
        return (self.y - self.y.mean()) / (self.y.std() or 1)

    def fit(self, x: np.ndarray, members: np.ndarray, offset: Any = 0.0) -> Fit:
        """Slopes are in the unit of `y`; the predictor and the offset in its deviations."""
        found, unit = super().fit(x, members, offset), self.y.std()
        residual = (self._standardized - found.predictor) * members.any(axis=-2)
        noise = (residual**2).sum(axis=-1) / found.freedom.clip(1) * unit**2
        variances, freedom = found.variances * noise[..., None], found.freedom
        if self.patient is not None:
            terms = np.concatenate([_centred(x, members.any(axis=-2)), np.moveaxis(members, -2, 0)])
            spread, patients = jackknife(terms, residual * unit, self.patient)
            variances, freedom = np.maximum(variances, spread), np.minimum(freedom, patients - 1)
        return found._replace(slopes=found.slopes * unit, variances=variances, freedom=freedom)

    def reach(self, fit: Fit) -> float:
        return float(scipy.special.stdtrit(max(fit.freedom.min(), 1), 0.975))

    def p_value(self, fit: Fit, x: Any, members: Any, term: int, inflation: float) -> float:
        """Student's test, which is the exact form of the likelihood ratio's."""
        variance = max(fit.variances[..., term].item() * inflation, 1e-300)
        statistic = abs(fit.slopes[..., term].item()) / variance**0.5
        return float(2 * scipy.special.stdtr(max(fit.freedom.item(), 1), -statistic))


def jackknife(x: np.ndarray, residual: np.ndarray, patient: np.ndarray) -> tuple[Any, Any]:
    """The variances of least-squares slopes, from leaving out each patient; and their number."""
    order = patient.argsort()
    starts = np.unique(patient[order], return_index=True)[1]
    size = np.sqrt((x**2).sum(axis=-1, keepdims=True))
    size = np.where(size > 0, size, 1)
    rows = np.moveaxis((x / size)[..., order], 0, -1)
    own = np.add.reduceat(rows[..., None] * rows[..., None, :], starts, axis=-3)
    pull = np.add.reduceat(rows * residual[..., order, None], starts, axis=-2)
    others = own.sum(axis=-3, keepdims=True) - own + _COLLINEAR * np.eye(len(x))
    variances = (_solved(others, pull) ** 2).sum(axis=-2) / np.moveaxis(size[..., 0], 0, -1) ** 2
    return variances, own.any(axis=(-2, -1)).sum(axis=-1)


@dataclasses.dataclass
class Cox(Model):
    """With Efron's rule for ties, as in R's `coxph`."""

    order: TimeOrder
    event: np.ndarray

    has_intercepts: ClassVar[bool] = False

    def local(
        self, x: np.ndarray, predictor: np.ndarray, members: np.ndarray, of_time: Any = 1.0
    ) -> Local:
        """Each event's term is multiplied by its row's `of_time`."""
        sets = RiskSets.of(self.order, 1.0 * (members & self.event), "efron")
        x, predictor, members = map(self.order.sorted, (x, predictor[..., None, :], members))
        predictor = predictor - np.where(members, predictor, -1e300).max(axis=-1, keepdims=True)
        risk = np.exp(predictor.clip(-600, 0)) * members
        total = np.where(sets.mass > 0, sets.sums(risk), 1)
        mass = sets.mass * self.order.sorted(of_time * np.ones(len(self.event)))
        expected = (risk * sets.exposure(mass / total)).sum(axis=-2)
        means = sets.sums(risk * x[..., None, :]) / total
        flat = *x.shape[:-1], mass.shape[-2] * mass.shape[-1]
        between = _products((means * mass).reshape(flat), means.reshape(flat))
        return Local(
            (mass * (predictor.clip(-600, 0) - np.log(total))).sum(axis=(-2, -1)),
            _summed(x, mass.sum(axis=-2) - expected),
            _products(x * expected, x) - between,
        )

    def drift(self, x: np.ndarray, members: np.ndarray, of_time: np.ndarray) -> np.ndarray:
        """The score test's chi-square for a first slope that changes with `of_time`.

        That is Grambsch and Therneau's test of proportional hazards, as in R's `cox.zph`.
        """
        x, predictor = np.where(members.any(axis=-2), x, 0.0), self.fit(x, members).predictor
        plain, timed, twice = (self.local(x, predictor, members, of_time**p) for p in range(3))
        shared = timed.information[..., :1]
        explained = shared.swapaxes(-1, -2) @ np.linalg.pinv(plain.information) @ shared
        variance = (twice.information - explained)[..., 0, 0]
        return timed.score[..., 0] ** 2 / np.where(variance > 1e-9, variance, np.nan)
