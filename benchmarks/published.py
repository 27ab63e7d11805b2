"""The comparison that was published with JCFO, redone with all learning inside the folds.

Prints each figure beside the published one, in about 30 CPU-minutes. Cells are kept in the file
given by `--results`, so that a later run goes on where this one stopped.

The talk gives no protocol. Here Ripley's and Pima's data have their standard splits, and Crabs and
Wisconsin the mean of 10 random ones. Expression sets go by leave-one-out, ignoring the pairing of
colon's samples, and its shuffled labels by 10 folds. Duke breast has 46 samples, where the
published percentages imply 38. One standard error is two or three samples.

The last row learns JCFO's gene scales once on all samples. It shows what that leak would do, also
on shuffled labels, and not how the published figures arose.
"""

import argparse
import functools
import json
import sys
import time
import warnings
from pathlib import Path

import harness
import jax
import jax.numpy as jnp
import numpy as np
import pandas as pd

import jsig
from jsig.numerics.solvers.sparse_probit import solve_sparse_probit

SMALL = ["ripley", "pima", "crabs", "wisconsin"]
EXPRESSION = ["golub", "colon", "duke-er", "duke-node", "colon-shuffled"]
DRAWS = 10
LEAKY = "jcfo-scales-from-all"
MOST_JCFO_ERRORS = {"ripley": 105, "pima": 73, "crabs": 8, "wisconsin": 10, "colon": 9, "golub": 6}
LEAST_SHUFFLED_ERROR = 0.35

# From A. Hartemink's talk at IPAM, 2004. Test errors as counts, in the order of SMALL.
PUBLISHED_ERRORS = {
    "lda": [None, 67, 3, 19],
    "logistic": [None, 66, 4, None],
    "svm": [106, 64, 4, 9],
    "network": [None, 75, 3, None],
    "gp": [92, 67, 3, 8],
    "rvm": [93, 65, 0, 9],
    "spr": [95, 62, 0, 9],
    "jcfo": [92, 64, 0, 8],
}
# Accuracy in percent, in the order of EXPRESSION.
PUBLISHED_ACCURACY = {
    "logistic": [97.2, 71.0],
    "svm": [94.4, 77.4, 97.4, 78.9],
    "svm-quadratic": [95.8, 74.2],
    "adaboost": [95.8, 72.6],
    "rvm": [97.2, 88.7, 89.5, 81.6],
    "rvm-linear": [None, None, 94.7, 92.1],
    "spr": [97.2, 88.7, 84.2, 89.5],
    "spr-linear": [97.2, 91.9, 97.4, 89.5],
    "spr-quadratic": [95.8, 84.6],
    "jcfo": [100.0, 96.8, 97.4, 94.7],
    "jcfo-quadratic": [98.6, 88.7],
}


def tuned(learner, criterion="log_loss"):
    return jsig.tune(learner, jsig.kfold(5), criterion=criterion)


def scaled(classifier):
    return jsig.chain(jsig.standardize(), classifier)


def small_learners():
    rbf, penalties = jsig.rbf_kernel(gamma=jsig.grid(0.1, 0.5, 2)), jsig.grid(0.03, 0.2, 1)
    return {
        "lda": jsig.lda(),
        "logistic": jsig.logistic(penalty=1e-4),
        "svm": tuned(scaled(jsig.svm(c=jsig.grid(1, 10, 100), kernel=rbf)), "error"),
        "adaboost": jsig.adaboost(rounds=100),
        "network": jsig.mlp(),
        "gp": jsig.gp(),
        "rvm": tuned(jsig.rvm(kernel=rbf)),
        "spr": tuned(jsig.spr(penalties, kernel=rbf)),
        "jcfo": tuned(jsig.jcfo(penalties, jsig.grid(1, 5, 25), kernel="rbf")),
    }


def expression_learners():
    penalties = jsig.grid(0.03, 0.1, 0.3, 1)
    return {
        "lda": jsig.lda(shrinkage=0.5),
        "logistic": jsig.ridge(penalty=1.0),
        "svm": scaled(jsig.svm()),
        "svm-quadratic": scaled(jsig.svm(c=10.0, kernel="polynomial")),
        "adaboost": jsig.adaboost(rounds=100),
        "network": jsig.chain(jsig.top_k("f", k=100), jsig.mlp()),
        "gp": jsig.gp(),
        "rvm": jsig.rvm(),
        "rvm-linear": jsig.rvm(kernel="linear"),
        "spr": jsig.recipe("spr"),
        "spr-linear": tuned(jsig.spr(penalties, kernel="linear")),
        "spr-quadratic": tuned(jsig.spr(penalties, kernel="polynomial")),
        "jcfo": jsig.tune(
            jsig.jcfo(jsig.grid(0.3, 1, 4, 8, 16, 24), iterations=jsig.grid(5, 20, 50)),
            jsig.kfold(5),
            criterion="log_loss",
        ),
        "jcfo-quadratic": jsig.jcfo(kernel="polynomial"),
        "probit": jsig.recipe("probit"),
        "rvm-recipe": jsig.recipe("rvm"),
        "gp-recipe": jsig.recipe("gp"),
        LEAKY: None,
    }


def small_data(name):
    """Inputs, labels, and the training and test rows of each split."""
    files, label, training_rows = {
        "ripley": (["ripley_synth_train", "ripley_synth_test"], "yc", 250),
        "pima": (["pima_train", "pima_test"], "type", 200),
        "crabs": (["crabs"], "sex", 80),
        "wisconsin": (["wisconsin_diagnostic"], "diagnosis", 300),
    }[name]
    table = pd.concat(pd.read_csv(harness.DATA / "benchmarks" / f"{file}.csv") for file in files)
    x = table.drop(columns=[label, "sp", "index"], errors="ignore").to_numpy(float)
    rng = np.random.default_rng(0)
    orders = [np.arange(len(x))] if len(files) == 2 else map(rng.permutation, [len(x)] * DRAWS)
    return x, table[label].to_numpy(), [np.split(order, [training_rows]) for order in orders]


@functools.cache
def expression_data(name):
    """Only what treats each sample on its own is done here, before the folds."""
    if name == "golub":
        return harness.golub()
    if name.startswith("duke"):
        x, y = harness.expression("west_breast", "label" if name == "duke-er" else "lymph_node")
        return x.to_numpy(), y.factorize(sort=True)[0]
    x, y = harness.expression("alon_colon")
    logs = np.log(x.to_numpy())
    logs = (logs - logs.mean(axis=1, keepdims=True)) / logs.std(axis=1, keepdims=True)
    return logs, y.factorize(sort=True)[0]


def leaky_error(x, y):
    """The mistake: JCFO's gene scales see every label, and only beta is refitted in the folds."""
    scales = jsig.fit(jsig.jcfo(), x, y).weights.importance
    kept = x[:, scales.index]
    kept = (kept - kept.mean(axis=0)) / kept.std(axis=0)
    return float(leave_one_out_on(kept * scales.to_numpy() @ kept.T, 2.0 * y - 1))


@jax.jit
def leave_one_out_on(gram, signs):
    def is_wrong(row):
        weight = (jnp.arange(len(signs)) != row).astype(float)
        fit = solve_sparse_probit(gram * weight[:, None], signs, weight, jnp.asarray(1.0))
        return signs[row] * (fit.intercept + fit.coefficients @ gram[:, row]) <= 0

    return jax.lax.map(is_wrong, jnp.arange(len(signs))).mean()


def mean_errors(data, name):
    """How many test samples are misclassified, on average over splits, and out of how many."""
    if data in SMALL:
        x, y, splits = small_data(data)
        learner = small_learners()[name]
        wrong = [
            (jsig.predict(jsig.fit(learner, x[train], y[train]), x[test]) != y[test]).sum()
            for train, test in splits
        ]
        return float(np.mean(wrong)), len(splits[0][1])
    x, y = expression_data(data)
    labelings, plan = [y], jsig.loo()
    if data == "colon-shuffled":
        labelings, plan = map(np.random.default_rng(0).permutation, [y] * DRAWS), jsig.kfold(10)
    learner = expression_learners()[name]
    errors = [
        leaky_error(x, own) if name == LEAKY else jsig.cross_validate(learner, x, own, plan).error
        for own in labelings
    ]
    return round(float(np.mean(errors)) * len(y), 2), len(y)


def run_cell(data, name):
    began = time.process_time()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        wrong, tested = mean_errors(data, name)
    cell = {"data": data, "learner": name, "wrong": wrong, "tested": tested}
    said = [str(warning.message) for warning in caught if warning.category is UserWarning]
    return cell | {"cpu_seconds": round(time.process_time() - began), "warnings": said}


def table(cells, columns, names, published, ours):
    lines = [f"| | {' | '.join(columns)} |", "|---" * (len(columns) + 1) + "|"]
    for name in names:
        theirs = dict(zip(columns, published.get(name, []), strict=False))
        texts = [
            (ours(cells[data, name]) if (data, name) in cells else "")
            + ("" if theirs.get(data) is None else f" ({theirs[data]})")
            for data in columns
        ]
        if any((data, name) in cells for data in columns):
            lines.append(f"| {name} | {' | '.join(texts)} |")
    return "\n".join(lines)


def missed_limits(cells):
    for (data, name), cell in cells.items():
        if name == "jcfo" and cell["wrong"] > MOST_JCFO_ERRORS.get(data, np.inf):
            yield f"jcfo makes {cell['wrong']:g} errors on {data}"
        error = cell["wrong"] / cell["tested"]
        if data == "colon-shuffled" and name != LEAKY and error < LEAST_SHUFFLED_ERROR:
            yield f"{name} errs at {error:.3f} on shuffled labels"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    names = list(expression_learners())
    parser.add_argument("--data", nargs="+", choices=SMALL + EXPRESSION, default=SMALL + EXPRESSION)
    parser.add_argument("--learners", nargs="+", choices=names, default=names)
    parser.add_argument("--results", type=Path, help="a file of finished cells, one a line")
    options = parser.parse_args()

    saved = options.results.read_text() if options.results and options.results.exists() else ""
    cells = {(cell["data"], cell["learner"]): cell for cell in map(json.loads, saved.splitlines())}
    for name in options.learners:
        for data in options.data:
            if (data, name) in cells or (data in SMALL and name not in small_learners()):
                continue
            cells[data, name] = run_cell(data, name)
            print(cells[data, name], file=sys.stderr, flush=True)
            if options.results:
                with options.results.open("a") as file:
                    print(json.dumps(cells[data, name]), file=file)
        jax.clear_caches()

    def accuracy(cell):
        return f"{100 - 100 * cell['wrong'] / cell['tested']:.1f}"

    print("Test errors (published)\n")
    print(table(cells, SMALL, names, PUBLISHED_ERRORS, lambda cell: f"{cell['wrong']:g}"))
    print("\nAccuracy in percent (published)\n")
    print(table(cells, EXPRESSION, names, PUBLISHED_ACCURACY, accuracy))
    if missed := list(missed_limits(cells)):
        raise SystemExit(f"Past the limits: {'; '.join(missed)}.")


if __name__ == "__main__":
    main()
