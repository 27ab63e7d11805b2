"""Covariates that give the outcome away, for which no regression has a finite solution."""

import numpy as np
import pandas as pd

from jsig.verbs.inputs.cohort import Cohort

# A copy in another unit is often rounded.
_COPIED_TIME, _COPIED_VALUE = 0.99, 0.9999
_FEWEST_PATIENTS = 8


def require_no_giveaway(cohort: Cohort) -> None:
    if cohort.data.features.covariates is None:
        return
    clinical, start = np.asarray(cohort.data.features.covariates), 0
    for covariate in cohort.names.covariates:
        own, start = clinical[:, start : (end := start + len(covariate.columns))], end
        known = np.asarray(cohort.data.weight > 0) & ~np.isnan(own).any(axis=1)
        # Levels are numbered, so that a level is a value like any other.
        values = (own @ np.arange(1, own.shape[1] + 1))[known]
        outcome = [np.asarray(part)[known] for part in cohort.data.outcome.columns(cohort.data.y)]
        is_number = covariate.levels is None
        if known.sum() >= _FEWEST_PATIENTS and (how := _how(cohort, values, is_number, *outcome)):
            raise ValueError(
                f"The covariate {covariate.name!r} {how}, so nothing is left for the features to "
                "add. Leave it out: a covariate is something known before the outcome is."
            )


def _how(cohort: Cohort, values: np.ndarray, is_number: bool, *outcome: np.ndarray) -> str:
    if cohort.names.classes:
        return "separates the classes completely" * _separates(values, is_number, outcome[0])
    if cohort.names.kind == "continuous":
        return "is a copy of the value" * (is_number and _copies(values, outcome[0], _COPIED_VALUE))
    time, event = outcome
    # The time to the event may stand empty, or at 0, for all the others.
    times = (values, time), (values[event], time[event])
    if is_number and any(_copies(_ranks(a), _ranks(b), _COPIED_TIME) for a, b in times):
        return "is a copy of the survival time"
    return "tells who had the event" * _separates(values, is_number, event)


def _separates(values: np.ndarray, is_number: bool, labels: np.ndarray) -> bool:
    if len(np.unique(labels)) < 2:
        return False
    if not is_number:
        return bool((pd.Series(labels).groupby(values).nunique() == 1).all())
    spans = pd.Series(values).groupby(labels).agg(["min", "max"]).sort_values("min").to_numpy()
    return bool((spans[1:, 0] > spans[:-1, 1]).all())


def _ranks(values: np.ndarray) -> np.ndarray:
    return pd.Series(values).rank().to_numpy()


def _copies(values: np.ndarray, outcome: np.ndarray, least: float) -> bool:
    varies = len(values) >= _FEWEST_PATIENTS and np.ptp(values) > 0 and np.ptp(outcome) > 0
    return bool(varies and abs(np.corrcoef(values, outcome)[0, 1]) > least)
