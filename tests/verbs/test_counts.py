"""Raw counts, and Ensembl ids of another release."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jsig
from jsig.verbs.experiment import Experiment

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(3, 2, 100), (12, 100)).astype(float)
Y = np.arange(12) % 2


def is_normalised(learner, x=COUNTS):
    return any(
        "read counts" in note
        for note in Experiment.of("test", learner, jsig.Cohort(x, Y), None).notes
    )


def test_raw_counts_are_normalised_and_logged_and_the_signature_says_so():
    signature = jsig.fit(jsig.dlda(), COUNTS, Y)
    by_hand = jsig.fit(jsig.chain(jsig.count_filter(), jsig.size_factors(), jsig.dlda()), COUNTS, Y)
    assert_allclose(jsig.predict_proba(signature, COUNTS), jsig.predict_proba(by_hand, COUNTS))
    assert "read counts" in repr(signature) and "read counts" not in repr(by_hand)


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        (jsig.count_filter(), True),
        (jsig.standardize(), True),
        (jsig.as_measured(), False),
        (jsig.size_factors(), False),
        (jsig.log_cpm(), False),
        (jsig.pair_orders(k=3), False),
    ],
)
def test_a_step_that_sets_the_scale_overrules_that(step, expected):
    assert is_normalised(jsig.chain(step, jsig.dlda())) == expected


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        pytest.param(COUNTS + 0.37 * (np.arange(100) % 2), 1, id="salmon"),
        pytest.param(np.where(COUNTS == 5, np.nan, COUNTS), 1, id="gaps"),
        pytest.param(RNG.poisson(RNG.lognormal(5.5, 1, 100), (12, 100)), 1, id="no zeros"),
        pytest.param(COUNTS - 20, 0, id="arrays below background"),
        pytest.param(COUNTS.clip(20), 0, id="arrays with a floor"),
        pytest.param(COUNTS * 1.2345, 0, id="fractional intensities"),
        pytest.param(COUNTS * 1e6, 0, id="protein intensities"),
        pytest.param(COUNTS % 3, 0, id="genotypes"),
        pytest.param(RNG.integers(0, 256, (12, 100)), 0, id="pixels"),
    ],
)
def test_only_counts_are_taken_for_counts(x, expected):
    assert is_normalised(jsig.chain(jsig.impute(), jsig.dlda()), x) == expected


TRAINED = ["ENSG00000141510.16", "ENSG00000182378.14", "ENSG00000182378.14_PAR_Y", "AC004556.1"]
X = pd.DataFrame(RNG.normal(size=(12, 4)), columns=TRAINED)


@pytest.fixture(scope="module")
def signature():
    return jsig.fit(jsig.dlda(), X, Y)


@pytest.mark.parametrize("version", ["", ".18", ".18_4"])
def test_ensembl_ids_match_whatever_their_version(signature, version):
    new = X.rename(columns=lambda name: name.replace(".16", version).replace(".14", version))
    assert_allclose(
        jsig.predict_proba(signature, new.iloc[:, ::-1]), jsig.predict_proba(signature, X)
    )


def test_an_id_map_needs_no_versions(signature):
    new = X.rename(columns={TRAINED[0]: "TP53"})
    found = jsig.predict_proba(signature, new, id_map={"TP53": "ENSG00000141510"})
    assert_allclose(found, jsig.predict_proba(signature, X))


@pytest.mark.parametrize(
    ("lacking", "instead"),
    [
        (TRAINED[2], []),
        (TRAINED[3], ["AC004556.3"]),
        (TRAINED[0], ["ENSG00000141510.17", "ENSG00000141510.18"]),
    ],
)
def test_no_other_gene_stands_in(signature, lacking, instead):
    new = X.drop(columns=lacking).assign(**dict.fromkeys(instead, 0.0))
    with pytest.raises(ValueError, match=f"lack: '{lacking}'"):
        jsig.predict(signature, new)
