import json
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.naive_bayes import GaussianNB

import jsig
from tests import cohorts

FROM_R = json.loads((Path(__file__).parent / "fixtures" / "discriminants.json").read_text())
TEST = np.array([2, 9, 15, 22, 26, 29, 33, 37]) - 1
FEW = np.array([11, 200, 777, 1500]) - 1


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64():
        yield


@pytest.fixture(scope="module", params=["two", "three"])
def golub(request):
    x, y = (part.to_numpy(copy=True) for part in cohorts.demo())
    if request.param == "three":
        y[17:27] = "ALL2"
    return np.delete(x, TEST, 0), np.delete(y, TEST), x[TEST], FROM_R[request.param]


def posteriors(learner, x, y, new):
    return jsig.predict_proba(jsig.fit(learner, x, y), new)


def test_lda_and_qda_match_mass(golub):
    x, y, new, expected = golub
    rising = {label: rank + 1 for rank, label in reversed(list(enumerate(np.unique(y))))}
    learners = {"lda": jsig.lda(), "qda": jsig.qda(), "lda_with_priors": jsig.lda(priors=rising)}
    for name, learner in learners.items():
        assert_allclose(posteriors(learner, x[:, FEW], y, new[:, FEW]), expected[name], atol=1e-9)


def test_shrunken_centroids_match_pamr_along_the_path(golub):
    x, y, new, expected = golub
    for step, threshold in enumerate(expected["thresholds"]):
        signature = jsig.fit(jsig.pam(threshold), x, y)
        assert_allclose(jsig.predict_proba(signature, new), expected["pam"][step], atol=1e-9)
        # At the last threshold the last gene stands exactly on the boundary.
        if step < 29:
            survivors = np.flatnonzero(np.array(expected["survives"]) > step)
            assert sorted(signature.weights.index) == list(survivors)


def test_a_relative_threshold_is_a_share_of_pamrs_largest(golub):
    x, y, new, expected = golub
    found = posteriors(jsig.pam(20 / 29, relative=True), x, y, new)
    assert_allclose(found, expected["pam"][20], atol=1e-9)


def test_centroids_shrink_by_pamrs_standard_error():
    # d = 2 / (sqrt(1/2 - 1/4) * (sqrt 2 + sqrt 2)) = sqrt 2; the paper's 1/2 + 1/4 gives 0.82.
    x, y = np.array([[0.0], [2], [4], [6]]), [0, 0, 1, 1]
    assert len(jsig.fit(jsig.pam(1.41), x, y).weights) == 1
    assert len(jsig.fit(jsig.pam(1.42), x, y).weights) == 0


@pytest.mark.parametrize("sizes", [(18, 12), (8, 10, 12)])
def test_tuning_sees_the_held_out_scores_that_shrunken_centroids_give(sizes):
    x, y = cohorts.gaussian(sizes)
    is_held, key = np.arange(30) % 2 == 0, jax.random.key(0)  # more than one block of rows
    data = cohorts.training_set(100 + 5 * x, y, ~is_held)
    data = data.with_features(data.features.rescaled(90.0, 0.5).masked(np.arange(40) != 1))

    @jax.jit
    @jax.vmap
    def both(threshold):
        learner = jsig.pam(threshold, relative=True)
        return learner._draft(data, key)[1], learner.scores(learner.fit(data, key), data.features)

    short, whole = both(np.array([0, 0.3, 0.9, 1]))
    assert_allclose(short[:, is_held], whole[:, is_held], atol=1e-3)


def test_naive_bayes_matches_scikit_learn(golub):
    x, y, new, _ = golub
    expected = GaussianNB().fit(x[:, :40], y).predict_proba(new[:, :40])
    assert_allclose(posteriors(jsig.naive_bayes(), x[:, :40], y, new[:, :40]), expected, atol=1e-9)


@pytest.mark.parametrize("name", ["dlda", "dqda", "lda", "qda"])
def test_posteriors_are_those_of_the_stated_gaussians(name):
    """With more features than samples, where shrinkage never forms the covariance."""
    (x, y), (new, _) = cohorts.gaussian((8, 10, 12)), cohorts.gaussian((2, 2, 2), shift=0, seed=1)
    own = [np.cov(x[y == k].T) for k in range(3)]
    pooled = sum((np.sum(y == k) - 1) * own[k] for k in range(3)) / (len(y) - 3)
    diagonal = np.diag(np.diag(pooled))
    learner, covariances = {
        "dlda": (jsig.dlda(), [diagonal] * 3),
        "dqda": (jsig.dqda(), [np.diag(np.diag(c)) for c in own]),
        "lda": (jsig.lda(0.3), [0.7 * pooled + 0.3 * diagonal] * 3),
        "qda": (jsig.qda(0.3), [0.7 * c + 0.3 * diagonal for c in own]),
    }[name]
    joint = [
        stats.multivariate_normal(x[y == k].mean(0), c).logpdf(new) + np.log(np.mean(y == k))
        for k, c in enumerate(covariances)
    ]
    assert_allclose(posteriors(learner, x, y, new), special.softmax(joint, axis=0).T, atol=1e-9)


def test_weighted_voting_follows_golubs_rule():
    (x, y), (new, _) = cohorts.gaussian((20, 10)), cohorts.gaussian(shift=0.5, seed=1)
    first, second = x[y == 0], x[y == 1]
    weight = (second.mean(0) - first.mean(0)) / (first.std(0, ddof=1) + second.std(0, ddof=1))
    votes = weight * (new - (first.mean(0) + second.mean(0)) / 2)
    signature = jsig.fit(jsig.weighted_voting(), x, y)
    assert list(jsig.predict(signature, new)) == list(votes.sum(1) > 0)
    strength = np.abs(votes.sum(1)) / np.abs(votes).sum(1)
    assert_allclose(jsig.predict_details(signature, new)["strength"], strength)

    totals = x @ weight
    variance = sum(((totals[y == k] - totals[y == k].mean()) ** 2).sum() for k in (0, 1)) / 28
    slope = (totals[y == 1].mean() - totals[y == 0].mean()) / variance
    assert_allclose(jsig.predict_proba(signature, new)[:, 1], special.expit(slope * votes.sum(1)))


@pytest.mark.parametrize("learner", [jsig.lda(), jsig.qda()], ids=["lda", "qda"])
def test_too_few_samples_is_an_error_with_the_remedy(learner):
    x, y = cohorts.gaussian((3, 3), features=10)
    with pytest.raises(
        ValueError, match=r"too few training samples.*Select fewer features.*shrink"
    ):
        jsig.fit(learner, x, y)


def test_a_duplicated_gene_does_not_change_lda():
    x, y = cohorts.gaussian(features=5)
    twice = x[:, [0, 1, 2, 3, 4, 0]]
    assert_allclose(
        posteriors(jsig.lda(), twice, y, twice), posteriors(jsig.lda(), x, y, x), atol=1e-6
    )


def test_priors_must_name_every_class():
    x, y = cohorts.named(*cohorts.gaussian())
    with pytest.raises(ValueError, match="one entry for each class: 'normal', 'tumour'"):
        jsig.fit(jsig.dlda(priors={"normal": 1, "tumor": 1}), x, y)
    with pytest.raises(ValueError, match="positive number for each class"):
        jsig.dlda(priors=[0.5, -0.5])
