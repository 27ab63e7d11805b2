"""The verb that turns a learner into a signature."""

import contextlib
import dataclasses
import json
import warnings
from collections.abc import Mapping
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.combinators.calibration import with_probabilities
from jsig.combinators.chain import rejoined
from jsig.combinators.inner import NOT_FINITE, cached_for
from jsig.core.contracts import (
    Learner,
    Problems,
    Relevance,
    add_problems,
    has_error,
    require_learner,
    training_scores,
)
from jsig.core.data import TrainingSet
from jsig.core.features import Features
from jsig.engine.compiling import Program
from jsig.engine.threads import awaited, in_background
from jsig.learners.clinical import Clinical
from jsig.numerics.batching import is_traced
from jsig.results.annotation import annotate
from jsig.results.library import Library
from jsig.results.names import Names
from jsig.results.signature import Beside, Layout, Signature
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.experiment import Experiment
from jsig.verbs.inputs.checks import report, traced_input_problems
from jsig.verbs.inputs.cohort_scaling import before_scaling, how_scaled, is_scaled
from jsig.verbs.inputs.grouping import warn_of_constants, warn_of_copies
from jsig.verbs.inputs.matrix import Matrix, as_matrix
from jsig.verbs.inputs.per_sample import named_by, per_sample
from jsig.verbs.inputs.sizes import require_class_sizes, resamples
from jsig.verbs.inputs.source import is_source, rows_of, unregistered
from jsig.verbs.outliers import remembered
from jsig.verbs.withholding import on_library, rate_for

_MOST_CELLS_OF_BRIEF_FIT = 2**21


@takes_cohort
def fit(
    learner: Learner,
    cohort: Cohort,
    *,
    weight: Any = None,
    key: Any = None,
    n_classes: int | None = None,
    false_alarms: float | None = None,
) -> Signature:
    """Fit a learner on all the samples given, and return the signature.

    A signature must give probabilities, so a learner that gives margins, such as an `svm` that
    no `tune` encloses, is wrapped in `calibrate(..., keep_labels=True)`.

    Args:
        learner: A model, a `chain`, a `tune`, a `best_of` or a `recipe`.
        cohort: The training samples. Every new patient then needs its covariates.
        weight: How often each row counts: 2 is the row twice, and 0 leaves it out. Weights that
            add up to no more than 2, or the number of classes, are shares: they get a mean of 1.
        key: A JAX key or an integer seed, for whatever is random. The default is `key(0)`.
        n_classes: Needed when `y` is traced; labels are then 0 to `n_classes` - 1.
        false_alarms: A signature of spectra makes no call for one that is unlike every class. This
            is how often, at most, that may befall an ordinary spectrum: 0.05 by default, or the
            rate of a `conformal` learner, and 0 for never. Give the days as `batch`.
    """
    return signature_of(learner, cohort, key, false_alarms, weight=weight, n_classes=n_classes)


def signature_of(
    learner: Learner,
    cohort: Cohort,
    key: Any,
    false_alarms: float | None = None,
    *,
    weight: Any = None,
    n_classes: int | None = None,
    is_light: bool = False,
    known: Mapping[Learner, Any] | None = None,
) -> Signature:
    """`fit`, which may find its parameters `known` from `Experiment.fitted`.

    On a small matrix, a fit that `is_light` does not repay optimising its program.
    """
    require_learner(learner, "fit")
    if isinstance(weight, str):
        raise TypeError(f"weight takes a number for each row, such as sheet[{weight!r}].")
    x, origin, ids = cohort.x_for(learner), cohort.origin, getattr(cohort.y, "index", None)
    is_bare = weight is not None and not isinstance(weight, pd.Series | dict)
    if cohort.layers and is_bare and isinstance(ids, pd.Index) and not ids.equals(cohort.ids):
        raise ValueError("The layers differ in their samples, so give weight as a Series, by id.")
    rate = rate_for(learner, x, false_alarms)
    feature_map, table, matrix = None, x, None
    if is_source(x):
        rows = rows_of(x)
        live = np.ones(len(rows.values)) if weight is None else per_sample(weight, rows, "weight")
        feature_map = x.fit(np.flatnonzero(live))
        table = x.transform(feature_map)
        annotate(table, getattr(feature_map, "described", pd.DataFrame)())
    if is_source(x) or weight is not None:
        matrix = named_by(cohort.y, as_matrix(table))
    if matrix and weight is not None:
        weight = per_sample(weight, matrix, "weight")
        matrix = _without_weightless_values(matrix, weight)
        if is_traced(weight):  # a row that is left out has no derivative either
            weight = jnp.where(weight == 0, 0, weight)
    given = {"matrix": matrix, "weight": weight, "n_classes": n_classes}
    experiment = Experiment.checked("fit", learner, cohort, key, **given)
    learner, encoded, key = experiment.learner, experiment.cohort, experiment.key
    data, is_pure = encoded.data, experiment.is_traced
    names = dataclasses.replace(
        encoded.names, samples=None, batches=(), has_cohorts=False, unit="sample"
    )
    layout = Layout(len(data.weight), data.groups is not None, data.batch is not None)
    if not is_pure:
        require_class_sizes(learner, encoded, outer=False)
        experiment.note(*warn_of_constants(encoded))
        experiment.note(*(warn_of_copies(encoded) if resamples(learner) else ()))
    learner = with_probabilities(learner, data.outcome)
    if is_pure:
        (params, beside), relevance, choices, problems, _ = Program(_fit)(learner, data, key)
        is_valid = ~has_error(problems | traced_input_problems(learner, data))
        signature = Signature(learner, params, relevance, choices, is_valid, names, layout)
        return dataclasses.replace(signature, feature_map=feature_map, _beside=beside)
    fitting = _program(data, is_light).later(learner, data, key, (known or {}).get(learner))
    (params, beside), relevance, choices, problems, measured = awaited(
        in_background(lambda: jax.block_until_ready(fitting())), "fitting"
    )
    notes = experiment.notes + report(jax.device_get(problems))
    # Sample ids stay out of a signature unless it has to name some.
    if jax.eval_shape(type(learner).summary, learner, params).kept_samples is not None:
        names = dataclasses.replace(names, samples=encoded.names.samples)
    fitted = jax.device_get((relevance, measured))
    training = remembered(learner, encoded, key, fitted, feature_map, before_scaling(x))
    if rate:
        library = Library.of(encoded.matrix.values, unregistered(table), data, rate)
        training = training._replace(library=library)
        notes += (on_library(library, names.classes, rate),)
    return Signature(
        learner,
        params,
        relevance,
        choices,
        np.True_,
        names,
        layout,
        training,
        notes,
        feature_map,
        json.dumps({"origin": origin | ({"scaled": how_scaled(x)} if is_scaled(x) else {})}),
        jax.device_get(beside),
    )


def start_fitting(learner: Learner, cohort: Cohort, key: Any, *, is_light: bool) -> None:
    """Get the program for `fit` under way. Whatever is wrong is said by `fit` itself."""
    with contextlib.suppress(Exception), warnings.catch_warnings(action="ignore"):
        experiment = Experiment.checked("fit", learner, cohort, key)
        if experiment.source is None:
            data = experiment.cohort.data
            whole = with_probabilities(experiment.learner, data.outcome)
            _program(data, is_light).start(whole, data, experiment.key, None)


def _program(data: TrainingSet, is_light: bool) -> Program:
    is_small = data.features.values.size <= _MOST_CELLS_OF_BRIEF_FIT
    return Program(_fit, effort="brief" if is_light and is_small else "short")


def parameter_layout(learner: Learner, layout: Layout, features: int, names: Names) -> Any:
    """The form of the parameters and of what is `Beside` them: a trace, and no computation."""
    codes: Any = jax.ShapeDtypeStruct((layout.rows,), np.int32)

    def fitted(learner: Learner, codes: jax.Array) -> Any:
        reals = codes.astype(float)
        covariates: Any = names.unknown_covariates(layout.rows, reals.dtype)
        data = TrainingSet(
            features=Features.of(jnp.zeros((layout.rows, features))).beside(covariates),
            y=names.outcome.blank(codes),
            weight=jnp.ones(layout.rows),
            groups=codes if layout.has_groups else None,
            batch=codes if layout.has_batch else None,
            outcome=names.outcome,
        )
        return _fitted(learner, cached_for(learner, data), jax.random.key(0))

    return jax.eval_shape(fitted, learner, codes)


def _without_weightless_values(matrix: Matrix, weight: Any) -> Matrix:
    """Rows of weight 0 may hold anything, NaN included, so they become copies of a real row."""
    numpy = jnp if is_traced((matrix.values, weight)) else np
    stand_in = numpy.asarray(matrix.values)[weight.argmax()]
    return matrix._replace(values=numpy.where((weight != 0)[:, None], matrix.values, stand_in))


def _fitted(
    learner: Learner, data: TrainingSet, key: jax.Array, known: Any = None
) -> tuple[Any, Beside]:
    def with_reference(learner: Learner, known: Any = None) -> tuple[Any, Any]:
        params, scores = learner.fit(data, key) if known is None else known, None
        if data.outcome.reads_training_scores:
            scores = training_scores(learner, params, data.features)
        return params, data.outcome.reference(scores, data)

    params, reference = with_reference(learner, known and rejoined(learner, known, data, key))
    if data.features.covariates is None or isinstance(learner, Clinical):
        return params, Beside(reference)
    return params, Beside(reference, *with_reference(Clinical()))


def _fit(
    learner: Learner, data: TrainingSet, key: jax.Array, known: Any = None
) -> tuple[Any, Relevance, dict[str, jax.Array], Problems, jax.Array]:
    data = cached_for(learner, data)
    params, beside = _fitted(learner, data, key, known)
    not_finite = ~jnp.isfinite(learner.scores(params, data.features)).all()
    problems = add_problems([learner.problems(params), {NOT_FINITE: not_finite}])
    if beside.clinical is not None:
        problems = Clinical().problems(beside.clinical) | problems
    relevance = learner.relevance(params, data.features)
    measured = learner.measured(params, data.features)
    return (params, beside), relevance, learner.choices(params), problems, measured
