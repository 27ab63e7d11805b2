import jax
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import jsig
from jsig.core import TrainingSet

ROWS = 36
seeded = settings(derandomize=True, deadline=None, max_examples=40, database=None)
seeds = st.integers(0, 2**30)


@jax.jit
def split(plan, y, weight, groups, seed):
    return plan.split(TrainingSet(None, y, weight, groups, None, n_classes=3), jax.random.key(seed))


def folds_of(plan, y, weight=None, groups=None, seed=0):
    weight = np.ones(ROWS) if weight is None else weight
    return jax.device_get(
        split(plan, y, weight, np.arange(ROWS) if groups is None else groups, seed)
    )


@seeded
@given(seeds, st.sampled_from([jsig.kfold(5, repeats=2), jsig.holdout(0.3), jsig.loo()]))
def test_patients_stay_whole_and_weightless_rows_stay_out(seed, plan):
    rng = np.random.default_rng(seed)
    y, groups = rng.integers(0, 3, ROWS), rng.integers(-8, 8, ROWS) * 1000
    weight = rng.integers(0, 4, ROWS).astype(float)
    folds = folds_of(plan, y, weight, groups, seed)
    for train, test in zip(*folds.flat(), strict=True):
        assert not set(groups[train]) & set(groups[test])
        assert list(train | test) == list(weight > 0)
    if not isinstance(plan, jsig.holdout):
        assert (folds.test.sum(axis=1) == (weight > 0)).all()


@seeded
@given(seeds, st.integers(2, 12), st.integers(2, 12))
def test_folds_are_stratified_and_drop_to_the_smallest_class(seed, first, second):
    sizes = [first, second, ROWS - first - second]
    y = np.random.default_rng(seed).permutation(np.repeat([0, 1, 2], sizes))
    for test in folds_of(jsig.kfold(5, repeats=2), y, seed=seed).test:
        counts = test[test.any(axis=1)] @ np.eye(3)[y]
        assert len(counts) == min(5, *sizes)
        assert np.ptp(counts, axis=0).max() <= 1 and np.ptp(counts.sum(axis=1)) <= 1


def test_folds_are_balanced_by_weight():
    weight = np.where(np.arange(ROWS) < 5, 20.0, 1.0)
    for test in folds_of(jsig.kfold(5, repeats=2), np.zeros(ROWS, int), weight).test:
        assert np.ptp(test @ weight) <= 20


def test_repeats_and_keys_differ():
    y = np.arange(ROWS) % 3
    one, other = (folds_of(jsig.kfold(5, repeats=2), y, seed=seed).test for seed in (0, 1))
    assert (one[0] != one[1]).any() and (one != other).any()


def test_holdout_takes_its_share_of_every_class():
    y = np.repeat([0, 1, 2], [24, 10, 2])
    assert np.bincount(y[folds_of(jsig.holdout(0.3), y).test[0, 0]]).tolist() == [7, 3, 1]


def test_leave_one_out_leaves_out_each_group():
    groups = np.arange(ROWS) // 2
    test = folds_of(jsig.loo(), groups % 3, groups=groups).test[0]
    assert [list(set(groups[rows])) for rows in test if rows.any()] == [[g] for g in range(18)]
