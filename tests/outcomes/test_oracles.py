"""Against glmnet and R's survival, on data with ties and weights."""

import json
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import jsig

KNOWN = json.loads((Path(__file__).parent / "fixtures" / "prognosis.json").read_text())
X, WEIGHT, VALUE = (np.array(KNOWN[name]) for name in ("x", "weight", "value"))
Y = jsig.survival(KNOWN["time"], KNOWN["event"])
CLINICAL = pd.DataFrame({name: KNOWN[name] for name in ("age", "grade")})


def slopes(signature):
    genes = signature.weights["coefficient"].reindex(signature.features, fill_value=0)
    return np.r_[signature.covariate_weights.to_numpy().ravel(), genes]


@pytest.mark.parametrize("known", KNOWN["glmnet"], ids="{0[family]}-{0[alpha]}".format)
def test_coefficients_match_glmnet(known):
    penalty, y = known["penalty"], Y if known["family"] == "cox" else jsig.continuous(VALUE)
    learner = {0: jsig.ridge, 0.5: jsig.elastic_net, 1: jsig.lasso}[known["alpha"]](
        penalty, ties="breslow"
    )
    covariates = CLINICAL if known["covariates"] else None
    signature = jsig.fit(learner, X, y, weight=WEIGHT, covariates=covariates)
    assert_allclose(slopes(signature), known["slopes"], atol=2e-3 * np.abs(known["slopes"]).max())


def test_efrons_rule_and_the_covariates_alone_match_coxph():
    with jax.enable_x64():
        signature = jsig.fit(jsig.ridge(1e-9, ties="efron"), X[:, :3], Y, weight=WEIGHT)
    assert_allclose(slopes(signature), KNOWN["efron"], rtol=1e-4)
    alone = jsig.fit(jsig.clinical(), X, Y, weight=WEIGHT, covariates=CLINICAL)
    assert_allclose(alone.covariate_weights["coefficient"], KNOWN["clinical"], atol=1e-3)


def test_the_cox_filter_and_the_feature_table_match_score_tests():
    signature = jsig.fit(jsig.chain(jsig.top_k("cox", k=5), jsig.compound()), X, Y)
    assert set(signature.weights.index) == set(np.argsort(KNOWN["score_tests"])[-5:])
    table = jsig.feature_table(signature, X, Y).sort_index()
    assert_allclose(table["p_value"], stats.chi2.sf(KNOWN["efron_tests"], 1), rtol=1e-4)
    assert_allclose(table["hazard_ratio"], KNOWN["hazard_ratios"], rtol=1e-4)


def test_compound_and_superpc_match_their_definitions():
    y, centred = jsig.continuous(VALUE), X - X.mean(axis=0)
    own = centred.T @ VALUE / (centred**2).sum(axis=0)
    best = np.argsort(-np.abs(own) * centred.std(axis=0))[:6]
    component = np.linalg.svd(centred[:, best])[0][:, 0]
    for learner, index in [(jsig.compound(), centred @ own), (jsig.superpc(6), component)]:
        expected = np.polyval(np.polyfit(index, VALUE, 1), index)
        assert_allclose(jsig.predict(jsig.fit(learner, X, y), X), expected, atol=2e-3)


@pytest.fixture(scope="module")
def signature():
    return jsig.fit(jsig.ridge(1e-7, ties="breslow"), X[:35, :3], Y[:35])


def test_a_new_patient_gets_the_survival_of_survfit(signature):
    found = jsig.predict_proba(signature, X[35:, :3], times=[2, 4])
    assert_allclose(found, KNOWN["survival"], atol=5e-4)
    with pytest.raises(ValueError, match="nothing is known of 500"):
        jsig.predict_proba(signature, X[35:, :3], times=[2, 500])


def test_the_figures_of_a_test_set(signature):
    result = jsig.evaluate(signature, X[35:, :3], Y[35:]).at(4)
    assert result.concordance == pytest.approx(KNOWN["concordance"])
    _, pull = result._figures.measure().influences()
    assert (pull**2).sum() == pytest.approx(KNOWN["concordance_variance"], rel=1e-4)
    for name, expected in KNOWN["at_4"].items():
        assert getattr(result, name) == pytest.approx(expected, abs=2e-4), name
    assert result.log_rank**2 == pytest.approx(KNOWN["log_rank"], rel=1e-5)
    curves = result.kaplan_meier.query("events > 0")
    for name, expected in KNOWN["curves"].items():
        assert_allclose(curves[name], expected, atol=1e-6)
