"""Derivatives of fits, against finite differences in float64."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jsig
from tests import cohorts

ROWS = 36


@pytest.fixture(autouse=True)
def float64():
    with jax.enable_x64():
        yield


def cohort(features, kind):
    """The last feature is constant, and the fourth row is left out."""
    rng = np.random.default_rng(0)
    x = rng.normal(3, rng.uniform(0.5, 2, features), (ROWS, features))
    x[:, -1], risk = 2, x[:, 0] + x[:, 1] - 6 + rng.normal(size=ROWS)
    time = rng.exponential(np.exp(-risk)).round(1) + 0.1
    y = {
        2: (risk > 0) * 1,
        3: np.digitize(risk, np.quantile(risk, [1 / 3, 2 / 3])),
        "value": jsig.continuous(risk),
        "survival": jsig.survival(time, rng.random(ROWS) < 0.75),
    }
    return x, y[kind], rng.uniform(0.5, 1.5, ROWS) * (np.arange(ROWS) != 3)


CASES = {
    "ridge": (lambda a: jsig.ridge(a / 10, relative=True, ties="efron"), 60, "survival", False),
    "lasso": (lambda a: jsig.lasso(a), 200, "value", False),
    "elastic_net": (lambda a: jsig.elastic_net(a, l1_share=3 * a), 60, 3, True),
    "logistic": (lambda a: jsig.logistic(a / 10, class_weight="balanced"), 5, 3, False),
    "svm": (lambda a: jsig.chain(jsig.standardize(), jsig.svm(a)), 20, 2, False),
    "pam": (lambda a: jsig.chain(jsig.top_k("f", k=9), jsig.pam(a)), 20, 3, False),
}


@pytest.mark.parametrize("name", CASES)
def test_gradients_are_finite_differences(name):
    learner, features, kind, has_covariate = CASES[name]
    (x, y, weight), rng = cohort(features, kind), np.random.default_rng(1)
    # Equal weights tie when the folds that calibrate an svm are dealt.
    weight = 1.0 * (weight > 0) if name == "svm" else weight
    new, age = x[:5] + 0.3, rng.normal(size=(ROWS, 1))

    def figure(penalty, weight, x):
        signature = jsig.fit(
            learner(penalty), x, y, weight=weight, covariates=age if has_covariate else None
        )
        verb = jsig.predict_proba if kind in (2, 3) else jsig.predict
        return jnp.sin(
            2 * verb(signature, new, covariates=age[:5] if has_covariate else None)
        ).sum()

    at, both = [0.1, weight, x], jax.jit(jax.value_and_grad(figure, (0, 1, 2)))
    gradients, step = both(*at)[1], 1e-5
    directions = 1, rng.normal(size=ROWS) * (weight > 0), rng.normal(size=x.shape) * (x != 2)
    for which, (gradient, direction) in enumerate(zip(gradients, directions, strict=True)):
        up, down = (
            both(*at[:which], at[which] + move * direction, *at[which + 1 :])[0]
            for move in (step, -step)
        )
        assert abs(up - down) > 1e-3 * step
        assert_allclose((gradient * direction).sum(), (up - down) / (2 * step), rtol=1e-3)
    assert gradients[1][3] == 0 and not gradients[2][3].any()


def test_under_vmap_forwards_and_twice():
    x, y, _ = cohort(60, 2)

    def figure(penalty):
        return jsig.predict_proba(jsig.fit(jsig.lasso(penalty), x, y), x[:1] + 0.3)[0, 1]

    def all_three(penalty):
        slope, curvature = jax.jvp(jax.grad(figure), (penalty,), (1.0,))
        return figure(penalty), slope, curvature

    value, slope, curvature = jax.jit(jax.vmap(all_three))(0.1 + 1e-4 * jnp.arange(-1, 2))
    assert_allclose(slope[1], (value[2] - value[0]) / 2e-4, rtol=1e-3)
    assert_allclose(curvature[1], (slope[2] - slope[0]) / 2e-4, rtol=1e-3)


def test_a_cross_validated_error_has_a_gradient_in_float32_too():
    x, y, _ = cohort(60, "value")

    def error(penalty):
        return jsig.cross_validate(jsig.ridge(penalty), x, y, jsig.kfold(3)).rmse

    with jax.enable_x64(False):
        both = jax.jit(jax.value_and_grad(error))
        assert_allclose(both(2.0)[1], (both(2.05)[0] - both(1.95)[0]) / 0.1, rtol=0.01)


@pytest.mark.parametrize(
    "part",
    [jsig.forest(5), jsig.tree(), jsig.lda(), jsig.gp(), jsig.mlp(), jsig.pca(k=2)],
    ids=lambda part: part.name,
)
def test_a_learner_with_no_gradient_says_so(part):
    x, y = cohorts.gaussian()
    learner = jsig.chain(part, jsig.ridge()) if part.name == "pca" else part

    def figure(weight):
        return jsig.predict_proba(jsig.fit(learner, x, y, weight=weight), x)[0, 0]

    with pytest.raises(TypeError, match=f"jsig.{part.name} has no gradient"):
        jax.grad(figure)(np.ones(30))


def test_a_penalty_behind_such_a_step_keeps_its_gradient():
    x, y = cohorts.gaussian()

    def figure(penalty):
        signature = jsig.fit(jsig.chain(jsig.pca(k=2), jsig.ridge(penalty)), x, y)
        return jsig.predict_proba(signature, x).max(axis=1).mean()

    assert jax.grad(figure)(0.1) < 0
