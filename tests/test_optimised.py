"""The other tests turn XLA's optimiser off, to compile quickly. This one runs what users run."""

import json
import os
import subprocess
import sys

import pytest

import jsig
from tests import cohorts

X, SHEET = cohorts.prognostic()


@pytest.mark.parametrize(
    ("kind", "flags", "recipes"),
    [
        ("classes", "--positive poor", ["svm", "forest"]),
        ("survival", "--time time --event event", ["lasso"]),
    ],
)
def test_optimised_programs_give_the_same_answers(kind, flags, recipes, tmp_path):
    X.T.to_csv(tmp_path / "x.tsv", sep="\t", index_label="gene")
    SHEET.to_csv(tmp_path / "sheet.csv", index_label="sample")
    flags = f"x.tsv --samples sheet.csv {flags} --folds 4 --repeats 1 --json".split()
    command = [sys.executable, "-m", "jsig", "validate", *flags]
    command += [f"--learner={name}" for name in recipes]
    plain = {name: own for name, own in os.environ.items() if not name.startswith(("JAX", "XLA"))}
    done = subprocess.run(command, cwd=tmp_path, env=plain, check=True, capture_output=True)
    for name, found in json.loads(done.stdout)["learners"].items():
        y = cohorts.outcome_of(SHEET, kind)
        expected = jsig.cross_validate(jsig.recipe(name), X, y, jsig.kfold(4))
        assert found["auc"] == pytest.approx(expected.auc, abs=0.01) and found["auc"] > 0.6
        assert found["brier"] == pytest.approx(expected.brier, abs=0.005)
