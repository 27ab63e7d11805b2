import jax
import numpy as np
import pytest

import jsig
from jsig.numerics.concave_tails import largest_tails
from tests.cohorts import outcome_of, prognostic


def test_the_bound_is_that_of_stabs():
    """`minD(50, 1000, 0.6, 50)` and `minD(20, 5000, 0.3, 50)` in stabs 0.7."""
    assert largest_tails(50 * 0.05**2, 50, 2)[10] == pytest.approx(0.002605329, rel=1e-3)
    assert largest_tails(100 * 0.004, 100, 4)[30] == pytest.approx(9.890195e-05, rel=1e-3)


def test_few_are_false_and_noise_leaves_nothing():
    learner = jsig.chain(jsig.stable(jsig.lasso()), jsig.ridge())
    rng, kept = np.random.default_rng(0), {0: [], 1: []}
    for effect in [0, 1] * 20:
        x = rng.normal(size=(80, 200))
        y = jsig.continuous(effect * x[:, :3].sum(axis=1) + rng.normal(size=80))
        signature = jsig.fit(learner, x, y)
        kept[effect].append(signature.weights.index.to_numpy())
        assert ("kept no feature" in repr(signature)) == signature.weights.empty
    assert np.mean([len(own) == 0 for own in kept[0]]) >= 0.85
    assert np.mean([(own < 3).sum() for own in kept[1]]) > 2.8
    assert np.mean([(own >= 3).sum() for own in kept[1]]) <= 1


def test_a_filter_is_stable_for_survival_too():
    x, sheet = prognostic(120, effect=1.5)
    learner = jsig.chain(jsig.stable(jsig.top_k("cox", k=10), 0.3), jsig.compound())
    assert set(jsig.fit(learner, x, outcome_of(sheet, "survival")).weights.index) == {"g0", "g1"}


def test_the_order_of_two_features_is_the_same_on_any_scale():
    rng = np.random.default_rng(0)
    y = np.arange(60) % 2
    x = rng.normal(size=(60, 12)) + np.outer(2 * y - 1, [1.5, -1.5] + [0] * 10)
    signature = jsig.fit(jsig.chain(jsig.pair_orders(1), jsig.ridge(0.1)), x, y)
    assert set(signature.needed_features) == {0, 1}
    elsewhere = np.exp(x * rng.uniform(0.5, 2, (60, 1)) + rng.uniform(0, 9, (60, 1)))
    assert (jsig.predict(signature, elsewhere) == (x[:, 0] > x[:, 1])).all()
    assert (jsig.predict_details(signature, elsewhere)["flags"] == "").all()
    assert np.isfinite(jax.jit(jsig.predict_proba)(signature, x)).all()
