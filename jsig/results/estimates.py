"""Closed-form estimates from the outcomes of many fits."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy  # loads scipy.special, which is slow, on first use

from jsig.numerics.intervals import NORMAL_975


def error_632(apparent: Any, left_out: Any) -> Any:
    return 0.368 * apparent + 0.632 * left_out


def relative_overfitting(apparent: float, left_out: float, no_information: float) -> float:
    """From 0 to 1: how much of the way from the apparent to the no-information error is gone."""
    if left_out <= apparent or no_information <= apparent:
        return 0.0
    return (min(left_out, no_information) - apparent) / (no_information - apparent)


def error_632_plus(apparent: float, left_out: float, no_information: float) -> float:
    """Efron and Tibshirani's (1997) rule. The cap at `no_information` acts on the added term."""
    overfitting = relative_overfitting(apparent, left_out, no_information)
    gap = min(left_out, no_information) - apparent
    added = gap * 0.368 * 0.632 * overfitting / (1 - 0.368 * overfitting)
    return float(error_632(apparent, left_out) + added)


def bates_estimate(wrong: np.ndarray, size: np.ndarray) -> tuple[float, float, tuple[float, float]]:
    """The error, the inflation of its standard error, and the interval on the arcsine scale.

    Args:
        wrong: (repeats, folds, folds). Entry i, j counts the errors in fold j of the fit that
            saw neither fold i nor fold j. The diagonal is ordinary cross-validation.
        size: (repeats, folds). The patients in each fold.
    """
    folds, patients = size.shape[1], size[0].sum()
    outer = wrong.diagonal(axis1=1, axis2=2)
    inner = wrong.sum(axis=2) - outer
    outer_error, inner_error = outer / size, inner / (patients - size)
    noise = outer_error * (1 - outer_error) / np.maximum(size - 1, 1)
    # The inner estimates saw (folds - 1) / folds of the patients, so they vary that much more.
    squared_error = ((inner_error - outer_error) ** 2 - noise).mean() * (folds - 1) / folds

    nested, plain = inner.sum() / (patients - size).sum(), outer.sum() / size.sum()
    binomial = nested * (1 - nested) / patients
    inflation = np.sqrt(np.clip(squared_error / binomial, 1, folds)) if binomial else 1.0
    error = np.clip(nested - (1 + (folds - 2) / folds) * (nested - plain), 0, 1)
    half = NORMAL_975 * inflation / np.sqrt(4 * patients)
    ends = np.clip(np.arcsin(np.sqrt(error)) + np.array([-half, half]), 0, np.pi / 2)
    low, high = (np.sin(ends) ** 2).tolist()
    return float(error), float(inflation), (low, high)


class PairedTest(NamedTuple):
    difference: float
    standard_error: float
    p_value: float


def corrected_t_test(differences: np.ndarray, test_to_train: float) -> PairedTest:
    """Nadeau and Bengio's two-sided test of the mean of folds' paired differences, which vary.

    Training sets overlap, so the variance of the mean over J folds is taken as
    (1 / J + `test_to_train`) times the sample variance, where `test_to_train` is the ratio of
    test to training patients.
    """
    folds, mean = len(differences), float(np.mean(differences))
    spread = float(np.sqrt(np.var(differences, ddof=1) * (1 / folds + test_to_train)))
    return PairedTest(mean, spread, float(2 * scipy.special.stdtr(folds - 1, -abs(mean) / spread)))


def mcnemar_test(differences: np.ndarray) -> PairedTest:
    """The exact two-sided test for one test set. Each patient's difference is -1, 0 or 1."""
    worse, better = int((differences > 0).sum()), int((differences < 0).sum())
    tail = scipy.special.bdtr(min(worse, better), worse + better, 0.5) if worse + better else 1.0
    spread = np.std(differences) / np.sqrt(len(differences))
    return PairedTest(float(np.mean(differences)), float(spread), float(min(2 * tail, 1)))


def normal_test(difference: float, standard_error: float) -> PairedTest:
    z = abs(difference) / standard_error if standard_error else 0.0
    return PairedTest(difference, standard_error, math.erfc(z / 2**0.5))


def holm(p_values: np.ndarray) -> np.ndarray:
    """P-values adjusted so that the chance of any false rejection stays at the level."""
    order = np.argsort(p_values, kind="stable")
    stepped = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(stepped, 1)[np.argsort(order)]


def nogueira_index(times_used: np.ndarray, fits: int) -> float | None:
    """1 if all fits use the same features, about 0 if they choose at random.

    None where that is undefined: for one fit, or fits that all use every feature or none.
    """
    frequency = np.asarray(times_used, float) / fits
    chance = frequency.mean() * (1 - frequency.mean())
    if fits < 2 or chance == 0:
        return None
    return float(1 - fits / (fits - 1) * (frequency * (1 - frequency)).mean() / chance)
