"""A checked learner and cohort, for the verbs that refit on training sets of their own."""

from __future__ import annotations

import dataclasses
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.analyses.calls import Calls, call_fold
from jsig.core.component import Range
from jsig.core.contracts import Learner, Problems
from jsig.core.features import Features
from jsig.core.plans import Folds, Plan
from jsig.engine import batches, outer
from jsig.engine.compiling import under_trace
from jsig.engine.program import Job
from jsig.results.tally import interval_size, wilson
from jsig.verbs.cross_validation import checked_folds
from jsig.verbs.inputs.checks import ready, report, require_values
from jsig.verbs.inputs.cohort import Cohort, as_cohort, as_key
from jsig.verbs.inputs.duplicates import warn_of_duplicates
from jsig.verbs.inputs.matrix import as_matrix
from jsig.verbs.inputs.sizes import require_class_sizes, warn_of_thin_folds
from jsig.verbs.inputs.source import FeatureSource, FoldFeatures, is_source, rows_of
from jsig.verbs.inputs.splits import Splits

# A call is kept for every fit and sample.
_MOST_CALLS = 50_000_000


def whole_number(value: Any, name: str, least: int, most: float = np.inf) -> int:
    return int(Range(least, most, integer=True).checked(value, name))


def as_plan(plan: Any) -> Plan | Splits:
    return plan if isinstance(plan, Plan | Splits) else Splits(plan)


@dataclasses.dataclass
class Experiment:
    """`notes` gathers whatever qualifies the results, from all that was run so far."""

    verb: str
    learner: Learner
    cohort: Cohort
    source: FeatureSource | None
    key: jax.Array
    notes: tuple[str, ...] = ()

    @classmethod
    def of(cls, verb: str, learner: Learner, x: Any, y: Any, key: Any, **cohort: Any) -> Experiment:
        """`cohort` is `groups`, `batch` and `positive`, as `cross_validate` takes them."""
        if under_trace(learner, x, y, key, cohort):
            raise TypeError(
                f"{verb} runs its own batches, so it cannot go under jit or vmap. Call it in a "
                "loop: it compiles only once."
            )
        source = x if is_source(x) else None
        joined = as_cohort(as_matrix(x) if source is None else rows_of(source), y, **cohort)
        learner = ready(learner, joined, verb, source is None)
        if source is None:
            warn_of_duplicates(joined)
        return cls(verb, learner, joined, source, as_key(key))

    @property
    def samples(self) -> int:
        return len(self.cohort.data.y)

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

    def require_sizes(self) -> None:
        require_class_sizes(self.learner, self.cohort, outer=True)

    def folds(self, plan: Any) -> Folds:
        """The folds that `cross_validate` would use."""
        folds, notes = checked_folds(self.learner, self.cohort, as_plan(plan), self.key)
        self.note(*notes)
        return folds

    def check_training_sets(self, train: Any, test: Any) -> None:
        self.note(*warn_of_thin_folds(self.learner, self.cohort, Folds(train[None], test[None])))

    def note(self, *notes: str) -> None:
        self.notes = tuple(dict.fromkeys(self.notes + notes))

    def note_problems(self, problems: Problems) -> None:
        """Raise, warn or note, as each problem's severity asks."""
        self.note(*report({problem: np.sum(count) for problem, count in problems.items()}))

    def shared(self) -> outer.Shared:
        """What all fits read. With a source, each fit brings its own features."""
        if self.source is not None:
            return outer.Shared(self.learner, self.cohort.data, self.key)
        shared, problems = outer.share(self.learner, self.cohort.data, self.key)
        self.note_problems(problems)
        return shared

    def learn_features(self, train: np.ndarray) -> tuple[FoldFeatures | None, Features | None]:
        """A source's features for each training set, by name and as one array; else nothing."""
        if self.source is None:
            return None, None
        learned = FoldFeatures.learn(self.source, train)
        for matrix in learned.matrices:
            require_values(self.learner, matrix)
        return learned, learned.stacked()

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
        repeat = np.nonzero(folds.test.any(axis=-1))[0] == np.arange(len(folds.test))[:, None]
        missed, tested = np.sum(calls.wrong & calls.tested, axis=-1), np.sum(calls.tested, axis=-1)
        error = ((repeat @ missed) / (repeat @ tested)).mean(axis=0)
        patients = self.cohort.patients_per_class().sum()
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
