import functools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats
from scipy.spatial.distance import cdist

import jsig
from jsig.numerics.solvers.joint_scales import KERNELS, ScaledKernel, joint_path


def gram(kind, left, right, scales):
    if kind == "rbf":
        return np.exp(-cdist(left, right, "sqeuclidean", w=scales))
    inner = left * scales @ right.T
    return inner if kind == "linear" else (1 + inner) ** 2 - 1


@pytest.mark.parametrize("kind", KERNELS[1:])
def test_the_jacobian_is_the_derivative_of_the_latent_function(kind):
    rng = np.random.default_rng(0)
    x, scales, beta = rng.normal(size=(6, 4)), rng.uniform(0.1, 0.3, 4), rng.normal(size=6)
    moved = [
        (gram(kind, x, x, scales + h) - gram(kind, x, x, scales - h)) for h in 1e-5 * np.eye(4)
    ]
    found = jax.jit(ScaledKernel(kind, 2).jacobian)(x, scales, beta)
    assert_allclose(found, np.transpose(moved @ beta) / 2e-5, atol=1e-4)


# 1,600 genes are enough for the loop to move on to a narrower matrix.
@pytest.mark.parametrize("kind, genes", [("linear", 1600), ("polynomial", 8), ("rbf", 50)])
def test_the_log_posterior_never_falls(kind, genes):
    path_of = jax.jit(functools.partial(joint_path, ScaledKernel(kind, 2), 30))
    for seed, penalties in enumerate([(1.0, 1.0), (0.1, 2.0), (0.5, 0.2)]):
        study = jsig.simulate(24, genes, planted=4, shift=1.5, key=seed)
        x, signs = stats.zscore(study.x.to_numpy()), 2.0 * study.y.to_numpy() - 1
        path = jax.device_get(path_of(x, signs, np.ones(24), *penalties))
        values = np.array(
            [
                np.dot(penalties, [np.abs(beta).sum(), scales.sum()])
                - special.log_ndtr(signs * (b + gram(kind, x, x, scales) @ beta)).sum()
                for b, beta, scales, _ in zip(*path, strict=True)
            ]
        )
        assert (np.diff(values) <= 1e-5 * values[:-1]).all()
        assert values[-1] < 0.9 * values[0]
        assert (path.scales >= 0).all()
        assert genes < 1600 or np.count_nonzero(path.scales[20]) < 400


def test_an_rbf_kernel_finds_two_genes_that_matter_only_together():
    x = np.random.default_rng(0).normal(size=(600, 6))
    y = (x[:, 1] * x[:, 4] > 0).astype(int)
    signature = jsig.fit(jsig.jcfo(0.2, 2.0, kernel="rbf"), x[:80], y[:80])
    assert set(signature.weights.index[:2]) == {1, 4}
    assert (jsig.predict(signature, x[80:]) != y[80:]).mean() < 0.15

    # The signature's two tables are the whole model, but for its intercept.
    scales, kept = signature.weights.importance, signature.kept_samples.coefficient
    z = stats.zscore(x[:80])[:, scales.index]
    rest = special.ndtri(jsig.predict_proba(signature, x[:80])[:, 1])
    expansion = gram("rbf", z, z[kept.index], scales) @ kept
    assert np.ptp((rest - expansion)[np.abs(rest) < 2]) < 1e-3
    assert len(kept) < 30

    with pytest.warns(UserWarning, match="jcfo collapsed to the empty model"):
        empty = jsig.fit(jsig.jcfo(50.0, 50.0, kernel="rbf"), x[:80], y[:80])
    assert empty.weights.empty


def test_the_recipe_ignores_irrelevant_genes_and_candidates_that_collapse():
    study = jsig.simulate(100, 60, planted=2, shift=2**0.5)
    signature = jsig.fit(jsig.recipe("jcfo"), study.x, study.y)
    assert set(signature.weights.index[:2]) == set(study.planted)
    assert (signature.weights.coefficient[:2] > 0).all()
    assert signature.kept_samples.index.isin(study.x.index).all()
    fresh = study.draw(2000)
    needed = fresh.x[signature.needed_features]
    assert (jsig.predict(signature, needed) != fresh.y).mean() < study.bayes_error + 0.07


def test_a_signature_without_kept_samples_says_so():
    study = jsig.simulate(10, 10)
    with pytest.raises(ValueError, match="Only a signature of jcfo"):
        _ = jsig.fit(jsig.dlda(), study.x, study.y).kept_samples


def test_few_genes_on_many_rows_take_the_same_steps_as_with_a_kernel(monkeypatch):
    study = jsig.simulate(130, 12, planted=3, shift=1.0)
    given = stats.zscore(study.x.to_numpy()), 2.0 * study.y.to_numpy() - 1, np.ones(130), 2.0, 2.0

    def path():
        return jax.jit(functools.partial(joint_path, ScaledKernel("linear", 2), 10))(*given)

    in_genes = path()
    monkeypatch.setattr("jsig.numerics.solvers.joint_scales._FEWEST_FOR_LOW_RANK", 1000)
    assert_allclose(in_genes.latent, path().latent, atol=0.01)
