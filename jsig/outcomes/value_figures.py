"""The figures by which predictions of a measured value are judged."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from jsig.numerics.batching import numpy_for
from jsig.numerics.intervals import student_975
from jsig.numerics.maximum_likelihood import jackknife
from jsig.numerics.pooling import LOG
from jsig.outcomes.figures import Figures, Interval, Metric, as_number, as_written, on_host
from jsig.outcomes.measures import (
    COMPLEMENT,
    ROOT,
    Measure,
    Scale,
    influences,
    log_limits,
    refitting_spread,
)


class ValueFigures(Figures):
    def _figure(self, whole: int, scale: Scale) -> tuple[Any, Any, Callable[[Any], Any]]:
        """The squared errors over another of the sums: the figure, its interval, and its limits."""
        sums = on_host(self._tally.sums)
        loss, pull = influences(sums[0], sums[whole])
        patients = numpy_for(loss).sum(sums[2] > 0, axis=-1)
        variance = (pull**2).sum(axis=-1)
        if scale == COMPLEMENT:
            variance += (loss * refitting_spread(patients, self._inflation)) ** 2
        limits = log_limits(loss, variance, patients, self._inflation)
        ends = scale.interval(*limits(loss))
        return as_number(scale.shown(loss)), tuple(map(as_number, ends)), limits

    @property
    def rmse(self) -> float:
        """The root of the mean squared error of held-out predictions, in the outcome's unit."""
        return self._figure(2, ROOT)[0]

    @property
    def interval(self) -> tuple[float, float]:
        return self._figure(2, ROOT)[1]

    @property
    def baseline_rmse(self) -> float:
        """The RMSE of always predicting the training mean, or a test set's own: the one to beat."""
        _, squares, tests = on_host(self._tally.sums)
        return as_number(influences(squares, tests)[0] ** 0.5)

    @property
    def r2(self) -> float:
        """The share of that mean's squared error that is gone. Below 0, it has grown."""
        return self._figure(1, COMPLEMENT)[0]

    @property
    def r2_interval(self) -> tuple[float, float]:
        """Its 95% interval."""
        return self._figure(1, COMPLEMENT)[1]

    @property
    def predictions(self) -> pd.DataFrame:
        held, centre = self._tally.held_out, self._names.centre
        predicted = np.asarray(held.scores, float)[..., 0] + centre
        return self._tests(value=as_written(held.y) + centre, predicted=predicted)

    def _squares(self, whole: int, scale: Scale) -> Measure:
        held = self._tally.held_out
        squares = (np.asarray(held.scores, float) - np.asarray(held.y)[..., None]) ** 2
        sums = [*map(self.by_patient, (squares[..., 0], squares[..., 1], 1))]
        return Measure(sums[0], sums[whole], scale, self._figure(whole, scale)[2])

    @property
    def _null_mean(self) -> str:
        is_test_set = self._result.error_kind == "conditional"
        return "this test set's mean" if is_test_set else "the training mean"

    def gain_over(self, other: Figures) -> tuple[float, float]:
        (estimate, spread), own, inflation = (
            super().gain_over(other),
            self.measure(),
            self._inflation,
        )
        of_root = own.estimate * refitting_spread(len(own.part), inflation) / 2
        return estimate, float(np.sqrt(spread**2 + inflation * of_root**2))

    def null_model(self) -> tuple[float, str]:
        rmse = self.baseline_rmse
        return rmse, f"R squared is {self.r2:.2f}: {self._null_mean} has an RMSE of {rmse:.3g}."

    def calibration_in_the_large(self) -> tuple[str, float, float, Interval]:
        counts, held, size = self._counts_in, self.held_out, float(self._tally.interval_size)
        values, predictions = np.asarray(held.y, float), np.asarray(held.scores[..., 0], float)
        predicted, observed = (
            own[counts].mean() + self._names.centre for own in (predictions, values)
        )
        errors, patient = (values - predictions)[counts], self._visitors
        variance, freedom = errors.var(ddof=len(errors) > 1) / size, size - 1
        if patient is not None:
            of_mean, residual = np.ones((1, len(errors))), errors - errors.mean()
            (left_out,), patients = jackknife(of_mean, residual, patient[np.nonzero(counts)[1]])
            variance = max(variance, left_out * self._inflation)
            freedom = min(freedom, patients - 1)
        reach = student_975(max(freedom, 1)) * variance**0.5
        return "the mean", predicted, observed, (observed - reach, observed + reach)

    def methods(self) -> list[str]:
        return [*super().methods(), f"R squared is taken against {self._null_mean}."]


METRICS = (
    Metric(
        "rmse",
        "RMSE",
        "root mean squared error",
        lambda own: own._squares(2, ROOT),
        digits="#.4g",
        link=LOG,
    ),
    Metric(
        "baseline_rmse",
        "null RMSE",
        lambda own: f"always predicting {own._null_mean}",
        digits="#.4g",
    ),
    Metric(
        "r2",
        "R squared",
        "0 is no better than that mean",
        lambda own: own._squares(1, COMPLEMENT),
        higher_is_better=True,
        is_headline=True,
        is_by_batch=True,
    ),
)
