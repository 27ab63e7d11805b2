"""Probabilities mean what they say, whatever the rule, and a rare class is not lost."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import jsig
from tests.cohorts import gaussian


@pytest.mark.filterwarnings("ignore:.*unlike the training")
@pytest.mark.parametrize("name", ["dlda", "pam", "knn"])
def test_a_recipe_is_as_sure_as_it_is_right(name):
    found = []
    for seed in range(24):
        rng, y = np.random.default_rng(seed), np.arange(380) % 2
        x = rng.normal(size=(380, 300)) + np.repeat(rng.normal(size=(380, 15)), 20, axis=1)
        x[:, :60] += 0.8 * y[:, None]
        proba = jsig.predict_proba(jsig.fit(jsig.recipe(name), x[:80], y[:80]), x[80:])
        found.append([proba.max(axis=1).mean(), (proba.argmax(axis=1) == y[80:]).mean()])
    confidence, right = np.mean(found, axis=0)
    assert confidence == pytest.approx(right, abs=0.05) and 0.6 < right < 0.9


def test_a_threshold_or_a_cost_changes_the_call_and_never_the_probability():
    (x, y), new = gaussian((40, 40), shift=0.7), gaussian((40, 40), shift=0.7, seed=1)[0]
    plain = jsig.fit(jsig.dlda(), x, y)
    rules = [jsig.at_specificity(jsig.dlda(), own) for own in (0.97, 0.3)]
    for rule in [*rules, jsig.minimum_risk(jsig.dlda(), costs={1: 9})]:
        signature = jsig.fit(rule, x, y)
        assert_allclose(
            jsig.predict_proba(signature, new), jsig.predict_proba(plain, new), atol=1e-5
        )
        assert (jsig.predict(signature, new) != jsig.predict(plain, new)).any()
        assert "cut-off" in repr(signature)


def rare(seed, size=100):
    y = np.arange(size) % 20 == 0
    x = np.random.default_rng(seed).normal(size=(size, 200))
    x[:, :10] += 1.5 * y[:, None]
    return x, y


def test_tuning_cannot_be_won_by_naming_the_majority():
    assert jsig.cross_validate(jsig.recipe("pam"), *rare(0), jsig.kfold(5)).auc > 0.9


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_sets_cover_a_rare_class():
    signature = jsig.fit(jsig.conformal(jsig.dlda(), 0.9), *rare(0))
    assert (jsig.evaluate(signature, *rare(1, 1000)).class_coverage > 0.85).all()


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_too_few_patients_promise_no_rate_of_false_alarms_that_they_cannot_keep():
    learner = jsig.conformal(jsig.dlda(), false_alarms=0.01, plan=jsig.kfold(5))
    signature = jsig.fit(learner, *gaussian((5, 5)))
    assert jsig.evaluate(signature, *gaussian((200, 200), seed=1)).unknown <= 0.01
