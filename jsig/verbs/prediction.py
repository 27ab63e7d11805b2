"""The verbs that apply a signature to new samples."""

import dataclasses
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.core.contracts import Learner
from jsig.core.features import Features
from jsig.engine.compiling import Program
from jsig.numerics.batching import is_traced
from jsig.outcomes.survival_curves import require_risk_groups, risk_group
from jsig.results.performance import Performance
from jsig.results.signature import Signature, as_written, require_signature
from jsig.results.tally import tally
from jsig.results.wording import listed, warn
from jsig.verbs.inputs.checks import require_figure, require_values
from jsig.verbs.inputs.cohort import as_cohort, imputed_covariates
from jsig.verbs.inputs.covariates import as_covariates
from jsig.verbs.matching import Matched, in_training_order


class Scored(NamedTuple):
    """A signature's scores for some samples, from which everything else is derived."""

    signature: Signature
    matched: Matched
    scores: Any
    details: dict[str, Any]

    def predictions(self) -> Any:
        if self.signature.classes:
            return self._labels()
        values, samples = self.scores[:, 0], self.matched.matrix.samples
        if samples is None or is_traced(values):
            return values
        name = "risk" if self.signature.outcome == "survival" else "predicted"
        return pd.Series(values, samples, name=name)

    def survival(self, times: Any) -> Any:
        baseline, samples = self.signature._beside.reference, self.matched.matrix.samples
        times = jnp.atleast_1d(times) if is_traced(times) else np.atleast_1d(times)
        if times.ndim != 1 or times.dtype.kind not in "iuf":
            raise ValueError(f"times must be one or more numbers, not {times!r}.")
        is_known = (times >= 0) & (times.astype(baseline.times.dtype) <= baseline.follow_up)
        chances = baseline.survival_at(times, self.scores[:, 0])
        if is_traced(chances):
            return jnp.where(is_known, chances, jnp.nan)
        if not is_known.all():
            raise ValueError(
                f"Training patients were followed from 0 to {as_written(baseline.follow_up):g}, "
                f"so nothing is known of {listed(times[~is_known])}. Is it in the same unit?"
            )
        chances = np.asarray(chances)
        return (
            chances
            if samples is None
            else pd.DataFrame(chances, samples, pd.Index(times, name="time"))
        )

    def _labels(self) -> Any:
        scores, samples = self.scores, self.matched.matrix.samples
        labels = self.signature._names.class_index().to_numpy()
        if is_traced(scores):
            if labels.dtype.kind not in "biuf":
                raise TypeError("Labels that are text cannot leave jit or vmap: use predict_proba.")
            no_class = int(min(labels.min(), 0)) - 1  # where scores are NaN
            best = jnp.asarray(labels)[scores.argmax(axis=1)]
            return jnp.where(jnp.isfinite(scores).all(axis=1), best, no_class)
        best = labels[scores.argmax(axis=1)]
        return best if samples is None else pd.Series(best, samples, name="predicted")

    def probabilities(self) -> Any:
        scores, samples = self.scores, self.matched.matrix.samples
        if is_traced(scores):
            return jax.nn.softmax(scores)
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        proba = odds / odds.sum(axis=1, keepdims=True)
        if samples is None:
            return proba
        return pd.DataFrame(proba, samples, self.signature._names.class_index())

    def detail_table(self, risk_groups: int = 2) -> Any:
        samples, details = self.matched.matrix.samples, self.details
        if self.signature.outcome == "survival":
            names, cuts = require_risk_groups(risk_groups), self.signature._beside.reference.cuts
            group = risk_group(self.scores[:, 0], cuts, len(names))
            details = {"risk_group": group if is_traced(group) else np.take(names, group)} | details
        if is_traced(self.scores):
            return details
        return pd.DataFrame(details, range(len(self.scores)) if samples is None else samples)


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
    scored = score(signature, x, id_map, impute, covariates)
    return scored.probabilities() if times is None else scored.survival(times)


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
    survival it has the `risk_group`: one of 2, 3 or 4 equal parts of the training scores.
    """
    return score(signature, x, id_map, impute, covariates).detail_table(risk_groups)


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
    cohort = as_cohort(matched.matrix, y, trained=names, **given)
    data, clinical = cohort.data, cohort.data.features.covariates

    def judged(scores: Any, reference: Any) -> Performance:
        one_fold: Any = np.zeros((1, len(scores)), np.int32)
        is_valid: Any = True
        if is_traced((scores, data.y)):
            is_valid = jnp.isfinite(scores).all() & data.outcome.is_valid(data).all()
        kept = data.outcome.kept(scores, reference)[None]
        counts = tally(kept, one_fold, data, is_valid, is_test_set=True)
        return Performance(
            counts, cohort.names, _groups=data.groups, _reference=reference, _batch=data.batch
        )

    result = judged(_scored(signature, matched, clinical).scores, signature._beside.reference)
    if not is_traced(result):
        require_figure(result)
    alone = None
    if signature._beside.clinical is not None:
        learner, params, reference = signature._alone()
        blank = matched.matrix.values[:, :1]
        scores, _ = scores_and_details(learner, params, signature._is_valid, blank, clinical)
        alone = judged(scores if is_traced(scores) else np.asarray(scores), reference)
    return dataclasses.replace(result, notes=matched.notes + cohort.notes, clinical=alone)


def score(
    signature: Signature, x: Any, id_map: Any = None, impute: bool = False, covariates: Any = None
) -> Scored:
    require_signature(signature, "Prediction")
    matched = in_training_order(signature, x, id_map, impute)
    clinical, _ = as_covariates(covariates, matched.matrix, signature._names.covariates)
    if clinical is not None and not is_traced(clinical):
        for note in imputed_covariates(clinical):
            warn(note)
        flags = {**matched.flags, "covariate imputed": np.isnan(clinical).any(axis=1)}
        matched = matched._replace(flags=flags)
    return _scored(signature, matched, clinical)


def _scored(signature: Signature, matched: Matched, covariates: Any) -> Scored:
    matrix = matched.matrix
    require_values(signature.learner, matrix)
    scores, details = scores_and_details(
        signature.learner, signature.params, signature._is_valid, matrix.values, covariates
    )
    if is_traced(scores):
        return Scored(signature, matched, scores, details)
    scores, details = jax.device_get((scores, details))
    failed = ~np.isfinite(scores).all(axis=1)
    if failed.any():
        raise ValueError(
            f"The signature gives no finite score for {matrix.sample_name(int(failed.argmax()))}. "
            "Either its values lie far outside the training data or below what a log allows, or "
            "the signature comes from a fit under jit that failed: fit it outside to see why."
        )
    return Scored(signature, matched, scores, details)


@Program
def scores_and_details(
    learner: Learner, params: Any, is_valid: Any, values: Any, covariates: Any = None
) -> tuple[Any, Any]:
    features = Features.of(values).beside(covariates)
    scores = jnp.where(is_valid, learner.scores(params, features), jnp.nan)
    return scores, learner.details(params, features)
