"""Calibration, costs and thresholds."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import minimize
from scipy.special import expit, log_expit

import jsig
from jsig.combinators.platt import fit_platt
from jsig.combinators.temperature import fit_temperature
from jsig.core import Features, Learner, hyper
from tests.cohorts import gaussian, training_set

X, Y = gaussian((25, 15), features=60, shift=0.8)
THREE = jsig.kfold(3)


class Margins(Learner):
    """DLDA's scores on another scale. It compiles far quicker than a real margin classifier."""

    scale: float = hyper(default=50.0, simpler="smaller")

    def gives_margins(self):
        return True

    def fit(self, data, key):
        return jsig.dlda().fit(data, key)

    def scores(self, params, features):
        return self.scale * params.linear.scores(features)


@pytest.mark.parametrize("shift", [1.0, 30.0, -1.0])
def test_platt_scaling_finds_the_optimum_of_platts_objective(shift):
    lead = 1e3 * (np.random.default_rng(0).normal(size=len(Y)) + shift * (Y - 0.4))
    scores, fold = np.column_stack([0 * lead, lead])[None], np.zeros((1, len(Y)), int)
    found = jax.jit(fit_platt)(scores, fold, training_set(X, Y))
    target = np.where(Y == 1, 16 / 17, 1 / 27)

    def log_odds(point):
        return point[0] * lead / lead.std() + point[1]

    def loss(point):
        return -target @ log_expit(log_odds(point)) - (1 - target) @ log_expit(-log_odds(point))

    best = minimize(loss, [1, 0], bounds=[(0, None), (None, None)], tol=1e-12).x
    proba = jax.nn.softmax(found.scores(scores[0]))[:, 1]
    assert found.slope > 0
    assert_allclose(proba, expit(log_odds(best)), atol=1e-4 if shift > 0 else 0.02)


@pytest.mark.parametrize("fit", [fit_platt, fit_temperature])
def test_a_distant_class_does_not_flatten_the_others(fit):
    y, centres = np.repeat([0, 1, 2], 12), np.array([0.0, 8.0, 100.0])
    x = centres[y] + np.random.default_rng(0).normal(size=36)
    scores, fold = -((x[None, :, None] - centres) ** 2) / 2, np.zeros((1, 36), int)
    found = jax.jit(fit)(scores, fold, training_set(x[:, None], y))
    own = jax.nn.softmax(found.scores(scores[0]))[np.arange(36), y]
    assert 0.88 < own[:24].mean() < 0.995 and own[24:].min() > 0.99


def test_calibration_is_paid_for_when_asked_and_changes_no_label(monkeypatch):
    calls, fit = [], jsig.calibrate.fit
    monkeypatch.setenv("JSIG_CACHE", "off")
    monkeypatch.setattr(jsig.calibrate, "fit", lambda *given: calls.append(1) or fit(*given))
    x = X.copy()
    result = jsig.cross_validate(Margins(), x, Y, THREE)
    plain = jsig.cross_validate(jsig.dlda(), X, Y, THREE)
    assert (result.error, result.auc) == pytest.approx((plain.error, plain.auc)) and not calls

    x[:] = 0
    assert result.brier < 0.25 and calls
    assert (result.probabilities.idxmax(axis=1) == result.predictions.predicted).all()
    traced = jax.jit(lambda y: jsig.cross_validate(Margins(), X, y, THREE, n_classes=2).brier)
    assert traced(Y) == pytest.approx(result.brier, abs=1e-4)


def test_selection_before_a_margin_classifier_does_not_flatter_its_probabilities():
    learner = jsig.chain(jsig.top_k("t", k=10), Margins())
    doubts = []
    for seed in range(10):
        noise, y = gaussian(features=500, shift=0, seed=seed)
        doubts.append(jsig.predict_proba(jsig.fit(learner, noise, y), noise).min(axis=1).mean())
    # Folds drawn after the selection would separate the classes, and leave a doubt near 0.1.
    assert np.mean(doubts) > 0.35


def test_tune_scales_margins_by_its_own_folds():
    tuned = jsig.tune(Margins(jsig.grid(1, 100)), THREE, criterion="log_loss")
    signature = jsig.fit(tuned, X, Y)
    assert signature.learner == tuned
    assert_allclose(*signature.params.inner_loss, rtol=1e-4)
    assert 0.05 < jsig.predict_proba(signature, X).min(axis=1).mean() < 0.4
    assert not jsig.chain(jsig.standardize(), tuned).gives_margins()
    assert jsig.chain(jsig.top_k(), tuned).gives_margins()


def test_steps_move_inside_a_wrapper():
    inside = jsig.calibrate(jsig.chain(jsig.top_k(), jsig.dlda()))
    assert jsig.chain(jsig.top_k(), jsig.calibrate(jsig.dlda())) == jsig.chain(inside)


def test_minimum_risk_is_bayes_rule_for_any_costs():
    x, y = gaussian((20, 12, 8), features=9, shift=0.5)
    labels, prevalence = np.array(["a", "b", "c"])[y], {"c": 0.1, "a": 0.6, "b": 0.3}
    posterior = jsig.predict_proba(jsig.fit(jsig.dlda(priors=prevalence), x, labels), x)
    for seed in range(10):
        costs = np.random.default_rng(seed).exponential(size=(3, 3)) - np.eye(3)
        table = pd.DataFrame(costs, list("abc"), list("abc")).iloc[::-1]
        learner = jsig.minimum_risk(jsig.dlda(), costs=table, prevalence=prevalence)
        signature, risk = jsig.fit(learner, x, labels), posterior @ costs
        assert (jsig.predict(signature, x) == np.array(list("abc"))[risk.argmin(axis=1)]).all()
        assert_allclose(jsig.predict_details(signature, x).expected_cost, risk.min(1), atol=1e-4)


def test_expected_cost_as_a_metric():
    result = jsig.cross_validate(jsig.dlda(), X, Y, THREE)
    (_, false_alarms), (misses, _) = result.confusion.to_numpy()
    assert result.expected_cost() == pytest.approx(result.error)
    for costs in {1: 5}, {(1, 0): 5}, [[0, 1], [5, 0]]:
        assert result.expected_cost(costs) == pytest.approx((false_alarms + 5 * misses) / len(Y))
    screening = 0.99 * (1 - result.specificity) + 0.01 * 5 * (1 - result.sensitivity)
    assert result.expected_cost({1: 5}, prevalence=0.01) == pytest.approx(screening)
    with pytest.raises(ValueError, match="neither a class nor"):
        result.expected_cost({"tumour": 5})


def test_one_prevalence_for_three_classes_needs_the_positive_one():
    x, y = gaussian((10, 10, 10))
    tuned = jsig.tune(jsig.pam(jsig.grid(0, 1)), criterion=jsig.expected_cost(prevalence=0.02))
    for learner in (jsig.minimum_risk(jsig.dlda(), prevalence=0.02), tuned):
        with pytest.raises(ValueError, match="name one with positive="):
            jsig.fit(learner, x, y)


def test_expected_cost_as_a_criterion():
    learner = jsig.chain(jsig.top_k("t", k=jsig.grid(2, 20)), jsig.dlda())

    def losses(criterion):
        tuned = jsig.tune(learner, THREE, criterion=criterion)
        assert eval(repr(tuned)) == tuned
        return jsig.fit(tuned, X, np.array(["no", "yes"])[Y]).params.inner_loss

    # At this prevalence and cost, both classes' errors count 0.8.
    weighted = losses(jsig.expected_cost({"yes": 4}, prevalence=0.2))
    assert_allclose(weighted, 1.6 * losses("balanced_error"), rtol=1e-5)


def test_a_threshold_reaches_its_specificity_on_new_patients():
    learner = jsig.at_specificity(jsig.chain(jsig.top_k("t", k=10), jsig.dlda()), 0.9)
    new, truth = gaussian((1000, 1000), features=60, shift=0.8, seed=1000)

    @jax.jit
    def calls(data):
        return learner.scores(learner.fit(data, jax.random.key(0)), Features.of(new)).argmax(axis=1)

    cohorts = (gaussian((29, 30), features=60, shift=0.8, seed=seed) for seed in range(40))
    called = np.mean([calls(training_set(x, y)) for x, y in cohorts], axis=0)
    assert 0.88 < 1 - called[truth == 0].mean() < 0.94
    assert called[truth == 1].mean() > 0.3


def test_too_few_controls_for_the_specificity_are_reported():
    with pytest.warns(UserWarning, match="too few patients outside the positive class"):
        jsig.fit(jsig.at_specificity(Margins(), 0.99, plan=THREE), X, Y)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "needs costs=, prevalence= or both"),
        ({"costs": [1, 5]}, "costs must be a dict"),
        ({"costs": {1: np.inf}}, "must be finite"),
        ({"prevalence": 5}, "prevalence must be"),
    ],
)
def test_bad_stakes_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        jsig.minimum_risk(jsig.dlda(), **options)
