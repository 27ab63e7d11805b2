"""On pure noise, genes chosen before cross-validation look like a good signature."""

import argparse

import numpy as np
from scipy import stats

import jsig


def errors(data_sets=50, genes=5000):
    """The mean error with the genes chosen inside the folds, and with them chosen beforehand."""
    nested = jsig.tune(
        jsig.chain(jsig.standardize(), jsig.top_k("t", k=jsig.grid(10, 30, 100)), jsig.dlda()),
        jsig.kfold(10),
    )
    y = np.repeat(["normal", "tumour"], 25)
    right, wrong = [], []
    for seed in range(data_sets):
        x = np.random.default_rng(seed).normal(size=(len(y), genes))
        right.append(jsig.cross_validate(nested, x, y, jsig.kfold(10), key=seed).error)

        # The mistake: this ranking has seen the samples that will be held out.
        t = stats.ttest_ind(x[y == "tumour"], x[y == "normal"]).statistic
        chosen = x[:, np.argsort(-np.abs(t))[:30]]
        wrong.append(jsig.cross_validate(jsig.dlda(), chosen, y, jsig.kfold(10), key=seed).error)
    return np.mean(right), np.mean(wrong)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data-sets", type=int, default=50)
    inside, before = errors(parser.parse_args().data_sets)
    print(f"Genes chosen inside every fold:          error {inside:.3f} (the truth is 0.5)")
    print(f"30 genes chosen before cross-validation: error {before:.3f}")
