import io
import json
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import jsig
import spectra
from jsig.cli import main
from jsig.recipes.steps import STEPS, steps_from
from tests import cohorts

X, Y = cohorts.named(*cohorts.gaussian(), classes=("normal", "=1+1"))
X = np.exp2(X + 10).rename(columns={"g0": "@gene"}, index={"s0": "-cmd"})
Y.index = X.index
LEARNER = jsig.chain(jsig.log(), jsig.recipe("pam"))


def run(capsys, *arguments):
    with pytest.raises(SystemExit) as leaving:
        main(list(map(str, arguments)))
    return leaving.value.code, *capsys.readouterr()


def table(text):
    return pd.read_csv(io.StringIO(text), sep="\t", index_col=0)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("study")
    X.T.to_csv(folder / "x.tsv", sep="\t", index_label="gene")
    pd.DataFrame({"label": Y, "centre": ["a", "b"] * 15}).to_csv(folder / "s.csv", index_label="id")
    pd.DataFrame({"symbol": "+" + X.columns}, X.columns).to_csv(folder / "f.csv")
    flags = "x.tsv --samples s.csv --features f.csv --log --learner pam --seed 4 --out a.jsig"
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.chdir(folder)
        main(["train", *flags.split(), "--validate", "--folds", "3", "--repeats", "1"])
    return folder


@pytest.fixture(autouse=True)
def in_folder(folder, monkeypatch):
    monkeypatch.chdir(folder)


def test_a_fresh_process_with_shuffled_columns_gives_what_memory_gave():
    shuffled = X.sample(frac=1, axis=1, random_state=0)
    shuffled.to_csv("rows.csv", index_label="patient")
    shuffled[3:4].T.to_csv("one.tsv", sep="\t")
    command = [sys.executable, "-m", "jsig", "predict", "a.jsig", "rows.csv", "one.tsv"]
    found = table(subprocess.run(command, capture_output=True, text=True, check=True).stdout)
    expected = jsig.predict_proba(jsig.fit(LEARNER, X, Y, key=4, positive="normal"), X)
    assert found.columns.tolist() == ["predicted", "'=1+1", "normal", "flags"]
    assert found.index[0] == "'-cmd" and set(found["predicted"]) == {"'=1+1", "normal"}
    assert_allclose(found.iloc[:, 1:3], expected.iloc[[*range(30), 3]], atol=1e-5)


def test_flags_say_what_was_imputed_or_looks_wrong(capsys):
    x = X[:3].copy()
    x.iloc[1], x.iloc[2, 0] = np.log2(x.iloc[1]), np.nan
    x.add_prefix("p_").to_csv("new.csv", index_label="sample")
    Path("map.tsv").write_text("".join(f"p_{gene}\t{gene}\n" for gene in X))
    status, _, error = run(capsys, "predict", "a.jsig", "new.csv")
    assert status == 2 and "--id-map" in error and "Traceback" not in error
    status, out, _ = run(capsys, "predict", "a.jsig", "new.csv", "--id-map", "map.tsv", "--impute")
    assert table(out)["flags"].fillna("").tolist() == ["", "other scale", "imputed"]


def test_evaluate_prints_json_and_writes_a_page(capsys):
    flags = "a.jsig x.tsv --samples s.csv --batch centre --json --report page.html --keep-training"
    status, out, _ = run(capsys, "evaluate", *flags.split())
    found, expected = (
        json.loads(out)["learners"]["pam"],
        jsig.evaluate(jsig.load("a.jsig"), X, Y, keep_training=True),
    )
    assert status == 0 and found["interval"] == list(expected.interval)
    assert [batch["patients"] for batch in found["batches"].values()] == [15, 15]
    assert "+@gene" in Path("page.html").read_text()


def test_show_tells_the_history_and_writes_tables_without_formulas(capsys):
    _, out, _ = run(capsys, "show", "a.jsig", "--weights", "w.tsv", "--needed", "n.tsv")
    assert "data: x.tsv" in out and "seed: 4" in out and "cross-validation: error" in out
    weights = table(Path("w.tsv").read_text())
    assert weights.loc["'@gene", "symbol"] == "'+@gene"
    assert set(table(Path("n.tsv").read_text()).index) == set(weights.index[1:])


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("train x.tsv --samples s.csv --learner pam --out x.tsv", "also an input"),
        ("train x.tsv --samples s.csv --learner pam --out no/a.jsig", "folder that exists"),
        ("train x.tsv --samples s.csv --learner pam --step log=2 --out b", "takes no '='"),
        ("predict x.tsv x.tsv", "not a signature file"),
        ("predict none.jsig x.tsv", "No such file"),
        ("evaluate a.jsig x.tsv --samples s.csv --label centre --keep-training", "not among"),
        ("evaluate a.jsig x.tsv --samples s.csv", "own training patients"),
    ],
)
def test_refusals(capsys, command, message):
    status, out, error = run(capsys, *command.split())
    assert (status, out) == (2, "") and message in error


def test_every_step_has_a_name():
    steps = steps_from([own + "=2" * (own in ("floor", "ceiling")) for own in STEPS], 1, None, True)
    assert steps[:2] == [jsig.clip(1), jsig.log()] and len(set(steps)) == len(STEPS) + 1
    named = jsig.scale_samples(reference=["ACTB", "GAPDH"], centre_only=True)
    assert steps_from(["Centre_Samples=ACTB, GAPDH"], None, None, False) == [named]
    limits = [jsig.clip(floor=0.5), jsig.clip(ceiling=9)]
    assert steps_from(["floor=0,5", "ceiling=9"], None, None, True) == [*limits, jsig.log()]
    assert steps_from(limits, None, None, True) == [jsig.log(), *limits]


def test_raw_spectra_from_training_to_one_new_file(capsys):
    truth = spectra.simulate(22, n_peaks=25, fold_change=4, mz_range=(2000, 4000))
    for spectrum in truth.spectra:
        np.savetxt(f"{spectrum.name}.txt", np.c_[spectrum.mz, spectrum.intensity])
    np.savetxt("flat.txt", np.c_[spectrum.mz, 0 * spectrum.mz])
    sheet = pd.DataFrame({"label": truth.labels, "file": truth.labels.index + ".txt"})
    sheet[:20].to_csv("train.csv", index_label="sample")
    sheet[20:].to_csv("test.csv", index_label="sample")
    assert run(capsys, "train", "train.csv", "--learner", "dlda", "--out", "s.jsig")[0] == 0

    found = table(run(capsys, "predict", "s.jsig", "s021.txt", "flat.txt", "test.csv")[1])
    assert found["predicted"].fillna("").tolist() == ["control", "", "control", "case"]
    assert "empty" in found.loc["flat", "flags"]
    assert_allclose(*found.loc["s021", "case"], atol=1e-6)
    scored = json.loads(run(capsys, "evaluate", "s.jsig", "test.csv", "--json")[1])
    assert scored["learners"]["dlda"]["error"] == 0
    assert "trained on a matrix" in run(capsys, "predict", "a.jsig", "test.csv")[2]
