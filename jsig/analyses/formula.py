"""A linear signature as weights from which its score can be worked out by hand."""

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.combinators.chain import leading_fixed
from jsig.core.contracts import Step
from jsig.core.features import Features
from jsig.results.annotation import beside
from jsig.results.signature import Signature, require_one_signature
from jsig.steps.preprocessing.batch import ComBat
from jsig.steps.preprocessing.distributions import QuantileNormalize

INTERCEPT = "(intercept)"
_PROBES = 8
_TOLERANCE = 1e-4


def formula(signature: Signature) -> str:
    """A linear signature's score in plain text: the table of `export_weights`, and its meaning."""
    table = linear_weights(signature)
    lines, digits = [], signature._names.digits(6)
    for heading in table.columns[: table.columns.get_loc("value")]:
        intercept, *weights = table[heading]
        name = (
            f"score({heading.removeprefix('weight ')})" if len(signature.classes) > 2 else "score"
        )
        lines.append(f"{name} = {intercept:.{digits}g}")
        terms = zip(weights, table.index[1:], strict=True)
        lines += [
            f"    {'-' if w < 0 else '+'} {abs(w):.{digits}g} * [{term}]" for w, term in terms
        ]
    if values := [own for own in table["value"][1:].unique() if own != "covariate"]:
        lines.append(
            f"Each [feature] is taken {'' if values[0] == 'as measured' else 'after '}{values[0]}."
        )
    if any(getattr(part, "missing_values", "") == "imputed" for part in signature.learner.walk()):
        lines.append("Only the signature itself can score a sample with gaps, which it fills.")
    if any(own.levels for own in signature._names.covariates):
        lines.append(
            "A [level against another] is 1 for a sample with that level, and otherwise 0."
        )
    cut_off = (lambda: _cut_off(signature)) if signature.learner.has_decision_rule() else None
    return "\n".join([*lines, signature._predictor.meaning(cut_off)])


def _cut_off(signature: Signature) -> float:
    steps = _value_steps(signature)
    plain, ruled = (_intercepts(signature, steps, of_calls=own) for own in (False, True))
    if plain is None or ruled is None:
        raise ValueError("These costs always lead to the same call, whatever the score.")
    return float(signature._names.contrasts(plain - ruled)["coefficient"])


def linear_weights(signature: Signature) -> pd.DataFrame:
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
        signature.learner.summary(signature.params).covariate_slopes
        if len(clinical)
        else slopes[:, :0]
    )
    weights = np.column_stack([intercepts, slopes, of_clinical]).astype(float).T
    centres = [own.centre for own in signature._names.covariates for _ in own.columns]
    weights[0] += (
        signature._names.centre - np.array(centres) @ weights[len(weights) - len(centres) :]
    )
    columns = signature._predictor.contrasts(weights.T).items()
    genes = signature.weights.index
    rows = [0, *(signature.features.get_indexer(genes) + 1), *range(-len(clinical), 0)]
    index = pd.Index([INTERCEPT, *genes, *clinical], name="feature")
    table = pd.DataFrame(
        {"weight" if label is None else f"weight {label}": own[rows] for label, own in columns},
        index,
    )
    value = ", then ".join(" ".join(repr(step).split()).removeprefix("jsig.") for step in steps)
    if "scaled" in signature.training:
        value = ", then ".join(filter(None, ["scale_cohorts()", value]))
    table["value"] = ["1", *[value or "as measured"] * len(genes), *["covariate"] * len(clinical)]
    return beside(table, signature._names.described(table.index))


def _value_steps(signature: Signature) -> tuple[Step, ...]:
    """The steps that learn nothing. Whether the others are linear, `_intercepts` finds out."""
    steps = signature.learner.pipelines()[0]
    return tuple(step for step in steps if leading_fixed([step]))


def _intercepts(
    signature: Signature, steps: tuple[Step, ...], *, of_calls: bool = False
) -> np.ndarray | None:
    """Scores less weighted values, for made-up samples; None unless all of them agree."""
    if signature._training is None:
        raise ValueError("export_weights needs a signature that was fitted outside jit and vmap.")
    median, size, _ = np.nan_to_num(signature._training.profile, nan=1)
    probes = median + size * np.random.default_rng(0).random((_PROBES, len(size))) / 2
    needed, slopes = signature._needed, np.asarray(signature._relevance.coefficients)
    *both, values = jax.device_get(
        _scores_and_values(signature, steps, np.where(needed, probes, 1))
    )
    rest = both[of_calls] - values.astype(float) @ slopes.T
    if rest.shape[1] > 1:  # only differences between classes count
        rest -= rest.mean(axis=1, keepdims=True)
    rounding = _TOLERANCE * (1 + (np.abs(values) @ np.abs(slopes).T).max() + np.abs(rest).min())
    return rest.mean(axis=0) if np.ptp(rest, axis=0).max() <= rounding else None


@jax.jit
def _scores_and_values(
    signature: Signature, steps: tuple[Step, ...], probes: jax.Array
) -> tuple[jax.Array, ...]:
    features = Features.of(probes, jnp.asarray(signature._needed))
    for step in steps:
        features = step.transform(None, features)
    unknown = signature._names.unknown_covariates(len(probes), probes.dtype)
    measured = Features.of(probes).beside(None if unknown is None else jnp.zeros_like(unknown))
    hooks = signature.learner.probability_scores, signature.learner.scores
    return *(own(signature.params, measured) for own in hooks), features.dense()
