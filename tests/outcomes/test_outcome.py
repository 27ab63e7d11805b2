"""Plans, tuning and the engine know an outcome only by asking it, so one that is new must work."""

import dataclasses
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jsig
from jsig.core import Features, Learner, TrainingSet, hyper
from jsig.engine import outer
from jsig.outcomes.outcome import Criterion, Outcome
from jsig.verbs.cross_validation import tallies


class Residuals(NamedTuple):
    squared: jax.Array
    counts: jax.Array
    fold: jax.Array


class Measured(Outcome):
    criteria = {"error": Criterion(lambda held: (held.squared, 1.0 * held.counts))}  # noqa: RUF012
    metrics = ()
    name, n_scores, n_strata = "measured", 1, 2

    def strata(self, rows):
        return (rows.y > 0).astype(int)

    def held_out(self, scores, fold, rows):
        return Residuals((scores[:, 0] - rows.y) ** 2, fold >= 0, fold)

    def sums(self, held, scores, is_loo):
        return held.squared.mean()


class Shrunken(Learner):
    share: float = hyper(simpler="smaller")

    def fit(self, data, key):
        first = data.features.dense()[:, 0]
        return self.share * (data.weight * first * data.y).sum() / (data.weight * first**2).sum()

    def scores(self, params, features):
        return params * features.dense()[:, :1]


X = np.random.default_rng(0).normal(size=(40, 3)).astype(np.float32)
Y = 2 * X[:, 0] + 0.3 * X[:, 1]
DATA = TrainingSet(Features.of(X), Y, np.ones(40, np.float32), None, None, outcome=Measured())


def test_a_measured_value_goes_through_plans_tuning_and_the_engine():
    tuned = jsig.tune(Shrunken(jsig.grid(0.0, 1.0, 2.0)), jsig.kfold(5))
    learner = jsig.best_of(Shrunken(0.5), tuned, plan=jsig.kfold(3))
    folds, _ = outer.drawing(jsig.kfold(4), DATA, jax.random.key(0))()
    assert np.ptp((folds.test[0] & (Y > 0)).sum(axis=1)) <= 1

    (run,) = outer.run_on_host([learner], DATA, folds, jax.random.key(0))
    expected = np.zeros(40)
    for train, test in zip(*folds.flat(), strict=True):
        expected[test] = X[test, :1] @ np.linalg.lstsq(X[train, :1], Y[train])[0]
    assert_allclose(tallies(run.fits, folds, DATA)[0].sums, np.mean((expected - Y) ** 2), 1e-4)


def test_a_classifier_and_its_criteria_refuse_another_outcome():
    with pytest.raises(TypeError, match="needs classes"):
        jsig.pam().fit(DATA, jax.random.key(0))
    with pytest.raises(ValueError, match="must be 'error', not 'auc'"):
        DATA.outcome.criterion("auc")


def test_a_users_learner_can_read_and_replace_the_classes():
    data = TrainingSet(Features.of(X), jnp.arange(40) % 3, jnp.ones(40), None, None, n_classes=3)
    with pytest.raises(TypeError, match="either n_classes or an outcome"):
        dataclasses.replace(data, n_classes=2)
    pair = dataclasses.replace(data, y=data.y % 2, n_classes=2, outcome=None)
    pair = jax.jit(lambda own: own.reweighted(2))(pair)
    assert (pair.n_classes, pair.positive) == (2, 1)
    assert pair.class_weights().sum(axis=1).tolist() == [54, 26]
