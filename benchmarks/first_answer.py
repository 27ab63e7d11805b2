"""What a user waits for: whole processes, with an empty cache and after a similar cohort.

python benchmarks/first_answer.py [peers] [cohorts] [recipes]
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import harness
import nested_discriminants
import nested_standard
import pandas as pd

COLON = harness.DATA / "expression" / "alon_colon"
RUNS, FOLDS_FOR_PEERS = 3, {"dlda": 20, "svm": 4}
# Each set's floor and ceiling, before the log.
LIMITS = {"golub_leukemia": (100, 16000), "singh_prostate": (10, 16000)}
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


def nested(name, data):
    """Runs in a process of its own. The peer's folds come first among the splits."""
    import jax

    x, y = harness.logged(data, *LIMITS[data])
    validate = (nested_discriminants if name == "dlda" else nested_standard).validate
    jax.devices()
    answer, first = harness.timed(validate, name, x, y)
    began = time.perf_counter()
    warm = statistics.median(harness.timed(validate, name, x, y)[1] for _ in range(3))
    table, splits = answer.result.predictions, answer.result.splits[: FOLDS_FOR_PEERS[name]]
    table = table[10 * table.repeat + table.fold < len(splits)]
    found = {"first": first, "warm": warm, "error": (table.label != table.predicted).mean()}
    found |= {"splits": splits, "extra": time.perf_counter() - began}
    print(json.dumps(found, default=lambda array: array.tolist()))


def peers():
    headings = ["Nested", "Data", "Process (s)", "First call (s)", "Warm (s)", "scikit-learn (s)"]
    print(harness.table_head([*headings, "Process", "First call", "Warm", "Errors"]))
    for name, folds in FOLDS_FOR_PEERS.items():
        for data, limits in LIMITS.items():
            runs = []
            for _ in range(RUNS):
                printed, seconds = cold([__file__, "nested", name, data])
                found = json.loads(printed)
                runs.append([seconds - found["extra"], found["first"], found["warm"]])
            given = *harness.logged(data, *limits), found["splits"]
            if name == "dlda":
                error, seconds = nested_discriminants.scikit_learn(*given)
            else:
                error, seconds = nested_standard.scikit_learn(name, *given)
            patients = sum(len(test) for _, test in found["splits"])
            assert abs(error - found["error"]) < max(0.03, 2.5 / patients), "the errors disagree"
            ours, peer = pd.DataFrame(runs).median(), seconds * 100 / folds
            cells = [f"{own:.2g}" for own in ours] + [f"{peer:.0f}"]
            cells += [f"{peer / own:.0f}x" for own in ours]
            errors = f"{found['error']:.3f} and {error:.3f}"
            print(harness.table_row([name.upper(), data, *cells, errors]), flush=True)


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
    if sys.argv[1:2] == ["nested"]:
        nested(*sys.argv[2:])
    else:
        for part in sys.argv[1:] or ["peers", "cohorts", "recipes"]:
            {"peers": peers, "cohorts": cohorts, "recipes": recipes}[part]()
            print()
        print(harness.hardware())
