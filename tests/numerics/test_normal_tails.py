import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

from jsig.numerics.solvers import normal_tails

MARGINS = np.concatenate([-np.geomspace(1e4, 0.01, 60), [0, -5, -15], np.linspace(0.1, 8, 20)])
PRECISIONS = pytest.mark.parametrize("wide, tolerance", [(False, 2e-5), (True, 1e-11)])


@PRECISIONS
def test_the_log_cdf_and_its_derivatives_match_scipy(wide, tolerance):
    def everything(margin):
        gradient = jax.grad(normal_tails.log_cdf)(margin)
        return normal_tails.log_cdf(margin), gradient, *normal_tails.slope_and_curvature(margin)

    with jax.enable_x64(wide):
        value, gradient, slope, curvature = jax.device_get(jax.jit(jax.vmap(everything))(MARGINS))
    expected = np.sqrt(2 / np.pi) / special.erfcx(-MARGINS / np.sqrt(2))
    assert_allclose(value, special.log_ndtr(MARGINS), rtol=tolerance)
    assert_allclose(slope, expected, rtol=tolerance)
    assert_allclose(gradient, expected, rtol=tolerance)
    assert_allclose(curvature, expected * (expected + MARGINS), rtol=2e-4)


@pytest.mark.parametrize("wide", [False, True])
def test_positive_draws_are_the_quantiles_of_the_truncated_normal(wide):
    mean = np.array([-300, -40, -15.1, -14.9, -6, -5.1, -4.9, -1, 0, 3, 50])[:, None]
    uniform = np.array([1e-7, 1e-3, 0.1, 0.5, 0.9])
    with jax.enable_x64(wide):
        draws = np.asarray(jax.jit(normal_tails.positive_normal)(mean, uniform))
    assert_allclose(draws, stats.truncnorm(-mean, np.inf, mean).isf(uniform), rtol=2e-4)


def test_the_tail_beyond_six_has_its_mean_in_float32():
    uniform = (np.arange(20_000) + 0.5) / 20_000
    assert 6 + jax.jit(normal_tails.positive_normal)(-6.0, uniform).mean() == pytest.approx(
        6.158, abs=1e-3
    )
    assert jax.jit(normal_tails.mills_ratio)(-15.0) == pytest.approx(15.066, abs=1e-3)
