"""Covariates that give the outcome away, for which no regression has a finite solution."""

import numpy as np
import pandas as pd

# A copy in another unit is often rounded.
_COPIED_TIME, _COPIED_VALUE = 0.99, 0.9999
FEWEST_PATIENTS = 8


def of_value(values: np.ndarray, is_number: bool, value: np.ndarray) -> str:
    return "is a copy of the value" * (is_number and _copies(values, value, _COPIED_VALUE))


def of_survival(values: np.ndarray, is_number: bool, time: np.ndarray, event: np.ndarray) -> str:
    # The time to the event may stand empty, or at 0, for all the others.
    times = (values, time), (values[event], time[event])
    if is_number and any(_copies(_ranks(a), _ranks(b), _COPIED_TIME) for a, b in times):
        return "is a copy of the survival time"
    return "tells who had the event" * _separates(values, is_number, event)


def of_classes(values: np.ndarray, is_number: bool, labels: np.ndarray) -> str:
    return "separates the classes completely" * _separates(values, is_number, labels)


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
    varies = len(values) >= FEWEST_PATIENTS and np.ptp(values) > 0 and np.ptp(outcome) > 0
    return bool(varies and abs(np.corrcoef(values, outcome)[0, 1]) > least)
