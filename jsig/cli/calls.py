"""The table that `jsig predict` prints: a row for each sample, or for each set of replicates."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
import scipy

import jsig
from jsig.cli.cohort import say
from jsig.cli.new_samples import NewSamples
from jsig.io.sheets import column
from jsig.io.writing import table_text
from jsig.results.wording import listed

if TYPE_CHECKING:
    from jsig.verbs.scoring import Scored


class Asked(NamedTuple):
    id_map: pd.DataFrame | None
    impute: bool
    details: bool
    times: list[float] | None
    risk_groups: int
    group: str | None
    decimal: str | None
    any_scale: bool


def calls(signature: jsig.Signature, new: NewSamples, asked: Asked) -> pd.DataFrame:
    """An unusable spectrum keeps its row, with flags and no prediction."""
    from jsig.verbs.scoring import score

    unit, names = _units(new, asked.group)
    usable, flags = new.usable.to_numpy(copy=True), new.flags.to_numpy(object, copy=True)
    first = "risk" if signature.outcome == "survival" else "predicted"
    answers = pd.DataFrame(columns=[first, *signature.classes])
    details = agreement = pd.DataFrame()
    if usable.any():
        x, covariates = new.x[usable], new.covariates(signature, asked.decimal)
        given = asked.id_map, asked.impute, covariates, asked.any_scale
        each = score(signature, x, *given, warns=False)
        flags[usable] = [
            "; ".join(filter(None, own)) for own in zip(flags[usable], each.flags(), strict=True)
        ]
        if doubted := sum(any(own) for own in zip(new.flags[usable], each.unlike, strict=True)):
            say(f"warning: {doubted:,} of {len(x):,} unlike the training samples: see the flags.")
        for note in each.on_shift():
            say(f"warning: {note}")
        if each.matched.misfit:
            say(f"warning: {each.matched.misfit} They get no call, unless you give --any-scale.")
        usable[usable] = is_called = ~each.matched.withheld
        scored = each = _among(each, is_called)
    if usable.any():
        called, members = np.unique(unit[usable], return_inverse=True)
        if asked.group:
            scored = _pooled(each, members)
            agreement = _agreement(each, scored, members).set_axis(called)
        answers, details = (part.set_axis(called) for part in _answers(scored, asked))
    for sample, reason in new.flags[~new.usable].items():
        say(f"warning: no prediction for {sample}: {reason}")

    parts = [answers, _flags_by_unit(flags, new.x.index if asked.group else None, unit)]
    if asked.group:
        parts += [pd.DataFrame({"replicates": np.bincount(unit[usable], minlength=len(names))})]
        parts += [agreement]
    if new.quality is not None and (asked.group or asked.details):
        parts.append(new.quality[usable].groupby(unit[usable]).median())
    parts += [details] * asked.details
    rows = pd.RangeIndex(len(names))
    return pd.concat([part.reindex(rows) for part in parts], axis=1).set_axis(names)


def as_text(tables: list[pd.DataFrame], digits: int) -> str:
    """Under one header. A table without any call lacks some columns, and has no type for others."""
    columns = max((table.columns for table in tables), key=len)
    whole = [
        own if own.shape[1] == len(columns) else own.reindex(columns=columns) for own in tables
    ]
    first, *rest = (table_text(own, digits=digits) for own in whole)
    return first + "".join(text.partition("\n")[2] for text in rest)


def _units(new: NewSamples, group: str | None) -> tuple[np.ndarray, pd.Index]:
    """Which row of the table each sample goes into, and the names of those rows."""
    if group is None:
        return np.arange(len(new.x)), new.x.index
    groups = column(new.sheet, group)
    if (blank := groups.isna()).any():
        raise ValueError(f"Column {group!r} is empty for {listed(groups.index[blank])}.")
    unit, names = pd.factorize(groups)
    return unit, pd.Index(names, name="sample")


def _flags_by_unit(flags: np.ndarray, samples: pd.Index | None, unit: np.ndarray) -> pd.DataFrame:
    if samples is None:
        return pd.DataFrame({"flags": flags})
    named = [own and f"{sample}: {own}" for sample, own in zip(samples, flags, strict=True)]
    joined = pd.Series(named, name="flags").groupby(unit)
    return joined.agg(lambda own: "; ".join(filter(None, own))).to_frame()


def _among(each: Scored, rows: np.ndarray) -> Scored:
    matrix = each.matched.matrix._replace(samples=pd.RangeIndex(int(rows.sum())))
    return each._replace(
        matched=each.matched._replace(matrix=matrix),
        scores=each.scores[rows],
        probability_scores=each.probability_scores[rows],
        details={name: own[rows] for name, own in each.details.items()},
        sets=None if each.sets is None else each.sets[rows],
    )


def _pooled(each: Scored, members: np.ndarray) -> Scored:
    """Replicates are averaged as validation averages them. Their sets of classes are joined."""

    def mean(values: np.ndarray) -> np.ndarray:
        return pd.DataFrame(np.asarray(values), dtype=float).groupby(members).mean().to_numpy()

    def pooled(scores: np.ndarray) -> np.ndarray:
        if not each.signature.classes:
            return mean(scores)
        return np.log(np.maximum(mean(scipy.special.softmax(scores, axis=1)), np.finfo(float).tiny))

    scores = pooled(each.scores)
    matrix = each.matched.matrix._replace(samples=pd.RangeIndex(len(scores)))
    return each._replace(
        matched=each.matched._replace(matrix=matrix),
        scores=scores,
        probability_scores=pooled(each.probability_scores),
        details={name: mean(own)[:, 0] for name, own in each.details.items()},
        sets=None if each.sets is None else mean(each.sets) > 0,
    )


def _agreement(each: Scored, pooled: Scored, members: np.ndarray) -> pd.DataFrame:
    """The share of replicates that alone get the same class; or the range of their values."""
    if each.signature.classes:
        agrees = each.scores.argmax(axis=1) == pooled.scores.argmax(axis=1)[members]
        return pd.DataFrame({"agreement": agrees}).groupby(members).mean()
    values = pd.DataFrame({"range": each.scores[:, 0]}).groupby(members)
    return values.max() - values.min()


def _answers(scored: Scored, asked: Asked) -> tuple[pd.DataFrame, pd.DataFrame]:
    """What is always printed, and what `--details` adds."""
    found, more = [scored.predictions()], scored.detail_table(asked.risk_groups)
    if scored.signature.classes:
        found = [found[0].astype(object), scored.probabilities()]
    if "set" in more:
        sets = more.pop("set").map(lambda own: " or ".join(map(str, own)))
        found.append(sets.mask(more["unknown"], "none of these"))
    if scored.signature.outcome == "survival":
        found.append(more.pop("risk_group"))
        if asked.times:
            found.append(scored.survival(asked.times).rename(columns="survival at {:g}".format))
    return pd.concat(found, axis=1), more
