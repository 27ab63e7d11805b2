import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jsig
from tests import cohorts
from tests.analyses import by_hand
from tests.analyses.by_hand import LEARNER, PLAN, X, Y


def test_the_table_and_the_test_agree_with_pandas_and_scipy():
    y = pd.Series(["ill"] * 9 + ["well"] * 3 + ["ill"] * 4 + ["well"] * 8).rename("s{}".format)
    batch = pd.Series(["Oslo"] * 12 + ["Bern"] * 12, y.index)
    found, table = jsig.batch_confounding(y, batch[::-1]), pd.crosstab(batch, y)
    np.testing.assert_equal(found.table.loc[table.index].to_numpy(), table.to_numpy())
    assert found.cramers_v == pytest.approx(stats.contingency.association(table))
    assert found.p_value == pytest.approx(stats.fisher_exact(table).pvalue, abs=0.02)
    assert (found.batch_error, found.majority_error) == pytest.approx((7 / 24, 11 / 24))
    assert not found.predicts_label

    # Replicates are no further evidence, unless they are passed off as patients.
    rows = np.arange(24).repeat(4)
    y, batch = y.to_numpy()[rows], batch.to_numpy()[rows]
    assert jsig.batch_confounding(y, batch, groups=rows).to_dict() == found.to_dict()
    assert jsig.batch_confounding(y, batch).predicts_label


def test_a_batch_that_fixes_the_label_is_called_out_even_in_a_tiny_study():
    assert "cannot tell the two apart" in jsig.batch_confounding([0, 0, 1, 1], list("aabb")).verdict
    assert not jsig.batch_confounding(Y, np.zeros(30)).predicts_label


def test_holding_out_centres_exposes_a_signature_of_the_centre():
    centre = np.arange(30) // 5
    x = cohorts.gaussian(shift=0)[0] + 4 * np.random.default_rng(0).normal(size=(6, 40))[centre]
    y, learner = centre % 2, jsig.dlda()
    with pytest.warns(UserWarning, match="The batch predicts the label"):
        mixed = jsig.cross_validate(learner, x, y, PLAN, batch=centre)
        apart = jsig.cross_validate(learner, x, y, jsig.leave_one_batch_out(), batch=centre)
    assert mixed.error < 0.1 and apart.error > 0.4 and "predicts the label" in str(mixed)


def test_each_batch_is_held_out_once_and_takes_its_patients_with_it():
    batch, patient = np.arange(30) // 10, np.r_[np.arange(29), 0]
    y = np.r_[Y[:29], 1 - Y[0]]
    plan = jsig.leave_one_batch_out()
    result = jsig.cross_validate(LEARNER, X, y, plan, batch=batch, groups=patient)
    assert [set(batch[test]) for _, test in result.splits] == [{0}, {1}, {2}]
    assert [len(train) for train, _ in result.splits] == [19, 20, 19]
    missed = [by_hand.missed(train, y=y)[test] for train, test in result.splits]
    assert result.error == pytest.approx(np.mean(missed))
    assert "30 samples from 29 groups" in str(result)


def test_leaving_out_batches_needs_batches_and_two_classes_to_train_on():
    with pytest.raises(ValueError, match="pass batch="):
        jsig.cross_validate(LEARNER, X, Y, jsig.leave_one_batch_out())
    with pytest.raises(ValueError, match="only one class to train on"):
        jsig.cross_validate(LEARNER, X, Y, jsig.leave_one_batch_out(), batch=Y)
