"""Survival, covariates, cohorts and panels from the command line."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import jsig
import jsig.cli
from tests.cohorts import prognostic

SURVIVAL = "--samples sheet.tsv --time time --event status"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    x, sheet = prognostic(90, effect=1.5)
    x["twin"] = x["g0"] + 0.3 * x.pop("g29")
    x.T.to_csv("x.tsv", sep="\t", index_label="gene")
    sheet["status"] = np.where(sheet["event"], "1:DECEASED", "0:LIVING")
    sheet.to_csv("sheet.tsv", sep="\t", index_label="sample")
    for offset, name in enumerate(["north", "south", "west"]):
        (x + 5 * offset)[sheet["centre"] == name].T.to_csv(f"{name}.csv", index_label="gene")

    def run(command, status=0):
        with pytest.raises(SystemExit) as leaving:
            jsig.cli.main(command.split())
        printed = capsys.readouterr()
        assert leaving.value.code == status, printed.err
        return printed.err if status else printed.out

    return run


def test_cohorts_with_covariates_and_a_winner(run, tmp_path):
    found = json.loads(
        run(
            f"validate north.csv south.csv west.csv {SURVIVAL} --covariate age --json "
            "--learner ridge --learner gene-pairs --horizon 3 --report page.html --no-curves"
        )
    )
    own, winner = found["learners"]["ridge"], found["winner"]
    assert list(own["batches"]) == ["north", "south", "west"] and own["horizon"] == 3
    assert own["added_value"]["interval"][0] > 0
    gain = own["concordance"] - own["clinical"]["concordance"]
    assert own["added_value"]["estimate"] == pytest.approx(gain, abs=1e-5)
    assert 0.6 < winner["concordance"] <= found["learners"][winner["name"]]["concordance"]
    assert {"interval", "p_value", "clinical", "added_value", "brier"} <= set(winner)
    page = (tmp_path / "page.html").read_text()
    assert "put on one scale" in page.rpartition("Methods")[2]
    assert "number at risk" in page and "Each batch or cohort" in page


def test_a_panel_is_saved_and_needs_only_its_own_columns(run, tmp_path):
    found = json.loads(
        run(
            f"panel x.tsv {SURVIVAL} --sizes 1,2,3,8 --include g7 --exclude twin --folds 3 "
            "--repeats 1 --json --out panel.jsig --report page.html"
        )
    )
    assert found["size"] == 3 and set(found["sizes"]["3"]["features"]) == {"g0", "g1", "g7"}
    assert found["sizes"]["1"]["features"] == ["g7"] and "g1" in found["stable"]
    assert found["sizes"]["3"]["members"]["g0"] == {"frequency": 1, "stand_ins": {}}
    assert "How many features?" in (tmp_path / "page.html").read_text()

    x = pd.read_csv("x.tsv", sep="\t", index_col=0).loc[["g0", "g1", "g7"]]
    x.to_csv("few.tsv", sep="\t")
    table = pd.read_csv(io.StringIO(run("predict panel.jsig few.tsv --at 2")), sep="\t")
    assert table.columns[1:].tolist() == ["risk", "risk_group", "survival at 2", "flags"]
    formula = found["formula"].partition("\nEach")[0].removeprefix("score = ").replace("\n", "")
    by_hand = eval(formula.replace("[", "x.loc['").replace("]", "']"))
    np.testing.assert_allclose(by_hand, table["risk"], atol=1e-3)
    assert "Test set of 30" in run(
        f"evaluate panel.jsig few.tsv {SURVIVAL} --keep centre=West --keep-training"
    )


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--time time", "two columns"),
        (
            "--time time --event status --learner pam",
            "pam cannot learn survival. Recipes that can: ridge",
        ),
        ("--time time --event status --covariate time", "cannot be a covariate"),
        ("--time time --event grade", "--event-value"),
        ("--value value --specificity 0.9", "is for classes"),
        ("--keep centre=east", "The values: 'north'"),
    ],
)
def test_refusals(run, flags, cause):
    assert cause in run(f"validate x.tsv --samples sheet.tsv {flags}", status=2)


@pytest.mark.parametrize(
    ("outcome", "copy", "cause"),
    [
        ("--label label", lambda s: (s["label"] == "poor") + s["age"] / 1000, "separates"),
        ("--label label", lambda s: s["label"].str.upper(), "separates"),
        ("--time time --event status", lambda s: (s["time"] * 30.4).round(), "survival time"),
        ("--time time --event status", lambda s: s["time"].where(s["event"] > 0), "survival time"),
        ("--time time --event status", lambda s: s["event"], "who had the event"),
        ("--value value", lambda s: 3 - 2 * s["value"], "copy of the value"),
    ],
)
def test_a_covariate_that_gives_the_outcome_away_is_named(run, outcome, copy, cause):
    sheet = pd.read_csv("sheet.tsv", sep="\t", index_col=0)
    sheet.assign(leak=copy(sheet)).to_csv("sheet.tsv", sep="\t")
    flags = f"--samples sheet.tsv {outcome} --covariate age --covariate leak --learner lasso"
    said = run(f"validate x.tsv {flags}", status=2)
    assert "'leak'" in said and cause in said


def test_a_panel_may_exclude_the_reference_of_its_step(run):
    flags = "--step centre-samples=g5,g6 --exclude g5,g6 --sizes 2 --folds 3 --repeats 1 --json"
    found = json.loads(run(f"panel x.tsv --samples sheet.tsv --value value {flags}"))
    assert "g1" in found["stable"] and not {"g5", "g6"} & set(found["stable"])


def test_the_decimal_mark_holds_for_the_covariates_of_new_patients(run):
    run(
        "train x.tsv --samples sheet.tsv --value value --covariate age --learner ridge --out a.jsig"
    )
    x = pd.read_csv("x.tsv", sep="\t", index_col=0).iloc[:, :2]
    x.to_csv("new.csv", sep=";", decimal=",")
    calls = []
    for age in ("61,250", "61,25"):
        pd.DataFrame({"age": age}, x.columns).to_csv("ages.csv", sep=";", index_label="sample")
        calls.append(run("predict a.jsig new.csv --samples ages.csv --decimal ,"))
    assert calls[0] == calls[1]


def test_from_printed_weights_to_a_referees_tables(run, tmp_path):
    (tmp_path / "old.tsv").write_text("feature\tweight\ng0\t1\n")
    run("import old.tsv --outcome survival --scale z-score --out old.jsig")
    run(f"train north.csv {SURVIVAL} --learner compound --covariate grade --out new.jsig")
    command = (
        f"evaluate old.jsig x.tsv {SURVIVAL} --cohort centre --covariate age --against new.jsig "
        "--random-signatures 50 --width 0.1 --width slope=0,5"
    )
    told = json.loads(run(f"{command} --json --figures paper"))["learners"]
    run(f"evaluate old.jsig south.csv {SURVIVAL} --recalibrate moved.jsig")
    old, new = told["old"], told["new"]
    assert old["n_patients"] == new["n_patients"] == 60 and list(old["batches"]) == [
        "south",
        "west",
    ]
    assert old["adjusted"]["covariates"] == new["adjusted"]["covariates"] == ["age"]
    difference = old["against"]["new"]["concordance"]["difference"]
    assert difference == pytest.approx(old["pooled"]["estimate"] - new["concordance"])
    assert old["hazard_ratio"]["interval"][0] > 1 and old["random_signatures"]["sets"] == 50
    assert [own["width"] for own in old["next_study"]] == [0.1, 0.5]
    assert (tmp_path / "paper/figure-kaplan-meier.pdf").read_bytes().startswith(b"%PDF")
    assert "number at risk" in (tmp_path / "paper/figure-kaplan-meier.svg").read_text()
    effects = pd.read_csv(tmp_path / "paper/table-effects.tsv", sep="\t", index_col=0)
    assert effects.loc["score, per SD", "adjusted"].startswith(f"{old['adjusted']['estimate']:.2f}")
    assert "survival at 2" in run("predict moved.jsig south.csv --at 2")
    assert "METRIC=WIDTH" in run(f"{command} --width wide", status=2)
    assert "also an input" in run(f"{command} --recalibrate new.jsig", status=2)


def test_a_panel_prints_the_specificity_that_it_reached(run):
    command = "panel x.tsv --samples sheet.tsv --specificity 0.9 --size 2 --sizes 2 --folds 3"
    reached = json.loads(run(f"{command} --repeats 1 --json"))["sizes"]["2"]["specificity"]
    assert f"specificity           {reached:.3f}" in run(f"{command} --repeats 1")
