"""Effects, calibration, net benefit, pooling and sample sizes."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import jsig
from jsig.numerics.pooling import IDENTITY, pooled
from tests.cohorts import outcome_of, prognostic

pytestmark = pytest.mark.xdist_group("effects")

# By `python benchmarks/clinical_agreement.py --fixture`: survival, rms, metafor and dcurves.
PEERS = json.loads(Path(__file__).with_name("from_peers.json").read_text())
X, SHEET = prognostic(90)
KINDS = ["survival", "classes", "continuous"]
COMPOUND = jsig.chain(jsig.top_k("association", k=2), jsig.compound())


def judged(kind, weights=None, **given):
    signature = jsig.from_weights(weights or {"g0": 1, "g1": 1}, kind)
    return jsig.evaluate(signature, jsig.Cohort(X, outcome_of(SHEET, kind), **given))


@pytest.fixture(scope="module")
def ours(script):
    agreement = script("clinical_agreement")
    return agreement.figures(*agreement.simulated())[0]


@pytest.mark.parametrize("figure", PEERS)
def test_with_ties_and_unknown_covariates_a_figure_is_the_peers(ours, figure):
    assert_allclose(ours[figure], np.array(PEERS[figure], float), rtol=2e-4, atol=1e-5)


def test_tests_hold_their_level_and_intervals_cover(script):
    shares = script("clinical_estimates").external("survival", 90, 60, np.random.default_rng(0))
    assert shares.filter(like="level").max() <= 0.15 and shares.filter(like="covers").min() >= 0.85


@pytest.mark.parametrize("spread", [0.1, 0.4])
def test_the_prediction_interval_holds_the_next_cohort(spread):
    rng, chances = np.random.default_rng(0), []
    for error in rng.uniform(0.08, 0.25, (150, 5)):
        y = rng.normal(0, np.hypot(error, spread))
        ends = pooled(np.c_[y, y - 1.96 * error, y + 1.96 * error], IDENTITY).prediction_interval
        chances.append(np.diff(scipy.stats.norm.cdf(ends, scale=spread)))
    assert 0.92 < np.mean(chances) < 0.99


@pytest.mark.parametrize("kind", KINDS)
def test_the_pooled_figure_is_the_headline_of_cohorts_but_not_of_batches(kind):
    cohorts, batches = (judged(kind, **{name: SHEET["centre"]}) for name in ("cohort", "batch"))
    name, told = cohorts.to_frame().columns[0], cohorts.to_dict()
    assert getattr(cohorts, name) == told[name] == told["pooled"]["estimate"]
    assert list(cohorts.interval) == told["pooled"]["interval"]
    assert cohorts.by_batch[name].min() < told[name] < cohorts.by_batch[name].max()
    assert told["pooled"]["prediction_interval"] is None and "takes 4 cohorts" in str(cohorts)
    assert batches.interval == judged(kind).interval and batches.pooled == cohorts.pooled
    json.dumps(told, allow_nan=False)


def test_a_cohorts_own_level_changes_no_comparison():
    own, other = (jsig.from_weights({gene: 1}, "survival") for gene in ("g0", "g1"))
    y, shifted = outcome_of(SHEET, "survival"), X.add(6 * (SHEET["centre"] == "west"), axis=0)
    first, second = (
        jsig.evaluate(
            own,
            jsig.Cohort(x, y, cohort=SHEET["centre"], groups=False),
            against={"b": other, "copy": own},
        )
        for x in (X, shifted)
    )
    for figure in ("differences", "effects", "auc", "log_rank"):
        assert_allclose(getattr(first, figure), getattr(second, figure), 1e-4)
    assert jsig.sample_size(first, 0.1) == jsig.sample_size(second, 0.1)
    assert first.to_dict()["against"]["copy"]["adjusted_for_each_other"]["this"]["estimate"] is None


@pytest.mark.filterwarnings("ignore::RuntimeWarning")  # SciPy's kurtosis of two or three patients
def test_the_log_rank_test_compares_patients_within_cohorts():
    result = judged("survival", cohort=SHEET["centre"])
    tests = result.predictions.assign(centre=SHEET["centre"].to_numpy())
    excess = variance = 0
    for (centre, time), dead in tests[tests["event"] > 0].groupby(["centre", "time"]):
        at_risk = tests[(tests["centre"] == centre) & (tests["time"] >= time)]
        high = (at_risk["risk_group"] == "high").sum()
        drawn = scipy.stats.hypergeom(len(at_risk), high, len(dead))
        if len(at_risk) > 1:
            excess += (dead["risk_group"] == "high").sum() - drawn.mean()
            variance += drawn.var()
    assert result.log_rank == pytest.approx(excess / variance**0.5, rel=1e-5)
    assert result.log_rank != pytest.approx(judged("survival").log_rank, rel=1e-3)


def test_a_cohort_without_events_or_with_one_class_is_left_out_of_the_pool():
    is_west = SHEET["centre"] == "west"
    sheet = SHEET.assign(
        event=SHEET["event"].mask(is_west, 0), label=SHEET["label"].mask(is_west, "good")
    )
    for kind, ratio in [("survival", "hazard_ratio"), ("classes", "odds_ratio")]:
        cohort = jsig.Cohort(X, outcome_of(sheet, kind), cohort=SHEET["centre"])
        horizon = {"horizon": 3} if kind == "survival" else {}
        told = jsig.evaluate(jsig.from_weights({"g0": 1}, kind), cohort, **horizon).to_dict()
        assert (
            told["pooled"][ratio]["cohorts"] == told["pooled"]["calibration_slope"]["cohorts"] == 2
        )
        assert told["batches"]["west"][ratio]["estimate"] is None


def test_cohorts_without_an_error_pool_to_none():
    labels = X["g0"] > 0
    signature = jsig.from_weights({"g0": 1}, "classes")
    result = jsig.evaluate(signature, jsig.Cohort(X, labels, cohort=SHEET["centre"]))
    assert result.error == 0 and result.interval[1] > 0
    assert result.odds_ratio.estimate == np.inf and result.odds_ratio.p_value < 1e-10
    assert result.to_dict()["odds_ratio"]["estimate"] is None and "unbounded" in str(result)


def test_a_level_without_events_leaves_the_scores_ratio_alone():
    is_rare = (SHEET["event"] == 0) & (np.arange(90) < 40)
    site = pd.DataFrame({"site": np.where(is_rare, "b", "a")}, X.index)
    result = judged("survival", covariates=site)
    rest = jsig.evaluate(
        jsig.from_weights({"g0": 1, "g1": 1}, "survival"),
        X[~is_rare],
        outcome_of(SHEET[~is_rare], "survival"),
    )
    spread = (X["g0"] + X["g1"]).std()
    assert np.log(result.adjusted.estimate) / spread == pytest.approx(
        rest.calibration_slope.estimate, 1e-4
    )
    assert result.effects.loc["site: b against a", "adjusted"] == 0


def test_a_score_that_repeats_a_covariate_adds_nothing():
    result = judged("survival", {"g0": 2}, covariates=X[["g0"]])
    assert np.isnan(result.adjusted.estimate) and result.adds_to_covariates is False


def test_the_verdict_finds_what_the_difference_in_concordance_misses():
    x, sheet = prognostic(180, effect=0.3, seed=1)
    cohort = jsig.Cohort(x, outcome_of(sheet, "survival"), covariates=sheet[["age"]])
    half = np.arange(180) < 90
    result = jsig.evaluate(
        jsig.fit(COMPOUND, cohort.take(half).replace(x=x.iloc[:90, :2])), cohort.take(~half)
    )
    assert result.added_value.interval[0] < 0 and result.adjusted.p_value < 0.05
    assert result.adds_to_covariates and "The features add to age" in str(result)


@pytest.mark.parametrize("covariates", [None, SHEET[["age"]]], ids=["alone", "adjusted"])
def test_cross_validated_scores_get_p_values_from_permutations_alone(covariates):
    cohort = jsig.Cohort(X, outcome_of(SHEET, "survival"), covariates=covariates)
    plain = jsig.cross_validate(COMPOUND, cohort, jsig.kfold(3))
    assert plain.effects.filter(like="p_value").isna().all(axis=None)
    (permuted,) = jsig.validate(cohort, COMPOUND, jsig.kfold(3), permutations=19).results.values()
    tested = permuted.adjusted or permuted.hazard_ratio
    assert tested.p_value == 0.05 and tested[:2] == (plain.adjusted or plain.hazard_ratio)[:2]
    assert (permuted.hazard_ratio.p_value is None) == (covariates is not None)


def test_a_roc_curve_at_the_horizon_has_the_area_of_the_auc():
    result = judged("survival").at(3)
    curve = jsig.roc_curve(result)
    area = np.trapezoid(curve["sensitivity"], curve["false_positive_rate"])
    assert area == pytest.approx(result.auc, 1e-6)


def test_another_prevalence_is_like_repeating_the_controls():
    signature, y = jsig.from_weights({"g0": 1, "(intercept)": 0}, "classes"), SHEET["label"]
    rows = np.r_[np.arange(90), np.flatnonzero(y == "good")]
    moved = jsig.from_weights({"g0": 1, "(intercept)": -np.log(2)}, "classes")
    doubled = jsig.evaluate(
        moved, X.iloc[rows].reset_index(drop=True), y.to_numpy()[rows], groups=False
    )
    share = (y.iloc[rows] == "poor").mean()
    found = jsig.decision_curve(jsig.evaluate(signature, X, y), prevalence=share)
    assert_allclose(found, jsig.decision_curve(doubled), atol=1e-9)


def test_rivals_are_compared_by_patient():
    own, other = (jsig.from_weights({g: 1, "(intercept)": 0}, "classes") for g in ("g0", "g2"))
    y, bare = SHEET["label"], jsig.from_weights({"g2": 1}, "classes")
    result = jsig.evaluate(own, X, y, against={"bare": bare})
    assert result.differences.index.tolist() == [("bare", "auc")] and "Of bare: The" in str(result)
    result = jsig.evaluate(own, X, y, against={"noise": other})
    auc = [roc_auc_score(y == "poor", X[gene]) for gene in ("g0", "g2")]
    assert result.differences.loc[("noise", "auc"), "difference"] == pytest.approx(
        auc[0] - auc[1], abs=1e-6
    )
    first, second = ((X[gene] > 0) == (y == "poor") for gene in ("g0", "g2"))
    exact = scipy.stats.binomtest(int((first & ~second).sum()), int((first != second).sum()))
    assert result.differences.loc[("noise", "error"), "p_value"] == pytest.approx(exact.pvalue)


def test_a_rivals_training_patients_are_left_out_for_all():
    y = outcome_of(SHEET, "survival")
    trained = jsig.fit(COMPOUND, jsig.Cohort(X, y).take(np.arange(90) < 30))
    result = jsig.evaluate(jsig.from_weights({"g0": 1}, "survival"), X, y, against={"b": trained})
    assert result.n_patients == result.against["b"].n_patients == 60
    assert result.horizon == result.against["b"].horizon
    with pytest.raises(ValueError, match=r"Cannot compare with b\. It predicts survival"):
        jsig.evaluate(
            jsig.from_weights({"g0": 1}, "classes"), X, SHEET["label"], against={"b": trained}
        )


@pytest.mark.parametrize(
    ("kind", "metric"),
    [("survival", None), ("survival", "slope"), ("classes", None), ("classes", "auc")],
)
def test_half_the_width_is_reached_by_the_cohort_as_many_times_over(kind, metric):
    result = judged(kind)
    ends = (
        result.calibration_slope.interval
        if metric == "slope"
        else result.auc_interval
        if metric
        else result.interval
    )
    size = jsig.sample_size(result, np.ptp(ends) / 2, metric)
    assert 340 < size.patients < 385
    share = (SHEET["event"] if kind == "survival" else SHEET["label"] == "poor").mean()
    assert size.events == pytest.approx(share * size.patients, abs=1)


def test_an_errors_sample_size_is_wilsons():
    result = judged("classes")
    size = jsig.sample_size(result, 0.02).patients
    assert size == pytest.approx(4 * 1.96**2 * result.error * (1 - result.error) / 0.02**2, 2e-3)
    with pytest.raises(ValueError, match="would take over"):
        jsig.sample_size(result, 1e-5)


def test_random_sets_beat_random_genes_but_not_planted_ones(script):
    estimates, rng = script("clinical_estimates"), np.random.default_rng(0)
    assert estimates.random("survival", "random", 30, rng).max() <= 0.2
    assert estimates.random("survival", "planted", 5, rng)["verdict"] == 1


def test_each_way_of_scoring_a_set_is_what_it_says():
    signature, y = jsig.from_weights({"g0": 1, "g1": 2, "g2": -1}, "classes"), SHEET["label"]
    x = X.assign(g1=X["g1"] + X["g0"])
    found = jsig.random_signatures(signature, x, y, count=20)
    scaled = jsig.scale_cohorts(x).iloc[:, :3]
    weighted = roc_auc_score(y == "poor", scaled @ ([1, 2, -1] * x.iloc[:, :3].std()))
    component = roc_auc_score(y == "poor", np.linalg.svd(scaled)[0][:, 0])
    expected = [weighted, max(component, 1 - component)]
    assert_allclose(found.observed[["the same weights", "first component"]], expected, atol=1e-3)
    with pytest.raises(ValueError, match="from one to half of them"):
        jsig.random_signatures(signature, x.iloc[:, :5], y)


@pytest.mark.parametrize("kind", ["survival", "continuous"])
def test_a_patients_visits_are_not_taken_for_patients(script, kind):
    shares = script("clinical_estimates").visits(kind, 40, 4, 100, np.random.default_rng(0))
    assert shares.filter(like="level").max() <= 0.11 and shares.filter(like="covers").min() >= 0.88


def test_with_visits_the_interval_is_that_of_leaving_out_each_patient():
    rng, patient = np.random.default_rng(0), np.arange(60) // 4
    score, value = rng.normal(size=(2, 15))[:, patient] + rng.normal(0, 0.1, (2, 60))
    signature = jsig.from_weights({"g": 1, "(intercept)": 0}, "continuous")
    result = jsig.evaluate(
        signature, pd.DataFrame({"g": score}), jsig.continuous(value), groups=patient
    )
    slope = np.polyfit(score, value, 1)[0]
    others = [np.polyfit(score[patient != own], value[patient != own], 1)[0] for own in range(15)]
    reach = scipy.stats.t(14).ppf(0.975) * np.linalg.norm(others - slope)
    assert_allclose(result.calibration_slope.interval, [slope - reach, slope + reach], atol=1e-4)
    assert jsig.sample_size(result, reach, "slope").patients == pytest.approx(4 * 15, abs=1)


@pytest.mark.parametrize("kind", ["survival", "continuous"])
def test_replicates_change_no_figure(kind):
    rows = np.repeat(np.arange(90), np.where(X["g0"] > 0.5, 4, 1))
    x, sheet = (own.iloc[rows].reset_index(drop=True) for own in (X, SHEET))
    signature = jsig.from_weights({"g0": 1, "g1": 1}, kind)
    once, often = judged(kind), jsig.evaluate(signature, x, outcome_of(sheet, kind), groups=rows)
    assert_allclose(often.table, once.table, 1e-4)
    assert_allclose(often.effects, once.effects, 1e-3)
    if kind == "continuous":
        assert_allclose(often.calibration_in_the_large[1], once.calibration_in_the_large[1], 1e-4)


def test_patients_who_share_one_genes_value_are_no_replicates():
    signature = jsig.from_weights({"g0": 1}, "survival")
    assert "replicates" not in str(
        jsig.evaluate(signature, X.round(2), outcome_of(SHEET, "survival"))
    )


def test_a_reversed_score_is_called_so_and_no_intercept_gives_no_decision_curve():
    result = judged("classes", {"g0": -1, "g1": -1}, covariates=SHEET[["age"]], positive="poor")
    assert "points the wrong way" in str(result) and not result.adds_to_covariates
    assert "decision_curve" not in result.to_dict()
    with pytest.raises(ValueError, match="without their intercept"):
        jsig.decision_curve(result)
