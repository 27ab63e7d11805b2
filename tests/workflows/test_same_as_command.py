"""The command, Python and a manifest are three ways to say one thing."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest

import jsig
from jsig.cli import main
from jsig.options import Options, fields_of, flag_of
from tests import cohorts

X, SHEET = cohorts.prognostic()
QUICK = {"folds": 3, "repeats": 1}
# How to read, and how to analyse.
CASES = {
    "classes": (
        {"positive": "good", "batch": "centre", "keep": ["grade=I", "grade=II"]},
        {"learners": ["dlda", "pam"], "floor": 0.2, "log": True, "metric": "brier", "seed": 3},
    ),
    "decisions": (
        {"group": "none"},
        {"learners": ["dlda"], "coverage": 0.8, "specificity": 0.9, "prevalence": 0.1}
        | {"calibrate": True, "steps": ["standardize"]},
    ),
    "survival": (
        {"time": "time", "event": "event", "event_value": ["1"], "cohort": "centre"},
        {"learners": ["ridge"], "horizon": 3.0, "risk_groups": 3},
    ),
    "value": (
        {"value": "value", "covariates": ["age"], "categorical": ["grade"]},
        {"learners": ["ridge", "compound"], "nested": False},
    ),
}


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    np.exp(X).mask(np.eye(*X.shape, dtype=bool)).to_csv("x.tsv", sep="\t", index_label="sample")
    SHEET.to_csv("samples.tsv", sep="\t", index_label="sample")

    def run(*words):
        with pytest.raises(SystemExit, match="0"):
            main(list(words))
        return capsys.readouterr().out

    return run


def as_flags(options):
    for field in (own for own in dataclasses.fields(Options) if own.name in options):
        value, flag = options[field.name], flag_of(field)
        if isinstance(value, bool):
            yield f"--{flag}" if value else f"--no-{flag}"
        else:
            yield from (
                f"--{flag}={own}" for own in (value if isinstance(value, list) else [value])
            )


@pytest.mark.parametrize("case", CASES)
def test_flags_python_and_a_manifest_give_the_same_json(run, tmp_path, case):
    reading, options = {"samples": "samples.tsv"} | CASES[case][0], QUICK | CASES[case][1]
    printed = json.loads(run("validate", "x.tsv", *as_flags(reading | options), "--json"))
    found = jsig.validate(jsig.read_cohort("x.tsv", **reading), **options)
    assert found.to_dict() == printed and list(printed["learners"]) == options["learners"]

    top, own = ([f"{k} = {json.dumps(v)}" for k, v in part.items()] for part in (options, reading))
    (tmp_path / "m.toml").write_text("\n".join([*top, "[[dataset]]", 'data = "x.tsv"', *own]))
    run("study", "m.toml", "--out", "found")
    (studied,) = json.loads((tmp_path / "found/results.json").read_text())["x.tsv"].values()
    assert studied == printed


@pytest.mark.filterwarnings("ignore:.* unlike the training samples")
def test_training_predicting_and_evaluating_are_as_by_the_commands(run):
    sheet = ["--samples", "samples.tsv"]
    run("train", "x.tsv", *sheet, "--learner=dlda", "--log", "--keep=grade=I", "--out=a.jsig")
    cohort = jsig.read_cohort("x.tsv", samples="samples.tsv", keep="grade=I")
    signature = jsig.train(cohort, "dlda", log=True)
    assert signature.training | {"versions": 0} == jsig.load("a.jsig").training | {"versions": 0}

    others = {"samples": "samples.tsv", "keep": "grade=II", "group": "centre"}
    new = jsig.read_cohort("x.tsv", signature=signature, **others)
    lines = run("predict", "a.jsig", "x.tsv", *as_flags(others)).splitlines()
    printed = pd.DataFrame([own.split("\t") for own in lines[1:]], columns=lines[0].split("\t"))
    table = jsig.predict_table(signature, new)
    assert table.index.tolist() == printed["sample"].tolist() and len(table) == 3
    each = jsig.predict_proba(signature, new.x)["poor"].groupby(SHEET["centre"]).mean()
    np.testing.assert_allclose(table["poor"], each[table.index], atol=1e-5)
    np.testing.assert_allclose(printed["poor"].astype(float), table["poor"], atol=1e-6)

    told = json.loads(run("evaluate", "a.jsig", "x.tsv", *as_flags(others), "--json"))
    assert told == {"learners": {"dlda": jsig.evaluate(signature, new).to_dict()}}


def test_every_option_is_a_flag_in_its_group_of_the_help(run):
    sections = run("validate", "--help").split("\n\n")
    for field in fields_of("validate"):
        (own,) = (text for text in sections if text.startswith(field.metadata["group"].title + ":"))
        assert f"--{flag_of(field)}" in own.replace("-\n  ", "-")
    assert len(sections[-1].splitlines()) < 8  # those of spectra


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"fold": 3}, "'fold' in validate is not one of"),
        ({"folds": "3"}, "must be a whole number"),
        ({"folds": 1}, "at least 2"),
        ({"horizon": 3}, "is for survival, not classes"),
        ({"learners": ["compound"]}, "cannot learn classes"),
        ({"step": "logg"}, "no step 'logg'"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        jsig.validate(jsig.Cohort(X, SHEET["label"]), **options)


def test_what_fails_in_a_manifest_fails_alone(run, tmp_path):
    dataset = '[[dataset]]\nname = "{}"\ndata = "{}"\nsamples = "samples.tsv"\n'
    value = 'value = "value"\nlearners = ["dlda", "ridge"]\n'
    parts = dataset.format("a", "x.tsv"), value, dataset.format("b", "absent.tsv")
    (tmp_path / "m.toml").write_text("".join(parts))
    with pytest.warns(UserWarning, match="2 of 3 cells failed"):
        found = jsig.study("m.toml", **QUICK)
    assert found.table["r2"].notna().tolist() == [False, True, False]


def test_new_samples_need_no_label_and_outputs_spare_the_cohorts_files(run):
    cohort = jsig.read_cohort("x.tsv", samples="samples.tsv")
    with pytest.raises(ValueError, match="also an input"):
        jsig.validate(cohort, "dlda", feature_table="samples.tsv")
    SHEET.assign(label=SHEET["label"][:2]).to_csv("new.tsv", sep="\t", index_label="sample")
    new = jsig.read_cohort(
        "x.tsv", samples="new.tsv", signature=jsig.train(cohort, "dlda", log=True)
    )
    assert len(new.x) == len(X) and new.y[:2].tolist() == SHEET["label"][:2].tolist()
