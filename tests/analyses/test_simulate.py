import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import jsig


def test_the_bayes_error_has_its_closed_form_for_independent_genes():
    assert jsig.simulate(20, 9, planted=2, shift=2**0.5).bayes_error == pytest.approx(
        special.ndtr(-1), abs=1e-12
    )
    assert jsig.simulate([30, 10], 9, planted=0).bayes_error == pytest.approx(0.25)


@pytest.mark.parametrize("seed", range(6))
def test_the_bayes_classifier_errs_at_the_stated_rate(seed):
    rng = np.random.default_rng(seed)
    study = jsig.simulate(
        rng.integers(5, 30, 2 + seed % 3),
        22,
        planted=rng.integers(1, 6),
        shift=rng.uniform(0.5, 1.5),
        block_size=rng.integers(2, 5),
        correlation=rng.uniform(0, 0.8),
        replicates=1 + seed % 2,
        replicate_noise=rng.uniform(0, 1),
        key=seed,
    )
    fresh = study.draw(30_000)
    error = (fresh.bayes_proba().idxmax(axis=1) != fresh.y).mean()
    assert error == pytest.approx(study.bayes_error, abs=0.01)


def test_probabilities_follow_from_the_moments_of_a_large_draw():
    study = jsig.simulate(
        [20, 40], 7, planted=2, block_size=3, correlation=0.6, replicates=2, replicate_noise=0.7
    ).draw(60_000)
    x, y = study.x.groupby(study.groups).mean(), study.y.groupby(study.groups).first()
    means = x.groupby(y).mean()
    assert list(means.columns[means.loc[1] > 0.5]) == list(study.planted)
    covariance = np.cov((x - means.loc[y].to_numpy()).T)
    density = [stats.multivariate_normal(means.loc[k], covariance).pdf(x[:50]) for k in (0, 1)]
    expected = 2 * density[1] / (density[0] + 2 * density[1])
    assert_allclose(study.bayes_proba()[1][:100:2], expected, atol=0.02)


def test_a_key_fixes_the_cohort_and_a_draw_is_new():
    study = jsig.simulate(10, 20, key=3)
    assert study.x.equals(jsig.simulate(10, 20, key=3).x)
    fresh = study.draw(10, key=3)
    assert not np.isin(fresh.x, study.x).any()
    assert fresh.planted.equals(study.planted) and fresh.y.sum() == 5


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"genes": 5}, "takes 10 genes"),
        ({"patients": [10]}, "count for each"),
        ({"patients": [10, 0]}, "at least 1"),
        ({"correlation": 0.5}, "block_size"),
        ({"patients": 10**6}, "past the limit"),
    ],
)
def test_impossible_settings_are_refused(settings, message):
    with pytest.raises(ValueError, match=message):
        jsig.simulate(**settings)
