import numpy as np
import pytest
from sklearn.base import clone
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, GroupKFold, StratifiedKFold, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

import jsig
from jsig.numerics.batching import traced_for
from jsig.sklearn import Classifier, Transformer
from tests import cohorts


@pytest.mark.filterwarnings(
    "ignore::sklearn.exceptions.SkipTestWarning", "ignore:Unlike the training"
)
@pytest.mark.parametrize("estimator", [Classifier(jsig.dlda()), Transformer()], ids=repr)
def test_it_passes_scikit_learn_s_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(r["status"] == "passed" for r in results) > 40


def test_inner_settings_are_nested_parameters():
    learner = jsig.chain(jsig.top_k("t", k=20), jsig.top_k("f", k=5), jsig.svm(kernel="rbf"))
    estimator = Classifier(learner)
    assert estimator.get_params()["learner__top_k-2__k"] == 5
    changes = {"learner__top_k-1__k": 30, "learner__c": 2, "learner__svm__kernel__gamma": 0.5}
    changed = clone(estimator).set_params(**changes).learner
    svm = jsig.svm(2.0, kernel=jsig.rbf_kernel(0.5))
    assert changed == jsig.chain(jsig.top_k("t", k=30), jsig.top_k("f", k=5), svm)
    assert estimator.learner is learner
    assert Classifier("dlda").set_params(learner__folds=3).learner.plan == jsig.kfold(3)
    fixed = Classifier("lasso").set_params(learner__penalty=0.1).learner
    assert fixed == jsig.lasso(0.1, relative=True)
    for name, value, cause in [
        ("k", 3, "several"),
        ("depth", 3, "no setting"),
        ("c", -1, "above 0"),
    ]:
        with pytest.raises(ValueError, match=cause):
            estimator.set_params(**{f"learner__{name}": value})


def test_a_grid_search_over_a_pipeline_with_weights():
    x, y = cohorts.named(*cohorts.gaussian(shift=1.0))
    weight, grid = np.linspace(0.5, 2, 30), {"transformer__step__k": [2, 6]}
    ours = make_pipeline(Transformer(jsig.top_k("f", k=2)), Classifier(jsig.ridge(0.1)))
    search = GridSearchCV(ours.set_output(transform="pandas"), grid, cv=3, scoring="neg_log_loss")
    search.fit(x, y, classifier__sample_weight=weight)
    kept = (
        SelectKBest(k=search.best_params_["transformer__step__k"]).fit(x, y).get_feature_names_out()
    )
    assert set(search.best_estimator_[0].get_feature_names_out()) == set(kept)
    signature = jsig.fit(jsig.ridge(0.1), x[kept], y, weight=weight)
    np.testing.assert_allclose(search.predict_proba(x), jsig.predict_proba(signature, x), atol=1e-3)


def test_shares_of_a_fold_count_as_whole_samples():
    x, y = cohorts.gaussian(shift=0.3)
    plain, shared = (
        cross_val_predict(Classifier(jsig.dlda()), x, y, cv=3, method="predict_proba", params=own)
        for own in ({}, {"sample_weight": np.full(len(y), 1 / len(y))})
    )
    np.testing.assert_allclose(shared, plain, atol=1e-6)


def test_a_splitter_gives_the_folds_that_scikit_learn_uses():
    x, y = cohorts.named(*cohorts.gaussian(shift=0.5))
    splitter = StratifiedKFold(3, shuffle=True, random_state=0)
    theirs = cross_val_predict(Classifier(jsig.dlda()), x, y, cv=splitter, method="predict_proba")
    ours = jsig.cross_validate(jsig.dlda(), x, y, splitter)
    np.testing.assert_allclose(ours.probabilities, theirs, atol=1e-4)


def test_a_splitter_is_given_the_groups():
    (x, y), groups = cohorts.gaussian(), np.arange(30) // 2
    result = jsig.cross_validate(jsig.dlda(), x, y, GroupKFold(3), groups=groups)
    expected = [test.tolist() for _, test in GroupKFold(3).split(x, y, groups)]
    assert [test.tolist() for _, test in result.splits] == expected


def test_it_computes_in_float64_except_on_a_tpu():
    x, y = cohorts.gaussian()
    assert Classifier(jsig.dlda()).fit(x, y).predict_proba(x).dtype == np.float64
    with traced_for("tpu"):
        assert Classifier(jsig.dlda()).fit(x, y).predict_proba(x).dtype == np.float32
