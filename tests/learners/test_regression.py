import functools
import json
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.linear_model import LogisticRegression

import jsig
from jsig.learners import penalized
from tests.cohorts import gaussian, training_set

R = json.loads((Path(__file__).parent / "fixtures" / "regression.json").read_text())
X, WEIGHT = np.array(R["x"]), np.array(R["weight"])
SHARES = np.geomspace(1, 0.01, 6)


@jax.jit
def along_path(learner, penalties, data):
    def at(penalty):
        own = learner.replace(penalty=penalty)
        params = own.fit(data, jax.random.key(0))
        used = own.relevance(params, data.features).used
        return params, jax.nn.softmax(own.scores(params, data.features)), used

    return jax.vmap(at)(penalties)


def learner_for(classes, share):
    options = {"relative": True, "standardize": classes == "two"}
    return jsig.elastic_net(l1_share=share, **options) if share else jsig.ridge(**options)


@pytest.mark.parametrize("share", [0, 0.2, 1])
@pytest.mark.parametrize(("classes", "x64", "limit"), [("two", False, 2e-3), ("three", True, 1e-4)])
def test_paths_match_glmnet(classes, x64, limit, share):
    theirs = R["paths"][f"{classes} {share}"]
    with jax.enable_x64(x64):
        data = training_set(X, R[classes], WEIGHT)
        # Out of order, since a grid may be.
        found = along_path(learner_for(classes, share), SHARES[::-1], data)
        params, proba, used = jax.tree.map(lambda part: np.asarray(part)[::-1], found)
    assert params.converged.all()
    assert_allclose(params.penalty, theirs["penalty"], rtol=1e-4)
    proba = proba[..., 1].T if classes == "two" else proba.transpose(1, 2, 0)
    # glmnet's first ridge fit is the empty model, whatever penalty it is listed under.
    assert_allclose(proba[..., 1:], np.array(theirs["proba"])[..., 1:], atol=limit)
    if share:
        assert not used[0].any()
        assert [np.flatnonzero(own).tolist() for own in used[1:]] == theirs["genes"][1:]


def duplicated(x):
    return np.tile(x[:, :30], 5)


def separable(x):
    return np.column_stack([R["two"], x[:, 1:]])


def raw(x):
    return 1e3 * np.exp(x / 3)


@pytest.mark.parametrize("share", [0, 0.2, 1])
@pytest.mark.parametrize("spoil", [duplicated, separable, raw])
def test_hard_data_meet_the_optimality_conditions(spoil, share):
    x, y = spoil(X), np.array(R["two"])
    data = training_set(x, y, WEIGHT)
    params, proba, _ = jax.device_get(along_path(learner_for("two", share), SHARES**1.5, data))
    assert params.converged.all() and params.has_room.all()
    centred = x - np.average(x, axis=0, weights=WEIGHT)
    spread = np.sqrt(np.average(centred**2, axis=0, weights=WEIGHT))
    slopes, penalty = params.linear.coefficients[:, 0] * spread, params.penalty[:, None]
    pull = ((y - proba[..., 1]) * WEIGHT / WEIGHT.sum()) @ (centred / spread) / penalty
    pull -= (1 - share) * slopes
    allowed = np.where(slopes == 0, pull.clip(-share, share), share * np.sign(slopes))
    assert np.abs(pull - allowed).max() < 0.01 * max(share, np.abs(slopes).max() * (share == 0))


def test_a_model_past_the_largest_working_set_is_refused(monkeypatch):
    monkeypatch.setenv("JSIG_CACHE", "off")
    monkeypatch.setattr(penalized, "set_sizes", lambda *_, **__: (8,))
    with pytest.raises(ValueError, match="more non-zero coefficients than the solver has room"):
        jsig.fit(jsig.elastic_net(1e-3, 0.1), X[:, :20], R["two"])


@pytest.mark.parametrize(
    ("learner", "link"), [(jsig.logistic(), "logit"), (jsig.probit_regression(), "probit")]
)
def test_plain_regression_matches_glm_and_warns_of_separation(learner, link):
    fit = functools.partial(jsig.fit, learner, y=R["two"], weight=WEIGHT)
    signature = fit(X[:, :3])
    assert_allclose(signature.weights.coefficient.sort_index(), R[link]["slopes"], rtol=1e-3)
    assert_allclose(jsig.predict_proba(signature, X[:, :3])[:, 1], R[link]["proba"], atol=1e-4)

    with pytest.warns(UserWarning, match="separate some or all"):
        signature = fit(separable(X)[:, :3])
    assert (jsig.predict(signature, separable(X)[:, :3]) == R["two"]).all()
    only_in_some_cases = np.array(R["two"]) * (np.arange(len(X)) < 6)
    with pytest.warns(UserWarning, match="separate some or all"):
        fit(np.column_stack([only_in_some_cases, X[:, 1:3]]))


def test_multinomial_regression_with_class_weights_matches_scikit_learn():
    x, y = gaussian((30, 20, 10), features=4, shift=0.7)
    signature = jsig.fit(jsig.logistic(class_weight="balanced"), 500 + 100 * x, y)
    peer = LogisticRegression(C=np.inf, class_weight="balanced", tol=1e-10).fit(x, y)
    assert_allclose(jsig.predict_proba(signature, 500 + 100 * x), peer.predict_proba(x), atol=1e-4)


def test_settings_are_checked():
    with pytest.raises(ValueError, match="penalty must be a finite number, above 0"):
        jsig.lasso(0)
    with pytest.raises(ValueError, match="class_weight must be 'balanced' or a positive number"):
        jsig.ridge(class_weight={"a": -1, "b": 1})


@pytest.mark.parametrize("penalty", [0.01, 0.001])
def test_the_lasso_converges_on_genes_that_are_all_but_collinear(penalty):
    rng, y = np.random.default_rng(0), np.arange(60) % 4
    x = rng.normal(size=(60, 3)) @ rng.normal(size=(3, 400)) + 0.01 * rng.normal(size=(60, 400))
    signature = jsig.fit(jsig.lasso(penalty, relative=True), x, y)  # or it would warn
    slopes = (np.eye(4)[y] - jsig.predict_proba(signature, x)).T @ (x / x.std(axis=0)) / 60
    assert np.abs(slopes).max() == pytest.approx(float(signature.params.penalty), rel=0.1)
