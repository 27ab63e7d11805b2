import jax
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy import stats

import jsig
from jsig.numerics.quantiles import quantile
from jsig.steps.selection.scores import SCORES
from tests import cohorts
from tests.cohorts import training_set


@jax.jit
def applied(step, data):
    features = step.transform(step.fit(data, jax.random.key(0)), data.features)
    return features.dense(), features.mask


@pytest.mark.parametrize("sizes", [(12, 18), (8, 10, 12)])
def test_scores_match_scipy_on_raw_intensities_in_float32(sizes):
    x, y = cohorts.gaussian(sizes)
    x = 5000 + 40 * x
    found = jax.jit(lambda data: {name: SCORES[name](data) for name in ("t", "welch", "snr", "f")})(
        training_set(x, y)
    )
    pairs = [(x[y == k], x[y != k]) for k in range(len(sizes))]
    contrasts = {
        "t": [stats.ttest_ind(*pair).statistic for pair in pairs],
        "welch": [stats.ttest_ind(*pair, equal_var=False).statistic for pair in pairs],
        "snr": [(a.mean(0) - b.mean(0)) / (a.std(0, ddof=1) + b.std(0, ddof=1)) for a, b in pairs],
        "f": [stats.f_oneway(*(own for own, _ in pairs)).statistic],
    }
    for name, expected in contrasts.items():
        assert_allclose(found[name], np.abs(expected).max(axis=0), rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("score", ["t", "welch", "f", "snr"])
def test_perfect_genes_rank_first_and_genes_constant_in_the_fold_never(score):
    x = np.array([[7.1, 0, 1, 0], [7.1, 0, 2, 0], [7.1, 1, 2, 1], [7.1, 1, 4, 1], [900, 5, 5, 5]])
    data = training_set(x, [0, 0, 1, 1, 1], weight=[1, 1, 1, 1, 0])
    chosen = jax.jit(jsig.top_k(score, k=4).fit)(data, jax.random.key(0))
    assert chosen.columns.tolist() == [1, 3, 2, 0]
    assert chosen.keep.tolist() == [True, True, True, False]


def test_transformations_match_numpy():
    x, y = cohorts.gaussian()
    x, training = np.exp(x), np.arange(30) < 20
    data = training_set(x, y, training)
    for step, expected in [
        (jsig.clip(0.5, 3), x.clip(0.5, 3)),
        (jsig.clip(ceiling=3), x.clip(max=3)),
        (jsig.log(10), np.log10(x)),
        (jsig.scale_samples(), stats.zscore(x, axis=1, ddof=1)),
        (jsig.standardize(), (x - x[training].mean(0)) / x[training].std(0)),
    ]:
        assert_allclose(applied(step, data)[0], expected, rtol=1e-4, atol=1e-5)
    variance = x[training].var(0, ddof=1)
    assert list(applied(jsig.variance_filter(3.0), data)[1]) == list(variance > 3)
    kept = applied(jsig.variance_filter(keep_fraction=0.25), data)[1]
    assert sorted(np.flatnonzero(kept)) == sorted(np.argsort(-variance)[:10])


def test_imputation_uses_training_means_and_drops_genes_without_one():
    x = np.array([[1, np.nan], [np.nan, np.nan], [5, np.nan], [np.nan, 8], [100, 9]])
    filled, mask = applied(jsig.impute(), training_set(x, [0, 0, 1, 1, 1], [3, 1, 1, 0, 0]))
    assert_allclose(filled[:, 0], [1, 2, 5, 2, 100])
    assert mask.tolist() == [True, False] and not filled[:, 1].any()


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.lists(
        st.sampled_from([-3.5, 0.0, 1.0]) | st.integers(-999, 999).map(float),
        min_size=9,
        max_size=9,
    ),
    st.lists(st.booleans(), min_size=9, max_size=9).filter(any),
    st.sampled_from([0, 0.1, 0.5, 0.75, 1.0]),
)
def test_quantiles_match_numpy(values, mask, level):
    values, mask = np.array(values), np.array(mask)
    found = jax.jit(quantile)(values, mask, float(level))
    assert found == pytest.approx(np.quantile(values[mask], level), abs=1e-3)
