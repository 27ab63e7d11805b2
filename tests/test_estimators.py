"""The regressor, the survival estimator, and a signature as an estimator."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import Lasso
from sklearn.model_selection import cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

import jsig
from jsig.sklearn import Regressor, SurvivalEstimator, Transformer, from_signature
from tests import cohorts


class OfRanks(SurvivalEstimator):
    """The checks give one column as y. Its ranks stand for the times of events."""

    def _as_survival(self, y):
        ranks = np.unique(np.asarray(y), return_inverse=True)[1]
        return None if y is None else jsig.survival(ranks + 1.0, ranks >= 0)

    def _training(self, X, y):
        return super()._training(X, self._as_survival(y))

    def score(self, X, y):
        return super().score(X, self._as_survival(y))


@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.SkipTestWarning", "ignore:Unlike the training"
)
@pytest.mark.parametrize(
    "estimator", [Regressor(jsig.ridge(0.01)), OfRanks(jsig.ridge(0.1, ties="breslow"))], ids=repr
)
def test_it_passes_scikit_learn_s_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(r["status"] == "passed" for r in results) > 40


def test_a_weighted_lasso_is_scikit_learn_s():
    (x, sheet), weight = cohorts.prognostic(), np.linspace(0, 2, 60)
    ours = Regressor(jsig.lasso(standardize=False)).set_params(learner__penalty=0.2)
    theirs = Lasso(0.2, tol=1e-10).fit(x, sheet["value"], sample_weight=weight)
    assert_allclose(ours.fit(x, sheet["value"], weight).predict(x), theirs.predict(x), atol=1e-4)


def test_survival_in_any_form():
    x, sheet = cohorts.prognostic()
    records = np.rec.fromarrays([sheet["event"] == 1, sheet["time"]], names=["died", "months"])
    y = cohorts.outcome_of(sheet, "survival")
    fits = [SurvivalEstimator(jsig.ridge(0.3)).fit(x[:40], own[:40]) for own in (records, sheet, y)]
    result = jsig.evaluate(jsig.fit(jsig.ridge(0.3), x[:40], y[:40]), x[40:], y[40:])
    for estimator in fits:
        assert estimator.score(x[40:], records[40:]) == pytest.approx(result.concordance, abs=1e-6)
    assert cross_val_predict(fits[0], x[:40], y[:40], cv=2).shape == (40,)
    chances = fits[0].predict_survival(x, [1, 5])
    assert chances.shape == (60, 2) and (chances[:, 0] > chances[:, 1]).all()
    with pytest.raises(ValueError, match="must be survival"):
        fits[0].fit(x, sheet["time"])
    kept = Transformer(jsig.top_k("association", k=2)).fit(x, records).get_feature_names_out()
    assert set(kept) == {"g0", "g1"}


@pytest.mark.parametrize("kind", ["classes", "continuous"])
def test_a_saved_signature_is_a_fitted_estimator(tmp_path, kind):
    x, sheet = cohorts.prognostic()
    signature = jsig.fit(
        jsig.ridge(0.3), x, cohorts.outcome_of(sheet, kind), covariates=sheet[["age"]]
    )
    jsig.save(signature, tmp_path / "s.jsig")
    estimator, table = from_signature(tmp_path / "s.jsig"), x.iloc[:, ::-1].join(sheet["age"])
    expected = jsig.predict(signature, x, covariates=sheet[["age"]]).tolist()
    expected = expected if kind == "classes" else pytest.approx(expected, abs=1e-4)
    assert estimator.predict(table).tolist() == expected
    y = sheet["label" if kind == "classes" else "value"]
    assert cross_val_predict(FrozenEstimator(estimator), table, y, cv=2).tolist() == expected
