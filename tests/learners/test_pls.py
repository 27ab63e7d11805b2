import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.cross_decomposition import PLSRegression

import jsig
from tests import cohorts


@pytest.fixture
def float64():
    with jax.enable_x64():
        yield


def vip(model):
    explained = (model.x_scores_**2).sum(axis=0) * (model.y_loadings_**2).sum(axis=0)
    return np.sqrt(len(model.x_weights_) * model.x_weights_**2 @ explained / explained.sum())


@pytest.mark.parametrize("scale", [True, False])
@pytest.mark.parametrize("kind", ["value", 2, 3])
def test_it_is_scikit_learn_s(float64, kind, scale):
    x, labels = cohorts.gaussian((9, 12) if kind == 2 else (9, 12, 15))
    x, new = x * np.linspace(1, 5, 40) + 100, x[:5] + 100
    y = x[:, 0] + labels if kind == "value" else labels
    target = np.eye(3)[y] if kind == 3 else y
    theirs = PLSRegression(4, scale=scale, tol=1e-20, max_iter=5000).fit(x, target)
    data = cohorts.training_set(x, labels)
    learner = jsig.pls(4, standardize=scale)
    if kind == "value":
        signature = jsig.fit(learner, x, jsig.continuous(y))
        ours, importance = (
            jsig.predict(signature, new),
            signature.weights["importance"].sort_index(),
        )
    else:
        params = jax.jit(type(learner).fit)(learner, data, jax.random.key(0))
        ours = learner.scores(params, jsig.core.Features.of(new))[
            :, 1 if kind == 2 else slice(None)
        ]
        importance = params.vip
        shortcut = jax.jit(type(learner).fit_and_score)(learner, data, jax.random.key(0))[0]
        assert_allclose(shortcut, learner.scores(params, data.features), atol=1e-9)
    assert_allclose(ours, theirs.predict(new), atol=1e-6)
    assert_allclose(importance, vip(theirs), atol=1e-6)


def test_sparse_pls_is_that_of_deflated_features(float64):
    x, sheet = cohorts.prognostic()
    rest = ((x - x.mean()) / x.std()).to_numpy()
    y, fitted = sheet["value"].to_numpy(), np.full(60, sheet["value"].mean())
    for _ in range(3):
        weight = rest.T @ (y - fitted)
        score = rest @ (np.sign(weight) * (abs(weight) - np.sort(abs(weight))[-5]).clip(0))
        fitted = fitted + score * (score @ (y - fitted)) / (score @ score)
        rest = rest - np.outer(score, score @ rest) / (score @ score)
    signature = jsig.fit(jsig.sparse_pls(3, k=4), x, jsig.continuous(sheet["value"]))
    assert_allclose(jsig.predict(signature, x), fitted, atol=1e-8)
    assert 4 <= len(signature.weights) <= 12


def test_more_components_than_features_give_least_squares():
    x, sheet = cohorts.prognostic(features=3)
    terms = np.c_[np.ones(60), x]
    ours = jsig.predict(jsig.fit(jsig.pls(8), x, jsig.continuous(sheet["value"])), x)
    assert_allclose(ours, terms @ np.linalg.lstsq(terms, sheet["value"])[0], atol=2e-3)


@pytest.mark.parametrize(("shift", "low", "high"), [(0, -0.2, 0.12), (2.5, 0.7, 1)])
def test_held_out_scores_part_the_classes_only_if_they_differ(shift, low, high):
    found = []
    for seed in range(20):
        x, y = cohorts.gaussian((20, 20), features=200, shift=shift, seed=seed)
        scores = jsig.cross_validate(jsig.pls(), x, y, jsig.kfold(5)).component_scores
        found.append(np.corrcoef(scores["component 1"], y)[0, 1])
    assert low < np.mean(found) < high


def test_pls_keeps_pareto_scaling_after_quotient_normalisation():
    x, sheet = cohorts.prognostic()
    x = np.exp(x / 3) * np.linspace(10, 90, 30) * np.linspace(1, 4, 60)[:, None]
    reference = x.div(x.sum(axis=1), axis=0).median()
    logs = np.log2(x.div((x / reference).median(axis=1), axis=0))
    scaled = (logs - logs.mean()) / np.sqrt(logs.std())
    theirs = PLSRegression(2, scale=False).fit(scaled, sheet["value"]).predict(scaled)
    cohort = jsig.Cohort(x, jsig.continuous(sheet["value"]))
    signature = jsig.train(cohort, jsig.pls(2), log=True, steps=["pqn", "pareto"])
    assert_allclose(jsig.predict(signature, x), theirs, atol=2e-3)
