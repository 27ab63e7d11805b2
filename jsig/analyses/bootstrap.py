"""Bootstrap estimates of a learner's error."""

import dataclasses
from typing import Any, ClassVar

import numpy as np
import pandas as pd

from jsig.analyses.draws import Units
from jsig.analyses.refitting import Refitting, whole_number
from jsig.core.contracts import Learner
from jsig.outcomes.class_estimates import pair_error
from jsig.outcomes.held_out import error_rate
from jsig.results import estimates
from jsig.results.summaries import describe
from jsig.text.notebook import Tabular
from jsig.text.wording import counted
from jsig.verbs.cohort import Cohort, takes_cohort

_MEANINGS = {
    "apparent": "on the training samples; too low",
    "leave_one_out": "on samples left out of each draw; too high",
    "no_information": "if calls and labels were unrelated",
    "error_632": "too low for a learner that overfits",
    "error_632_plus": "the one to report",
}


@dataclasses.dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Tabular):
    """Estimates of the unconditional error: the learner's, not that of one signature.

    Attributes:
        apparent: The error of the fit on all patients, on those same patients.
        leave_one_out: Each patient's error over the draws that left them out, averaged.
        no_information: The error of the full fit's calls if they were paired with labels at random.
        pair_error: The share of each true class (rows) taken for each other class, when left out.
        selection_frequency: The share of draws whose classifier used each feature, highest first.
        notes: Anything that qualifies the figures.
    """

    error_kind: ClassVar[str] = "unconditional"

    apparent: float
    leave_one_out: float
    no_information: float
    pair_error: pd.DataFrame
    selection_frequency: pd.Series
    notes: tuple[str, ...]
    _times_drawn: np.ndarray

    @property
    def error_632(self) -> float:
        """0.368 `apparent` + 0.632 `leave_one_out`."""
        return estimates.error_632(self.apparent, self.leave_one_out)

    @property
    def error_632_plus(self) -> float:
        """The .632+ estimate, which moves towards `leave_one_out` as the learner overfits."""
        return estimates.error_632_plus(self.apparent, self.leave_one_out, self.no_information)

    @property
    def relative_overfitting(self) -> float:
        """From 0 (none) to 1 (no better than `no_information` on patients left out)."""
        return estimates.relative_overfitting(
            self.apparent, self.leave_one_out, self.no_information
        )

    @property
    def splits(self) -> list[tuple[np.ndarray, np.ndarray]]:
        """The positions of each draw's rows, with repeats, and of the rows that it left out."""
        rows = np.arange(self._times_drawn.shape[1])
        return [(rows.repeat(times), rows[times == 0]) for times in self._times_drawn]

    def to_dict(self) -> dict[str, Any]:
        """The estimates, ready for JSON."""
        figures = {name: getattr(self, name) for name in [*_MEANINGS, "relative_overfitting"]}
        return figures | {"replicates": len(self._times_drawn), "notes": list(self.notes)}

    def to_frame(self) -> pd.DataFrame:
        """A row for each estimate."""
        rows = [(name, getattr(self, name), text) for name, text in _MEANINGS.items()]
        return pd.DataFrame(rows, columns=["measure", "estimate", "meaning"])

    def __repr__(self) -> str:
        title = f"Bootstrap of {counted(len(self._times_drawn), 'replicate')}: unconditional error"
        rows = {name: f"{getattr(self, name):.3f}  ({text})" for name, text in _MEANINGS.items()}
        return describe(title, rows, self.notes)


@takes_cohort
def bootstrap_error(
    learner: Learner, cohort: Cohort, *, replicates: int = 200, key: Any = None
) -> Bootstrap:
    """The apparent, leave-one-out bootstrap, .632 and .632+ errors (Efron and Tibshirani 1997).

    Each replicate draws whole patients with replacement, class by class so that none is lost,
    and redoes all selection and tuning. Copies of a patient stay together in inner folds.

    Args:
        replicates: The number of draws. The other arguments are those of `cross_validate`.
    """
    replicates = whole_number(replicates, "replicates", 1)
    experiment = Refitting.of("bootstrap_error", learner, cohort, key)
    experiment.require_classes()
    experiment.require_sizes()
    experiment.require_room(replicates, "replicates")
    data, names = experiment.cohort.data, experiment.cohort.names
    times = Units.of(data).bootstrap(replicates, experiment.generator())
    if times.all():
        raise ValueError("No draw left a patient out. Raise replicates.")
    experiment.check_training_sets(times, times == 0)
    drawn, times_used = experiment.refit(times, times == 0, "bootstrapping")
    everyone = np.ones_like(times[:1])
    full, _ = experiment.refit(everyone, everyone == 0, "fitting", numbers=np.array([replicates]))

    counts, left_out = np.asarray(full.trained[0]), np.sum(drawn.tested, axis=0)
    if never := int((counts & (left_out == 0)).sum()):
        experiment.note(
            f"No draw left out {counted(never, names.unit)}, which add nothing to the "
            "leave-one-out error. Raise replicates."
        )
    classes, seen = np.arange(data.n_classes), left_out > 0
    calls = np.stack([np.sum(drawn.tested & (drawn.predicted == k), axis=0) for k in classes], 1)
    confusion = (classes[:, None] == data.y[seen]) @ (calls[seen] / left_out[seen, None])
    label_share, call_share = (
        np.bincount(codes[counts], minlength=len(classes)) / counts.sum()
        for codes in (data.y, full.predicted[0])
    )
    assert times_used is not None
    return Bootstrap(
        apparent=float(full.error_among(full.trained)[0]),
        leave_one_out=float(error_rate(drawn.wrong.T[seen], drawn.tested.T[seen]).mean()),
        no_information=float(1 - label_share @ call_share),
        pair_error=pair_error(confusion, names, Bootstrap.error_kind),
        selection_frequency=(times_used / replicates)
        .rename("frequency")
        .sort_values(ascending=False, kind="stable"),
        notes=experiment.notes,
        _times_drawn=times,
    )
