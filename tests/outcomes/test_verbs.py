"""Survival, values and covariates through the verbs and analyses."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jsig
from tests.cohorts import outcome_of, prognostic

X, SHEET = prognostic()
SURVIVAL, VALUES = outcome_of(SHEET, "survival"), outcome_of(SHEET, "continuous")
PLAN, CLINICAL = jsig.kfold(4, repeats=2), SHEET[["age", "grade"]]
FILTERED = jsig.chain(jsig.top_k("association", k=2), jsig.compound())

pytestmark = pytest.mark.xdist_group("outcomes")


def concordance_in_folds(table):
    right = pairs = 0
    for _, fold in table.groupby(["repeat", "fold"]):
        for one in fold[fold["event"]].itertuples():
            later = fold[(fold.time > one.time) | ((fold.time == one.time) & ~fold.event)]
            right += (later.risk < one.risk).sum() + (later.risk == one.risk).sum() / 2
            pairs += len(later)
    return right / pairs


def test_survival_is_judged_within_folds_and_grouped_by_training_scores():
    result = jsig.cross_validate(FILTERED, X, SURVIVAL, PLAN)
    assert result.concordance == pytest.approx(concordance_in_folds(result.predictions))
    assert result.interval[0] > 0.5 and "concordance" in repr(result)
    assert np.ptp([SHEET["event"].iloc[test].sum() for _, test in result.splits]) <= 1

    train, test = result.splits[0]
    signature = jsig.fit(FILTERED, X.iloc[train], SURVIVAL[train])
    held = result.predictions.query("repeat == 0 and fold == 0")
    groups = jsig.predict_details(signature, X.iloc[test])["risk_group"]
    chances = jsig.predict_proba(signature, X.iloc[test], times=result.horizon)
    assert held["risk_group"].tolist() == groups.tolist()
    assert_allclose(held["survival"], chances.iloc[:, 0], atol=1e-3)
    with pytest.raises(AttributeError, match="main figure is 'concordance'"):
        _ = result.error


def test_r2_is_against_each_training_mean():
    result = jsig.cross_validate(FILTERED, X, VALUES, PLAN)
    value, table = SHEET["value"].to_numpy(), result.predictions
    squares = ((table["value"] - table["predicted"]) ** 2).sum()
    of_mean = sum(((value[test] - value[train].mean()) ** 2).sum() for train, test in result.splits)
    assert result.r2 == pytest.approx(1 - squares / of_mean, abs=1e-5)
    assert result.rmse == pytest.approx(np.sqrt(squares / len(table)), rel=1e-5)


def test_on_noise_nothing_is_found_and_the_verb_goes_under_vmap():
    rng = np.random.default_rng(0)
    x, times = rng.normal(size=(40, 200)), rng.exponential(size=(100, 40))

    def figures(time, event):
        survival = jsig.cross_validate(FILTERED, x, jsig.survival(time, event), jsig.kfold(4))
        return survival.concordance, *survival.interval

    found, low, high = jax.jit(jax.vmap(figures))(times, rng.random(times.shape) < 0.7)
    assert abs(found.mean() - 0.5) < 0.03
    assert ((low < 0.5) & (high > 0.5)).mean() >= 0.92


@pytest.mark.parametrize(
    ("kind", "learner"),
    [("survival", jsig.ridge(1.0)), ("continuous", FILTERED), ("classes", jsig.dlda())],
)
def test_covariates_alone_together_and_in_a_saved_signature(kind, learner, tmp_path):
    y, gappy = outcome_of(SHEET, kind), CLINICAL.mask(CLINICAL.index.to_series() == "s3")
    result = jsig.cross_validate(learner, X, y, PLAN, covariates=gappy)
    alone = jsig.cross_validate(jsig.clinical(), X, y, PLAN, covariates=gappy)
    assert result.clinical._main.estimate == pytest.approx(alone._main.estimate)
    assert result.added_value.estimate == pytest.approx(abs(result._main[1] - alone._main[1]), 1e-4)
    assert "unknown for 1 sample" in repr(result)

    fitted = jsig.fit(learner, X, y, covariates=gappy)
    jsig.save(fitted, tmp_path / "a.jsig", validation=result)
    signature = jsig.load(tmp_path / "a.jsig")
    assert signature.covariate_weights["coefficient"]["age"] > 0
    with pytest.raises(ValueError, match="needs the covariates 'age', 'grade'"):
        jsig.predict(signature, X)
    weights = jsig.export_weights(signature).iloc[:, 0]
    terms = X.assign(age=SHEET["age"], **{"grade: II against I": SHEET["grade"] == "II"})
    by_hand = weights.iloc[0] + terms[weights.index[1:]].astype(float) @ weights.iloc[1:]
    if kind == "classes":
        proba = jsig.predict_proba(signature, X, covariates=SHEET)["poor"]
        assert_allclose(1 / (1 + np.exp(-by_hand)), proba, atol=1e-4)
    else:
        assert_allclose(by_hand, jsig.predict(signature, X, covariates=SHEET), atol=1e-3)
    assert (
        jsig.evaluate(signature, X, y, covariates=SHEET, keep_training=True).added_value.estimate
        > 0
    )


def test_patients_without_an_outcome_are_left_out_and_counted():
    y = jsig.survival(SHEET["time"].mask(SHEET.index.isin(["s0", "s5"])), SHEET["event"])
    with pytest.warns(UserWarning, match="Left out 2 samples with no outcome"):
        result = jsig.cross_validate(FILTERED, X, y, PLAN)
    kept = X.drop(index=["s0", "s5"])
    assert result.n_patients == 58
    expected = jsig.cross_validate(FILTERED, kept, SURVIVAL, PLAN).concordance
    assert result.concordance == pytest.approx(expected)


def test_what_cannot_serve_an_outcome_is_refused():
    with pytest.raises(ValueError, match=r"dlda cannot learn survival\. Recipes that can: ridge"):
        jsig.cross_validate(jsig.recipe("dlda"), X, SURVIVAL)
    with pytest.raises(ValueError, match="leave-one-out has no such pair"):
        jsig.cross_validate(FILTERED, X, SURVIVAL, jsig.loo())
    with pytest.raises(ValueError, match="needs classes"):
        jsig.bootstrap_error(FILTERED, X, VALUES)


def test_permutations_judge_the_concordance_and_the_log_rank_statistic():
    result = jsig.cross_validate(FILTERED, X, SURVIVAL, PLAN).at(risk_groups=3)
    test = jsig.permutation_test(FILTERED, X, SURVIVAL, PLAN, permutations=99, risk_groups=3)
    assert test.observed == pytest.approx(result.concordance)
    assert test.log_rank.observed == pytest.approx(result.log_rank, abs=1e-4)
    assert test.p_value == test.log_rank.p_value == 0.01
    assert abs(test.null.mean() - 0.5) < 0.03


def test_the_test_of_added_value_keeps_the_covariates_link():
    def test(x):
        return jsig.permutation_test(
            jsig.ridge(10.0), x, VALUES, PLAN, permutations=99, covariates=covariates
        )

    covariates = CLINICAL.assign(g0=X["g0"])
    assert (found := test(X)).p_value == 0.01
    # Were the covariates shuffled away from the outcome, the RMSE would be its deviation.
    assert found.null.max() < 0.85 * SHEET["value"].std()
    # Genes that only repeat a covariate add nothing.
    noise = np.random.default_rng(0).normal(size=(10, *X.shape))
    echoes = [(0 * X + own).assign(g0=X["g0"], g1=X["g0"]) for own in noise]
    assert np.mean([test(own).p_value for own in echoes]) > 0.3


def test_curves_use_the_outcomes_measure():
    learner = jsig.chain(jsig.top_k("cox", k=jsig.grid(2, 30)), jsig.compound())
    curve = jsig.validation_curve(learner, X, SURVIVAL, PLAN)
    result = jsig.cross_validate(FILTERED, X, SURVIVAL, PLAN)
    found = curve.loc[2, ["concordance", "interval_low", "interval_high"]]
    assert_allclose(found, [result.concordance, *result.interval], atol=1e-5)
    table = jsig.learning_curve(FILTERED, X, VALUES, sizes=[12, 45], splits=20)
    assert table["training_rmse"][12] < table["rmse"][45] < table["rmse"][12]


def test_a_study_ranks_by_each_outcomes_measure_and_corrects_its_winners():
    learners = {
        "filtered": FILTERED,
        "one": jsig.chain(jsig.top_k("association", k=1), jsig.compound()),
    }
    found = jsig.study({"times": (X, SURVIVAL), "values": (X, VALUES)}, learners, PLAN)
    assert found.mean_ranks.to_dict() == {"filtered": 1, "one": 2}
    expected = jsig.cross_validate(FILTERED, X, SURVIVAL, PLAN).concordance
    winners = found.winners.set_index("measure")
    assert {"brier", "uno_concordance", "rmse"} <= set(winners.index)
    assert found.table["concordance"][0] == winners["own"]["concordance"] == expected
    assert winners["corrected"]["concordance"] <= expected and "1 - R squared" in repr(found)
