"""The tuned lasso of adelie or skglm in each outer fold, for `lasso_peers.py`.

Arguments: a JSON file of inputs, and where to write the answer.
"""

import json
import multiprocessing
import sys
import time
from pathlib import Path

import numpy as np

SHARES, FOLDS = np.geomspace(1, 0.01, 100), 10


def with_adelie(x, y, new):
    import adelie

    quiet = {"progress_bar": False}
    tuned = adelie.cv_grpnet(
        x, adelie.glm.binomial(y), min_ratio=0.01, n_folds=FOLDS, seed=0, **quiet
    )
    path = tuned.lmdas[: tuned.best_idx + 1]
    fit = adelie.grpnet(x, adelie.glm.binomial(y), lmda_path=path, early_exit=False, **quiet)
    return fit.betas[-1].toarray()[0] @ new.T + fit.intercepts[-1]


def skglm_path(x, y, new, penalties):
    from skglm import SparseLogisticRegression

    model, x = SparseLogisticRegression(warm_start=True), np.asfortranarray(x)
    return np.array(
        [model.set_params(alpha=own).fit(x, y).decision_function(new) for own in penalties]
    )


def with_skglm(x, y, new):
    penalties = SHARES * np.abs((y - y.mean()) @ x).max() / len(y)
    fold, losses = np.random.default_rng(0).permutation(len(y)) % FOLDS, 0
    for held in (fold == number for number in range(FOLDS)):
        margins = skglm_path(x[~held], y[~held], x[held], penalties).reshape(len(penalties), -1)
        losses += np.logaddexp(0, -margins * (2 * y[held] - 1)).sum(axis=1)
    return skglm_path(x, y, new, penalties[: losses.argmin() + 1])[-1].ravel()


def errors_in(test, columns=slice(None)):
    train = np.setdiff1d(np.arange(len(Y)), test)
    x = X[:, X[train].std(axis=0) > 1e-9][:, columns]
    x = (x - x[train].mean(axis=0)) / x[train].std(axis=0)
    scores = METHOD(np.asfortranarray(x[train]), Y[train], x[test])
    return int(((scores > 0) != Y[test]).sum())


if __name__ == "__main__":
    given = json.loads(Path(sys.argv[1]).read_text())
    X, Y = np.array(given["x"]), np.array(given["y"], float)
    METHOD, tests = {"adelie": with_adelie, "skglm": with_skglm}[given["method"]], given["tests"]
    errors_in(tests[0], slice(20))  # imports and compiles what the workers would each need
    with multiprocessing.get_context("fork").Pool(given["cores"]) as pool:
        began = time.perf_counter()
        wrong = sum(pool.map(errors_in, tests, chunksize=1))
        answer = {"error": wrong / sum(map(len, tests)), "seconds": time.perf_counter() - began}
    Path(sys.argv[2]).write_text(json.dumps(answer))
