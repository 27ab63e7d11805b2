"""Ordinary input that would otherwise give a confident, wrong answer."""

import warnings

import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest

import jsig
from tests.cohorts import gaussian, named, training_set

X, Y = named(*gaussian())


def test_values_outside_the_training_range_are_flagged_and_ordinary_ones_are_not():
    signature = jsig.fit(jsig.chain(jsig.top_k("t", k=10), jsig.dlda()), X, Y)
    new = named(*gaussian((200, 200), seed=1))[0]
    assert (jsig.predict_details(signature, new)["flags"] != "").mean() <= 0.05
    assert (
        jsig.predict_details(signature, new.assign(g0=40))["flags"]
        .str.contains(r"range \(g0")
        .all()
    )
    assert (
        jsig.predict_details(signature, new + 2)["flags"].str.contains("high as a whole").mean()
        > 0.98
    )
    with pytest.warns(UserWarning, match=r"1 of 1 sample.*'s0': .*out of range \(g0"):
        jsig.predict(signature, X[:1].assign(g0=40))


def test_a_shallow_library_is_flagged_and_an_empty_one_gets_no_call():
    rng = np.random.default_rng(0)
    counts = pd.DataFrame(rng.poisson(np.exp2(X + 9)), X.index, X.columns)
    signature = jsig.fit(jsig.chain(jsig.log_cpm(), jsig.dlda()), counts, Y)
    assert (
        jsig.predict_details(signature, counts // 20)["flags"].str.contains("shallow library").all()
    )
    assert (jsig.predict_details(signature, counts * 3)["flags"] == "").all()
    with pytest.raises(ValueError, match="no reads for sample 's0'"):
        jsig.predict(signature, 0 * counts)
    mixed = pd.concat([counts[:1], 0 * counts[1:2]])
    assert jsig.predict_details(signature, mixed)["flags"].str.contains("no reads").tolist() == [
        0,
        1,
    ]
    with pytest.raises(ValueError, match="looks like logs"):
        jsig.fit(signature.learner, X + 9, Y)


@pytest.mark.parametrize(
    "names",
    [
        ("case", "control"),
        ("AD", "Healthy"),
        ("cancer", "non-cancer"),
        ("R", "S"),
        ("T", "N"),
        ("non-survivor", "survivor"),
        ("smoker", "non-smoker"),
        ("non-Hodgkin lymphoma", "reactive"),
        ("low survival", "high survival"),
        ("HCC", "nontumor"),
        ("responder", "non-responder"),
    ],
)
def test_the_disease_is_the_positive_class_where_the_words_tell(names):
    y = Y.map(dict(zip(["tumour", "normal"], names, strict=True)))
    result = jsig.cross_validate(jsig.dlda(), X, y)
    assert result.positive == names[0] and f"share of {names[0]} that" in repr(result)
    assert not jsig.cross_validate(jsig.dlda(), X, y, positive=names[1]).notes


@pytest.mark.parametrize(
    "labels", [["0", "1", "0.0"], ["a", "A", "b"], ["a", "a ", "b"], [1, "1", 2]]
)
def test_labels_that_look_alike_are_refused(labels):
    with pytest.raises(ValueError, match="Spell them alike"):
        jsig.fit(jsig.dlda(), X, labels * 10)


def test_cohorts_on_their_own_scales_and_coarse_features_are_no_duplicates():
    x, y = gaussian(features=60)
    assert not jsig.cross_validate(jsig.dlda(), x + 9 * (np.arange(30) % 3)[:, None], y).notes
    assert not jsig.cross_validate(jsig.dlda(), x[:, :2].round(), y).notes


def test_a_classifier_that_says_nothing_is_named():
    uneven = Y.where(np.arange(30) < 10, "normal")
    assert "Every sample was called 'normal'" in repr(jsig.cross_validate(jsig.pam(99), X, uneven))
    assert "No fold used any feature" in repr(jsig.cross_validate(jsig.pam(99), X, Y))
    with pytest.warns(UserWarning, match="No feature varies"):
        jsig.cross_validate(jsig.dlda(), 0 * X + 3, Y)


def test_the_unit_does_not_matter():
    expected = jsig.cross_validate(jsig.dlda(), X, Y).error
    assert jsig.cross_validate(jsig.dlda(), X * 1e-20, Y).error == expected < 0.2


@pytest.mark.parametrize("criterion", ["error", "balanced_error", "auc"])
def test_a_weight_of_two_counts_twice_in_tuning(criterion):
    rng, rows = np.random.default_rng(0), np.r_[0:30, 0:9]
    scores, fold, y = rng.normal(size=(30, 2)), np.arange(30) % 3, rng.integers(2, size=30)

    def loss(rows, weight):
        data = training_set(scores[rows], y[rows], weight)
        return data.outcome.loss(criterion, jnp.array(scores[None, rows]), fold[None, rows], data)[
            0
        ]

    np.testing.assert_allclose(loss(np.arange(30), np.bincount(rows)), loss(rows, None), 1e-5)


def test_every_level_of_folds_is_checked():
    from jsig.verbs.experiment import Experiment

    deep = jsig.best_of(jsig.recipe("dlda"), jsig.dlda())
    with pytest.warns(UserWarning, match="3 levels of folds"):
        Experiment.of("test", deep, jsig.Cohort(X, np.arange(30) < 3), None).require_sizes()


@pytest.mark.parametrize("blank", ["-", "[Not Available]", "NA", "unknown"])
def test_a_label_that_means_unknown_is_no_class(blank):
    y = Y.map({"tumour": "R", "normal": "S"}).mask(np.arange(30) < 4, blank)
    with warnings.catch_warnings(action="ignore"):
        result = jsig.cross_validate(jsig.dlda(), X, y)
    assert result.classes == ("R", "S") and result.n_patients == 26 and "4 samples" in repr(result)


def test_minus_is_a_class_beside_plus():
    result = jsig.cross_validate(jsig.dlda(), X, Y.map({"tumour": "+", "normal": "-"}))
    assert (result.n_patients, result.positive) == (30, "+")


def test_a_shift_is_told_from_genes_that_rise_with_the_disease(recwarn):
    rng = np.random.default_rng(0)
    severity = rng.normal(size=(260, 1))
    x = severity * np.linspace(0.3, 2.5, 10) + rng.normal(0, 0.5, (260, 10))
    signature = jsig.fit(jsig.dlda(), x[:60], severity[:60, 0] > 0)
    assert (jsig.predict_details(signature, x[60:])["flags"] != "").mean() <= 0.05
    jsig.predict(signature, x[60:])
    assert not recwarn
    assert jsig.predict_details(signature, x[60:] + 2)["flags"].str.contains("shifted").mean() > 0.9


@pytest.mark.parametrize("patients", [11, 12])
def test_few_training_patients_do_not_make_ordinary_samples_look_shifted(patients):
    x = np.random.default_rng(0).normal(size=(300, 1000))
    signature = jsig.fit(jsig.dlda(), x[:patients], np.arange(patients) % 2)
    flags = [jsig.predict_details(signature, x[patients:] + own)["flags"] for own in (0, 1)]
    assert (
        flags[0].str.startswith("shifted").mean() < 0.1 < 0.9 < flags[1].str.contains("high").mean()
    )


def test_a_batch_that_is_shifted_as_a_whole_is_told_so_and_another_mix_of_patients_is_not():
    x, y = gaussian((34, 34), features=3, shift=1.2)
    signature, (new, labels) = jsig.fit(jsig.dlda(), x, y), gaussian((34, 34), 3, 1.2, seed=1)
    assert not any(
        "batch" in own for own in jsig.predict_details(signature, new[labels == 0])["flags"]
    )
    with pytest.warns(UserWarning, match="shifted"):
        jsig.predict(signature, new + np.array([1, -1, 0]))


def test_a_shift_towards_one_class_is_told_from_a_batch_of_that_class():
    rng, y = np.random.default_rng(0), np.arange(400) % 2
    x = rng.normal(size=(400, 3)) + 2 * y[:, None]
    signature, new = jsig.fit(jsig.dlda(), x[:70], y[:70]), x[70:]
    assert (
        jsig.predict_details(signature, new[:70] + 1)["flags"].str.contains("batch shifted").all()
    )
    assert (
        not jsig.predict_details(signature, new[1::2])["flags"].str.contains("batch shifted").any()
    )
    with pytest.warns(UserWarning, match="shifted as a whole.*may be a very different case mix"):
        jsig.predict(signature, x[1:70:2].mean(axis=0) + 1.2 * (x[1:70:2] - x[1:70:2].mean(axis=0)))


def test_data_on_another_scale_get_no_call_unless_that_is_overruled():
    signature = jsig.fit(jsig.dlda(), X + 9, Y)
    with pytest.raises(ValueError, match="any_scale"):
        jsig.predict(signature, np.exp2(X + 9))
    with pytest.warns(UserWarning):
        assert len(jsig.predict(signature, np.exp2(X + 9), any_scale=True)) == 30
