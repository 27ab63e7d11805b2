"""Subset filters, wrappers and elimination, against plain loops and scikit-learn."""

import itertools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn.feature_selection import RFE
from sklearn.metrics import mutual_info_score
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.svm import SVC

import jsig
from jsig.steps.selection.pairs import best_partners
from tests import cohorts

KEY = jax.random.key(0)
fitted = jax.jit(lambda step, data: step.fit(data, KEY))


def chosen(step, x, y, weight=None):
    subset = fitted(step, cohorts.training_set(x, y, weight))
    return np.asarray(subset.columns)[np.asarray(subset.keep)].tolist()


@pytest.fixture(scope="module")
def golub():
    x, labels = cohorts.demo()
    return stats.zscore(x.to_numpy()[:, :600]), (labels == "AML").to_numpy(int)


@pytest.mark.parametrize(
    ("measure", "scheme"), [("f", "quotient"), ("mutual_information", "difference")]
)
def test_mrmr_follows_its_definition(golub, measure, scheme):
    x, y = golub[0][:, :60], golub[1]
    if measure == "f":
        relevance, likeness = stats.f_oneway(x[y == 0], x[y == 1]).statistic, abs(np.corrcoef(x.T))
    else:
        z = stats.zscore(x, ddof=1)
        levels = (np.sign(z) * (np.abs(z) > 0.5)).T
        relevance = np.array([mutual_info_score(y, own) for own in levels])
    expected = [relevance.argmax()]
    while len(expected) < 5:
        redundancy = np.mean(
            likeness[expected]
            if measure == "f"
            else [[mutual_info_score(levels[j], own) for own in levels] for j in expected],
            axis=0,
        )
        merit = relevance / redundancy if scheme == "quotient" else relevance - redundancy
        merit[expected] = -np.inf
        expected.append(merit.argmax())
    assert chosen(jsig.mrmr(measure, k=5, scheme=scheme), x, y) == expected


def test_the_correlation_filter_takes_one_copy_where_the_t_filter_takes_all():
    x, y = cohorts.gaussian()
    x[:, 10] += 3 * y
    x[:, 11:14] = x[:, [10]] + 0.05 * x[:, 11:14]
    copies = set(range(10, 14))
    assert set(chosen(jsig.top_k("t", k=4), x, y)) == copies
    found = chosen(jsig.correlation_filter("t", k=4), x, y)
    assert len(found) == 4 and len(copies & set(found)) == 1


def test_the_pair_score_is_the_gain_in_likelihood_ratio_and_finds_exclusive_or():
    x = np.random.default_rng(0).normal(size=(100, 300))
    y = (x[:, 17] * x[:, 230] > 0).astype(int)

    def likelihood_ratio(columns):
        def log_volume(rows):
            covariance = np.atleast_2d(np.cov(rows[:, columns].T, bias=True))
            return len(rows) * np.linalg.slogdet(covariance)[1]

        return log_volume(x) - log_volume(x[y == 0]) - log_volume(x[y == 1])

    partner, score = jax.jit(best_partners)(cohorts.training_set(x, y))
    gain = likelihood_ratio([17, 230]) - likelihood_ratio([17]) - likelihood_ratio([230])
    assert partner[17] == 230
    assert_allclose(score[17], gain, rtol=0.01)
    found = chosen(jsig.top_pairs(k=3), x, y)
    assert found[:2] == [17, 230] and len(set(found)) == 6


def inner_losses(x, y, tests, columns):
    """Errors and log loss of DLDA on the folds that a wrapper draws, in plain NumPy."""
    log_proba = np.zeros((len(y), 2))
    for test in tests:
        train, own = x[~test][:, columns], y[~test]
        means = np.array([train[own == k].mean(axis=0) for k in (0, 1)])
        variance = ((train - means[own]) ** 2).sum(axis=0) / (len(own) - 2)
        distance = ((x[test][:, None, columns] - means) ** 2 / variance).sum(axis=-1)
        scores = np.log(np.bincount(own)) - distance / 2
        log_proba[test] = scores - np.logaddexp(*scores.T)[:, None]
    return (log_proba.argmax(axis=1) != y).sum(), -log_proba[np.arange(len(y)), y].mean()


@pytest.fixture(scope="module")
def searched():
    x, y = cohorts.gaussian(features=12, shift=0.8)
    tests = np.asarray(jsig.kfold(3).split(cohorts.training_set(x, y), KEY).test[0])
    return x, y, lambda subsets: min(subsets, key=lambda own: inner_losses(x, y, tests, own))


def additions(subset):
    return [[*subset, new] for new in range(12) if new not in subset]


def removals(subset):
    return [list(rest) for rest in itertools.combinations(subset, len(subset) - 1)]


def test_forward_selection_equals_a_plain_loop(searched):
    x, y, best = searched
    expected = []
    for _ in range(5):
        expected = best(additions(expected))
    assert chosen(jsig.forward_selection(jsig.dlda(), k=5, plan=jsig.kfold(3)), x, y) == expected


def test_backward_elimination_equals_a_plain_loop(searched):
    x, y, best = searched
    expected = list(range(12))
    while len(expected) > 3:
        expected = best(removals(expected))
    found = chosen(jsig.backward_elimination(jsig.dlda(), k=3, plan=jsig.kfold(3)), x, y)
    assert sorted(found) == expected


def test_forward_backward_equals_a_plain_loop(searched):
    x, y, best = searched
    records, size, steps_back = {0: []}, 0, 0

    def improves(subset):
        record = records.get(len(subset))
        if record is None or (set(record) != set(subset) and best([record, subset]) is subset):
            records[len(subset)] = subset
        return records[len(subset)] is subset

    while size < 9:
        improves(best(additions(records[size])))
        size += 1
        while size > 2 and improves(best(removals(records[size]))):
            size, steps_back = size - 1, steps_back + 1
    assert steps_back
    step = jsig.forward_backward(jsig.dlda(), k=9, plan=jsig.kfold(3))
    for k in range(1, 10):
        assert set(chosen(step.replace(k=k), x, y)) == set(records[k])


def test_svm_rfe_removes_genes_in_scikit_learns_order(golub):
    x, y = golub[0][:, :150], golub[1]
    peer = RFE(SVC(kernel="linear", tol=1e-8), n_features_to_select=1).fit(x, y)
    with jax.enable_x64():
        found = chosen(jsig.rfe(jsig.svm(), k=jsig.grid(1, 150), step=1).replace(k=150), x, y)
    assert found == np.argsort(peer.ranking_).tolist()


def test_one_elimination_run_serves_every_size(golub):
    x, y = golub
    step = jsig.rfe(jsig.svm(), k=jsig.grid(10, 100), step=70)
    for k in (10, 55, 100):
        peer = RFE(SVC(kernel="linear", tol=1e-6), n_features_to_select=k, step=70).fit(x, y)
        assert sorted(chosen(step.replace(k=k), x, y)) == np.flatnonzero(peer.support_).tolist()


def test_svm_rfe_keeps_the_exact_genes_in_float32_where_thousands_nearly_tie():
    def is_exact(seed):
        x, y = np.random.default_rng(seed).normal(size=(60, 8192)), np.arange(60) % 2
        kept = np.arange(8192)
        while len(kept) > 16:
            left = x[:, kept]
            peer = SVC(kernel="precomputed", tol=1e-10).fit(left @ left.T, y)
            weights = peer.dual_coef_[0] @ left[peer.support_]
            kept = kept[np.argsort(-np.abs(weights))[: len(kept) // 2]]
        return set(chosen(jsig.rfe(jsig.svm(), k=16), x, y)) == set(kept)

    assert sum(map(is_exact, range(10))) >= 8  # a tie within rounding may still fall either way


def test_kernel_rfe_halves_by_the_change_in_margin():
    x = np.random.default_rng(0).normal(size=(100, 8))
    y = (x[:, 2] * x[:, 5] > 0).astype(int)
    kept = list(range(8))
    while len(kept) > 2:
        gamma = 1 / len(kept)
        peer = SVC(C=10, gamma=gamma, tol=1e-6).fit(x[:, kept], y)
        dual, vectors = peer.dual_coef_[0], x[peer.support_]
        whole, *rest = [
            dual @ rbf_kernel(vectors[:, [j for j in kept if j != gone]], gamma=gamma) @ dual
            for gone in [None, *kept]
        ]
        kept = [kept[i] for i in np.argsort(-np.abs(whole - np.array(rest)))[: len(kept) // 2]]
    assert chosen(jsig.rfe(jsig.svm(c=10, kernel="rbf"), k=2), x, y) == kept
    assert sorted(kept) == [2, 5]


class Unweighted(jsig.dlda):
    relevance = jsig.core.Learner.relevance


def test_rfe_warns_of_a_learner_without_weights():
    with pytest.warns(UserWarning, match="same importance"):
        jsig.fit(jsig.chain(jsig.rfe(Unweighted(), k=5), jsig.dlda()), *cohorts.gaussian())


def test_strongest_without_a_size_keeps_what_the_learner_used():
    x, y = cohorts.gaussian()
    sparse = jsig.pam(0.5, relative=True)
    used = jsig.fit(sparse, x, y).weights.index
    keep = fitted(jsig.strongest(sparse, k=None), cohorts.training_set(x, y)).keep
    assert 0 < len(used) < 40 and set(np.flatnonzero(keep)) == set(used)
    with pytest.warns(UserWarning, match="selector used no feature"):
        jsig.fit(jsig.chain(jsig.strongest(jsig.pam(99.0), k=None), jsig.dlda()), x, y)


@pytest.mark.parametrize(
    ("step", "width"), [(jsig.backward_elimination(jsig.dlda()), 501), (jsig.top_pairs(), 25_001)]
)
def test_quadratic_searches_refuse_too_many_features(step, width):
    with pytest.raises(ValueError, match=r"at most .* Put jsig.top_k"):
        chosen(step, *cohorts.gaussian(features=width))


def test_bad_settings_are_refused():
    with pytest.raises(ValueError, match="below 1 or a whole number"):
        jsig.rfe(jsig.svm(), step=2.5)
    with pytest.raises(TypeError, match="forward_selection needs a learner"):
        jsig.forward_selection(jsig.standardize())
