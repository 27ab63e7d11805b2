import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import jsig
from jsig.engine import padding
from jsig.engine.padding import Size
from tests import cohorts

X, Y = cohorts.gaussian((16, 14), features=48, shift=0.8)
PAIRS = {"groups": np.arange(30) // 2}
BATCHES = {"batch": np.arange(30) % 3}


@pytest.fixture(autouse=True)
def no_sizes_from_other_tests(monkeypatch):
    monkeypatch.setenv("JSIG_CACHE", "off")


def padded_and_not(monkeypatch, work):
    sizes, padded_for = [], Size.padded_for
    monkeypatch.setattr(Size, "padded_for", lambda *a: sizes.append(padded_for(*a)) or sizes[-1])
    padded = work()
    assert any(rows > 30 and columns > 48 for rows, columns in sizes)
    monkeypatch.setattr(Size, "padded_for", lambda size, users: size)
    return padded, work()


@pytest.mark.parametrize(
    ("learner", "plan", "options"),
    [
        (cohorts.nested_dlda(5), jsig.loo(), PAIRS),
        (jsig.forest(10, importance="permutation"), jsig.kfold(3, repeats=2), PAIRS),
        (jsig.bagging(jsig.stump(), bags=5), jsig.holdout(repeats=3), {}),
        (jsig.chain(jsig.scale_samples(), jsig.mlp(units=4)), jsig.leave_one_batch_out(), BATCHES),
    ],
    ids=["tune", "forest", "bagging", "mlp"],
)
def test_padding_changes_no_fold_draw_or_result(monkeypatch, learner, plan, options):
    padded, plain = padded_and_not(
        monkeypatch, lambda: jsig.cross_validate(learner, X, Y, plan, key=2, **options)
    )
    pd.testing.assert_frame_equal(padded.predictions, plain.predictions)
    pd.testing.assert_frame_equal(padded.choices, plain.choices)
    pd.testing.assert_frame_equal(padded.to_frame(), plain.to_frame(), atol=1e-5)
    pd.testing.assert_series_equal(padded.selection_frequency, plain.selection_frequency)
    assert_allclose(padded.probabilities, plain.probabilities, atol=1e-4)


def test_padding_changes_no_permutation(monkeypatch):
    padded, plain = padded_and_not(
        monkeypatch,
        lambda: jsig.permutation_test(jsig.dlda(), X, Y, jsig.kfold(3), permutations=20, **BATCHES),
    )
    assert_allclose(padded.null, plain.null, atol=1e-6)


@settings(derandomize=True, deadline=None)
@given(
    st.integers(20, 1000), st.integers(20, 200_000), st.floats(0.95, 1.05), st.floats(0.95, 1.05)
)
def test_a_cohort_within_five_percent_gets_the_same_size(rows, columns, longer, wider):
    padding._known_sizes.clear()
    first = Size(rows, columns).padded_for(jsig.dlda())
    assert rows <= first.rows <= 1.05 * rows + 4 and columns <= first.columns <= 1.1 * columns
    similar = Size(int(np.ceil(rows * longer - 1e-9)), int(np.ceil(columns * wider - 1e-9)))
    assert similar.padded_for(jsig.dlda()) == first
    assert Size(2 * rows, columns).padded_for(jsig.dlda()).rows >= 2 * rows


def test_there_is_no_padding_where_it_would_pass_a_limit_or_shift_a_draw():
    for learner in jsig.kfold(31), jsig.top_pairs(k=251), jsig.pca(k=31), jsig.bayesian_probit():
        assert Size(30, 500).padded_for(learner) == (30, 500)
    search = jsig.chain(jsig.backward_elimination(jsig.dlda(), k=9), jsig.dlda())
    assert Size(30, 500).padded_for(search) == (30, 500)
