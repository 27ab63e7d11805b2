"""The classifiers that choose their own priors: the Gaussian process and the RVM."""

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, special, stats
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process.kernels import RBF, ConstantKernel, DotProduct
from sklearn.metrics.pairwise import rbf_kernel

import jsig
from jsig.numerics.solvers.laplace import averaged_log_odds
from jsig.numerics.solvers.relevance import solve_relevance


def curved(seed, rows=60):
    rng = np.random.default_rng(seed)
    x = stats.zscore(rng.normal(size=(rows, 3)))
    y = x[:, 0] ** 2 + x[:, 1] + rng.normal(0, 0.6, rows) > 1
    return x, y.astype(int), rng.normal(size=(20, 3))


@pytest.mark.parametrize("seed", range(4))
def test_the_gaussian_process_learns_scikit_learns_kernel(seed):
    x, y, new = curved(seed)
    peer = GaussianProcessClassifier(ConstantKernel() * RBF()).fit(x, y)
    signature = jsig.fit(jsig.gp(), x, y)
    variance, length = np.exp(peer.kernel_.theta)
    expected = {
        "gp.variance": variance,
        "gp.gamma": 3 / (2 * length**2),
        "gp.log_evidence": peer.log_marginal_likelihood_value_,
    }
    assert signature.choices == pytest.approx(expected, rel=0.01)
    assert_allclose(jsig.predict_proba(signature, new), peer.predict_proba(new), atol=2e-3)


def test_with_a_fixed_kernel_the_latent_posterior_is_scikit_learns():
    x, y, new = curved(0)
    kernel = ConstantKernel(2.0) * (ConstantKernel(0.5 / 3) * DotProduct(1e-9) + 1.0) ** 2
    peer = GaussianProcessClassifier(kernel, optimizer=None).fit(x, y)
    with jax.enable_x64():
        signature = jsig.fit(jsig.gp(2.0, 0.5, kernel="polynomial", learn_kernel=False), x, y)
        details = jsig.predict_details(signature, new)
    mean, variance = peer.latent_mean_and_variance(new)
    assert_allclose(details.latent_mean, mean, atol=1e-6)
    assert_allclose(details.latent_sd**2, variance, atol=1e-6)


def test_probabilities_average_the_logistic_over_any_variance():
    mean, variance = np.array([0.5, -3, 8, 40, -1]), np.array([1e-4, 1, 30, 1e4, 5])
    expected = [
        integrate.quad(
            lambda f, m=m, v=v: stats.logistic.pdf(f) * special.ndtr((m - f) / v**0.5),
            -40,
            40,
            points=[m / 2],
        )[0]
        for m, v in zip(mean, variance, strict=True)
    ]
    found = special.expit(jax.jit(averaged_log_odds)(mean, variance))
    assert_allclose(found, expected, atol=2e-5)


def log_evidence(columns, y, variances):
    design = columns[variances > 0] * np.sqrt(variances[variances > 0, None])
    mode = np.zeros(len(design))
    for _ in range(80):
        proba = special.expit(mode @ design)
        hessian = design * proba * (1 - proba) @ design.T + np.eye(len(design))
        mode += np.linalg.solve(hessian, design @ (y - proba) - mode) / 2
    fit = special.log_expit((2 * y - 1) * (mode @ design)).sum() - mode @ mode / 2
    return fit - np.linalg.slogdet(hessian)[1] / 2, special.expit(mode @ design)


def kernel_problem(seed, gamma=0.3):
    x, y, _ = curved(seed, 100)
    return np.vstack([np.ones(100), rbf_kernel(x, gamma=gamma)]), y


solve = jax.jit(solve_relevance)


@pytest.mark.parametrize("seed, gamma", [(0, 0.1), (1, 0.3), (2, 1.0), (3, 8.0)])
def test_the_rvm_ends_where_no_single_change_raises_the_evidence(seed, gamma):
    columns, y = kernel_problem(seed, gamma)
    fit = jax.device_get(solve(columns, 2.0 * y - 1, np.ones(100)))
    variances = fit.variances.astype(float)
    evidence, proba = log_evidence(columns, y, variances)
    assert fit.converged and fit.log_evidence == pytest.approx(evidence, abs=0.02)
    assert_allclose(special.expit(fit.coefficients @ columns), proba, atol=1e-3)
    # The narrow kernel outgrows the first working set.
    assert (np.count_nonzero(variances) > 16) == (gamma > 1)

    # Sparsity and quality from the n x n covariance, which the solver never forms.
    curvature = proba * (1 - proba)
    scaled_covariance = np.eye(100) + columns.T * variances @ columns * curvature
    sparsity = (columns * curvature * np.linalg.solve(scaled_covariance, columns.T).T).sum(axis=1)
    growth = (columns @ (y - proba)) ** 2 / sparsity
    assert_allclose(growth[variances > 0], 1, atol=0.02)
    assert np.quantile(growth[variances == 0], 0.95) < 1.1


def test_the_rvms_evidence_is_on_a_par_with_fastrvms():
    fastrvm = pytest.importorskip("fastrvm")
    differences = []
    for seed in range(10):
        columns, y = kernel_problem(seed)
        peer = fastrvm.RVC(kernel="precomputed").fit(columns[1:], y)
        theirs = np.zeros(101)
        theirs[peer.relevance_ + 1] = 1 / peer.alpha_[0]
        ours = np.asarray(solve(columns, 2.0 * y - 1, np.ones(100)).variances, float)
        differences.append(log_evidence(columns, y, ours)[0] - log_evidence(columns, y, theirs)[0])
    assert np.mean(differences) > -0.5


def test_the_rvm_picks_planted_genes():
    study = jsig.simulate(30, 20, planted=2, shift=2.5)
    signature = jsig.fit(jsig.rvm(), study.x, study.y)
    assert signature.weights.index[0] in study.planted and len(signature.weights) < 8
    fresh = study.draw(1000)
    assert (jsig.predict(signature, fresh.x) != fresh.y).mean() < 0.2


@pytest.mark.parametrize("learner", [jsig.gp(), jsig.rvm()], ids=["gp", "rvm"])
def test_a_fit_on_the_live_rows_alone_equals_one_without_the_others(learner, monkeypatch):
    monkeypatch.setenv("JSIG_CACHE", "off")
    monkeypatch.setattr("jsig.numerics.live_rows._FEWEST_ROWS", 45)
    study, is_live = jsig.simulate(51, 5, planted=2, shift=1.5), np.arange(51) % 3 > 0
    x, y = study.x.to_numpy(), study.y.to_numpy()
    weighted = jsig.fit(learner, x, y, weight=is_live)
    deleted = jsig.fit(learner, x[is_live], y[is_live])
    expected = jsig.predict_proba(deleted, x[is_live])
    np.testing.assert_allclose(jsig.predict_proba(weighted, x[is_live]), expected, atol=5e-3)
