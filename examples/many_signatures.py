"""Van 't Veer's breast cancer data have many signatures of 70 genes, and none is special.

Signatures with no gene in common predict about equally well (Ein-Dor et al. 2005), and the list
changes with the patients in the training set (Michiels, Koscielny and Hill 2005).
"""

import argparse
from pathlib import Path

import pandas as pd

import jsig

GENES = 70
LEARNER = jsig.chain(jsig.top_k("pearson", k=GENES), jsig.dlda())


def read(folder):
    """The genes that pass the filter of Michiels et al., and have no missing value."""
    x, y = jsig.read(folder / "expression.tsv.gz", samples=folder / "samples.tsv", label="label")
    genes = pd.read_csv(folder / "features.tsv.gz", sep="\t", index_col="feature")
    return x[genes.index[genes["in_4948_filter"] == 1]].dropna(axis=1), y


def signatures(x, y, count=8, repeats=10, splits=500):
    """The run of disjoint signatures, and the random-split study."""
    plan = jsig.kfold(10, repeats=repeats)
    run = jsig.disjoint_signatures(LEARNER, x, y, plan, count=count)
    return run, jsig.random_split_study(LEARNER, x, y, sizes=[20, 40, 60, 80], splits=splits)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds expression, samples and features tables")
    x, y = read(parser.parse_args().folder)
    run, study = signatures(x, y)
    print(f"{len(x)} patients, {x.shape[1]:,} genes", run, study, sep="\n\n")
    shares = study.selection_frequency
    print("\nGenes in at least one signature, and in at least half of them:")
    for size, share in shares.items():
        print(f"  {size} training patients: {(share > 0).sum():,} and {(share >= 0.5).sum()}")
