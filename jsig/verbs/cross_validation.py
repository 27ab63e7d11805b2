"""The verb that judges a learner."""

import dataclasses
import functools
from typing import Any

import jax
import numpy as np

from jsig.combinators.calibration import for_calls_alone, with_probabilities
from jsig.core.contracts import Learner, has_error
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.core.plans import Folds, Plan, gather_folds
from jsig.engine import outer
from jsig.engine.compiling import Program
from jsig.engine.deferred import Deferred
from jsig.numerics.batching import is_traced
from jsig.outcomes.outcome import Tally
from jsig.results.cross_validation import CrossValidation
from jsig.results.layers import ByLayers
from jsig.results.names import Names
from jsig.results.remarks import remarks_on
from jsig.results.tally import tally
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.experiment import Experiment
from jsig.verbs.inputs.checks import report, require_figure, traced_input_problems
from jsig.verbs.inputs.layers import UNUSED, who_has
from jsig.verbs.inputs.splits import Splits, as_plan
from jsig.verbs.withholding import on_validation, rate_for, unknown_in_folds, with_unknowns

_FORMS = for_calls_alone, with_probabilities


@takes_cohort
def cross_validate(
    learner: Learner,
    cohort: Cohort,
    plan: Any = None,
    *,
    key: Any = None,
    n_classes: int | None = None,
    false_alarms: float | None = None,
) -> CrossValidation:
    """Estimate how well a learner will do on new patients. All of it is refitted in every fold.

    The folds depend on the labels, groups, plan and key alone, so learners that are given the
    same ones are compared on the same splits. On arrays this is a pure function that goes under
    `jit` and `vmap`; whatever would be an error then gives NaN. Nothing is decided from
    the values there, so give `groups` and any steps for counts yourself.

    Where probabilities cost extra fits, as for an `svm` that no `tune` encloses, those are made
    when the Brier score or the probabilities are first read or printed.

    Args:
        learner: A model, a `chain`, a `tune`, a `best_of` or a `recipe`.
        cohort: The samples.
        plan: `kfold`, `holdout`, `loo`, `leave_one_batch_out` or `splits`. By default ten folds,
            or each of several cohorts in turn.
        key: A JAX key or an integer seed. The default is `key(0)`.
        n_classes: Needed when `y` is traced; labels are then 0 to `n_classes` - 1.
        false_alarms: As for `fit`. The result's `unknown` is the share of spectra whose calls
            would be withheld. Every other figure is over all spectra, as though each were called.
    """
    experiment = Experiment.checked("cross_validate", learner, cohort, key, n_classes=n_classes)
    experiment.require_plan(plan := as_plan(cohort.plan(plan)))
    rate = rate_for(learner, cohort.x, false_alarms)
    if not experiment.is_traced:
        return validated_on_host(experiment, plan, rate)[0]
    if experiment.source is not None:
        raise TypeError(
            "A feature source is fitted on the host, so it cannot go under jit or vmap."
        )
    if isinstance(plan, Splits):
        folds = plan.folds(experiment.cohort)
    else:
        rows = experiment.cohort.data.without_features()
        folds = Program(outer.draw_folds)(plan, rows, experiment.key)[0]
    alone = experiment.clinical()
    clinical = None if alone is None else _traced(alone, plan, folds)
    return _beside(_traced(experiment, plan, folds), clinical, experiment)


def validated_on_host(
    experiment: Experiment, plan: Plan | Splits, false_alarms: float
) -> list[CrossValidation]:
    """The results of the learner and its variants."""
    experiment.warn_of_cohort(plan)
    experiment.start_compiling(plan)
    folds, clinical = experiment.folds(plan), None
    if (alone := experiment.clinical()) is not None:
        (clinical,) = _on_host(false_alarms, alone, plan, folds)
        experiment.note(*clinical.notes)
    results = _on_host(false_alarms, experiment, plan, folds)
    return [_beside(own, clinical, experiment) for own in results]


def _beside(
    result: CrossValidation, clinical: CrossValidation | None, experiment: Experiment
) -> CrossValidation:
    if clinical is None:
        return result
    columns, names = experiment.cohort.data.features.covariates, result._names.covariates
    return dataclasses.replace(result, clinical=clinical, _adjusters=columns, _adjusted_for=names)


def _traced(experiment: Experiment, plan: Plan | Splits, folds: Folds) -> CrossValidation:
    data, key = experiment.cohort.data, experiment.key
    quick, whole = (own(experiment.learner, data.outcome) for own in _FORMS)

    def run_and_count(learner: Learner) -> tuple[outer.OuterRun, Tally, Tally | None]:
        run = outer.run_traced(learner, data, folds, key)
        is_valid = ~has_error(run.problems | traced_input_problems(learner, data))
        return run, *tallies(run.fits, folds, data, is_valid)

    run, counts, plain = run_and_count(quick)
    if whole is not quick:
        # Under jit, this second run is dropped unless its result is used.
        _, calibrated, plain = run_and_count(whole)
        plain = plain or calibrated
    return dataclasses.replace(_result(experiment, counts, plan, folds, run), _calibrated=plain)


def _on_host(
    rate: float, experiment: Experiment, plan: Plan | Splits, folds: Folds
) -> list[CrossValidation]:
    data, (train, test), withheld = experiment.cohort.data, folds.flat(), None
    learned, features = experiment.learn_features(train := np.asarray(train[test.any(axis=1)]))
    learners = experiment.learners_to_validate()
    runs = outer.run_on_host(learners, data, folds, experiment.key, features)
    if rate and learned is not None:
        of_fits = unknown_in_folds(learned, train, data, rate)
        withheld = _held_out(of_fits[..., None], folds)[0][..., 0] > 0

    def concluded(own: Experiment, learner: Learner, run: outer.OuterRun) -> CrossValidation:
        if learned is not None:
            times_used = learned.times_used(np.asarray(run.fits.used))
            times_used = times_used[[UNUSED not in str(name) for name in times_used.index]]
            run = run._replace(times_used=times_used.to_numpy())
            names = dataclasses.replace(own.cohort.names, features=tuple(times_used.index))
            own.cohort = dataclasses.replace(own.cohort, names=names)
        own.note_problems(run.problems)
        if run.final is not None:
            experiment.fitted[learner] = run.final
        counts, plain = tallies(run.fits, folds, data)
        result = _result(own, counts, plan, folds, run)
        if run.fits.by_layers is not None:
            values = own.cohort.matrix.values if learned is None else learned.matrices[0].values
            result = dataclasses.replace(
                result, _by_layers=_by_layers(run.fits, folds, values, own.cohort.names)
            )
        require_figure(result)
        if withheld is not None:
            sets, notes = (
                with_unknowns(result._sets, withheld),
                (*result.notes, on_validation(rate)),
            )
            result = dataclasses.replace(result, notes=notes, _sets=sets, _withheld=withheld)
        notes = result.notes + remarks_on(result)
        result = dataclasses.replace(result, notes=notes, _calibrated=plain)
        if (whole := with_probabilities(own.learner, data.outcome)) == learner:
            return result
        # A copy, since the caller may change x before asking.
        given = whole, jax.tree.map(np.array, data), folds, own.key, features
        calibrate = Deferred(functools.partial(_calibrated_tally, *given))
        return dataclasses.replace(result, _calibrate=calibrate)

    return list(map(concluded, experiment.apart(), learners, runs))


def _by_layers(fits: outer.FoldFit, folds: Folds, values: Any, names: Names) -> ByLayers:
    by_row = np.moveaxis(np.asarray(fits.by_layers), 3, 1)
    held = outer.held_out_of(by_row.reshape(*by_row.shape[:2], -1), folds)[0]
    scores = np.moveaxis(held.reshape(*held.shape[:2], *by_row.shape[2:]), (2, 3), (0, 1))
    return ByLayers(scores, who_has(values, names.layers), fits.layers)


def tallies(
    fits: outer.FoldFit, folds: Folds, data: TrainingSet, is_valid: Any = True
) -> tuple[Tally, Tally | None]:
    """Of the scores that make the calls and, if they are others, of those behind probabilities."""
    counts = tally(*_held_out(fits.scores, folds), data, is_valid)
    if fits.probability_scores is None:
        return counts, None
    return counts, tally(*_held_out(fits.probability_scores, folds), data, is_valid)


def _calibrated_tally(
    learner: Learner, data: TrainingSet, folds: Folds, key: jax.Array, features: Features | None
) -> Tally:
    (run,) = outer.run_on_host([learner], data, folds, key, features)
    report(run.problems)
    counts, plain = tallies(run.fits, folds, data)
    return plain or counts


def _held_out(of_fits: Any, folds: Folds) -> tuple[Any, Any]:
    if not is_traced(of_fits):
        return outer.held_out_of(of_fits, folds)
    return jax.vmap(gather_folds)(of_fits.reshape(*folds.test.shape, -1), folds.test)


def _result(
    experiment: Experiment, counts: Tally, plan: Plan | Splits, folds: Folds, run: outer.OuterRun
) -> CrossValidation:
    return CrossValidation(
        counts,
        experiment.cohort.names,
        experiment.notes,
        learner=experiment.learner,
        plan=plan,
        _folds=folds,
        _choices=run.fits.choices | {"features": run.fits.features_used},
        _times_used=run.times_used,
        _components=run.fits.components,
        _rows=experiment.cohort.data.without_features(),
        _sets=None if run.fits.sets is None else _held_out(run.fits.sets, folds)[0] > 0,
        _reference=run.fits.training_scores,
        _key=jax.random.key_data(experiment.key),
    )
