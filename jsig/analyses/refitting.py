"""What the analyses share: refitting a learner on many training sets."""

from __future__ import annotations

import dataclasses
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.analyses.calls import Calls, call_fold
from jsig.analyses.draws import Patients
from jsig.combinators.calibration import for_calls_alone
from jsig.core.component import Range
from jsig.core.plans import Folds
from jsig.engine import batches, outer
from jsig.engine.program import Job
from jsig.numerics.intervals import wilson
from jsig.outcomes.held_out import error_rate
from jsig.outcomes.measures import Scale, influences, log_limits, share_limits
from jsig.results.tally import interval_size
from jsig.results.wording import IN_WORDS
from jsig.verbs.experiment import Experiment

# A call is kept for every fit and sample.
_MOST_CALLS = 50_000_000


def whole_number(value: Any, name: str, least: int, most: float = np.inf) -> int:
    return int(Range(least, most, integer=True).checked(value, name))


@dataclasses.dataclass
class Refitting(Experiment):
    """An experiment that fits on training sets of its own, and keeps only the calls."""

    def __post_init__(self) -> None:
        self.learner = for_calls_alone(self.learner, self.cohort.data.outcome)

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(np.asarray(jax.random.key_data(self.key)).tolist())

    def require_matrix(self, reason: str) -> None:
        if self.source is not None:
            raise ValueError(
                f"{self.verb} needs a matrix, not a feature source: {reason}. Make one with "
                "spectra.transform, or with `jsig features`."
            )

    def require_classes(self) -> None:
        if not self.cohort.names.classes:
            raise ValueError(
                f"{self.verb} estimates an error rate, so it needs classes. For "
                f"{IN_WORDS[self.cohort.names.kind]}, cross_validate gives a figure and its "
                "interval."
            )

    def require_room(self, fits: int, remedy: str) -> None:
        if fits * self.samples > _MOST_CALLS:
            raise ValueError(
                f"{fits:,} fits x {self.samples:,} samples is past the limit of {_MOST_CALLS:,} "
                f"stored predictions. Lower {remedy}."
            )

    def shared(self) -> outer.Shared:
        """What all fits read. With a source, each fit brings its own features."""
        if self.source is not None:
            return outer.Shared(self.learner, self.cohort.data, self.key)
        shared, problems = outer.share(self.learner, self.cohort.data, self.key)
        self.note_problems(problems)
        return shared

    def refit(
        self, train: Any, test: Any, title: str, job: Job = call_fold, numbers: Any = None
    ) -> tuple[Calls, pd.Series | None]:
        """Fit on each row of `train`. Gives the calls, and how many fits used each feature.

        `numbers` give the fits their keys; by default they count from 0.
        """
        learned, features = self.learn_features(train)
        numbers = np.arange(len(train)) if numbers is None else numbers
        items = outer.Fold(numbers, train.astype(np.int32), test, features)
        calls, usage = batches.run(job, self.shared(), items, title)
        self.note_problems(calls.problems)
        if job is not call_fold:
            return calls, None
        if learned is not None:
            return calls, learned.times_used(calls.used)
        return calls, pd.Series(usage.times, self.cohort.names.feature_index(len(usage.times)))

    def errors(self, folds: Folds, calls: Calls) -> pd.DataFrame:
        """A row for each of several variants, whose calls have the axes (fold, variant, row)."""
        patients = self.cohort.patients_per_stratum().sum()
        ever_tested = self.cohort.patients_per_stratum(np.any(calls.tested, axis=(0, 1))).sum()
        fold = np.where(folds.test.any(axis=1), folds.test.argmax(axis=1), -1)
        size, _ = interval_size(fold, self.cohort.data.groups, patients, ever_tested)
        if self.cohort.names.classes:
            starts = np.unique(np.nonzero(folds.test.any(axis=-1))[0], return_index=True)[1]
            wrong, tested = (
                np.logical_or.reduceat(part, starts)  # a repeat tests a row in one fold at most
                for part in (calls.wrong & calls.tested, calls.tested)
            )
            loss = error_rate(wrong, tested).mean(axis=0)
            limits = wilson(loss, np.asarray(size, float))
        else:
            loss, limits = self._pooled(calls, max(ever_tested / size, 1))
        low, high = self.scale.interval(*limits)
        training = np.nanmean(calls.error_among(calls.trained), axis=0)
        columns = self.figures(training, loss) | {"interval_low": low, "interval_high": high}
        return pd.DataFrame(columns | {"features": np.mean(calls.features_used, axis=0)})

    @property
    def scale(self) -> Scale:
        return self.cohort.data.outcome.criterion("error").scale

    def figures(self, training: Any, held_out: Any) -> dict[str, Any]:
        """Losses as the outcome's main measure, under its name."""
        name, shown = self.cohort.data.outcome.measure, self.scale.shown
        return {f"training_{name}": shown(training), name: shown(held_out)}

    def _pooled(self, calls: Calls, inflation: float) -> tuple[Any, Any]:
        """The loss over all folds and its limits, as `cross_validate` finds them."""
        data = self.cohort.data
        of_row = Patients.of(data).of_row
        part, whole = (
            np.array([np.bincount(of_row, variant) for variant in own.sum(axis=0)])
            for own in calls.totals(calls.tested)
        )
        of_pairs = data.outcome.criterion("error").compares_pairs
        loss, pull = influences(part, whole, of_pairs=of_pairs)
        is_tested = np.any(calls.tested, axis=(0, 1))
        limits: Any
        if of_pairs:
            limits, count = share_limits, (is_tested & data.y.event).sum()
        else:
            limits, count = log_limits, np.unique(of_row[is_tested]).size
        return loss, limits(loss, (pull**2).sum(axis=-1), np.float64(count), inflation)(loss)
