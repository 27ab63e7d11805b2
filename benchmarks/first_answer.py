"""What a user waits for: whole processes, with an empty cache and after a similar cohort.

python benchmarks/first_answer.py [commands] [random] [cohorts] [recipes]
"""

import os
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import numpy as np
import pandas as pd

COLON = harness.DATA / "expression" / "alon_colon"
RUNS = 3
SCRIPT = """
import sys, jsig
x, y = jsig.read(sys.argv[2], samples=sys.argv[3], label="label")
learner = jsig.chain(jsig.log(), jsig.recipe(sys.argv[1]))
print(jsig.cross_validate(learner, x, y, jsig.kfold(10, repeats=10)))
"""


def process(arguments, cache):
    """A new Python's output and seconds."""
    environment = os.environ | {"JSIG_CACHE": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package has its bytecode
    command = [sys.executable, *map(str, arguments)]
    done, seconds = harness.timed(
        subprocess.run, command, check=True, env=environment, capture_output=True, text=True
    )
    return done.stdout, seconds


def cold(arguments):
    with tempfile.TemporaryDirectory() as cache:
        return process(arguments, cache)


def median_cold(*arguments):
    return statistics.median(cold(["-m", "jsig", *arguments])[1] for _ in range(RUNS))


def files(folder):
    return folder / "expression.tsv.gz", "--samples", folder / "samples.tsv"


def commands():
    headings = ["Data", "`validate --learner lasso` (s)", "with `--report`", "`panel`", "Ratio"]
    print(harness.table_head(headings))
    for name in ("golub_leukemia", "singh_prostate", "vantveer_breast"):
        given = files(harness.DATA / "expression" / name)
        lasso = "validate", *given, "--learner", "lasso"
        with tempfile.TemporaryDirectory() as folder:
            runs = lasso, (*lasso, "--report", Path(folder, "report.html")), ("panel", *given)
            times = [median_cold(*own) for own in runs]
        cells = (f"{own:.1f}" for own in (*times, times[2] / times[0]))
        print(harness.table_row([name, *cells]), flush=True)
    given = *files(harness.DATA / "outcomes/breast_chemo"), "--time", "time", "--event", "event"
    seconds = median_cold("validate", *given, "--covariate", "taxane")
    print(f"\nSurvival with a covariate, on breast_chemo: {seconds:.1f} s")


def random():
    """A signature of 70 genes on 300 x 10,000, without and with 1,000 random ones."""
    rng = np.random.default_rng(0)
    x = pd.DataFrame(rng.normal(size=(300, 10_000))).add_prefix("g").add_prefix("s", axis=0)
    death = rng.exponential(np.exp(-x.iloc[:, :70].sum(axis=1) / 10))
    with tempfile.TemporaryDirectory() as folder:
        data, _, sheet = given = files(Path(folder))
        x.T.round(3).to_csv(data, sep="\t")
        pd.DataFrame({"time": death.clip(0, 2), "event": death < 2}, x.index).to_csv(
            sheet, sep="\t"
        )
        pd.Series(0.1, x.columns[:70], name="weight").to_csv(weights := Path(folder, "w.csv"))
        out = Path(folder, "w.jsig")
        cold(["-m", "jsig", "import", weights, "--outcome", "survival", "--out", out])
        plain = "evaluate", out, *given, "--time", "time", "--event", "event"
        one, more = median_cold(*plain), median_cold(*plain, "--random-signatures", 1000)
    print(f"evaluate: {one:.1f} s; with 1,000 random signatures {more:.1f} s, or {more / one:.1f}x")


def cohorts():
    """Colon less 3% of its samples and genes goes first, so that the second cohort is larger."""
    headings = ["Run", "First cohort (s)", "Next cohort (s)", "Importing JAX and pandas (s)"]
    print(harness.table_head([*headings, "Ratio"]))
    with tempfile.TemporaryDirectory() as folder:
        x, y = harness.expression("alon_colon")
        smaller = Path(folder, "expression.tsv.gz"), Path(folder, "samples.tsv")
        x.iloc[2:, 60:].T.to_csv(smaller[0], sep="\t")
        y.iloc[2:].to_csv(smaller[1], sep="\t")
        runs = {
            "`jsig validate`": lambda name, data, sheet: [
                *("-m", "jsig", "validate", data, "--samples", sheet, "--log", "--learner", name)
            ],
            "a script": lambda *given: ["-c", SCRIPT, *given],
        }
        for name in ("dlda", "pam"):
            for number, (how, arguments) in enumerate(runs.items()):
                cache = Path(folder, f"{name}-{number}")
                first, stored = process(arguments(name, *smaller), cache)[1], set(cache.iterdir())
                whole = arguments(name, COLON / "expression.tsv.gz", COLON / "samples.tsv")
                pair = whole, ["-c", "import jax, pandas"]
                times = pd.DataFrame([[process(own, cache)[1] for own in pair] for _ in range(5)])
                assert set(cache.iterdir()) == stored, "the next cohort compiled something"
                again, imports = times.median()
                cells = [f"{own:.1f}" for own in (first, again, imports, again / imports)]
                print(harness.table_row([f"`{name}`, {how}", *cells]), flush=True)


def recipes():
    arguments = ["-m", "jsig", "validate", COLON / "expression.tsv.gz", "--learner", "all"]
    arguments += ["--samples", COLON / "samples.tsv", "--group", "patient", "--log", "--repeats", 1]
    with tempfile.TemporaryDirectory() as cache:
        empty, full = (process(arguments, cache)[1] for _ in range(2))
    print(f"All recipes on colon, 10 folds: {empty:.0f} s with an empty cache, then {full:.0f} s")


if __name__ == "__main__":
    for part in sys.argv[1:] or ["commands", "random", "cohorts", "recipes"]:
        {"commands": commands, "random": random, "cohorts": cohorts, "recipes": recipes}[part]()
        print()
    print(harness.hardware())
