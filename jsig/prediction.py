"""The verbs that apply a signature to new samples."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.core.component import is_traced
from jsig.core.contracts import Learner
from jsig.core.features import Features
from jsig.inputs.checks import require_values
from jsig.inputs.cohort import as_cohort
from jsig.inputs.matrix import Matrix, as_matrix, kept_apart
from jsig.inputs.messages import counted, listed
from jsig.inputs.source import is_source
from jsig.results import Performance
from jsig.signature import Signature
from jsig.validation.tally import tally


def predict(signature: Signature, x: Any) -> Any:
    """The most probable label of each sample, spelled as in training.

    A DataFrame's features are matched by name, and give a Series. An array's are taken in the
    order of training, and give an array.
    """
    matrix, scores, _ = _apply(signature, x)
    labels = signature._names.class_index().to_numpy()
    if is_traced(scores):
        if labels.dtype.kind not in "biuf":
            raise TypeError("Labels that are text cannot leave jit or vmap: use predict_proba.")
        # -1 is no class: it marks rows that predict_proba gives as NaN.
        best = jnp.asarray(labels)[scores.argmax(axis=1)]
        return jnp.where(jnp.isfinite(scores).all(axis=1), best, -1)
    best = labels[scores.argmax(axis=1)]
    return best if matrix.samples is None else pd.Series(best, matrix.samples, name="predicted")


def predict_proba(signature: Signature, x: Any) -> Any:
    """Class probabilities: a row for each sample, a column for each of `signature.classes`."""
    matrix, scores, _ = _apply(signature, x)
    if is_traced(scores):
        return jax.nn.softmax(scores)
    odds = np.exp(scores - scores.max(axis=1, keepdims=True))
    proba = odds / odds.sum(axis=1, keepdims=True)
    if matrix.samples is None:
        return proba
    return pd.DataFrame(proba, matrix.samples, signature._names.class_index())


def predict_details(signature: Signature, x: Any) -> Any:
    """What else the classifier says of each sample, such as weighted voting's `strength`.

    A DataFrame, with no columns if there is nothing to say; under a trace, a dict of arrays.
    """
    matrix, scores, details = _apply(signature, x)
    if is_traced(scores):
        return details
    return pd.DataFrame(details, range(len(scores)) if matrix.samples is None else matrix.samples)


def evaluate(
    signature: Signature, x: Any, y: Any, *, groups: Any = None, positive: Any = None
) -> Performance:
    """Judge a signature on patients that it has never seen: a test set or an external cohort.

    Args:
        signature: From `fit`.
        x: The new samples.
        y: Their labels, spelled as in training.
        groups: The patient of each row. Replicates are averaged and count once.
        positive: The disease class, if not the one given to `fit`.
    """
    matrix, scores, _ = _apply(signature, x)
    names = signature._names
    if positive is None and names.positive is not None:
        positive = names.classes[names.positive]
    cohort = as_cohort(matrix, y, groups=groups, positive=positive, classes=names.classes)
    everyone = np.ones((1, 1, len(scores)), bool)
    is_valid = jnp.isfinite(scores).all()
    counts = tally(scores[None, None], everyone, cohort.data, is_valid, is_test_set=True)
    return Performance(counts, cohort.names)


def _apply(signature: Signature, x: Any) -> tuple[Matrix, Any, dict[str, Any]]:
    if not isinstance(signature, Signature):
        hint = " Fit it first, with jsig.fit." if isinstance(signature, Learner) else ""
        raise TypeError(f"Expected a signature, not {type(signature).__name__}.{hint}")
    matrix = _in_training_order(signature, x)
    require_values(signature.learner, matrix)
    scores, details = _scores(
        signature.learner, signature.params, signature._is_valid, matrix.values
    )
    if is_traced(scores):
        return matrix, scores, details
    scores, details = jax.device_get((scores, details))
    failed = ~np.isfinite(scores).all(axis=1)
    if failed.any():
        raise ValueError(
            f"The signature gives no finite score for {matrix.sample_name(int(failed.argmax()))}. "
            "Either its values lie far outside the training data or below what a log allows, or "
            "the signature comes from a fit under jit that failed: fit it outside to see why."
        )
    return matrix, scores, details


@jax.jit
def _scores(learner: Learner, params: Any, is_valid: Any, values: Any) -> tuple[Any, Any]:
    features = Features.of(values)
    scores = jnp.where(is_valid, learner.scores(params, features), jnp.nan)
    return scores, learner.details(params, features)


def _in_training_order(signature: Signature, x: Any) -> Matrix:
    if signature.feature_map is not None and not isinstance(x, pd.DataFrame | pd.Series):
        feature_map = signature.feature_map
        x = x.transform(feature_map) if is_source(x) else feature_map.transform(x)
    if isinstance(x, pd.Series):
        x = x.to_frame().T
    elif not isinstance(x, pd.DataFrame) and np.ndim(x) == 1:
        x = x[None] if is_traced(x) else np.asarray(x)[None]
    trained, needed = signature.features, signature._relevance.needed
    if isinstance(x, pd.DataFrame) and signature._names.features is not None:
        x = x.set_axis(kept_apart(x.columns), axis=1)
        required = trained if is_traced(needed) else signature.needed_features
        absent = required.difference(x.columns, sort=False)
        if len(absent):
            flipped = " Samples belong in rows: transpose x." if absent[0] in x.index else ""
            raise ValueError(
                f"The signature needs {counted(len(absent), 'feature')} that the new data lack: "
                f"{listed(absent, 20)}.{flipped}"
            )
        x = x[required].reindex(columns=trained)
    matrix = as_matrix(x)
    if matrix.values.shape[1] != len(trained):
        raise ValueError(
            f"The signature was trained on {len(trained):,} features, but x has "
            f"{matrix.values.shape[1]:,} columns. With DataFrames, features are matched by name."
        )
    # Features that nothing reads may be absent or missing; 1 is a value that every step takes.
    numpy = jnp if is_traced((matrix.values, needed)) else np
    return matrix._replace(values=numpy.where(needed, matrix.values, 1))
