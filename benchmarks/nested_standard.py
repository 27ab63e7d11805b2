"""10 x 10 x 10 nested cross-validation: SVM, k-NN and PLS against scikit-learn, the ridge path
against cv.glmnet.

The peers get jsig's outer splits and draw their own inner folds. `--folds N` times them on the
first N of the 100 outer folds and scales up. glmnet needs R with glmnet and jsonlite.
"""

import argparse
import itertools

import harness
import numpy as np

SIZES = [5, 10, 20, 30, 50, 100]
COSTS = [0.001, 0.01, 0.1, 1.0, 10.0]
NEIGHBOURS = [1, 3, 5, 7, 9]
COMPONENTS = [1, 2, 3, 4, 5, 6, 8, 10]
FOLDS_FOR_PEERS = 10


def validate(name, x, y):
    import jsig

    if name in ("ridge", "lasso"):
        path = getattr(jsig, name)(jsig.grid(np.geomspace(1, 0.01, 100)), relative=True)
        learner = jsig.tune(path, jsig.kfold(10), criterion="log_loss")
    elif name == "pls":
        learner = jsig.tune(jsig.pls(jsig.grid(COMPONENTS)), jsig.kfold(10), criterion="error")
    else:
        last = jsig.svm(jsig.grid(COSTS)) if name == "svm" else jsig.knn(jsig.grid(NEIGHBOURS))
        steps = jsig.chain(jsig.standardize(), jsig.top_k("t", k=jsig.grid(SIZES)), last)
        learner = jsig.tune(steps, jsig.kfold(10))
    return Mistakes(jsig.cross_validate(learner, x, y, jsig.kfold(10, repeats=10)))


class Mistakes:
    """The splits and each fold's count of errors, unpacked only on leaving the timed process."""

    def __init__(self, result):
        self.result = result

    def __reduce__(self):
        table = self.result.predictions
        wrong = (table.label != table.predicted).groupby([table.repeat, table.fold]).sum()
        return tuple, ((self.result.splits, wrong.to_numpy()),)


def scikit_learn(name, x, y, splits):
    import warnings

    from sklearn.feature_selection import SelectKBest, f_classif
    from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate
    from sklearn.neighbors import KNeighborsClassifier
    from sklearn.pipeline import Pipeline
    from sklearn.preprocessing import StandardScaler
    from sklearn.svm import SVC

    last, grid = {
        "svm": (SVC(kernel="linear"), {"last__C": COSTS}),
        "knn": (KNeighborsClassifier(), {"last__n_neighbors": NEIGHBOURS[::-1]}),
    }[name]
    steps = Pipeline(
        [("scale", StandardScaler()), ("filter", SelectKBest(f_classif)), ("last", last)]
    )
    inner = StratifiedKFold(10, shuffle=True, random_state=0)
    search = GridSearchCV(steps, {"filter__k": SIZES} | grid, cv=inner)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about genes that clipping made constant
        cross_validate(steps, x, y, cv=splits, n_jobs=-1)  # starts the workers
        found, seconds = harness.timed(cross_validate, search, x, y, cv=splits, n_jobs=-1)
    return 1 - np.average(found["test_score"], weights=[len(test) for _, test in splits]), seconds


def accuracy(model, x, y):
    return np.mean((model.predict(x) > 0.5) == y)


def pls_regression(_, x, y, splits):
    from sklearn.cross_decomposition import PLSRegression
    from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_validate

    inner = StratifiedKFold(10, shuffle=True, random_state=0)
    search = GridSearchCV(PLSRegression(), {"n_components": COMPONENTS}, cv=inner, scoring=accuracy)
    given = {"cv": splits, "n_jobs": -1, "scoring": accuracy}
    cross_validate(PLSRegression(), x, y, **given)  # starts the workers
    found, seconds = harness.timed(cross_validate, search, x, y, **given)
    return 1 - np.average(found["test_score"], weights=[len(test) for _, test in splits]), seconds


def glmnet(alpha, x, y, splits):
    tests = [test + 1 for _, test in splits]
    found = harness.run_r(
        "nested_glmnet.R", x=x, y=y, tests=tests, alpha=alpha, cores=harness.CORES
    )
    return found["error"], found["seconds"]


WORK = {
    "svm": ("Scaling + t filter (6 sizes) + SVM (5 costs)", "scikit-learn", scikit_learn, "svm"),
    "knn": ("Scaling + t filter (6 sizes) + k-NN (5 k)", "scikit-learn", scikit_learn, "knn"),
    "pls": ("PLS-DA (8 sizes)", "scikit-learn", pls_regression, None),
    "ridge": ("L2 logistic path (100 penalties)", "cv.glmnet", glmnet, 0),
}


def comparisons(folds=FOLDS_FOR_PEERS, names=tuple(WORK), calls=3):
    for name, data in itertools.product(names, harness.COHORTS):
        (work, peer, run_peer, setting), (x, y) = WORK[name], harness.COHORTS[data]()
        ours = harness.measure(validate, name, x, y, calls=calls)
        splits, wrong = (part[:folds] for part in ours.answer)
        patients = sum(len(test) for _, test in splits)
        error = wrong.sum() / patients
        peer_error, seconds = run_peer(setting, x, y, splits)
        yield harness.Comparison(
            f"{work}, nested, {data}",
            ours,
            peer,
            seconds * 100 / folds,
            f"error {error:.3f} and {peer_error:.3f}",
            agrees=abs(error - peer_error) < max(0.02, 2.5 / patients),
            scaled="" if folds == 100 else f"from {folds} of 100 folds",
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", default=list(WORK), help=", ".join(WORK))
    parser.add_argument("--folds", type=int, default=FOLDS_FOR_PEERS)
    parser.add_argument("--calls", type=int, default=3, help="warm calls of jsig to time")
    given = parser.parse_args()
    harness.report(comparisons(given.folds, given.names, given.calls))
