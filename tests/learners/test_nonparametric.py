"""Nearest neighbours, mixtures, kernel densities and the network."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.special import softmax
from scipy.stats import gaussian_kde
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier

import jsig
from tests.cohorts import gaussian

X, Y = gaussian((25, 15), features=6, shift=1.0)
NEW = gaussian((30, 30), features=6, seed=1)[0]


@pytest.mark.parametrize("distance", ["euclidean", "correlation"])
@pytest.mark.parametrize("k", [1, 3, 9])
def test_neighbours_match_scikit_learn(distance, k):
    copies = np.resize([1, 2, 0, 1], len(Y))
    signature = jsig.fit(jsig.knn(k, distance=distance, max_k=9), 1e3 + X, Y, weight=copies)
    peer = KNeighborsClassifier(k, metric=distance).fit(X.repeat(copies, 0), Y.repeat(copies))
    assert_allclose(jsig.predict_proba(signature, 1e3 + NEW), peer.predict_proba(NEW), atol=1e-6)
    assert (jsig.predict(signature, 1e3 + NEW) == peer.predict(NEW)).all()


def test_a_tied_vote_goes_to_the_nearest_and_class_weights_multiply_votes():
    def predicted(learner):
        return jsig.predict(jsig.fit(learner, X, Y), NEW)

    assert (predicted(jsig.knn(2, max_k=9)) == predicted(jsig.knn(1, max_k=9))).all()
    any_case_near = KNeighborsClassifier(3).fit(X, Y).predict_proba(NEW)[:, 1] > 0
    assert (predicted(jsig.knn(3, class_weight={0: 1, 1: 3})) == any_case_near).all()


def test_kernel_densities_match_scipy():
    signature = jsig.fit(jsig.kernel_naive_bayes(1.5, class_weight="balanced"), X, Y)

    def log_density(train, new):
        return gaussian_kde(train, 1.5 * len(train) ** -0.2).logpdf(new)

    joint = [sum(map(log_density, X[label == Y].T, NEW.T)) for label in (0, 1)]
    assert_allclose(jsig.predict_proba(signature, NEW), softmax(joint, axis=0).T, atol=1e-4)


def subtypes(seed, size=200):
    """Each class is two clusters, in opposite corners: no line separates them."""
    rng = np.random.default_rng(seed)
    corners = rng.choice([-1, 1], (size, 2))
    return corners * [3, 2.5] + rng.normal(size=(size, 2)), (corners.prod(axis=1) > 0).astype(int)


@pytest.mark.parametrize(("covariance", "kind"), [("diagonal", "diag"), ("full", "full")])
def test_mixtures_match_scikit_learn(covariance, kind):
    (x, y), (new, _) = subtypes(0), subtypes(1)
    signature = jsig.fit(jsig.gmm(2, 1e-6, covariance=covariance, max_components=3), x, y)
    peer = GaussianMixture(2, covariance_type=kind, tol=1e-9, random_state=0)
    joint = [peer.fit(x[y == k]).score_samples(new) + np.log(np.mean(y == k)) for k in (0, 1)]
    assert_allclose(jsig.predict_proba(signature, new), softmax(joint, axis=0).T, atol=2e-3)


def test_full_covariances_of_many_features_are_refused():
    with pytest.raises(ValueError, match="at most 500 features"):
        jsig.fit(jsig.gmm(covariance="full"), *gaussian(features=501))


def test_the_network_learns_an_interaction_and_stops_early_on_noise():
    (x, y), (new, truth) = subtypes(0), subtypes(1)
    signature = jsig.fit(jsig.mlp(), x, y)
    assert np.mean(jsig.predict(signature, new) != truth) < 0.06

    on_noise = jsig.fit(jsig.mlp(), x, np.random.default_rng(0).permutation(y))
    assert on_noise.choices["mlp.epochs"] < signature.choices["mlp.epochs"] / 2
    assert np.abs(jsig.predict_proba(on_noise, new) - 0.5).mean() < 0.1

    decayed = jsig.fit(jsig.mlp(weight_decay=1.0), x, y)
    sizes = [np.linalg.norm(own.params.layers.output) for own in (decayed, signature)]
    assert sizes[0] < 0.75 * sizes[1]


def test_a_network_that_runs_out_of_epochs_says_so():
    with pytest.warns(UserWarning, match="still improving"):
        jsig.fit(jsig.mlp(max_epochs=3), *subtypes(0), key=jax.random.key(1))
