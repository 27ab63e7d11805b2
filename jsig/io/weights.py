"""A linear signature as a table from which its score can be worked out by hand."""

from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.combinators.chain import leading_fixed
from jsig.core.contracts import Step
from jsig.core.features import Features
from jsig.io.sheets import PathLike
from jsig.io.writing import write_table
from jsig.results.signature import Signature, require_one_signature
from jsig.steps.preprocessing.batch import ComBat
from jsig.steps.preprocessing.distributions import QuantileNormalize

INTERCEPT = "(intercept)"
_PROBES = 8
_TOLERANCE = 1e-4


def export_weights(signature: Signature, path: PathLike | None = None) -> pd.DataFrame:
    """The intercept and the gene weights of a linear signature; written to `path`, if given.

    The score is the intercept plus the sum of weight x value. The column `value` names the steps
    that turn a measurement into that value, such as a log; standardizing, selection and
    calibration are already in the weights. With two classes the score is the log odds of the
    positive class. With more, each class has a score, and their softmax is the probabilities.
    For survival it is the risk score, and for a value the prediction. Covariates follow the genes,
    a level counting as 1 or 0.

    A signature that is not linear in such values is refused.
    """
    require_one_signature(signature, "export_weights")
    slopes, steps = signature._relevance.coefficients, _value_steps(signature)
    # Such steps can pass for linear near any one sample.
    bends = any(isinstance(part, ComBat | QuantileNormalize) for part in signature.learner.walk())
    intercepts = None if slopes is None or bends else _intercepts(signature, steps)
    if slopes is None or intercepts is None:
        raise ValueError(
            "This signature is not linear in values that can be worked out by hand: its classifier "
            "is not, or a step such as quantile_normalize or combat comes before it. Share its "
            "file instead; signature.weights lists its features."
        )
    clinical = signature.covariate_weights.index
    of_clinical = (
        signature.learner.covariate_slopes(signature.params) if len(clinical) else slopes[:, :0]
    )
    weights = np.column_stack([intercepts, slopes, of_clinical]).astype(float).T  # type: ignore[list-item]
    headings = [f"weight {label}" for label in signature.classes] or ["weight"]
    if len(headings) == 2:
        positive = signature._names.positive or 0
        weights, headings = (
            weights[:, [positive]] - weights[:, [1 - positive]],
            [headings[positive]],
        )
    genes = signature.weights.index
    rows = [0, *(signature.features.get_indexer(genes) + 1), *range(-len(clinical), 0)]
    index = pd.Index([INTERCEPT, *genes, *clinical], name="feature")
    table = pd.DataFrame(weights[rows], index, headings)
    value = ", then ".join(" ".join(repr(step).split()).removeprefix("jsig.") for step in steps)
    table["value"] = ["1", *[value or "as measured"] * len(genes), *["covariate"] * len(clinical)]
    described = signature._names.described(table.index)
    table = table.join(described.rename(columns={name: f"{name} (annotation)" for name in table}))
    if path is not None:
        write_table(table, Path(path))
    return table


def _value_steps(signature: Signature) -> tuple[Step, ...]:
    """The steps that learn nothing. Whether the others are linear, `_intercepts` finds out."""
    steps = signature.learner.pipelines()[0]
    return tuple(step for step in steps if leading_fixed([step]))


def _intercepts(signature: Signature, steps: tuple[Step, ...]) -> np.ndarray | None:
    """Scores less weighted values, for made-up samples; None unless all of them agree."""
    if signature._training is None:
        raise ValueError("export_weights needs a signature that was fitted outside jit and vmap.")
    median, size, _ = np.nan_to_num(signature._training.profile, nan=1)
    probes = median + size * np.random.default_rng(0).random((_PROBES, len(size))) / 2
    needed, slopes = signature._needed, np.asarray(signature._relevance.coefficients)
    scores, values = jax.device_get(
        _scores_and_values(signature, steps, np.where(needed, probes, 1))
    )
    rest = scores - values.astype(float) @ slopes.T
    if signature.classes:
        rest -= rest.mean(axis=1, keepdims=True)
    rounding = _TOLERANCE * (1 + (np.abs(values) @ np.abs(slopes).T).max() + np.abs(rest).min())
    return rest.mean(axis=0) if np.ptp(rest, axis=0).max() <= rounding else None


@jax.jit
def _scores_and_values(
    signature: Signature, steps: tuple[Step, ...], probes: jax.Array
) -> tuple[jax.Array, jax.Array]:
    features = Features.of(probes, jnp.asarray(signature._needed))
    for step in steps:
        features = step.transform(None, features)
    unknown = signature._names.unknown_covariates(len(probes), probes.dtype)
    measured = Features.of(probes).beside(None if unknown is None else jnp.zeros_like(unknown))
    return signature.learner.scores(signature.params, measured), features.dense()
