import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import jsig
from tests import cohorts

ROWS, FOLDS = 200, jsig.kfold(3)
QUICK = jsig.stack(jsig.dlda(), FOLDS)


def layers(seed, rows=ROWS):
    """`a` and `b` tell the class, `b` partly through `a`. `c` is noise."""
    rng = np.random.default_rng(seed)
    y = rng.integers(0, 2, rows)
    x = {name: rng.normal(size=(rows, 4)) for name in "abc"}
    x["a"][:, 0] += 1.5 * y
    x["b"][:, 0] += 1.5 * y + 0.5 * x["a"][:, 0]
    return x, y, rng


def lacking(layer, rows):
    return np.where(rows[:, None], np.nan, layer)


def test_having_a_layer_does_not_stand_in_for_the_outcome():
    aucs = []
    for seed in range(12):
        x, y, rng = layers(seed)
        x = {name: rng.normal(size=(ROWS, 4)) for name in x}
        x |= {name: lacking(x[name], rng.random(ROWS) < np.where(y, 0.1, 0.9)) for name in "bc"}
        aucs.append(jsig.cross_validate(QUICK, x, y, FOLDS).auc)
    assert np.mean(aucs) == pytest.approx(0.5, abs=0.04)


def test_what_each_layer_is_worth():
    x, y, rng = layers(0)
    x["b"] = lacking(x["b"], is_lacking := rng.random(ROWS) < 0.3)
    result = jsig.cross_validate(QUICK, x, y, FOLDS)
    assert result.layer_table["patients"].tolist() == [ROWS, (~is_lacking).sum(), ROWS]
    assert result.layers["b"].adds and not result.layers["c"].adds
    own = jsig.cross_validate(jsig.dlda(), x["a"], y, FOLDS)
    assert result.layers["a"].alone.auc == pytest.approx(own.auc, abs=1e-3)
    assert all(own in [("a",), ("a", "b")] for own in result.fewest_layers.index)
    assert result.to_dict()["layers"]["b"]["added_value"]["estimate"] > 0.03


def test_a_wild_value_in_one_layer_does_not_outvote_the_others():
    x, _, rng = layers(0)
    value = x["a"][:, 1] + x["b"][:, 1] + rng.normal(0, 0.3, ROWS)
    signature = jsig.fit(jsig.stack(jsig.ridge(0.01), FOLDS), x, jsig.continuous(value))
    new = {name: np.zeros((3, 4)) for name in x}
    new["b"][:, 1] = 1, 20, 40
    with pytest.warns(UserWarning, match="2 of 3 unlike"):
        usual, far, wild = jsig.predict_table(signature, new)["predicted"]
    assert usual == pytest.approx(1, abs=0.15) and usual < far < wild < 2 * value.max()


def test_every_set_of_layers_gives_calibrated_answers():
    (x, y, rng), (new, truth, _) = layers(0, 1000), layers(1, 4000)
    x["b"] = lacking(x["b"], rng.random(1000) < 0.5)
    signature = jsig.fit(QUICK, x, y)
    for given in ("a", "b", "ba", "abc"):
        result = jsig.evaluate(signature, {name: new[name] for name in given}, truth)
        assert result.calibration_slope.estimate == pytest.approx(1, abs=0.17)
        assert result.calibration_in_the_large.estimate == pytest.approx(0, abs=0.2)  # log odds
    assert result.layers["b"].adds and set(result.layers) == set("abc")


def test_held_out_patients_shape_nothing_and_arrays_go_under_jit():
    x, y, rng = layers(0)
    x["b"], weight = lacking(x["b"], rng.random(ROWS) < 0.3), 1.0 * (np.arange(ROWS) >= 40)

    @jax.jit
    def chances(training, labels):
        return jsig.predict_proba(jsig.fit(QUICK, training, labels, weight=weight, n_classes=2), x)

    other = {name: np.where(weight[:, None] > 0, own, 50) for name, own in x.items()}
    assert_allclose(chances(x, y), chances(other, np.where(weight > 0, y, 1 - y)), atol=1e-4)


def test_a_layer_that_only_one_class_has_is_left_out():
    x, y, _ = layers(0)
    x["b"] = lacking(x["b"], y == 0)
    result = jsig.cross_validate(QUICK, x, y, FOLDS)
    assert any("a layer was left out" in note for note in result.notes)
    assert result.auc < 0.92 and not result.layers["b"].adds


def tables():
    x, sheet = cohorts.prognostic(90)
    return {"rna": np.exp(x.iloc[:, 1:15]), "protein": x.iloc[20:, [0, 20, 21]][::-1]}, sheet


def test_survival_beside_covariates_through_a_file(tmp_path):
    x, sheet = tables()
    tuned = jsig.tune(jsig.ridge(jsig.grid(0.1, 1.0)), FOLDS, criterion="log_loss")
    learner = jsig.stack({"rna": jsig.chain(jsig.log(), tuned), "protein": tuned})
    clinical, y = sheet[["age"]], cohorts.outcome_of(sheet, "survival")
    signature = jsig.fit(learner, x, y, covariates=clinical)
    assert {"rna:g1", "protein:g0"} == set(signature.weights.index[:2])
    jsig.save(signature, tmp_path / "s.jsig")
    table = jsig.predict_table(jsig.load(tmp_path / "s.jsig"), x, covariates=clinical, at=[3])
    assert table["flags"].str.contains("no protein").tolist() == [True] * 20 + [False] * 70
    alone = jsig.predict(signature, {"rna": x["rna"].iloc[:, ::-1]}, covariates=clinical)
    assert_allclose(table.iloc[:20, 0], alone[:20], atol=1e-5)
    assert abs(table.iloc[20:, 0] - alone[20:]).max() > 0.5
    with pytest.raises(ValueError, match="no layer 'RNA'"):
        jsig.predict(signature, {"RNA": x["rna"]}, covariates=clinical)


@pytest.mark.parametrize(
    ("learner", "change", "cause"),
    [
        (jsig.stack({"rna": jsig.dlda(), "x": jsig.pam()}), {}, "but not for 'protein'"),
        (jsig.chain(jsig.log(), QUICK), {}, "In the layer protein: At sample"),
        (QUICK, {"protein": np.zeros((90, 2))}, "every layer as a DataFrame"),
        (QUICK, {"a:b": pd.DataFrame([[1]])}, "without ':'"),
        (QUICK, dict.fromkeys("abcdefghi", pd.DataFrame([[1]])), "past the limit of 10"),
    ],
)
def test_a_refusal_names_its_cause(learner, change, cause):
    x, sheet = tables()
    with pytest.raises(ValueError, match=cause):
        jsig.fit(learner, x | change, sheet["label"])


def test_labels_by_position_would_be_ambiguous():
    x, sheet = tables()
    with pytest.raises(ValueError, match="must have the samples' ids"):
        jsig.Cohort(x, sheet["label"].to_numpy())


def named(x, y):
    ids = [f"p{row}" for row in range(len(y))]
    return {name: pd.DataFrame(own + 8, ids) for name, own in x.items()}, pd.Series(y, ids)


def test_leave_one_out_finds_no_worth_in_noise():
    results = []
    for seed in range(6):
        x, y, rng = layers(seed, 60)
        results.append(jsig.cross_validate(QUICK, x, rng.permutation(y), jsig.loo()))
    assert 0.35 < np.mean([own.error for own in results]) < 0.68
    assert not any(layer.adds for own in results for layer in own.layers.values())


def test_replicates_are_found_in_any_layer():
    x, y, rng = layers(0, 60)
    x = {
        "wide": lacking(rng.normal(size=(60, 300)), np.arange(60) >= 40),
        "b": rng.normal(size=(60, 80)),
    }
    x["b"][50:], y[50:] = x["b"][40:50], y[40:50]
    groups = jsig.Cohort(x, y).encoded(QUICK).data.groups
    assert (groups[50:] == groups[40:50]).all() and len(set(groups)) == 50


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_new_patients_are_checked_layer_by_layer():
    (x, y), (new, truth) = named(*layers(0)[:2]), named(*layers(1)[:2])
    signature = jsig.fit(QUICK, x | {"b": x["b"][:150]}, y)
    assert (
        jsig.predict_table(signature, {"c": new["c"] + 12})["flags"]
        .str.contains("out of range")
        .all()
    )
    with pytest.raises(ValueError, match="own training patients"):
        jsig.evaluate(signature, x, y)
    one = jsig.predict_proba(signature, {"a": new["a"].iloc[0], "b": new["b"].iloc[0]})
    both = jsig.predict_proba(signature, {"a": new["a"].assign(site="x"), "b": new["b"]})
    assert_allclose(one, both[:1], atol=1e-6)
    rival = jsig.fit(QUICK, {"a": x["a"]}, y)
    result = jsig.evaluate(signature, new, truth, against={"a": rival})
    assert result.against["a"].auc == pytest.approx(result.layers["a"].alone.auc, abs=1e-3)
    again = jsig.recalibrate(signature, {"a": new["a"]}, truth)
    with pytest.raises(ValueError, match=r"In the layer b: .* raw values"):
        jsig.predict(again, {"b": 2 ** new["b"]})


def test_a_signature_of_one_table_is_compared_on_the_layer_that_has_its_features():
    def tables(seed):
        x, y, _ = layers(seed)
        return {name: pd.DataFrame(x[name]).add_prefix(name) for name in "ab"}, pd.Series(y)

    signature, (x, y) = jsig.fit(QUICK, *tables(0)), tables(1)
    x["b"] = x["b"][50:]
    for name in ("b0", "b:b0"):
        old = jsig.from_weights({name: 1}, "classes")
        with pytest.warns(UserWarning, match="no b"):
            result = jsig.evaluate(signature, x, y, positive=1, against={"old": old})
        assert result.n_patients == result.against["old"].n_patients == 150
        assert result.against["old"].auc == pytest.approx(roc_auc_score(y[50:], x["b"]["b0"]))
    with pytest.raises(ValueError, match="no layer has any"):
        jsig.evaluate(signature, x, y, against={"old": jsig.from_weights({"z": 1}, "classes")})
