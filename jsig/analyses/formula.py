"""A linear signature as weights from which its score can be worked out by hand."""

import re
import textwrap

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

from jsig.combinators.chain import leading_fixed
from jsig.core.contracts import Step
from jsig.core.covariates import CovariateEffect
from jsig.core.features import Features
from jsig.numerics.trees import nodes_of
from jsig.outcomes.figures import as_written
from jsig.outcomes.survival_curves import Baseline, cuts_into, step_at
from jsig.results.annotation import beside
from jsig.results.signature import Signature, require_one_signature
from jsig.steps.preprocessing.batch import ComBat
from jsig.steps.preprocessing.dilution import PQN
from jsig.steps.preprocessing.distributions import QuantileNormalize
from jsig.verbs.inputs.cohort_scaling import as_code

INTERCEPT = "(intercept)"
_PROBES = 8
_TOLERANCE = 1e-4


def formula(signature: Signature, *, in_full: bool = True) -> str:
    """A linear signature's score in plain text: the table of `export_weights`, and its meaning.

    `in_full` it has all that `from_weights` needs to give the same predictions, such as every step
    of the baseline survival.
    """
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
    meaning, *rest = _meaning(signature)
    return "\n".join([*lines, meaning, *map(_wrapped, rest * in_full)])


def _wrapped(sentence: str) -> str:
    """Lines break between the entries of a list alone."""
    lines = textwrap.wrap(
        re.sub("(?<!,) ", "\0", sentence), 100, break_long_words=False, break_on_hyphens=False
    )
    return "\n".join(lines).replace("\0", " ")


def _meaning(signature: Signature) -> list[str]:
    """`io/printed.py` reads these sentences back."""
    cut_off = (lambda: _cut_off(signature)) if signature.learner.has_decision_rule() else None
    names, sentences = signature._names, [signature._predictor.meaning(cut_off)]
    if len(names.classes) == 2 and "unnamed" not in signature.training:
        sentences.append(f"Otherwise the call is {names.classes[1 - (names.positive or 0)]}.")
    if isinstance(baseline := signature._beside.reference, Baseline):
        sentences += _of_baseline(Baseline(*(np.asarray(own) for own in baseline)))
    for effect in nodes_of(CovariateEffect, signature.params)[:1]:
        terms = ((term, own.centre) for own in names.covariates for term in own.columns)
        sentences += [
            f"An unknown [{term}] counts as {float(mean) + centre:.{names.digits(6)}g}."
            if np.isfinite(mean)
            else f"[{term}] is a covariate."
            for (term, centre), mean in zip(terms, effect.mean, strict=True)
        ]
    return sentences


def _of_baseline(baseline: Baseline) -> list[str]:
    sentences = [
        f"The cut-offs of {groups} risk groups are {', '.join(f'{own:.6g}' for own in cuts)}."
        for groups in (3, 4)
        if np.isfinite(cuts := baseline.cuts[cuts_into(groups)]).all()
    ]
    times, end = baseline.known_times(), "is known only at these times"
    if times is None:
        times = as_written(np.unique(baseline.times[np.diff(baseline.hazard, prepend=0) > 0]))
        end = f"falls in these steps up to time {as_written(baseline.follow_up):.9g}"
    if not len(times):
        return sentences
    centre = float(f"{baseline.centre[0]:.3g}")
    hazard = step_at(baseline.times, baseline.hazard.astype(float), times, 0)
    chances = np.exp(-hazard * np.exp(centre - float(baseline.centre[0])))
    steps = (
        f"S0({time:.9g}) = {own:.{_digits_for(own)}g}"
        for time, own in zip(times, chances, strict=True)
    )
    return [
        *sentences,
        f"Survival is S0(t) ** exp(score - ({centre:g})), where S0 {end}:",
        f"{', '.join(steps)}.",
    ]


def _digits_for(chance: float) -> int:
    """A power magnifies what rounding does to a chance near 1."""
    return 6 + int(-np.log10(max(1 - chance, 1e-10)))


def _cut_off(signature: Signature) -> float:
    steps = _value_steps(signature)
    plain, ruled = (_intercepts(signature, steps, of_calls=own) for own in (False, True))
    if plain is None or ruled is None:
        raise ValueError("These costs always lead to the same call, whatever the score.")
    return float(signature._names.contrasts(plain - ruled)["coefficient"])


def weights_with_meaning(signature: Signature) -> pd.DataFrame:
    table = linear_weights(signature)
    meaning = [" ".join(_meaning(signature)), *[""] * (len(table) - 1)]
    table.insert(table.shape[1], "meaning", meaning, allow_duplicates=True)
    return table


def linear_weights(signature: Signature) -> pd.DataFrame:
    require_one_signature(signature, "export_weights")
    if signature.layers:
        raise ValueError(
            "This signature has a formula for each set of layers that a patient may have. Share "
            "its file instead; signature.weights lists its features."
        )
    slopes, steps = signature._relevance.coefficients, _value_steps(signature)
    # Such steps can pass for linear near any one sample.
    bends = any(
        isinstance(part, ComBat | QuantileNormalize | PQN) for part in signature.learner.walk()
    )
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
        value = ", then ".join(filter(None, [as_code(signature.training["scaled"]), value]))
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
    median = size = np.ones(len(signature.features))
    if signature._training is not None:
        median, size, _ = np.nan_to_num(signature._training.profile, nan=1)
    elif not signature._is_imported:
        raise ValueError("export_weights needs a signature that was fitted outside jit and vmap.")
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
