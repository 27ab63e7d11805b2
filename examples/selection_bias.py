"""Selection bias on Alon's colon data, as Ambroise and McLachlan (2002) showed it.

SVM-RFE halves the genes down to 64. Run on all samples before cross-validation, it makes the
error all but vanish, even for shuffled labels. Run inside every fold, it does not.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd

import jsig

GENES = 64


def errors(folder, repeats=10, shuffles=10):
    """The error with the genes chosen outside and inside the folds, by kind of labels."""
    # As in the paper, the pairing of samples is ignored.
    labels = jsig.read_samples(folder / "samples.tsv")[["label"]]
    x, y = jsig.read(folder / "expression.tsv.gz", samples=labels)
    # These two steps look at one sample at a time, so they may come before the folds.
    x = np.log(x)
    x = x.sub(x.mean(axis=1), axis=0).div(x.std(axis=1), axis=0)
    svm = jsig.svm(c=1.0)
    eliminating = jsig.chain(jsig.standardize(), jsig.rfe(svm, k=GENES, step=0.5), svm)
    plan = jsig.kfold(10, repeats=repeats)

    def outside_and_inside(labels):
        # The mistake: this elimination has seen the samples that will be held out.
        chosen = jsig.fit(eliminating, x, labels).weights.index
        outside = jsig.cross_validate(jsig.chain(jsig.standardize(), svm), x[chosen], labels, plan)
        return outside.error, jsig.cross_validate(eliminating, x, labels, plan).error

    rng = np.random.default_rng(0)
    shuffled = [outside_and_inside(rng.permutation(y.to_numpy())) for _ in range(shuffles)]
    rows = {"true labels": outside_and_inside(y), "shuffled labels": np.mean(shuffled, axis=0)}
    return pd.DataFrame(rows, ["outside", "inside"]).T


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds expression.tsv.gz and samples.tsv")
    table = errors(parser.parse_args().folder)
    print(f"Cross-validated error, with {GENES} genes chosen outside or inside the folds\n")
    print(table.to_string(float_format="{:.3f}".format))
