"""Printed weights as signatures, and signatures recalibrated for another cohort."""

import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jsig
from tests.cohorts import outcome_of, prognostic

pytestmark = [
    pytest.mark.xdist_group("imported"),
    pytest.mark.filterwarnings("ignore::UserWarning"),
]

X, SHEET = prognostic(60)
NEW, NEW_SHEET = prognostic(60, effect=0.6, seed=1)
THREE = pd.cut(SHEET["value"], 3, labels=["a = b", "b; c", "d."]).astype(str)
RIDGE = jsig.chain(jsig.top_k("association", k=3), jsig.ridge(0.05))
WEIGHTS = {"g0": 0.5, "g1": -1.25}
SCORE = NEW[list(WEIGHTS)] @ pd.Series(WEIGHTS)


def clinical(sheet):
    return sheet[["age", "grade"]].mask(np.eye(len(sheet), 2, dtype=bool))


def table(signature, x=NEW, **given):
    given |= {"covariates": clinical(NEW_SHEET)} if signature.covariates else {}
    given |= {"at": [0.1, 2, 5.55], "risk_groups": 3} if signature.outcome == "survival" else {}
    cohort = jsig.Cohort(x, covariates=given.pop("covariates", None))
    return jsig.predict_table(signature, cohort, **given).drop(columns="flags")


def assert_same(first, second):
    pd.testing.assert_frame_equal(first, second, check_dtype=False, atol=2e-4, rtol=2e-4)


@pytest.mark.parametrize(
    ("learner", "y", "given"),
    [
        (RIDGE, outcome_of(SHEET, "survival"), {"covariates": clinical(SHEET)}),
        (jsig.chain(jsig.clip(floor=20), jsig.log(), RIDGE), outcome_of(SHEET, "continuous"), {}),
        (
            jsig.at_specificity(RIDGE, 0.95, plan=jsig.kfold(3)),
            SHEET["label"],
            {"positive": "good"},
        ),
        (jsig.chain(jsig.log_cpm(), RIDGE), THREE, {}),
        (RIDGE, SHEET["label"], {"cohort": SHEET["centre"]}),
    ],
    ids=["baseline and covariates", "logs", "cut-off", "three classes of counts", "ranks"],
)
def test_what_jsig_prints_goes_back_in(learner, y, given, tmp_path):
    x, new = np.exp2(X + 6), np.exp2(NEW + 6)
    signature = jsig.fit(learner, jsig.Cohort(x, y, **given))
    jsig.export_weights(signature, tmp_path / "weights.csv")
    (tmp_path / "shown.txt").write_text(f"{signature}\n\n{jsig.formula(signature)}\n")
    for name in ("weights.csv", "shown.txt"):
        jsig.save(jsig.from_weights(tmp_path / name), tmp_path / "again.jsig")
        again = jsig.load(tmp_path / "again.jsig")
        assert_same(table(again, new), table(signature, new))
    assert_same(table(jsig.from_weights(jsig.formula(again)), new), table(signature, new))


@pytest.mark.parametrize(
    "text",
    [
        "feature\tweight\ng0\t0.5\ng1\t-1.25\n",
        "Table 2\r\n\r\nGene;Role;Coefficient\r\nG0;a;0,5\r\n;;\r\ng1 ;b;\u22121,25\r\n",
        "g0,0.5\ng1,-1.25\n",
        '"","1"\n"g0",0.5\n"g1",-1.25\n',
        "No.,lncRNA,Weight (beta)\n1,g0,0.5\n2,g1,-1.25\n",
        '"","s1"\n"g0",5e-1\n"g5",.\n"g1",-1.25\n',
        f"Symbol\taHR\tp\ng0\t{np.exp(0.5)}\t0.01\ng1\t{np.exp(-1.25)}\t<0.001\n",
        "Gene\tHR (95% CI)\tx\ng0\t1.648721 (1.1\u20132.5)\t3\ng1\t0.2865048 (0.1, 0.6)**\t4\n",
        "Gene\tWeight coefficient\ng0\t0\xb75*\ng1\t\u2212 1\xb725\nCut-off\t1\n",
        "gene,HR,HR (95% CI)\ng0,1.648721,1.1-2.5\ng1,0.2865048,0.1-0.6\n",
        "gene,lambda.min,HR\ng0,0.5,1.6\ng1,-1.25,0.3\n",
    ],
    ids=[
        "plain",
        "from a paper",
        "no header",
        "older glmnet",
        "numbered",
        "glmnet's",
        "hazard ratios",
        "with intervals",
        "as typeset",
        "intervals apart",
        "beside rounded ratios",
    ],
)
def test_weights_apply_to_the_values_as_they_are(text, tmp_path):
    (tmp_path / "weights.csv").write_text(text, "utf-8-sig")
    signature = jsig.from_weights(tmp_path / "weights.csv", "survival")
    assert_allclose(jsig.predict(signature, NEW), SCORE, atol=1e-5)
    assert "as they are" in str(signature) and "no probabilities" in str(signature)


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ([("g0", 1), ("G0", 2)], {}, "twice"),
        ([("g0", 1), ("g1", None)], {}, "needs a name and a weight"),
        ([("g0", 0)], {}, "other than 0"),
        ([("g0", 1), ("(baseline)", 0.9)], {}, "not understood"),
        ([("g0", 1), ("(survival at 5)", 85)], {}, "share from 0 to 1"),
        ([("g0", 1)], {"scale": "sqrt"}, "no scaling that jsig knows"),
        ([("g0", 1)], {"scale": "log(base=__import__)"}, "no scaling that jsig knows"),
        ([("g0", 1)], {"positive": "poor"}, "for classes"),
    ],
)
def test_what_cannot_be_meant_is_refused(rows, options, message):
    with pytest.raises(ValueError, match=message):
        jsig.from_weights(pd.DataFrame(rows, columns=["feature", "weight"]), "survival", **options)


@pytest.mark.parametrize(
    "text",
    [
        "gene,p value\ng0,0.5\n",
        "g0,-0.5 or so\ng1,1\n",
        "gene,HR,OR\ng0,1,2\n",
        "gene,HR (log)\ng0,0.4\n",
        "gene,weight\ng0,1.5 (x10-3)\n",
        "gene,weight\ng0,1.5 (-)\n",
    ],
)
def test_a_column_that_may_be_something_else_is_refused(text, tmp_path):
    (tmp_path / "weights.csv").write_text(text)
    with pytest.raises(ValueError, match=r"`weight`|must hold numbers"):
        jsig.from_weights(tmp_path / "weights.csv", "survival")


def test_a_term_left_out_of_a_recalibration_stays_out():
    old, y = jsig.from_weights({"g0": 1, "g2": 5}, "classes"), NEW_SHEET["label"]
    new = jsig.recalibrate(old, NEW.drop(columns="g2") + 10, y, impute=True)
    assert_same(table(new, NEW + 10), table(new, NEW.drop(columns="g2") + 10))


def test_recalibration_goes_by_patient_and_keeps_the_adjusted_ratio():
    trained = jsig.Cohort(X, outcome_of(SHEET, "survival"), covariates=SHEET[["age"]])
    sheet = NEW_SHEET.iloc[np.arange(60) // 2 * 2].set_axis(NEW.index)
    given = {"covariates": sheet[["age"]], "groups": np.arange(60) // 2}
    old, cohort = jsig.fit(RIDGE, trained), jsig.Cohort(NEW, outcome_of(sheet, "survival"), **given)
    new = jsig.recalibrate(old, cohort)
    before, after = (jsig.evaluate(own, cohort, keep_training=True) for own in (old, new))
    assert after.calibration_slope.estimate == pytest.approx(1, abs=2e-3)
    assert_allclose(after.adjusted.interval, before.adjusted.interval, 1e-3)
    with pytest.raises(ValueError, match="belongs to one cohort"):
        jsig.recalibrate(old, jsig.Cohort(NEW, cohort.y, cohort=np.arange(60) // 30, **given))


def test_scalings_apply_in_order_and_within_cohorts():
    signature = jsig.from_weights(WEIGHTS, "continuous", scale=["log2", "z-score"])
    cohort = jsig.Cohort(
        np.exp2(NEW), outcome_of(NEW_SHEET, "continuous"), cohort=NEW_SHEET["centre"]
    )
    scaled = NEW.groupby(NEW_SHEET["centre"]).transform(lambda own: (own - own.mean()) / own.std())
    found = jsig.evaluate(signature, cohort).predictions["predicted"]
    assert_allclose(found, scaled[list(WEIGHTS)] @ pd.Series(WEIGHTS), atol=1e-4)
    with pytest.raises(TypeError, match="as a DataFrame"):
        jsig.predict(signature, NEW.to_numpy()[:, :2])


def test_an_absent_gene_is_an_error_or_left_out():
    signature = jsig.from_weights(WEIGHTS | {"absent": 3}, "survival", scale="log2")
    with pytest.raises(ValueError, match=r"lack: 'absent'.*leave their terms out"):
        jsig.predict(signature, np.exp2(NEW))
    with pytest.warns(UserWarning, match="Left out of the sum 1 feature"):
        assert_allclose(jsig.predict(signature, np.exp2(NEW), impute=True), SCORE, atol=1e-5)


def test_a_baseline_at_one_time_serves_that_time_alone():
    more = {"(survival at 2.1)": 0.8, "(reference score)": 0.25, "(cut-off)": 1}
    signature = jsig.from_weights(WEIGHTS | more, "survival")
    found = jsig.predict_table(signature, NEW, at=[2.1])
    assert_allclose(found["survival at 2.1"], 0.8 ** np.exp(SCORE - 0.25), atol=1e-5)
    assert (found["risk_group"] == "high").equals(SCORE > 1)
    with pytest.raises(ValueError, match=r"only at 2\.1"):
        jsig.predict_proba(signature, NEW, times=[2])
    result = jsig.evaluate(signature, NEW, outcome_of(NEW_SHEET, "survival"))
    assert result.horizon == 2.1 and "brier" in result.to_dict()
    assert "brier" not in result.at(4).to_dict()


def test_unnamed_classes_take_the_cohorts_names():
    signature, y = jsig.from_weights({"g0": 1}, "classes"), NEW_SHEET["label"]
    result = jsig.evaluate(signature, NEW, y)
    assert result.positive == "poor" and result.error == ((NEW["g0"] > 0) != (y == "poor")).mean()
    assert jsig.evaluate(signature, NEW, y, positive="good").auc == pytest.approx(
        1 - result.auc, 1e-5
    )
    assert any("without an intercept" in note for note in result.notes)


def test_imported_weights_go_under_jit_and_are_never_refitted():
    signature = jsig.from_weights(WEIGHTS, "survival")
    assert_allclose(jax.jit(jsig.predict)(signature, NEW.to_numpy()[:, :2]), SCORE, atol=1e-5)
    with pytest.raises(ValueError, match="never refitted"):
        jsig.fit(signature.learner, X, outcome_of(SHEET, "survival"))


@pytest.mark.parametrize("kind", ["survival", "classes", "continuous"])
@pytest.mark.parametrize("is_imported", [False, True])
def test_a_recalibrated_signature_is_calibrated_and_ranks_as_before(kind, is_imported, tmp_path):
    old = (
        jsig.from_weights({"g0": 3, "g1": 3}, kind)
        if is_imported
        else jsig.fit(RIDGE, X, outcome_of(SHEET, kind))
    )
    cohort = jsig.Cohort(NEW, outcome_of(NEW_SHEET, kind))
    jsig.save(jsig.recalibrate(old, cohort), tmp_path / "new.jsig")
    new = jsig.load(tmp_path / "new.jsig")
    before, after = (jsig.evaluate(own, cohort, keep_training=True) for own in (old, new))
    assert after.calibration_slope.estimate == pytest.approx(1, abs=2e-3)
    assert after.calibration_in_the_large.estimate == pytest.approx(
        1 * (kind == "survival"), abs=0.05
    )
    assert_allclose(after.effects.iloc[0], before.effects.iloc[0], 1e-3)
    assert_same(table(jsig.from_weights(jsig.export_weights(new))), table(new))
    for x, sheet in [(NEW, NEW_SHEET), *[(X, SHEET)] * (not is_imported)]:
        with pytest.raises(ValueError, match="own training patients"):
            jsig.evaluate(new, x, outcome_of(sheet, kind))


def test_recalibration_keeps_the_calls_of_a_cut_off_and_refuses_a_wrong_sign():
    old = jsig.from_weights({"g0": 3, "(cut-off)": 2}, "classes", positive="poor", negative="good")
    new = jsig.recalibrate(old, NEW, NEW_SHEET["label"])
    assert jsig.predict(new, X).equals(jsig.predict(old, X))
    with pytest.raises(ValueError, match="does not rise with the outcome"):
        jsig.recalibrate(jsig.from_weights({"g0": -1}, "classes"), NEW, NEW_SHEET["label"])
