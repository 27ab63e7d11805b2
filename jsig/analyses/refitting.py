"""What the analyses share: refitting a learner on many training sets."""

from __future__ import annotations

from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.analyses.calls import Calls, call_fold
from jsig.core.component import Range
from jsig.core.plans import Folds
from jsig.engine import batches, outer
from jsig.engine.program import Job
from jsig.numerics.intervals import wilson
from jsig.outcomes.held_out import error_rate
from jsig.results.tally import interval_size
from jsig.verbs.experiment import Experiment

# A call is kept for every fit and sample.
_MOST_CALLS = 50_000_000


def whole_number(value: Any, name: str, least: int, most: float = np.inf) -> int:
    return int(Range(least, most, integer=True).checked(value, name))


class Refitting(Experiment):
    """An experiment that fits on training sets of its own, and keeps only the calls."""

    def generator(self) -> np.random.Generator:
        return np.random.default_rng(np.asarray(jax.random.key_data(self.key)).tolist())

    def require_matrix(self, reason: str) -> None:
        if self.source is not None:
            raise ValueError(
                f"{self.verb} needs a matrix, not a feature source: {reason}. Make one with "
                "spectra.transform, or with `jsig features`."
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
        starts = np.unique(np.nonzero(folds.test.any(axis=-1))[0], return_index=True)[1]
        wrong, tested = (
            np.logical_or.reduceat(part, starts)  # a repeat tests each row in one fold at most
            for part in (calls.wrong & calls.tested, calls.tested)
        )
        error = error_rate(wrong, tested).mean(axis=0)
        patients = self.cohort.patients_per_stratum().sum()
        ever_tested = np.any(calls.tested, axis=(0, 1)).sum()
        fold = np.where(folds.test.any(axis=1), folds.test.argmax(axis=1), -1)
        size, _ = interval_size(fold, self.cohort.data.groups, patients, ever_tested)
        low, high = wilson(error, np.asarray(size, float))
        columns = {
            "training_error": calls.error_among(calls.trained).mean(axis=0),
            "error": error,
            "interval_low": low,
            "interval_high": high,
            "features": np.mean(calls.features_used, axis=0),
        }
        return pd.DataFrame(columns)
