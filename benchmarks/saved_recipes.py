"""Every recipe: `jsig train`, then `jsig predict` in a fresh process, against the fit in memory.

python benchmarks/saved_recipes.py [--classes 3] [RECIPE ...]

The new file has its features shuffled, and a second file holds one of its samples alone. Nearly
all the time goes to compiling, which JAX_DISABLE_MOST_OPTIMIZATIONS=1 shortens.
"""

import argparse
import contextlib
import io
import subprocess
import sys
import tempfile
from pathlib import Path

import harness
import jax
import numpy as np
import pandas as pd

import jsig
import jsig.cli

TRAINING, NEW, GENES, ALONE = 36, 8, 60, 3
TOLERANCE = 1e-4


def write_files(folder, classes):
    """Overlapping classes, so that few probabilities are 0 or 1."""
    rng, y = np.random.default_rng(0), np.arange(TRAINING + NEW) % classes
    logs = rng.normal(size=(len(y), GENES)) + 1.2 * (np.arange(GENES) // 3 == y[:, None])
    x = pd.DataFrame(np.exp2(10 + logs).round(1)).add_prefix("g").add_prefix("s", axis=0)
    x.assign(label=[f"class {code}" for code in y])[:TRAINING].to_csv(folder / "train.csv")
    shuffled = x[TRAINING:].iloc[:, rng.permutation(GENES)]
    shuffled.to_csv(folder / "new.csv")
    shuffled.iloc[[ALONE]].T.to_csv(folder / "one.tsv", sep="\t")
    return x[TRAINING:]


def differences(name, folder, new):
    """The largest differences in a probability: from memory, and of one sample from its batch."""
    training, file = folder / "train.csv", folder / f"{name}.jsig"
    learner = jsig.chain(jsig.log(), jsig.recipe(name))
    expected = jsig.predict_proba(jsig.fit(learner, *jsig.read(training, label="label")), new)
    with contextlib.redirect_stdout(io.StringIO()), contextlib.suppress(SystemExit):
        jsig.cli.main(["train", str(training), "--log", "--learner", name, "--out", str(file)])
    predict = [sys.executable, "-m", "jsig", "predict", file, "new.csv", "one.tsv"]
    printed = subprocess.run(predict, cwd=folder, stdout=subprocess.PIPE, check=True).stdout
    found = pd.read_csv(io.BytesIO(printed), sep="\t")[expected.columns].to_numpy()
    return np.abs(found[:NEW] - expected.to_numpy()).max(), np.abs(found[NEW] - found[ALONE]).max()


def main(names, classes):
    print("| Recipe | Fresh process against memory | Alone against batch |\n|---|---|---|")
    failed = []
    with tempfile.TemporaryDirectory() as folder:
        new = write_files(Path(folder), classes)
        for name in names:
            found = differences(name, Path(folder), new)
            print(f"| {name} | {found[0]:.1e} | {found[1]:.1e} |", flush=True)
            failed += [] if all(gap < TOLERANCE for gap in found) else [name]
            jax.clear_caches()
    if failed:
        raise SystemExit(f"The probabilities differ: {', '.join(failed)}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", metavar="RECIPE")
    parser.add_argument("--classes", type=int, default=2)
    options = parser.parse_args()
    main(options.recipes or harness.classifiers(), options.classes)
