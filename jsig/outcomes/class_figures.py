"""The metrics of a classifier, as they are compared, printed and written to JSON."""

from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.numerics.intervals import wilson
from jsig.numerics.pooling import ANGLE
from jsig.outcomes.class_estimates import ClassEstimates
from jsig.outcomes.figures import Interval, Metric
from jsig.outcomes.held_out import HeldOut
from jsig.outcomes.measures import AS_IS, COMPLEMENT, Measure, Scale


def _misordered(held: HeldOut, pooled: Any) -> Any:
    return jax.lax.map(lambda own: own.misordered(pooled=pooled), held)


class ClassFigures(ClassEstimates):
    def _share(self, weight: Any, scale: Scale = AS_IS, size: Any = None) -> Measure:
        """Of wrong calls, among the rows that have `weight`."""
        limits = None if size is None else lambda centre: wilson(centre, size + (size == 0))
        part, whole = map(self.by_patient, (self.held_out.wrong * weight, weight))
        return Measure(part, whole, scale, limits)

    def _error_measure(self) -> Measure:
        return self._share(1, AS_IS, np.float64(self._tally.interval_size))

    def _balanced_measure(self) -> Measure:
        return self._share(1 / self._counts.sum(axis=(0, 2)).clip(1)[self.held_out.y])

    def _rate_measure(self, of_positives: bool) -> Measure:
        if (code := self._positive) is None:
            raise ValueError("With more than two classes, name one with positive= (--positive).")
        size, is_positive = self._class_sizes[code], self.held_out.y == code
        if of_positives:
            return self._share(is_positive, COMPLEMENT, size)
        others = self._share(~is_positive, COMPLEMENT, np.float64(self._tally.interval_size) - size)
        return others._replace(
            part=self.by_patient(~is_positive & (self.held_out.predicted == code))
        )

    def _auc_measure(self) -> Measure:
        held = self._tally.held_out
        program = self._result._compiled(_misordered)
        share, weight = jax.device_get(program(held, np.bool_(self.auc_is_pooled)))

        def limits(loss: Any) -> tuple[Any, Any]:
            return COMPLEMENT.interval(*self._auc_limits(1 - loss))

        part, whole = map(self.by_patient, (share * weight, weight))
        return Measure(part, whole, COMPLEMENT, limits, of_pairs=True)

    def _brier_measure(self) -> Measure:
        held = jax.device_get(self._result._probability_tally.held_out)
        misses = np.exp(held.log_proba) - np.eye(len(self.classes))[held.y]
        squares = (misses**2).sum(axis=-1) / (1 + (len(self.classes) == 2))
        return Measure(self.by_patient(squares), self.by_patient(1))

    def metrics(self) -> tuple[Metric, ...]:
        own, of_sets = super().metrics(), () if self._result._sets is None else _OF_SETS
        return (*own, *(metric for metric in of_sets if metric.name not in {m.name for m in own}))

    def to_dict(self) -> dict[str, Any]:
        told = super().to_dict()
        if self.class_coverage is not None:
            told["class_coverage"] = self.class_coverage.rename(index=str).to_dict()
        return told | {
            "auc_is_pooled": self.auc_is_pooled,
            "classes": [str(label) for label in self.classes],
            "positive": None if self.positive is None else str(self.positive),
            "class_error": {str(label): error for label, error in self.class_error.items()},
            "confusion": self.confusion.to_numpy().tolist(),
        }

    def wrong_calls(self, metric: str) -> np.ndarray | None:
        return self.held_out.counts & self.held_out.wrong if metric == "error" else None

    def tables(self) -> dict[str, pd.DataFrame]:
        table = self.confusion.map(lambda count: f"{round(count, 1):g}")
        for shares in (self.class_error, self.class_coverage):
            if shares is not None:
                table.insert(table.shape[1], shares.name, shares, allow_duplicates=True)
        mean = ", in a mean repeat" * (len(self._counts) > 1)
        return {f"Confusion matrix{mean}": table.rename_axis("true \\ predicted")}

    def remarks(self) -> list[str]:
        calls = self._counts.sum(axis=(0, 1))
        return [
            f"Every sample was called {self.classes[calls.argmax()]!r}, so the error only "
            "reflects the sizes of the classes."
        ] * bool((calls > 0).sum() == 1 and len(self.class_error) > 1)

    def null_model(self) -> tuple[float, str]:
        error = self.majority_error
        return error, f"Always naming the largest class has an error of {error:.3f}."

    def calibration_in_the_large(self) -> tuple[str, float, float, Interval] | None:
        if (code := self._positive) is None:
            return None
        held = jax.device_get(self._result._probability_tally.held_out)
        predicted = np.exp(held.log_proba[held.counts][:, code]).mean()
        observed = (held.y[held.counts] == code).mean()
        interval = wilson(observed, float(self._tally.interval_size))
        return f"the prevalence of {self.positive!r}", predicted, observed, interval

    def composition(self) -> str:
        tested = self.held_out.y[0][self.held_out.counts.any(axis=0)]
        sizes = zip(self.classes, np.bincount(tested, minlength=len(self.classes)), strict=True)
        return "tested " + ", ".join(f"{label}: {size}" for label, size in sizes)

    def methods(self) -> list[str]:
        pairs = "pooled over folds" if self.auc_is_pooled else "taken within folds"
        is_resampled = self._result.error_kind == "unconditional"
        effective = f", with an effective n of {float(self._tally.interval_size):g}" * is_resampled
        return [
            "Confidence intervals are Wilson's for proportions, and for the AUC a score interval "
            f"with the variance of Hanley and McNeil{effective}.",
            *[f"Pairs for the AUC were {pairs}."] * is_resampled,
        ]


def _on_auc(own: ClassFigures) -> str:
    pooled = "pooled over folds, which biases it down"
    return pooled if own.auc_is_pooled else "area under the ROC curve; 0.5 is chance"


METRICS = (
    Metric("error", "error", "the share of wrong calls", ClassFigures._error_measure, link=ANGLE),
    Metric("majority_error", "majority-class error", "always naming the largest class"),
    Metric(
        "balanced_error",
        "balanced error",
        "with every class counting alike",
        ClassFigures._balanced_measure,
        is_headline=True,
        is_by_batch=True,
    ),
    Metric(
        "sensitivity",
        "sensitivity",
        lambda own: f"the share of {own.positive} that is recognised",
        lambda own: own._rate_measure(of_positives=True),
        higher_is_better=True,
    ),
    Metric(
        "specificity",
        "specificity",
        "the share of the others that is cleared",
        lambda own: own._rate_measure(of_positives=False),
        higher_is_better=True,
    ),
    Metric(
        "auc", "AUC", _on_auc, ClassFigures._auc_measure, True, is_headline=True, is_by_batch=True
    ),
    Metric(
        "brier",
        "Brier score",
        "mean squared error of the probabilities",
        ClassFigures._brier_measure,
        needs_probabilities=True,
    ),
)
_OF_SETS = (
    Metric("coverage", "coverage", "prediction sets that hold the true class"),
    Metric("undecided", "undecided", "several classes, or unknown"),
    Metric("unknown", "called unknown", "false alarms: all were of trained classes"),
)
