"""Features that are learned anew on each training set, as those of spectra are."""

import numpy as np
import pytest

import jsig
from tests import cohorts
from tests.analyses.by_hand import LEARNER, PLAN

X, Y = cohorts.named(*cohorts.gaussian())


class Unchanging:
    """Learns nothing, so it must act like its matrix. Records the rows that it was shown."""

    samples = tuple(X.index)

    def __init__(self):
        self.shown = []

    def fit(self, rows):
        self.shown.append(frozenset(rows))

    def transform(self, feature_map):
        return X

    def match(self, feature_maps):
        return [list(X.columns)] * len(feature_maps)


def test_each_bootstrap_draw_learns_its_own_features():
    source = Unchanging()
    found = jsig.bootstrap_error(LEARNER, source, Y, replicates=20)
    assert found.to_dict() == jsig.bootstrap_error(LEARNER, X, Y, replicates=20).to_dict()
    draws = {frozenset(drawn) for drawn, _ in found.splits}
    assert set(source.shown) == draws | {frozenset(range(30))}


def test_permutations_share_the_features_of_folds_that_ignore_the_labels():
    source, other = Unchanging(), Unchanging()
    assert jsig.permutation_test(LEARNER, source, Y, PLAN, permutations=19).p_value == 0.05
    jsig.permutation_test(LEARNER, other, np.roll(Y, 1), PLAN, permutations=19)
    # One more map, of all rows, serves to find look-alikes.
    assert len(source.shown) == 6 + 1 and set(source.shown) == set(other.shown)


@pytest.mark.parametrize("verb", [jsig.bates_interval, jsig.disjoint_signatures])
def test_verbs_that_need_a_matrix_say_how_to_make_one(verb):
    with pytest.raises(ValueError, match="jsig features"):
        verb(LEARNER, Unchanging(), Y)
