"""Steps against limma, sva and scikit-learn, and their use on one new sample."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.impute import KNNImputer

import jsig
from jsig.core import Features, TrainingSet
from tests import cohorts

FROM_R = json.loads((Path(__file__).parent / "fixtures" / "oracles.json").read_text())
R = {name: np.array(values, float) for name, values in FROM_R.items()}
ROWS = len(R["x"])
GAPPY = np.where(np.random.default_rng(0).random(R["x"].shape) < 0.2, np.nan, R["x"])
ALL, FIRST_TEN = np.ones(ROWS), (np.arange(ROWS) < 10).astype(float)


@jax.jit
def applied(step, x, weight=ALL, new=None):
    batch = 7 * R["batch"].astype(int)
    data = TrainingSet(Features.of(x), np.arange(ROWS) % 2, weight, None, batch, n_classes=2)
    found = step.transform(
        step.fit(data, jax.random.key(0)), Features.of(x if new is None else new)
    )
    return found.dense(), found.mask


@pytest.mark.parametrize(
    ("step", "given", "expected"),
    [
        (jsig.combat(), "x", "combat"),
        (jsig.log_cpm(), "counts", "log_cpm"),
        (jsig.quantile_normalize(), "gappy", "quantiles"),
    ],
)
def test_a_step_matches_r(step, given, expected):
    assert_allclose(applied(step, R[given])[0], R[expected], atol=1e-3)


def test_ranks_share_ties_and_skip_gaps():
    ranks = stats.rankdata(R["gappy"], axis=1, nan_policy="omit")
    count = np.isfinite(R["gappy"]).sum(axis=1, keepdims=True)
    assert_allclose(applied(jsig.rank_samples(), R["gappy"])[0], (ranks - 0.5) / count, atol=1e-6)


@pytest.mark.parametrize("k", [1, 3, 20])
def test_knn_imputation_matches_scikit_learn(k):
    expected = KNNImputer(n_neighbors=k).fit(GAPPY[:10]).transform(GAPPY)
    assert_allclose(applied(jsig.impute_knn(k=k), GAPPY, FIRST_TEN)[0], expected, atol=1e-4)


def test_a_donor_of_weight_two_counts_twice():
    weight = FIRST_TEN * (1 + np.arange(ROWS) % 2)
    expected = KNNImputer(n_neighbors=3).fit(GAPPY.repeat(weight.astype(int), 0)).transform(GAPPY)
    assert_allclose(applied(jsig.impute_knn(k=3), GAPPY, weight)[0], expected, atol=1e-4)


def test_the_minimum_and_the_filter_look_at_training_rows_alone():
    expected = np.where(np.isnan(GAPPY), np.nanmin(GAPPY[:10], axis=0), GAPPY)
    assert_allclose(applied(jsig.impute("minimum"), GAPPY, FIRST_TEN)[0], expected, rtol=1e-6)
    kept = applied(jsig.missing_filter(max_fraction=0.3), GAPPY, FIRST_TEN)[1]
    assert (kept == (np.isnan(GAPPY[:10]).sum(axis=0) <= 3)).all() and not kept.all()


def test_a_new_sample_takes_the_stored_quantiles():
    found = applied(jsig.quantile_normalize(), R["x"], FIRST_TEN, np.exp(R["x"][-1:] / 9))[0]
    assert_allclose(np.sort(found[0]), np.sort(R["x"][:10]).mean(axis=0), rtol=1e-5)


def test_combat_corrects_one_sample_of_a_known_batch_or_of_a_new_one():
    weight = ALL.copy()
    weight[[0, *range(9, ROWS)]] = 0  # the first sample of batch 1, and all of batch 3
    together = applied(jsig.combat(), R["x"], weight)[0]
    alone = [applied(jsig.combat(), R["x"], weight, R["x"][[row]])[0][0] for row in (0, -1)]
    assert_allclose(alone, together[np.array([0, -1])], atol=1e-5)
    centre = R["x"][1:9].mean(axis=0)
    assert np.std(alone[0] - centre) < 0.9 * np.std(R["x"][0] - centre)


X, Y = cohorts.named(*cohorts.gaussian())


def test_combat_lets_a_classifier_see_through_batches():
    batch = np.arange(len(X)) % 2
    x = X + 6 * np.random.default_rng(1).normal(size=(2, X.shape[1]))[batch]
    learner = jsig.chain(jsig.combat(max_batches=2), jsig.top_k("t", k=6), jsig.dlda())
    assert jsig.cross_validate(learner, x, Y, jsig.kfold(5), batch=batch).error <= 0.1
    with pytest.raises(ValueError, match="pass batch="):
        jsig.fit(learner, x, Y)
    with pytest.raises(ValueError, match="more batches than its max_batches"):
        jsig.fit(learner, x, Y, batch=np.arange(len(X)) % 3)


def test_negative_counts_are_refused():
    with pytest.raises(ValueError, match=r"sample 's0'.*log_cpm needs counts"):
        jsig.fit(jsig.chain(jsig.log_cpm(), jsig.dlda()), X, Y)


def test_a_reference_makes_a_small_panel_enough():
    centred = jsig.scale_samples(reference=["g38", "g39"], centre_only=True)
    signature = jsig.fit(jsig.chain(centred, jsig.top_k("t", k=3), jsig.dlda()), X, Y)
    assert set(signature.needed_features) == {*signature.weights.index, "g38", "g39"}
    by_hand = X.sub(X[["g38", "g39"]].mean(axis=1), axis=0)
    plain = jsig.fit(jsig.chain(jsig.top_k("t", k=3), jsig.dlda()), by_hand, Y)
    found = jsig.predict_proba(signature, X[signature.needed_features] + 5)
    assert_allclose(found, jsig.predict_proba(plain, by_hand), atol=1e-4)
    with pytest.raises(ValueError, match="reference: 'g39'"):
        jsig.fit(jsig.chain(centred, jsig.dlda()), X.drop(columns="g39"), Y)
    with pytest.raises(ValueError, match="must precede top_k"):
        jsig.fit(jsig.chain(jsig.top_k(), centred, jsig.dlda()), X, Y)
