import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.multiclass import OneVsRestClassifier
from sklearn.svm import SVC

import jsig
from jsig.combinators.reductions import class_scores, task_signs
from jsig.core import Features
from jsig.learners.kernels import as_kernel
from tests.cohorts import gaussian, training_set

X, Y = gaussian((22, 14), features=8, shift=1.0)
X3, Y3 = gaussian((12, 12, 12), features=8, shift=1.0)
NEW = gaussian((20, 20), features=8, seed=1)[0]
STOPPING = 6e-3  # what stopping at libsvm's tolerance leaves of decision values of up to 7
WEIGHT = np.resize([1, 2, 0.5, 1], len(Y))


@jax.jit
def run(learner, data, new):
    """Through the contracts, since the verbs would also compile the calibration."""
    params, features = learner.fit(data, jax.random.key(0)), Features.of(new)
    details = learner.details(params, features)
    return {
        "decisions": jnp.column_stack(list(details.values())) if details else None,
        "scores": learner.scores(params, features),
        "relevance": learner.relevance(params, data.features),
        "problems": sum(learner.problems(params).values()),
        "params": params,
    }


def laplacian(one, other):
    return jnp.exp(-jnp.abs(one - other).sum() / 8)


def laplacian_gram(left, right):
    return np.exp(-np.abs(left[:, None] - right).sum(axis=-1) / 8)


@pytest.mark.parametrize("c", [1e-3, 1.0, 30.0])
@pytest.mark.parametrize(
    ("kernel", "options"),
    [
        ("linear", {"kernel": "linear"}),
        (jsig.rbf_kernel(0.5), {"kernel": "rbf", "gamma": 0.5 / 8}),
        (jsig.polynomial_kernel(3), {"kernel": "poly", "degree": 3, "gamma": 1 / 8, "coef0": 1}),
        (laplacian, {"kernel": laplacian_gram}),
    ],
)
def test_decision_values_match_libsvm(kernel, options, c):
    learner = jsig.svm(c, kernel=kernel, class_weight=[1, 3])
    found = run(learner, training_set(X, Y, WEIGHT), NEW)
    peer = SVC(C=c, tol=1e-9, class_weight={0: 1, 1: 3}, **options).fit(X, Y, WEIGHT)
    assert_allclose(found["decisions"][:, 0], peer.decision_function(NEW), atol=STOPPING)
    assert not found["problems"]
    if kernel == "linear":
        slopes = found["relevance"].coefficients
        assert_allclose(slopes[1] - slopes[0], peer.coef_[0], atol=STOPPING)


def test_many_classes_match_libsvm_and_the_general_reductions():
    data, peer = training_set(X3, Y3), SVC(kernel="linear", tol=1e-9, decision_function_shape="ovo")
    found, pairs = run(jsig.svm(), data, NEW), peer.fit(X3, Y3).decision_function(NEW)
    assert_allclose(found["decisions"], -pairs, atol=STOPPING)
    has_winner = np.abs(np.sign(pairs) @ task_signs("one_vs_one", 3)).max(axis=1) == 2
    assert (found["scores"].argmax(axis=1) == peer.predict(NEW))[has_winner].all()
    assert_allclose(
        run(jsig.one_vs_one(jsig.svm()), data, NEW)["scores"], found["scores"], atol=1e-3
    )

    expected = OneVsRestClassifier(peer).fit(X3, Y3).decision_function(NEW)
    for learner in jsig.svm(multiclass="one_vs_rest"), jsig.one_vs_rest(jsig.svm()):
        assert_allclose(run(learner, data, NEW)["scores"], expected, atol=STOPPING)


def test_coupling_recovers_consistent_probabilities():
    proba = np.random.default_rng(0).dirichlet(np.ones(4), size=20)
    leads = np.log(proba) @ task_signs("one_vs_one", 4).T
    scores = class_scores("one_vs_one", leads, np.ones(4, bool), margins=False)
    assert_allclose(np.exp(scores), proba, rtol=1e-4)


def test_a_reduction_refuses_class_settings_inside_it():
    with pytest.raises(ValueError, match="sees two sides"):
        jsig.fit(jsig.one_vs_one(jsig.dlda(priors=[1, 2, 3])), X3, Y3)


def test_hard_data_converge_or_say_so():
    learner = jsig.svm(class_weight=[1, 1])
    separable = 1e5 * (X + 5 * Y[:, None] + 20)
    duplicated = np.tile(X[:, :4], 2)
    for x in separable, duplicated:
        found = run(learner, training_set(x, Y), np.resize(x, NEW.shape))
        expected = SVC(kernel="linear", tol=1e-9).fit(x - x.mean(axis=0), Y)
        assert not found["problems"]
        decisions = expected.decision_function(x - x.mean(axis=0))
        assert_allclose(found["decisions"][: len(Y), 0], decisions, atol=STOPPING)
    with pytest.warns(UserWarning, match="svm did not converge.*standardize"):
        jsig.fit(jsig.svm(), np.array([[1e5], [3e5], [2e5], [4e5]]), [0, 0, 1, 1])


def test_a_kernel_counts_the_mask_and_importance_is_the_change_in_margin():
    learner = jsig.svm(kernel=jsig.rbf_kernel(0.5), class_weight=[1, 1])
    data = training_set(X, Y)
    found = run(learner, data.with_features(data.features.masked(np.arange(8) < 5)), NEW)

    def squared_norm(x):
        dual = np.asarray(found["params"].dual[0], float)
        return dual @ np.exp(-0.5 / 5 * ((x[:, None] - x) ** 2).sum(axis=-1)) @ dual

    changes = [squared_norm(X[:, :5]) - squared_norm(np.delete(X[:, :5], j, 1)) for j in range(5)]
    assert_allclose(found["relevance"].importance ** 2, [*np.abs(changes), 0, 0, 0], atol=1e-3)


def test_a_wrong_kernel_is_refused():
    with pytest.raises(ValueError, match="kernel must be one of 'linear'"):
        jsig.svm(kernel="radial")
    with pytest.raises(TypeError, match="return one number"):
        as_kernel(jnp.multiply, "svm").gram(X, X, 8)
