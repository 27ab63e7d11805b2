"""Scores and p-values on real data, with rows held out and rows repeated."""

import functools
import json
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from sklearn.metrics import mutual_info_score

import jsig
from jsig.numerics.quantiles import top_mask
from jsig.steps.selection.discovery import P_VALUES, benjamini_hochberg
from jsig.steps.selection.scores import SCORES
from tests import cohorts

LIMMA = json.loads((Path(__file__).parent / "fixtures" / "limma.json").read_text())
HELD_OUT = np.array([2, 9, 15, 22, 26, 29, 33, 37]) - 1


@jax.jit
def everything(data):
    return [{name: f(data) for name, f in table.items()} for table in (SCORES, P_VALUES)]


@functools.cache
def golub(classes):
    x, labels = cohorts.demo()
    labels = labels.to_numpy(object).copy()
    if classes == "three":
        labels[17:27] = "ALL2"
    weight = np.ones(len(x), int)
    weight[HELD_OUT] = 0
    return x.to_numpy()[:, :300].copy(), np.unique(labels, return_inverse=True)[1], weight


@pytest.fixture(scope="module", params=["two", "three"])
def case(request):
    """Rounded so that ties abound. The oracles see rows deleted and repeated, jsig sees weights."""
    x, y, weight = golub(request.param)
    x, weight = x.round(1), weight * (1 + (np.arange(len(y)) % 7 == 0))
    scores, p_values = everything(cohorts.training_set(x, y, weight))
    x, y = np.repeat(x, weight, axis=0), np.repeat(y, weight)
    return x, y, scores, p_values


def against_rest(x, y):
    return [(x[y == k], x[y != k]) for k in range(y.max() + 1)]


def test_rank_scores_match_scipy(case):
    x, y, scores, p_values = case
    kruskal = stats.kruskal(*(own for own, _ in against_rest(x, y)))
    assert_allclose(scores["kruskal"], kruskal.statistic, rtol=1e-4, atol=1e-6)
    assert_allclose(p_values["kruskal"], kruskal.pvalue, rtol=1e-3)
    tests = [
        stats.mannwhitneyu(*pair, use_continuity=False, method="asymptotic").pvalue
        for pair in against_rest(x, y)
    ]
    assert_allclose(scores["wilcoxon"], stats.norm.isf(np.min(tests, axis=0) / 2), atol=1e-4)


def test_scores_from_moments_match_their_definitions(case):
    x, y, scores, _ = case
    correlations = [np.corrcoef(x.T, y == k)[-1, :-1] for k in range(y.max() + 1)]
    assert_allclose(scores["pearson"], np.abs(correlations).max(axis=0), atol=1e-5)
    ratios = [
        (a.mean(0) - b.mean(0)) ** 2 / (a.var(0, ddof=1) + b.var(0, ddof=1))
        for a, b in against_rest(x, y)
    ]
    assert_allclose(scores["fisher"], np.max(ratios, axis=0), rtol=1e-3, atol=1e-6)
    assert_allclose(scores["variance"], x.var(axis=0, ddof=1), rtol=1e-4)


def test_mutual_information_matches_scikit_learn(case):
    x, y, scores, _ = case
    z = stats.zscore(x, ddof=1)
    expected = [mutual_info_score(y, levels) for levels in (np.sign(z) * (np.abs(z) > 0.5)).T]
    assert_allclose(scores["mutual_information"], expected, atol=1e-5)


def test_stump_accuracy_matches_a_search_of_all_thresholds(case):
    x, y, scores, _ = case

    def accuracy(values):
        sides = [(values <= cut, values > cut) for cut in np.unique(values)[:-1]]
        return max(sum(np.bincount(y[side]).max() for side in both) for both in sides) / len(y)

    assert_allclose(scores["stump"], [accuracy(values) for values in x.T], atol=1e-4)


def test_p_values_match_scipy(case):
    x, y, _, p_values = case
    pairs = against_rest(x, y)
    tests = {
        "t": stats.ttest_ind,
        "welch": functools.partial(stats.ttest_ind, equal_var=False),
        "wilcoxon": functools.partial(
            stats.mannwhitneyu, use_continuity=False, method="asymptotic"
        ),
    }
    for name, test in tests.items():
        least = np.min([test(*pair).pvalue for pair in pairs], axis=0)
        expected = np.minimum(least * (1 if len(pairs) == 2 else len(pairs)), 1)
        assert_allclose(p_values[name], expected, rtol=2e-3, err_msg=name)
    assert_allclose(p_values["f"], stats.f_oneway(*(own for own, _ in pairs)).pvalue, rtol=2e-3)


@pytest.mark.parametrize("classes", ["two", "three"])
def test_moderated_t_and_its_discoveries_match_limma(classes):
    data = cohorts.training_set(*golub(classes))
    scores, p_values = everything(data)
    assert_allclose(scores["moderated_t"], np.sqrt(LIMMA[classes]["f"]), rtol=1e-3, atol=1e-5)
    assert_allclose(p_values["moderated_t"], LIMMA[classes]["p"], rtol=2e-3)
    kept = benjamini_hochberg(p_values["moderated_t"], data.features.mask, 0.05)
    assert_array_equal(np.flatnonzero(kept), LIMMA[classes]["discoveries"])


def test_with_equal_variances_the_moderated_t_is_the_plain_one():
    x, y, weight = golub("two")
    live = weight > 0
    residual = x - np.array([x[live & (y == k)].mean(axis=0) for k in (0, 1)])[y]
    scores, _ = everything(cohorts.training_set(x / residual[live].std(axis=0), y, weight))
    assert_allclose(scores["moderated_t"], scores["t"], rtol=1e-3, atol=1e-4)


def test_a_feature_constant_in_the_fold_is_last_and_one_that_separates_is_first():
    x, y, weight = golub("two")
    x = x.copy()
    x[:, 0], x[:, 1] = np.where(weight > 0, 7.3, y), 10.0 * y
    scores, p_values = everything(cohorts.training_set(x, y, weight * 0.3))
    for name, own in scores.items():
        assert own[0] == -np.inf and not np.isnan(own).any(), name
        assert own[1] == own.max(), name
    for name, own in p_values.items():
        assert own[1] == own[1:].min(), name


step_up = jax.jit(benjamini_hochberg)
highest = jax.jit(top_mask)


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.floats(0.01, 0.9), st.integers(1, 50))
def test_rules_without_a_sort_equal_those_with_one(seed, rate, count):
    rng = np.random.default_rng(seed)
    p, tested = rng.random(50) ** rng.integers(1, 6), rng.random(50) < 0.8
    kept = np.asarray(step_up(p, tested, rate))
    assert_array_equal(kept[tested], stats.false_discovery_control(p[tested]) <= rate)
    assert not kept[~tested].any()
    tied = p.round(1)
    assert set(np.flatnonzero(highest(tied, count))) == set(np.argsort(-tied, stable=True)[:count])


def test_fdr_filter_says_when_nothing_passes():
    x, y = cohorts.gaussian(shift=0)
    with pytest.warns(UserWarning, match="no feature passed"):
        signature = jsig.fit(jsig.chain(jsig.fdr_filter(rate=1e-6), jsig.dlda()), x, y)
    assert signature.weights.empty


def careless_gap(x, y, weight):
    return jnp.abs((2.0 * y - 1) @ x)


def test_a_users_score_cannot_see_held_out_rows():
    x, y = cohorts.gaussian(shift=3)
    weight = np.arange(len(y)) >= 4
    x[:4, 20] = 1e4 * (2 * y[:4] - 1)
    step = jsig.top_k(careless_gap, k=6)
    subset = jax.jit(step.fit)(cohorts.training_set(x, y, weight), jax.random.key(0))
    assert set(subset.columns.tolist()) == set(range(6))
    assert repr(step) == "jsig.top_k(careless_gap, k=6)"


def test_bad_scores_are_refused():
    with pytest.raises(ValueError, match=r"'wilcoxon'.*or a function"):
        jsig.top_k("wilcox")
    with pytest.raises(TypeError, match="one number for each of the 40"):
        jsig.fit(jsig.chain(jsig.top_k(lambda x, y, w: y), jsig.dlda()), *cohorts.gaussian())
