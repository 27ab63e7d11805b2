"""Two features tell the classes apart and the rest are noise: JCFO finds them, an SVM drowns."""

import argparse

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

import jsig


def study(widths=(2, 10, 50, 200, 500), draws=10, patients=200):
    """A row for each learner, number of features and draw of the training set."""
    svm = jsig.chain(jsig.standardize(), jsig.svm(c=jsig.grid(0.001, 0.01, 0.1, 1)))
    learners = {"JCFO": jsig.recipe("jcfo"), "linear SVM": jsig.tune(svm, jsig.kfold(5))}
    rows = []
    for width in widths:
        for seed in range(draws):
            cohort = jsig.simulate(patients, width, planted=2, shift=np.sqrt(2), key=seed)
            test = cohort.draw(4000, key=seed)
            for name, learner in learners.items():
                signature = jsig.fit(learner, cohort.x, cohort.y)
                error = (jsig.predict(signature, test.x) != test.y).mean()
                found = set(signature.weights.index[:2]) == set(cohort.planted)
                rows.append((name, width, error, found, cohort.bayes_error))
    return pd.DataFrame(rows, columns=["learner", "features", "error", "found", "bayes_error"])


def plot(results, path):
    axes = Figure(figsize=(6, 4), layout="constrained").subplots()
    for name, own in results.groupby("learner"):
        error = own.groupby("features").error
        axes.errorbar(error.mean().index, error.mean(), error.sem(), fmt="o-", label=name)
    axes.axhline(results.bayes_error.mean(), color="grey", linestyle=":", label="Bayes error")
    axes.set(xscale="log", xlabel="Features, of which two matter", ylabel="Test error")
    axes.legend()
    axes.figure.savefig(path)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=10)
    parser.add_argument("--out", default="irrelevant_features.png")
    options = parser.parse_args()
    results = study(draws=options.draws)
    print("Mean test error, and how often the two true features rank first:")
    print(results.groupby(["learner", "features"])[["error", "found"]].mean().round(3))
    plot(results, options.out)
