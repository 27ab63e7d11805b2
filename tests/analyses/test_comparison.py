import json

import numpy as np
import pytest
from scipy import stats

import jsig
from jsig.outcomes.measures import Measure
from jsig.results.estimates import holm
from jsig.results.picking import Picks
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
    assert compared.honest_error > compared.table.error.min() and "picking the" in str(compared)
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
    assert compared.honest_error == pytest.approx(compared.results["learner 1"].error)


def test_picking_the_best_of_twenty_coins_errs_half_the_time():
    rng, lowest, honest = np.random.default_rng(0), [], []
    for _ in range(40):
        coins = [Measure(wrong, np.ones(50)) for wrong in rng.integers(2, size=(20, 50))]
        picks = Picks(coins, rng)
        lowest.append(coins[picks.best].estimate)
        honest.append(picks.corrected(coins).estimate)
    assert np.mean(lowest) < 0.4 and np.mean(honest) == pytest.approx(0.5, abs=0.03)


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


def test_nested_picking_is_the_cross_validation_of_best_of():
    compared = jsig.compare(RIVALS, X, Y, PLAN, nested=True)
    contest = jsig.cross_validate(jsig.best_of(*RIVALS.values()), X, Y, PLAN)
    assert compared.is_nested and compared.honest_error == contest.error


def test_holm_steps_down_and_never_reverses_the_order():
    np.testing.assert_allclose(holm(np.array([0.04, 0.01, 0.03, 0.6])), [0.09, 0.04, 0.09, 0.6])


@pytest.mark.parametrize(("learners", "message"), [("pam", "two or more"), (["pam"] * 2, "named")])
def test_one_learner_or_one_name_is_refused(learners, message):
    with pytest.raises(ValueError, match=message):
        jsig.compare(learners, X, Y)
