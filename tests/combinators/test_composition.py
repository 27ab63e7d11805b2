import jax
import jax.numpy as jnp
import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import metrics

import jsig
from jsig.core import Features, Learner, Problem, TrainingSet, hyper
from tests import cohorts


class Column(Learner):
    """Takes one column for the log odds, so that a test can dictate each candidate's errors."""

    column: int = hyper(simpler="smaller")
    penalty: float = hyper(default=0.0, simpler="larger")

    def fit(self, data, key):
        return ()

    def scores(self, params, features):
        return features.dense()[:, jnp.asarray(self.column, int), None] * jnp.array([0.0, 1.0])


Y = np.arange(40) % 2
# Columns of dictated answers repeat their rows.
pytestmark = pytest.mark.filterwarnings("ignore:Found .* duplicate rows")


def with_mistakes(*counts):
    return np.stack([(2.0 * Y - 1) * np.where(np.arange(40) < n, -1, 1) for n in counts], axis=1)


def test_ties_go_to_the_simpler_model_whatever_the_order_of_the_grids():
    learner = jsig.tune(Column(jsig.grid(3, 1, 2, 0), jsig.grid(0.1, 5, 1)), jsig.kfold(4))
    choices = jsig.fit(learner, with_mistakes(9, 7, 7, 7), Y).choices
    assert choices == {"Column.column": 1, "Column.penalty": 5}


def test_the_one_standard_error_rule():
    # The best has 8 errors in 40: a standard error of 2.53 errors.
    learner = jsig.tune(Column(jsig.grid(0, 1, 2, 3)), jsig.kfold(4), one_standard_error=True)
    assert jsig.fit(learner, with_mistakes(11, 10, 9, 8), Y).choices == {"Column.column": 1}


def test_best_of_keeps_the_first_of_the_best():
    x = with_mistakes(9, 3, 3, 20) * [1, 2, 3, 4]
    signature = jsig.fit(
        jsig.best_of([Column(c) for c in range(4)], jsig.kfold(4), calibrate=False), x, Y
    )
    assert signature.choices == {"best_of.winner": 1}
    assert_allclose(jsig.predict_proba(signature, x)[:, 1], jax.nn.sigmoid(x[:, 1]), atol=1e-6)


def test_a_grid_belongs_to_the_nearest_tune():
    inner = jsig.tune(Column(jsig.grid(0, 1)), jsig.kfold(2))
    learner = jsig.tune(jsig.chain(jsig.clip(jsig.grid(-5, 5)), inner), jsig.kfold(2))
    assert jsig.fit(learner, with_mistakes(15, 2), Y).choices == {
        "clip.floor": -5,
        "Column.column": 1,
    }


def test_criteria_match_scikit_learn():
    rng = np.random.default_rng(0)
    y = rng.permutation(np.repeat([0, 1], [28, 12]))
    odds = (rng.normal(size=40) + y).round(1) - 0.45
    proba = 1 / (1 + np.exp(-odds))

    @jax.jit
    def losses(scores):
        data = TrainingSet(
            Features.of(scores), jnp.asarray(y), jnp.ones(40), None, None, n_classes=2
        )
        fold = jnp.zeros((1, 40), int)
        return {name: data.outcome.loss(name, scores[None], fold, data)[0] for name in expected}

    expected = {
        "error": 1 - metrics.accuracy_score(y, odds > 0),
        "balanced_error": 1 - metrics.balanced_accuracy_score(y, odds > 0),
        "log_loss": metrics.log_loss(y, proba),
        "auc": 1 - metrics.roc_auc_score(y, proba),
    }
    found = losses(odds[:, None] * np.array([0, 1]))
    assert {name: float(value) for name, value in found.items()} == pytest.approx(
        expected, abs=1e-6
    )


SPLIT_PATIENT = Problem("a patient was on both sides")


class Spy(Column):
    """Flags a fit whose training rows hold part of a patient."""

    def fit(self, data, key):
        live = data.weight > 0
        return ((data.groups[:, None] == data.groups) & live[:, None] & ~live).any()

    def problems(self, params):
        return {SPLIT_PATIENT: params}


def test_groups_reach_the_inner_folds():
    x, y = cohorts.gaussian((8, 8))
    y, groups = np.repeat([0, 1], 8), np.repeat(list("abcdefgh"), 2)
    learner = jsig.tune(Spy(jsig.grid(0, 1)), jsig.kfold(3))
    assert jsig.cross_validate(learner, x, y, jsig.kfold(4), groups=groups).notes == ()
    with pytest.warns(UserWarning, match="In 1 fit, a patient was on both sides"):
        jsig.fit(Spy(0), x, y, groups=groups, weight=np.arange(16) > 0)


def test_equal_learners_are_equal_and_share_a_structure():
    assert cohorts.nested_dlda() == cohorts.nested_dlda()
    assert len({jsig.pam(1), jsig.pam(1.0), jsig.pam(2)}) == 2
    assert jax.tree.structure(jsig.pam(1)) == jax.tree.structure(jsig.pam(2.5))


def test_every_recipe_prints_as_the_code_that_builds_it():
    for name in jsig.recipes.RECIPES:
        assert eval(repr(jsig.recipe(name)), {"jsig": jsig}) == jsig.recipe(name)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: jsig.kfold(jsig.grid(5, 10)), "cannot be a grid.*best_of"),
        (lambda: jax.jit(jsig.kfold)(5), "cannot be a grid or a traced value"),
        (lambda: jax.jit(lambda k: jsig.top_k("t", k))(5), "largest value must be given"),
        (lambda: jsig.top_k("ttest"), "must be one of .*'t'"),
        (lambda: jsig.top_k("t", k=2.5), "whole number"),
        (lambda: jsig.top_k("t", k=[1, 2]), "must be a number"),
        (lambda: jsig.lda(jsig.grid(0.5, 2)), "at most 1"),
        (lambda: jsig.grid(), "one or more numbers"),
        (lambda: jsig.chain(jsig.dlda(), jsig.log()), "must come last"),
        (lambda: jsig.chain(jsig.log, jsig.dlda()), r"Call it: log\(\)"),
        (lambda: jsig.tune(jsig.dlda()), "nothing to choose"),
        (lambda: jsig.tune(jsig.pam(jsig.grid(1, 2)), 10), "needs a plan"),
        (lambda: jsig.tune(jsig.pam(jsig.grid(1, 2)), jsig.loo(), criterion="auc"), "biased"),
        (lambda: jsig.fit(jsig.pam(jsig.grid(1, 2)), *cohorts.gaussian()), "no tune encloses"),
        (lambda: jsig.fit(jsig.chain(jsig.log()), *cohorts.gaussian()), "End the chain"),
        (lambda: jsig.recipe("dlad"), "Did you mean 'dlda'"),
    ],
)
def test_mistakes_in_building_are_named(build, message):
    with pytest.raises((TypeError, ValueError), match=message):
        build()
