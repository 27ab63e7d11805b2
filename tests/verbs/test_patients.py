"""Patients stay whole, and a signature knows its training samples."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import jsig
from jsig.results.fingerprints import Fingerprints
from jsig.text.patients import patients_in
from jsig.verbs.inputs.look_alikes import look_alikes
from tests.cohorts import gaussian, named

PATIENT = np.repeat(np.arange(30), 2)
NEAREST = jsig.knn(1)


def replicated(technical):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(30, 200))[PATIENT] + technical * rng.normal(size=(60, 200))
    return named(x, PATIENT % 2)


def is_whole(result):
    return not any(np.intersect1d(PATIENT[a], PATIENT[b]).size for a, b in result.splits)


def test_a_sheets_patients_stay_whole_unless_that_is_overruled(tmp_path):
    x, y = replicated(1.0)
    x.to_csv(tmp_path / "x.csv")
    x, y = jsig.read(tmp_path / "x.csv", pd.DataFrame({"label": y, "Subject ID": PATIENT}))
    result = jsig.cross_validate(NEAREST, x, y)
    assert is_whole(result) and result.n_patients == 30 and "'Subject ID'" in repr(result)
    assert result.error == jsig.cross_validate(NEAREST, x, y, groups=PATIENT).error > 0.3
    assert jsig.cross_validate(NEAREST, x, y, groups=False).error < 0.15
    jsig.save(jsig.fit(NEAREST, x, y), tmp_path / "s.jsig")
    assert "'Subject ID'" in repr(jsig.load(tmp_path / "s.jsig"))


@pytest.mark.parametrize(
    "name",
    [
        "patient_num",
        "Patient #",
        "case_submitter_id",
        "donor id:ch1",
        "_PATIENT",
        "Characteristics[individual]",
    ],
)
def test_other_names_of_a_patient_column(name):
    (found,) = patients_in(pd.DataFrame({"patient age": PATIENT, name: PATIENT})).values()
    assert found.startswith(f'["{name}"')


@pytest.mark.parametrize("dash", "-.")
def test_tcga_barcodes_name_the_patient(dash):
    x, y = replicated(3.0)
    ids = [f"TCGA-A1-A0{own:02}-{('01A', '06A')[at % 2]}" for at, own in enumerate(PATIENT)]
    x.index = y.index = [own.replace("-", dash) for own in ids]
    result = jsig.cross_validate(NEAREST, x, y)
    assert is_whole(result) and "TCGA barcodes" in repr(result)


def test_look_alikes_share_a_fold_and_are_not_averaged():
    result = jsig.cross_validate(NEAREST, *replicated(0.5))
    assert is_whole(result) and result.error > 0.3 and "more alike" in repr(result)
    assert result.confusion.to_numpy().sum() == 60


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.integers(2, 6), st.sampled_from([0, 1, 10]))
def test_a_tight_subtype_is_no_patient(seed, subtypes, distance):
    rng, subtype = np.random.default_rng(seed), np.arange(60) % subtypes
    x = distance * rng.normal(size=(subtypes, 200))[subtype] + rng.normal(size=(60, 200))
    assert len(set(look_alikes(x, subtype % 2, True))) == 60


def test_patient_ids_that_look_alike_are_refused():
    groups = [f"{'Pp'[at % 2]}{own}" for at, own in enumerate(PATIENT)]
    with pytest.raises(ValueError, match="groups has values that differ only in letter case"):
        jsig.fit(NEAREST, *replicated(1.0), groups=groups)


def test_evaluate_leaves_out_training_samples_under_any_name_and_rounding(tmp_path):
    x, y = named(*gaussian((40, 40), shift=0.5))
    jsig.save(jsig.fit(jsig.dlda(), x[:30], y[:30]), tmp_path / "s.jsig")
    signature = jsig.load(tmp_path / "s.jsig")
    # New patients now bear the training ids.
    x.index = y.index = x.index[::-1]
    result, honest = (jsig.evaluate(signature, x[at:].round(1), y[at:]) for at in (0, 30))
    assert (result.n_patients, result.auc) == (50, pytest.approx(honest.auc))
    assert "Left out 30 training samples" in repr(result) and honest.n_patients == 50
    assert jsig.evaluate(signature, x, y, keep_training=True).n_patients == 80
    with pytest.raises(ValueError, match="none is left"):
        jsig.evaluate(signature, x[:30], y[:30])


@settings(max_examples=20, deadline=None, derandomize=True)
@given(st.integers(0, 10_000), st.sampled_from([10, 50, 500]), st.sampled_from([1, 2, 6]))
def test_fingerprints_know_the_training_rows_and_no_others(seed, features, decimals):
    x = np.random.default_rng(seed).normal(8, 2, (100, features))
    prints = Fingerprints.of(x[:40], np.ones(40, bool), np.ones(features, bool))
    assert prints.recognised(x.round(decimals)).tolist() == [True] * 40 + [False] * 60


def test_part_of_a_training_cohort_is_recognised_though_its_ranks_have_changed():
    x, y = named(*gaussian((40, 40), shift=0))
    signature = jsig.fit(jsig.dlda(), jsig.scale_cohorts(x[:50], np.arange(50) % 2), y[:50])
    for new in (x[35:], jsig.scale_cohorts(x[35:])):
        assert jsig.evaluate(signature, new, y[35:]).n_patients == 30
