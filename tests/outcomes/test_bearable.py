"""Tied times, large offsets, and figures that the data cannot bear."""

import numpy as np
import pandas as pd
import pytest

import jsig
from tests.cohorts import outcome_of, prognostic

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")
MODEL, PLAN = jsig.ridge(0.1), jsig.kfold(3)
X, SHEET = prognostic(90)


def in_years(seed, rows=1500, rate=0.6):
    rng = np.random.default_rng(seed)
    x = rng.normal(size=(rows, 2))
    death = np.ceil(rng.exponential(np.exp(-0.5 * x[:, 0]) / rate))
    end = rng.integers(1, 6, rows)
    return x, jsig.survival(np.minimum(death, end), death <= end), death


def test_survival_and_brier_scores_are_right_with_times_in_whole_years():
    (x, y, _), (new, new_y, death) = in_years(0), in_years(1)
    signature = jsig.fit(jsig.ridge(1e-4), x, y)
    chances = np.asarray(jsig.predict_proba(signature, new, times=[1, 2]))
    assert chances.mean(axis=0) == pytest.approx([(death > 1).mean(), (death > 2).mean()], abs=0.03)
    for column, year in enumerate([1, 2]):
        result, lived = jsig.evaluate(signature, new, new_y).at(year), death > year
        assert result.brier == pytest.approx(((lived - chances[:, column]) ** 2).mean(), abs=0.01)
        assert result.baseline_brier == pytest.approx(lived.var(), abs=0.01)
        assert result.uno_concordance > 0.55


def test_a_cohort_that_lives_longer_is_set_against_its_own_curve_and_told_so():
    new, new_y, death = in_years(1, rate=0.25)
    result = jsig.evaluate(jsig.fit(jsig.ridge(1e-4), *in_years(0)[:2]), new, new_y)
    assert result.at(2).baseline_brier == pytest.approx((death > 2).var(), abs=0.01)
    assert result.at(2).brier > result.at(2).baseline_brier and "calibrat" in " ".join(result.notes)


def test_a_late_horizon_gives_no_figure_for_a_group_that_was_not_followed_so_long():
    rng, is_high = np.random.default_rng(0), np.arange(90) % 2
    x = (4 * is_high + rng.normal(size=(3, 90))).T
    death = rng.exponential(np.where(is_high, 15, 150))
    end = np.where(is_high, 13, rng.uniform(50, 120, 90))
    y = jsig.survival(np.minimum(death, end), death <= end)
    result = jsig.evaluate(jsig.fit(MODEL, x, y), x, y, keep_training=True).at(60)
    assert result.risk_groups["survival"].isna().tolist() == [False, True]
    assert result.risk_groups["events"].sum() == (death <= end.clip(max=60)).sum()
    assert result.brier_interval[1] <= 1


def test_large_offsets_change_nothing():
    def r2(offset):
        return jsig.cross_validate(MODEL, X, jsig.continuous(SHEET["value"] + offset), PLAN).r2

    def added(offset):
        day = (SHEET[["age"]] - 60) * 0.3 + offset
        y = outcome_of(SHEET, "survival")
        return jsig.cross_validate(MODEL, X, y, PLAN, covariates=day).added_value.estimate

    assert r2(1e8) == pytest.approx(r2(0), abs=1e-3)
    assert added(20200115) == pytest.approx(added(0), abs=2e-3)


def test_a_covariate_in_another_unit_is_flagged():
    signature = jsig.fit(MODEL, X, SHEET["label"], covariates=SHEET[["age"]] * 365)
    flags = jsig.predict_details(signature, X, covariates=SHEET[["age"]])["flags"]
    assert flags.str.contains(r"other scale \(age").all()
    one_odd = SHEET[["age"]].mask(np.arange(90)[:, None] == 0, 1) * 365
    assert (
        jsig.predict_details(signature, X, covariates=one_odd)["flags"].iloc[0]
        == "out of range (age)"
    )


def test_numbers_with_a_few_words_among_them_are_not_silently_categories():
    grade = pd.Series(np.arange(90) % 3 + 1, X.index).astype(str).mask(np.arange(90) < 3, "GX")
    result = jsig.cross_validate(MODEL, X, SHEET["label"], PLAN, covariates=grade.to_frame("grade"))
    assert "GX" in " ".join(result.notes)


def test_times_that_only_the_dead_have_are_refused():
    with pytest.raises(ValueError, match="censored"):
        y = jsig.survival(SHEET["time"].where(SHEET["event"] == 1), SHEET["event"])
        jsig.cross_validate(MODEL, X, y, PLAN)
