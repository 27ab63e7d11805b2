"""Cross-validation of a forest of 500 trees, against ranger and LightGBM's random forest.

The peers get the first few of jsig's splits, and are scaled up. LightGBM bins the values and draws
rows without replacement, but otherwise grows the same trees.
"""

import sys
import tempfile
from pathlib import Path

import harness
import nested_standard
import numpy as np
import scale

TREES = 500
# The data, the repeats of 10 folds, and the folds that each peer is timed on.
WORK = {
    "Golub": (harness.golub, 10, {"ranger": 50, "LightGBM": 2}),
    "Singh": (harness.singh, 10, {"ranger": 30}),
    "van 't Veer": (harness.veer, 10, {"ranger": 30}),
    "1,000 x 20,000": (lambda: scale.cohort(1000, 20_000), 1, {"ranger": 2}),
}


def validate(x, y, repeats):
    import jsig

    plan = jsig.kfold(10, repeats=repeats)
    return nested_standard.Mistakes(jsig.cross_validate(jsig.forest(TREES), x, y, plan))


def ranger(x, y, splits):
    with tempfile.TemporaryDirectory() as folder:
        x.T.astype(float).tofile(file := Path(folder, "x"))
        given = {"file": str(file), "y": y, "tests": [test + 1 for _, test in splits]}
        found = harness.run_r("forest_ranger.R", cores=harness.CORES, **given)
    return found["error"], found["seconds"]


def lightgbm_errors(x, y, train, test):
    import lightgbm

    settings = {"objective": "regression", "boosting": "rf", "num_threads": 1, "verbose": -1}
    settings |= {"bagging_freq": 1, "bagging_fraction": 0.632, "num_leaves": len(train)}
    settings |= {"feature_fraction_bynode": x.shape[1] ** -0.5, "min_data_in_leaf": 1}
    forest = lightgbm.train(settings, lightgbm.Dataset(x[train], y[train]), TREES)
    return ((forest.predict(x[test]) > 0.5) != y[test]).sum()


def lightgbm(x, y, splits):
    from joblib import Parallel, delayed

    with Parallel(n_jobs=harness.CORES) as parallel:
        parallel(delayed(lightgbm_errors)(x[:, :20], y, *own) for own in splits)
        jobs = [delayed(lightgbm_errors)(x, y, *own) for own in splits]
        wrong, seconds = harness.timed(parallel, jobs)
    return sum(wrong) / sum(len(test) for _, test in splits), seconds


def comparisons(names=tuple(WORK), only=None):
    for name in names:
        read, repeats, peers = WORK[name]
        x, y = read()
        ours = harness.measure(validate, x, y, repeats, calls=1)
        for peer, folds in peers.items():
            if only not in (None, peer):
                continue
            splits, wrong = (part[:folds] for part in ours.answer)
            patients = sum(len(test) for _, test in splits)
            other, seconds = {"ranger": ranger, "LightGBM": lightgbm}[peer](x, y, splits)
            yield harness.Comparison(
                f"Forest of {TREES} trees, {10 * repeats} folds, {name}",
                ours,
                peer,
                seconds * 10 * repeats / folds,
                f"error {wrong.sum() / patients:.3f} and {other:.3f}",
                agrees=np.isclose(wrong.sum() / patients, other, atol=max(0.03, 1.5 / patients)),
                scaled=f"from {folds} folds",
            )


if __name__ == "__main__":
    harness.report(comparisons(sys.argv[1:] or tuple(WORK)))
