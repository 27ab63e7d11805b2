"""The verbs that apply a signature to new samples."""

import dataclasses
from typing import Any

import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.numerics.batching import is_traced
from jsig.results.performance import Performance
from jsig.results.remarks import remarks_on
from jsig.results.signature import Signature, require_signature
from jsig.results.tally import tally
from jsig.results.wording import counted, warn
from jsig.verbs.inputs.checks import require_figure
from jsig.verbs.inputs.cohort import as_cohort
from jsig.verbs.inputs.doubts import loosely
from jsig.verbs.inputs.labels import per_sample
from jsig.verbs.matching import Matched, in_training_order, with_unusable_rows
from jsig.verbs.scoring import score, scored, scores_and_details


def predict(
    signature: Signature,
    x: Any,
    *,
    covariates: Any = None,
    id_map: Any = None,
    impute: bool = False,
) -> Any:
    """The most probable label of each sample, spelled as in training; or its value or risk score.

    A risk score is a log relative hazard: higher is worse, and 0 is about the training average.

    A DataFrame's features are matched by name, and give a Series. An array's are taken in the
    order of training, and give an array. Values that seem to be on another scale than in
    training, such as logs for raw intensities, draw a warning.

    Args:
        signature: From `fit` or `load`.
        x: The new samples, as measured: the signature applies its own steps. For a signature
            trained on spectra, a spectrum, a file's path, or a list or dict of them.
        covariates: The clinical columns, if the signature was trained with any.
        id_map: Pairs of the new data's feature ids and the signature's, either way round: a dict,
            a Series or a table of two columns. Ids that map to one feature are averaged.
        impute: Fill in needed features that x lacks, and missing values, rather than refuse. The
            signature's own imputation does it, or else each feature's training median.
    """
    return score(signature, x, id_map, impute, covariates).predictions()


def predict_proba(
    signature: Signature,
    x: Any,
    *,
    times: Any = None,
    covariates: Any = None,
    id_map: Any = None,
    impute: bool = False,
) -> Any:
    """Class probabilities: a row for each sample, a column for each of `signature.classes`.

    For survival, the chance of no event up to each of `times`, from Breslow's baseline hazard. The
    other arguments are those of `predict`.
    """
    require_signature(signature, "Prediction")
    if signature.outcome == "continuous":
        raise ValueError("A continuous outcome has no probabilities. Use jsig.predict.")
    if (times is None) == (signature.outcome == "survival"):
        raise ValueError("Give times= for a signature of survival, and for no other.")
    found = score(signature, x, id_map, impute, covariates)
    return found.probabilities() if times is None else found.survival(times)


def predict_details(
    signature: Signature,
    x: Any,
    *,
    risk_groups: int = 2,
    covariates: Any = None,
    id_map: Any = None,
    impute: bool = False,
) -> Any:
    """What else the model says of each sample, such as weighted voting's `strength`.

    A DataFrame, with no columns if there is nothing to say; under a trace, a dict of arrays. For
    survival it has the `risk_group`: one of 2, 3 or 4 equal parts of the training scores. For a
    `conformal` learner it has the `set` of classes, and whether the sample is `unknown`.
    """
    return score(signature, x, id_map, impute, covariates).detail_table(risk_groups)


def predict_flags(
    signature: Signature,
    x: Any,
    *,
    covariates: Any = None,
    id_map: Any = None,
    impute: bool = False,
) -> pd.Series:
    """Why each sample's prediction should be doubted, in words. Empty text means no reason.

    A sample is flagged if a feature that the signature uses lies far outside its training range,
    if those features are high or low as a whole, if its library has under a fifth of the reads of
    the shallowest in training, or if a value was imputed. A spectrum has its quality flags,
    even one that `predict` refuses. The arguments are those of `predict`, which warns
    if one is far off or more are flagged than chance explains.
    """
    found = score(
        signature, with_unusable_rows(signature, x), id_map, impute, covariates, warns=False
    )
    return pd.Series(found.flags(), found.matched.matrix.samples, name="flags")


def evaluate(
    signature: Signature,
    x: Any,
    y: Any,
    *,
    groups: Any = None,
    batch: Any = None,
    positive: Any = None,
    covariates: Any = None,
    id_map: Any = None,
    impute: bool = False,
) -> Performance:
    """Judge a signature on patients that it has never seen: a test set or an external cohort.

    Args:
        signature: From `fit`.
        x: The new samples.
        y: Their labels, spelled as in training; or `jsig.survival` or `jsig.continuous`.
        groups: The patient of each row. Replicates are averaged and count once.
        batch: The centre or cohort of each row, for the result's `by_batch`.
        positive: The disease class, if not the one given to `fit`.
        covariates: As for `predict`. The result's `clinical` is then that of the model without
            features that was fitted along with the signature.
        id_map: As for `predict`.
        impute: As for `predict`. The result's notes say what was imputed.
    """
    require_signature(signature, "evaluate")
    matched, names = in_training_order(signature, x, id_map, impute), signature._names
    if positive is None and names.positive is not None:
        positive = names.classes[names.positive]
    given = {"groups": groups, "batch": batch, "positive": positive, "covariates": covariates}
    unseen = _unseen_labels(y, matched, names.classes)
    weight = None if unseen.empty else ~np.isin(np.arange(len(matched.matrix.values)), unseen.index)
    cohort = as_cohort(matched.matrix, y, trained=names, weight=weight, **given)
    data, clinical = cohort.data, cohort.data.features.covariates

    def judged(scores: Any, reference: Any) -> Performance:
        one_fold: Any = np.zeros((1, len(scores)), np.int32)
        one_fold[0, unseen.index] = -1
        is_valid: Any = True
        if is_traced((scores, data.y)):
            is_valid = jnp.isfinite(scores).all() & data.outcome.is_valid(data).all()
        kept = data.outcome.kept(scores, reference)[None]
        counts = tally(kept, one_fold, data, is_valid, is_test_set=True)
        return Performance(
            counts, cohort.names, _groups=data.groups, _reference=reference, _batch=data.batch
        )

    found, notes = scored(signature, matched, clinical), matched.notes + cohort.notes
    result = judged(found.scores, signature._beside.reference)
    if not is_traced(result):
        require_figure(result)
        notes += found.remarks() + remarks_on(result) + _on_unseen(unseen, found)
    alone = None
    if signature._beside.clinical is not None:
        learner, params, reference = signature._alone()
        blank = matched.matrix.values[:, :1]
        scores, *_ = scores_and_details(learner, params, signature._is_valid, blank, clinical)
        alone = judged(scores if is_traced(scores) else np.asarray(scores), reference)
    sets = None if found.sets is None else found.sets[None]
    return dataclasses.replace(result, notes=notes, clinical=alone, _sets=sets)


def _unseen_labels(y: Any, matched: Matched, classes: tuple[Any, ...]) -> pd.Series:
    """By row, the labels of other classes. If they look misspelt, none: that is an error."""
    nothing = pd.Series([], pd.Index([], int), object)
    if not classes or hasattr(y, "kind") or is_traced((y, matched.matrix.values)):
        return nothing
    labels = pd.Series(per_sample(y, matched.matrix, "y"))
    unseen = labels[~labels.isin(classes)]
    is_misspelt = unseen.map(loosely).isin([loosely(own) for own in classes]).any()
    is_renamed = unseen.nunique() == 1 and labels.nunique() == len(classes) == 2
    return nothing if is_misspelt or is_renamed or len(unseen) == len(labels) else unseen


def _on_unseen(unseen: pd.Series, found: Any) -> tuple[str, ...]:
    notes, called = [], np.asarray(found.predictions())
    for label, rows in unseen.groupby(unseen, sort=False).groups.items():
        calls = pd.Series(called[rows]).value_counts()
        notes.append(
            f"The signature has no class {label!r}, so the figures leave out its "
            f"{counted(len(rows), 'sample')}. Called: "
            f"{', '.join(f'{name} {count}' for name, count in calls.items())}; flagged as unlike "
            f"the training samples: {sum(bool(found.unlike[row]) for row in rows)}."
        )
        warn(notes[-1])
    return tuple(notes)
