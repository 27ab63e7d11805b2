"""A signature set against a cohort with outcomes: who can be judged, and with what values."""

import dataclasses
from collections.abc import Sequence
from typing import Any, NamedTuple, Self

import numpy as np
import pandas as pd

from jsig.engine.compiling import under_trace
from jsig.numerics.batching import is_traced
from jsig.outcomes.labels import observed
from jsig.outcomes.observed import Observed
from jsig.outcomes.positive import positive_code
from jsig.results.signature import Signature, require_signature
from jsig.text.clinical_columns import is_unknown, loosely
from jsig.text.patients import named_patients
from jsig.text.wording import Decision, counted, listed, warn
from jsig.verbs.cohort import Cohort
from jsig.verbs.cohort_matching import matched_cohort, screened, with_own_layers
from jsig.verbs.filling import Matched
from jsig.verbs.inputs.encoding import Encoded
from jsig.verbs.inputs.grouping import grouped_cohort
from jsig.verbs.inputs.layers import spans_of
from jsig.verbs.inputs.per_sample import named_by, per_sample
from jsig.verbs.scoring import Scored, require_scale, scored, with_covariate_flags


class How(NamedTuple):
    """The arguments of `evaluate` that say how new samples are taken."""

    id_map: Any = None
    impute: bool = False
    any_scale: bool = False
    keep_training: bool = False


def usable(signatures: Sequence[Signature], cohort: Cohort, verb: str) -> list[Cohort]:
    """The cohort as each signature measures it, without the samples that any finds spoilt."""
    for signature in signatures:
        require_signature(signature, verb)
    if cohort.y is None:
        raise ValueError("There is no outcome to judge by. Give y, or name its column (--label).")
    if under_trace(signatures, cohort.x):
        return [cohort] * len(signatures)
    known = {name for own in signatures for name in own.layers}
    has_table = not all(own.layers for own in signatures)
    is_shared = len(signatures) > 1 and (has_table or known >= set(cohort.layers))
    each = [
        screened(own, with_own_layers(own, cohort) if is_shared else cohort) for own in signatures
    ]
    qualities: list[Any] = [own.layer.quality for own in each]
    for quality in qualities:
        for sample, reason in quality["flags"][~quality["usable"]].items():
            warn(f"Left out {sample}: {reason}")
    return [own.take(np.all([one["usable"] for one in qualities], axis=0)) for own in each]


class Applied(NamedTuple):
    signature: Signature
    cohort: Cohort
    how: How
    matched: Matched
    is_left_out: np.ndarray
    unseen: pd.Series  # by row, the labels of other classes
    notes: tuple[str, ...]

    @classmethod
    def of(cls, signature: Signature, cohort: Cohort, how: How) -> Self:
        signature, said = _in_words_of(signature, cohort)
        matched, y = matched_cohort(signature, cohort, *how[:3]), cohort.y
        is_left_out, notes = np.zeros(len(matched.matrix.values), bool), matched.notes + said
        unseen = _unseen_labels(y, matched, signature.classes)
        is_left_out[unseen.index] = True
        if not how.keep_training and not is_traced(
            (signature, matched.matrix.values, y, cohort.groups)
        ):
            is_trained_on, said = _training_samples(signature, matched, cohort, ~is_left_out)
            is_left_out, notes = is_left_out | is_trained_on, said + notes
        return cls(signature, cohort, how, matched, is_left_out, unseen, notes)

    def scored(self) -> tuple[Encoded, Scored]:
        signature, cohort, names = self.signature, self.cohort, self.signature._names
        given = cohort.beside | {"covariates": cohort.covariates if names.covariates else None}
        if cohort.positive is None and names.positive is not None:
            given["positive"] = names.classes[names.positive]
        matrix, weight = self.matched.matrix, ~self.is_left_out
        found = grouped_cohort(matrix, cohort.x, cohort.y, trained=names, weight=weight, **given)
        names = dataclasses.replace(found.names, has_cohorts=cohort.has_cohorts)
        clinical = found.data.features.covariates
        matched = with_covariate_flags(signature, self.matched, clinical, self.how.any_scale)
        require_scale(signature, matched)
        return dataclasses.replace(found, names=names), scored(signature, matched, clinical)


def _in_words_of(signature: Signature, cohort: Cohort) -> tuple[Signature, tuple[str, ...]]:
    """Printed weights may leave their classes unnamed, and name none but as text."""
    is_open = signature._is_imported and signature.classes and not is_traced((signature, cohort.y))
    if not is_open or isinstance(cohort.y, Observed):
        return signature, ()
    labels = pd.Series(np.asarray(cohort.y))
    labels, names, notes = (
        labels[~is_unknown(labels)].to_numpy(),
        signature._names,
        tuple[str, ...](),
    )
    spelled = {str(own).casefold(): own for own in pd.Index(labels).unique().tolist()}
    classes = [spelled.get(str(own).casefold(), own) for own in names.classes]
    if unnamed := signature.training.get("unnamed"):
        if len(spelled) != 2:
            raise ValueError(
                f"The weights are for two classes, and these are {listed(spelled.values())}. "
                "Name the two when importing (--positive and --negative), or use --keep."
            )
        named = cohort.positive if unnamed == "both classes" else classes[names.positive or 0]
        coded = observed(labels, named).coded([labels], None, None, None)
        both, code = coded.names["classes"], positive_code(named, coded.names["classes"]) or 0
        classes, notes = [both[1 - code]] * 2, tuple(coded.notes)
        classes[names.positive or 0] = both[code]
    renamed = dataclasses.replace(
        signature, _names=dataclasses.replace(names, classes=tuple(classes))
    )
    return renamed._with_origin(unnamed=None), notes


def _training_samples(
    signature: Signature, matched: Matched, cohort: Cohort, is_judged: np.ndarray
) -> tuple[np.ndarray, tuple[str, ...]]:
    """The rows that are training samples or share a patient with one, and what to say of them."""
    x, y, groups = cohort.x, cohort.y, cohort.groups
    rows = named_by(y, matched.matrix)
    if not (fingerprints := signature._training and signature._training.fingerprints):
        note = "The signature holds no fingerprints, so any training samples here went unnoticed."
        return np.zeros(len(rows.values), bool), (note,)
    forms = [np.asarray(own) for own in (matched.as_given, matched.unscaled) if own is not None]
    # A patient's further layers may have been measured since.
    columns, layers = np.arange(len(signature.features)), spans_of(signature._names.layers)
    forms += [
        np.where((columns >= own.start) & (columns < own.stop), forms[0], np.nan)
        for _, own in layers
    ]
    is_known = is_same = np.any([fingerprints.recognised(own) for own in forms], axis=0)
    if not is_known.any():
        return is_known, ()
    patients = named_patients(rows.samples, x, y)[0] if groups is None else groups
    if patients is not None and patients is not False:
        codes = pd.factorize(per_sample(patients, rows, "groups", False))[0]
        is_same = is_known | np.isin(codes, codes[is_known & (codes >= 0)])
    remedy = "--keep-training (keep_training=True) judges them too, which is optimistic."
    if is_same[is_judged].all():
        raise ValueError(
            f"All {counted(int(is_judged.sum()), 'sample')} are from the signature's own training "
            "patients, so none is left to test it on. Cross-validation estimates its "
            f"performance; {remedy}"
        )
    others = int((is_same & ~is_known).sum())
    note = (
        f"Left out {counted(int(is_known.sum()), 'training sample')}, recognised by their values, "
        f"such as {rows.sample_name(int(is_known.argmax()))}"
        + f", and {counted(others, 'other sample')} of those patients"
        * bool(others)
    )
    return is_same, (Decision(f"{note}. {remedy}"),)


def _unseen_labels(y: Any, matched: Matched, classes: tuple[Any, ...]) -> pd.Series:
    """By row, the labels of other classes. If they look misspelt, none: that is an error."""
    nothing = pd.Series([], pd.Index([], int), object)
    if not classes or isinstance(y, Observed) or is_traced((y, matched.matrix.values)):
        return nothing
    labels = pd.Series(per_sample(y, matched.matrix, "y"))
    labels = labels[labels.isin(classes) | ~is_unknown(labels)]
    unseen = labels[~labels.isin(classes)]
    is_misspelt = unseen.map(loosely).isin([loosely(own) for own in classes]).any()
    is_renamed = unseen.nunique() == 1 and labels.nunique() == len(classes) == 2
    return nothing if is_misspelt or is_renamed or len(unseen) == len(labels) else unseen
