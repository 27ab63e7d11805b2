"""Each feature on its own, beside what a signature makes of it."""

import dataclasses

import jax
import numpy as np
import pandas as pd
import scipy

from jsig.combinators.chain import fit_steps
from jsig.combinators.stack import stack_in
from jsig.core.contracts import Learner, Step
from jsig.core.data import TrainingSet
from jsig.engine.compiling import Program
from jsig.results.annotation import beside
from jsig.results.profile import LARGEST_LOG, are_counts
from jsig.results.signature import Signature, require_one_signature
from jsig.steps.preprocessing.counts import SizeFactors
from jsig.steps.preprocessing.dilution import PQN
from jsig.steps.preprocessing.distributions import LogCPM, QuantileNormalize
from jsig.steps.preprocessing.elementwise import Clip, Log
from jsig.text.patients import named_patients
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.inputs.cohort_scaling import is_scaled
from jsig.verbs.inputs.encoding import as_features, encoded
from jsig.verbs.inputs.layers import spans_of
from jsig.verbs.inputs.matrix import as_matrix
from jsig.verbs.inputs.per_sample import named_by
from jsig.verbs.inputs.source import is_source

_Logs = Log | LogCPM | SizeFactors


@takes_cohort
def feature_table(signature: Signature, cohort: Cohort) -> pd.DataFrame:
    """Every feature's effect, p-value and false discovery rate, beside the signature's weights.

    Each feature is tested alone, without covariates: by Welch's t or, for more than two classes,
    the F test; by Cox's score test; or by its correlation. The `fdr` is Benjamini and Hochberg's,
    over all the features of `x`. A weight says how a feature helps beside the others, so the two
    may disagree.

    Values are taken as logs to base 2, after the signature's own logs, size factors or quantile
    normalisation. Without those, raw counts become log counts per million, and other values that
    reach above 50 and are never negative are logged. The effect is the
    `log2_fold_change` of the positive class (with no such class, the highest against the lowest),
    the `hazard_ratio` for one standard deviation, or the `correlation`.
    After `scale_cohorts` there is no fold change, and a `standardized_difference` stands for it.

    Args:
        signature: From `fit` or `load`.
        cohort: The samples of training, or others. Replicates are averaged and count once; a
            patient with several outcomes counts once for each, which makes p-values approximate.

    Returns:
        The signature's features first, and then the others by p-value. A constant one has p = 1.
    """
    require_one_signature(signature, "feature_table")
    x, y, groups = cohort.x_for(signature.learner), cohort.y, cohort.groups
    matrix = as_matrix(x.transform(signature.feature_map) if is_source(x) else x)
    names = dataclasses.replace(signature._names, covariates=())
    if groups is None:
        groups, _ = named_patients(named_by(y, matrix).samples, x, y)
    found = encoded(matrix, y, groups=groups, trained=names)
    data, live = found.data, found.data.weight > 0
    outcome = [column[live] for column in data.outcome.columns(data.y)]
    patient = np.flatnonzero(live) if data.groups is None else data.groups[live]
    means = (
        pd.DataFrame(_layers_as_logs(signature, cohort, data)[live])
        .groupby([patient, *outcome])
        .mean()
    )
    outcome = [means.index.get_level_values(at + 1).to_numpy() for at in range(len(outcome))]
    with np.errstate(all="ignore"):
        name, effect, p = data.outcome.feature_tests(means, outcome)
    name = "standardized_difference" if name == "log2_fold_change" and is_scaled(x) else name
    p = np.where(means.max() > means.min(), np.nan_to_num(p, nan=1), 1)
    tests = pd.DataFrame(
        {name: np.asarray(effect), "p_value": p, "fdr": scipy.stats.false_discovery_control(p)},
        found.names.feature_index(len(p)),
    )
    weights = signature.weights
    if len(weights) and not weights.index.isin(tests.index).any():
        raise ValueError("x has none of the features that the signature uses.")
    table = pd.concat([weights.reindex(tests.index, fill_value=0), tests], axis=1)
    table = table.sort_values(["importance", "p_value"], ascending=[False, True], kind="stable")
    described = (found.names if found.names.annotation else names).described(table.index)
    return beside(table, described)


def _layers_as_logs(signature: Signature, cohort: Cohort, data: TrainingSet) -> np.ndarray:
    if not cohort.layers:
        return _as_logs(signature.learner, data)
    stack, values = stack_in(signature.learner), np.asarray(data.features.values)
    learners = dict(zip(stack.layers or (), stack.learners, strict=True)) if stack else {}
    logs = np.full(values.shape, np.nan)
    for name, span in spans_of(cohort.layer.widths):
        if (has := ~np.isnan(values[:, span]).all(axis=1)).any():
            own = values[np.where(has, np.arange(len(has)), has.argmax()), span]
            part = data.reweighted(has).with_features(as_features(own))
            logs[has, span] = _as_logs(learners.get(name, signature.learner), part)[has]
    return logs


def _as_logs(learner: Learner, data: TrainingSet) -> np.ndarray:
    """Normalised as by the signature, but for every feature: its filters are left out."""
    values, steps = np.asarray(data.features.values), learner.pipelines()[0]
    steps = tuple(own for own in steps if isinstance(own, Clip | QuantileNormalize | PQN | _Logs))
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
