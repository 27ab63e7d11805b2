import jax
import numpy as np
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA

import jsig
from tests import cohorts

fitted = jax.jit(lambda step, data: step.fit(data, jax.random.key(0)))


def test_pca_matches_scikit_learn_on_the_training_rows():
    x, labels = cohorts.demo()
    x, y = x.to_numpy(), (labels == "AML").to_numpy(int)
    weight = np.arange(len(y)) % 3
    data, step = cohorts.training_set(x, y, weight), jsig.pca(k=40)
    params = fitted(step, data)
    peer = PCA(5, svd_solver="full").fit(np.repeat(x, weight, axis=0))
    assert_allclose(
        step.transform(params, data.features).values[:, :5], peer.transform(x), atol=5e-3
    )
    assert params.keep.sum() == (weight > 0).sum() - 1


def test_weights_traced_back_to_genes_give_the_log_odds():
    x, y = cohorts.named(*cohorts.gaussian(shift=0.7))
    signature = jsig.fit(jsig.chain(jsig.standardize(), jsig.pca(k=4), jsig.dlda()), x, y)
    proba = np.asarray(jsig.predict_proba(signature, x))
    by_hand = (x @ signature.weights.coefficient).to_numpy()
    assert np.ptp(np.log(proba[:, 1] / proba[:, 0]) - by_hand) < 1e-3


def test_gene_shaving_finds_planted_clusters_in_order_of_variance_or_of_class():
    rng = np.random.default_rng(0)
    y, x = np.arange(40) % 2, rng.normal(size=(40, 200))
    signs = np.array([1, -1, 1, 1, -1, 1])
    x[:, 10:16] += 4 * rng.normal(size=(40, 1)) * signs
    x[:, 50:56] += 4 * y[:, None]
    data = cohorts.training_set(x, y)
    loadings = np.asarray(fitted(jsig.gene_shaving(k=6, clusters=2), data).loadings)
    assert [np.flatnonzero(own).tolist() for own in loadings] == [
        [*range(10, 16)],
        [*range(50, 56)],
    ]
    assert_allclose(loadings[0, 10:16] * np.sign(loadings[0, 10]), signs / 6, rtol=1e-6)
    supervised = fitted(jsig.gene_shaving(k=6, clusters=2, supervision=1), data).loadings
    assert np.flatnonzero(supervised[0]).tolist() == [*range(50, 56)]
