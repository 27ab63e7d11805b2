"""From printed weights to a signature."""

import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.combinators.chain import Chain, ChainParams
from jsig.core.covariates import CovariateEffect
from jsig.engine.compiling import Program
from jsig.io.printed import Printed, read_printed
from jsig.learners.linear import Linear
from jsig.learners.published import NO_INTERCEPT, ON_ABSENT, Published, PublishedParams
from jsig.outcomes.survival_curves import Baseline, cuts_into
from jsig.results.names import Covariate, Names
from jsig.results.signature import Beside, Layout, Signature
from jsig.text.wording import Decision, listed
from jsig.verbs.inputs.named_scaling import SCALINGS, THEN, as_steps

_OUTCOMES = ("classes", "survival", "continuous")
_LEVEL = re.compile(r"(.+?): (.+) against (.+)")


def from_weights(
    weights: Any,
    outcome: str | None = None,
    *,
    scale: str | Sequence[str] = (),
    positive: Any = None,
    negative: Any = None,
    decimal: str | None = None,
) -> Signature:
    """A signature from printed coefficients. It is applied as it stands, and never refitted.

    The score is the sum of weight x value, plus any intercept: the log odds of the positive class,
    the log relative hazard, or the value. A term whose column `value` says `covariate` is read from
    the sample sheet. These rows are no terms: `(intercept)`; `(cut-off)`, above which a score is
    positive or high-risk; `(survival at TIME)`, that of a patient with the `(reference score)`, by
    default 0; and `(unknown COVARIATE)`, what a missing one counts as.

    Args:
        weights: A file or DataFrame with the columns `feature` and `weight`, a Series or a dict; or
            what `export_weights` or `formula` gave. Under a heading such as `HR`, they are ratios.
        outcome: "classes", "survival" or "continuous". jsig's own formula tells it.
        scale: What is done to the values first, in order: "log2", "log2-plus-1", "log-cpm", and
            within each cohort "z-score" or "ranks" (`scale_cohorts`). By default nothing.
        positive: The class that a high score stands for.
        negative: The other one. Those that are left unnamed take the names of a labelled cohort.
        decimal: The decimal mark, if the table leaves it in doubt.
    """
    printed = read_printed(weights, decimal)
    kind, code = _outcome(printed, outcome), _scaling(printed, scale)
    if (repeated := printed.weights.index.astype(str).str.casefold().duplicated()).any():
        raise ValueError(f"The weights name {listed(printed.weights.index[repeated])} twice.")
    classes, named, unnamed = _classes(printed, kind, positive, negative)
    # A row for each score. Of two classes, the other's is 0.
    rows = (
        np.eye(len(classes) or 1)[[named or 0]]
        if printed.weights.shape[1] == 1
        else np.eye(len(classes))
    )
    table = printed.weights @ rows
    covariates = _covariates(printed.covariates)
    terms = [term for own in covariates for term in own.columns]
    genes = table.drop(terms).loc[lambda own: own.any(axis=1)]
    if genes.empty:
        raise ValueError("No feature has a weight other than 0.")
    effect: Any = [printed.unknown.get(own, np.nan) for own in terms], table.loc[terms].T
    intercepts = np.zeros(len(rows)) if printed.intercepts is None else printed.intercepts
    cut_off = printed.cut_offs.get(2, [0])[0] * (len(classes) == 2)
    linear = Linear(*_arrays(genes.T, np.zeros(len(genes)), intercepts @ rows))
    spread, cuts = _arrays(np.ones(len(genes)), cut_off * rows[0])
    params: Any = PublishedParams(
        linear, spread, CovariateEffect(*_arrays(*effect)) if terms else None, cuts, {}
    )
    learner: Any = Published(has_cut_off=bool(cut_off))
    if steps := as_steps(code):
        learner, params = Chain(*steps, learner), ChainParams((*[None] * len(steps), params), {})

    is_file = isinstance(weights, str | os.PathLike) and "\n" not in str(weights)
    origin = {"imported from": Path(weights).name if is_file else "printed weights"}
    origin |= {"scaled": code} if steps is None else {}
    origin |= {"unnamed": unnamed} if unnamed else {}
    lacks_intercept = printed.intercepts is None and kind != "survival"
    said = f"Values are taken {f'after {code}' if code else 'as they are'}.", *printed.notes
    return Signature(
        learner,
        params,
        jax.device_get(Program(Linear.relevance)(linear)),
        {},
        np.True_,
        Names(classes, named, features=tuple(genes.index), kind=kind, covariates=covariates),
        Layout(2, has_groups=False, has_batch=False),
        notes=(*map(Decision, said), ON_ABSENT, *[NO_INTERCEPT] * lacks_intercept),
        _history=json.dumps({"origin": origin}),
        _beside=Beside(_reference(printed, kind)),
    )


def _arrays(*parts: Any) -> list[Any]:
    return [np.asarray(own, jax.numpy.result_type(float)) for own in parts]


def _outcome(printed: Printed, given: str | None) -> str:
    kind = printed.outcome if given is None else given.strip().lower()
    if kind not in _OUTCOMES:
        raise ValueError(
            f"Say what the weights predict, with --outcome: one of {listed(_OUTCOMES)}."
        )
    if printed.outcome not in (None, kind):
        raise ValueError(f"The weights say that their outcome is {printed.outcome}, not {kind}.")
    if kind != "classes" and printed.weights.shape[1] > 1:
        raise ValueError("Several columns of weights are for classes.")
    if (printed.survival and kind != "survival") or (printed.cut_offs and kind == "continuous"):
        raise ValueError(f"A baseline survival or a cut-off does not suit the outcome {kind}.")
    return kind


def _scaling(printed: Printed, given: str | Sequence[str]) -> str:
    def code_of(names: Any) -> str:
        return THEN.join(SCALINGS.get(own.strip().lower().replace("_", "-"), own) for own in names)

    code = code_of([given] if isinstance(given, str) else given)
    own = code_of(filter(None, (printed.scaling or "").split(THEN)))
    if own and code not in ("", own):
        raise ValueError(f"The weights name their own scaling, {own}. Leave out --scale.")
    return own or code


def _classes(
    printed: Printed, kind: str, positive: Any, negative: Any
) -> tuple[tuple[Any, ...], int | None, str]:
    """The classes, the positive one's code, and which of them are unnamed."""
    headings = list(printed.weights.columns)
    if kind != "classes" or len(headings) > 1:
        if positive is not None or negative is not None:
            raise ValueError("--positive and --negative are for one column of weights for classes.")
        return tuple(headings * (kind == "classes")), None, ""
    told = printed.positive or (headings[0] if isinstance(headings[0], str) else None)
    if positive is not None and told is not None and str(positive).casefold() != told.casefold():
        raise ValueError(f"The weights are towards {told!r}, not {positive!r}.")
    positive = told if positive is None else positive
    negative = printed.negative if negative is None else negative
    if positive is None and negative is None:
        return ("negative", "positive"), 1, "both classes"
    if positive is None or str(positive) == str(negative):
        raise ValueError("Name the positive class too, and another than the negative one.")
    both = sorted([positive, f"not {positive}" if negative is None else negative], key=str)
    return tuple(both), both.index(positive), "the negative class" * (negative is None)


def _covariates(terms: list[str]) -> tuple[Covariate, ...]:
    """A level's term is named as in "stage: II against I"."""
    levels: dict[str, Any] = {}
    for term in terms:
        if (found := _LEVEL.fullmatch(term)) is None:
            levels[term] = None
        elif (own := levels.setdefault(found[1], [found[3]])) and own[0] == found[3]:
            own.append(found[2])
        else:
            raise ValueError(f"All levels of {found[1]!r} must be set against the same one.")
    return tuple(Covariate(name, own and tuple(own)) for name, own in levels.items())


def _reference(printed: Printed, kind: str) -> Any:
    if kind != "survival":
        return None if kind == "classes" else _arrays(0)[0]
    chances = pd.Series(printed.survival, dtype=float).sort_index()
    if not (chances.between(0, 1).all() and chances.is_monotonic_decreasing):
        raise ValueError("A baseline survival is a share from 0 to 1 that never rises with time.")
    cuts = np.full(11, np.nan)
    for groups, own in printed.cut_offs.items():
        cuts[cuts_into(groups)] = own
    found = Baseline.printed(printed.survival, printed.reference_score, cuts, printed.follow_up)
    return Baseline(*_arrays(*found))
