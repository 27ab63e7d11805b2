"""Each feature on its own, beside what a signature makes of it."""

import dataclasses
from typing import Any

import jax
import numpy as np
import pandas as pd
import scipy

from jsig.combinators.chain import fit_steps
from jsig.core.contracts import Step
from jsig.core.data import TrainingSet
from jsig.engine.compiling import Program
from jsig.results.annotation import SCALED_BY_COHORT, beside
from jsig.results.profile import LARGEST_LOG, are_counts
from jsig.results.signature import Signature, require_one_signature
from jsig.steps.preprocessing.counts import SizeFactors
from jsig.steps.preprocessing.distributions import LogCPM, QuantileNormalize
from jsig.steps.preprocessing.elementwise import Clip, Log
from jsig.steps.selection.association import univariate
from jsig.verbs.inputs.cohort import as_cohort, as_features
from jsig.verbs.inputs.labels import named_by
from jsig.verbs.inputs.matrix import as_matrix
from jsig.verbs.inputs.patients import named_patients
from jsig.verbs.inputs.source import is_source

_Logs = Log | LogCPM | SizeFactors


def feature_table(signature: Signature, x: Any, y: Any, *, groups: Any = None) -> pd.DataFrame:
    """Every feature's effect, p-value and false discovery rate, beside the signature's weights.

    Each feature is tested alone, without covariates: by Welch's t or, for more than two classes,
    the F test; by Cox's score test; or by its correlation. The `fdr` is Benjamini and Hochberg's,
    over all the features of `x`. A weight says how a feature helps beside the others, so the two
    may disagree.

    Values are taken as logs to base 2, after the signature's own logs, size factors or quantile
    normalisation. Without those, raw counts become log counts per million, and other values that
    reach above 50 and are never negative are logged. The effect is the
    `log2_fold_change` of the positive class (with no such class, the highest against the lowest),
    the `hazard_ratio` for one standard deviation (one Newton step from 1), or the `correlation`.
    After `scale_cohorts` there is no fold change, and a `standardized_difference` stands for it.

    Args:
        signature: From `fit` or `load`.
        x: The samples: those of training, or others.
        y: Their outcome.
        groups: The patient of each row. Replicates are averaged and count once; a patient with
            several outcomes counts once for each, which makes the p-values approximate.

    Returns:
        The signature's features first, and then the others by p-value. A constant one has p = 1.
    """
    require_one_signature(signature, "feature_table")
    matrix = as_matrix(x.transform(signature.feature_map) if is_source(x) else x)
    names = dataclasses.replace(signature._names, covariates=())
    if groups is None:
        groups, _ = named_patients(named_by(y, matrix).samples, x, y)
    cohort = as_cohort(matrix, y, groups=groups, trained=names)
    data, live = cohort.data, cohort.data.weight > 0
    outcome = [column[live] for column in data.outcome.columns(data.y)]
    patient = np.flatnonzero(live) if data.groups is None else data.groups[live]
    means = pd.DataFrame(_as_logs(signature, data)[live]).groupby([patient, *outcome]).mean()
    outcome = [means.index.get_level_values(at + 1).to_numpy() for at in range(len(outcome))]
    with np.errstate(all="ignore"):
        if signature.classes:
            is_scaled = getattr(x, "attrs", {}).get(SCALED_BY_COHORT)
            name = "standardized_difference" if is_scaled else "log2_fold_change"
            effect, p = _of_classes(means, outcome[0], names.positive)
        elif signature.outcome == "survival":
            name, effect, p = "hazard_ratio", *_of_survival(means, data.outcome, outcome)
        else:
            name, effect, p = "correlation", *_of_values(means, outcome[0])
    p = np.where(means.max() > means.min(), np.nan_to_num(p, nan=1), 1)
    tests = pd.DataFrame(
        {name: np.asarray(effect), "p_value": p, "fdr": scipy.stats.false_discovery_control(p)},
        cohort.names.feature_index(len(p)),
    )
    weights = signature.weights
    if len(weights) and not weights.index.isin(tests.index).any():
        raise ValueError("x has none of the features that the signature uses.")
    table = pd.concat([weights.reindex(tests.index, fill_value=0), tests], axis=1)
    table = table.sort_values(["importance", "p_value"], ascending=[False, True], kind="stable")
    described = (cohort.names if cohort.names.annotation else names).described(table.index)
    return beside(table, described)


def _as_logs(signature: Signature, data: TrainingSet) -> np.ndarray:
    """Normalised as by the signature, but for every feature: its filters are left out."""
    values, steps = np.asarray(data.features.values), signature.learner.pipelines()[0]
    steps = tuple(own for own in steps if isinstance(own, Clip | QuantileNormalize | _Logs))
    logs = [step for step in steps if isinstance(step, _Logs)]
    if not logs and are_counts(values):
        steps, logs = (LogCPM(),), [LogCPM()]
    if steps:
        values = np.asarray(Program(_normalised)(steps, data))
    if logs:
        return values.astype(float) * np.log2(getattr(logs[-1], "base", 2))
    if np.nanmax(values) > LARGEST_LOG and (lowest := np.nanmin(values)) >= 0:
        return np.log2(values.astype(float) + (lowest == 0))
    return values.astype(float)


def _normalised(steps: tuple[Step, ...], data: TrainingSet) -> jax.Array:
    return fit_steps(steps, data, jax.random.key(0))[1].features.dense()


def _of_classes(x: pd.DataFrame, y: np.ndarray, positive: int | None) -> tuple[Any, Any]:
    by_class = x.groupby(y)
    mean, variance, count = by_class.mean(), by_class.var(), by_class.count()
    if positive is None:
        effect = mean.max() - mean.min()
    else:
        effect = x[y == positive].mean() - x[y != positive].mean()
    if len(mean) == 2:
        sides = [part.to_numpy()[at] for at in range(2) for part in (mean, variance**0.5, count)]
        return effect, scipy.stats.ttest_ind_from_stats(*sides, equal_var=False).pvalue
    between, within = (count > 0).sum() - 1, count.sum() - (count > 0).sum()
    f = (count * (mean - x.mean()) ** 2).sum() / between / (((count - 1) * variance).sum() / within)
    return effect, scipy.stats.f.sf(f, between, within)


def _of_values(x: pd.DataFrame, y: np.ndarray) -> tuple[Any, Any]:
    own = pd.DataFrame(np.where(x.notna(), y[:, None], np.nan), x.index)
    first, second = x - x.mean(), own - own.mean()
    r = (first * second).sum() / np.sqrt((first**2).sum() * (second**2).sum())
    freedom = x.count() - 2
    return r, 2 * scipy.stats.t.sf(np.abs(r) * np.sqrt(freedom / (1 - r**2).clip(0)), freedom)


def _of_survival(x: pd.DataFrame, outcome: Any, columns: list[np.ndarray]) -> tuple[Any, Any]:
    """A missing value stands at the mean."""
    values = ((x - x.mean()) / x.std()).fillna(0).to_numpy(columns[0].dtype)
    y, weight = outcome.of_columns(*columns), np.ones(len(x), values.dtype)
    data = TrainingSet(as_features(values), y, weight, None, None, outcome=outcome)
    found = jax.device_get(Program(univariate)(data))
    return np.exp(found.slope), 2 * scipy.stats.norm.sf(found.strength.astype(float).clip(0))
