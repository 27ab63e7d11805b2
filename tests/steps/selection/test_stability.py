import jax
import numpy as np
import pytest

import jsig
from jsig.core import Features, TrainingSet
from jsig.numerics.concave_tails import largest_tails
from jsig.outcomes import Classes, Continuous, Survival


def test_the_bound_is_that_of_stabs():
    """`minD(50, 1000, 0.6, 50)` and `minD(20, 5000, 0.3, 50)` in stabs 0.7."""
    assert largest_tails(50 * 0.05**2, 50, 2)[10] == pytest.approx(0.002605329, rel=1e-3)
    assert largest_tails(100 * 0.004, 100, 4)[30] == pytest.approx(9.890195e-05, rel=1e-3)


def test_few_are_false_and_noise_leaves_nothing():
    learner = jsig.chain(jsig.stable(jsig.lasso()), jsig.ridge())
    rng, kept = np.random.default_rng(0), {0: [], 1: []}
    for effect in [0, 1] * 8:
        x = rng.normal(size=(80, 200))
        y = jsig.continuous(effect * x[:, :3].sum(axis=1) + rng.normal(size=80))
        signature = jsig.fit(learner, x, y)
        kept[effect].append(signature.weights.index.to_numpy())
        assert ("kept no feature" in repr(signature)) == signature.weights.empty
    assert np.mean([len(own) == 0 for own in kept[0]]) >= 0.85
    assert np.mean([(own < 3).sum() for own in kept[1]]) > 2.8
    assert np.mean([(own >= 3).sum() for own in kept[1]]) <= 1


@jax.jit(static_argnums=0)
def selected(outcome, step, x, *columns):
    y, weight = outcome.of_columns(*columns), np.ones(len(x), np.float32)
    data = TrainingSet(Features.of(x), y, weight, None, None, outcome=outcome)
    return step.fit(data, jax.random.key(0))


def selections(outcome, effect, false_discoveries, cohorts=30):
    """The features kept in each cohort, of 200. The first three carry the `effect`."""
    step = jsig.stable(jsig.top_k("association", k=12), false_discoveries, per_half=12)
    rng = np.random.default_rng(0)
    for _ in range(cohorts):
        x = rng.normal(size=(160, 200))
        risk = effect * x[:, :3].sum(axis=1) + rng.normal(size=160)
        columns = {
            "classes": [(risk > 0).astype(int)],
            "survival": [np.exp(-risk), rng.random(160) < 0.8],
            "continuous": [risk],
        }[outcome.name]
        found = jax.device_get(selected(outcome, step, x, *columns))
        assert (found.frequency[found.keep] >= found.threshold).all()
        yield found.columns[found.keep]


@pytest.mark.parametrize("outcome", [Classes(2), Survival(), Continuous()], ids=lambda o: o.name)
def test_planted_features_are_kept_and_false_ones_stay_within_the_bound(outcome):
    false = {}
    for bound in (0.5, 4.0):
        kept = list(selections(outcome, 1.0, bound))
        assert np.mean([(own < 3).sum() for own in kept]) > 2.8
        false[bound] = np.mean([(own >= 3).sum() for own in kept])
    # A rule that ignored the bound, or kept far too few, would not make use of the larger one.
    assert false[0.5] <= 0.5 < false[4.0] <= 4
    assert np.mean([len(own) == 0 for own in selections(outcome, 0.0, 4.0)]) >= 0.8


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
