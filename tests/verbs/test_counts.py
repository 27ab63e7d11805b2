"""The warning of raw counts, and Ensembl ids of another release."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jsig
from jsig.verbs.inputs.matrix import as_matrix
from jsig.verbs.inputs.raw_counts import warn_of_raw_counts

RNG = np.random.default_rng(0)
COUNTS = RNG.poisson(RNG.lognormal(3, 2, 100), (12, 100)).astype(float)
Y = np.arange(12) % 2


def warnings_of(recwarn, learner, x=COUNTS):
    warn_of_raw_counts(learner, as_matrix(x))
    return len(recwarn)


def test_fitting_to_raw_counts_warns_once_with_the_remedy():
    with pytest.warns(
        UserWarning, match=r"raw counts.*size_factors\(\).*--step size-factors"
    ) as said:
        jsig.fit(jsig.dlda(), COUNTS, Y)
    assert len(said) == 1


@pytest.mark.parametrize(
    ("learner", "expected"),
    [
        *((jsig.recipe(name), 1) for name in ("pam", "svm", "lasso", "knn")),
        *((jsig.recipe(name), 0) for name in ("tree", "forest", "bagging", "adaboost", "bagboost")),
        (jsig.chain(jsig.count_filter(), jsig.quantile_normalize(), jsig.dlda()), 1),
        (jsig.chain(jsig.size_factors(), jsig.recipe("pam")), 0),
        (jsig.chain(jsig.clip(1), jsig.log(), jsig.recipe("svm")), 0),
        (jsig.chain(jsig.pair_orders(k=3), jsig.dlda()), 0),
        (jsig.best_of(jsig.forest(), jsig.chain(jsig.log_cpm(), jsig.dlda())), 0),
        (jsig.best_of(jsig.forest(), jsig.dlda()), 1),
    ],
)
def test_only_a_learner_that_expects_logs_warns(recwarn, learner, expected):
    assert warnings_of(recwarn, learner) == expected


@pytest.mark.parametrize(
    ("x", "expected"),
    [
        pytest.param(COUNTS + 0.37 * (np.arange(100) % 2), 1, id="salmon"),
        pytest.param(np.where(COUNTS == 5, np.nan, COUNTS), 1, id="gaps"),
        pytest.param(COUNTS - 20, 0, id="arrays below background"),
        pytest.param(COUNTS.clip(20), 0, id="arrays with a floor"),
        pytest.param(COUNTS * 1.2345, 0, id="fractional intensities"),
        pytest.param(COUNTS * 1e6, 0, id="protein intensities"),
        pytest.param(COUNTS % 3, 0, id="genotypes"),
        pytest.param(RNG.integers(0, 256, (12, 100)), 0, id="pixels"),
    ],
)
def test_only_counts_are_taken_for_counts(recwarn, x, expected):
    assert warnings_of(recwarn, jsig.dlda(), x) == expected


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
