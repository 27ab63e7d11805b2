"""Predictions as a table, with a row for each sample or for each set of replicates."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from jsig.results.signature import Signature, require_signature
from jsig.verbs.cohort import Cohort
from jsig.verbs.cohort_matching import screened
from jsig.verbs.inputs.matrix import Matrix
from jsig.verbs.inputs.per_sample import per_sample
from jsig.verbs.scoring import Scored, score

_NOTHING = pd.DataFrame()


class TableParts(NamedTuple):
    """Parts of the table, each indexed by the positions of the rows that it has."""

    names: pd.Index
    notes: list[str]
    flags: pd.DataFrame
    replicates: pd.DataFrame
    quality: pd.DataFrame
    predictions: pd.DataFrame
    probabilities: pd.DataFrame = _NOTHING
    answers: pd.DataFrame = _NOTHING
    details: pd.DataFrame = _NOTHING

    def joined(self, *parts: pd.DataFrame) -> pd.DataFrame:
        rows = pd.RangeIndex(len(self.names))
        return pd.concat([own.reindex(rows) for own in parts], axis=1).set_axis(self.names)


def columns_of(
    signature: Signature, cohort: Cohort, how: Any, risk_groups: int, at: Sequence[float] = ()
) -> TableParts:
    require_signature(signature, "Prediction")
    cohort = screened(signature, cohort)
    quality: Any = cohort.layer.quality
    samples, is_grouped = quality.index, cohort.groups is not None and cohort.groups is not False
    unit, names = np.arange(len(samples)), samples
    if is_grouped:
        rows = Matrix(np.zeros((len(samples), 0)), cohort.ids)
        unit, names = pd.factorize(per_sample(cohort.groups, rows, "The group"))
    spoilt = quality["flags"][~quality["usable"]].items()
    notes = [f"No prediction for {sample}: {reason}" for sample, reason in spoilt]
    usable, flags = (quality[own].to_numpy(copy=True) for own in ("usable", "flags"))
    if usable.any():
        each = score(signature, cohort.take(usable), *how, warns=False)
        flags[usable] = each.flags()
        if doubted := sum(map(bool, each.unlike)):
            total = len(each.unlike)
            notes.append(f"{doubted:,} of {total:,} unlike the training samples: see the flags.")
        notes += each.on_shift()
        if each.matched.misfit:
            notes.append(f"{each.matched.misfit} They get no call, unless you give --any-scale.")
        is_called = ~each.matched.withheld
        if each.unknown is not None:
            # A specimen is unknown if most of its replicates are; if not, the others make its call.
            share = pd.Series(each.unknown).groupby(unit[usable]).transform("mean").to_numpy()
            is_called &= each.unknown == (share > 0.5)
        usable[usable] = is_called
    if is_grouped:
        flags = [own and f"{sample}: {own}" for sample, own in zip(samples, flags, strict=True)]
        flags = pd.Series(flags).groupby(unit).agg(lambda own: "; ".join(filter(None, own)))
    counts = {"replicates": np.bincount(unit[usable], minlength=len(names))} if is_grouped else {}
    figures = quality.drop(columns=["flags", "usable"])[usable].groupby(unit[usable]).median()
    blank = pd.DataFrame(columns=[signature._predictor.heading, *signature.classes])
    found = TableParts(
        pd.Index(names), notes, pd.DataFrame({"flags": flags}), pd.DataFrame(counts), figures, blank
    )
    if not usable.any():
        return found
    called, members = np.unique(unit[usable], return_inverse=True)
    scored = each = _rows(each, lambda own: own[is_called])
    if is_grouped:
        scored = _averaged(each, members)
        alike = signature._predictor.agreement(each.scores, scored.scores, members)
        alike = alike if scored.unknown is None else alike.mask(pd.Series(scored.unknown), axis=0)
        found = found._replace(replicates=found.replicates.join(alike.set_axis(called)))
    probabilities = scored.probabilities(list(at) or None, is_headed=True)
    return found._replace(
        predictions=_whole(scored.predictions()).to_frame().set_axis(called),
        probabilities=_NOTHING if probabilities is None else probabilities.set_axis(called),
        answers=pd.DataFrame(scored.answers(risk_groups), called),
        details=pd.DataFrame(scored.details, called),
    )


def _whole(predictions: pd.Series) -> pd.Series:
    """Labels that are whole numbers stay so beside a row that has none."""
    return predictions if predictions.dtype.kind == "f" else predictions.astype(object)


def _rows(each: Scored, of_values: Any, of_scores: Any = None) -> Scored:
    of_scores = of_scores or of_values
    scores = of_scores(each.scores)
    matrix = each.matched.matrix._replace(samples=pd.RangeIndex(len(scores)))
    return each._replace(
        matched=each.matched._replace(matrix=matrix),
        scores=scores,
        probability_scores=of_scores(each.probability_scores),
        details={name: of_values(own) for name, own in each.details.items()},
        sets=None if each.sets is None else of_values(each.sets) > 0,
        unknown=None if each.unknown is None else of_values(each.unknown) > 0,
    )


def _averaged(each: Scored, members: np.ndarray) -> Scored:
    """The sets of classes of replicates are joined."""

    def mean(values: np.ndarray) -> np.ndarray:
        means = pd.DataFrame(np.asarray(values), dtype=float).groupby(members).mean()
        return means.to_numpy().reshape(-1, *np.shape(values)[1:])

    return _rows(each, mean, lambda scores: each.signature._predictor.averaged(scores, mean))
