"""Forests and bagging."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.ensemble import RandomForestClassifier

import jsig
from jsig.learners.ensembles.growth import distinct_draws
from jsig.learners.ensembles.members import ClusterBootstrap
from jsig.learners.splits import Sorted
from tests import cohorts

KEY = jax.random.key(0)
FOREST = jsig.forest(500, importance="permutation")


@pytest.mark.parametrize("size", [1, 3, 5, 6])
def test_every_subset_of_features_is_equally_likely(size):
    uniform = np.random.default_rng(0).random((20_000, 6))
    drawn = many_draws(uniform, size, 6, 9)
    subsets, counts = np.unique(np.sort(drawn[:, :size]), axis=0, return_counts=True)
    assert subsets.tolist() == [list(own) for own in itertools.combinations(range(6), size)]
    assert size == 6 or stats.chisquare(counts).pvalue > 1e-3


many_draws = jax.jit(jax.vmap(distinct_draws, (0, None, None, None)), static_argnums=3)


@pytest.mark.parametrize("width", [50, 20_000])
def test_candidate_features_come_with_their_own_order_at_any_size(width):
    rng = np.random.default_rng(0)
    rows, rises = rng.integers(300, size=(300, width), dtype=np.uint16), rng.random((300, width))
    columns = rng.integers(width, size=(3, 7))
    take = jax.jit(lambda ordered: jax.vmap(ordered.taker())(columns))
    for found, whole in zip(take(Sorted(rows, rises > 0.5)), (rows, rises > 0.5), strict=True):
        assert (np.asarray(found) == whole[:, columns].swapaxes(0, 1)).all()


def test_a_bootstrap_draws_whole_patients_from_the_training_rows():
    groups, live = np.arange(12) // 2, np.arange(12) >= 3
    features = jsig.core.Features.of(np.zeros((12, 1)))
    data = jsig.core.TrainingSet(features, groups % 2, live * 1.0, groups, None, n_classes=2)
    patients = ClusterBootstrap.of(data)
    odds = np.array([0, 0, 0, 4, 0, 0, 2, 0, 1, 0, 1, 0.0])
    for given, expected in [(None, [1] * 5), (odds, odds[[3, 4, 6, 8, 10]] * 5 / 8)]:
        times = np.asarray(jax.jit(patients.draw, static_argnums=1)(KEY, 4000, given))
        assert (times[:, 4::2] == times[:, 5::2]).all()
        assert (times[:, 3::2].sum(axis=1) == 5).all()
        assert_allclose(times[:, 3::2].mean(axis=0), expected, atol=0.06)


def test_a_forest_agrees_with_scikit_learn_within_the_noise_of_its_draws():
    x, y = cohorts.gaussian((30, 30), shift=1)
    new, _ = cohorts.gaussian((30, 30), shift=1, seed=1)
    signature = jsig.fit(FOREST, x, y)
    peer = RandomForestClassifier(500, oob_score=True, random_state=0).fit(x, y)
    # Two shares of 500 votes differ by at most 0.025 on average.
    assert np.abs(jsig.predict_proba(signature, new) - peer.predict_proba(new)).mean() < 0.03
    assert abs(signature.diagnostics["out_of_bag_error"] - (1 - peer.oob_score_)) < 0.06
    assert "out_of_bag_error" in repr(signature)

    nodes = signature.params.nodes
    leaves = np.asarray(nodes.weight)[np.asarray(nodes.left) == 0]
    assert ((leaves > 0).sum(axis=1) <= 1).all()
    impurity = np.asarray(nodes.summed_by_feature(nodes.gain, 40))
    assert np.corrcoef(impurity, peer.feature_importances_)[0, 1] > 0.97


def test_permutation_importance_is_the_error_that_shuffling_adds():
    x, y = cohorts.gaussian((30, 30), shift=0)
    x[:, 7] += 20 * y
    x[:, 8:] = 1
    signature = jsig.fit(FOREST, x, y)
    importance = signature.weights.importance
    roots = np.asarray(signature.params.nodes.feature)[:, 0]
    # Shuffling turns a tree that splits on it at the root from perfect to guessing.
    assert (roots == 7).mean() * 0.45 < importance[7] < 0.5
    assert importance.drop(7).max() < 0.03 and set(importance.index) <= set(range(8))


def test_replicates_do_not_flatter_the_out_of_bag_error():
    x, y = cohorts.gaussian(shift=0)
    x, y, groups = np.repeat(x, 2, axis=0), np.repeat(y, 2), np.arange(60) // 2
    assert jsig.fit(FOREST, x, y, groups=False).diagnostics["out_of_bag_error"] < 0.15
    assert jsig.fit(FOREST, x, y, groups=groups).diagnostics["out_of_bag_error"] > 0.3


@pytest.mark.parametrize("combine", ["probability", "vote"])
def test_bagging_equals_a_loop_over_its_samples(combine):
    x, y = cohorts.gaussian(shift=0.7)
    signature = jsig.fit(jsig.bagging(jsig.dlda(), bags=7, combine=combine), x, y, key=KEY)
    times = np.asarray(ClusterBootstrap.of(cohorts.training_set(x, y)).draw(KEY, 7))
    each = np.array([jsig.predict_proba(jsig.fit(jsig.dlda(), x, y, weight=t), x) for t in times])
    each = each if combine == "probability" else each > 0.5
    assert_allclose(jsig.predict_proba(signature, x), each.mean(axis=0), atol=1e-4)
    unseen = (each * (times == 0)[..., None]).sum(axis=0)
    error = (unseen.argmax(axis=1) != y)[(times == 0).any(axis=0)].mean()
    assert_allclose(signature.diagnostics["out_of_bag_error"], error, atol=1e-6)


def test_large_and_small_nodes_are_cut_as_scikit_learn_cuts_them():
    """With every feature a candidate, a tree is CART on its bootstrap sample."""
    from sklearn.tree import DecisionTreeRegressor

    rng = np.random.default_rng(0)
    x = rng.normal(size=(400, 3)).round(1).astype(np.float32)
    y = x[:, 0] + x[:, 1] ** 2 + rng.normal(size=400)
    signature = jsig.fit(jsig.forest(1, 3, max_depth=4), x, jsig.continuous(y))
    data = cohorts.training_set(x, np.arange(400) % 2)
    (times,) = np.asarray(ClusterBootstrap.of(data).draw(jax.random.key(0), 1))
    drawn = np.repeat(np.arange(400), times.astype(int))
    peer = DecisionTreeRegressor(max_depth=4, min_samples_leaf=2).fit(x[drawn], y[drawn])
    assert np.count_nonzero(times) > 160
    assert_allclose(jsig.predict(signature, x[drawn]), peer.predict(x[drawn]), atol=1e-3)
