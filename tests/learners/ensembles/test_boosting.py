import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from sklearn.ensemble import AdaBoostClassifier
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeRegressor

import jsig
from jsig.learners.ensembles.members import ClusterBootstrap
from tests import cohorts

KEY = jax.random.key(0)


@jax.jit
def fit_and_score(learner, data):
    params = learner.fit(data, KEY)
    return params, learner.scores(params, data.features)


def weighted(sizes):
    """Real weights, so that no two splits tie."""
    x, y = cohorts.gaussian(sizes, features=12, shift=0.7)
    return x, y, np.random.default_rng(0).uniform(0.5, 1.5, len(y))


@pytest.mark.parametrize(
    ("learner", "peer", "sizes"),
    [(jsig.stump(), None, (60, 60)), (jsig.naive_bayes(), GaussianNB(), (40, 40, 40))],
)
def test_adaboost_matches_scikit_learn_at_every_number_of_rounds(learner, peer, sizes):
    x, y, weight = weighted(sizes)
    peer = AdaBoostClassifier(peer, n_estimators=12).fit(x, y, weight)
    longest = jsig.adaboost(learner, rounds=12)
    for rounds, labels in enumerate(peer.staged_predict(x), 1):
        params, scores = fit_and_score(
            longest.replace(rounds=rounds), cohorts.training_set(x, y, weight)
        )
        assert (scores.argmax(axis=1) == labels).all()
    assert_allclose(params.say, peer.estimator_weights_, atol=1e-3)


def test_adaboost_ends_at_a_perfect_fit_and_flags_a_useless_one():
    x, y, _ = weighted((60, 60))
    learner = jsig.adaboost(rounds=12)
    params, scores = fit_and_score(learner, cohorts.training_set(x + 20 * y[:, None], y))
    assert np.count_nonzero(params.say) == 1 and (scores.argmax(axis=1) == y).all()
    params, _ = fit_and_score(learner, cohorts.training_set(0 * x, y))
    assert [p.message[:8] for p, count in learner.problems(params).items() if count] == ["adaboost"]


def log_odds_by_hand(x, y, weight, rounds, draw=lambda weight, round: [weight]):
    log_odds = np.zeros(len(y))
    for round in range(rounds):
        p = special.expit(log_odds)
        response = np.clip((y - p) / (p * (1 - p)), -4, 4)
        log_odds += np.mean(
            [
                DecisionTreeRegressor(max_depth=1).fit(x, response, own).predict(x)
                for own in draw(weight * p * (1 - p), round)
            ],
            axis=0,
        )
    return log_odds


def test_logitboost_boosts_each_class_on_its_own_genes():
    x, y = cohorts.gaussian((40, 40, 40), features=12, shift=0.9)
    proba = []
    for k in range(3):
        genes = np.argsort(stats.mannwhitneyu(x[y == k], x[y != k]).pvalue)[:3]
        proba.append(special.expit(log_odds_by_hand(x[:, genes], y == k, 1, 6)))
    learner = jsig.logitboost(rounds=6, genes=3, max_rounds=9)
    _, scores = fit_and_score(learner, cohorts.training_set(x, y))
    assert_allclose(jax.nn.softmax(scores).T, proba / np.sum(proba, axis=0), atol=1e-4)


def test_bagboost_averages_stumps_on_samples_drawn_by_weight():
    x, y, weight = weighted((60, 60))
    data = cohorts.training_set(x, y, weight)
    draw, keys = jax.jit(ClusterBootstrap.of(data).draw, static_argnums=1), jax.random.split(KEY, 4)
    expected = log_odds_by_hand(
        x, y, weight, 4, lambda weight, round: np.asarray(draw(keys[round], 3, weight))
    )
    _, scores = fit_and_score(jsig.bagboost(rounds=4, bags=3), data)
    assert_allclose(scores[:, 1] - scores[:, 0], expected, atol=1e-3)


def test_logitboost_stays_finite_on_separable_classes():
    x, y = cohorts.gaussian(shift=20)
    _, scores = fit_and_score(jsig.logitboost(rounds=300), cohorts.training_set(x, y))
    assert np.isfinite(scores).all() and (scores.argmax(axis=1) == y).all()


@pytest.mark.parametrize(
    ("learner", "setting"),
    [
        (jsig.adaboost(rounds=5), "rounds"),
        (jsig.logitboost(rounds=5), "rounds"),
        (jsig.tree(max_depth=5), "max_depth"),
        (jsig.rfe(jsig.svm(), k=5), "k"),
    ],
)
def test_a_grid_along_a_path_costs_one_fit(learner, setting):
    """No loop of the fit has an axis as long as the grid."""
    data = cohorts.training_set(*cohorts.gaussian())
    fits = jax.vmap(lambda value: learner.replace(**{setting: value}).fit(data, KEY))
    program = jax.make_jaxpr(fits)(np.arange(17))
    loops = [line for line in program.eqns if line.primitive.name in ("scan", "while")]
    assert loops and not any(17 in out.aval.shape for loop in loops for out in loop.outvars)
