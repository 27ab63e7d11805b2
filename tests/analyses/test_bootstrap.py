import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jsig
from jsig.results.estimates import error_632_plus, relative_overfitting
from tests import cohorts
from tests.analyses import by_hand
from tests.analyses.by_hand import LEARNER, X, Y


def test_every_estimate_equals_a_hand_calculation_on_the_same_replicates():
    found = jsig.bootstrap_error(LEARNER, X, Y, replicates=40)
    wrong, times_used = np.full((40, 30), np.nan), np.zeros(40)
    for own, (drawn, left_out) in zip(wrong, found.splits, strict=True):
        assert len(drawn) == 30 and set(drawn) ^ set(left_out) == set(range(30))
        own[left_out] = by_hand.missed(drawn)[left_out]
        times_used[by_hand.ranking(drawn)[: by_hand.K]] += 1
    of_patient, refitted = np.nanmean(wrong, axis=0), by_hand.missed(np.arange(30))
    apparent, left_out = refitted.mean(), of_patient.mean()
    no_information = (Y[:, None] != (Y ^ refitted)).mean()
    assert apparent < left_out < no_information
    weight = 0.632 / (1 - 0.368 * (left_out - apparent) / (no_information - apparent))

    expected = {
        "apparent": apparent,
        "leave_one_out": left_out,
        "no_information": no_information,
        "error_632": 0.368 * apparent + 0.632 * left_out,
        "error_632_plus": (1 - weight) * apparent + weight * left_out,
    }
    figures = json.loads(json.dumps(found.to_dict()))
    assert {name: figures[name] for name in expected} == pytest.approx(expected)
    first, second = of_patient[Y == 0].mean(), of_patient[Y == 1].mean()
    np.testing.assert_allclose(found.pair_error, [[0, first], [second, 0]])
    np.testing.assert_allclose(found.selection_frequency.sort_index(), times_used / 40)
    assert "unconditional" in str(found) and "unconditional" in found.pair_error.columns.name


@pytest.mark.parametrize(
    ("errors", "overfitting", "expected"),
    [
        ((0.5, 0.5, 0.5), 0, 0.5),
        ((0, 0.6, 0.5), 1, 0.632 * 0.6 + 0.368 * 0.5),
        ((0, 0.5, 0.5), 1, 0.5),
        ((0.3, 0.2, 0.5), 0, 0.368 * 0.3 + 0.632 * 0.2),
        ((0.4, 0.5, 0.3), 0, 0.368 * 0.4 + 0.632 * 0.5),
    ],
)
def test_632_plus_at_its_edges(errors, overfitting, expected):
    assert relative_overfitting(*errors) == overfitting
    assert error_632_plus(*errors) == pytest.approx(expected)


@settings(derandomize=True, deadline=None, database=None)
@given(st.floats(0, 1), st.floats(0, 1), st.floats(0, 1))
def test_632_plus_lies_between_the_errors_that_it_mixes(apparent, left_out, no_information):
    assert 0 <= relative_overfitting(apparent, left_out, no_information) <= 1
    low, high = sorted([apparent, left_out])
    assert low - 1e-12 <= error_632_plus(apparent, left_out, no_information) <= high + 1e-12


def test_patients_are_drawn_whole_and_count_once():
    patient = np.arange(30) // 2
    found = jsig.bootstrap_error(LEARNER, X[patient], Y[patient], groups=patient, replicates=30)
    for drawn, left_out in found.splits:
        assert not set(patient[drawn]) & set(patient[left_out])
    # Exact copies add nothing, so the 15 patients alone give the same calls.
    alone = by_hand.missed(np.arange(15), x=X[:15], y=Y[:15])
    assert found.apparent == pytest.approx(alone.mean())


def test_no_draw_loses_a_class_of_two():
    x, y = cohorts.gaussian(sizes=(28, 2))
    found = jsig.bootstrap_error(LEARNER, x, y, replicates=30)
    assert all(y[drawn].sum() == 2 for drawn, _ in found.splits)
    assert np.isfinite(found.pair_error.to_numpy()).all()


def test_too_few_or_too_many_replicates_are_named():
    assert "Raise replicates" in str(jsig.bootstrap_error(LEARNER, X, Y, replicates=2))
    with pytest.raises(ValueError, match="past the limit"):
        jsig.bootstrap_error(LEARNER, X, Y, replicates=10**9)
    with pytest.raises(ValueError, match="replicates"):
        jsig.bootstrap_error(LEARNER, X, Y, replicates=0)
