"""Curves as tables: over a hyper-parameter, and of held-out probabilities."""

from typing import Any

import jax
import numpy as np
import pandas as pd

from jsig.analyses import varying
from jsig.analyses.refitting import Refitting, whole_number
from jsig.core.contracts import Learner, require_learner
from jsig.engine.compiling import Program
from jsig.numerics.intervals import wilson
from jsig.outcomes.positive import positive_code
from jsig.outcomes.regressions import log_odds
from jsig.results.performance import Performance
from jsig.text.wording import listed
from jsig.verbs.cohort import Cohort, takes_cohort
from jsig.verbs.inputs.checks import adapted
from jsig.verbs.inputs.raw_counts import with_counts_normalised


@takes_cohort
def validation_curve(
    learner: Learner,
    cohort: Cohort,
    plan: Any = None,
    *,
    parameter: str | None = None,
    key: Any = None,
) -> pd.DataFrame:
    """Training and cross-validated error at each value of a grid: the bias-variance picture.

    The lowest point was picked for being lowest, so it is optimistic. The error to report
    is that of `cross_validate(tune(...))`.

    Args:
        learner: One with a `grid`, inside a `tune` or not. A recipe will do.
        parameter: Which grid to vary, such as "top_k.k"; by default the first. The others are
            still tuned inside each fold. The other arguments are those of `cross_validate`.

    Returns:
        A row for each value, with `training_error`, `error`, its 95% interval (`interval_low`,
        `interval_high`) and the mean number of `features` used. For survival or a value,
        `concordance` or `rmse` stands for `error`.
    """
    experiment, variation = _varied("validation_curve", learner, parameter, cohort, key)
    folds = experiment.folds(cohort.plan(plan))
    train, test = folds.flat()
    real = np.flatnonzero(test.any(axis=1))
    experiment.require_room(len(real) * len(variation.values), "the number of folds or of values")
    calls, _ = experiment.refit(
        train[real], test[real], f"varying {variation.name}", varying.score_each_value, real
    )
    values = pd.Index(variation.values, name=variation.name)
    return experiment.errors(folds, calls).set_axis(values).sort_index()


@takes_cohort
def coefficient_path(
    learner: Learner, cohort: Cohort, *, parameter: str | None = None, key: Any = None
) -> pd.DataFrame:
    """Each feature's weight at each value of a grid, from fits on all the samples.

    The weights are those of `Signature.weights`: the coefficient towards the positive class or,
    where the classifier is not linear or no class is positive, the importance. The arguments are
    those of `validation_curve`, and `x` must be a matrix.

    Returns:
        A row for each value, and a column for each feature that is ever used.
    """
    experiment, variation = _varied("coefficient_path", learner, parameter, cohort, key)
    experiment.require_matrix("the path is fitted on all samples, so nothing is gained by one")
    program = Program(varying.relevance_of_each_value)
    relevance, problems = jax.device_get(program(experiment.shared()))
    experiment.note_problems(problems)
    names, slopes = experiment.cohort.names, relevance.coefficients
    kind, weights = "importance", relevance.importance
    if slopes is not None:
        by_class = names.contrasts(slopes.swapaxes(0, 1))
        own = f"coefficient {names.classes[names.positive]}" if names.positive is not None else ""
        if (found := by_class.get(own, by_class.get("coefficient"))) is not None:
            kind, weights = "coefficient", found
    ever = relevance.used.any(axis=0)
    features = names.feature_index(len(ever))[ever].rename(kind)
    values = pd.Index(variation.values, name=variation.name)
    return pd.DataFrame(
        np.where(relevance.used, weights, 0)[:, ever], values, features
    ).sort_index()


def _varied(
    verb: str, learner: Learner, name: str | None, cohort: Cohort, key: Any
) -> tuple[Refitting, varying.Variation]:
    require_learner(learner, verb)
    known = list(varying.grids_of(learner))
    if not known:
        raise ValueError(f"{verb} needs a grid to vary, as in jsig.top_k('t', k=jsig.grid(5, 50)).")
    matches = [grid for grid in known if name in (None, grid, grid.partition(".")[2])]
    if not matches:
        raise ValueError(f"The learner has no grid {name!r}. Its grids: {listed(known, 20)}.")
    variation = varying.vary(learner, matches[0])
    # The checks take a learner without free grids.
    first = varying.at(variation.learner, variation.values[0].item())
    experiment = Refitting.of(verb, first, cohort, key)
    whole = variation.learner
    if experiment.source is None:
        whole, _ = with_counts_normalised(whole, experiment.cohort)
    experiment.learner = adapted(whole, experiment.cohort)
    return experiment, variation


def roc_curve(result: Performance, positive: Any = None) -> pd.DataFrame:
    """The ROC curve of the held-out patients, for one class against the rest.

    For survival it sets those with an event by the result's `horizon` against those who outlive
    it, with inverse probability of censoring weights. The threshold is then a risk score.

    It pools the scores of all folds and repeats. They come from different fits, so the area
    under it is usually a little below `result.auc`, which compares within folds.

    Args:
        result: From `cross_validate` or `evaluate`.
        positive: The class to detect, if not the result's positive class.

    Returns:
        `threshold` (a probability), `false_positive_rate` and `sensitivity`, from (0, 0) to (1, 1).
    """
    is_timed = isinstance(result, Performance) and hasattr(result._figures, "_roc_weights")
    if is_timed:
        scores, cases, controls = result._figures._roc_weights()
    else:
        scores, cases = _held_out_odds(result, positive)
        controls = ~cases
    if not (cases.any() and controls.any()):
        raise ValueError("A ROC curve needs patients both in the positive class and outside it.")
    levels, level = np.unique(-scores, return_inverse=True)
    false_rate, true_rate = (
        np.append(0, np.bincount(level, among).cumsum()) / among.sum()
        for among in (controls, cases)
    )
    threshold = np.append([np.inf], -levels if is_timed else np.exp(-np.logaddexp(0, levels)))
    columns = {"threshold": threshold, "false_positive_rate": false_rate, "sensitivity": true_rate}
    return pd.DataFrame(columns)


def calibration_curve(result: Performance, positive: Any = None, *, bins: int = 5) -> pd.DataFrame:
    """Held-out probabilities of one class, beside how often that class was the true one.

    For survival it is the chance to reach the result's `horizon`, beside Kaplan and Meier's
    estimate, in `bins` equally large groups.

    Args:
        result: From `cross_validate` or `evaluate`.
        positive: The class, if not the result's positive class.
        bins: The number of equally wide ranges of probability.

    Returns:
        For each range that holds patients: their mean `probability`, the `observed` share with
        its 95% interval (`interval_low`, `interval_high`), and the `patients` in a mean repeat.
    """
    bins = whole_number(bins, "bins", 1, 1000)
    if isinstance(result, Performance) and hasattr(result._figures, "_calibration"):
        return result._figures._calibration(bins)
    scores, is_positive = _held_out_odds(result, positive)
    probability = np.exp(-np.logaddexp(0, -scores))
    place = np.unique(np.minimum(probability * bins, bins - 1).astype(int), return_inverse=True)[1]
    count = np.bincount(place)
    observed = np.bincount(place, is_positive) / count
    low, high = wilson(observed, count / count.sum() * float(result._tally.interval_size))
    columns = {
        "probability": np.bincount(place, probability) / count,
        "observed": observed,
        "interval_low": low,
        "interval_high": high,
        "patients": count / len(result._tally.held_out.fold),
    }
    return pd.DataFrame(columns)


def _held_out_odds(result: Performance, positive: Any) -> tuple[np.ndarray, np.ndarray]:
    if not isinstance(result, Performance):
        raise TypeError(f"Expected a result of cross_validate or evaluate, not {result!r}.")
    if not result._names.classes:
        raise ValueError(f"This curve needs classes, not {result._names.outcome.in_words}.")
    code = result._names.positive if positive is None else positive_code(positive, result.classes)
    if code is None:
        raise ValueError("With more than two classes, name one with positive=.")
    held = jax.device_get(result._probability_tally.held_out)
    return log_odds(held.log_proba[held.counts], code), held.y[held.counts] == code
