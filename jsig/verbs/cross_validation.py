"""The verb that judges a learner."""

import contextlib
import dataclasses
import functools
import warnings
from collections.abc import Iterable, Iterator
from typing import Any

import jax
import numpy as np

from jsig.combinators.calibration import with_probabilities
from jsig.core.contracts import Learner, has_error
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.plans import Folds, KFold, Plan
from jsig.engine import outer
from jsig.engine.compiling import Program, under_trace
from jsig.engine.deferred import Deferred, can_wait
from jsig.results.performance import CrossValidation
from jsig.results.tally import Tally, start_tally, tally
from jsig.results.wording import counted
from jsig.verbs.confounding import warn_of_confounding
from jsig.verbs.inputs.checks import ready, report, require_values, traced_input_problems
from jsig.verbs.inputs.cohort import Cohort, as_cohort, as_key
from jsig.verbs.inputs.duplicates import warn_of_duplicates
from jsig.verbs.inputs.matrix import as_matrix
from jsig.verbs.inputs.sizes import require_class_sizes, warn_of_thin_folds
from jsig.verbs.inputs.source import FeatureSource, FoldFeatures, is_source, rows_of
from jsig.verbs.inputs.splits import Splits

_DEFAULT_PLAN = KFold(10)
# How many learners may be compiling at once.
_AHEAD = 3


def cross_validate(
    learner: Learner,
    x: Any,
    y: Any,
    plan: Any = _DEFAULT_PLAN,
    *,
    groups: Any = None,
    batch: Any = None,
    positive: Any = None,
    key: Any = None,
    n_classes: int | None = None,
) -> CrossValidation:
    """Estimate how well a learner will do on new patients. All of it is refitted in every fold.

    The folds depend on the labels, groups, plan and key alone, so learners that are given the
    same ones are compared on the same splits. On arrays this is a pure function that goes under
    `jit` and `vmap`; whatever would be an error then gives NaN.

    Where probabilities cost extra fits, as for an `svm` that no `tune` encloses, those are made
    when the Brier score or the probabilities are first read or printed.

    Args:
        learner: A classifier, a `chain`, a `tune`, a `best_of` or a `recipe`.
        x: Samples in rows: a DataFrame, an array, or a feature source such as `spectra.source`,
            whose features are learned anew on each outer training set.
        y: Labels of any type. A Series is joined to a DataFrame by id, as are the next two.
        plan: `kfold`, `holdout`, `loo`, `leave_one_batch_out` or `splits`.
        groups: The patient of each row. A patient stays on one side of every split, inner ones
            too, and rows that share a group and a label are averaged and count once.
        batch: The centre or day of each row, for steps that use it. If it predicts the label,
            there is a warning.
        positive: The disease class. With two classes the default is the later in sorted order.
        key: A JAX key or an integer seed. The default is `key(0)`.
        n_classes: Needed when `y` is traced; labels are then 0 to `n_classes` - 1.
    """
    source = x if is_source(x) else None
    matrix = as_matrix(x) if source is None else rows_of(source)
    cohort = as_cohort(
        matrix, y, groups=groups, batch=batch, positive=positive, n_classes=n_classes
    )
    # A source's values are checked fold by fold, once they exist.
    learner, key = ready(learner, cohort, "cross_validate", source is None), as_key(key)
    plan = plan if isinstance(plan, Plan | Splits) else Splits(plan)
    if not under_trace(learner, cohort.data, key):
        return _on_host(learner, cohort, plan, key, source)
    if source is not None:
        raise TypeError(
            "A feature source is fitted on the host, so it cannot go under jit or vmap."
        )

    if isinstance(plan, Splits):
        folds = plan.folds(cohort)
    else:
        folds, _ = Program(outer.draw_folds)(plan, cohort.data.without_features(), key)

    def run_and_count(learner: Learner) -> tuple[outer.OuterRun, Tally]:
        run = outer.run_traced(learner, cohort.data, folds, key)
        is_valid = ~has_error(run.problems | traced_input_problems(learner, cohort.data))
        return run, tally(run.scores, run.fold, cohort.data, is_valid)

    run, counts = run_and_count(learner)
    result = _result(counts, cohort, learner, plan, folds, key, run, ())
    if not learner.gives_margins():
        return result
    # Under jit, this second run is dropped unless its result is used.
    return dataclasses.replace(result, _calibrated=run_and_count(with_probabilities(learner))[1])


def checked_folds(
    learner: Learner, cohort: Cohort, plan: Plan | Splits, key: jax.Array
) -> tuple[Folds, tuple[str, ...]]:
    """The outer folds, once they are known to suit the learner, and what to say of them."""
    if isinstance(plan, Splits):
        folds, is_shortened = plan.folds(cohort), False
    else:
        require_class_sizes(learner, cohort, outer=True)
        folds, is_shortened = outer.drawing(plan, cohort.data, key)()
    notes = warn_of_thin_folds(learner, cohort, folds)
    return folds, (_fewer_folds_note(cohort, folds), *notes) if is_shortened else notes


def start_compiling(
    learner: Learner, cohort: Cohort, plan: Plan | Splits, key: jax.Array, label_sets: bool = False
) -> None:
    """Get all the programs of one cross-validation under way, side by side."""
    if isinstance(plan, Splits):
        folds = plan.folds(cohort)
    else:
        require_class_sizes(learner, cohort, outer=True)
        outer.drawing(plan, cohort.data, key)
        folds = plan.form(len(cohort.data.y))
    outer.start_compiling(learner, cohort.data, folds, key, label_sets)
    start_tally(len(folds.test), cohort.data)


def compiled_ahead(
    learners: Iterable[Learner],
    x: Any,
    y: Any,
    plan: Any,
    key: Any,
    label_sets: bool = False,
    **options: Any,
) -> Iterator[Learner]:
    """Each learner in turn, while those after it are compiled for `cross_validate`."""
    waiting = list(learners)
    cohort, started = None, 0
    for position, learner in enumerate(waiting):
        while len(waiting) > 1 and started < min(position + _AHEAD, len(waiting)):
            # Whatever is wrong is said when that learner's turn comes.
            with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
                cohort = cohort or as_cohort(as_matrix(x), y, **options)
                coming = ready(waiting[started], cohort, "cross_validate", has_values=False)
                coming = coming if label_sets or can_wait() else with_probabilities(coming)
                start_compiling(coming, cohort, plan, as_key(key), label_sets)
            started += 1
        yield learner


def _on_host(
    learner: Learner,
    cohort: Cohort,
    plan: Plan | Splits,
    key: jax.Array,
    source: FeatureSource | None,
) -> CrossValidation:
    confounded = warn_of_confounding(cohort)
    waits, features = learner.gives_margins() and can_wait(), None
    first = learner if waits else with_probabilities(learner)
    if source is None:
        start_compiling(first, cohort, plan, key)
    folds, notes = checked_folds(learner, cohort, plan, key)
    notes = confounded + notes
    if source is None:
        notes += warn_of_duplicates(cohort)
        run = outer.run_on_host(first, cohort.data, folds, key)
    else:
        train, test = folds.flat()
        learned = FoldFeatures.learn(source, np.asarray(train[test.any(axis=1)]))
        for matrix in learned.matrices:
            require_values(learner, matrix)
        notes += warn_of_duplicates(dataclasses.replace(cohort, matrix=learned.matrices[0]))
        features = learned.stacked()
        run = outer.run_on_host(first, cohort.data, folds, key, features)
        times_used = learned.times_used(np.asarray(run.fits.used))
        run = run._replace(times_used=times_used.to_numpy())  # type: ignore[arg-type]
        names = dataclasses.replace(cohort.names, features=tuple(times_used.index))
        cohort = dataclasses.replace(cohort, names=names)

    notes += report(run.problems)
    counts = tally(run.scores, run.fold, cohort.data)
    result = _result(counts, cohort, learner, plan, folds, key, run, notes)
    if not waits:
        return result
    # A copy, since the caller may change x before asking.
    data = jax.tree.map(np.array, cohort.data)
    later = functools.partial(_calibrated_tally, learner, data, folds, key, features)
    return dataclasses.replace(result, _calibrate=Deferred(later))


def _calibrated_tally(
    learner: Learner, data: TrainingSet, folds: Folds, key: jax.Array, features: Features | None
) -> Tally:
    run = outer.run_on_host(with_probabilities(learner), data, folds, key, features)
    report(run.problems)
    return tally(run.scores, run.fold, data)


def _fewer_folds_note(cohort: Cohort, folds: Folds) -> str:
    sizes = cohort.patients_per_class()
    smallest = np.where(sizes > 0, sizes, sizes.sum()).argmin()
    return (
        f"The fold count dropped to {folds.test[0].any(axis=1).sum()}, because class "
        f"{cohort.names.classes[smallest]!r} has {counted(int(sizes[smallest]), 'patient')}."
    )


def _result(
    counts: Any,
    cohort: Cohort,
    learner: Learner,
    plan: Plan | Splits,
    folds: Folds,
    key: jax.Array,
    run: outer.OuterRun,
    notes: tuple[str, ...],
) -> CrossValidation:
    fits = run.fits
    return CrossValidation(
        counts,
        cohort.names,
        notes,
        learner=learner,
        plan=plan,
        _folds=folds,
        _choices=fits.choices | {"features": fits.features_used},
        _times_used=run.times_used,
        _groups=cohort.data.groups,
        _key=jax.random.key_data(key),
    )
