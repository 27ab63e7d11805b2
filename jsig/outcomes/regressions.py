"""Each outcome as the tables of a clinical paper see it: regressed on the held-out score."""

from typing import Any, ClassVar

import jax
import numpy as np

from jsig.numerics.maximum_likelihood import Cox, LeastSquares, Logistic, Model
from jsig.outcomes import survival_curves as curves

# A class that a fit never saw has a score near minus infinity.
_LARGEST_LOG_ODDS = 700


class Regression:
    """Of one result's `figures`. Arrays have the axes (repeats, rows).

    Attributes:
        name: Of the effect, as a key in JSON.
        score: On the model's own scale, so that a calibrated one has a slope of 1.
        groups: Who is in each risk group but the lowest, by the name of its contrast.
        risk: The predicted probability of the event, if there is one.
    """

    name: ClassVar[str]
    method: ClassVar[str]
    is_ratio: ClassVar[bool] = True
    model: Model
    y: Any
    score: np.ndarray
    groups: dict[str, np.ndarray]
    risk: np.ndarray | None = None
    test, intervals = "the likelihood ratio", "Wald's intervals"
    overcount = 1.0  # by which the model's own variances are too small

    def __init__(self, figures: Any) -> None:
        self.figures, self.groups = figures, {}

    @classmethod
    def suits(cls, names: Any) -> bool:
        return True

    @property
    def label(self) -> str:
        return self.name.replace("_", " ")

    def pair_order(self, rows: np.ndarray) -> np.ndarray:
        """For each pair of these rows: 1 if the first should score higher, -1 if lower, or 0."""
        is_higher = self._outranks(rows[:, None], rows).astype(np.int8)
        return is_higher - is_higher.T

    def _outranks(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.y[first] > self.y[second]

    def event_share(self, members: np.ndarray) -> np.ndarray:
        """The observed risk among each set of members; NaN if they do not tell."""
        raise NotImplementedError

    def risk_from(self, predictor: np.ndarray, members: np.ndarray) -> np.ndarray:
        """The risks that `model` gives, fitted on those members."""
        raise NotImplementedError

    def in_the_large(self) -> tuple[str, str, float, tuple[float, float]] | None:
        """What is measured, how to read it, its estimate and its interval."""
        raise NotImplementedError


class OnSurvival(Regression):
    name, method = "hazard_ratio", "Cox regression (Efron's ties)"
    model: Cox

    def __init__(self, figures: Any) -> None:
        super().__init__(figures)
        self.y, self.score = figures._y, figures._scores
        self.model, self.overcount = Cox(self.y.order, self.y.event), figures._overcount
        if self.overcount > 1:
            self.intervals += ", widened to count each patient's several times once"
        names = curves.RISK_GROUPS[figures._result._risk_groups]
        lowest, *others = np.unique(figures._group[figures._counts_in])
        self.groups = {
            f"{names[at]} against {names[lowest]} risk": figures._group == at for at in others
        }
        self.risk = 1 - figures._survival if figures._has_probabilities else None

    def _outranks(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.figures._fails_first(first, second)

    def event_share(self, members: np.ndarray) -> np.ndarray:
        time, horizon = self.y.time, self.y.time.dtype.type(self.figures.horizon)
        curve = curves.kaplan_meier(self.y, 1.0 * members)
        survival = curves.step_at(self.y.order.sorted(time), curve, horizon, 1.0)
        return np.where(
            (members & (time >= horizon)).any(axis=-1) | (survival == 0), 1 - survival, np.nan
        )

    def risk_from(self, predictor: np.ndarray, members: np.ndarray) -> np.ndarray:
        baseline = curves.Baseline.of(self.y, 1.0 * members, predictor)
        return 1 - baseline.survival_at([self.figures.horizon], predictor)[..., 0]

    def in_the_large(self) -> tuple[str, str, float, tuple[float, float]] | None:
        if self.risk is None or not (expected := 1 - self.figures.predicted_survival):
            return None
        ends = self.figures.survival, *self.figures.survival_interval
        ratio, high, low = ((1 - own) / expected for own in ends)
        return "observed / expected", "events by the horizon; 1 is right", ratio, (low, high)

    def drift(self, x: np.ndarray, members: np.ndarray) -> np.ndarray:
        """`Cox.drift` along the share who have had the event, as in `cox.zph`."""
        time, order = self.y.time, self.y.order
        curve = curves.kaplan_meier(self.y, 1.0 * members.any(axis=(0, 1)))
        before = curves.step_at(order.sorted(time), curve, np.nextafter(time, -np.inf), 1.0)
        return self.model.drift(x, members, 1 - before) / self.overcount


class OnClasses(Regression):
    """The positive class against the rest."""

    name, method = "odds_ratio", "logistic regression"

    def __init__(self, figures: Any) -> None:
        super().__init__(figures)
        held, code = jax.device_get(figures._result._probability_tally.held_out), figures._positive
        self.y, self.score = (
            held.y[0] == code,
            log_odds(held.log_proba, code).clip(-_LARGEST_LOG_ODDS, _LARGEST_LOG_ODDS),
        )
        self.model, self.risk = Logistic(self.y), self.risk_from(self.score, self.y)
        self.groups = {f"called {figures.positive} against not": figures.held_out.predicted == code}

    @classmethod
    def suits(cls, names: Any) -> bool:
        return names.positive is not None

    def event_share(self, members: np.ndarray) -> np.ndarray:
        return (members & self.y).sum(axis=-1) / members.sum(axis=-1).clip(1)

    def risk_from(self, predictor: np.ndarray, members: np.ndarray) -> np.ndarray:
        return np.exp(-np.logaddexp(0, -predictor))

    def in_the_large(self) -> tuple[str, str, float, tuple[float, float]] | None:
        counts = self.figures._counts_in
        fit = self.model.fit(np.zeros((0, *counts.shape)), counts[:, None], self.score)
        inflation = counts.sum(axis=1).mean() / float(self.figures._tally.interval_size)
        shift = float(np.median(fit.slopes))
        reach = self.model.reach(fit) * float(np.sqrt(np.median(fit.variances) * inflation))
        gloss = "in log odds; above 0, the probabilities are too low"
        return "calibration intercept", gloss, shift, (shift - reach, shift + reach)


class OnValues(Regression):
    name, method, is_ratio = "difference", "linear regression", False

    def __init__(self, figures: Any) -> None:
        super().__init__(figures)
        self.score = np.asarray(figures.held_out.scores[..., 0], float)
        self.y = np.asarray(figures.held_out.y[0], float)
        self.model = LeastSquares(self.y, figures._visitors)
        if figures._visitors is not None:
            self.test = "the jackknife over patients"
            self.intervals = f"intervals by {self.test}"

    def in_the_large(self) -> tuple[str, str, float, tuple[float, float]]:
        _, predicted, observed, (low, high) = self.figures.calibration_in_the_large()
        found = float(observed - predicted), (float(low - predicted), float(high - predicted))
        return "observed less predicted", "in the mean; 0 is right", *found


def log_odds(log_proba: Any, code: int) -> np.ndarray:
    """Of one class against the rest. Probabilities that round to 0 or 1 would tie."""
    log_proba = np.asarray(log_proba, float)
    rest = np.logaddexp.reduce(np.delete(log_proba, code, axis=-1), axis=-1)
    return log_proba[..., code] - rest
