import numpy as np
import pytest

import jsig
from tests.analyses.by_hand import LEARNER, PLAN, X, Y

COPIED = np.vstack([X[:-1], X[:1]])
BATCH = np.where(np.isin(np.arange(len(Y)), [0, 1]), 1 - Y, Y)


def notes_and_warnings(verb, *plan, **options):
    with pytest.warns(UserWarning) as caught:
        result = verb(LEARNER, COPIED, Y, *plan, batch=BATCH, **options)
    return set(result.notes), {str(warning.message) for warning in caught}


def test_permutations_the_bootstrap_and_studies_warn_as_cross_validation_does():
    notes, warned = notes_and_warnings(jsig.cross_validate, PLAN)
    assert (
        len(warned) == 1
        and warned < notes
        and sorted(note[:17] for note in notes)
        == [
            "2 samples form 1 ",
            "The batch predict",
        ]
    )
    for own_notes, own_warned in [
        notes_and_warnings(jsig.permutation_test, PLAN, permutations=3),
        notes_and_warnings(jsig.bootstrap_error, replicates=3),
    ]:
        assert notes <= own_notes and warned <= own_warned
    study = jsig.study({"a": {"x": COPIED, "y": Y, "batch": BATCH}}, {"b": LEARNER}, PLAN)
    assert all(note[:80] in study.table.notes[0] for note in notes)
