"""Is each recipe as sure as it is right?

    python benchmarks/calibration.py [--cohorts N] [RECIPE...]

Mean confidence beside the share of right calls: on 2,000 new patients of simulated cohorts with
correlated genes, and pooled over the held-out folds of four real sets.
"""

import argparse
import warnings

import harness
import numpy as np

import jsig

PATIENTS, NEW, GENES, BLOCK, SHIFTED = 80, 2000, 2000, 20, 60


def simulated(seed, new=NEW, genes=GENES):
    """Genes correlate by 0.5 within blocks. The shifted ones fill blocks, or are scattered."""
    rng, y = np.random.default_rng(seed), np.arange(PATIENTS + new) % 2
    shared = np.repeat(rng.normal(size=(len(y), genes // BLOCK)), BLOCK, axis=1)
    x = (rng.normal(size=(len(y), genes)) + shared) / np.sqrt(2)
    order, shift = (np.arange(SHIFTED), 0.65) if seed % 2 else (rng.permutation(genes), 0.45)
    x[:, order[:SHIFTED]] += shift * y[:, None]
    return x.astype(np.float32), y


def real_sets():
    x, y = harness.expression("vantveer_breast")
    breast = x.fillna(0).to_numpy(), (y == y.max()).to_numpy(int)
    return [harness.golub(), harness.singh(), harness.logged("alon_colon", 1, np.inf), breast]


def calls(probabilities, y):
    """Each patient's confidence, and whether the call is right."""
    probabilities = np.asarray(probabilities)
    return np.column_stack([probabilities.max(axis=1), probabilities.argmax(axis=1) == y])


def cells(parts):
    confidence, is_right = np.vstack(parts).T
    figures = confidence.mean(), is_right.mean(), confidence.mean() - is_right.mean()
    return [f"{figure:.3f}" for figure in figures]


def row(name, cohorts):
    warnings.simplefilter("ignore", UserWarning)
    learner, new, held = jsig.recipe(name), [], []
    for x, y in map(simulated, range(cohorts)):
        signature = jsig.fit(learner, x[:PATIENTS], y[:PATIENTS])
        new.append(calls(jsig.predict_proba(signature, x[PATIENTS:]), y[PATIENTS:]))
    for x, y in real_sets():
        held.append(calls(jsig.cross_validate(learner, x, y, jsig.kfold(5)).probabilities, y))
    errors = ", ".join(f"{1 - own[:, 1].mean():.3f}" for own in held)
    return [f"`{name}`", *cells(new), *cells(held), errors]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recipes", nargs="*", default=harness.classifiers())
    parser.add_argument("--cohorts", type=int, default=16)
    options = parser.parse_args()
    figures = ["sure", "right", "gap"]
    headings = [f"{data}: {own}" for data in ("Simulated", "Real") for own in figures]
    print(harness.table_head(["Recipe", *headings, "Errors on the real sets"]))
    for name in options.recipes:
        print(harness.table_row(harness.in_fresh_process(row, name, options.cohorts)), flush=True)
