import numpy as np
import pytest
from scipy import stats

import jsig
from benchmarks import estimators
from jsig.results.estimates import bates_estimate
from tests import cohorts
from tests.analyses import by_hand
from tests.analyses.by_hand import LEARNER, PLAN, X, Y

Z = stats.norm.ppf(0.975)


def assert_wilson(interval, share, size):
    """Each end is the proportion whose own standard error puts `share` 1.96 away."""
    ends = np.array(interval)
    reach = np.array([-Z, Z]) * np.sqrt(ends * (1 - ends) / size)
    np.testing.assert_allclose(ends - share, reach, atol=1e-3)
    assert ends[0] < ends[1]


@pytest.mark.parametrize(
    ("plan", "size", "thinning"), [(PLAN, 15, 1), (jsig.loo(), 7.5, 0), (jsig.holdout(), 10, 0)]
)
def test_intervals_are_wilsons_on_the_effective_number_of_patients(plan, size, thinning):
    x, y = cohorts.gaussian(sizes=(18, 12), shift=0.6)
    result = jsig.cross_validate(LEARNER, x, y, plan)
    assert_wilson(result.interval, result.error, size)
    assert_wilson(result.sensitivity_interval, result.sensitivity, 0.4 * size)
    assert_wilson(result.specificity_interval, result.specificity, 0.6 * size)

    ends, m, n = np.array(result.auc_interval), 0.4 * size, 0.6 * size
    q1, q2, others = ends / (2 - ends), 2 * ends**2 / (1 + ends), (m + n) / 2 - 1
    variance = (ends * (1 - ends) + others * (q1 + q2 - 2 * ends**2)) / (m * n)
    variance += thinning * (ends * (1 - ends) - (q1 + q2 - 2 * ends**2)) / (m * n)
    np.testing.assert_allclose((ends - result.auc) / np.sqrt(variance), [-Z, Z], 1e-3)


def test_a_test_set_gives_the_conditional_error_on_all_its_patients():
    result = jsig.evaluate(jsig.fit(LEARNER, X, Y), *cohorts.gaussian(shift=1.0, seed=1))
    exact = stats.binomtest(round(30 * result.error), 30).proportion_ci(method="wilson")
    assert result.interval == pytest.approx(tuple(exact))
    assert result.error_kind == "conditional" and "Test set of 30 samples" in str(result)


def test_in_a_small_simulation_the_default_covers_and_the_spread_of_folds_does_not():
    setting = estimators.Setting(1, 40, "weak")
    table = estimators.simulate(setting, 200, [estimators.cross_validated])
    coverage = table.groupby(["quantity", "method"]).covers.mean()
    # Each has a standard error of 1.5 points.
    offered = coverage.loc[:, list(estimators.PLANS)]
    assert offered.min() >= 0.91 and offered.mean() >= 0.95
    assert coverage["error", "spread of folds"] < 0.7


def test_the_simulations_truth_is_what_new_patients_show():
    setting = estimators.Setting(1, 40, "weak")
    study = next(setting.studies(1))
    y = np.arange(40_000) % 2
    new = np.random.default_rng(0).normal(size=(len(y), len(study.means))) + np.outer(
        y, study.means
    )
    rows, train = np.r_[study.x, new], np.arange(40)
    genes = by_hand.ranking(train, study.x, study.y)[:10]
    missed = by_hand.missed(train, genes, rows, np.r_[study.y, y])[40:]
    truth = estimators.truth(setting, study)
    assert truth["error"] == pytest.approx(missed.mean(), abs=0.01)
    assert truth["sensitivity"] == pytest.approx(1 - missed[y == 1].mean(), abs=0.01)


def test_bates_equals_its_algorithm_written_out():
    found = jsig.bates_interval(LEARNER, X, Y, folds=3, repeats=2)
    tests = [test for _, test in jsig.cross_validate(LEARNER, X, Y, PLAN).splits]

    def errors_in(tested, also_out=()):
        return by_hand.missed(np.setdiff1d(np.arange(30), [*tested, *also_out]))[tested]

    inner, outer = [], []
    for folds in (tests[:3], tests[3:]):
        for held in folds:
            inner.append(np.concatenate([errors_in(f, held) for f in folds if f is not held]))
            outer.append(errors_in(held))
    gaps = [
        (a.mean() - b.mean()) ** 2 - b.var(ddof=1) / 10 for a, b in zip(inner, outer, strict=True)
    ]
    nested, plain = np.mean(inner), np.mean(outer)
    inflation = np.sqrt(np.clip(np.mean(gaps) * 2 / 3 / (np.var(inner) / 30), 1, 3))
    error = nested - (1 + 1 / 3) * (nested - plain)
    angles = np.arcsin(np.sqrt(error)) + np.array([-Z, Z]) * inflation / np.sqrt(4 * 30)
    assert (found.error, found.inflation) == pytest.approx((error, inflation))
    assert found.interval == pytest.approx(np.sin(angles) ** 2)


@pytest.mark.parametrize(
    ("outer", "squared"), [(2, 1), (4, (0.2**2 - 0.24 / 9) * 2 / 3 / (0.16 / 30)), (10, 3)]
)
def test_bates_inflation_stays_between_one_and_the_root_of_the_folds(outer, squared):
    wrong = np.where(np.eye(3), outer, 2)[None]
    assert bates_estimate(wrong, np.full((1, 3), 10))[1] ** 2 == pytest.approx(squared)


def test_bates_is_finite_without_errors_and_refuses_a_class_of_two():
    error, _, (low, high) = bates_estimate(np.zeros((1, 3, 3)), np.full((1, 3), 10))
    assert error == low == 0 < high < 0.1
    with pytest.raises(ValueError, match="each class needs 3 patients"):
        jsig.bates_interval(LEARNER, *cohorts.gaussian(sizes=(28, 2)), folds=3, repeats=2)
