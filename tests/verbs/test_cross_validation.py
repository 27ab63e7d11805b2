import json

import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from sklearn import metrics
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV, LeaveOneOut, RepeatedStratifiedKFold
from sklearn.naive_bayes import GaussianNB
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import jsig
from examples import selection_on_noise
from jsig.core import Learner
from tests import cohorts

PLAN = jsig.kfold(5, repeats=2)


def wilson(share, size):
    z = stats.norm.ppf(0.975)
    roots = np.roots([1 + z**2 / size, -2 * share - z**2 / size, share**2])
    return pytest.approx(tuple(sorted(roots)), abs=1e-6)


def test_a_nested_run_matches_a_scikit_learn_loop():
    """Inner leave-one-out gives both sides the same inner splits."""
    x, y = cohorts.gaussian((12, 9), shift=0.9)
    splits = list(RepeatedStratifiedKFold(n_splits=3, n_repeats=1, random_state=0).split(x, y))
    steps = jsig.standardize(), jsig.top_k("f", k=jsig.grid(1, 4, 15)), jsig.naive_bayes()
    with jax.enable_x64():
        result = jsig.cross_validate(
            jsig.tune(jsig.chain(*steps), jsig.loo(), calibrate=False), x, y, splits
        )

    expected, sizes, used = np.zeros((len(y), 2)), [], []
    for train, test in splits:
        pipeline = make_pipeline(StandardScaler(), SelectKBest(), GaussianNB())
        search = GridSearchCV(pipeline, {"selectkbest__k": [1, 4, 15]}, cv=LeaveOneOut())
        expected[test] = search.fit(x[train], y[train]).predict_proba(x[test])
        sizes.append(search.best_params_["selectkbest__k"])
        used.append(search.best_estimator_[1].get_support())
    assert list(result.choices["top_k.k"]) == list(result.choices["features"]) == sizes
    assert_allclose(result.probabilities, expected, atol=1e-9)
    assert_allclose(result.selection_frequency.sort_index(), np.mean(used, axis=0))
    assert result.error == pytest.approx(np.mean(expected.argmax(axis=1) != y))


def test_metrics_match_scikit_learn():
    x, y = cohorts.named(*cohorts.gaussian((18, 12), shift=0.7))
    result = jsig.cross_validate(jsig.dlda(), x, y, jsig.kfold(3), positive="normal")
    proba, truth = result.probabilities["normal"], y == "normal"
    called = proba > 0.5
    assert 0 < result.error == pytest.approx(1 - metrics.accuracy_score(truth, called))
    assert result.interval == wilson(result.error, 15)
    assert result.balanced_error == pytest.approx(
        1 - metrics.balanced_accuracy_score(truth, called)
    )
    assert result.sensitivity == pytest.approx(metrics.recall_score(truth, called))
    assert result.specificity == pytest.approx(metrics.recall_score(~truth, ~called))
    assert result.class_error["normal"] == pytest.approx(1 - result.sensitivity)
    assert result.brier == pytest.approx(metrics.brier_score_loss(truth, proba), abs=1e-6)
    assert result.majority_error == pytest.approx(0.4)
    assert_allclose(result.confusion, metrics.confusion_matrix(y, result.predictions.predicted))
    precision = metrics.precision_score(truth, called), metrics.precision_score(~truth, ~called)
    assert result.predictive_values(prevalence=0.6) == pytest.approx(precision)
    in_folds = [metrics.roc_auc_score(truth.iloc[t], proba.iloc[t]) for _, t in result.splits]
    assert result.auc == pytest.approx(np.mean(in_folds), abs=1e-6) and not result.auc_is_pooled
    assert json.loads(json.dumps(result.to_dict()))["error"] == result.to_frame().error[0]
    assert f"{result.error:.3f}" in str(result) and "majority" in str(result)


class Prevalence(Learner):
    def fit(self, data, key):
        return jnp.log(data.class_weights().sum(axis=1))

    def scores(self, params, features):
        return jnp.tile(params, (len(features.values), 1))


def test_auc_pairs_stay_within_folds_or_are_labelled_pooled():
    x, y = cohorts.gaussian((5, 5))
    assert jsig.cross_validate(Prevalence(), x, y, jsig.kfold(3)).auc == pytest.approx(0.5)
    left_out = jsig.cross_validate(Prevalence(), x, y, jsig.loo())
    assert left_out.auc_is_pooled and "pooled" in str(left_out)
    assert left_out.interval == wilson(1.0, 10 / 4)


def test_replicates_are_averaged_and_count_once():
    x, _ = cohorts.gaussian(shift=0)
    groups = np.repeat(np.arange(10), 3)
    y = groups % 2
    y[0] = 1  # a patient with a sample of each kind counts twice
    result = jsig.cross_validate(jsig.dlda(), x, y, jsig.kfold(3), groups=groups)
    mean = result.probabilities[1].groupby([groups, y]).mean()
    assert result.n_patients == 11
    assert result.error == pytest.approx(np.mean((mean > 0.5) != mean.index.get_level_values(1)))
    assert result.interval == wilson(result.error, 5.5)


def test_the_error_is_the_mean_over_repeats_and_own_splits_give_the_same():
    x, y = cohorts.gaussian(shift=0.7)
    result = jsig.cross_validate(jsig.dlda(), x, y, PLAN)
    wrong = result.predictions.eval("label != predicted").groupby(result.predictions.repeat).mean()
    assert len(wrong) == 2 and result.error == pytest.approx(wrong.mean())
    again = jsig.cross_validate(jsig.dlda(), x, y, jsig.splits(result.splits))
    pd.testing.assert_frame_equal(again.predictions, result.predictions)


def test_holdout_matches_fit_then_evaluate():
    x, y = cohorts.gaussian((10, 10, 10), shift=0.9)
    result = jsig.cross_validate(jsig.dlda(), x, y, jsig.holdout(0.3))
    [(train, test)] = result.splits
    signature = jsig.fit(jsig.dlda(), x[train], y[train])
    tested = jsig.evaluate(signature, x[test], y[test])
    assert (tested.error, tested.auc) == pytest.approx((result.error, result.auc))
    assert result.interval == tested.interval == wilson(tested.error, 9)
    proba = jsig.predict_proba(signature, x[test])
    pairs = [(y[test] != c, a, b) for a, b, c in [(0, 1, 2), (0, 2, 1), (1, 2, 0)]]
    aucs = [
        metrics.roc_auc_score(y[test][r] == a, (proba[:, a] / proba[:, b])[r]) for r, a, b in pairs
    ]
    assert tested.auc == pytest.approx(np.mean(aucs), abs=1e-6)
    assert tested.sensitivity is None


def test_a_small_class_lowers_both_fold_counts_and_the_output_says_so():
    x, y = cohorts.named(*cohorts.gaussian((27, 3)))
    result = jsig.cross_validate(cohorts.nested_dlda(), x, y, PLAN)
    assert len(result.choices) == 6 and np.isfinite(result.to_frame().to_numpy(float)).all()
    assert "dropped to 3, because class 'tumour' has 3 samples" in str(result)
    assert "In 6 fits, the inner fold count dropped" in str(result)


def test_under_jit_and_vmap_it_gives_the_same_and_nan_for_bad_input():
    x, y = cohorts.gaussian(shift=0.7)
    learner, groups = cohorts.nested_dlda(), (np.arange(30) // 2) * -7

    def validate(labels):
        result = jsig.cross_validate(learner, x, labels, PLAN, groups=groups, n_classes=2)
        return result.error, result.auc, result.balanced_error, *result.interval

    labelings = np.stack([y, np.roll(y, 1), 2 * y])
    found = np.stack(jax.jit(jax.vmap(validate))(labelings), axis=1)
    assert_allclose(found[:2], [validate(labels) for labels in labelings[:2]], atol=1e-6)
    assert np.isnan(found[2]).all()


def test_on_noise_only_selection_outside_the_folds_beats_guessing():
    inside, before = selection_on_noise.errors(data_sets=30, genes=1000)
    assert 0.45 < inside < 0.57 and before < 0.10


class Centres:
    """A feature source whose width depends on the training rows."""

    def __init__(self, table):
        self.table, self.samples, self.fitted_on = table, list(table.index), []

    def fit(self, rows):
        self.fitted_on.append(tuple(rows))
        return tuple(self.table.columns[self.table.iloc[rows].mean() > 0])

    def transform(self, feature_map):
        return self.table[list(feature_map)]

    def match(self, feature_maps):
        return [list(columns) for columns in feature_maps]


def test_a_feature_source_is_learned_on_each_training_set():
    x, y = cohorts.named(*cohorts.gaussian())
    source = Centres(x)
    result = jsig.cross_validate(jsig.dlda(), source, y[::-1], jsig.kfold(3), groups=False)
    assert sorted(source.fitted_on) == sorted(tuple(train) for train, _ in result.splits)
    used = pd.Series(0.0, x.columns)
    for train, test in result.splits:
        columns = list(source.fit(train))
        used[columns] += 1 / 3
        signature = jsig.fit(jsig.dlda(), x.iloc[train][columns], y)
        expected = jsig.predict_proba(signature, x.iloc[test])
        assert_allclose(result.probabilities.iloc[test], expected, atol=1e-4)
    assert result.selection_frequency.to_dict() == pytest.approx(used[used > 0].to_dict())
