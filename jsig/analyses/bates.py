"""The interval of Bates, Hastie and Tibshirani."""

import dataclasses
from typing import Any

import numpy as np
import pandas as pd

from jsig.analyses.refitting import Refitting, whole_number
from jsig.core.contracts import Learner
from jsig.core.plans import KFold
from jsig.results.estimates import bates_estimate
from jsig.results.summaries import describe
from jsig.text.notebook import Tabular
from jsig.verbs.cohort import Cohort, takes_cohort


@dataclasses.dataclass(frozen=True, repr=False)
class BatesInterval(Tabular):
    """An estimate of the conditional error of the signature fitted on all patients.

    Attributes:
        error: The cross-validated error, corrected for the smaller training sets.
        interval: Its 95% interval.
        inflation: The standard error, as a multiple of the one for independent errors.
        notes: Anything that qualifies the figures.
    """

    error: float
    interval: tuple[float, float]
    inflation: float
    notes: tuple[str, ...]

    def to_dict(self) -> dict[str, Any]:
        """The estimate, ready for JSON."""
        return vars(self) | {"interval": list(self.interval), "notes": list(self.notes)}

    def to_frame(self) -> pd.DataFrame:
        """The estimate as one row."""
        columns = ["error", "interval_low", "interval_high", "inflation"]
        return pd.DataFrame([(self.error, *self.interval, self.inflation)], columns=columns)

    def __repr__(self) -> str:
        low, high = self.interval
        rows = {
            "error": f"{self.error:.3f} (95% CI {low:.3f} to {high:.3f})",
            "inflation": f"{self.inflation:.2f}",
        }
        return describe("Interval of Bates, Hastie and Tibshirani", rows, self.notes)


@takes_cohort
def bates_interval(
    learner: Learner, cohort: Cohort, *, folds: int = 10, repeats: int = 50, key: Any = None
) -> BatesInterval:
    """Measure how far cross-validation misses, and widen the interval by that much.

    For each fold, the cross-validated error on the other folds is set against the error on the
    fold itself (Bates, Hastie and Tibshirani 2024). That gives the factor by which the binomial
    standard error is too small, kept between 1 and sqrt(folds). The interval is
    asin(sqrt(error)) +- 1.96 factor / sqrt(4 n), turned back into an error rate.

    It takes `repeats` x `folds` x (`folds` + 1) / 2 fits. The other arguments are those of
    `cross_validate`, and `x` must be a matrix.
    """
    folds, repeats = whole_number(folds, "folds", 3), whole_number(repeats, "repeats", 1)
    experiment = Refitting.of("bates_interval", learner, cohort, key)
    experiment.require_classes()
    experiment.require_matrix("it would learn thousands of feature maps")
    most = min(folds, experiment.samples)
    experiment.require_room(repeats * most * (most + 1) // 2, "repeats or folds")
    member = np.asarray(experiment.folds(KFold(folds, repeats=repeats)).test)
    member = member[:, member.any(axis=2).all(axis=0)]
    if member.shape[1] < 3:
        raise ValueError("bates_interval holds out two folds at once: each class needs 3 patients.")

    first, second = np.triu_indices(member.shape[1])
    test = member[:, first] | member[:, second]
    experiment.check_training_sets(~test[0], test[0])
    flat = test.reshape(-1, experiment.samples)
    calls, _ = experiment.refit(~flat, flat, "cross-validating twice over")

    tested = np.reshape(calls.tested, test.shape)
    missed = tested & np.reshape(calls.wrong, test.shape)
    wrong = np.zeros((repeats, member.shape[1], member.shape[1]))
    wrong[:, first, second] = (missed & member[:, second]).sum(axis=2)
    wrong[:, second, first] = (missed & member[:, first]).sum(axis=2)
    error, inflation, interval = bates_estimate(wrong, tested[:, first == second].sum(axis=2))
    return BatesInterval(error, interval, inflation, experiment.notes)
