import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

import jsig
from jsig.cli import main
from jsig.recipes import RECIPES
from tests import cohorts

X, Y = cohorts.named(*cohorts.gaussian(shift=0.8))
QUICK = ["--folds", "3", "--repeats", "1"]


@pytest.fixture
def command(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    raw = np.exp(X).mask(np.eye(30, 40, dtype=bool))
    raw.T.to_csv("x.tsv", sep="\t", index_label="gene")
    sheet = pd.DataFrame({"status": Y, "shifted": np.roll(Y, 1), "patient": np.arange(30) // 2})
    sheet[::-1].to_csv("samples.csv", index_label="sample")

    def run(*arguments):
        with pytest.raises(SystemExit) as leaving:
            main([*arguments])
        return leaving.value.code, *capsys.readouterr()

    return run


def from_python(label="status"):
    x, y = jsig.read("x.tsv", samples="samples.csv", label=label)
    learner = jsig.chain(jsig.clip(0.5), jsig.log(), jsig.impute(), jsig.recipe("pam"))
    groups = jsig.read_samples("samples.csv").patient
    return jsig.cross_validate(
        learner, x, y, jsig.kfold(3), groups=groups, positive="normal", key=5
    )


@pytest.mark.xdist_group("cli")
def test_json_stands_alone_and_equals_the_python_result(command):
    cohort = "--samples samples.csv --label status --group patient --positive normal"
    flags = f"{cohort} --floor 0.5 --log --learner pam --prevalence 0.1 --json --checkpoint kept"
    status, out, _ = command("validate", "x.tsv", *flags.split(), *QUICK, "--seed", "5")
    assert status == 0 and "gaps" in out
    found, expected = json.loads(out)["learners"]["pam"], from_python()
    assert (found["error"], *found["interval"]) == (expected.error, *expected.interval)
    assert found["predictive_values"]["positive"] == expected.predictive_values(0.1).positive
    assert command("validate", "x.tsv", *flags.split(), *QUICK, "--seed", "5")[1] == out
    status, _, err = command("validate", "x.tsv", *flags.split(), *QUICK, "--seed", "6")
    assert status == 2 and "checkpoint" in err


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("absent.tsv", "absent.tsv"),
        ("x.tsv --samples samples.csv", "'status', 'shifted', 'patient'"),
        ("x.tsv --samples samples.csv --label status --learner pan", "Did you mean 'pam'"),
        ("x.tsv --samples samples.csv --label status --step lg", "no step 'lg'"),
        ("x.tsv --samples samples.csv --label status --ceiling -1 --log", "log needs values"),
        ("x.tsv --samples samples.csv --label status --folds 1", "--folds"),
    ],
)
def test_refused_input_exits_with_2_and_a_message(command, arguments, message):
    status, out, err = command("validate", *arguments.split())
    assert (status, out) == (2, "") and message in err and "Traceback" not in err


def test_learners_lists_every_recipe_and_shows_its_code(command):
    listed = [line.split()[0] for line in command("learners")[1].splitlines() if line[:2] == "  "]
    assert set(RECIPES) <= set(listed)
    assert eval(command("learners", "dlda")[1], {"jsig": jsig}) == jsig.recipe("dlda")


def test_the_demo_runs_anywhere_and_keeps_its_compiled_programs(tmp_path, monkeypatch):
    for name in (
        "JSIG_CACHE",
        "JAX_COMPILATION_CACHE_DIR",
        "JAX_DISABLE_MOST_OPTIMIZATIONS",
        "XLA_FLAGS",
    ):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    demo = [sys.executable, "-m", "jsig", "demo", "--json"]
    out = subprocess.run(demo, cwd=tmp_path, check=True, capture_output=True, text=True).stdout
    found = json.loads(out)["learners"]["pam"]
    assert found["n_patients"] == 38 and found["error"] < found["majority_error"] / 2
    assert list((tmp_path / "jsig").glob("*.jsig-cache"))


MANIFEST = """
learners = ["pam"]
folds = 3
repeats = 1
seed = 5

[[dataset]]
name = "=mine"
data = "../x.tsv"
samples = "../samples.csv"
label = ["status", "shifted"]
group = "patient"
positive = "normal"
floor = 0.5
log = true

[[dataset]]
data = "absent.tsv"
"""


@pytest.mark.xdist_group("cli")
def test_a_study_writes_its_tables_and_records_what_failed(command, tmp_path):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans" / "study.toml").write_text(MANIFEST)
    status, out, _ = command("study", "plans/study.toml", "--out", "found")
    table = pd.read_csv("found/results.tsv", sep="\t")
    assert status == 0 and "Failed: pam on absent.tsv" in out
    assert list(table.dataset) == ["'=mine", "'=mine", "absent.tsv"]
    expected = [from_python(label).error for label in ("status", "shifted")]
    assert list(table.error[:2]) == pytest.approx(expected, abs=1e-5)
    assert list((tmp_path / "found" / "checkpoint").rglob("*.npz"))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("folds = 3", "folds = ", "is not TOML"),
        ("folds = 3", 'folds = "3"', "must be a whole number"),
        ("group =", "grup =", "'grup' in dataset 1"),
        ('data = "absent.tsv"', 'name = "b"', "dataset 2 of study.toml needs `data`"),
        ('["pam"]', '["pan"]', "Did you mean 'pam'"),
    ],
)
def test_a_faulty_manifest_is_refused_before_any_work(command, tmp_path, old, new, message):
    (tmp_path / "study.toml").write_text(MANIFEST.replace(old, new))
    status, _, err = command("study", "study.toml", "--out", "found")
    assert status == 2 and message in err and "Validating" not in err
