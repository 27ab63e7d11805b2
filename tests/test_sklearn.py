import numpy as np
import pytest
from sklearn.model_selection import GroupKFold, StratifiedKFold, cross_val_predict
from sklearn.utils.estimator_checks import check_estimator

import jsig
from jsig.numerics.batching import traced_for
from jsig.sklearn import Classifier
from tests import cohorts


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_it_passes_scikit_learn_s_checks():
    results = check_estimator(Classifier(jsig.dlda()), on_fail=None)
    assert [(r["check_name"], r["exception"]) for r in results if r["status"] == "failed"] == []
    assert sum(r["status"] == "passed" for r in results) > 40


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
