import json

import numpy as np
import pytest
from scipy import stats

import jsig
from jsig.results.estimates import holm
from tests import cohorts
from tests.analyses import by_hand
from tests.analyses.by_hand import LEARNER, PLAN, X, Y

RIVALS = {"four": LEARNER, "all": jsig.dlda()}


def differences(splits):
    """For each split and tested row: 1 if only "four" errs, -1 if only "all" does."""
    return [
        (by_hand.missed(train).astype(int) - by_hand.missed(train, np.arange(40)))[test]
        for train, test in splits
    ]


def test_differences_get_the_corrected_t_test_on_shared_splits():
    compared = jsig.compare(RIVALS, X, Y, PLAN)
    four, every = compared.results.values()
    np.testing.assert_equal(four.splits, every.splits)
    per_fold = np.mean(differences(four.splits), axis=1)
    spread = np.sqrt(per_fold.var(ddof=1) * (1 / 6 + 10 / 20))
    p_value = 2 * stats.t.sf(abs(per_fold.mean()) / spread, 5)
    row = compared.differences.loc["four", "all"]
    assert list(row) == pytest.approx([four.error - every.error, spread, p_value, p_value])
    assert "picking the" in str(compared)
    assert json.loads(json.dumps(compared.to_dict()))["best"] == compared.table.error.idxmin()


@pytest.mark.parametrize("copies", [1, 2])
def test_one_test_set_or_folds_that_agree_exactly_get_mcnemars_test(copies):
    splits = [(np.arange(12), np.arange(12, 30))]
    own = differences(splits)[0]
    assert own.sum()
    expected = stats.binomtest((own > 0).sum(), (own != 0).sum()).pvalue
    found = jsig.compare(RIVALS, X, Y, splits * copies).differences.iloc[0]
    assert (found.difference, found.p_value) == pytest.approx((own.mean(), expected))


def test_a_learner_does_not_differ_from_itself_and_picking_it_costs_nothing():
    compared = jsig.compare([LEARNER, LEARNER], X, Y, PLAN)
    assert compared.differences.p_value.item() == 1 and compared.best == "learner 1"
    assert compared.reported.error == pytest.approx(compared.results["learner 1"].error)


def test_on_noise_the_winner_flatters_itself_and_the_reported_figure_does_not():
    learners = [jsig.chain(jsig.top_k("t", k=k, max_k=40), jsig.dlda()) for k in (1, 3, 10, 40)]
    found = [
        jsig.compare(learners, *cohorts.gaussian(shift=0, seed=seed), jsig.kfold(6))
        for seed in range(40)
    ]
    assert np.mean([own.table.error.min() for own in found]) < 0.45
    assert np.mean([own.reported.error for own in found]) == pytest.approx(0.5, abs=0.05)


def test_any_metric_can_pick_and_every_one_is_corrected():
    compared = jsig.compare(RIVALS, X, Y, PLAN, metric="Brier")
    briers = {name: result.brier for name, result in compared.results.items()}
    assert compared.best == min(briers, key=briers.get)
    assert abs(compared.differences.difference.item()) == pytest.approx(
        np.ptp([*briers.values()]), 1e-4
    )
    alike = jsig.compare([LEARNER, LEARNER], X, Y, PLAN, metric="auc").corrected
    assert len(alike) == 6
    np.testing.assert_allclose(alike["corrected"], alike["own"], atol=1e-6)
    with pytest.raises(ValueError, match="metric must be one of error"):
        jsig.compare(RIVALS, X, Y, PLAN, metric="rmse")


def test_each_fold_picks_by_the_other_folds_alone():
    compared = jsig.compare(RIVALS, X, Y, jsig.kfold(6), key=1)
    splits, genes, missed = compared.results["all"].splits, [None, np.arange(40)], []
    for at, (train, test) in enumerate(splits):
        inner = [(np.setdiff1d(train, own), own) for _, own in splits[:at] + splits[at + 1 :]]
        errors = [sum(by_hand.missed(a, own)[b].sum() for a, b in inner) for own in genes]
        missed += list(by_hand.missed(train, genes[np.argmin(errors)])[test])
    assert compared.reported.error == pytest.approx(np.mean(missed))


def test_without_the_nested_pick_there_is_no_figure_to_report():
    compared = jsig.compare(RIVALS, X, Y, PLAN, nested=False)
    assert compared.reported is None and "no figure to report" in str(compared)


def test_holm_steps_down_and_never_reverses_the_order():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(("learners", "message"), [("pam", "two or more"), (["pam"] * 2, "named")])
def test_one_learner_or_one_name_is_refused(learners, message):
    with pytest.raises(ValueError, match=message):
        jsig.compare(learners, X, Y)
