"""The verbs that apply a signature to new samples."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.core.contracts import Learner
from jsig.core.features import Features
from jsig.engine.compiling import Program
from jsig.numerics.batching import is_traced
from jsig.results.performance import Performance
from jsig.results.signature import Signature, require_signature
from jsig.results.tally import tally
from jsig.verbs.inputs.checks import require_values
from jsig.verbs.inputs.cohort import as_cohort
from jsig.verbs.matching import Matched, in_training_order


class Scored(NamedTuple):
    """A signature's scores for some samples, from which everything else is derived."""

    signature: Signature
    matched: Matched
    scores: Any
    details: dict[str, Any]

    def labels(self) -> Any:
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

    def detail_table(self) -> Any:
        samples = self.matched.matrix.samples
        if is_traced(self.scores):
            return self.details
        return pd.DataFrame(self.details, range(len(self.scores)) if samples is None else samples)


def predict(signature: Signature, x: Any, *, id_map: Any = None, impute: bool = False) -> Any:
    """The most probable label of each sample, spelled as in training.

    A DataFrame's features are matched by name, and give a Series. An array's are taken in the
    order of training, and give an array. Values that seem to be on another scale than in
    training, such as logs for raw intensities, draw a warning.

    Args:
        signature: From `fit` or `load`.
        x: The new samples, as measured: the signature applies its own steps. For a signature
            trained on spectra, a spectrum, a file's path, or a list or dict of them.
        id_map: Pairs of the new data's feature ids and the signature's, either way round: a dict,
            a Series or a table of two columns. Ids that map to one feature are averaged.
        impute: Fill in needed features that x lacks, and missing values, rather than refuse. The
            signature's own imputation does it, or else each feature's training median.
    """
    return score(signature, x, id_map, impute).labels()


def predict_proba(signature: Signature, x: Any, *, id_map: Any = None, impute: bool = False) -> Any:
    """Class probabilities: a row for each sample, a column for each of `signature.classes`.

    The arguments are those of `predict`.
    """
    return score(signature, x, id_map, impute).probabilities()


def predict_details(
    signature: Signature, x: Any, *, id_map: Any = None, impute: bool = False
) -> Any:
    """What else the classifier says of each sample, such as weighted voting's `strength`.

    A DataFrame, with no columns if there is nothing to say; under a trace, a dict of arrays.
    """
    return score(signature, x, id_map, impute).detail_table()


def evaluate(
    signature: Signature,
    x: Any,
    y: Any,
    *,
    groups: Any = None,
    positive: Any = None,
    id_map: Any = None,
    impute: bool = False,
) -> Performance:
    """Judge a signature on patients that it has never seen: a test set or an external cohort.

    Args:
        signature: From `fit`.
        x: The new samples.
        y: Their labels, spelled as in training.
        groups: The patient of each row. Replicates are averaged and count once.
        positive: The disease class, if not the one given to `fit`.
        id_map: As for `predict`.
        impute: As for `predict`. The result's notes say what was imputed.
    """
    _, (matrix, notes, _), scores, _ = score(signature, x, id_map, impute)
    names = signature._names
    if positive is None and names.positive is not None:
        positive = names.classes[names.positive]
    cohort = as_cohort(matrix, y, groups=groups, positive=positive, classes=names.classes)
    one_fold: Any = np.zeros((1, len(scores)), np.int32)
    is_valid = jnp.isfinite(scores).all() if is_traced(scores) else True
    counts = tally(scores[None], one_fold, cohort.data, is_valid, is_test_set=True)
    return Performance(counts, cohort.names, notes)


def score(signature: Signature, x: Any, id_map: Any = None, impute: bool = False) -> Scored:
    require_signature(signature, "Prediction")
    matched = in_training_order(signature, x, id_map, impute)
    matrix = matched.matrix
    require_values(signature.learner, matrix)
    scores, details = scores_and_details(
        signature.learner, signature.params, signature._is_valid, matrix.values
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
    learner: Learner, params: Any, is_valid: Any, values: Any
) -> tuple[Any, Any]:
    features = Features.of(values)
    scores = jnp.where(is_valid, learner.scores(params, features), jnp.nan)
    return scores, learner.details(params, features)
