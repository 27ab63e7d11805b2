"""Gaps are filled low only where they mean that a value was too low to measure."""

import dataclasses

import numpy as np
import pytest

import jsig
from tests.cohorts import training_set

ROWS, FEATURES = 80, 100
Y = np.arange(ROWS) % 2


def proteins():
    rng = np.random.default_rng(0)
    return rng, rng.normal(20, 2, FEATURES) + rng.normal(size=(ROWS, FEATURES))


def share_filled_low(x, batch=None):
    data = dataclasses.replace(training_set(x, Y), batch=batch)
    step, gaps = jsig.impute(), np.isnan(x)
    filled = step.transform(step.fit(data, None), data.features).dense()
    return (filled < np.nanmin(x, axis=0) + 1e-3)[gaps].mean()


def test_proteins_that_cases_lack_keep_their_signal():
    rng, x = proteins()
    x[:, :10][rng.random((ROWS, 10)) < np.where(Y, 0.9, 0.05)[:, None]] = np.nan
    aucs = [
        jsig.cross_validate(jsig.chain(step, jsig.dlda()), x, Y).auc
        for step in (jsig.impute(), jsig.impute("mean"))
    ]
    assert aucs[0] > 0.95 and aucs[1] < 0.8


def test_values_under_a_limit_of_detection_are_filled_low():
    x = proteins()[1]
    assert share_filled_low(np.where(x < 18.5, np.nan, x)) > 0.9


@pytest.mark.parametrize("cause", ["chance", "log ratios", "platform", "batch"])
def test_other_gaps_get_the_mean(cause):
    (rng, x), batch = proteins(), np.arange(ROWS) // 40
    if cause == "chance":
        x[rng.random(x.shape) < 0.1] = np.nan
    elif cause == "log ratios":
        x -= x.mean(axis=0)
        x[:, :10][rng.random((ROWS, 10)) < 0.4] = np.nan
    elif cause == "platform":
        x[:30, :40] = np.nan
    else:
        x[:, :10][rng.random((ROWS, 10)) < 0.8 * batch[:, None]] = np.nan
    assert share_filled_low(x, batch if cause == "batch" else None) < 0.05
