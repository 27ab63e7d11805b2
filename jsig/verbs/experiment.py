"""The one front end: a learner and a cohort that are known to suit each other."""

from __future__ import annotations

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Self

import jax
import numpy as np

from jsig.combinators.calibration import for_calls_alone, with_probabilities
from jsig.core.contracts import Learner, Problems, require_learner
from jsig.core.features import Features
from jsig.core.plans import Folds, LeaveOneBatchOut, Plan
from jsig.engine import outer
from jsig.engine.compiling import under_trace
from jsig.engine.deferred import can_wait
from jsig.learners.clinical import Clinical
from jsig.results.tally import start_tally
from jsig.verbs.cohort import Cohort
from jsig.verbs.confounding import warn_of_confounding
from jsig.verbs.inputs.checks import ready, report, require_pairs, require_values, suited
from jsig.verbs.inputs.encoding import Encoded, as_key
from jsig.verbs.inputs.gradients import guarded
from jsig.verbs.inputs.grouping import warn_of_constants, warn_of_copies
from jsig.verbs.inputs.sizes import require_class_sizes, scarcity, warn_of_thin_folds
from jsig.verbs.inputs.source import FeatureSource, FoldFeatures, is_source
from jsig.verbs.inputs.splits import Splits, as_plan
from jsig.verbs.inputs.stacking import as_one_layer, stacked

_LEARNERS_COMPILING_AT_ONCE = 3


@dataclasses.dataclass
class Experiment:
    """`notes` gathers whatever qualifies the results, from all that was run so far.

    `variants` differ from `learner` in hyper-parameters alone, and are validated along with it.
    That leaves each one's `OuterRun.final` in `fitted`.
    """

    verb: str
    learner: Learner
    cohort: Encoded
    source: FeatureSource | None
    key: jax.Array
    notes: tuple[str, ...] = ()
    warns_of_batch: bool = True
    variants: tuple[Learner, ...] = ()
    fitted: dict[Learner, Any] = dataclasses.field(default_factory=dict)

    @classmethod
    def checked(cls, verb: str, learner: Learner, cohort: Cohort, key: Any, **given: Any) -> Self:
        """Refuse what cannot work, and decide what the user left open, as far as a trace allows.

        `given` goes to `Cohort.encoded`.
        """
        require_learner(learner, verb)
        encoded = cohort.encoded(learner, **given)
        source = cohort.x if is_source(cohort.x) else None
        # A source's values are checked fold by fold, once they exist.
        has_values = source is None or "matrix" in given
        settle = functools.partial(suited, is_table=source is None, has_values=has_values)
        ready(learner, encoded)  # what is wrong with the learner comes before what is with values
        if cohort.layers:
            learner, notes = stacked(learner, encoded, cohort.x, suited)
        else:
            learner, notes = settle(as_one_layer(learner), encoded)
        learner, encoded = guarded(ready(learner, encoded), encoded)
        source, notes = None if has_values else source, encoded.notes + notes
        return cls(verb, learner, encoded, source, as_key(key), notes, cohort.warns_of_batch)

    @classmethod
    def with_variants(
        cls, verb: str, learners: Sequence[Learner], cohort: Cohort, key: Any
    ) -> Self:
        first, *others = (cls.checked(verb, own, cohort, key) for own in learners)
        return dataclasses.replace(first, variants=tuple(own.learner for own in others))

    @classmethod
    def of(cls, verb: str, learner: Learner, cohort: Cohort, key: Any) -> Self:
        """`checked` and `warn_of_cohort`, for a verb that works on the host alone."""
        require_host(verb, learner, key, cohort)
        experiment = cls.checked(verb, learner, cohort, key)
        experiment.warn_of_cohort()
        return experiment

    @property
    def samples(self) -> int:
        return len(self.cohort.data.weight)

    @property
    def is_traced(self) -> bool:
        return under_trace(self.learner, self.cohort.data, self.key)

    def clinical(self) -> Experiment | None:
        """The same experiment with the covariates alone, if there are features to add to them."""
        if not self.cohort.names.covariates or isinstance(self.learner, Clinical):
            return None
        return Experiment(self.verb, Clinical(), self.cohort.without_features(), None, self.key)

    def require_plan(self, plan: Any) -> None:
        if self.cohort.data.outcome.criterion("error").compares_pairs:
            require_pairs(plan)

    def warn_of_cohort(self, plan: Any = None) -> None:
        # Holding out whole batches is the remedy.
        if self.warns_of_batch and not isinstance(plan, LeaveOneBatchOut):
            self.note(*warn_of_confounding(self.cohort))
        if self.source is None:
            self.note(*(warn_of_constants(self.cohort) or warn_of_copies(self.cohort)))

    def require_sizes(self) -> None:
        require_class_sizes(self.learner, self.cohort, outer=True)

    def folds(self, plan: Any) -> Folds:
        """The outer folds, once they are known to suit the learner."""
        self.require_plan(plan := as_plan(plan))
        if isinstance(plan, Splits):
            folds, is_shortened = plan.folds(self.cohort), False
        else:
            self.require_sizes()
            folds, is_shortened = outer.drawing(plan, self.cohort.data, self.key)()
        if is_shortened:
            count = folds.test[0].any(axis=1).sum()
            self.note(f"The fold count dropped to {count}, because {scarcity(self.cohort)}.")
        self.check_training_sets(*folds.flat())
        return folds

    def check_training_sets(self, train: Any, test: Any) -> None:
        self.note(*warn_of_thin_folds(self.learner, self.cohort, Folds(train[None], test[None])))

    def note(self, *notes: str) -> None:
        self.notes = tuple(dict.fromkeys(self.notes + notes))

    def note_problems(self, problems: Problems) -> None:
        """Raise, warn or note, as each problem's severity asks."""
        self.note(*report({problem: np.sum(count) for problem, count in problems.items()}))

    def learn_features(self, train: np.ndarray) -> tuple[FoldFeatures | None, Features | None]:
        """A source's features for each training set, by name and as one array; else nothing."""
        if self.source is None:
            return None, None
        learned = FoldFeatures.learn(self.source, train)
        for matrix in learned.matrices:
            require_values(self.learner, matrix)
        first = dataclasses.replace(self.cohort, matrix=learned.matrices[0])
        self.note(*warn_of_copies(first))
        return learned, learned.stacked()

    def learners_to_validate(self, *, needs_probabilities: bool = False) -> list[Learner]:
        """With the extra fits for probabilities, unless those can wait until they are wanted."""
        form = for_calls_alone if can_wait() and not needs_probabilities else with_probabilities
        return [form(own, self.cohort.data.outcome) for own in (self.learner, *self.variants)]

    def apart(self) -> list[Experiment]:
        """One for the learner and one for each variant."""
        learners = self.learner, *self.variants
        return [dataclasses.replace(self, learner=own, variants=()) for own in learners]

    def start_compiling(self, plan: Plan | Splits) -> None:
        """Get the programs of a cross-validation under way side by side."""
        data = self.cohort.data
        if isinstance(plan, Splits):
            folds = plan.folds(self.cohort)
        else:
            self.require_sizes()
            outer.drawing(plan, data, self.key)
            folds = plan.form(self.samples)
        if self.source is None:
            outer.start_compiling(self.learners_to_validate(), data, folds, self.key)
        start_tally(len(folds.test), data)
        if (alone := self.clinical()) is not None:
            outer.start_compiling([alone.learner], alone.cohort.data, folds, self.key)


def require_host(verb: str, learners: Any, key: Any, cohort: Cohort) -> None:
    if under_trace(learners, key, cohort.x, cohort.y, cohort.beside):
        raise TypeError(
            f"{verb} runs its own batches, so it cannot go under jit or vmap. Call it in a loop: "
            "it compiles only once."
        )


def compiled_ahead(
    learners: Mapping[str, Learner], cohort: Cohort, plan: Any, key: Any
) -> Iterator[tuple[str, Learner]]:
    """Each learner in turn, while those after it are compiled for their cross-validation."""
    waiting, started = list(learners.values()), 0
    cohort.encoded(waiting[0])  # its warnings come only once
    for position, named in enumerate(learners.items()):
        last = min(position + _LEARNERS_COMPILING_AT_ONCE, len(waiting))
        for coming in waiting[started:last]:
            # Whatever is wrong is said when that learner's turn comes.
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                Experiment.checked("cross_validate", coming, cohort, key).start_compiling(plan)
        started = last
        yield named
