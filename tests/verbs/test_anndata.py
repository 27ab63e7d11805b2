"""An AnnData in memory. The package itself would limit the version of pandas."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import jsig
from tests import cohorts


class AnnData:
    X = obs = var = raw = None

    def __init__(self, x, obs):
        self.X, self.obs, self.layers = sparse.csr_matrix(x), obs, {"doubled": 2 * x.to_numpy()}
        self.var = pd.DataFrame(
            {"symbol": pd.Categorical(x.columns.str.upper()), "n": 1}, x.columns
        )


@pytest.fixture
def given():
    x, sheet = cohorts.prognostic()
    obs = sheet.astype({"label": "category", "grade": "category"}).assign(
        patient=np.arange(60) // 2
    )
    return AnnData(x, obs), x, obs


def test_the_verbs_take_names_of_obs(given):
    data, x, obs = given
    ours = jsig.fit(jsig.ridge(), data, "label", covariates=["age", "grade"], groups="patient")
    clinical = obs[["age", "grade"]]
    expected = jsig.fit(jsig.ridge(), x, obs["label"], covariates=clinical, groups=obs["patient"])
    pd.testing.assert_frame_equal(
        jsig.predict_proba(ours, data, covariates=["age", "grade"]),
        jsig.predict_proba(expected, x, covariates=clinical),
    )
    assert ours.to_frame().set_index("feature")["symbol"]["g1"] == "G1"
    assert [jsig.Cohort(data, y).outcome.name for y in ("value", ("time", "event"))] == [
        "continuous",
        "survival",
    ]
    with pytest.raises(ValueError, match=r"no column 'stage'.*'grade'"):
        jsig.Cohort(data, "stage")


def test_patients_are_found_in_obs(given):
    result = jsig.cross_validate(jsig.dlda(), given[0], "label", jsig.kfold(3))
    assert all(not set(train // 2) & set(test // 2) for train, test in result.splits)


def test_it_is_read_as_a_file_is(given):
    data, x, obs = given
    cohort = jsig.read_cohort(
        data, time="time", event="event", keep=["centre=west"], part="doubled"
    )
    is_kept = obs["centre"] == "west"
    np.testing.assert_array_equal(cohort.x, 2 * x[is_kept])
    np.testing.assert_array_equal(cohort.y.to_frame(), obs.loc[is_kept, ["time", "event"]])
    with pytest.raises(ValueError, match=r"no matrix 'raw'.*'doubled'"):
        jsig.read(data, part="raw")


def test_an_estimator_takes_one_too(given):
    from jsig.sklearn import Classifier

    data, x, obs = given
    ours, expected = (Classifier(jsig.dlda()).fit(own, obs["label"]) for own in (data, x))
    np.testing.assert_allclose(ours.predict_proba(data), expected.predict_proba(x))
    assert jsig.Cohort(data, ["time", "event"]).outcome.name == "survival"
