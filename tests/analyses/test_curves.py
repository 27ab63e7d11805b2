import numpy as np
import pytest
from sklearn import calibration, metrics

import jsig
from jsig.analyses import varying
from tests import cohorts
from tests.analyses import by_hand
from tests.analyses.by_hand import LEARNER, PLAN, X, Y


@pytest.fixture(scope="module")
def held_out():
    result = jsig.cross_validate(LEARNER, X, Y, jsig.kfold(3))
    return result, result.probabilities[1].to_numpy()


def test_the_validation_curve_equals_a_hand_calculation_at_each_value():
    curve = jsig.validation_curve(cohorts.nested_dlda(), X, Y, PLAN, parameter="k")
    splits = jsig.cross_validate(LEARNER, X, Y, PLAN).splits
    assert curve.index.name == "top_k.k" and list(curve.features) == list(curve.index) == [2, 6, 20]
    for k, point in curve.iterrows():
        assert point.error == pytest.approx(by_hand.error(splits, slice(k)))
        on_training_rows = by_hand.error([(train, train) for train, _ in splits], slice(k))
        assert point.training_error == pytest.approx(on_training_rows)
        assert point.interval_low < point.error < point.interval_high


def test_other_grids_are_still_tuned_inside_the_folds():
    def tuned(k):
        learner = jsig.chain(
            jsig.top_k("t", k=k, max_k=20), jsig.pam(threshold=jsig.grid(0.0, 1.0))
        )
        return jsig.tune(learner, jsig.kfold(3))

    variation = varying.vary(tuned(jsig.grid(2, 20)), "top_k.k")
    assert varying.at(variation.learner, 2) == tuned(2)


def test_a_missing_grid_is_named():
    with pytest.raises(ValueError, match="needs a grid"):
        jsig.validation_curve(LEARNER, X, Y)
    with pytest.raises(ValueError, match=r"no grid 'c'.*top_k\.k"):
        jsig.validation_curve(cohorts.nested_dlda(), X, Y, parameter="c")


def test_the_coefficient_path_holds_dldas_slopes_towards_the_positive_class():
    path = jsig.coefficient_path(cohorts.nested_dlda(), X, Y, positive=0)
    first, second = X[Y == 0], X[Y == 1]
    variance = (first.var(axis=0, ddof=1) + second.var(axis=0, ddof=1)) / 2
    slopes = (first.mean(axis=0) - second.mean(axis=0)) / variance
    for k, weights in path.iterrows():
        genes = by_hand.ranking(np.arange(30))[:k]
        np.testing.assert_allclose(weights[genes], slopes[genes], 1e-4)
        assert (weights != 0).sum() == k


def test_more_patients_lower_the_learning_curve():
    curve = jsig.learning_curve(LEARNER, X, Y)
    assert len(curve) == 6 and curve.error.iloc[-1] < curve.error.iloc[0] - 0.05
    assert (curve.training_error < curve.error).all()


def test_roc_equals_scikit_learns(held_out):
    result, probability = held_out
    curve = jsig.roc_curve(result)
    false_rate, true_rate, threshold = metrics.roc_curve(Y, probability, drop_intermediate=False)
    np.testing.assert_allclose(curve, np.c_[threshold, false_rate, true_rate], atol=1e-5)
    other = jsig.roc_curve(result, positive=0)
    area = metrics.auc(other.false_positive_rate, other.sensitivity)
    assert area == pytest.approx(metrics.roc_auc_score(Y, probability))


def test_calibration_equals_scikit_learns(held_out):
    result, probability = held_out
    curve = jsig.calibration_curve(result)
    expected = calibration.calibration_curve(Y, probability, n_bins=5)
    np.testing.assert_allclose([curve.observed, curve.probability], expected, atol=1e-5)
    assert curve.patients.sum() == 30
