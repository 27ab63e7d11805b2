import jax
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jsig
from tests import cohorts

X, Y = cohorts.named(*cohorts.gaussian())
LOGGED = jsig.chain(jsig.log(), jsig.dlda())


def with_cell(value, x=X):
    changed = x.copy()
    changed.loc["s4", "g7"] = value
    return changed


def validate(x=X, y=Y, learner=None, plan=None, **options):
    return jsig.cross_validate(learner or jsig.dlda(), x, y, plan or jsig.kfold(3), **options)


def with_rare_class(count):
    return Y.where(np.arange(30) >= count, "rare")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"x": with_cell(np.inf)}, "infinite.*sample 's4', feature 'g7'"),
        ({"x": with_cell(np.nan)}, r"missing value at sample 's4', feature 'g7'.*jsig.impute\(\)"),
        ({"x": with_cell(np.nan).to_numpy(), "y": Y.to_numpy()}, "row 4, column 7"),
        (
            {
                "x": with_cell(np.nan),
                "learner": jsig.chain(jsig.standardize(), jsig.impute(), jsig.dlda()),
            },
            "before standardize",
        ),
        ({"x": with_cell(0, np.exp(X)), "learner": LOGGED}, "sample 's4', feature 'g7': log needs"),
        ({"learner": jsig.chain(jsig.standardize(), LOGGED)}, "log needs values above 0"),
        ({"x": X.assign(note="fine")}, "real numbers only.*'note'"),
        ({"x": X.T, "y": Y.to_numpy()}, "30 entries, but x has 40 rows.*transpose"),
        ({"x": np.zeros((10_001, 1)), "y": np.arange(10_001) % 2}, "past the limit"),
        ({"y": Y.rename({"s3": "S3"})}, "no entry for 's3'; it has 'S3' instead"),
        ({"y": pd.concat([Y, Y[:1]])}, "repeated in y: 's0'"),
        ({"y": Y.mask(Y.index == "s5")}, "y is missing for 1 sample.*'s5'"),
        ({"y": ["normal"] * 30}, "only one class"),
        ({"y": with_rare_class(1)}, "'rare' has 1 sample, too few to validate"),
        ({"y": with_rare_class(2), "learner": cohorts.nested_dlda()}, "'rare' has 2 samples"),
        ({"groups": Y}, "has 1 group"),
        ({"groups": range(29)}, "groups has 29 entries"),
        ({"positive": "cancer"}, "'cancer' is not one of 'normal', 'tumour'"),
        ({"plan": [(range(20), range(19, 30))]}, "Split 1 has sample 's19' on both sides"),
        (
            {"plan": [(range(21), range(21, 30))], "groups": np.arange(30) // 2},
            "group of sample 's21'",
        ),
        ({"plan": [(range(20), [30])]}, "rows that x lacks: 30"),
        ({"plan": [(Y == "normal", Y == "tumour")]}, "only one class to train on"),
    ],
)
def test_bad_input_is_refused_with_its_cause(options, message):
    with pytest.raises(ValueError, match=message):
        validate(**options)


def test_series_are_joined_by_id():
    groups = pd.Series(np.arange(30) // 2, X.index)
    expected = validate(groups=groups).probabilities
    pd.testing.assert_frame_equal(validate(y=Y[::-1], groups=groups[::-1]).probabilities, expected)


@pytest.mark.parametrize("classes", [("b", "a"), (7, -1), (True, False), (0.5, 2.5), (3, "x")])
def test_labels_come_back_as_they_were_spelled(classes):
    x, y = cohorts.gaussian(shift=6)
    labels = [classes[code] for code in y]
    assert list(jsig.predict(jsig.fit(jsig.dlda(), x, labels), x)) == labels


def test_copies_stay_together_and_draw_a_warning_if_the_users_groups_part_them():
    twice = pd.concat([X[:15], X[:15]]).set_axis(X.index)
    assert all(set(train % 15).isdisjoint(test % 15) for train, test in validate(x=twice).splits)
    with pytest.warns(UserWarning, match="15 duplicate rows.*'s15' and sample 's0'"):
        validate(x=twice, groups=np.arange(30))

    x, y = cohorts.gaussian(features=60)
    x[1] = x[0] + np.random.default_rng(0).normal(scale=0.1, size=60)
    assert "2 samples form 1 set" in validate(x, y).notes[0]


def test_a_class_missing_from_own_splits_keeps_its_column():
    y = with_rare_class(2)
    with pytest.warns(UserWarning, match="'rare' has no training samples in 1 of 1 fold"):
        result = validate(y=y, plan=[(X.index[10:], X.index[:10])])
    assert not result.probabilities["rare"].any() and result.class_error["rare"] == 1


def test_features_are_matched_by_name_and_only_the_used_ones_are_needed():
    signature = jsig.fit(jsig.chain(jsig.standardize(), jsig.top_k("t", 4), jsig.dlda()), X, Y)
    panel = X[signature.weights.index[::-1]].assign(note="text")
    expected = jsig.predict_proba(signature, X)
    pd.testing.assert_frame_equal(jsig.predict_proba(signature, panel), expected)
    assert_allclose(jsig.predict_proba(signature, X.loc["s3"]), expected.loc[["s3"]], atol=1e-6)
    best = signature.weights.index[0]
    with pytest.raises(ValueError, match=f"'{best}'"):
        jsig.predict(signature, panel.drop(columns=best))
    with pytest.raises(ValueError, match="'healthy' are not among the classes"):
        jsig.evaluate(signature, X, Y.replace("normal", "healthy"), keep_training=True)


def test_weights_are_slopes_in_the_original_units():
    x = X * np.linspace(1, 50, 40)
    signature = jsig.fit(jsig.chain(jsig.standardize(), jsig.top_k("t", 4), jsig.dlda()), x, Y)
    proba, slopes = jsig.predict_proba(signature, x), signature.weights.coefficient
    remainder = np.log(proba.tumour / proba.normal) - x[slopes.index] @ slopes
    assert np.ptp(remainder) < 1e-3


def test_measurements_are_not_each_taken_for_a_class():
    x = np.random.default_rng(0).normal(size=(30, 4))
    with pytest.raises(ValueError, match=r"30 distinct values.*jsig.continuous"):
        jsig.fit(jsig.ridge(), x, x[:, 0])
    assert jsig.fit(jsig.dlda(), x, np.resize([0.5, 1.5], 30)).classes == (0.5, 1.5)


def test_weights_that_are_shares_give_the_fit_of_counts():
    x, y = np.random.default_rng(0).normal(size=(30, 4)), np.arange(30) % 3
    counts = np.linspace(0.5, 1.5, 30)

    def chances(weight):
        return jsig.predict_proba(jsig.fit(jsig.dlda(), x, y, weight=weight), x)

    for traced in (chances, jax.jit(chances)):
        np.testing.assert_allclose(traced(counts / 12), chances(counts), atol=1e-5)
