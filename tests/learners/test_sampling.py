import functools

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal, special, stats

import jsig
from jsig.numerics.solvers.chains import diagnose
from jsig.numerics.solvers.gibbs import sample_probit

sample = jax.jit(functools.partial(sample_probit, chains=16, draws=1500, thinning=2))
LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]


@pytest.mark.parametrize(
    "shift, weights", [(1.0, [1]), (1.0, [0, 0.2, 1, 3.5]), (8.0, [1])], ids=str
)
def test_the_sampler_recovers_a_posterior_computed_by_quadrature(shift, weights):
    """An intercept and one factor; with a shift of 8 the classes separate, and the tail is long."""
    rng = np.random.default_rng(0)
    signs, weight = np.repeat([-1.0, 1.0], [8, 12]), rng.choice(weights, 20).astype(float)
    factor = rng.normal(size=20) + shift * (signs > 0)
    factor = (factor - np.average(factor, weights=weight)) / factor.std()

    nodes = np.sinh(np.linspace(-7, 7, 501))
    intercept, slope = np.meshgrid(nodes, nodes, indexing="ij")
    margin = signs * (intercept[..., None] + slope[..., None] * factor)
    prior = stats.t(2).pdf(nodes) * np.gradient(nodes)
    mass = np.exp(special.log_ndtr(margin) @ weight) * np.outer(prior, prior)
    mass /= mass.sum()

    draws = np.asarray(sample(np.stack([np.ones(20), factor]), signs, weight, jax.random.key(0)))
    for axis, marginal in enumerate([mass.sum(axis=1), mass.sum(axis=0)]):
        quantiles = np.quantile(draws[..., axis], LEVELS)
        found = np.interp(quantiles, nodes, marginal.cumsum() - marginal / 2)
        assert_allclose(found, LEVELS, atol=0.02)


def test_diagnostics_match_an_autoregression_and_notice_chains_that_disagree():
    noise = np.random.default_rng(0).normal(size=(4, 5000, 3))
    noise[..., 1] = signal.lfilter([1], [1, -0.8], noise[..., 1])
    noise[0, :, 2] += 2
    r_hat, effective = jax.device_get(jax.jit(diagnose)(noise))
    assert_allclose(effective[:2], [20_000, 20_000 * 0.2 / 1.8], rtol=0.2)
    assert (r_hat[:2] < 1.01).all() and r_hat[2] > 1.2


@pytest.fixture(scope="module")
def fitted():
    study = jsig.simulate(60, 200, planted=5, shift=1.5)
    learner = jsig.chain(jsig.top_k("t", k=8), jsig.bayesian_probit())
    x = 50 + 10 * study.x
    return study, x, jsig.fit(learner, x, study.y, positive=0)


def test_each_patient_gets_an_interval_for_the_positive_class(fitted):
    _, x, signature = fitted
    proba, details = jsig.predict_proba(signature, x)[0], jsig.predict_details(signature, x)
    unsure = proba.between(0.1, 0.9)
    assert unsure.any() and proba.between(details.lower, details.upper)[unsure].all()
    width = details.upper - details.lower
    assert width[unsure].min() > 3 * width[~unsure].median()
    assert details.r_hat.max() < 1.05 and details.effective_draws.min() > 100


def test_gene_weights_come_with_intervals_in_the_units_of_the_input(fitted):
    study, _, signature = fitted
    table, narrow = jsig.posterior_weights(signature), jsig.posterior_weights(signature, 0.5)
    assert table.index.equals(signature.weights.index)
    assert_allclose(table["mean"], signature.weights.coefficient, rtol=1e-3)
    assert (table.lower < narrow.lower).all() and (narrow.upper < table.upper).all()
    assert (narrow.upper[study.planted] < 0).all()
    assert table.r_hat.max() < 1.05 and table.effective_draws.min() > 100


def test_short_chains_are_flagged_and_several_classes_get_a_row_each():
    study = jsig.simulate([8, 8, 8], 4, planted=2, shift=3)
    with pytest.warns(UserWarning, match="chains did not mix"):
        signature = jsig.fit(jsig.bayesian_probit(draws=10, thinning=1), study.x, study.y)
    assert jsig.posterior_weights(signature).index.levshape == (4, 3)
    assert {"lower 0", "upper 2"} <= set(jsig.predict_details(signature, study.x))


def test_other_signatures_have_no_posterior():
    study = jsig.simulate(10, 10)
    with pytest.raises(ValueError, match="bayesian_probit"):
        jsig.posterior_weights(jsig.fit(jsig.dlda(), study.x, study.y))
