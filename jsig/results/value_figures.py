"""The figures by which predictions of a measured value are judged."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from jsig.numerics.batching import numpy_for
from jsig.outcomes.measures import (
    COMPLEMENT,
    ROOT,
    Measure,
    Scale,
    influences,
    log_limits,
    refitting_spread,
)
from jsig.results.figures import Figures, as_number, for_json, on_host
from jsig.results.signature import as_written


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

    def _measures(self) -> dict[str, Callable[[], Measure]]:
        held = self._tally.held_out
        squares = (np.asarray(held.scores, float) - np.asarray(held.y)[..., None]) ** 2
        own, of_mean, tests = map(self._by_patient, (squares[..., 0], squares[..., 1], 1))
        return {
            "rmse": lambda: Measure(own, tests, ROOT, self._figure(2, ROOT)[2]),
            "r2": lambda: Measure(own, of_mean, COMPLEMENT, self._figure(1, COMPLEMENT)[2]),
        }

    def _scalars(self) -> dict[str, Any]:
        names = ("rmse", "interval", "r2", "baseline_rmse")
        return {name: getattr(self, name) for name in names}

    def _details(self) -> dict[str, Any]:
        return {"r2_interval": for_json(self.r2_interval)}
