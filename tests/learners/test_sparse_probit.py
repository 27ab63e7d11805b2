import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import optimize, special, stats
from sklearn.metrics.pairwise import rbf_kernel

import jsig
from jsig.numerics.solvers.sparse_probit import MOST_STEPS, solve_sparse_probit

solve = jax.jit(solve_sparse_probit)


def problem(seed):
    """Wide enough for two sizes of working set, with correlated and repeated columns."""
    rng = np.random.default_rng(seed)
    study = jsig.simulate(84, 300, block_size=10, correlation=rng.uniform(0, 0.9), key=seed)
    columns = study.x.to_numpy().T.copy()
    columns[1] = columns[0]
    weight = rng.choice([0, 0.5, 1, 2], 84)
    return columns, 2.0 * study.y.to_numpy() - 1, weight, 10 ** rng.uniform(-0.7, 0.8)


def objective(columns, signs, weight, penalty, coefficients, intercept):
    coefficients = np.asarray(coefficients, float)
    margin = signs * (float(intercept) + coefficients @ columns)
    return penalty * np.abs(coefficients).sum() - weight @ special.log_ndtr(margin)


def scipy_optimum(columns, signs, weight, penalty):
    """The smooth problem in the positive and negative parts, by L-BFGS-B."""
    design = np.vstack([np.ones(len(signs)), columns, -columns]) * signs
    rate = np.r_[0, np.full(2 * len(columns), penalty)]

    def value_and_gradient(point):
        margin = point @ design
        log_cdf = special.log_ndtr(margin)
        slope = weight * np.exp(stats.norm.logpdf(margin) - log_cdf)
        return rate @ point - weight @ log_cdf, rate - design @ slope

    bounds = [(None, None)] + [(0, None)] * (len(rate) - 1)
    options = {"ftol": 1e-15, "gtol": 1e-9, "maxiter": 5000}
    found = optimize.minimize(
        value_and_gradient, 0 * rate, jac=True, bounds=bounds, options=options
    )
    return found.fun, found.x[0], np.subtract(*found.x[1:].reshape(2, -1))


@pytest.mark.parametrize("seed", range(5))
def test_it_reaches_the_optimum_of_a_general_convex_solver(seed):
    given = problem(seed)
    best, _, expected = scipy_optimum(*given)
    fit = jax.device_get(solve(*given, MOST_STEPS))
    assert fit.converged
    assert objective(*given, fit.coefficients, fit.intercept) == pytest.approx(best, rel=1e-6)
    assert_allclose(fit.coefficients[2:], expected[2:], atol=5e-3)
    assert np.count_nonzero(fit.coefficients) <= np.count_nonzero(expected) + 2


@pytest.mark.parametrize("seed", range(3))
def test_the_log_posterior_never_falls_and_stopping_short_is_flagged(seed):
    given = problem(seed)
    fits = [solve(*given, steps) for steps in range(30)]
    values = np.array([objective(*given, *fit[:2]) for fit in fits])
    assert (np.diff(values) <= 1e-6 * values[:-1]).all()
    assert values[-1] < 0.9 * values[0]
    assert not fits[2].converged


def test_on_a_kernel_it_names_the_samples_it_keeps_and_flags_an_empty_model():
    study = jsig.simulate(30, 3, planted=2, shift=1.5)
    x, y = 100 + 20 * study.x, study.y.map({0: "b", 1: "a"})
    gram = rbf_kernel(stats.zscore(x), gamma=1 / 3)
    _, intercept, expected = scipy_optimum(gram, 2.0 * study.y.to_numpy() - 1, np.ones(30), 0.3)

    signature = jsig.fit(jsig.spr(0.3, kernel="rbf"), x, y, positive="a")
    proba = jsig.predict_proba(signature, x)["a"]
    assert_allclose(proba, special.ndtr(intercept + expected @ gram), atol=1e-3)
    kept = signature.kept_samples.coefficient
    assert list(kept.index) == list(x.index[expected != 0])
    assert_allclose(kept, expected[expected != 0], atol=0.01)

    with pytest.warns(UserWarning, match="spr collapsed to the empty model"):
        empty = jsig.fit(jsig.spr(100.0, kernel="rbf"), x, y, positive="a")
    assert empty.weights.empty and empty.kept_samples.empty
