import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.tree import DecisionTreeClassifier

import jsig
from tests import cohorts


@pytest.mark.parametrize(("criterion", "sizes"), [("gini", (150, 150)), ("entropy", (100,) * 3)])
def test_cart_matches_scikit_learn_at_every_depth(criterion, sizes):
    """Real weights and leaves of several rows leave no two splits tied."""
    x, y = cohorts.gaussian(sizes, features=10, shift=0.7)
    new, _ = cohorts.gaussian(sizes, features=10, shift=0.7, seed=1)
    weight = np.random.default_rng(0).uniform(0.5, 1.5, len(y)) * (np.arange(len(y)) % 10 > 0)
    deepest = jsig.tree(max_depth=4, min_leaf=12, criterion=criterion)
    for depth in (1, 2, 4):
        peer = DecisionTreeClassifier(
            criterion=criterion, max_depth=depth, min_weight_fraction_leaf=12 / weight.sum()
        ).fit(x, y, weight)
        signature = jsig.fit(deepest.replace(max_depth=depth), x, y, weight=weight)
        assert_allclose(jsig.predict_proba(signature, new), peer.predict_proba(new), atol=1e-5)
        importance = signature.weights.importance.reindex(range(10), fill_value=0)
        assert_allclose(importance, peer.feature_importances_, atol=1e-4)


@jax.jit
def training_shares(data):
    tree = jsig.tree()
    return jax.nn.softmax(tree.scores(tree.fit(data, jax.random.key(0)), data.features))


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 10**6))
def test_a_full_tree_parts_all_rows_that_differ(seed):
    rng = np.random.default_rng(seed)
    x, y, weight = rng.integers(0, 3, (30, 3)), np.arange(30) % 2, rng.integers(0, 3, 30)
    twins = (x[:, None] == x).all(axis=-1) * weight
    live = weight > 0
    found = np.asarray(training_shares(cohorts.training_set(x, y, weight)))
    assert_allclose(found[live, 1], (twins @ y)[live] / twins.sum(axis=1)[live], atol=1e-6)


def test_a_tree_prints_with_gene_names_through_a_filter():
    genes = {"flat": 1.0, "TP53": [1, 2, 1, 2, 1, 7, 8, 9], "MYC": [1, 2, 5, 6, 7, 6, 5, 7]}
    x, y = pd.DataFrame(genes), ["normal"] * 2 + ["tumour"] * 3 + ["normal"] * 3
    signature = jsig.fit(jsig.chain(jsig.top_k("f", k=2), jsig.tree()), x, y)
    rule = [
        "TP53 <= 4.5",
        "    MYC <= 3.5: normal (2 normal)",
        "    MYC > 3.5: tumour (3 tumour)",
        "TP53 > 4.5: normal (3 normal)",
    ]
    assert "\n".join(rule) in repr(signature)
    assert_array_equal(jsig.predict(signature, x), y)


def test_a_tree_with_nothing_to_split_gives_the_class_shares():
    shares = training_shares(cohorts.training_set(np.ones((30, 3)), np.arange(30) // 20))
    assert_allclose(shares, [[2 / 3, 1 / 3]] * 30, atol=1e-6)
