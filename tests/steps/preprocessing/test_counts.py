"""The steps for read counts, against DESeq2 1.38 and edgeR 3.40. See fixtures/make_counts.R."""

import json
from pathlib import Path

import jax
import numpy as np
import pytest
from numpy.testing import assert_allclose

import jsig
from jsig.core import Features, TrainingSet

R = json.loads((Path(__file__).parent / "fixtures" / "counts.json").read_text())
COUNTS = np.array(R["counts"], float)
Y, FIRST_TEN = np.arange(14) % 2, (np.arange(14) < 10).astype(float)
LEARNER = jsig.chain(jsig.count_filter(), jsig.size_factors(), jsig.dlda())


@jax.jit
def applied(step, x):
    data = TrainingSet(Features.of(x), Y, FIRST_TEN, None, None, n_classes=2)
    found = step.transform(step.fit(data, jax.random.key(0)), data.features)
    return found.dense(), found.mask


def test_training_and_held_out_rows_get_the_factors_of_deseq2():
    expected = np.log2(COUNTS / np.array(R["factors"])[:, None] + 1)
    assert_allclose(applied(jsig.size_factors(), COUNTS)[0], expected, atol=1e-4)


def test_the_filter_keeps_what_edger_keeps_of_the_training_rows():
    assert applied(jsig.count_filter(20, 0.3), COUNTS)[1].tolist() == R["kept"]


def test_a_missing_count_stays_missing_and_spoils_no_other():
    gappy = COUNTS.copy()
    gappy[[0, 11], [39, 38]] = np.nan
    assert (np.isfinite(applied(jsig.size_factors(), gappy)[0]) == ~np.isnan(gappy)).all()


@pytest.mark.parametrize(
    ("x", "message"),
    [
        (COUNTS - 1, "never negative"),
        (COUNTS * (np.arange(14) != 3)[:, None], "a sample has no reads"),
        (COUNTS * (np.arange(40) % 14 != np.arange(14)[:, None]), "reads in every training sample"),
        (np.minimum(COUNTS, 2), "count_filter kept no feature"),
    ],
)
def test_what_cannot_be_normalised_is_refused(x, message):
    with pytest.raises(ValueError, match=message):
        jsig.fit(LEARNER, x, Y)


def test_a_new_library_may_be_deeper_but_not_empty(recwarn):
    signature = jsig.fit(LEARNER, COUNTS, Y)
    expected = jsig.predict_proba(signature, COUNTS)
    assert_allclose(jsig.predict_proba(signature, 30 * COUNTS), expected, atol=1e-3)
    with pytest.raises(ValueError, match="no reads for row 0"):
        jsig.predict(signature, 0 * COUNTS[:1])
