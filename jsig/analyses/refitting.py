"""What the analyses share: refitting a learner on many training sets."""

from __future__ import annotations

import dataclasses
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.analyses.calls import Calls, call_fold, calls_of_fits, on_every_row
from jsig.combinators.calibration import for_calls_alone
from jsig.core.component import Range
from jsig.core.plans import Folds
from jsig.engine import batches, outer
from jsig.engine.compiling import brief_for
from jsig.engine.program import Job
from jsig.engine.settings import current_settings
from jsig.outcomes.measures import Scale
from jsig.results.performance import Performance
from jsig.results.tally import tally
from jsig.verbs.experiment import Experiment

# A call is kept for every fit and sample.
_MOST_CALLS = 50_000_000
_MOST_FITS_JUDGED_APART = 30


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
        if not (outcome := self.cohort.data.outcome).strata_are_labels:
            raise ValueError(
                f"{self.verb} estimates an error rate, so it needs classes. For "
                f"{outcome.in_words}, cross_validate gives a figure and its "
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
        is_few = train.dtype == bool and len(train) <= _MOST_FITS_JUDGED_APART
        if job is call_fold and is_few and current_settings().checkpoint is None:
            # Through the program of `cross_validate`, which has usually been compiled by now.
            items = items._replace(train=train)
            fits, usage = batches.run(outer.fit_fold, self.shared(), on_every_row(items), title)
            given = self.cohort.data.without_features(), items._replace(features=None), fits
            calls = jax.device_get(brief_for(calls_of_fits, self.samples)(*given))
        else:
            calls, usage = batches.run(job, self.shared(), items, title)
        self.note_problems(calls.problems)
        if job is not call_fold:
            return calls, None
        if learned is not None:
            return calls, learned.times_used(calls.used)
        return calls, pd.Series(usage.times, self.cohort.names.feature_index(len(usage.times)))

    def errors(self, folds: Folds, calls: Calls) -> pd.DataFrame:
        """A row for each of several variants, whose calls have the axes (fold, variant, row)."""
        data, rows = self.cohort.data, []
        training = np.nanmean(calls.error_among(calls.trained), axis=0)
        for variant, own in enumerate(training):
            counts = tally(*outer.held_out_of(calls.scores[:, variant], folds), data)
            result = Performance(counts, self.cohort.names, _rows=data.without_features())
            rows.append(self.training_figure(own) | result._summary(lambda _: False))
        return pd.DataFrame(rows).assign(features=np.mean(calls.features_used, axis=0))

    @property
    def scale(self) -> Scale:
        return self.cohort.data.outcome.criterion("error").scale

    @property
    def metric(self) -> str:
        return self.cohort.data.outcome.metric().name

    def training_figure(self, loss: Any) -> dict[str, Any]:
        return {f"training_{self.metric}": self.scale.shown(loss)}
